"""CPU and memory that `hub serve` takes to start and answer: python -m benchmarks.start"""

import asyncio
from statistics import median

import click

from benchmarks.rig import cpu_seconds, database_option, rigged

STARTS = 15


async def measure(database):
    figures = []
    async with rigged(database) as rig:
        for _ in range(STARTS):
            rig.server.kill()
            rig.server.start()
            await asyncio.sleep(1)  # Every timer has had its first turn.
            await rig.org.owner.get("/tasks")
            figures.append((cpu_seconds(rig.server.process.pid), rig.memory_mb()))
    cpu, memory = map(median, zip(*figures, strict=True))
    print(
        f"{database}: {cpu:.2f} s of CPU (from {min(figures)[0]:.2f} to {max(figures)[0]:.2f}) "
        f"and {memory:.0f} MB, median of {STARTS} starts"
    )


@click.command()
@database_option
def main(database):
    asyncio.run(measure(database))


if __name__ == "__main__":
    main()
