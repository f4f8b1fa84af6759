"""Who may see and change what. Every id that a caller supplies is looked up through here.

Owners and admins see every project. Others see the open ones and the private ones they belong to.
What a caller may not see is reported as missing.
"""

import re
from typing import Any, TypeVar

from sqlalchemy import Boolean, Select, and_, bindparam, exists, or_, select

from hub.control_plane.actors import Actor
from hub.errors import Forbidden, NotFound
from hub.store.schema import OrgRow
from hub.store.statements import sql
from hub.store.tables.people import Project, ProjectMember
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

Model = TypeVar("Model", bound=OrgRow)

_TASK_KEY = re.compile(r"([A-Za-z]\w*)-([0-9]{1,15})")

VISIBLE_PROJECT_IDS: Select[str] = (
    select(Project.id)
    .where(
        Project.org_id == bindparam("org_id"),
        or_(
            bindparam("sees_all", type_=Boolean),
            Project.id == bindparam("only_project"),
            and_(
                bindparam("sees_open", type_=Boolean),
                or_(
                    ~Project.private,
                    exists().where(
                        ProjectMember.project_id == Project.id,
                        ProjectMember.person_id == bindparam("viewer_id"),
                    ),
                ),
            ),
        ),
    )
    .correlate(None)
)
"""For use in `column.in_(…)`, with the parameters that `viewer` gives."""

_PROJECT_IF_VISIBLE = sql(VISIBLE_PROJECT_IDS.where(Project.id == bindparam("project_id")))
_PROJECT_ROLE = sql(
    select(ProjectMember.role).where(
        ProjectMember.project_id == bindparam("project_id"),
        ProjectMember.person_id == bindparam("person_id"),
    )
)
_PROJECT_BY_KEY = sql(
    select(Project).where(Project.org_id == bindparam("org_id"), Project.key == bindparam("key"))
)
_TASK_ID_BY_KEY = sql(
    select(Task.id)
    .join(Project, Project.id == Task.project_id)
    .where(
        Project.org_id == bindparam("org_id"),
        Project.key == bindparam("key"),
        Task.number == bindparam("number"),
    )
)


def viewer(actor: Actor) -> dict[str, Any]:
    return {
        "org_id": actor.org_id,
        "viewer_id": actor.id,
        "sees_all": _sees_all(actor),
        "sees_open": actor.kind == "person",
        "only_project": actor.only_project,
    }


def _sees_all(actor: Actor) -> bool:
    return actor.is_admin or actor.kind == "system"


def require_admin(actor: Actor) -> None:
    if not actor.is_admin:
        raise Forbidden("Only an owner or an admin can do this.", code="admin_only")


def require_member(actor: Actor) -> None:
    if not actor.may_write:
        raise Forbidden("Viewers can't make changes. Ask an admin for the member role.")


def missing(noun: str, field: str | None = None) -> NotFound:
    return NotFound(f"There is no such {noun}, or you may not see it.", field=field)


def owned(db: Db, actor: Actor, model: type[Model], row_id: str, field: str | None = None) -> Model:
    """A row of the actor's organization. It says nothing about projects."""
    row = db.find(model, row_id)
    if row is None or row.org_id != actor.org_id:
        raise missing(re.sub(r"\B(?=[A-Z])", " ", model.__name__).lower(), field)
    return row


def may_see_project(db: Db, actor: Actor, project_id: str) -> bool:
    return db.first(_PROJECT_IF_VISIBLE, project_id=project_id, **viewer(actor)) is not None


def project_by_key(db: Db, org_id: str, key: str) -> Project | None:
    return db.first(_PROJECT_BY_KEY, org_id=org_id, key=key.upper())


def visible_project(db: Db, actor: Actor, id_or_key: str) -> Project:
    project = db.find(Project, id_or_key) or project_by_key(db, actor.org_id, id_or_key)
    if (
        project is None
        or project.org_id != actor.org_id
        or not (_sees_all(actor) or may_see_project(db, actor, project.id))
    ):
        raise missing("project", "project_id")
    return project


def project_to_add_to(tx: Tx, actor: Actor, id_or_key: str) -> Project:
    """Locks the project, whose row numbers its tasks."""
    tx.find_locked(Project, id_or_key)
    project = visible_project(tx, actor, id_or_key)
    require_member(actor)
    return tx.lock(Project, project.id)


def is_project_admin(db: Db, actor: Actor, project_id: str) -> bool:
    return actor.is_admin or (
        actor.may_write
        and db.first(_PROJECT_ROLE, project_id=project_id, person_id=actor.id) == "admin"
    )


def administered_project(db: Db, actor: Actor, id_or_key: str) -> Project:
    project = visible_project(db, actor, id_or_key)
    if not is_project_admin(db, actor, project.id):
        raise Forbidden("Only an admin of this project can do this.", code="admin_only")
    return project


def visible_task(db: Db, actor: Actor, id_or_key: str, field: str | None = None) -> Task:
    return _if_visible(db, actor, db.find(Task, _task_id(db, actor, id_or_key)), field)


def editable_task(tx: Tx, actor: Actor, id_or_key: str, *, or_deleted: bool = False) -> Task:
    """Locks the task. Whoever may edit a task may also comment on it and review it."""
    found = tx.find_locked(Task, _task_id(tx, actor, id_or_key))
    task = _if_visible(tx, actor, found, None, or_deleted)
    require_member(actor)
    return task


def _task_id(db: Db, actor: Actor, id_or_key: str) -> str:
    key = _TASK_KEY.fullmatch(id_or_key)
    if key is None:
        return id_or_key
    return (
        db.first(_TASK_ID_BY_KEY, org_id=actor.org_id, key=key[1].upper(), number=int(key[2])) or ""
    )


def _if_visible(
    db: Db, actor: Actor, task: Task | None, field: str | None, or_deleted: bool = False
) -> Task:
    if (
        task is None
        or task.org_id != actor.org_id
        or not (_sees_all(actor) or may_see_project(db, actor, task.project_id))
    ):
        raise missing("task", field)
    # Automation still sees it, to finish reacting to its cancellation.
    if task.deleted_at and not or_deleted and actor.kind != "system":
        raise NotFound(
            f"{task.key} was deleted. It can be restored from the trash, under Archive.",
            code="task_deleted",
            field=field,
        )
    return task
