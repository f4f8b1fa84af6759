"""Reads a completion comment as models write it: bold labels, bullets, headings, tables, any case.

Where wording is unclear it errs towards a caveat, which costs a second look and never a wrong Done.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from hub.protocol.prompt import COMPLETION_LINES

CODE, DOCS, DOCS_TOUCHED, TESTS, CAVEATS = (label.lower() for label in COMPLETION_LINES)
SOURCES, NOTES = "sources", "notes"
WARNING_MARK = "> hub: "
MAX_LABEL_CHARS = 100
MAX_ITEM_CHARS = 5_000

_SPELLINGS = {
    CODE: "code, code changed, code changes, code modified",
    DOCS: "docs, doc updated, documentation, documentation updated",
    DOCS_TOUCHED: "docs changed, doc touched, documentation touched, documentation changed",
    TESTS: "tests, test run, tests ran, testing, test results, tests executed, checks run",
    CAVEATS: "caveat, caveat(s), known issues, open issues, limitations, known limitations, "
    "caveats and limitations, caveats/limitations, caveats / limitations, remaining work, "
    "warning, warnings, blockers, todo",
    NOTES: "note, important",
    SOURCES: "source, sources used, sources cited, citations, references",
}
_LABELS = {each: label for label, also in _SPELLINGS.items() for each in (label, *also.split(", "))}

_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_FENCE = re.compile(r"(?m)^[ \t]*(?:```|~~~)[^`\n]*`*$")
_LEAD = re.compile(r"[\W_]*(?:\d{1,3}[.)]|[xX]\])?[\W_]*")
_SEPARATOR = re.compile(r"[:\uff1a|?=]| [-\u2013\u2014]+ |\u2014")
_NEXT_ON_THE_LINE = re.compile(
    rf"(?i)[.;,|·] (?=[*_]{{0,2}}(?:{'|'.join(COMPLETION_LINES)})[*_]*:)"
)
_OTHER_LABEL = re.compile(r"#{1,6} |[*_]{2}[^*_]{1,60}[*_]{2}:?$|[-*_]{3,}$")
_NOTHING = re.compile(
    r"(?:there (?:are|were) )?(?:none|n[/ ]?a|0|nil|nothing|not applicable|no)\b"
    r"(?: (?:known|caveats?|issues?|or|limitations|identified|noted|found|needed|required"
    r"|to (?:report|note)|at this time|(?:that )?i know of|(?:that )?i(?: a|')m aware of)\b)*"
)
_REASSURANCE = re.compile(r"(?:all|everything)\b")
_DOUBT = re.compile(
    r"\b(?:but|except|however|(?:al)?though|not|only|other|else|un\w+ed|fail|skip|assum)|n't"
)
_ADMISSION = re.compile(
    r"(?<!no )(?<!without )\bcaveats?\b|\bwith (?:\w+ )?(?<!no )(?<!no known )issues?\b"
    r"|no issues,? (?:but|except|other|apart|aside)|\b(?:could ?not|couldn't|unable to)\b"
    r"|^(?:partial|incomplete|blocked|not (?:done|complete))|\bpartially (?:done|complete)"
)
_NO_FAILURE = re.compile(
    r"\b(?:0|no|zero|none|without)(?: \w+)? (?:fail\w*|errors?)\b(?: or (?:fail\w*|errors?))?"
    r"|\b(?:fail\w*|errors?)[:=] ?0\b|`[^`]*`"
    r"|\bfailing\b[^.;\n\d]{0,60}\bnow (?:all )?(?:\d+ )?pass"
)
_FAILURE = re.compile(
    r"(?<![\w/.-])(?:fail(?:s|ed|ing|ures?)?|\d+ errors?|timed out)(?![\w/-])"
    r"|(?:not|n['\u2019]t) pass|❌|\bexit(?:ed)?(?: with)?(?: code| status)?:? [1-9]"
    r"|\b(\d{1,9})(?:/| of )(?!\1\b)\d{1,9} (?:tests )?pass"
)
_NOT_RUN = re.compile(r"(?:\bnot|n't) (?:be |been )?(?:run|ran)\b|^skipped\b")
_NOT_IN_A_WORD = re.compile(r"[^\w/']|_")
_YES = re.compile(r"(?:yes|y|true|updated|done)\b")
_NO = re.compile(r"(?:no|n|false|none|n/?a|not|unchanged|nothing)\b")


@dataclass
class Completion:
    opening: str = ""
    lines: dict[str, list[str]] = field(default_factory=dict)
    """Each label's items, under its usual spelling in lower case."""
    warnings: list[str] = field(default_factory=list)
    """What the sanitizer removed from the comment."""

    def text(self, label: str) -> str:
        return "\n".join(self.lines.get(label, ()))

    def items(self, label: str) -> list[str]:
        return [item for item in self.lines.get(label, ()) if not _says_nothing(item)]

    def affirms(self, label: str) -> bool | None:
        """Naming what changed says yes. None if the line is missing."""
        if label not in self.lines:
            return None
        text = self.text(label)
        words = _words(text)
        if not words:
            return "✅" in text or "✔" in text
        return bool(_YES.match(words) or not _NO.match(words))

    @cached_property
    def caveats(self) -> list[str]:
        admits = _ADMISSION.search(_words(self.opening))
        listed = self.items(CAVEATS) or ([self.opening] if admits else [])
        return listed + [note for note in self.items(NOTES) if _DOUBT.search(_words(note))]

    @cached_property
    def tests(self) -> Literal["not_run", "passed", "failed"]:
        """Naming a command, and no failure, claims that it passed."""
        text = self.text(TESTS).lower()
        if _FAILURE.search(_NO_FAILURE.sub("", text)):
            return "failed"
        words = _words(text)
        if not self.affirms(TESTS) or _NOT_RUN.search(words):
            return "passed" if re.search(r"\bpass", words) else "not_run"
        return "passed"


