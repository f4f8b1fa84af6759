"""Confluence's storage format: XHTML with macros, links and tasks in `ac:` and `ri:` elements."""

import html
import re
from collections.abc import Mapping
from urllib.parse import quote, quote_plus

from lxml.etree import _Element as Element

from hub.connectors.convert import macros
from hub.connectors.convert import markdown as md
from hub.connectors.convert.elements import Context, ElementReader, parse
from hub.connectors.convert.flow import Flow
from hub.connectors.convert.result import ConversionError, Converted
from hub.safety.visibility import Ink

_COMMENT_OR_CDATA = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_OPENING = re.compile(
    r"\s*+(?:<\?xml[^>]*+>\s*+)?(?:<!--.*?-->\s*+)*+(?:[^<]*+)"
    r"<(?:p|h[1-6]|ul|ol|table|div|blockquote|pre|hr|br|span|strong|em|a|time)[\s/>]",
    re.DOTALL,
)
_ACCOUNT_ID = re.compile(r"""ri:account-id=["']([^"']+)""")
_END = "hub-end"
_SETTINGS = (
    "ac:parameter ac:task-id ac:task-uuid ac:task-status ac:adf-attribute ac:adf-parameter "
    "ac:adf-mark ac:adf-fragment-mark"
)
_BLOCKS = "ac:layout ac:layout-section ac:layout-cell ac:rich-text-body ac:caption ac:adf-content"
_RESOURCE_NAMES = ("ri:content-title", "ri:filename", "ri:value", "ri:space-key")


def is_storage(text: str) -> bool:
    """Tells a Confluence body from other XML."""
    return "<ac:" in text or _OPENING.match(text) is not None


def account_ids(body: str) -> set[str]:
    """The people whom a body mentions. It holds no names, so the caller looks them up."""
    return set(_ACCOUNT_ID.findall(body))


def storage_to_markdown(
    body: str, *, users: Mapping[str, str] | None = None, base_url: str = "", space_key: str = ""
) -> Converted:
    """With the wiki's address (ending in /wiki) and the page's space, page links get targets."""
    # The format has HTML's entities and no root, so the HTML parser suits it, but for CDATA.
    source = _COMMENT_OR_CDATA.sub(_cdata_as_text, body)
    root = parse(f"<body>{source}<{_END}/>")
    end = next(root.iter(_END), None)
    if end is None or any(
        ":" in outer.tag or outer.tag == "table" for outer in end.iterancestors()
    ):
        raise ConversionError("The page is truncated: it ends inside a tag, a table or a macro.")
    reader = _StorageReader(users or {}, base_url, space_key)
    if end.getparent() is not root.find("body"):
        reader.notes.add("The page ends with an element still open, so it may be truncated.")
    return reader.convert(root, Ink())


def _cdata_as_text(match: re.Match[str]) -> str:
    return match[0] if match[1] is None else html.escape(match[1], quote=False)


def _child(element: Element, *tags: str) -> Element | None:
    return next((child for child in element if child.tag in tags), None)


def _text_of(element: Element | None) -> str:
    return "" if element is None else element.text or ""


def _resource(element: Element) -> Element | None:
    return next((child for child in element if str(child.tag).startswith("ri:")), None)


