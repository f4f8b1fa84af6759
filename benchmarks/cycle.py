"""Create, claim, submit, accept over HTTP with 32 clients, beside the same cycle on DBOS.

    python -m benchmarks.cycle [--database postgresql] [--rounds 3]

CPU is the server's, plus PostgreSQL's and Redis's where they are used; the clients' is left out.
DBOS runs in one process with no HTTP, on a database server of its own. Both commit durably.

A shared machine's speed changes by the second, so the two take short turns. Hub is charged for a
whole round, with whatever it does during DBOS's turns, and DBOS for its own turns alone.
"""

import asyncio
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import click

from benchmarks.rig import cpu_seconds, database_option, rigged
from hub.orchestration.workflows.deadlines import SWEEP_SECONDS
from tests.databases import Postgres

CLIENTS = 32
TURNS = 10
HUB_CYCLES = 320
DBOS_CYCLES = 96
COMMENT = """Completed with no issues.

Code updated: yes, `gate.py` closes the inlet first.
Docs updated: no
Docs touched: none
Tests run: `pytest`, 41 passed
Caveats: none"""


async def run_cycles(org, runtimes, cycles):
    """Returns how many seconds each took."""
    taken = []

    async def client(runtime):
        for _ in range(cycles // len(runtimes)):
            started = time.perf_counter()
            await org.assigned(description="The inlet stays open after a drain.")
            claim = await runtime.claim(wait_seconds=10)
            await runtime.submit(claim, COMMENT, cost_usd="0.02")
            done = await org.owner.post(f"/tasks/{claim['task']['id']}/review", decision="accept")
            assert done["status"] == "done"
            taken.append(time.perf_counter() - started)

    await asyncio.gather(*map(client, runtimes))
    return taken


async def warm_runtimes(org):
    runtimes = [await org.add_runtime() for _ in range(CLIENTS)]
    await run_cycles(org, runtimes, 10 * CLIENTS)
    return runtimes


async def hub_round(rig, runtimes, between_turns=None):
    """CPU milliseconds a cycle, and cycles a second."""
    cpu, seconds = rig.cpu_seconds(), 0
    for _ in range(TURNS):
        started = time.perf_counter()
        await run_cycles(rig.org, runtimes, HUB_CYCLES)
        seconds += time.perf_counter() - started
        if between_turns:
            await asyncio.to_thread(between_turns)
    await asyncio.sleep(SWEEP_SECONDS + 1)  # The look at each task's deadlines is put off.
    cycles = TURNS * HUB_CYCLES
    return 1000 * (rig.cpu_seconds() - cpu) / cycles, cycles / seconds


@contextmanager
def dbos(url, database_pids):
    """Gives a function that takes one turn, and the list of each turn's CPU and wall seconds."""
    command = [sys.executable, "-m", "benchmarks.dbos_cycle", url, str(DBOS_CYCLES), str(CLIENTS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as peer:
        assert peer.stdout.readline() == b"ready\n"
        turns = []

        def take_turn():
            cpu, started = cpu_seconds(peer.pid, *database_pids), time.perf_counter()
            peer.stdin.write(b"go\n")
            peer.stdin.flush()
            assert peer.stdout.readline() == b"done\n"
            seconds = time.perf_counter() - started
            turns.append((cpu_seconds(peer.pid, *database_pids) - cpu, seconds))

        yield take_turn, turns


async def measure(database, rounds):
    async with rigged(database) as rig:
        with ExitStack() as stack:
            url, database_pids = f"sqlite:///{rig.settings.data}/dbos.sqlite", []
            if rig.postgres:
                postgres = Postgres(durable=True)
                stack.callback(postgres.close)
                url = postgres.url(await postgres.create_database())
                database_pids = [postgres.process.pid]
            take_turn, turns = stack.enter_context(dbos(url, database_pids))
            runtimes, results = await warm_runtimes(rig.org), []
            for _ in range(rounds):
                ours = await hub_round(rig, runtimes, take_turn)
                cpu, seconds = map(statistics.mean, zip(*turns[-TURNS:], strict=True))
                results.append((*ours, 1000 * cpu / DBOS_CYCLES, DBOS_CYCLES / seconds))
    return results


@click.command()
@database_option
@click.option("--rounds", default=3)
def main(database, rounds):
    results = asyncio.run(measure(database, rounds))
    hub_cpu, hub_rate, dbos_cpu, dbos_rate = map(statistics.mean, zip(*results, strict=True))
    print(f"{database}, mean of {rounds} rounds")
    print(f"hub   {hub_cpu:6.2f} ms CPU a cycle  {hub_rate:6.0f} cycles/s")
    print(f"DBOS  {dbos_cpu:6.2f} ms CPU a cycle  {dbos_rate:6.0f} cycles/s")
    by_round = ", ".join(f"{each[0] / each[2]:.3f}" for each in results)
    print(f"hub's share of DBOS's CPU: {hub_cpu / dbos_cpu:.3f} (by round: {by_round})")


if __name__ == "__main__":
    main()
