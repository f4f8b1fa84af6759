"""Posting a message once, on services that have no idempotency key."""

import time
from dataclasses import dataclass, replace

from cachetools import TTLCache

from hub.chat.platform import ChatError, Doubtful, Message, Place, Platform, Refused, Wait
from hub.store.outbox import Delivery

# How far the service's clock may be behind the hub's.
CLOCK_SKEW_SECONDS = 600
# After a longer read, the sender's lease and the channel's readers are checked again.
SLOW_READ_SECONDS = 10


@dataclass(frozen=True)
class Posted:
    id: str
    possibly_repeated: bool = False


class Poster:
    def __init__(self) -> None:
        # The last attempt after which a message was known to be absent. It saves reading the
        # thread again each time a message in doubt has merely waited for its turn.
        self._absent_after: TTLCache[str, int] = TTLCache(100_000, 3_600)

    async def post(
        self, platform: Platform, delivery: Delivery, place: Place, message: Message, marker: str
    ) -> Posted:
        key = f"{delivery.id}:{marker}"
        if delivery.in_doubt and self._absent_after.get(key) != delivery.attempt - 1:
            since = delivery.created_at.timestamp() - CLOCK_SKEW_SECONDS
            started = time.monotonic()
            try:
                if found := await platform.find(place, marker, since):
                    return Posted(found)
            except Refused:
                message = replace(message, possibly_repeated=True)
            else:
                if time.monotonic() - started > SLOW_READ_SECONDS:
                    self._absent_after[key] = delivery.attempt
                    raise Wait(0.1)
        try:
            return Posted(await platform.post(place, message, marker), message.possibly_repeated)
        except ChatError as error:
            if delivery.in_doubt and not (isinstance(error, Doubtful) or message.possibly_repeated):
                self._absent_after[key] = delivery.attempt
            raise
