"""PostgreSQL's plans must not read a whole table where an index leads to the row."""

import asyncpg
import pytest
from sqlalchemy import func, literal_column, select

from hub.control_plane.runs.claims import claim_run
from hub.control_plane.runs.workers import worker_for
from hub.store.statements import sql

COPIES = """
INSERT INTO tasks SELECT (jsonb_populate_record(task, jsonb_build_object(
    'id', 'z' || md5(n::text), 'number', n, 'look_at', null))).*
FROM tasks task, generate_series(100, 3000) n;
INSERT INTO queued_runs SELECT (jsonb_populate_record(run, jsonb_build_object(
    'id', 'z' || n, 'task_id', 'z' || md5(n::text)))).*
FROM queued_runs run, generate_series(100, 3000) n;
ANALYZE
"""
TASK_BLOCKS = sql(select(func.pg_stat_get_xact_blocks_fetched(literal_column("'tasks'::regclass"))))


@pytest.mark.parametrize("database", ["postgresql"])
async def test_a_claim_reads_few_tasks_however_many_are_queued(org, hub):
    await org.assigned()
    connection = await asyncpg.connect(hub.settings.database_url.get_secret_value())
    await connection.execute(COPIES)
    await connection.close()

    def claim(tx):
        before = tx.one(TASK_BLOCKS)
        assert claim_run(tx, worker_for(tx, org.runtime.token), None)
        return tx.one(TASK_BLOCKS) - before

    assert 0 < await hub.store.write(claim) < 30
