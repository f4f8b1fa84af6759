"""PDF. PDFium reads the characters; hub decides which are seen, and in what order."""

import re
from contextlib import closing
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2_raw as pdfium

from hub.connectors.convert import markdown, remarks
from hub.connectors.convert.pdf.annotations import read_annotations, read_links
from hub.connectors.convert.pdf.blocks import page_blocks
from hub.connectors.convert.pdf.geometry import Rules
from hub.connectors.convert.pdf.survey import Survey, may_have_layers
from hub.connectors.convert.pdf.visibility import Findings, hide_unseen_text
from hub.connectors.convert.pdf.words import Layer, plain_forms, read_layers
from hub.connectors.convert.result import ConversionError, Converted, finish
from hub.safety.escaping import escape_inline

_NOT_A_LETTER = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")


class _Page(NamedTuple):
    markdown: str
    findings: Findings


def convert_pdf(data: bytes) -> Converted:
    with closing(_open(data)) as document:
        if document.get_formtype() == pdfium.FORMTYPE_XFA_FULL:
            raise ConversionError(
                "This PDF is a dynamic XFA form, which has no pages to read. Print it to a new PDF."
            )
        layered = may_have_layers(data)
        pages = [_read_page(document, index, layered) for index in range(len(document))]

    numbered = list(enumerate(pages, 1))
    pictured = [n for n, page in numbered if not page.markdown and page.findings.has_graphics]
    hiding = [n for n, page in numbered if page.findings.hides_text]
    scans = [n for n, page in numbered if page.findings.is_scan]
    stamped = [n for n, page in numbered if _is_stamped_picture(page)]
    garbled = [n for n, page in numbered if _is_garbled(page.markdown)]
    if garbled and len(garbled) == sum(bool(page.markdown) for page in pages):
        raise ConversionError(
            "This PDF's fonts don't say which letters they draw. Run it through OCR first."
        )
    if not any(page.markdown for page in pages):
        raise ConversionError(
            "This PDF holds only images and has no text layer. Run it through OCR first."
            if pictured
            else "This PDF has no text that a reader can see."
        )
    warnings = [
        template.format(_page_list(numbers))
        for numbers, template in (
            (hiding, "Left out hidden text (invisible, white, covered or off the page) on {}."),
            (pictured, "Only images, and no text to read, on {}."),
            (stamped, "Mostly a picture on {}: any words in the picture were not read."),
            (garbled, "The fonts on {} don't say which letters they draw, so text is missing."),
            (scans, "The text on {} is a scan's OCR layer, and may hold misread words."),
        )
        if numbers
    ]
    text = markdown.join_blocks(
        f"{remarks.place(f'Page {n}')}\n\n{page.markdown}" for n, page in numbered if page.markdown
    )
    return finish(plain_forms(text), warnings)


def _is_stamped_picture(page: _Page) -> bool:
    """Such as a scan without OCR, to which a scanner added its name or a page number."""
    findings = page.findings
    return 0 < len(page.markdown) < 100 and findings.picture_share > 0.7 and not findings.is_scan


def _is_garbled(text: str) -> bool:
    sample = text[:1000]
    return len(_NOT_A_LETTER.findall(sample)) > max(10, len(sample) / 4)


def _open(data: bytes) -> Any:
    # PDFium rebuilds what it can of a cut-off file, and would pass half a document for the whole.
    end = max(data.rfind(b"%%EOF"), data.rfind(b"startxref"))
    if end < 0 or b" obj" in data[end:]:
        raise ConversionError("This PDF is truncated: its end is missing. Fetch it again.")
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise ConversionError(
                "This PDF is encrypted and needs a password to open. Save a copy without one."
            ) from error
        raise ConversionError("This PDF is damaged or truncated. Save a fresh copy.") from error
    if document.get_formtype() == pdfium.FORMTYPE_ACRO_FORM:
        document.init_forms()  # Draws the fields that a program filled in but did not draw.
    return document


def _load(document: Any, index: int) -> Any:
    try:
        return document[index]
    except pypdfium2.PdfiumError as error:
        raise ConversionError(
            f"This PDF is damaged or truncated: page {index + 1} can't be read. Save a fresh copy."
        ) from error


def _read_page(document: Any, index: int, layered: bool) -> _Page:
    page = _load(document, index)
    comments, boxes, written = read_annotations(page.raw)
    links: list[tuple[str, str]] = []
    if written:
        # Flattening makes fields and typed notes part of the page, and removes the links.
        links += read_links(document, page, None)
        pdfium.FPDFPage_Flatten(page, pdfium.FLAT_NORMALDISPLAY)
        page.close()
        page = _load(document, index)
    with closing(page):
        survey = Survey(page.raw, layered=layered)
        findings = hide_unseen_text(page, survey)
        text_page = page.get_textpage()
        layers, ran_off = read_layers(text_page.raw, survey.strokes, page.get_bbox())
        findings.hides_text |= ran_off
        links += read_links(document, page, text_page)
    if boxes:
        layers.setdefault(0, Layer([], Rules([], 0))).fragments.extend(boxes)
    blocks = list(page_blocks(layers))
    blocks.append(_link_list(links))
    blocks += (remarks.comment(author, text) for author, text in comments)
    return _Page(markdown.join_blocks(blocks), findings)


def _link_list(links: list[tuple[str, str]]) -> str:
    labels: dict[str, list[str]] = {}
    for label, address in dict.fromkeys(links):
        labels.setdefault(address, []).append(label)
    listed = (
        markdown.link(escape_inline(" ".join(parts).strip()), address)
        for address, parts in labels.items()
    )
    return f"Links: {', '.join(listed)}" if labels else ""


def _page_list(numbers: list[int]) -> str:
    """Such as "pages 1-3, 7"."""
    present = set(numbers)
    starts = [n for n in numbers if n - 1 not in present]
    ends = [n for n in numbers if n + 1 not in present]
    spans = (f"{a}-{b}" if b > a else f"{a}" for a, b in zip(starts, ends, strict=True))
    return f"page{'s' * (len(numbers) > 1)} {', '.join(spans)}"
