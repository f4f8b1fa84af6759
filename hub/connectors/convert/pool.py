"""Runs conversions in worker processes, so that a crash or a bomb costs one document.

Each thread of the pool owns at most one worker and starts it on first use. A worker enforces its
own limits and exits when its input closes, so none outlives the hub.
"""

import atexit
import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar, cast

from hub.connectors.convert import limits
from hub.connectors.convert.result import ConversionError

T = TypeVar("T")


class _Worker:
    def __init__(self, seconds: int, memory: int) -> None:
        self.seconds = seconds
        module = "hub.connectors.convert.worker"
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(seconds), str(memory)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # A process that parses strangers' files gets none of the hub's secrets.
            env={"PYTHONPATH": str(Path(__file__).parents[3]), "PYTHONUTF8": "1"},
        )

    def call(self, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        assert self.process.stdin and self.process.stdout
        request = pickle.dumps((function, args))
        try:
            self.process.stdin.write(request)
            self.process.stdin.flush()
            outcome, retiring = pickle.load(self.process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            self.stop()
            raise self._cause_of_death() from None
        if retiring:
            self.stop()
        if isinstance(outcome, ConversionError):
            raise outcome
        return cast(T, outcome)

    def _cause_of_death(self) -> ConversionError:
        if self.process.returncode == -signal.SIGALRM:
            return ConversionError(
                f"Converting this file took longer than the limit of {self.seconds} seconds. "
                "Split it into smaller files."
            )
        return ConversionError(
            "The converter stopped while reading this file: it is damaged, or needs more memory "
            "than a conversion may use. Save a fresh copy, or split it into smaller files."
        )

    def stop(self) -> None:
        self.process.kill()
        with contextlib.suppress(BrokenPipeError), self.process:
            pass
        self.process.wait()


class _Job:
    """Lets a caller that gives up end the worker that is busy for it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._worker: _Worker | None = None
        self.abandoned = False

    def assign(self, worker: _Worker | None) -> None:
        with self._lock:
            self._worker = worker
            if worker and self.abandoned:
                worker.process.kill()

    def abandon(self) -> None:
        with self._lock:
            self.abandoned = True
            if self._worker:
                self._worker.process.kill()


class ConverterPool:
    def __init__(
        self, size: int | None = None, seconds: int = limits.SECONDS, memory: int = limits.MEMORY
    ) -> None:
        self._limits = seconds, memory
        self._threads = ThreadPoolExecutor(size or min(os.cpu_count() or 1, 4), "convert")
        self._workers: dict[int, _Worker] = {}

    async def run(self, function: Callable[..., T], *args: Any) -> T:
        """Calls a module-level function in a worker. Any failure there is a `ConversionError`."""
        import asyncio  # `hub convert` starts faster without it.

        job = _Job()
        try:
            return await asyncio.wrap_future(self._threads.submit(self._call, job, function, args))
        except asyncio.CancelledError:
            job.abandon()
            raise

    def submit(self, function: Callable[..., T], *args: Any) -> Future[T]:
        """`run`, for callers without an event loop."""
        return self._threads.submit(self._call, _Job(), function, args)

    def _call(self, job: _Job, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        thread = threading.get_ident()
        worker = self._workers.get(thread)
        if worker and worker.process.poll() is not None:
            worker.stop()
            worker = None
        worker = self._workers[thread] = worker or _Worker(*self._limits)
        job.assign(worker)
        try:
            return worker.call(function, args)
        finally:
            job.assign(None)
            if job.abandoned:
                worker.stop()

    def close(self) -> None:
        """Ends the workers at once, with any conversion that they are busy with."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in list(self._workers.values()):
            worker.process.kill()
        self._threads.shutdown()
        for worker in self._workers.values():
            worker.stop()


converter = ConverterPool()
"""The pool that the whole server shares. It costs nothing until first used, and needs no close."""
atexit.register(converter.close)
