"""The cache's rows: what a service last said of an item, and the sections of hub's copy."""

import hashlib
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any

from sqlalchemy import bindparam, delete, func, insert, select

from hub.connectors.base import Item
from hub.connectors.errors import Gone, LoginFailed, ServiceDown, Withheld
from hub.connectors.sources.policy import Policy, containers_of, placement_of
from hub.connectors.sources.preparing import IndexedSection
from hub.errors import HubError
from hub.protocol.wording import shortened
from hub.safety.invisible import drop_invisible
from hub.safety.markup import is_safe_link
from hub.safety.redaction import redact
from hub.store.statements import among, sql
from hub.store.tables.sources import Document, DocumentSection, DocumentState
from hub.store.transaction import Db, Tx

MAX_LINE_CHARS = 1000
SECTIONS_PER_COMMIT = 40
RETRY_AFTER_FAILURE = timedelta(hours=1)
# A listing of changes never reports that a restriction was lifted.
RECHECK_WITHHELD = timedelta(hours=6)

_OF_COPY = (
    DocumentSection.document_id == bindparam("document_id"),
    DocumentSection.copy_key == bindparam("copy_key"),
)
_LAST_NUMBER = sql(select(func.max(DocumentSection.number)).where(*_OF_COPY))
_ADD_SECTION = sql(
    insert(DocumentSection)
    .inline()
    .values(
        {name: bindparam(name) for name in DocumentSection.__table__.c.keys() if name != "id"}  # noqa: SIM118
    )
)
_DROP_SECTIONS = sql(
    delete(DocumentSection).where(*_OF_COPY, DocumentSection.number > bindparam("keep"))
)
_BODIES = sql(
    select(DocumentSection.body)
    .where(*_OF_COPY, DocumentSection.number <= bindparam("last"))
    .order_by(DocumentSection.number)
)
_OUTLINE = sql(
    select(DocumentSection.number, DocumentSection.heading, DocumentSection.characters)
    .where(*_OF_COPY)
    .order_by(DocumentSection.number)
)
_SECTION = sql(
    select(DocumentSection).where(*_OF_COPY, DocumentSection.number == bindparam("number"))
)
BY_IDS = sql(select(Document).where(among(Document.id, "ids")).order_by(Document.id))
_DROP_ATTACHMENTS = sql(delete(Document).where(Document.parent_id == bindparam("parent_id")))


def stable_id(*parts: str) -> str:
    """The same item always gets the same id, so that a receipt can find it again."""
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:26]


def clean_line(text: str) -> str:
    """Titles and messages come from outside too, and reach prompts."""
    visible, _ = drop_invisible(text[: 4 * MAX_LINE_CHARS].replace("\0", ""))
    line = redact(" ".join(visible.encode(errors="replace").decode().split()))
    return shortened(line, MAX_LINE_CHARS)


def clean_url(url: str) -> str:
    return url if url.isprintable() and is_safe_link(url) else ""


def lock_cache(tx: Tx, connection_id: str | None) -> None:
    """One lock for a connection's cache: its rows come and go, so they can't be locked singly."""
    tx.lock_name(f"sources:{connection_id}")


def ensure_document(tx: Tx, org_id: str, connection_id: str, item_id: str) -> Document:
    document_id = stable_id(connection_id, item_id)
    return tx.find(Document, document_id) or tx.insert(
        Document, id=document_id, org_id=org_id, connection_id=connection_id, item_id=item_id
    )


def as_item(document: Document) -> Item | None:
    if document.copy_key is None:
        return None
    containers = containers_of(document.placement)
    return Item(
        document.item_id,
        document.copy_version,
        document.title,
        document.url,
        containers,
        document.path,
    )


def is_current(document: Document) -> bool:
    return document.copy_key is not None and document.copy_version == document.version


def is_copy_of(document: Document, version: str, title: str) -> bool:
    return is_current(document) and (document.version, document.title) == (
        version,
        clean_line(title),
    )


def needs_fetch(document: Document, policy: Policy, now: datetime) -> bool:
    """A version that could not be converted is left alone for a while."""
    resting = document.state == "failed" and document.retry_at and document.retry_at > now
    return policy.verdict_on(document) == "served" and not is_current(document) and not resting


