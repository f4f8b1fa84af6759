"""The doctor's look at the work itself: each organization's set-up, and what has stopped moving."""

from collections.abc import Iterator

from sqlalchemy import select

from hub.control_plane.actors import as_actor
from hub.operations.findings import Finding
from hub.operations.vitals import read_vitals
from hub.orchestration.checklist import get_checklist
from hub.store.statements import sql
from hub.store.tables.people import Organization, Person
from hub.store.transaction import Db

LONG_WAIT_SECONDS = 3600
LATE_SECONDS = 600

_OWNERS = sql(
    select(Organization.name, Person)
    .join(Person, Person.org_id == Organization.id)
    .where(Person.role == "owner", Person.active)
    .order_by(Organization.id)
)


def check_work(db: Db, base_url: str) -> list[Finding]:
    owners = dict(db.all(_OWNERS))
    if not owners:
        remedy = "Stop the hub, then run `hub init`."
        return [Finding("Set-up", "problem", "There is no organization.", remedy)]
    return [
        *(each for name, owner in owners.items() for each in _set_up(db, name, owner, base_url)),
        *(list(_held_up(db, base_url)) or [Finding("Work", "ok", "Nothing has waited long.")]),
    ]


def _set_up(db: Db, org_name: str, owner: Person, base_url: str) -> Iterator[Finding]:
    steps = get_checklist(db, as_actor(owner)).steps
    broken = [step for step in steps if step.state == "problem"]
    undone = [step for step in steps if step.needed and step.state == "todo"]
    for step in broken + undone[:1]:
        yield Finding(
            "Set-up",
            "problem" if step in broken else "advice",
            f"{org_name}: {step.detail}",
            f"{step.title}: {base_url}{step.path}",
        )
    if not broken + undone:
        yield Finding("Set-up", "ok", f"{org_name} is ready for agents.")


def _held_up(db: Db, base_url: str) -> Iterator[Finding]:
    vitals = read_vitals(db)
    see_connections = f"Each connection's page has the cause: {base_url}/connections"
    if vitals.outbox_failed:
        found = f"Outgoing messages that were given up on: {vitals.outbox_failed}."
        yield Finding("Outbox", "problem", found, see_connections)
    if vitals.outbox_lag_seconds > LATE_SECONDS:
        found = f"A message has waited {vitals.outbox_lag_seconds / 60:,.0f} minutes to leave."
        yield Finding("Outbox", "problem", found, see_connections)
    if vitals.queue_age_seconds > LONG_WAIT_SECONDS:
        found = f"The oldest of {vitals.queued_runs} queued runs has waited over an hour."
        yield Finding("Queue", "advice", found, f"Each card says what it waits for: {base_url}/")
