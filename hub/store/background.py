"""Work that goes on beside requests. Deadlines live in indexed columns, which timers read."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import structlog

from hub.errors import StoreUnavailable

log = structlog.get_logger()

RESTART_SECONDS = 1
Job = Callable[[], Awaitable[object]]


class Background:
    def __init__(self) -> None:
        self._timers: list[tuple[float, Job]] = []
        self._services: list[Job] = []

    def every(self, seconds: float, job: Job) -> None:
        """Runs `job` in every hub process, so it must be safe to run twice at once."""
        self._timers.append((seconds, job))

    def keep_running(self, service: Job) -> None:
        """Runs `service` until shutdown cancels it, and starts it again if it fails."""
        self._services.append(service)

    async def run_timers_now(self) -> None:
        for _, job in self._timers:
            await job()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        stop = asyncio.Event()
        jobs = self._timers + [(RESTART_SECONDS, service) for service in self._services]
        tasks = [asyncio.create_task(_repeat(job, seconds, stop)) for seconds, job in jobs]
        try:
            yield
        finally:
            stop.set()
            await cancel_all(*tasks)


async def cancel_all(*tasks: asyncio.Task[Any]) -> None:
    """Returns once they have ended, however they end."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def _repeat(job: Job, pause_seconds: float, stop: asyncio.Event) -> None:
    while True:
        try:
            await job()
        except StoreUnavailable:
            pass  # The store has said why, and the job's turn comes again.
        except Exception:
            log.exception("background_job_failed", job=getattr(job, "__qualname__", repr(job)))
        if stop.is_set():  # An error that comes just as a job is cancelled can hide the cancelling.
            return
        await asyncio.sleep(pause_seconds)
