from datetime import UTC, datetime, timedelta

import pytest

from hub.control_plane.actors import as_actor
from hub.control_plane.notifications import count_unread_notices
from hub.control_plane.runs import outages
from hub.protocol.hosts import MAX_TRANSCRIPT_CHARS, PROTOCOL
from hub.store.tables.people import Person
from tests.clients import RuntimeApi
from tests.conftest import sqlite_only
from tests.control_plane.test_branches import accepted
from tests.hosts import WORKSPACE, allow_live, pass_smoke_run, say_hello


def page_of(runtime):
    return f"/runtimes/{runtime.id}"


async def waits_because(org, task):
    """The task's page, its preview and a claim all agree."""
    execution = (await org.fresh(task))["execution"]
    preview = await org.owner.get(f"/tasks/{task['id']}/preview")
    assert (preview["chosen"], preview["waiting"]["code"]) == (None, execution["code"])
    assert execution["state"] == "queued"
    assert await org.runtime.claim() is None
    return execution["code"]


async def alerts(org, kind):
    return [each for each in await org.owner.items("/notifications") if each["kind"] == kind]


@sqlite_only
@pytest.mark.parametrize("executor", ["command", "smoke", "somebody-elses"])
async def test_other_executors_need_no_approval_and_no_smoke_run(org, executor):
    greeting = await say_hello(org.runtime, executor, sandbox_problem="No sandbox.", later="field")
    assert greeting == {"waiting": None, "paused": False}
    await org.running()
    shown = await org.owner.get(page_of(org.runtime))
    assert (shown["executor"], shown["mode"], shown["guarded"]) == (executor, "live", False)
    assert shown["sandbox_problem"] == "No sandbox."
    refusal = await org.owner.post(page_of(org.runtime) + "/smoke-run", expect=409)
    assert refusal["code"] == "no_smoke_mode"


@sqlite_only
async def test_losing_its_sandbox_ends_live_work_until_an_admin_allows_it_again(org):
    await allow_live(org, org.runtime)
    await say_hello(org.runtime, sandboxed=True)
    claim = await org.running()
    await say_hello(org.runtime, sandbox_problem="bwrap is gone.")
    await org.runtime.under(claim, "heartbeat", expect=409)
    assert await org.runtime.claim() is None
    assert len(await alerts(org, "runtime.sandbox_lost")) == 1
    await org.owner.post(f"{page_of(org.runtime)}/live")
    await say_hello(org.runtime, sandbox_problem="bwrap is still gone.")
    assert (await org.runtime.claim())["task"]["id"] == claim["task"]["id"]


async def test_a_coding_agent_earns_live_work_step_by_step(org):
    page = page_of(org.runtime)
    assert "workspace that is not approved" in (await say_hello(org.runtime))["waiting"]
    await say_hello(org.runtime)
    assert len(await alerts(org, "runtime.workspace_listed")) == 1
    task = await org.assigned()
    assert await waits_because(org, task) == "workspace_not_approved"
    assert (await org.owner.post(f"{page}/smoke-run", 409))["code"] == "workspace_not_approved"
    await org.owner.post(f"{page}/workspace", path="/somewhere/else")
    assert await waits_because(org, task) == "workspace_not_approved"

    await org.owner.post(f"{page}/workspace", path=WORKSPACE + "/")
    assert await waits_because(org, task) == "runtime_in_smoke_mode"
    assert (await org.owner.post(f"{page}/live", 409))["code"] == "smoke_run_needed"
    smoke = await org.owner.post(f"{page}/smoke-run")
    assert await org.owner.post(f"{page}/smoke-run") == smoke
    claim = await org.runtime.claim()
    assert (claim["task"]["id"], claim["run"]["kind"]) == (smoke["task_id"], "reply")
    assert not claim["run"]["may_take_on"]
    await org.runtime.submit(claim, "I see README.md.")
    assert (await org.owner.get(page))["smoke_run"]["state"] == "passed"
    assert (await org.fresh(claim["task"]))["status"] == "done"
    assert await waits_because(org, task) == "runtime_in_smoke_mode"

    assert (await org.owner.post(f"{page}/live"))["mode"] == "live"
    claim = await org.runtime.claim()
    assert (claim["task"]["id"], claim["run"]["attempt"]) == (task["id"], 1)

    await org.owner.delete(f"{page}/workspace")
    await org.runtime.under(claim, "heartbeat", expect=409)
    assert await waits_because(org, task) == "workspace_not_approved"


