"""Conformance: what the bot does when it is mentioned or written to."""

import pytest

from hub.chat.inbound.parsing import Command, parse_command, sounds_like_a_decision
from tests.conftest import sqlite_only
from tests.connectors.sources.conftest import Connected
from tests.control_plane.files.helpers import upload
from tests.standins.jira import Jira


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("", Command("help")),
        (": HELP!", Command("help")),
        ("Status ops-12?", Command("status", "ops-12")),
        ("status of [OPS-12](https://hub.example/tasks/OPS-12)", Command("status", "OPS-12")),
        ("new: Fix it\nsoon", Command("new", text="Fix it\nsoon")),
        ("@my-agent, why?", Command("ask", "my-agent", "why?")),
        ("Ask @Builder: what\nnow", Command("ask", "Builder", "what\nnow")),
        ("status is unclear to me", None),
        ("help me understand", None),
        ("newer is better", None),
    ],
)
def test_commands_are_read_as_people_type_them(text, command):
    assert parse_command(text) == command


def test_only_a_bare_verdict_sounds_like_a_decision():
    assert all(map(sounds_like_a_decision, ["approve", "**LGTM** 👍", "I accept this, thanks!"]))
    assert not any(map(sounds_like_a_decision, ["done with the first half", "returns 500"]))


@sqlite_only
@pytest.mark.parametrize("text", ["@Builder why so slow?", "ask builder why so slow?"])
async def test_a_mention_starts_one_reply_run_whose_answer_comes_back(room, org, text):
    task = await room.task()
    await room.say(text, root=task["root"], to_bot=True)
    claim = await org.runtime.claim()
    assert claim["run"]["kind"] == "reply" and "why so slow?" in claim["run"]["request"]
    await org.runtime.submit(claim, "The disk is full.")
    await room.settle()
    assert "The disk is full." in room.texts(task["root"])[-1]
    assert (await room.bodies(task))[0].lower() == "@builder why so slow?"
    after = await org.fresh(task)
    assert (after["status"], after["agent_id"]) == ("todo", None)
    assert await org.runtime.claim() is None


@sqlite_only
async def test_the_bot_says_why_an_agent_wont_respond(room, org):
    task = await room.task()
    assert "No approved agent" in await room.ask("@nobody hi", root=task["root"])
    assert "no agent on this task" in await room.ask("@agent hi", root=task["root"])
    await org.owner.patch("/settings", automation_enabled=False)
    assert "Builder won't respond yet. Automation" in await room.ask(
        "@builder hi", root=task["root"]
    )
    await org.owner.patch("/settings", automation_enabled=True)
    await org.owner.patch("/workflows/mention-response", active=False)
    assert "No workflow answers mentions" in await room.ask("@builder so?", root=task["root"])
    assert len(await room.comments(task)) == 4


async def test_asking_outside_a_thread_makes_a_task_and_adopts_the_thread(room, org):
    question = await room.say("ask builder What changed last week?", to_bot=True)
    claim = await org.runtime.claim()
    task = await org.fresh(claim["task"])
    assert (task["title"], task["agent_id"], claim["run"]["kind"]) == (
        "What changed last week?",
        None,
        "reply",
    )
    await org.runtime.submit(claim, "Nothing much.")
    await room.say("Thanks", root=question.id)
    texts = room.texts(question.id)
    assert not any("@builder" in text for text in texts)
    assert "OPS-1" in texts[0] and "Nothing much." in texts[-1]
    assert await room.bodies(task) == [
        "@builder What changed last week?",
        "Nothing much.",
        "Thanks",
    ]
    assert room.service.roots(room.channel) == [question]


@sqlite_only
async def test_new_adopts_its_thread_with_the_replies_that_follow_at_once(room, org):
    service = room.service
    root = await room.say("The printer is on fire")
    early, _ = service.say(room.olive, room.channel, "oh no", root=root.id)
    _, command = service.say(
        room.olive, room.channel, "new Put out the printer", root=root.id, to_bot=True
    )
    _, reply = service.say(room.olive, room.channel, "Third floor", root=root.id)
    await room.hear([*command, *reply, *command])
    [task] = await org.owner.items("/tasks")
    assert (task["title"], task["status"], task["agent_id"]) == (
        "Put out the printer",
        "todo",
        None,
    )
    assert await room.bodies(task) == ["Third floor"]
    await org.owner.patch(f"/tasks/{task['id']}", status="done")
    await room.settle()
    [card] = room.texts(root.id)
    assert "Done" in card and early.text == "oh no"


@sqlite_only
async def test_new_asks_which_project_when_a_channel_has_several(room, org):
    await room.add_mirror(room.channel, await org.owner.post("/projects", name="Web", key="WEB"))
    assert "Say which project (OPS, WEB)" in await room.ask("new Fix the menu")
    assert "WEB-1 Fix the menu" in await room.ask("new web: Fix the menu")


@sqlite_only
async def test_a_request_that_is_refused_leaves_no_task(room, org):
    assert "Give the task a title" in await room.ask("new")
    assert "Add the question" in await room.ask("ask builder")
    assert "No approved agent" in await room.ask("ask nobody anything")
    unmirrored = room.service.add_channel("random")
    assert "is mirrored here" in await room.ask("new Something", channel=unmirrored)
    assert await org.owner.items("/tasks") == []


