"""Conformance: connecting, choosing channels, and who may read what."""

import io
import json
import zipfile
from urllib.parse import quote

import pytest

from tests.chat.conftest import slack_only, teams_only
from tests.chat.rooms import Room, until
from tests.conftest import sqlite_only
from tests.standins.base import ALWAYS, Delay, Status

pytestmark = sqlite_only


async def test_wrong_credentials_are_named_and_nothing_is_saved(service, org):
    new = service.connection()
    new["secrets"] = dict.fromkeys(new["secrets"], "wrong")
    problem = await org.owner.post("/connections", expect=422, **new)
    assert {"slack": "rejected the token", "teams": "secret is wrong"}[service.kind] in problem[
        "detail"
    ]
    service.stop()
    problem = await org.owner.post("/connections", expect=422, **service.connection())
    assert "can't be reached" in problem["detail"] or "broke" in problem["detail"]
    assert await org.owner.items("/connections") == []


@slack_only
async def test_each_missing_scope_is_named(service, org):
    service.scopes -= {"chat:write", "users:read.email"}
    problem = await org.owner.post("/connections", expect=422, **service.connection())
    assert "chat:write, users:read.email" in problem["detail"]
    service.scopes.add("chat:write")
    room = await Room.open(service, org)
    report = await org.owner.get(f"{room.chat}/diagnostics")
    assert (report["health"], list(report["missing"])) == ("degraded", ["users:read.email"])
    service.scopes.add("users:read.email")
    assert (await org.owner.post(f"{room.chat}/test"))["health"] == "ok"


@teams_only
async def test_a_team_that_withholds_the_right_to_read_is_found_out(room, org):
    room.service.may_read = False
    assert list((await org.owner.post(f"{room.chat}/test"))["missing"]) == [
        "ChannelMessage.Read.Group"
    ]


async def test_the_app_to_install_carries_this_connection(room, org):
    content = await (
        await org.owner.session.get(
            f"{org.owner.url}/api/v1{room.chat}/app",
            headers={"Authorization": f"Bearer {org.owner.token}"},
        )
    ).read()
    if room.service.kind == "slack":
        url = json.loads(content)["settings"]["event_subscriptions"]["request_url"]
        assert url == org.owner.url + room.service.events_path(room.connection["id"])
    else:
        app = json.loads(zipfile.ZipFile(io.BytesIO(content)).read("manifest.json"))
        assert app["bots"][0]["botId"] == room.service.app_id


async def test_a_channel_is_picked_from_the_list_or_by_name_or_link(room, org):
    ids = [room.service.add_channel(name) for name in ("design", "sales")]
    listed = await org.owner.get(f"{room.chat}/channels")
    assert [one["id"] for one in listed["items"]] == [ids[0], room.channel, ids[1]]
    link = {
        "slack": f"https://acme.slack.com/archives/{ids[1]}/p1",
        "teams": f"https://teams.microsoft.com/l/channel/{quote(ids[1])}/Sales?groupId=1",
    }
    picked = [await room.add_mirror(ref) for ref in (" Design ", link[room.service.kind])]
    assert [mirror["channel"] for mirror in picked] == ids
    await room.add_mirror(ids[0], expect=409)
    assert "no channel" in (await room.add_mirror("nowhere", expect=422))["detail"]
    member = await org.add_person()
    await member.post(
        "/projects/OPS/mirrors", connection_id=room.connection["id"], channel=ids[0], expect=403
    )
    assert (
        "can read each task's title" in (await member.items("/projects/OPS/mirrors"))[0]["audience"]
    )


@slack_only
async def test_a_channel_is_found_among_thousands_of_archived_ones_within_the_rate_limit(room):
    for number in range(6000):
        room.service.channels[room.service.add_channel(f"old-{number}")]["is_archived"] = True
    wanted, room.service.limits = room.service.add_channel("design"), True
    assert (await room.add_mirror("design"))["channel"] == wanted


@slack_only
async def test_a_workspace_with_more_channels_than_slack_will_list_can_be_mirrored(room, org):
    ids = [room.service.add_channel(f"team-{number}") for number in range(21_000)]
    room.service.limits = True
    assert len((await org.owner.get(f"{room.chat}/channels"))["items"]) == 4000
    assert (await room.add_mirror("team-4500"))["channel"] == ids[4500]
    assert "link or ID" in (await room.add_mirror("team-20999", expect=422))["detail"]
    assert (await room.add_mirror(ids[-1]))["channel_name"] == "team-20999"


@teams_only
@pytest.mark.parametrize(
    ("action", "event", "stays"),
    [
        ("add-upgrade", None, True),
        ("remove-upgrade", None, False),
        (None, "teamMemberRemoved", False),
        (None, "channelMemberRemoved", True),
    ],
)
async def test_a_team_is_forgotten_only_when_the_bot_leaves_it(room, org, action, event, stays):
    [activity] = room.service.installed()
    activity["action"], activity["channelData"]["eventType"] = action, event
    if event:
        activity |= {"type": "conversationUpdate", "membersRemoved": [activity["recipient"]]}
    await room.hear([activity])
    assert bool((await org.owner.get(f"{room.chat}/channels"))["items"]) == stays


