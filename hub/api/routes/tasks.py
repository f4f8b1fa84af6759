from hub.api.calls import Call
from hub.api.routing import Routes
from hub.connectors.sources.attaching import prepare_task
from hub.connectors.sources.service import sources_of
from hub.control_plane import access, events
from hub.control_plane.actors import Actor
from hub.control_plane.hub import Hub
from hub.control_plane.runs import endings, leases, questions
from hub.control_plane.tasks import comments, editing, queries, reviews
from hub.control_plane.tasks.queries import task_view
from hub.orchestration import mentionables
from hub.protocol.accounts import EventView
from hub.protocol.base import Page, PageQuery
from hub.protocol.sources import NewTaskWithSources
from hub.protocol.tasks import (
    Answer,
    CommentView,
    LeaseView,
    Mentionable,
    NewComment,
    Review,
    SubmissionView,
    TaskChange,
    TaskQuery,
    TaskView,
)
from hub.store.transaction import Db, Tx

routes = Routes("Tasks")


@routes.get("/tasks", long=True)
def list_tasks(db: Db, actor: Actor, query: TaskQuery) -> Page[TaskView]:
    return queries.list_tasks(db, actor, query)


@routes.post("/tasks", status=201, caller=Actor)
async def create_task(call: Call, hub: Hub, body: NewTaskWithSources) -> TaskView:
    """With an agent, and outside Backlog, a run is queued by the time this returns."""
    if not body.sources:
        return await call.commit_as(lambda tx, by: task_view(tx, editing.create_task(tx, by, body)))
    create = await prepare_task(sources_of(hub), await call.admit(), body)
    return await call.commit(lambda tx: task_view(tx, create(tx)))


@routes.get("/tasks/{task_id}")
def get_task(db: Db, actor: Actor, task_id: str) -> TaskView:
    """A key such as OPS-12 works wherever a task's id does."""
    return task_view(db, access.visible_task(db, actor, task_id))


@routes.patch("/tasks/{task_id}")
def change_task(tx: Tx, actor: Actor, task_id: str, body: TaskChange) -> TaskView:
    """Setting `done` on an agent's work is refused, unless it is In review: then it accepts."""
    return task_view(tx, editing.change_task(tx, actor, task_id, body))


@routes.post("/tasks/{task_id}/review")
def review_task(tx: Tx, actor: Actor, task_id: str, body: Review) -> TaskView:
    return task_view(tx, reviews.review_task(tx, actor, task_id, body))


@routes.post("/tasks/{task_id}/stop")
def stop_task(tx: Tx, actor: Actor, task_id: str) -> TaskView:
    """Ends the lease and returns the task to To do."""
    return task_view(tx, endings.stop_task(tx, actor, task_id))


@routes.post("/tasks/{task_id}/reload")
def reload_task(tx: Tx, actor: Actor, task_id: str) -> TaskView:
    """Interrupts the run and offers it again with the current instructions."""
    return task_view(tx, endings.reload_task(tx, actor, task_id))


@routes.post("/tasks/{task_id}/answer")
def answer_question(tx: Tx, actor: Actor, task_id: str, body: Answer) -> TaskView:
    """Answers the agent's open question, and resumes its work."""
    return task_view(tx, questions.answer_question(tx, actor, task_id, body))


@routes.get("/tasks/{task_id}/mentionables", long=True)
def list_mentionables(db: Db, actor: Actor, task_id: str) -> Page[Mentionable]:
    """Whom a comment here can mention, and which agents would stay silent."""
    return mentionables.list_mentionables(db, actor, task_id)


@routes.get("/tasks/{task_id}/comments")
def list_comments(db: Db, actor: Actor, task_id: str, query: PageQuery) -> Page[CommentView]:
    return comments.list_comments(db, actor, task_id, query)


@routes.post("/tasks/{task_id}/comments", status=201)
def add_comment(tx: Tx, actor: Actor, task_id: str, body: NewComment) -> CommentView:
    return CommentView.model_validate(comments.add_comment(tx, actor, task_id, body.body))


@routes.patch("/comments/{comment_id}")
def edit_comment(tx: Tx, actor: Actor, comment_id: str, body: NewComment) -> CommentView:
    return CommentView.model_validate(comments.edit_comment(tx, actor, comment_id, body.body))


@routes.delete("/comments/{comment_id}")
def delete_comment(tx: Tx, actor: Actor, comment_id: str) -> None:
    comments.delete_comment(tx, actor, comment_id)


@routes.get("/tasks/{task_id}/activity")
def list_activity(db: Db, actor: Actor, task_id: str, query: PageQuery) -> Page[EventView]:
    return events.list_activity(db, actor, task_id, query)


@routes.get("/tasks/{task_id}/leases")
def list_leases(db: Db, hub: Hub, actor: Actor, task_id: str, query: PageQuery) -> Page[LeaseView]:
    """Each attempt at the task, with the live one's latest progress."""
    return leases.list_leases(db, actor, task_id, query, hub.presence)


@routes.get("/tasks/{task_id}/submissions")
def list_submissions(db: Db, actor: Actor, task_id: str, query: PageQuery) -> Page[SubmissionView]:
    return reviews.list_submissions(db, actor, task_id, query)


@routes.get("/submissions/{submission_id}")
def get_submission(db: Db, actor: Actor, submission_id: str) -> SubmissionView:
    """With the evidence that the bridge recorded."""
    return reviews.get_submission(db, actor, submission_id)
