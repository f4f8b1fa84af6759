"""Who has each open task now: an agent at work, the queue, or someone who must act."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import get_args

from sqlalchemy import bindparam, case, exists, func, select

from hub.control_plane.runs.presence import Presence
from hub.orchestration.inbox.asks import asked_by_task, holder_among
from hub.protocol.activity import Holder, NamedTask, Party, ProjectWork, Stage, Waiting, Working
from hub.protocol.words import OPEN
from hub.store.schema import Moment
from hub.store.statements import among, sql
from hub.store.tables.proposals import Proposal
from hub.store.tables.runs import Lease, QueuedRun
from hub.store.tables.tasks import Task
from hub.store.transaction import Db

_IN_SCOPE = among(Task.project_id, "project_ids")
_REVIEWER = (
    select(func.min(QueuedRun.agent_id))
    .where(QueuedRun.task_id == Task.id, QueuedRun.kind == "review")
    .scalar_subquery()
)
# In the order in which `tasks/execution.py` asks, so that a task's page never disagrees.
_STAGE = case(
    (Task.lease_id.is_not(None) & Task.waiting_on.is_(None), "running"),
    (Task.review_lease_id.is_not(None), "reviewing"),
    (Task.breaker.is_not(None) | (Task.waiting_on == "user"), "people"),
    (Task.waiting_on.is_not(None), "orchestrators"),
    (Task.status == "in_review", case((_REVIEWER.is_(None), "reviewers"), else_="orchestrators")),
    (exists().where(QueuedRun.task_id == Task.id), "queued"),
    (Task.halt.is_not(None), "people"),
)
_STAGED = sql(
    select(
        _STAGE,
        Task.id,
        Task.accountable_id,
        func.coalesce(_REVIEWER, Task.orchestrator_id),
        Task.key,
        func.coalesce(Task.moved_at, Task.created_at, type_=Moment),
    ).where(
        _IN_SCOPE,
        Task.status.in_(OPEN[1:]),
        Task.agent_id.is_not(None)
        | Task.automatic
        | Task.lease_id.is_not(None)
        | (Task.status == "in_review"),
    )
)
_OPEN_TASKS = sql(
    select(Task.project_id, Task.status, func.count())
    .where(_IN_SCOPE, Task.status.in_(OPEN))
    .group_by(Task.project_id, Task.status)
)
_PROPOSALS = sql(
    select(Task.project_id, func.count())
    .select_from(Proposal)
    .join(Task, Task.id == Proposal.task_id)
    .where(Proposal.org_id == bindparam("org_id"), Proposal.state == "pending")
    .where(Task.deleted_at.is_(None))
    .group_by(Task.project_id)
)
_LIVE = sql(
    select(Lease, Task.key, Task.title, Task.project_id).where(
        Lease.org_id == bindparam("org_id"), Lease.ended_at.is_(None), Task.id == Lease.task_id
    )
)


def working(db: Db, org_id: str, project_ids: list[str], presence: Presence) -> list[Working]:
    # Filtered here, or SQLite walks every task of the projects to find the few with a lease.
    scope = set(project_ids)
    found = [
        Working(
            lease_id=lease.id,
            agent_id=lease.agent_id,
            runtime_id=lease.runtime_id,
            run_kind=lease.run_kind,
            started_at=lease.created_at,
            task=NamedTask(id=lease.task_id, key=key, title=title),
            progress=presence.of(lease.id),
        )
        for lease, key, title, project_id in db.all(_LIVE, org_id=org_id)
        if project_id in scope
    ]
    return sorted(found, key=lambda e: e.progress.at if e.progress else e.started_at, reverse=True)


def stages(db: Db, org_id: str, project_ids: list[str]) -> tuple[dict[Stage, int], list[Waiting]]:
    counts: Counter[Stage] = Counter()
    held: dict[Stage, dict[str | None, list[tuple[datetime, str]]]] = defaultdict(dict)
    asked = asked_by_task(db, org_id)
    staged = db.all(_STAGED, project_ids=project_ids)
    for stage, task_id, accountable_id, orchestrator, key, since in staged:
        counts[stage] += 1
        person = holder_among(asked.get(task_id, []), accountable_id)
        holder = orchestrator if stage == "orchestrators" else person
        held[stage].setdefault(holder, []).append((since, key))
    waiting = [
        Waiting(party=party, tasks=counts[party], on=_holders(held[party]))
        for party in get_args(Party)
    ]
    return {stage: counts[stage] for stage in get_args(Stage)}, waiting


def _holders(held: dict[str | None, list[tuple[datetime, str]]]) -> list[Holder]:
    holders = [
        Holder(id=who, tasks=len(tasks), since=min(tasks)[0], longest_waiting=min(tasks)[1])
        for who, tasks in held.items()
    ]
    return sorted(holders, key=lambda each: (-each.tasks, each.since))


def count_proposals(db: Db, org_id: str, project_ids: list[str]) -> int:
    counts = dict(db.all(_PROPOSALS, org_id=org_id))
    return sum(counts.get(each, 0) for each in project_ids)


def open_work(db: Db, project_ids: list[str]) -> list[ProjectWork]:
    counts = {row[:2]: row[2] for row in db.all(_OPEN_TASKS, project_ids=project_ids)}
    return [
        ProjectWork(project_id=each, open_tasks={s: counts.get((each, s), 0) for s in OPEN})
        for each in project_ids
    ]
