"""Reading tasks."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, SQLColumnExpression, bindparam, func, or_, select

from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.paging import Listing
from hub.control_plane.tasks.execution import execution_states
from hub.control_plane.tasks.text_index import index_query, matching_texts
from hub.control_plane.tasks.typed_filters import Clause, clauses_of
from hub.protocol.base import Page
from hub.protocol.tasks import TaskQuery, TaskView
from hub.store.label_keys import label_key
from hub.store.statements import holds, text_param
from hub.store.tables.task_search import TaskText
from hub.store.tables.tasks import Task
from hub.store.tables.teams import Team, TeamProject
from hub.store.transaction import Db
from hub.store.words import beginnings

# Statements are kept by which filters they take, and typed ones combine without end.
MOST_SHAPES = 256


def _has_words(name: str, *, on_sqlite: bool) -> ColumnElement[bool]:
    texts = matching_texts(on_sqlite, name)
    return Task.id.in_(texts.with_only_columns(TaskText.task_id).order_by(None))


_OF_TEAM = select(TeamProject.project_id).where(TeamProject.team_id == bindparam("team_id"))
_FILTERS: dict[str, ColumnElement[bool]] = {
    "status": Task.status == bindparam("status"),
    "priority": Task.priority == bindparam("priority"),
    "agent_id": Task.agent_id == bindparam("agent_id"),
    "accountable_id": Task.accountable_id == bindparam("accountable_id"),
    "parent_id": Task.parent_id == bindparam("parent_id"),
    "label": holds(Task.label_keys, text_param("label")),
    "archived": Task.archived_at.is_not(None),
    "not_archived": Task.archived_at.is_(None),
    "deleted": Task.deleted_at.is_not(None),
    "fts5_query": _has_words("fts5_query", on_sqlite=True),
    "tsquery": _has_words("tsquery", on_sqlite=False),
}


def task_views(db: Db, tasks: Sequence[Task]) -> list[TaskView]:
    views = [TaskView.model_validate(task) for task in tasks]
    for view, execution in zip(views, execution_states(db, tasks), strict=True):
        view.execution = execution
    return views


def task_view(db: Db, task: Task) -> TaskView:
    return task_views(db, [task])[0]


def find_tasks(db: Db, actor: Actor, query: TaskQuery) -> tuple[list[Task], str | None]:
    """One page of rows, and the next page's cursor."""
    filters = filter_values(db, actor, query)
    listing = _listing(tuple(filters), query.newest_first)
    return listing.rows(db, query, **filters, **access.viewer(actor))


def list_tasks(db: Db, actor: Actor, query: TaskQuery) -> Page[TaskView]:
    tasks, cursor = find_tasks(db, actor, query)
    return Page(items=task_views(db, tasks), next=cursor)


def filter_values(
    db: Db, actor: Actor, query: TaskQuery, *, match_text: bool = True
) -> dict[str, Any]:
    clauses = clauses_of(db, actor, query)
    for each in clauses:
        if each.field == "archived":
            query = query.model_copy(update={"archived": each.values[0] != each.negated})
    names = ("project_id", "team_id", *_FILTERS)
    filters = {name: value for name in names if (value := getattr(query, name, None))}
    if query.project_id:
        filters["project_id"] = access.visible_project(db, actor, query.project_id).id
    if query.team_id:
        access.owned(db, actor, Team, query.team_id, "team_id")
    if query.label:
        filters["label"] = label_key(query.label)
    if query.q and match_text:
        filters["fts5_query" if db.is_sqlite else "tsquery"] = index_query(db, beginnings(query.q))
    with_archived = query.archived or query.deleted or query.q or query.parent_id
    if query.archived is False or not with_archived:
        filters["not_archived"] = True
    return filters | dict(_clause_values([e for e in clauses if e.field != "archived"]))


def _clause_values(clauses: list[Clause]) -> Iterator[tuple[str, str]]:
    """Each value's name says all that `_clauses` needs to know."""
    for number, (field, values, negated, _) in enumerate(clauses):
        for place, value in enumerate(values):
            name = f"{'none' if negated else 'any'}__{field}__{number}__{place}"
            yield name, label_key(value) if field == "label" else value


def _clauses(filters: tuple[str, ...]) -> Iterator[tuple[str, str, list[ColumnElement[str]]]]:
    names = (name for name in filters if "__" in name)
    for (wanted, field, _), its_names in groupby(names, lambda name: name.split("__")[:3]):
        yield wanted, field, [text_param(name) for name in its_names]


def wanted_labels(filters: tuple[str, ...]) -> list[list[ColumnElement[str]]]:
    """A task needs one key from each list."""
    typed = [
        keys for wanted, field, keys in _clauses(filters) if (wanted, field) == ("any", "label")
    ]
    return [[text_param("label")], *typed] if "label" in filters else typed


def has_any_label(
    label_keys: SQLColumnExpression[str | None], keys: list[ColumnElement[str]]
) -> ColumnElement[bool]:
    return or_(*(holds(label_keys, each) for each in keys))


def _clause_conditions(filters: tuple[str, ...]) -> Iterator[ColumnElement[bool]]:
    for wanted, field, values in _clauses(filters):
        if field == "label":
            fits = has_any_label(Task.label_keys, values)
            yield fits if wanted == "any" else Task.label_keys.is_(None) | ~fits
        else:
            # Never NULL, so that "not Ada's" includes nobody's.
            fits = func.coalesce(getattr(Task, field), "").in_(values)
            yield fits if wanted == "any" else ~fits


def filter_conditions(filters: tuple[str, ...]) -> list[ColumnElement[bool]]:
    return [*project_conditions(filters, Task.project_id), *task_conditions(filters)]


def project_conditions(
    filters: tuple[str, ...], project_id: SQLColumnExpression[str]
) -> list[ColumnElement[bool]]:
    return [
        project_id == bindparam("project_id")
        if "project_id" in filters
        else project_id.in_(access.VISIBLE_PROJECT_IDS),
        *([project_id.in_(_OF_TEAM)] if "team_id" in filters else []),
    ]


def task_conditions(filters: tuple[str, ...]) -> list[ColumnElement[bool]]:
    conditions = [_FILTERS[name] for name in filters if name in _FILTERS]
    conditions += _clause_conditions(filters)
    if "deleted" not in filters and "not_archived" not in filters:
        conditions.append(Task.deleted_at.is_(None))
    return conditions


@lru_cache(MOST_SHAPES)
def _listing(filters: tuple[str, ...], newest_first: bool) -> Listing[Task]:
    return Listing(
        select(Task).where(*filter_conditions(filters)), Task.id, newest_first=newest_first
    )
