"""The JSON that workflows are written in and pass around, bounded in size and depth."""

import json
from typing import Any

from pydantic_core import from_json, to_json

from hub.errors import Invalid
from hub.orchestration.workflows.expressions import MAX_VALUE_BYTES
from hub.protocol.pasted import saved_text
from hub.protocol.workflow_format import (
    MAX_FILE_CHARS,
)

MAX_JSON_DEPTH = 30


def read_json(text: str | bytes) -> Any:
    if len(text) > 2 * MAX_FILE_CHARS:
        raise _too_long()
    try:
        data = text.encode() if isinstance(text, str) else text
        return from_json(saved_text(data), allow_inf_nan=False)
    except UnicodeError:
        raise Invalid("This is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise Invalid(f"This is not valid JSON: {error}.") from None


def as_source(document: Any) -> str:
    """The one spelling in which a file is stored, compared and pulled."""
    if _is_deeper(document, MAX_JSON_DEPTH):
        raise Invalid(f"A workflow file may be nested at most {MAX_JSON_DEPTH} levels deep.")
    source = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    if len(source) > MAX_FILE_CHARS:
        raise _too_long()
    return source


def _too_long() -> Invalid:
    return Invalid(f"A workflow file may have at most {MAX_FILE_CHARS:,} characters.")


def _is_deeper(value: Any, levels: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels < 0 or any(_is_deeper(each, levels - 1) for each in inner)


def as_json(value: Any) -> Any:
    """So that a value reads the same before and after the run has waited in its row."""
    if value is None:
        return None
    text = to_json(value, inf_nan_mode="null", fallback=str)
    if len(text) > MAX_VALUE_BYTES:
        raise Invalid(f"A value may have at most {MAX_VALUE_BYTES:,} bytes.")
    plain = from_json(text)
    if _is_deeper(plain, MAX_JSON_DEPTH):
        raise Invalid(f"A value may be nested at most {MAX_JSON_DEPTH} levels deep.")
    return plain
