"""Taking turns to post in one channel, within the service's rate limits."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from hub.chat.platform import Wait

if TYPE_CHECKING:
    from hub.store.redis_allowances import RedisAllowances

# A sender waits this long in memory. Longer waits go back to the outbox, which frees its worker.
PATIENCE = 2.5
# Requests don't take equally long to arrive, so each window is treated as a little wider.
MARGIN = 1.01
# One refusal may be a passing peak. Another soon after shows a backlog.
BRIEF_CAUTION = 5
LONG_CAUTION = 300
LONGEST_WAIT_FOR_A_PAGE = 120

Window = tuple[int, float]  # At most so many posts in so many seconds.
Page = TypeVar("Page")


async def read_page(read: Callable[[], Awaitable[Page]], *, may_wait: bool) -> Page:
    """A listing that has begun waits out a rate limit here. Sent back to the outbox, it would start
    again at its first page, and a few at once could keep each other from ever ending."""
    while True:
        try:
            return await read()
        except Wait as wait:
            if not may_wait or wait.seconds > LONGEST_WAIT_FOR_A_PAGE:
                raise
            await asyncio.sleep(wait.seconds)


class Paces(dict[str, "Pace"]):
    """Each channel's pace for one kind of call, which `name` tells apart among the processes."""

    def __init__(
        self,
        shared: "RedisAllowances | None",
        name: str,
        limits: Sequence[Window] = (),
        after_refusal: Sequence[Window] = (),
    ) -> None:
        self._new, self._name = partial(Pace, limits, after_refusal, shared), name

    def __missing__(self, channel: str) -> "Pace":
        return self.setdefault(channel, self._new(f"{self._name}:{channel}"))


class Pace:
    """One post at a time, first come first served.

    `limits` always hold. `after_refusal` holds for a while after the service has said to slow
    down, which suits a service that tolerates bursts of an unpublished size. Where there is
    Redis, every process's posts under one `name` count together.
    """

    def __init__(
        self,
        limits: Sequence[Window] = (),
        after_refusal: Sequence[Window] = (),
        shared: "RedisAllowances | None" = None,
        name: str = "",
    ) -> None:
        self._shared, self._name = shared, name
        self._limits = tuple(limits)
        self._cautious_limits = (*limits, *after_refusal)
        self._sent: deque[float] = deque(maxlen=max(count for count, _ in self._cautious_limits))
        self._lock = asyncio.Lock()
        self._blocked_until = 0.0
        self._cautious_until = 0.0
        self._taken_until = 0.0  # By other processes.
        # When each waiting sender's turn should come, so that a backlog doesn't wake all at once.
        self._booked: dict[str, float] = {}

    @asynccontextmanager
    async def turn(self, sender: str) -> AsyncIterator[None]:
        """Hold the channel for one post, or raise `Wait` with the time to come back."""
        if sender not in self._booked:
            self._book(sender)
        if self._booked[sender] - time.monotonic() > PATIENCE:
            raise self._come_back(sender)
        try:
            async with asyncio.timeout(PATIENCE * 2):
                await self._lock.acquire()
        except TimeoutError:
            self._book(sender)
            raise self._come_back(sender) from None
        try:
            await self._until_free(sender)
            self._booked.pop(sender, None)
            self._sent.append(time.monotonic())
            try:
                yield
            except Wait as refusal:
                self._sent.pop()
                self._slow_down(refusal.seconds)
                raise
            if self._limits:
                # The service counted the post at some time up to now.
                self._sent[-1] = time.monotonic()
        finally:
            self._lock.release()

    async def _until_free(self, sender: str) -> None:
        give_up_at = time.monotonic() + PATIENCE
        while (free_at := self._free_at(self._sent)) <= give_up_at:
            if (delay := free_at - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            if not (
                self._shared and (wait := await self._shared.take_turn(self._name, self._windows))
            ):
                return
            self._taken_until = time.monotonic() + wait
        self._book(sender)
        raise self._come_back(sender)

    @property
    def _windows(self) -> list[Window]:
        is_cautious = time.monotonic() < self._cautious_until
        limits = self._cautious_limits if is_cautious else self._limits
        return [(count, span * MARGIN) for count, span in limits]

    def _slow_down(self, seconds: float) -> None:
        now = time.monotonic()
        is_repeated = self._blocked_until and now < self._cautious_until + 60
        self._blocked_until = now + seconds
        self._cautious_until = now + seconds + (LONG_CAUTION if is_repeated else BRIEF_CAUTION)

    def _free_at(self, posts: Sequence[float]) -> float:
        """The first moment at which the limits allow a post after those made at these times."""
        ends = [posts[-count] + span for count, span in self._windows if len(posts) >= count]
        return max(time.monotonic(), self._blocked_until, self._taken_until, *ends)

    def _book(self, sender: str) -> None:
        """Puts the sender last in line. Whoever has let their turn pass is forgotten."""
        missed = time.monotonic() - PATIENCE * 2
        self._booked = {
            other: at for other, at in self._booked.items() if at > missed and other != sender
        }
        self._booked[sender] = self._free_at(sorted([*self._sent, *self._booked.values()]))

    def _come_back(self, sender: str) -> Wait:
        # Early, so that the way back through the outbox wastes none of the channel's time.
        return Wait(max(self._booked[sender] - time.monotonic() - PATIENCE / 2, 0.1))
