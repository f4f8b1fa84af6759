"""Reviews. An accept here is the only thing that clears `needs_review`, and the database refuses
Done while that is set."""

from sqlalchemy import bindparam, select

from hub.control_plane.access import editable_task, owned, visible_task
from hub.control_plane.actors import Actor
from hub.control_plane.events import record
from hub.control_plane.paging import Listing
from hub.control_plane.runs.endings import abandon_review
from hub.control_plane.runs.evidence import evidence_of
from hub.control_plane.tasks.comments import post_comment
from hub.control_plane.tasks.instructions import on_older_instructions
from hub.control_plane.tasks.relations import dependent_ids, open_subtasks, require_subtasks_closed
from hub.control_plane.tasks.status import set_status
from hub.errors import Conflict, Forbidden, Invalid
from hub.protocol.base import Page, PageQuery
from hub.protocol.completion import read_completion
from hub.protocol.tasks import Review, SubmissionView
from hub.protocol.words import STATUS_NAMES, SubmissionState
from hub.store.tables.runs import Submission
from hub.store.tables.tasks import Comment, Task
from hub.store.transaction import Db, Tx

_SUBMISSIONS: Listing[tuple[Submission, str]] = Listing(
    select(Submission, Comment.body)
    .join(Comment, Comment.id == Submission.comment_id)
    .where(Submission.task_id == bindparam("task_id")),
    Submission.id,
)


def review_task(tx: Tx, actor: Actor, task_id: str, review: Review) -> Task:
    task = editable_task(tx, actor, task_id)
    _require_person(actor)
    feedback = review.feedback if review.feedback and review.feedback.strip() else None
    if review.decision == "return" and feedback is None:
        raise Invalid(
            "Say what must change, so that the agent can act on it.",
            code="feedback_required",
            field="feedback",
        )
    if task.status != "in_review":
        raise Conflict(
            f"{task.key} is {STATUS_NAMES[task.status]}, so there is nothing to review.",
            code="not_in_review",
        )
    pending = pending_submission(tx, task)
    if review.submission_id and review.submission_id != (pending and pending.id):
        raise Conflict(
            "That is not the submission now waiting for review. Read the latest one, then decide.",
            code="stale_submission",
        )
    if review.decision == "accept":
        accept(tx, actor, task, feedback)
    elif feedback:
        send_back(tx, actor, task, feedback)
    return task


def accept(tx: Tx, actor: Actor, task: Task, feedback: str | None = None) -> None:
    """For a locked task that is In review."""
    _require_person(actor)
    complete(tx, actor, task, feedback)


def complete(tx: Tx, actor: Actor, task: Task, feedback: str | None) -> None:
    """Accepts for a reviewer whose right is established: a person, or a review lease's holder."""
    pending = pending_submission(tx, task)
    tx.read_ahead(
        lambda: open_subtasks(tx, task),
        lambda: dependent_ids(tx, task),
        lambda: pending and tx.get(Comment, pending.comment_id),
    )
    require_subtasks_closed(tx, task)
    submission_id = close_submission(tx, actor, task, "accepted", feedback)
    if feedback:
        post_comment(tx, actor, task, feedback)
    set_status(tx, actor, task, "done", needs_review=False)
    record(tx, actor, "task.accepted", task, **_about(tx, submission_id))


def close_submission(
    tx: Tx, actor: Actor, task: Task, state: SubmissionState, feedback: str | None = None
) -> str | None:
    """Whatever takes a task out of review calls this. A card moved there by hand has none."""
    abandon_review(tx, actor, task)
    reviewer_id = None if state == "withdrawn" else actor.id
    submission = pending_submission(tx, task)
    if submission is None:
        return None
    tx.update(
        submission, state=state, reviewer_id=reviewer_id, decided_at=tx.now, feedback=feedback
    )
    return submission.id


def list_submissions(db: Db, actor: Actor, task_id: str, query: PageQuery) -> Page[SubmissionView]:
    task = visible_task(db, actor, task_id)
    return _SUBMISSIONS.page(db, query, lambda row: _view(task, *row), task_id=task.id)


def get_submission(db: Db, actor: Actor, submission_id: str) -> SubmissionView:
    submission = owned(db, actor, Submission, submission_id)
    task = visible_task(db, actor, submission.task_id)
    view = _view(task, submission, db.get(Comment, submission.comment_id).body)
    view.evidence = evidence_of(db, submission)
    return view


def _require_person(actor: Actor) -> None:
    if actor.kind != "person":
        raise Forbidden("Only a person can decide this review.", code="review_required")


def send_back(tx: Tx, actor: Actor, task: Task, feedback: str) -> None:
    submission_id = close_submission(tx, actor, task, "returned", feedback)
    post_comment(tx, actor, task, feedback, kind="feedback")
    set_status(tx, actor, task, "in_progress")
    record(tx, actor, "task.returned", task, **_about(tx, submission_id))


def pending_submission(tx: Tx, task: Task) -> Submission | None:
    submission = tx.lock(Submission, task.submission_id) if task.submission_id else None
    return submission if submission and submission.state == "pending" else None


def _about(tx: Tx, submission_id: str | None) -> dict[str, object]:
    comment = submission_id and tx.get(Comment, tx.get(Submission, submission_id).comment_id)
    caveats = read_completion(comment.body).caveats if comment else []
    return {"submission_id": submission_id, "caveats": len(caveats)}


def _view(task: Task, submission: Submission, comment: str) -> SubmissionView:
    view = SubmissionView.model_validate(submission)
    view.comment = comment
    view.on_older_instructions = on_older_instructions(submission, task)
    return view
