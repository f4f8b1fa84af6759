import pytest

from tests.conftest import sqlite_only
from tests.web.test_administration import wiki  # noqa: F401

pytestmark = sqlite_only

GOVERNANCE = "/settings/governance"
TEMPLATE, LADDER = "/review-rules/templates/{t}", "/automations/sla-ladder"
# The page, its form, the API's path, a field, and its first, their and my value.
EDITS = [
    (GOVERNANCE, "/settings", "/settings", "lease_seconds", (45, 30, 60)),
    (GOVERNANCE, "/settings", "/settings", "run_limit_usd", (0.1, 12.5, 20)),
    (GOVERNANCE, "/settings", "/settings", "default_budget_usd", (99999999.99, None, 5)),
    ("/agents/{a}", "/agents/{a}/edit", "/agents/{a}", "monthly_budget_usd", (None, 100, 7.25)),
    ("/agents/{a}", "/agents/{a}/edit", "/agents/{a}", "description", ("a\r\nb", "<b>x", "Mine")),
    ("/agents/{a}", "/runtimes/{r}/edit", "/runtimes/{r}", "capacity", (2, 3, 4)),
    ("/projects/OPS/settings", "/projects/OPS/settings", "/projects/OPS", "name", ("A", "B", "C")),
]


async def test_the_later_of_two_edits_to_a_field_is_told_and_may_insist(org, owner):
    for *paths, field, (first, theirs, mine) in EDITS:
        address, action, api = (each.format(a=org.agent["id"], r=org.runtime.id) for each in paths)
        await org.owner.patch(api, **{field: first})
        await owner.submit(address, action, **{field: mine})

        await org.owner.patch(api, **{field: first})
        opened = await owner.get(address)
        await org.owner.patch(api, **{field: theirs})
        told = await owner.submit(opened, action, 409, **{field: mine})
        assert (f"changed this to “{theirs}”" if theirs else "cleared this") in told.text
        assert (await org.owner.patch(api))[field] == theirs

        await owner.submit(told, action, **{field: mine})
        assert (await org.owner.patch(api))[field] == mine


async def test_insisting_keeps_their_edits_to_other_fields(org, owner):
    opened = await owner.get(GOVERNANCE)
    await org.owner.patch("/settings", lease_seconds=30, max_concurrent_runs=3)
    told = await owner.submit(opened, "/settings", 409, lease_seconds=60)
    await owner.submit(told, "/settings", lease_seconds=60)
    assert (await org.owner.get("/settings"))["max_concurrent_runs"] == 3


async def test_after_a_conflict_a_task_can_be_given_its_first_value_back(org, owner):
    task = await org.task(title="First")
    opened = await owner.get("/tasks/OPS-1/edit")
    await org.owner.patch("/tasks/OPS-1", title="Theirs")
    told = await owner.submit(opened, "/tasks/OPS-1/edit", 409, title="Mine")
    await owner.submit(told, "/tasks/OPS-1/edit", title="First")
    assert (await org.fresh(task))["title"] == "First"


async def test_a_connections_settings_are_not_undone_by_a_stale_form(org, owner, wiki):  # noqa: F811
    secrets, token = {"api_token": "good"}, {"secrets.api_token": "good"}
    config = {"site_url": "https://w.test"}
    made = await org.owner.post(
        "/connections", kind="wiki", name="W", config=config, secrets=secrets
    )
    here = f"/connections/{made['id']}"
    opened = await owner.get(here)
    await org.owner.patch(here, config=config | {"region": "eu"}, secrets=secrets)
    mine = {"config.site_url": "https://x.test", **token}
    told = await owner.submit(opened, f"{here}/edit", 409, **mine)
    assert "changed this to “eu”" in told.text
    await owner.submit(told, f"{here}/edit", **mine, **{"config.region": "eu"})
    assert (await org.owner.get(here))["config"] == {"site_url": "https://x.test", "region": "eu"}


async def test_a_folder_renamed_meanwhile_is_not_renamed_silently(org, owner):
    here = f"/files/{(await org.owner.post('/folders', name='Drafts'))['id']}"
    opened = await owner.get(here)
    await org.owner.patch(here, name="Theirs")
    told = await owner.submit(opened, f"{here}/edit", 409, name="Mine")
    await owner.submit(told, f"{here}/edit", name="Mine")
    assert (await org.owner.get(here))["name"] == "Mine"


@pytest.mark.parametrize(
    ("address", "action", "first", "second"),
    [
        ("/agents/{a}/profile", "/agents/{a}/profile", "tools", "workspaces"),
        ("/tasks/OPS-1/route", "/tasks/OPS-1/requirements", "skills", "repository"),
        (TEMPLATE, TEMPLATE, "weight_evidence", "weight_citations"),
        (LADDER, f"{LADDER}/variables", "variables.warn_hours", "variables.admin_hours"),
    ],
)
async def test_a_record_that_is_saved_whole_loses_no_edit(
    org, owner, address, action, first, second
):
    await org.task()
    ids = {"a": org.agent["id"], "t": (await org.owner.post("/review-templates", name="T"))["id"]}
    address, action = address.format(**ids), action.format(**ids)
    opened = await owner.get(address)
    await owner.submit(opened, action, **{first: "31", second: "32"})
    told = await owner.submit(opened, action, 409, **{first: "33"})
    assert "changed this to “31”" in told.text
    await owner.submit(told, action, **{first: "33"})
    saved = (await owner.get(address)).form(action).fields
    assert (saved[first], saved[second]) == ("33", "32")


async def test_a_comment_edited_in_another_tab_is_not_replaced_silently(org, owner):
    await org.task()
    here = f"/comments/{(await org.owner.post('/tasks/OPS-1/comments', body='First'))['id']}"
    opened = await owner.get("/tasks/OPS-1")
    await org.owner.patch(here, body="Second")
    told = await owner.submit(opened, f"{here}/edit", 409, body="Third")
    await owner.submit(told, f"{here}/edit", body="Third")
    assert (await org.owner.items("/tasks/OPS-1/comments"))[0]["body"] == "Third"


async def test_text_that_a_script_overwrote_can_be_copied_back_from_the_history(org, owner):
    await org.task(description="<b>Mine</b>")
    await org.owner.patch("/tasks/OPS-1", description="Theirs", review_instructions="New")
    thread = (await owner.get("/tasks/OPS-1")).tree.get_element_by_id("thread")
    assert thread.xpath(".//details/pre/text()") == ["<b>Mine</b>"]
