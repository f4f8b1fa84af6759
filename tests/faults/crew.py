"""The people and runtimes that do the work. A task's title says what is to become of it."""

import asyncio
import itertools
import time
from contextlib import suppress

from tests.bridges import BridgeProcess

LEASE_SECONDS = 4
ORGANIZATION_CAP = 12
AGENT_CAPS = {"light": 11, "bridged": 2}
LIGHT_CAPACITIES = (2, 4, 4, 4)
BRIDGE_CAPACITY = 2
PATIENCE_SECONDS = 240
"""How long a person waits for a task to move, before leaving it for the checker."""
FATES = {
    "plain": 84,
    "returned": 4,
    "bridged": 3,
    "discussed": 2,
    "proposed": 2,
    "overslept": 1,
    "failed": 1,
    "asked": 1,
    "blocked": 1,
    "unreviewed": 1,
}
"""Out of a hundred tasks."""
_HALTS = ("failed", "expired", "question", "blocked")


class Bridge:
    def __init__(self, url, token, folder, *arguments):
        self._start = (url, token, "--state-dir", folder / "state", *arguments)
        self._logs = (folder / f"bridge-{number}.log" for number in itertools.count())
        self.start()

    def start(self):
        self.running = BridgeProcess(*self._start, log=next(self._logs))

    def kill(self):
        self.running.kill()


