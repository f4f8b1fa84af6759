"""Gathers a document's text, in reading order, into paragraphs and blocks.

ADF, storage format and HTML differ in their trees but not in what they show, so each walks its
own tree and writes here.
"""

import re
from collections import Counter
from itertools import groupby
from operator import itemgetter

from hub.connectors.convert import markdown as md
from hub.connectors.convert.result import Converted, finish
from hub.protocol.wording import plural
from hub.safety.escaping import escape_inline, escape_line_starts
from hub.safety.markup import Change, is_safe_link

BOLD, ITALIC, STRIKE, RAISED, CODE = 1, 2, 4, 8, 16
LINE_BREAK = "\n"
_APART = -1  # Marks an empty run after which a word needs a space.

_DELIMITERS = ((STRIKE, "~~"), (BOLD, "**"), (ITALIC, "*"))
_SPACES = re.compile(r"  +")
# Raised text that reads the same on the line: ordinals, trade marks and bracketed note numbers.
_READS_FLAT = re.compile(r"st|nd|rd|th|e|er|[®™©†‡*]+|\[.*\]|\(.*\)")
_LIST_START = re.compile(r"(?:-|1\.) \S")


Run = tuple[str, int, str]
"""Text, its marks, and the address that it links to."""


class Flow:
    __slots__ = ("_blocks", "_runs")

    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._runs: list[Run] = []

    def text(self, text: str, marks: int = 0, href: str = "") -> None:
        self._runs.append((text, marks, href))

    def words(self, text: str, marks: int = 0, href: str = "") -> None:
        """Text that is drawn as a thing of its own, such as an image, and touches no neighbour."""
        if self._runs and self._runs[-1][0][-1:].isalnum():
            self.text(" ", marks, href)
        if href and text.startswith("[") and text.endswith("]"):
            text = text[1:-1]  # The link brings its own brackets.
        self.text(text, marks, href)
        self.end_word()

    def end_word(self) -> None:
        self.text("", _APART)

    def block(self, markdown: str) -> None:
        self.end_paragraph()
        if markdown:
            self._blocks.append(markdown)

    def end_paragraph(self) -> None:
        if self._runs:
            paragraph = _paragraph(self._runs)
            self._runs = []
            if paragraph:
                self._blocks.append(paragraph)

    def markdown(self) -> str:
        self.end_paragraph()
        return "\n\n".join(self._blocks)

    def as_item(self) -> str:
        """As `markdown`, with no blank line before a nested list."""
        self.end_paragraph()
        if len(self._blocks) == 1:
            return self._blocks[0]
        first, *rest = self._blocks or [""]
        return first + "".join(("\n" if _LIST_START.match(b) else "\n\n") + b for b in rest)


def _paragraph(runs: list[Run]) -> str:
    if len(runs) == 1 and not runs[0][1] and not runs[0][2]:
        if runs[0][0].isspace():
            return ""
        text = escape_inline(_tidy(runs[0][0]))
    else:
        pieces = [""]
        for href, group in groupby(_spaced(runs), key=itemgetter(2)):
            if href and pieces[-1].endswith("!"):  # It would turn the link into an image.
                pieces[-1] = pieces[-1][:-1] + "\\!"
            together = list(group)
            pieces.append(_linked(together, href) if href else _marked(together))
        text = "".join(pieces)
    if "\n" in text:
        text = "  \n".join(filter(None, map(str.strip, text.split("\n"))))
    return escape_line_starts(text.strip())


def _spaced(runs: list[Run]) -> list[Run]:
    """The runs with one space wherever a reader sees a gap."""
    spaced: list[Run] = []
    apart = after_space = False
    for text, marks, href in runs:
        if marks == _APART:
            apart = not after_space
            continue
        if after_space and not marks & CODE:
            text = text.lstrip(" ")
        if text:
            if apart and (text[0].isalnum() or text[0] == "["):
                spaced.append((" ", 0, ""))
            apart, after_space = False, text[-1] == " " and not marks & CODE
            spaced.append((text, marks, href))
    return spaced


def _tidy(text: str) -> str:
    text = text.replace("\xa0", " ")
    return _SPACES.sub(" ", text) if "  " in text else text


def _linked(runs: list[Run], href: str) -> str:
    if "".join([run[0] for run in runs]) == href:
        return md.link("", href)
    before, label, after = _split_spaces(_marked(runs).replace("\n", " "))
    return before + (md.link(label, href) if label else "") + after


def _marked(runs: list[Run], settled: int = 0) -> str:
    """Neighbours that share a mark share its delimiters. The `settled` marks have theirs."""
    present = 0
    for run in runs:
        present |= run[1]
    for mark, delimiter in _DELIMITERS if present & ~settled else ():
        if present & mark & ~settled:
            pieces = []
            for is_on, group in groupby(runs, key=lambda run: run[1] & mark):
                text = _marked(list(group), settled | mark)
                pieces.append(_delimited(text, delimiter) if is_on else text)
            return "".join(pieces)
    if len(runs) == 1 or not present & (CODE | RAISED):
        return _leaf("".join([run[0] for run in runs]), present & (CODE | RAISED))
    groups = groupby(runs, key=lambda run: run[1] & (CODE | RAISED))
    return "".join([_leaf("".join([run[0] for run in group]), kind) for kind, group in groups])


def _delimited(text: str, delimiter: str) -> str:
    if "\n" in text:
        return "\n".join([_delimited(line, delimiter) for line in text.split("\n")])
    before, core, after = _split_spaces(text)
    return f"{before}{delimiter}{core}{delimiter}{after}" if core else text


def _leaf(text: str, kind: int) -> str:
    if kind & CODE:
        return "\n".join(map(md.code_span, text.split("\n")))
    if kind:
        before, core, after = _split_spaces(text)
        if core and not _READS_FLAT.fullmatch(core):  # 10³ must not become 103.
            text = before + (f"^{core}" if core.isalnum() else f"^({core})") + after
    return escape_inline(_tidy(text))


def _split_spaces(text: str) -> tuple[str, str, str]:
    core = text.strip()
    start = len(text) - len(text.lstrip())
    return text[:start], core, text[start + len(core) :]


class Notes:
    """What a conversion left out, counted for its warnings."""

    def __init__(self) -> None:
        self._hidden: Counter[str] = Counter()
        self._unsafe_links = 0
        self._others: dict[str, None] = {}

    def hidden(self, what: str) -> None:
        self._hidden[what] += 1

    def add(self, warning: str) -> None:
        self._others[warning] = None

    def link_target(self, url: str) -> str:
        """The address if it may be linked to, and otherwise nothing."""
        if is_safe_link(url):
            return url
        self._unsafe_links += 1
        return ""

    def finish(self, flow: Flow) -> Converted:
        warnings = [
            f"Left out {plural(count, what)} that a reader does not see."
            for what, count in self._hidden.items()
        ]
        if self._unsafe_links:
            warnings.append(Change.LINK.warning(self._unsafe_links))
        return finish(flow.markdown(), [*warnings, *self._others])