async def test_the_inbox_asks_for_a_workspace_only_while_it_waits(org, hub):
    async def unread():
        return await hub.store.read(
            lambda db: count_unread_notices(db, as_actor(db.get(Person, org.owner.id)))
        )

    other = await org.add_runtime()
    for runtime in (org.runtime, other):
        await say_hello(runtime)
    before = await unread()
    await org.owner.post(f"{page_of(org.runtime)}/workspace", path="/somewhere/else")
    assert await unread() == before
    await org.owner.post(f"{page_of(org.runtime)}/workspace", path=WORKSPACE)
    assert await unread() == before - 1
    await org.owner.post(f"{page_of(other)}/revoke")
    assert await unread() == before - 2


@sqlite_only
async def test_a_smoke_run_is_only_for_its_runtime_and_a_failed_one_proves_nothing(org):
    other, page = await org.add_runtime(), page_of(org.runtime)
    await say_hello(org.runtime, "codex")
    await org.owner.post(f"{page}/workspace", path=WORKSPACE)
    first = await org.owner.post(f"{page}/smoke-run")
    assert await other.claim() is None
    await org.runtime.under(await org.runtime.claim(), "release")
    assert await other.claim() is None
    await org.runtime.under(await org.runtime.claim(), "fail", reason="No such model.")
    failed = (await org.owner.get(page))["smoke_run"]
    assert (failed["state"], failed["reason"]) == ("failed", "No such model.")
    await org.owner.post(f"{page}/live", expect=409)

    second = await org.owner.post(f"{page}/smoke-run")
    assert (await org.owner.get(f"/tasks/{first['task_id']}"))["status"] == "cancelled"
    await org.owner.post(f"{page}/revoke")
    assert (await org.owner.get(f"/tasks/{second['task_id']}"))["status"] == "cancelled"


@sqlite_only
async def test_an_orchestrator_has_a_smoke_run_too(org):
    lead = await org.owner.post("/agents", name="Lead", handle="lead", role="orchestrator")
    assert (await allow_live(org, await org.add_runtime(lead)))["mode"] == "live"


async def test_live_work_for_a_set_time_ends_by_itself(org, pass_time):
    await allow_live(org, org.runtime, seconds=3600)
    await org.in_review()
    await pass_time(3601)
    await pass_time(60)
    assert await waits_because(org, await org.assigned()) == "runtime_in_smoke_mode"
    shown = await org.owner.get(page_of(org.runtime))
    assert (shown["mode"], shown["live_until"]) == ("smoke", None)
    assert len(await alerts(org, "runtime.left_live")) == 1


@sqlite_only
async def test_only_an_admin_approves_a_workspace_or_allows_live_work(org):
    member, page = await org.add_person(), page_of(org.runtime)
    await pass_smoke_run(org, org.runtime)
    await member.post(f"{page}/workspace", path="/", expect=403)
    for action in ("live", "smoke-run", "resume"):
        await member.post(f"{page}/{action}", expect=403)
    await org.owner.post(f"{page}/workspace", path="relative/folder", expect=422)


