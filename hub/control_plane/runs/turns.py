"""Under the organization's cap, the last free slots go to the most urgent runs, whoever asks first.

A slot is kept for a run only briefly, since a runtime can look ready and yet not claim.
"""

from datetime import timedelta
from typing import Any

from sqlalchemy import bindparam, exists, func, select, tuple_, update

from hub.control_plane.routing.gates import Need
from hub.control_plane.runs.admission import ONLINE_FOR, Gate
from hub.control_plane.runs.queue import pinned_runtime
from hub.control_plane.runs.startable import STARTABLE
from hub.control_plane.runs.verdicts import Admitted
from hub.store.statements import sql
from hub.store.tables.agents import Agent, Runtime
from hub.store.tables.runs import QueuedRun
from hub.store.tables.tasks import Task
from hub.store.transaction import Tx

TURN = timedelta(seconds=10)
NEXT_TURN_AFTER = timedelta(minutes=5)
# Runs that their own gates hold back are skipped, but only so many of each agent's.
LOOK_AHEAD = 100

_IS_AHEAD = tuple_(QueuedRun.rank, QueuedRun.id) < tuple_(
    bindparam("rank", type_=QueuedRun.rank.type), bindparam("run_id", type_=QueuedRun.id.type)
)
_RIVALS = sql(
    select(Agent.id, func.sum(Runtime.capacity))
    .join(Runtime, Runtime.agent_id == Agent.id)
    .where(
        Agent.org_id == bindparam("org_id"),
        Agent.id != bindparam("agent_id"),
        Runtime.last_seen_at > bindparam("online_since"),
        exists().where(QueuedRun.agent_id == Agent.id, _IS_AHEAD),
    )
    .group_by(Agent.id)
)
_AHEAD = sql(
    select(QueuedRun, Task)
    .where(QueuedRun.agent_id == bindparam("agent_id"), _IS_AHEAD, STARTABLE)
    .order_by(QueuedRun.rank, QueuedRun.id)
    .limit(LOOK_AHEAD)
)
_BEGIN_TURN = sql(
    update(QueuedRun).where(QueuedRun.id == bindparam("run_id")).values(turn_since=bindparam("now"))
)


def must_give_way(tx: Tx, run: QueuedRun, free_slots: int) -> bool:
    """Whether other agents' runs, ahead of this one and ready to start, need every free slot."""
    place: dict[str, Any] = {"rank": run.rank, "run_id": run.id}
    rivals = rivals_of(tx, run.org_id, run.agent_id, **place)
    if sum(capacity for _, capacity in rivals) < free_slots:
        return False
    ready = [each for agent_id, _ in rivals for each in _ready(tx, agent_id, place)]
    if len(ready) < free_slots:
        return False
    for each in sorted(ready, key=lambda each: (each.rank, each.id))[:free_slots]:
        if each.turn_since is None or tx.now - each.turn_since >= NEXT_TURN_AFTER:
            tx.run(_BEGIN_TURN, run_id=each.id, now=tx.now)
    return True


def rivals_of(
    tx: Tx, org_id: str, agent_id: str | None, rank: int, run_id: str
) -> list[tuple[str, int]]:
    """The other agents with a run ahead of this one, and how many slots each has online."""
    since = tx.now - ONLINE_FOR
    return tx.all(
        _RIVALS, org_id=org_id, agent_id=agent_id, online_since=since, rank=rank, run_id=run_id
    )


def _ready(tx: Tx, agent_id: str, place: dict[str, Any]) -> list[QueuedRun]:
    """As many of the agent's runs as it could start now. None, if it let its turn go by."""
    gates: dict[str | None, Gate] = {None: Gate(tx, agent_id, None)}
    if gates[None].is_shut:
        return []
    ready: list[QueuedRun] = []
    for run, task in tx.all(_AHEAD, agent_id=agent_id, **place):
        runtime_id = run.runtime_id or pinned_runtime(task, agent_id)
        if runtime_id not in gates:
            gates[runtime_id] = Gate(tx, agent_id, runtime_id)
        admitted = gates[runtime_id].admit(Need.of_run(run, task))
        if isinstance(admitted, Admitted):
            if run.turn_since and TURN < tx.now - run.turn_since < NEXT_TURN_AFTER:
                return []
            ready.append(run)
            if len(ready) >= admitted.free_for_agent:
                break
    return ready
