"""Taking a run's steps.

- A step's effect and the run's progress are written in one transaction, so a crash repeats nothing.
- A step that fails is rolled back alone. Nothing here fails the transaction that it rides in,
  unless the database itself has.
- One transaction takes a bounded number of steps, over all runs. The rest wait in their rows.
"""

import time
from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from typing import Any

import structlog
from pydantic import ValidationError
from pydantic_core import from_json, to_json
from sqlalchemy import bindparam, select

from hub.control_plane.notifications import admin_ids, notify
from hub.errors import HubError, RateLimited, Unavailable, invalid_fields
from hub.orchestration.workflows import catalog, retrying
from hub.orchestration.workflows.plans import steps_in
from hub.orchestration.workflows.registry import STEP_TYPES, Enter, Finish, Outside, Pause
from hub.orchestration.workflows.running import FIXED_COLUMNS, Run
from hub.orchestration.workflows.scope import index_in
from hub.orchestration.workflows.values import MAX_JSON_DEPTH, as_json
from hub.protocol.workflow_format import RunState, Step
from hub.store.statements import sql
from hub.store.tables.tasks import Task
from hub.store.tables.workflows import Workflow, WorkflowRun
from hub.store.transaction import Tx

log = structlog.get_logger()

DUE_TOPIC = "workflows:due"
MAX_STEPS_IN_A_TRANSACTION = 100
MAX_CPU_SECONDS_IN_A_TRANSACTION = 0.25
MAX_STEPS_IN_A_RUN = 2500
MAX_LOG_ENTRIES = 200
MAX_LOGGED_BYTES = 2000
RETRY_SECONDS = (5, 60, 600)
WORK_LEASE = timedelta(seconds=20)
TELL_OF_FAILURES_EVERY = timedelta(days=1)

_BY_ID = select(WorkflowRun).where(WorkflowRun.id == bindparam("id"))
_TASK_OF = sql(select(WorkflowRun.task_id).where(WorkflowRun.id == bindparam("id")))
_LOCKED = sql(_BY_ID.with_for_update(key_share=True))
_SIGNALLED = sql(
    select(WorkflowRun.id, WorkflowRun.turn)
    .where(WorkflowRun.signal == bindparam("name"))
    .order_by(WorkflowRun.id)
)

Call = Callable[[Run, Any], Any]


class Activity:
    """What workflows are doing in one transaction."""

    def __init__(self) -> None:
        self.stack: list[Run] = []
        self.steps = 0
        self._began: float | None = None

    @property
    def is_spent(self) -> bool:
        if self.steps < 2:  # Reading the CPU clock is a system call, and most runs end by now.
            return False
        self._began = self._began or time.thread_time()
        return self.steps >= MAX_STEPS_IN_A_TRANSACTION or (
            self.steps > 3 and time.thread_time() - self._began > MAX_CPU_SECONDS_IN_A_TRANSACTION
        )


def activity(tx: Tx) -> Activity:
    found: Activity = tx.memo.get(Activity) or tx.memo.setdefault(Activity, Activity())
    return found


def locked_row(tx: Tx, run_id: str) -> WorkflowRun | None:
    """Locks the run's task first, as the commands that cancel runs do."""
    if not tx.is_sqlite and (task_id := tx.first(_TASK_OF, id=run_id)):
        tx.find_locked(Task, task_id)
    return tx.first(_LOCKED, id=run_id)


def revive(tx: Tx, row: WorkflowRun) -> Run:
    plan = catalog.pinned_plan(tx, row.org_id, row.workflow_id, row.version_id)
    fixed = {name: getattr(row, name) for name in FIXED_COLUMNS}
    return Run(tx, plan, **fixed, turn=row.turn, progress=row.progress, log=row.log, row=row)


def resume(tx: Tx, run_id: str, turn: int, output: Any) -> bool:
    """Finishes a paused step with `output`. False if the run no longer waits at that turn."""
    row = locked_row(tx, run_id)
    if row is None or row.turn != turn or row.ended_at or "memo" not in row.progress:
        return False
    advance(revive(tx, row), first=lambda run, step: output)
    return True


def signal(tx: Tx, name: str, output: Any) -> None:
    for run_id, turn in tx.all(_SIGNALLED, name=name):
        resume(tx, run_id, turn, output)


