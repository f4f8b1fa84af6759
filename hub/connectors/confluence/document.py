"""A page as one Markdown document. This runs in a worker process."""

from dataclasses import dataclass

from hub.connectors.atlassian.attachments import attachment_section
from hub.connectors.base import Attachment
from hub.connectors.convert.markdown import heading, join_blocks
from hub.connectors.convert.result import Converted, finish
from hub.connectors.convert.storage import storage_to_markdown
from hub.safety.escaping import escape_inline


@dataclass(frozen=True)
class PageDocument:
    wiki_url: str
    space_key: str
    title: str
    storage: str
    names: dict[str, str]
    attachments: list[Attachment]


def render_page(page: PageDocument) -> Converted:
    body = storage_to_markdown(
        page.storage, users=page.names, base_url=page.wiki_url, space_key=page.space_key
    )
    title = heading(1, escape_inline(page.title))
    blocks = [title, body.markdown, *attachment_section(page.attachments)]
    return finish(join_blocks(blocks), body.warnings)
