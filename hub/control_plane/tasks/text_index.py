"""Asking the full-text index of tasks and comments: FTS5 on SQLite, tsvector on PostgreSQL."""

from typing import Any

from sqlalchemy import ColumnElement, Select, column, false, func, literal_column, select, table

from hub.store.statements import text_param
from hub.store.tables.task_search import TaskText
from hub.store.transaction import Db
from hub.store.words import Phrase, fts5_query, tsquery

_FTS = table("task_search", column("rowid"))
_VECTOR: ColumnElement[Any] = literal_column("task_texts.search")
_TITLE_VECTOR: ColumnElement[Any] = literal_column("ts_filter(task_texts.search, '{a}')")
RECENT_TEXTS = 3000


def matching_texts(on_sqlite: bool, name: str) -> Select[str, str]:
    """The task and the source of each text that the parameter `name` matches, newest first."""
    texts = select(TaskText.task_id, TaskText.source_id)
    if not on_sqlite:
        # By the bare id, it may walk every text from the newest in the hope of an early match.
        return texts.where(_has(_VECTOR, name)).order_by(text_id(on_sqlite).desc())
    return (
        texts.select_from(_FTS)
        .join(TaskText, TaskText.id == _FTS.c.rowid)
        .where(literal_column("task_search").op("MATCH")(text_param(name)))
        .order_by(_FTS.c.rowid.desc())
    )


def matching_in_parts(name: str, *, in_title: bool) -> list[Select[str, str]]:
    """`matching_texts` for PostgreSQL, whose index keeps no order and so gives every match.

    The recent texts are walked instead, and a common word fills a page from those alone.
    """
    texts, older_id = select(TaskText.task_id, TaskText.source_id), text_id(on_sqlite=False)
    if in_title:
        texts = texts.where(TaskText.source_id == TaskText.task_id)
    ids = texts.with_only_columns(TaskText.id).order_by(TaskText.id.desc()).correlate(None)
    newest_older = func.coalesce(ids.limit(1).offset(RECENT_TEXTS).scalar_subquery(), 0)
    recent = texts.where(TaskText.id > newest_older, matches_unindexed(name))
    older = texts.where(
        older_id <= newest_older, _has(_TITLE_VECTOR if in_title else _VECTOR, name)
    )
    return [recent.order_by(TaskText.id.desc()), older.order_by(older_id.desc())]


def matches_unindexed(name: str) -> ColumnElement[bool]:
    """For PostgreSQL, where some other condition leaves few texts."""
    return func.coalesce(_has(_VECTOR, name), false())


def _has(vector: ColumnElement[Any], name: str) -> ColumnElement[bool]:
    # As a subquery, it is parsed once and not for each row.
    query = select(func.to_tsquery(literal_column("'simple'"), text_param(name)))
    return vector.bool_op("@@")(query.scalar_subquery())


def text_id(on_sqlite: bool) -> ColumnElement[int]:
    """For a condition on `matching_texts`. With the bare rowid, FTS5 would search once for each."""
    return (_FTS.c.rowid if on_sqlite else TaskText.id) + literal_column("0")


def index_query(db: Db, wanted: list[Phrase], *, in_title: bool = False) -> str:
    """With nothing wanted, it matches nothing."""
    if not db.is_sqlite:
        return tsquery(wanted, every=True, weight="A" if in_title else "")
    query = fts5_query(wanted, every=True) or '""'
    return f"title: ({query})" if in_title else query
