"""The Jinja environment, and the address of each static file."""

import json
import re
from contextlib import suppress
from contextvars import ContextVar
from datetime import datetime
from functools import cache, lru_cache, partial
from hashlib import blake2s
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any
from zlib import crc32

from hub.protocol.wording import plural
from hub.safety.links import is_safe_address
from hub.web.amounts import dollars, duration
from hub.web.forms import field_specs
from hub.web.move_warnings import move_warnings
from hub.web.render.diff import diff_parts, line_html, reveal
from hub.web.render.markdown import render_markdown, with_code
from hub.web.wording import WORDING, gist, phase_name, plainly, sentence_case

if TYPE_CHECKING:
    from jinja2 import Environment

STATIC = Path(__file__).parent / "static"
TEMPLATES = Path(__file__).parent / "templates"
HUES = 8
_UTC_TIME = re.compile(r"\b(\d{4}-\d\d-\d\d)(?: at)? (\d\d:\d\d) UTC\b")
# A board calls these hundreds of times, and they depend on nothing but their arguments.
_REPEATED_MACROS = {"icon", "named_avatar", "priority_icon"}

# Macros are compiled once, with no page's context, and reach the visit through this.
_rendering: ContextVar[Any] = ContextVar("rendering")


@cache
def static_prefix() -> str:
    """It changes with any file's content, so that browsers may keep the files for good."""
    digest = blake2s(digest_size=6)
    for path in sorted(STATIC.rglob("*.*")):
        digest.update(path.read_bytes())
    return f"/static/{digest.hexdigest()}"


def _in_zone(sentence: str | None) -> str:
    """The hub words a sentence once for all its readers, so any time in it is in UTC."""

    def local(found: re.Match[str]) -> str:
        with suppress(ValueError, OverflowError):
            at = datetime.fromisoformat(f"{found[1]}T{found[2]}Z").astimezone(_rendering.get().zone)
            return f"{at:%b} {at.day}, {at:%Y, %H:%M %Z}"
        return found[0]

    return _UTC_TIME.sub(local, sentence or "")


def _initials(name: str) -> str:
    words = [word for word in name.split() if word[0].isalnum()]
    return "".join(word[0] for word in words[:1] + words[1:][-1:]).upper() or "?"


@cache
def environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined
    from jinja2.runtime import Macro

    jinja = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    ui = SimpleNamespace()
    jinja.globals.update(
        WORDING,
        ui=ui,
        move_warnings=move_warnings,
        zip=zip,
        phase_name=phase_name,
        current=_rendering.get,
        static=lambda name: f"{static_prefix()}/{name}",
        stylesheets=sorted(f"css/{path.name}" for path in STATIC.glob("css/*.css")),
    )
    jinja.filters.update(
        markdown=render_markdown,
        in_zone=_in_zone,
        with_code=lambda sentence: with_code(_in_zone(sentence)),
        reveal=reveal,
        diff_parts=diff_parts,
        line_html=line_html,
        field_specs=field_specs,
        initials=_initials,
        hue=lambda name: crc32(name.encode()) % HUES,
        plural=plural,
        dollars=dollars,
        duration=duration,
        plainly=plainly,
        gist=gist,
        as_json=partial(json.dumps, indent=2, ensure_ascii=False),
        sentence_case=sentence_case,
    )
    jinja.tests["safe_address"] = is_safe_address
    for path in TEMPLATES.glob("ui/*.html"):
        for name, macro in vars(jinja.get_template(f"ui/{path.name}").module).items():
            if isinstance(macro, Macro):
                remember = lru_cache(1000, typed=True)
                setattr(ui, name, remember(macro) if name in _REPEATED_MACROS else macro)
    return jinja


def render_template(template: str, visit: object, context: dict[str, Any]) -> str:
    token = _rendering.set(visit)
    try:
        return environment().get_template(template).render(context, visit=visit)
    finally:
        _rendering.reset(token)
