"""CPU time and queries of pages at 2,000 and at 100,000 tasks: `python -m benchmarks.pages`."""

import asyncio
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing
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
from hub.store.postgres import PostgresConnection
from hub.store.sqlite import SqliteConnection
from hub.store.transaction import Tx
from tests.databases import Postgres

SIZES = (2_000, 100_000)
ROUNDS = 15
PAGES = {
    "Board of a project": "/projects/WEB",
    "Board of a team": "/teams/{team}",
    "Board of all projects": "/",
    "My tasks, as a list": "/mine?view=list",
    "Board with a rare filter": "/?priority=urgent&label=a11y",
    "Board with an unused label": "/?label=zebra",
    "Search for a key": "/?q=WEB-212",
    "Search for a common word": "/?q=test",
    "Search in comments": "/?q=legal+signed",
    "Search, half typed": "/?q=reproduc",
    "Search in Korean": "/?q=화면",
    "Search with no match": "/?q=zebra",
    "Search among open tasks": "/?q=refund+status:todo",
    "Palette": "/palette?q=refund",
    "Task": "/tasks/{task}",
    "Task in review": "/tasks/{reviewed}",
    "Dashboard": "/dashboard",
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


async def measure(
    session: aiohttp.ClientSession,
    path: str,
    postgres: Postgres | None,
    before_each: Callable[[], None] = lambda: None,
) -> tuple[float, int]:
    """The median CPU milliseconds, and the queries of the round that timers added fewest to."""
    connection = PostgresConnection if postgres else SqliteConnection
    times, queries, fetch = [], [], connection.fetch
    servers = [postgres.process.pid] if postgres else []

    def counted(*arguments: object) -> object:
        queries[-1] += 1
        return fetch(*arguments)

    served = cpu_seconds(*servers)
    with patch.object(connection, "fetch", counted):
        for _ in range(ROUNDS):
            before_each()
            queries.append(0)
            started = time.process_time()
            async with session.get(path, allow_redirects=False) as response:
                assert response.status == 200, path
                await response.read()
            times.append(time.process_time() - started)
    # Another process's time comes in ticks too coarse for one round, so this is its mean.
    served = (cpu_seconds(*servers) - served) / ROUNDS
    return 1000 * (statistics.median(times) + served), min(queries)


def queue_work(tx: Tx, company: Company) -> None:
    """A card that waits for each executor, and one for any of them."""
    for agent_id in (*[*company.tokens][:-1], "automatic"):
        new = NewTask(project_id=company.project_ids[0], title="Wait your turn", agent_id=agent_id)
        create_task(tx, company.owner, new)


async def settle(hub: Hub) -> None:
    """Lets the timers archive what is old, so that their work is not counted against a page."""
    while True:
        started = time.process_time()
        await hub.background.run_timers_now()
        if time.process_time() - started < 0.05:
            return


async def compare(folder: Path, postgres: Postgres | None) -> None:
    url = postgres and postgres.url(await postgres.create_database())
    settings = Settings(data=folder, port=0, rate_limit=1e6, database_url=url)
    async with open_hub(settings) as hub, serving(hub):
        company = await seed(hub, SIZES[0])
        await hub.store.write(partial(queue_work, company=company))
        reviewed = next(task.key for task, lease in company.live if lease.kind == "review")
        names = {"team": company.team_id, "task": company.live[0][0].key, "reviewed": reviewed}
        results = defaultdict(list)
        async with signed_in(hub, company) as session:
            for size in SIZES:
                await grow(hub, company, size, timedelta(days=1))  # Dense, which is the hard case.
                await settle(hub)
                if url:  # As autovacuum would have, over the months.
                    connection = await asyncpg.connect(url)
                    await connection.execute("VACUUM ANALYZE")
                    await connection.close()
                for name, at in PAGES.items():
                    results[name].append(await measure(session, at.format(**names), postgres))
                results["Dashboard, first load"].append(
                    await measure(session, "/dashboard", postgres, lambda: hub.provide(Tallies()))
                )
    print(f"{'CPU ms':28}{SIZES[0]:>9,}{SIZES[1]:>9,}    ratio  queries")
    for name, ((small, few), (large, many)) in results.items():
        print(f"{name:28}{small:9.1f}{large:9.1f}{large / small:9.1f}{few:5}{many:4}")


@click.command()
@database_option
def main(database: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        postgres = stack.enter_context(closing(Postgres())) if database == "postgresql" else None
        asyncio.run(compare(Path(scratch), postgres))


if __name__ == "__main__":
    main()
