"""How an issue or a page lists its attachments."""

from collections.abc import Sequence

from hub.connectors.base import Attachment
from hub.connectors.convert.markdown import heading
from hub.safety.escaping import escape_inline


def attachment_section(attachments: Sequence[Attachment]) -> list[str]:
    lines = []
    for file in attachments:
        size = "" if file.size is None else f"{file.size:,} bytes"
        details = ", ".join(filter(None, [file.media_type, size, f"id {file.id}"]))
        lines.append(f"- {escape_inline(f'{file.name} ({details})')}")
    return [heading(2, "Attachments"), "\n".join(lines)] if lines else []
