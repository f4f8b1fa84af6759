"""Giving queued runs a route, and another when the first can no longer be taken."""

import itertools
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any

from sqlalchemy import (
    ScalarSelect,
    Text,
    Tuple,
    and_,
    bindparam,
    cast,
    exists,
    func,
    or_,
    select,
    tuple_,
)

from hub.control_plane.actors import Actor, system
from hub.control_plane.events import record
from hub.control_plane.routing.gates import NEED_COLUMNS, Need, unmet
from hub.control_plane.routing.history import note_selection
from hub.control_plane.routing.ranking import screen
from hub.control_plane.routing.workforce import Place, Workforce
from hub.control_plane.runs.admission import lock_admission
from hub.control_plane.runs.signals import announce_work
from hub.control_plane.runs.startable import STARTABLE, any_startable
from hub.control_plane.tasks.status import write_fields
from hub.protocol.selection import Selection
from hub.store.base import Store
from hub.store.statements import sql
from hub.store.tables.agents import Runtime
from hub.store.tables.people import Organization
from hub.store.tables.runs import Lease, QueuedRun
from hub.store.tables.system import Event
from hub.store.tables.tasks import Task
from hub.store.transaction import Tx

RETRY_SECONDS = 1
END_OF_QUEUE: Place = (2**31, "")
# A runtime looks online for a minute after it has died, and its siblings need not wait that long.
OFFER_KEPT = timedelta(seconds=10)

_ROUTED = (QueuedRun.routed_since.is_not(None), STARTABLE)
_ORGS_WITH_ROUTED_RUNS = sql(
    select(Organization.id).where(
        any_startable(QueuedRun.org_id == Organization.id, QueuedRun.routed_since.is_not(None))
    )
)


def _place(name: str) -> Tuple:
    rank, run_id = QueuedRun.rank.type, QueuedRun.id.type
    return tuple_(bindparam(f"{name}_rank", type_=rank), bindparam(f"{name}_id", type_=run_id))


_PLACE = tuple_(QueuedRun.rank, QueuedRun.id)
_IN_ORG = sql(
    select(QueuedRun, Task.automatic, *NEED_COLUMNS)
    .where(QueuedRun.org_id == bindparam("org_id"), *_ROUTED)
    .where(_place("after") < _PLACE, _place("last") >= _PLACE)
    .order_by(QueuedRun.rank, QueuedRun.id)
    .limit(bindparam("count"))
)
_ANY_IN_ORG = sql(
    select(QueuedRun.id)
    .where(QueuedRun.org_id == bindparam("org_id"), QueuedRun.routed_since.is_not(None))
    .limit(1)
)
_ON_TASK = sql(select(QueuedRun).where(QueuedRun.task_id == bindparam("task_id"), *_ROUTED))

_ITS_RUNTIMES = (Runtime.agent_id == bindparam("agent_id"), Runtime.approval == "approved")
_KINDS_OF_RUNTIME = (
    select(func.count(cast(Runtime.tags, Text).distinct())).where(*_ITS_RUNTIMES).scalar_subquery()
)
_HAS_A_SIBLING = exists().where(*_ITS_RUNTIMES, Runtime.id != bindparam("runtime_id"))


def _slots_in_use(runtime_id: Any) -> ScalarSelect[int]:
    return (
        select(func.count())
        .where(
            Lease.org_id == Task.org_id,
            Lease.agent_id == bindparam("agent_id"),
            Lease.runtime_id == runtime_id,
            Lease.ended_at.is_(None),
        )
        .correlate_except(Lease)
        .scalar_subquery()
    )


_Asker = Runtime.__table__.alias().c
_ASKERS_SLOTS_IN_USE = _slots_in_use(bindparam("runtime_id"))
_A_SIBLING_IS_FREER = exists().where(
    *_ITS_RUNTIMES,
    _Asker.id == bindparam("runtime_id"),
    Runtime.last_seen_at > bindparam("online_since"),
    _slots_in_use(Runtime.id) * _Asker.capacity < _ASKERS_SLOTS_IN_USE * Runtime.capacity,
)
_HAS_NO_RUNTIME = and_(
    QueuedRun.kind == "work",
    QueuedRun.trigger != "roll_up",
    QueuedRun.runtime_id.is_(None),
    Task.runtime_id.is_(None),
)
NEEDS_A_RUNTIME = and_(
    _HAS_NO_RUNTIME,
    or_(
        _KINDS_OF_RUNTIME > 1,
        and_(QueuedRun.passed_over.is_not(None), _HAS_A_SIBLING),
        and_(_ASKERS_SLOTS_IN_USE > 0, _A_SIBLING_IS_FREER),
    ),
)
"""A run for which the runtime that asks might not have the best score. If it has, or shares it,
there is nothing to rank, and the claim costs no more than with one runtime."""
_UNRANKED = sql(
    select(QueuedRun).where(QueuedRun.task_id == bindparam("task_id"), STARTABLE, _HAS_NO_RUNTIME)
)


