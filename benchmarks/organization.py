"""A realistic organization to measure and to look at: `python -m benchmarks.organization FOLDER`.

    company = await seed(hub)  # 8 people, 12 agents, 5 projects, 2,000 tasks over 60 days
    await grow(hub, company, 100_000)

`seed` plays every task through the real commands, at the time it would have happened. `grow` copies
the closed ones further into the past: open work stays the same size, and what is done piles up.
"""

import asyncio
import random
import sys
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path

from benchmarks import past, sample_text
from hub.app import open_hub, serving
from hub.control_plane import projects, registry, teams
from hub.control_plane.accounts.credentials import create_sign_in_link
from hub.control_plane.accounts.invitations import accept_invitation, invite
from hub.control_plane.accounts.organizations import found_organization
from hub.control_plane.actors import Actor
from hub.control_plane.hub import Hub
from hub.control_plane.runs import questions
from hub.demo.history import Cast, Story
from hub.protocol.accounts import NewInvitation, NewOrganization, NewProject
from hub.protocol.agents import NewAgent, NewRuntime
from hub.protocol.runtime import Ask, Progress
from hub.protocol.teams import NewTeam
from hub.safety.secrets import hash_password, new_key
from hub.settings import Settings
from hub.store.tables.people import Organization, Person
from hub.store.tables.reviews import AutomatedReview
from hub.store.tables.runs import Lease
from hub.store.tables.tasks import Task
from hub.store.transaction import Tx

HISTORY = timedelta(days=60)
BATCH = 50
# Where the open tasks stand, in the order played, and their share of all tasks.
OPEN = {
    "backlog": 0.075,
    "todo": 0.045,
    "in_progress": 0.01,
    "failed": 0.003,
    "in_review": 0.009,
    "asked": 0.002,
    "reviewing": 0.001,
    "running": 0.005,
}


@dataclass
class Company:
    owner: Actor
    people: list[Actor] = field(default_factory=list)
    project_ids: list[str] = field(default_factory=list)
    team_id: str = ""
    # Runtime tokens by agent id. The last agent is the orchestrator.
    tokens: dict[str, str] = field(default_factory=dict)
    live: list[tuple[Task, Lease]] = field(default_factory=list)
    seeded: int = 0
    copies: int = 0


async def seed(hub: Hub, tasks: int = 2_000) -> Company:
    now, dice = hub.clock(), random.Random(8)
    company = await hub.store.write(partial(found_company, at=now - HISTORY))
    open_ones = [stage for stage, share in OPEN.items() for _ in range(round(share * tasks) or 1)]
    closed = tasks - len(open_ones)
    span = HISTORY - timedelta(hours=8)
    plan = [("closed", now - HISTORY + span * number / closed) for number in range(closed)]
    plan += [
        (stage, now - timedelta(minutes=3 * (len(open_ones) - number)))
        for number, stage in enumerate(open_ones)
    ]

    def play(tx: Tx, start: int) -> None:
        for stage, at in plan[start : start + BATCH]:
            _Story(tx, company, dice, at, now).play(stage)

    for start in range(0, tasks, BATCH):
        await hub.store.write(partial(play, start=start))
    for number, (task, lease) in enumerate(company.live):
        said = sample_text.REVIEWING if lease.kind == "review" else sample_text.WORKING
        phase, message = said[number % len(said)]
        hub.presence.report(task, lease.id, Progress(phase=phase, message=message))
    company.seeded = tasks
    return company


async def grow(hub: Hub, company: Company, tasks: int, apart: timedelta = HISTORY) -> None:
    """To at least `tasks`. Each copy of the history lies `apart` before the last."""
    total = company.seeded
    while total < tasks:
        company.copies += 1
        days = apart.days * company.copies
        total += await hub.store.write(partial(past.copy, number=company.copies, days=days))


async def sign_in_link(hub: Hub, company: Company, person: Actor | None = None) -> str:
    who, url = (person or company.owner).id, hub.settings.base_url
    link = await hub.store.write(lambda tx: create_sign_in_link(tx, company.owner, who, url))
    return str(link.url)


def found_company(tx: Tx, at: datetime) -> Company:
    tx.now = at
    owner = found_organization(tx, NewOrganization(name="Northwind", email="maya@example.com"))
    tx.update(tx.lock(Person, owner.id), name="Maya Okafor")
    # Nothing sends heartbeats, and the live runs should outlast a measurement.
    tx.update(tx.lock(Organization, owner.org_id), lease_seconds=3600)
    owner = Actor("person", owner.id, "Maya Okafor", owner.org_id, "owner")
    company = Company(owner, [owner])
    unknown_password = hash_password(new_key())
    for number, name in enumerate(sample_text.PEOPLE):
        link = invite(tx, owner, NewInvitation(email=f"person{number}@example.com"), "").url or ""
        company.people.append(
            accept_invitation(tx, link.rpartition("/")[2], name, unknown_password)
        )
    company.team_id = teams.create_team(tx, owner, NewTeam(name="Product")).id
    for key, name in sample_text.PROJECTS.items():
        project = projects.create_project(tx, owner, NewProject(name=name, key=key))
        company.project_ids.append(project.id)
    for project_id in company.project_ids[:3]:
        teams.add_project(tx, owner, company.team_id, project_id)
    for name in sample_text.AGENTS:
        handle = name.lower().replace(" ", "-")
        role = "orchestrator" if name == sample_text.AGENTS[-1] else "executor"
        new = NewAgent(name=name, handle=handle, role=role, monthly_budget_usd=Decimal(250))
        agent = registry.create_agent(tx, owner, new)
        box = NewRuntime(name=f"build-{len(company.tokens) + 1:02}", capacity=4)
        company.tokens[agent.id] = registry.create_runtime(tx, owner, agent.id, box).token or ""
    return company


class _Story(Story):
    """One task, from its creation to where it stands now."""

    def __init__(
        self, tx: Tx, company: Company, dice: random.Random, start: datetime, now: datetime
    ) -> None:
        *executors, self.orchestrator_token = company.tokens.values()
        cast = Cast(company.people, company.project_ids, executors, sample_text)
        super().__init__(tx, cast, dice, start, now)
        self.company = company

    def play(self, stage: str) -> None:
        tx = self.tx
        if stage in ("backlog", "todo", "in_progress"):
            self.create(status=stage, agent_id=self.agent_id if stage == "backlog" else None)
        elif stage == "closed":
            self.close()
        elif stage == "reviewing":
            project_id = self.company.project_ids[0]
            if not tx.find(AutomatedReview, project_id):
                tx.insert(AutomatedReview, id=project_id, org_id=self.person.org_id)
            agents = {"agent_id": self.agent_id, "orchestrator_id": [*self.company.tokens][-1]}
            task = self.create(project_id=project_id, **agents)
            self.submit(task)
            self._leave_running(task, self.orchestrator_token)
        else:
            task = self.create(agent_id=self.agent_id)
            if stage == "running":
                self._leave_running(task, self.token)
            elif stage == "asked":
                questions.ask(tx, *self.run(), Ask(question=sample_text.QUESTION))
            elif stage == "failed":
                self.fail()
            else:
                self.submit(task)

    def _leave_running(self, task: Task, token: str) -> None:
        self.tx.now = self.now
        self.company.live.append((task, self.claim(token)[1]))


async def main(folder: Path, tasks: int) -> None:
    async with open_hub(Settings(data=folder, port=0)) as hub, serving(hub):
        company = await seed(hub, min(tasks, 2_000))
        await grow(hub, company, tasks)
        print(await sign_in_link(hub, company), flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 2_000))