@teams_only
async def test_a_reply_chain_names_the_thread_whatever_the_conversations_id(room):
    task = await room.task()
    _, [activity] = room.service.say(room.olive, room.channel, "in the thread", root=task["root"])
    activity["conversation"]["id"] = "opaque"
    activity["channelData"]["replyChain"] = {"id": task["root"]}
    await room.hear([activity])
    assert await room.bodies(task) == ["in the thread"]


@teams_only
async def test_a_blocked_bot_is_told_apart(room, org):
    blocked = {"errorCode": 209, "message": json.dumps({"subCode": "MessageWritesBlocked"})}
    room.service.inject(Status(403, body=blocked), room.service.posting, times=ALWAYS)
    await org.task()
    await room.settle()
    assert "blocked or removed" in str(await org.owner.get(f"{room.chat}/diagnostics"))


async def test_a_private_project_or_a_shared_channel_needs_confirmation(room, org):
    private = await org.owner.post("/projects", name="Legal", key="LAW", private=True)
    shared = room.service.add_channel("partners", external=True)
    for channel, project, why in ((room.channel, private, "is private"), (shared, None, "outside")):
        problem = await room.add_mirror(channel, project, expect=409)
        assert problem["code"] == "confirmation_required" and why in problem["detail"]
        await room.add_mirror(channel, project, confirm=True)


@slack_only
async def test_a_channel_whose_readers_are_unknown_needs_confirmation(room):
    room.service.scopes.remove("channels:read")
    problem = await room.add_mirror(room.service.add_channel("unseen"), expect=409)
    assert "may not see whether outsiders" in problem["detail"]


@slack_only
@pytest.mark.parametrize(
    "change", ["project turns private", "channel is shared", "an event shows it"]
)
async def test_a_mirror_is_held_when_its_exposure_grows(room, org, change):
    task = await room.task()
    if change == "project turns private":
        await org.owner.patch("/projects/OPS", private=True)
    elif change == "an event shows it":
        room.service.channels[room.channel]["is_ext_shared"] = True
        _, [event] = room.service.say(room.olive, room.channel, "welcome")
        room.service.inject(Delay(0.5), r"conversations\.info")
        await room.deliver([event | {"is_ext_shared_channel": True}])
    else:
        await room.hear(
            [room.service.envelope({"type": "channel_shared", "channel": room.channel})]
        )
    await room.comment(task, "not for them")
    assert "OPS-1" not in await room.ask("mine")
    assert room.texts(task["root"]) == []
    assert (await org.owner.items("/projects/OPS/mirrors"))[0]["needs_confirmation"]
    await org.owner.patch(f"/mirrors/{room.mirror['id']}", confirm=True)
    await room.settle()
    assert len(room.texts(task["root"])) == 1


@pytest.mark.parametrize("removed", ["mirror", "connection"])
async def test_removal_drops_what_was_queued(room, org, removed):
    task = await room.task()
    await room.say("kept", root=task["root"])
    room.service.broken_channels.add(room.channel)
    await room.comment(task, "stuck")
    await room.settle()
    room.service.broken_channels.clear()
    await org.owner.delete(f"/{removed}s/{getattr(room, removed)['id']}")
    await room.comment(task, "later")
    await room.settle()
    assert room.texts(task["root"]) == [] and len(await room.comments(task)) == 3


@slack_only
async def test_diagnostics_tell_of_traffic_and_of_an_uninstalled_app(room, org):
    await room.task()
    await room.hear([room.service.envelope({"type": "app_uninstalled"})])
    report = await org.owner.get(f"{room.chat}/diagnostics")
    assert report["health"] == "down" and report["last_event_at"] and report["last_message_at"]
    secrets = room.service.connection()["secrets"]
    await org.owner.patch(f"/connections/{room.connection['id']}", secrets=secrets)
    assert (await org.owner.get(f"{room.chat}/diagnostics"))["health"] == "ok"


@slack_only
async def test_socket_mode_takes_events_and_catches_up_only_after_a_gap(service, org):
    room = await Room.open(service, org, signing_secret=None, app_token=service.app_token)
    await until(lambda: service.sockets)
    task = await room.task()
    _, [event] = service.say(room.olive, room.channel, "by socket", root=task["root"])
    assert (await room.request(event)).status == 401
    await service.push(event)
    await room.settle()
    assert await room.bodies(task) == ["by socket"]

    service.say(room.olive, room.channel, "never delivered", root=task["root"])
    service.run(service.sockets[0].send_json({"type": "disconnect", "reason": "refresh_requested"}))
    await until(lambda: len(service.sockets) == 2)
    await service.push(event)
    await room.settle()
    assert await room.bodies(task) == ["by socket"]

    await service.cut_socket()

    async def caught_up():
        return await room.bodies(task) == ["by socket", "never delivered"]

    await until(caught_up)
    await org.owner.delete(f"/connections/{room.connection['id']}")
    await until(lambda: service.sockets[-1].closed)


@slack_only
async def test_with_chat_off_nothing_passes_and_cards_are_current_afterwards(room, org):
    task = await room.task()
    await org.owner.patch("/settings", chat_enabled=False)
    await org.task()
    await room.comment(task, "in the hub")
    await org.owner.patch(f"/tasks/{task['id']}", status="done")
    await room.say("in chat", root=task["root"])
    assert "To do" in room.card(task).text
    await org.owner.patch("/settings", chat_enabled=True)
    await room.settle()
    [card] = room.service.roots(room.channel)
    assert "Done" in card.text and room.texts(card.id) == []
    assert await room.bodies(task) == ["in the hub"]
