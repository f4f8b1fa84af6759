"""Whether a channel has guests. Slack says that only of each member, one call at a time."""

import asyncio
from contextlib import suppress

from cachetools import TTLCache

from hub.chat.platform import Refused
from hub.chat.slack.api import SlackApi

# Slack promises 100 calls of users.info a minute.
MAX_MEMBERS = 100
AT_ONCE = 10
KNOWN_SECONDS = 3_600


class Guests:
    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._known: TTLCache[str, bool] = TTLCache(5_000, KNOWN_SECONDS)

    async def any_in(self, channel: str) -> bool:
        """Whether one is seen among its first members."""
        with suppress(Refused):
            page = await self._api.read("conversations.members", channel=channel, limit=MAX_MEMBERS)
            members = page.get("members") or []
            for start in range(0, len(members), AT_ONCE):
                if any(await asyncio.gather(*map(self._is_guest, members[start:][:AT_ONCE]))):
                    return True
        return False

    async def _is_guest(self, member: str) -> bool:
        if (known := self._known.get(member)) is None:
            user = (await self._api.read("users.info", user=member)).get("user") or {}
            known = self._known[member] = bool(
                user.get("is_restricted") or user.get("is_ultra_restricted")
            )
        return known
