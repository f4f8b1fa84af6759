"""An open review, question or proposal follows whoever answers for its task."""

import pytest

from tests.connectors.proposals.desk import Desk
from tests.orchestrators import CLEAN, submitted
from tests.standins.jira import Jira


async def waiting_for(person):
    inbox = await person.get("/inbox")
    return len(inbox["reviews"]), len(inbox["questions"])


async def a_review_and_a_question(org, person):
    reviewed = await submitted(org, accountable_id=person.id)
    asking = await org.running(accountable_id=person.id)
    await org.runtime.under(asking, "ask", to="user", question="Which gate?")
    assert await waiting_for(person) == (1, 1)
    return reviewed["key"], asking["task"]["key"]


async def reassign(org, keys, person):
    for key in keys:
        await org.owner.patch(f"/tasks/{key}", accountable_id=person.id)


async def holder(org, key):
    return (await org.owner.get(f"/tasks/{key}/review"))["holder_id"]


async def test_they_go_along_with_the_task_and_back(org):
    ada, bo = await org.add_person(), await org.add_person()
    keys = await a_review_and_a_question(org, ada)
    for former, person in ((ada, bo), (bo, ada)):
        await reassign(org, keys, person)
        assert (await waiting_for(person), await waiting_for(former)) == ((1, 1), (0, 0))
        assert await holder(org, keys[0]) == person.id
    assert await waiting_for(org.owner) == (0, 0)


@pytest.mark.parametrize("loss", ["deactivated", "viewer", "made private", "removed"])
async def test_the_boards_owner_gets_them_from_someone_who_can_no_longer_act(org, loss):
    ada, bo = await org.add_person(), await org.add_person("admin")
    if loss == "removed":
        await org.owner.post("/projects/OPS/members", person_id=ada.id)
        await org.owner.patch("/projects/OPS", private=True)
    keys = await a_review_and_a_question(org, ada)
    await org.owner.patch(f"/people/{ada.id}", name="Ada")
    assert await waiting_for(org.owner) == (0, 0)

    if loss == "removed":
        await org.owner.delete(f"/projects/OPS/members/{ada.id}")
    elif loss == "made private":
        await org.owner.patch("/projects/OPS", private=True)
    else:
        change = {"role": "viewer"} if loss == "viewer" else {"active": False}
        await org.owner.patch(f"/people/{ada.id}", **change)
    assert await waiting_for(org.owner) == (1, 1) and await holder(org, keys[0]) == org.owner.id
    waiting = (await org.owner.get("/activity"))["waiting"]
    assert [each["id"] for party in waiting for each in party["on"]] == [org.owner.id] * 2
    if loss != "deactivated":
        assert await waiting_for(ada) == (0, 0)

    await org.owner.patch("/projects/OPS", name="Renamed")
    assert len(await org.owner.items("/notifications")) == 2
    await reassign(org, keys, bo)
    assert await waiting_for(bo) == (1, 1) and await holder(org, keys[0]) == bo.id
    assert await waiting_for(org.owner) == (0, 0)


async def test_one_that_the_creator_stood_in_for_goes_along_too(org):
    ada, bo = await org.add_person(), await org.add_person()
    claim = await org.running(accountable_id=ada.id)
    await org.owner.patch(f"/people/{ada.id}", role="viewer")
    await org.runtime.submit(claim, CLEAN)
    await org.owner.patch(f"/people/{ada.id}", role="member")
    assert await holder(org, "OPS-1") == org.owner.id
    await reassign(org, ["OPS-1"], bo)
    assert await waiting_for(bo) == (1, 0) and await holder(org, "OPS-1") == bo.id


async def test_what_was_decided_is_not_asked_again(org):
    ada, bo = await org.add_person(), await org.add_person()
    keys = await a_review_and_a_question(org, ada)
    await ada.post(f"/tasks/{keys[0]}/review", decision="accept")
    await ada.post(f"/tasks/{keys[1]}/answer", body="The north one")
    await reassign(org, keys, bo)
    assert await bo.items("/notifications") == []


async def test_a_proposal_goes_along_too(org):
    ada = await org.add_person()
    with Jira() as jira:
        desk = await Desk.set_up(org, jira, "service_desk")
        proposal = await desk.propose("transition", transition="Done")
    await reassign(org, [proposal["task_id"]], ada)
    assert [each["id"] for each in (await ada.get("/inbox"))["proposals"]] == [proposal["id"]]
    assert (await org.owner.get("/inbox"))["proposals"] == []
    await org.owner.patch(f"/people/{ada.id}", active=False)
    assert len((await org.owner.get("/inbox"))["proposals"]) == 1
