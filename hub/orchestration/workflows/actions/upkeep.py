"""Actions that keep people informed and boards tidy."""

from dataclasses import asdict
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from hub.control_plane.branches.roll_up import list_subtasks, roll_up
from hub.control_plane.figures import figures_between
from hub.control_plane.notifications import channels_of, notify
from hub.control_plane.responsible import able_to_act, board_owners
from hub.control_plane.runs.queue import queued_work
from hub.control_plane.tasks.archive import archive_task
from hub.control_plane.tasks.relations import open_subtasks
from hub.orchestration.workflows.actions.tasks import NotificationKind
from hub.orchestration.workflows.registry import OnTask, action
from hub.orchestration.workflows.running import Run
from hub.protocol.base import Request, RequiredMarkdown
from hub.protocol.fields import DueTime


class NotifyFirst(OnTask):
    of: Annotated[
        list[Literal["accountable", "creator", "project_owner"]], Field(min_length=1, max_length=3)
    ] = ["accountable", "creator", "project_owner"]
    text: RequiredMarkdown
    kind: NotificationKind = "workflow"


@action("notify_first")
def notify_first(run: Run, args: NotifyFirst) -> dict[str, list[str]]:
    """Tells the first of these who can still act on the task."""
    tx, task = run.tx, run.task(args.task)
    people = {"accountable": task.accountable_id, "creator": task.created_by}
    if likely := people.get(args.of[0]):
        tx.read_ahead(
            lambda: able_to_act(tx, [likely], task.project_id), lambda: channels_of(tx, likely)
        )
    candidates = (
        able_to_act(tx, [people[who]], task.project_id)
        if who in people
        else board_owners(tx, task.project_id)
        for who in args.of
    )
    told = next(filter(None, candidates), [])
    notify(tx, run.org_id, told, args.kind, args.text, task=task)
    return {"told": told}


@action("summarize_subtasks")
def summarize_subtasks(run: Run, args: OnTask) -> dict[str, Any]:
    """Gives a Markdown `list` of the subtasks, how many are `open`, and whether the task has
    `work_queued` for an agent of its own."""
    tx, task = run.tx, run.task(args.task)
    return {
        "list": list_subtasks(tx, task),
        "open": len(open_subtasks(tx, task)),
        "work_queued": queued_work(tx, task) is not None,
    }


class RollUp(OnTask):
    summary: RequiredMarkdown


@action("roll_up")
def roll_up_parent(run: Run, args: RollUp) -> None:
    """Submits a task whose subtasks are closed. If they made commits, a runtime first combines
    those and runs its checks."""
    roll_up(run.tx, run.actor, run.task(args.task).id, args.summary)


@action("archive")
def archive(run: Run, args: OnTask) -> None:
    """Archives a closed task."""
    archive_task(run.tx, run.actor, run.task(args.task).id)


class Stretch(Request):
    since: DueTime | None = None
    days: Annotated[int, Field(ge=1, le=366)] = Field(
        default=1, description="How far back to count if `since` is null."
    )


@action("count_activity")
def count_activity(run: Run, args: Stretch) -> dict[str, Any]:
    """Counts the organization's tasks `created` and `completed`, its `runs` that ended with their
    `failures` and `spend_usd`, `tripped_breakers`, and the `waiting_reviews` of this moment."""
    now = run.tx.now
    since = args.since or now - timedelta(days=args.days)
    figures = figures_between(run.tx, run.org_id, since, now)
    return asdict(figures) | {"spend_usd": f"{figures.spend_usd:,.2f}"}
