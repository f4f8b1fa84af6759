"""What a query or a command is handed: `Db` to read, `Tx` to read and write."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from datetime import datetime
from functools import cache
from typing import Any, Protocol, TypeVar, cast

from sqlalchemy import Dialect, bindparam, delete, func, select

from hub.store.pending import Pending, Write, writes_of
from hub.store.schema import Row, new_id
from hub.store.statements import Compiled, Statement, sql, text_param

Result = TypeVar("Result")
Model = TypeVar("Model", bound=Row)
Reaction = Callable[["Tx", Any], None]

_ADVISORY_LOCK = sql(select(func.pg_advisory_xact_lock(func.hashtext(text_param("name")))))


class Connection(Protocol):
    dialect: Dialect

    def fetch(self, text: str, arguments: Sequence[Any]) -> Sequence[Any]: ...

    def execute(self, text: str, arguments: Sequence[Any] = ()) -> int:
        """Returns the number of rows changed."""

    def execute_together(self, writes: list[Write]) -> None: ...

    def read_ahead(self, lookups: Sequence[Callable[[], object]]) -> None: ...

    def is_lost(self, error: Exception) -> bool:
        """Whether `error` means that the whole transaction must be given up."""


class RaiseAfterCommit(Exception):
    """Ends a command with a refusal, yet keeps what the command has written."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class NeedsSavepoints(BaseException):
    """Something failed in a command that was tried without savepoints. Run it again with them."""


class Db:
    """One consistent view of the store, at one time."""

    def __init__(self, connection: Connection, now: datetime) -> None:
        self._connection = connection
        self._dialect = connection.dialect
        self.now = now
        self._found: dict[tuple[type[Row], str], Any] = {}

    @property
    def is_sqlite(self) -> bool:
        return self._dialect.name == "sqlite"

    def all(self, statement: Statement[Result], /, **params: Any) -> list[Result]:
        compiled = statement.compiled(self._dialect)
        rows = self._fetch(compiled, params)
        return [compiled.row(row) for row in rows]

    def first(self, statement: Statement[Result], /, **params: Any) -> Result | None:
        compiled = statement.compiled(self._dialect)
        rows = self._fetch(compiled, params)
        return cast(Result, compiled.row(rows[0])) if rows else None

    def one(self, statement: Statement[Result], /, **params: Any) -> Result:
        """The row of a statement that always has one, such as a count."""
        [row] = self.all(statement, **params)
        return row

    def find(self, model: type[Model], row_id: str) -> Model | None:
        """Any organization's row: for an id that a caller supplied, see `control_plane.access`."""
        if (model, row_id) not in self._found:  # The view doesn't change, so once is enough.
            self._found[model, row_id] = self.first(_by_id(model), id=row_id)
        return cast("Model | None", self._found[model, row_id])

    def get(self, model: type[Model], row_id: str) -> Model:
        """A row that must exist, such as the target of a foreign key."""
        row = self.find(model, row_id)
        if row is None:
            raise LookupError(f"{model.__name__} {row_id} does not exist")
        return row

    def read_ahead(self, *lookups: Callable[[], object]) -> None:
        """A hint that these functions, which only read and take no lock, are about to be called.

        PostgreSQL then gets the first statement of each in one round trip. The answers last until
        any other statement is sent, so a wrong hint costs time and changes nothing else.
        """
        self._connection.read_ahead(lookups)

    def _fetch(self, compiled: Compiled, params: dict[str, Any]) -> Sequence[Any]:
        return self._connection.fetch(compiled.text, compiled.arguments(params))


