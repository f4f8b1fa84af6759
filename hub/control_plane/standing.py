"""The few facts about an organization that nearly every command needs.

They come with the statement that recognizes the caller, so asking costs a transaction nothing.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, exists, select

from hub.store.statements import sql
from hub.store.tables.chat import Mirror
from hub.store.tables.people import Organization
from hub.store.tables.reviews import AutomatedReview, DocumentationArea, ReviewTemplate
from hub.store.transaction import Db, Tx


class Standing(NamedTuple):
    workflows_stamp: str
    automation_enabled: bool
    has_mirrors: bool
    has_standards: bool
    has_automated_reviews: bool


STANDING_COLUMNS = (
    Organization.workflows_stamp,
    Organization.automation_enabled,
    exists().where(Mirror.org_id == Organization.id),
    exists().where(ReviewTemplate.org_id == Organization.id)
    | exists().where(DocumentationArea.org_id == Organization.id),
    exists().where(AutomatedReview.org_id == Organization.id),
)
_STANDING = sql(select(*STANDING_COLUMNS).where(Organization.id == bindparam("org_id")))


def standing_of(db: Db, org_id: str) -> Standing:
    known: Standing | None = db.memo.get((Standing, org_id)) if isinstance(db, Tx) else None
    return known or remember_standing(db, org_id, db.one(_STANDING, org_id=org_id))


def remember_standing(db: Db, org_id: str, columns: Sequence[Any]) -> Standing:
    standing = Standing(*columns)
    if isinstance(db, Tx):
        db.memo[Standing, org_id] = standing
    return standing


def forget_standing(tx: Tx, org_id: str) -> None:
    """Call after changing any of them."""
    tx.memo.pop((Standing, org_id), None)
