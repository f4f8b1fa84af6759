import pytest

from hub.control_plane.actors import system
from hub.control_plane.tasks.comments import post_comment
from hub.control_plane.tasks.editing import create_task
from hub.control_plane.tasks.text_index import RECENT_TEXTS
from hub.protocol.tasks import NewTask
from hub.store.tables.tasks import Task
from tests.clients import Org
from tests.conftest import sqlite_only


async def found(api, q, **query):
    return [hit["task"]["key"] for hit in await api.items("/tasks/search", q=q, **query)]


async def test_words_are_found_in_keys_titles_descriptions_and_comments(org):
    await org.task(title="Refund webhooks", description="See src/billing/retry_policy.py")
    await org.task(title="Refunded twice")
    await org.task(title="Checkout", description="A refund is due at the Écluse café")
    await org.task(title="Unrelated")
    await org.task(title="Q&A", description="w" * 300)
    comment = await org.owner.post("/tasks/OPS-4/comments", body="Is the **refund** late?")

    assert await found(org.owner, "REFUND") == ["OPS-1", "OPS-2", "OPS-4", "OPS-3"]
    assert set(await found(org.owner, "refunds")) == {"OPS-1", "OPS-2", "OPS-3", "OPS-4"}
    for text, keys in {
        "refu webh": ["OPS-1"],
        "refund billing": ["OPS-1"],
        "retry_policy.py": ["OPS-1"],
        "ecluse CAFÉ": ["OPS-3"],
        '"refund is due"': ["OPS-3"],
        '"due refund"': [],
        '"refu"': [],
        "ops-3": ["OPS-3"],
        "w" * 300: ["OPS-5"],
        "%*(\"'\\:&|!": [],
        "title: NOT checkout OR": [],
    }.items():
        assert await found(org.owner, text) == keys, text
        assert [each["key"] for each in await org.owner.items("/tasks", q=text)] == keys, text
    [hit] = await org.owner.items("/tasks/search", q="late")
    assert (hit["comment_id"], hit["snippet"]) == (comment["id"], "Is the **refund** late?")


@pytest.mark.parametrize("between", ["comments", "tasks"])
async def test_old_and_recent_texts_come_in_one_order(org, hub, between):
    async def write_some():
        return [
            await org.task(title="Refund webhooks"),
            await org.task(title="Refunded twice", status="backlog"),
            await org.task(title="Checkout", description="A refund is due"),
        ]

    def chatter(tx):
        task = tx.lock(Task, busy["id"])
        for _ in range(RECENT_TEXTS):
            if between == "comments":
                post_comment(tx, system(task.org_id), task, "Noted")
            else:
                create_task(tx, org.owner.actor, NewTask(project_id="OPS", title="Noted"))

    old = await write_some()
    busy = await org.task(title="Busy")
    await hub.store.write(chatter)
    recent = await write_some()

    keys = [task["key"] for pair in zip(recent, old, strict=True) for task in pair]
    assert await found(org.owner, "refund") == keys
    assert await found(org.owner, "refund status:todo") == keys[:2] + keys[4:]
    assert await found(org.owner, '"refund webhooks"') == keys[:2]


async def test_korean_and_japanese_are_found_inside_longer_words(org):
    await org.task(title="결제화면에서 API를 고치기")
    await org.task(description="東京のお客様から報告がありました")
    await org.owner.post("/tasks/OPS-2/comments", body="환불이 늦습니다")
    for text, key in [("화면", 1), ("api", 1), ("東京", 2), ("客", 2), ("お客様", 2), ("환불", 2)]:
        assert await found(org.owner, text) == [f"OPS-{key}"], text
    assert await found(org.owner, "京都") == []
    assert await found(org.owner, "東京 status:todo") == ["OPS-2"]


async def test_the_index_follows_edits_deletions_and_the_archive(org):
    await org.task(title="Café rota", description="apples")
    comment = await org.owner.post("/tasks/OPS-1/comments", body="東京 pears")
    await org.owner.patch("/tasks/OPS-1", title="Kitchen rota")
    await org.owner.patch(f"/comments/{comment['id']}", body="plüms")
    assert [await found(org.owner, each) for each in ("cafe", "pears", "東京")] == [[], [], []]
    assert await found(org.owner, "kitchen apples") == await found(org.owner, "plums") == ["OPS-1"]

    await org.owner.delete(f"/comments/{comment['id']}")
    await org.owner.patch("/tasks/OPS-1", status="done", description="서울")
    await org.owner.post("/tasks/OPS-1/archive")
    assert await found(org.owner, "plums") == await found(org.owner, "apples") == []
    assert (
        await found(org.owner, "서울") == await found(org.owner, "rota archived:yes") == ["OPS-1"]
    )
    assert await found(org.owner, "rota archived:no") == []


async def test_only_visible_projects_are_searched(hub, session, org):
    await org.owner.post("/projects", name="Secret", key="SEC", private=True)
    await org.task(project_id="SEC", title="Merger")
    await org.owner.post("/tasks/SEC-1/comments", body="merger")
    await org.task(title="Merger of two lists")
    member, rival = await org.add_person(), await Org.found(hub, session, "Rival")
    assert await found(member, "merger") == ["OPS-1"]
    assert await found(rival.owner, "merger") == await rival.owner.items("/tasks", q="merger") == []
    await member.get("/tasks/search", 404, q="merger", project_id="SEC")
    refusal = await member.get("/tasks/search", 422, q="merger project:sec")
    assert refusal["detail"].endswith("Choose from: OPS.")


@sqlite_only
async def test_pages_hold_each_task_once_however_long_its_thread(org):
    for _ in range(5):
        await org.task(title="Plain", description="needle")
    for _ in range(30):
        await org.owner.post("/tasks/OPS-2/comments", body="needle")
    keys, cursor = [], ""
    while cursor is not None:
        page = await org.owner.get("/tasks/search", q="needle", limit=2, cursor=cursor)
        keys, cursor = keys + [hit["task"]["key"] for hit in page["items"]], page["next"]
    assert keys == ["OPS-2", "OPS-5", "OPS-4", "OPS-3", "OPS-1"]


@sqlite_only
async def test_filters_can_be_typed(org):
    ada = await org.add_person(name="Ada Lovelace")
    await org.task(title="Gate one", priority="high", labels=["needs design"])
    await org.task(title="Gate two", status="backlog", agent_id=org.agent["id"])
    await org.task(title="Gate status:odd", status="in_progress", accountable_id=ada.id)
    for text, keys in {
        "gate assignee:@me Status:To-do": ["OPS-1"],
        'gate label:"Needs Design" priority:hi project:operations': ["OPS-1"],
        "agent:@builder gate": ["OPS-2"],
        "gate status:progress accountable:ada": ["OPS-3"],
        '"gate status:odd"': ["OPS-3"],
        "two status:": ["OPS-2"],
    }.items():
        assert await found(org.owner, text) == keys, text
    for text, why in {
        "gate status:in": "could be several. Choose from: In progress, In review.",
        "gate agent:nobody": "matches nothing. Choose from: Builder.",
        "gate priority:high priority:low": "put a comma between them",
        "status:todo": "at least one word",
    }.items():
        assert why in (await org.owner.get("/tasks/search", 422, q=text))["detail"]


async def test_the_longest_text_of_distinct_words_can_still_be_saved(org):
    text = "".join(chr(0x20000 + (n * n // 7 + n) % 42_000) for n in range(100_000))
    await org.task(description=text)
    assert await found(org.owner, text[10:14]) == ["OPS-1"]
