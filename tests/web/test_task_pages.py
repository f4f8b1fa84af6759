from hub.control_plane.tasks.editing import create_task
from hub.protocol.tasks import NewTask
from hub.web.render.diff import LINES_PER_PART
from tests.conftest import sqlite_only

EDIT = "/tasks/OPS-1/edit"
DIFF = "diff --git a/gate.py b/gate.py\n--- a/gate.py\n+++ b/gate.py\n@@ -1 +1 @@\n-a = 1\n+a = 2\n"


def keys(page, status):
    return page.tree.xpath(f"//*[@data-column='{status}']//*[contains(@class, 'key')]/text()")


async def test_the_full_form_creates_what_the_api_would(org, owner):
    blocker = await org.task()
    owner.session.cookie_jar.update_cookies({"hub_zone": "Asia%2FTokyo"})
    page = await owner.submit(
        "/tasks/new",
        "/tasks",
        title="Paint it",
        description="    indented\r\nsecond",
        labels=" docs, Docs,,ui ",
        due_at="2031-03-01",
        blocked_by="ops-1",
        agent_id=org.agent["id"],
    )
    task = await org.owner.get("/tasks/OPS-2")
    assert (task["description"], task["labels"]) == ("    indented\nsecond", ["docs", "ui"])
    assert (task["due_at"], task["blocked_by"]) == ("2031-03-01T14:59:59Z", [blocker["id"]])
    assert "Created OPS-2." in page.text and "Blocked by OPS-1" in page.text
    assert "Created OPS-2." not in (await owner.get("/tasks/OPS-2")).text


async def test_a_refusal_names_the_field_and_keeps_what_was_typed(owner):
    typed = {"title": "Paint <it>", "description": "\nlong text", "blocked_by": "OPS-99"}
    page = await owner.submit("/tasks/new", "/tasks", 404, priority="high", **typed)
    fields = page.form("/tasks").fields
    assert (fields["title"], fields["priority"]) == ("Paint <it>", "high")
    assert page.tree.xpath("//*[@aria-invalid]/@name") == ["blocked_by"]
    assert "long text" in (await owner.submit(page, "/tasks", blocked_by="")).text


async def test_edits_of_different_fields_both_stand(org, owner):
    await org.task(description="one", due_at="2031-03-01T09:30:00Z", labels=["a, b"])
    form = await owner.get(EDIT)
    await org.owner.patch("/tasks/OPS-1", description="theirs", priority="urgent")
    await owner.submit(form, EDIT, title="Mine")
    task = await org.owner.get("/tasks/OPS-1")
    assert (task["title"], task["description"], task["priority"]) == ("Mine", "theirs", "urgent")
    assert (task["due_at"], task["labels"]) == ("2031-03-01T09:30:00Z", ["a, b"])


async def test_edits_of_one_field_are_shown_side_by_side_before_either_is_lost(org, owner):
    await org.task(description="one")
    form = await owner.get(EDIT)
    await org.owner.patch("/tasks/OPS-1", description="their words", priority="urgent")

    # Another mistake first must not let the stale edit through on the second try.
    form = await owner.submit(form, EDIT, 422, description="my words", title=" ")
    conflict = await owner.submit(form, EDIT, 409, title="Fix the gate")
    assert "their words" in conflict.text and "my words" in conflict.text
    assert (await org.owner.get("/tasks/OPS-1"))["description"] == "their words"

    await owner.submit(conflict, EDIT)
    task = await org.owner.get("/tasks/OPS-1")
    assert (task["description"], task["priority"]) == ("my words", "urgent")


async def test_editing_keeps_a_revoked_agent_and_blockers_that_are_out_of_sight(org, visitor):
    await org.owner.post("/projects", name="Secret", key="SEC", private=True)
    hidden = await org.task(project_id="SEC")
    await org.assigned(blocked_by=[hidden["id"]])
    other = await org.task()
    await org.owner.post(f"/agents/{org.agent['id']}/revoke")

    page = await (await visitor(await org.add_person())).submit(EDIT, EDIT, blocked_by="OPS-2")
    task = await org.owner.get("/tasks/OPS-1")
    assert set(task["blocked_by"]) == {hidden["id"], other["id"]}
    assert task["agent_id"] == org.agent["id"]
    assert "1 task that you may not see" in page.text and "SEC-1" not in page.source


async def test_a_run_is_watched_reloaded_stopped_and_started_again(org, owner):
    claim = await org.running()
    await org.runtime.under(claim, "progress", phase="testing", message="3 of 9")
    assert "Testing: 3 of 9" in (await owner.get("/tasks/OPS-1")).text

    assert "Needs reload" in (await owner.submit(EDIT, EDIT, agent_instructions="Gently")).text
    await owner.submit("/tasks/OPS-1", "/tasks/OPS-1/reload")
    assert (await org.runtime.claim())["task"]["agent_instructions"] == "Gently"

    page = await owner.submit("/tasks/OPS-1", "/tasks/OPS-1/stop")
    assert "owner stopped the run" in page.text and "Start again" in page.text
    assert await org.runtime.claim() is None
    await owner.submit(page, EDIT, status="in_progress")
    assert await org.runtime.claim()


