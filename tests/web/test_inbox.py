from tests.conftest import sqlite_only
from tests.orchestration.test_inbox import SAY, approval, comments, install


@sqlite_only
async def test_the_inbox_decides_in_place_and_others_get_disabled_buttons(org, owner, visitor):
    member = await visitor(await org.add_person())
    await install(
        org, approval(title="Sign-off", due_hours=2, **{"if": "task.key == 'OPS-1'"}), SAY
    )
    shipped = await org.task()
    [waiting] = await org.owner.items("/approvals")
    assert "Open run" in (await owner.get("/automations/release/runs")).text
    monitor = await member.get(f"/automations/runs/{waiting['run_id']}")
    assert len(monitor.tree.xpath("//button[@name='decision'][@disabled]")) == 3

    reviewed, asking = await org.in_review(), await org.running()
    await org.runtime.under(asking, "ask", question="Red or blue?")
    await owner.submit("/inbox", f"/approvals/{waiting['id']}/decision", decision="approve")
    await owner.submit("/inbox", f"/tasks/{reviewed['key']}/review", decision="accept")
    await owner.submit("/inbox", f"/tasks/{asking['task']['key']}/answer", body="Blue")
    assert await comments(org, shipped) == ["Went on"]
    assert "Nothing waits for you" in (await owner.get("/inbox")).text


async def test_wherever_a_claim_is_shown_so_is_a_check_that_failed(org, owner):
    async def submit(exit_code):
        evidence = {"executor": "command", "checks": [{"command": "make", "exit_code": exit_code}]}
        claim = await org.runtime.claim()
        await org.runtime.submit(claim, "No issues: [see](https://example.com).", evidence=evidence)
        return [(await owner.get(path)).text for path in ("/inbox", "/reviews")]

    task = await org.assigned()
    for page in await submit(1):
        assert "1 check failed" in page and "No issues: see" in page
    assert "Older instructions" not in page
    await org.owner.patch(f"/tasks/{task['id']}", required_evidence="A photo")
    assert "Older instructions" in (await owner.get("/reviews")).text
    await org.owner.post(f"/tasks/{task['id']}/review", decision="return", feedback="Mend it.")
    for page in await submit(0):
        assert "check failed" not in page and "No issues: see" in page


@sqlite_only
async def test_a_person_chooses_what_reaches_them_elsewhere(org, owner):
    await owner.submit("/account", "/account/channels", email="reviews", chat="mentions")
    assert await org.owner.get("/notifications/channels") == {
        "email": ["reviews"],
        "chat": ["mentions"],
    }


async def test_notices_are_answered_in_place_and_leave_once_settled(org, visitor, clock, pass_time):
    ada = await org.add_person(email="ada@example.com")
    task = await org.task(accountable_id=ada.id, due_at=clock().isoformat())
    thread = f"/tasks/{task['id']}/comments"
    await org.owner.post(thread, body="@ada any news?")
    await pass_time(60)
    browser = await visitor(ada)
    inbox = await browser.get("/inbox")
    assert "mentioned you" in inbox.text and "is overdue" in inbox.text

    inbox = await browser.submit("/inbox", thread, body="Tomorrow")
    assert await comments(org, task) == ["@ada any news?", "Tomorrow"]
    assert "mentioned you" not in inbox.text and "is overdue" in inbox.text
    assert not (await browser.submit(inbox, "/inbox/read")).forms("/inbox/read")
    await org.owner.patch(f"/tasks/{task['id']}", status="done")
    assert "Nothing waits for you" in (await browser.get("/inbox")).text
