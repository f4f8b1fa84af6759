from hub.chat.slack.guests import MAX_MEMBERS
from tests.chat.conftest import slack_only
from tests.conftest import sqlite_only

pytestmark = sqlite_only


async def test_a_channel_with_a_guest_needs_confirmation(room):
    channel = room.service.add_channel("clients")
    room.service.invite_guest(channel)
    assert "has guests" in (await room.add_mirror(channel, expect=409))["detail"]
    assert "outside" in (await room.add_mirror(channel, confirm=True))["audience"]


async def test_a_guest_who_joins_later_reads_nothing_new_until_an_admin_confirms(room, org):
    task = await room.task()
    await room.deliver(room.service.invite_guest(room.channel))
    await room.comment(task, "not for them")
    await room.settle()
    assert room.texts(task["root"]) == []
    await org.owner.patch(f"/mirrors/{room.mirror['id']}", confirm=True)
    await room.settle()
    assert len(room.texts(task["root"])) == 1


@slack_only
async def test_a_large_channel_without_guests_needs_no_confirmation(room):
    for _ in range(MAX_MEMBERS + 1):
        room.service.add_person("Another", None)
    assert (await room.add_mirror(room.service.add_channel("all")))["needs_confirmation"] == []
