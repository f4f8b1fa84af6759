"""The PostgreSQL store: its connections and transactions."""

import asyncio
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import asyncpg
import structlog
from sqlalchemy.util import greenlet_spawn

from hub.errors import StoreUnavailable
from hub.store.base import Result, Store
from hub.store.bus import Bus
from hub.store.clock import Clock
from hub.store.postgres_connection import OUTAGES, PostgresConnection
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
_GONE = (*OUTAGES, OSError, asyncpg.InterfaceError)


class PostgresStore(Store):
    def __init__(self, pool: "asyncpg.Pool[Any]", bus: Bus, clock: Clock) -> None:
        super().__init__(bus, clock)
        self._pool = pool
        self._outage: str | None = None
        # More commands at once would only wait for each other's locks, and leave queries no room.
        self._turns = asyncio.Semaphore(max(1, pool.get_max_size() // 2))
        self._waiting = 0
        self._begun: list[Any] = []
        """Connections that have begun a transaction for a command that is waiting."""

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
        try:
            return await self._write(command)
        finally:
            await self._return_spares()

    async def _write(self, command: Callable[[Tx], Result]) -> Result:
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
                tx, result = await self._in_turn(run)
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
        with self._noting_outages():
            async with self._pool.acquire(timeout=CONNECTION_WAIT_SECONDS) as driver:
                await driver.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                result = await _or_roll_back(driver, lambda each: query(Db(each, self.clock())))
                await _commit(driver, "COMMIT")
                return result

    async def glance(self, query: Callable[[Db], Result]) -> Result:
        with self._noting_outages():
            async with self._pool.acquire(timeout=CONNECTION_WAIT_SECONDS) as driver:
                return await greenlet_spawn(query, Db(PostgresConnection(driver), self.clock()))

    async def close(self) -> None:
        await self._pool.close()

    async def _in_turn(self, work: Callable[[PostgresConnection], Result]) -> Result:
        with self._noting_outages():
            await self._wait_for_a_turn()
            try:
                return await self._in_transaction(work)
            finally:
                self._turns.release()

    async def _wait_for_a_turn(self) -> None:
        self._waiting += 1
        try:
            async with asyncio.timeout(CONNECTION_WAIT_SECONDS):
                await self._turns.acquire()
        finally:
            self._waiting -= 1

    async def _in_transaction(self, work: Callable[[PostgresConnection], Result]) -> Result:
        """If another command is waiting, the commit begins its transaction in the same trip."""
        handed_on = self._begun.pop() if self._begun else None
        driver = handed_on or await self._pool.acquire(timeout=CONNECTION_WAIT_SECONDS)
        try:
            if not handed_on:
                await driver.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
            result = await _or_roll_back(driver, work)
            # An only connection must go back, or queries would never get it.
            hands_on = self._waiting > len(self._begun) and self._pool.get_max_size() > 1
            await _commit(driver, "COMMIT AND CHAIN" if hands_on else "COMMIT")
        except BaseException:
            await self._pool.release(driver)
            raise
        if hands_on:
            self._begun.append(driver)
        else:
            await self._pool.release(driver)
        return result

    async def _return_spares(self) -> None:
        """The command that a transaction was begun for may have left, or got another."""
        while len(self._begun) > self._waiting:
            spare = self._begun.pop()
            with suppress(*_GONE):
                try:
                    await spare.execute("ROLLBACK")
                finally:
                    await self._pool.release(spare)

    @contextmanager
    def _noting_outages(self) -> Iterator[None]:
        try:
            yield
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


async def _or_roll_back(driver: Any, work: Callable[[PostgresConnection], Result]) -> Result:
    try:
        return await greenlet_spawn(work, PostgresConnection(driver))
    except BaseException:
        with suppress(*_GONE):
            await driver.execute("ROLLBACK")
        raise


async def _commit(driver: Any, statement: str) -> None:
    # PostgreSQL raises nothing when it is asked to commit after a failed statement.
    if await driver.execute(statement) != "COMMIT":
        raise RuntimeError("A command went on after a failed statement, and was undone.")


def _explain(outage: BaseException) -> str:
    if isinstance(outage, asyncpg.DiskFullError):
        return "The database's disk is full. Nothing was saved. Free some space, then try again."
    return "The hub can't reach its database. Try again with the same Idempotency-Key."
