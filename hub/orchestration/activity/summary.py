"""Agent Activity, for the projects that a viewer may see."""

from collections import Counter, defaultdict
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.hub import Hub
from hub.control_plane.projects import visible_projects
from hub.control_plane.registry import visible_agents, visible_runtimes
from hub.control_plane.routing.gates import profile_of
from hub.control_plane.runs.oversight import workforce
from hub.orchestration.activity import present
from hub.orchestration.activity.spend import Spending
from hub.orchestration.activity.tallies import Tallies, Tally, endings
from hub.orchestration.approvals import count_approvals
from hub.protocol.activity import (
    Activity,
    ActivityQuery,
    AgentEndings,
    AgentSpend,
    Day,
    TimelineQuery,
    Working,
)
from hub.store.tables.agents import Agent
from hub.store.tables.people import Organization
from hub.store.transaction import Db


def projects_in_scope(db: Db, actor: Actor, query: TimelineQuery) -> list[str]:
    if query.project_id:
        return [access.visible_project(db, actor, query.project_id).id]
    return [project.id for project in visible_projects(db, actor)]


def get_activity(db: Db, actor: Actor, hub: Hub, query: ActivityQuery) -> Activity:
    project_ids = projects_in_scope(db, actor, query)
    zone = ZoneInfo(query.time_zone or db.get(Organization, actor.org_id).time_zone)
    today, scope = db.now.astimezone(zone).date(), set(project_ids)
    days = [today - timedelta(days=back) for back in reversed(range(query.days))]
    midnights = [_midnight(day, zone) for day in days]
    by_day = hub.service(Tallies).by_day(db, actor.org_id, project_ids, midnights)
    everything = [tally for each in by_day for tally in each]
    serving = {each.id for each in visible_agents(db, actor) if _may_work_in(each, scope)}
    runtimes = [
        each
        for each in visible_runtimes(db, actor)
        if each.approval == "approved" and each.agent_id in serving
    ]
    loads = workforce(db, actor).agents
    if actor.is_admin and not query.project_id:
        spent = {each.id: each.cost_usd for each in loads}
    else:
        spent = hub.service(Spending).on(db, actor.org_id, project_ids)
    working = present.working(db, actor.org_id, project_ids, hub.presence)
    stages, waiting = present.stages(db, actor.org_id, project_ids)
    return Activity(
        time_zone=zone.key,
        runtimes=len(runtimes),
        runtimes_online=sum(each.online for each in runtimes),
        working=working,
        stages=stages,
        waiting=waiting,
        approvals=count_approvals(db, actor, query.project_id and project_ids[0]),
        proposals=present.count_proposals(db, actor.org_id, project_ids),
        ended=endings(everything),
        days=[Day(day=day, **dict(endings(each))) for day, each in zip(days, by_day, strict=True)],
        agents=_busiest(everything, working),
        projects=present.open_work(db, project_ids),
        budgets=[
            AgentSpend.model_validate(dict(each) | {"cost_usd": spent[each.id]})
            for each in loads
            if each.id in serving or spent[each.id]
        ],
    )


def _may_work_in(agent: Agent, project_ids: set[str]) -> bool:
    allowed = profile_of(agent).project_ids
    return not allowed or not project_ids.isdisjoint(allowed)


def _midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def _busiest(tallies: list[Tally], working: list[Working]) -> list[AgentEndings]:
    running = Counter(each.agent_id for each in working)
    by_agent: dict[str, list[Tally]] = defaultdict(list, {agent_id: [] for agent_id in running})
    for tally in tallies:
        by_agent[tally.agent_id].append(tally)
    agents = [
        AgentEndings(
            agent_id=agent_id,
            running=running[agent_id],
            runs=sum(each.runs for each in own),
            seconds=sum(each.seconds for each in own),
            **dict(endings(own)),
        )
        for agent_id, own in by_agent.items()
    ]
    return sorted(agents, key=lambda each: (-each.runs - each.running, each.agent_id))
