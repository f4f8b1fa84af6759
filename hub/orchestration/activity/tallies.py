"""The outcome history, counted by agent for some of the projects.

The history is append-only, so a stretch of the past is counted once and remembered. A dashboard
that is open all day then reads only the last minutes, however much work the days held.
"""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cache
from hashlib import sha256
from itertools import pairwise, takewhile, zip_longest
from threading import Lock
from typing import Any, NamedTuple

from cachetools import LRUCache
from sqlalchemy import Select, bindparam, func, literal_column, select, true, union_all

from hub.protocol.activity import Endings
from hub.store.schema import Moment
from hub.store.statements import Statement, among, sql
from hub.store.tables.agents import Agent
from hub.store.tables.routing import Outcome
from hub.store.transaction import Db

# A row bears the time at which its command began, and is seen only once that has committed.
SETTLES_IN = timedelta(minutes=1)
MOST_REMEMBERED = 50_000


class Tally(NamedTuple):
    agent_id: str
    runs: int
    seconds: float
    finished: int
    with_caveats: int
    failed: int
    accepted: int
    returned: int
    scored: int
    points: float


_IS_RUN, _SUBMITTED = Outcome.kind == "lease", Outcome.result == "submitted"
_COUNTS = (
    func.count().filter(_IS_RUN),
    func.coalesce(func.sum(Outcome.seconds).filter(_IS_RUN), 0.0),
    func.count().filter(_SUBMITTED, Outcome.caveats == 0),
    func.count().filter(_SUBMITTED, Outcome.caveats > 0),
    func.count().filter(_IS_RUN, Outcome.credit == 0.0),
    func.count().filter(Outcome.result == "accepted"),
    func.count().filter(Outcome.result == "returned"),
    func.count(Outcome.score),
    func.coalesce(func.sum(Outcome.score), 0.0),
)
_COUNTED = (
    Outcome.org_id == bindparam("org_id"),
    # With each agent named, the index gives the rows already grouped.
    among(Outcome.agent_id, "agent_ids"),
    # Not the bare column, or PostgreSQL reads the stretch once for each project.
    among(func.coalesce(Outcome.project_id, ""), "project_ids"),
    Outcome.kind != "selection",
)
_AGENT_IDS = sql(select(Agent.id).where(Agent.org_id == bindparam("org_id")))


@cache
def _by_stretch(count: int) -> Statement[Any]:
    """For `count` stretches in a row. Each begins at its `edge`, and the last has no end.

    Each is grouped by itself, since grouping them all at once would take a sort.
    """
    edges = [bindparam(f"edge_{n}", type_=Moment) for n in range(count)]
    parts: list[Select[*tuple[Any, ...]]] = [
        select(literal_column(str(n)), Outcome.agent_id, *_COUNTS)
        .where(*_COUNTED, Outcome.created_at >= start)
        .where(true() if end is None else Outcome.created_at < end)
        .group_by(Outcome.agent_id)
        for n, (start, end) in enumerate(zip_longest(edges, edges[1:]))
    ]
    return sql(union_all(*parts))


class Tallies:
    """Viewers who see the same projects share them."""

    def __init__(self) -> None:
        self._settled: LRUCache[tuple[bytes, datetime, datetime], list[Tally]] = LRUCache(
            MOST_REMEMBERED, getsizeof=lambda tallies: min(len(tallies) + 1, MOST_REMEMBERED)
        )
        self._lock = Lock()

    def by_day(
        self, db: Db, org_id: str, project_ids: list[str], midnights: list[datetime]
    ) -> list[list[Tally]]:
        """For the days that begin then, of which the last is today. It takes two queries."""
        scope = sha256(" ".join(sorted(project_ids)).encode()).digest()
        settled = (db.now - SETTLES_IN).replace(second=0, microsecond=0)
        # With an edge at the hour, a minute's passing has only that hour counted again.
        within = (each for each in (settled.replace(minute=0), settled) if each > midnights[0])
        edges = sorted({*midnights, *within})
        keys = [(scope, start, end) for start, end in pairwise(edges) if end <= settled]
        with self._lock:
            stretches = [self._settled[e] for e in takewhile(self._settled.__contains__, keys)]
        stretches += _read(db, org_id, project_ids, edges[len(stretches) :])
        with self._lock:
            self._settled.update(zip(keys, stretches, strict=False))
        days: list[list[Tally]] = [[] for _ in midnights]
        for start, tallies in zip(edges, stretches, strict=True):
            days[bisect_right(midnights, start) - 1] += tallies
        return days


def _read(db: Db, org_id: str, project_ids: list[str], edges: list[datetime]) -> list[list[Tally]]:
    stretches: list[list[Tally]] = [[] for _ in edges]
    ids = {"agent_ids": db.all(_AGENT_IDS, org_id=org_id), "project_ids": project_ids}
    params = {f"edge_{n}": edge for n, edge in enumerate(edges)}
    for number, *counts in db.all(_by_stretch(len(edges)), org_id=org_id, **ids, **params):
        stretches[number].append(Tally(*counts))
    return stretches


def endings(tallies: Iterable[Tally]) -> Endings:
    kept = list(tallies)
    if not kept:
        return Endings()
    total = Tally("", *map(sum, list(zip(*kept, strict=True))[1:]))
    return Endings(
        finished=total.finished,
        with_caveats=total.with_caveats,
        failed=total.failed,
        accepted=total.accepted,
        returned=total.returned,
        mean_quality=round(total.points / total.scored, 1) if total.scored else None,
        active_agents=len({each.agent_id for each in kept if each.runs}),
    )
