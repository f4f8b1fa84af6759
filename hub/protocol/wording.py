"""Turns of phrase that pages, chat and warnings share."""


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "…"
