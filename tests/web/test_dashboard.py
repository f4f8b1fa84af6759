import pytest

from hub.web import charts
from tests.conftest import sqlite_only
from tests.orchestrators import WITH_A_CAVEAT, submitted


@pytest.mark.parametrize(
    ("most", "top"), [(0, 2), (2, 2), (3, 4), (17, 20), (101, 120), (999, 1000)]
)
def test_an_axis_ends_on_a_round_number(most, top):
    assert charts.axis_top(most) == top


@sqlite_only
async def test_charts_draw_what_their_tables_say(org, owner):
    await org.owner.patch(f"/agents/{org.agent['id']}", monthly_budget_usd=40)
    await org.runtime.submit(await org.running(), WITH_A_CAVEAT, cost_usd=10)
    await submitted(org)
    await submitted(org)
    await org.owner.post("/tasks/OPS-2/review", decision="accept")
    tree = (await owner.get("/dashboard/activity?days=7")).tree

    assert tree.xpath("//*[@id='outcomes']//tbody/tr[1]/td/text()")[1:] == ["2", "1", "0"]
    pieces = tree.xpath("//*[@id='outcomes']//rect[contains(@class, 'piece')]")
    assert [(e.get("y"), e.get("height")) for e in pieces] == [("50.0%", "50.0%"), ("25.0%",) * 2]
    assert tree.xpath("//*[@id='quality']//circle/@cy") == ["0.0%"]
    assert tree.xpath("//*[@id='spend']//rect/@width") == ["25.0%"]


@sqlite_only
async def test_each_empty_chart_offers_a_first_step(owner):
    tree = (await owner.get("/dashboard/activity")).tree
    for chart in ("state", "outcomes", "decisions", "quality", "active", "timeline"):
        [first_step] = tree.xpath(f"//*[@id='{chart}']//*[@class='quiet-empty']/a/@href")
        await owner.get(first_step)


async def test_reviewing_starts_in_the_project_shown_and_a_leaver_is_marked(org, owner):
    ada = await org.add_person(name="Ada")
    await org.owner.post("/projects", name="Website", key="WEB")
    await org.in_review()
    await org.in_review(project_id="WEB", accountable_id=ada.id)
    failing = await org.running(project_id="WEB", accountable_id=ada.id)
    await org.runtime.under(failing, "fail", reason="No disk")
    await org.owner.patch(f"/people/{ada.id}", active=False)
    page = await owner.get("/dashboard?project_id=WEB")
    assert "Ada (deactivated)" in page.text
    [start] = page.tree.xpath("//a[text()='Start reviewing']/@href")
    assert "WEB-1" in (await owner.get(start)).tree.findtext(".//title")
