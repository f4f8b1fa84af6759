"""Reads what a browser posted into the same pydantic models that the API takes."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from decimal import Decimal
from functools import cache
from hashlib import blake2s
from typing import Annotated, Any, TypeVar
from zlib import crc32

from multidict import MultiDict, MultiMapping
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from hub.errors import Conflict, Explained, Invalid
from hub.protocol.base import Change
from hub.protocol.pasted import typed_moment, unwrapped
from hub.web.wording import sentence_case

Model = TypeVar("Model", bound=BaseModel)

MAX_QUOTED_CHARS = 2000
_OMIT = object()
_GROUPED_DIGITS = re.compile(r"[1-9][0-9]{0,2}([,\s][0-9]{3})+(\.[0-9]+)?")
# Thousands in much of Europe. As a fraction, nobody would type the last zero.
_THOUSANDS_OR_FRACTION = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{2}0")
_MESSAGES = {
    "missing": "Fill this in.",
    "string_too_long": "Use at most {max_length:,} characters.",
    "string_too_short": "Use at least {min_length:,} characters.",
    "too_long": "Give at most {max_length:,}.",
    "too_short": "Give at least {min_length:,}.",
    "int_parsing": "Enter a whole number.",
    "decimal_parsing": "Enter a number, such as 12.50.",
    "float_parsing": "Enter a number, such as 12.50.",
    "greater_than_equal": "Enter {ge:,} or more.",
    "less_than_equal": "Enter {le:,} or less.",
}


@dataclass(frozen=True)
class FieldSpec:
    """How one field of a model is asked for, and how its answer is read."""

    name: str
    label: str
    hint: str
    example: str | None
    kind: str
    options: list[tuple[str, str]]
    required: bool
    default: Any
    blank: Any
    advanced: bool


def _meaning_of_blank(model: type[BaseModel], name: str, adapter: TypeAdapter[Any]) -> Any:
    if issubclass(model, Change):
        return None if name in model.clearable else ""
    for value in ("", None):
        with suppress(ValidationError):
            adapter.validate_python(value)
            return value
    return _OMIT


@cache
def field_specs(model: type[BaseModel]) -> list[FieldSpec]:
    specs = []
    for name, info in model.model_fields.items():
        annotation: Any = Annotated[info.annotation, None, *info.metadata]
        adapter = TypeAdapter(annotation)
        schema = adapter.json_schema()
        schema = schema.get("anyOf", [schema])[0]
        specs.append(
            FieldSpec(
                name=name,
                label=info.title or sentence_case(name),
                hint=info.description or "",
                example=str(info.examples[0]) if info.examples else None,
                kind="date-time" if schema.get("format") == "date-time" else schema.get("type", ""),
                options=[(v, sentence_case(str(v))) for v in schema.get("enum", ())],
                required=info.is_required(),
                default=None if info.is_required() else info.get_default(call_default_factory=True),
                advanced=info.json_schema_extra == {"advanced": True},
                blank=_meaning_of_blank(model, name, adapter),
            )
        )
    return specs


def _plain_number(text: str, name: str) -> str:
    """Without the field's own unit or grouping. Anything else is left for the model to refuse."""
    unit = "$" if name.endswith("_usd") else "%" if name.endswith("_percent") else ""
    text = unwrapped(text).removeprefix(unit).removesuffix(unit).strip()
    if _THOUSANDS_OR_FRACTION.fullmatch(text):
        either = f"{text.replace('.', '')} or {field_text(float(text))}"
        raise Invalid(f"{text} can be read in two ways. Write {either}.", field=name)
    return re.sub(r"[,\s]", "", text) if _GROUPED_DIGITS.fullmatch(text) else text


def read_fields(
    model: type[BaseModel], posted: MultiMapping[str], zone: tzinfo, prefix: str = ""
) -> dict[str, Any]:
    """The model's fields that the form asked for. The others stay unset, as in a PATCH."""
    values: dict[str, Any] = {}
    for spec in field_specs(model):
        texts = posted.getall(prefix + spec.name, [])
        if not texts:
            continue
        if spec.kind == "array":
            if prefix + spec.name in posted.getall("_commas", []):
                texts = [part.strip() for text in texts for part in re.split("[,;]", text)]
            values[spec.name] = [text for text in texts if text]
        elif spec.kind == "boolean":
            values[spec.name] = texts[-1] or False
        elif not texts[-1].strip():
            if spec.blank is not _OMIT:
                values[spec.name] = spec.blank
        elif spec.kind in ("integer", "number"):
            values[spec.name] = _plain_number(texts[-1], prefix + spec.name)
        elif spec.kind == "date-time":
            values[spec.name] = typed_moment(texts[-1], zone) or texts[-1]
        else:
            values[spec.name] = texts[-1]
    return values


def _fingerprint(name: str, texts: Iterable[str]) -> str:
    text = "\0".join(filter(None, texts)).replace("\r\n", "\n").replace("\r", "\n")
    return f"{name}:{blake2s(text.encode(), digest_size=8).hexdigest()}"


def edited(posted: MultiMapping[str]) -> MultiMapping[str]:
    """Without the fields that still hold what the page gave them.

    Saving those too would undo whatever someone else has changed since the page was opened.
    """
    given = set(posted.get("_given", "").split())
    untouched = {name for name in set(posted) if _fingerprint(name, posted.getall(name)) in given}
    return MultiDict((name, text) for name, text in posted.items() if name not in untouched)


