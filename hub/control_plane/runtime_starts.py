"""What a bridge says of itself when it starts, and what it is told."""

from hub.control_plane.actors import Worker
from hub.control_plane.events import before_and_after, record
from hub.control_plane.notifications import WORKSPACE_LISTED, admin_ids, notify
from hub.control_plane.routing.hosts import (
    Host,
    incompatibility,
    is_guarded,
    is_paused,
    needs_workspace_approval,
)
from hub.control_plane.runs.admission import lock_admission
from hub.control_plane.runs.endings import withdraw_runtime
from hub.control_plane.runs.signals import announce_unblocked
from hub.control_plane.runtime_modes import close_smoke_task, end_live_work
from hub.errors import Conflict
from hub.protocol.hosts import GUARDED_EXECUTORS, Greeting, Hello
from hub.protocol.runtime import ClaimRequest
from hub.safety.redaction import redact
from hub.store.tables.agents import Runtime
from hub.store.transaction import Db, RaiseAfterCommit, Tx


def greet(tx: Tx, worker: Worker, hello: Hello) -> Greeting:
    lock_admission(tx, worker.org_id)
    runtime = tx.lock(Runtime, worker.runtime_id)
    said = hello.model_dump()
    said["sandbox_problem"] = hello.sandbox_problem and redact(hello.sandbox_problem)
    if changes := {name: value for name, value in said.items() if getattr(runtime, name) != value}:
        history = before_and_after(runtime, changes)
        lost_sandbox = runtime.sandboxed and not hello.sandboxed
        tx.update(runtime, **changes)
        if is_guarded(runtime) and changes.keys() & {"executor", "workspace"}:
            # Or it would take its earlier leases up again, past the gate.
            withdraw_runtime(tx, worker.actor, runtime.id)
        if is_guarded(runtime) and runtime.executor != runtime.vetted_executor:
            _start_in_smoke_mode(tx, runtime)
        if lost_sandbox and is_guarded(runtime) and runtime.live:
            _leave_live_work(tx, worker, runtime)
        if "workspace" in changes and needs_workspace_approval(runtime):
            text = f"{runtime.name}, a runtime of {worker.actor.name}, has a workspace to approve."
            admins, page = admin_ids(tx, worker.org_id), f"/runtimes/{runtime.id}"
            notify(tx, worker.org_id, admins, WORKSPACE_LISTED, text, path=page)
        announce_unblocked(tx)
        about = {"runtime_id": runtime.id, "name": runtime.name, "changes": history}
        record(tx, worker.actor, "runtime.described", **about)
    if remedy := incompatibility(runtime):
        raise RaiseAfterCommit(Conflict(f"{runtime.name} {remedy}", code="runtime_incompatible"))
    return standing(tx, worker)


def standing(db: Db, worker: Worker) -> Greeting:
    runtime = db.get(Runtime, worker.runtime_id)
    refusal = Host(runtime, db.now).refusal(runtime.created_by)
    waiting = f"{runtime.name} {refusal[1]}" if refusal else None
    return Greeting(waiting=waiting, paused=is_paused(runtime, db.now))


def require_same_bridge(db: Db, worker: Worker, request: ClaimRequest) -> None:
    """The gate goes by the latest start, which another bridge with this token must not ride on."""
    if request.executor is None:
        return
    runtime = db.get(Runtime, worker.runtime_id)
    differs = (request.executor, request.workspace) != (runtime.executor, runtime.workspace)
    if differs and (is_guarded(runtime) or request.executor in GUARDED_EXECUTORS):
        raise Conflict(
            "Another bridge has started with this runtime's token, and another executor or "
            "workspace. Give each bridge a runtime of its own.",
            code="bridge_replaced",
        )


def _leave_live_work(tx: Tx, worker: Worker, runtime: Runtime) -> None:
    """An admin allowed it with a sandbox. Without one, an agent's code has the host's rights."""
    withdraw_runtime(tx, worker.actor, runtime.id)
    end_live_work(tx, worker.actor, runtime)
    text = f"{runtime.name} has lost its sandbox, so it is back in smoke mode."
    admins, page = admin_ids(tx, worker.org_id), f"/runtimes/{runtime.id}"
    notify(tx, worker.org_id, admins, "runtime.sandbox_lost", text, path=page)


def _start_in_smoke_mode(tx: Tx, runtime: Runtime) -> None:
    """What an admin allowed for one program does not carry over to another."""
    close_smoke_task(tx, runtime, "cancelled")
    tx.update(
        runtime,
        vetted_executor=runtime.executor,
        smoke_task_id=None,
        smoke_passed_at=None,
        live=False,
        live_until=None,
    )
