"""One seeded run: tasks go through a cluster while its parts fail.

The seed fixes each task's fate, and each fault's kind, size and place among the tasks. Timing is
the machine's, so two runs of one seed differ in what the faults happen to hit.
"""

import asyncio
import random
import time
from collections import Counter, defaultdict
from contextlib import AsyncExitStack

import aiohttp

from tests.faults.cluster import running_cluster
from tests.faults.crew import FATES, PATIENCE_SECONDS, Crew
from tests.faults.faults import Faults, plan
from tests.faults.front import Front
from tests.faults.history import Client, History, Tap
from tests.faults.outcome import read_outcome
from tests.faults.talk import Talk
from tests.processes import HUB
from tests.standins.jira import Jira
from tests.standins.slack import SlackStandIn
from tests.standins.teams import TeamsStandIn


async def run(folder, *, tasks, faults, seed, at_once=40, fates=FATES, program=HUB, tell=None):
    """Returns the `Outcome`. Logs stay in `folder`, and `tell` hears of each fault."""
    chance, history = random.Random(seed), History()
    schedule = plan(tasks, faults, chance)
    # Each fate comes once however short the run, and early enough to meet the faults.
    drawn = [*fates, *chance.choices(list(fates), list(fates.values()), k=tasks - len(fates))]
    async with AsyncExitStack() as stack:
        *chats, jira = map(stack.enter_context, (SlackStandIn(), TeamsStandIn(), Jira()))
        cluster = await stack.enter_async_context(running_cluster(folder, program))
        front = await stack.enter_async_context(
            Front(cluster.ports, random.Random(seed)).listening()
        )
        session = await stack.enter_async_context(
            aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        )
        tap = await stack.enter_async_context(Tap(session, front.url, history).listening())
        owner = Client(session, front.url, history, "owner", cluster.token)
        talks = [Talk(service, session, history) for service in chats]
        crew = Crew(owner, history, talks, jira, random.Random(seed))
        await crew.set_up(front.url)
        if "bridged" in fates:
            await crew.start_bridges(tap, folder, stack)

        happened, room, busy = Counter(), asyncio.Semaphore(at_once), defaultdict(asyncio.Lock)
        async with asyncio.TaskGroup() as runtimes:
            serving = [runtimes.create_task(crew.serve(runtime)) for runtime in crew.light]
            async with asyncio.TaskGroup() as work:

                def file_task(fate):
                    return work.create_task(crew.see_through(fate))

                mishaps = Faults(cluster, front, tap, crew, file_task)
                for number, fate in enumerate(drawn):
                    await room.acquire()
                    file_task(fate).add_done_callback(lambda _: room.release())
                    if kind := schedule.get(number):
                        await busy[kind].acquire()
                        fault = getattr(mishaps, kind)(random.Random(f"{seed}:{number}"))
                        work.create_task(fault).add_done_callback(
                            lambda _, lock=busy[kind]: lock.release()
                        )
                        happened[kind] += 1
                        if tell:
                            tell(number, kind)
            await _settle(crew)
            for each in serving:
                each.cancel()
        return await read_outcome(crew, cluster, happened + front.spoiled)


async def _settle(crew):
    """Waits for the runs and messages still under way. What never ends is the checker's."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline and (
        crew.runs_under_way
        or any([await _queue_depth(crew.owner, talk) for talk in crew.talks])
        or await crew.owner.items("/proposals", state="applying")
    ):
        await asyncio.sleep(1)


async def _queue_depth(owner, talk):
    return (await owner.get(f"/connections/{talk.id}/chat/diagnostics"))["queue_depth"]
