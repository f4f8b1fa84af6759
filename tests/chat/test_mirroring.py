"""Conformance, hub to chat: every test runs on both services."""

import random
import re

import pytest

from hub.control_plane.events import record
from hub.store.tables.tasks import Task
from tests.chat.conftest import slack_only, teams_only
from tests.conftest import sqlite_only
from tests.connectors.proposals.desk import Desk
from tests.orchestrators import automate_review, submitted
from tests.standins.base import ALWAYS, Drop, HtmlPage, Status
from tests.standins.jira import Jira

LOST_ANSWERS = [
    Drop(after_work=True),
    Status(502, after_work=True),
    Drop(),
    Status(503),
    HtmlPage(),
]


@sqlite_only
async def test_a_task_has_one_thread_whose_card_stays_current(room, org):
    task = await room.task(title="Renew the certificate")
    assert all(
        part in room.card(task).text for part in ("Renew the certificate", "To do", "/tasks/OPS-1")
    )
    await org.owner.patch(f"/tasks/{task['id']}", title="Renew it", agent_id=org.agent["id"])
    await org.runtime.claim()
    await room.settle()
    [card] = room.service.roots(room.channel)
    assert card.id == task["root"]
    assert all(part in card.text for part in ("Renew it", "In progress", "Builder", "owner"))
    [acknowledgement] = room.posts(card.id)
    assert "acknowledged" in acknowledgement.text and "Builder" in acknowledgement.text
    assert acknowledgement.mentions == []


@sqlite_only
async def test_a_deleted_tasks_card_says_so_and_its_thread_takes_no_replies(room, org):
    task = await room.task()
    await org.owner.patch("/tasks/OPS-1", status="done")
    await org.owner.delete("/tasks/OPS-1")
    await room.say("@agent go on", root=task["root"])
    assert "Deleted" in room.card(task).text
    await org.owner.post("/tasks/OPS-1/undelete")
    await room.settle()
    assert "Done" in room.card(task).text and await room.bodies(task) == []


async def test_comments_follow_with_their_author_and_review_calls_on_the_accountable(room, org):
    ann, chat_ann = await room.member("Ann")
    claim = await org.running(accountable_id=ann.id)
    await room.comment(claim["task"], "Mind the gap", by=ann)
    await org.runtime.submit(claim, "All done")
    await room.settle()
    _, first, second, call = room.posts(room.card(claim["task"]).id)
    assert "Ann" in first.text and "Mind the gap" in first.text
    assert "Builder (agent)" in second.text and "All done" in second.text
    assert "ready for your review" in call.text and "/tasks/OPS-1#review" in call.text
    assert [one.mentions for one in (first, second, call)] == [[], [], [chat_ann.id]]


@sqlite_only
async def test_a_parent_that_rolls_up_calls_on_the_accountable(room, org):
    ann, chat_ann = await room.member("Ann")
    parent = await org.task(accountable_id=ann.id)
    subtask = await org.task(parent_id=parent["id"])
    for status in ("in_review", "done"):
        await org.owner.patch(f"/tasks/{subtask['id']}", status=status)
    await room.settle()
    _, call = room.posts(room.card(parent).id)
    assert "ready for your review" in call.text and call.mentions == [chat_ann.id]
    assert room.texts(room.card(subtask).id) == []


@sqlite_only
async def test_a_jira_proposal_calls_on_the_accountable_with_the_page_to_decide(room, org):
    with Jira() as jira:
        desk = await Desk.set_up(org, jira)
        proposal = await desk.propose(body="Words meant for Jira.")
        await room.settle()
    _, call = room.posts(room.card(desk.claim["task"]).id)
    assert call.mentions == [room.olive.id] and f"/proposals/{proposal['id']}" in call.text
    assert "change in Jira" in call.text and "meant for Jira" not in call.text


