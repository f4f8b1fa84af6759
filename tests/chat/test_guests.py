import asyncio

from tests.chat.conftest import slack_only, teams_only
from tests.conftest import sqlite_only
from tests.standins.base import Status
from tests.waiting import until

pytestmark = sqlite_only


async def assert_a_guests_joining_holds(room, org, task):
    await room.deliver(room.service.invite_guest(room.channel))
    await room.comment(task, "not for them")
    await room.settle()
    assert room.texts(task["root"]) == []
    await org.owner.patch(f"/mirrors/{room.mirror['id']}", confirm=True)
    await room.settle()
    assert len(room.texts(task["root"])) == 1


async def test_a_channel_with_a_guest_needs_confirmation(room):
    channel = room.service.add_channel("clients")
    room.service.invite_guest(channel)
    assert "has guests" in (await room.add_mirror(channel, expect=409))["detail"]
    assert "outside" in (await room.add_mirror(channel, confirm=True))["audience"]


async def test_a_guest_who_joins_later_reads_nothing_new_until_an_admin_confirms(room, org):
    await assert_a_guests_joining_holds(room, org, await room.task())


@slack_only
async def test_a_guest_is_seen_among_thousands_of_members(room):
    for _ in range(2_500):
        room.service.add_person("Another", None)
    clients, staff = room.service.add_channel("clients"), room.service.add_channel("staff")
    room.service.invite_guest(clients)
    assert "has guests" in (await room.add_mirror(clients, expect=409))["detail"]
    assert (await room.add_mirror(staff))["needs_confirmation"] == []


@slack_only
async def test_a_channel_whose_members_may_not_be_seen_needs_confirmation(room):
    room.service.add_person("Another", None)
    room.service.scopes.remove("users:read")
    refusal = await room.add_mirror(room.service.add_channel("all"), expect=409)
    assert "may not see whether outsiders" in refusal["detail"]


@slack_only
async def test_a_join_that_may_not_be_looked_into_holds_the_mirror(room, org):
    task = await room.task()
    room.service.scopes.remove("users:read")
    await assert_a_guests_joining_holds(room, org, task)


@teams_only
async def test_a_roster_that_is_refused_or_has_no_end_needs_confirmation(room):
    channel = room.service.add_channel("all")
    room.service.inject(Status(403), "pagedmembers")
    assert "may not see whether" in (await room.add_mirror(channel, expect=409))["detail"]
    room.service.page_size = 1
    for _ in range(130):
        room.service.add_person("Another", None)
    assert "may not see whether" in (await room.add_mirror(channel, expect=409))["detail"]


@teams_only
async def test_a_join_whose_roster_is_refused_holds_the_mirror(room, org):
    task = await room.task()
    room.service.inject(Status(403), "pagedmembers", times=100)
    await assert_a_guests_joining_holds(room, org, task)


@slack_only
async def test_one_list_of_people_serves_channels_that_are_looked_up_together(room):
    for _ in range(200):
        room.service.add_person("Another", None)
    await asyncio.gather(*(room.add_mirror(room.service.add_channel(name)) for name in "abc"))
    assert len(room.service.seen("users.list")) == 1


async def test_a_guest_who_joins_during_a_slow_read_back_is_not_sent_that_message(
    room, monkeypatch
):
    monkeypatch.setattr("hub.chat.outbound.once.SLOW_READ_SECONDS", 1)
    task = await room.task()
    room.service.page_size = 2
    for number in range(3):
        await room.comment(task, f"earlier {number}")
    await room.settle()
    room.service.inject(Status(500), room.service.posting)
    room.service.inject(Status(429, retry_after=3), room.service.reading, skip=1)
    await room.comment(task, "not for them")
    await until(lambda: len(room.service.seen(room.service.reading)) > 1)
    await room.deliver(room.service.invite_guest(room.channel))
    await room.settle()
    assert len(room.texts(task["root"])) == 3
