"""Puts in indexes what the board's filters, the dashboard and the search of titles read."""

import sqlalchemy as sa
from alembic import op

from hub.store.label_keys import label_keys
from hub.store.schema import Json

revision = "0004"
down_revision = "0003"

ROWS_AT_ONCE = 1000


def upgrade() -> None:
    op.drop_index("ix_tasks_project_id_status_archived_at_updated_at")
    op.add_column("tasks", sa.Column("label_keys", sa.Text(), nullable=True))
    _fill_label_keys()
    order = ["project_id", "status", "archived_at", "updated_at", "id"]
    op.create_index(
        "ix_tasks_board", "tasks", [*order, "priority", "agent_id", "accountable_id", "label_keys"]
    )
    op.drop_index("ix_outcomes_org_id_created_at")
    groups = ["org_id", "created_at", "project_id", "agent_id"]
    tallied = ["kind", "result", "caveats", "credit", "score", "seconds"]
    op.create_index("ix_outcomes_tallied", "outcomes", groups + tallied)
    if op.get_bind().dialect.name == "postgresql":
        op.execute("CREATE INDEX task_titles ON task_texts (id) WHERE source_id = task_id")


def _fill_label_keys() -> None:
    tasks = sa.table("tasks", sa.column("id"), sa.column("labels", Json), sa.column("label_keys"))
    batch = sa.select(tasks.c.id, tasks.c.labels).order_by(tasks.c.id).limit(ROWS_AT_ONCE)
    write = tasks.update().where(tasks.c.id == sa.bindparam("row_id"))
    connection, after = op.get_bind(), ""
    while rows := connection.execute(batch.where(tasks.c.id > after)).all():
        keys = [{"row_id": each, "label_keys": label_keys(its)} for each, its in rows if its]
        if keys:
            connection.execute(write, keys)
        after = rows[-1].id
