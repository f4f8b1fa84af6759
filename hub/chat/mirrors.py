"""Which projects are mirrored to which channels, and who can therefore read them."""

from collections.abc import Callable

from sqlalchemy import bindparam, select

from hub.chat.deliveries import release_held
from hub.chat.platform import Channel, ChannelChanged
from hub.chat.platforms import Platforms, chat_connection, for_a_caller
from hub.control_plane import access
from hub.control_plane.actors import Actor, system
from hub.control_plane.events import record
from hub.control_plane.hub import Hub
from hub.control_plane.paging import Listing
from hub.control_plane.standing import forget_standing
from hub.errors import Conflict
from hub.protocol.base import Page, PageQuery
from hub.protocol.chat import ChannelView, MirrorChange, MirrorView, NewMirror
from hub.store.statements import sql
from hub.store.tables.chat import Mirror
from hub.store.tables.people import Project
from hub.store.tables.system import Connection
from hub.store.transaction import Db, Tx

MAX_MIRRORS_PER_PROJECT = 20

_OF_PROJECT = select(Mirror).where(Mirror.project_id == bindparam("project_id"))
_LISTING: Listing[Mirror] = Listing(_OF_PROJECT, Mirror.id)
_PROJECT_MIRRORS = sql(_OF_PROJECT.order_by(Mirror.id))
_OF_CONNECTION = select(Mirror).where(Mirror.connection_id == bindparam("connection_id"))
_CONNECTION_MIRRORS = sql(_OF_CONNECTION.order_by(Mirror.id))
_CHANNEL_MIRRORS = sql(
    _OF_CONNECTION.where(Mirror.channel == bindparam("channel")).order_by(Mirror.id)
)


def project_mirrors(db: Db, project_id: str) -> list[Mirror]:
    return db.all(_PROJECT_MIRRORS, project_id=project_id)


def connection_mirrors(db: Db, connection_id: str) -> list[Mirror]:
    return db.all(_CONNECTION_MIRRORS, connection_id=connection_id)


def channel_mirrors(db: Db, connection_id: str, channel: str) -> list[Mirror]:
    return db.all(_CHANNEL_MIRRORS, connection_id=connection_id, channel=channel)


def exposures(project: Project, external: bool | None) -> dict[str, str]:
    """What an admin has to agree to before this project is shown in such a channel."""
    found = {}
    if project.private:
        found["private_project"] = (
            f"{project.name} is private, and people who are not its members can read the channel."
        )
    if external:
        found["outsiders"] = "The channel has guests, or is shared with outside organizations."
    elif external is None:
        found["unknown_audience"] = "The app may not see whether outsiders can read the channel."
    return found


def unconfirmed(db: Db, mirror: Mirror) -> list[str]:
    """A project can turn private, or a channel be shared, long after the mirror was made."""
    found = exposures(db.get(Project, mirror.project_id), mirror.channel_external)
    return [sentence for name, sentence in found.items() if name not in mirror.confirmed]


def audience(kind: str, private: bool, external: bool | None) -> str:
    if private:
        readers = "The members of this private channel, and anyone they add"
    elif kind == "slack":
        readers = "Everyone in the Slack workspace, and any guest in the channel"
    else:
        readers = "Everyone in the team, guests included"
    outsiders = {
        True: ", and people in outside organizations",
        False: "",
        None: ", and possibly outsiders",
    }
    return (
        f"{readers}{outsiders[external]}, can read each task's title, status, people and comments."
    )


async def look_up_channel(hub: Hub, actor: Actor, connection_id: str, ref: str) -> Channel:
    platform = await hub.service(Platforms).for_admin(actor, connection_id)
    with for_a_caller("channel"):
        return await platform.channel(ref)


async def list_channels(hub: Hub, actor: Actor, connection_id: str) -> list[ChannelView]:
    platform = await hub.service(Platforms).for_admin(actor, connection_id)
    with for_a_caller():
        return [ChannelView.model_validate(one) for one in await platform.channels()]


