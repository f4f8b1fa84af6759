import json
import sys
from pathlib import Path

import pytest

from tests.runtime.agents.conftest import require
from tests.runtime.agents.helpers import eventually, ledger, returned, submission
from tests.runtime.helpers import comments
from tests.standins import acp_agent
from tests.standins.website import Website

UNCONFINED = "[workspace.acp]\nsandbox = false"


class Scripted:
    def __init__(self, folder):
        self.folder = folder
        self.program = ["--", sys.executable, acp_agent.__file__, folder]
        (folder / "heard.jsonl").touch()

    def play(self, *turns):
        (self.folder / "script.json").write_text(json.dumps(turns))

    def heard(self, key):
        lines = map(json.loads, (self.folder / "heard.jsonl").read_text().splitlines())
        return [each for each in lines if key in each]


@pytest.fixture
def agent(tmp_path):
    (tmp_path / "login").mkdir()
    return Scripted(tmp_path / "login")


def edit(path):
    return {"title": f"Edit {path}", "kind": "edit", "locations": [{"path": str(path)}]}


def run(command):
    return {"title": command, "kind": "execute", "raw_input": {"command": command}}


async def test_it_works_within_the_settings_resumes_and_starts_afresh(
    org, go_live, agent, tmp_path
):
    (tmp_path / "shared").mkdir()
    settings = f"allowed_commands = ['make test']\nreadable = ['{tmp_path}/shared']\n{UNCONFINED}"
    start = await go_live("acp", *agent.program, settings=settings)
    task = await org.assigned(description="The whole brief.")
    allowed = [
        edit("README.md"),
        edit(tmp_path / "shared" / "data") | {"kind": "read"},
        run("make test -j2"),
        {"title": "mcp__hub__comment", "kind": "other"},
    ]
    refused = [edit(tmp_path / "shared" / "data"), edit(".git"), run("make test && make deploy")]
    agent.play(["Let me look.", *allowed, *refused, "Done."], ["Revised."], ["Afresh."])
    start()
    work = await submission(org, task)
    assert (work["comment"], work["evidence"]["files"][0]["path"]) == ("Done.", "README.md")
    assert [each["answer"] for each in agent.heard("answer")] == ["allow_once"] * 4 + [
        "reject_once"
    ] * 3
    assert 'allowed_commands = ["make deploy"]' in (await comments(org, task))[0]
    server = agent.heard("server")[0]["server"]
    assert server["url"].endswith("/mcp") and server["headers"][0]["value"].startswith(
        "Bearer hub_"
    )

    await returned(org, task, "Shorter.")
    assert (await submission(org, task))["comment"] == "Revised."
    next(agent.folder.glob("*.session")).unlink()
    await returned(org, task, "Longer.")
    assert (await submission(org, task))["comment"] == "Afresh."
    first, second, third = agent.heard("prompt")
    assert first["session"] == second["session"] != third["session"]
    assert "Shorter." in second["prompt"] and "Shorter." in third["prompt"]
    assert await ledger(org, task) == [(0.09, 900), (0.01, 100), (0.01, 100)]


