"""Rate limits in Redis, from which every hub process draws."""

import asyncio
import hashlib
import time
from collections.abc import Sequence

import structlog
from redis.asyncio import BlockingConnectionPool, Redis
from redis.commands.core import AsyncScript
from redis.exceptions import RedisError

log = structlog.get_logger()

PATIENCE_SECONDS = 0.5
REST_SECONDS = 5

# A bucket is the time at which it will be full again, by Redis's clock. Times are microseconds.
_DRAW = """
local each, burst, wanted = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local clock = redis.call('TIME')
local now = clock[1] * 1e6 + clock[2]
local used = math.max(tonumber(redis.call('GET', KEYS[1]) or now) - now, 0)
local given = math.min(wanted, math.floor(burst - used / each + 1e-6))
if given < 1 then
    return {0, math.ceil(used - (burst - 1) * each)}
end
used = used + given * each
redis.call('SET', KEYS[1], string.format('%.0f', now + used), 'PX', math.ceil(used / 1000))
return {given, 0}
"""
# A log of the latest turns, newest first. The arguments are pairs: so many turns in so long.
_TAKE_TURN = """
local clock = redis.call('TIME')
local now = clock[1] * 1e6 + clock[2]
local wait, most, longest = 0, 1, 1e6
for at = 1, #ARGV, 2 do
    local count, span = tonumber(ARGV[at]), tonumber(ARGV[at + 1])
    wait = math.max(wait, (redis.call('LINDEX', KEYS[1], count - 1) or 0) + span - now)
    most, longest = math.max(most, count), math.max(longest, span)
end
if wait > 0 then
    return {0, math.ceil(wait)}
end
redis.call('LPUSH', KEYS[1], string.format('%.0f', now))
redis.call('LTRIM', KEYS[1], 0, most - 1)
redis.call('PEXPIRE', KEYS[1], math.ceil(longest / 1000))
return {1, 0}
"""


class RedisAllowances:
    def __init__(self, url: str) -> None:
        self._redis = Redis.from_pool(BlockingConnectionPool.from_url(url, max_connections=4))
        self._draw = self._redis.register_script(_DRAW)
        self._take_turn = self._redis.register_script(_TAKE_TURN)
        self._resting_until = 0.0

    @property
    def is_usable(self) -> bool:
        """False for a while after a failure, so that requests don't each wait for a dead server."""
        return time.monotonic() >= self._resting_until

    async def draw(
        self, bucket: str, per_second: float, burst: float, wanted: int
    ) -> tuple[int, float]:
        """How many were given and, if none, the seconds until there is one."""
        return await self._run(self._draw, bucket, [1e6 / per_second, burst, wanted])

    async def take_turn(self, name: str, windows: Sequence[tuple[int, float]]) -> float:
        """Takes a turn if it fits each window of so many turns in so many seconds.

        Returns the seconds until one would, or 0, as it does if Redis can't say.
        """
        if not self.is_usable:
            return 0
        pairs = [number for count, seconds in windows for number in (count, seconds * 1e6)]
        _, wait = await self._run(self._take_turn, name, pairs)
        return wait

    async def _run(self, script: AsyncScript, name: str, numbers: list[float]) -> tuple[int, float]:
        # Hashed, because a name may hold an e-mail address.
        key = "hub:limit:" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                given, wait = await script([key], numbers)
        except (RedisError, OSError) as cause:
            if self.is_usable:
                log.warning("rate_limits_not_shared", cause=repr(cause))
            self._resting_until = time.monotonic() + REST_SECONDS
            return 0, 0
        return given, wait / 1e6

    async def close(self) -> None:
        await self._redis.aclose()
