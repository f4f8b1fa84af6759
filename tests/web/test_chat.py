import re

import pytest

from tests.chat.rooms import Room
from tests.conftest import sqlite_only
from tests.standins.slack import SlackStandIn
from tests.standins.teams import TeamsStandIn

pytestmark = sqlite_only


@pytest.fixture
async def room(org):
    with SlackStandIn() as slack:
        yield await Room.open(slack, org)


@pytest.mark.parametrize("stand_in", [SlackStandIn, TeamsStandIn])
async def test_connecting_ends_on_the_address_and_the_app_to_install(owner, stand_in):
    with stand_in() as service:
        new, form = service.connection(), f"/connections/new/{service.kind}"
        typed = {
            f"{part}.{name}": value
            for part in ("config", "secrets")
            for name, value in new[part].items()
        }
        page = await owner.submit(form, form, **typed)
        assert "Finish the setup" in page.text and service.events_path(page.url.name) in page.text
        async with owner.session.get(page.url / "chat/app") as download:
            assert "attachment" in download.headers["Content-Disposition"]


async def test_the_manifest_follows_the_way_events_arrive(owner):
    without_https = await owner.get("/chat/slack-app")
    assert '"socket_mode_enabled": true' in without_https.text
    assert "message.channels" in without_https.text
    [events_api] = without_https.tree.xpath("//a[.='Use Events API']/@href")
    assert '"socket_mode_enabled": false' in (await owner.get(events_api)).text


async def test_a_mirror_is_picked_confirmed_and_removed(room, org, owner, visitor):
    room.service.add_channel("partners", external=True)
    settings = await owner.get("/projects/OPS/settings")
    picker = await owner.get(settings.tree.xpath("//a[contains(., 'Mirror to')]/@href")[0])
    review = await owner.get(picker.tree.xpath("//a[contains(., 'partners')]/@href")[0])
    assert "people in outside organizations" in review.text and "12 members" in review.text
    assert "no channel named" in (await owner.get(f"{picker.url.path}?channel=nowhere")).text
    await owner.submit(review, "/projects/OPS/mirrors", expect=409)
    settings = await owner.submit(review, "/projects/OPS/mirrors", confirm="true")

    mirror = (await org.owner.items("/projects/OPS/mirrors"))[1]
    settings = await owner.submit(settings, f"/mirrors/{mirror['id']}", answers_resume="true")
    assert (await org.owner.items("/projects/OPS/mirrors"))[1]["answers_resume"]
    member = await visitor(await org.add_person())
    assert "outside organizations" in (await member.get("/projects/OPS/settings")).text
    await member.post(f"/mirrors/{mirror['id']}/delete", expect=403)
    assert "outside" not in (await owner.submit(settings, f"/mirrors/{mirror['id']}/delete")).text


async def test_diagnostics_name_a_failure_and_retry_it(room, org, owner):
    room.service.broken_channels.add(room.channel)
    await org.task()
    await room.settle()
    page = await owner.get(room.chat)
    assert "Card for OPS-1 in ops" in page.text and "The channel is archived" in page.text
    room.service.broken_channels.clear()
    await owner.submit(page, f"{room.chat}/retry")
    await room.settle()
    assert "No failures" in (await owner.submit(room.chat, f"{room.chat}/test")).text
    assert len(room.service.roots(room.channel)) == 1


async def test_following_the_bots_link_asks_first_and_can_be_undone(room, org, visitor):
    task, ann = await room.task(), await org.add_person(name="Ann")
    at_home = room.service.add_person("Ann at home", None)
    await room.say("hello", by=at_home, root=task["root"])
    link = re.search(r"/account/chat/link/[\w.-]+", room.service.whispers[0].text)[0]
    browser = await visitor(ann)
    assert "Ann at home" in (await browser.get(link)).text
    assert await ann.items("/chat/accounts") == []
    page = await browser.submit(link, link)
    [account] = await ann.items("/chat/accounts")
    await browser.submit(page, f"/account/chat/{account['id']}/delete")
    assert await ann.items("/chat/accounts") == []


@pytest.mark.parametrize("kind", ["slack", "teams"])
async def test_a_services_own_addresses_are_under_more_settings(owner, kind):
    page = (await owner.get(f"/connections/new/{kind}")).tree
    addresses = "//input[contains(@name, '_url')]"
    assert page.xpath(addresses) == page.xpath(f"//details[not(@open)]{addresses}") != []


async def test_the_bots_link_resumes_the_work_with_the_reply_from_chat(room, org, owner):
    claim = await org.running()
    await org.runtime.under(claim, "ask", question="Which colour?")
    await room.settle()
    root = room.card(claim["task"]).id
    await room.say("Blue", root=root)
    page = await owner.get(re.search(r"/tasks/OPS-1\?resume=[\w-]+", room.texts(root)[-1])[0])
    assert await org.runtime.claim() is None
    await owner.submit(page, "/tasks/OPS-1/answer")
    assert "Blue" in (await org.runtime.claim())["run"]["request"]
