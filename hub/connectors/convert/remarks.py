"""How every kind of document shows its places, pictures and comments."""

from hub.connectors.convert import macros, markdown
from hub.connectors.convert.result import ConversionError
from hub.safety.escaping import escape, escape_inline

_SUPERSCRIPTS = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")


def superscript(text: str) -> str:
    """For what is raised after a figure: ten to the sixth must not read as 106."""
    return text.translate(_SUPERSCRIPTS)


def place(kind: str, name: str = "") -> str:
    """The heading by which a passage is cited: "Page 3", "Sheet: Costs", "Slide 2: Plan"."""
    return markdown.heading(2, f"{kind}: {escape_inline(name)}" if name.strip() else kind)


def picture(file_name: str, description: str = "") -> str:
    return escape_inline(macros.image(file_name, " ".join(description.split())))


def comment(author: str, text: str, on: str = "") -> str:
    label = "Comment" + (f" on {on}" if on else "") + (f" by {author}" if author.strip() else "")
    return markdown.block_quote(escape("\n".join(f"{label}: {text.strip()}".splitlines())))


def nothing_to_read(*, has_pictures: bool) -> ConversionError:
    if has_pictures:
        return ConversionError(
            "This file holds only images, and no text. Run it through OCR first."
        )
    return ConversionError("This file is empty: it has no text that a reader can see.")