def offer(tx: Tx, actor: Actor, task: Task, run: QueuedRun, selection: Selection) -> None:
    """Offers a locked task's run along the chosen route."""
    chosen = selection.chosen
    assert chosen
    resumes = run.resumes and run.agent_id == chosen.agent_id
    tx.update(
        run,
        agent_id=chosen.agent_id,
        runtime_id=chosen.runtime_id,
        routed_since=tx.now,
        resumes=resumes,
    )
    if task.agent_id != chosen.agent_id:
        # Not a field that a person edited, so it conflicts with nobody's edit.
        write_fields(tx, task, {}, agent_id=chosen.agent_id)
    note_selection(tx, task, selection)
    announce_work(tx, chosen.agent_id)
    record(
        tx,
        actor,
        "run.routed",
        task,
        agent_id=chosen.agent_id,
        runtime=chosen.runtime_name,
        score=chosen.score,
    )


def route_when_queued(tx: Tx, event: Event) -> None:
    if event.task_id and event.data["agent_id"] is None:
        _try(tx, Workforce(tx, event.org_id), event.task_id)


def choose_runtime(tx: Tx, task: Task) -> None:
    """Ranks the runtimes of a locked task's agent, as its preview does."""
    if run := tx.first(_UNRANKED, task_id=task.id):
        _route(tx, Workforce(tx, task.org_id), task, run)


def route_waiting(
    tx: Tx, org_id: str, up_to: Place = END_OF_QUEUE, for_runtime: str | None = None
) -> bool:
    """Tries each run with no route or a dead one, most urgent first, under the admission lock.

    A claim needs only the runs `up_to` its runtime's first, or until one goes to that runtime.
    Returns whether any was tried.
    """
    workforce, hopeless, tried = Workforce(tx, org_id), set(), False
    for run, automatic, *about in routed_runs(tx, org_id, up_to):
        # Once no route is left for one run, none is for a later run with the same needs.
        need = Need.of_row(*about)
        needs = (None if automatic else run.agent_id, str(need))
        if needs in hopeless:
            continue
        pass_over = None
        if _holds(workforce, run, need):
            if not ((run.resumes or not automatic) and _was_left_lying(tx, workforce, run)):
                continue
            pass_over = run.runtime_id
        else:
            routes = workforce.routes if automatic else workforce.by_agent[run.agent_id]
            if not screen(need, routes, workforce.ahead_of((run.rank, run.id), need, routes))[0]:
                hopeless.add(needs)
                continue
        tried = True
        run = _try(tx, workforce, run.task_id, pass_over)
        if run and for_runtime and run.runtime_id == for_runtime:
            break
    return tried


def has_routed_runs(tx: Tx, org_id: str) -> bool:
    return tx.first(_ANY_IN_ORG, org_id=org_id) is not None


def routed_runs(tx: Tx, org_id: str, up_to: Place) -> Iterator[tuple[Any, ...]]:
    """In batches that grow, since a claim seldom needs more than the first few."""
    bounds = {"after_rank": -1, "after_id": "", "last_rank": up_to[0], "last_id": up_to[1]}
    for count in (8**power for power in itertools.count(1)):
        rows = tx.all(_IN_ORG, org_id=org_id, count=count, **bounds)
        yield from rows
        if len(rows) < count:
            return
        bounds |= {"after_rank": rows[-1][0].rank, "after_id": rows[-1][0].id}


async def retry_waiting(store: Store) -> None:
    """A claim does this too. The timer is for runtimes that wait on a long poll or a socket."""
    for org_id in await store.glance(lambda db: db.all(_ORGS_WITH_ROUTED_RUNS)):
        await store.write(partial(_retry, org_id))


def _retry(org_id: str, tx: Tx) -> None:
    lock_admission(tx, org_id)
    route_waiting(tx, org_id)


def _holds(workforce: Workforce, run: QueuedRun, need: Need) -> bool:
    """Work that an agent has begun has no runtime set, and waits for that agent if it is busy."""
    if run.runtime_id is None:
        return workforce.can_wait_for(run, need)
    return any(
        run.runtime_id == route.runtime_id
        and unmet(need, route.abilities) is None
        and route.refusal is None
        for route in workforce.by_agent[run.agent_id]
    )


def _was_left_lying(tx: Tx, workforce: Workforce, run: QueuedRun) -> bool:
    return bool(
        run.routed_since
        and tx.now - run.routed_since > OFFER_KEPT
        and run.runtime_id not in (None, *(run.passed_over or ()))
        and len(workforce.by_agent[run.agent_id]) > 1
    )


def _try(
    tx: Tx, workforce: Workforce, task_id: str, pass_over: str | None = None
) -> QueuedRun | None:
    task = tx.lock(Task, task_id)
    # Read under the task's lock: it may have been stopped or reassigned meanwhile.
    if run := tx.first(_ON_TASK, task_id=task.id):
        if pass_over:
            tx.update(run, passed_over=[*(run.passed_over or ()), pass_over])
        _route(tx, workforce, task, run)
    return run


def _route(tx: Tx, workforce: Workforce, task: Task, run: QueuedRun) -> None:
    place = (run.rank, run.id)
    selection = workforce.select(task, place, run)
    if selection.chosen:
        offer(tx, system(task.org_id), task, run, selection)
        workforce.reroute(place, selection.chosen.agent_id, selection.chosen.runtime_id)
