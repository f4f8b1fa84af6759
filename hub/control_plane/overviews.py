"""Reads that gather what one screen shows, each in a fixed number of statements."""

from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import Integer, bindparam, desc, func, select, true

from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.paging import Listing
from hub.control_plane.tasks.closed_by_label import closed_by_label
from hub.control_plane.tasks.queries import (
    MOST_SHAPES,
    filter_conditions,
    filter_values,
    project_conditions,
    task_conditions,
    wanted_labels,
)
from hub.protocol.base import MAX_PAGE_SIZE, PageQuery
from hub.protocol.tasks import TaskQuery
from hub.protocol.words import CLOSED, STATUS_NAMES
from hub.store.statements import Statement, among, sql
from hub.store.tables.people import Project
from hub.store.tables.runs import Submission
from hub.store.tables.system import Event
from hub.store.tables.tasks import Comment, Dependency, Task
from hub.store.transaction import Db

# Counting further would make a board slower with every task that was ever closed.
MOST_COUNTED = 1000
MOST_LABELS = 500

_IS_VISIBLE = Task.project_id.in_(access.VISIBLE_PROJECT_IDS)
_BY_IDS = sql(
    select(Task)
    .where(_IS_VISIBLE, Task.deleted_at.is_(None), among(Task.id, "ids"))
    .order_by(Task.id)
)
_BLOCKED_IDS = sql(
    select(Dependency.task_id)
    .where(Dependency.blocker_id == bindparam("task_id"))
    .limit(MAX_PAGE_SIZE)
)
_SUBTASKS: Listing[Task] = Listing(
    select(Task).where(Task.parent_id == bindparam("task_id"), Task.deleted_at.is_(None)), Task.id
)
_IN_REVIEW = (_IS_VISIBLE, Task.status == "in_review")
_REVIEW_COUNT = sql(select(func.count()).select_from(Task).where(*_IN_REVIEW))
_REVIEWS: Listing[tuple[Task, Submission | None, str | None]] = Listing(
    select(Task, Submission, func.substr(Comment.body, 1, 300))
    .outerjoin(Submission, (Submission.id == Task.submission_id) & (Submission.state == "pending"))
    .outerjoin(Comment, Comment.id == Submission.comment_id)
    .where(*_IN_REVIEW),
    # Not the bare id, or SQLite walks all of a project's tasks by id to find the few in review.
    Task.id + "",
)
_SUBMITTED = sql(select(Event).where(among(Event.task_id, "ids"), Event.kind == "task.submitted"))
_HISTORY: Listing[Event] = Listing(
    # An agent reads sources many times in a run, and its receipts already list them.
    select(Event).where(Event.task_id == bindparam("task_id"), Event.kind != "source.read"),
    Event.id,
    newest_first=True,
)
_COMMENTS = sql(select(Comment).where(among(Comment.id, "ids"), Comment.deleted_at.is_(None)))
_SUBMISSIONS = sql(
    select(Submission).where(Submission.task_id == bindparam("task_id")).order_by(Submission.id)
)


@dataclass(frozen=True)
class Timeline:
    """A stretch of a task's events, oldest first, each with the comment that it added, if any."""

    entries: list[tuple[Event, Comment | None]]
    earlier: str | None
    submissions: list[Submission]


@lru_cache(MOST_SHAPES)
def _column(filters: tuple[str, ...], on_sqlite: bool, closed: bool) -> Statement[tuple[Task, int]]:
    """One pass finds the page and the count, since a rare filter makes it a long one."""
    counted = bindparam("counted", type_=Integer)
    found = select(Task.id, Task.updated_at).where(*filter_conditions(filters))
    is_long = "not_archived" in filters and "parent_id" not in filters
    if is_long and on_sqlite and closed and wanted_labels(filters):
        found = closed_by_label(filters)
    elif is_long and not on_sqlite:
        # PostgreSQL would sort the whole column. It stops early only within one project, and only
        # if the order names each column of the index that is not compared for equality.
        project = Project.__table__.alias()
        of_one = (
            select(Task.id, Task.updated_at)
            .where(Task.project_id == project.c.id, *task_conditions(filters))
            .order_by(Task.archived_at.desc(), Task.updated_at.desc(), Task.id.desc())
            .limit(counted)
            .lateral()
        )
        found = select(of_one).join_from(project, of_one, true())
        found = found.where(
            project.c.org_id == bindparam("org_id"), *project_conditions(filters, project.c.id)
        )
    latest = found.order_by(*map(desc, reversed(found.selected_columns))).limit(counted).cte()
    page = select(latest.c.id).order_by(latest.c.updated_at.desc(), latest.c.id.desc())
    return sql(
        select(Task, select(func.count()).select_from(latest).scalar_subquery())
        .where(Task.id.in_(page.limit(bindparam("limit")).offset(bindparam("skip"))))
        .order_by(Task.updated_at.desc(), Task.id.desc())
    )


