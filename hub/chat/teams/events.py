"""Teams activities, and messages read from Microsoft Graph, as happenings."""

from datetime import datetime
from typing import Any

from hub.chat.platform import Happening, Heard, Learned, MaybeShared

Json = dict[str, Any]

FILE_TYPES = {"reference", "application/vnd.microsoft.teams.file.download.info"}
TEAM_FACT = "team:"
REMOVALS = ("remove", "remove-upgrade")


def tenant_of(activity: Json) -> str:
    tenant = (activity.get("channelData") or {}).get("tenant") or {}
    return str(tenant.get("id") or activity["conversation"].get("tenantId") or "").lower()


def happenings(activity: Json, facts: Json) -> list[Happening]:
    found: list[Happening] = []
    news = {key: value for key, value in _facts(activity).items() if facts.get(key) != value}
    if news:
        found.append(Learned(news))
    if activity.get("membersAdded") and (activity.get("channelData") or {}).get("team"):
        found.append(MaybeShared(None))  # A guest joins a team, and so all its standard channels.
    if heard := _heard(activity):
        found.append(heard)
    return found


def _facts(activity: Json) -> Json:
    """A bot can't list its teams, so it remembers each that it hears from."""
    data = activity.get("channelData") or {}
    facts = {"service_url": activity["serviceUrl"]}
    if team_id := (data.get("team") or {}).get("id") or data.get("teamsTeamId"):
        removed = [member.get("id") for member in activity.get("membersRemoved") or []]
        # The app is added to each private or shared channel, and can leave just that one.
        of_the_team = data.get("eventType") != "channelMemberRemoved"
        has_left = (
            (of_the_team and activity["recipient"]["id"] in removed)
            or data.get("eventType") == "teamDeleted"
            or (activity["type"] == "installationUpdate" and activity.get("action") in REMOVALS)
        )
        facts[TEAM_FACT + team_id] = not has_left
    return facts


def _heard(activity: Json) -> Heard | None:
    sender = activity.get("from") or {}
    if activity["type"] not in ("message", "messageUpdate", "messageDelete"):
        return None
    # A card's button arrives as a message with a value, and another bot's id starts with 28.
    if activity.get("value") or sender["id"].startswith("28:"):
        return None
    conversation, message_id = activity["conversation"], str(activity["id"])
    channel, _, root = conversation["id"].partition(";messageid=")
    # Where Teams names the thread itself, the conversation's id may have any form.
    data = activity.get("channelData") or {}
    if data.get("replyChain") and data.get("channel"):
        channel, root = data["channel"]["id"], data["replyChain"]["id"]
    mentions = [
        entity for entity in activity.get("entities") or [] if entity.get("type") == "mention"
    ]
    is_bot = [entity["mentioned"]["id"] == activity["recipient"]["id"] for entity in mentions]
    attachments = activity.get("attachments") or []
    html = next(
        (one["content"] for one in attachments if one.get("contentType") == "text/html"), None
    )
    sent_at = activity.get("timestamp")
    return Heard(
        channel=channel,
        root=root or message_id,
        id=message_id,
        # Microsoft Graph knows people only by their Entra id.
        user=sender.get("aadObjectId") or sender["id"],
        revision=_seconds(sent_at) if sent_at else 0.0,
        deleted=activity["type"] == "messageDelete",
        direct=conversation.get("conversationType") == "personal",
        mentions_bot=any(is_bot),
        content={
            "text": activity.get("text") or "",
            "html": html,
            "bot_names": [
                entity["mentioned"].get("name") or ""
                for entity, mentions_bot in zip(mentions, is_bot, strict=True)
                if mentions_bot
            ],
            "files": _files(attachments),
            "sender": sender["id"],
        },
    )


def heard_from_graph(channel: str, root: str, message: Json, app_id: str) -> Heard | None:
    """The message, if a person wrote it or it has been deleted."""
    if deleted_at := message.get("deletedDateTime"):
        return Heard(channel, root, message["id"], "", _seconds(deleted_at), deleted=True)
    user = (message.get("from") or {}).get("user")
    if not user or message.get("messageType") != "message":
        return None
    bot_names = [
        mention.get("mentionText") or ""
        for mention in message.get("mentions") or []
        if ((mention.get("mentioned") or {}).get("application") or {}).get("id") == app_id
    ]
    body = message["body"]
    is_html = body.get("contentType") == "html"
    return Heard(
        channel=channel,
        root=root,
        id=message["id"],
        user=user["id"],
        revision=_seconds(message.get("lastEditedDateTime") or message["createdDateTime"]),
        mentions_bot=bool(bot_names),
        content={
            "text": "" if is_html else body["content"],
            "html": body["content"] if is_html else None,
            "bot_names": bot_names,
            "files": _files(message.get("attachments") or []),
            "sender": user["id"],
        },
    )


def created_at(message: Json) -> float:
    return _seconds(message["createdDateTime"])


def last_active(root: Json) -> float:
    return max(map(created_at, [root, *(root.get("replies") or [])]))


def _files(attachments: list[Json]) -> list[Json]:
    return [
        {"name": one.get("name") or "file", "url": one.get("contentUrl")}
        for one in attachments
        if one.get("contentType") in FILE_TYPES
    ]


def _seconds(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()