def field_text(value: object) -> str:
    """A value as its field shows it."""
    if isinstance(value, bool):
        return "true" if value else ""
    if isinstance(value, Decimal | float):
        return f"{float(value):.9f}".rstrip("0").rstrip(".")
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


def _fingerprints(name: str, value: object) -> list[str]:
    """A list is shown on one line, or as a box for each item."""
    spellings = [[field_text(value)], *([value] if isinstance(value, list) else [])]
    return [_fingerprint(name, each) for each in spellings]


def merged(saved: Model, posted: MultiMapping[str], zone: tzinfo) -> Model:
    """The record as it is now, with the fields that the person edited."""
    before = saved.model_dump()
    result = validate(type(saved), before | read_fields(type(saved), edited(posted), zone))
    refuse_overwriting(posted, {n: was for n, was in before.items() if getattr(result, n) != was})
    return result


def refuse_overwriting(posted: MultiMapping[str], replaced: dict[str, Any]) -> None:
    """Refuses to replace a value that is not the one the page showed."""
    given = set(posted.get("_given", "").split())
    shown = {each.partition(":")[0] for each in given}
    problems = []
    for name, value in replaced.items():
        if name in shown and given.isdisjoint(_fingerprints(name, value)):
            problems.append((name, _what_they_saved(name, field_text(value))))
    if problems:
        conflict = Conflict("Someone else has just changed this.", code="edit_conflict")
        conflict.problems = problems
        raise conflict


def _what_they_saved(name: str, text: str) -> str:
    if len(text) > MAX_QUOTED_CHARS:
        text = text[:MAX_QUOTED_CHARS] + "…"
    did = "changed this" if name.endswith(("_id", "_ids")) else f"changed this to “{text}”"
    return (
        f"Someone else has just {did if text else 'cleared this'}, so nothing of yours is saved. "
        "Save again to replace their change."
    )


def _describe(error: ErrorDetails) -> str:
    limits = error.get("ctx", {})
    if isinstance(error["input"], str) and not error["input"].strip():
        return _MESSAGES["missing"]
    if wording := _MESSAGES.get(error["type"]):
        return wording.format(**limits)
    if error["type"] == "string_pattern_mismatch":
        return "This is not in the expected form."
    return error["msg"].removeprefix("Value error, ")


def validate(model: type[Model], values: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = [
            (str(each["loc"][0]) if each["loc"] else "", _describe(each)) for each in error.errors()
        ]
        invalid = Invalid(" ".join(_sentence(why, name) for name, why in problems))
        invalid.problems = problems
        raise invalid from None


def _sentence(message: str, field_name: str = "") -> str:
    if message.startswith("must "):
        message = "This " + message
    if not message.endswith((".", "?", "!")):
        message += "."
    return f"{sentence_case(field_name)}: {message}" if field_name else message


class Refusal:
    """A post that was turned down. Each problem is taken out as the page finds it a place."""

    def __init__(self, error: Explained, posted: MultiMapping[str]) -> None:
        self.posted = posted
        self.code = error.code
        self.detail = error.detail
        self.fields = [name for name, _ in error.problems]
        self._problems = dict(error.problems or [("", error.detail)])

    def take_error(self, name: str) -> str | None:
        # A connection's test knows "secrets.api_token" as "api_token".
        message = self._problems.pop(name, None) or self._problems.pop(
            name.partition(".")[2] or name, None
        )
        return message and _sentence(message)

    def take_messages(self) -> list[str]:
        problems, self._problems = self._problems, {}
        if problems and self.code == "edit_conflict":
            return ["Someone else has just changed this, so your change was not made."]
        return [
            message if message == self.detail else _sentence(message, name)
            for name, message in problems.items()
        ]


def form_id(action: str, key: str) -> str:
    return f"form-{crc32(f'{action} {key}'.encode()):x}"


@dataclass
class OpenForm:
    """A form while it is being rendered: the `f` of the field macros."""

    id: str
    csrf: str
    page: str
    refused: Refusal | None
    _given: list[str] = field(default_factory=list, init=False)
    _saved: dict[str, Any] | None = field(default=None, init=False)

    def based_on(self, saved: BaseModel | dict[str, Any] | None) -> str:
        """For fields that show a draft: whatever differs from `saved` then counts as edited."""
        self._saved = dict(saved or {})
        return ""

    @property
    def has_fields(self) -> bool:
        return bool(self._given)

    @property
    def hidden(self) -> dict[str, str]:
        given = " ".join(self._still_given(self.refused) if self.refused else self._given)
        return {"_csrf": self.csrf, "_page": self.page, "_form": self.id, "_given": given}

    def _still_given(self, refused: Refusal) -> list[str]:
        """What the page first showed, but for values that a conflict has now shown the person."""
        seen = tuple(f"{name}:" for name in refused.fields if refused.code == "edit_conflict")
        first = refused.posted.get("_given", "").split()
        return [each for each in first if not each.startswith(seen)] + [
            each for each in self._given if each.startswith(seen)
        ]

    def value(self, name: str, given: object) -> str:
        return self.values(name, [field_text(given)])[-1]

    def values(self, name: str, given: Collection[str]) -> list[str]:
        if self._saved is None:
            self._given.append(_fingerprint(name, given))
        else:
            self._given += _fingerprints(name, self._saved.get(name))
        return self.refused.posted.getall(name, list(given)) if self.refused else list(given)

    def take_error(self, name: str) -> str | None:
        return self.refused.take_error(name) if self.refused else None

    def take_messages(self) -> list[str]:
        return self.refused.take_messages() if self.refused else []
