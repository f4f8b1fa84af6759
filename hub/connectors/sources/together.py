"""Running many calls side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from hub.store.base import Store
from hub.store.statements import Statement

T = TypeVar("T")

LOOKS_AT_ONCE = 4


async def each_at_once(
    things: Sequence[T], work: Callable[[T], Awaitable[object]], at_most: int
) -> None:
    """The first failure cancels the rest, and is raised as it is."""
    waiting = iter(things)

    async def worker() -> None:
        for thing in waiting:
            await work(thing)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(at_most, len(things))):
                group.create_task(worker())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


def sweeper(
    store: Store, due: Statement[str], look: Callable[[str], Awaitable[object]]
) -> Callable[[], Awaitable[None]]:
    """A timer's job that looks at each id that `due` gives for `now`, one sweep at a time."""
    sweeping = asyncio.Lock()

    async def sweep() -> None:
        async with sweeping:
            ids = await store.read(lambda db: db.all(due, now=db.now))
            await each_at_once(ids, look, LOOKS_AT_ONCE)

    return sweep
