"""Searching tasks and their comments.

Scoring every match would cost more with each task ever written. The index is instead read newest
first, in four tiers, and only as far as the page needs: whole words in the key or title, beginnings
of words there, then the same two anywhere.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Integer,
    Select,
    bindparam,
    exists,
    literal_column,
    select,
    true,
    union_all,
)

from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.tasks.queries import (
    MOST_SHAPES,
    filter_conditions,
    filter_values,
    task_views,
)
from hub.control_plane.tasks.text_index import (
    index_query,
    matches_unindexed,
    matching_in_parts,
    matching_texts,
    text_id,
)
from hub.control_plane.tasks.typed_filters import statuses_left, with_typed_filters
from hub.errors import Invalid
from hub.protocol.base import Page
from hub.protocol.board import MOST_RESULTS, TaskHit, TaskSearch
from hub.protocol.tasks import TaskQuery
from hub.protocol.words import OPEN
from hub.store.statements import Statement, among, sql
from hub.store.tables.task_search import TaskText
from hub.store.tables.tasks import Comment, Task
from hub.store.transaction import Db
from hub.store.words import Phrase, beginnings, phrases, snippet

# A task can match in every tier, and in several comments.
TEXTS_PER_TASK = 6
_TIERS = ("title", "title_begun", "anywhere", "anywhere_begun")
_IN_TITLE = 2
_TASKS = sql(select(Task).where(among(Task.id, "ids")))
_COMMENTS = sql(select(Comment).where(among(Comment.id, "ids")))

Conditions = list[ColumnElement[bool]]


@dataclass(frozen=True)
class Hit:
    task: Task
    comment: Comment | None
    snippet: str
    """Empty where the key or the title matched."""


def search_tasks(db: Db, actor: Actor, search: TaskSearch) -> Page[TaskHit]:
    query = with_typed_filters(db, actor, search)
    if not query.q:
        raise Invalid("Search for at least one word. `GET /tasks` lists by filters.", field="q")
    start = int(search.cursor or 0)
    hits, more = find_hits(db, actor, query, start)
    views = task_views(db, [hit.task for hit in hits])
    return Page(
        items=[
            TaskHit(
                task=view, comment_id=hit.comment.id if hit.comment else None, snippet=hit.snippet
            )
            for hit, view in zip(hits, views, strict=True)
        ],
        next=str(start + len(hits)) if more and start + len(hits) < MOST_RESULTS else None,
    )


def find_hits(db: Db, actor: Actor, query: TaskQuery, start: int = 0) -> tuple[list[Hit], bool]:
    """The best `query.limit` tasks from `start` on, and whether more follow."""
    end = min(start + query.limit, MOST_RESULTS)
    wanted = beginnings(query.q or "")
    best = _best_texts(db, actor, query, wanted, end + 1)
    page = list(best.items())[start:end]
    tasks = {each.id: each for each in db.all(_TASKS, ids=[task_id for task_id, _ in page])}
    sources = [source_id for _, (_, source_id) in page]
    comments = {each.id: each for each in db.all(_COMMENTS, ids=sources)}
    hits = []
    for task_id, (tier, source_id) in page:
        task, comment = tasks[task_id], comments.get(source_id)
        text = comment.body if comment else task.description
        hits.append(Hit(task, comment, "" if tier < _IN_TITLE else snippet(text, wanted)))
    return hits, len(best) > end


def _best_texts(
    db: Db, actor: Actor, query: TaskQuery, begun: list[Phrase], count: int
) -> dict[str, tuple[int, str]]:
    """The tier and the source of each task's best text: for `count` tasks, if there are as many."""
    filters = filter_values(db, actor, query, match_text=False)
    whole = phrases(query.q or "")
    asked = [index_query(db, w, in_title=t) for t in (True, False) for w in (whole, begun)]
    params = filters | access.viewer(actor) | dict(zip(_TIERS, asked, strict=True))
    among_open = set(statuses_left(db, actor, query)) <= set(OPEN)
    statement, limit = _tiers(tuple(filters), db.is_sqlite, among_open), count * TEXTS_PER_TASK
    while True:
        rows = db.all(statement, limit=limit, **params)
        best: dict[str, tuple[int, str]] = {}
        for tier, task_id, source_id in rows:
            best.setdefault(task_id, (tier, source_id))
        if len(best) >= count or len(rows) < limit:
            return best
        limit *= 10  # A long thread has filled the rows.


@lru_cache(MOST_SHAPES)
def _tiers(filters: tuple[str, ...], on_sqlite: bool, among_open: bool) -> Statement[Any]:
    """Both databases read a union's parts in turn, and stop at its limit."""
    conditions, limit = filter_conditions(filters), bindparam("limit", type_=Integer)
    tiers = (
        [[each] for each in _among_few(conditions, on_sqlite)]
        if among_open
        else [_among_all(tier, conditions, on_sqlite) for tier in range(len(_TIERS))]
    )
    parts = [
        select(literal_column(str(tier)), part.limit(limit).subquery())
        for tier, its_parts in enumerate(tiers)
        for part in its_parts
    ]
    return sql(union_all(*parts).limit(limit))


def _among_all(tier: int, conditions: Conditions, on_sqlite: bool) -> list[Select[str, str]]:
    if on_sqlite:
        passes = exists().where(Task.id == TaskText.task_id, *conditions)
        return [matching_texts(on_sqlite, _TIERS[tier]).where(passes)]
    # The offset keeps each part whole, so that it is sorted first and few tasks are looked up.
    parts = matching_in_parts(_TIERS[tier], in_title=tier < _IN_TITLE)
    return [
        select(found.c.task_id, found.c.source_id).where(
            select(true()).where(Task.id == found.c.task_id, *conditions).scalar_subquery()
        )
        for found in (part.offset(0).subquery() for part in parts)
    ]


def _among_few(conditions: Conditions, on_sqlite: bool) -> list[Select[str, str]]:
    """Listing the texts of the open tasks is quicker than looking up the task of each match."""
    tasks = select(Task.id).where(*conditions, Task.status.in_(OPEN))
    sources = union_all(tasks, select(Comment.id).where(Comment.task_id.in_(tasks)))
    texts = select(TaskText.id).where(TaskText.source_id.in_(sources)).cte()  # Once for all tiers.
    if on_sqlite:
        is_theirs = text_id(on_sqlite).in_(select(texts.c.id))
        return [matching_texts(on_sqlite, name).where(is_theirs) for name in _TIERS]
    theirs = select(TaskText.task_id, TaskText.source_id).where(TaskText.id.in_(select(texts.c.id)))
    newest_first = theirs.order_by(text_id(on_sqlite).desc())
    return [newest_first.where(matches_unindexed(name)) for name in _TIERS]
