"""Every feature at its usual size and at ten times that: `python -m benchmarks.features`.

Each API read and page that the organization below has an address for is timed, and so are the
heavier writes, the commands and the bots' verbs. Times are CPU, the client's included.
"""

import asyncio
import os
import re
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import aiohttp
import click
import structlog

from hub.api.routing import PREFIX
from hub.app import open_hub, serving
from hub.settings import Settings
from tests.chat.rooms import Room
from tests.clients import Org
from tests.control_plane.files.helpers import upload
from tests.orchestration.workflows.helpers import act, file_of, on, put
from tests.processes import HUB, environment
from tests.standins.slack import SlackStandIn
from tests.standins.teams import TeamsStandIn
from tests.web.visitors import sign_in_link

USUAL = 20
ROUNDS = 3
PROSE = "Tried it **again** with `--force`; see [the log](https://example.com/{0}).\n\n" * 5
SEARCHES = [
    f"{PREFIX}/audit?q=zebra",
    f"{PREFIX}/files?search=notes",
    f"{PREFIX}/tasks?limit=200",
    f"{PREFIX}/tasks/search?q=again",
    f"{PREFIX}/exports/audit?format=xlsx",
    "/audit?q=zebra",
]
COMMANDS = [
    "--help",
    "tasks list",
    "tasks show OPS-1",
    "tasks create Hello -p OPS",
    "tasks comment OPS-1 Hello",
    "tasks review {reviewed} --diff",
    "workflows pull {folder}/workflows",
    "workflows check {folder}/workflows",
    "workflows push {folder}/workflows",
    "doctor",
    "backup {folder}/backup.zip",
]
BOT_VERBS = ["help", "status OPS-1", "queue", "mine", "new Hello", "ask builder Why?"]
_PARAMETER = re.compile(r"\{(\w+?)(?:_id)?\}")