@sqlite_only
async def test_work_that_an_orchestrator_reviews_calls_on_nobody_until_it_is_escalated(room, org):
    lead = await automate_review(org)
    task = await submitted(org)
    await room.settle()
    root = room.card(task).id
    assert [one.mentions for one in room.posts(root)] == [[], []]
    await lead.under(await lead.claim(), "review", decision="escalate", feedback="Unsure.")
    await room.settle()
    [call] = [one for one in room.posts(root) if one.mentions]
    assert call.mentions == [room.olive.id] and "needs a person" in call.text

    room.service.broken_channels.add(room.channel)
    accepted = await submitted(org)
    await lead.under(await lead.claim(), "review", decision="accept")
    room.service.broken_channels.clear()
    await room.settle()
    assert not any(one.mentions for one in room.posts(room.card(accepted).id))


@sqlite_only
async def test_a_call_names_a_person_who_is_not_in_chat(room, org):
    bo = await org.add_person(name="Bo")
    task = await room.task()
    await org.hub.store.write(
        lambda tx: record(
            tx, org.owner.actor, "task.escalated", tx.get(Task, task["id"]), person_id=bo.id
        )
    )
    await room.settle()
    [call] = room.posts(task["root"])
    assert call.text.startswith("Bo:") and "needs a person" in call.text
    assert "/tasks/OPS-1" in call.text and call.mentions == []


@sqlite_only
async def test_edits_and_deletions_follow(room, org):
    task = await room.task()
    kept, dropped = await room.comment(task, "frist"), await room.comment(task, "oops")
    await room.settle()
    await org.owner.patch(f"/comments/{kept['id']}", body="first")
    await org.owner.delete(f"/comments/{dropped['id']}")
    await room.settle()
    [post] = room.posts(task["root"])
    assert post.text.endswith("first") and post.edited


@sqlite_only
async def test_a_comment_deleted_while_its_post_is_in_doubt_leaves_no_copy(room, org):
    task = await room.task()
    room.service.inject(Drop(after_work=True), room.service.posting)
    comment = await room.comment(task, "a secret")
    await org.hub.outbox.flush()
    await org.owner.delete(f"/comments/{comment['id']}")
    await room.settle()
    assert room.texts(task["root"]) == []


@sqlite_only
@pytest.mark.parametrize("fault", LOST_ANSWERS, ids=repr)
async def test_a_post_whose_answer_was_lost_appears_once(room, org, fault):
    """Reported of other bridges: a post landed, timed out and was sent again."""
    room.service.inject(fault, room.service.posting)
    task = await room.task()
    room.service.inject(fault, room.service.posting)
    await room.comment(task, "one")
    await room.comment(task, "two")
    await room.settle()
    assert [text.split()[-1] for text in room.texts(task["root"])] == ["one", "two"]
    assert len(room.service.roots(room.channel)) == 1


@sqlite_only
@slack_only
async def test_reading_back_asks_for_metadata_and_follows_pages(room):
    """Reported: metadata was missing when read back. The stand-in strips it unless asked."""
    task = await room.task()
    room.service.page_size = 2
    for number in range(4):
        await room.comment(task, f"earlier {number}")
    await room.settle()
    room.service.inject(Drop(after_work=True), room.service.posting)
    await room.comment(task, "in doubt")
    await room.settle()
    assert sum("in doubt" in text for text in room.texts(task["root"])) == 1
    reads = room.service.seen(room.service.reading)
    assert len(reads) == 3 and all(read.query["include_all_metadata"] == "true" for read in reads)


@sqlite_only
async def test_reading_back_keeps_its_pages_when_it_meets_a_rate_limit(room):
    task = await room.task()
    room.service.page_size = 2
    for number in range(3):
        await room.comment(task, f"earlier {number}")
    await room.settle()
    room.service.inject(Drop(), room.service.posting)
    room.service.inject(Status(429, retry_after=1), room.service.reading, skip=1)
    await room.comment(task, "in doubt")
    await room.settle()
    assert sum("in doubt" in text for text in room.texts(task["root"])) == 1
    first, refused, again = (read.query for read in room.service.seen(room.service.reading))
    assert first != refused == again


@sqlite_only
async def test_without_the_right_to_read_a_doubtful_post_is_repeated_and_marked(room):
    task = await room.task()
    room.service.may_read = False
    room.service.inject(Drop(after_work=True), room.service.posting)
    await room.comment(task, "never dropped")
    await room.comment(task, "next")
    await room.settle()
    marked = ["Possibly repeated" in text for text in room.texts(task["root"])]
    assert marked == [False, True, False]