def board_column(db: Db, actor: Actor, query: TaskQuery, skip: int) -> tuple[list[Task], int, bool]:
    """The tasks that changed last, how many match (up to `MOST_COUNTED`), and if more follow."""
    filters, limit = filter_values(db, actor, query), query.limit + 1
    lengths = {"limit": limit, "skip": skip, "counted": max(MOST_COUNTED, skip + limit)}
    rows = db.all(
        _column(tuple(filters), db.is_sqlite, query.status in CLOSED),
        **lengths,
        **filters | access.viewer(actor),
    )
    count = min(rows[0][1], MOST_COUNTED) if rows else 0
    return [task for task, _ in rows[: query.limit]], count, len(rows) == limit


@lru_cache(MOST_SHAPES)
def _label_lists(filters: tuple[str, ...]) -> Statement[list[str]]:
    """The index tells which tasks have the same labels, so only one of each kind is read."""
    kinds = (
        select(Task.project_id, Task.label_keys)
        .distinct()
        # Not IS NOT NULL, which would let the index of labels serve it, with a read for each task.
        .where(*filter_conditions(filters), func.coalesce(Task.label_keys, "") != "")
        # With each status named, the board's index can pass over the archived tasks.
        .where(Task.status.in_(list(STATUS_NAMES)) if "not_archived" in filters else true())
        .subquery()
    )
    of_that_kind = (
        select(Task.labels)
        .where(Task.label_keys == kinds.c.label_keys, Task.project_id == kinds.c.project_id)
        .order_by(Task.id.desc())
        .limit(1)
    )
    return sql(select(of_that_kind.scalar_subquery()).select_from(kinds))


def labels_in_use(db: Db, actor: Actor, query: TaskQuery) -> list[str]:
    """Those of the tasks that the query's other filters leave, in alphabetical order."""
    filters = filter_values(db, actor, query.model_copy(update={"label": None}))
    lists = db.all(_label_lists(tuple(filters)), **filters | access.viewer(actor))
    labels = {label.casefold(): label for each in lists for label in each}
    return [labels[key] for key in sorted(labels)[:MOST_LABELS]]


def visible_tasks(db: Db, actor: Actor, ids: list[str]) -> list[Task]:
    return db.all(_BY_IDS, ids=ids, **access.viewer(actor)) if ids else []


def subtasks_of(db: Db, task: Task) -> tuple[list[Task], str | None]:
    """They are in the task's own project, so whoever sees it sees them."""
    return _SUBTASKS.rows(db, PageQuery(limit=MAX_PAGE_SIZE), task_id=task.id)


def tasks_blocked_by(db: Db, actor: Actor, task: Task) -> list[Task]:
    return visible_tasks(db, actor, db.all(_BLOCKED_IDS, task_id=task.id))


def count_reviews(db: Db, actor: Actor) -> int:
    return db.one(_REVIEW_COUNT, **access.viewer(actor))


def waiting_reviews(
    db: Db, actor: Actor, query: PageQuery
) -> tuple[list[tuple[Task, Submission | None, str | None]], str | None]:
    """Each task in review, with its submission and the opening of its completion comment."""
    return _REVIEWS.rows(db, query, **access.viewer(actor))


def failed_checks(db: Db, task_ids: list[str]) -> dict[str, int]:
    """How many, by submission, for tasks that the caller may see. The evidence is not read, since
    each holds a diff."""
    said = [event.data for event in db.all(_SUBMITTED, ids=task_ids)]
    return {each["submission_id"]: each.get("failed_checks", 0) for each in said}


def timeline(db: Db, task: Task, query: PageQuery) -> Timeline:
    """For a task that the caller may see. The first page is the latest."""
    events, earlier = _HISTORY.rows(db, query, task_id=task.id)
    added = {e.id: e.data["comment_id"] for e in events if e.kind == "comment.added"}
    comments = {each.id: each for each in db.all(_COMMENTS, ids=list(added.values()))}
    entries = [(event, comments.get(added.get(event.id, ""))) for event in reversed(events)]
    return Timeline(entries, earlier, db.all(_SUBMISSIONS, task_id=task.id))
