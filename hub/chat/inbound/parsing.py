"""What a person asked of the bot. No verb changes status, assignment, review or approval."""

import re
from dataclasses import dataclass
from typing import Literal

from hub.chat.markup import plain_text
from hub.protocol.pasted import task_key, unwrapped

Verb = Literal["help", "status", "queue", "mine", "new", "ask"]

# These carry no text of the writer's, so they are read without their formatting.
_QUESTION = re.compile(r"/?(?:(help|queue|mine|ask)|status(?::?\s+(?:of\s+)?(\S+))?)", re.I)
_MAX_QUESTION_CHARS = 1000
_AGENT = r"(?P<subject>\w[\w.-]*?)[.,:;?!]*(?:\s+|\Z)"
_REQUESTS: list[tuple[Verb, re.Pattern[str]]] = [
    ("new", re.compile(r"([*`]*)new:?\1(?:(?::?\s+|(?<=:))(?P<text>.*))?\Z", re.I | re.S)),
    ("ask", re.compile(rf"(?:ask\s+@?|@){_AGENT}(?P<text>.*)\Z", re.I | re.S)),
]
_PROJECT_PREFIX = re.compile(r"(\w+):\s+(.*)\Z", re.S)
_DECISION = re.compile(
    r"(?:(?:i|ok|yes|please)\W+)*(?:approved?|accept(?:ed)?|lgtm|ship it|reject(?:ed)?"
    r"|return(?:ed)?|done|mark (?:it |this )?(?:as )?done|close|cancel|stop|reassign)"
    r"(?:\W+(?:it|this|please|thanks|\w+-\d+))*\W*",
    re.I,
)
_MAX_DECISION_CHARS = 60


@dataclass(frozen=True)
class Command:
    verb: Verb
    subject: str = ""
    """A task's key, or an agent's handle."""
    text: str = ""


def parse_command(markdown: str) -> Command | None:
    markdown = markdown.lstrip(" \t\n\xa0,:")
    if len(markdown) <= _MAX_QUESTION_CHARS and (question := _question(markdown)):
        return question
    for verb, pattern in _REQUESTS:
        if match := pattern.match(markdown):
            parts = match.groupdict("")
            return Command(verb, parts.get("subject", ""), parts.get("text", "").strip())
    return None


def _question(markdown: str) -> Command | None:
    if not markdown.strip(" \n.?!"):
        return Command("help")
    match = _QUESTION.fullmatch(unwrapped(plain_text(markdown).rstrip(" \n\xa0.?!")))
    if match is None:
        return None
    if match[2]:
        key = task_key(match[2])
        return Command("status", key) if key else None
    verbs: dict[str, Verb] = {"": "status", "queue": "queue", "mine": "mine"}
    return Command(verbs.get((match[1] or "").lower(), "help"))


def split_project(text: str) -> tuple[str, str]:
    """A leading `OPS:` that may name a project, and the text after it."""
    match = _PROJECT_PREFIX.match(text)
    return (match[1].upper(), match[2]) if match else ("", text)


def sounds_like_a_decision(markdown: str) -> bool:
    return len(markdown) <= _MAX_DECISION_CHARS and bool(_DECISION.fullmatch(plain_text(markdown)))
