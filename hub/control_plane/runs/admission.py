"""The one gate that every run passes, whatever its trigger.

A claim asks it under the organization's admission lock, so racing claims can't pass a cap. A page
asks the same function without the lock, to say why a run waits.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, ScalarSelect, and_, bindparam, case, exists, func, select

from hub.control_plane.routing.gates import Abilities, Need, distance, unmet
from hub.control_plane.routing.hosts import MAY_BE_RESTRICTED, Host
from hub.control_plane.runs import budgets
from hub.control_plane.runs.verdicts import Admitted, Load, verdict_on
from hub.protocol.tasks import Execution
from hub.store.statements import among, sql
from hub.store.tables.agents import Agent, Runtime
from hub.store.tables.people import Organization
from hub.store.tables.runs import Lease
from hub.store.transaction import Db, Tx

ONLINE_FOR = timedelta(seconds=60)


def _live_leases(*conditions: ColumnElement[bool]) -> ScalarSelect[int]:
    live = (Lease.org_id == Agent.org_id, Lease.ended_at.is_(None))
    return select(func.count()).where(*live, *conditions).scalar_subquery()


_ITS_LEASES = Lease.agent_id == Agent.id
_ITS_RUNTIMES = (Runtime.agent_id == Agent.id, Runtime.approval == "approved")
_AGENT_AND_ORG = select(
    *budgets.BUDGET_COLUMNS,
    Agent.name,
    Agent.profile,
    Agent.role,
    Agent.approval,
    Agent.paused,
    Organization.automation_enabled,
    Organization.orchestration_enabled,
    Organization.external_execution_enabled | Agent.internal,
    Organization.runs_per_task_per_hour,
    Organization.max_unattended_runs,
    Organization.max_concurrent_runs,
    _live_leases(),
    func.coalesce(Agent.max_concurrent, Organization.default_max_concurrent),
    _live_leases(_ITS_LEASES),
).where(Organization.id == Agent.org_id)
_ONE_AGENT = _AGENT_AND_ORG.where(Agent.id == bindparam("agent_id"))
_IS_ONLINE = Runtime.last_seen_at > bindparam("online_since")
_ANY_RESTRICTED = exists().where(*_ITS_RUNTIMES, MAY_BE_RESTRICTED)
_OF_ALL_ITS_RUNTIMES = (
    select(func.count()).where(*_ITS_RUNTIMES).scalar_subquery(),
    select(func.sum(Runtime.capacity)).where(*_ITS_RUNTIMES, _IS_ONLINE).scalar_subquery(),
    _live_leases(_ITS_LEASES),
    _ANY_RESTRICTED,
)
_ON_ANY_RUNTIME = sql(_ONE_AGENT.add_columns(*_OF_ALL_ITS_RUNTIMES))
_EACH_ON_ANY_RUNTIME = sql(
    _AGENT_AND_ORG.add_columns(*_OF_ALL_ITS_RUNTIMES).where(among(Agent.id, "ids"))
)
_SLOTS = (
    case((_IS_ONLINE, Runtime.capacity)),
    _live_leases(_ITS_LEASES, Lease.runtime_id == Runtime.id),
)
_RUNTIMES_AND_SLOTS = sql(
    select(Runtime, *_SLOTS)
    .join(Agent, and_(*_ITS_RUNTIMES))
    .where(among(Agent.id, "ids"))
    .order_by(Runtime.id)
)
_THIS_RUNTIME = (*_ITS_RUNTIMES, Runtime.id == bindparam("runtime_id"))
_ON_ONE_RUNTIME = sql(
    _ONE_AGENT.add_columns(
        select(func.count()).where(*_THIS_RUNTIME).scalar_subquery(),
        select(Runtime.capacity).where(*_THIS_RUNTIME, _IS_ONLINE).scalar_subquery(),
        _live_leases(_ITS_LEASES, Lease.runtime_id == bindparam("runtime_id")),
        _ANY_RESTRICTED,
    )
)
_ON_EACH_RUNTIME = sql(
    _AGENT_AND_ORG.add_columns(
        Runtime.id.is_not(None),
        *_SLOTS,
        Runtime.id,
        Runtime.name,
        Runtime.tags,
        MAY_BE_RESTRICTED,
    )
    .outerjoin_from(Agent, Runtime, and_(*_ITS_RUNTIMES))
    .where(
        Agent.org_id == bindparam("org_id"), Agent.approval == "approved", Agent.role == "executor"
    )
    .order_by(Agent.id, Runtime.id)
)
_RUNTIMES = sql(
    select(Runtime)
    .where(Runtime.agent_id == bindparam("agent_id"), Runtime.approval == "approved")
    .order_by(Runtime.id)
)
_BY_IDS = sql(select(Runtime).where(among(Runtime.id, "ids")))


def lock_admission(tx: Tx, org_id: str) -> None:
    """Take it before any task's lock, and before changing anything that the gate reads."""
    tx.lock_name(f"admission:{org_id}")


