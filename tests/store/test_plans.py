"""PostgreSQL's plans must not read a whole table where an index leads to the row."""

import asyncpg
import pytest
from sqlalchemy import func, literal_column, select, text

from hub.control_plane.routing.history import track_records
from hub.control_plane.runs.claims import claim_run
from hub.control_plane.runs.workers import worker_for
from hub.control_plane.tasks.execution import execution_states
from hub.store.statements import sql
from hub.store.tables.tasks import Task

COPIES = """
INSERT INTO tasks SELECT (jsonb_populate_record(task, jsonb_build_object(
    'id', 'z' || md5(CAST(n AS text)), 'number', n, 'look_at', null))).*
FROM tasks task, generate_series(100, 3000) n;
INSERT INTO queued_runs SELECT (jsonb_populate_record(run, jsonb_build_object(
    'id', 'z' || n, 'task_id', 'z' || md5(CAST(n AS text))))).*
FROM queued_runs run, generate_series(100, 3000) n
"""
TASK_BLOCKS = sql(select(func.pg_stat_get_xact_blocks_fetched(literal_column("'tasks'::regclass"))))


@pytest.mark.parametrize("database", ["postgresql"])
async def test_a_claim_reads_few_tasks_however_many_are_queued(org, hub):
    await org.assigned()
    connection = await asyncpg.connect(hub.settings.database_url.get_secret_value())
    await connection.execute(f"{COPIES}; ANALYZE")
    await connection.close()

    def claim(tx):
        before = tx.one(TASK_BLOCKS)
        assert claim_run(tx, worker_for(tx, org.runtime.token), None)
        return tx.one(TASK_BLOCKS) - before

    assert 0 < await hub.store.write(claim) < 30


@pytest.mark.parametrize("database", ["postgresql"])
async def test_a_plan_made_for_an_empty_store_still_suits_a_large_one(org, hub):
    task = await org.assigned()

    def before_and_after_growing(tx):
        read = []
        for statements in ([], COPIES.split(";")):
            for statement in statements:
                tx.run(sql(text(statement)))
            row, before = tx.get(Task, task["id"]), tx.one(TASK_BLOCKS)
            assert execution_states(tx, [row])[0].state == "queued"
            read.append(tx.one(TASK_BLOCKS) - before)
        return read

    assert max(await hub.store.write(before_and_after_growing)) < 10


@pytest.mark.parametrize("database", ["postgresql"])
async def test_an_agents_record_is_not_looked_for_among_a_busier_ones(org, hub):
    await org.in_review()
    newcomer = await org.owner.post("/agents", name="Newcomer", handle="newcomer")
    connection = await asyncpg.connect(hub.settings.database_url.get_secret_value())
    await connection.execute(
        "INSERT INTO outcomes SELECT (jsonb_populate_record(outcome, jsonb_build_object("
        "'id', 'z' || n, 'credit', 1))).* FROM outcomes outcome, generate_series(10000, 30000) n; "
        "ANALYZE"
    )
    await connection.close()
    blocks = sql(select(func.pg_stat_get_xact_blocks_fetched(text("'outcomes'::regclass"))))

    def look_up(tx):
        before = tx.one(blocks)
        assert list(track_records(tx, [org.agent["id"], newcomer["id"]])) == [org.agent["id"]]
        return tx.one(blocks) - before

    assert 0 < await hub.store.write(look_up) < 30
