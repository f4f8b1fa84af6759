"""Each database finds a board's column in its own way, and both must find the same."""

from hub.control_plane.overviews import board_column
from hub.protocol.tasks import TaskQuery


async def test_a_column_merges_the_projects_in_view_latest_first(org):
    await org.owner.post("/projects", name="Yard", key="YRD")
    await org.owner.post("/projects", name="Secret", key="SEC", private=True)
    team = await org.owner.post("/teams", name="Outdoors")
    for key in ("YRD", "SEC"):
        await org.owner.post(f"/teams/{team['id']}/projects", project_id=key)
    for key in ("OPS", "YRD", "SEC") * 2:
        await org.task(project_id=key)
    await org.task(status="backlog")
    await org.owner.patch("/tasks/OPS-1", priority="urgent")
    member = await org.add_person()

    async def column(person=member, skip=0, **filters):
        query = TaskQuery(status="todo", **filters)
        rows, *rest = await org.hub.store.read(
            lambda db: board_column(db, person.actor, query, skip)
        )
        return [task.key for task in rows], *rest

    assert await column() == (["OPS-1", "YRD-2", "OPS-2", "YRD-1"], 4, False)
    assert await column(skip=1, limit=2) == (["YRD-2", "OPS-2"], 4, True)
    assert await column(priority="urgent") == (["OPS-1"], 1, False)
    assert await column(project_id="YRD") == (["YRD-2", "YRD-1"], 2, False)
    assert await column(team_id=team["id"]) == (["YRD-2", "YRD-1"], 2, False)
    assert await column(team_id=team["id"], project_id="OPS") == ([], 0, False)
    assert (await column(org.owner, team_id=team["id"]))[1] == 4