async def test_it_runs_in_the_sandbox_with_its_login_its_model_and_the_tools(
    org, go_live, agent, tmp_path
):
    require("srt", "curl")
    refused = (await go_live("acp", *agent.program))()
    assert await refused.exit_code() == 1 and "[workspace.acp]" in refused.output

    (private := tmp_path / "home" / "private.txt").write_text("Private words")
    installed = [sys.prefix, sys.base_prefix, str(Path(acp_agent.__file__).parent)]
    settings = f"""
        readable = {json.dumps(installed)}
        [workspace.acp]
        network = "localhost"
        login = "{agent.folder}"
    """
    start = await go_live("acp", *agent.program, settings=settings)
    with Website() as site:
        site.put("/model", "Model words")
        reach = (
            f"cat {private}; touch {tmp_path}/escaped made; "
            f"curl -sm9 http://localhost:{site.port}/model {site.url}/unlisted; "
            f"curl -sm9 --noproxy '*' {site.url}/direct"
        )
        agent.play([run(reach) | {"title": "Really run"}, {"comment": "From inside."}, "Done."])
        task = await org.assigned()
        start()
        work = await submission(org, task)
    assert [each["path"] for each in work["evidence"]["files"]] == ["made"]
    printed = agent.heard("printed")[0]["printed"]
    assert "Model words" in printed and "Private words" not in printed
    assert {each.path for each in site.requests} == {"/model"}
    assert not (tmp_path / "escaped").exists()
    inside, report, _ = await comments(org, task)
    assert inside == "From inside."
    assert f'readable = ["{private}"]' in report and 'network = ["127.0.0.1"]' in report
    assert not (await org.owner.get(f"/runtimes/{org.runtime.id}"))["sandbox_problem"]


async def test_it_uses_the_profiles_model_and_no_mode_that_never_asks(org, go_live, agent):
    await org.owner.call("PUT", f"/agents/{org.agent['id']}/profile", json={"model": "big-2"})
    start = await go_live("acp", *agent.program, settings=UNCONFINED)
    (agent.folder / "choices.json").write_text('{"model": "small-1", "mode": "default"}')
    agent.play(["Done."])
    bridge = start()
    await submission(org, await org.assigned())
    assert agent.heard("chosen") == [{"chosen": ["model", "big-2"]}]

    (agent.folder / "choices.json").write_text('{"mode": "bypassPermissions"}')
    await org.assigned()
    await eventually(lambda: "asks no permission" in bridge.output)
    assert len(agent.heard("prompt")) == 1


async def test_a_stop_cancels_the_turn_and_an_expired_login_pauses_until_a_probe(
    org, go_live, agent
):
    start = await go_live("acp", *agent.program, settings=UNCONFINED)
    task = await org.assigned()
    agent.play(["wait"], [{"error": -32000}])
    bridge = start()
    await eventually(lambda: agent.heard("prompt"))
    await org.owner.post(f"/tasks/{task['id']}/stop")
    await eventually(lambda: "Run ended" in bridge.output)
    assert agent.heard("cancelled")
    assert await ledger(org, task) == [(0.01, 100)]

    waiting = await org.assigned()

    async def paused():
        return (await org.fresh(waiting))["execution"]["code"] == "runtime_paused"

    await eventually(paused)

    bridge.kill()
    agent.play(["OK"], [edit("README.md"), "Done."])
    start()  # It probes at once.
    await submission(org, waiting)
    assert agent.heard("prompt")[2]["prompt"] == "Answer with the word OK."
    assert await ledger(org, waiting) == [(0.02, 200), (0.02, 200)]


async def test_it_starts_in_smoke_mode_and_its_smoke_run_changes_nothing(
    org, agent, start_bridge, signed_in, repository, tmp_path
):
    page, task = f"/runtimes/{org.runtime.id}", await org.assigned()
    agent.play([edit("README.md"), "I see README.md."])
    (tmp_path / "host.toml").write_text(f"[[workspace]]\npath = '{repository}'\n{UNCONFINED}")
    where = ("--executor", "acp", "--settings", tmp_path / "host.toml")
    bridge = start_bridge(org.runtime, *where, *agent.program, only=signed_in)
    await eventually(lambda: "is ready to work" in bridge.output)
    await org.owner.post(f"{page}/workspace", path=str(repository))
    await org.owner.post(f"{page}/smoke-run")

    async def passed():
        runtime = await org.owner.get(page)
        return runtime["smoke_run"]["state"] == "passed" and runtime

    runtime = await eventually(passed)
    assert runtime["mode"] == "smoke" and "sandbox" in runtime["sandbox_problem"]
    assert [each["answer"] for each in agent.heard("answer")] == ["reject_once"]
    assert (await org.fresh(task))["execution"]["code"] == "runtime_in_smoke_mode"
