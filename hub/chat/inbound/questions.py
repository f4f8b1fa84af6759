"""A question's links become sources before it becomes a comment, so that the claim has them."""

from dataclasses import asdict, replace

from hub.chat.deliveries import queue_message
from hub.chat.inbound.conversation import Conversation
from hub.chat.inbound.intake import forget_text, heard_before
from hub.chat.markup import links_in
from hub.chat.platform import Heard, Platform
from hub.connectors.sources.attaching import prepare_source
from hub.connectors.sources.service import sources_of
from hub.control_plane.actors import Actor, as_actor
from hub.control_plane.hub import Hub
from hub.errors import HubError
from hub.protocol.sources import AddSource
from hub.store.outbox import Delivery, GiveUp, Settle
from hub.store.tables.people import Person
from hub.store.tables.system import Connection
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

MAX_LINKS = 10


def queue_question(talk: Conversation, task: Task, body: str) -> None:
    about = {"task_id": task.id, "body": body, "heard": asdict(replace(talk.heard, content={}))}
    queue_message(
        talk.tx, task.org_id, talk.connection.id, f"chat:question:{task.id}", "chat.question", about
    )


async def put_question(hub: Hub, _platform: Platform, delivery: Delivery) -> Settle:
    payload = delivery.payload

    def load(db: Db) -> tuple[Task, Actor]:
        task = db.get(Task, payload["task_id"])
        return task, as_actor(db.get(Person, task.created_by))

    task, asker = await hub.store.read(load)
    links = links_in(payload["body"])
    attached = [await _attach(hub, asker, task, url) for url in links[:MAX_LINKS]]
    left_out = len(links) - sum(attached)

    def ask(tx: Tx) -> None:
        heard = Heard(**payload["heard"])
        known = heard_before(tx, payload["connection_id"], heard)
        if known is None or known.deleted or known.comment_id:
            return
        talk = Conversation(hub, tx, tx.get(Connection, known.connection_id), heard, asker, None)
        if left_out:
            talk.answer(
                f"The agent can't read {left_out} of the {len(links)} links. It gets the first "
                f"{MAX_LINKS} at most, where they are in a scope enabled for this project."
            )
        tx.update(known, comment_id=talk.comment(task.id, payload["body"]).id)

    try:
        await hub.store.write(ask)
    except HubError as refusal:
        raise GiveUp(refusal.detail, hold_stream=False) from None
    return forget_text(delivery)


async def _attach(hub: Hub, asker: Actor, task: Task, url: str) -> bool:
    try:
        save = await prepare_source(sources_of(hub), asker, "task", task.id, AddSource(url=url))
        await hub.store.write(save)
    except (HubError, ValueError):  # ValueError: an address too long to be a source.
        return False
    return True