class _StorageReader(ElementReader):
    def __init__(self, users: Mapping[str, str], base_url: str, space_key: str) -> None:
        self._wiki = base_url.rstrip("/")
        super().__init__(self._wiki and self._wiki + "/")
        self._users, self._space_key = users, space_key
        self.writers |= {
            **dict.fromkeys(_SETTINGS.split(), self.nothing),
            **dict.fromkeys(_BLOCKS.split(), self.paragraph),
            "ac:structured-macro": self._macro,
            "ac:macro": self._macro,
            "ac:link": self._link,
            "ac:image": self._picture,
            "ac:emoticon": self._emoticon,
            "ac:task-list": self._tasks,
            "ac:adf-extension": self._extension,
            "ac:adf-node": self._adf_node,
            "ac:placeholder": lambda element, flow, context: self.notes.hidden("editor's hint"),
        }

    def _name(self, resource: Element | None) -> str:
        if resource is None:
            return ""
        if resource.tag == "ri:user":
            account_id = resource.get("ri:account-id") or resource.get("ri:userkey", "")
            return macros.mention(self._users.get(account_id) or resource.get("ri:username", ""))
        return next(filter(None, map(resource.get, _RESOURCE_NAMES)), "")

    def _target(self, resource: Element | None) -> str:
        if resource is None:
            return ""
        if resource.tag == "ri:url":
            return self.address(resource.get("ri:value", ""))
        space = quote(resource.get("ri:space-key", self._space_key), safe="~")
        if not self._wiki or not space or resource.tag not in ("ri:page", "ri:space"):
            return ""
        title = quote_plus(resource.get("ri:content-title", ""))
        return f"{self._wiki}/display/{space}/{title}".removesuffix("/")

    def _link(self, element: Element, flow: Flow, context: Context) -> None:
        resource, anchor = _resource(element), element.get("ac:anchor", "")
        href = self._target(resource)
        if anchor and (href or resource is None):
            href += f"#{quote(anchor)}"
        name = self._name(resource)
        label = _child(element, "ac:link-body", "ac:plain-text-link-body")
        if label is None or not (len(label) or _text_of(label).strip()):
            self.words(name or anchor, flow, context, href)
            return
        self.contents(label, flow, context._replace(href=href))
        # With no address to link to, the name is all that says where the label leads.
        if name and not href and name.lstrip("@") not in "".join(map(str, label.itertext())):
            self.text(f" ({name})", flow, context)

    def _picture(self, element: Element, flow: Flow, context: Context) -> None:
        resource = _resource(element)
        name, href = self._name(resource), self._target(resource)
        if resource is not None and resource.tag == "ri:url":
            name = macros.file_name(name)
        description = element.get("ac:alt") or element.get("ac:title", "")
        self.words(macros.image(name, description), flow, context, href)
        if (caption := _child(element, "ac:caption")) is not None:
            self.write(caption, flow, context)

    def _emoticon(self, element: Element, flow: Flow, context: Context) -> None:
        emoji = element.get("ac:emoji-fallback") or element.get("ac:emoji-shortname")
        self.text(emoji or f":{element.get('ac:name', 'emoji')}:", flow, context)

    def _tasks(self, element: Element, flow: Flow, context: Context) -> None:
        items: list[str] = []
        for task in element:
            if (inside := self.enter(task, context)) is None:
                continue
            if task.tag == "ac:task":
                done = _text_of(_child(task, "ac:task-status")).strip() == "complete"
                body = self.read(task, inside).as_item()
                items.append(md.list_item("-", f"[{'x' if done else ' '}] {body}"))
            else:
                nested = Flow()
                self.write(task, nested, context)
                items.append(md.indent(nested.markdown(), 2 if items else 0))
        flow.block("\n".join(items))

    def _macro(self, element: Element, flow: Flow, context: Context) -> None:
        if not context.ink.visible:
            self.notes.hidden("hidden macro")
            return
        name = element.get("ac:name", "").lower()
        parameters = {
            child.get("ac:name", "").lower(): self._parameter(child)
            for child in element
            if child.tag in ("ac:parameter", "ac:default-parameter")
        }
        if background := parameters.get("bgcolor"):
            context = context._replace(ink=context.ink.under({"background": background.lower()}))
        body = _child(element, "ac:rich-text-body")
        plain = _text_of(_child(element, "ac:plain-text-body"))
        if name == "html":
            body, plain = parse(plain), ""
        macros.write_macro(
            flow,
            self.notes,
            name,
            parameters,
            lambda: "" if body is None else self.read(body, context).markdown(),
            plain,
        )

    def _parameter(self, parameter: Element) -> str:
        resources = (part for part in parameter.iter() if str(part.tag).startswith("ri:"))
        return self._name(next(resources, None)) or _text_of(parameter)

    def _extension(self, element: Element, flow: Flow, context: Context) -> None:
        """It holds its text twice: as a node, and as a fallback for programs that don't know it."""
        node, fallback = _child(element, "ac:adf-node"), _child(element, "ac:adf-fallback")
        has_content = node is not None and any(part.tag == "ac:adf-content" for part in node.iter())
        shown = node if has_content or fallback is None else fallback
        if shown is not None:
            self.write(shown, flow, context)

    def _adf_node(self, element: Element, flow: Flow, context: Context) -> None:
        attributes = {
            child.get("key", ""): _text_of(child)
            for child in element
            if child.tag == "ac:adf-attribute"
        }
        if background := attributes.get("panel-color"):
            context = context._replace(ink=context.ink.under({"background": background.lower()}))
        kind, body = element.get("type", ""), self.read(element, context).markdown()
        if kind == "panel":
            flow.block(macros.panel(attributes.get("panel-type", ""), "", body))
        elif kind == "decision-item":
            flow.block(md.list_item("-", f"Decision: {body}"))
        else:
            flow.block(macros.titled(attributes.get("title") or attributes.get("text", ""), body))
