"""Searching the audit log."""

import re
from functools import lru_cache
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Text, bindparam, cast, func, or_, select, union_all

from hub.control_plane.access import require_admin
from hub.control_plane.actors import Actor
from hub.control_plane.paging import Listing
from hub.errors import Invalid
from hub.protocol.accounts import AuditEntry, AuditQuery
from hub.protocol.base import Page
from hub.store.statements import among, like_any, sql, text_param
from hub.store.tables.agents import Agent, Runtime
from hub.store.tables.people import Person, Project
from hub.store.tables.system import Event
from hub.store.tables.tasks import Task
from hub.store.tables.teams import Team
from hub.store.transaction import Db

MAX_WORDS = 8

_FILTERS: dict[str, ColumnElement[bool]] = {
    "kind": func.substr(Event.kind, 1, func.length(text_param("kind"))) == text_param("kind"),
    "actor_id": Event.actor_id == bindparam("actor_id"),
    "since": Event.created_at >= bindparam("since"),
    "until": Event.created_at <= bindparam("until"),
}
_TASK_KEY = func.lower(select(Task.key).where(Task.id == Event.task_id).scalar_subquery())
_DATA = cast(Event.data, Text)
_WORDS = func.lower(Event.kind + " " + Event.actor_name + " " + _DATA)

# Entries hold ids, which outlast a change of name. People read and search names.
_NAMES = [
    select(each.id, each.name).where(each.org_id == bindparam("org_id"))
    for each in (Person, Project, Team, Agent, Runtime)
]
_ALL_NAMES = sql(union_all(*_NAMES))
_SOME_NAMES = sql(union_all(*(e.where(among(e.selected_columns.id, "ids")) for e in _NAMES)))
_ID = re.compile(r'"([0-9a-f]{26})"')


def list_audit(db: Db, actor: Actor, query: AuditQuery) -> Page[AuditEntry]:
    require_admin(actor)
    filters: dict[str, Any] = {name: value for name in _FILTERS if (value := getattr(query, name))}
    words = list(dict.fromkeys((query.q or "").lower().split()))
    if len(words) > MAX_WORDS:
        raise Invalid(f"Search for at most {MAX_WORDS} words.", field="q")
    names = db.all(_ALL_NAMES, org_id=actor.org_id) if words else []
    named = [[f"%{row_id}%" for row_id, name in names if word in name.lower()] for word in words]
    listing = _listing(tuple(filters), tuple(map(bool, named)))
    for number, word in enumerate(words):
        escaped = word.replace("/", "//").replace("%", "/%").replace("_", "/_")
        filters[f"word{number}"] = f"%{escaped}%"
        # WEB-36 is another task than WEB-364.
        is_whole = re.search(r"-\d+$", word)
        filters[f"key{number}"] = escaped if is_whole else f"%{escaped}%"
        filters[f"longer{number}"] = f"{escaped}_%" if is_whole else " "
        filters[f"named{number}"] = named[number]
    page = listing.page(db, query, AuditEntry.model_validate, org_id=actor.org_id, **filters)
    _add_names(db, actor, page.items)
    return page


def _add_names(db: Db, actor: Actor, entries: list[AuditEntry]) -> None:
    ids = [_ID.findall(to_json(each.data).decode()) for each in entries]
    names = dict(db.all(_SOME_NAMES, org_id=actor.org_id, ids=list(set().union(*ids))))
    for entry, its_ids in zip(entries, ids, strict=True):
        entry.names = {each: names[each] for each in its_ids if each in names}


@lru_cache
def _listing(filters: tuple[str, ...], in_a_name: tuple[bool, ...]) -> Listing[Event]:
    """`in_a_name` has an item for each word."""
    wanted = [_FILTERS[name] for name in filters]
    wanted += [
        or_(
            _WORDS.like(text_param(f"word{number}"), escape="/")
            & func.coalesce(_TASK_KEY, "").not_like(text_param(f"longer{number}"), escape="/"),
            _TASK_KEY.like(text_param(f"key{number}"), escape="/"),
            *([like_any(_DATA, f"named{number}")] if is_in_a_name else []),
        )
        for number, is_in_a_name in enumerate(in_a_name)
    ]
    in_org = Event.org_id == bindparam("org_id")
    return Listing(select(Event).where(in_org, *wanted), Event.id, newest_first=True)
