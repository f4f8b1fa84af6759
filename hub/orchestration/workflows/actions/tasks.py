"""Actions on tasks and their threads."""

from typing import Annotated, Any, Literal

from pydantic import Field

from hub.control_plane import access
from hub.control_plane.accounts.people import person_by_email
from hub.control_plane.actors import as_actor
from hub.control_plane.notifications import admin_ids, notify
from hub.control_plane.runs import queue
from hub.control_plane.tasks import comments, editing, queries
from hub.orchestration.workflows.registry import OnTask, action
from hub.orchestration.workflows.running import Run
from hub.protocol.base import Name, RequiredMarkdown
from hub.protocol.pasted import bare_email
from hub.protocol.tasks import NewTask, TaskChange, TaskQuery
from hub.store.tables.people import Person
from hub.store.tables.tasks import Task

NotificationKind = Annotated[str, Field(pattern=r"^[a-z_.]{1,40}$")]

_BRIEF = ("id", "key", "title", "status", "priority", "labels", "due_at", "agent_id", "updated_at")


def brief(task: Task) -> dict[str, Any]:
    return {name: getattr(task, name) for name in (*_BRIEF, "accountable_id")}


@action("create_task")
def create_task(run: Run, args: NewTask) -> dict[str, Any]:
    """Creates a task. `project_id` may be the project's key."""
    return brief(editing.create_task(run.tx, run.actor, args))


class UpdateTask(TaskChange, OnTask):
    clearable = TaskChange.clearable | {"task"}


@action("update_task")
def update_task(run: Run, args: UpdateTask) -> dict[str, Any]:
    """Changes a task's fields or moves it, under the same rules as a member's edit."""
    change = TaskChange.model_validate(args.model_dump(exclude_unset=True, exclude={"task"}))
    return brief(editing.change_task(run.tx, run.actor, run.task(args.task).id, change))


@action("find_tasks")
def find_tasks(run: Run, args: TaskQuery) -> list[dict[str, Any]]:
    """Lists up to `limit` tasks that match."""
    return [brief(task) for task in queries.find_tasks(run.tx, run.actor, args)[0]]


class Comment(OnTask):
    body: RequiredMarkdown


@action("comment")
def comment(run: Run, args: Comment) -> dict[str, str]:
    """Comments on a task. A mention in it starts and notifies nobody."""
    return {"id": comments.post_comment(run.tx, run.actor, run.task(args.task), args.body).id}


class Notify(OnTask):
    to: Annotated[list[Name | None], Field(max_length=200)] = Field(
        description="People's ids or e-mail addresses, or `admins`."
    )
    text: RequiredMarkdown
    kind: NotificationKind = "workflow"


@action("notify")
def notify_people(run: Run, args: Notify) -> dict[str, list[str]]:
    """Tells people, leaving out any who have left or may not see the task."""
    tx = run.tx
    task = run.task(args.task) if args.task or run.task_id else None
    people: list[Person | None] = []
    for each in filter(None, args.to):
        if each == "admins":
            people += [tx.get(Person, admin) for admin in admin_ids(tx, run.org_id)]
        elif "@" in each:
            people.append(person_by_email(tx, run.org_id, bare_email(each)))
        else:
            people.append(access.owned(tx, run.actor, Person, each, "to"))
    told = {
        person.id: None
        for person in people
        if person
        and person.active
        and (
            task is None
            or as_actor(person).is_admin
            or access.may_see_project(tx, as_actor(person), task.project_id)
        )
    }
    notify(tx, run.org_id, told, args.kind, args.text, task=task)
    return {"told": list(told)}


class StartWork(OnTask):
    trigger: Literal["assignment", "revision"] = Field(
        default="assignment", description="A revision continues the same agent's conversation."
    )


@action("start_work")
def start_work(run: Run, args: StartWork) -> None:
    """Queues the task's agent, if the task is in To do or In progress and it isn't on it yet."""
    task = run.task(args.task)
    if task.status in ("todo", "in_progress"):
        queue.start_work(run.tx, run.starter(task), task, args.trigger)
