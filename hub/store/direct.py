"""A plain SQLAlchemy connection, for work on the database as a whole: migrating and copying it."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

from sqlalchemy import URL, Connection, NullPool, create_engine, event

from hub.errors import NotFound, Unavailable
from hub.settings import Settings

SQLITE_FILE = "hub.sqlite3"
# Hubs that start together take turns.
_TAKE_TURN = "SELECT pg_advisory_xact_lock(hashtext('migrations'))"

Result = TypeVar("Result")


class Run(Protocol):
    async def __call__(self, work: Callable[[Connection], Result], /) -> Result: ...


@asynccontextmanager
async def changing(settings: Settings) -> AsyncIterator[Run]:
    """One transaction, which may change the schema too. On SQLite, hold the folder's lock."""
    if settings.database_url:
        async with _on_postgresql(settings, _TAKE_TURN) as run:
            yield run
    else:
        (settings.data / SQLITE_FILE).touch(mode=0o600)
        async with _on_sqlite(settings) as run:
            yield run


@asynccontextmanager
async def snapshot(settings: Settings) -> AsyncIterator[Run]:
    """The database as it is at one instant. A hub that is serving goes on writing meanwhile."""
    if settings.database_url:
        frozen = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
        async with _on_postgresql(settings, frozen) as run:
            yield run
    else:
        require_store(settings)
        async with _on_sqlite(settings) as run:
            yield run


async def schema_on_postgresql(settings: Settings) -> str | None:
    """Asked of the driver, since SQLAlchemy's asyncio engine imports its whole ORM."""
    connection = await _connect_to_postgresql(settings)
    try:
        async with connection.transaction():
            await connection.execute(_TAKE_TURN)
            if not await connection.fetchval("SELECT to_regclass('alembic_version')"):
                return None
            schema: str | None = await connection.fetchval(
                "SELECT version_num FROM alembic_version"
            )
            return schema
    finally:
        await connection.close()


def require_store(settings: Settings) -> None:
    """So that a mistyped --data makes no new store."""
    if not (settings.database_url or (settings.data / SQLITE_FILE).exists()):
        raise NotFound(f"There is no database in {settings.data}.")


@asynccontextmanager
async def _on_sqlite(settings: Settings) -> AsyncIterator[Run]:
    url = URL.create("sqlite", database=str(settings.data / SQLITE_FILE))
    engine = create_engine(url, poolclass=NullPool, hide_parameters=True)
    # The driver begins no transaction for DDL or a query.
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))

    async def run(work: Callable[[Connection], Result], /) -> Result:
        return work(connection)

    with engine.begin() as connection:
        yield run


@asynccontextmanager
async def _on_postgresql(settings: Settings, first: str) -> AsyncIterator[Run]:
    from sqlalchemy.ext.asyncio import create_async_engine

    connect = partial(_connect_to_postgresql, settings)
    engine = create_async_engine(
        "postgresql+asyncpg://", async_creator=connect, poolclass=NullPool, hide_parameters=True
    )
    async with engine.begin() as connection:
        await connection.exec_driver_sql(first)
        yield connection.run_sync


async def _connect_to_postgresql(settings: Settings) -> Any:
    import asyncpg

    assert settings.database_url
    try:
        return await asyncpg.connect(settings.database_url.get_secret_value(), timeout=10)
    except (OSError, ValueError, asyncpg.PostgresError) as cause:
        raise Unavailable(f"Can't connect to HUB_DATABASE_URL: {cause}") from cause
