"""Whether a channel has guests. Slack says that of each user, and not of the channel."""

import asyncio
from typing import Any

from cachetools import TTLCache

from hub.chat.platform import Refused
from hub.chat.slack.api import LONG_PAGE_SIZE, MAX_PAGES, SlackApi

# Slack promises 100 calls of users.info a minute. For more people, the workspace's list is read.
MOST_ASKED_SINGLY = 50
AT_ONCE = 10
KNOWN_SECONDS = 3_600


class Guests:
    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._known: TTLCache[str, bool] = TTLCache(MAX_PAGES * LONG_PAGE_SIZE, KNOWN_SECONDS)

    async def any_in(self, channel: str) -> bool | None:
        """None if Slack won't tell."""
        try:
            listing = self._api.pages("conversations.members", "members", channel=channel)
            members = [member async for member in listing]
            if len(self._unknown(members)) > MOST_ASKED_SINGLY:
                async for user in self._api.pages("users.list", "members"):
                    self._known[user["id"]] = _is_guest(user)
            # That list leaves out the other workspaces of an Enterprise Grid.
            unknown = self._unknown(members)
            for start in range(0, min(len(unknown), MOST_ASKED_SINGLY), AT_ONCE):
                await asyncio.gather(*map(self._ask, unknown[start : start + AT_ONCE]))
        except Refused as refusal:
            return False if refusal.code == "unknown_method" else None
        if any(self._known.get(member) for member in members):
            return True
        return None if len(unknown) > MOST_ASKED_SINGLY else False

    def _unknown(self, members: list[str]) -> list[str]:
        return [member for member in members if member not in self._known]

    async def _ask(self, member: str) -> None:
        answer = await self._api.read("users.info", user=member)
        self._known[member] = _is_guest(answer.get("user") or {})


def _is_guest(user: dict[str, Any]) -> bool:
    return bool(user.get("is_restricted") or user.get("is_ultra_restricted"))
