"""Sending what is queued for a task's thread."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import bindparam, select

from hub.chat.accounts import linked_chat_user
from hub.chat.audiences import Audiences
from hub.chat.deliveries import not_holding_the_thread
from hub.chat.mirrors import unconfirmed
from hub.chat.outbound import threads
from hub.chat.outbound.once import Posted, Poster
from hub.chat.outbound.wording import comment_note, digest, files_note, label, task_card
from hub.chat.platform import BadContent, Card, Doubtful, Gone, Link, Note, Place, Platform, Refused
from hub.chat.platforms import note_traffic
from hub.control_plane.files.attachments import attached_files
from hub.control_plane.hub import Hub
from hub.control_plane.runs.queue import queued_runs
from hub.store.outbox import Delivery, GiveUp, Settle
from hub.store.statements import sql
from hub.store.tables.agents import Agent
from hub.store.tables.chat import ChatThread, HeardMessage, Mirror, SentMessage
from hub.store.tables.people import Person
from hub.store.tables.runs import Submission
from hub.store.tables.system import Event
from hub.store.tables.tasks import Comment, Task
from hub.store.transaction import Db, Tx

_HEARD_AS = sql(select(HeardMessage).where(HeardMessage.comment_id == bindparam("comment_id")))


@dataclass(frozen=True)
class _Job:
    """A queued message with the state it is written from."""

    platform: Platform
    delivery: Delivery
    mirror: Mirror
    thread: ChatThread
    task: Task

    @property
    def place(self) -> Place:
        return Place(self.mirror.channel, self.thread.root)

    @property
    def card_marker(self) -> str:
        return f"{self.thread.id}-card-{self.thread.generation}"

    @property
    def comment_marker(self) -> str:
        return f"{self.thread.id}-{self.delivery.payload['comment_id']}"

    def note_sent(self, tx: Tx) -> None:
        note_traffic(tx, self.mirror.connection_id, "last_message_at")


class Mirroring:
    """One method for each kind of message that `threads` queues."""

    def __init__(self, hub: Hub, poster: Poster) -> None:
        self._hub = hub
        self._store = hub.store
        self._poster = poster

    async def handle(
        self,
        send: Callable[[_Job], Awaitable[Settle | None]],
        platform: Platform,
        delivery: Delivery,
    ) -> Settle | None:
        job = await self._job(platform, delivery)
        return await send(job) if job else None

    async def send_card(self, job: _Job) -> None:
        if job.thread.card_id:
            await self._store.write(lambda tx: self._edit_if_stale(tx, job.mirror, job.thread))
        else:
            await self._open(job)

    async def edit_card(self, job: _Job) -> Settle | None:
        if (card_id := job.thread.card_id) is None:
            return None
        card = await self._card(job)
        if digest(card) == job.thread.card_digest and not job.delivery.in_doubt:
            return None
        with not_holding_the_thread():
            try:
                await job.platform.edit(job.place, card_id, card, job.card_marker)
            except Gone:
                return lambda tx: threads.replace_card(tx, job.mirror, job.thread, card_id)
        return lambda tx: tx.update(job.thread, card_digest=digest(card))

    async def send_comment(self, job: _Job) -> Settle | None:
        comment_id = job.delivery.payload["comment_id"]
        comment, heard = await self._store.read(
            lambda db: (db.get(Comment, comment_id), db.first(_HEARD_AS, comment_id=comment_id))
        )
        written_here = heard and (heard.connection_id, heard.channel) == (
            job.mirror.connection_id,
            job.mirror.channel,
        )
        # A deleted comment that may have been posted is still settled, so that its copy can go.
        if written_here or (comment.deleted_at and not job.delivery.in_doubt):
            return None
        note = comment_note(self._hub, job.task, comment)
        job, posted = await self._reply(job, note, job.comment_marker)

        def remember(tx: Tx) -> None:
            job.note_sent(tx)
            if tx.find_locked(ChatThread, job.thread.id):
                tx.insert(
                    SentMessage,
                    id=job.comment_marker,
                    org_id=job.delivery.org_id,
                    thread_id=job.thread.id,
                    root=job.thread.root,
                    message_id=posted.id,
                    possibly_repeated=posted.possibly_repeated,
                )

        return remember

    async def change_comment(self, job: _Job) -> Settle | None:
        comment, sent = await self._store.read(
            lambda db: (
                db.get(Comment, job.delivery.payload["comment_id"]),
                db.find(SentMessage, job.comment_marker),
            )
        )
        if sent is None:
            return None
        place = Place(job.mirror.channel, sent.root)
        with not_holding_the_thread(), suppress(Gone):
            if not comment.deleted_at:
                note = replace(
                    comment_note(self._hub, job.task, comment),
                    possibly_repeated=sent.possibly_repeated,
                )
                await job.platform.edit(place, sent.message_id, note, job.comment_marker)
                return None
            await job.platform.delete(place, sent.message_id)
        return lambda tx: tx.delete(sent)

    async def send_call(self, job: _Job) -> Settle | None:
        event = await self._store.read(lambda db: db.get(Event, job.delivery.payload["event_id"]))
        if await self._store.read(lambda db: _went_to_an_orchestrator(db, event)):
            return None
        person_id = event.data.get("person_id") or job.task.accountable_id
        person, user = await self._store.read(
            lambda db: (
                db.get(Person, person_id),
                linked_chat_user(db, job.mirror.connection_id, person_id),
            )
        )
        with suppress(Doubtful, Refused):  # Better a call that only names the person than none.
            user = user or await job.platform.user_by_email(person.email, job.mirror.channel)
        sentence, action, path = threads.CALLS[event.kind]
        sentence = sentence.format(actor=label(event.actor_name))
        url = self._hub.settings.base_url + path.format_map(event.data | {"key": job.task.key})
        call = sentence if user else f"{label(person.name)}: {sentence}"
        await self._reply(
            job, Note(call=call, mention=user, link=Link(action, url)), job.delivery.id
        )
        return job.note_sent

    async def send_acknowledgement(self, job: _Job) -> Settle | None:
        event = await self._store.read(lambda db: db.get(Event, job.delivery.payload["event_id"]))
        note = Note(call=f"{label(event.actor_name)} (agent) acknowledged, and has started work.")
        await self._reply(job, note, job.delivery.id)
        return job.note_sent

    async def send_files(self, job: _Job) -> Settle | None:
        attached = await self._store.read(lambda db: attached_files(db, job.task.id))
        if files := [file for file in attached if file.id in job.delivery.payload["file_ids"]]:
            await self._reply(job, files_note(self._hub, job.task, files), job.delivery.id)
            return job.note_sent
        return None

    async def _job(self, platform: Platform, delivery: Delivery) -> _Job | None:
        """None if the mirror has been removed."""

        def load(db: Db) -> _Job | None:
            if (thread := db.find(ChatThread, delivery.payload["thread_id"])) is None:
                return None
            mirror = db.get(Mirror, thread.mirror_id)
            if reasons := unconfirmed(db, mirror):
                raise GiveUp(f"{' '.join(reasons)} An admin must confirm the mirror or remove it.")
            return _Job(platform, delivery, mirror, thread, db.get(Task, thread.task_id))

        def channel_of(db: Db) -> str | None:
            thread = db.find(ChatThread, delivery.payload["thread_id"])
            return db.get(Mirror, thread.mirror_id).channel if thread else None

        # In this order, so that the mirror is read after a look-up has changed it.
        if channel := await self._store.read(channel_of):
            connection_id = delivery.payload["connection_id"]
            await self._hub.service(Audiences).require_known(connection_id, channel)
        return await self._store.read(load)

    async def _card(self, job: _Job) -> Card:
        return await self._store.read(lambda db: task_card(self._hub, db, job.task))

    async def _open(self, job: _Job) -> _Job:
        """Posts the card: as a new root, or as a reply in an adopted thread."""
        card = await self._card(job)
        try:
            posted = await self._poster.post(
                job.platform, job.delivery, job.place, card, job.card_marker
            )
        except Gone:
            if job.thread.root is None:
                raise
            return await self._open(await self._without_root(job))
        # A card that was found again shows the task as it was at an earlier attempt.
        shown = None if job.delivery.in_doubt and not posted.possibly_repeated else digest(card)

        def remember(tx: Tx) -> None:
            tx.update(
                job.thread, root=job.thread.root or posted.id, card_id=posted.id, card_digest=shown
            )
            job.note_sent(tx)
            self._edit_if_stale(tx, job.mirror, job.thread)

        await self._store.write(remember)
        return job

    async def _reply(self, job: _Job, note: Note, marker: str) -> tuple[_Job, Posted]:
        if job.thread.card_id:
            try:
                return job, await self._post_note(job, note, marker)
            except Gone:
                job = await self._without_root(job)
        job = await self._open(job)
        try:
            return job, await self._post_note(job, note, marker)
        except Gone as gone:
            # Trying again by itself would fill the channel with cards.
            raise GiveUp(f"A new thread takes no replies. {gone}") from None

    async def _post_note(self, job: _Job, note: Note, marker: str) -> Posted:
        try:
            return await self._poster.post(job.platform, job.delivery, job.place, note, marker)
        except BadContent:
            link = Link("Read it in hub", note.full_url or self._hub.task_url(job.task.key))
            stand_in = Note(author=note.author, call="This message can't be shown here.", link=link)
            return await self._poster.post(job.platform, job.delivery, job.place, stand_in, marker)

    async def _without_root(self, job: _Job) -> _Job:
        def forget(tx: Tx) -> ChatThread:
            threads.forget_message(tx, job.thread, job.thread.root or "")
            return tx.get(ChatThread, job.thread.id)

        return replace(job, thread=await self._store.write(forget))

    def _edit_if_stale(self, tx: Tx, mirror: Mirror, thread: ChatThread) -> None:
        if digest(task_card(self._hub, tx, tx.get(Task, thread.task_id))) != thread.card_digest:
            threads.queue_card_edit(tx, mirror, thread)


def _went_to_an_orchestrator(db: Db, event: Event) -> bool:
    """Such work needs a person only if it is escalated, which has a call of its own."""
    if event.kind != "task.submitted":
        return False
    submission = db.get(Submission, event.data["submission_id"])
    if submission.state != "pending":
        return db.find(Agent, submission.reviewer_id or "") is not None
    task = db.get(Task, submission.task_id)
    is_offered = any(run.kind == "review" for run in queued_runs(db, task))
    return bool(is_offered or task.review_lease_id or task.waiting_on)