@sqlite_only
async def test_approval_is_for_one_program_in_one_folder(org):
    await allow_live(org, org.runtime)
    await say_hello(org.runtime, "smoke")
    assert (await say_hello(org.runtime))["waiting"] is None
    task = (await org.running())["task"]
    await say_hello(org.runtime, workspace="/home/ada")
    assert await org.runtime.items("/runtime/leases") == []
    assert await waits_because(org, task) == "workspace_not_approved"
    await say_hello(org.runtime, "codex")
    assert await waits_because(org, task) == "runtime_in_smoke_mode"
    await org.owner.post(page_of(org.runtime) + "/live", expect=409)

    # The Codex bridge is still running when another with its token says that it needs no approval.
    await say_hello(org.runtime, "command")
    refusal = await org.runtime.claim(executor="codex", workspace=WORKSPACE, expect=409)
    assert refusal["code"] == "bridge_replaced"


@sqlite_only
async def test_work_goes_past_a_runtime_in_smoke_mode_to_one_that_is_live(org):
    await say_hello(org.runtime)
    other = await org.add_runtime()
    task = await org.assigned()
    assert (await org.fresh(task))["execution"]["code"] == "runtime_offline"
    assert await org.runtime.claim() is None
    claim = await other.claim()
    assert claim["task"]["id"] == task["id"]
    await other.under(claim, "outage", cause="provider_outage")
    assert await waits_because(org, task) == "runtime_paused"


@sqlite_only
@pytest.mark.parametrize(("protocol", "age"), [(0, "too old"), (PROTOCOL + 1, "too new")])
async def test_an_incompatible_runtime_is_refused_with_the_remedy(org, protocol, age):
    refusal = await say_hello(org.runtime, "command", protocol=protocol, version="9.9", expect=409)
    assert age in refusal["detail"] and "hub runtime update" in refusal["detail"]
    assert (await org.owner.get(page_of(org.runtime)))["version"] == "9.9"
    assert await waits_because(org, await org.assigned()) == "runtime_incompatible"
    await say_hello(org.runtime, "command")
    assert await org.runtime.claim()


@pytest.fixture
async def ada(org):
    """A member whose own laptop is the agent's only runtime."""
    ada = await org.add_person(name="Ada")
    await org.owner.post(f"/projects/{org.project['id']}/members", person_id=ada.id)
    await org.owner.post(page_of(org.runtime) + "/revoke")
    made = await ada.post(f"/agents/{org.agent['id']}/runtimes", name="laptop", capacity=5)
    org.runtime = RuntimeApi(ada.session, ada.url, made["token"])
    org.runtime.id = made["id"]
    await org.owner.post(page_of(org.runtime) + "/approve")
    await org.runtime.claim()
    return ada


async def test_a_personal_runtime_takes_only_its_owners_runs_until_it_is_shared(org, ada):
    theirs = await org.assigned(accountable_id=ada.id)
    assert await waits_because(org, theirs) == "runtime_personal"
    hers = await ada.post("/tasks", project_id="OPS", title="Mine", agent_id=org.agent["id"])
    await org.runtime.submit(await org.runtime.claim())
    await org.owner.post(f"/tasks/{hers['id']}/review", decision="return", feedback="Again.")
    revision = await org.runtime.claim()
    assert revision["task"]["id"] == hers["id"]
    await org.runtime.submit(revision)

    await org.owner.post(f"/tasks/{hers['id']}/comments", body="@builder write me a poem")
    assert await org.runtime.claim() is None

    await org.owner.post(page_of(org.runtime) + "/sharing", shared=True, expect=403)
    await ada.post(page_of(org.runtime) + "/sharing", shared=True)
    assert (await org.runtime.claim())["task"]["id"] == theirs["id"]


@sqlite_only
@pytest.mark.parametrize("automatic", [False, True])
async def test_its_owner_can_take_on_a_task_by_dispatching_it(org, ada, automatic):
    task = await org.task(agent_id="automatic" if automatic else org.agent["id"])
    assert await waits_because(org, task) == "runtime_personal"
    preview = await ada.get(f"/tasks/{task['id']}/preview")
    assert (await ada.post(f"/tasks/{task['id']}/dispatch"))["chosen"] == preview["chosen"]
    assert (await org.runtime.claim())["task"]["id"] == task["id"]


