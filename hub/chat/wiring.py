"""Plugs chat into a hub."""

from functools import partial

from hub.chat.audiences import Audiences, look_up
from hub.chat.deliveries import DESCRIPTIONS, ChatHandler, release_held, with_retries
from hub.chat.diagnostics import works_again
from hub.chat.inbound.catch_up import catch_up, note_switch
from hub.chat.inbound.hearing import hear
from hub.chat.inbound.listening import CONNECTIONS_TOPIC, keep_listening
from hub.chat.inbound.questions import put_question
from hub.chat.outbound import answers, direct, threads
from hub.chat.outbound.mirroring import Mirroring
from hub.chat.outbound.once import Poster
from hub.chat.platforms import LABELS, Platforms
from hub.control_plane.connections import connections_of_kinds
from hub.control_plane.hub import Hub
from hub.control_plane.notifications import BY_CHAT
from hub.protocol.transfer import IMPORTED
from hub.store.tables.chat import ChatState
from hub.store.tables.system import Event
from hub.store.transaction import Reaction, Tx


def install(hub: Hub) -> None:
    platforms, poster = Platforms(hub), Poster()
    hub.provide(platforms)
    hub.provide(Audiences(hub.store))
    hub.closing.push_async_callback(platforms.close)
    hub.connection_kinds.update(platforms.kinds)
    hub.background.keep_running(partial(keep_listening, hub, platforms))

    for kind in ("connection.created", "connection.updated", "connection.deleted"):
        hub.on(kind, _on_connection)
    for kind in ("task.created", "task.updated", "task.moved", "task.deleted", "task.undeleted"):
        hub.on(kind, _unless_imported(threads.on_task_changed))
    for kind in ("comment.edited", "comment.deleted"):
        hub.on(kind, threads.on_comment_changed)
    for kind in threads.CALLS:
        hub.on(kind, threads.on_call)
    hub.on("settings.updated", _on_settings)
    hub.on("run.claimed", threads.on_claimed)
    hub.on("run.replied", threads.on_replied)
    hub.on("comment.added", _unless_imported(threads.on_comment_added))

    mirroring = Mirroring(hub, poster)
    handlers: dict[str, ChatHandler] = {
        "chat.card": partial(mirroring.handle, mirroring.send_card),
        "chat.card_edit": partial(mirroring.handle, mirroring.edit_card),
        "chat.comment": partial(mirroring.handle, mirroring.send_comment),
        "chat.comment_change": partial(mirroring.handle, mirroring.change_comment),
        "chat.call": partial(mirroring.handle, mirroring.send_call),
        "chat.acknowledgement": partial(mirroring.handle, mirroring.send_acknowledgement),
        "chat.files": partial(mirroring.handle, mirroring.send_files),
        "chat.answer": partial(answers.send_answer, poster),
        "chat.link_offer": partial(answers.send_link_offer, hub),
        "chat.direct": partial(direct.send_direct_message, hub, poster),
        "chat.heard": partial(hear, hub),
        "chat.question": partial(put_question, hub),
        "chat.catch_up": partial(catch_up, hub.store),
        "chat.audience": look_up,
    }
    for kind in DESCRIPTIONS:
        hub.outbox.handle(kind, with_retries(hub, handlers[kind]))
    hub.outbox.handle(BY_CHAT, direct.queue_direct_messages)


def _on_settings(tx: Tx, event: Event) -> None:
    if "chat_enabled" in event.data["changes"]:
        for connection in connections_of_kinds(tx, event.org_id, list(LABELS)):
            note_switch(tx, connection.id)
            release_held(tx, connection.id)


def _unless_imported(reaction: Reaction) -> Reaction:
    """An import would flood the channel. Its tasks get their threads once something happens."""

    def react(tx: Tx, event: Event) -> None:
        if event.data.get("origin") != IMPORTED:
            reaction(tx, event)

    return react


def _on_connection(tx: Tx, event: Event) -> None:
    if event.data["service"] not in LABELS:
        return
    connection_id = event.data["connection_id"]
    if event.kind == "connection.created":
        tx.insert(ChatState, id=connection_id, org_id=event.org_id)
        note_switch(tx, connection_id)
    elif event.kind == "connection.updated":
        works_again(tx, connection_id)
    else:
        tx.delete(tx.lock(ChatState, connection_id))
        release_held(tx, connection_id)
    tx.announce(CONNECTIONS_TOPIC)
