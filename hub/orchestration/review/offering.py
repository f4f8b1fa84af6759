"""When a submission is offered to an orchestrator, and when it is handed to a person instead."""

from itertools import takewhile

from sqlalchemy import bindparam, select

from hub.control_plane import access
from hub.control_plane.actors import Actor, system
from hub.control_plane.branches.records import pull_request_of
from hub.control_plane.events import before_and_after, record
from hub.control_plane.notifications import notify
from hub.control_plane.orchestrators.rule_sets import rules_of
from hub.control_plane.responsible import answerable_for
from hub.control_plane.runs import queue
from hub.control_plane.runs.endings import abandon_review
from hub.control_plane.standing import forget_standing, standing_of
from hub.control_plane.tasks.editing import INSTRUCTION_FIELDS
from hub.control_plane.tasks.instructions import on_older_instructions
from hub.control_plane.tasks.reviews import pending_submission
from hub.errors import Invalid
from hub.orchestration.inbox.asks import reviewer_of
from hub.orchestration.review import choices
from hub.protocol.reviews import ProjectReview, ProjectReviewChange, ReviewStatus
from hub.protocol.words import WaitingOn
from hub.store.statements import sql
from hub.store.tables.agents import Agent
from hub.store.tables.branches import TaskBranch
from hub.store.tables.people import Project
from hub.store.tables.reviews import AutomatedReview
from hub.store.tables.runs import Lease, QueuedRun, Submission
from hub.store.tables.system import Event
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

_IN_REVIEW = sql(
    select(Task.id)
    .where(Task.project_id == bindparam("project_id"), Task.status == "in_review")
    .order_by(Task.id)
)
_WORKED = sql(
    select(Lease.id)
    .where(
        Lease.task_id == bindparam("task_id"),
        Lease.agent_id == bindparam("agent_id"),
        Lease.run_kind == "work",
    )
    .limit(1)
)
_DECIDED = sql(
    select(Submission.state, Agent.id, Submission.feedback)
    .outerjoin(Agent, Agent.id == Submission.reviewer_id)
    .where(Submission.task_id == bindparam("task_id"), Submission.state != "pending")
    .order_by(Submission.id.desc())
    .limit(50)
)
_QUEUED_REVIEWER = sql(
    select(QueuedRun.agent_id).where(
        QueuedRun.task_id == bindparam("task_id"), QueuedRun.kind == "review"
    )
)


def is_automated(db: Db, project_id: str) -> bool:
    return db.find(AutomatedReview, project_id) is not None


def has_worked_on(db: Db, task: Task, agent_id: str) -> bool:
    return db.first(_WORKED, task_id=task.id, agent_id=agent_id) is not None


def automated_returns(db: Db, task: Task) -> int:
    """In a row: a person's decision, or their moving the card, starts the count again."""
    decided = db.all(_DECIDED, task_id=task.id)
    return len(list(takewhile(lambda row: row[0] == "returned" and row[1], decided)))


def on_submitted(tx: Tx, event: Event) -> None:
    assert event.task_id
    _offer(tx, tx.lock(Task, event.task_id))


def on_checked(tx: Tx, event: Event) -> None:
    """The pull request's checks, which the offer waited for, have ended."""
    assert event.task_id
    _offer_afresh(tx, system(event.org_id), tx.lock(Task, event.task_id))


def on_updated(tx: Tx, event: Event) -> None:
    """A review ends when its instructions, its focus or its orchestrator changes."""
    assert event.task_id
    task = tx.lock(Task, event.task_id)
    changes = event.data["changes"]
    before, after = (
        (changes.get("requirements", {}).get(side) or {}).get("review_focus", [])
        for side in ("from", "to")
    )
    if before != after or changes.keys() & {"orchestrator_id", *INSTRUCTION_FIELDS}:
        _offer_afresh(tx, system(task.org_id), task)


