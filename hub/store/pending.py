"""Writes that a transaction has been asked for and has not sent yet.

Changes to one row merge into one statement, and PostgreSQL gets the rest in one round trip, where
they run in no set order. So writes wait together only if every order has the same effect. What is
waiting is sent first when:

- a statement and another write touch the same table, in either order;
- an update changes a unique value, and another row of that table is written;
- an update changes a reference of a row that is waiting already.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import (
    ClauseElement,
    ColumnDefault,
    Dialect,
    Table,
    UniqueConstraint,
    bindparam,
    insert,
    update,
)

from hub.store.schema import Row
from hub.store.statements import Compiled, Convert, record_class, writer_of

MAX_WRITES = 16
Write = tuple[str, list[Any]]


class TableWrites:
    """How one table's rows are written in one dialect."""

    def __init__(self, model: type[Row], dialect: Dialect) -> None:
        self._model, self._dialect = model, dialect
        columns = model.__table__.columns
        self.name: str = model.__tablename__
        self.record = record_class(model)
        self.defaults = {
            column.key: column.default.arg if isinstance(column.default, ColumnDefault) else None
            for column in columns
        }
        self.references = frozenset(column.key for column in columns if column.foreign_keys)
        self.keys = frozenset(_key_columns(model.__table__))
        self.is_referenced = any(
            key.column.table is model.__table__
            for table in model.metadata.tables.values()
            for key in table.foreign_keys
        )
        self._insertions: dict[int, str] = {}
        self._updates: dict[tuple[str, ...], Compiled] = {}
        self._writers: dict[str, Convert] = {
            column.key: convert
            for column in columns
            if (convert := writer_of(column.type, dialect))
        }

    def stored(self, values: dict[str, Any]) -> dict[str, Any]:
        """As the driver takes them, and so safe from later changes to a list or a dict."""
        stored = values.copy()
        for name in self._writers.keys() & values.keys():
            if values[name] is not None:
                stored[name] = self._writers[name](values[name])
        return stored

    def insertion(self, rows: list[dict[str, Any]]) -> Write:
        if len(rows) not in self._insertions:
            each: list[dict[str, Any]] = [
                {name: bindparam(f"{name}_{n}") for name in self.defaults} for n in range(len(rows))
            ]
            self._insertions[len(rows)] = self._compile(insert(self._model).values(each)).text
        return self._insertions[len(rows)], [row[name] for row in rows for name in self.defaults]

    def update(self, row_id: str, changes: dict[str, Any]) -> Write:
        names = tuple(changes)
        if names not in self._updates:
            by_id = update(self._model).where(self._model.id == bindparam("row_id"))
            values: dict[str, Any] = {name: bindparam(name) for name in names}
            self._updates[names] = self._compile(by_id.values(values))
        compiled, given = self._updates[names], {**changes, "row_id": row_id}
        return compiled.text, [given[name] for name in compiled.names]

    def _compile(self, statement: ClauseElement) -> Compiled:
        return Compiled(statement, self._dialect)


writes_of = cache(TableWrites)


@dataclass(slots=True)
class _RowWrite:
    table: TableWrites
    row_id: str
    values: dict[str, Any]
    is_new: bool


class Pending:
    """Each `add_…` returns False, and adds nothing, if what is waiting must be sent first."""

    def __init__(self) -> None:
        self._writes: list[_RowWrite | Write] = []
        self.tables: dict[str, dict[str, _RowWrite]] = {}
        """The tables that have writes waiting, and those writes by row."""
        self._order_matters: set[str] = set()
        """The tables that can take no write to another row until these are sent."""

    def add_insert(self, table: TableWrites, values: dict[str, Any]) -> bool:
        return self._add(_RowWrite(table, values["id"], table.stored(values), is_new=True))

    def add_update(self, table: TableWrites, row_id: str, changes: dict[str, Any]) -> bool:
        rows = self.tables.get(table.name, {})
        earlier = rows.get(row_id)
        # It may free a unique value that another row then takes.
        moves_a_key = not (earlier and earlier.is_new) and not table.keys.isdisjoint(changes)
        has_other_rows = len(rows) > (1 if earlier else 0)
        if moves_a_key and has_other_rows:
            return False
        if earlier is None:
            if not self._add(_RowWrite(table, row_id, table.stored(changes), is_new=False)):
                return False
        elif table.references.isdisjoint(changes):
            earlier.values |= table.stored(changes)
        else:
            return False  # A reference can't move ahead of the insert of the row it points to.
        if moves_a_key:
            self._order_matters.add(table.name)
        return True

    def add_statement(self, compiled: Compiled, params: dict[str, Any]) -> bool:
        if not compiled.tables.isdisjoint(self.tables):
            return False
        self._writes.append((compiled.text, compiled.arguments(params)))
        self.tables |= {name: {} for name in compiled.tables}
        self._order_matters |= compiled.tables
        return True

    def take(self) -> list[Write]:
        """Empties it."""
        waiting, self._writes, self.tables, self._order_matters = self._writes, [], {}, set()
        writes: list[Write] = []
        # Nothing points to these rows, so they can go last, each table's in one statement.
        leaves: dict[TableWrites, list[dict[str, Any]]] = {}
        for each in waiting:
            if not isinstance(each, _RowWrite):
                writes.append(each)
            elif not each.is_new:
                writes.append(each.table.update(each.row_id, each.values))
            elif each.table.is_referenced:
                writes.append(each.table.insertion([each.values]))
            else:
                leaves.setdefault(each.table, []).append(each.values)
        return writes + [table.insertion(rows) for table, rows in leaves.items()]

    def _add(self, write: _RowWrite) -> bool:
        if len(self._writes) >= MAX_WRITES or write.table.name in self._order_matters:
            return False
        self._writes.append(write)
        self.tables.setdefault(write.table.name, {})[write.row_id] = write
        return True


def _key_columns(table: Table) -> Iterator[str]:
    """The columns of its unique constraints, and those that a partial one's condition names."""
    for constraint in table.constraints:
        if isinstance(constraint, UniqueConstraint):
            yield from constraint.columns.keys()
    for index in table.indexes:
        if index.unique:
            parts = (*index.expressions, index.dialect_options["postgresql"]["where"])
            yield from re.findall(r"\w+", " ".join(map(str, parts)))
