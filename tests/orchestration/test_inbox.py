import asyncio
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from hub.orchestration.workflows.worker import Worker
from tests.conftest import sqlite_only
from tests.databases import free_port
from tests.orchestration.workflows.helpers import BUTTON, on, save, states
from tests.standins.base import Delay
from tests.standins.models import Provider

SAY = {"id": "say", "type": "action", "action": "comment", "with": {"body": "Went on"}}


async def install(org, *steps):
    """A workflow that runs for each new task."""
    trigger = {"id": "created", "type": "event", "event": "task.created"}
    file = {"name": "release", "title": "Release", "triggers": [trigger], "steps": steps}
    await org.owner.call("PUT", "/workflows/release", json={"file": file})


def approval(**fields):
    return {"id": "ask", "type": "approval", "request": "Ship {{ task.key }}?"} | fields


async def comments(org, task):
    return [each["body"] for each in await org.owner.items(f"/tasks/{task['id']}/comments")]


async def test_only_a_routed_approver_decides_and_only_once(org, pass_time):
    ada, bo = [await org.add_person(email=f"{name}@example.com") for name in ("ada", "bo")]
    approvers = {"people": ["Ada@example.com", "bo@example.com"]}
    await install(org, approval(approvers=approvers, due_hours=1), SAY)
    task = await org.task()
    await pass_time(3700)
    [seen] = await org.owner.items("/approvals")
    assert (seen["request"], seen["yours"], seen["overdue"]) == ("Ship OPS-1?", False, True)
    assert (await org.owner.get("/inbox"))["approvals"] == []
    assert [each["id"] for each in (await bo.get("/inbox"))["approvals"]] == [seen["id"]]

    path = f"/approvals/{seen['id']}/decision"
    await org.owner.post(path, 403, decision="approve")
    await ada.post(path, 422, decision="reject")
    answers = await asyncio.gather(
        *(each.send("POST", path, json={"decision": "approve"}) for each in [ada, bo] * 4)
    )
    assert sorted(answer.status for answer in answers) == [200] + [409] * 7
    assert await comments(org, task) == ["Went on"]
    assert (await bo.get("/inbox"))["approvals"] == []


@sqlite_only
@pytest.mark.parametrize(("on_refusal", "said"), [("end", []), ("continue", ["Went on"])])
async def test_a_refusal_ends_the_run_unless_the_step_says_otherwise(org, on_refusal, said):
    await install(org, approval(on_refusal=on_refusal), SAY)
    task = await org.task()
    [waiting] = await org.owner.items("/approvals")
    path = f"/approvals/{waiting['id']}/decision"
    await org.owner.post(path, decision="Request changes", feedback="Not yet")
    assert await comments(org, task) == said


@sqlite_only
@pytest.mark.parametrize(
    "approvers", [{"requester": True}, {"team": "release crew"}, {"project_role": "member"}]
)
async def test_routing_falls_back_to_the_boards_owner(org, approvers):
    member = await org.add_person()
    team = await org.owner.post("/teams", name="Release Crew")
    await org.owner.post(f"/teams/{team['id']}/members", person_id=member.id)
    await org.owner.post("/projects/OPS/members", person_id=member.id)
    await install(org, approval(approvers=approvers))
    await member.post("/tasks", project_id="OPS", title="Ship it")
    assert member.id in (await org.owner.items("/approvals"))[0]["approver_ids"]
    await org.owner.patch(f"/people/{member.id}", active=False)
    assert (await org.owner.items("/approvals"))[0]["approver_ids"] == [org.owner.id]


async def test_an_approval_in_a_private_project_is_hidden_from_outsiders(org):
    outsider = await org.add_person(email="out@example.com")
    await org.owner.patch("/projects/OPS", private=True)
    await install(org, approval(approvers={"people": ["out@example.com"]}))
    await org.task()
    [waiting] = await org.owner.items("/approvals")
    assert (waiting["routing"], await outsider.items("/approvals")) == ("the board's owner", [])
    await outsider.post(f"/approvals/{waiting['id']}/decision", 404, decision="approve")


