from tests.conftest import sqlite_only
from tests.orchestrators import CLEAN, automate_review, evidence, orchestrator, submitted

pytestmark = sqlite_only


async def test_the_task_page_shows_the_holder_and_the_failed_claim_before_the_decision(org, owner):
    lead = await automate_review(org)
    lie = CLEAN.replace("all pass", "all pass `<b>`")
    task = await submitted(org, lie, evidence(exit_code=2))
    await lead.under(await lead.claim(), "review", decision="return", feedback="Mend the test")
    await org.runtime.submit(await org.runtime.claim(), lie, evidence=evidence(exit_code=2))
    claim = await lead.claim()

    page = await owner.get("/tasks/OPS-1")
    holder = " ".join(" ".join(page.tree.xpath("//*[@id='review-holder']//text()")).split())
    for words in ("Held by Lead", "Runtime box-", "Attempt 2", "Returns 1 of 3", "Mend the test"):
        assert words in holder
    [assessment] = page.tree.xpath("//*[starts-with(@id, 'assessment-')]")
    assert assessment.xpath(".//li[@class='failed']//span/text()") == [
        "Not met: Checks pass",
        "Not met: Claimed tests match the checks",
    ]
    assert not assessment.xpath(".//b") and assessment.xpath("following-sibling::form")

    page = await owner.submit(page, "/tasks/OPS-1/review", decision="accept")
    assert "assessment at the decision" in page.text
    await lead.under(claim, "review", decision="return", expect=409)
    assert "Grade F" in (await owner.get(f"/submissions/{task['submission_id']}")).text


async def test_an_escalated_task_says_why_and_offers_the_decision(org, owner):
    lead = await automate_review(org, max_returns=0)
    await submitted(org, "Done")
    await lead.under(await lead.claim(), "review", decision="return")
    page = await owner.get("/tasks/OPS-1")
    assert "falls short" in page.text and "escalated the review" in page.text
    assert page.forms("/tasks/OPS-1/review") and not page.forms("/tasks/OPS-1/stop")


async def test_an_admin_writes_each_kind_of_rule(org, owner):
    for kind, api, typed, saved in [
        ("templates", "/review-templates", {"labels": "a, b"}, {"labels": ["a", "b"]}),
        ("areas", "/documentation-areas", {"paths": "src/", "docs": "x.md"}, {"paths": ["src"]}),
        ("rule-sets", "/rule-sets", {"stop": "never"}, {"stop": "never", "may_accept": True}),
    ]:
        new = f"/review-rules/{kind}/new"
        assert "<i>One" in (await owner.submit(new, new, name="<i>One", **typed)).text
        [row] = await org.owner.items(api)
        assert row | saved == row
        path = f"/review-rules/{kind}/{row['id']}"
        await owner.submit(path, path, name="Two")
        assert await org.owner.items(api) == [row | {"name": "Two"}]
        await owner.submit(path, f"{path}/delete")
        assert await org.owner.items(api) == []
    new = "/review-rules/templates/new"
    refused = await owner.submit(new, new, 422, name="Lax", weight_tests_claim=0)
    assert "can't be turned off" in refused.text


async def test_orchestrators_are_chosen_on_their_pages(org, owner):
    agent, _ = await orchestrator(org)
    rule_set = await org.owner.post("/rule-sets", name="Careful", may_accept=False)
    settings, action = "/projects/OPS/settings", "/projects/OPS/review"
    await owner.submit(settings, action, 422, automated="true")
    await owner.submit(settings, action, automated="true", orchestrator_id=agent["id"])
    assert await org.owner.get(action) == {"automated": True, "orchestrator_id": agent["id"]}
    path = f"/agents/{agent['id']}"
    page = await owner.submit(path, f"{path}/rule-set", rule_set_id=rule_set["id"])
    assert "Leaves accepting to people" in page.text
    assert "--executor reviewer" in (await owner.submit(path, f"{path}/runtimes", name="a")).text
    for chosen in (agent["id"], None):
        await owner.submit("/account", "/account/orchestrator", agent_id=chosen or "")
        assert await org.owner.get(f"/people/{org.owner.id}/orchestrator") == {"agent_id": chosen}
