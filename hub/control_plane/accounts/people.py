"""The people of an organization, and their roles."""

from sqlalchemy import bindparam, delete, func, select

from hub.control_plane.access import owned, require_admin
from hub.control_plane.actors import Actor
from hub.control_plane.events import before_and_after, board_topic, record
from hub.control_plane.paging import Listing
from hub.errors import Conflict, Forbidden
from hub.protocol.accounts import PersonChange, PersonView
from hub.protocol.base import Page, PageQuery
from hub.protocol.words import Role
from hub.store.statements import sql
from hub.store.tables.people import Credential, Invitation, Person
from hub.store.transaction import Db, Tx

_IN_ORG = select(Person).where(Person.org_id == bindparam("org_id"))
_PEOPLE: Listing[Person] = Listing(_IN_ORG, Person.id)
_BY_NAME = sql(_IN_ORG.order_by(func.lower(Person.name)))
_BY_EMAIL = sql(_IN_ORG.where(Person.email == bindparam("email")))
_ACTIVE_OWNERS = sql(_IN_ORG.where(Person.role == "owner", Person.active))
_END_CREDENTIALS = sql(delete(Credential).where(Credential.person_id == bindparam("person_id")))
_END_INVITATIONS = sql(delete(Invitation).where(Invitation.invited_by == bindparam("person_id")))


def person_by_email(db: Db, org_id: str, email: str) -> Person | None:
    """Also finds someone who was deactivated: check `active` before acting as them."""
    return db.first(_BY_EMAIL, org_id=org_id, email=email.strip().lower())


def all_people(db: Db, org_id: str) -> list[Person]:
    return db.all(_BY_NAME, org_id=org_id)


def list_people(db: Db, actor: Actor, query: PageQuery) -> Page[PersonView]:
    return _PEOPLE.page(db, query, PersonView.model_validate, org_id=actor.org_id)


def require_authority_over(actor: Actor, role: Role) -> None:
    """Admins manage everyone but owners, so that none can make itself one."""
    require_admin(actor)
    if role == "owner" and actor.role != "owner":
        raise Forbidden("Only an owner can manage owners.", code="owner_only")


def end_streams(tx: Tx, person: Person) -> None:
    """Wakes the organization's live streams, each of which then checks its session."""
    tx.announce(board_topic(person.org_id), project_id=None, task_id=None)


def change_person(tx: Tx, actor: Actor, person_id: str, change: PersonChange) -> PersonView:
    tx.lock_name(f"people:{actor.org_id}")
    person = owned(tx, actor, Person, person_id)
    changes = change.differences(person)
    if person.id != actor.id or changes.keys() - {"name"}:
        require_authority_over(actor, person.role)
        require_authority_over(actor, changes.get("role", person.role))
    if changes:
        history = before_and_after(person, changes)
        tx.update(person, **changes)
        if not tx.first(_ACTIVE_OWNERS, org_id=actor.org_id):
            raise Conflict("This is the only owner. Make someone else an owner first.")
        if not person.active:
            tx.run(_END_CREDENTIALS, person_id=person.id)
            end_streams(tx, person)
        if "role" in changes or not person.active:
            # An invitation carries its sender's authority, which has just changed.
            tx.run(_END_INVITATIONS, person_id=person.id)
        about = {"person_id": person.id, "name": person.name}
        if "active" in changes:  # The word that an auditor searches for.
            about["account"] = "reactivated" if person.active else "deactivated"
        record(tx, actor, "person.updated", None, **about, changes=history)
    return PersonView.model_validate(person)
