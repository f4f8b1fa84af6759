"""Cycle time while a 500-page PDF converts and a 5,000-page space syncs.

    python -m benchmarks.busy [--database postgresql]

The PDF is converted again and again for as long as the sync lasts. The Confluence stand-in has a
process of its own. The quiet time is taken before and after, since the machine's speed drifts.
"""

import asyncio
import itertools
import multiprocessing
import random
import time
from statistics import median

import click

from benchmarks.cycle import CLIENTS, run_cycles, warm_runtimes
from benchmarks.rig import database_option, rigged
from benchmarks.sources import VOCABULARY, fill
from tests.connectors.convert.builders import pdf, pdf_lines
from tests.control_plane.files.helpers import upload
from tests.standins.confluence import Confluence

PDF_PAGES, SPACE_PAGES = 500, 5_000
LAST_PDF_SECONDS = 10
QUIET_CYCLES = 200 * CLIENTS


def serve_wiki(pipe):
    with Confluence() as wiki:
        wiki.check_schemas = False
        pipe.send((fill(wiki, SPACE_PAGES), *wiki.settings()))
        pipe.recv()


def long_pdf():
    dice = random.Random(5)
    pages = (
        [" ".join(dice.choices(VOCABULARY, k=11)) for _ in range(55)] for _ in range(PDF_PAGES)
    )
    return pdf(*(pdf_lines(lines, 60, 740) for lines in pages))


async def is_converted(api, file):
    """A preview waits some seconds for the conversion, and then answers 409."""
    url = f"{api.url}/api/v1/files/{file['id']}/preview"
    async with api.session.get(url, headers={"Authorization": f"Bearer {api.token}"}) as response:
        assert response.status in (200, 409)
        return response.ok


async def keep_converting(org, document, converted):
    for number in itertools.count():
        # A different file each time, or the hub would answer from its cache.
        file = await upload(org.owner, f"{number}.pdf", document + b"\n%%%d" % number)
        while not await is_converted(org.owner, file):
            pass
        converted.append(number)


async def measure(database, space, config, secrets):
    async with rigged(database) as rig:
        org, document = rig.org, long_pdf()
        runtimes = await warm_runtimes(org)
        wiki = await org.owner.post(
            "/connections", kind="confluence", name="Wiki", config=config, secrets=secrets
        )
        await org.owner.post(f"/connections/{wiki['id']}/scopes", ref=space, project_ids=["OPS"])
        quiet = await run_cycles(org, runtimes, QUIET_CYCLES)

        converted, busy, started = [], [], time.perf_counter()
        converting = asyncio.create_task(keep_converting(org, document, converted))
        source = await org.owner.post(f"/tasks/{(await org.task())['id']}/sources", url=space)
        while not source["sync"]["synced_at"]:
            assert not source["sync"]["error"], source
            busy += await run_cycles(org, runtimes, 10 * CLIENTS)
            source = await org.owner.get(f"/sources/{source['id']}")
        assert converted and not converting.done() and source["documents"] == SPACE_PAGES
        converting.cancel()
        seconds = time.perf_counter() - started
        await asyncio.sleep(LAST_PDF_SECONDS)
        quiet += await run_cycles(org, runtimes, QUIET_CYCLES)
        print(
            f"{database}: median cycle {median(quiet) * 1000:.0f} ms quiet and "
            f"{median(busy) * 1000:.0f} ms busy, {median(busy) / median(quiet):.1f} times. "
            f"The sync took {seconds:.0f} s, beside {len(converted)} PDFs."
        )


@click.command()
@database_option
def main(database):
    ours, theirs = multiprocessing.Pipe()
    wiki = multiprocessing.Process(target=serve_wiki, args=(theirs,), daemon=True)
    wiki.start()
    asyncio.run(measure(database, *ours.recv()))


if __name__ == "__main__":
    main()
