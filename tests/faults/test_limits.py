"""Stated limits, on a real hub with capped memory: at the limit with awkward text, and past it."""

import io
import json
import resource

import psutil

from tests.clients import Api, Org
from tests.conftest import sqlite_only
from tests.fuzz.effort import EFFORT
from tests.orchestration.tools.clients import toolbox
from tests.processes import HubProcess

MEMORY_BYTES = 768 * 2**20
CPU_SECONDS_A_REQUEST = 10
AWKWARD = ["*a _", "> ", "- ", "@builder ", "<a ", "`a``", "Tests run: \n", "“", "![", "[a]("]


def text(piece, length):
    return ("@a\n" + piece * (length // len(piece) + 1))[: length - 1] + "x"


def workflow(steps=1, triggers=1, variables=0, filter_chars=20):
    expression = f"input.a == '{'x' * (filter_chars - 13)}'"
    return {
        "name": "big",
        "title": "Big",
        "variables": {f"v{n}": {"value": n} for n in range(variables)},
        "triggers": [
            {"id": f"t{n}", "type": "webhook", "filter": expression} for n in range(triggers)
        ],
        "steps": [{"id": f"s{n}", "type": "output", "value": n} for n in range(steps)],
    }


def padded(body):
    return json.dumps(body).encode().ljust


def deep_workflow(levels):
    value = json.loads("[" * (levels - 3) + "0" + "]" * (levels - 3))
    return {"file": workflow() | {"variables": {"deep": {"value": value}}}}


@sqlite_only
async def test_each_limit_holds_within_a_cap_on_memory_and_time(settings, session):
    with HubProcess(settings) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        process, wrong = psutil.Process(server.process.pid), []
        org = Org(None, Api(session, server.url, server.token))
        await org.furnish()
        await org.owner.patch("/settings", max_concurrent_runs=1000)
        runtime = await org.add_runtime(capacity=1000)
        task, others = await org.task(), [(await org.task())["id"] for _ in range(201)]

        async def holds(name, limit, request):
            """`request(n)` gives the client, method, path and options for a size."""
            for size, statuses in ((limit + 1, (409, 413, 422)), (limit, (200, 201, 204))):
                api, method, path, options = await request(size)
                before = sum(process.cpu_times()[:2])
                response = await api.send(method, path, **options)
                seconds = sum(process.cpu_times()[:2]) - before
                if response.status not in statuses or seconds > CPU_SECONDS_A_REQUEST:
                    wrong.append((name, size, seconds, (await response.text())[:200]))

        def post(path, body, method="POST"):
            async def request(size):
                return org.owner, method, path, {"json": body(size)}

            return request

        def new_task(fields):
            return post("/tasks", lambda n: {"project_id": "OPS", "title": "A"} | fields(n))

        def under_a_lease(verb, body):
            async def request(size):
                await org.assigned(priority="urgent")  # Ahead of the run that a mention starts.
                path = f"/runtime/leases/{(await runtime.claim())['lease']['id']}/{verb}"
                sent = body(size)
                options = {"data": io.BytesIO(sent)} if isinstance(sent, bytes) else {"json": sent}
                return runtime, "POST", path, options

            return request

        def evidence(parts):
            return under_a_lease(
                "submit", lambda n: {"comment": "A", "evidence": {"executor": "x"} | parts(n)}
            )

        def raw(path, content):
            async def request(size):
                return org.owner, "POST", path, {"data": io.BytesIO(content(size))}

            return request

        async def search(size):
            return org.owner, "GET", "/tasks/search", {"params": {"q": text("a b ", size)}}

        async def subtask(depth):
            parent = {"id": None}
            for _ in range(depth):
                parent = await org.task(parent_id=parent["id"])
            return await new_task(lambda _: {"parent_id": parent["id"]})(depth)

        await holds("JSON", 4 * 2**20, raw("/tasks", padded({"project_id": "OPS", "title": "A"})))
        await holds("title", 500, new_task(lambda n: {"title": "a" * n}))
        await holds("labels", 50, new_task(lambda n: {"labels": [f"{i:0100}" for i in range(n)]}))
        await holds("label", 100, new_task(lambda n: {"labels": ["a" * n]}))
        await holds("blockers", 200, new_task(lambda n: {"blocked_by": others[:n]}))
        await holds("subtasks", 10, subtask)
        await holds(
            "cap", 100_000, post("/settings", lambda n: {"max_concurrent_runs": n}, "PATCH")
        )
        await holds("description", 100_000, new_task(lambda n: {"description": text("[", n)}))
        for piece in AWKWARD:
            comment = post(f"/tasks/{task['id']}/comments", lambda n, p=piece: {"body": text(p, n)})
            await holds(f"comment of {piece!r}", 100_000, comment)
            completion = under_a_lease("submit", lambda n, p=piece: {"comment": text(p, n)})
            await holds(f"completion of {piece!r}", 100_000, completion)
        await holds(
            "cost", 100_000, under_a_lease("submit", lambda n: {"comment": "A", "cost_usd": n})
        )
        await holds("diff", 1_000_000, evidence(lambda n: {"diff": text("+token=\n", n)}))
        await holds("files", 2000, evidence(lambda n: {"files": [{"path": "a/" * 500}] * n}))
        await holds(
            "commits", 500, evidence(lambda n: {"commits": [{"sha": "a", "subject": "b"}] * n})
        )
        check = {"command": "make", "exit_code": 1, "output_tail": "e" * 8000}
        await holds("checks", 50, evidence(lambda n: {"checks": [check] * n}))
        for part, limit in {"steps": 100, "triggers": 20, "variables": 50}.items():
            file = post("/workflows/big", lambda n, p=part: {"file": workflow(**{p: n})}, "PUT")
            await holds(f"a workflow's {part}", limit, file)
        long = post("/workflows/big", lambda n: {"file": workflow(filter_chars=n)}, "PUT")
        await holds("expression", 1000, long)
        await holds("a workflow's levels", 30, post("/workflows/big", deep_workflow, "PUT"))
        await holds("submission", 8 * 2**20, under_a_lease("submit", padded({"comment": "A"})))
        transcript = under_a_lease("transcript", lambda n: {"offset": 0, "text": text("token=", n)})
        await holds("transcript", 200_000, transcript)
        progress = under_a_lease("progress", lambda n: {"phase": "a", "message": text("[", n)})
        await holds("progress", 500, progress)
        bulk = post("/tasks/bulk", lambda n: {"task_ids": others[:n], "priority": "high"})
        await holds("tasks changed at once", 200, bulk)
        await holds("search", 500, search)
        await holds("password", 1000, post("/me/password", lambda n: {"password": "p" * n}, "PUT"))
        columns = raw(
            "/projects/OPS/imports",
            lambda n: (
                b"Title" + b"".join(b",c%d" % i for i in range(n - 1)) + b"\nt" + b",x" * (n - 1)
            ),
        )
        await holds("columns to import", 5000, columns)
        await holds("file", 100 * 2**20, raw("/files?name=a.txt", lambda n: b"a" * n))
        rows = raw(
            "/projects/OPS/imports", lambda n: b"Title\n" + b"".join(b"t%d\n" % i for i in range(n))
        )
        await holds("rows to import", 20_000, rows)
        if EFFORT > 1:
            row = b"t," + b"words " * 250 + b"\n"
            large = raw(
                "/projects/OPS/imports", lambda n: (b"Title,Description\n" + row * 20_000)[:n]
            )
            await holds("file to import", 25 * 2**20, large)
            await try_the_slow_ones(org, runtime)
    assert wrong == []


async def try_the_slow_ones(org, runtime):
    """Those that take many requests to reach, or seconds in a converter, which inherits the cap."""
    task = await org.task(priority="urgent")
    for _ in range(501):
        await org.owner.post(f"/tasks/{task['id']}/comments", body=text("word ", 1000))
    await org.owner.patch(f"/tasks/{task['id']}", agent_id=org.agent["id"])
    claim = await runtime.claim()
    assert 300_000 < sum(len(comment["body"]) for comment in claim["comments"]) <= 400_000

    line = "Some **bold** words, and others that are plain.\n\n"

    def workbook(cells):
        rows = [[f"cell {n}"] for n in range(cells - 1)]
        return {"tables": [{"name": "A", "columns": ["a"], "rows": rows}]}

    async with toolbox(runtime, claim) as tools:
        for tool, name, limit, given in (
            ("write_file", "a.md", 1_000_000, lambda n: {"content": text("word ", n)}),
            ("write_docx", "a", 1_000_000, lambda n: {"markdown": text(line, n)}),
            ("write_xlsx", "a", 200_000, workbook),
        ):
            await tools.refusal(tool, name=name, **given(limit + 2))
            await tools(tool, name=name, **given(limit))

    for number in range(len(await org.owner.items("/workflows")), 201):
        file = workflow() | {"name": f"w{number}"}
        saved = await org.owner.send("PUT", f"/workflows/w{number}", json={"file": file})
        assert saved.ok == (number < 200)
