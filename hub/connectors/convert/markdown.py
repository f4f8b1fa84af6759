"""Writes GitHub-flavoured Markdown. Only the code functions take plain text; escape the rest."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import quote

from hub.connectors.convert.result import ConversionError
from hub.safety.escaping import escape_inline

MAX_TABLE_CELLS = 5_000_000
_MAX_COLUMN_SPAN = 1000
MAX_REPEATED_CHARS = 200

_BACKTICKS = re.compile(r"`+")
_UNSAFE_IN_TARGET = re.compile(r"[\s()<>\\`|\"]")
_BRACKET = re.compile(r"\\.|([\[\]])")
_FENCE = re.compile(r"([ >]*(?:(?:-|\d+\.) +)*)(`{3,})[^`]*")
_TABLE_RULE = re.compile(r"[ >]*(?:\| --- )+\|")


def code_span(text: str) -> str:
    text = text.replace("\n", " ")
    if not text.strip():
        return text
    ticks = "`" * (_longest_backticks(text) + 1)
    padded = text[0] == "`" or text[-1] == "`" or text[0] == text[-1] == " "
    return f"{ticks} {text} {ticks}" if padded else f"{ticks}{text}{ticks}"


def code_block(text: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_backticks(text) + 1)
    label = language if re.fullmatch(r"[\w+#.-]{1,30}", language) else ""
    body = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
    return f"{fence}{label}\n{body}\n{fence}"


def _longest_backticks(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text))) if "`" in text else 0


def link(label: str, url: str) -> str:
    """A link. `label` is Markdown; without one, the address stands for itself."""
    target = _UNSAFE_IN_TARGET.sub(lambda match: quote(match[0]), url.strip())
    if not target:
        return label
    if not label or label == url:
        if target.startswith(("http://", "https://")):
            return f"<{target}>"
        label = escape_inline(url)
    if ("[" in label or "]" in label) and "`" not in label:
        label = _BRACKET.sub(lambda match: "\\" + match[1] if match[1] else match[0], label)
    return f"[{label}]({target})"


def heading(level: int, markdown: str) -> str:
    title = " ".join(markdown.split())
    if title.endswith(" #"):
        title = title[:-1] + "\\#"
    return f"{'#' * min(max(level, 1), 6)} {title}" if title else ""


def block_quote(markdown: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in markdown.split("\n"))


def list_item(marker: str, markdown: str) -> str:
    """`marker` is "-" or such as "4."; the item's further lines are indented under it."""
    first, newline, rest = markdown.partition("\n")
    return f"{marker} {first}{newline}{rest and indent(rest, len(marker) + 1)}"


def indent(markdown: str, width: int) -> str:
    return "\n".join([line and " " * width + line for line in markdown.split("\n")])


def whole_number(attribute: str, default: int = 1) -> int:
    """A span, level or list start as documents write it, or `default` when it makes no sense."""
    digits = attribute.strip().partition(".")[0]
    return int(digits) if digits.isdecimal() and len(digits) < 9 else default


def join_blocks(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks))


class Cell(NamedTuple):
    markdown: str
    colspan: int = 1
    rowspan: int = 1


def table(rows: Iterable[Sequence[str | Cell]]) -> str:
    """A pipe table whose first row is its header. Rows with nothing in them are left out.

    As in HTML, a row leaves out the cells that a span covers. A cell merged down is repeated, if
    short, so that each row can be read alone; one merged across leaves the cells after it empty.
    A cell may hold any blocks: they become lines parted by `<br>`. In a table within a cell, each
    row is a line and "¦" parts its cells.
    """
    grid: list[list[str]] = []
    spans: dict[int, tuple[int, str]] = {}  # By column: the rows still covered, and their text.
    size = 0
    for row in rows:
        line: list[str] = []
        above = spans
        spans = {column: (left - 1, text) for column, (left, text) in above.items() if left > 1}
        has_content = False
        for cell in row:
            while above and len(line) in above:
                line.append(above[len(line)][1])
            text = _one_line(cell if isinstance(cell, str) else cell.markdown)
            has_content = has_content or bool(text)
            line.append(text)
            if not isinstance(cell, str):
                first = len(line) - 1
                line += [""] * (min(cell.colspan, _MAX_COLUMN_SPAN) - 1)
                if cell.rowspan > 1:
                    spans |= dict.fromkeys(range(first, len(line)), (cell.rowspan - 1, ""))
                    if len(text) <= MAX_REPEATED_CHARS:
                        spans[first] = (cell.rowspan - 1, text)
                check_size(size + len(line))
        if above:
            line += (above.get(at, (0, ""))[1] for at in range(len(line), max(above) + 1))
        size += len(line)
        check_size(size)
        if has_content:
            while not line[-1]:
                line.pop()
            grid.append(line)
    if not grid:
        return ""
    width = max(map(len, grid))
    # Short rows are valid, so they are filled out only while that stays cheap.
    for line in grid if width * len(grid) <= 4 * size else grid[:1]:
        line += [""] * (width - len(line))
    grid.insert(1, ["---"] * width)
    return "\n".join([f"| {' | '.join(line)} |" for line in grid])


def check_size(cells: int) -> None:
    if cells > MAX_TABLE_CELLS:
        raise ConversionError(f"A table has more than {MAX_TABLE_CELLS:,} cells. Split it up.")


def _one_line(markdown: str) -> str:
    if "\n" in markdown or "\r" in markdown:
        markdown = "<br>".join(_cell_lines(markdown))
    return markdown.strip().replace("|", "\\|")


def _cell_lines(markdown: str) -> Iterable[str]:
    fence, margin = "", 0
    has_table = "\n| --- |" in markdown
    for line in markdown.splitlines():
        if fence:
            if line[margin:] == fence:
                fence = ""
            else:
                yield code_span(line[margin:])
        elif "```" in line and (opening := _FENCE.fullmatch(line)):
            fence, margin = opening[2], len(opening[1])
        elif line.strip(" >") and not _TABLE_RULE.fullmatch(line):
            is_row = has_table and line.startswith("| ") and line.endswith(" |")
            yield line[2:-2].replace(" | ", " ¦ ").strip() if is_row else line.rstrip()
