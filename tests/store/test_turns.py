"""On PostgreSQL commands take turns, and one's commit may begin the next one's transaction."""

import asyncio
import random
from contextlib import asynccontextmanager

import asyncpg
import pytest
from sqlalchemy import select

from hub.errors import Conflict
from hub.store.bus import Bus
from hub.store.postgres import PostgresStore
from hub.store.statements import sql
from hub.store.tables.people import Organization

pytestmark = pytest.mark.parametrize("database", ["postgresql"])

NAMES = sql(select(Organization.name))
IN_A_TRANSACTION = (
    "SELECT count(*) FROM pg_stat_activity "
    "WHERE datname = current_database() AND state LIKE 'idle in transaction%'"
)


@asynccontextmanager
async def store_and_bystander(settings, clock, connections=4):
    url = settings.database_url.get_secret_value()
    store = await PostgresStore.connect(url, connections, Bus(), clock)
    bystander = await asyncpg.connect(url)
    try:
        yield store, bystander
    finally:
        await bystander.close()
        await asyncio.wait_for(store.close(), 10)


async def test_each_command_stands_alone_and_no_transaction_is_left_open(settings, clock):
    async with store_and_bystander(settings, clock) as (store, bystander):
        kept, undone = set(), set()

        async def write(name, refuses):
            def command(tx):
                tx.insert(Organization, name=name)
                assert name in tx.all(NAMES)
                if refuses:
                    raise Conflict("No")

            if refuses:
                undone.add(name)
            await store.write(command)
            kept.add(name)

        for seed in range(30):
            dice = random.Random(seed)
            writes = [
                asyncio.create_task(write(f"{seed}-{number}", dice.random() < 0.2))
                for number in range(dice.randrange(3, 9))
            ]
            await asyncio.wait(writes, return_when=asyncio.FIRST_COMPLETED)
            for leaver in writes[dice.randrange(2, 9) :]:
                leaver.cancel()
            ends = await asyncio.gather(*writes, return_exceptions=True)
            assert {type(end) for end in ends} <= {type(None), Conflict, asyncio.CancelledError}
            assert await bystander.fetchval(IN_A_TRANSACTION) == 0
        stored = set(await store.read(lambda db: db.all(NAMES)))
        assert kept and kept <= stored and stored.isdisjoint(undone)


async def test_queries_are_answered_while_commands_wait_for_a_lock(settings, clock):
    async with store_and_bystander(settings, clock) as (store, bystander):
        async with bystander.transaction():
            await bystander.execute("SELECT pg_advisory_xact_lock(hashtext('held'))")
            writes = asyncio.gather(
                *(store.write(lambda tx: tx.lock_name("held")) for _ in "abcde")
            )
            assert await asyncio.wait_for(store.read(lambda db: db.all(NAMES)), 10) == []
            assert not writes.done()
        await writes


async def test_with_one_connection_a_query_does_not_wait_for_every_command(settings, clock):
    async with store_and_bystander(settings, clock, connections=1) as (store, _):
        writes = [
            asyncio.create_task(store.write(lambda tx, n=n: tx.insert(Organization, name=str(n))))
            for n in range(50)
        ]
        await writes[0]
        assert len(await store.read(lambda db: db.all(NAMES))) < 25
        await asyncio.gather(*writes)
