"""Statements that are declared once, compiled once per dialect and run straight on the driver.

Building and executing a statement through SQLAlchemy at each call costs about five times as much.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import make_dataclass
from functools import cache
from operator import is_
from typing import Any, Generic, TypeVar, TypeVarTuple, cast, overload

from sqlalchemy import (
    Boolean,
    ClauseElement,
    ColumnElement,
    Dialect,
    Select,
    SelectBase,
    SQLColumnExpression,
    Table,
    Text,
    TypeDecorator,
    bindparam,
    literal_column,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine

from hub.store.schema import Base, Json

Result = TypeVar("Result", covariant=True)
Model = TypeVar("Model", bound=Base)
First = TypeVar("First")
Second = TypeVar("Second")
Rest = TypeVarTuple("Rest")
Convert = Callable[[Any], Any]


@cache
def record_class(model: type[Base]) -> type:
    """The plain class whose instances stand for `model`'s rows."""
    return make_dataclass(
        model.__name__, model.__table__.columns.keys(), slots=True, namespace={"__model__": model}
    )


def unsaved(model: type[Model], /, **values: Any) -> Model:
    """A row that is in no table. Columns left out are None."""
    blank = dict.fromkeys(model.__table__.columns.keys())
    return cast(Model, record_class(model)(**blank | values))


class Compiled:
    """One statement's SQL in one dialect, with the conversions of its parameters and rows."""

    def __init__(self, statement: ClauseElement, dialect: Dialect) -> None:
        compiled = statement.compile(dialect=dialect)
        assert isinstance(compiled, SQLCompiler)
        supplied = {name for bind, name in compiled.bind_names.items() if bind.required}
        expanded = compiled.construct_expanded_state(dict.fromkeys(supplied))
        self.text = expanded.statement
        self.is_query = isinstance(statement, SelectBase)
        self.tables = frozenset(Base.metadata.tables.keys() & re.findall(r"\w+", self.text))
        self.names = tuple(expanded.positiontup or ())
        self._constants = {
            name: value for name, value in expanded.parameters.items() if name not in supplied
        }
        self._writers = [
            (index, convert)
            for index, name in enumerate(self.names)
            if name in compiled.binds and (convert := writer_of(compiled.binds[name].type, dialect))
        ]
        columns = list(getattr(statement, "exported_columns", ()))
        self._readers = [
            (index, convert)
            for index, column in enumerate(columns)
            if (convert := _reader(column.type, dialect))
        ]
        self._shape = _row_shape(statement, columns)

    def arguments(self, params: Mapping[str, Any]) -> list[Any]:
        if self._constants:
            params = {**self._constants, **params}
        values = [params[name] for name in self.names]
        for index, convert in self._writers:
            if values[index] is not None:
                values[index] = convert(values[index])
        return values

    def row(self, raw: Sequence[Any]) -> Any:
        values = list(raw)
        for index, convert in self._readers:
            if values[index] is not None:
                values[index] = convert(values[index])
        return self._shape(values)


def writer_of(column_type: TypeEngine[Any], dialect: Dialect) -> Convert | None:
    return column_type.bind_processor(dialect) if isinstance(column_type, TypeDecorator) else None


def _reader(column_type: TypeEngine[Any], dialect: Dialect) -> Convert | None:
    if isinstance(column_type, TypeDecorator):
        return column_type.result_processor(dialect, None)
    return bool if isinstance(column_type, Boolean) else None


def _row_shape(statement: ClauseElement, columns: list[Any]) -> Callable[[list[Any]], Any]:
    """A selected table becomes a record, one selected thing stands alone, and more make a tuple."""
    parts = list(_parts(columns)) if isinstance(statement, Select) else []
    if not any(record for record, _, _ in parts):
        return (lambda values: values[0]) if len(columns) == 1 else tuple
    if len(parts) == 1 and (only := parts[0][0]):
        return lambda values: only(*values)
    # A table that an outer join did not match has a null id, and comes back as None.
    return lambda values: tuple(
        [
            record(*values[start:end]) if record and values[start] is not None else values[start]
            for record, start, end in parts
        ]
    )


