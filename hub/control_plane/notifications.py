"""What people are told in the hub."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, bindparam, exists, func, or_, select, update

from hub.control_plane import access
from hub.control_plane.actors import Actor, as_actor
from hub.control_plane.paging import Listing
from hub.protocol.base import Page, PageQuery
from hub.protocol.notifications import Channels, NotificationView, Topic
from hub.protocol.words import CLOSED
from hub.store.outbox import enqueue
from hub.store.statements import any_row, sql
from hub.store.tables.agents import Runtime
from hub.store.tables.notifications import Notification, NotificationChannels
from hub.store.tables.people import Person
from hub.store.tables.tasks import Comment, Task
from hub.store.transaction import Db, Tx

BY_EMAIL = "notification.email"
BY_CHAT = "notification.chat"
WORKSPACE_LISTED = "runtime.workspace_listed"
_KIND_PREFIXES: dict[Topic, tuple[str, ...]] = {
    "reviews": ("review.", "task.escalated"),
    "questions": ("question.",),
    "approvals": ("approval.",),
    "proposals": ("proposal.",),
    "mentions": ("mention",),
    "deadlines": ("sla.",),
}


def topic_of(kind: str) -> Topic:
    return next((topic for topic, each in _KIND_PREFIXES.items() if kind.startswith(each)), "other")


def has_topic(topic: Topic) -> ColumnElement[bool]:
    return or_(*(Notification.kind.like(f"{prefix}%") for prefix in _KIND_PREFIXES[topic]))


_ITS_TASK = select(Task.id).where(Task.id == Notification.task_id)
# Someone who has since lost sight of a project no longer reads what they were told about it.
_MINE = (
    Notification.person_id == bindparam("viewer_id"),
    or_(Notification.project_id.is_(None), Notification.project_id.in_(access.VISIBLE_PROJECT_IDS)),
    ~any_row(_ITS_TASK.where(Task.deleted_at.is_not(None))),
)
_NOTIFICATIONS: Listing[Notification] = Listing(
    select(Notification).where(*_MINE), Notification.id, newest_first=True
)
# The Inbox shows what asks for a decision as the thing to decide, for as long as that is open.
_DECISIONS: tuple[Topic, ...] = ("reviews", "questions", "approvals", "proposals")
_TASK_IS_CLOSED = any_row(_ITS_TASK.where(Task.status.in_(CLOSED)))
_HAS_REPLIED = exists().where(
    Comment.task_id == Notification.task_id,
    Comment.author_id == Notification.person_id,
    Comment.id > Notification.id,
)
_WORKSPACE_IS_SETTLED = exists().where(
    Runtime.id == func.replace(Notification.path, "/runtimes/", ""),
    or_(Runtime.workspace == Runtime.approved_workspace, Runtime.approval == "revoked"),
)
_IS_NOTICE = ~or_(
    *map(has_topic, _DECISIONS),
    has_topic("deadlines") & _TASK_IS_CLOSED,
    has_topic("mentions") & _HAS_REPLIED,
    (Notification.kind == WORKSPACE_LISTED) & _WORKSPACE_IS_SETTLED,
)
_NOTICES: Listing[Notification] = Listing(
    select(Notification).where(*_MINE, _IS_NOTICE), Notification.id, newest_first=True
)
_UNREAD = sql(select(func.count()).where(*_MINE, _IS_NOTICE, Notification.read_at.is_(None)))
_READ_ALL = sql(
    update(Notification)
    .where(Notification.person_id == bindparam("reader"), Notification.read_at.is_(None))
    .values(read_at=bindparam("now"))
)
_ADMINS = sql(
    select(Person.id).where(
        Person.org_id == bindparam("org_id"), Person.role.in_(["owner", "admin"]), Person.active
    )
)


def admin_ids(db: Db, org_id: str) -> list[str]:
    return db.all(_ADMINS, org_id=org_id)


def notify(
    tx: Tx,
    org_id: str,
    person_ids: Iterable[str],
    kind: str,
    text: str,
    *,
    task: Task | None = None,
    path: str = "",
) -> None:
    """`text` is plain. `path` is the page to open, by default the task's."""
    for person_id in dict.fromkeys(person_ids):
        notification = tx.insert(
            Notification,
            org_id=org_id,
            person_id=person_id,
            kind=kind,
            text=text,
            path=path or (f"/tasks/{task.key}" if task else "/"),
            project_id=task and task.project_id,
            task_id=task and task.id,
        )
        if chosen := channels_of(tx, person_id):
            _send_on(tx, notification, chosen)


def channels_of(db: Db, person_id: str) -> NotificationChannels | None:
    return db.find(NotificationChannels, person_id)


def _send_on(tx: Tx, notification: Notification, chosen: NotificationChannels) -> None:
    for channel, topics in ((BY_EMAIL, chosen.email), (BY_CHAT, chosen.chat)):
        if topic_of(notification.kind) in topics:
            enqueue(
                tx,
                org_id=notification.org_id,
                stream=f"{channel}:{notification.person_id}",
                kind=channel,
                subject=notification.person_id,
                payload={"notification_id": notification.id},
            )


def still_to_send(db: Db, notification_id: str) -> tuple[Notification, Person] | None:
    """Nothing, if the person has meanwhile left, lost sight of the task, or handed it on."""
    notification = db.find(Notification, notification_id)
    if notification is None:
        return None
    person = db.get(Person, notification.person_id)
    if notification.task_id and db.get(Task, notification.task_id).deleted_at:
        return None
    project_id = notification.project_id
    may_read = person.active and (
        not project_id or access.may_see_project(db, as_actor(person), project_id)
    )
    return (notification, person) if may_read else None


def list_notifications(db: Db, actor: Actor, query: PageQuery) -> Page[NotificationView]:
    return _NOTIFICATIONS.page(db, query, NotificationView.model_validate, **access.viewer(actor))


def list_notices(db: Db, actor: Actor, query: PageQuery) -> Page[NotificationView]:
    return _NOTICES.page(db, query, NotificationView.model_validate, **access.viewer(actor))


def count_unread_notices(db: Db, actor: Actor) -> int:
    return db.one(_UNREAD, **access.viewer(actor))


def mark_all_read(tx: Tx, actor: Actor) -> None:
    tx.run(_READ_ALL, reader=actor.id, now=tx.now)


def get_channels(db: Db, actor: Actor) -> Channels:
    chosen = db.find(NotificationChannels, actor.id)
    return Channels.model_validate(chosen, from_attributes=True) if chosen else Channels()


def set_channels(tx: Tx, actor: Actor, channels: Channels) -> Channels:
    tx.lock(Person, actor.id)
    if chosen := tx.find(NotificationChannels, actor.id):
        tx.update(chosen, **channels.model_dump())
    else:
        tx.insert(NotificationChannels, id=actor.id, org_id=actor.org_id, **channels.model_dump())
    return channels
