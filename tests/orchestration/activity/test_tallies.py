"""The dashboard's counts against a plain count of the same outcomes."""

import random
from collections import Counter
from datetime import timedelta
from functools import partial
from zoneinfo import ZoneInfo

from hub.store.tables.people import Project
from hub.store.tables.routing import Outcome

ZONES = ("UTC", "Asia/Kathmandu", "America/Los_Angeles")


def store(tx, rows):
    for row in rows:
        tx.insert(Outcome, kind="review", task_id="any", task_key="OPS-1", **row)


async def test_no_viewer_gets_the_counts_remembered_for_another(org, hub, clock):
    dice = random.Random(5)
    secret = await org.owner.post("/projects", name="Secret", key="SEC", private=True)
    second = await org.owner.post("/agents", name="Second", handle="second")
    ops, sec = org.project["id"], secret["id"]
    org_id = await hub.store.read(lambda db: db.get(Project, ops).org_id)
    rows = [
        {
            "org_id": org_id,
            "project_id": dice.choice([ops, sec]),
            "agent_id": dice.choice([org.agent["id"], second["id"]]),
            "result": dice.choice(["accepted", "returned"]),
            "created_at": clock() - timedelta(minutes=dice.randrange(12 * 24 * 60)),
        }
        for _ in range(300)
    ]
    await hub.store.write(partial(store, rows=rows))
    views = [
        (org.owner, {}, {ops, sec}),
        (org.owner, {"project_id": "SEC"}, {sec}),
        (await org.add_person(), {}, {ops}),
    ]

    for _ in range(40):
        clock.advance(dice.choice([0, 0, 90, 4000, 30000]))
        (viewer, query, visible), zone = dice.choice(views), dice.choice(ZONES)
        seen = await viewer.get("/activity", days=dice.choice([7, 30]), time_zone=zone, **query)
        counted = [
            (day, row["agent_id"])
            for row in rows
            if row["project_id"] in visible and row["result"] == "accepted"
            if (day := str(row["created_at"].astimezone(ZoneInfo(zone)).date()))
            >= seen["days"][0]["day"]
        ]
        assert counted
        by_day = Counter({each["day"]: each["accepted"] for each in seen["days"]})
        by_agent = Counter({each["agent_id"]: each["accepted"] for each in seen["agents"]})
        assert by_day == Counter(day for day, _ in counted)
        assert by_agent == Counter(agent_id for _, agent_id in counted)
