"""An orchestrator's decision under its review lease. Whatever it says, only clean work is Done."""

from typing import Literal

from hub.connectors.sources.receipts import recheck_given
from hub.connectors.sources.service import Sources, sources_of
from hub.control_plane.actors import Actor, Worker, directing, system
from hub.control_plane.hub import Hub
from hub.control_plane.orchestrators.rule_sets import rules_of
from hub.control_plane.routing.gates import saved_requirements
from hub.control_plane.runs import queue
from hub.control_plane.runs.leases import end_lease, held_lease, spending_lease
from hub.control_plane.tasks import reviews
from hub.control_plane.tasks.comments import post_comment
from hub.control_plane.tasks.relations import open_subtasks
from hub.errors import Conflict, Forbidden, Invalid
from hub.orchestration.review import offering
from hub.orchestration.review.assessing import assess_submission
from hub.protocol.orchestrators import Rules
from hub.protocol.reviews import Assessment, Reviewed, ReviewPacket, Verdict
from hub.protocol.wording import plural
from hub.safety.sanitizer import sanitize
from hub.store.tables.runs import Lease, Submission
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, RaiseAfterCommit, Tx

Outcome = Literal["accepted", "returned", "escalated"]


def task_under_review(db: Db, worker: Worker, lease_id: str) -> Task:
    lease, task = held_lease(db, worker, lease_id)
    _submission_under(db, lease, task)
    return task


async def recheck_sources(hub: Hub, worker: Worker, lease_id: str) -> None:
    task = await hub.store.read(lambda db: task_under_review(db, worker, lease_id))
    await recheck_given(sources_of(hub), system(task.org_id), task.id)


async def current_packet(hub: Hub, worker: Worker, lease_id: str) -> ReviewPacket:
    await recheck_sources(hub, worker, lease_id)
    return await hub.store.read_long(
        lambda db: review_packet(db, sources_of(hub), worker, lease_id)
    )


def review_packet(db: Db, sources: Sources, worker: Worker, lease_id: str) -> ReviewPacket:
    lease, task = held_lease(db, worker, lease_id)
    submission = _submission_under(db, lease, task)
    rules = rules_of(db, task.org_id, lease.agent_id)
    return ReviewPacket(
        submission=reviews.get_submission(db, directing(worker, task.project_id), submission.id),
        assessment=assess_submission(db, sources, task, submission),
        returns=offering.automated_returns(db, task),
        max_returns=rules.max_returns,
        needs_a_person=_why_only_a_person_accepts(db, task, rules),
    )


def decide(tx: Tx, sources: Sources, worker: Worker, lease_id: str, verdict: Verdict) -> Reviewed:
    lease, task = spending_lease(tx, worker, lease_id, verdict)
    assessment = assess_submission(tx, sources, task, _submission_under(tx, lease, task))
    words = sanitize(verdict.feedback or "").text.strip()
    if verdict.decision == "accept" and not assessment.clean:
        problem = f"Only clean work can be accepted. {' '.join(assessment.findings)}"
        raise RaiseAfterCommit(Conflict(problem, code="not_clean"))
    if verdict.decision != "accept" and not (words or assessment.findings):
        raise Invalid(
            "The assessment found nothing, so say what is wrong.",
            code="feedback_required",
            field="feedback",
        )
    end_lease(tx, task, lease, "reviewed")
    rules = rules_of(tx, task.org_id, lease.agent_id)
    if verdict.decision == "accept":
        outcome = _accept(tx, worker.actor, task, rules, words)
    else:
        feedback = _feedback(words, assessment)
        outcome = _refuse(tx, worker.actor, task, rules, feedback, verdict.decision == "escalate")
    return Reviewed(task_id=task.id, status=task.status, outcome=outcome)


def _submission_under(db: Db, lease: Lease, task: Task) -> Submission:
    """A live review lease means a pending submission: whatever else decides it ends the lease."""
    if lease.run_kind != "review" or task.submission_id is None:
        raise Forbidden("Only the holder of a review lease can review.", code="not_reviewing")
    if offering.has_worked_on(db, task, lease.agent_id):
        raise Forbidden("Whoever worked on a task can't review it.", code="own_work")
    return db.get(Submission, task.submission_id)


def _why_only_a_person_accepts(db: Db, task: Task, rules: Rules) -> str | None:
    required = saved_requirements(task)
    if required and required.human_review:
        return "This task's requirements ask for a person's review."
    if not rules.may_accept:
        return f"The rule set “{rules.name}” leaves accepting to people."
    if not offering.is_automated(db, task.project_id):
        return "Automated review is off in this project."
    if open_subtasks(db, task):
        return "It has open subtasks."
    return None


def _accept(tx: Tx, actor: Actor, task: Task, rules: Rules, words: str) -> Outcome:
    if reason := _why_only_a_person_accepts(tx, task, rules):
        if words:
            post_comment(tx, actor, task, words)
        offering.escalate(tx, actor, task, f"{actor.name} found the work clean. {reason}")
        return "escalated"
    reviews.complete(tx, actor, task, words or None)
    return "accepted"


def _refuse(
    tx: Tx, actor: Actor, task: Task, rules: Rules, feedback: str, wants_a_person: bool
) -> Outcome:
    returns = offering.automated_returns(tx, task)
    has_agent = task.agent_id or task.automatic
    if not wants_a_person and has_agent and returns < rules.max_returns:
        reviews.send_back(tx, actor, task, feedback)
        return "returned"
    post_comment(tx, actor, task, feedback)
    if wants_a_person:
        offering.escalate(tx, actor, task, f"{actor.name} left this review to a person.")
    elif not has_agent:
        offering.escalate(tx, actor, task, "The work falls short, and has no agent to return to.")
    else:
        reason = f"The work falls short after {plural(returns, 'return')}."
        offering.escalate(tx, actor, task, reason, rules.escalate_to)
        if rules.escalate_to == "orchestrator":
            request = f"{reason} Find out why, and advise the person who decides.\n\n{feedback}"
            queue.queue_reply(tx, actor, task, actor.id, "escalation", request)
    return "escalated"


def _feedback(words: str, assessment: Assessment) -> str:
    findings = sanitize("\n".join(f"- {each}" for each in assessment.findings)).text
    return queue.join_requests(words, findings.strip())