async def test_an_outage_costs_the_task_and_the_agent_nothing(org):
    await org.owner.patch("/settings", runs_per_task_per_hour=2)
    await org.owner.patch(f"/agents/{org.agent['id']}", monthly_budget_runs=3)
    task, bystander = await org.assigned(), await org.task(agent_id="automatic", status="backlog")
    await org.runtime.under(await org.runtime.claim(), "release")
    before = await org.owner.get(f"/tasks/{bystander['id']}/preview")
    for _ in range(6):
        claim = await org.runtime.claim()
        assert claim["run"]["attempt"] == 1
        await org.runtime.under(claim, "outage", cause="login_expired", detail="401")
        assert await waits_because(org, task) == "runtime_paused"
        assert (await org.runtime.get("/runtime/standing"))["paused"]
        await org.runtime.post("/runtime/resume")
    [alert] = await alerts(org, "runtime.paused")
    assert "Sign in again" in alert["text"]
    after = await org.owner.get(f"/tasks/{bystander['id']}/preview")
    assert after["chosen"]["reliability"] == before["chosen"]["reliability"]
    assert await org.owner.items(f"/tasks/{task['id']}/comments") == []


async def test_a_run_that_always_breaks_the_provider_lets_others_go_on_and_ends(org, monkeypatch):
    monkeypatch.setattr(outages, "MAX_OUTAGES_OF_A_RUN", 12)
    first, second = await org.assigned(priority="urgent"), await org.assigned(priority="low")
    order = []
    while claim := await org.runtime.claim():
        order.append(claim["task"]["id"])
        if order[-1] == second["id"]:
            await org.runtime.submit(claim)
        else:
            await org.runtime.under(claim, "outage", cause="provider_outage", detail="Error 500")
            await org.runtime.post("/runtime/resume", tokens=20)
    assert order == [first["id"]] * 2 + [second["id"]] + [first["id"]] * 11
    assert (await org.fresh(first))["execution"]["code"] == "failed"
    [notice] = await org.owner.items(f"/tasks/{first['id']}/comments")
    assert "13 times" in notice["body"] and "Error 500" in notice["body"]
    assert len(await alerts(org, "runtime.paused")) == 1
    assert await alerts(org, "breaker.tripped") == []


@sqlite_only
async def test_a_limit_that_keeps_naming_a_near_reset_fails_no_run(org, pass_time, monkeypatch):
    monkeypatch.setattr(outages, "MAX_OUTAGES_OF_A_RUN", 2)
    first, second = await org.assigned(priority="urgent"), await org.assigned(priority="low")
    for task in (first, first, first, second, second, second, first):
        claim = await org.runtime.claim()
        assert (claim["task"]["id"], claim["run"]["attempt"]) == (task["id"], 1)
        soon = {"cause": "usage_limit", "resets_at": "2001-01-01T00:00:00Z"}
        await org.runtime.under(claim, "outage", **soon)
        assert await waits_because(org, task) == "runtime_paused"
        await pass_time(31)


@pytest.mark.parametrize(
    ("cause", "automatic", "ending"),
    [
        ("provider_outage", False, "resume"),
        ("login_expired", True, "revoke"),
        ("provider_outage", True, "dispatch"),
    ],
)
async def test_one_run_does_not_pause_every_runtime(org, hub, cause, automatic, ending):
    task = await org.task(agent_id="automatic" if automatic else org.agent["id"])
    paused = org.runtime
    await paused.under(await paused.claim(), "outage", cause=cause)
    if cause == "login_expired":
        paused = await org.add_runtime()
        await paused.under(await paused.claim(), "outage", cause=cause)
    spare = await org.add_runtime()
    await outages.free_waiting_runs(hub.store)
    assert await spare.claim() is None
    assert (await org.fresh(task))["execution"]["code"] == "runtime_paused"

    page = f"/tasks/{task['id']}" if ending == "dispatch" else page_of(paused)
    await org.owner.post(f"{page}/{ending}")
    await outages.free_waiting_runs(hub.store)
    assert await spare.claim()