_Standing = tuple[budgets.Budget, Load, budgets.Usage]


class _Reader:
    """Reads for one gate, only what it asks."""

    def __init__(self, db: Db) -> None:
        self._db = db

    def standing(self, agent_id: str, runtime_id: str | None) -> _Standing:
        db = self._db
        budget, load = _parse(
            db.one(
                _ON_ONE_RUNTIME if runtime_id else _ON_ANY_RUNTIME,
                agent_id=agent_id,
                runtime_id=runtime_id,
                online_since=db.now - ONLINE_FOR,
            )
        )
        usage = budgets.usage_this_month(db, budget) if budget.is_set else budgets.Usage()
        return budget, load, usage

    def runtimes(self, agent_id: str) -> list[Runtime]:
        return self._db.all(_RUNTIMES, agent_id=agent_id)


class Gates(_Reader):
    """The gates of these agents, on any of their runtimes, in three queries however many."""

    def __init__(self, db: Db, agent_ids: Iterable[str]) -> None:
        super().__init__(db)
        self._asked = {"ids": list(agent_ids), "online_since": db.now - ONLINE_FOR}
        self._made: dict[tuple[str, str | None], Gate] = {}

    def of(self, agent_id: str, runtime_id: str | None = None) -> "Gate":
        if (agent_id, runtime_id) not in self._made:
            self._made[agent_id, runtime_id] = Gate(self._db, agent_id, runtime_id, reader=self)
        return self._made[agent_id, runtime_id]

    def standing(self, agent_id: str, runtime_id: str | None) -> _Standing:
        budget, load, usage = self._agents[agent_id]
        if runtime_id:
            found, online, in_use = self._runtimes[agent_id].get(runtime_id, (None, None, 0))
            load = replace(
                load, runtimes=int(bool(found)), online_slots=online, slots_in_use=in_use
            )
        return budget, load, usage

    def runtimes(self, agent_id: str) -> list[Runtime]:
        return [runtime for runtime, _, _ in self._runtimes[agent_id].values()]

    @cached_property
    def _agents(self) -> dict[str, _Standing]:
        parsed = [_parse(row) for row in self._db.all(_EACH_ON_ANY_RUNTIME, **self._asked)]
        usages = budgets.usages_this_month(self._db, [each for each, _ in parsed if each.is_set])
        return {each.agent_id: (each, load, usages[each.agent_id]) for each, load in parsed}

    @cached_property
    def _runtimes(self) -> dict[str, dict[str, tuple[Runtime, int | None, int]]]:
        found: dict[str, dict[str, Any]] = defaultdict(dict)
        for row in self._db.all(_RUNTIMES_AND_SLOTS, **self._asked):
            found[row[0].agent_id][row[0].id] = row
        return found