async def test_work_is_returned_with_feedback_and_then_accepted(org, owner):
    review = "/tasks/OPS-1/review"
    check = {"command": "make test", "exit_code": 2, "output_tail": "1 failed"}
    evidence = {"executor": "command", "diff": DIFF, "checks": [check]}
    await org.runtime.submit(await org.running(), "First try", evidence=evidence)
    assert "First try" in (await owner.get("/reviews")).text
    first = await owner.get("/reviews/next")
    assert all(text in first.text for text in ("gate.py", "a = 2", "Failed, exit 2", "1 failed"))

    assert (
        "Say what must change" in (await owner.submit(first, review, 422, decision=["return"])).text
    )
    await owner.submit(first, review, decision="return", feedback="Make it pass")
    claim = await org.runtime.claim()
    assert claim["review_feedback"] == "Make it pass"
    await org.runtime.submit(claim, "Second try")

    stale = await owner.submit(first, review, 409, decision="accept")
    assert "Read the latest one" in stale.text and "only the agent's word" in stale.text
    assert "Accepted by owner" in (await owner.submit(stale, review, decision="accept")).text
    assert "Nothing to review" in (await owner.get("/reviews/next")).text


@sqlite_only
async def test_every_line_of_a_long_diff_can_be_reached(org, owner, monkeypatch):
    monkeypatch.setattr("hub.web.cards.MOST_COUNTED", 200)

    count = LINES_PER_PART * 2 + 5
    diff = f"diff --git a/a b/a\n@@ -0,0 +1,{count} @@\n" + "".join(f"+{n}\n" for n in range(count))
    await org.runtime.submit(await org.running(), evidence={"executor": "x", "diff": diff + DIFF})
    lines, links = [], ["/tasks/OPS-1"]
    while links:
        page = await owner.get(links[0])
        lines += [cell.text_content() for cell in page.tree.xpath("//tr[@class='added']/td[4]")]
        links = page.tree.xpath("//a[starts-with(., 'Read part')]/@href")
    assert lines == [*map(str, range(count)), "a = 2"]


async def test_a_question_reaches_the_inbox_and_its_answer_resumes_the_work(org, owner):
    await org.runtime.under(await org.running(), "ask", question="Which **gate**?")
    inbox = await owner.get("/inbox")
    page = await owner.get(inbox.tree.xpath("//*[@id='questions']//a/@href")[0])
    assert "Which gate?" in page.tree.xpath("string(//*[@aria-label='Open question'])")
    await owner.submit(page, "/tasks/OPS-1/answer", body="The north one")
    assert "The north one" in (await org.runtime.claim())["run"]["request"]
    assert "Work, after an answer" in (await owner.get("/tasks/OPS-1")).text
    assert "Nothing waits for you" in (await owner.get("/inbox")).text


async def test_comments_are_written_edited_deleted_and_paged(org, owner):
    await org.task()
    await owner.submit("/tasks/OPS-1", "/tasks/OPS-1/comments", body="frist")
    (comment,) = await org.owner.items("/tasks/OPS-1/comments")
    page = await owner.submit("/tasks/OPS-1", f"/comments/{comment['id']}/edit", body="the first")
    assert "the first" in page.text and "edited" in page.text
    for number in range(100):
        await org.owner.post("/tasks/OPS-1/comments", body=f"note {number}")

    latest = await owner.get("/tasks/OPS-1")
    assert "note 99" in latest.text and "the first" not in latest.text
    earlier = await owner.get(latest.tree.xpath("//*[@id='earlier']/a/@href")[0])
    assert (
        "the first" not in (await owner.submit(earlier, f"/comments/{comment['id']}/delete")).text
    )


async def test_the_board_is_narrowed_by_its_address(org, owner):
    member = await org.add_person()
    await org.task(title="100% done", labels=["ui"], priority="high")
    await org.assigned(accountable_id=member.id)
    for path, expected in [
        ("/", ["OPS-2", "OPS-1"]),
        ("/projects/ops?view=list&q=priority:high", ["OPS-1"]),
        ("/?label=UI&priority=high&agent_id=", ["OPS-1"]),
        (f"/?agent_id={org.agent['id']}", ["OPS-2"]),
        ("/mine", ["OPS-1"]),
    ]:
        assert keys(await owner.get(path), "todo") == expected, path
    assert "Clear filters" in (await owner.get("/?q=nothing")).text


async def test_a_card_moves_only_as_the_rules_and_its_version_allow(org, owner):
    task = (await org.running())["task"]
    version = (await org.fresh(task))["version"]
    move = {"task_id": task["id"], "version": version}
    page = await owner.submit("/", "/board/move", 409, status="done", **move)
    assert "only through a review" in page.text and keys(page, "in_progress") == ["OPS-1"]

    await org.owner.post("/tasks/OPS-1/stop")
    page = await owner.submit("/", "/board/move", 409, status="backlog", **move)
    assert "Someone else" in page.text and keys(page, "todo") == ["OPS-1"]


async def test_the_card_that_changed_last_is_on_top_and_every_card_can_be_reached(org, owner):
    def create(tx):
        for _ in range(230):
            create_task(tx, org.owner.actor, NewTask(project_id="OPS", title="Chore"))

    await org.hub.store.write(create)
    await org.owner.patch("/tasks/OPS-7", priority="high")
    seen, links = {}, ["/"]
    while links:
        page = await owner.get(links[0])
        seen |= dict.fromkeys(keys(page, "todo"))
        links = page.tree.xpath("//*[@id='more-todo']/a/@href")
    assert next(iter(seen)) == "OPS-7" and len(seen) == 230
    assert "To do230" in page.text
