"""Everything that leaves the process is first a row, committed with the change that caused it.

Messages in one stream leave in order, one at a time; streams don't wait for each other. A worker
leases a stream, marks its first message as in doubt, commits, and only then sends. So after a crash
the next attempt knows that it must look before it repeats.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import structlog
from sqlalchemy import bindparam, delete, exists, func, select, update

from hub.store.background import cancel_all
from hub.store.base import Store
from hub.store.schema import new_id
from hub.store.statements import among, sql
from hub.store.tables.system import OutboxMessage, OutboxStream
from hub.store.transaction import Db, Tx

log = structlog.get_logger()

TOPIC = "outbox"
STREAM_LEASE = timedelta(seconds=15)
SWEEP_SECONDS = 3
MAX_STREAMS_AT_ONCE = 200
MAX_BACKOFF_SECONDS = 300

_DUE_STREAMS = sql(
    select(OutboxStream)
    .where(OutboxStream.due_at <= bindparam("now"))
    .order_by(OutboxStream.due_at)
    .limit(bindparam("limit"))
    .with_for_update(key_share=True, skip_locked=True)
)
_NEXT_DUE = sql(select(func.min(OutboxStream.due_at)).where(OutboxStream.due_at.is_not(None)))
_RENEW = sql(
    update(OutboxStream)
    .where(among(OutboxStream.id, "streams"), OutboxStream.holder == bindparam("worker"))
    .values(due_at=bindparam("until"))
)
_HEAD = sql(
    select(OutboxMessage)
    .where(OutboxMessage.stream == bindparam("stream"), OutboxMessage.closed_at.is_(None))
    .order_by(OutboxMessage.number)
    .limit(1)
)
# `enqueue` sets `due_at` under the row's lock, so a stream that is just being used stays.
_FORGET_STREAMS = sql(
    delete(OutboxStream).where(
        OutboxStream.due_at.is_(None), ~exists().where(OutboxMessage.stream == OutboxStream.id)
    )
)


@dataclass(frozen=True, slots=True)
class Delivery:
    id: str
    org_id: str
    stream: str
    kind: str
    payload: dict[str, Any]
    created_at: datetime
    attempt: int
    in_doubt: bool
    """An earlier attempt may have worked: read back before sending again."""


class Retry(Exception):
    """Raised by a handler. Any other exception is a retry with `in_doubt` set."""

    def __init__(self, cause: str, *, after: float | None = None, in_doubt: bool = False) -> None:
        super().__init__(cause)
        self.after = after
        self.in_doubt = in_doubt


class GiveUp(Exception):
    """Raised by a handler when only a person can help. `retry_failed` sends the message again."""

    def __init__(self, cause: str, *, hold_stream: bool = True) -> None:
        super().__init__(cause)
        self.hold_stream = hold_stream


Settle = Callable[[Tx], object]
Handler = Callable[[Delivery], Awaitable[Settle | None]]
"""Sends one message. What it returns runs in the transaction that marks the message as sent."""


def enqueue(
    tx: Tx, *, org_id: str, stream: str, kind: str, subject: str, payload: dict[str, Any]
) -> OutboxMessage:
    tx.lock_name(f"outbox:{stream}")
    row = tx.find_locked(OutboxStream, stream) or tx.insert(
        OutboxStream, id=stream, org_id=org_id, last_number=0
    )
    tx.update(row, last_number=row.last_number + 1, due_at=row.due_at or tx.now)
    tx.announce(TOPIC)
    return tx.insert(
        OutboxMessage,
        org_id=org_id,
        stream=stream,
        number=row.last_number,
        kind=kind,
        subject=subject,
        payload=payload,
    )


def retry_failed(tx: Tx, message: OutboxMessage) -> None:
    """Tries a message again now, whether it was given up on or is waiting out a delay."""
    stream = tx.lock(OutboxStream, message.stream)
    message = tx.lock(OutboxMessage, message.id)
    if message.state == "failed":
        tx.update(message, state="pending", closed_at=None)
    if stream.holder is None:
        tx.update(stream, due_at=tx.now)
        tx.announce(TOPIC)


def discard_failed(tx: Tx, message: OutboxMessage) -> None:
    """Lets a stream move past a message that was given up on."""
    stream = tx.lock(OutboxStream, message.stream)
    message = tx.lock(OutboxMessage, message.id)
    if message.state == "failed":
        tx.update(message, state="discarded", closed_at=tx.now)
        tx.update(stream, due_at=stream.due_at or tx.now)
        tx.announce(TOPIC)


def forget_empty_streams(tx: Tx) -> None:
    tx.run(_FORGET_STREAMS)


class Outbox:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._handlers: dict[str, Handler] = {}
        self._worker = new_id()
        self._leasing = asyncio.Lock()
        self._sending: dict[str, asyncio.Task[None]] = {}
        self._finishing = False

    def handle(self, kind: str, handler: Handler) -> None:
        self._handlers[kind] = handler

    async def run(self) -> None:
        """Sends until cancelled."""
        try:
            with self._store.bus.subscribe(TOPIC) as wakes:
                while True:
                    await self._start_due()
                    await wakes.wait(await self._store.read(self._seconds_to_wait))
        finally:
            await cancel_all(*self._sending.values())

    async def renew_leases(self) -> None:
        """Call well within `STREAM_LEASE`, so that a slow send keeps its stream."""
        if streams := list(self._sending):
            await self._store.write(
                lambda tx: tx.run(
                    _RENEW, streams=streams, worker=self._worker, until=tx.now + STREAM_LEASE
                )
            )

    async def flush(self) -> None:
        """Returns once nothing is due or being sent."""
        while await self._start_due() or self._sending:
            await asyncio.gather(*self._sending.values())

    async def finish(self) -> None:
        """Before a stop: ends the sends under way, and leaves the rest to any other process."""
        self._finishing = True
        async with self._leasing:
            sending = list(self._sending.values())
        if sending:
            await asyncio.wait(sending)

    def _seconds_to_wait(self, db: Db) -> float:
        due_at = db.one(_NEXT_DUE)
        if due_at is None or self._finishing or len(self._sending) >= MAX_STREAMS_AT_ONCE:
            return SWEEP_SECONDS
        return min(max((due_at - db.now).total_seconds(), 0.005), SWEEP_SECONDS)

    async def _start_due(self) -> bool:
        def lease_due(tx: Tx) -> list[Delivery]:
            room = 0 if self._finishing else max(MAX_STREAMS_AT_ONCE - len(self._sending), 0)
            deliveries = []
            for stream in tx.all(_DUE_STREAMS, now=tx.now, limit=room):
                if stream.holder == self._worker and stream.id in self._sending:
                    tx.update(stream, due_at=tx.now + STREAM_LEASE)
                elif delivery := self._lease_head(tx, stream):
                    deliveries.append(delivery)
            return deliveries

        # One at a time, so that `flush` does not skip a stream that `run` is just leasing.
        async with self._leasing:
            deliveries = await self._store.write(lease_due)
        for delivery in deliveries:
            self._sending[delivery.stream] = asyncio.create_task(self._send_stream(delivery))
        return bool(deliveries)

    def _lease_head(self, tx: Tx, stream: OutboxStream) -> Delivery | None:
        head = tx.first(_HEAD, stream=stream.id)
        if head is None or head.state == "failed":
            tx.update(stream, due_at=None, holder=None)
            return None
        delivery = Delivery(
            id=head.id,
            org_id=head.org_id,
            stream=head.stream,
            kind=head.kind,
            payload=head.payload,
            created_at=head.created_at,
            attempt=head.attempts + 1,
            in_doubt=head.in_doubt,
        )
        tx.update(head, attempts=delivery.attempt, in_doubt=True)
        tx.update(stream, due_at=tx.now + STREAM_LEASE, holder=self._worker)
        return delivery

    async def _send_stream(self, first: Delivery) -> None:
        delivery: Delivery | None = first
        try:
            while delivery is not None:
                delivery = await self._send(delivery)
        except Exception:
            # The stream's lease runs out, and its message is taken up again, in doubt.
            log.exception("outbox_not_settled", stream=first.stream)
        finally:
            if self._sending.get(first.stream) is asyncio.current_task():
                del self._sending[first.stream]
            self._store.bus.deliver(TOPIC, {})

    async def _send(self, delivery: Delivery) -> Delivery | None:
        outcome: Settle | Retry | GiveUp | None
        try:
            outcome = await self._handlers[delivery.kind](delivery)
        except (Retry, GiveUp) as refusal:
            outcome = refusal
        except Exception as error:
            log.exception("outbox_handler_failed", kind=delivery.kind)
            outcome = Retry(f"Unexpected {type(error).__name__}; see the log.", in_doubt=True)
        return await self._store.write(lambda tx: self._settle(tx, delivery, outcome))

    def _settle(
        self, tx: Tx, delivery: Delivery, outcome: Settle | Retry | GiveUp | None
    ) -> Delivery | None:
        """Records an attempt, and leases the stream's next message in the same commit."""
        stream = tx.lock(OutboxStream, delivery.stream)
        message = tx.lock(OutboxMessage, delivery.id)
        if stream.holder != self._worker or message.attempts != delivery.attempt:
            return None
        if isinstance(outcome, Retry):
            backoff = min(2 ** min(delivery.attempt - 1, 10), MAX_BACKOFF_SECONDS)
            delay = timedelta(seconds=backoff if outcome.after is None else outcome.after)
            in_doubt = delivery.in_doubt or outcome.in_doubt
            tx.update(message, last_error=str(outcome), in_doubt=in_doubt)
            tx.update(stream, due_at=tx.now + delay, holder=None)
            return None
        if isinstance(outcome, GiveUp):
            tx.update(
                message,
                state="failed",
                last_error=str(outcome),
                in_doubt=delivery.in_doubt,
                closed_at=None if outcome.hold_stream else tx.now,
            )
        else:
            tx.update(message, state="sent", in_doubt=False, closed_at=tx.now)
            if outcome is not None:
                outcome(tx)
        if self._finishing:
            tx.update(stream, due_at=tx.now, holder=None)
            tx.announce(TOPIC)
            return None
        return self._lease_head(tx, stream)
