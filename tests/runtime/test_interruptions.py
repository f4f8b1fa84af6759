"""Runs that are cut short, and bridges, hubs and links that fail."""

import asyncio
import signal

import psutil
import pytest

from hub.runtime.bridge import run_bridge
from hub.runtime.options import Options
from tests.clients import Api, Org
from tests.processes import HubProcess
from tests.runtime.helpers import (
    comments,
    eventually,
    outcomes,
    reaches,
    submission,
    wait_for,
    waiting_at,
)
from tests.runtime.network import Link


@pytest.fixture
async def link(hub):
    async with Link(hub.settings.port).open() as link:
        yield link


@pytest.mark.parametrize("socket", ["up", "down"])
async def test_stop_ends_the_whole_tree(org, start_bridge, command, tree, link, socket):
    if socket == "down":
        link.lost_requests.add(b"/runtime/ws")
    task = await org.assigned()
    bridge = start_bridge(org.runtime, *command(tree.program(), "--once"), url=link.url)
    await tree.started()
    await org.owner.post(f"/tasks/{task['id']}/stop")
    await tree.gone(seconds=10)
    assert await bridge.exit_code() == 0
    assert await outcomes(org, task) == ["stopped"]


async def test_the_socket_brings_a_stop_before_the_next_heartbeat(org, tmp_path, monkeypatch):
    monkeypatch.setattr("hub.runtime.lease.LONGEST_BEAT_SECONDS", 600)
    await org.owner.patch("/settings", lease_seconds=3600)
    task = await org.assigned()
    options = Options(
        url=org.runtime.url,
        token=org.runtime.token,
        executor="command",
        workspace=tmp_path / "home",
        program=("sh", "-c", f"sleep 0.5; {wait_for(tmp_path / 'gate')}"),
        once=True,
    )
    bridge = asyncio.create_task(run_bridge(options))
    await waiting_at(tmp_path / "gate")
    await org.owner.post(f"/tasks/{task['id']}/stop")
    await asyncio.wait_for(bridge, 10)


async def test_a_stop_during_a_check_ends_it_and_leaves_the_next_run_free(
    org, start_bridge, command, tmp_path
):
    gate = tmp_path / "gate"
    task = await org.assigned()
    check = f"touch litter; {wait_for(gate)}"
    bridge = start_bridge(org.runtime, *command("touch work; echo Done", "--check", check))
    await waiting_at(gate)
    await org.owner.post(f"/tasks/{task['id']}/stop")
    await eventually(lambda: "Run ended" in bridge.output, seconds=10)
    gate.touch()
    await org.owner.patch(f"/tasks/{task['id']}", status="in_progress")
    assert [f["path"] for f in (await submission(org, task))["evidence"]["files"]] == ["work"]


async def test_reload_starts_again_with_new_instructions_once_the_old_program_is_gone(
    org, start_bridge, command, tmp_path
):
    program = f"""
        if grep -q 'Use French'; then cat last-words; exit; fi
        trap 'sleep 0.5; echo "the first run left" > last-words; exit' INT
        {wait_for(tmp_path / "gate")}
    """
    task = await org.assigned()
    start_bridge(org.runtime, *command(program))
    await waiting_at(tmp_path / "gate")
    await org.owner.patch(f"/tasks/{task['id']}", agent_instructions="Use French.")
    await org.owner.post(f"/tasks/{task['id']}/reload")
    assert (await submission(org, task))["comment"] == "the first run left"
    assert await outcomes(org, task) == ["reloaded", "submitted"]


async def test_a_lost_lease_ends_the_whole_tree(org, start_bridge, command, tree, pass_time):
    task = await org.assigned()
    bridge = start_bridge(org.runtime, *command(tree.program(), "--once"))
    await tree.started()
    bridge.process.send_signal(signal.SIGSTOP)
    await asyncio.sleep(0.2)
    await pass_time(3600)
    bridge.process.send_signal(signal.SIGCONT)
    await tree.gone(seconds=10)
    assert await outcomes(org, task) == ["expired"]


async def test_a_revoked_runtime_ends_its_programs_and_exits(org, start_bridge, command, tree):
    await org.assigned()
    bridge = start_bridge(org.runtime, *command(tree.program()))
    await tree.started()
    await org.owner.post(f"/runtimes/{org.runtime.id}/revoke")
    assert await bridge.exit_code(10) == 1
    assert tree.survivors() == []
    assert "rejected the token" in bridge.output


