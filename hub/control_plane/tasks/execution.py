"""The one place that derives what automation is doing with a task, and why it waits.

Nothing is stored: much of the answer, such as who is online, changes without the task.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from sqlalchemy import bindparam, select

from hub.control_plane.routing.gates import Need
from hub.control_plane.routing.workforce import Workforce
from hub.control_plane.runs.admission import Gate, Gates
from hub.control_plane.runs.breaker import BREAKER_REASONS
from hub.control_plane.runs.queue import pinned_runtime, rank_of
from hub.control_plane.runs.startable import HAS_OPEN_BLOCKER, HAS_OPEN_SUBTASK, PARENT_NOT_STARTED
from hub.control_plane.runs.verdicts import AUTOMATION_OFF
from hub.control_plane.tasks.instructions import on_older_instructions
from hub.control_plane.tasks.relations import name_keys, open_blockers_by_task, open_subtasks
from hub.protocol.tasks import Execution
from hub.protocol.words import CLOSED, Halt
from hub.store.statements import among, sql
from hub.store.tables.people import Organization
from hub.store.tables.runs import Lease, QueuedRun
from hub.store.tables.tasks import Task
from hub.store.transaction import Db

_RESTART = "Move it to In progress to start it again."
_HALTS: dict[Halt, str] = {
    "failed": f"The last run failed; the thread has the cause. {_RESTART}",
    "expired": f"Its runtime kept going silent. Check that host. {_RESTART}",
    "stopped": f"Someone stopped it. {_RESTART}",
    "over_allowance": f"The last run spent more than its allowance, and was stopped. {_RESTART}",
    "revoked": "Its agent was revoked. Assign another agent.",
}

_LEASES = sql(select(Lease).where(among(Lease.id, "ids")))
_KEYS = sql(select(Task.id, Task.key).where(among(Task.id, "ids")))
_QUEUED = sql(
    select(
        Task.id,
        QueuedRun,
        HAS_OPEN_BLOCKER,
        PARENT_NOT_STARTED,
        HAS_OPEN_SUBTASK,
    ).where(QueuedRun.task_id == Task.id, among(QueuedRun.task_id, "ids"))
)
_WAITS = sql(
    select(HAS_OPEN_BLOCKER, PARENT_NOT_STARTED, HAS_OPEN_SUBTASK, Task.id).where(
        Task.id == bindparam("task_id")
    )
)

_IN_QUEUE = Execution(state="queued", code="in_queue", reason="Waiting for a runtime to claim it.")

_GateOf = Callable[[str, str | None], Gate]


class _Around:
    """What the tasks' reasons mention. Each kind is read once for them all, if any needs it."""

    def __init__(self, db: Db, tasks: Sequence[Task]) -> None:
        self._db, self._tasks = db, list(tasks)

    @cached_property
    def blockers(self) -> dict[str, list[str]]:
        return open_blockers_by_task(self._db, self._tasks)

    @cached_property
    def subtasks(self) -> dict[str | None, list[str]]:
        keys = defaultdict(list)
        for each in open_subtasks(self._db, *self._tasks):
            keys[each.parent_id].append(each.key)
        return keys

    @cached_property
    def parent_keys(self) -> dict[str, str]:
        return dict(self._db.all(_KEYS, ids=[e.parent_id for e in self._tasks if e.parent_id]))

    @cached_property
    def automation_enabled(self) -> bool:
        return self._db.get(Organization, self._tasks[0].org_id).automation_enabled


def leases_of(db: Db, tasks: Sequence[Task]) -> dict[str, Lease]:
    """Those that are live, by id."""
    ids = [each for task in tasks for each in (task.lease_id, task.review_lease_id) if each]
    return {lease.id: lease for lease in db.all(_LEASES, ids=ids)}


def execution_states(
    db: Db, tasks: Sequence[Task], leases: dict[str, Lease] | None = None
) -> list[Execution]:
    """`leases` is for a caller that has `leases_of` them already."""
    if leases is None:
        leases = leases_of(db, tasks) if any(task.lease_id for task in tasks) else {}
    around = _Around(db, tasks)
    queued: dict[str, list[_Queued]] = {}
    queued_rows = partial(db.all, _QUEUED, ids=[task.id for task in tasks if not task.lease_id])
    match tasks:
        case [only] if only.agent_id and not only.lease_id and only.status not in CLOSED:
            db.read_ahead(queued_rows, partial(Gate, db, only.agent_id, only.runtime_id))
    for row in queued_rows():
        queued.setdefault(row[0], []).append(_Queued(*row[1:]))
    agent_ids = {id: {each.run.agent_id for each in runs} for id, runs in queued.items()}
    together = Gates(db, {each for ids in agent_ids.values() for each in ids if each})
    gates: _GateOf = together.of if len(queued) > 1 else partial(Gate, db)
    workforce = Workforce(db, tasks[0].org_id if tasks else "")
    workforce.expect([task for task in tasks if None in agent_ids.get(task.id, ())])

    def state_of(task: Task) -> Execution:
        if task.lease_id and not task.waiting_on:
            return _running(task, leases[task.lease_id])
        if on_the_task := _held_on_the_task(task):
            return on_the_task
        if task.id in queued:
            return _waiting(around, task, queued[task.id], gates, workforce)
        return _at_rest(around, task)

    return [state_of(task) for task in tasks]


