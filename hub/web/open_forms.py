"""A form while its page is drawn, with what was typed into it and why that was refused."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

from multidict import MultiMapping
from pydantic import BaseModel

from hub.errors import Explained
from hub.web.edits import fingerprint, fingerprints
from hub.web.forms import as_sentence, field_text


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
        return message and as_sentence(message)

    def take_messages(self) -> list[str]:
        problems, self._problems = self._problems, {}
        if problems and self.code == "edit_conflict":
            return ["Someone else has just changed this, so your change was not made."]
        return [
            message if message == self.detail else as_sentence(message, name)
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
            self._given.append(fingerprint(name, given))
        else:
            self._given += fingerprints(name, self._saved.get(name))
        return self.refused.posted.getall(name, list(given)) if self.refused else list(given)

    def take_error(self, name: str) -> str | None:
        return self.refused.take_error(name) if self.refused else None

    def take_messages(self) -> list[str]:
        return self.refused.take_messages() if self.refused else []
