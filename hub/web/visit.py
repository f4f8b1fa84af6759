"""One request from a browser: all that a page's handler is given."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cached_property, partial
from typing import Any, TypeVar
from urllib.parse import unquote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from aiohttp import web
from markupsafe import Markup
from multidict import MultiDict, MultiMapping
from yarl import URL

from hub.control_plane.accounts.identities import lacks_a_way_in
from hub.control_plane.accounts.organizations import get_settings
from hub.control_plane.actors import Actor
from hub.control_plane.hub import Hub
from hub.control_plane.projects import visible_projects
from hub.errors import Unauthorized
from hub.protocol.base import Change
from hub.store.tables.people import Person, Project
from hub.store.transaction import Db, Tx
from hub.web import forms
from hub.web.callers import caller_of
from hub.web.cookies import Cookies
from hub.web.edits import edited, merged, refuse_overwriting
from hub.web.forms import Model
from hub.web.open_forms import OpenForm, Refusal, form_id
from hub.web.routing import NavEntry, Pages, Slot
from hub.web.templating import render_template

Result = TypeVar("Result")
Edit = TypeVar("Edit", bound=Change)

# A thread of long comments takes seconds to render the first time; heartbeats must not wait for it.
_RENDERERS = ThreadPoolExecutor(4, thread_name_prefix="pages")


@dataclass(frozen=True)
class Frame:
    """What the sidebar shows."""

    organization: str
    projects: list[Project]
    entries: list[tuple[NavEntry, int]]
    has_password: bool
    """Or single sign-on, which makes one needless."""


@dataclass(frozen=True)
class Notice:
    """A line above every signed-in page, such as the demo's."""

    text: str = ""


@dataclass(frozen=True)
class LoadedPanel:
    template: str
    visit: "Visit"
    context: dict[str, Any]

    def html(self) -> Markup:
        return Markup(render_template(self.template, self.visit, self.context))


