"""Filters typed among a search's words: `refund status:todo assignee:@me label:"needs design"`."""

import re
from collections.abc import Callable, Iterable
from typing import Any, get_args

from hub.control_plane.accounts.people import all_people
from hub.control_plane.actors import Actor
from hub.control_plane.projects import visible_projects
from hub.control_plane.registry import visible_agents
from hub.errors import Invalid
from hub.protocol.pasted import task_key
from hub.protocol.tasks import TaskQuery
from hub.protocol.words import STATUS_NAMES, Priority
from hub.store.transaction import Db

MOST_NAMED = 6
# Each value that a filter can take, with the names that it goes by. The first is shown.
Choices = Iterable[tuple[Any, tuple[str, ...]]]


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
}
# A quoted phrase comes first, so that a filter's name inside one stays text.
_TYPED = re.compile(
    rf'["“][^"”]*["”]|(?<!\S)({"|".join([*_FILTERS, "label"])}):(?:["“]([^"”]*)["”]?|(\S*))', re.I
)


def with_typed_filters(db: Db, actor: Actor, query: TaskQuery) -> TaskQuery:
    """The query with those filters set, and only the remaining words in `q`."""
    found: dict[str, Any] = {}

    def take(typed: re.Match[str]) -> str:
        if not typed[1]:
            return typed[0]
        name, text = typed[1].lower(), (typed[2] or typed[3] or "").strip()
        field, choices = _FILTERS.get(name, ("label", None))
        if text.removeprefix("@"):
            value = _choose(name, text, list(choices(db, actor))) if choices else text
            if found.setdefault(field, value) != value:
                raise Invalid(f"Give {name}: once. A search takes one of each filter.", field="q")
        return ""

    words = _TYPED.sub(take, query.q or "").strip()
    words = ("://" in words and task_key(words)) or words
    return query.model_copy(update=found | {"q": words or None})


def _bare(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.removeprefix("@").casefold())


def _choose(name: str, text: str, choices: list[tuple[Any, tuple[str, ...]]]) -> Any:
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
    raise Invalid(f"“{name}:{text}” {problem}. Choose from: {listed or 'none yet'}.", field="q")
