from contextlib import AsyncExitStack

import aiohttp
import pytest
from yarl import URL

from tests.web.visitors import Visitor, chromium, sign_in_link


@pytest.fixture
async def visitor(hub):
    """`await visitor(person)` is signed in as that `Api`'s holder; `await visitor()` as nobody."""
    async with AsyncExitStack() as sessions:

        async def arrive(person=None):
            session = aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True))
            arrived = Visitor(await sessions.enter_async_context(session), hub.settings.base_url)
            if person:
                link = URL(await sign_in_link(hub, person.actor)).path
                await arrived.submit(link, link)
            return arrived

        yield arrive


@pytest.fixture
async def owner(visitor, org):
    return await visitor(org.owner)


@pytest.fixture
async def browser():
    async with chromium() as browser:
        yield browser


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    """Fixtures end in any order, and an open page would report the end of a server as an error."""
    if browser := (item.funcargs or {}).get("browser"):
        browser.is_listening = False
    return (yield)


@pytest.fixture
def browse(hub, browser):
    """`await browse(person, path)` is a Playwright page in a browser of that person's own."""

    async def open_page(person, path="/", **options):
        page = await browser.open(await sign_in_link(hub, person.actor), **options)
        if path != "/":
            await page.goto(hub.settings.base_url + path)
        return page

    return open_page
