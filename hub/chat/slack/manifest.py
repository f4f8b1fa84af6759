"""The Slack app that an admin creates, and what each of its scopes is for."""

from typing import Any

SCOPES = {
    "chat:write": "posting",
    "app_mentions:read": "hearing mentions of the bot",
    "channels:history": "replies in public channels, and checking whether a message arrived",
    "groups:history": "replies in private channels",
    "im:history": "direct messages to the bot",
    "im:write": "sending notifications as direct messages",
    "channels:read": "listing public channels and seeing who can read them",
    "groups:read": "listing private channels",
    "channels:join": "joining a public channel without an invitation",
    "users:read": "people's names",
    "users:read.email": "matching people to members by e-mail",
}
EVENTS = [
    "app_mention",
    "message.channels",
    "message.groups",
    "message.im",
    "channel_id_changed",
    "channel_shared",
    "member_joined_channel",
    "app_uninstalled",
    "tokens_revoked",
]


def manifest(*, socket_mode: bool, events_url: str | None = None) -> dict[str, Any]:
    """Slack refuses events with nowhere to go, so they are left out until there is an address."""
    settings: dict[str, Any] = {
        "org_deploy_enabled": False,
        "socket_mode_enabled": socket_mode,
        "token_rotation_enabled": False,
    }
    if socket_mode:
        settings["event_subscriptions"] = {"bot_events": EVENTS}
    elif events_url:
        settings["event_subscriptions"] = {"request_url": events_url, "bot_events": EVENTS}
    return {
        "display_information": {"name": "hub", "description": "Follow and steer agent work."},
        "features": {
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "bot_user": {"display_name": "hub", "always_online": True},
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": settings,
    }
