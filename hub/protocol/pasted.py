"""What comes along when a value is copied from a mail, a chat message or a document.

The runtime's installer uses this too, so it imports only the standard library.
"""

import json
import re
from contextlib import suppress
from datetime import date, datetime, time, tzinfo
from urllib.parse import parse_qs

END_OF_DAY = time(23, 59, 59)

_ENCLOSING = ("<>", '""', "''", "“”", "‘’", "„“", "«»", "``")
# A joiner or a tag stays after a letter or an emoji that may need it.
_INVISIBLE = re.compile(
    "[\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff]"
    "|(?<![^\0-\x7f])[\u200c\u200d\U000e0000-\U000e007f]+"
)
_NAMED = re.compile(r"[^<>@]*<([^<>]+)>")
# A link with its label: as Markdown writes it, and as Outlook does in plain text.
_LABELLED = re.compile(r"(?:\[.*?\])?\((https?://\S+)\)|[^<>]*<(https?://[^<>]+)>")
# Outlook, Teams, Gmail and Google Docs wrap each link in one of their own.
_REDIRECT = re.compile(
    r"(?:https?://)?(?:[\w-]+\.safelinks\.protection\.outlook\.com/[^?]*|www\.google\.com/url"
    r"|statics\.teams\.cdn\.office\.net/evergreen-assets/safelinks/[^?]*)\?([^#]*)",
    re.I,
)
# Word turns a hyphen into a dash, or one that doesn't break.
_TASK = re.compile(
    r"(?:https?://[^/\s]+/tasks/|[#\[(])?([A-Za-z]\w*)[-\u2010-\u2014]([0-9]+)"
    r"(?:[/?#]\S*|[\]).,;:!]*)"
)


def saved_text(data: bytes) -> str:
    """Notepad may begin a file with a byte order mark, and PowerShell's `>` writes UTF-16."""
    return data.decode(json.detect_encoding(data))


def unwrapped(text: str) -> str:
    """Without the space, brackets or quotes around it, and the invisible marks that Office adds."""
    text = _INVISIBLE.sub("", text).strip()
    for _ in ("outer", "inner"):
        if text[:1] + text[-1:] in _ENCLOSING:
            text = text[1:-1].strip()
    return text


def bare_email(text: str) -> str:
    """`Ada <ada@example.com>;` and `mailto:ada@example.com` both mean the address."""
    text = unwrapped(unwrapped(text).rstrip(".,; "))
    if named := _NAMED.fullmatch(text):
        text = named[1].strip()
    if text.lower().startswith("mailto:"):
        text = text[len("mailto:") :].partition("?")[0]
    return text.lower()


def bare_address(text: str) -> str:
    """The address that a link leads to. Other text is only unwrapped."""
    text = unwrapped(text)
    if labelled := _LABELLED.fullmatch(text):
        text = labelled[1] or labelled[2]
    if redirect := _REDIRECT.match(text):
        query = parse_qs(redirect[1])
        if inner := query.get("url") or query.get("q"):
            return bare_address(inner[0])
    return text


def bare_token(text: str) -> str | None:
    """None if it could not be sent in a header, as when it was copied with other text."""
    found = re.fullmatch(r"(?i:Bearer +)?([!-~]+)", unwrapped(text))
    return found[1] if found else None


def task_key(text: str) -> str | None:
    """The key in `#OPS-12`, `[OPS-12]` or the address of a task's page."""
    found = _TASK.fullmatch(unwrapped(text))
    return f"{found[1]}-{found[2]}" if found else None


def typed_moment(text: str, zone: tzinfo | None, at: time = END_OF_DAY) -> datetime | None:
    """A day, at that time, or a day with its own. Only one that starts with its year is clear."""
    text = unwrapped(text)
    if parts := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[Tt ]+(\S.*))?", text):
        with suppress(ValueError):
            clock = time.fromisoformat(parts[4].upper()) if parts[4] else at
            day = date(*map(int, parts.groups()[:3]))
            return datetime.combine(day, clock, clock.tzinfo or zone)
    return None
