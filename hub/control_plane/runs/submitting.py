"""Submitting: the only way an agent's work reaches review. Nothing here can set Done."""

from hub.control_plane.actors import Actor, Worker, system
from hub.control_plane.branches.records import note_submitted
from hub.control_plane.events import record
from hub.control_plane.routing.gates import Need
from hub.control_plane.runs import queue
from hub.control_plane.runs.admission import Gate
from hub.control_plane.runs.evidence import without_credentials
from hub.control_plane.runs.leases import end_lease, held_lease, spending_lease
from hub.control_plane.runs.questions import resume_with
from hub.control_plane.runs.startable import waits_on_other_tasks
from hub.control_plane.tasks.comments import post_comment
from hub.control_plane.tasks.relations import open_subtasks
from hub.control_plane.tasks.reviews import close_submission
from hub.control_plane.tasks.status import set_status
from hub.errors import Conflict
from hub.protocol.completion import read_completion
from hub.protocol.evidence import Evidence
from hub.protocol.runtime import Submit, Submitted
from hub.protocol.words import CLOSED
from hub.store.tables.runs import Lease, Submission, SubmissionEvidence
from hub.store.tables.tasks import Comment, Task
from hub.store.transaction import Db, Tx


def comment_under_lease(tx: Tx, worker: Worker, lease_id: str, body: str) -> Comment:
    _, task = held_lease(tx, worker, lease_id)
    return post_comment(tx, worker.actor, task, body)


def submit(tx: Tx, worker: Worker, lease_id: str, work: Submit) -> Submitted:
    lease, task = spending_lease(tx, worker, lease_id, work)
    agent = worker.actor
    if lease.run_kind == "review":
        raise Conflict("A review ends with a decision, not a submission.", code="not_working")
    if lease.run_kind == "reply":
        comment = _end_with_a_reply(tx, agent, task, lease, work.comment)
        if _answers_the_question(task, lease):
            resume_with(tx, agent, task, comment)
        return Submitted(task_id=task.id, status=task.status, submission_id=None)
    if lease.delegated and open_subtasks(tx, task):
        return _wait_for_subtasks(tx, worker, task, lease, work.comment)

    end_lease(tx, task, lease, "submitted", len(read_completion(work.comment).caveats))
    if lease.trigger == "roll_up":
        # No agent worked, so the words are the summary that the run was queued with.
        submission = put_up_for_review(
            tx, system(task.org_id), task, lease.request, lease, work.evidence
        )
    else:
        submission = put_up_for_review(tx, agent, task, work.comment, lease, work.evidence)
    return Submitted(task_id=task.id, status=task.status, submission_id=submission.id)


def put_up_for_review(
    tx: Tx,
    author: Actor,
    task: Task,
    words: str,
    lease: Lease | None = None,
    evidence: Evidence | None = None,
) -> Submission:
    """For a locked task. The author is its agent, or the hub when it rolls up a parent."""
    comment = post_comment(tx, author, task, words, kind="completion")
    submission = tx.insert(
        Submission,
        org_id=task.org_id,
        task_id=task.id,
        lease_id=lease and lease.id,
        agent_id=author.id or None,
        comment_id=comment.id,
        number=tx.get(Submission, task.submission_id).number + 1 if task.submission_id else 1,
        instructions_version=(lease or task).instructions_version,
        state="pending",
    )
    if lease and evidence:
        content = without_credentials(evidence)
        tx.insert(SubmissionEvidence, id=submission.id, org_id=task.org_id, content=content)
        if evidence.branch:
            note_submitted(tx, task, lease.runtime_id, Evidence.model_validate(content))
    set_status(tx, author, task, "in_review", submission_id=submission.id, needs_review=True)
    record(
        tx,
        author,
        "task.submitted",
        task,
        submission_id=submission.id,
        number=submission.number,
        lease_id=submission.lease_id,
        failed_checks=sum(not check.passed for check in evidence.checks) if evidence else 0,
    )
    return submission


def _end_with_a_reply(tx: Tx, agent: Actor, task: Task, lease: Lease, body: str) -> Comment:
    end_lease(tx, task, lease, "replied")
    comment = post_comment(tx, agent, task, body)
    record(tx, agent, "run.replied", task, lease_id=lease.id, comment_id=comment.id)
    return comment


def _wait_for_subtasks(tx: Tx, worker: Worker, task: Task, lease: Lease, plan: str) -> Submitted:
    """A run that split its task has only a plan to show, and In review its subtasks can't start."""
    _end_with_a_reply(tx, worker.actor, task, lease, plan)
    request = "The subtasks that you created are closed. Check the whole, and finish the task."
    queue.start_work(tx, worker.actor, task, "workflow", request)
    return Submitted(task_id=task.id, status=task.status, submission_id=None)


def take_on(tx: Tx, worker: Worker, lease_id: str) -> Lease:
    """Turns a reply into work on the task, under the same lease."""
    lease, task = held_lease(tx, worker, lease_id)
    if not may_take_on(tx, task, lease):
        raise Conflict(
            "Only the task's own agent can turn a reply into work, on an open task that waits on "
            "no other and that it is allowed to work, and never for a mention from chat. "
            "Reply instead.",
            code="may_only_reply",
        )
    if task.status == "in_review":
        close_submission(tx, worker.actor, task, "withdrawn")
    queue.drop_queued(tx, task, "work")
    queue.stop_waiting(tx, task)
    tx.update(lease, run_kind="work")
    set_status(tx, worker.actor, task, "in_progress", needs_review=True, halt=None)
    record(tx, worker.actor, "run.taken_on", task, lease_id=lease.id)
    return lease


def may_take_on(db: Db, task: Task, lease: Lease) -> bool:
    return (
        lease.run_kind == "reply"
        and lease.trigger == "mention"
        and not lease.from_chat
        and lease.agent_id == task.agent_id
        and task.status not in CLOSED
        and not waits_on_other_tasks(db, task)
        and Gate(db, lease.agent_id, lease.runtime_id).suits(Need.to_work(task))
    )


def _answers_the_question(task: Task, lease: Lease) -> bool:
    """Ids sort by time, so a lease from before the question was never shown it."""
    return (
        task.waiting_on == "orchestrator"
        and lease.agent_id == task.orchestrator_id
        and task.question_id is not None
        and lease.id > task.question_id
    )