@sqlite_only
async def test_a_rate_limit_is_waited_out_and_raises_no_doubt(room):
    task = await room.task()
    room.service.inject(Status(429, retry_after=1), room.service.posting)
    await room.comment(task, "one")
    await room.settle()
    refused, sent = room.service.seen(room.service.posting)[-2:]
    assert sent.at - refused.at >= 1
    assert len(room.texts(task["root"])) == 1 and not room.service.seen(room.service.reading)


@sqlite_only
async def test_messages_wait_out_an_outage_in_order(room, org):
    task = await room.task()
    room.service.stop()
    for word in ("one", "two"):
        await room.comment(task, word)
    await org.hub.outbox.flush()
    assert (await org.owner.get(f"{room.chat}/diagnostics"))["queue_depth"] == 2
    room.service.start()
    await room.settle()
    assert [text.split()[-1] for text in room.texts(task["root"])] == ["one", "two"]


async def test_random_faults_lose_repeat_and_reorder_nothing(room, org):
    chance, service = random.Random(4), room.service
    channels = [room.channel, service.add_channel("second")]
    await room.add_mirror(channels[1])
    for fault in chance.choices(LOST_ANSWERS, k=4):
        service.inject(fault, service.posting, skip=chance.randrange(8))
    service.inject(Status(500), service.reading, skip=1)
    tasks = [await org.task() for _ in range(2)]
    written = {task["id"]: [] for task in tasks}
    for number in range(6):
        task = chance.choice(tasks)
        written[task["id"]].append(f"n{number}")
        await room.comment(task, f"n{number}")
    await room.settle()
    for channel in channels:
        for task in tasks:
            texts = room.texts(room.card(task, channel).id, channel)
            assert [text.split()[-1] for text in texts] == written[task["id"]]


@sqlite_only
async def test_diagnostics_name_an_acknowledgement_that_failed(room, org):
    task = await room.task()
    room.service.broken_channels.add(room.channel)
    await org.owner.patch(f"/tasks/{task['id']}", agent_id=org.agent["id"])
    await org.runtime.claim()
    await room.settle()
    failures = (await org.owner.get(f"{room.chat}/diagnostics"))["failures"]
    assert any("acknowledgement for OPS-1" in each["what"] for each in failures)


async def test_a_broken_channel_holds_up_no_other_and_loses_nothing(room, org):
    broken = room.service.add_channel("broken")
    await room.add_mirror(broken)
    room.service.broken_channels.add(broken)
    task = await room.task()
    await room.comment(task, "for both")
    await room.settle()
    assert len(room.texts(task["root"])) == 1

    report = await org.owner.get(f"{room.chat}/diagnostics")
    [failure] = report["failures"]
    assert (report["health"], report["queue_depth"], failure["gave_up"]) == ("degraded", 2, True)
    assert "OPS-1" in failure["what"] and re.search(
        "Unarchive it|Add it to the team", failure["cause"]
    )

    room.service.broken_channels.clear()
    await org.owner.post(f"{room.chat}/retry", failure_id=failure["id"])
    await room.settle()
    assert len(room.texts(room.card(task, broken).id, broken)) == 1
    assert (await org.owner.get(f"{room.chat}/diagnostics"))["health"] == "ok"


@sqlite_only
async def test_a_refused_edit_is_reported_and_holds_nothing_up(room, org):
    task = await room.task()
    comment = await room.comment(task, "one")
    await room.settle()
    refusal = Status(403, body={"ok": False, "error": "edit_window_closed"})
    room.service.inject(refusal, room.service.updating, times=ALWAYS)
    await org.owner.patch(f"/comments/{comment['id']}", body="uno")
    await room.comment(task, "two")
    await room.settle()
    assert len(room.texts(task["root"])) == 2
    [failure] = (await org.owner.get(f"{room.chat}/diagnostics"))["failures"]
    assert (await org.owner.post(f"{room.chat}/skip", failure_id=failure["id"]))["failures"] == []


