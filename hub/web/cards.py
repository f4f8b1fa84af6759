"""What a board shows of each task, read in a fixed number of statements."""

from dataclasses import dataclass

from hub.control_plane.actors import Actor
from hub.control_plane.branches.records import done_but_not_merged
from hub.control_plane.overviews import MOST_COUNTED, board_column
from hub.control_plane.runs.presence import Presence
from hub.control_plane.tasks.execution import execution_states, leases_of
from hub.control_plane.tasks.search import Hit, find_hits
from hub.protocol.tasks import Execution, ProgressView, TaskQuery
from hub.protocol.words import RunKind, Status
from hub.store.tables.tasks import Task
from hub.store.transaction import Db
from hub.web.wording import phase_name

_WITHOUT_PROGRESS: dict[RunKind, str] = {
    "work": "Running",
    "reply": "Replying",
    "review": "Being reviewed",
}


@dataclass(frozen=True)
class Robot:
    """A live lease. It is read from the task, so it goes when the lease does."""

    lease_id: str
    kind: RunKind
    agent_id: str
    runtime_id: str
    progress: ProgressView | None

    @property
    def phase(self) -> str:
        return phase_name(self.progress.phase) if self.progress else _WITHOUT_PROGRESS[self.kind]


@dataclass(frozen=True)
class Card:
    task: Task
    execution: Execution
    robots: list[Robot]
    hit: Hit | None = None
    unmerged: bool = False

    @property
    def is_worked_on(self) -> bool:
        return any(robot.kind == "work" for robot in self.robots)


@dataclass(frozen=True)
class Column:
    """The tasks of one status, or a search's results."""

    name: str
    count: int
    cards: list[Card]
    more: bool

    @property
    def count_text(self) -> str:
        is_floor = self.count == MOST_COUNTED or (self.more and self.count == len(self.cards))
        return f"{self.count:,}{'+' if is_floor else ''}"

    @property
    def next_length(self) -> int | None:
        """How long it may grow. Past that, the rest is read a page at a time in the list."""
        shown = len(self.cards)
        return min(2 * shown, MOST_COUNTED) if shown < MOST_COUNTED else None


def load_columns(
    db: Db, actor: Actor, queries: dict[Status, TaskQuery], skip: int, presence: Presence
) -> list[Column]:
    found = {status: board_column(db, actor, query, skip) for status, query in queries.items()}
    cards = _cards(db, [task for rows, _, _ in found.values() for task in rows], presence, {})
    return [
        Column(status, count, [cards[task.id] for task in rows], more)
        for status, (rows, count, more) in found.items()
    ]


def load_results(db: Db, actor: Actor, query: TaskQuery, presence: Presence) -> list[Column]:
    hits, more = find_hits(db, actor, query)
    cards = _cards(db, [hit.task for hit in hits], presence, {hit.task.id: hit for hit in hits})
    return [Column("results", len(cards), list(cards.values()), more)]


def _cards(db: Db, tasks: list[Task], presence: Presence, hits: dict[str, Hit]) -> dict[str, Card]:
    unmerged, leases = done_but_not_merged(db, tasks), leases_of(db, tasks)
    cards = {
        task.id: Card(task, execution, [], hits.get(task.id), task.id in unmerged)
        for task, execution in zip(tasks, execution_states(db, tasks, leases), strict=True)
    }
    for _, lease in sorted(leases.items()):
        at_work = (lease.id, lease.run_kind, lease.agent_id, lease.runtime_id)
        cards[lease.task_id].robots.append(Robot(*at_work, presence.of(lease.id)))
    return cards
