"""The set-up checklist. Nothing is ticked by hand: each step is read from how things stand."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import exists, func, select

from hub.control_plane import access, registry
from hub.control_plane.accounts.people import all_people
from hub.control_plane.actors import Actor, as_actor
from hub.control_plane.routing.hosts import is_guarded, mode_of
from hub.orchestration.review import choices
from hub.protocol.checklist import Checklist, Step, StepState
from hub.protocol.orchestrators import PersonalOrchestrator
from hub.store.statements import sql, text_param
from hub.store.tables.agents import Agent, Runtime
from hub.store.tables.chat import Mirror
from hub.store.tables.people import Organization, Person
from hub.store.tables.reviews import DocumentationArea, OrchestratorChoice, RuleSet
from hub.store.tables.sources import ConnectionHealth, EnabledScope
from hub.store.tables.system import Connection
from hub.store.transaction import Db, Tx

_SOURCES = {"jira": "Jira", "confluence": "Confluence", "sharepoint": "SharePoint"}
_SCOPE_NOUNS = {"jira": "project", "confluence": "space", "sharepoint": "library or folder"}
_TROUBLES = {
    "down": "is not answering",
    "login_failed": "refuses the login",
    "failing": "failed its test",
}

_ORG = text_param("org_id")
_COUNTS = sql(
    select(
        *(
            select(func.count()).where(model.org_id == _ORG).scalar_subquery()
            for model in (RuleSet, DocumentationArea, Mirror)
        )
    )
)
_CHOOSERS = sql(
    select(OrchestratorChoice.id).where(
        OrchestratorChoice.org_id == _ORG,
        Agent.id == OrchestratorChoice.agent_id,
        Agent.approval == "approved",
    )
)
_CONNECTIONS = sql(
    select(
        Connection.id,
        Connection.kind,
        Connection.name,
        ConnectionHealth.state,
        exists().where(EnabledScope.connection_id == Connection.id),
    )
    .outerjoin(ConnectionHealth, ConnectionHealth.id == Connection.id)
    .where(Connection.org_id == _ORG)
    .order_by(Connection.id)
)
_RUNTIMES = sql(
    select(Runtime)
    .where(Runtime.org_id == _ORG, Agent.id == Runtime.agent_id, Agent.approval == "approved")
    .order_by(Runtime.id)
)


class Linked(NamedTuple):
    id: str
    kind: str
    name: str
    health: str
    has_scope: bool


Finding = tuple[StepState, str, str]
"""The state, a sentence about it, and the page that changes it."""


def get_checklist(db: Db, actor: Actor) -> Checklist:
    access.require_admin(actor)
    org, agents = db.get(Organization, actor.org_id), registry.visible_agents(db, actor)
    rule_sets, areas, mirrors = db.one(_COUNTS, org_id=org.id)
    runtimes = db.all(_RUNTIMES, org_id=org.id)
    connections = [Linked(*row) for row in db.all(_CONNECTIONS, org_id=org.id)]
    needed = {
        ("orchestration", "Turn automation and orchestration on"): _switches(org),
        ("agents", "Add or approve an agent"): _agents(agents),
        ("runtimes", "Connect an approved runtime"): _runtimes(db, agents, runtimes),
        ("smoke_run", "Pass a smoke run"): _smoke_run(runtimes, db.now),
    }
    optional = {
        ("orchestrators", "Give members an orchestrator"): _orchestrators(db, org, agents),
        ("rule_sets", "Write a rule set"): _written(
            rule_sets, "rule-sets", "Until then, orchestrators follow the built-in rules."
        ),
        ("documentation_areas", "Name documentation areas"): _written(
            areas, "areas", "They say which docs must change with which code."
        ),
        **{
            (kind, f"Connect {name}"): _source(kind, connections) for kind, name in _SOURCES.items()
        },
        ("work_files", "Turn Work Files on"): (
            ("done", "People and agents can use the library.", "/files")
            if org.work_files_enabled
            else ("todo", "The library is switched off.", "/settings")
        ),
        ("chat", "Connect Slack or Teams"): _chat(org, connections, mirrors),
    }
    steps = [
        Step(key=key, title=title, needed=group is needed, state=state, detail=detail, path=path)
        for group in (needed, optional)
        for (key, title), (state, detail, path) in group.items()
    ]
    return Checklist(ready=all(s.state == "done" for s in steps if s.needed), steps=steps)


def without_an_orchestrator(db: Db, org_id: str) -> list[Person]:
    choosers = set(db.all(_CHOOSERS, org_id=org_id))
    people = [each for each in all_people(db, org_id) if each.active and as_actor(each).may_write]
    return [person for person in people if person.id not in choosers]


def give_orchestrator(tx: Tx, actor: Actor, wanted: PersonalOrchestrator) -> int:
    """To every member who has none. Returns how many that was."""
    access.require_admin(actor)
    people = without_an_orchestrator(tx, actor.org_id) if wanted.agent_id else []
    for person in sorted(people, key=lambda each: each.id):
        choices.set_personal(tx, actor, person.id, wanted)
    return len(people)


def _switches(org: Organization) -> Finding:
    switches = {"Automation": org.automation_enabled, "Orchestration": org.orchestration_enabled}
    if off := [name for name, is_on in switches.items() if not is_on]:
        return "todo", f"Switched off: {', '.join(off)}.", "/settings"
    but = "" if org.external_execution_enabled else " External execution is off."
    return "done", f"Automation and orchestration are on.{but}", "/settings"


def _agents(agents: list[Agent]) -> Finding:
    if approved := sum(e.approval == "approved" and e.role == "executor" for e in agents):
        return "done", f"{approved} approved to work on tasks.", "/agents"
    if pending := next((each for each in agents if each.approval == "pending"), None):
        return "todo", f"{pending.name} awaits your approval.", f"/agents/{pending.id}"
    return "todo", "An agent is who a task is given to.", "/agents/new"


def _runtimes(db: Db, agents: list[Agent], runtimes: list[Runtime]) -> Finding:
    approved = [each for each in runtimes if each.approval == "approved"]
    if online := sum(registry.runtime_view(db, each).online for each in approved):
        return "done", f"{online} of {len(approved)} online.", "/agents"
    if approved:
        state: StepState = "problem" if any(each.last_seen_at for each in approved) else "todo"
        detail = f"No runtime is online. Start {approved[0].name} with `hub runtime run`."
        return state, detail, f"/agents/{approved[0].agent_id}"
    if pending := next((each for each in runtimes if each.approval == "pending"), None):
        return "todo", f"{pending.name} awaits your approval.", f"/agents/{pending.agent_id}"
    first = next((f"/agents/{e.id}" for e in agents if e.approval == "approved"), "/agents")
    return "todo", "A runtime is the process that works as an agent.", first


def _smoke_run(runtimes: list[Runtime], now: datetime) -> Finding:
    approved = [each for each in runtimes if each.approval == "approved"]
    if passed := next((each for each in approved if each.smoke_passed_at), None):
        then = "" if mode_of(passed, now) == "live" else " Allow live work when you are ready."
        return "done", f"{passed.name} passed one.{then}", f"/runtimes/{passed.id}"
    if guarded := next((each for each in approved if is_guarded(each)), None):
        return "todo", f"{guarded.name} does no live work until then.", f"/runtimes/{guarded.id}"
    if any(each.last_seen_at for each in approved):
        return "done", "None of your runtimes needs one.", "/agents"
    return "todo", "It proves that a runtime works, before it gets real tasks.", "/agents"


def _orchestrators(db: Db, org: Organization, agents: list[Agent]) -> Finding:
    if not any(each.role == "orchestrator" and each.approval == "approved" for each in agents):
        return "todo", "First add an agent whose role is orchestrator.", "/agents/new"
    names = [person.name for person in without_an_orchestrator(db, org.id)]
    if not names:
        return "done", "Every member has one.", "/account"
    others = f" and {len(names) - 3} more" if names[3:] else ""
    return "todo", f"Without one: {', '.join(names[:3])}{others}.", "/setup#give-orchestrator"


def _written(count: int, kind: str, why: str) -> Finding:
    if count:
        return "done", f"{count} saved.", f"/review-rules#{kind}"
    return "todo", why, f"/review-rules/{kind}/new"


def _source(kind: str, connections: list[Linked]) -> Finding:
    own, noun = [each for each in connections if each.kind == kind], _SCOPE_NOUNS[kind]
    if not own:
        return "todo", "Agents read only what you enable there.", f"/connections/new/{kind}"
    if broken := next((each for each in own if each.health in _TROUBLES), None):
        detail = f"{broken.name} {_TROUBLES[broken.health]}."
        return "problem", detail, f"/connections/{broken.id}/diagnostics"
    if serving := next((each for each in own if each.has_scope), None):
        return "done", f"{serving.name} is connected.", f"/connections/{serving.id}"
    return "todo", f"Connected. Now enable a {noun}.", f"/connections/{own[0].id}/scopes/new"


def _chat(org: Organization, connections: list[Linked], mirrors: int) -> Finding:
    chat = next((each for each in connections if each.kind in ("slack", "teams")), None)
    if not org.chat_enabled:
        return "todo", "Chat is switched off.", "/settings"
    if chat is None:
        return "todo", "Each task gets a thread in a channel.", "/connections"
    if not mirrors:
        return "todo", "Connected. Now choose a channel in a project's settings.", "/projects"
    return "done", f"{chat.name} is connected.", f"/connections/{chat.id}"
