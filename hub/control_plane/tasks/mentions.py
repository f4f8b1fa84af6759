"""What a person's mention does: it notifies a person, and records that an agent was asked.

Whether that starts a run is policy, which reacts to `agent.mentioned`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count

from sqlalchemy import bindparam, select

from hub.control_plane import access
from hub.control_plane.accounts.people import all_people
from hub.control_plane.actors import Actor, as_actor
from hub.control_plane.events import record
from hub.control_plane.notifications import notify
from hub.control_plane.routing.gates import Need
from hub.control_plane.runs.admission import Gate
from hub.control_plane.runs.breaker import BREAKER_REASONS
from hub.control_plane.runs.queue import pinned_runtime, withdraw_mention
from hub.control_plane.tasks.mention_syntax import mentioned_handles
from hub.protocol.base import Page
from hub.protocol.tasks import Mentionable
from hub.store.statements import sql
from hub.store.tables.agents import Agent
from hub.store.tables.people import Person
from hub.store.tables.tasks import Comment, Task
from hub.store.transaction import Db, Tx

_APPROVED_AGENTS = sql(
    select(Agent)
    .where(Agent.org_id == bindparam("org_id"), Agent.approval == "approved")
    .order_by(Agent.handle)
)


def note_mentions(
    tx: Tx, actor: Actor, task: Task, comment: Comment | None, before: str = ""
) -> None:
    """For a comment, or with none for the description. An edit counts only what it changed."""
    handles = mentioned_handles(comment.body if comment else task.description)
    earlier = mentioned_handles(before)
    if not (handles or earlier) or actor.kind != "person":
        return
    agents, people = _by_handle(tx, task)
    for agent_id in _newly_named(agents, earlier, handles):
        withdraw_mention(tx, task, agent_id, comment.id if comment else None)
    for agent_id in _newly_named(agents, handles, earlier):
        record(
            tx,
            actor,
            "agent.mentioned",
            task,
            agent_id=agent_id,
            name=tx.get(Agent, agent_id).name,
            comment_id=comment and comment.id,
            from_chat=bool(comment.origin if comment else task.origin and not before),
        )
    for person_id in _newly_named(people, handles, earlier):
        if person_id != actor.id and _may_see(tx, tx.get(Person, person_id), task):
            text = f"{actor.name} mentioned you on {task.key}: {task.title}"
            notify(tx, task.org_id, [person_id], "mention", text, task=task)


def mentioning_text(db: Db, task: Task, agent: Agent, comment_id: str | None) -> str | None:
    """None if the mention has since been deleted or edited out."""
    text = _text_of(db, task, comment_id)
    role = "orchestrator" if agent.role == "orchestrator" else "agent"
    return text if {agent.handle, role} & set(mentioned_handles(text)) else None


def _text_of(db: Db, task: Task, comment_id: str | None) -> str:
    if comment_id is None:
        return task.description
    comment = db.find(Comment, comment_id)
    if comment is None or comment.task_id != task.id:
        raise access.missing("comment", "comment_id")
    return comment.body


def why_silent(db: Db, actor: Actor, task: Task, agent_id: str) -> str | None:
    """Why an agent that is mentioned now would not answer now."""
    if task.breaker:
        return BREAKER_REASONS[task.breaker]
    waiting = Gate(db, agent_id, pinned_runtime(task, agent_id)).refusal(
        Need("reply", task.project_id, None, actor.person_id)
    )
    return waiting.reason if waiting else None


def nobody_is(role: str) -> str:
    return f"There is no {role} on this task. Name one by its handle."


@dataclass(frozen=True)
class Mentionables:
    """`list_mentionables`, as provided by the room that knows whether a workflow would answer."""

    of_task: Callable[[Db, Actor, str], Page[Mentionable]]


def list_mentionables(db: Db, actor: Actor, task_id: str) -> Page[Mentionable]:
    task = access.visible_task(db, actor, task_id)
    agents, people = _by_handle(db, task)
    silent = {agent.id: why_silent(db, actor, task, agent.id) for agent in agents.values()}
    return Page(
        items=[
            *(
                Mentionable(handle=handle, name=agent.name, kind="agent", silent=silent[agent.id])
                for handle, agent in agents.items()
            ),
            *(
                Mentionable(handle=handle, name=person.name, kind="person")
                for handle, person in people.items()
                if _may_see(db, person, task)
            ),
            *(
                Mentionable(
                    handle=role,
                    name=f"The task's {role}",
                    kind="agent",
                    silent=nobody_is(role),
                )
                for role in ("agent", "orchestrator")
                if role not in agents
            ),
        ]
    )


def silent_in(body: str, mentionables: list[Mentionable]) -> dict[str, str]:
    """Why each agent that a text mentions won't respond, by its name."""
    handles = mentioned_handles(body)
    return {one.name: one.silent for one in mentionables if one.silent and one.handle in handles}


def _by_handle(db: Db, task: Task) -> tuple[dict[str, Agent], dict[str, Person]]:
    """A person's handle is the first part of their address, unless an agent has it."""
    approved = {agent.id: agent for agent in db.all(_APPROVED_AGENTS, org_id=task.org_id)}
    own = {"agent": task.agent_id, "orchestrator": task.orchestrator_id}
    agents = {handle: approved[each] for handle, each in own.items() if each in approved}
    agents |= {agent.handle: agent for agent in approved.values()}
    people = {"user": db.get(Person, task.accountable_id)}
    for person in sorted(all_people(db, task.org_id), key=lambda each: each.id):
        stem = handle = person.email.partition("@")[0]
        for number in count(2):
            if handle not in people and handle not in agents and handle not in own:
                break
            handle = f"{stem}{number}"
        people[handle] = person
    return agents, people


def _newly_named(
    known: Mapping[str, Agent | Person], handles: list[str], earlier: list[str]
) -> list[str]:
    already = {known[handle].id for handle in earlier if handle in known}
    named = (known[handle].id for handle in handles if handle in known)
    return [each for each in dict.fromkeys(named) if each not in already]


def _may_see(db: Db, person: Person, task: Task) -> bool:
    return person.active and access.may_see_project(db, as_actor(person), task.project_id)
