"""CPU time and queries of pages at 2,000 and at 100,000 tasks: `python -m benchmarks.pages`."""

import asyncio
import statistics
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from unittest.mock import patch

import aiohttp
import asyncpg
import click

from benchmarks.organization import Company, grow, seed, sign_in_link
from benchmarks.rig import cpu_seconds, database_option
from hub.app import open_hub, serving
from hub.control_plane.actors import Actor
from hub.control_plane.hub import Hub
from hub.control_plane.tasks.editing import create_task
from hub.orchestration.activity.tallies import Tallies
from hub.protocol.tasks import NewTask
from hub.settings import Settings
from hub.store.postgres_connection import PostgresConnection
from hub.store.sqlite import SqliteConnection
from hub.store.transaction import Tx
from tests.databases import Postgres

SIZES = (2_000, 100_000)
ROUNDS = 45
UNCOUNTED = "Dashboard, nothing remembered"
ALL_LABELS = "Opening the Label menu"
PAGES = {
    "Board of a project": "/projects/WEB",
    "Board of a team": "/teams/{team}",
    "Board of all projects": "/",
    "My tasks, as a list": "/mine?view=list",
    "Board with a rare filter": "/?priority=urgent&label=a11y",
    "Board with a common label": "/?label=bug",
    "Board, rare and with no label": "/?q=priority:urgent+agent:triager+assignee:hana",
    "Board with an unused label": "/?label=zebra",
    "Board with typed filters": "/?q=priority:high,urgent+-label:bug+no:agent",
    "Board with two unused labels": "/?q=label:zebra,okapi",
    ALL_LABELS: "/",
    "Search for a key": "/?q=WEB-212",
    "Search for a common word": "/?q=test",
    "Search in comments": "/?q=legal+signed",
    "Search, half typed": "/?q=reproduc",
    "Search in Korean": "/?q=화면",
    "Search with no match": "/?q=zebra",
    "Search among open tasks": "/?q=refund+status:todo",
    "Palette": "/palette?q=refund",
    "Palette, with no match": "/palette?q=zebra",
    "Task": "/tasks/{task}",
    "Task in review": "/tasks/{reviewed}",
    "Dashboard": "/dashboard",
    UNCOUNTED: "/dashboard",
    "Charts of agent activity": "/dashboard/activity",
    "Reviews": "/reviews",
    "Audit log": "/audit",
}


@asynccontextmanager
async def signed_in(
    hub: Hub, company: Company, person: Actor | None = None
) -> AsyncIterator[aiohttp.ClientSession]:
    jar = aiohttp.CookieJar(unsafe=True)
    async with aiohttp.ClientSession(hub.settings.base_url, cookie_jar=jar) as session:
        link = await sign_in_link(hub, company, person)
        await session.get(link, headers={"Sec-Fetch-Site": "none"})
        yield session


@dataclass
class Site:
    """A hub of one size, and someone signed in to it."""

    hub: Hub
    session: aiohttp.ClientSession
    names: dict[str, str]
    postgres: Postgres | None

    async def load(self, page: str) -> tuple[float, int]:
        """The CPU seconds that it takes in this process, and its queries."""
        connection = PostgresConnection if self.postgres else SqliteConnection
        queries, fetch = 0, connection.fetch

        def counted(*arguments: object) -> object:
            nonlocal queries
            queries += 1
            return fetch(*arguments)

        if page == UNCOUNTED:
            self.hub.provide(Tallies())
        path = PAGES[page].format(**self.names)
        headers = {"Hub-Menu": "filter-label"} if page == ALL_LABELS else {}
        with patch.object(connection, "fetch", counted):
            started = time.process_time()
            async with self.session.get(path, headers=headers, allow_redirects=False) as response:
                assert response.status == 200, path
                await response.read()
            return time.process_time() - started, queries

    def served(self) -> float:
        return cpu_seconds(self.postgres.process.pid) if self.postgres else 0


async def measure(sites: list[Site], page: str) -> list[tuple[float, int]]:
    """Each site's CPU milliseconds and queries. They take turns, since a machine's speed drifts."""
    for site in sites:
        await site.load(page)
    before = [site.served() for site in sites]
    rounds = [[await site.load(page) for site in sites] for _ in range(ROUNDS)]
    found = []
    for site, served, loads in zip(sites, before, zip(*rounds, strict=True), strict=True):
        times, queries = zip(*loads, strict=True)
        # Another process's time comes in ticks too coarse for one load, so that part is a mean.
        seconds = statistics.median(times) + (site.served() - served) / ROUNDS
        found.append((1000 * seconds, max(queries)))
    return found


def queue_work(tx: Tx, company: Company) -> None:
    """A card that waits for each executor, and one for any of them."""
    for agent_id in (*[*company.tokens][:-1], "automatic"):
        new = NewTask(project_id=company.project_ids[0], title="Wait your turn", agent_id=agent_id)
        create_task(tx, company.owner, new)


async def settle(hub: Hub) -> None:
    """Lets the timers archive what is old."""
    while True:
        started = time.process_time()
        await hub.background.run_timers_now()
        if time.process_time() - started < 0.05:
            return


@asynccontextmanager
async def site_of(size: int, database: str) -> AsyncIterator[Site]:
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(closing(Postgres())) if database == "postgresql" else None
        url = postgres and postgres.url(await postgres.create_database())
        settings = Settings(data=folder, port=0, rate_limit=1e6, database_url=url)
        hub = await stack.enter_async_context(open_hub(settings))
        hub.background.running = nullcontext  # Or the timers' work would count against the pages.
        await stack.enter_async_context(serving(hub))
        company = await seed(hub, SIZES[0])
        await hub.store.write(partial(queue_work, company=company))
        await settle(hub)  # First, since a copy is archived only if its original is.
        await grow(hub, company, size, timedelta(days=1))  # Dense, which is the hard case.
        if url:  # As autovacuum would have, over the months.
            connection = await asyncpg.connect(url)
            await connection.execute("VACUUM ANALYZE")
            await connection.close()
        reviewed = next(task.key for task, lease in company.live if lease.kind == "review")
        names = {"team": company.team_id, "task": company.live[0][0].key, "reviewed": reviewed}
        yield Site(hub, await stack.enter_async_context(signed_in(hub, company)), names, postgres)


async def compare(database: str) -> None:
    async with site_of(SIZES[1], database) as large, site_of(SIZES[0], database) as small:
        print(f"{'CPU ms':32}{SIZES[0]:>9,}{SIZES[1]:>9,}    ratio  queries")
        for page in PAGES:
            (little, few), (much, many) = await measure([small, large], page)
            print(f"{page:32}{little:9.1f}{much:9.1f}{much / little:9.1f}{few:5}{many:4}")


@click.command()
@database_option
def main(database: str) -> None:
    asyncio.run(compare(database))


if __name__ == "__main__":
    main()
