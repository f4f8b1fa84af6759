"""Deadline triggers: "so many hours after this task became due, queued, idle or closed".

Each task holds one indexed time, `look_at`: its nearest deadline, or at once after any event on it.
A sweep reads only tasks whose time has come, so an idle hub's cost does not grow with its tasks.

A trigger fires once for a task, and again only if its clock later starts from a later moment.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from sqlalchemy import bindparam, exists, or_, select

from hub.control_plane.tasks.clocks import Clocks
from hub.orchestration.workflows import catalog, triggers
from hub.orchestration.workflows.catalog import Entry
from hub.orchestration.workflows.plans import deadline_hours
from hub.protocol.workflow_format import DeadlineTrigger
from hub.store.base import Store
from hub.store.statements import among, sql
from hub.store.tables.deadlines import DeadlineRules
from hub.store.tables.people import Organization
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

SWEEP_SECONDS = 10
BATCH = 50
# What a trigger did may start a clock again. This keeps such a workflow from spinning.
LOOK_AGAIN_AFTER = timedelta(minutes=1)

_TIME_HAS_COME = Task.look_at <= bindparam("now")
_ORGS_TO_SWEEP = sql(
    select(Organization.id)
    .outerjoin(DeadlineRules, DeadlineRules.id == Organization.id)
    .where(
        Organization.automation_enabled,
        or_(
            DeadlineRules.looked_up_to.is_not(None),
            exists().where(Task.org_id == Organization.id, _TIME_HAS_COME),
        ),
    )
)
_OF_ORG = select(Task.id).where(Task.org_id == bindparam("org_id")).limit(BATCH)
_DUE = sql(_OF_ORG.where(_TIME_HAS_COME).order_by(Task.look_at))
_NEXT = sql(_OF_ORG.where(Task.id > bindparam("after")).order_by(Task.id))
_LOCKED = sql(
    select(Task).where(among(Task.id, "ids")).order_by(Task.id).with_for_update(key_share=True)
)


class _Deadline(NamedTuple):
    key: str
    after: timedelta
    entry: Entry
    trigger: DeadlineTrigger


def _deadlines(tx: Tx, org_id: str) -> Iterator[_Deadline]:
    for entry in catalog.catalog_of(tx, org_id).entries.values():
        for trigger in entry.triggers_on.values():
            if isinstance(trigger, DeadlineTrigger):
                after = timedelta(hours=deadline_hours(entry.plan, trigger))
                yield _Deadline(f"{entry.plan.file.name}.{trigger.id}", after, entry, trigger)


def follow_workflows(tx: Tx, org_id: str) -> None:
    rules = [(each.key, each.after, each.trigger) for each in _deadlines(tx, org_id)]
    digest = sha256(repr(rules).encode()).hexdigest()
    known = tx.find_locked(DeadlineRules, org_id)
    if known is None:
        tx.insert(DeadlineRules, id=org_id, org_id=org_id, digest=digest)
    elif known.digest != digest:
        tx.update(known, digest=digest, looked_up_to="")


async def sweep(store: Store) -> None:
    """Organizations take turns, a batch each. While automation is off, deadlines wait."""
    org_ids = await store.glance(_orgs_to_sweep)
    while org_ids:
        org_ids = [each for each in org_ids if await store.write(partial(_batch, org_id=each))]


def _orgs_to_sweep(db: Db) -> list[str]:
    return db.all(_ORGS_TO_SWEEP, now=db.now)


def _batch(tx: Tx, org_id: str) -> bool:
    """Whether more may be waiting."""
    rules = tx.lock(DeadlineRules, org_id)  # One hub at a time, and never on outdated rules.
    if not tx.get(Organization, org_id).automation_enabled:
        return False
    ids = tx.all(_DUE, org_id=org_id, now=tx.now)
    if len(ids) < BATCH and rules.looked_up_to is not None:
        more = tx.all(_NEXT, org_id=org_id, after=rules.looked_up_to)
        tx.update(rules, looked_up_to=more[-1] if more else None)
        ids += more
    tasks = [tx.remember(each) for each in tx.all(_LOCKED, ids=ids)]
    deadlines, clocks = list(_deadlines(tx, org_id)), Clocks(tx, tasks)
    for task in tasks:
        _look(tx, task, deadlines, clocks)
    return len(ids) >= BATCH or rules.looked_up_to is not None


def _look(tx: Tx, task: Task, deadlines: list[_Deadline], clocks: Clocks) -> None:
    met, ahead = dict(task.deadlines_met), []
    for key, after, entry, trigger in deadlines:
        since: datetime | None = getattr(clocks, trigger.clock)(task)
        if since is None:
            continue
        if key in met and since <= datetime.fromisoformat(met[key]):
            met[key] = since.isoformat()
        elif since > tx.now - after:
            ahead.append(since + after)
        elif triggers.fire(tx, entry, trigger, task, {"since": since}):
            task = tx.lock(Task, task.id)  # As the workflow left it.
            met[key] = since.isoformat()
            ahead.append(tx.now + LOOK_AGAIN_AFTER)
    look_at = min(ahead, default=None)
    if (look_at, met) != (task.look_at, task.deadlines_met):
        tx.update(task, look_at=look_at, deadlines_met=met)
