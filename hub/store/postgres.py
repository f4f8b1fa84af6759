"""The PostgreSQL store. Commands stay plain functions: a greenlet awaits their statements."""

import asyncio
import random
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from typing import Any, cast

import asyncpg
import structlog
from sqlalchemy import BindParameter, Dialect, String
from sqlalchemy.dialects.postgresql.asyncpg import PGCompiler_asyncpg, PGDialect_asyncpg
from sqlalchemy.util import await_, greenlet_spawn

from hub.errors import StoreUnavailable
from hub.store.base import Result, Store
from hub.store.bus import Bus
from hub.store.clock import Clock
from hub.store.pending import Write
from hub.store.transaction import Db, NeedsSavepoints, RaiseAfterCommit, Tx

log = structlog.get_logger()

APPLICATION_NAME = "hub"
DEADLOCK_ATTEMPTS = 8
CONNECTION_WAIT_SECONDS = 30
# hub's statements are written to follow indexes from row to row, as SQLite does. A plan made while
# a table was small would read all of it, to scan or to join, and be kept long after it had grown.
PLANNING = (
    "SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off; "
    "SET plan_cache_mode = force_generic_plan; SET jit = off; "
    "SET max_parallel_workers_per_gather = 0"
)
# Or a hub whose machine died in a command would keep its locks until TCP noticed, hours later.
ABANDONED_AFTER = "30s"
OUTAGES = (
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.InternalClientError,  # The server said goodbye between two statements.
)
_GONE = (*OUTAGES, OSError, asyncpg.InterfaceError)

Counted = tuple[tuple[str, int], ...]
"""Statements, each with its number of parameters."""


class _Asked(BaseException):
    """Stops a function at its first read, to learn that read's text and arguments."""


class _Compiler(PGCompiler_asyncpg):
    def visit_bindparam(self, bindparam: BindParameter[Any], *others: Any, **options: Any) -> str:
        """Writes out a statement's fixed words, so that its plan can know how rare a status is."""
        values = bindparam.value if bindparam.expanding else [bindparam.value]
        if isinstance(bindparam.type, String) and values and all(map(_is_word, values)):
            options["literal_binds"] = True
        return cast(str, super().visit_bindparam(bindparam, *others, **options))  # type: ignore[no-untyped-call]


def _is_word(value: object) -> bool:
    return isinstance(value, str) and value.isidentifier()


class _Dialect(PGDialect_asyncpg):
    statement_compiler = _Compiler


class PostgresConnection:
    dialect: Dialect = _Dialect(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]

    def __init__(self, driver: Any) -> None:
        self._driver = driver
        self._only_asking = False
        self._read_ahead: dict[tuple[Any, ...], list[Any]] = {}

    def fetch(self, text: str, arguments: Sequence[Any]) -> Sequence[Any]:
        if self._only_asking:
            raise _Asked(text, *arguments)
        if self._read_ahead:
            if (known := self._read_ahead.get((text, *arguments))) is not None:
                return known
            self._read_ahead = {}
        rows: Sequence[Any] = await_(self._driver.fetch(text, *arguments))
        return rows

    def execute(self, text: str, arguments: Sequence[Any] = ()) -> int:
        self._read_ahead = {}
        status: str = await_(self._driver.execute(text, *arguments))
        count = status.rpartition(" ")[2]
        return int(count) if count.isdigit() else 0

    def execute_together(self, writes: list[Write]) -> None:
        text = _as_one_write(tuple([(text, len(arguments)) for text, arguments in writes]))
        self.execute(text, [value for _, arguments in writes for value in arguments])

    def read_ahead(self, lookups: Sequence[Callable[[], object]]) -> None:
        reads = list(dict.fromkeys(filter(None, map(self._first_read, lookups))))
        if len(reads) < 2:
            return
        text = _as_one_read(tuple([(read[0], len(read) - 1) for read in reads]))
        answers: dict[tuple[Any, ...], list[Any]] = {read: [] for read in reads}
        for index, row in self.fetch(text, [value for read in reads for value in read[1:]]):
            answers[reads[index]].append(row)
        self._read_ahead = answers

    def _first_read(self, lookup: Callable[[], object]) -> tuple[Any, ...]:
        self._only_asking = True
        try:
            lookup()
        except _Asked as asked:
            return asked.args
        finally:
            self._only_asking = False
        return ()

    def is_lost(self, error: Exception) -> bool:
        lost = (asyncpg.DeadlockDetectedError, *OUTAGES)
        return isinstance(error, lost) or self._driver.is_closed()


