"""Bytes into text. w3lib knows what pages and servers declare, and chardet guesses the rest."""

import codecs
import re

from hub.connectors.convert.result import ConversionError

_COLOUR_CODE = re.compile(rb"\x1b\[[0-9;]*+[A-Za-z]")
# What Windows, Excel and Unix save. Each rarer one would win on some stray sign.
_CANDIDATES = (
    *(f"cp{page}" for page in (*range(1250, 1259), 850, 866, 874, 932, 949)),
    *("mac-roman", "iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "koi8-u"),
    *("gb18030", "big5", "euc-jp", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
)
# On a few letters the guesses are close, and a narrow win would turn "£5" into "Ł5".
_WESTERN = "Windows-1252"
_WEIGHTS = {_WESTERN: 1.4, "IBM866": 0.7}
_TOO_CLOSE = 0.85
_SAMPLE_BYTES = 200_000
_LOST = "\ufffd"
_ADVICE = "If letters look wrong, save the file as UTF-8."


def decode(data: bytes, charset: str | None = None, markup: bool = False) -> tuple[str, list[str]]:
    """The text, and warnings. `charset` is what a server declared; `markup` may declare its own."""
    if b"\0" not in data and not (charset and data.isascii()):
        # No other encoding is UTF-8 by chance, even nearly, while declarations are often wrong.
        text = data.decode("utf-8-sig", "replace")
        lost = text.count(_LOST)
        if not lost or lost * 5 < len(text) - len(text.encode("ascii", "ignore")):
            return text, _warn_of(lost)
    from w3lib import encoding as web

    marked = None if data.startswith(codecs.BOM_UTF32_LE) else web.read_bom(data)[0]
    declared = web.resolve_encoding(charset) if charset else None
    if markup and not declared:
        declared = web.html_body_declared_encoding(data)
    # An editor saves a page in its own encoding, and leaves the claim of UTF-8 standing.
    if known := marked or (declared if declared != "utf-8" or data.isascii() else None):
        text, warnings = web.to_unicode(data, known), []
    else:
        guess = _guess(data)
        text = data.decode(guess, "replace")
        warnings = [] if guess.lower().startswith("utf") else [f"Read as {guess}. {_ADVICE}"]
    return text.removeprefix("\ufeff"), warnings + _warn_of(text.count(_LOST))


def _warn_of(lost: int) -> list[str]:
    return [f"Characters that could not be read are shown as {_LOST}: {lost:,}."] if lost else []


def _guess(data: bytes) -> str:
    import chardet

    sample = _COLOUR_CODE.sub(b"", data)  # chardet takes them for binary data.
    if b"\0" not in data:
        # Rows of plain English would outvote the few names that tell the encoding.
        sample = b"\n".join(re.findall(rb"(?m)^[^\n\x80-\xff]*+[\x80-\xff].*", sample))
    sample = sample[:_SAMPLE_BYTES]
    scores = {
        name: guess["confidence"] * _WEIGHTS.get(name, 1)
        for guess in chardet.detect_all(sample, True, include_encodings=_CANDIDATES)
        if (name := guess["encoding"])
    }
    if not scores:
        raise ConversionError("The file holds binary data, not text.")
    best = max(scores, key=scores.__getitem__)
    # An ISO encoding scores the same as the Windows one that replaced it, and is no rival to it.
    close = (name for name in scores if scores[name] >= scores[best] * _TOO_CLOSE)
    rivals = [name for name in close if not name.startswith("ISO")]
    if b"\0" not in data and sum(byte > 0x7F for byte in sample) == 1:
        rivals.append(_WESTERN)
    words = sample.decode(best, "replace").split()
    for rival in rivals:
        for ours, theirs in zip(words, sample.decode(rival, "replace").split(), strict=False):
            if ours != theirs:
                raise ConversionError(
                    "This file does not say which encoding it is in, and could read "
                    f"{ours[:60]!r} or {theirs[:60]!r}. Save it as UTF-8 (in Excel, as CSV UTF-8)."
                )
    return best
