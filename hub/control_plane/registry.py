"""Agents and runtimes. A member may ask for one, but only an admin's approval lets it work."""

from typing import TypeVar

from sqlalchemy import Boolean, ColumnElement, and_, bindparam, func, or_, select

from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.events import before_and_after, record
from hub.control_plane.paging import Listing
from hub.control_plane.routing import hosts
from hub.control_plane.runs import endings
from hub.control_plane.runs.admission import ONLINE_FOR, lock_admission
from hub.control_plane.runs.budgets import budget_of, tell_thresholds
from hub.control_plane.runs.signals import announce_revoked, announce_unblocked
from hub.errors import Conflict, Invalid
from hub.protocol.agents import (
    AgentChange,
    AgentView,
    NewAgent,
    NewRuntime,
    Pause,
    RuntimeChange,
    RuntimeView,
)
from hub.protocol.base import Page, PageQuery
from hub.protocol.words import AgentRole
from hub.safety.secrets import hash_token, new_token
from hub.store.statements import sql
from hub.store.tables.agents import Agent, Runtime
from hub.store.transaction import Db, Tx

Entry = TypeVar("Entry", Agent, Runtime)

# In a mention these mean the task's own agent, orchestrator and person, and the chat bot.
RESERVED_HANDLES = ("agent", "orchestrator", "user", "hub")


def _visible(model: type[Entry]) -> ColumnElement[bool]:
    return and_(
        model.org_id == bindparam("org_id"),
        or_(
            bindparam("sees_all", type_=Boolean),
            model.approval == "approved",
            model.created_by == bindparam("viewer_id"),
        ),
    )


_AGENTS: Listing[Agent] = Listing(select(Agent).where(_visible(Agent)), Agent.id)
_RUNTIMES: Listing[Runtime] = Listing(
    select(Runtime).where(_visible(Runtime), Runtime.agent_id == bindparam("agent_id")), Runtime.id
)
_AGENTS_BY_NAME = sql(select(Agent).where(_visible(Agent)).order_by(func.lower(Agent.name)))
_RUNTIMES_BY_NAME = sql(select(Runtime).where(_visible(Runtime)).order_by(func.lower(Runtime.name)))
_BY_HANDLE = sql(
    select(Agent).where(Agent.org_id == bindparam("org_id"), Agent.handle == bindparam("handle"))
)


def agent_by_handle(db: Db, org_id: str, handle: str) -> Agent | None:
    """Whatever its approval: check that before showing it to a member."""
    return db.first(_BY_HANDLE, org_id=org_id, handle=handle.removeprefix("@").lower())


def visible(
    db: Db, actor: Actor, model: type[Entry], entry_id: str, field: str | None = None
) -> Entry:
    entry = access.owned(db, actor, model, entry_id, field)
    if not (actor.is_admin or entry.approval == "approved" or entry.created_by == actor.id):
        raise access.missing(model.__name__.lower(), field)
    return entry


def approved(db: Db, actor: Actor, model: type[Entry], entry_id: str, field: str) -> Entry:
    entry = visible(db, actor, model, entry_id, field)
    if entry.approval != "approved":
        why = "was revoked" if entry.approval == "revoked" else "awaits an admin's approval"
        raise Invalid(f"{entry.name} {why}.", code="not_approved", field=field)
    return entry


def approved_as(db: Db, actor: Actor, role: AgentRole, agent_id: str, field: str) -> Agent:
    return require_role(approved(db, actor, Agent, agent_id, field), role, field)


def require_role(agent: Agent, role: AgentRole, field: str | None = None) -> Agent:
    if agent.role != role:
        raise Invalid(f"{agent.name} is an {agent.role}, not an {role}.", field=field)
    return agent


def visible_agents(db: Db, actor: Actor) -> list[Agent]:
    return db.all(_AGENTS_BY_NAME, **access.viewer(actor))


def visible_runtimes(db: Db, actor: Actor) -> list[RuntimeView]:
    return [runtime_view(db, each) for each in db.all(_RUNTIMES_BY_NAME, **access.viewer(actor))]


def list_agents(db: Db, actor: Actor, query: PageQuery) -> Page[AgentView]:
    return _AGENTS.page(db, query, AgentView.model_validate, **access.viewer(actor))


def list_runtimes(db: Db, actor: Actor, agent_id: str, query: PageQuery) -> Page[RuntimeView]:
    params = {"agent_id": visible(db, actor, Agent, agent_id).id, **access.viewer(actor)}
    return _RUNTIMES.page(db, query, lambda runtime: runtime_view(db, runtime), **params)


def runtime_view(db: Db, runtime: Runtime) -> RuntimeView:
    view = RuntimeView.model_validate(runtime)
    # An internal agent's runtime is the hub, which is on record as seen for ever.
    seen = view.last_seen_at = runtime.last_seen_at and min(runtime.last_seen_at, db.now)
    view.online = runtime.approval == "approved" and seen is not None and seen > db.now - ONLINE_FOR
    view.guarded, view.mode = hosts.is_guarded(runtime), hosts.mode_of(runtime, db.now)
    if view.mode == "smoke" or not view.guarded:
        view.live_until = None
    if runtime.outage and hosts.is_paused(runtime, db.now):
        detail, until = runtime.outage_detail, runtime.paused_until
        view.pause = Pause(cause=runtime.outage, detail=detail, until=until)
    if refusal := hosts.Host(runtime, db.now).refusal(runtime.created_by):
        view.waiting_code, view.waiting = refusal[0], f"{runtime.name} {refusal[1]}"
    return view