class Gate:
    """The gate as it stands for an agent, on that runtime or on any. Read it once, ask it often."""

    def __init__(
        self,
        db: Db,
        agent_id: str,
        runtime_id: str | None,
        called: str = "The pinned runtime",
        reader: _Reader | None = None,
    ) -> None:
        self._db, self._agent_id, self._runtime_id = db, agent_id, runtime_id
        self._reader = reader or _Reader(db)
        budget, self._load, usage = self._reader.standing(agent_id, runtime_id)
        self._verdict = verdict_on(budget, self._load, usage, runtime_id and called)
        self._on_runtime: dict[str, Admitted | Execution] = {}

    @property
    def is_shut(self) -> bool:
        """Whether it refuses every run, whatever the task."""
        return not isinstance(self._verdict, Admitted)

    def admit(self, need: Need) -> Admitted | Execution:
        if isinstance(self._verdict, Execution) and self._verdict.state == "paused":
            return self._verdict
        tags_count = need.saved is not None and self._load.profile is None
        if not (tags_count or self._load.any_restricted):
            return unmet(need, self._abilities) or self._verdict
        failures = {runtime_id: unmet(need, each) for runtime_id, each in self._by_runtime.items()}
        suited = [runtime_id for runtime_id, failure in failures.items() if failure is None]
        if len(suited) == len(failures):
            return self._verdict
        # Only some of its runtimes may take it, so only their state counts.
        for each in set(suited) - self._on_runtime.keys():
            gate = Gate(self._db, self._agent_id, each, "The runtime that suits it", self._reader)
            self._on_runtime[each] = gate._verdict
        return min(
            [*(self._on_runtime[each] for each in suited), *filter(None, failures.values())],
            key=lambda each: -1 if isinstance(each, Admitted) else distance(each),
        )

    def refusal(self, need: Need) -> Execution | None:
        verdict = self.admit(need)
        return None if isinstance(verdict, Admitted) else verdict

    def suits(self, need: Need) -> bool:
        """Only the gates that depend on the task, for a run that has its slot already."""
        return any(unmet(need, each) is None for each in self._by_runtime.values())

    @cached_property
    def _abilities(self) -> Abilities:
        return Abilities.of(self._load.agent, self._load.profile, [])

    @cached_property
    def _by_runtime(self) -> dict[str, Abilities]:
        return {
            each.id: Abilities.of(
                self._load.agent, self._load.profile, each.tags, Host(each, self._db.now)
            )
            for each in self._reader.runtimes(self._agent_id)
            if self._runtime_id in (None, each.id)
        }


class Route(NamedTuple):
    """An agent on one of its runtimes. One that has none has a single route, which is refused."""

    agent_id: str
    runtime_id: str | None
    runtime_name: str | None
    abilities: Abilities
    refusal: Execution | None
    """What the gate says, whatever the task."""
    capacity: int
    free: int
    free_under_cap: int | None


def all_routes(db: Db, org_id: str) -> list[Route]:
    """What the gate says of every approved executor on each of its runtimes, in three queries."""
    rows = db.all(_ON_EACH_RUNTIME, org_id=org_id, online_since=db.now - ONLINE_FOR)
    parsed = [_parse(row[:-4]) for row in rows]
    ids = [row[-4] for row in rows if row[-1]]
    hosts = {each.id: Host(each, db.now) for each in db.all(_BY_IDS, ids=ids)} if ids else {}
    usages = budgets.usages_this_month(db, [budget for budget, _ in parsed if budget.is_set])
    found = []
    for (budget, load), (*_, runtime_id, name, tags, _) in zip(parsed, rows, strict=True):
        which = f"{load.agent}'s runtime {name}"
        verdict = verdict_on(budget, load, usages[budget.agent_id], runtime_id and which)
        capacity = load.online_slots or 0
        found.append(
            Route(
                budget.agent_id,
                runtime_id,
                name,
                Abilities.of(load.agent, load.profile, tags or [], hosts.get(runtime_id)),
                None if isinstance(verdict, Admitted) else verdict,
                capacity,
                capacity - load.slots_in_use,
                load.agent_cap and load.agent_cap - load.agent_running,
            )
        )
    return found


def _parse(row: tuple[Any, ...]) -> tuple[budgets.Budget, Load]:
    split = len(budgets.BUDGET_COLUMNS)
    return budgets.Budget(*row[:split]), Load(*row[split:])
