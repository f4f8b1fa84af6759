"""The audit log, as someone who asks who could do what reads it."""

import re
from pathlib import Path

import hub
from hub.web.pages.organization import AUDIT_SUBJECTS


async def gists(owner, search):
    return (await owner.get(f"/audit?{search}")).tree.xpath("//tbody//summary/text()")


async def test_changes_of_access_are_shown_and_found_by_name(org, owner):
    hana = await org.add_person(name="Hana Østby")
    await org.owner.post("/projects/OPS/members", person_id=hana.id)
    await org.owner.patch("/projects/OPS", board_owner_id=hana.id)
    await org.owner.delete(f"/projects/OPS/members/{hana.id}")
    team = await org.owner.post("/teams", name="Product")
    await org.owner.post(f"/teams/{team['id']}/members", person_id=hana.id)

    removed, new_owner, added = await gists(owner, "q=østby+operations")
    assert removed == "project: Operations · person: Hana Østby"
    assert "board owner: from: " in new_owner and new_owner.endswith("to: Hana Østby")
    assert added == f"{removed} · role: member"
    assert await gists(owner, "q=hana+team") == ["team: Product · person: Hana Østby"]
    exported = await org.owner.send("GET", "/exports/audit?format=csv&kind=project.member_removed")
    assert f"Hana Østby ({hana.id})" in await exported.text()


async def test_a_whole_key_finds_one_task(org):
    for _ in range(10):
        await org.task()
    await org.owner.delete("/tasks/OPS-10")
    assert len({each["task_id"] for each in await org.owner.items("/audit", q="ops-1")}) == 1
    assert len(await org.owner.items("/audit", q="ops-", kind="task.created")) == 10


async def test_a_search_that_is_refused_stays_in_its_field(owner):
    page = await owner.get("/audit?q=a+b+c+d+e+f+g+h+i")
    assert "at most 8 words" in page.text
    assert page.tree.xpath("//*[@id='audit-q']/@value") == ["a b c d e f g h i"]


def test_the_menu_has_every_subject_that_is_recorded():
    source = "".join(each.read_text() for each in Path(hub.__file__).parent.rglob("*.py"))
    recorded = set(re.findall(r'record\(\s*tx,\s*[\w.()]+,\s*f?"(\w+)\.', source))
    assert len(recorded) > 25 and recorded <= set(AUDIT_SUBJECTS)