def held_back(db: Db, task: Task) -> Execution | None:
    """What would keep this task's work waiting once it is In progress, whoever is free."""
    if task.breaker and task.status == "in_progress":
        return _held_on_the_task(task)
    return _on_other_tasks(_Around(db, [task]), task, *db.one(_WAITS, task_id=task.id)[:3])


def _held_on_the_task(task: Task) -> Execution | None:
    if task.review_lease_id:
        return Execution(state="reviewing")
    if task.breaker and task.status not in CLOSED:
        reason = BREAKER_REASONS[task.breaker]
        return Execution(state="paused", code=f"breaker_{task.breaker}", reason=reason)
    if task.waiting_on:
        return Execution(
            state="waiting_on_user" if task.waiting_on == "user" else "waiting_on_orchestrator",
            code="question" if task.question_id else "escalated",
            reason=task.waiting_reason,
        )
    return None


class _Queued(NamedTuple):
    run: QueuedRun
    blocked: bool
    parent_not_started: bool
    has_open_subtasks: bool


def _running(task: Task, lease: Lease) -> Execution:
    if lease.run_kind == "reply":
        return Execution(state="running", code="replying", reason="An agent is writing a reply.")
    if on_older_instructions(lease, task):
        reason = "The instructions changed after this run began. Reload to give it the new ones."
        return Execution(state="needs_reload", code="instructions_changed", reason=reason)
    return Execution(state="running")


def _waiting(
    around: _Around, task: Task, runs: list[_Queued], gates: _GateOf, workforce: Workforce
) -> Execution:
    run, *waits = max(runs, key=lambda each: each.run.kind == "work")
    if run.kind == "work" and (on_others := _on_other_tasks(around, task, *waits)):
        return on_others
    if run.agent_id is None:
        return workforce.why_waiting(task, (rank_of(task), run.id)) or _IN_QUEUE
    need = Need.of_run(run, task)
    is_bound = run.runtime_id and not run.routed_since
    runtime_id = run.runtime_id if is_bound else pinned_runtime(task, run.agent_id)
    held_up = gates(run.agent_id, runtime_id).refusal(need)
    if run.kind == "review":
        reason = "Waiting for the orchestrator's review. A person may decide at any time."
        reason += f" {held_up.reason}" if held_up else ""
        return Execution(state="awaiting_review", code="review_queued", reason=reason)
    return held_up or _IN_QUEUE


def _on_other_tasks(
    around: _Around, task: Task, blocked: bool, parent_not_started: bool, has_open_subtasks: bool
) -> Execution | None:
    if blocked:
        keys = around.blockers[task.id]
        code, reason = (
            "blocked",
            f"Blocked by {name_keys(keys)}. It starts when the last one closes.",
        )
    elif parent_not_started and task.parent_id:
        parent = around.parent_keys[task.parent_id]
        code, reason = (
            "parent_not_started",
            f"It starts when its parent {parent} is In progress.",
        )
    elif has_open_subtasks:
        keys = around.subtasks[task.id]
        code, reason = "open_subtasks", f"It starts when its subtasks close: {name_keys(keys)}."
        if task.status != "in_progress":
            reason += " Move it to In progress to start them."
    else:
        return None
    return Execution(state="waiting_on_dependency", code=code, reason=reason)


def _at_rest(around: _Around, task: Task) -> Execution:
    if task.status == "in_review":
        reason = "Waiting for a person to accept or return it."
        return Execution(state="awaiting_review", code="awaiting_review", reason=reason)
    if task.status in CLOSED or not (task.agent_id or task.automatic):
        return Execution(state="idle")
    if task.halt:
        return Execution(state="idle", code=task.halt, reason=_HALTS[task.halt])
    if task.status == "backlog":
        reason = "Work in Backlog doesn't start. Move it to To do when it is ready."
        return Execution(state="idle", code="in_backlog", reason=reason)
    if not around.automation_enabled:
        return AUTOMATION_OFF
    route = "To do and back" if task.status == "in_progress" else "In progress"
    return Execution(state="idle", code="not_started", reason=f"Move it to {route} to start it.")
