"""Turns of phrase that pages, chat and warnings share."""

# How a Markdown list item that starts so is shown.
CHECKBOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "…"
