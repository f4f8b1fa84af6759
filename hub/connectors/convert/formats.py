"""Picks the converter for a file: by its content where that is telling, else by its name.

Each converter is imported when it is first needed, in the worker that needs it.
"""

from pathlib import Path, PurePath

from hub.connectors.convert import limits
from hub.connectors.convert.encodings import decode
from hub.connectors.convert.result import ConversionError, Converted


def _endings(names: str) -> frozenset[str]:
    return frozenset(names.split())


_PACKAGES = _endings(
    "docx docm dotx dotm xlsx xlsm xltx xltm pptx pptm ppsx ppsm potx potm odt ott ods ots odp otp"
)
_OLD_OFFICE = {"doc": "docx", "rtf": "docx", "xls": "xlsx", "xlsb": "xlsx", "ppt": "pptx"}
_HTML = _endings("html htm xhtml")
_DELIMITED = _endings("csv tsv")
_MARKDOWN = _endings("md markdown mdx")
_PROSE = _endings("txt text rst adoc log")
_CODE = _endings(
    "json jsonl xml yaml yml toml ini cfg conf properties sql graphql proto tex py js jsx ts tsx "
    "java kt go rs rb php c h cc cpp hpp cs swift scala sh bash ps1 css scss vue tf"
)
_PICTURES = _endings("jpg jpeg png gif webp svg bmp tif tiff avif heic heif")
_CONVERTIBLE = frozenset({"pdf"}) | _PACKAGES | _HTML | _DELIMITED | _MARKDOWN | _PROSE | _CODE

_OLE = b"\xd0\xcf\x11\xe0"
_PICTURE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*")


def _ending(name: str) -> str:
    return PurePath(name).suffix[1:].lower()


def is_convertible(name: str) -> bool:
    """Whether a file of this name is worth fetching to convert."""
    return _ending(name) in _CONVERTIBLE


def is_workbook(data: bytes) -> bool:
    """Whether it is in one of the containers that workbooks come in, and so is no CSV."""
    return data.startswith((b"PK\x03\x04", _OLE))


def convert_file(source: bytes | Path, name: str) -> Converted:
    """Converts in this process, with no limit of time or memory. The server uses `pool`."""
    data = source if isinstance(source, bytes) else _read(source)
    limits.check_file_size(len(data))
    ending = _ending(name)
    if not data or data.isspace():
        raise ConversionError("This file is empty.")
    if data.startswith(b"%PDF-") or (ending == "pdf" and b"%PDF-" in data[:1024]):
        from hub.connectors.convert.pdf import convert_pdf

        return convert_pdf(data)
    if data.startswith(b"PK\x03\x04"):
        from hub.connectors.convert.office.dispatch import convert_package

        return convert_package(data)
    _refuse_unreadable(data, ending)
    converted = _convert_text(data, ending)
    if not converted.markdown:
        raise ConversionError("This file is empty: it has no text that a reader can see.")
    return converted


def _read(path: Path) -> bytes:
    try:
        limits.check_file_size(path.stat().st_size)
        with path.open("rb") as file:
            # A pipe or a device has no size to check beforehand.
            return file.read() if path.is_file() else file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise ConversionError(f"This file can't be read: {error.strerror}.") from error


def _refuse_unreadable(data: bytes, ending: str) -> None:
    if data.startswith(_OLE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise ConversionError(
            "This file is encrypted: it needs a password to open, or has a sensitivity label. "
            "Save a copy without one."
        )
    if data.startswith((_OLE, b"{\\rtf")):
        newer = _OLD_OFFICE.get(ending, "docx, .xlsx or .pptx")
        raise ConversionError(f"This file is in an older Office format. Save it as .{newer}.")
    if data.startswith(_PICTURE_SIGNATURES) or ending in _PICTURES:
        raise ConversionError("This file is an image, and has no text. Run it through OCR first.")
    if ending == "pdf" or ending in _PACKAGES or ending in _OLD_OFFICE:
        raise ConversionError(
            f"This file is named .{ending} but is not one: it may be damaged, truncated, or a "
            "web page that was saved in its place. Fetch it again, or correct its name."
        )


def _convert_text(data: bytes, ending: str) -> Converted:
    from hub.connectors.convert import plain

    if ending in _HTML:
        from hub.connectors.convert.html import html_to_markdown

        return html_to_markdown(data)
    if ending in _DELIMITED:
        from hub.connectors.convert.delimited import csv_to_markdown

        return csv_to_markdown(data)
    if ending in ("json", "adf") and (document := _atlassian_document(data)):
        return document
    if ending == "xml":
        from hub.connectors.convert.storage import is_storage, storage_to_markdown

        text, warnings = decode(data)
        if is_storage(text):
            page = storage_to_markdown(text)
            return page._replace(warnings=warnings + page.warnings)
    if ending in _CODE:
        return plain.code_to_markdown(data, ending)
    if ending in _MARKDOWN:
        return plain.markdown_to_markdown(data)
    return plain.text_to_markdown(data)


def _atlassian_document(data: bytes) -> Converted | None:
    import json
    import re

    from hub.connectors.convert.adf import adf_to_markdown, is_adf
    from hub.connectors.convert.result import NESTED_TOO_DEEPLY

    if not re.search(rb'"type"\s*:\s*"doc"', data.replace(b"\0", b"")):
        return None
    try:
        value = json.loads(data)
    except RecursionError as error:
        raise ConversionError(NESTED_TOO_DEEPLY) from error
    except ValueError as error:
        raise ConversionError(
            f"This Atlassian document is truncated or is not valid JSON: {error}."
        ) from error
    return adf_to_markdown(value) if is_adf(value) else None