def advance(run: Run, *, first: Call | None = None, worker: bool = False) -> Outside | None:
    """Takes steps until the run ends or must wait, and saves it.

    `first` stands in for the current step's function. Only a worker is handed outside work.
    """
    now = activity(run.tx)
    now.stack.append(run)
    try:
        while step := _current(run):
            if run.dry and now.is_spent:
                end(run, "succeeded", "A dry run stops here; a real one would go on.")
                return None
            if first is None and not run.dry:
                if catalog.is_held(run.tx, run.org_id, run.plan):
                    heard = run.row.signal if run.row and run.memo is not None else None
                    why = "Automation is off for the organization."
                    run.save(state="held", reason=why, signal=heard)
                    return None
                if now.is_spent:
                    defer(run)
                    return None
            now.steps += 1
            stop, first = _take(run, step, first, worker), None
            if stop:
                return stop if isinstance(stop, Outside) else None
        failed = run.progress.get("failed_items")
        end(run, "failed" if failed else "succeeded", failed and f"{failed} of its items failed.")
        return None
    finally:
        now.stack.pop()


def defer(run: Run) -> None:
    run.save(state="ready", due_at=run.tx.now)
    run.tx.announce(DUE_TOPIC)


def end(run: Run, state: RunState, reason: str | None = None) -> None:
    kept = ("output", "outputs", "failed_at") if run.progress.get("failed_at") else ("output",)
    run.progress = {name: run.progress.get(name) for name in kept}
    run.save(state=state, reason=reason, ended_at=run.tx.now)
    if state == "failed" and not run.dry:
        _tell_of_failure(run)


def abandon(tx: Tx, row: WorkflowRun, why: str, state: RunState = "cancelled") -> None:
    """Ends a locked run from outside, without reading its workflow."""
    tx.update(row, state=state, reason=why, due_at=None, signal=None, ended_at=tx.now)


def _current(run: Run) -> Step | None:
    """The step to take next, after leaving any block that is finished."""
    while True:
        frame = run.frames[-1]
        block = run.plan.blocks[frame["block"]]
        if frame["at"] < len(block):
            return block[int(frame["at"])]
        if len(run.frames) == 1:
            if retrying.take_up_next(run):
                continue
            return None
        if "items" in frame and frame["index"] + 1 < len(frame["items"]):
            frame.update(index=frame["index"] + 1, at=0)
            # So that one item never sees what a step gave for the item before.
            for step in steps_in(block):
                run.outputs.pop(step.id, None)
        else:
            run.frames.pop()


def _take(run: Run, step: Step, call: Call | None, worker: bool) -> Outside | bool:
    """True, or the work to do, if the run stops here and is saved."""
    tx, kind = run.tx, STEP_TYPES[step.type]
    is_new = "entry" not in run.progress
    if is_new:
        run.turn += 1
        if run.turn > MAX_STEPS_IN_A_RUN:
            end(run, "failed", f"A run may take at most {MAX_STEPS_IN_A_RUN:,} steps.")
            return True
        run.progress["entry"] = {"step": step.id, "began": tx.now.isoformat()}
        if loops := [frame for frame in run.frames if "items" in frame]:
            run.progress["entry"]["item"] = index_in(loops[-1])
    run.given, row = None, run.row
    try:
        if call is None and run.memo is None and not run.holds(step.only_if):
            _close(run, step, "skipped")
            return False
        with tx.savepoint() if kind.uses_store else nullcontext():
            outcome = (call or kind.function)(run, step)
            if not isinstance(outcome, Pause | Outside | Enter | Finish):
                outcome = as_json(outcome)
    except Exception as error:
        if tx.is_lost(error):
            raise
        run.row = row
        return _fail(run, step, error)

    if isinstance(outcome, Pause | Outside):
        return _suspend(run, step, outcome, worker)
    if isinstance(outcome, Finish):
        _close(run, step, "succeeded", outcome.output)
        run.progress["output"] = outcome.output
        del run.frames[1:]
        run.frames[0]["at"] = len(run.plan.file.steps)
    elif isinstance(outcome, Enter):
        _close(run, step, "succeeded", outcome.output)
        frame = {"block": f"{step.id}.{outcome.block}", "at": 0}
        if outcome.items is None:
            run.frames.append(frame)
        elif outcome.items:
            run.frames.append(frame | {"items": outcome.items, "index": 0})
    else:
        _close(run, step, "succeeded", outcome)
    return False