def read_completion(comment: str, more_labels: Iterable[str] = ()) -> Completion:
    labels = _LABELS | {label_key(each): label_key(each) for each in more_labels}
    completion = Completion()
    items: list[str] | None = None
    fenced = after_gap = False
    for line in _NEXT_ON_THE_LINE.sub("\n", comment).splitlines():
        bare = line.strip()
        if _FENCE.match(bare):
            fenced = not fenced
        elif bare.startswith(WARNING_MARK):
            completion.warnings.append(bare.removeprefix(WARNING_MARK))
            items = None
        elif bare and not fenced and (found := _labelled(bare, labels, items is not None)):
            items = completion.lines.setdefault(found[0], [])
            items += filter(None, [found[1]])
        elif bare and items is not None:
            bullet = _BULLET.match(line)
            continues = fenced or bullet or not (after_gap and items) or line[0].isspace()
            if continues and (fenced or not items or not _OTHER_LABEL.match(bare)):
                _add(items, line[bullet.end() :] if bullet else bare, is_new=bool(bullet))
            else:
                items = None
        elif bare and not (fenced or completion.opening or completion.lines or bare[0] == "#"):
            completion.opening = bare
        after_gap = not bare
    if not completion.lines and _FENCE.search(comment):
        # Some models put the whole report in a code block.
        return read_completion(_FENCE.sub("", comment), more_labels)
    return completion


def label_key(label: str) -> str:
    key = " ".join(label.lower().strip(" *_`:#").split())
    return _LABELS.get(key, key)


def _labelled(line: str, labels: dict[str, str], within_another: bool) -> tuple[str, str] | None:
    lead = _LEAD.match(line)
    rest = line[lead.end() :] if lead else line
    separator = _SEPARATOR.search(rest, 0, MAX_LABEL_CHARS)
    name, value = (rest[: separator.start()], rest[separator.end() :]) if separator else (rest, "")
    name = " ".join(name[:MAX_LABEL_CHARS].lower().strip(" *_`#").split())
    label = labels.get(name)
    # Under "Caveats:", the bullet "Tests: not run on Windows" is a caveat and no new line.
    if label is None or (within_another and name != label and _BULLET.match(line)):
        return None
    return label, value.strip(" *_|\t")


def _add(items: list[str], text: str, *, is_new: bool) -> None:
    """A line with no bullet wraps the one before, unless that one was complete."""
    if is_new or not items or _is_complete(items[-1]):
        items.append(text.strip())
    else:
        items[-1] += f" {text}"


def _is_complete(item: str) -> bool:
    return len(item) > MAX_ITEM_CHARS or (len(item) < MAX_LABEL_CHARS and _says_nothing(item))


def _words(text: str) -> str:
    return " ".join(_NOT_IN_A_WORD.sub(" ", text.lower().replace("\u2019", "'")).split())


def _says_nothing(item: str) -> bool:
    words = _words(item)
    nothing = _NOTHING.match(words)
    rest = words[nothing.end() :].strip() if nothing else words
    return not rest or bool(nothing and _REASSURANCE.match(rest) and not _DOUBT.search(rest))
