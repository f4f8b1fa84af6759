"""Whether a channel has guests. Slack says that of each user, and not of the channel."""

import asyncio
from contextlib import suppress
from typing import Any

from cachetools import TTLCache

from hub.chat.platform import Refused
from hub.chat.slack.api import LONG_PAGE_SIZE, MAX_PAGES, SlackApi

# Slack promises 100 calls of users.info a minute. For more people, the workspace's list is read.
MOST_ASKED_SINGLY = 50
AT_ONCE = 10
# Someone may be made a guest and then invited, so an answer serves other channels only briefly.
SHARED_SECONDS = 300
CLEARED_SECONDS = 3_600


class Guests:
    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._answers: TTLCache[str, bool] = TTLCache(MAX_PAGES * LONG_PAGE_SIZE, SHARED_SECONDS)
        self._cleared: TTLCache[str, set[str]] = TTLCache(1_000, CLEARED_SECONDS)
        self._listing = asyncio.Lock()

    async def any_in(self, channel: str) -> bool | None:
        """None if Slack won't tell."""
        try:
            listing = self._api.pages("conversations.members", "members", channel=channel)
            members = {member async for member in listing}
            return await self._any_among(members, self._cleared.setdefault(channel, set()))
        except Refused as refusal:
            return False if refusal.code == "unknown_method" else None

    async def _any_among(self, members: set[str], cleared: set[str]) -> bool | None:
        await self._list_if_many(members - cleared)
        known = {one: self._answers[one] for one in members - cleared if one in self._answers}
        if any(known.values()):
            return True
        cleared.update(known)
        # The list leaves out the other workspaces of an Enterprise Grid.
        rest = sorted(members - cleared)
        for start in range(0, min(len(rest), MOST_ASKED_SINGLY), AT_ONCE):
            batch = rest[start : start + AT_ONCE]
            if any(await asyncio.gather(*map(self._ask, batch))):
                return True
            cleared.update(batch)
        return False if members <= cleared else None

    async def _list_if_many(self, members: set[str]) -> None:
        def are_many() -> bool:
            return sum(member not in self._answers for member in members) > MOST_ASKED_SINGLY

        if not are_many():
            return
        async with self._listing:  # After a restart every channel asks, and one listing serves all.
            if are_many():
                with suppress(Refused):
                    users = self._api.pages("users.list", "members")
                    self._answers.update({user["id"]: _is_guest(user) async for user in users})

    async def _ask(self, member: str) -> bool:
        answer = await self._api.read("users.info", user=member)
        is_guest = self._answers[member] = _is_guest(answer.get("user") or {})
        return is_guest


def _is_guest(user: dict[str, Any]) -> bool:
    return bool(user.get("is_restricted") or user.get("is_ultra_restricted"))