@lru_cache(maxsize=1024)
def _as_one_write(statements: Counted) -> str:
    """References are checked at its end."""
    *earlier, last = _renumbered(statements)
    named = ", ".join(f"w{index} AS ({part})" for index, part in enumerate(earlier))
    return f"WITH {named} {last}" if named else last


@lru_cache(maxsize=128)
def _as_one_read(statements: Counted) -> str:
    """Gives each statement's rows in their order, as records beside the statement's index."""
    return " UNION ALL ".join(
        f"SELECT {index}, found FROM ({part}) AS found"
        for index, part in enumerate(_renumbered(statements))
    )


def _renumbered(statements: Counted) -> list[str]:
    parts, before = [], 0
    for text, count in statements:
        pieces = re.split(r"(?<=\$)(\d+)", text)
        pieces[1::2] = [str(int(number) + before) for number in pieces[1::2]]
        parts.append("".join(pieces))
        before += count
    return parts


class PostgresStore(Store):
    def __init__(self, pool: "asyncpg.Pool[Any]", bus: Bus, clock: Clock) -> None:
        super().__init__(bus, clock)
        self._pool = pool
        self._outage: str | None = None

    @classmethod
    async def connect(cls, url: str, size: int, bus: Bus, clock: Clock) -> "PostgresStore":
        async def keep_session(connection: Any) -> None:
            """No command leaves anything on a session, so a reset would be a wasted round trip."""

        session = f"{PLANNING}; SET idle_in_transaction_session_timeout = '{ABANDONED_AFTER}'"
        pool = await asyncpg.create_pool(
            url,
            min_size=0,  # Timers keep one open. The pool's own upkeep logs each failed try.
            max_size=size,
            statement_cache_size=1024,
            max_cached_statement_lifetime=0,
            init=lambda connection: connection.execute(session),
            reset=keep_session,
            server_settings={"application_name": APPLICATION_NAME},
        )
        return cls(pool, bus, clock)

    async def write(self, command: Callable[[Tx], Result]) -> Result:
        # Each savepoint costs round trips, and nearly none is ever rolled back to.
        with_savepoints = False

        def run(connection: PostgresConnection) -> tuple[Tx, Result | RaiseAfterCommit]:
            tx = Tx(connection, self.clock(), self.reactions, with_savepoints=with_savepoints)
            try:
                return tx, tx.perform(command)
            except RaiseAfterCommit as refusal:
                return tx, refusal

        for attempt in range(DEADLOCK_ATTEMPTS):
            try:
                tx, result = await self._in_transaction("BEGIN ISOLATION LEVEL READ COMMITTED", run)
            except NeedsSavepoints:
                with_savepoints = True
            except asyncpg.DeadlockDetectedError:
                await asyncio.sleep(random.uniform(0, 0.02 * attempt))
            else:
                self._announce(tx)
                if isinstance(result, RaiseAfterCommit):
                    raise result.error
                return result
        raise StoreUnavailable("The database is too busy. Nothing was saved; try again.")

    async def read(self, query: Callable[[Db], Result]) -> Result:
        return await self._in_transaction(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            lambda connection: query(Db(connection, self.clock())),
        )

    async def glance(self, query: Callable[[Db], Result]) -> Result:
        async with self._driver() as driver:
            return await greenlet_spawn(query, Db(PostgresConnection(driver), self.clock()))

    async def close(self) -> None:
        await self._pool.close()

    async def _in_transaction(
        self, begin: str, work: Callable[[PostgresConnection], Result]
    ) -> Result:
        async with self._driver() as driver:
            await driver.execute(begin)
            try:
                result = await greenlet_spawn(work, PostgresConnection(driver))
            except BaseException:
                with suppress(*_GONE):
                    await driver.execute("ROLLBACK")
                raise
            # PostgreSQL raises nothing when it is asked to commit after a failed statement.
            if await driver.execute("COMMIT") != "COMMIT":
                raise RuntimeError("A command went on after a failed statement, and was undone.")
            return result

    @asynccontextmanager
    async def _driver(self) -> AsyncIterator[Any]:
        try:
            async with self._pool.acquire(timeout=CONNECTION_WAIT_SECONDS) as driver:
                yield driver
        except _GONE as cause:
            if isinstance(cause, ValueError):  # asyncpg's complaint about an argument
                raise
            if self._outage != repr(cause):
                log.error("database_unavailable", cause=repr(cause))
            self._outage = repr(cause)
            raise StoreUnavailable(_explain(cause)) from cause
        if self._outage:
            self._outage = None
            log.info("database_available")


def _explain(outage: BaseException) -> str:
    if isinstance(outage, asyncpg.DiskFullError):
        return "The database's disk is full. Nothing was saved. Free some space, then try again."
    return "The hub can't reach its database. Try again with the same Idempotency-Key."
