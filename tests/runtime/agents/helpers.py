from contextlib import suppress

import psutil
import pytest

from tests.runtime import helpers
from tests.standins.scripted_model import CALL_COST, CALL_TOKENS


async def eventually(probe):
    """Patient, since the real programs start slowly on a busy machine."""
    return await helpers.eventually(probe, 100)


async def submission(org, task):
    async def in_review():
        return (await org.fresh(task))["status"] == "in_review"

    await eventually(in_review)
    return await helpers.submission(org, task)


async def ledger(org, task):
    leases = await org.owner.items(f"/tasks/{task['id']}/leases")
    leases.sort(key=lambda lease: lease["created_at"])
    return [(lease["cost_usd"], lease["tokens"]) for lease in leases]


def calls(executor, *counts):
    """The ledger of runs that made so many model calls each."""
    return [(pytest.approx(n * CALL_COST[executor]), n * CALL_TOKENS) for n in counts]


async def returned(org, task, feedback):
    await org.owner.post(f"/tasks/{task['id']}/review", decision="return", feedback=feedback)


async def running_under(bridge, name):
    """A keeper of the bridge and all its descendants, once one of them has this name."""

    def tree():
        with suppress(psutil.Error):
            for keeper in psutil.Process(bridge.process.pid).children():
                found = keeper.children(recursive=True)
                if any(each.name() == name for each in found):
                    return [keeper, *found]
        return None

    return await eventually(tree)
