"""Gives PostgreSQL indexes for titles and a board's filters, and ends the breaker for outages."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute("UPDATE tasks SET breaker = NULL WHERE breaker = 'outages'")
    if op.get_bind().dialect.name != "postgresql":
        return
    op.execute(
        "CREATE INDEX task_title_search ON task_texts USING gin (ts_filter(search, '{a}')) "
        "WHERE source_id = task_id"
    )
    op.execute("DROP INDEX ix_tasks_project_id_status_archived_at_updated_at")
    op.execute(
        "CREATE INDEX ix_tasks_project_id_status_archived_at_updated_at ON tasks "
        "(project_id, status, archived_at, updated_at, id, priority, agent_id, accountable_id)"
    )
