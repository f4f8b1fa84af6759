from datetime import timedelta
from zoneinfo import ZoneInfo

from tests.conftest import sqlite_only
from tests.orchestrators import automate_review, submitted


async def test_a_review_lease_shows_its_orchestrator_until_a_person_decides(org, owner):
    lead = await automate_review(org)
    await submitted(org)
    claim = await lead.claim()
    assert "Being reviewed · no recent progress" in (await owner.get("/")).text
    await lead.under(claim, "progress", phase="checking_git_and_ci", message="Build 7")
    [tip] = (await owner.get("/?q=gate")).tree.xpath("//*[@role='tooltip']")
    said = " ".join(tip.text_content().split())
    assert said.startswith("Lead on box-") and said.endswith("Build 7")
    assert "Checking Git and CI" in said
    await org.owner.post("/tasks/OPS-1/review", decision="accept")
    assert not (await owner.get("/")).tree.xpath("//*[@role='tooltip']")


@sqlite_only
async def test_a_time_inside_a_sentence_is_in_the_viewers_zone(org, owner, clock):
    resets_at = clock() + timedelta(hours=2)
    claim = await org.running()
    await org.runtime.under(claim, "outage", cause="usage_limit", resets_at=resets_at.isoformat())
    owner.session.cookie_jar.update_cookies({"hub_zone": "Asia%2FTokyo"})
    local = resets_at.astimezone(ZoneInfo("Asia/Tokyo"))
    for path in ("/", "/tasks/OPS-1", "/tasks/OPS-1/route", "/queue", "/inbox"):
        source = (await owner.get(path)).source
        assert f"{local:%H:%M} JST, or" in source and " UTC, or" not in source, path


async def test_the_palette_finds_nothing_of_a_private_project(org, visitor):
    await org.owner.post("/projects", name="Merger plans", key="SEC", private=True)
    await org.task(project_id="SEC", title="Merger")
    await org.task(title="Merge two lists")
    found = (await (await visitor(await org.add_person())).get("/palette?q=merge")).source
    assert "OPS-1" in found and "SEC" not in found


async def test_the_label_menu_lists_each_visible_label_once(org, visitor):
    await org.owner.post("/projects", name="Merger plans", key="SEC", private=True)
    await org.task(project_id="SEC", labels=["merger"])
    await org.task(labels=["ui", "Bug"], priority="high")
    await org.task(labels=["ui"])
    await org.task(labels=["UI", "chore"])
    member = await visitor(await org.add_person())

    async def offered(path):
        page = await member.get(path, headers={"Hub-Menu": "filter-label"})
        return [each.lower() for each in page.tree.xpath("//*[@id='filter-label']/a/span/text()")]

    assert await offered("/?label=chore") == ["any", "bug", "chore", "ui"]
    assert await offered("/projects/OPS?label=ui&priority=high") == ["any", "bug", "ui"]


async def test_a_typed_filter_never_silently_overrules_a_menu(org, owner):
    await org.task(title="Crash", labels=["bug"])
    assert "No task fits" in (await owner.get("/?q=label:bug&label=docs")).text
    agreeing = "/?q=label:BUG+project:operations&label=bug&project_id=OPS"
    assert "Crash" in (await owner.get(agreeing)).text


async def test_a_board_has_the_columns_and_cards_that_its_filters_leave(org, owner):
    await org.task(title="Crash", labels=["bug"])
    await org.task(title="Wording", labels=["docs"], status="backlog")
    await org.task(title="Bare", status="in_progress")

    async def seen(path):
        tree = (await owner.get(path)).tree
        titles = tree.xpath("//*[@data-item]//text()[normalize-space()]")
        return tree.xpath("//@data-column"), sorted(titles)

    two = ["backlog", "todo"]
    assert await seen("/?q=status:todo,backlog") == (two, ["Crash", "Wording"])
    assert await seen("/projects/OPS?q=status:todo,backlog+-label:bug") == (two, ["Wording"])
    assert await seen("/?view=list&q=no:label") == (["in_progress"], ["Bare"])
    assert await seen("/?status=todo&q=-status:todo") == ([], [])
    assert "is not a filter" in (await owner.get("/?filters=crash")).text