async def furnish(org, count):
    """`count` of most things, all gathered on the task OPS-1. Returns what addresses need."""
    owner, task = org.owner, await org.task()
    await owner.patch("/settings", max_concurrent_runs=1000, lease_seconds=3600)
    org.runtime = await org.add_runtime(capacity=1000)
    team, under = await owner.post("/teams", name="All"), f"/tasks/{task['id']}"
    blockers, subtasks = [], []
    for n in range(count):
        person = await org.add_person()
        await owner.post("/projects/OPS/members", person_id=person.id)
        await owner.post(f"/teams/{team['id']}/members", person_id=person.id)
        for text in (PROSE.format(n), f"@owner, see {n}."):
            await person.post(f"{under}/comments", body=text)
        blockers.append((await org.task())["id"])
        subtasks.append((await org.task(parent_id=task["id"], blocked_by=subtasks[-1:]))["id"])
        reviewed = await org.in_review(description=PROSE.format(n))
        await owner.post(f"/tasks/{(await org.task(status='done'))['id']}/archive")
        for name in (f"notes-{n}.md", "plan.md"):
            file = await upload(owner, name, PROSE.format(n).encode(), folder="Notes")
    await owner.patch(under, blocked_by=blockers)
    files = await owner.items("/files", folder="Notes")
    for n in range(count // 4):
        await owner.post("/projects", name=f"Project {n}", key=f"P{n}")
        await org.add_runtime(await owner.post("/agents", name=f"Agent {n}", handle=f"a{n}"))
        await owner.post(f"{under}/attachments", file_id=files[n]["id"])
        trigger = on("comment.added", f"task.title == 'Number {n}'")
        await put(owner, file_of(trigger, act("say", "comment", body="Hello"), name=f"w{n}"))
        await org.running()
    await org.assigned()
    paths = [{"path": f"src/{n}.py"} for n in range(count)]
    diff = "".join(
        f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -0,0 +1,40 @@\n"
        + "+value = compute(1)\n" * 40
        for path in (each["path"] for each in paths)
    )
    evidence = {"executor": "command", "files": paths, "diff": diff}
    claim = await org.runtime.claim()
    await org.runtime.submit(claim, evidence=evidence)
    reviewed = await org.fresh(claim["task"])
    queued = [(await org.assigned())["id"] for _ in range(count)]
    ids = {"task": task, "project": org.project, "agent": org.agent, "team": team, "file": file}
    ids["workflow"] = await owner.get("/workflows/assignment")
    ids["workflow_run"] = (await owner.items("/workflows/assignment/runs"))[0]
    ids["folder"] = next(each for each in await owner.items("/files", folder="/"))
    return {name: row["id"] for name, row in ids.items()} | {
        "runtime": org.runtime.id,
        "person": owner.id,
        "submission": reviewed["submission_id"],
        "reviewed": reviewed["key"],
        "workflow_name": "assignment",
        "blockers": blockers,
        "subtasks": subtasks,
        "queued": queued,
    }


def writes(org, ids):
    """In an order in which each can be done."""
    owner, task = org.owner, f"/tasks/{ids['task']}"
    bulk, folder = partial(owner.post, "/tasks/bulk"), f"/files/{ids['folder']}"
    first, *_, last = ids["subtasks"]
    return {
        "comment with a mention": lambda: owner.post(f"{task}/comments", body="@user, see this."),
        "add a subtask": lambda: org.task(parent_id=ids["task"]),
        "refuse a cycle": lambda: owner.patch(f"/tasks/{first}", expect=422, blocked_by=[last]),
        "change blockers": lambda: owner.patch(task, blocked_by=ids["blockers"][1:]),
        "label in bulk": lambda: bulk(task_ids=ids["queued"][:100], add_labels=["later"]),
        "close blockers in bulk": lambda: bulk(task_ids=ids["blockers"][:100], status="done"),
        "close a subtask": lambda: owner.patch(f"/tasks/{first}", status="done"),
        "claim": org.runtime.claim,
        "stop the workforce": lambda: owner.post("/workforce/stop"),
        "read all notifications": lambda: owner.post("/notifications/read"),
        "upload a version": lambda: upload(owner, "plan.md", folder="Notes"),
        "rename a folder": lambda: owner.patch(folder, name="Papers"),
        "trash a folder": lambda: owner.delete(folder),
        "restore a folder": lambda: owner.post(f"{folder}/restore"),
        "save a workflow": lambda: put(
            owner, file_of(on("task.moved"), act("a", "comment", body="A"))
        ),
        "delete a tree of tasks": lambda: owner.delete(task),
        "undelete it": lambda: owner.post(f"{task}/undelete"),
    }


async def timed(work):
    before = time.process_time()
    await work()
    return 1000 * (time.process_time() - before)


async def time_reads(app, org, ids):
    async def read(session, path):
        headers = {"Authorization": f"Bearer {org.owner.token}"} if path.startswith(PREFIX) else {}
        async with session.get(path, headers=headers) as response:
            await response.read()
            return response.status

    routes = [route.resource.canonical for route in app.router.routes() if route.method == "GET"]
    jar = aiohttp.CookieJar(unsafe=True)
    async with aiohttp.ClientSession(org.owner.url, cookie_jar=jar) as session:
        link = await sign_in_link(org.hub, org.owner.actor)
        await session.get(link, headers={"Sec-Fetch-Site": "none"})
        for route in [*routes, *SEARCHES]:
            if route != "/live" and set(_PARAMETER.findall(route)) <= ids.keys():
                get = partial(read, session, _PARAMETER.sub(lambda name: ids[name[1]], route))
                if (status := await get()) == 200:
                    kind = "API reads" if route.startswith(PREFIX) else "Pages"
                    yield kind, route, min([await timed(get) for _ in range(ROUNDS)])
                assert status < 500, route


async def time_command(org, words):
    env = environment(org.hub.settings, HUB_URL=org.owner.url, HUB_TOKEN=org.owner.token)
    env |= {"HUB_DATA": str(org.hub.settings.data), "HUB_PORT": str(org.hub.settings.port)}
    before = sum(os.times()[:4])
    ran = await asyncio.to_thread(subprocess.run, HUB + words, env=env, capture_output=True)
    # What the doctor finds wrong with this organization's work is beside the point.
    assert ran.returncode == 0 or (words == ["doctor"] and not ran.stderr), ran
    return 1000 * (sum(os.times()[:4]) - before)


async def measure(folder, count):
    settings = Settings(
        data=folder / "data",
        database_url=None,
        port=0,
        rate_limit=1e6,
        allow_hosts="127.0.0.1",
    )
    async with open_hub(settings) as hub, serving(hub) as app, aiohttp.ClientSession() as session:
        org = await Org.found(hub, session)
        ids = await furnish(org, count)
        times = {(kind, name): ms async for kind, name, ms in time_reads(app, org, ids)}
        for line in COMMANDS:
            words = line.format_map(ids | {"folder": folder}).split()
            times["Commands", line] = await time_command(org, words)
        for stand_in in (SlackStandIn, TeamsStandIn):
            with stand_in() as service:
                room = await Room.open(service, org)
                await room.ask("help")
                for verb in BOT_VERBS:
                    times["Bots", f"{service.kind}: {verb}"] = await timed(partial(room.ask, verb))
                await org.owner.delete(f"/mirrors/{room.mirror['id']}")
        for name, write in writes(org, ids).items():
            times["API writes", name] = await timed(write)
        return times


def measured(count):
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(measure(Path(folder), count))


@click.command()
@click.option("--shown", default=12, help="The slowest so many of each kind.")
def main(shown):
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))
    # The large one first, so that loading libraries is not counted in its favour.
    large, usual = measured(10 * USUAL), measured(USUAL)
    for kind in dict.fromkeys(kind for kind, _ in large):
        rows = [(key[1], usual[key], large[key]) for key in large if key[0] == kind]
        rows.sort(key=lambda row: -row[2])
        middle = ("(median)", median(row[1] for row in rows), median(row[2] for row in rows))
        print(f"\n{kind}: {len(rows)}. CPU ms at the usual size, at ten times it, and their ratio")
        for name, small, big in [middle, *rows[:shown]]:
            print(f"  {name:56}{small:8.1f}{big:8.1f}{big / small:6.1f}")


if __name__ == "__main__":
    main()
