"""A Slack or Teams channel that mirrors the TALK project, and a person who replies in it."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress

import aiohttp


class Talk:
    def __init__(self, service, session, history):
        self.service, self._session, self._history = service, session, history
        self._olive = service.add_person("Olive Owner", "owner@example.com")
        self._channel = service.add_channel("talk")
        self.said = defaultdict(list)
        """For each task, the replies in its thread that hub acknowledged."""

    async def connect(self, owner, url):
        self.id = (await owner.must("/connections", **self.service.connection()))["id"]
        self._events_url = url + self.service.events_path(self.id)
        await self._deliver(self.service.installed())
        await owner.must("/projects/TALK/mirrors", connection_id=self.id, channel=self._channel)

    async def reply(self, task, patience):
        """As soon as the card shows, which may be before hub knows that it was posted."""
        deadline = time.monotonic() + patience
        while not (cards := self._cards(task)) and time.monotonic() < deadline:
            await asyncio.sleep(0.5)
        for number in range(2 if cards else 0):
            text = f"Reply in {self.service.kind} {task['key']}.{number}."
            _, events = self.service.say(self._olive, self._channel, text, root=cards[0].id)
            await self._deliver(events)
            self.said[task["id"]].append(text)

    def threads(self, task):
        """The bot's posts under each of the task's cards."""
        return [
            [post.text for post in self.service.thread(self._channel, card.id) if not post.author]
            for card in self._cards(task)
        ]

    def _cards(self, task):
        return [one for one in self.service.roots(self._channel) if f"{task['key']} " in one.text]

    async def _deliver(self, events):
        for event in events:
            while not await self._is_taken(event):
                await asyncio.sleep(0.5)

    async def _is_taken(self, event):
        headers, body = self.service.signed(event)
        with suppress(aiohttp.ClientError, TimeoutError):
            async with self._session.post(self._events_url, data=body, headers=headers) as reply:
                if reply.status >= 500:
                    self._history.undecided[reply.status] += 1
                return reply.status == 200
        return False
