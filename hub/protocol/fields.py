"""Field types that accept values as people type them."""

import re
from datetime import UTC, datetime, time
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    Field,
    SecretStr,
    StringConstraints,
)

from hub.protocol.base import NoNul, OneLine
from hub.protocol.pasted import END_OF_DAY, bare_email, bare_token, typed_moment, unwrapped
from hub.protocol.words import Priority, Role, Status

MAX_LABELS = 50
MAX_CAP = 100_000


def _as_word(value: object) -> object:
    """`In Progress` means `in_progress`."""
    if not isinstance(value, str):
        return value
    word = re.sub(r"[ -]", "_", value.strip().lower())
    return {"to_do": "todo", "canceled": "cancelled"}.get(word, word)


def _moment(value: object, time_of_day: time) -> object:
    """A day is in UTC. A time is left to name its own zone."""
    if not isinstance(value, str):
        return value
    if moment := typed_moment(value, None if ":" in value else UTC, time_of_day):
        return moment
    raise ValueError("must be a date such as 2030-01-31, or a time such as 2030-01-31T17:00Z")


def _end_of_day(value: object) -> object:
    return _moment(value, END_OF_DAY)


def _start_of_day(value: object) -> object:
    return _moment(value, time())


def _plausible(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9000:
        raise ValueError("must be between the years 1970 and 8999")
    return moment.astimezone(UTC)


@cache
def _zones() -> dict[str, str]:
    """Listing them opens some 600 files."""
    return {name.casefold(): name for name in available_timezones()}


def _known_zone(typed: str) -> str:
    if name := _zones().get(unwrapped(typed).replace(" ", "_").casefold()):
        return name
    raise ValueError("must be a time zone such as Europe/Oslo")


def _distinct_labels(labels: list[str]) -> list[str]:
    distinct: dict[str, str] = {}
    for label in filter(None, labels):
        distinct.setdefault(label.casefold(), label)
    return list(distinct.values())


def _shaped(pattern: str, meaning: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {meaning}")
        return text

    return AfterValidator(check)


def _domain_of(text: str) -> str:
    return re.sub(r"^[^@\s,;/]*(@|://(www\.)?)", "", bare_email(text)).rstrip("/")


def _token(text: str) -> str:
    if token := bare_token(text):
        return token
    raise ValueError("must be the token alone, with no spaces or other text. Copy it again")


def _as_pasted(value: object) -> object:
    return unwrapped(value) if isinstance(value, str) else value


AsWord = BeforeValidator(_as_word)
Pasted = BeforeValidator(_as_pasted)
Token = Annotated[str, StringConstraints(max_length=10_000), AfterValidator(_token)]
SecretToken = Annotated[
    SecretStr,
    Field(max_length=10_000),
    AfterValidator(lambda secret: SecretStr(_token(secret.get_secret_value()))),
]
TypedStatus = Annotated[Status, AsWord]
TypedPriority = Annotated[Priority, AsWord]
TypedRole = Annotated[Role, AsWord]
DueTime = Annotated[AwareDatetime, BeforeValidator(_end_of_day), AfterValidator(_plausible)]
StartTime = Annotated[DueTime, BeforeValidator(_start_of_day)]
Tokens = Annotated[int, Field(ge=0, le=10**12)]
Runs = Annotated[int, Field(ge=0, le=10**9)]
TimeZone = Annotated[str, StringConstraints(max_length=100), AfterValidator(_known_zone)]
Cap = Annotated[int, Field(ge=1, le=MAX_CAP)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100), OneLine]
Labels = Annotated[list[Label], Field(max_length=MAX_LABELS), AfterValidator(_distinct_labels)]
_ONE_ADDRESS = _shaped(r"[^@\s<>,;:]+@[^@\s<>,;:]+", "one e-mail address, such as ada@example.com")
# For what a program states, where nothing around the address may be overlooked.
ExactEmail = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True, max_length=254),
    NoNul,
    _ONE_ADDRESS,
]
Email = Annotated[
    str, StringConstraints(max_length=254), NoNul, AfterValidator(bare_email), _ONE_ADDRESS
]
Domain = Annotated[
    str,
    StringConstraints(max_length=253),
    AfterValidator(_domain_of),
    _shaped(r"[\w-]+(\.[\w-]+)*", "one domain, such as example.com"),
]
Host = Annotated[
    str,
    StringConstraints(max_length=253),
    _shaped(r"[A-Za-z0-9.-]+", "a host's name alone, such as smtp.example.com"),
    Pasted,
]
Password = Annotated[str, StringConstraints(min_length=10, max_length=1000)]
ProjectKey = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_upper=True, max_length=20),
    _shaped(r"[A-Z][A-Z0-9_]*", "letters and digits that start with a letter, such as OPS"),
]
Handle = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True, max_length=60),
    AfterValidator(lambda handle: handle.removeprefix("@")),
    _shaped(r"[a-z0-9]([a-z0-9_-]*[a-z0-9])?", "letters, digits, - and _, such as docs-writer"),
]
