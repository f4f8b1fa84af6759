"""A page reads many agents' gates at once, and must be told what a claim would be."""

from hub.control_plane.routing.gates import Need
from hub.control_plane.runs.admission import Gate, Gates
from tests.control_plane.routing.helpers import hire
from tests.hosts import say_hello


async def test_gates_read_together_say_what_each_says_alone(org):
    busy, away = await hire(org, "busy", capacity=1), await hire(org, "away", online=False)
    spent, mixed = await hire(org, "spent"), await hire(org, "mixed", capacity=1)
    guarded, revoked = await org.add_runtime(mixed.agent), await org.add_runtime(busy.agent)
    await say_hello(guarded)
    await org.owner.post(f"/runtimes/{revoked.id}/revoke")
    await org.owner.patch(f"/agents/{spent.agent['id']}", monthly_budget_runs=1)
    for runtime in (busy, spent, mixed):
        await org.task(agent_id=runtime.agent["id"])
        await runtime.claim()
    free = await hire(org, "free")
    agent_ids = [each.agent["id"] for each in (busy, away, spent, mixed, free)]
    runtime_ids = [None, *(each.id for each in (busy, away, spent, mixed, free, guarded, revoked))]

    def ask(db):
        need, gates, codes = Need("work", org.project["id"], None), Gates(db, agent_ids), set()
        for agent_id in agent_ids:
            for runtime_id in runtime_ids:
                said = gates.of(agent_id, runtime_id).admit(need)
                assert said == Gate(db, agent_id, runtime_id).admit(need)
                codes.add(getattr(said, "code", "admitted"))
        return codes

    assert await org.hub.store.read(ask) == {
        *("admitted", "runtime_full", "runtime_offline", "budget_spent"),
        *("workspace_not_approved", "pinned_runtime_revoked"),
    }
