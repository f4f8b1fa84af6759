"""A command's statements on PostgreSQL. It stays a plain function: a greenlet awaits them."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, cast

import asyncpg
from sqlalchemy import BindParameter, Dialect, String
from sqlalchemy.dialects.postgresql.asyncpg import PGCompiler_asyncpg, PGDialect_asyncpg
from sqlalchemy.util import await_

from hub.store.pending import Write

OUTAGES = (
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.InternalClientError,  # The server said goodbye between two statements.
)

Counted = tuple[tuple[str, int], ...]
"""Statements, each with its number of parameters."""


class _Asked(BaseException):
    """Stops a function at its first read, to learn that read's text and arguments."""


class _Compiler(PGCompiler_asyncpg):
    def visit_bindparam(self, bindparam: BindParameter[Any], *others: Any, **options: Any) -> str:
        """Writes out a statement's fixed words, so that its plan can know how rare a status is."""
        values = bindparam.value if bindparam.expanding else [bindparam.value]
        if isinstance(bindparam.type, String) and values and all(map(_is_word, values)):
            options["literal_binds"] = True
        return cast(str, super().visit_bindparam(bindparam, *others, **options))  # type: ignore[no-untyped-call]


def _is_word(value: object) -> bool:
    return isinstance(value, str) and value.isidentifier()


class _Dialect(PGDialect_asyncpg):
    statement_compiler = _Compiler


class PostgresConnection:
    dialect: Dialect = _Dialect(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]

    def __init__(self, driver: Any) -> None:
        self._driver = driver
        self._only_asking = False
        self._read_ahead: dict[tuple[Any, ...], list[Any]] = {}

    def fetch(self, text: str, arguments: Sequence[Any]) -> Sequence[Any]:
        if self._only_asking:
            raise _Asked(text, *arguments)
        if self._read_ahead:
            if (known := self._read_ahead.get((text, *arguments))) is not None:
                return known
            self._read_ahead = {}
        rows: Sequence[Any] = await_(self._driver.fetch(text, *arguments))
        return rows

    def execute(self, text: str, arguments: Sequence[Any] = ()) -> int:
        self._read_ahead = {}
        status: str = await_(self._driver.execute(text, *arguments))
        count = status.rpartition(" ")[2]
        return int(count) if count.isdigit() else 0

    def execute_together(self, writes: list[Write]) -> None:
        text = _as_one_write(tuple([(text, len(arguments)) for text, arguments in writes]))
        self.execute(text, [value for _, arguments in writes for value in arguments])

    def read_ahead(self, lookups: Sequence[Callable[[], object]]) -> None:
        reads = list(dict.fromkeys(filter(None, map(self._first_read, lookups))))
        if len(reads) < 2:
            return
        text = _as_one_read(tuple([(read[0], len(read) - 1) for read in reads]))
        answers: dict[tuple[Any, ...], list[Any]] = {read: [] for read in reads}
        for index, row in self.fetch(text, [value for read in reads for value in read[1:]]):
            answers[reads[index]].append(row)
        self._read_ahead = answers

    def _first_read(self, lookup: Callable[[], object]) -> tuple[Any, ...]:
        self._only_asking = True
        try:
            lookup()
        except _Asked as asked:
            return asked.args
        finally:
            self._only_asking = False
        return ()

    def is_lost(self, error: Exception) -> bool:
        lost = (asyncpg.DeadlockDetectedError, *OUTAGES)
        return isinstance(error, lost) or self._driver.is_closed()


@lru_cache(maxsize=1024)
def _as_one_write(statements: Counted) -> str:
    """References are checked at its end."""
    *earlier, last = _renumbered(statements)
    named = ", ".join(f"w{index} AS ({part})" for index, part in enumerate(earlier))
    return f"WITH {named} {last}" if named else last


@lru_cache(maxsize=128)
def _as_one_read(statements: Counted) -> str:
    """Gives each statement's rows in their order, as records beside the statement's index."""
    return " UNION ALL ".join(
        f"SELECT {index}, found FROM ({part}) AS found"
        for index, part in enumerate(_renumbered(statements))
    )


def _renumbered(statements: Counted) -> list[str]:
    parts, before = [], 0
    for text, count in statements:
        pieces = re.split(r"(?<=\$)(\d+)", text)
        pieces[1::2] = [str(int(number) + before) for number in pieces[1::2]]
        parts.append("".join(pieces))
        before += count
    return parts
