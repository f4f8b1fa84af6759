"""What goes wrong. Each fault mends what it broke, and faults of different kinds overlap."""

import asyncio
import signal

from tests.faults.crew import LEASE_SECONDS
from tests.standins.base import Delay, Drop, Status

KINDS = (
    "kill_hub",
    "kill_bridge",
    "freeze_bridge",
    "restart_postgres",
    "remove_redis",
    "drop_answers",
    "delay_answers",
    "spoil_services",
)
_SPOILED = (
    Drop(),
    Drop(after_work=True),
    Status(502, after_work=True),
    Status(503),
    Delay(2, after_work=True),
)


def plan(tasks, faults, chance):
    """Which faults begin as which task is filed. Every kind comes once before any comes again."""
    kinds = []
    while len(kinds) < faults:
        kinds += chance.sample(KINDS, len(KINDS))
    return {(number + 1) * tasks // (faults + 1): kinds[number] for number in range(faults)}


class Faults:
    def __init__(self, cluster, front, tap, crew, file_task):
        self._cluster, self._front, self._tap, self._crew = cluster, front, tap, crew
        self._file_task = file_task
        self._bridge_locks = {name: asyncio.Lock() for name in crew.bridges}

    async def kill_hub(self, chance):
        hubs = chance.sample(self._cluster.hubs, 2 if chance.random() < 0.2 else 1)
        for hub in hubs:
            hub.kill()
        await asyncio.gather(*(hub.start() for hub in hubs))

    async def kill_bridge(self, chance):
        claim = await self._bridge_at_work()
        await asyncio.sleep(chance.uniform(0, 0.2))
        async with self._bridge_locks[claim.client]:
            self._crew.bridges[claim.client].kill()
            self._crew.bridges[claim.client].start()

    async def freeze_bridge(self, chance):
        claim = await self._bridge_at_work()
        async with self._bridge_locks[claim.client]:
            process = self._crew.bridges[claim.client].running.process
            process.send_signal(signal.SIGSTOP)
            path = f"/tasks/{claim.answer['task_id']}/leases"
            await asyncio.sleep(LEASE_SECONDS)
            while not any(
                lease["id"] == claim.answer["id"] and lease["ended_at"]
                for lease in await self._crew.owner.items(path)
            ):
                await asyncio.sleep(0.5)
            await asyncio.sleep(chance.uniform(0, 1))
            process.send_signal(signal.SIGCONT)

    async def restart_postgres(self, chance):
        await self._cluster.restart_postgres(
            crash=chance.random() < 0.5, seconds=chance.uniform(0, 1.5)
        )

    async def remove_redis(self, chance):
        redis = self._cluster.redis
        chance.choice([redis.hang, redis.kill])()
        await asyncio.sleep(chance.uniform(1, 5))
        redis.kill()
        await asyncio.to_thread(redis.start)

    async def drop_answers(self, chance):
        self._front.to_drop += chance.randint(5, 25)

    async def delay_answers(self, chance):
        self._front.delays += [chance.uniform(0.2, 1.5 * LEASE_SECONDS) for _ in range(8)]

    async def spoil_services(self, chance):
        for talk in self._crew.talks:
            for fault in chance.sample(_SPOILED, 2):
                talk.service.inject(fault, talk.service.posting, skip=chance.randrange(8))
        self._crew.jira.inject(chance.choice(_SPOILED), "/comment$", method="POST")

    async def _bridge_at_work(self):
        claimed = asyncio.get_running_loop().create_future()
        self._tap.on_claim.append(claimed)
        while not claimed.done():
            self._file_task("bridged")
            await asyncio.wait([claimed], timeout=20)
        return claimed.result()
