"""Which fields a person edited, and whether someone else has changed those meanwhile."""

from collections.abc import Iterable
from datetime import tzinfo
from hashlib import blake2s
from typing import Any

from multidict import MultiDict, MultiMapping

from hub.errors import Conflict
from hub.protocol.wording import shortened
from hub.web.forms import Model, field_text, read_fields, validate

MAX_QUOTED_CHARS = 2000


def fingerprint(name: str, texts: Iterable[str]) -> str:
    text = "\0".join(filter(None, texts)).replace("\r\n", "\n").replace("\r", "\n")
    return f"{name}:{blake2s(text.encode(), digest_size=8).hexdigest()}"


def edited(posted: MultiMapping[str]) -> MultiMapping[str]:
    """Without the fields that still hold what the page gave them.

    Saving those too would undo whatever someone else has changed since the page was opened.
    """
    given = set(posted.get("_given", "").split())
    untouched = {name for name in set(posted) if fingerprint(name, posted.getall(name)) in given}
    return MultiDict((name, text) for name, text in posted.items() if name not in untouched)


def refuse_overwriting(posted: MultiMapping[str], replaced: dict[str, Any]) -> None:
    """Refuses to replace a value that is not the one the page showed."""
    given = set(posted.get("_given", "").split())
    shown = {each.partition(":")[0] for each in given}
    problems = []
    for name, value in replaced.items():
        if name in shown and given.isdisjoint(fingerprints(name, value)):
            problems.append((name, _what_they_saved(name, field_text(value))))
    if problems:
        conflict = Conflict("Someone else has just changed this.", code="edit_conflict")
        conflict.problems = problems
        raise conflict


def _what_they_saved(name: str, text: str) -> str:
    text = shortened(text, MAX_QUOTED_CHARS)
    did = "changed this" if name.endswith(("_id", "_ids")) else f"changed this to “{text}”"
    return (
        f"Someone else has just {did if text else 'cleared this'}, so nothing of yours is saved. "
        "Save again to replace their change."
    )


def fingerprints(name: str, value: object) -> list[str]:
    """A list is shown on one line, or as a box for each item."""
    spellings = [[field_text(value)], *([value] if isinstance(value, list) else [])]
    return [fingerprint(name, each) for each in spellings]


def merged(saved: Model, posted: MultiMapping[str], zone: tzinfo) -> Model:
    """The record as it is now, with the fields that the person edited."""
    before = saved.model_dump()
    result = validate(type(saved), before | read_fields(type(saved), edited(posted), zone))
    refuse_overwriting(posted, {n: was for n, was in before.items() if getattr(result, n) != was})
    return result
