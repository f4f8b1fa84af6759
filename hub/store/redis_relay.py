"""Carries the bus between hub processes. Without Redis they fall back on their slow sweeps."""

import asyncio
from contextlib import suppress

import structlog
from pydantic_core import from_json, to_json
from redis.asyncio import Redis
from redis.exceptions import RedisError

from hub.store.bus import CLOSING, Bus, Message
from hub.store.schema import new_id

log = structlog.get_logger()

CHANNEL = "hub"
MAX_UNSENT = 10_000
RECONNECT_SECONDS = 1
GATHER_SECONDS = 0.05


async def relay_through_redis(bus: Bus, url: str) -> None:
    """Runs until cancelled, or until Redis fails after the bus has closed."""
    origin = new_id()
    unsent: asyncio.Queue[tuple[str, Message]] = asyncio.Queue(MAX_UNSENT)
    has_urgent = asyncio.Event()

    def relay(topic: str, message: Message) -> None:
        with suppress(asyncio.QueueFull):
            unsent.put_nowait((topic, message))
        if bus.closed or topic.startswith(bus.urgent):
            has_urgent.set()

    async def send(redis: Redis) -> None:
        while True:
            batch = [await unsent.get()]
            has_urgent.clear()
            batch.extend(unsent.get_nowait() for _ in range(unsent.qsize()))
            await redis.publish(CHANNEL, to_json([origin, batch]))
            with suppress(TimeoutError):
                async with asyncio.timeout(GATHER_SECONDS):
                    await has_urgent.wait()

    async def receive(redis: Redis) -> None:
        async with redis.pubsub(ignore_subscribe_messages=True) as subscription:
            await subscription.subscribe(CHANNEL)
            bus.is_relayed = True
            while True:
                if frame := await subscription.get_message(timeout=10):
                    sender, batch = from_json(frame["data"])
                    for topic, message in batch if sender != origin else ():
                        bus.deliver(topic, message)

    bus.relay = relay
    bus.listen(CLOSING, lambda _: has_urgent.set())
    is_first_try = True
    while not bus.closed:
        try:
            async with (
                Redis.from_url(url, health_check_interval=10) as redis,
                asyncio.TaskGroup() as group,
            ):
                group.create_task(send(redis))
                group.create_task(receive(redis))
        except* (RedisError, OSError) as failures:
            if bus.is_relayed or is_first_try:
                log.warning("redis_unavailable", cause=str(failures.exceptions[0]))
        bus.is_relayed = is_first_try = False
        await asyncio.sleep(RECONNECT_SECONDS)