class Visit:
    def __init__(self, request: web.Request, hub: Hub, site: Pages) -> None:
        self.request = request
        self.hub = hub
        self.site = site
        self.cookies = Cookies(request, hub.settings.base_url)
        self.signed_in: Actor | None = None
        self.url = request.rel_url
        self.params: Mapping[str, str] = request.match_info
        self.posted: MultiMapping[str] = MultiDict()
        self.files: MultiDict[web.FileField] = MultiDict()
        self.refusal: Refusal | None = None
        self.shown_once: Any = None

    @property
    def actor(self) -> Actor:
        if self.signed_in is None:
            raise Unauthorized("Sign in first.")
        return self.signed_in

    @property
    def caller(self) -> str:
        forwarded_for = self.request.headers.getall("X-Forwarded-For", [])
        proxies = self.hub.settings.proxies_in_front
        return caller_of(self.request.remote or "", forwarded_for, proxies)

    @property
    def query(self) -> MultiMapping[str]:
        return self.url.query

    async def read(self, query: Callable[..., Result], *arguments: Any) -> Result:
        """Runs `query(db, actor, *arguments)`."""
        return await self.hub.store.read(lambda db: query(db, self.actor, *arguments))

    async def read_long(self, query: Callable[..., Result], *arguments: Any) -> Result:
        """Like `read`, for a query that may have to look through many rows."""
        return await self.hub.store.read_long(lambda db: query(db, self.actor, *arguments))

    async def write(self, command: Callable[..., Result], *arguments: Any) -> Result:
        """Runs `command(tx, actor, *arguments)`."""

        def run(tx: Tx) -> Result:
            return command(tx, self.actor, *arguments)

        return await self.hub.store.write(run)

    def form(self, model: type[Model], **fixed: Any) -> Model:
        """The posted fields as the model that the API takes; `fixed` adds or replaces some."""
        return forms.validate(model, forms.read_fields(model, self.posted, self.zone) | fixed)

    def changes(self, model: type[Edit], **fixed: Any) -> Edit:
        """Like `form`, with only the fields that the person edited.

        The command refuses it if someone else has changed one of those since the page was opened.
        """
        values = forms.read_fields(model, edited(self.posted), self.zone)
        change = forms.validate(model, values | fixed)
        if "version" in model.model_fields:  # The command finds conflicts by that.
            return change
        return change.guarded_by(partial(refuse_overwriting, self.posted))

    def over(self, saved: Model) -> Model:
        """Like `changes`, for a record that is saved whole. Call it under that record's lock."""
        return merged(saved, self.posted, self.zone)

    def filters(self, model: type[Model], **fixed: Any) -> Model:
        """The address's query as a model, such as `PageQuery`."""
        return forms.validate(model, forms.read_fields(model, self.query, self.zone) | fixed)

    def number(self, name: str) -> int:
        """A count in the address's query, or 0."""
        text = self.query.get(name, "")[:9]
        return int(text) if text.isdecimal() else 0

    def done(self, address: str, message: str = "") -> web.Response:
        """Ends a post: the browser goes to `address` and shows `message` for a moment."""
        if message:
            self.cookies.flash(message)
        if self.is_scripted:
            return web.Response(status=204, headers={"Hub-Location": address})
        return web.Response(status=303, headers={"Location": address})

    def back(self, otherwise: str, message: str = "") -> web.Response:
        """Ends a post on the page that its form was on."""
        return self.done(local_address(self.posted.get("_page", "")) or otherwise, message)

    def show_once(self, address: str, secret: object) -> web.Response:
        """Ends a post with the page at `address`, whose template finds `visit.shown_once`."""
        self.shown_once = secret
        return self.done(address)

    async def render(self, template: str, /, **context: Any) -> web.Response:
        frame = await self.read(self._frame) if self.signed_in else None
        context = {"frame": frame, "section": None, **context}
        rendering = _RENDERERS.submit(render_template, template, self, context)
        return web.Response(text=await asyncio.wrap_future(rendering), content_type="text/html")

    async def panels(self, slot: Slot, subject: Any = None) -> list[LoadedPanel]:
        loaded = [(p, await p.load(self, subject)) for p in self.site.panels if p.slot == slot]
        return [
            LoadedPanel(p.template, self, context) for p, context in loaded if context is not None
        ]

    def _frame(self, db: Db, actor: Actor) -> Frame:
        entries = [
            (entry, entry.count(db, actor) if entry.count else 0)
            for entry in self.site.entries
            if entry.audience != "admin" or actor.is_admin
        ]
        has_password = not lacks_a_way_in(db, db.get(Person, actor.id))
        return Frame(
            get_settings(db, actor).name, visible_projects(db, actor), entries, has_password
        )

    @property
    def is_scripted(self) -> bool:
        """Whether the page's script sent this form, and will show the answer itself."""
        return "Hub-Form" in self.request.headers

    @cached_property
    def zone(self) -> tzinfo:
        try:
            return ZoneInfo(unquote(self.request.cookies.get("hub_zone", "UTC")))
        except (ZoneInfoNotFoundError, ValueError, OSError):
            return UTC

    # The rest is for templates.

    @cached_property
    def now(self) -> datetime:
        return self.hub.clock()

    @property
    def notice(self) -> str:
        return self.hub.service(Notice).text

    @property
    def theme(self) -> str:
        chosen = self.request.cookies.get("hub_theme")
        return chosen if chosen in ("light", "dark") else "system"

    @property
    def channel(self) -> str:
        """The name under which this person's tabs share one event stream."""
        return f"hub-{self.actor.id}"

    @property
    def address(self) -> str:
        return str(self.url)

    def address_with(self, **changes: object) -> str:
        """This page's address with other query values; None removes one."""
        query = {**self.query, **changes}
        return str(
            self.url.with_query({k: str(v) for k, v in query.items() if v not in (None, "")})
        )

    def is_within(self, address: str) -> bool:
        return f"{self.url.path}/".startswith(f"{address}/")

    def open_form(self, action: str, key: str) -> OpenForm:
        identity = form_id(action, key)
        refused = self.refusal if self.posted.get("_form") == identity else None
        return OpenForm(identity, self.cookies.csrf, self.address, refused)

    def take_flashes(self) -> list[tuple[str, str]]:
        """With the problems that no form on the page has shown."""
        if self.refusal:
            return [("bad", message) for message in self.refusal.take_messages()]
        message = "" if "Hub-Background" in self.request.headers else self.cookies.take_flash()
        return [("", message)] if message else []


def local_address(text: str) -> str | None:
    """`text`, if it can only lead to a page of this hub."""
    if not text.startswith("/") or text.startswith("//") or "\\" in text or not text.isprintable():
        return None
    return str(URL(text))
