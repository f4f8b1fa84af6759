"""Which orchestrator looks after a task: its own, its person's, or its project's."""

from collections import Counter
from functools import partial

from sqlalchemy import bindparam, or_, select

from hub.control_plane import access, registry
from hub.control_plane.actors import Actor
from hub.control_plane.events import record
from hub.control_plane.routing.gates import Abilities, Need, terms
from hub.control_plane.routing.inference import infer
from hub.control_plane.runs.admission import Gate
from hub.control_plane.runs.queue import queued_runs
from hub.errors import Forbidden
from hub.protocol.orchestrators import PersonalOrchestrator
from hub.store.statements import sql
from hub.store.tables.agents import Agent, Runtime
from hub.store.tables.people import Person
from hub.store.tables.reviews import OrchestratorChoice
from hub.store.tables.system import Event
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

_CHOSEN = sql(
    select(OrchestratorChoice.id, Agent.id).where(
        or_(OrchestratorChoice.id == bindparam("one"), OrchestratorChoice.id == bindparam("two")),
        Agent.id == OrchestratorChoice.agent_id,
        Agent.approval == "approved",
    )
)
_ALL = (
    select(Agent.id)
    .where(
        Agent.org_id == bindparam("org_id"),
        Agent.role == "orchestrator",
        Agent.approval == "approved",
    )
    .order_by(Agent.id)
)
_ORCHESTRATORS = sql(_ALL)
_WITH_TAGS = sql(
    _ALL.with_only_columns(Agent, Runtime.tags).join(
        Runtime, (Runtime.agent_id == Agent.id) & (Runtime.approval == "approved")
    )
)


def orchestrator_for(db: Db, task: Task) -> str | None:
    if task.orchestrator_id and db.get(Agent, task.orchestrator_id).approval == "approved":
        return task.orchestrator_id
    chosen = dict(db.all(_CHOSEN, one=task.accountable_id, two=task.project_id))
    return chosen.get(task.accountable_id) or chosen.get(task.project_id)


def reviewers_for(db: Db, task: Task) -> list[str]:
    """Best first. A saved review focus is a gate, and an inferred one only ranks."""
    own = orchestrator_for(db, task)
    need = Need.on(task, "review")
    if own is None:
        return []
    if need.saved is None:
        return [*_stronger_than(db, task, own, need), own]
    if not need.saved.review_focus:
        return [own]
    gates = {each: Gate(db, each, None) for each in db.all(_ORCHESTRATORS, org_id=task.org_id)}
    suited = [each for each, gate in gates.items() if gate.suits(need)]
    suited.sort(key=lambda each: (each != own, gates[each].refusal(need) is not None))
    # With none suited, the run waits on its own orchestrator, and the gate says what that lacks.
    return suited or [own]


def _stronger_than(db: Db, task: Task, own: str, need: Need) -> list[str]:
    """A guess overrides nobody's choice for this task or this person, and makes no review wait."""
    focus = terms(infer(task).review_focus)
    if (
        not focus
        or "orchestrator_id" in task.field_versions
        or own != chosen_by(db, task.project_id)
        or own == chosen_by(db, task.accountable_id)
    ):
        return []
    matched: Counter[str] = Counter()
    for agent, tags in db.all(_WITH_TAGS, org_id=task.org_id):
        strengths = Abilities.of(agent.name, agent.profile, tags or []).review_strengths
        matched[agent.id] = max(matched[agent.id], len(focus & strengths))
    return [
        agent_id
        for agent_id, count in matched.most_common()
        if count > matched[own] and Gate(db, agent_id, None).refusal(need) is None
    ]


def give_a_new_task_its_orchestrator(tx: Tx, event: Event) -> None:
    assert event.task_id
    task = tx.lock(Task, event.task_id)
    # Workflows usually queue its run next.
    tx.read_ahead(partial(orchestrator_for, tx, task), partial(queued_runs, tx, task))
    if task.orchestrator_id is None and (agent_id := orchestrator_for(tx, task)):
        tx.update(task, orchestrator_id=agent_id)


def chosen_by(db: Db, holder_id: str) -> str | None:
    choice = db.find(OrchestratorChoice, holder_id)
    return choice.agent_id if choice else None


def choose(tx: Tx, actor: Actor, holder_id: str, agent_id: str | None, field: str) -> None:
    """For a person or a project whose row is locked."""
    if agent_id:
        registry.approved_as(tx, actor, "orchestrator", agent_id, field)
    if choice := tx.find(OrchestratorChoice, holder_id):
        tx.delete(choice)
    if agent_id:
        tx.insert(OrchestratorChoice, id=holder_id, org_id=actor.org_id, agent_id=agent_id)


def get_personal(db: Db, actor: Actor, person_id: str) -> PersonalOrchestrator:
    return PersonalOrchestrator(
        agent_id=chosen_by(db, access.owned(db, actor, Person, person_id).id)
    )


def set_personal(
    tx: Tx, actor: Actor, person_id: str, wanted: PersonalOrchestrator
) -> PersonalOrchestrator:
    person = tx.lock(Person, access.owned(tx, actor, Person, person_id).id)
    access.require_member(actor)
    if person.id != actor.id and not actor.is_admin:
        raise Forbidden("Only they or an admin can choose someone's orchestrator.")
    if wanted.agent_id != chosen_by(tx, person.id):
        choose(tx, actor, person.id, wanted.agent_id, "agent_id")
        about = {"person_id": person.id, "name": person.name}
        record(tx, actor, "orchestrator.chosen", None, **about, agent_id=wanted.agent_id)
    return wanted
