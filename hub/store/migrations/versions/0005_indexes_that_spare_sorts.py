"""Indexes for the dashboard, the Label menu, and closed columns that are filtered by label."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.drop_index("ix_outcomes_tallied")
    tallied = ["project_id", "kind", "result", "caveats", "credit", "score", "seconds"]
    op.create_index(
        "ix_outcomes_tallied", "outcomes", ["org_id", "agent_id", "created_at", *tallied]
    )
    labelled = sa.text("label_keys IS NOT NULL")
    op.create_index(
        "ix_tasks_labelled",
        "tasks",
        ["label_keys", "project_id", "id"],
        sqlite_where=labelled,
        postgresql_where=labelled,
    )
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            "CREATE INDEX closed_by_labels ON tasks (project_id, status, label_keys, archived_at, "
            "updated_at, id, priority, agent_id, accountable_id) WHERE "
            "status IN ('done', 'cancelled') AND archived_at IS NULL AND label_keys IS NOT NULL"
        )
