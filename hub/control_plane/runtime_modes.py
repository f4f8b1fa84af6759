"""How a coding agent's runtime earns live work: an approved workspace, a smoke run, an admin."""

from datetime import timedelta

from sqlalchemy import bindparam, select

from hub.control_plane import access, registry
from hub.control_plane.actors import Actor, system
from hub.control_plane.events import record
from hub.control_plane.notifications import admin_ids, notify
from hub.control_plane.projects import visible_projects
from hub.control_plane.routing.hosts import is_guarded, mode_of, needs_workspace_approval
from hub.control_plane.runs import endings, queue
from hub.control_plane.runs.admission import lock_admission
from hub.control_plane.runs.outages import end_outage
from hub.control_plane.runs.signals import announce_unblocked
from hub.control_plane.tasks.editing import create_task
from hub.control_plane.tasks.moves import move_task
from hub.control_plane.tasks.queries import task_views
from hub.control_plane.tasks.relations import open_subtasks
from hub.errors import Conflict, Forbidden, Invalid
from hub.protocol.hosts import (
    GUARDED_EXECUTORS,
    LiveRequest,
    RuntimeDetail,
    Sharing,
    SmokeRequest,
    SmokeRun,
    WorkspaceApproval,
)
from hub.protocol.tasks import NewTask
from hub.protocol.words import CLOSED, Status
from hub.store.base import Store
from hub.store.statements import sql
from hub.store.tables.agents import Agent, Runtime
from hub.store.tables.runs import Lease
from hub.store.tables.system import Event
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

SWEEP_SECONDS = 15
SMOKE_REQUEST = (
    "This is a smoke run. Answer in one sentence that names one file in your working folder. "
    "Change nothing."
)

_RUN_OUT = sql(select(Runtime.id).where(Runtime.live, Runtime.live_until <= bindparam("now")))
_LAST_LEASE = sql(
    select(Lease).where(Lease.task_id == bindparam("task_id")).order_by(Lease.id.desc()).limit(1)
)


def approve_workspace(tx: Tx, actor: Actor, runtime_id: str, wanted: WorkspaceApproval) -> Runtime:
    """It names the folder, so that an admin never approves another than the one they read."""
    runtime = _in_service(registry.administered(tx, actor, Runtime, runtime_id))
    path = wanted.path.rstrip("/") or "/"
    if path != runtime.approved_workspace:
        had_one = is_guarded(runtime) and not needs_workspace_approval(runtime)
        tx.update(runtime, approved_workspace=path)
        if had_one:
            endings.withdraw_runtime(tx, actor, runtime.id)
        announce_unblocked(tx)
        _record(tx, actor, runtime, "workspace_approved", path=path)
    return runtime


def withdraw_workspace(tx: Tx, actor: Actor, runtime_id: str) -> Runtime:
    """Its runs end at once, and go back to the queue."""
    runtime = registry.administered(tx, actor, Runtime, runtime_id)
    if path := runtime.approved_workspace:
        tx.update(runtime, approved_workspace=None)
        if is_guarded(runtime):
            endings.withdraw_runtime(tx, actor, runtime.id)
        _record(tx, actor, runtime, "workspace_withdrawn", path=path)
    return runtime


def start_smoke_run(tx: Tx, actor: Actor, runtime_id: str, wanted: SmokeRequest) -> Runtime:
    """A reply on a task of its own: the real program and login, in a copy that is thrown away."""
    runtime = _ready_for_smoke(_tended(tx, actor, runtime_id))
    if latest := smoke_run(tx, runtime):
        if latest.state in ("queued", "running"):
            return runtime
        close_smoke_task(tx, runtime, "cancelled")
    projects = [wanted.project_id] if wanted.project_id else _project_ids(tx, actor)
    new = NewTask(
        project_id=projects[0],
        title=f"Smoke run of {runtime.name}"[:500],
        description="Checks that the runtime's program, login and workspace work together. "
        "Nothing is changed, and this task closes by itself when the run has passed.",
        status="in_progress",
    )
    task = create_task(tx, actor, new)
    tx.update(runtime, smoke_task_id=task.id)
    queue.queue_smoke_run(tx, actor, task, runtime, SMOKE_REQUEST)
    return runtime


def smoke_run(db: Db, runtime: Runtime) -> SmokeRun | None:
    """The latest one."""
    if runtime.smoke_task_id is None:
        return None
    task = db.get(Task, runtime.smoke_task_id)
    about = {"task_id": task.id, "task_key": task.key}
    if runtime.smoke_passed_at and runtime.smoke_passed_at >= task.created_at:
        return SmokeRun(state="passed", reason=None, **about)
    if task.lease_id:
        return SmokeRun(state="running", reason=None, **about)
    if queue.queued_runs(db, task):
        return SmokeRun(state="queued", reason=task_views(db, [task])[0].execution.reason, **about)
    lease = db.first(_LAST_LEASE, task_id=task.id)
    reason = (lease and lease.cause) or "It ended without an answer."
    return SmokeRun(state="failed", reason=reason, **about)


def get_runtime(db: Db, actor: Actor, runtime_id: str) -> RuntimeDetail:
    runtime = registry.visible(db, actor, Runtime, runtime_id)
    latest = smoke_run(db, runtime)
    seen = latest and access.may_see_project(db, actor, db.get(Task, latest.task_id).project_id)
    view = registry.runtime_view(db, runtime)
    return RuntimeDetail(**dict(view), smoke_run=latest if seen else None)


