import pytest
from mcp import MCPError

from hub.safety.sanitizer import sanitize
from tests.conftest import sqlite_only
from tests.orchestration.tools.clients import access_of, toolbox
from tests.orchestrators import automate_review, submitted

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ACCEPT = {"Accept": "application/json, text/event-stream"}


async def status_with(org, token, **headers):
    return (await org.owner.using(token).send("POST", "/mcp", ACCEPT | headers, json=LIST)).status


@sqlite_only
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_sdk_client_reads_comments_and_reports_progress(org, mode):
    claim = await org.running(description="Oil the hinge.")
    async with toolbox(org.runtime, claim, mode=mode) as call:
        assert list(await call.listed()) == (await access_of(org.runtime, claim))["tools"]
        await call("comment", body="Halfway there.")
        await call("report_progress", phase="editing", message=None)
        read = await call("read_task")
        assert "body: Must not be blank" in await call.refusal("comment", body=" ")
        assert "Not a field" in await call.refusal("comment", body="Hi", status="done")
        assert "no such tool" in await call.refusal("create_subtask", title="Mine")
        with pytest.raises(MCPError, match="It has: read_task") as unknown:
            await call("set_done")
        assert unknown.value.code == -32602
    assert read["task"]["description"] == "Oil the hinge."
    assert read["comments"][-1]["body"] == "Halfway there."
    [lease] = await org.owner.items(f"/tasks/{claim['task']['id']}/leases")
    assert lease["progress"]["phase"] == "editing"


async def test_a_token_opens_one_live_lease_and_nothing_else(org):
    claim, other = await org.running(), await org.running()
    token = (await access_of(org.runtime, claim))["token"]
    swapped = token.replace(claim["lease"]["id"], other["lease"]["id"])
    assert await status_with(org, token) == 200
    for wrong in (None, swapped, token[:-1], org.runtime.token, org.owner.token):
        assert await status_with(org, wrong) == 401
    assert await status_with(org, token, Origin="https://elsewhere.example") == 403
    await org.runtime.using(token).get("/runtime/me", 401)
    await (await org.add_runtime()).get(f"/runtime/leases/{claim['lease']['id']}/tools", 404)
    assert token not in sanitize(f"My token is {token}").text
    await org.owner.post(f"/tasks/{claim['task']['id']}/stop")
    assert await status_with(org, token) == 401


@sqlite_only
async def test_an_oversized_or_broken_request_is_refused(org):
    api = org.owner.using((await access_of(org.runtime, await org.running()))["token"])
    headers = ACCEPT | {"Content-Type": "application/json"}
    assert (await api.send("POST", "/mcp", headers, data=b"{")).status == 400
    assert (await api.send("POST", "/mcp", headers, data=b" " * 5_000_000)).status == 413
    assert (await api.send("GET", "/mcp", headers)).status == 405


@sqlite_only
async def test_asking_ends_the_lease_and_its_tools(org):
    claim = await org.running()
    token = (await access_of(org.runtime, claim))["token"]
    async with toolbox(org.runtime, claim) as call:
        await call.listed()
        assert "ended" in await call("ask", question="Which gate?")
    assert (await org.fresh(claim["task"]))["execution"]["state"] == "waiting_on_user"
    assert await status_with(org, token) == 401


@sqlite_only
async def test_it_revises_its_own_file_and_asks_the_orchestrator(org):
    lead = await automate_review(org)
    claim = await org.running(orchestrator_id=lead.agent["id"])
    async with toolbox(org.runtime, claim) as call:
        await call.listed()
        file = {"file_id": (await call("write_file", name="plan.md", content="North"))["id"]}
        assert (await call("update_file", **file, content="South"))["version"] == 2
        assert (await call("read_file", **file))["markdown"].strip() == "South"
        await call("ask", question="Which gate?", to="orchestrator")
    assert (await lead.claim())["run"]["request"] == "Which gate?"


@sqlite_only
async def test_a_review_has_only_tools_that_change_nothing(org):
    reviewer = await automate_review(org)
    await submitted(org)
    async with toolbox(reviewer, await reviewer.claim()) as call:
        listed = await call.listed()
        assert all(tool.annotations.read_only_hint for tool in listed.values())
        assert {"read_task", "read_file", "inspect_task"} <= set(listed)
        assert (await call("read_submission"))["assessment"]["clean"]
        assert "no such tool" in await call.refusal("write_file", name="a.md", content="x")


async def test_a_manager_splits_orders_previews_and_stops_its_subtasks(org):
    path = f"/agents/{org.agent['id']}/profile"
    await org.owner.call("PUT", path, json={"autonomy": "delegate"})
    helper = await org.owner.post("/agents", name="Helper", handle="helper")
    runtime = await org.add_runtime(helper)
    await org.task(agent_id=helper["id"])
    elsewhere = await runtime.claim()
    mine = await org.task()
    await org.owner.post(f"/tasks/{mine['id']}/comments", body="@builder stop OPS-1")
    async with toolbox(org.runtime, await org.runtime.claim()) as call:
        assert "its own tasks" in await call.refusal("stop_task", task=elsewhere["task"]["key"])
    async with toolbox(org.runtime, await org.running()) as call:
        assert [each["handle"] for each in (await call("list_agents"))["items"]] == ["helper"]
        first = await call("create_subtask", title="Schema", agent_id="@helper")
        second = await call("create_subtask", title="API")
        waits = await call("add_dependencies", task=second["key"], blocked_by=[first["key"]])
        assert waits["blocked_by"] == [first["id"]]
        circle = await call.refusal("add_dependencies", task=first["key"], blocked_by=[waits["id"]])
        assert "wait on itself" in circle
        assert (await call("preview_task", task=first["key"]))["chosen"]["agent_name"] == "Helper"
        await call("schedule_task", task=second["key"], agent_id="helper")
        assert (await runtime.claim())["task"]["id"] == first["id"]
        await call("reload_task", task=first["key"])
        assert (await call("stop_task", task=first["key"]))["status"] == "todo"
        runs = (await call("inspect_task", task=first["key"]))["runs"]
        assert [run["outcome"] for run in runs] == ["reloaded"]
        assert "reaches only" in await call.refusal("stop_task", task=elsewhere["task"]["key"])


@sqlite_only
async def test_each_revision_of_the_protocol_is_answered_as_it_prescribes(org):
    api = org.owner.using((await access_of(org.runtime, await org.running()))["token"])

    async def post(version, method, params, **id):
        headers = ACCEPT | {"MCP-Protocol-Version": version, "Mcp-Method": method}
        body = {"jsonrpc": "2.0", "method": method, "params": params, **id}
        return await api.send("POST", "/mcp", headers, json=body)

    for version in ("2025-03-26", "2025-06-18", "2025-11-25"):
        hello = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        answer = await post(version, "initialize", hello | {"protocolVersion": version}, id=1)
        assert (await answer.json())["result"]["protocolVersion"] == version
        assert (await post(version, "notifications/initialized", {})).status == 202

    async def stateless(version, method, **params):
        meta = {"protocolVersion": version, "clientCapabilities": {}}
        meta = {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}
        return await post(version, method, params | {"_meta": meta}, id=1)

    listed = (await (await stateless("2026-07-28", "tools/list")).json())["result"]
    assert listed["cacheScope"] == "private" and "nextCursor" not in listed
    assert (await stateless("2099-01-01", "tools/list")).status == 400
    # An answer is sent once it is whole, so a stream without an end would never begin.
    assert (await stateless("2026-07-28", "subscriptions/listen", notifications={})).status == 404
