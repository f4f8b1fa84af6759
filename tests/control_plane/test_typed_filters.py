"""Typed filters against a plain reading of what they say."""

import random
from functools import partial

import pytest

from hub.control_plane.overviews import board_column
from hub.protocol.tasks import TaskQuery

VALUES = {
    "status": ["backlog", "todo", "cancelled"],
    "priority": ["low", "high", "urgent"],
    "label": ["bug", "needs design", "a,b", "100%"],
    "project": ["OPS", "WEB"],
    "agent": ["builder", "second"],
}


async def make_tasks(org, dice):
    """Each task's key, with what it has of each filter."""
    await org.owner.post("/projects", name="Website", key="WEB")
    second = await org.owner.post("/agents", name="Second", handle="second")
    agent_ids, tasks = {"builder": org.agent["id"], "second": second["id"]}, {}
    for _ in range(30):
        its = {name: [dice.choice(values)] for name, values in VALUES.items()}
        its["label"] = dice.sample(VALUES["label"], dice.randrange(3))
        if its["status"] != ["backlog"]:
            its["agent"] = []
        task = await org.task(
            title="Gate",
            project_id=its["project"][0],
            priority=its["priority"][0],
            labels=its["label"],
            status="backlog",
            agent_id=agent_ids[its["agent"][0]] if its["agent"] else None,
        )
        await org.owner.patch(f"/tasks/{task['id']}", status=its["status"][0])
        tasks[task["key"]] = its
    return tasks


def clause(dice, name):
    """What is typed, and which tasks it means."""
    sign = dice.choice(["", "-"])
    if name in ("label", "agent") and dice.random() < 0.3:
        return f"{sign}no:{name}", lambda its: bool(its[name]) == bool(sign)
    values = dice.sample(VALUES[name], dice.choice([1, 2]))
    gap = dice.choice(["", " "])
    spelled = f",{gap}".join(each.upper() if each.isalpha() else f'"{each}"' for each in values)
    typed = f"{sign}{name}:{gap}{spelled}"
    return typed, lambda its: set(values).isdisjoint(its[name]) == bool(sign)


async def test_lists_and_searches_give_the_tasks_that_the_filters_mean(org):
    dice, found_some = random.Random(8), 0
    tasks = await make_tasks(org, dice)
    for _ in range(60):
        clauses = [clause(dice, name) for name in dice.sample([*VALUES, "label"], 2)]
        typed = " ".join(text for text, _ in clauses)
        meant = {key for key, its in tasks.items() if all(fits(its) for _, fits in clauses)}
        listed = await org.owner.items("/tasks", filters=typed)
        searched = await org.owner.items("/tasks/search", q=f"gate {typed}")
        assert {e["key"] for e in listed} == {e["task"]["key"] for e in searched} == meant, typed
        found_some += bool(meant)
    assert found_some > 30


async def test_a_closed_column_has_the_tasks_that_the_list_has(org, hub):
    dice, found_some = random.Random(9), 0
    await make_tasks(org, dice)
    closed = await org.owner.items("/tasks", status="cancelled")
    archived = next(each for each in closed if each["labels"])
    await org.owner.post(f"/tasks/{archived['id']}/archive")
    await org.owner.patch("/projects/WEB", private=True)
    viewers = [org.owner, await org.add_person()]
    for _ in range(80):
        viewer, name = dice.choice(viewers), dice.choice(["label", "label", "priority"])
        asked = {"status": "cancelled", "filters": clause(dice, name)[0]}
        asked |= dice.choice([{}, {"label": dice.choice(VALUES["label"])}, {"project_id": "OPS"}])
        listed = {each["key"] for each in await viewer.items("/tasks", **asked)}
        read = partial(board_column, actor=viewer.actor, query=TaskQuery(**asked), skip=0)
        tasks, count, _ = await hub.store.read(read)
        assert ({each.key for each in tasks}, count) == (listed, len(listed)), asked
        found_some += bool(listed)
    assert found_some > 30


async def test_a_typed_filter_narrows_a_parameter_and_never_replaces_it(org):
    await org.task(title="Gate", labels=["bug"])
    await org.task(title="Gate", labels=["bug", "ui"], priority="high")

    async def found(**query):
        return [each["task"]["key"] for each in await org.owner.items("/tasks/search", **query)]

    assert await found(q="gate label:bug", label="ui") == ["OPS-2"]
    assert await found(q="gate priority:high", priority="medium") == []
    assert await found(q='gate -label:"ui', filters="label:bug,") == ["OPS-1"]


async def test_a_half_typed_filter_takes_nothing_from_the_next(org):
    await org.task(labels=["bug"])
    await org.owner.patch(f"/tasks/{(await org.task(labels=['bug']))['id']}", status="cancelled")
    await org.owner.post("/tasks/OPS-2/archive")
    for typed, key in (("label:bug,  -status:done", "OPS-1"), ("label:  archived:yes", "OPS-2")):
        assert [each["key"] for each in await org.owner.items("/tasks", filters=typed)] == [key]


async def test_a_hidden_project_is_not_named_or_reached(org):
    await org.owner.post("/projects", name="Merger", key="SEC", private=True)
    await org.task(project_id="SEC")
    member = await org.add_person()
    assert await member.items("/tasks", filters="-project:OPS") == []
    refused = await member.get("/tasks", filters="project:OPS,merger", expect=422)
    assert refused["detail"].endswith("matches nothing. Choose from: OPS.")


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ("gate", "is not a filter"),
        ("no:owner", "Choose from: agent, label"),
        ("no:agent,label", "takes one value"),
        ("no:agent agent:builder", "No task fits both"),
        ("status:todo,-done", "minus in front"),
        ("label:-bug", "minus in front"),
        ("label:" + ",".join(map(str, range(21))), "at most 20 values"),
    ],
)
async def test_a_faulty_filter_is_refused_with_its_cause(org, typed, problem):
    assert problem in (await org.owner.get("/tasks", filters=typed, expect=422))["detail"]