class Crew:
    def __init__(self, owner, history, talks, jira, chance):
        self.owner, self.history, self.talks, self.jira = owner, history, talks, jira
        self._chance = chance
        self._numbers = itertools.count(1)
        self.agents, self.light, self.bridges = {}, [], {}
        self.runs_under_way = set()
        self.caps = {"the organization": (ORGANIZATION_CAP, set())}
        """Each cap, and the runtimes whose leases count against it."""

    async def set_up(self, url):
        must = self.owner.must
        settings = {"lease_seconds": LEASE_SECONDS, "max_concurrent_runs": ORGANIZATION_CAP}
        await must("/settings", "PATCH", **settings)
        project = await must("/projects", name="Operations", key="OPS")
        await must("/projects", name="Talk", key="TALK")
        for handle, cap in AGENT_CAPS.items():
            agent = await must("/agents", name=handle, handle=handle, max_concurrent=cap)
            self.agents[handle], self.caps[f"@{handle}"] = agent["id"], (cap, set())
        for number, capacity in enumerate(LIGHT_CAPACITIES):
            self.light.append(await self._add_runtime("light", f"light-{number}", capacity))
        self._blocker = await must("/tasks", project_id="OPS", title="blocker 0")

        for talk in self.talks:
            await talk.connect(self.owner, url)

        self.jira.add_project("ENG")
        config, secrets = self.jira.settings()
        site = await must("/connections", kind="jira", name="Jira", config=config, secrets=secrets)
        await must(f"/connections/{site['id']}/scopes", ref="ENG", project_ids=[project["id"]])

    async def start_bridges(self, tap, folder, stack):
        work = folder / "workspace"
        work.mkdir()
        program = ("--workspace", work, "--", "sh", "-c", "sleep 0.2; echo Done.")
        for name, arguments in {"smoke": (), "command": program}.items():
            runtime = await self._add_runtime("bridged", name, BRIDGE_CAPACITY)
            tap.names[runtime.token] = name
            (folder / name).mkdir()
            self.bridges[name] = Bridge(
                tap.url, runtime.token, folder / name, "--executor", name, *arguments
            )
            stack.callback(self.bridges[name].kill)

    async def _add_runtime(self, agent, name, capacity):
        path = f"/agents/{self.agents[agent]}/runtimes"
        created = await self.owner.must(path, name=name, capacity=capacity)
        self.caps[name] = (capacity, set())
        for cap in (name, f"@{agent}", "the organization"):
            self.caps[cap][1].add(name)
        return self.owner.using(name, created["token"])

    # What a person does.

    async def see_through(self, fate):
        task = await self._file(fate)
        if fate == "discussed":
            await self._discuss(task)
        if fate != "blocked":
            await self._follow(task, fate)
        if fate == "failed":
            await self.owner.attempt(f"/tasks/{task['id']}", "PATCH", status="done")

    async def _file(self, fate):
        number = next(self._numbers)
        agent = {"agent_id": self.agents["bridged" if fate == "bridged" else "light"]}
        new = {"project_id": "TALK" if fate == "discussed" else "OPS", "title": f"{fate} {number}"}
        if fate == "blocked":
            new["blocked_by"] = [self._blocker["id"]]
        if fate != "proposed":
            return await self.owner.must("/tasks", **new, **agent)
        task = await self.owner.must("/tasks", **new)
        self.jira.add_issue(f"ENG-{number}")
        path = f"/tasks/{task['id']}"
        await self.owner.must(f"{path}/sources", url=self.jira.address(f"ENG-{number}"))
        return await self.owner.must(path, "PATCH", **agent)

    async def _follow(self, task, fate):
        path, to_return = f"/tasks/{task['id']}", fate == "returned"
        while (submission_id := await self._next_submission(task)) and fate != "unreviewed":
            if fate == "proposed":
                await self._decide_proposals(task)
            decision = {"decision": "return", "feedback": "Again"} if to_return else {}
            review = {"decision": "accept", "submission_id": submission_id} | decision
            if await self.owner.attempt(f"{path}/review", **review):
                if not to_return:
                    return
                to_return = False

    async def _next_submission(self, task):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(TimeoutError):
                ending = await asyncio.wait_for(self.history.run_ended[task["id"]].get(), 10)
                return ending.answer.get("submission_id")
            # A bridge that was killed may never have heard that its result had landed.
            now = await self.owner.get(f"/tasks/{task['id']}")
            if now["status"] == "in_review":
                return now["submission_id"]
            if now["execution"]["code"] in _HALTS:
                break
        return None

    async def _decide_proposals(self, task):
        for proposal in await self.owner.items("/proposals", task_id=task["id"], state="pending"):
            decision = "reject" if proposal["body"].startswith("Unwise") else "approve"
            await self.owner.must(f"/proposals/{proposal['id']}/decision", decision=decision)

    async def _discuss(self, task):
        for number in range(3):
            body = f"Remark {task['key']}.{number}."
            await self.owner.must(f"/tasks/{task['id']}/comments", body=body)
        await asyncio.gather(*(talk.reply(task, PATIENCE_SECONDS) for talk in self.talks))

    # What a light runtime does.

    async def serve(self, runtime):
        """Like a bridge, it never stops claiming: it is for hub to hold it to the caps."""
        async with asyncio.TaskGroup() as runs:
            while True:
                if claim := await runtime.attempt("/runtime/claim", wait_seconds=20):
                    run = runs.create_task(self._work(runtime, claim))
                    self.runs_under_way.add(run)
                    run.add_done_callback(self.runs_under_way.discard)

    async def _work(self, runtime, claim):
        lease_id = claim["lease"]["id"]
        under, (fate, number) = f"/runtime/leases/{lease_id}", claim["task"]["title"].split()
        await asyncio.sleep(self._chance.expovariate(10))
        for _ in range(8 if fate == "slow" else 0):
            await asyncio.sleep(0.5)
            await runtime.attempt(f"{under}/heartbeat")
        if fate == "overslept" and claim["run"]["attempt"] == 1:
            await self.until_replaced(claim["task"]["id"], lease_id)
            await runtime.attempt(f"{under}/comments", body=f"Still here, in {lease_id}.")
        if fate == "proposed":
            for word in ("Wise", "Unwise"):
                new = {"issue": f"ENG-{number}", "body": f"{word} {lease_id}."}
                await runtime.attempt(f"{under}/proposals", action="comment", **new)
        if fate == "failed":
            await runtime.attempt(f"{under}/fail", reason="It can't be done.")
        elif fate == "asked":
            await runtime.attempt(f"{under}/ask", question="Which one?")
        else:
            await runtime.attempt(f"{under}/submit", comment=f"Done in {lease_id}.")

    async def until_replaced(self, task_id, lease_id):
        """Until another client has been told that the task is its own, or the lease is spent."""
        await asyncio.sleep(LEASE_SECONDS)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            leases = {one["id"]: one for one in await self.owner.items(f"/tasks/{task_id}/leases")}
            if max(leases) != lease_id and max(leases) in self.history.granted:
                return
            outcome = leases[lease_id]["outcome"]
            if outcome and (outcome != "expired" or leases[max(leases)]["attempt"] > 3):
                return
            await asyncio.sleep(1)
