"""Slack's events and stored messages, read as happenings."""

from typing import Any

from hub.chat.platform import ChannelChanged, Happening, Heard, MaybeShared, Uninstalled

Json = dict[str, Any]

HUMAN_SUBTYPES = {None, "", "thread_broadcast", "file_share", "me_message"}
JOINS = {"channel_join", "group_join"}


def happenings(envelope: Json, bot_user_id: str) -> list[Happening]:
    event = envelope["event"]
    match event["type"]:
        case "message" | "app_mention":
            found: list[Happening] = []
            if envelope.get("is_ext_shared_channel") or event.get("subtype") in JOINS:
                found.append(MaybeShared(event["channel"]))
            heard = _message_event(event, bot_user_id)
            return [*found, heard] if heard else found
        case "member_joined_channel":
            return [MaybeShared(event["channel"])]
        case "channel_shared":
            return [ChannelChanged(event["channel"], now_external=True)]
        case "channel_id_changed":
            return [ChannelChanged(event["old_channel_id"], new_id=event["new_channel_id"])]
        case "app_uninstalled":
            return [Uninstalled("The app was uninstalled from the workspace.")]
        case "tokens_revoked" if bot_user_id in (event["tokens"].get("bot") or []):
            return [Uninstalled("The bot token was revoked in Slack.")]
    return []


def _message_event(event: Json, bot_user_id: str) -> Heard | None:
    channel, subtype = event["channel"], event.get("subtype")
    before = event.get("previous_message") or {}
    if subtype == "message_deleted":
        return _deletion(channel, event["deleted_ts"], before, event)
    if subtype != "message_changed":
        return heard_from(channel, event, bot_user_id)
    message = event["message"]
    # A deleted root that has replies stays behind as a tombstone.
    if message.get("subtype") == "tombstone":
        return _deletion(channel, message["ts"], before, event)
    # Link previews and reply counts arrive as edits too.
    if before and _content(before) == _content(message):
        return None
    changed_at = event.get("event_ts") or event.get("ts")
    return heard_from(channel, message, bot_user_id, changed_at)


def _deletion(channel: str, ts: str, before: Json, event: Json) -> Heard:
    revision = float(event.get("event_ts") or event.get("ts") or ts)
    root = before.get("thread_ts") or event.get("thread_ts") or ts
    return Heard(channel, root, ts, before.get("user") or "", revision, deleted=True)


def heard_from(
    channel: str, message: Json, bot_user_id: str, changed_at: str | None = None
) -> Heard | None:
    """The message, if a person wrote it."""
    user, ts = message.get("user"), message["ts"]
    is_human = user and user != bot_user_id and not message.get("bot_id")
    if not is_human or message.get("subtype") not in HUMAN_SUBTYPES:
        return None
    return Heard(
        channel=channel,
        root=message.get("thread_ts") or ts,
        id=ts,
        user=str(user),
        revision=float(changed_at or (message.get("edited") or {}).get("ts") or ts),
        direct=channel.startswith("D"),
        mentions_bot=any(f"<@{bot_user_id}{end}" in (message.get("text") or "") for end in ">|"),
        content=_content(message),
    )


def _content(message: Json) -> Json:
    return {
        "text": message.get("text") or "",
        "rich_text": [
            element
            for block in message.get("blocks") or []
            if block.get("type") == "rich_text"
            for element in block["elements"]
        ],
        "files": [
            {"name": file.get("name") or file.get("title") or "file", "url": file.get("permalink")}
            for file in message.get("files") or []
            if file.get("mode") != "tombstone"
        ],
    }
