"""Reads what a browser posted into the same pydantic models that the API takes."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, TypeVar

from multidict import MultiMapping
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from hub.errors import Invalid
from hub.protocol.base import Change
from hub.protocol.pasted import typed_moment, unwrapped
from hub.web.wording import sentence_case

Model = TypeVar("Model", bound=BaseModel)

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


def field_text(value: object) -> str:
    """A value as its field shows it."""
    if isinstance(value, bool):
        return "true" if value else ""
    if isinstance(value, Decimal | float):
        return f"{float(value):.9f}".rstrip("0").rstrip(".")
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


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
        invalid = Invalid(" ".join(as_sentence(why, name) for name, why in problems))
        invalid.problems = problems
        raise invalid from None


def as_sentence(message: str, field_name: str = "") -> str:
    if message.startswith("must "):
        message = "This " + message
    if not message.endswith((".", "?", "!")):
        message += "."
    return f"{sentence_case(field_name)}: {message}" if field_name else message
