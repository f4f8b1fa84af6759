"""Gathers what a submission is assessed on. The preview and the decision share this."""

from contextlib import suppress

from hub.connectors.sources.documents import BY_IDS
from hub.connectors.sources.receipts import list_receipts, recheck_given
from hub.connectors.sources.service import Sources
from hub.control_plane import access
from hub.control_plane.actors import Actor, system
from hub.control_plane.branches.records import pull_request_under
from hub.control_plane.branches.roll_up import shortfalls
from hub.control_plane.routing.gates import saved_requirements
from hub.control_plane.runs.evidence import evidence_of
from hub.control_plane.standards import areas_for, template_for
from hub.control_plane.tasks.instructions import on_older_instructions
from hub.errors import NotFound
from hub.orchestration.review.citations import keys_in
from hub.orchestration.review.criteria import Work, assess
from hub.protocol.base import MAX_PAGE_SIZE, PageQuery
from hub.protocol.reviews import Assessment
from hub.protocol.sources import Receipt
from hub.store.tables.files import WorkFile
from hub.store.tables.runs import Submission
from hub.store.tables.system import Event
from hub.store.tables.tasks import Comment, Task
from hub.store.transaction import Db, Tx


def assess_submission(db: Db, sources: Sources, task: Task, submission: Submission) -> Assessment:
    db.read_ahead(
        lambda: evidence_of(db, submission),
        lambda: db.get(Comment, submission.comment_id),
        lambda: receipts_of(db, sources, task, submission),
    )
    evidence = evidence_of(db, submission)
    comment, unreviewed = db.get(Comment, submission.comment_id).body, None
    required = saved_requirements(task)
    receipts = receipts_of(db, sources, task, submission)
    ids = [each.document_id for each in receipts]
    if submission.agent_id is None:
        # The summary is the hub's own and claims nothing, whatever the titles in it say.
        caveats, unreviewed = shortfalls(db, task, combined=bool(evidence and evidence.branch))
        comment = "\n- ".join(["Caveats:", *caveats]) if caveats else ""
    return assess(
        Work(
            comment=comment,
            task_keys=_task_keys(db, task, keys_in(comment)),
            unreviewed_subtasks=unreviewed,
            pull_request=pull_request_under(db, task, evidence),
            evidence=evidence,
            template=template_for(db, task),
            receipts=receipts,
            documents={each.id: each for each in db.all(BY_IDS, ids=ids)} if ids else {},
            areas=areas_for(db, task) if evidence and evidence.files else [],
            on_older_instructions=on_older_instructions(submission, task),
            docs_required=bool(required and required.docs_required),
        )
    )


def get_assessment(db: Db, actor: Actor, sources: Sources, submission_id: str) -> Assessment:
    """The one stored with the decision, or until then a preview, on the sources as last seen."""
    submission = access.owned(db, actor, Submission, submission_id)
    task = access.visible_task(db, actor, submission.task_id)
    if submission.assessment:
        return Assessment.model_validate(submission.assessment)
    return assess_submission(db, sources, task, submission)


def get_receipts(db: Db, actor: Actor, sources: Sources, submission_id: str) -> list[Receipt]:
    submission = access.owned(db, actor, Submission, submission_id)
    return receipts_of(db, sources, access.visible_task(db, actor, submission.task_id), submission)


async def fresh_assessment(sources: Sources, actor: Actor, submission_id: str) -> Assessment:
    """For a pending submission, asks the sources' services first."""
    store = sources.store
    submission = await store.read(lambda db: access.owned(db, actor, Submission, submission_id))
    if submission.state == "pending":
        await recheck_given(sources, actor, submission.task_id)
    return await store.read_long(lambda db: get_assessment(db, actor, sources, submission_id))


def store_with_the_decision(sources: Sources, tx: Tx, event: Event) -> None:
    if event.task_id and (submission_id := event.data["submission_id"]):
        submission = tx.lock(Submission, submission_id)
        assessment = assess_submission(tx, sources, tx.lock(Task, event.task_id), submission)
        tx.update(submission, assessment=assessment.model_dump() | {"preview": False})


def _task_keys(db: Db, task: Task, keys: list[str]) -> set[str]:
    found = {task.key}
    for key in set(keys) - found:
        with suppress(NotFound):
            found.add(access.visible_task(db, system(task.org_id), key).key)
    return found


def receipts_of(db: Db, sources: Sources, task: Task, submission: Submission) -> list[Receipt]:
    """What the run that made this submission was given."""
    receipts: list[Receipt] = []
    cursor = "" if submission.agent_id else None
    while cursor is not None:
        query = PageQuery(cursor=cursor, limit=MAX_PAGE_SIZE)
        page = list_receipts(db, sources, system(task.org_id), task.id, query)
        receipts += [each for each in page.items if each.lease_id == submission.lease_id]
        cursor = page.next
    for receipt in receipts:
        file = db.find(WorkFile, receipt.document_id) if receipt.since == "changed" else None
        # Reading a Work File and then saving its next version is the work itself.
        if (
            file
            and file.writer_id == submission.agent_id
            and file.updated_at <= submission.created_at
        ):
            receipt.since = "unchanged"
    return receipts
