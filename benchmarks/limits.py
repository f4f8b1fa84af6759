"""The limits that are too large for the test suite, at each and just past it, under caps.

    python -m benchmarks.limits [NAME ...]

Each trial has a hub of its own, whose processes may each have 768 MB, and ten minutes. It prints
their CPU time and the largest one's memory. The services are stand-ins.
"""

import asyncio
import io
import itertools
import json
import random
import resource
import sys
from contextlib import contextmanager, suppress
from functools import cache

import aiohttp
import lxml.html
import psutil

from benchmarks.connectors import synced
from benchmarks.rig import rigged
from benchmarks.sources import VOCABULARY
from tests.bridges import BridgeProcess
from tests.connectors.backlog.board import Board
from tests.connectors.conformance.harness import harnesses
from tests.connectors.proposals.desk import Desk
from tests.control_plane.files.helpers import upload
from tests.faults.test_limits import AWKWARD, MEMORY_BYTES, text
from tests.orchestration.tools.clients import access_of
from tests.orchestration.workflows.helpers import act, on, runs, save, say, states
from tests.runtime.helpers import make_repository, submission
from tests.standins.jira import Jira
from tests.waiting import until

MB = 2**20
SECONDS = 600
TRIALS = {}


def trial(function):
    TRIALS[function.__name__] = function


