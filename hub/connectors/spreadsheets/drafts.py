"""A sheet's rows as tasks to be, and what is wrong with the others. It runs in a worker."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import Any
from unicodedata import normalize
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from hub.connectors.spreadsheets import dates
from hub.connectors.spreadsheets import vocabulary as words
from hub.connectors.spreadsheets.header import find_header
from hub.connectors.spreadsheets.reading import Rows, check_size, read_book
from hub.connectors.spreadsheets.vocabulary import plain
from hub.errors import invalid_fields
from hub.protocol.base import MAX_MARKDOWN_CHARS
from hub.protocol.tasks import MAX_BLOCKERS, NewTask
from hub.protocol.transfer import ImportField, ImportOptions, ImportReport, RowMessage
from hub.protocol.words import Priority, Status

MAX_UNKNOWN_WORDS = 50
OWN_ID = "hub:"

_TEXTS: tuple[ImportField, ...] = (
    "description",
    "agent_instructions",
    "review_instructions",
    "required_evidence",
)
_TRACKER_KEY = re.compile(r"[A-Za-z]\w{0,40}-\d{1,15}")
_JIRA_COMMENT = re.compile(r"(\d[^;\n]{5,30});([^;\n]{0,200});(.*)", re.S)
_LISTED = re.compile(r'\s*(?:"((?:[^"]|"")*)"\s*(?:[,;\n]|$)|([^,;\n]+))')
_NO_VALUE = frozenset({"", "-", "–", "—", "n/a", "na", "none", "null", "tbd", "#n/a"})
_RULE = re.compile(r"[-=_*`~.]+")
_GROUPED = re.compile(r"\d{1,3}([,. ']\d{3})+")
_NUMBER = re.compile(r"\d{1,15}(\.\d{1,15})?(E\+?\d\d?)?")
_TOTALS = frozenset({"total", "totals", "grandtotal", "sum"})


@dataclass
class Draft:
    row: int
    fields: dict[str, Any]
    """Of a `NewTask`, already checked."""
    marks: list[str]
    """What it is known by when it comes again. The first decides; links may use the others."""
    accountable: str
    parent: str | None
    blockers: list[str]
    comments: list[str]
    links: dict[str, str] = field(default_factory=dict)
    """The mark that its parent's and each blocker's name stands for."""


class _Faulty(Exception):
    pass


def read_drafts(path: Path, options: ImportOptions) -> tuple[list[Draft], ImportReport]:
    """The drafts come after their parents and blockers."""
    data = path.read_bytes()
    sheets, warnings = read_book(data)
    report = ImportReport(warnings=warnings, sheets=list(sheets) if len(sheets) > 1 else [])
    headers = {name: find_header(rows, options) for name, rows in sheets.items()}
    likely = [name for name in sheets if headers[name].names_a_title] or list(sheets)
    if options.sheet not in sheets and len(likely) > 1:
        report.question = f"Which sheet holds the tasks: {', '.join(likely[:20])}?"
        report.asks_for = "sheet"
        return [], report
    name = options.sheet if options.sheet and options.sheet in sheets else likely[0]
    if report.sheets:
        report.warnings.append(f"Only the sheet “{name}” is read.")
    rows, header = sheets[name], headers[name]
    if len(rows[header.row]) == 1 and any(any(row[1:]) for row in rows.values()):
        report.warnings.append("There is one heading, so each whole line is read as a title.")
        rows = read_book(data, one_column=True).sheets[name]
        header = find_header(rows, options)
    if header.row != min(rows):
        report.warnings.append(
            f"Row {header.row} is taken for the headings, so the rows above it are not read."
        )
    drafts = _Sheet(rows, header.row, options, report).drafts()
    if header.rival:
        report.headings.insert(0, header.rival[:500])
        report.question = (
            f"Which column holds the titles? Choose “{header.rival[:80]}” if it heads a plain "
            f"list. If it only names the sheet, choose one of the headings in row {header.row}."
        )
    return drafts, report


class _Sheet:
    def __init__(
        self, rows: Rows, first: int, options: ImportOptions, report: ImportReport
    ) -> None:
        self.options, self.report, self.zone = options, report, ZoneInfo(options.time_zone)
        self.header = rows[first]
        self.rows = {n: row for n, row in rows.items() if n > first and row != self.header}
        check_size(len(self.rows), len(self.header))
        # Jira repeats a heading for each value of a list.
        self.places: dict[str, list[int]] = {}
        for place, heading in enumerate(self.header):
            self.places.setdefault(plain(heading), []).append(place)
        self.unheaded = self.places.pop("", [])
        self.names = {each: self._name_for(each) for each in words.HEADINGS}
        if self.names["due"].endswith(plain(words.IN_UTC)):
            self.zone = ZoneInfo("UTC")
        self.statuses = words.STATUSES | {plain(k): v for k, v in options.statuses.items()}
        self.priorities = words.PRIORITIES | {plain(k): v for k, v in options.priorities.items()}
        self.order = options.date_order or dates.order_shown_by(
            cell
            for row in self.rows.values()
            for name in (self.names["due"], *words.OTHER_DATES)
            for cell in self._cells(row, name)
        )
        self.alike: Counter[str] = Counter()

    def drafts(self) -> list[Draft]:
        self._describe_columns()
        self._ask_what_is_unclear()
        drafts: dict[str, Draft] = {}
        by_name: dict[str, str] = {}
        for number, row in () if self.report.question else self.rows.items():
            try:
                draft = self._draft(number, row)
                if earlier := drafts.get(draft.marks[0]):
                    raise _Faulty(f"It has the same key as row {earlier.row}.")
            except _Faulty as fault:
                self.report.errors.append(RowMessage(row=number, message=str(fault)))
                continue
            drafts[draft.marks[0]] = draft
            for name in (self.names["key"], words.JIRA_ID):
                by_name.setdefault(_as_id(self._cell(row, name)), draft.marks[0])
        for draft in drafts.values():
            for name in filter(None, (draft.parent, *draft.blockers)):
                draft.links[name] = by_name.get(_as_id(name), f"key:{_as_id(name)}")
        return list(_after_their_links(drafts))

    def _name_for(self, wanted: ImportField) -> str:
        chosen = self.options.columns.get(wanted)
        names = words.HEADINGS[wanted] if chosen is None else [plain(chosen)]
        present = [name for name in names if name in self.places]
        if chosen and not present:
            self.report.warnings.append(f"There is no column “{chosen}”.")
        return next((name for name in present if self._is_filled(name)), [*present, ""][0])

    def _is_filled(self, name: str) -> bool:
        return any(self._cells(row, name) for row in self.rows.values())

    def _describe_columns(self) -> None:
        shown = {name: self.header[at[0]].strip()[:500] for name, at in self.places.items()}
        used = {*self.names.values(), words.HUB_ID, words.JIRA_ID, words.CATEGORY, words.RESOLUTION}
        used |= {name + plain(words.CONTINUED) for name in used}
        self.report.headings = list(shown.values())
        self.report.columns = {each: shown[name] for each, name in self.names.items() if name}
        self.report.ignored = [shown[n] for n in shown if n not in used and self._is_filled(n)]
        strays = [
            str(number)
            for number, row in self.rows.items()
            if any(row[at].strip() for at in self.unheaded if at < len(row))
        ]
        if strays:
            self.report.warnings.append(
                f"Cells with no heading above them are not read. They are in "
                f"{'row' if len(strays) == 1 else 'rows'} {', '.join(strays[:10])}"
                f"{' and more' if strays[10:] else ''}."
            )

    def _ask_what_is_unclear(self) -> None:
        report = self.report
        if not self.names["title"]:
            report.asks_for = "columns"
            report.question = (
                "Which column holds the titles? None is headed Title or Summary. If the first "
                "row is already a task, add a row of headings above it."
            )
            return
        for number, row in () if self.order else self.rows.items():
            if dates.is_ambiguous(due := self._cell(row, self.names["due"])):
                report.asks_for = "date_order"
                report.question = (
                    f"Does the day or the month come first? Row {number} is due {due[:40]}, "
                    "which can be read both ways, and the other dates don't settle it."
                )
                return

    def _cells(self, row: list[str], name: str) -> list[str]:
        cells = (row[place].strip() for place in self.places.get(name, ()) if place < len(row))
        return list(filter(None, cells))

    def _cell(self, row: list[str], name: str) -> str:
        return [*self._cells(row, name), ""][0]

    def _list(self, row: list[str], wanted: ImportField) -> list[str]:
        found = (_LISTED.findall(cell) for cell in self._cells(row, self.names[wanted]))
        items = (
            quoted.replace('""', '"') or bare.strip() for each in found for quoted, bare in each
        )
        return list(filter(None, items))

    def _text(self, row: list[str], name: str) -> str:
        more = self.places.get(name + plain(words.CONTINUED)) if name else None
        if more:
            text = "".join(row[at] for at in self.places[name] + more if at < len(row)).strip()
        else:
            text = "\n\n".join(self._cells(row, name))
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def _draft(self, number: int, row: list[str]) -> Draft:
        names = self.names
        if any(row[len(self.header) :]):
            raise _Faulty(
                "It has more cells than there are headings. Put quotation marks around a value "
                "that holds the separator."
            )
        title = " ".join(self._cell(row, names["title"]).split())
        if not title:
            raise _Faulty("It has no title.")
        is_last = number == next(reversed(self.rows))
        if _RULE.fullmatch(title) or (is_last and plain(title) in _TOTALS):
            raise _Faulty(f"“{title[:80]}” looks like a total or a dividing line, not a task.")
        try:
            new = NewTask(
                project_id="-",
                title=title,
                status=self._status(row),
                priority=self._priority(row),
                labels=self._list(row, "labels"),
                due_at=self._due(row),
                blocked_by=self._list(row, "blocked_by")[: MAX_BLOCKERS + 1],
                **{each: self._text(row, names[each]) for each in _TEXTS},
            )
        except ValidationError as error:
            raise _Faulty(f"{invalid_fields(error).detail}.") from None
        comments = [_comment(cell) for cell in self._cells(row, names["comments"])]
        if any(len(comment) > MAX_MARKDOWN_CHARS for comment in comments):
            raise _Faulty(f"A comment has more than {MAX_MARKDOWN_CHARS:,} characters.")
        fields = new.model_dump(
            include={"title", "status", "priority", "labels", "due_at", *_TEXTS}
        )
        accountable, parent = (self._cell(row, names[f])[:300] for f in ("accountable", "parent"))
        marks = self._marks(row, new)
        return Draft(number, fields, marks, accountable, parent or None, new.blocked_by, comments)

    def _marks(self, row: list[str], new: NewTask) -> list[str]:
        key = _as_id(self._cell(row, self.names["key"]))
        if own := self._cell(row, words.HUB_ID):
            return [OWN_ID + own[:64]]
        if _TRACKER_KEY.fullmatch(key):
            return [f"key:{_as_id(name)}" for name in (key, *self._cells(row, words.JIRA_ID)[:1])]
        # Every hand-made list has a number 1, so a bare id counts only with its title.
        day = new.due_at and new.due_at.astimezone(self.zone).date()
        same = (new.title, key) if key else (new.title, *new.description.split(), str(day))
        digest = sha256("\0".join(same).casefold().encode(errors="replace")).hexdigest()[:32]
        self.alike[digest] += 1
        return [f"row:{digest}:{self.alike[digest]}"]

    def _status(self, row: list[str]) -> Status:
        text = self._cell(row, self.names["status"])
        # Each of Jira's custom statuses belongs to one of three categories.
        category = words.STATUSES.get(plain(self._cell(row, words.CATEGORY)))
        status = self.statuses.get(plain(text), category)
        if status is None and text.lower() not in _NO_VALUE:
            raise _unknown("status", text, self.report.unknown_statuses)
        resolution = words.STATUSES.get(plain(self._cell(row, words.RESOLUTION)))
        return "cancelled" if (status, resolution) == ("done", "cancelled") else status or "todo"

    def _priority(self, row: list[str]) -> Priority:
        text = self._cell(row, self.names["priority"])
        if plain(text) not in self.priorities and text.lower() not in _NO_VALUE:
            raise _unknown("priority", text, self.report.unknown_priorities)
        return self.priorities.get(plain(text), "medium")

    def _due(self, row: list[str]) -> datetime | None:
        text = self._cell(row, self.names["due"])
        try:
            return (
                None if text.lower() in _NO_VALUE else dates.read_due(text, self.order, self.zone)
            )
        except ValueError:
            read_as = f", read {self.order.replace('_', ' ')}" if self.order else ""
            raise _Faulty(
                f"“{text[:80]}” is not a date{read_as}. Write it as 2030-01-31."
            ) from None


def _as_id(text: str) -> str:
    """A spreadsheet may show the id 10001 as 10,001 in one column and 1.0001E+04 in another."""
    text = normalize("NFKC", text[:64]).upper()
    if _GROUPED.fullmatch(text):
        text = re.sub(r"\D", "", text)
    # Not 1.10, which in an outline is another row than 1.1.
    is_whole = _NUMBER.fullmatch(text) and Decimal(text) == int(Decimal(text))
    return str(int(Decimal(text))) if is_whole else text


def _unknown(noun: str, text: str, seen: list[str]) -> _Faulty:
    if len(seen) < MAX_UNKNOWN_WORDS and plain(text) not in map(plain, seen):
        seen.append(text[:500])
    return _Faulty(f"hub has no {noun} “{text[:80]}”. Say which one it means.")


def _comment(cell: str) -> str:
    """Jira writes `date;author;text`."""
    found = _JIRA_COMMENT.fullmatch(cell)
    text = f"{found[2]} wrote on {found[1]}:\n\n{found[3]}" if found else cell
    return text.replace("\r\n", "\n")


def _after_their_links(drafts: dict[str, Draft]) -> Iterator[Draft]:
    """In the file's order where links allow. A circle is cut where it was entered."""
    seen: set[str] = set()
    stack = [(mark, False) for mark in reversed(drafts)]
    while stack:
        mark, is_ready = stack.pop()
        if is_ready:
            yield drafts[mark]
        elif mark in drafts and mark not in seen:
            seen.add(mark)
            stack += [(mark, True), *((m, False) for m in reversed(drafts[mark].links.values()))]
