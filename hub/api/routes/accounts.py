from hub.api.routing import Routes
from hub.control_plane import audit
from hub.control_plane.accounts import credentials, invitations, organizations, people
from hub.control_plane.accounts.passwords import Passwords, reset_password
from hub.control_plane.actors import Actor
from hub.control_plane.hub import Hub
from hub.protocol.accounts import (
    AuditEntry,
    AuditQuery,
    InvitationView,
    NewInvitation,
    NewPassword,
    NewToken,
    PersonChange,
    PersonView,
    SettingsChange,
    SettingsView,
    SignInLink,
    TokenView,
)
from hub.protocol.base import Page, PageQuery
from hub.store.tables.people import Person
from hub.store.transaction import Db, Tx

routes = Routes("Organization")


@routes.get("/settings")
def get_settings(db: Db, actor: Actor) -> SettingsView:
    return organizations.get_settings(db, actor)


@routes.patch("/settings")
def change_settings(tx: Tx, actor: Actor, body: SettingsChange) -> SettingsView:
    return organizations.change_settings(tx, actor, body)


@routes.get("/audit", long=True)
def read_audit_log(db: Db, actor: Actor, query: AuditQuery) -> Page[AuditEntry]:
    """Newest first. For admins."""
    return audit.list_audit(db, actor, query)


@routes.get("/me")
def get_own_account(db: Db, actor: Actor) -> PersonView:
    return PersonView.model_validate(db.get(Person, actor.id))


@routes.put("/me/password", viewers=True)
async def set_password(hub: Hub, actor: Actor, body: NewPassword) -> None:
    """Also signs you out of every browser."""
    await hub.service(Passwords).change(actor, body)


@routes.get("/tokens")
def list_own_tokens(db: Db, actor: Actor, query: PageQuery) -> Page[TokenView]:
    return credentials.list_tokens(db, actor, query)


@routes.post("/tokens", status=201, viewers=True, shown_once="token")
def create_token(tx: Tx, actor: Actor, body: NewToken) -> TokenView:
    return credentials.create_token(tx, actor, body)


@routes.delete("/tokens/{token_id}", viewers=True)
def revoke_token(tx: Tx, actor: Actor, token_id: str) -> None:
    credentials.revoke_token(tx, actor, token_id)


@routes.get("/people")
def list_people(db: Db, actor: Actor, query: PageQuery) -> Page[PersonView]:
    return people.list_people(db, actor, query)


@routes.patch("/people/{person_id}", viewers=True)
def change_person(tx: Tx, actor: Actor, person_id: str, body: PersonChange) -> PersonView:
    """Anyone may rename themselves; the rest is for admins. Deactivating ends every token."""
    return people.change_person(tx, actor, person_id, body)


@routes.post("/people/{person_id}/sign-in-links", status=201, shown_once="url")
def create_sign_in_link(tx: Tx, hub: Hub, actor: Actor, person_id: str) -> SignInLink:
    return credentials.create_sign_in_link(tx, actor, person_id, hub.settings.base_url)


@routes.post("/people/{person_id}/password-resets", status=201, shown_once="url")
def reset_a_password(tx: Tx, hub: Hub, actor: Actor, person_id: str) -> SignInLink:
    """Ends the password and every session, and answers with a link to choose a new one."""
    return reset_password(tx, actor, person_id, hub.settings.base_url)


@routes.get("/invitations")
def list_invitations(db: Db, actor: Actor, query: PageQuery) -> Page[InvitationView]:
    return invitations.list_invitations(db, actor, query)


@routes.post("/invitations", status=201, shown_once="url")
def invite(tx: Tx, hub: Hub, actor: Actor, body: NewInvitation) -> InvitationView:
    return invitations.invite(tx, actor, body, hub.settings.base_url)


@routes.delete("/invitations/{invitation_id}")
def revoke_invitation(tx: Tx, actor: Actor, invitation_id: str) -> None:
    invitations.revoke_invitation(tx, actor, invitation_id)