async def test_leaving_in_review_voids_its_approvals(org):
    await save(org, on("task.submitted"), approval(), SAY)
    await install(org, approval())
    task = await org.in_review()
    earlier, of_the_review = await org.owner.items("/approvals")
    await org.owner.post(f"/tasks/{task['id']}/review", decision="return", feedback="Again")
    assert [each["id"] for each in await org.owner.items("/approvals")] == [earlier["id"]]
    await org.owner.post(f"/approvals/{of_the_review['id']}/decision", 409, decision="approve")

    await org.runtime.submit(await org.runtime.claim())
    _, renewed = await org.owner.items("/approvals")
    await org.owner.post(f"/approvals/{renewed['id']}/decision", decision="approve")
    await org.owner.post(f"/tasks/{task['id']}/review", decision="accept")
    assert await states(org) == ["cancelled", "succeeded"]


@sqlite_only
async def test_an_approval_reaches_the_inbox_however_many_wait_for_others(org):
    member = await org.add_person()
    await save(
        org, BUTTON | {"on_task": True, "who": "members"}, approval(approvers={"requester": True})
    )
    task = await org.task()
    for presser in [org.owner] * 201 + [member]:
        await presser.post("/workflows/mine/buttons/go", task_id=task["id"])
    assert len((await member.get("/inbox"))["approvals"]) == 1
    assert len((await org.owner.get("/inbox"))["approvals"]) == 100


async def test_reviews_and_questions_leave_the_inbox_once_anyone_decides(org):
    colleague = await org.add_person()
    reviewed = await org.in_review()
    claim = await org.running()
    await org.runtime.under(claim, "ask", question="Red or blue?")
    inbox = await org.owner.get("/inbox")
    assert [each["id"] for each in inbox["reviews"]] == [reviewed["submission_id"]]
    assert [each["body"] for each in inbox["questions"]] == ["Red or blue?"]
    assert not any((await colleague.get("/inbox")).values())
    await colleague.post(f"/tasks/{reviewed['id']}/review", decision="accept")
    await colleague.post(f"/tasks/{claim['task']['id']}/answer", body="Blue")
    assert not any((await org.owner.get("/inbox")).values())


@sqlite_only
async def test_a_model_step_gives_a_typed_result_or_null_when_optional(org, hub):
    result = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
    ask = {"id": "ask", "type": "model", "prompt": "{{ task.title }}", "result": result}
    say = SAY | {"if": "steps.ask != null", "with": {"body": "{{ steps.ask.word }}"}}
    await install(org, ask | {"optional": True}, say)
    assert await comments(org, await org.task()) == []
    with Provider("gpt-4o") as provider:
        connection = await org.owner.post("/connections", **provider.connection("openai"))
        await org.owner.post(f"/connections/{connection['id']}/models", name="gpt-4o")
        provider.replies.append({"word": "{{ task.key }}"})
        task = await org.assigned(title="Seen <!-- hidden -->")
        await hub.service(Worker).settle()
        assert b"hidden" not in provider.requests[-1].body
    assert await comments(org, task) == ["{{ task.key }}"]
    assert (await org.owner.items("/model-calls"))[0]["purpose"] == "Release: ask"


@sqlite_only
async def test_a_model_call_that_is_given_up_is_still_booked(org, hub):
    await install(
        org, {"id": "ask", "type": "model", "prompt": "Hi", "give_up_after_seconds": 1}, SAY
    )
    with Provider("gpt-4o") as provider:
        connection = await org.owner.post("/connections", **provider.connection("openai"))
        await org.owner.post(f"/connections/{connection['id']}/models", name="gpt-4o")
        provider.inject(Delay(1.5))
        task = await org.task()
        await hub.service(Worker).settle()
    assert await comments(org, task) == ["Went on"]
    booked = (await org.owner.items("/model-calls"))[0]
    assert (booked["purpose"], booked["error"]) == ("Release: ask", "The model took too long.")


