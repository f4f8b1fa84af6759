from hub.chat.slack.guests import MAX_MEMBERS
from tests.chat.conftest import slack_only
from tests.conftest import sqlite_only

pytestmark = sqlite_only


async def test_a_channel_with_a_guest_needs_confirmation(room):
    channel = room.service.add_channel("clients")
    room.service.invite_guest(channel)
    assert "has guests" in (await room.add_mirror(channel, expect=409))["detail"]
    assert "guests" in (await room.add_mirror(channel, confirm=True))["audience"]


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
async def test_joining_holds_nothing_until_there_are_too_many_members_to_check(room, org):
    async def reasons_after_a_join():
        person = room.service.add_person("New", None)
        await room.hear(room.service.say(person, room.channel, "", subtype="channel_join")[1])
        return (await org.owner.items("/projects/OPS/mirrors"))[0]["needs_confirmation"]

    assert await reasons_after_a_join() == []
    for _ in range(MAX_MEMBERS):
        room.service.add_person("Another", None)
    assert "too many members" in (await reasons_after_a_join())[0]