def note_item(tx: Tx, document: Document, item: Item, asked_at: datetime, policy: Policy) -> None:
    """Records what the service said, unless a later question has been answered already."""
    if document.checked_at and document.checked_at > asked_at:
        return
    placement = placement_of(item.containers)
    changes: dict[str, Any] = {}
    if document.state != "failed" or document.version != item.version or document.copy_key:
        changes = {"state": "seen", "problem": None, "retry_at": None}
    tx.update(
        document,
        version=item.version,
        title=clean_line(item.title),
        url=clean_url(item.url),
        path=clean_line(item.path),
        placement=placement,
        # An admin allowed it where it was, and may know nothing of where it is now.
        allowed_unverified=document.allowed_unverified and placement == document.placement,
        checked_at=asked_at,
        **changes,
    )
    if policy.verdict_on(document) != "served":
        tx.update(document, retry_at=tx.now + RECHECK_WITHHELD)


def note_failure(tx: Tx, document: Document, error: HubError, asked_at: datetime) -> None:
    """An outage leaves the state alone, so that what was refused before it is refused in it."""
    problem = clean_line(error.detail)
    if isinstance(error, ServiceDown):
        kept = problem if document.state == "seen" else document.problem
        tx.update(document, problem=kept, retry_at=tx.now)
    elif not (document.checked_at and document.checked_at > asked_at):
        states: dict[type, DocumentState] = {
            Gone: "gone",
            Withheld: "withheld",
            LoginFailed: "login_failed",
        }
        state = next((name for kind, name in states.items() if isinstance(error, kind)), "failed")
        delay = timedelta() if state == "login_failed" else RETRY_AFTER_FAILURE
        tx.update(
            document, state=state, problem=problem, retry_at=tx.now + delay, checked_at=asked_at
        )


def release_copy(tx: Tx, document: Document) -> str | None:
    """Stops serving the copy. Pass the key that this returns to `drop_some_sections`."""
    copy_key = document.copy_key
    if copy_key is not None:
        tx.update(document, copy_key=None, characters=0, sections=0, warnings=[], attachments=[])
        tx.run(_DROP_ATTACHMENTS, parent_id=document.id)
    return copy_key


def add_some_sections(
    tx: Tx, document: Document, copy_key: str, sections: Sequence[IndexedSection]
) -> bool:
    """Carries on wherever this copy stands, whoever began it, and says if it is now whole."""
    tx.lock_name(f"copy:{document.id}")
    key = {"document_id": document.id, "copy_key": copy_key}
    stored = tx.one(_LAST_NUMBER, **key) or 0
    for number, section in enumerate(sections[stored : stored + SECTIONS_PER_COMMIT], stored + 1):
        tx.run(
            _ADD_SECTION,
            org_id=document.org_id,
            number=number,
            characters=len(section.body),
            **key,
            **section._asdict(),
        )
    return stored + SECTIONS_PER_COMMIT >= len(sections)


def drop_some_sections(tx: Tx, document_id: str, copy_key: str, left: int | None) -> int:
    """Deletes from the end of a copy that is not in use. Pass the result back until it is 0.

    Counting down ends the loop even while someone else is writing that same copy.
    """
    tx.lock_name(f"copy:{document_id}")
    document = tx.find(Document, document_id)
    if document and document.copy_key == copy_key:
        return 0
    key = {"document_id": document_id, "copy_key": copy_key}
    keep = max((left or tx.one(_LAST_NUMBER, **key) or 0) - SECTIONS_PER_COMMIT, 0)
    tx.run(_DROP_SECTIONS, keep=keep, **key)
    return keep


def outline(db: Db, document: Document) -> list[tuple[int, str, int]]:
    return db.all(_OUTLINE, document_id=document.id, copy_key=document.copy_key)


def last_section_within(db: Db, document: Document, characters: int) -> int:
    ends = accumulate(size for _, _, size in outline(db, document))
    return sum(end <= characters for end in ends)


def text_until(db: Db, document: Document, last: int) -> str:
    return "".join(db.all(_BODIES, document_id=document.id, copy_key=document.copy_key, last=last))


def find_section(db: Db, document: Document, number: int) -> DocumentSection | None:
    return db.first(_SECTION, document_id=document.id, copy_key=document.copy_key, number=number)