@sqlite_only
@pytest.mark.parametrize("announced", [True, False])
async def test_a_deleted_root_starts_a_new_thread(room, announced):
    task = await room.task()
    payloads = room.service.delete(room.card(task))
    await room.hear(payloads if announced else [])
    await room.comment(task, "still here")
    await room.settle()
    [card] = room.service.roots(room.channel)
    assert "OPS-1" in card.text and len(room.texts(card.id)) == 1


@sqlite_only
async def test_a_root_deleted_from_above_its_replies_starts_a_new_thread(room):
    task = await room.task()
    await room.comment(task, "before")
    await room.settle()
    await room.hear(room.service.delete(room.card(task)))
    await room.comment(task, "after")
    await room.settle()
    assert [text.split()[-1] for text in room.texts(room.card(task).id)] == ["after"]


@sqlite_only
async def test_relayed_text_pings_nobody_and_unfurls_nothing(room, org):
    """Reported: relayed text pinged a whole channel."""
    loud = "<!channel> <@U1> <at>All</at> @here"
    author = await org.add_person(name=loud)
    task = await room.task(title=loud, accountable_id=author.id)
    await room.comment(
        task, f"{loud} [x](!channel) [y](https://e.example/|><!here>) `{loud}`", by=author
    )
    await org.owner.patch(f"/tasks/{task['id']}", status="backlog")
    await room.settle()
    shown = room.service.shown(room.channel)
    assert len(shown) == 2 and not any(one.mentions for one in shown)
    if room.service.kind == "slack":
        assert all(one.raw["unfurl_links"] is one.raw["unfurl_media"] is False for one in shown)


@sqlite_only
async def test_a_credential_in_a_comment_or_title_does_not_reach_chat(room, org):
    task = await room.task(title=f"Rotate {org.owner.token}")
    await room.comment(task, f"It is {org.owner.token}")
    await room.settle()
    assert ["REDACTED" in one.text for one in room.service.shown(room.channel)] == [True, True]


@sqlite_only
async def test_a_long_comment_is_cut_and_the_queue_moves_on(room, org):
    """Reported: long messages were refused."""
    task = await room.task()
    long = await room.comment(task, "A sentence of some length. " * 1852)
    await room.comment(task, "short")
    await room.settle()
    await org.owner.patch(f"/comments/{long['id']}", body="Another one of some length. " * 1852)
    await room.settle()
    cut, short = room.texts(task["root"])
    assert "Another one" in cut and f"#comment-{long['id']}" in cut and "length.\n" in cut
    assert short.endswith("short")


@sqlite_only
async def test_content_that_the_service_refuses_becomes_a_link(room):
    task = await room.task()
    refusals = {
        "slack": Status(200, body={"ok": False, "error": "invalid_blocks"}),
        "teams": Status(413),
    }
    room.service.inject(refusals[room.service.kind], room.service.posting)
    comment = await room.comment(task, "odd")
    await room.settle()
    [text] = room.texts(task["root"])
    assert f"#comment-{comment['id']}" in text


@sqlite_only
@teams_only
async def test_tokens_come_from_the_bots_own_tenant_and_are_renewed(room):
    """Reported: a single-tenant bot got 401 on every send."""
    task = await room.task()
    room.service.tokens.clear()
    await room.comment(task, "after the token was withdrawn")
    await room.settle()
    assert len(room.texts(task["root"])) == 1
    assert {one.path.split("/")[2] for one in room.service.seen("^/login/")} == {
        room.service.tenant
    }


@sqlite_only
@slack_only
async def test_mirroring_works_with_only_the_methods_that_post(room, org):
    room.service.unknown_methods |= {
        "conversations.info",
        "conversations.list",
        "users.lookupByEmail",
        "chat.update",
    }
    channel = room.service.add_channel("bare")
    await room.add_mirror(channel)
    task = await org.in_review()
    await room.settle()
    assert len(room.texts(room.card(task, channel).id, channel)) == 3


@sqlite_only
@slack_only
async def test_the_app_joins_a_public_channel_by_itself(room, org):
    channel = room.service.add_channel("open", joined=False)
    await room.add_mirror("#Open")
    assert room.card(await room.task(), channel)
