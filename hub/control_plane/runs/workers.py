"""Recognizing a runtime by its token, and remembering that it is online."""

from sqlalchemy import bindparam, select, update

from hub.control_plane.actors import Actor, Worker
from hub.control_plane.runs.admission import ONLINE_FOR
from hub.control_plane.runs.budgets import BUDGET_COLUMNS, remember_budget
from hub.control_plane.standing import STANDING_COLUMNS, remember_standing
from hub.errors import Forbidden
from hub.safety.secrets import hash_token
from hub.store.statements import among, sql
from hub.store.tables.agents import Agent, Runtime
from hub.store.tables.people import Organization
from hub.store.transaction import Db, Tx

# Writing at each request would cost more than it tells.
SEEN_EVERY = ONLINE_FOR / 3

_BY_TOKEN = sql(
    select(
        Runtime.id,
        Runtime.name,
        Runtime.capacity,
        Agent.handle,
        Organization.lease_seconds,
        Agent.id,
        Agent.name,
        Agent.org_id,
        (Runtime.approval == "approved") & (Agent.approval == "approved"),
        Runtime.last_seen_at,
        *BUDGET_COLUMNS,
        *STANDING_COLUMNS,
    )
    .join(Agent, Agent.id == Runtime.agent_id)
    .join(Organization, Organization.id == Agent.org_id)
    .where(
        Runtime.token_hash == bindparam("token_hash"),
        Runtime.approval != "revoked",
        Agent.approval != "revoked",
    )
)
_MARK_ONE_SEEN = sql(
    update(Runtime)
    .where(Runtime.id == bindparam("runtime_id"))
    .values(last_seen_at=bindparam("now"))
)
# Whoever holds a row's lock is about to do the same, so nobody waits for it.
_MARK_SEEN = sql(
    update(Runtime)
    .where(
        Runtime.id.in_(
            select(Runtime.id)
            .where(among(Runtime.id, "ids"))
            .with_for_update(key_share=True, skip_locked=True)
        )
    )
    .values(last_seen_at=bindparam("now"))
)


def worker_for(db: Db, token: str) -> Worker | None:
    """In a write transaction, this also counts the runtime as online."""
    return _worker(db, hash_token(token))


def worker_of(db: Db, runtime_id: str) -> Worker | None:
    """For a caller that is known to act for this runtime without showing its token."""
    return _worker(db, db.get(Runtime, runtime_id).token_hash)


def _worker(db: Db, token_hash: str) -> Worker | None:
    row = db.first(_BY_TOKEN, token_hash=token_hash)
    if row is None:
        return None
    runtime_id, name, capacity, handle, seconds, agent_id, agent, org_id = row[:8]
    approved, seen, *others = row[8:]
    remember_budget(db, others[: len(BUDGET_COLUMNS)])
    remember_standing(db, org_id, others[len(BUDGET_COLUMNS) :])
    if not approved:
        raise Forbidden(
            "An admin has not yet approved this runtime or its agent. Ask one to, under Agents.",
            code="not_approved",
        )
    if isinstance(db, Tx) and (seen is None or seen < db.now - SEEN_EVERY):
        # This waits for the row: a claim that skipped it would find its own runtime offline.
        db.run(_MARK_ONE_SEEN, runtime_id=runtime_id, now=db.now)
    actor = Actor("agent", agent_id, agent, org_id)
    return Worker(runtime_id, name, capacity, handle, seconds, actor)


def mark_seen(tx: Tx, runtime_ids: list[str]) -> None:
    tx.run(_MARK_SEEN, ids=runtime_ids, now=tx.now)