def _suspend(run: Run, step: Step, outcome: Pause | Outside, worker: bool) -> Outside | bool:
    _note_input(run)
    if run.dry:
        why = outcome.reason if isinstance(outcome, Pause) else "It calls a service outside hub."
        if isinstance(outcome, Pause) and step.type == "wait":
            _close(run, step, "skipped", note=f"A real run would wait here. {why}")
            return False
        _close(run, step, "skipped", note=f"A dry run stops here. {why}")
        end(run, "succeeded")
    elif isinstance(outcome, Pause):
        run.progress["memo"] = as_json(outcome.memo)
        run.save(
            state="waiting", due_at=outcome.until, signal=outcome.signal, reason=outcome.reason
        )
    elif worker:
        run.progress.pop("memo", None)
        run.turn += 1  # Fences off a worker whose lease ran out.
        run.save(state="working", due_at=run.tx.now + WORK_LEASE)
        return outcome
    else:
        defer(run)
    return True


def _fail(run: Run, step: Step, error: Exception) -> bool:
    why = explain(error)
    attempts = run.progress["entry"].get("retries", 0)
    may_pass = isinstance(error, Unavailable | RateLimited) or not isinstance(
        error, HubError | ValidationError
    )
    if may_pass and attempts < len(RETRY_SECONDS) and not run.dry:
        run.progress["entry"]["retries"] = attempts + 1
        _note_input(run)
        seconds = max(RETRY_SECONDS[attempts], min(getattr(error, "retry_after", 0), 3600))
        run.save(due_at=run.tx.now + timedelta(seconds=seconds), reason=f"Will try again: {why}")
        return True
    _close(run, step, "failed", note=why)
    retrying.note_failure(run)
    while len(run.frames) > 1 and "items" not in run.frames[-1]:
        run.frames.pop()
    if len(run.frames) == 1:
        end(run, "failed", f"{step.id}: {why}")
        return True
    loop = run.frames[-1]
    loop["at"] = len(run.plan.blocks[loop["block"]])
    run.outputs[loop["block"].partition(".")[0]]["failed"] += 1
    run.progress["failed_items"] = run.progress.get("failed_items", 0) + 1
    return False


def explain(error: Exception) -> str:
    if isinstance(error, ValidationError):
        error = invalid_fields(error)
    if isinstance(error, HubError):
        return error.detail[:MAX_LOGGED_BYTES]
    log.error("workflow_step_crashed", exc_info=error)
    return f"An unexpected {type(error).__name__}. The hub's log has the details."


def _note_input(run: Run) -> None:
    if run.given is not None:
        run.progress["entry"]["input"] = _clipped(run.given)


def _close(run: Run, step: Step, state: str, output: Any = None, note: str | None = None) -> None:
    _note_input(run)
    run.progress.pop("memo", None)
    entry = run.progress.pop("entry") | {"state": state, "ended": run.tx.now.isoformat()}
    if output is not None:
        entry["output"] = _clipped(output)
    if note:
        entry["note"] = note
    if len(run.log) < MAX_LOG_ENTRIES * (2 if state == "failed" else 1):
        run.log.append(entry)
    run.outputs[step.id] = output
    run.frames[-1]["at"] += 1


def _clipped(value: Any) -> Any:
    text = to_json(value, inf_nan_mode="null", fallback=str)
    if len(text) > MAX_LOGGED_BYTES or text.count(b"[") + text.count(b"{") > 3 * MAX_JSON_DEPTH:
        return text[:MAX_LOGGED_BYTES].decode(errors="ignore") + "…"
    return from_json(text)


def _tell_of_failure(run: Run) -> None:
    tx = run.tx
    workflow = tx.find(Workflow, run.workflow_id)
    if workflow is None or (
        workflow.failure_told_at and tx.now - workflow.failure_told_at < TELL_OF_FAILURES_EVERY
    ):
        return
    tx.update(workflow, failure_told_at=tx.now)
    text = f"The workflow {run.plan.file.title} failed."
    path = f"/automations/runs/{run.id}"
    notify(tx, run.org_id, admin_ids(tx, run.org_id), "workflow_failed", text, path=path)
