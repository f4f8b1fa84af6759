"""What a site sent for an address, and how it becomes a document."""

import hashlib
import re
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass
from email.message import EmailMessage
from functools import partial
from pathlib import PurePosixPath

from yarl import URL

from hub.connectors.base import Download, Render
from hub.connectors.convert.encodings import decode
from hub.connectors.convert.formats import convert_file, is_convertible
from hub.connectors.convert.html import html_title, html_to_markdown
from hub.connectors.convert.plain import code_to_markdown
from hub.connectors.convert.result import ConversionError, Converted
from hub.connectors.errors import ConnectorError, Gone, ServiceDown
from hub.connectors.transfer import Reply

HEAD_BYTES = 128 * 1024
_OFFICE = "application/vnd.openxmlformats-officedocument"
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "text/csv": ".csv",
    "application/pdf": ".pdf",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/vnd.oasis.opendocument.presentation": ".odp",
}
_NEVER_PAGES = set(_SUFFIXES.values()) - {".html", ".md"}
_SIGN_IN = re.compile(r"(?i)(\b|_|service)(log[-_]?in|sign[-_]?in|sso|authorize)\b")
_PASSWORD_FIELD = re.compile(rb"(?i)type=[\"']?password")


@dataclass(frozen=True)
class Page:
    url: URL
    name: str
    media_type: str
    charset: str | None
    body: bytes

    @classmethod
    async def read(cls, reply: Reply, url: URL, asked_for: URL) -> "Page":
        headers = EmailMessage()
        for name in ("Content-Type", "Content-Disposition"):
            headers[name] = " ".join(reply.headers.get(name, "").split())
        name = PurePosixPath(headers.get_filename() or url.name or "page").name
        page = cls(url, name, reply.media_type, headers.get_content_charset(), await reply.read())
        if page.suffix == ".html":
            page._check_is_the_page_of(asked_for)
        return page

    @property
    def suffix(self) -> str:
        named = PurePosixPath(self.name).suffix.lower()
        return _SUFFIXES.get(self.media_type) or named or ("" if self.media_type else ".html")

    @property
    def version(self) -> str:
        return hashlib.sha256(self.body).hexdigest()[:12]

    @property
    def title(self) -> str:
        if self.suffix != ".html":
            return self.name
        with suppress(ConversionError):  # Converting the page says what is wrong with it.
            if title := html_title(self.body[:HEAD_BYTES], charset=self.charset):
                return title
        return self.url.human_repr()

    def content(self) -> Render | Download:
        if self.suffix == ".html":
            return Render(partial(_to_markdown, self.body, str(self.url), self.charset))
        suffix = self.suffix
        if self.media_type == "text/plain" and not is_convertible(f"page{suffix}"):
            suffix = ".txt"
        if self.charset not in (None, "utf-8") and suffix in (".txt", ".md", ".csv", ".tsv"):
            return Render(partial(_text_to_markdown, self.body, suffix, self.charset))
        if is_convertible(f"page{suffix}"):
            return Download(PurePosixPath(self.name).stem + suffix, self._chunks(), len(self.body))
        if self.media_type.startswith("text/") or self.media_type.endswith(("json", "xml", "yaml")):
            return Render(partial(code_to_markdown, self.body, suffix[1:]))
        raise ConnectorError("hub can't turn the file at this address into text.")

    async def _chunks(self) -> AsyncGenerator[bytes, None]:
        yield self.body

    def _check_is_the_page_of(self, asked_for: URL) -> None:
        """Sites answer 200 with a sign-in form or an error, which must not replace a document."""
        sent_to_sign_in = _looks_like_sign_in(self.url) and not _looks_like_sign_in(asked_for)
        if sent_to_sign_in and (self.url.query or _PASSWORD_FIELD.search(self.body)):
            raise Gone("This page asks for a sign-in, and hub reads web pages without one.")
        if asked_for.suffix.lower() in _NEVER_PAGES:
            raise ServiceDown(
                f"{self.url.host} answered with a web page instead of the file. If that page "
                "only shows the file, use the address of its download."
            )


def _looks_like_sign_in(url: URL) -> bool:
    return _SIGN_IN.search(f"{url.host}{url.path}") is not None


def _text_to_markdown(body: bytes, suffix: str, charset: str | None) -> Converted:
    return convert_file(decode(body, charset)[0].encode(), f"page{suffix}")


def _to_markdown(body: bytes, url: str, charset: str | None) -> Converted:
    converted = html_to_markdown(body, base_url=url, charset=charset)
    if not converted.markdown:
        raise ConversionError("This page has no text until its scripts run, and hub runs none.")
    return converted
