"""Rule sets: what an orchestrator is told, and what it may do. Only admins write them."""

from sqlalchemy import bindparam, or_, select

from hub.control_plane import access, registry
from hub.control_plane.actors import Actor
from hub.control_plane.events import before_and_after, record
from hub.control_plane.paging import Listing
from hub.errors import Conflict
from hub.protocol.base import Page, PageQuery
from hub.protocol.orchestrators import (
    NewRuleSet,
    OrchestratorChange,
    OrchestratorView,
    Rules,
    RuleSetChange,
    RuleSetView,
)
from hub.store.statements import sql
from hub.store.tables.agents import Agent
from hub.store.tables.reviews import RuleSet, RuleSetChoice
from hub.store.transaction import Db, Tx

_OF_ORG = select(RuleSet).where(RuleSet.org_id == bindparam("org_id"))
_RULE_SETS: Listing[RuleSet] = Listing(_OF_ORG, RuleSet.id)
_DEFAULTS = sql(_OF_ORG.where(RuleSet.is_default))
_CHOSEN = select(RuleSetChoice.rule_set_id).where(RuleSetChoice.id == bindparam("agent_id"))
_IN_FORCE = sql(
    _OF_ORG.where(or_(RuleSet.is_default, RuleSet.id.in_(_CHOSEN))).order_by(RuleSet.is_default)
)
_FOLLOWERS = sql(
    select(Agent.name)
    .join(RuleSetChoice, RuleSetChoice.id == Agent.id)
    .where(RuleSetChoice.rule_set_id == bindparam("rule_set_id"))
)


def rules_of(db: Db, org_id: str, agent_id: str) -> Rules:
    """Its own rule set, or else the organization's default, or else the built-in rules."""
    rule_set = db.first(_IN_FORCE, org_id=org_id, agent_id=agent_id)
    return Rules.model_validate(rule_set) if rule_set else Rules()


def list_rule_sets(db: Db, actor: Actor, query: PageQuery) -> Page[RuleSetView]:
    return _RULE_SETS.page(db, query, RuleSetView.model_validate, org_id=actor.org_id)


def create_rule_set(tx: Tx, actor: Actor, new: NewRuleSet) -> RuleSet:
    _begin(tx, actor)
    if new.is_default:
        _clear_default(tx, actor)
    values = Rules().model_dump() | new.model_dump(exclude_unset=True)
    rule_set = tx.insert(RuleSet, org_id=actor.org_id, **values)
    record(tx, actor, "rule_set.created", None, rule_set_id=rule_set.id, **values)
    return rule_set


def change_rule_set(tx: Tx, actor: Actor, rule_set_id: str, change: RuleSetChange) -> RuleSet:
    _begin(tx, actor)
    rule_set = access.owned(tx, actor, RuleSet, rule_set_id)
    if changes := change.differences(rule_set):
        history = before_and_after(rule_set, changes)
        if changes.get("is_default"):
            _clear_default(tx, actor)
        tx.update(rule_set, **changes)
        about = {"rule_set_id": rule_set.id, "name": rule_set.name}
        record(tx, actor, "rule_set.updated", None, **about, changes=history)
    return rule_set


def delete_rule_set(tx: Tx, actor: Actor, rule_set_id: str) -> None:
    """Refused while it is chosen, since its orchestrators would fall back on looser rules."""
    _begin(tx, actor)
    rule_set = access.owned(tx, actor, RuleSet, rule_set_id)
    if followers := tx.all(_FOLLOWERS, rule_set_id=rule_set.id):
        raise Conflict(
            f"This is the rule set of {', '.join(followers)}. Choose another there first.",
            code="rule_set_in_use",
        )
    tx.delete(rule_set)
    record(tx, actor, "rule_set.deleted", None, rule_set_id=rule_set.id, name=rule_set.name)


def get_orchestrator(db: Db, actor: Actor, agent_id: str) -> OrchestratorView:
    agent = registry.require_role(registry.visible(db, actor, Agent, agent_id), "orchestrator")
    choice = db.find(RuleSetChoice, agent.id)
    return OrchestratorView(
        agent_id=agent.id,
        rule_set_id=choice.rule_set_id if choice else None,
        rules=rules_of(db, agent.org_id, agent.id),
    )


def choose_rule_set(
    tx: Tx, actor: Actor, agent_id: str, change: OrchestratorChange
) -> OrchestratorView:
    _begin(tx, actor)
    if change.differences(get_orchestrator(tx, actor, agent_id)):
        if choice := tx.find(RuleSetChoice, agent_id):
            tx.delete(choice)
        if change.rule_set_id:
            chosen = access.owned(tx, actor, RuleSet, change.rule_set_id, "rule_set_id")
            tx.insert(RuleSetChoice, id=agent_id, org_id=actor.org_id, rule_set_id=chosen.id)
        about = {"agent_id": agent_id, "name": tx.get(Agent, agent_id).name}
        record(tx, actor, "rule_set.chosen", None, **about, rule_set_id=change.rule_set_id)
    return get_orchestrator(tx, actor, agent_id)


def _begin(tx: Tx, actor: Actor) -> None:
    access.require_admin(actor)
    tx.lock_name(f"rule_sets:{actor.org_id}")


def _clear_default(tx: Tx, actor: Actor) -> None:
    for rule_set in tx.all(_DEFAULTS, org_id=actor.org_id):
        tx.update(rule_set, is_default=False)
