"""The SQLite store: one writer that groups waiting commands into one durable commit.

Statements run on the event loop, where they cost microseconds; only COMMIT, which waits for the
disk, runs in a thread. Nobody is answered before that commit.
"""

import asyncio
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import Context, copy_context
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import structlog
from sqlalchemy import Dialect
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite

from hub.errors import StoreUnavailable
from hub.store.base import Result, Store
from hub.store.bus import Bus
from hub.store.clock import Clock
from hub.store.pending import Write
from hub.store.transaction import Db, RaiseAfterCommit, Tx

log = structlog.get_logger()

# A group stops growing after this long, so that the event loop stays responsive.
MAX_GROUP_SECONDS = 0.02
_DISK_ERRORS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)

# Or the driver raises and catches two exceptions for each NULL, in search of an adapter.
sqlite3.register_adapter(type(None), lambda _: None)


class SqliteConnection:
    dialect: Dialect = SQLiteDialect_pysqlite()

    def __init__(self, path: Path, *pragmas: str) -> None:
        self.driver = sqlite3.connect(
            path, isolation_level=None, check_same_thread=False, cached_statements=1024
        )
        # SQLite's own lower() knows only ASCII, and both databases must match alike.
        self.driver.create_function("lower", 1, _lower, deterministic=True)
        for pragma in ("temp_store=MEMORY", *pragmas):
            self.driver.execute(f"PRAGMA {pragma}")
        self._cursor = self.driver.cursor()

    def fetch(self, text: str, arguments: Sequence[Any]) -> Sequence[Any]:
        return self._cursor.execute(text, arguments).fetchall()

    def execute(self, text: str, arguments: Sequence[Any] = ()) -> int:
        return self._cursor.execute(text, arguments).rowcount

    def execute_together(self, writes: list[Write]) -> None:
        for text, arguments in writes:
            self.execute(text, arguments)

    def read_ahead(self, lookups: Sequence[Callable[[], object]]) -> None:
        """There is no round trip to save."""

    def is_lost(self, error: Exception) -> bool:
        return _is_disk_error(error) or not self.driver.in_transaction

    def close(self) -> None:
        self.driver.close()


def _lower(text: str | None) -> str | None:
    return None if text is None else text.lower()


@dataclass(slots=True)
class _Job:
    command: Callable[[Tx], Any]
    answer: asyncio.Future[Any]
    context: Context  # So that what a command logs names its own request.
    tx: Tx | None = None
    result: Any = None
    error: Exception | None = None


class SqliteStore(Store):
    def __init__(self, path: Path, bus: Bus, clock: Clock) -> None:
        super().__init__(bus, clock)
        self._path = path
        self._writer = SqliteConnection(
            path,
            "journal_mode=WAL",
            "synchronous=FULL",
            "foreign_keys=ON",
            "cache_size=-16000",
            "wal_autocheckpoint=8000",
        )
        self._reader = SqliteConnection(path, "query_only=ON")
        self._committer = ThreadPoolExecutor(1, thread_name_prefix="commit")
        self._waiting: deque[_Job] = deque()
        self._draining: asyncio.Task[None] | None = None

    async def write(self, command: Callable[[Tx], Result]) -> Result:
        answer: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Job(command, answer, copy_context()))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain(), context=Context())
        return await answer

    async def read(self, query: Callable[[Db], Result]) -> Result:
        return self._read_on(self._reader, query)

    async def read_long(self, query: Callable[[Db], Result]) -> Result:
        def read_in_thread() -> Result:
            with closing(SqliteConnection(self._path, "query_only=ON")) as connection:
                return self._read_on(connection, query)

        return await asyncio.to_thread(read_in_thread)

    async def close(self) -> None:
        if self._draining:
            await self._draining
        self._committer.shutdown()
        self._reader.close()
        self._writer.close()

    def _read_on(self, connection: SqliteConnection, query: Callable[[Db], Result]) -> Result:
        connection.execute("BEGIN")
        try:
            return query(Db(connection, self.clock()))
        finally:
            connection.driver.rollback()

    async def _drain(self) -> None:
        while self._waiting:
            await self._let_others_join()
            group: list[_Job] = []
            try:
                await self._commit_group(group)
            except Exception as error:
                self._fail_group(group, error)
            for job in group:
                self._answer(job)

    async def _let_others_join(self) -> None:
        """Requests that the loop is already reading share this commit. Nothing is waited for."""
        deadline, seen = time.monotonic() + MAX_GROUP_SECONDS, 0
        while seen < len(self._waiting) and time.monotonic() < deadline:
            seen = len(self._waiting)
            await asyncio.sleep(0)

    async def _commit_group(self, group: list[_Job]) -> None:
        driver = self._writer.driver
        changes_before = driver.total_changes
        deadline = time.monotonic() + MAX_GROUP_SECONDS
        while self._waiting and (not group or time.monotonic() < deadline):
            job = self._waiting.popleft()
            group.append(job)
            if not driver.in_transaction:
                self._writer.execute("BEGIN IMMEDIATE")
            if not job.answer.cancelled():
                job.context.run(self._run, job)
        if driver.total_changes == changes_before:
            driver.commit()
            await asyncio.sleep(0)
        else:
            await asyncio.get_running_loop().run_in_executor(self._committer, driver.commit)

    def _run(self, job: _Job) -> None:
        job.tx = Tx(self._writer, self.clock(), self.reactions)
        self._writer.execute("SAVEPOINT command")
        try:
            job.result = job.tx.perform(job.command)
        except RaiseAfterCommit as refusal:
            job.error = refusal.error
        except Exception as error:
            if self._writer.is_lost(error):
                raise
            job.error, job.tx = error, None
            self._writer.execute("ROLLBACK TO command")
        self._writer.execute("RELEASE command")

    def _fail_group(self, group: list[_Job], cause: Exception) -> None:
        """Even a refusal may rest on a write that was just lost, so every job fails."""
        log.error("commit_failed", cause=str(cause))
        self._writer.driver.rollback()
        for job in group:
            job.tx = None
            job.error = StoreUnavailable(
                f"The hub could not write to its database ({cause}). Nothing was saved. "
                "Check the free space in its data folder, then try again."
            )

    def _answer(self, job: _Job) -> None:
        if job.tx is not None:
            self._announce(job.tx)
        if job.answer.cancelled():
            return
        if job.error is None:
            job.answer.set_result(job.result)
        else:
            job.answer.set_exception(job.error)


def _is_disk_error(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DISK_ERRORS
