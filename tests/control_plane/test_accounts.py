import pytest
from sqlalchemy import delete, select, update

from hub.control_plane.accounts.credentials import holder_of, redeem_sign_in_link
from hub.control_plane.accounts.invitations import accept_invitation
from hub.control_plane.accounts.passwords import Passwords
from hub.errors import Invalid, NotFound, RateLimited, Unauthorized
from hub.protocol.accounts import SignIn
from hub.store.statements import sql
from hub.store.tables import all_tables
from hub.store.tables.system import Event
from tests.clients import Org
from tests.conftest import sqlite_only

PASSWORD = "correct horse battery"


def token_in(url):
    return url.rpartition("/")[2]


async def test_a_private_project_is_missing_to_all_but_its_members_and_admins(org):
    insider, outsider = await org.add_person(), await org.add_person()
    project = await insider.post("/projects", name="Deals", key="DEAL", private=True)
    task = await insider.post("/tasks", project_id=project["id"], title="Buy them")
    blocked = await insider.post(
        "/tasks",
        project_id="OPS",
        title="Tell all",
        blocked_by=["DEAL-1"],
        agent_id=org.agent["id"],
    )
    for path in ("/projects/DEAL", f"/tasks/{task['id']}", "/tasks/DEAL-1/comments"):
        await outsider.get(path, 404)
        await org.owner.get(path)
    await outsider.get("/tasks", 404, project_id=project["id"])
    await outsider.post("/tasks", 404, project_id=project["id"], title="Mine")
    await outsider.post("/tasks", 404, project_id="OPS", title="Mine", blocked_by=[task["id"]])
    assert [each["key"] for each in await outsider.items("/projects")] == ["OPS"]
    [visible] = await outsider.items("/tasks")
    assert visible["id"] == blocked["id"]
    assert "DEAL" not in str(visible)
    await insider.patch("/tasks/DEAL-1", 422, accountable_id=outsider.id)

    await insider.post("/projects/DEAL/members", person_id=outsider.id)
    await outsider.get("/tasks/DEAL-1")
    await outsider.patch("/projects/DEAL", 403, private=False)
    await insider.delete(f"/projects/DEAL/members/{outsider.id}")
    await outsider.get("/tasks/DEAL-1", 404)


async def test_a_task_cannot_refer_to_another_organization(org, hub, session):
    other = await Org.found(hub, session, "Other")
    theirs = (await other.task())["id"]
    for field, value in {
        "project_id": other.project["id"],
        "agent_id": other.agent["id"],
        "orchestrator_id": other.agent["id"],
        "runtime_id": other.runtime.id,
        "accountable_id": other.owner.id,
        "parent_id": theirs,
        "blocked_by": [theirs],
    }.items():
        await org.task(expect=404, **{field: value})
        await org.owner.patch(f"/tasks/{(await org.task())['id']}", 404, **{field: value})


async def test_an_agent_exists_for_members_only_once_approved(org):
    asker, other = await org.add_person(), await org.add_person()
    agent = await asker.post("/agents", name="Mine", handle="@Mine")
    runtime = await asker.post(f"/agents/{agent['id']}/runtimes", name="laptop", personal=False)
    bridge = org.owner.using(runtime["token"])
    assert [each["handle"] for each in await other.items("/agents")] == ["builder"]
    await other.post("/tasks", 404, project_id="OPS", title="Go", agent_id=agent["id"])
    await asker.post("/tasks", 422, project_id="OPS", title="Go", agent_id=agent["id"])
    await asker.post(f"/agents/{agent['id']}/approve", 403)

    await org.owner.post(f"/agents/{agent['id']}/approve")
    await other.post("/tasks", project_id="OPS", title="Go", agent_id=agent["id"])
    assert await other.items(f"/agents/{agent['id']}/runtimes") == []
    assert (await bridge.post("/runtime/claim", 403))["code"] == "not_approved"
    await org.owner.post(f"/runtimes/{runtime['id']}/approve")
    assert await bridge.post("/runtime/claim", 200)


async def test_nobody_raises_themselves_and_the_last_owner_stays(org):
    admin, member = await org.add_person("admin"), await org.add_person()
    await member.patch(f"/people/{member.id}", 403, role="admin")
    await member.patch(f"/people/{member.id}", name="Me")
    await member.patch("/settings", 403, automation_enabled=False)
    await member.get("/audit", 403)
    await admin.patch(f"/people/{admin.id}", 403, role="owner")
    await admin.patch(f"/people/{org.owner.id}", 403, active=False)
    await admin.post(f"/people/{org.owner.id}/sign-in-links", 403)
    await admin.post("/invitations", 403, email="me@example.com", role="owner")
    await org.owner.patch(f"/people/{org.owner.id}", 409, role="admin")


