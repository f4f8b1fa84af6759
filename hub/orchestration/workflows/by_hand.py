"""Runs that a person starts: with a button, or as a dry run that is rolled back."""

from typing import Any

from sqlalchemy import bindparam, select

from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.events import actor_of, record
from hub.errors import Conflict, Invalid
from hub.orchestration.workflows import catalog, runner, triggers
from hub.orchestration.workflows.events import EVENTS
from hub.orchestration.workflows.managing import current_plan, find_workflow
from hub.orchestration.workflows.monitoring import get_run
from hub.orchestration.workflows.plans import plan_of, unknown
from hub.orchestration.workflows.running import Run
from hub.orchestration.workflows.values import as_json, as_source
from hub.protocol.workflow_format import ButtonTrigger, EventTrigger, Trigger
from hub.protocol.workflows import DryRun, DryRunResult, Press, StepLog, WorkflowRunView
from hub.store.schema import new_id
from hub.store.statements import sql
from hub.store.tables.system import Event
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

_LAST_EVENT = sql(
    select(Event)
    .where(Event.task_id == bindparam("task_id"), Event.kind == bindparam("kind"))
    .order_by(Event.id.desc())
    .limit(1)
)


def _may_press(actor: Actor, button: ButtonTrigger) -> bool:
    return actor.is_admin or (actor.may_write and button.who == "members")


def task_buttons(db: Db, actor: Actor) -> list[tuple[str, ButtonTrigger]]:
    """With the name of each one's workflow."""
    return [
        (entry.plan.file.name, trigger)
        for entry in catalog.catalog_of(db, actor.org_id).entries.values()
        for trigger in entry.triggers_on.values()
        if isinstance(trigger, ButtonTrigger) and trigger.on_task and _may_press(actor, trigger)
    ]


def press(tx: Tx, actor: Actor, name: str, trigger_id: str, asked: Press) -> WorkflowRunView:
    access.require_member(actor)
    workflow = find_workflow(tx, actor, name)
    entry = catalog.entry_of(workflow, current_plan(tx, workflow))
    button = entry.plan.triggers.get(trigger_id)
    if not isinstance(button, ButtonTrigger):
        raise access.missing("button")
    if not _may_press(actor, button):
        access.require_admin(actor)
    if trigger_id not in entry.triggers_on:
        raise Conflict("This button is switched off.", code="trigger_off")
    if button.on_task != bool(asked.task_id):
        needs = "needs a task" if button.on_task else "takes no task"
        raise Invalid(f"This button {needs}.", field="task_id")
    task = access.editable_task(tx, actor, asked.task_id) if asked.task_id else None
    origin = triggers.origin_of(tx, actor, "button", {}, input=as_json(asked.input))
    run = _run_on(tx, entry, trigger_id, origin, task)
    if not run.holds(button.filter):
        raise Conflict(f"{button.label} applies only when `{button.filter}`.", code="no_match")
    record(tx, actor, "workflow.started", task, name=workflow.name, label=button.label)
    triggers.start(run)
    return get_run(tx, actor, run.id)


class _Tried(Exception):
    """Rolls a dry run back."""


def dry_run(tx: Tx, actor: Actor, name: str, asked: DryRun) -> DryRunResult:
    """The steps really run, rules and all, and then everything they did is undone."""
    access.require_admin(actor)
    workflow = find_workflow(tx, actor, name)
    plan = plan_of(as_source(asked.file)) if asked.file else current_plan(tx, workflow)
    trigger = plan.triggers.get(asked.trigger or plan.file.triggers[0].id)
    if trigger is None:
        raise unknown("trigger", asked.trigger or "", plan.triggers)
    task = access.editable_task(tx, actor, asked.task_id) if asked.task_id else None
    origin = _likely_origin(tx, actor, trigger, task) | {"input": as_json(asked.input)}
    if asked.event_data is not None:
        origin["event"]["data"] = as_json(asked.event_data)
    hint = ""
    if isinstance(trigger, EventTrigger) and not origin["event"]["data"] and EVENTS[trigger.event]:
        hint = (
            f" There was no {trigger.event} to replay, so give its data: {EVENTS[trigger.event]}."
        )
    run = _run_on(tx, catalog.entry_of(workflow, plan), trigger.id, origin, task)
    run.dry, run.id = True, new_id()
    try:
        matches, problem = run.holds(getattr(trigger, "filter", None)), None
    except Invalid as error:
        matches, problem = False, error.detail + hint
    try:
        with tx.savepoint():
            runner.advance(run)
            assert run.row
            result = DryRunResult(
                trigger_id=trigger.id,
                filter_matches=matches,
                filter_problem=problem,
                succeeded=run.row.state == "succeeded",
                reason=f"{run.row.reason}{hint}" if run.row.state == "failed" else run.row.reason,
                output=run.progress.get("output"),
                steps=[StepLog(**each) for each in run.log],
            )
            raise _Tried
    except _Tried:
        return result


def _likely_origin(tx: Tx, actor: Actor, trigger: Trigger, task: Task | None) -> dict[str, Any]:
    """For an event trigger, the task's latest event of that kind, if it has had one."""
    if not isinstance(trigger, EventTrigger):
        now = tx.now.isoformat()
        data: dict[str, Any] = {
            "schedule": {"due_at": now, "last_fired_at": None},
            "deadline": {"since": now},
        }
        return triggers.origin_of(tx, actor, trigger.type, data.get(trigger.type, {}))
    if task and (event := tx.first(_LAST_EVENT, task_id=task.id, kind=trigger.event)):
        return triggers.origin_of(tx, actor_of(event), event.kind, event.data)
    return triggers.origin_of(tx, actor, trigger.event, {})


def _run_on(
    tx: Tx, entry: catalog.Entry, trigger_id: str, origin: dict[str, Any], task: Task | None
) -> Run:
    where = (task.project_id, task.id) if task else ()
    return triggers.new_run(tx, entry, trigger_id, origin, *where)