def note_reply(tx: Tx, event: Event) -> None:
    lease = tx.lock(Lease, event.data["lease_id"])
    if lease.trigger != "smoke":
        return
    runtime = tx.lock(Runtime, lease.runtime_id)
    if runtime.smoke_task_id == lease.task_id:
        tx.update(runtime, smoke_passed_at=tx.now)
        close_smoke_task(tx, runtime, "done")
        _record(tx, system(runtime.org_id), runtime, "smoke_passed")


def note_revoked(tx: Tx, event: Event) -> None:
    close_smoke_task(tx, tx.lock(Runtime, event.data["runtime_id"]), "cancelled")


def close_smoke_task(tx: Tx, runtime: Runtime, status: Status) -> None:
    """One that somebody has meanwhile made into real work is theirs to close."""
    if runtime.smoke_task_id:
        task = tx.lock(Task, runtime.smoke_task_id)
        if not (task.status in CLOSED or task.needs_review or open_subtasks(tx, task)):
            move_task(tx, system(task.org_id), task, status)


def allow_live_work(tx: Tx, actor: Actor, runtime_id: str, wanted: LiveRequest) -> Runtime:
    runtime = _ready_for_smoke(registry.administered(tx, actor, Runtime, runtime_id))
    if runtime.smoke_passed_at is None:
        raise Conflict(f"{runtime.name} has not passed a smoke run yet.", code="smoke_run_needed")
    until = tx.now + timedelta(seconds=wanted.seconds) if wanted.seconds else None
    tx.update(runtime, live=True, live_until=until)
    announce_unblocked(tx)
    _record(tx, actor, runtime, "went_live", until=until)
    return runtime


def return_to_smoke(tx: Tx, actor: Actor, runtime_id: str) -> Runtime:
    """Runs that have begun go on."""
    runtime = _guarded(_tended(tx, actor, runtime_id))
    if runtime.live:
        end_live_work(tx, actor, runtime)
    return runtime


async def note_ended_periods(store: Store) -> None:
    """The mode changes on time without this. It only tells people, and the audit log."""

    def note(tx: Tx) -> None:
        for runtime_id in tx.all(_RUN_OUT, now=tx.now):
            runtime = tx.lock(Runtime, runtime_id)
            if runtime.live and runtime.live_until and runtime.live_until <= tx.now:
                end_live_work(tx, system(runtime.org_id), runtime)
                if runtime.approval == "approved" and mode_of(runtime, tx.now) == "smoke":
                    text = f"{runtime.name} is back in smoke mode: its time for live work is over."
                    admins, page = admin_ids(tx, runtime.org_id), f"/runtimes/{runtime.id}"
                    notify(tx, runtime.org_id, admins, "runtime.left_live", text, path=page)

    if await store.read(lambda db: db.first(_RUN_OUT, now=db.now)):
        await store.write(note)


def set_sharing(tx: Tx, actor: Actor, runtime_id: str, wanted: Sharing) -> Runtime:
    runtime = _tended(tx, actor, runtime_id)
    registry.require_external(tx.get(Agent, runtime.agent_id))
    if runtime.created_by != actor.id:
        raise Forbidden("Only the person who added a runtime decides whose runs it takes.")
    if runtime.personal == wanted.shared:
        tx.update(runtime, personal=not wanted.shared)
        announce_unblocked(tx)
        _record(tx, actor, runtime, "shared" if wanted.shared else "made_personal")
    return runtime


def resume(tx: Tx, actor: Actor, runtime_id: str) -> Runtime:
    return end_outage(tx, actor, _tended(tx, actor, runtime_id).id)


def _tended(tx: Tx, actor: Actor, runtime_id: str) -> Runtime:
    """Locked, for an admin or the person who added it."""
    runtime = registry.visible(tx, actor, Runtime, runtime_id)
    access.require_member(actor)
    if runtime.created_by != actor.id:
        access.require_admin(actor)
    lock_admission(tx, actor.org_id)
    return tx.lock(Runtime, runtime.id)


def _in_service(runtime: Runtime) -> Runtime:
    if runtime.approval != "approved":
        why = "was revoked" if runtime.approval == "revoked" else "awaits an admin's approval"
        raise Conflict(f"{runtime.name} {why}.", code="not_approved")
    return runtime


def _guarded(runtime: Runtime) -> Runtime:
    if not is_guarded(runtime):
        raise Conflict(
            f"{runtime.name} has no smoke mode. It gets one when it is started with one of these "
            f"executors: {', '.join(GUARDED_EXECUTORS)}.",
            code="no_smoke_mode",
        )
    return runtime


def _ready_for_smoke(runtime: Runtime) -> Runtime:
    if needs_workspace_approval(_guarded(_in_service(runtime))):
        raise Conflict(
            f"An admin must first approve the workspace of {runtime.name}.",
            code="workspace_not_approved",
        )
    return runtime


def _project_ids(db: Db, actor: Actor) -> list[str]:
    if ids := [project.id for project in visible_projects(db, actor)]:
        return ids
    raise Invalid("A smoke run is a task, so create a project first.", field="project_id")


def end_live_work(tx: Tx, actor: Actor, runtime: Runtime) -> None:
    tx.update(runtime, live=False, live_until=None)
    _record(tx, actor, runtime, "left_live")


def _record(tx: Tx, actor: Actor, runtime: Runtime, verb: str, **data: object) -> None:
    record(tx, actor, f"runtime.{verb}", runtime_id=runtime.id, name=runtime.name, **data)