async def test_an_answer_shows_a_channel_no_more_than_its_mirror_would(room, org):
    other = await org.owner.post("/projects", name="Legal", key="LAW")
    await org.assigned(title="Mirrored", description="Not on the card")
    await org.assigned(title="Not mirrored", project_id=other["id"])
    await room.task(title="Idle")
    status, queue, mine = [await room.ask(text) for text in ("status ops-1", "queue", "mine")]
    assert all(part in status for part in ("OPS-1", "Mirrored", "To do", "Builder"))
    assert "OPS-1" in queue and "OPS-2" not in queue and "OPS-2" in mine
    assert "LAW" not in queue + mine and "Not on the card" not in status
    assert await room.ask("status LAW-1") == await room.ask("status LAW-99")


@sqlite_only
async def test_a_direct_message_needs_no_mention_and_shows_what_the_member_may_see(room, org):
    for key, private in (("WEB", False), ("LAW", True)):
        project = await org.owner.post("/projects", name=key, key=key, private=private)
        await org.assigned(project_id=project["id"])
    _, ann = await room.member("Ann")
    direct = room.service.direct_channel(ann)
    for text in ("queue", "hello there", "new OPS: From my phone"):
        await room.say(text, by=ann, channel=direct)
    queue, hello, made = [one.text for one in room.service.roots(direct) if not one.author]
    assert "WEB-1" in queue and "LAW" not in queue
    assert "status OPS-12" in hello and "OPS-1" in made
    assert "From my phone" in room.card({"key": "OPS-1"}).text


@sqlite_only
@pytest.mark.parametrize("to_bot", [True, False])
async def test_approve_is_only_a_comment(room, org, to_bot):
    task = await org.in_review()
    await room.settle()
    root = room.card(task).id
    await room.say("approve", root=root, to_bot=to_bot)
    assert (await org.fresh(task))["status"] == "in_review"
    assert (await room.bodies(task))[-1] == "approve"
    assert (
        "Decisions are made in hub" in room.texts(root)[-1]
        and "/tasks/OPS-1" in room.texts(root)[-1]
    )


@sqlite_only
@pytest.mark.parametrize("resumes", [False, True])
async def test_a_question_calls_on_its_person_and_their_answer_resumes_the_work(room, org, resumes):
    await org.owner.patch(f"/mirrors/{room.mirror['id']}", answers_resume=resumes)
    claim = await org.running()
    await org.runtime.under(claim, "ask", question="Which colour?")
    await room.settle()
    task = claim["task"]
    root = room.card(task).id
    _, question, call = room.posts(root)
    assert "Which colour?" in question.text and call.mentions == [room.olive.id]

    await room.say("Blue", root=root)
    if not resumes:
        assert await org.runtime.claim() is None
        answer = (await room.comments(task))[-1]
        assert f"/tasks/OPS-1?resume={answer['id']}" in room.texts(root)[-1]
        await org.owner.post(f"/tasks/{task['id']}/answer", comment_id=answer["id"])
    run = (await org.runtime.claim())["run"]
    assert run["kind"] == "work" and "Blue" in run["request"]


@sqlite_only
async def test_a_question_takes_the_links_that_are_in_scope_as_its_sources(room, org):
    with Jira() as jira:
        for project in ("ENG", "HR"):
            jira.add_project(project)
            jira.add_issue(f"{project}-1", f"About {project}")
        await Connected.to(org, "jira", jira, "ENG")
        links = f"{jira.address('ENG-1')} and {jira.address('HR-1')}"
        await org.runtime.claim()  # Now it is online.
        assert "can't read 1 of the 2 links" in await room.ask(f"ask builder Compare {links}")
        lease = (await org.runtime.claim())["lease"]
        [source] = await org.runtime.items(f"/runtime/leases/{lease['id']}/sources")
    assert "About ENG" in source["title"]


async def test_an_answer_is_followed_by_links_to_the_files_that_its_run_saved(room, org, clock):
    async def answer(*names):
        claim = await org.runtime.claim()
        to = f"/runtime/leases/{claim['lease']['id']}/files"
        files = [await upload(org.runtime, name, to=to) for name in names]
        await upload(org.owner, f"private-{len(names)}.txt", to="/tasks/OPS-1/files")
        await org.runtime.submit(claim, "See the figures.")
        await room.settle()
        clock.advance(1)
        return files

    question = await room.say("ask builder What did we spend?", to_bot=True)
    files = await answer("spend.csv", "notes.md")
    *_, said, links = room.texts(question.id)
    assert "See the figures." in said and "private" not in links
    assert all(file["name"] in links and f"/files/{file['id']}" in links for file in files)

    await room.say("ask builder Sure?", root=question.id, to_bot=True)
    await answer()
    assert "See the figures." in room.texts(question.id)[-1]

    await room.comment({"id": "OPS-1"}, "@builder Asked in hub.")
    await answer("unlisted.md")
    assert "See the figures." in room.texts(question.id)[-1]