class Tx(Db):
    """One command's transaction. The store may run a command again, so it does no other I/O.

    Rows that were locked or inserted are remembered: asking again costs no statement and gives the
    same object, which `update` keeps current. Writes to them wait until a statement could tell the
    difference, or the command ends.
    """

    def __init__(
        self,
        connection: Connection,
        now: datetime,
        reactions: Mapping[str, list[Reaction]],
        *,
        with_savepoints: bool = True,
    ) -> None:
        super().__init__(connection, now)
        self.reactions = reactions
        self.announcements: list[tuple[str, dict[str, Any]]] = []
        self._held: dict[tuple[type[Row], str], Any] = {}
        self.memo: dict[Hashable, Any] = {}
        """For what a room needs to look up only once in a transaction."""
        self._undo: list[tuple[Row, str, Any]] | None = None
        """Inside a savepoint: each changed object, with the field and its earlier value."""
        self._pending = Pending()
        self._with_savepoints = with_savepoints
        self._skipped_a_savepoint = False

    def perform(self, command: Callable[["Tx"], Result]) -> Result:
        """Runs a command and sends the last of its writes. The store then commits."""
        try:
            result = command(self)
        except RaiseAfterCommit:
            self._flush()
            raise
        self._flush()
        return result

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the block raises, its writes, announcements and changes to rows' objects are undone.

        A caller that goes on after an error must first ask `is_lost`. On PostgreSQL a command's
        first try sets no savepoints: an error then starts the whole command again, with them.
        """
        if not self._with_savepoints:
            self._skipped_a_savepoint = True
            with self._or_again_with_savepoints():
                yield
            return
        self._flush()
        held, memo, announced = dict(self._held), dict(self.memo), len(self.announcements)
        outer = self._undo
        undo = self._undo = [] if outer is None else outer
        kept = len(undo)
        self._connection.execute("SAVEPOINT part")
        try:
            yield
            self._flush()
        except Exception as error:
            if not self.is_lost(error):
                self._pending = Pending()
                self._connection.execute("ROLLBACK TO part")
                self._connection.execute("RELEASE part")
                while len(undo) > kept:
                    setattr(*undo.pop())
                self._held, self.memo = held, memo
                del self.announcements[announced:]
            raise
        else:
            self._connection.execute("RELEASE part")
        finally:
            self._undo = outer

    def is_lost(self, error: Exception) -> bool:
        return self._connection.is_lost(error)

    def find(self, model: type[Model], row_id: str) -> Model | None:
        if self.is_sqlite or (model, row_id) in self._held:
            # SQLite's one writer holds every row already.
            return self.find_locked(model, row_id)
        return self.first(_by_id(model), id=row_id)

    def find_locked(self, model: type[Model], row_id: str) -> Model | None:
        row: Model | None = self._held.get((model, row_id))
        if row is None:
            row = self.first(_locked_by_id(model), id=row_id)
            if row is not None:
                self._held[model, row_id] = row
        return row

    def lock(self, model: type[Model], row_id: str) -> Model:
        """Locks a row that must exist, and returns it as it is once the lock is held."""
        return self.find_locked(model, row_id) or self.get(model, row_id)

    def remember(self, locked: Model) -> Model:
        """For a row that another statement found and locked. Returns the object to use for it."""
        return cast(Model, self._held.setdefault((_model_of(locked), locked.id), locked))

    def lock_name(self, name: str) -> None:
        """Serializes commands over something that has no row to lock."""
        if not self.is_sqlite:
            self.all(_ADVISORY_LOCK, name=name)

    def run(self, statement: Statement[Any], /, **params: Any) -> int:
        """Runs an INSERT, UPDATE or DELETE and counts its rows. Remembered rows don't see it."""
        self._flush()
        compiled = statement.compiled(self._dialect)
        return self._connection.execute(compiled.text, compiled.arguments(params))

    def run_later(self, statement: Statement[Any], /, **params: Any) -> None:
        """`run`, where nobody needs the count or the rows' locks, and nothing cascades."""
        compiled = statement.compiled(self._dialect)
        while not self._pending.add_statement(compiled, params):
            self._flush()

    def insert(self, model: type[Model], /, **values: Any) -> Model:
        """Columns left out take their declared default, or NULL."""
        table = writes_of(model, self._dialect)
        values = {**table.defaults, "created_at": self.now, **values}
        if values["id"] is None:
            values["id"] = new_id()
        row: Model = table.record(*values.values())
        while not self._pending.add_insert(table, values):
            self._flush()
        self._held[model, row.id] = row
        return row

    def update(self, row: Row, /, **changes: Any) -> None:
        """Writes `changes` to the row in the store and to the object."""
        model = _model_of(row)
        while not self._pending.add_update(writes_of(model, self._dialect), row.id, changes):
            self._flush()
        if not self.is_sqlite and (model, row.id) not in self._held:
            self._flush()  # The write is what takes the row's lock.
        held = self._held.get((model, row.id), row)
        for name, value in changes.items():
            if self._undo is not None:
                self._undo += [(each, name, getattr(each, name)) for each in (row, held)]
            setattr(row, name, value)
            setattr(held, name, value)

    def delete(self, row: Row) -> None:
        model = _model_of(row)
        run = self.run if writes_of(model, self._dialect).is_referenced else self.run_later
        run(_delete_by_id(model), id=row.id)
        self._held.pop((model, row.id), None)

    def announce(self, topic: str, /, **message: Any) -> None:
        """Publishes on the bus after the commit. It may be lost, so it only prompts a read."""
        if (topic, message) not in self.announcements:
            self.announcements.append((topic, message))

    def _fetch(self, compiled: Compiled, params: dict[str, Any]) -> Sequence[Any]:
        if not (compiled.is_query and compiled.tables.isdisjoint(self._pending.tables)):
            self._flush()
        return self._connection.fetch(compiled.text, compiled.arguments(params))

    def _flush(self) -> None:
        if not self._pending.tables:
            return
        # A write that waited past the end of its block may be the one that fails here.
        with self._or_again_with_savepoints() if self._skipped_a_savepoint else nullcontext():
            self._connection.execute_together(self._pending.take())

    @contextmanager
    def _or_again_with_savepoints(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.is_lost(error):
                raise
            raise NeedsSavepoints from error


def _model_of(row: Row) -> type[Row]:
    return cast(type[Row], cast(Any, row).__model__)


@cache
def _by_id(model: type[Model]) -> Statement[Model]:
    return sql(select(model).where(model.id == bindparam("id")))


@cache
def _locked_by_id(model: type[Model]) -> Statement[Model]:
    return sql(select(model).where(model.id == bindparam("id")).with_for_update(key_share=True))


@cache
def _delete_by_id(model: type[Row]) -> Statement[Any]:
    return sql(delete(model).where(model.id == bindparam("id")))
