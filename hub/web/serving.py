"""What surrounds every page's handler: who is there, CSRF, limits, and how a refusal is shown."""

import math
from contextlib import suppress
from http import HTTPStatus

import structlog
from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError
from multidict import MultiDict
from yarl import URL

from hub.control_plane.access import require_admin
from hub.control_plane.accounts.credentials import holder_of
from hub.control_plane.hub import Hub
from hub.errors import (
    Explained,
    HubError,
    NotFound,
    RateLimited,
    TooLarge,
    Unauthorized,
    explaining_a_full_disk,
)
from hub.web.open_forms import Refusal
from hub.web.routing import Pages, Route
from hub.web.visit import Visit, local_address

log = structlog.get_logger()

# Four texts of 100,000 characters, each character percent-encoded in up to twelve bytes.
MAX_FORM_BYTES = 5_000_000
MAX_SIGNED_OUT_BYTES = 50_000
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; font-src 'self'; connect-src 'self'; worker-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_HEADINGS = {401: "Not signed in", 403: "Not allowed", 404: "Not found"}


class Server:
    def __init__(self, hub: Hub, site: Pages) -> None:
        self.hub = hub
        self.site = site
        self.routes: dict[web.AbstractRoute, Route] = {}
        rate = hub.settings.rate_limit
        self._rate_limit = hub.rate_limit(
            "pages", rate, max(rate, 50), "Too many requests. Wait a moment."
        )

    async def serve(self, request: web.Request) -> web.StreamResponse:
        route = self.routes[request.match_info.route]
        visit = Visit(request, self.hub, self.site)
        # aiohttp copies a request only until its body is read.
        unread = request.clone(method="GET") if route.method == "POST" else request
        try:
            with explaining_a_full_disk():
                await self._admit(visit, route)
                response = await route.handler(visit)
            if visit.shown_once is not None:
                response = await self._show_page(visit, unread, _destination(response))
        except Explained as error:
            response = await self._refuse(visit, unread, error)
        except web.HTTPException:
            raise
        except Exception:
            log.exception("page_failed")
            response = web.Response(status=500, text="Something went wrong; the hub's log has it.")
        if not response.prepared:
            for name, value in HEADERS.items():
                response.headers.setdefault(name, value)
            visit.cookies.save(response)
        return response

    async def _admit(self, visit: Visit, route: Route) -> None:
        if session := visit.cookies.session:
            visit.signed_in = await self.hub.store.read(
                lambda db: holder_of(db, "session", session)
            )
        if visit.signed_in:
            await self._rate_limit.spend(visit.actor.id)
        _check_door(visit, route)
        if route.method == "POST":
            visit.cookies.check_origin()
            usual = MAX_FORM_BYTES if visit.signed_in else MAX_SIGNED_OUT_BYTES
            await _read_form(visit, route.max_bytes or usual)
            visit.cookies.check_csrf(visit.posted.get("_csrf", ""))

    async def _show_page(
        self, visit: Visit, unread: web.Request, address: str
    ) -> web.StreamResponse:
        """Answers a post with the page at `address`, as this visit left it."""
        url = URL(address)
        match = await visit.request.app.router.resolve(unread.clone(rel_url=url))
        route = self.routes.get(match.route)
        if route is None or not route.repeatable:
            raise NotFound("There is no such page.")
        visit.url, visit.params = url, match
        _check_door(visit, route)
        return await route.handler(visit)

    async def _refuse(
        self, visit: Visit, unread: web.Request, error: Explained
    ) -> web.StreamResponse:
        if error.code == Unauthorized.code and not visit.signed_in:
            return _ask_to_sign_in(visit)
        response = None
        if error.code != "csrf" and (page := local_address(visit.posted.get("_page", ""))):
            visit.refusal = Refusal(error, visit.posted)
            with suppress(Explained):
                response = await self._show_page(visit, unread, page)
        if response is None or response.status != HTTPStatus.OK:
            visit.refusal = None
            response = await _explain(visit, error)
        response.set_status(error.status)
        if isinstance(error, RateLimited):
            response.headers["Retry-After"] = str(math.ceil(error.retry_after))
        return response


def _destination(response: web.StreamResponse) -> str:
    return response.headers.get("Location") or response.headers["Hub-Location"]


def _check_door(visit: Visit, route: Route) -> None:
    if route.audience != "anyone":
        actor = visit.actor
        if route.audience == "admin":
            require_admin(actor)
    if "%00" in visit.address:
        raise NotFound("There is no such page.")


async def _read_form(visit: Visit, max_bytes: int) -> None:
    try:
        fields = await visit.request.clone(client_max_size=max_bytes).post()
    except web.HTTPRequestEntityTooLarge:
        raise TooLarge(
            f"This form takes at most {max_bytes / 1e6:g} MB, in 1,000 fields."
        ) from None
    except (
        ValueError,
        LookupError,
        HttpProcessingError,
        web.RequestPayloadError,
        web.HTTPClientError,
    ):
        raise HubError("The form arrived damaged. Reload the page and send it again.") from None
    visit.files.extend([(k, v) for k, v in fields.items() if isinstance(v, web.FileField)])
    visit.posted = MultiDict(
        (name, text.replace("\r\n", "\n").replace("\0", "\N{REPLACEMENT CHARACTER}"))
        for name, text in fields.items()
        if isinstance(text, str)
    )


def _ask_to_sign_in(visit: Visit) -> web.Response:
    if visit.is_scripted:
        advice = "You have been signed out. Sign in in another tab, then send this again."
        return web.Response(status=401, text=advice)
    wanted = visit.address if visit.request.method == "GET" and visit.address != "/" else None
    return visit.done(str(URL("/sign-in").with_query({"next": wanted} if wanted else {})))


async def _explain(visit: Visit, error: Explained) -> web.Response:
    # The last two are not worth, or can't have, the reads that a whole page takes.
    if visit.is_scripted or error.status in (429, 503):
        return web.Response(text=error.detail)
    heading = _HEADINGS.get(error.status, "That didn't work")
    return await visit.render("error.html", heading=heading, detail=error.detail)