async def test_revoking_and_deactivating_end_tokens_at_once(org):
    member = await org.add_person()
    created = await member.post("/tokens", name="script")
    await member.using(created["token"]).get("/me")
    await member.delete(f"/tokens/{created['id']}")
    await member.using(created["token"]).get("/me", 401)
    await org.owner.patch(f"/people/{member.id}", active=False)
    await org.owner.patch(f"/people/{member.id}", active=True)
    await member.get("/me", 401)


async def test_no_token_or_password_is_stored(org, hub):
    secrets = [org.owner.token, org.runtime.token, PASSWORD]
    await org.owner.call("PUT", "/me/password", json={"password": PASSWORD})
    for path, body, field in [
        ("/tokens", {"name": "script"}, "token"),
        (f"/agents/{org.agent['id']}/runtimes", {"name": "box"}, "token"),
        ("/invitations", {"email": "new@example.com"}, "url"),
        (f"/people/{org.owner.id}/sign-in-links", {}, "url"),
    ]:
        first = await org.owner.post(path, idempotency_key="once", **body)
        assert await org.owner.post(path, idempotency_key="once", **body) == first | {field: None}
        secrets.append(token_in(first[field]))
    tables = all_tables().tables.values()
    stored = str(await hub.store.read(lambda db: [db.all(sql(select(each))) for each in tables]))
    assert "new@example.com" in stored
    assert [secret for secret in secrets if secret in stored] == []


async def test_links_work_once_and_expire(org, hub, clock):
    async def links():
        link = await org.owner.post(f"/people/{org.owner.id}/sign-in-links")
        invitation = await org.owner.post("/invitations", email=f"N{link['id']}@example.com ")
        return (
            (lambda tx: redeem_sign_in_link(tx, token_in(link["url"])), Unauthorized),
            (lambda tx: accept_invitation(tx, token_in(invitation["url"]), "New", ""), NotFound),
        )

    used, unused = await links(), await links()
    for use, refusal in used:
        await hub.store.write(use)
        with pytest.raises(refusal):
            await hub.store.write(use)
    clock.advance(8 * 86_400)
    for use, refusal in unused:
        with pytest.raises(refusal):
            await hub.store.write(use)


@sqlite_only
async def test_password_sign_in(org, hub, session):
    passwords = hub.service(Passwords)
    await org.owner.call("PUT", "/me/password", json={"password": PASSWORD})
    await org.owner.call("PUT", "/me/password", 422, json={"password": "without the old one"})
    attempt = SignIn(email=" Owner@Example.com", password=PASSWORD)
    other = await Org.found(hub, session, "Other")

    async def organization_of(attempt):
        token = await passwords.sign_in("here", attempt)
        return (await hub.store.read(lambda db: holder_of(db, "session", token))).org_id

    assert await organization_of(attempt) == org.id
    await other.owner.call("PUT", "/me/password", json={"password": PASSWORD})
    with pytest.raises(Invalid, match="Acme, Other"):
        await passwords.sign_in("here", attempt)
    assert await organization_of(attempt.model_copy(update={"organization": "other"})) == other.id

    guess = SignIn(email="nobody@example.com", password="guess")
    for _ in range(10):
        with pytest.raises(Unauthorized):
            await passwords.sign_in("here", guess)
    with pytest.raises(RateLimited):
        await passwords.sign_in("here", guess)


async def test_the_audit_log_finds_who_was_deactivated(org):
    person = await org.add_person(name="Émile")
    await org.owner.patch(f"/people/{person.id}", active=False)
    await org.owner.patch(f"/people/{person.id}", active=True)
    [event] = await org.owner.items("/audit", q="Deactivated émile")
    assert event["data"]["changes"] == {"active": {"from": True, "to": False}}


async def test_the_audit_log_records_changes_and_refuses_its_own(org, hub):
    await org.owner.patch("/settings", lease_seconds=30)
    [event] = await org.owner.items("/audit", kind="settings.", actor_id=org.owner.id)
    assert event["data"]["changes"] == {"lease_seconds": {"from": 90, "to": 30}}
    for statement in (update(Event).values(kind="forged"), delete(Event)):
        with pytest.raises(Exception, match="append-only"):
            await hub.store.write(lambda tx, statement=statement: tx.run(sql(statement)))
