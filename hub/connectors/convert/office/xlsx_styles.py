"""What a workbook's cell styles do to the text that a reader sees."""

from datetime import datetime
from functools import cache, cached_property

from lxml import etree

from hub.connectors.convert.office import drawings
from hub.connectors.convert.office.number_formats import BUILT_IN, compile_format
from hub.connectors.convert.office.package import Element, Package, attribute
from hub.connectors.convert.unseen import LEAST_SIZE, WHITE, Colour, blends, hex_colour
from hub.safety.escaping import escape_inline

_EPOCHS = {False: datetime(1899, 12, 30), True: datetime(1904, 1, 1)}  # noqa: DTZ001
_THEME_SLOTS = ("lt1", "dk1", "lt2", "dk2", *(f"accent{n}" for n in range(1, 7)))
_BLACK = (0, 0, 0)
_INDEXED = {"0": _BLACK, "1": WHITE, "8": _BLACK, "9": WHITE}


class CellStyle:
    def __init__(
        self,
        code: str = "",
        ground: Colour | None = WHITE,
        is_faint: bool = False,
        from_1904: bool = False,
    ) -> None:
        self.ground = ground
        self.is_faint = is_faint
        """The text has the colour of its ground, or is too small to read."""
        self._is_general = code.lower() in ("", "general", "@")
        self._number, pattern = compile_format(code, _EPOCHS[from_1904])
        self.text_pattern = None if pattern.strip() == "\0" else escape_inline(pattern)
        self.is_blank = code.replace('"', "").strip() in (";;", ";;;")
        self._needs_escaping = any(mark in code for mark in '"\\`~<&')

    def show_number(self, raw: str) -> str:
        if self._is_general and raw.isdigit() and len(raw) < 16:
            return raw
        try:
            shown = self._number(float(raw))
        except (ValueError, ArithmeticError):  # Not a number, or one that the format can't show.
            return escape_inline(raw)
        return escape_inline(shown) if self._needs_escaping else shown

    def show_text(self, text: str) -> str:
        return text if self.text_pattern is None else self.text_pattern.replace("\0", text).strip()


PLAIN = CellStyle()


class Styles:
    def __init__(self, package: Package, part: str, *, from_1904: bool) -> None:
        self._package, self._part = package, part
        root = package.related_xml(part, "styles")
        if root is None:
            root = etree.Element("none")
        own_palette = root.iterfind("{*}colors/{*}indexedColors/*")
        self._palette = _INDEXED | {
            str(n): hex_colour(c.get("rgb")) for n, c in enumerate(own_palette)
        }
        codes = {str(number): code for number, code in BUILT_IN.items()}
        for each in root.iterfind("{*}numFmts/{*}numFmt"):
            codes[each.get("numFmtId", "")] = each.get("formatCode", "")
        fonts = {str(n): font for n, font in enumerate(root.iterfind("{*}fonts/{*}font"))}
        fills = {str(n): fill for n, fill in enumerate(root.iterfind("{*}fills/{*}fill"))}
        # Thousands of styles share a few formats, fonts and fills.
        ground_of, is_faint, style = cache(self._ground), cache(self.is_faint), cache(CellStyle)
        self.by_index: dict[str | None, CellStyle] = {}
        """By the value of a cell's `s`."""
        for index, xf in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
            ground, font = (
                ground_of(fills.get(xf.get("fillId", "0"))),
                fonts.get(xf.get("fontId", "0")),
            )
            faint = font is not None and is_faint(font, ground)
            code = codes.get(xf.get("numFmtId", "0"), "")
            self.by_index[str(index)] = style(code, ground, faint, from_1904)
        self.by_index[None] = self.by_index.get("0", PLAIN)

    def is_faint(self, font: Element, ground: Colour | None) -> bool:
        is_speck = float(attribute(font, "{*}sz", "val") or 11) < LEAST_SIZE
        return is_speck or blends(self._colour(font.find("{*}color")), ground)

    @cached_property
    def _theme(self) -> dict[str | None, Colour | None]:
        colours = drawings.theme_colours(self._package, self._part) or {"lt1": WHITE}
        return {str(n): colours.get(slot) for n, slot in enumerate(_THEME_SLOTS)}

    def _colour(self, element: Element | None) -> Colour | None:
        if element is None:
            return None
        if element.get("theme"):
            base = self._theme.get(element.get("theme"))
        else:
            base = hex_colour(element.get("rgb")) or self._palette.get(element.get("indexed", ""))
        if base is None:
            return None
        tint = float(element.get("tint") or 0)
        red, green, blue = (round(c + tint * (255 - c if tint > 0 else c)) for c in base)
        return red, green, blue

    def _ground(self, fill: Element | None) -> Colour | None:
        if fill is not None and fill.find("{*}gradientFill") is not None:
            return None
        pattern = attribute(fill, "{*}patternFill", "patternType") or "none"
        if fill is not None and pattern == "solid":
            return self._colour(fill.find("{*}patternFill/{*}fgColor"))
        return WHITE if pattern == "none" else None
