"""Bytes into text: w3lib reads what is declared, chardet guesses, and hub refuses a close guess."""

from contextlib import suppress

from hub.connectors.convert.result import ConversionError

# What Windows, Excel and Unix save. Each rarer one would win on some stray sign.
_CANDIDATES = (
    *(f"cp{page}" for page in (*range(1250, 1259), 866, 874, 932, 949)),
    *("mac-roman", "iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "koi8-u", "cp850"),
    *("gb18030", "big5", "euc-jp", "utf-8", "utf-16-le", "utf-16-be"),
)
_WESTERN = "Windows-1252"
# chardet holds all encodings equally likely, and would turn Excel's "£5" into "Ł5" or "г5".
_ODDS = {_WESTERN: 1.4, "IBM866": 0.7}
_TOO_CLOSE = 0.85
_ADVICE = "save the file as UTF-8 (in Excel, as CSV UTF-8)."


def decode(data: bytes, charset: str | None = None) -> tuple[str, list[str]]:
    """The text, and warnings. `charset` is what a server declared."""
    if b"\0" not in data and charset != "iso-2022-jp":
        with suppress(UnicodeDecodeError):  # Nothing else is UTF-8 by chance, whatever it claims.
            return data.decode("utf-8-sig"), []
    from w3lib import encoding as web

    declared = (
        web.read_bom(data)[0]
        or web.resolve_encoding(charset or "")
        or web.html_body_declared_encoding(data)
    )
    encoding = declared or _clear_guess(data)
    text = web.to_unicode(data, encoding).removeprefix("\ufeff")
    warnings = [] if declared else [f"Read as {encoding}. If letters look wrong, {_ADVICE}"]
    if lost := text.count("\ufffd"):
        warnings.append(f"Characters that could not be read are shown as \ufffd: {lost:,}.")
    return text, warnings


def _clear_guess(data: bytes) -> str:
    import chardet

    if b"\0" not in data:
        # Rows of plain English would outvote the few names that tell the encoding.
        data = b"\n".join(line for line in data.splitlines() if not line.isascii())
    sample = data[: chardet.DEFAULT_MAX_BYTES]
    scores = {
        name: guess["confidence"] * _ODDS.get(name, 1)
        for guess in chardet.detect_all(sample, True, include_encodings=_CANDIDATES)
        if (name := guess["encoding"])
    }
    if not scores:
        raise ConversionError(f"The file holds binary data. If it is text, {_ADVICE}")
    best = max(scores, key=scores.__getitem__)
    # An ISO encoding scores the same as the Windows one that replaced it, and is no rival to it.
    rivals = [n for n in scores if scores[n] >= scores[best] * _TOO_CLOSE and n[:3] != "ISO"]
    high_bytes = sum(byte > 0x7F for byte in sample)
    if high_bytes == 1 and b"\0" not in sample:  # One sign tells nothing.
        rivals.append(_WESTERN)
    if sample.decode("utf-8", "replace").count("\ufffd") * 10 < high_bytes:  # A stray byte.
        rivals.append("utf-8")
    words = sample.decode(best, "replace").split()
    for rival in rivals:
        for ours, theirs in zip(words, sample.decode(rival, "replace").split(), strict=False):
            if ours != theirs:
                raise ConversionError(
                    "This file does not say which encoding it is in, and could read "
                    f"{ours[:60]!r} or {theirs[:60]!r}. To settle it, {_ADVICE}"
                )
    return best
