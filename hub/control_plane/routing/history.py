"""The outcome history, and each agent's recent record from it."""

from datetime import timedelta
from functools import cache
from typing import Any

from sqlalchemy import bindparam, case, false, func, select, tuple_

from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.paging import Listing
from hub.control_plane.routing.ranking import TrackRecord
from hub.protocol.base import Page
from hub.protocol.selection import OutcomeQuery, OutcomeView, Selection
from hub.protocol.words import FAILURES
from hub.store.statements import among, sql
from hub.store.tables.agents import Agent
from hub.store.tables.routing import Outcome
from hub.store.tables.runs import Lease, Submission
from hub.store.tables.system import Event
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

# Old outcomes stop counting, so an agent that did badly is tried again in time.
RECENT, RECENT_OUTCOMES = timedelta(days=30), 50
RECENT_LEASES = 1000
CREDIT_WITH_CAVEATS = 0.8
KEPT_OF_A_RANKING = 20

_Later = Outcome.__table__.alias().c
# These are worded so that only the index by agent can serve them. Where one agent has done most of
# the work, PostgreSQL would otherwise look for another's outcomes among all of them.
_OLDEST_THAT_COUNTS = (
    select(_Later.id)
    .where(_Later.agent_id.between(Agent.id, Agent.id), _Later.credit.is_not(None))
    .order_by(_Later.agent_id.desc(), _Later.id.desc())
    .limit(1)
    .offset(RECENT_OUTCOMES - 1)
    .scalar_subquery()
)
_WINDOWS = (
    select(Agent.id, func.coalesce(_OLDEST_THAT_COUNTS, "").label("oldest"))
    .where(among(Agent.id, "ids"))
    .cte()
    .prefix_with("MATERIALIZED")
)
_FROM_HISTORY = sql(
    select(_WINDOWS.c.id, func.count(), func.sum(Outcome.credit))
    .where(
        tuple_(Outcome.agent_id, Outcome.id) >= tuple_(_WINDOWS.c.id, _WINDOWS.c.oldest),
        Outcome.agent_id <= _WINDOWS.c.id,
        Outcome.credit.is_not(None),
        func.coalesce(Outcome.created_at > bindparam("since"), false()),
    )
    .group_by(_WINDOWS.c.id)
)
_LATEST = (
    select(Lease.agent_id, Lease.run_kind, Lease.outcome, Lease.created_at)
    .order_by(Lease.id.desc())
    .limit(RECENT_LEASES)
    .subquery()
)
_FROM_LEASES = sql(
    select(
        _LATEST.c.agent_id, func.count(), func.count(case((_LATEST.c.outcome == "submitted", 1)))
    )
    .where(
        among(_LATEST.c.agent_id, "ids"),
        _LATEST.c.run_kind == "work",
        _LATEST.c.outcome.in_(["submitted", *FAILURES]),
        _LATEST.c.created_at > bindparam("since"),
    )
    .group_by(_LATEST.c.agent_id)
)


def track_records(db: Db, agent_ids: list[str]) -> dict[str, TrackRecord]:
    since = db.now - RECENT
    records = {
        agent_id: TrackRecord(count, credit or 0.0, "history")
        for agent_id, count, credit in db.all(_FROM_HISTORY, ids=agent_ids, since=since)
    }
    if unjudged := [each for each in agent_ids if each not in records]:
        for agent_id, count, submitted in db.all(_FROM_LEASES, ids=unjudged, since=since):
            records[agent_id] = TrackRecord(count, submitted, "leases")
    return records


def note_selection(tx: Tx, task: Task, selection: Selection) -> None:
    assert selection.chosen
    kept = {
        "runners_up": selection.runners_up[:KEPT_OF_A_RANKING],
        "rejected": selection.rejected[:KEPT_OF_A_RANKING],
    }
    _append(
        tx,
        task,
        kind="selection",
        agent_id=selection.chosen.agent_id,
        runtime_id=selection.chosen.runtime_id,
        result="selected",
        details=selection.model_copy(update=kept).model_dump(mode="json"),
    )


def note_lease(tx: Tx, task: Task, lease: Lease, caveats: int) -> None:
    """A submission earns nothing yet: its review will say whether it was good."""
    _append(
        tx,
        task,
        kind="lease",
        agent_id=lease.agent_id,
        runtime_id=lease.runtime_id,
        result=lease.outcome,
        credit=0.0 if lease.run_kind == "work" and lease.outcome in FAILURES else None,
        caveats=caveats,
        seconds=(tx.now - lease.created_at).total_seconds(),
        details={"lease_id": lease.id, "run_kind": lease.run_kind},
    )


def note_review(tx: Tx, event: Event) -> None:
    if not event.data["submission_id"]:
        return
    submission = tx.lock(Submission, event.data["submission_id"])
    if submission.agent_id is None:
        return
    caveats = event.data.get("caveats") or 0
    earned = CREDIT_WITH_CAVEATS if caveats else 1.0
    _append(
        tx,
        tx.lock(Task, submission.task_id),
        kind="review",
        agent_id=submission.agent_id,
        result=submission.state,
        credit=earned if submission.state == "accepted" else 0.0,
        caveats=caveats,
        score=submission.assessment["score"] if submission.assessment else None,
        seconds=(tx.now - submission.created_at).total_seconds(),
        details={"submission_id": submission.id, "reviewer": event.actor_name},
    )


def list_outcomes(db: Db, actor: Actor, query: OutcomeQuery) -> Page[OutcomeView]:
    filters = {}
    if query.task_id:
        filters["task_id"] = access.visible_task(db, actor, query.task_id, "task_id").id
    if query.agent_id:
        filters["agent_id"] = access.owned(db, actor, Agent, query.agent_id, "agent_id").id
    listing = _listing(tuple(filters))
    return listing.page(db, query, OutcomeView.model_validate, **filters, **access.viewer(actor))


@cache
def _listing(filters: tuple[str, ...]) -> Listing[Outcome]:
    wanted = [getattr(Outcome, name) == bindparam(name) for name in filters]
    visible = Outcome.project_id.in_(access.VISIBLE_PROJECT_IDS)
    return Listing(select(Outcome).where(visible, *wanted), Outcome.id, newest_first=True)


def _append(tx: Tx, task: Task, **values: Any) -> None:
    about = {"project_id": task.project_id, "task_id": task.id, "task_key": task.key}
    tx.insert(Outcome, org_id=task.org_id, **about, **values)
