"""A collection's row and members: each step of a sync, as a command."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import bindparam, delete, exists, insert, or_, select, update

from hub.connectors.base import UNLISTED_PART, Changes, Item, Listed, Target
from hub.connectors.errors import CursorExpired, Gone, LoginFailed, ServiceDown
from hub.connectors.sources import documents
from hub.connectors.sources.documents import clean_line, clean_url, stable_id
from hub.connectors.sources.health import add_history, note_health
from hub.connectors.sources.policy import Policy, placement_of
from hub.control_plane.events import board_topic
from hub.errors import HubError
from hub.protocol.words import CLOSED
from hub.store.statements import among, sql
from hub.store.tables.sources import Collection, Document, Member, Source
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

TOPIC = "source_sync"
BATCH = 100
INTERVAL = timedelta(minutes=15)
MAX_WARNINGS = 20

_IS_DUE = Collection.due_at <= bindparam("now")
_ANY_DUE = sql(select(Collection.id).where(_IS_DUE).limit(1))
_LOCK_DUE = sql(
    select(Collection)
    .where(_IS_DUE)
    .order_by(Collection.due_at)
    .limit(bindparam("limit"))
    .with_for_update(key_share=True, skip_locked=True)
)
OF_CONNECTION = sql(
    select(Collection)
    .where(Collection.connection_id == bindparam("connection_id"))
    .order_by(Collection.id)
)
_USERS = sql(
    select(Task.project_id, Task.id)
    .select_from(Source)
    .outerjoin(Task, Task.id == Source.holder_id)
    .where(
        Source.collection_id == bindparam("collection_id"),
        or_(Task.id.is_(None), Task.status.not_in(CLOSED)),
    )
    .limit(BATCH)
)

_MINE = Member.collection_id == bindparam("collection")
_THESE = among(Member.document_id, "ids")
_MARK = sql(
    update(Member).where(_MINE, _THESE).values(listing=bindparam("n")).returning(Member.document_id)
)
_ADD = sql(insert(Member).values({each.key: bindparam(each.key) for each in Member.__table__.c}))
_REMOVE = sql(delete(Member).where(_MINE, _THESE))
_REMOVE_ALL = sql(delete(Member).where(_MINE))
_UNLISTED = sql(
    select(Member.document_id).where(_MINE, Member.listing < bindparam("n")).limit(BATCH)
)
UNUSED = (
    ~exists().where(Member.document_id == Document.id),
    ~exists().where(Source.document_id == Document.id),
)
_DROP_UNUSED = sql(delete(Document).where(among(Document.id, "ids"), *UNUSED))
_RECHECK_ALL = sql(
    update(Document)
    .where(Document.connection_id == bindparam("connection"))
    .values(retry_at=bindparam("now"))
)
_MEMBERS = select(Document).join(Member, Member.document_id == Document.id).where(_MINE)
_TO_RETRY = sql(
    _MEMBERS.where(Member.document_id > bindparam("after"), Document.retry_at <= bindparam("now"))
    .order_by(Member.document_id)
    .limit(BATCH)
)


def ensure_collection(tx: Tx, org_id: str, connection_id: str, target: Target) -> Collection:
    collection_id = stable_id(connection_id, "collection", target.ref)
    facts = {
        "title": clean_line(target.title),
        "url": clean_url(target.url),
        "containers": None if target.containers is None else sorted(target.containers),
    }
    collection = tx.find_locked(Collection, collection_id) or tx.insert(
        Collection,
        id=collection_id,
        org_id=org_id,
        connection_id=connection_id,
        ref=target.ref,
        **facts,
    )
    tx.update(collection, **facts)
    request_sync(tx, collection)
    return collection


def request_sync(tx: Tx, collection: Collection, *, afresh: bool = False) -> None:
    """`afresh` abandons any sync under way and lists everything, as new scopes require."""
    collection = tx.lock(Collection, collection.id)
    if afresh:
        tx.update(collection, holder=None, cursor=None, running=False)
    if collection.holder is None:
        tx.update(collection, due_at=tx.now)
        tx.announce(TOPIC)
    else:
        tx.update(collection, again=True)


def resync_connection(tx: Tx, connection_id: str) -> None:
    documents.lock_cache(tx, connection_id)
    for collection in tx.all(OF_CONNECTION, connection_id=connection_id):
        request_sync(tx, collection, afresh=True)


def recheck_connection(tx: Tx, connection_id: str) -> None:
    """After a change of scopes, even an unchanged item may be in other ones than before."""
    resync_connection(tx, connection_id)
    tx.run(_RECHECK_ALL, connection=connection_id, now=tx.now)


def any_due(db: Db) -> bool:
    return db.first(_ANY_DUE, now=db.now) is not None


def lock_due(tx: Tx, limit: int) -> list[Collection]:
    return tx.all(_LOCK_DUE, now=tx.now, limit=limit)


def begin_sync(tx: Tx, collection: Collection) -> None:
    if collection.running:
        return
    complete = collection.cursor is None
    tx.update(
        collection,
        running=True,
        again=False,
        complete_listing=complete,
        listing=collection.listing + complete,
        listed=0,
        total=None,
        warnings=[] if complete else collection.warnings,
    )


def add_items(
    tx: Tx, collection: Collection, items: Sequence[Item | Listed], asked_at: datetime
) -> list[tuple[Document, Item | None]]:
    """Makes them members. Returns those to fetch, or to inspect first where the item is None."""
    connection_id = collection.connection_id
    policy = Policy.of_connection(tx, connection_id)
    # A listing may name an item twice, and the last word counts.
    by_id = {stable_id(connection_id, item.id): item for item in items}
    known = {row.id: row for row in tx.all(documents.BY_IDS, ids=list(by_id))}
    members = set(tx.all(_MARK, collection=collection.id, ids=list(by_id), n=collection.listing))
    work: list[tuple[Document, Item | None]] = []
    for document_id, item in by_id.items():
        document = known.get(document_id) or documents.ensure_document(
            tx, collection.org_id, connection_id, item.id
        )
        if document_id not in members:
            tx.run(
                _ADD,
                collection_id=collection.id,
                document_id=document_id,
                org_id=collection.org_id,
                listing=collection.listing,
            )
        if _is_settled(document, item, tx.now):
            continue
        if isinstance(item, Listed):
            work.append((document, None))
            continue
        documents.note_item(tx, document, item, asked_at, policy)
        if documents.needs_fetch(document, policy, tx.now):
            work.append((document, item))
    return work


def _is_settled(document: Document, item: Item | Listed, now: datetime) -> bool:
    if item.version not in (document.version, document.version.partition(UNLISTED_PART)[0]):
        return False
    if isinstance(item, Item) and (document.placement, document.url) != (
        placement_of(item.containers),
        item.url,
    ):
        return False
    if document.retry_at:
        return document.retry_at > now and document.state != "gone"
    return documents.is_current(document)


def remove_items(tx: Tx, collection: Collection, ids: Sequence[str]) -> list[Document]:
    return _remove(tx, collection, [stable_id(collection.connection_id, each) for each in ids])


def remove_unlisted(tx: Tx, collection: Collection) -> list[Document] | None:
    """Removes some of what a complete listing left out. None when there is no more."""
    if not collection.complete_listing:
        return None
    ids = tx.all(_UNLISTED, collection=collection.id, n=collection.listing)
    return _remove(tx, collection, ids) if ids else None


def _remove(tx: Tx, collection: Collection, ids: list[str]) -> list[Document]:
    """Returns those that another source still holds: they may have moved, or been deleted."""
    tx.run(_REMOVE, collection=collection.id, ids=ids)
    tx.run(_DROP_UNUSED, ids=ids)
    return tx.all(documents.BY_IDS, ids=ids)


def advance(tx: Tx, collection: Collection, page: Changes) -> None:
    warnings = dict.fromkeys([*collection.warnings, *map(clean_line, page.warnings)])
    note_health(tx, collection.connection_id, None)
    tx.update(
        collection,
        cursor=page.cursor,
        running=page.more,
        listed=collection.listed + len(page.items),
        total=collection.total if page.total is None else page.total,
        warnings=list(warnings)[:MAX_WARNINGS],
        error=None,
    )
    _tell_users(tx, collection)


def to_retry(tx: Tx, collection: Collection, after: str) -> list[Document]:
    """A listing of changes never names a failed item again, so each sync looks for them."""
    return tx.all(_TO_RETRY, collection=collection.id, after=after, now=tx.now)


def finish_sync(tx: Tx, collection: Collection) -> None:
    if collection.synced_at is None or collection.failures:
        detail = f"Synced {collection.title}: {collection.listed:,} listed."
        add_history(tx, collection.connection_id, "sync", detail)
    tx.update(collection, synced_at=tx.now, failures=0)
    _release(tx, collection, INTERVAL)
    if collection.again:
        request_sync(tx, collection)


def fail_sync(tx: Tx, collection: Collection, error: HubError) -> None:
    """Members are dropped only if the collection itself is gone, never for a failed login."""
    delay = min(timedelta(seconds=2 * 2 ** min(collection.failures, 12)), INTERVAL)
    if isinstance(error, ServiceDown):
        delay = max(delay, timedelta(seconds=error.retry_after or 0))
    elif isinstance(error, CursorExpired):
        tx.update(collection, cursor=None, running=False)
        delay = delay if collection.failures else timedelta()
    elif not isinstance(error, LoginFailed):
        tx.update(collection, cursor=None, running=False)
        delay = INTERVAL
    if isinstance(error, Gone):
        tx.run(_REMOVE_ALL, collection=collection.id)
    note_health(tx, collection.connection_id, error)
    problem = clean_line(error.detail)
    if problem != collection.error:
        detail = f"Sync of {collection.title} stopped: {problem}"
        add_history(tx, collection.connection_id, "sync", detail, ok=False)
    tx.update(collection, error=problem, failures=collection.failures + 1)
    _release(tx, collection, delay)


def _release(tx: Tx, collection: Collection, delay: timedelta) -> None:
    """One that only closed tasks hold rests until it is read again."""
    in_use = _tell_users(tx, collection)
    tx.update(collection, holder=None, due_at=tx.now + delay if in_use else None)
    tx.announce(f"{TOPIC}:{collection.id}")


def _tell_users(tx: Tx, collection: Collection) -> bool:
    """Refreshes the pages of the open tasks that hold it, and says if anything open does."""
    users = tx.all(_USERS, collection_id=collection.id)
    for project_id, task_id in users:
        if task_id:
            tx.announce(board_topic(collection.org_id), project_id=project_id, task_id=task_id)
    return bool(users)
