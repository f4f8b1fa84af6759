"""What the ranking needs to know, in at most six queries however many agents there are."""

from bisect import bisect_left, insort
from collections import defaultdict
from functools import cached_property

from sqlalchemy import case, func, select

from hub.control_plane.routing.fit import Wishes
from hub.control_plane.routing.gates import NEED_COLUMNS, Need, unmet
from hub.control_plane.routing.history import track_records
from hub.control_plane.routing.ranking import Ahead, TrackRecord, most_important, rank, screen
from hub.control_plane.runs.admission import Route, all_routes
from hub.control_plane.runs.startable import STARTABLE
from hub.protocol.selection import Selection
from hub.protocol.tasks import Execution
from hub.store.statements import among, sql
from hub.store.tables.runs import QueuedRun
from hub.store.tables.tasks import Task
from hub.store.transaction import Db

Place = tuple[int, str]
"""Where a run stands in the queue: its rank, then its id."""

_BUSY = ("runtime_full", "agent_at_cap", "budget_reserved")
_PIN = case((Task.agent_id == QueuedRun.agent_id, Task.runtime_id))
_STARTABLE_RUNS = sql(
    select(QueuedRun, func.coalesce(_PIN, QueuedRun.runtime_id), *NEED_COLUMNS)
    .where(among(QueuedRun.agent_id, "ids"), STARTABLE)
    .order_by(QueuedRun.rank, QueuedRun.id)
)


class Workforce:
    """An organization's executors as they are in one transaction."""

    def __init__(self, db: Db, org_id: str) -> None:
        self._db, self._org_id = db, org_id
        self._queues: dict[tuple[str, str | None], list[Place]] = defaultdict(list)
        self._queues_read: set[str] = set()

    @cached_property
    def routes(self) -> list[Route]:
        return all_routes(self._db, self._org_id)

    @cached_property
    def _records(self) -> dict[str, TrackRecord]:
        return track_records(self._db, list({each.agent_id for each in self.routes}))

    @cached_property
    def by_agent(self) -> dict[str | None, list[Route]]:
        grouped: dict[str | None, list[Route]] = defaultdict(list)
        for route in self.routes:
            grouped[route.agent_id].append(route)
        return grouped

    def expect(self, tasks: list[Task]) -> None:
        """Reads at once the queues that asking about each of these tasks would read in turn."""
        if len(tasks) > 1:
            self._read_queues(
                {each for task in tasks for each in _able(Need.to_work(task), self._open_to(task))}
            )

    def ahead_of(self, place: Place, need: Need, routes: list[Route]) -> Ahead:
        """A queue can be long, so it is read only if its agent could otherwise take the run."""
        self._read_queues(_able(need, routes))
        return Ahead({key: bisect_left(places, place) for key, places in self._queues.items()})

    def _read_queues(self, agent_ids: set[str]) -> None:
        if not (unread := agent_ids - self._queues_read):
            return
        self._queues_read |= unread
        for run, runtime_id, *about in self._db.all(_STARTABLE_RUNS, ids=list(unread)):
            need = Need.of_row(*about)
            # A run that its agent may never take is in nobody's way.
            if any(unmet(need, each.abilities) is None for each in self.by_agent[run.agent_id]):
                assert run.agent_id
                self._queues[run.agent_id, runtime_id].append((run.rank, run.id))

    def reroute(self, place: Place, agent_id: str, runtime_id: str) -> None:
        """Keeps this view true when a run is given a route."""
        for places in self._queues.values():
            at = bisect_left(places, place)
            if places[at : at + 1] == [place]:
                del places[at]
        insort(self._queues[agent_id, runtime_id], place)

    def select(
        self, task: Task, place: Place, run: QueuedRun | None, starter_id: str | None = None
    ) -> Selection:
        """`run` is the task's queued work. `starter_id` is a person who is about to dispatch it."""
        need = Need.to_work(task)._replace(owner_id=starter_id or task.started_by)
        routes = self._open_to(task)
        ahead = self.ahead_of(place, need, routes)
        stays = bool(run and run.resumes and task.automatic and self.can_wait_for(run, need))
        if run and stays:
            routes = self.by_agent[run.agent_id]
        if run and run.passed_over:
            others = [_passed_over(e) if e.runtime_id in run.passed_over else e for e in routes]
            routes = others if screen(need, others, ahead)[0] else routes
        selection = rank(need, Wishes.of(task), routes, ahead, self._records)
        is_open = run is None or (run.runtime_id is None and run.passed_over is None)
        if (best := selection.chosen) and is_open and (stays or not task.automatic):
            equals = [each for each in selection.runners_up if each.score == best.score]
            if len({each.abilities.tags for each in routes}) == 1:
                selection.equal_runtimes = [each.runtime_name for each in equals]
        return selection

    def can_wait_for(self, run: QueuedRun, need: Need) -> bool:
        """Whether the run's agent could take it on some runtime, now or once it is less busy."""
        return any(
            unmet(need, route.abilities) is None
            and (route.refusal is None or route.refusal.code in _BUSY)
            for route in self.by_agent[run.agent_id]
        )

    def why_waiting(self, task: Task, place: Place) -> Execution | None:
        """What `select` would say, without the scoring."""
        need, routes = Need.to_work(task), self._open_to(task)
        passed, rejected = screen(need, routes, self.ahead_of(place, need, routes))
        return None if passed else most_important(rejected)

    def _open_to(self, task: Task) -> list[Route]:
        """An explicit choice wins, so nothing else is a candidate."""
        if task.automatic:
            return self.routes
        own = self.by_agent[task.agent_id]
        return [each for each in own if task.runtime_id in (None, each.runtime_id)]


def _able(need: Need, routes: list[Route]) -> set[str]:
    return {each.agent_id for each in routes if not (each.refusal or unmet(need, each.abilities))}


def _passed_over(route: Route) -> Route:
    reason = f"{route.runtime_name} dropped this run, or did not take it when it was offered."
    why = Execution(state="queued", code="runtime_passed_over", reason=reason)
    return route._replace(refusal=route.refusal or why)