def cap(pid):
    resource.prlimit(pid, resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


def prose(size):
    dice = random.Random(size)
    lines = "".join(" ".join(dice.choices(VOCABULARY, k=60)) + ".\n\n" for _ in range(2000))
    return (lines * (size // len(lines) + 1))[:size]


@contextmanager
def service(kind):
    [harness] = (each() for each in harnesses() if each.kind == kind)
    with harness.service:
        harness.service.check_schemas = False
        harness.prepare()
        yield harness


async def connect(org, harness):
    config, secrets = harness.settings()
    made = await org.owner.post(
        "/connections", kind=harness.kind, name="Service", config=config, secrets=secrets
    )
    path = f"/connections/{made['id']}/scopes"
    await org.owner.post(path, ref=harness.scope_ref, project_ids=["OPS"])


async def attach(org, claim, address):
    return await org.owner.post(f"/tasks/{claim['task']['id']}/sources", url=address)


async def read(org, address):
    """What an agent is given, once the download is no longer under way."""
    claim = await org.running()
    await attach(org, claim, address)

    async def settled():
        [document] = await org.runtime.items(f"/runtime/leases/{claim['lease']['id']}/sources")
        is_too_large = any(" MB" in each for each in document["warnings"])
        return (document["markdown"] or is_too_large) and document | {"claim": claim}

    return await until(settled, SECONDS, every=1)


async def is_refused(org, address):
    """For its size: when it is attached, or else when it is read."""
    path = f"/tasks/{(await org.task())['id']}/sources"
    attached = await org.owner.send("POST", path, json={"url": address})
    if not attached.ok:
        return attached.status == 422 and " MB" in await attached.text()
    return not (await read(org, address))["markdown"]


async def download(org, kind, limit, add):
    with service(kind) as harness:
        await connect(org, harness)
        assert await is_refused(org, add(harness, prose(limit + 1)))
        assert (await read(org, add(harness, prose(limit))))["markdown"]


@trial
async def sharepoint_file(org, rig):
    await download(org, "sharepoint", 100 * MB, lambda harness, words: harness.add(words))


@trial
async def web_page(org, rig):
    def add(harness, words):
        page = words.replace("\n\n", "\n<p>")[: len(words)]
        return harness.service.put(f"/docs/{len(words)}", page)

    await download(org, "web", 25 * MB, add)


@trial
async def jira_reply(org, rig):
    with service("jira") as harness:
        await connect(org, harness)
        small, large = harness.add("Short"), harness.add("Short")
        for address, size in ((small, 62 * MB), (large, 64 * MB)):
            harness.service.add_comment(address.rpartition("/")[2], prose(size).replace("\n", " "))
        assert await is_refused(org, large)
        assert (await read(org, small))["markdown"]


@trial
async def jira_comments_and_attachments(org, rig):
    with service("jira") as harness:
        await connect(org, harness)
        jira, address = harness.service, harness.add("Short")
        key = address.rpartition("/")[2]
        files = [jira.add_attachment(key, "a.txt", prose(25 * MB + n).encode()) for n in (0, 1)]
        for _ in range(10_000):
            jira.add_comment(key, "The valve on the second line sticks when it is cold. " * 8)
        document = await read(org, address)
        assert document["sections"] > 500
        path = f"/runtime/leases/{document['claim']['lease']['id']}/documents/{document['id']}"
        assert (await org.runtime.get(f"{path}/attachments/{files[0]}"))["markdown"]
        assert (await org.runtime.send("GET", f"{path}/attachments/{files[1]}")).status < 500
        assert len(jira.seen(f"/attachment/content/{files[1]}")) == 0


@trial
async def collection(org, rig):
    """All are listed. One in a hundred has no security level, and so is fetched too."""
    with service("jira") as harness:
        await connect(org, harness)
        jira, secret = harness.service, {"id": "1", "name": "Staff only"}
        jira._matching = cache(jira._matching)  # Or it would read every issue for each page.
        for number in range(1, 250_002):
            jira.add_issue(f"OPS-{number}", "A valve", security=secret if number % 100 else None)
        path = f"/tasks/{(await org.task())['id']}/sources"
        path = f"/sources/{(await org.owner.post(path, query='project = OPS'))['id']}"

        async def stopped():
            source = await org.owner.get(path)
            return source["sync"]["error"] and source

        source = await until(stopped, SECONDS, every=5)
        assert "250,000" in source["sync"]["error"] and source["documents"] == 2500, source


@trial
async def jira_backlog(org, rig):
    with Jira() as jira:
        jira.check_schemas = False
        board = await Board.set_up(org, jira)
        for number in range(2, 2002):
            jira.add_issue(f"ENG-{number}", "Check a valve", labels=["ready", "many"])
        await board.follow("labels = many")

        async def made_all():
            return (await org.owner.send("GET", "/tasks/OPS-2000")).ok

        await until(made_all, SECONDS, every=1)


@trial
async def proposal(org, rig):
    with Jira() as jira:
        desk = await Desk.set_up(org, jira)
        path = f"/runtime/leases/{desk.claim['lease']['id']}/proposals"
        for piece, size in itertools.product(["word ", *AWKWARD], (30_000, 30_001)):
            body = {"action": "comment", "issue": "ENG-1", "body": text(piece, size)}
            status = (await org.runtime.send("POST", path, json=body)).status
            assert status == 422 or (size, status) == (30_000, 201), (piece, status)


@trial
async def github_archive(org, rig):
    """Images fill the archive. If it is too large, each document is fetched alone."""
    with service("github") as harness:
        await connect(org, harness)
        dice, claim = random.Random(1), await org.running()
        fillings = {
            "under": {f"{n}.png": dice.randbytes(MB) for n in range(198)},
            "over": {f"{n}.png": dice.randbytes(MB) for n in range(198, 201)},
            "unpacked": dict.fromkeys((f"{n}.png" for n in range(600)), bytes(2 * MB)),
        }
        for name, filling in fillings.items():
            harness.repository.commit(
                filling | {f"{name}/{n}.md": f"{name} {n}" for n in range(60)}
            )
            source = await attach(org, claim, harness.repository.link(name, kind="tree"))
            assert (await synced(org, source))["documents"] == 60


@trial
async def github_files(org, rig):
    """The listing is what must fit in memory, so this stops after the first documents."""
    with service("github") as harness:
        await connect(org, harness)
        files = {f"docs/{n // 500}/{n}.md": "Words" for n in range(200_000)}
        harness.repository.commit(files | {"one more.md": "Words"})
        claim = await org.running()
        for address, wanted in (
            (harness.repository.url, lambda sync: "200,000" in (sync["error"] or "")),
            (harness.repository.link("docs", kind="tree"), lambda sync: sync["listed"] > 2000),
        ):
            path = f"/sources/{(await attach(org, claim, address))['id']}"

            async def reached(path=path, wanted=wanted):
                return wanted((await org.owner.get(path))["sync"])

            await until(reached, SECONDS, every=1)


@trial
async def sources_on_a_task(org, rig):
    with service("sharepoint") as harness:
        await connect(org, harness)
        claim = await org.running()
        for _ in range(200):
            await attach(org, claim, harness.add(prose(500_000)))
        path = f"/tasks/{claim['task']['id']}/sources"
        await org.owner.post(path, expect=409, url=harness.add("One more"))
        await org.runtime.under(claim, "heartbeat")
        documents = await org.runtime.items(f"/runtime/leases/{claim['lease']['id']}/sources")
        assert len(documents) == 200


@trial
async def mcp_request(org, rig):
    access = await access_of(org.runtime, await org.running())
    call = {"name": "comment", "arguments": {"body": "A", "more": [[]] * 10**6}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    accepts = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    for size, status in ((4 * MB, 200), (4 * MB + 1, 413)):
        data = io.BytesIO(body.encode().ljust(size))
        sent = await org.runtime.using(access["token"]).send("POST", "/mcp", accepts, data=data)
        assert sent.status == status, await sent.text()


@trial
async def workflow_chain(org, rig):
    """One workflow makes 500 tasks, a second comments thrice on each, and a third hears that."""
    make = act("make", "create_task", project_id="OPS", title="Made")
    loop = {"id": "each", "type": "loop", "over": "vars.items", "steps": [make]}
    await save(org, on("task.created", "task.title != 'Made'"), loop, items=list(range(500)))
    comments = (say("Hello", name) for name in "abc")
    await save(org, on("task.created", "task.title == 'Made'"), *comments, name="second")
    await save(org, on("comment.added"), {"id": "a", "type": "output", "value": 1}, name="third")
    await org.task()

    async def has_ended():
        made = await runs(org, "second")
        return len(made) == 500 and all(run["ended_at"] for run in made)

    await until(has_ended, SECONDS, every=1)
    ends = await states(org, "third")
    assert 0 < ends.count("succeeded") <= 1000 and "failed" in ends


@trial
async def workflow_value(org, rig):
    for count, state in ((5, "succeeded"), (6, "failed")):
        output = {"id": "a", "type": "output", "value": ["{{ task.description }}"] * count}
        await save(org, on("task.created"), output, name=state)
        await org.task(description="a" * 99_990)
        assert await states(org, state) == [state]


@trial
async def workspace(org, rig):
    file, task = await upload(org.owner, "a.txt"), await org.task()
    for number in range(2, 1002):
        path, options = f"/files/{file['id']}/versions", {"data": b"%d" % number}
        assert (await org.owner.send("POST", path, **options)).ok == (number <= 1000)
    for number in range(1, 202):
        path, options = f"/tasks/{task['id']}/files", {"params": {"name": f"{number}.txt"}}
        assert (await org.owner.send("POST", path, data=b"a", **options)).ok == (number <= 200)
    for number in range(len(await org.owner.items("/files")) + 1, 10_002):
        made = await org.owner.send("POST", "/folders", json={"name": f"Folder {number}"})
        assert made.ok == (number <= 10_000), number


@trial
async def full_workspace(org, rig):
    content = b"a" * (100 * MB)
    for number in range(1, 206):
        options = {"data": io.BytesIO(content), "params": {"name": f"{number}.txt"}}
        assert (await org.owner.send("POST", "/files", **options)).ok == (number <= 204), number


@trial
async def web_forms(org, rig):
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
        signed_in = await browser.get(rig.server.sign_in_url, headers={"Sec-Fetch-Site": "none"})
        assert "sign-in" not in signed_in.url.path
        page = lxml.html.fromstring(await (await browser.get(f"{rig.server.url}/files")).text())
        csrf = {"_csrf": page.xpath("//input[@name='_csrf']/@value")[0]}

        async def status(path, data):
            async with browser.post(rig.server.url + path, data=data) as response:
                return response.status

        for count, wanted in ((998, 200), (999, 413)):
            fields = csrf | {"name": "A"} | {f"f{n}": "x" * 4900 for n in range(count)}
            assert (got := await status("/files/folders", fields)) == wanted, (count, got)
        assert await status("/files/folders", csrf | {"name": "x" * 5_000_000}) == 413
        for size, wanted in ((100 * MB - 1000, 200), (100 * MB, 413)):
            form, content = aiohttp.FormData(csrf), b"a" * size
            for number in range(5):
                form.add_field("file", io.BytesIO(content), filename=f"{size}-{number}.txt")
            assert await status("/files", form) == wanted, size


FLOOD = """
seq 100000000 | head -c 300000000
seq 100000000 | head -c 100000000 > large.txt
for n in $(seq 501); do git commit -q --allow-empty -m "Step $n"; done
for n in $(seq 2001); do echo $n > file$n; done
yes '{"cost_usd": 0, "tokens": 0}' | head -n 344827 >> "$HUB_SPEND_FILE"
"""


@trial
async def bridge(org, rig):
    folder = rig.settings.data
    arguments = ["--executor", "command", "--workspace", make_repository(folder / "repository")]
    arguments += ["--state-dir", folder / "state", "--check", "yes | head -c 300000000"]
    process = BridgeProcess(
        *(rig.server.url, org.runtime.token, *arguments, "--", "sh", "-ec", FLOOD),
        log=folder / "bridge.log",
    )
    try:
        cap(process.process.pid)
        rig.service_pids.append(process.process.pid)
        task = await org.assigned()
        await until(lambda: "Submitted" in process.output or "Failed" in process.output, SECONDS)
        assert "Submitted" in process.output, process.output
        evidence = (await submission(org, task))["evidence"]
        assert (len(evidence["files"]), len(evidence["commits"])) == (2000, 500)
        [log] = folder.glob("state/runs/*/output.log")
        assert log.stat().st_size < 50_001_000
        print(f"  the bridge: {most_memory(process.process.pid):.0f} MB")
    finally:
        rig.service_pids.clear()
        process.kill()


def most_memory(pid):
    """The peak of the largest among a process and its living children, in megabytes."""
    peaks = []
    for each in (psutil.Process(pid), *psutil.Process(pid).children()):
        with suppress(OSError), open(f"/proc/{each.pid}/status") as status:  # noqa: PTH123
            peaks += [int(line.split()[1]) / 1000 for line in status if line.startswith("VmHWM")]
    return max(peaks)


async def main(names):
    for name in names:
        async with rigged("sqlite") as rig:
            cap(rig.server.process.pid)
            await rig.org.owner.patch("/settings", lease_seconds=SECONDS)
            before = rig.cpu_seconds()
            async with asyncio.timeout(SECONDS):
                await TRIALS[name](rig.org, rig)
            seconds, peak = rig.cpu_seconds() - before, most_memory(rig.server.process.pid)
            print(f"{name}: {seconds:.0f} s of CPU, {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:] or TRIALS))
