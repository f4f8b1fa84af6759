"""Tables whose every cell is boxed. Their lines say more than the places of their words can."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from hub.connectors.convert import markdown
from hub.connectors.convert.pdf.geometry import Line, Rules, to_page, upright
from hub.connectors.convert.pdf.rows import LIST_MARKER, Row, into_rows
from hub.connectors.convert.pdf.tables import FIGURE, would_not_fit
from hub.connectors.convert.pdf.words import SLANTED, TURNED, Fragment, Layer
from hub.safety.escaping import escape_inline

_SLACK = 2.5
_MOST_LINES = 300
_TALLEST_CELL = 40

Place = tuple[int, int]
"""A row and a column."""


def gather_boxed_tables(layers: dict[int, Layer], turn: int) -> None:
    """Replaces the fragments of each boxed table by one that holds its Markdown."""
    fragments, rules = layers[turn]
    for xs, ys in sorted(_grids(rules), key=lambda grid: grid[1][-1] - grid[1][0]):
        grid = _Grid(xs, ys, rules)
        for own_turn, layer in layers.items():
            for fragment in layer.fragments if own_turn != SLANTED else ():
                grid.offer(fragment, own_turn, turn)
        if text := grid.markdown():
            taken = [fragment for cell in grid.cells.values() for fragment in cell]
            gone = set(map(id, taken))
            for layer in layers.values():
                layer.fragments[:] = [each for each in layer.fragments if id(each) not in gone]
            bottom = ys[0] + taken[0].height
            fragments.append(Fragment(xs[0], ys[0], xs[-1], bottom, "Table", taken[0].order, text))


def lift_turned_headings(layers: dict[int, Layer], turn: int) -> None:
    """Lays headings that are set on end over narrow columns back into their row."""
    main = layers[turn].fragments
    for other in ((turn + 1) % 4, (turn + 3) % 4):
        turned = layers[other].fragments if other in layers else []
        boxes = [upright(*to_page((f.left, f.top, f.right, f.bottom), other), turn) for f in turned]
        feet = Counter(round(box[3] / 4) for box in boxes)
        staying = []
        for fragment, (left, _, right, bottom) in zip(turned, boxes, strict=True):
            if feet[round(bottom / 4)] < 3:
                staying.append(fragment)
            else:
                top = bottom - fragment.height
                main.append(Fragment(left, top, right, bottom, fragment.text, TURNED))
        turned[:] = staying


def _grids(rules: Rules) -> Iterator[tuple[list[float], list[float]]]:
    """The positions of the standing and of the level lines in each group of lines that meet."""
    level, standing = set(rules.level.all), set(rules.standing.all)
    while 2 < len(level) < _MOST_LINES and 0 < len(standing) < _MOST_LINES:
        posts, rails = {standing.pop()}, set[Line]()
        new = posts
        while new:
            new = _meeting(level, new)
            rails |= new
            new = _meeting(standing, new)
            posts |= new
        if len(rails) > 2:
            # A table may be open at its sides, or at its top and bottom.
            xs, ys = _positions(posts, rails), _positions(rails, posts)
            if len(xs) > 2 and len(ys) > 2:
                yield xs, ys


def _meeting(lines: set[Line], across: set[Line]) -> set[Line]:
    """Takes out of `lines` those that meet one of the lines across them."""
    met = {
        (position, start, end)
        for position, start, end in lines
        if any(
            start - _SLACK <= other <= end + _SLACK and low - _SLACK <= position <= high + _SLACK
            for other, low, high in across
        )
    }
    lines -= met
    return met


def _positions(lines: set[Line], across: set[Line]) -> list[float]:
    ends = min(line[1] for line in across), max(line[2] for line in across)
    found = sorted({*(line[0] for line in lines), *ends})
    return found[:1] + [after for before, after in pairwise(found) if after - before > _SLACK]


def _are_rows(upper: Fragment, lower: Fragment, cell_right: float) -> bool:
    """Lines of one cell run on for want of room. Rows are short, far apart, or figures."""
    if LIST_MARKER.fullmatch(lower.text.partition(" ")[0]):
        return False
    return (
        bool(FIGURE.fullmatch(upper.text) and FIGURE.fullmatch(lower.text))
        or lower.top - upper.bottom > 0.6 * upper.height
        or not would_not_fit(upper, lower, cell_right)
    )


class _Grid:
    def __init__(self, xs: list[float], ys: list[float], rules: Rules) -> None:
        self.xs, self.ys, self.rules = xs, ys, rules
        self.cells: dict[Place, list[Fragment]] = {}
        self.turned: set[Place] = set()

    def offer(self, fragment: Fragment, own_turn: int, turn: int) -> None:
        box = fragment.left, fragment.top, fragment.right, fragment.bottom
        if own_turn != turn:
            box = upright(*to_page(box, own_turn), turn)
        xs, ys = self.xs, self.ys
        x, y = min(box[0] + 3, (box[0] + box[2]) / 2), (box[1] + box[3]) / 2
        if not (xs[0] < x < xs[-1] and ys[0] < y < ys[-1]):
            return
        row, column = bisect_right(ys, y) - 1, bisect_right(xs, x) - 1
        while column and not self.rules.standing.near(xs[column], y):
            column -= 1
        while row and not self.rules.level.near(ys[row], x):
            row -= 1
        self.cells.setdefault((row, column), []).append(fragment)
        if own_turn != turn:
            self.turned.add((row, column))

    def markdown(self) -> str:
        """Nothing, if the lines leave out some of the table's rows or columns."""
        if len({column for _, column in self.cells}) < 2:
            return ""
        tall = {
            place: into_rows(cell, self.rules) for place, cell in self.cells.items() if cell[1:]
        }
        if self._has_unruled_parts({p: lines for p, lines in tall.items() if p not in self.turned}):
            return ""
        columns = {c: n for n, c in enumerate(sorted({column for _, column in self.cells}))}
        rows = {row: [""] * len(columns) for row in sorted({row for row, _ in self.cells})}
        for (row, column), cell in self.cells.items():
            parts = [f for line in tall[row, column] for f in line] if cell[1:] else cell
            texts = [f"\n{f.table}\n" if f.table else escape_inline(f.text) for f in parts]
            text = rows[row][columns[column]] = " ".join(texts)
            x, below = self.xs[column] + 2 * _SLACK, row + 1
            while below < len(self.ys) - 1 and not self.rules.level.near(self.ys[below], x):
                if below in rows and len(text) <= markdown.MAX_REPEATED_CHARS:
                    rows[below][columns[column]] = rows[below][columns[column]] or text
                below += 1
        return markdown.table(rows.values())

    def _has_unruled_parts(self, tall: dict[Place, list[Row]]) -> bool:
        cells_in_row = Counter(row for row, _ in self.cells)
        alike: Counter[tuple[int, int]] = Counter()
        stacked: Counter[tuple[int, int]] = Counter()
        for (row, column), lines in tall.items():
            gaps = ((b.left - a.right) / a.height for line in lines for a, b in pairwise(line))
            if len(lines) > _TALLEST_CELL or sum(gap > 2 for gap in gaps) > 1:
                return True
            alike[row, len(lines)] += 1
            right = self.xs[column + 1] - 4 * _SLACK
            stacked[row, len(lines)] += row > 0 and any(
                _are_rows(upper[-1], lower[0], right) for upper, lower in pairwise(lines)
            )
        # Under a ruled header, one tall band is more likely many rows than one.
        one_band = len(cells_in_row) < 4
        return any(
            lines > 1
            and (stacked[row, lines] > 1 or (one_band and row > 0 and count == cells_in_row[row]))
            for (row, lines), count in alike.items()
        )