def create_agent(tx: Tx, actor: Actor, new: NewAgent, *, internal: bool = False) -> Agent:
    access.require_member(actor)
    if new.handle in RESERVED_HANDLES:
        raise Invalid(f"@{new.handle} has a meaning of its own in comments.", field="handle")
    tx.lock_name(f"agents:{actor.org_id}")
    if agent_by_handle(tx, actor.org_id, new.handle):
        raise Conflict(f"Another agent is @{new.handle}.", code="handle_taken", field="handle")
    return _create(tx, actor, Agent, draft=internal, internal=internal, **new.model_dump())


def create_runtime(tx: Tx, actor: Actor, agent_id: str, new: NewRuntime) -> RuntimeView:
    agent = visible(tx, actor, Agent, agent_id)
    access.require_member(actor)
    require_external(agent)
    if agent.approval == "revoked":
        raise Conflict(f"{agent.name} was revoked. Approve it again first.", code="not_approved")
    token = new_token("run")
    values = new.model_dump()
    if new.personal is None:
        values["personal"] = not actor.is_admin
    runtime = _create(tx, actor, Runtime, agent_id=agent.id, token_hash=hash_token(token), **values)
    view = runtime_view(tx, runtime)
    view.token = token
    return view


def renew_token(tx: Tx, actor: Actor, runtime_id: str) -> RuntimeView:
    """The old token stops working. The runtime keeps its leases, mode and approvals."""
    runtime = administered(tx, actor, Runtime, runtime_id)
    if runtime.approval == "revoked":
        raise Conflict(f"{runtime.name} was revoked. Add a new runtime.", code="not_approved")
    view = runtime_view(tx, runtime)
    view.token = _replace_token(tx, actor, runtime, "token_renewed")
    return view


def end_token(tx: Tx, actor: Actor, runtime_id: str) -> None:
    """Until it is renewed. Its leases end in this same transaction."""
    runtime = administered(tx, actor, Runtime, runtime_id)
    _replace_token(tx, actor, runtime, "token_ended")
    endings.withdraw_runtime(tx, actor, runtime.id)


def _replace_token(tx: Tx, actor: Actor, runtime: Runtime, verb: str) -> str:
    token = new_token("run")
    tx.update(runtime, token_hash=hash_token(token))
    announce_revoked(tx, runtime.id)
    _record(tx, actor, Runtime, runtime, verb)
    return token


def change(
    tx: Tx, actor: Actor, model: type[Entry], entry_id: str, edit: AgentChange | RuntimeChange
) -> Entry:
    entry = administered(tx, actor, model, entry_id)
    if changes := edit.differences(entry):
        history = before_and_after(entry, changes)
        tx.update(entry, **changes)
        announce_unblocked(tx)
        if model is Agent:
            tell_thresholds(tx, actor.org_id, budget_of(tx, entry.id))
        _record(tx, actor, model, entry, "updated", changes=history)
    return entry


def approve(tx: Tx, actor: Actor, model: type[Entry], entry_id: str) -> Entry:
    entry = administered(tx, actor, model, entry_id)
    if model is Runtime and entry.approval == "revoked":
        raise Conflict("A revoked runtime's token never works again. Add a new runtime.")
    if entry.approval != "approved":
        tx.update(entry, approval="approved")
        announce_unblocked(tx)
        _record(tx, actor, model, entry, "approved")
    return entry


def revoke(tx: Tx, actor: Actor, model: type[Entry], entry_id: str) -> Entry:
    """Also rejects a request. Its leases end in this same transaction."""
    entry = administered(tx, actor, model, entry_id)
    if entry.approval != "revoked":
        tx.update(entry, approval="revoked")
        if model is Agent:
            endings.withdraw_agent(tx, actor, entry.id)
        else:
            endings.withdraw_runtime(tx, actor, entry.id)
        announce_revoked(tx, entry.id)
        _record(tx, actor, model, entry, "revoked")
    return entry


def _create(
    tx: Tx, actor: Actor, model: type[Entry], *, draft: bool = False, **values: object
) -> Entry:
    approval = "approved" if actor.is_admin and not draft else "pending"
    entry = tx.insert(model, org_id=actor.org_id, created_by=actor.id, approval=approval, **values)
    _record(tx, actor, model, entry, "created", approval=approval)
    return entry


def administered(tx: Tx, actor: Actor, model: type[Entry], entry_id: str) -> Entry:
    entry = visible(tx, actor, model, entry_id)
    access.require_admin(actor)
    if model is Runtime:
        require_external(tx.get(Agent, tx.get(Runtime, entry.id).agent_id))
    lock_admission(tx, actor.org_id)
    return tx.lock(model, entry.id)


def require_external(agent: Agent) -> None:
    if agent.internal:
        raise Conflict(
            f"The hub itself runs {agent.name}, so its runtimes can't be changed. "
            "Change, pause or revoke the agent instead.",
            code="internal_agent",
        )


def _record(
    tx: Tx, actor: Actor, model: type[Entry], entry: Entry, verb: str, **data: object
) -> None:
    noun = model.__name__.lower()
    record(tx, actor, f"{noun}.{verb}", None, **{f"{noun}_id": entry.id}, name=entry.name, **data)
