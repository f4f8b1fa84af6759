"""The bot's own answers to what people write."""

from dataclasses import asdict, replace

from pydantic import TypeAdapter

from hub.chat.accounts import LINK_LIFETIME, link_url
from hub.chat.deliveries import not_holding_the_thread, queue_message
from hub.chat.outbound.once import Poster
from hub.chat.outbound.threads import stream_of, thread_at
from hub.chat.platform import ChatUser, Heard, Link, Note, Place, Platform
from hub.chat.platforms import note_traffic
from hub.control_plane.hub import Hub
from hub.store.outbox import Delivery, Settle
from hub.store.tables.system import Connection
from hub.store.transaction import Tx


def queue_answer(tx: Tx, connection: Connection, heard: Heard, note: Note) -> None:
    is_plain_message = heard.direct and heard.root == heard.id
    place = Place(heard.channel) if is_plain_message else heard.place
    thread = thread_at(tx, connection.id, place)
    stream = (
        stream_of(thread) if thread else f"chat:say:{connection.id}:{place.channel}:{place.root}"
    )
    about = {"place": asdict(place), "note": asdict(note)}
    queue_message(tx, connection.org_id, connection.id, stream, "chat.answer", about)


def queue_link_offer(tx: Tx, connection: Connection, heard: Heard, user: ChatUser) -> None:
    without_text = replace(heard, content={"sender": heard.content.get("sender")})
    stream = f"chat:link:{connection.id}:{user.id}"
    about = {"heard": asdict(without_text), "name": user.name}
    queue_message(tx, connection.org_id, connection.id, stream, "chat.link_offer", about)


async def send_answer(poster: Poster, platform: Platform, delivery: Delivery) -> Settle:
    payload = delivery.payload
    note = TypeAdapter(Note).validate_python(payload["note"])
    with not_holding_the_thread():
        await poster.post(platform, delivery, Place(**payload["place"]), note, delivery.id)
    return lambda tx: note_traffic(tx, payload["connection_id"], "last_message_at")


async def send_link_offer(hub: Hub, platform: Platform, delivery: Delivery) -> None:
    payload = delivery.payload
    heard = Heard(**payload["heard"])
    url = link_url(hub, payload["connection_id"], ChatUser(heard.user, payload["name"]))
    call = (
        "hub doesn't know you yet, so your message was not passed on. If you are a member, link "
        f"your account within {LINK_LIFETIME.seconds // 60} minutes, then write it again. "
        "Keep this link to yourself."
    )
    with not_holding_the_thread():
        await platform.whisper(heard, Note(call=call, link=Link("Link your account", url)))
