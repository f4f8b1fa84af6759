"""Finds a closed column's tasks by label on SQLite, without reading those that lack it.

Far fewer sets of labels are in use than there are tasks. The index is stepped through from one set
to the next, and only the tasks of the sets that fit are read.
"""

from datetime import datetime

from sqlalchemy import Select, bindparam, func, literal_column, select, text

from hub.control_plane.tasks.queries import (
    has_any_label,
    project_conditions,
    task_conditions,
    wanted_labels,
)
from hub.store.tables.people import Project
from hub.store.tables.tasks import CLOSED_WITH_LABELS, Task


def closed_by_label(filters: tuple[str, ...]) -> Select[str, datetime]:
    project = Project.__table__.alias().c
    sets = (
        select(project.id.label("project"), literal_column("''").label("key_set"))
        .where(project.org_id == bindparam("org_id"), *project_conditions(filters, project.id))
        .cte(recursive=True)
    )
    in_index = (Task.status == bindparam("status"), text(CLOSED_WITH_LABELS))
    following = select(func.min(Task.label_keys)).where(
        *in_index, Task.project_id == sets.c.project, Task.label_keys > sets.c.key_set
    )
    sets = sets.union_all(
        select(sets.c.project, following.scalar_subquery()).where(sets.c.key_set.is_not(None))
    )
    return select(Task.id, Task.updated_at).where(
        *(has_any_label(sets.c.key_set, keys) for keys in wanted_labels(filters)),
        Task.project_id == sets.c.project,
        Task.label_keys == sets.c.key_set,
        *in_index,
        *task_conditions(filters),
    )
