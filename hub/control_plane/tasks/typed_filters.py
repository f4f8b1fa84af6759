"""Filters typed among a search's words: `refund status:todo,backlog -label:"needs design"`."""

import re
from collections.abc import Callable, Iterable
from itertools import combinations
from typing import Any, NamedTuple, get_args

from hub.control_plane.accounts.people import all_people
from hub.control_plane.actors import Actor
from hub.control_plane.projects import visible_projects
from hub.control_plane.registry import visible_agents
from hub.errors import Invalid
from hub.protocol.pasted import task_key
from hub.protocol.tasks import TaskQuery
from hub.protocol.words import STATUS_NAMES, Priority, Status
from hub.store.transaction import Db

MOST_NAMED = 6
MOST_VALUES = 20
# Each value that a filter can take, with the names that it goes by. The first is shown.
Choices = Iterable[tuple[Any, tuple[str, ...]]]


class Clause(NamedTuple):
    """The field has one of the values, or if `negated` none of them. "" stands for no value."""

    field: str
    values: tuple[Any, ...]
    negated: bool
    text: str


def _people(db: Db, actor: Actor) -> Choices:
    for each in all_people(db, actor.org_id):
        yield each.id, (each.name, *(["me"] if each.id == actor.id else []), each.email)


_FILTERS: dict[str, tuple[str, Callable[[Db, Actor], Choices]]] = {
    "status": ("status", lambda *_: ((code, (name,)) for code, name in STATUS_NAMES.items())),
    "priority": ("priority", lambda *_: ((code, (code,)) for code in get_args(Priority))),
    "agent": ("agent_id", lambda *by: ((a.id, (a.name, a.handle)) for a in visible_agents(*by))),
    "assignee": ("accountable_id", _people),
    "accountable": ("accountable_id", _people),
    "project": ("project_id", lambda *by: ((p.id, (p.key, p.name)) for p in visible_projects(*by))),
    "archived": ("archived", lambda *_: ((True, ("yes", "true")), (False, ("no", "false")))),
    "no": ("", lambda *_: (("agent_id", ("agent",)), ("label_keys", ("label", "labels")))),
}
_VALUE = re.compile(r'["“]([^"”]*)["”]?|([^\s,]+)')
_NAME = "|".join([*_FILTERS, "label"])
# People put a space after a colon or a comma.
_GAP = rf"(?:\s++(?!-?(?:{_NAME}):))?"
# A quoted phrase comes first, so that a filter's name inside one stays text.
_TYPED = re.compile(
    rf'["“][^"”]*["”]|(?<!\S)(-?)({_NAME}):{_GAP}((?:{_VALUE.pattern}|,{_GAP})*)', re.I
)


def with_typed_filters(db: Db, actor: Actor, query: TaskQuery) -> TaskQuery:
    """The query with only words in `q`. Each filter is in its own field if it fits there."""
    clauses, words = _read(db, actor, query.q or "", "q")
    found: dict[str, Any] = {}
    rest = []
    for field, (value, *more), negated, text in clauses:
        if more or negated or not value or field in found or getattr(query, field):
            rest.append(text)
        else:
            found[field] = value
    words = ("://" in words and task_key(words)) or words
    filters = " ".join([*rest, query.filters or ""]).strip()
    return query.model_copy(update=found | {"q": words or None, "filters": filters or None})


def clauses_of(db: Db, actor: Actor, query: TaskQuery) -> list[Clause]:
    clauses, words = _read(db, actor, query.filters or "", "filters")
    if words:
        known = ", ".join(f"{name}:" for name in sorted([*_FILTERS, "label"]))
        raise Invalid(f"“{words}” is not a filter. They begin with {known}", field="filters")
    return clauses


def statuses_left(db: Db, actor: Actor, query: TaskQuery) -> list[Status]:
    clauses = [each for each in clauses_of(db, actor, query) if each.field == "status"]
    return [
        status
        for status in ([query.status] if query.status else STATUS_NAMES)
        if all((status in each.values) != each.negated for each in clauses)
    ]


def _read(db: Db, actor: Actor, text: str, source: str) -> tuple[list[Clause], str]:
    """The filters in `text`, and what is left of it."""
    clauses: list[Clause] = []

    def take(typed: re.Match[str]) -> str:
        if not typed[2]:
            return typed[0]
        name, negated = typed[2].lower(), bool(typed[1])
        if any(bare.startswith("-") for _, bare in _VALUE.findall(typed[3])):
            raise Invalid(f"Put the minus in front, as in -{name}:value.", field=source)
        given = ["".join(each).strip() for each in _VALUE.findall(typed[3])]
        values = [each for each in given if each.removeprefix("@")]
        # With its quotes closed, so that another may follow it.
        whole = _VALUE.sub(lambda value: value[2] or f'"{value[1]}"', typed[3])
        said = f"{typed[1]}{name}:{whole}"
        field, choices = _FILTERS.get(name, ("label", None))
        if values and choices:
            known = list(choices(db, actor))
            values = [_choose(name, each, known, source) for each in values]
        if name in ("no", "archived") and values[1:]:
            raise Invalid(f"“{said}” takes one value.", field=source)
        if name == "no" and values:
            clauses.append(Clause(values[0], ("",), negated, said))
        elif values:
            clauses.append(Clause(field, tuple(values), negated, said))
        return ""

    words = _TYPED.sub(take, text).strip()
    _require_sense(clauses, source)
    return clauses, words


def _require_sense(clauses: list[Clause], source: str) -> None:
    if sum(len(each.values) for each in clauses) > MOST_VALUES:
        raise Invalid(f"Filters take at most {MOST_VALUES} values in all.", field=source)
    wanted = (each for each in clauses if not each.negated and each.field != "label")
    for one, other in combinations(wanted, 2):
        if one.field == other.field and set(one.values).isdisjoint(other.values):
            raise Invalid(
                f"No task fits both “{one.text}” and “{other.text}”. "
                "For either of two values, put a comma between them, as in status:todo,backlog.",
                field=source,
            )


def _bare(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.removeprefix("@").casefold())


def _choose(name: str, text: str, choices: list[tuple[Any, tuple[str, ...]]], source: str) -> Any:
    """A whole name; failing that, the beginning of one; failing that, any part of one."""
    for fits in (str.__eq__, str.startswith, str.__contains__):
        found = [each for each in choices if any(fits(_bare(n), _bare(text)) for n in each[1])]
        if len(found) == 1:
            return found[0][0]
        if found:
            break
    names = [each[0] for _, each in found or choices]
    listed = ", ".join(names[:MOST_NAMED]) + (", …" if len(names) > MOST_NAMED else "")
    problem = "could be several" if found else "matches nothing"
    raise Invalid(f"“{name}:{text}” {problem}. Choose from: {listed or 'none yet'}.", field=source)