class Mailbox:
    def __init__(self):
        self.messages, self.answers, self.scan_seconds = [], [], 0

    async def handle_MAIL(self, server, session, envelope, address, options):
        if "localhost" in session.host_name:
            return "421 4.7.0 Try again later, closing connection. (EHLO)"
        if not session.authenticated:
            return "530 5.7.0 Authentication required"
        envelope.mail_from, envelope.mail_options = address, options
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if not (envelope.content.isascii() or "BODY=8BITMIME" in envelope.mail_options):
            return "554 5.6.1 8-bit data was not declared"
        await asyncio.sleep(self.scan_seconds)
        if self.answers:
            return self.answers.pop(0)
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def mailbox():
    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"letmein", handled=False)

    mailbox = Mailbox()
    server = Controller(
        mailbox, "127.0.0.1", free_port(), authenticator=check, auth_require_tls=False
    )
    server.start()
    mailbox.config = {"host": "127.0.0.1", "port": server.port, "sender": "hub@example.com"}
    yield mailbox
    server.stop()


async def connect_mail(org, mailbox, password="letmein", security="none", expect=201):
    config = mailbox.config | {"username": "hub", "security": security}
    body = {"kind": "smtp", "name": "Mail", "config": config, "secrets": {"password": password}}
    return await org.owner.post("/connections", expect, **body)


@sqlite_only
async def test_a_mail_server_is_tested_and_never_downgraded(org, mailbox):
    assert "rejected" in (await connect_mail(org, mailbox, "wrong", expect=422))["detail"]
    refusal = await connect_mail(org, mailbox, security="starttls", expect=422)
    assert "STARTTLS" in refusal["detail"]
    nameless = {"kind": "smtp", "name": "Mail", "config": mailbox.config | {"security": "none"}}
    refusal = await org.owner.post("/connections", 422, **nameless, secrets={})
    assert "Authentication required" in refusal["detail"]


@sqlite_only
async def test_a_server_may_take_longer_over_a_message_than_a_command(org, mailbox, monkeypatch):
    await connect_mail(org, mailbox)
    ada = await org.add_person(email="ada@example.com")
    await ada.call("PUT", "/notifications/channels", json={"email": ["mentions"]})
    monkeypatch.setattr("hub.orchestration.inbox.mail.TIMEOUT_SECONDS", 1)
    mailbox.scan_seconds = 1.3
    await org.task(title="Café", description="@ada")
    await org.hub.outbox.flush()
    [message] = mailbox.messages
    assert "Café" in message.get_content()


async def test_chosen_topics_arrive_by_mail_through_refusals(org, hub, mailbox, clock):
    await connect_mail(org, mailbox)
    ada = await org.add_person(email="ada@example.com")
    task = await org.task(title="Café\r\nBcc: eve@example.com", accountable_id=ada.id)
    thread = f"/tasks/{task['id']}/comments"
    await org.owner.post(thread, body="@ada before she chose")
    await ada.call("PUT", "/notifications/channels", json={"email": ["mentions"]})
    mailbox.answers += ["550 No", "451 Later"]
    for body in ("@ada refused for good", "@ada delayed"):
        await org.owner.post(thread, body=body)
    await hub.outbox.flush()
    clock.advance(5)
    await hub.outbox.flush()
    [message] = mailbox.messages
    assert (message["To"], message["Bcc"]) == ("ada@example.com", None)
    assert "Café" in message["Subject"]
    assert f"{hub.settings.base_url}/tasks/OPS-1" in message.get_content()


@sqlite_only
async def test_a_title_writes_no_header_and_a_deleted_task_sends_nothing(org, hub, mailbox):
    await connect_mail(org, mailbox)
    ada = await org.add_person(email="ada@example.com")
    await ada.call("PUT", "/notifications/channels", json={"email": ["mentions"]})
    await org.task(title="=?utf-8?q?a=0D=0AX-Evil:_1?=", description="@ada")
    await org.task(description="@ada")
    await org.owner.delete("/tasks/OPS-2")
    await hub.outbox.flush()
    [message] = mailbox.messages
    assert message["X-Evil"] is None and "X-Evil" in message["Subject"]