async def test_the_time_limit_ends_the_whole_tree(org, start_bridge, command, tree):
    task = await org.assigned()
    start_bridge(org.runtime, *command(tree.program(), "--time-limit", "4s"))
    await tree.started()
    await tree.gone(seconds=4 + 10)
    await reaches(org, task, "todo")
    assert "time limit of 4s" in (await comments(org, task))[-1]


async def test_silence_ends_a_run_but_output_does_not(org, start_bridge, command, tmp_path):
    task = await org.assigned()
    program = f"for n in $(seq 10); do echo . >&2; sleep 0.3; done; {wait_for(tmp_path / 'gate')}"
    start_bridge(org.runtime, *command(program, "--idle-limit", "2"))
    await waiting_at(tmp_path / "gate")
    await reaches(org, task, "todo")
    assert "2s without output" in (await comments(org, task))[-1]


async def test_shutting_down_ends_the_tree_and_hands_the_work_back(
    org, start_bridge, command, tree
):
    task = await org.assigned()
    bridge = start_bridge(org.runtime, *command(tree.program()))
    await tree.started()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGINT):
        bridge.process.send_signal(number)
        await asyncio.sleep(0.1)
    assert await bridge.exit_code(10) == 0
    assert tree.survivors() == []
    assert await outcomes(org, task) == ["released"]
    assert (await org.runtime.claim())["task"]["id"] == task["id"]


async def test_a_killed_bridge_leaves_no_process_and_the_next_takes_up_its_lease(
    org, start_bridge, command, tree
):
    task = await org.assigned()
    bridge = start_bridge(org.runtime, *command(tree.program("open('half', 'w'); time.sleep(600)")))
    await tree.started()
    bridge.kill()
    await tree.gone(seconds=10)
    start_bridge(org.runtime, *command("ls half"))
    assert (await submission(org, task))["comment"] == "half"
    assert await outcomes(org, task) == ["submitted"]


async def test_a_restart_ends_the_orphans_of_a_bridge_killed_with_its_keepers(
    org, start_bridge, command, tree
):
    await org.assigned()
    bridge = start_bridge(org.runtime, *command(tree.program(hide=False)))
    await tree.started()
    [keeper] = (each for each in psutil.Process(bridge.process.pid).children() if each.children())
    keeper.suspend()
    bridge.kill()
    keeper.kill()

    stranger = start_bridge(await org.add_runtime())
    await eventually(lambda: "ready" in stranger.output)
    assert tree.survivors() == tree.processes

    assert await start_bridge(org.runtime, "--once").exit_code() == 0
    assert tree.survivors() == []


async def test_lost_answers_repeat_nothing(org, start_bridge, link):
    link.lost_answers |= {b"/claim", b"/comments", b"/submit"}
    tasks = [await org.assigned(), await org.assigned()]
    bridge = start_bridge(org.runtime, "--once", url=link.url)
    assert await bridge.exit_code() == 0
    assert not link.lost_answers
    assert "Submitted." in bridge.output
    assert [await outcomes(org, task) for task in tasks] == [["submitted"], []]
    assert len(await comments(org, tasks[0])) == 2


async def test_a_finished_result_survives_the_bridge(org, start_bridge, command, link, tmp_path):
    link.lost_requests.add(b"/submit")
    task = await org.assigned()
    bridge = start_bridge(org.runtime, *command("echo 'First run'"), url=link.url)
    # It is saved while it is sent, so either may come first.
    await eventually(lambda: link.requests_lost and any(tmp_path.rglob("submit.json")))
    bridge.kill()
    start_bridge(org.runtime, *command("echo 'Second run'"))
    assert (await submission(org, task))["comment"] == "First run"


async def test_finished_work_survives_an_outage_longer_than_its_lease(
    settings, session, start_bridge, command, tmp_path
):
    gate = tmp_path / "gate"
    with HubProcess(settings) as server:
        org = Org(None, Api(session, server.url, server.token))
        await org.furnish()
        await org.owner.patch("/settings", lease_seconds=3)
        task = await org.assigned()
        program = f"echo run >> runs; {wait_for(gate)}; cat runs"
        bridge = start_bridge(org.runtime, *command(program))
        await waiting_at(gate)
        server.kill()
        gate.touch()
        await asyncio.sleep(4)
        server.start()
        assert (await submission(org, task))["comment"] == "run"
        assert await outcomes(org, task) == ["submitted"]
        assert "is not answering" in bridge.output
        await submission(org, await org.assigned())