async def prepare_mirror(
    hub: Hub, actor: Actor, project_id: str, new: NewMirror
) -> Callable[[Tx], Mirror]:
    """Asks the service who can read the channel, and returns the command that saves the mirror."""
    await hub.store.read(lambda db: access.visible_project(db, actor, project_id))
    channel = await look_up_channel(hub, actor, new.connection_id, new.channel)

    def save(tx: Tx) -> Mirror:
        project = tx.lock(Project, access.visible_project(tx, actor, project_id).id)
        connection = chat_connection(tx, actor, new.connection_id)
        existing = project_mirrors(tx, project.id)
        if any((one.connection_id, one.channel) == (connection.id, channel.id) for one in existing):
            raise Conflict(
                f"{project.name} is already mirrored to {channel.name}.", code="already_mirrored"
            )
        if len(existing) >= MAX_MIRRORS_PER_PROJECT:
            raise Conflict(
                f"A project can have {MAX_MIRRORS_PER_PROJECT} mirrors. Remove one first."
            )
        exposed = exposures(project, channel.external)
        if exposed and not new.confirm:
            raise Conflict(
                f"{' '.join(exposed.values())} Confirm to mirror it anyway.",
                code="confirmation_required",
                field="confirm",
            )
        mirror = tx.insert(
            Mirror,
            org_id=actor.org_id,
            project_id=project.id,
            connection_id=connection.id,
            channel=channel.id,
            channel_name=channel.name,
            channel_private=channel.private,
            channel_external=channel.external,
            confirmed=list(exposed),
            answers_resume=new.answers_resume,
        )
        forget_standing(tx, actor.org_id)
        _record(tx, actor, "mirror.created", mirror)
        return mirror

    return save


def change_mirror(tx: Tx, actor: Actor, mirror_id: str, change: MirrorChange) -> Mirror:
    mirror, project = _administered(tx, actor, mirror_id)
    if change.confirm:
        access.require_admin(actor)
        tx.update(mirror, confirmed=list(exposures(project, mirror.channel_external)))
        release_held(tx, mirror.connection_id)
    if change.answers_resume is not None:
        tx.update(mirror, answers_resume=change.answers_resume)
    _record(tx, actor, "mirror.updated", mirror)
    return mirror


def delete_mirror(tx: Tx, actor: Actor, mirror_id: str) -> None:
    """What was posted stays in the channel. What is still queued for it is dropped."""
    mirror, _ = _administered(tx, actor, mirror_id)
    _record(tx, actor, "mirror.deleted", mirror)
    tx.delete(mirror)
    release_held(tx, mirror.connection_id)


def follow_channel(tx: Tx, connection_id: str, change: ChannelChanged) -> None:
    for mirror in channel_mirrors(tx, connection_id, change.channel):
        if change.new_id:
            tx.update(mirror, channel=change.new_id)
        if change.now_external and not mirror.channel_external:
            tx.update(mirror, channel_external=True)
            _record(tx, system(mirror.org_id), "mirror.channel_shared", mirror)
        elif change.now_external is None and mirror.channel_external is False:
            tx.update(mirror, channel_external=None)


def list_mirrors(db: Db, actor: Actor, project_id: str, query: PageQuery) -> Page[MirrorView]:
    project = access.visible_project(db, actor, project_id)
    return _LISTING.page(db, query, lambda mirror: mirror_view(db, mirror), project_id=project.id)


def mirror_view(db: Db, mirror: Mirror) -> MirrorView:
    kind = db.get(Connection, mirror.connection_id).kind
    return MirrorView(
        id=mirror.id,
        project_id=mirror.project_id,
        connection_id=mirror.connection_id,
        platform=kind,
        channel=mirror.channel,
        channel_name=mirror.channel_name,
        audience=audience(kind, mirror.channel_private, mirror.channel_external),
        needs_confirmation=unconfirmed(db, mirror),
        answers_resume=mirror.answers_resume,
        created_at=mirror.created_at,
    )


def _administered(tx: Tx, actor: Actor, mirror_id: str) -> tuple[Mirror, Project]:
    mirror = access.owned(tx, actor, Mirror, mirror_id)
    return mirror, access.administered_project(tx, actor, mirror.project_id)


def _record(tx: Tx, actor: Actor, kind: str, mirror: Mirror) -> None:
    record(
        tx,
        actor,
        kind,
        project_id=mirror.project_id,
        mirror_id=mirror.id,
        channel=mirror.channel_name,
        confirmed=mirror.confirmed,
        answers_resume=mirror.answers_resume,
    )
