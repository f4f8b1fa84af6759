"""When a reader can't see text, and how to say what was left out."""

from collections import Counter

from hub.protocol.wording import plural

Colour = tuple[int, int, int]

WHITE = (255, 255, 255)
LEAST_CONTRAST = 16
"""Out of 255, on the channel that differs most."""
LEAST_SIZE = 1.5
"""In points. Smaller print is a speck."""


def contrast(one: Colour, other: Colour) -> int:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]), abs(one[2] - other[2]))


def blends(ink: Colour | None, ground: Colour | None) -> bool:
    """Whether text vanishes into its ground. A colour that is not known never does."""
    return bool(ink and ground and contrast(ink, ground) < LEAST_CONTRAST)


def hex_colour(value: str | None) -> Colour | None:
    """Reads RRGGBB, #RRGGBB or AARRGGBB."""
    try:
        red, green, blue = bytes.fromhex((value or "").removeprefix("#"))[-3:]
    except ValueError:
        return None
    return red, green, blue


class LeftOut(Counter[str]):
    """Counts by kind, such as "hidden row". It never quotes: warnings reach agents too."""

    def warnings(self) -> list[str]:
        return [f"Left out {plural(count, kind)}." for kind, count in self.items() if count]