def escalate(tx: Tx, actor: Actor, task: Task, reason: str, to: WaitingOn = "user") -> None:
    """The card stays In review, unclaimed, until a person decides or moves it."""
    tx.update(task, waiting_on=to, waiting_reason=f"{reason} Accept it, return it or move it.")
    text = f"{task.key} needs your decision. {reason}"
    people = answerable_for(tx, task)
    notify(tx, task.org_id, people, "task.escalated", text, task=task)
    about = {"submission_id": task.submission_id, "person_id": people[0]}
    record(tx, actor, "task.escalated", task, **about, reason=reason, waiting_on=to)


def get_project_review(db: Db, actor: Actor, project_id: str) -> ProjectReview:
    project = access.visible_project(db, actor, project_id)
    return ProjectReview(
        automated=is_automated(db, project.id), orchestrator_id=choices.chosen_by(db, project.id)
    )


def change_project_review(
    tx: Tx, actor: Actor, project_id: str, change: ProjectReviewChange
) -> ProjectReview:
    """It applies at once to the work that is already In review."""
    project = tx.lock(Project, access.administered_project(tx, actor, project_id).id)
    current = get_project_review(tx, actor, project.id)
    changes = change.differences(current)
    wanted = current.model_copy(update=changes)
    if not changes:
        return current
    if wanted.automated and wanted.orchestrator_id is None:
        raise Invalid("Automated review needs an orchestrator.", field="orchestrator_id")
    if "orchestrator_id" in changes:
        choices.choose(tx, actor, project.id, wanted.orchestrator_id, "orchestrator_id")
    if changes.get("automated"):
        tx.insert(AutomatedReview, id=project.id, org_id=project.org_id)
    elif "automated" in changes:
        tx.delete(tx.get(AutomatedReview, project.id))
    forget_standing(tx, project.org_id)
    about = {"project_id": project.id, "name": project.name}
    record(tx, actor, "project.updated", None, **about, changes=before_and_after(current, changes))
    for task_id in tx.all(_IN_REVIEW, project_id=project.id):
        _offer_afresh(tx, actor, tx.lock(Task, task_id))
    return wanted


def review_status(db: Db, actor: Actor, task_id: str) -> ReviewStatus:
    task = access.visible_task(db, actor, task_id)
    status = ReviewStatus(
        state="not_in_review",
        holder_id=None,
        attempt=db.get(Submission, task.submission_id).number if task.submission_id else 0,
        returns=automated_returns(db, task),
        feedback=next((row[2] for row in db.all(_DECIDED, task_id=task.id) if row[2]), None),
    )
    if task.status != "in_review":
        return status
    if task.review_lease_id:
        lease = db.get(Lease, task.review_lease_id)
        status.state, status.holder_id = "reviewing", lease.agent_id
        status.runtime_id = lease.runtime_id
    elif agent_id := db.first(_QUEUED_REVIEWER, task_id=task.id):
        status.state, status.holder_id = "queued", agent_id
    else:
        status.state = "escalated" if task.waiting_on else "with_a_person"
        status.holder_id = reviewer_of(db, task)
        return status
    status.max_returns = rules_of(db, task.org_id, status.holder_id).max_returns
    return status


def _offer_afresh(tx: Tx, actor: Actor, task: Task) -> None:
    if task.status == "in_review" and not task.waiting_on:
        abandon_review(tx, actor, task)
        _offer(tx, task)


def _offer(tx: Tx, task: Task) -> None:
    """Whatever is not offered simply waits for a person, as it does with automation off."""
    if not standing_of(tx, task.org_id).has_automated_reviews:
        return
    submission = pending_submission(tx, task)
    if submission is None or not is_automated(tx, task.project_id):
        return
    pull_request = pull_request_of(tx.find(TaskBranch, task.id))
    if pull_request and pull_request.awaited:
        return
    hub = system(task.org_id)
    impartial = (e for e in choices.reviewers_for(tx, task) if not has_worked_on(tx, task, e))
    if on_older_instructions(submission, task):
        escalate(tx, hub, task, "The task was edited after the agent began this work.")
    elif pull_request and (doubts := pull_request.doubts()):
        escalate(tx, hub, task, " ".join(doubts))
    elif agent_id := next(impartial, None):
        queue.queue_review(tx, hub, task, agent_id)
