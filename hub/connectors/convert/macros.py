"""What Atlassian's panels, statuses and macros show, the same from ADF and from storage format."""

from collections.abc import Callable, Mapping
from urllib.parse import unquote

from hub.connectors.convert import markdown as md
from hub.connectors.convert.flow import Flow, Notes
from hub.safety.escaping import escape_inline

_PANELS = frozenset({"info", "note", "tip", "warning", "success", "error"})
_SHOW_NOTHING = frozenset({"anchor", "toc", "pagetreesearch", "livesearch"})
_FILE_VIEWERS = frozenset({"view-file", "viewpdf", "viewdoc", "viewxls", "viewppt", "multimedia"})
# Confluence fills these in when the page is opened, so the stored page has none of their content.
_FILLED_IN_LATER = {
    "include": "Included page",
    "excerpt-include": "Excerpt from",
    "children": "Child pages",
    "pagetree": "Page tree",
    "attachments": "Attachments",
    "jira": "Jira issues",
    "jiraissues": "Jira issues",
    "contentbylabel": "Pages by label",
    "detailssummary": "Page properties report",
    "recently-updated": "Recently updated",
    "blog-posts": "Blog posts",
    "tasks-report-macro": "Task report",
}
# Parameters that hold words for the reader or name what is shown. The rest are display settings.
_WORDING = (
    "", "title", "text", "label", "caption", "message", "content", "body", "description",
    "diagramdisplayname", "diagramname", "name", "page", "user", "url", "jqlquery", "cql",
)  # fmt: skip


def panel(kind: str, title: str, body: str) -> str:
    label = ": ".join(filter(None, (kind.capitalize() if kind in _PANELS else "", title)))
    blocks = md.join_blocks((_bold(label), body))
    return md.block_quote(blocks) if blocks else ""


def titled(title: str, body: str) -> str:
    return md.join_blocks((_bold(title), body))


def _bold(text: str) -> str:
    text = " ".join(text.split())
    return f"**{escape_inline(text)}**" if text else ""


def status(title: str) -> str:
    return f"[{title.strip()}]" if title.strip() else ""


def image(name: str, description: str = "", kind: str = "Image") -> str:
    label = " - ".join(dict.fromkeys(filter(None, (name.strip(), description.strip()))))
    return f"[{kind}: {label}]" if label else f"[{kind}]"


def file_name(url: str) -> str:
    path = "" if url.startswith("data:") else url.partition("?")[0].partition("#")[0]
    return unquote(path.rpartition("/")[2])


def mention(name: str) -> str:
    return "@" + (name.lstrip("@") or "unknown user")


def write_macro(
    flow: Flow,
    notes: Notes,
    name: str,
    parameters: Mapping[str, str],
    read_body: Callable[[], str],
    plain_body: str = "",
) -> None:
    """`parameters` has lower-case names. The body is read only if it is shown."""
    title = parameters.get("title") or (parameters.get("", "") if name == "expand" else "")
    if parameters.get("hidden", "").strip().lower() == "true":
        notes.hidden("hidden excerpt" if "excerpt" in name else "hidden macro")
    elif name in _SHOW_NOTHING:
        return
    elif name == "status":
        flow.words(status(title or parameters.get("colour", "")))
    elif name == "jira" and parameters.get("key"):
        flow.words(parameters["key"].strip())
    elif name in _FILE_VIEWERS:
        flow.words(image(parameters.get("name", ""), kind="Attachment"))
    elif name in _PANELS or name == "panel":
        flow.block(panel(name, title, read_body()))
    elif plain_body:
        flow.block(titled(title, md.code_block(plain_body, parameters.get("language", ""))))
    elif body := read_body():
        flow.block(titled(title, body))
    elif name in ("code", "noformat", "expand", "excerpt", "details", "section", "column"):
        flow.block(_bold(title))
    else:
        wording = "; ".join(dict.fromkeys(filter(None, map(parameters.get, _WORDING))))
        flow.words(image(wording, kind=_FILLED_IN_LATER.get(name, f"{name} macro")))
        if name in _FILLED_IN_LATER:
            notes.add(f"The {name} macro's content is not stored in the page, so it is missing.")
