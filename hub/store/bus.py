"""Announcements between parts of the hub. They only prompt a read, so losing one loses no data."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

Message = dict[str, Any]
Listener = Callable[[Message], None]

MAX_UNREAD = 1000
CLOSING = "closing"


class Bus:
    def __init__(self) -> None:
        self._listeners: dict[str, set[Listener]] = {}
        self._overhearers: list[Callable[[str, Message], None]] = []
        self.relay: Callable[[str, Message], None] | None = None
        self.is_relayed = False
        self.urgent: tuple[str, ...] = ()
        """How the topics begin that the relay sends at once. Others may wait to go together."""
        self.closed = False

    def publish(self, topic: str, message: Message) -> None:
        """Reaches this process's listeners at once, and other processes' where Redis relays."""
        self.deliver(topic, message)
        if self.relay:
            self.relay(topic, message)

    def deliver(self, topic: str, message: Message) -> None:
        """Reaches this process's listeners only."""
        for listener in self._listeners.get(topic, ()):
            listener(message)
        for overhearer in self._overhearers:
            overhearer(topic, message)

    def overhear(self, overhearer: Callable[[str, Message], None]) -> None:
        """Hears every topic without counting among `topics`, so no sweep runs for its sake."""
        self._overhearers.append(overhearer)

    def listen(self, topic: str, listener: Listener) -> None:
        self._listeners.setdefault(topic, set()).add(listener)

    def ignore(self, topic: str, listener: Listener) -> None:
        self._listeners[topic].discard(listener)
        if not self._listeners[topic]:
            del self._listeners[topic]

    def topics(self, prefix: str) -> list[str]:
        """The topics under `prefix` that someone in this process listens to."""
        return [topic for topic in self._listeners if topic.startswith(prefix)]

    def close(self) -> None:
        """At shutdown: every wait, now or later, ends at once with nothing."""
        self.closed = True
        self.deliver(CLOSING, {})

    def subscribe(self, *topics: str) -> "Subscription":
        return Subscription(self, topics)


class Subscription:
    """Collects messages inside a `with` block. Subscribe first and look second, to miss nothing."""

    def __init__(self, bus: Bus, topics: tuple[str, ...]) -> None:
        self._bus = bus
        self._topics = topics
        self._unread: deque[Message] = deque(maxlen=MAX_UNREAD)
        self._arrived = asyncio.Event()

    def __enter__(self) -> Self:
        self._bus.listen(CLOSING, self._interrupt)
        for topic in self._topics:
            self._bus.listen(topic, self._receive)
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._bus.ignore(CLOSING, self._interrupt)
        for topic in self._topics:
            self._bus.ignore(topic, self._receive)

    def _interrupt(self, message: Message) -> None:
        self._arrived.set()

    def _receive(self, message: Message) -> None:
        self._unread.append(message)
        self._arrived.set()

    async def wait(self, seconds: float | None) -> list[Message]:
        """The unread messages (the newest `MAX_UNREAD`), or none if none comes in time."""
        if not self._unread and not self._bus.closed:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._arrived.wait()
        messages = list(self._unread)
        self._unread.clear()
        self._arrived.clear()
        return messages
