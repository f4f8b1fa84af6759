"""A leased task's parent, subtasks and attached files, sanitized like a claim."""

from sqlalchemy import bindparam, select

from hub.control_plane.actors import Worker
from hub.control_plane.files.attachments import attached_files
from hub.control_plane.files.reach import is_enabled
from hub.control_plane.runs.leases import held_lease
from hub.protocol.surroundings import (
    MAX_LISTED_SUBTASKS,
    MAX_PARENT_CHARS,
    ListedFile,
    ListedSubtask,
    Surroundings,
)
from hub.safety.sanitizer import sanitize
from hub.store.statements import sql
from hub.store.tables.agents import Agent
from hub.store.tables.tasks import Task
from hub.store.transaction import Db

_SUBTASKS = sql(
    select(Task)
    .where(Task.parent_id == bindparam("task_id"), Task.deleted_at.is_(None))
    .order_by(Task.number)
)


def surroundings_of(db: Db, worker: Worker, lease_id: str) -> Surroundings:
    _, task = held_lease(db, worker, lease_id)
    parent = db.get(Task, task.parent_id) if task.parent_id else None
    subtasks: list[Task] = db.all(_SUBTASKS, task_id=task.id)
    listed = subtasks[:MAX_LISTED_SUBTASKS]
    keys = {each.id: each.key for each in subtasks}
    agent_ids = {each.agent_id for each in listed if each.agent_id}
    handles = {each: f"@{db.get(Agent, each).handle}" for each in agent_ids}
    files = attached_files(db, task.id) if is_enabled(db, worker.org_id) else []
    return Surroundings(
        parent=f"{parent.key}: {sanitize(parent.title).text}" if parent else None,
        parent_description=_opening_of(parent.description) if parent else "",
        subtasks=[
            ListedSubtask(
                key=each.key,
                title=sanitize(each.title).text,
                status=each.status,
                agent=handles.get(each.agent_id or ""),
                waits_for=[keys[blocker] for blocker in each.blocked_by if blocker in keys],
            )
            for each in listed
        ],
        subtasks_omitted=len(subtasks) - len(listed),
        files=[
            ListedFile(id=f.id, name=sanitize(f.name).text, version=f.version, size=f.size)
            for f in files
        ],
    )


def _opening_of(description: str) -> str:
    text = sanitize(description).text
    return text[:MAX_PARENT_CHARS] + " […]" * (len(text) > MAX_PARENT_CHARS)
