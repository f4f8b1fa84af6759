"""Lays a diff out for a reviewer: in parts, with changed words marked and nothing invisible."""

import re
from dataclasses import replace
from difflib import unified_diff

from markupsafe import Markup, escape

from hub.control_plane.diffs import FileDiff, Line, parse_diff, shared_start

# A browser stays quick on a page of this many lines. A file's heading counts as several.
LINES_PER_PART = 2000
HEADING_LINES = 10
MOST_SPELLED_OUT = 20

_WORDS = re.compile(r"\w+|\s+|.")
# Characters that could make code read differently from how it runs.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\u3164\ufeff"
    "\U000e0000-\U000e01ef]"
)


def line_html(line: Line) -> Markup:
    """The text, with the words that differ from the line it replaces marked."""
    if line.counterpart is None:
        return reveal(line.text.removesuffix("\r"))
    mine, theirs = _WORDS.findall(line.text), _WORDS.findall(line.counterpart)
    start = shared_start(mine, theirs)
    end = len(mine) - shared_start(mine[start:][::-1], theirs[start:][::-1])
    before, changed, after = ("".join(p) for p in (mine[:start], mine[start:end], mine[end:]))
    if not changed or not (before + after).strip():
        return reveal(line.text.removesuffix("\r"))
    parts = reveal(before), reveal(changed), reveal(after.removesuffix("\r"))
    return Markup("{}<mark>{}</mark>{}").format(*parts)


def _spell_out(found: re.Match[str]) -> str:
    return f'<span class="unseen">U+{ord(found[0]):04X}</span>'


def reveal(text: str) -> Markup:
    """Escapes text, and makes visible the characters that can't be seen."""
    html, count = _UNSEEN.subn(_spell_out, escape(text), MOST_SPELLED_OUT)
    if count == MOST_SPELLED_OUT:
        html = _UNSEEN.sub("\N{REPLACEMENT CHARACTER}", html)
    return Markup(html)


def diff_parts(diff: str) -> list[list[FileDiff]]:
    """The diff, a page at a time. Only a file too long for one page is split."""
    parts: list[list[FileDiff]] = []
    room = 0
    for file in parse_diff(diff):
        for start in range(0, len(file.lines) or 1, LINES_PER_PART):
            piece = replace(file, lines=file.lines[start : start + LINES_PER_PART])
            size = len(piece.lines) + HEADING_LINES
            if size > room:
                parts.append([])
                room = LINES_PER_PART + HEADING_LINES
            parts[-1].append(piece)
            room -= size
    return parts


def text_diff(name: str, before: list[str], after: list[str]) -> FileDiff:
    hunks = "\n".join(list(unified_diff(before, after, lineterm=""))[2:])
    [diff] = parse_diff(hunks) or [FileDiff("")]
    diff.path = name
    return diff
