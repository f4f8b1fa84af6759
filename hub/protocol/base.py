"""Base classes and field types for everything that crosses the wire."""

from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from hub.protocol.pasted import bare_address, task_key, unwrapped

MAX_MARKDOWN_CHARS = 100_000
MAX_PAGE_SIZE = 200


def _refuse_nul(text: str) -> str:
    # PostgreSQL can't store NUL, and both databases must accept the same text.
    if "\0" in text:
        raise ValueError("must not contain a NUL character")
    return text


def _one_line(text: str) -> str:
    return " ".join(_refuse_nul(text).splitlines())


def _as_id(value: object) -> object:
    if not isinstance(value, str) or value.isalnum():
        return value
    return task_key(value) or unwrapped(value)


NoNul = AfterValidator(_refuse_nul)
OneLine = AfterValidator(_one_line)

Id = Annotated[str, StringConstraints(min_length=1, max_length=64), NoNul, BeforeValidator(_as_id)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500), OneLine
]
Url = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=4000),
    AfterValidator(lambda text: bare_address(text) or text),
    NoNul,
]
Markdown = Annotated[str, StringConstraints(max_length=MAX_MARKDOWN_CHARS), NoNul]
# The pattern asks for one visible character and leaves indentation, which Markdown needs, alone.
RequiredMarkdown = Annotated[
    str, StringConstraints(max_length=MAX_MARKDOWN_CHARS, pattern=r"\S"), NoNul
]
Dollars = Annotated[Decimal, Field(ge=0, le=100_000_000)]


class Request(BaseModel):
    """A request body. Unknown fields are refused, so that a misspelt one is never dropped."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class Change(Request):
    """A PATCH body. A field left out stays as it is; null clears one that is `clearable`."""

    clearable: ClassVar[frozenset[str]] = frozenset()
    _guard: Callable[[dict[str, Any]], None] | None = None

    def guarded_by(self, guard: Callable[[dict[str, Any]], None]) -> Self:
        """`guard` is shown the values about to be replaced, in the command, and may refuse."""
        self._guard = guard
        return self

    @model_validator(mode="after")
    def _refuse_null(self) -> Self:
        for name in self.model_fields_set - self.clearable:
            if getattr(self, name) is None:
                raise ValueError(f"{name} can't be null; leave it out to keep its value")
        return self

    def differences(self, current: object) -> dict[str, Any]:
        """The fields that were sent and differ from `current`'s attributes."""
        sent = self.model_dump(exclude_unset=True)
        changes = {name: value for name, value in sent.items() if value != getattr(current, name)}
        if self._guard:
            self._guard({name: getattr(current, name) for name in changes})
        return changes


class View(BaseModel):
    """An answer. Readers ignore unknown fields, so an older runtime works with a newer hub."""

    model_config = ConfigDict(from_attributes=True, defer_build=True)


Item = TypeVar("Item")


class Page(View, Generic[Item]):
    items: list[Item]
    next: str | None = None


class PageQuery(Request):
    cursor: Annotated[str, StringConstraints(max_length=200), NoNul] = ""
    limit: Annotated[int, Field(ge=1, le=MAX_PAGE_SIZE)] = 50


class FieldProblem(View):
    field: str
    message: str


class Problem(View):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    errors: list[FieldProblem] = []