@sqlite_only
async def test_a_run_does_not_wait_for_a_paused_runtime_that_has_gone(org, hub, pass_time):
    await org.runtime.under(await org.running(), "outage", cause="provider_outage")
    await pass_time(61)
    await outages.free_waiting_runs(hub.store)
    assert await (await org.add_runtime()).claim()


async def test_a_probe_is_booked_once_to_the_run_that_met_the_outage(org):
    claim = await org.running()
    await org.runtime.under(claim, "outage", cause="usage_limit", cost_usd=1, tokens=500)
    for _ in range(2):
        await org.runtime.post("/runtime/resume", idempotency_key="once", cost_usd=0.25, tokens=20)
    [lease] = await org.owner.items(f"/tasks/{claim['task']['id']}/leases")
    assert (lease["cost_usd"], lease["tokens"]) == (1.25, 520)


@sqlite_only
async def test_a_roll_up_waits_for_live_mode_and_says_so_but_not_for_a_pause(org):
    await allow_live(org, org.runtime)
    parent, busy = await org.task(status="in_progress"), await org.running()
    await accepted(org, parent)
    assert await (await org.add_runtime()).claim() is None
    await org.runtime.under(busy, "outage", cause="usage_limit")
    await org.owner.delete(page_of(org.runtime) + "/live")
    assert await org.runtime.claim() is None
    assert (await org.fresh(parent))["execution"]["code"] == "runtime_in_smoke_mode"
    await org.owner.post(page_of(org.runtime) + "/live")
    assert (await org.runtime.claim())["run"]["trigger"] == "roll_up"
    assert await org.runtime.claim() is None


@sqlite_only
async def test_a_pause_ends_at_its_reset_time_and_other_runtimes_work_meanwhile(org, pass_time):
    other = await org.add_runtime()
    first, second = await org.running(), await org.running()
    resets_at = (datetime.now(UTC) + timedelta(hours=2)).isoformat()
    await org.runtime.under(first, "outage", cause="usage_limit", resets_at=resets_at, cost_usd=1)
    await org.runtime.under(second, "outage", cause="usage_limit")
    assert len(await alerts(org, "runtime.paused")) == 1
    await other.submit(await other.claim())
    [paid, _] = await org.owner.items(f"/tasks/{first['task']['id']}/leases")
    assert (paid["outcome"], paid["cost_usd"]) == ("outage", 1)
    await pass_time(7100)
    assert await org.runtime.claim() is None
    await pass_time(101)
    assert (await org.runtime.claim())["task"]["id"] == second["task"]["id"]


@sqlite_only
async def test_a_reset_time_in_the_past_still_pauses_and_a_person_can_resume(org):
    claim = await org.running()
    await org.runtime.under(claim, "outage", cause="usage_limit", resets_at="2001-01-01T00:00:00Z")
    assert await org.runtime.claim() is None
    assert (await org.owner.post(page_of(org.runtime) + "/resume"))["pause"] is None
    assert await org.runtime.claim()


async def test_a_transcript_is_redacted_capped_kept_once_and_forgotten(org, pass_time):
    claim = await org.running()
    path, first = f"/tasks/{claim['task']['id']}/transcripts", f"env\nghp_{'a1' * 18}\n"
    for offset, text in ((0, first), (0, first), (len(first), "done\n")):
        await org.runtime.under(claim, "transcript", offset=offset, text=text)
    await org.runtime.under(claim, "transcript", offset=MAX_TRANSCRIPT_CHARS, text="x", expect=413)
    [shown] = await org.owner.items(path)
    assert (shown["text"], shown["live"]) == ("env\n[REDACTED]\ndone\n", True)
    await org.runtime.submit(claim)
    await org.runtime.under(claim, "transcript", offset=500, text="late", expect=409)
    await pass_time(31 * 24 * 3600)
    assert await org.owner.items(path) == []
