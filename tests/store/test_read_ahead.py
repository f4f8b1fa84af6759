"""Reading ahead saves PostgreSQL round trips, and no hint can change an answer."""

import asyncio
import random
import re
from collections import defaultdict
from contextlib import suppress
from functools import partial

import asyncpg
import pytest
from sqlalchemy import bindparam, func, select

from hub.errors import Conflict
from hub.store.statements import among, sql
from hub.store.tables.runs import Lease
from hub.store.tables.tasks import Task

pytestmark = pytest.mark.parametrize("database", ["postgresql"])

BY_TITLE = sql(select(Task).order_by(Task.title.desc(), Task.id))
TITLES = sql(select(Task.title).where(among(Task.id, "ids")).order_by(Task.id))
WITH_LEASES = sql(select(Task, Lease).outerjoin(Lease, Lease.task_id == Task.id).order_by(Task.id))
LATER = sql(select(func.count(), func.max(Task.created_at)).where(Task.title > bindparam("after")))


@pytest.fixture
def round_trips(monkeypatch):
    """What each asyncio task sent, since the hub's timers run meanwhile."""
    sent = defaultdict(list)

    def noting(send):
        def noted(connection, text, *arguments):
            sent[asyncio.current_task()].append(text)
            return send(connection, text, *arguments)

        return noted

    for name in ("fetch", "execute"):
        monkeypatch.setattr(asyncpg.Connection, name, noting(getattr(asyncpg.Connection, name)))
    return sent


async def test_hints_among_writes_and_rollbacks_change_no_answer(org, hub):
    await org.assigned()
    await org.runtime.claim()
    ids = [(await org.task(title=title))["id"] for title in "cab"]

    def command(seed, hinting, tx):
        dice, answers = random.Random(seed), []
        reads = [
            partial(tx.all, BY_TITLE),
            partial(tx.all, WITH_LEASES),
            partial(tx.all, TITLES, ids=[]),
            *(partial(tx.all, TITLES, ids=ids[:count]) for count in (1, 3)),
            *(partial(tx.one, LATER, after=title) for title in "az"),
        ]

        def step():
            hinted, asked = dice.choices(reads, k=dice.randrange(6)), dice.choices(reads, k=2)
            if dice.random() < 0.4:
                tx.update(tx.lock(Task, dice.choice(ids)), title=dice.choice("abcxyz"))
            answers.append(asked[0]())
            if hinting:
                tx.read_ahead(*hinted)
            if dice.random() < 0.7:
                answers.append(asked[1]())

        for _ in range(10):
            step()
            with suppress(Conflict), tx.savepoint():
                step()
                if dice.random() < 0.5:
                    raise Conflict("Undo this part")
        raise LookupError(answers)  # So that the next command meets the same store.

    for seed in range(5):
        seen = []
        for hinting in (False, True):
            with pytest.raises(LookupError) as ended:
                await hub.store.write(partial(command, seed, hinting))
            seen += ended.value.args
        assert seen[0] == seen[1]


async def test_a_lock_ends_what_was_read_ahead(hub, round_trips):
    def command(tx):
        sent = round_trips[asyncio.current_task()]
        reads = partial(tx.all, BY_TITLE), partial(tx.all, WITH_LEASES)

        def trips_to_read():
            before = len(sent)
            assert [read() for read in reads] == [[], []]
            return len(sent) - before

        tx.read_ahead(*reads)
        hinted = trips_to_read()
        tx.lock_name("anything")
        return hinted, trips_to_read()

    assert await hub.store.write(command) == (0, 2)


async def test_nothing_read_ahead_on_the_main_path_is_asked_for_again(org, round_trips):
    """That would happen if a new statement came between a hint and its reads."""
    task = await org.assigned()
    await org.runtime.submit(await org.runtime.claim())
    await org.owner.post(f"/tasks/{task['id']}/review", decision="accept")
    hints = 0
    for sent in round_trips.values():
        unnumbered = [re.sub(r"\$\d+", "?", text) for text in sent]
        for index, text in enumerate(unnumbered):
            if text.startswith("SELECT 0, found"):
                hints += 1
                assert not [later for later in unnumbered[index + 1 :] if later in text]
    assert hints == 7
