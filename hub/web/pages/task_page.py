"""One task: what was asked, what is happening, and its thread."""

from typing import Any

from aiohttp import web

from hub.control_plane import overviews
from hub.control_plane.access import visible_project, visible_task
from hub.control_plane.actors import Actor
from hub.control_plane.routing import dispatch
from hub.control_plane.runs.endings import reload_task, stop_task
from hub.control_plane.runs.ledger import ledger_of
from hub.control_plane.runs.presence import Presence
from hub.control_plane.runs.questions import answer_question, could_answer
from hub.control_plane.tasks import comments
from hub.control_plane.tasks.queries import task_view
from hub.control_plane.tasks.reviews import get_submission
from hub.orchestration.review.offering import review_status
from hub.protocol.base import PageQuery
from hub.protocol.tasks import Answer, NewComment
from hub.store.tables.runs import Lease
from hub.store.tables.tasks import Comment, Task
from hub.store.transaction import Db, Tx
from hub.web.activity import describe_timeline
from hub.web.directory import load_directory
from hub.web.remedies import remedy_for
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()

EVENTS_AT_A_TIME = 100


def _relatives(db: Db, actor: Actor, task: Task) -> dict[str, Any]:
    subtasks, more_subtasks = overviews.subtasks_of(db, task)
    return {
        "parent": task.parent_id and visible_task(db, actor, task.parent_id),
        "subtasks": subtasks,
        "more_subtasks": more_subtasks,
        "blockers": overviews.visible_tasks(db, actor, task.blocked_by),
        "blocked": overviews.tasks_blocked_by(db, actor, task),
    }


def _orchestration(db: Db, actor: Actor, task: Task, presence: Presence) -> dict[str, Any]:
    execution = task_view(db, task).execution
    return {
        "execution": execution,
        "remedy": remedy_for(execution.code, task, actor),
        "lease": task.lease_id and db.get(Lease, task.lease_id),
        "question": task.question_id and db.get(Comment, task.question_id),
        "progress": presence.of(task.lease_id or task.review_lease_id),
        "selection": dispatch.preview(db, actor, task.id),
        "dispatchable": dispatch.why_not_dispatchable(db, task) is None,
        "ledger": ledger_of(db, task),
        "review": review_status(db, actor, task.id) if task.status == "in_review" else None,
    }


def _load(db: Db, actor: Actor, key: str, history: PageQuery, presence: Presence) -> dict[str, Any]:
    task = visible_task(db, actor, key)
    directory = load_directory(db, actor)
    timeline = overviews.timeline(db, task, history)
    latest = timeline.submissions[-1] if timeline.submissions else None
    stands = latest and (
        latest.state == "pending" or (latest.state == "accepted" and task.status == "done")
    )
    return {
        "task": task,
        "project": visible_project(db, actor, task.project_id),
        "directory": directory,
        "timeline": timeline,
        "entries": describe_timeline(timeline, directory),
        "submission": get_submission(db, actor, latest.id) if latest and stands else None,
        **_orchestration(db, actor, task, presence),
        **_relatives(db, actor, task),
    }


def _proposed_answer(db: Db, _actor: Actor, task: Task, comment_id: str) -> Comment | None:
    """Chat links here with a reply. Following a link changes nothing, so the page asks first."""
    comment = db.find(Comment, comment_id) if comment_id.isalnum() else None
    return comment if comment and could_answer(task, comment) else None


# "new" is the form for writing one.
@pages.get("/tasks/{task:(?!new$)[^/]+}")
async def task_page(visit: Visit) -> web.Response:
    history = visit.filters(PageQuery, limit=EVENTS_AT_A_TIME)
    context = await visit.read_long(_load, visit.params["task"], history, visit.hub.presence)
    submission = context["submission"]
    return await visit.render(
        "tasks/task.html",
        section=f"/projects/{context['project'].key}",
        panels=await visit.panels("task", context["task"]),
        proposed_answer=await visit.read(
            _proposed_answer, context["task"], visit.query.get("resume", "")
        ),
        submission_panels=await visit.panels("submission", submission) if submission else [],
        side_panels=await visit.panels("task_side", context["task"]),
        orchestration_panels=await visit.panels("orchestration", context["task"]),
        requirement_panels=await visit.panels("requirements", context["task"]),
        **context,
    )


@pages.post("/tasks/{task}/stop")
async def stop(visit: Visit) -> web.Response:
    task = await visit.write(stop_task, visit.params["task"])
    return visit.done(f"/tasks/{task.key}", "Stopped.")


@pages.post("/tasks/{task}/reload")
async def reload(visit: Visit) -> web.Response:
    task = await visit.write(reload_task, visit.params["task"])
    return visit.done(f"/tasks/{task.key}", "The run starts again with the current instructions.")


@pages.post("/tasks/{task}/answer")
async def answer(visit: Visit) -> web.Response:
    task = await visit.write(answer_question, visit.params["task"], visit.form(Answer))
    return visit.back(f"/tasks/{task.key}", "Answered. The work resumes.")


@pages.post("/tasks/{task}/comments")
async def add_comment(visit: Visit) -> web.Response:
    key = visit.params["task"]
    await visit.write(comments.add_comment, key, visit.form(NewComment).body)
    return visit.back(f"/tasks/{key}")


@pages.post("/comments/{comment}/edit")
async def edit_comment(visit: Visit) -> web.Response:
    def save(tx: Tx, actor: Actor) -> Comment:
        comment, _ = comments.changeable(tx, actor, visit.params["comment"])
        body = visit.over(NewComment.model_construct(body=comment.body)).body
        return comments.edit_comment(tx, actor, comment.id, body)

    comment = await visit.write(save)
    return visit.back(f"/tasks/{comment.task_id}")


@pages.post("/comments/{comment}/delete")
async def delete_comment(visit: Visit) -> web.Response:
    await visit.write(comments.delete_comment, visit.params["comment"])
    return visit.back("/", "Comment deleted.")
