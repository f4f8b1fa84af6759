"""Two ways to use the web app in a test: over plain HTTP, and in Chromium."""

import shutil
from contextlib import asynccontextmanager
from functools import cached_property, partial

import pytest
from lxml import html
from yarl import URL

from hub.control_plane.accounts.credentials import create_sign_in_link
from hub.control_plane.actors import Actor

# A wait ends as soon as it is met, so a long one costs only a test that fails.
PATIENCE_MS = 45_000


async def sign_in_link(hub, actor):
    admin = Actor("person", actor.id, actor.name, actor.org_id, "owner")
    url = hub.settings.base_url
    return (await hub.store.write(lambda tx: create_sign_in_link(tx, admin, actor.id, url))).url


class Page:
    def __init__(self, response, source):
        self.status, self.url, self.headers = response.status, response.url, response.headers
        self.source = source

    @cached_property
    def tree(self):
        return html.document_fromstring(self.source or "<p>")

    @property
    def text(self):
        return " ".join(self.tree.text_content().split())

    def forms(self, action):
        return [form for form in self.tree.forms if form.get("action") == action]

    def form(self, action, having=()):
        """The first form with that action and all of those fields."""
        found = [form for form in self.forms(action) if set(having) <= set(form.xpath(".//@name"))]
        assert found, f"{self.url.path} has no form for {action} with {list(having)}"
        return found[0]


class Visitor:
    """A browser without scripts. It follows redirects, and each call checks the final status."""

    def __init__(self, session, url):
        self.session, self.url = session, url

    async def request(self, method, path, expect, **options):
        url = URL(self.url).join(URL(path))
        async with self.session.request(method, url, **options) as response:
            page = Page(response, await response.text(errors="replace"))
        assert expect in (None, page.status), f"{method} {path}: {page.status} {page.text[-900:]}"
        return page

    async def get(self, path, expect=200, **options):
        return await self.request("GET", path, expect, **options)

    async def submit(self, page, action, /, expect=200, **typed):
        """Sends a form of `page` (a `Page` or a path) as it stands, but for what is `typed`."""
        if isinstance(page, str):
            page = await self.get(page)
        form = page.form(action, typed)
        areas = form.xpath(".//textarea/@name")
        # Browsers drop the line break that follows <textarea>; lxml keeps it.
        fields = [
            (name, value.removeprefix("\n") if name in areas else value)
            for name, value in form.form_values()
            if name not in typed
        ]
        for name, value in typed.items():
            fields += [
                (name, str(each)) for each in (value if isinstance(value, list) else [value])
            ]
        return await self.request("POST", action, expect, data=fields)

    async def csrf(self):
        """The token that each form carries, which is also in a cookie."""
        for _ in range(2):
            for cookie in self.session.cookie_jar:
                if "hub_csrf_" in cookie.key:
                    return cookie.value
            await self.get("/sign-in")
        raise AssertionError("The sign-in page set no CSRF cookie.")

    async def post(self, path, /, expect=200, **fields):
        """Posts with a valid CSRF token, whether or not a page offers such a form."""
        return await self.request("POST", path, expect, data={"_csrf": await self.csrf(), **fields})


def _type_only_once_loaded(page):
    """A test sees a new page's text before its scripts have run, and a person does not."""

    async def once_loaded(send, *keys, **options):
        await page.wait_for_load_state("domcontentloaded")
        await send(*keys, **options)

    page.keyboard.press = partial(once_loaded, page.keyboard.press)
    page.keyboard.type = partial(once_loaded, page.keyboard.type)


class Browser:
    """Each `open` is another person's browser. `problems` collects what their consoles report."""

    def __init__(self, chromium):
        self._chromium = chromium
        self.problems = []
        self.is_listening = True

    async def open(self, url, **options):
        """A Playwright page at `url`, usually a sign-in link."""
        options = {"viewport": {"width": 1440, "height": 900}, "locale": "en-US", **options}
        context = await self._chromium.new_context(**options)
        context.set_default_timeout(PATIENCE_MS)
        context.on("page", _type_only_once_loaded)
        context.on("console", self._hear)
        context.on("weberror", lambda failure: self._note(str(failure.error)))
        page = await context.new_page()
        await page.goto(url)
        return page

    def _hear(self, message):
        # Chromium logs every refusal as an error. Of those, only a missing file is a fault.
        refusal = "responded with a status of 4" in message.text
        if message.type == "error" and (not refusal or "/static/" in message.location["url"]):
            self._note(message.text)

    def _note(self, problem):
        if self.is_listening:
            self.problems.append(problem)


@asynccontextmanager
async def chromium():
    """Fails on leaving if any page logged an error or broke the content security policy."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        pytest.skip("needs Chromium on PATH")
    from playwright.async_api import async_playwright, expect

    expect.set_options(timeout=PATIENCE_MS)
    async with async_playwright() as playwright:
        # Without a GPU, Chromium would emulate one.
        launched = await playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        browser = Browser(launched)
        try:
            yield browser
        finally:
            await launched.close()
    assert browser.problems == [], browser.problems