def _parts(columns: list[Any]) -> Iterator[tuple[type | None, int, int]]:
    """Where each selected thing starts and ends. All of a table's columns, in order, are one."""
    start = 0
    while start < len(columns):
        record, end = None, start + 1
        table = getattr(columns[start], "table", None)
        if isinstance(table, Table) and _begins_with(columns[start:], table):
            record, end = record_class(table.info["model"]), start + len(table.c)
        yield record, start, end
        start = end


def _begins_with(columns: list[Any], table: Table) -> bool:
    return len(columns) >= len(table.c) and all(map(is_, columns, table.c))


class Statement(Generic[Result]):
    def __init__(self, source: ClauseElement) -> None:
        self.source = source
        self._compiled: dict[str, Compiled] = {}

    def compiled(self, dialect: Dialect) -> Compiled:
        compiled = self._compiled.get(dialect.name)
        if compiled is None:
            compiled = self._compiled[dialect.name] = Compiled(self.source, dialect)
        return compiled


@overload
def sql(source: Select[First]) -> Statement[First]: ...
@overload
def sql(source: Select[First, Second, *Rest]) -> Statement[tuple[First, Second, *Rest]]: ...
@overload
def sql(source: ClauseElement) -> Statement[Any]: ...
def sql(source: ClauseElement) -> Statement[Any]:
    """Declares a statement. Call it at module level, with a `bindparam` for each value."""
    return Statement(source)


class _ByDialect(FunctionElement[Any]):
    """SQL that the two databases spell differently. `{0}` and `{1}` stand for its arguments."""

    inherit_cache = True
    sqlite: str
    postgresql: str


@compiles(_ByDialect)
def _spell(element: _ByDialect, compiler: SQLCompiler, **options: Any) -> str:
    text = element.sqlite if compiler.dialect.name == "sqlite" else element.postgresql
    return text.format(*(compiler.process(clause, **options) for clause in element.clauses))


_AS_ARRAY = "ARRAY(SELECT json_array_elements_text(({1})::text::json))"


class _Among(_ByDialect):
    inherit_cache = True
    sqlite = "{0} IN (SELECT value FROM json_each({1}))"
    postgresql = f"{{0}} = ANY({_AS_ARRAY})"


class _LikeAny(_ByDialect):
    inherit_cache = True
    sqlite = "EXISTS (SELECT 1 FROM json_each({1}) WHERE {0} LIKE value)"
    postgresql = f"{{0}} LIKE ANY({_AS_ARRAY})"


class _Position(_ByDialect):
    inherit_cache = True
    sqlite = "instr({0}, {1})"
    postgresql = "strpos({0}, {1})"


def among(column: SQLColumnExpression[Any], name: str) -> ColumnElement[bool]:
    """`column IN (…)` over a list of strings given at run time, as one parameter called `name`."""
    return _Among(column, bindparam(name, type_=Json))


def like_any(text: SQLColumnExpression[str], name: str) -> ColumnElement[bool]:
    """As `among`, for a list of LIKE patterns."""
    return _LikeAny(text, bindparam(name, type_=Json))


def holds(text: SQLColumnExpression[str | None], part: ColumnElement[str]) -> ColumnElement[bool]:
    """Letter for letter, and quicker than LIKE."""
    return _Position(text, part) > literal_column("0")


def any_row(rows: Select[str]) -> ColumnElement[bool]:
    """EXISTS over a large table, which PostgreSQL may otherwise answer by hashing all of it."""
    return rows.limit(literal_column("1")).scalar_subquery().is_not(None)


def text_param(name: str) -> ColumnElement[str]:
    """A text parameter for places where no column gives PostgreSQL its type."""
    return bindparam(name, type_=Text)
