"""Subtasks and blockers. A task waits on its blockers and its subtasks, and never on itself."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import bindparam, delete, select

from hub.control_plane.access import visible_task
from hub.control_plane.actors import Actor
from hub.errors import Conflict, Invalid
from hub.protocol.words import CLOSED, STATUS_NAMES
from hub.store.statements import Statement, among, sql
from hub.store.tables.people import Project
from hub.store.tables.tasks import Dependency, Task
from hub.store.transaction import Db, Tx

MAX_DEPTH = 10
MAX_KEYS_NAMED = 5

_OPEN_SUBTASKS = sql(
    select(Task).where(among(Task.parent_id, "ids"), Task.status.not_in(CLOSED)).order_by(Task.id)
)
_OPEN_BLOCKERS = sql(
    select(Dependency.task_id, Task.key, Task.project_id, Project.private)
    .join(Dependency, Dependency.blocker_id == Task.id)
    .join(Project, Project.id == Task.project_id)
    .where(among(Dependency.task_id, "ids"), Task.status.not_in(CLOSED))
    .order_by(Task.id)
)
_DEPENDENTS = sql(
    select(Dependency.task_id)
    .where(Dependency.blocker_id == bindparam("task_id"))
    .order_by(Dependency.task_id)
)
_CLEAR_BLOCKERS = sql(delete(Dependency).where(Dependency.task_id == bindparam("task_id")))
_BLOCKERS = sql(select(Dependency.blocker_id).where(among(Dependency.task_id, "ids")))
_SUBTASKS = sql(select(Task.id).where(among(Task.parent_id, "ids")).order_by(Task.id))
_PARENTS = sql(select(Task.parent_id).where(among(Task.id, "ids"), Task.parent_id.is_not(None)))


def open_subtasks(db: Db, *tasks: Task) -> list[Task]:
    return db.all(_OPEN_SUBTASKS, ids=[task.id for task in tasks])


def dependent_ids(db: Db, task: Task) -> list[str]:
    return db.all(_DEPENDENTS, task_id=task.id)


def generations_under(db: Db, task: Task) -> Iterator[list[str]]:
    """The ids of its subtasks, then of theirs, and so on. Deleted ones count."""
    return _generations(db, task, _SUBTASKS)


def open_blocker_keys(db: Db, task: Task) -> list[str]:
    return open_blockers_by_task(db, [task])[task.id]


def open_blockers_by_task(db: Db, tasks: list[Task]) -> dict[str, list[str]]:
    by_id = {task.id: task for task in tasks}
    keys: dict[str, list[str]] = {task_id: [] for task_id in by_id}
    for task_id, key, project_id, private in db.all(_OPEN_BLOCKERS, ids=list(by_id)):
        keys[task_id].append(name_for(by_id[task_id], key, project_id, private))
    return keys


def name_for(task: Task, key: str, project_id: str, private: bool) -> str:
    """What another task may be called before everyone who sees `task`."""
    return "a task in a private project" if private and project_id != task.project_id else key


def require_subtasks_closed(db: Db, task: Task) -> None:
    if still_open := open_subtasks(db, task):
        raise Conflict(
            f"{task.key} has open subtasks: {name_keys([each.key for each in still_open])}. "
            "Finish or cancel them first.",
            code="open_subtasks",
        )


def name_keys(keys: list[str]) -> str:
    more = len(keys) - MAX_KEYS_NAMED
    return ", ".join(keys[:MAX_KEYS_NAMED]) + (f" and {more} more" if more > 0 else "")


def lock_relations(tx: Tx, org_id: str) -> None:
    """Two edits that are each harmless could close a cycle together."""
    tx.lock_name(f"relations:{org_id}")


def checked_parent(tx: Tx, actor: Actor, project_id: str, parent_id: str) -> Task:
    parent = visible_task(tx, actor, parent_id, "parent_id")
    if parent.project_id != project_id:
        raise Invalid(f"{parent.key} is in another project.", field="parent_id")
    require_open_parent(tx.lock(Task, parent.id))
    return parent


def require_open_parent(parent: Task) -> None:
    if parent.status in CLOSED:
        raise Conflict(
            f"Its parent {parent.key} is {STATUS_NAMES[parent.status]}. Reopen that first.",
            code="parent_closed",
        )


def checked_blockers(tx: Tx, actor: Actor, wanted: list[str], current: list[str]) -> list[str]:
    """A blocker that is already there may stay, even if this actor can't see it."""
    found = (
        each if each in current else visible_task(tx, actor, each, "blocked_by").id
        for each in wanted
    )
    return list(dict.fromkeys(found))


def save_relations(tx: Tx, task: Task) -> None:
    """Call once `parent_id` or `blocked_by` is written, under `lock_relations`."""
    tx.run(_CLEAR_BLOCKERS, task_id=task.id)
    for blocker_id in task.blocked_by:
        tx.insert(Dependency, org_id=task.org_id, task_id=task.id, blocker_id=blocker_id)
    if _waits_on_itself(tx, task):
        raise Invalid(
            f"That would make {task.key} wait on itself, through its blockers, parent or subtasks.",
            code="dependency_cycle",
        )
    if len([*_generations(tx, task, _PARENTS), *generations_under(tx, task)]) > MAX_DEPTH:
        raise Invalid(f"Subtasks nest at most {MAX_DEPTH} deep.", field="parent_id")


def _waits_on_itself(db: Db, task: Task) -> bool:
    """Each task has a start and an end. It starts after its blockers end and its parent starts,
    and ends after it starts and its subtasks end. A new cycle passes through this task."""
    return _reaches(db, {task.id}, set(), task.id, "start") or _reaches(
        db, set(), {task.id}, task.id, "end"
    )


def _reaches(db: Db, starts: set[str], ends: set[str], goal: str, of: str) -> bool:
    seen_starts, seen_ends = set(starts), set(ends)
    while starts or ends:
        next_starts = ends | {each for each in db.all(_PARENTS, ids=list(starts)) if each}
        next_ends = {*db.all(_BLOCKERS, ids=list(starts)), *db.all(_SUBTASKS, ids=list(ends))}
        if goal in (next_starts if of == "start" else next_ends):
            return True
        starts, ends = next_starts - seen_starts, next_ends - seen_ends
        seen_starts |= starts
        seen_ends |= ends
    return False


def _generations(db: Db, task: Task, step: Statement[Any]) -> Iterator[list[str]]:
    ids = [task.id]
    while ids := db.all(step, ids=ids):
        yield ids
