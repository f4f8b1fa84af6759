"""What every table is built from.

A class describes a Core table and types its rows: a query returns plain records with the same
attributes (see `statements.py`). The classes read like those of SQLAlchemy's ORM, which hub does
without: it would add a fifth to the time that a start takes.
"""

import itertools
import random
import time
from datetime import UTC, datetime
from decimal import ROUND_CEILING, Decimal
from functools import lru_cache
from inspect import get_annotations
from types import NoneType
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    Literal,
    TypeVar,
    get_args,
    get_origin,
    overload,
)

from pydantic_core import from_json, to_json
from sqlalchemy import (
    DDL,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    event,
    text,
)
from sqlalchemy.schema import SchemaItem
from sqlalchemy.types import TypeEngine

Value = TypeVar("Value")

_NANO = Decimal("1e-9")
_id_counter = itertools.count()


def new_id() -> str:
    """An id that sorts by creation time, so that lists page by it and indexes grow at the end.

    It is no secret: knowing an id never grants anything.
    """
    return (
        f"{time.time_ns() // 1000:013x}{next(_id_counter) & 0xFFF:03x}{random.getrandbits(40):010x}"
    )


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps it as ISO text of one width, which sorts correctly."""

    impl = DateTime
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return Text() if dialect.name == "sqlite" else DateTime(timezone=True)

    def bind_processor(self, dialect: Dialect) -> Any:
        return moment_as_text if dialect.name == "sqlite" else None

    def result_processor(self, dialect: Dialect, coltype: Any) -> Any:
        return datetime.fromisoformat if dialect.name == "sqlite" else None


@lru_cache(maxsize=64)  # A command writes its one time many times over.
def moment_as_text(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat("T", "microseconds")


class Json(TypeDecorator[Any]):
    """A JSON value that SQL never looks into. Times, decimals and models go in as their JSON."""

    impl = Text
    cache_ok = True

    def bind_processor(self, dialect: Dialect) -> Any:
        return lambda value: to_json(value).decode()

    def result_processor(self, dialect: Dialect, coltype: Any) -> Any:
        return from_json


class Money(TypeDecorator[Decimal]):
    """Dollars, kept as whole billionths so that sums are exact on both databases."""

    impl = BigInteger
    cache_ok = True

    def bind_processor(self, dialect: Dialect) -> Any:
        return lambda dollars: int(Decimal(dollars).quantize(_NANO, ROUND_CEILING).scaleb(9))

    def result_processor(self, dialect: Dialect, coltype: Any) -> Any:
        return lambda billionths: Decimal(billionths) / 10**9


_SQL_TYPES: dict[object, type[TypeEngine[Any]]] = {
    str: Text,
    Literal: Text,
    bool: Boolean,
    int: BigInteger,
    float: Double,
    datetime: Moment,
    Decimal: Money,
    list: Json,
    dict: Json,
}


class Mapped(Generic[Value]):
    """Declares a column. It reads as that column on a table's class, and as a value on a row."""

    def __init__(self, *parts: Any, sort_order: int = 0, **options: Any) -> None:
        self._parts, self._options, self.sort_order = parts, options, sort_order

    def column(self, name: str, annotation: object) -> Column[Any]:
        [value] = get_args(annotation)
        nullable = NoneType in get_args(value)
        if nullable:
            [value] = set(get_args(value)) - {NoneType}
        options = {"type_": _SQL_TYPES[get_origin(value) or value], **self._options}
        return Column(name, *self._parts, nullable=nullable, **options)

    if TYPE_CHECKING:

        @overload
        def __get__(self, row: None, owner: Any) -> Column[Value]: ...
        @overload
        def __get__(self, row: object, owner: Any) -> Value: ...
        def __get__(self, row: object, owner: Any) -> Any: ...
        def __set__(self, row: object, value: Value) -> None: ...


def mapped_column(*parts: Any, **options: Any) -> Mapped[Any]:
    """Takes what `Column` takes, and a `sort_order` that moves it ahead if negative."""
    return Mapped(*parts, **options)


class _StandsForTable(type):
    __table__: Table

    def __clause_element__(cls) -> Table:
        return cls.__table__


class Base(metaclass=_StandsForTable):
    """A subclass with a `__tablename__` declares a table, and stands for it in statements."""

    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    __tablename__: ClassVar[str]
    __table_args__: ClassVar[tuple[SchemaItem, ...]] = ()

    def __init_subclass__(cls) -> None:
        if not hasattr(cls, "__tablename__"):
            return
        annotations = {
            name: annotation
            for each in reversed(cls.__mro__)
            for name, annotation in get_annotations(each).items()
            if getattr(annotation, "__origin__", None) is Mapped
        }
        declared: dict[str, Mapped[Any]] = {
            name: getattr(cls, name, Mapped()) for name in annotations
        }
        names = sorted(declared, key=lambda name: declared[name].sort_order)
        columns = [declared[name].column(name, annotations[name]) for name in names]
        cls.__table__ = Table(
            cls.__tablename__, cls.metadata, *columns, *cls.__table_args__, info={"model": cls}
        )
        for column in columns:
            setattr(cls, column.name, column)


class Row(Base):
    """A row with an id. `Tx.insert` fills in `id` and `created_at`."""

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-3)
    created_at: Mapped[datetime] = mapped_column(sort_order=-1)


class OrgRow(Row):
    """A row that belongs to one organization, as all but the organization's own do."""

    org_id: Mapped[str]

    def __init_subclass__(cls) -> None:
        # Tables can't share one `ForeignKey`.
        cls.org_id = mapped_column(ForeignKey("organizations.id"), sort_order=-2)
        super().__init_subclass__()


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    """SQLite uses it only for a query that repeats `where` without parameters, as IS NULL does."""
    return Index(
        name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where)
    )


def after_create(model: type[Base], dialect: str, *statements: str) -> None:
    """Adds what SQLAlchemy has no construct for, such as a trigger, to one dialect's schema."""
    for statement in statements:
        ddl = DDL(statement).execute_if(dialect=dialect)  # type: ignore[no-untyped-call]
        event.listen(model.__table__, "after_create", ddl)


def append_only(model: type[Base], what: str) -> None:
    """Makes both databases refuse to change or delete a row."""
    table, refusal = model.__tablename__, f"'{what} is append-only'"
    for verb in ("update", "delete"):
        after_create(
            model,
            "sqlite",
            f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table} "
            f"BEGIN SELECT RAISE(ABORT, {refusal}); END",
        )
    after_create(
        model,
        "postgresql",
        f"CREATE FUNCTION refuse_{table}_change() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE EXCEPTION {refusal}; END $$",
        f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
        f"FOR EACH STATEMENT EXECUTE FUNCTION refuse_{table}_change()",
    )
