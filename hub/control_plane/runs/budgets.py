"""An agent's monthly budgets, in dollars, tokens and runs.

A run reserves its allowance when it is claimed, so racing runs are together granted no more than is
left. What it reports is booked to the month in which it began, however it ends.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import bindparam, func, select, update
from sqlalchemy.dialects.postgresql import insert

from hub.control_plane.actors import system
from hub.control_plane.events import record
from hub.control_plane.notifications import admin_ids, notify
from hub.protocol.runtime import Spend
from hub.store.schema import Money
from hub.store.statements import among, sql
from hub.store.tables.agents import Agent
from hub.store.tables.people import Organization
from hub.store.tables.runs import AgentMonth, Lease
from hub.store.transaction import Db, Tx

BUDGET_COLUMNS = (
    Agent.id,
    func.coalesce(Agent.monthly_budget_usd, Organization.default_budget_usd),
    func.coalesce(Agent.monthly_budget_tokens, Organization.default_budget_tokens),
    func.coalesce(Agent.monthly_budget_runs, Organization.default_budget_runs),
    Organization.run_limit_usd,
    Organization.run_limit_tokens,
    Organization.budget_warning_percent,
    Organization.budget_pause_percent,
    Organization.time_zone,
)
"""The fields of `Budget`, for a select over an agent and its organization."""

_BUDGET = sql(
    select(*BUDGET_COLUMNS).where(Organization.id == Agent.org_id, Agent.id == bindparam("id"))
)
_BUDGETS = sql(
    select(*BUDGET_COLUMNS)
    .where(Organization.id == Agent.org_id, Agent.org_id == bindparam("org_id"))
    .order_by(Agent.id)
)
_LIVE = (
    Lease.org_id == AgentMonth.org_id,
    Lease.agent_id == AgentMonth.agent_id,
    Lease.ended_at.is_(None),
    # Not the bare column, or SQLite walks the whole month's leases to find the few live ones.
    Lease.month_id + "" == AgentMonth.id,
)
_USAGE = sql(
    select(
        AgentMonth.agent_id,
        AgentMonth.cost_usd,
        AgentMonth.tokens,
        AgentMonth.runs,
        select(func.sum(Lease.allowance_usd - Lease.cost_usd, type_=Money))
        .where(*_LIVE)
        .scalar_subquery(),
        select(func.sum(Lease.allowance_tokens - Lease.tokens)).where(*_LIVE).scalar_subquery(),
    ).where(among(AgentMonth.id, "ids"))
)
_ADD = sql(
    update(AgentMonth)
    .where(AgentMonth.id == bindparam("month_id"))
    .values(
        cost_usd=AgentMonth.cost_usd + bindparam("dollars", type_=Money),
        tokens=AgentMonth.tokens + bindparam("more_tokens"),
        runs=AgentMonth.runs + bindparam("more_runs"),
    )
)
# SQLite spells this as PostgreSQL does.
_COUNT_RUN = sql(
    insert(AgentMonth)
    .values({name: bindparam(name) for name in ("id", "org_id", "agent_id", "created_at")})
    .values(runs=1, cost_usd=0, tokens=0)
    .on_conflict_do_update(index_elements=["id"], set_={"runs": AgentMonth.runs + 1})
)


@dataclass(slots=True)
class Budget:
    agent_id: str
    dollars: Decimal | None
    tokens: int | None
    runs: int | None
    run_dollars: Decimal
    run_tokens: int
    warning_percent: int
    pause_percent: int
    time_zone: str

    @property
    def is_set(self) -> bool:
        return (self.dollars, self.tokens, self.runs) != (None, None, None)

    def month_id(self, db: Db) -> str:
        local = db.now.astimezone(ZoneInfo(self.time_zone))
        return f"{self.agent_id}:{local.year}-{local.month:02}"


@dataclass(slots=True)
class Usage:
    dollars: Decimal = Decimal(0)
    tokens: int = 0
    runs: int = 0
    reserved_dollars: Decimal | None = None
    reserved_tokens: int | None = None

    def reaches(self, budget: Budget, percent: int) -> bool:
        """Whether any one of the three budgets is used up to `percent`."""
        return any(
            limit is not None and used * 100 >= limit * percent
            for used, limit in (
                (self.dollars, budget.dollars),
                (self.tokens, budget.tokens),
                (self.runs, budget.runs),
            )
        )


@dataclass(frozen=True, slots=True)
class Allowance:
    """What one run may spend."""

    budget: Budget
    dollars: Decimal
    tokens: int
    economize: bool


def budget_of(db: Db, agent_id: str) -> Budget:
    known: Budget | None = db.memo.get((Budget, agent_id)) if isinstance(db, Tx) else None
    return known or Budget(*db.one(_BUDGET, id=agent_id))


def remember_budget(db: Db, columns: Sequence[Any]) -> None:
    """It comes with the statement that recognizes a runtime, whose commands change no budget."""
    if isinstance(db, Tx):
        db.memo[Budget, columns[0]] = Budget(*columns)


def budgets_in(db: Db, org_id: str) -> list[Budget]:
    return [Budget(*row) for row in db.all(_BUDGETS, org_id=org_id)]


def usage_this_month(db: Db, budget: Budget) -> Usage:
    return usages_this_month(db, [budget])[budget.agent_id]


def usages_this_month(db: Db, budgets: list[Budget]) -> defaultdict[str, Usage]:
    """By agent id."""
    rows = db.all(_USAGE, ids=[each.month_id(db) for each in budgets]) if budgets else []
    return defaultdict(Usage, {row[0]: Usage(*row[1:]) for row in rows})


def allowance_from(budget: Budget, usage: Usage) -> Allowance | None:
    """The lesser of the per-run limit and what nobody has reserved; None if that is nothing."""
    dollars, tokens = budget.run_dollars, budget.run_tokens
    if budget.dollars is not None:
        ceiling = budget.dollars * budget.pause_percent / 100
        dollars = min(dollars, ceiling - usage.dollars - (usage.reserved_dollars or 0))
    if budget.tokens is not None:
        token_ceiling = budget.tokens * budget.pause_percent // 100
        tokens = min(tokens, token_ceiling - usage.tokens - int(usage.reserved_tokens or 0))
    if dollars <= 0 or tokens <= 0:
        return None
    return Allowance(budget, dollars, tokens, usage.reaches(budget, budget.warning_percent))


def book_run(tx: Tx, org_id: str, budget: Budget) -> None:
    """Counts a claim, under the admission lock."""
    ids = {"id": budget.month_id(tx), "org_id": org_id, "agent_id": budget.agent_id}
    tx.run_later(_COUNT_RUN, **ids, created_at=tx.now)
    tell_thresholds(tx, org_id, budget)


def unbook_run(tx: Tx, lease: Lease) -> None:
    """For a run that could not take place. What it spent stays booked."""
    tx.run_later(_ADD, month_id=lease.month_id, dollars=0, more_tokens=0, more_runs=-1)


def book_spend(tx: Tx, lease: Lease, spend: Spend) -> None:
    """Books what a total adds to the last one reported. The lease is locked, and may have ended."""
    dollars = max((spend.cost_usd or 0) - lease.cost_usd, Decimal(0))
    tokens = max((spend.tokens or 0) - lease.tokens, 0)
    if dollars or tokens:
        tx.update(lease, cost_usd=lease.cost_usd + dollars, tokens=lease.tokens + tokens)
        tx.run_later(
            _ADD, month_id=lease.month_id, dollars=dollars, more_tokens=tokens, more_runs=0
        )
        tell_thresholds(tx, lease.org_id, budget_of(tx, lease.agent_id))


def is_over_allowance(lease: Lease) -> bool:
    return lease.cost_usd > lease.allowance_usd or lease.tokens > lease.allowance_tokens


def tell_thresholds(tx: Tx, org_id: str, budget: Budget) -> None:
    """Tells admins once for each threshold of each budget; raising a budget makes a new one."""
    if not budget.is_set:
        return
    month, usage = tx.find_locked(AgentMonth, budget.month_id(tx)), usage_this_month(tx, budget)
    if month is None or not usage.reaches(
        budget, min(budget.warning_percent, budget.pause_percent)
    ):
        return
    paused = usage.reaches(budget, budget.pause_percent)
    kind = "budget.paused" if paused else "budget.warned"
    told = f"{kind} {budget.dollars} {budget.tokens} {budget.runs}"
    if month.told != told:
        tx.update(month, told=told)
        agent = tx.get(Agent, budget.agent_id)
        text = (
            f"{agent.name} has spent its monthly budget, and starts no more runs."
            if paused
            else f"{agent.name} has used {budget.warning_percent}% of its monthly budget."
        )
        notify(tx, org_id, admin_ids(tx, org_id), kind, text, path=f"/agents/{agent.id}")
        record(tx, system(org_id), kind, agent_id=agent.id, name=agent.name)
