"""Sends the notifications that people asked to get by e-mail, over SMTP."""

import asyncio
import smtplib
import socket
import ssl
from datetime import datetime
from email.message import EmailMessage
from email.utils import format_datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from hub.control_plane.connections import Tested, connections_of_kinds
from hub.control_plane.hub import Hub
from hub.control_plane.notifications import still_to_send
from hub.errors import HubError, Invalid
from hub.protocol.base import Name, Request
from hub.protocol.fields import AsWord, Email, Host
from hub.safety.addresses import AddressGuard
from hub.store.outbox import Delivery, GiveUp, Retry
from hub.store.tables.notifications import Notification
from hub.store.tables.people import Person
from hub.store.tables.system import Connection
from hub.store.transaction import Db

KIND = "smtp"
TIMEOUT_SECONDS = 20
# A server may scan a message before it answers, and giving up then sends it twice.
ACCEPT_SECONDS = 120
MAX_SUBJECT_CHARS = 150
MAX_ATTEMPTS = 20


class SmtpConfig(Request):
    host: Host = Field(title="Host", examples=["smtp.example.com"])
    port: Annotated[int, Field(ge=1, le=65535)] = Field(default=587, title="Port")
    security: Annotated[Literal["starttls", "tls", "none"], AsWord] = Field(
        default="starttls",
        title="Encryption",
        description="starttls, or tls on port 465. none needs the host in HUB_ALLOW_HOSTS.",
    )
    sender: Email = Field(title="From address", examples=["hub@example.com"])
    username: Name | None = Field(default=None, title="User name")


class SmtpSecrets(Request):
    # smtplib sends credentials only as ASCII.
    password: Annotated[str, StringConstraints(max_length=1000, pattern=r"^[ -~]*$")] = Field(
        default="", title="Password"
    )


class _Session(smtplib.SMTP):
    """Dials only an address that the guard has vetted, and checks the certificate by name."""

    def __init__(self, guard: AddressGuard, config: SmtpConfig) -> None:
        self._guard, self._config = guard, config
        # Google's relay turns away a client that greets it by a generic name.
        domain = config.sender.partition("@")[2].encode("idna").decode()
        super().__init__(config.host, config.port, domain, TIMEOUT_SECONDS)

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        vetted = min(self._guard.resolve(host, port), key=lambda address: ":" in address)
        connection = socket.create_connection((vetted, port), timeout)
        if self._config.security == "tls":
            return ssl.create_default_context().wrap_socket(connection, server_hostname=host)
        return connection


async def test_server(guard: AddressGuard, config: SmtpConfig, secrets: SmtpSecrets) -> Tested:
    try:
        await asyncio.to_thread(_send, guard, config, secrets, None)
    except smtplib.SMTPResponseException as error:
        is_login = isinstance(error, smtplib.SMTPAuthenticationError)
        what = "this user name and password" if is_login else f"mail from {config.sender}"
        said = error.smtp_error
        said = said.decode(errors="replace") if isinstance(said, bytes) else said
        raise Invalid(f"The mail server rejected {what}: {said[:300]}") from None
    except (OSError, UnicodeError) as error:
        raise Invalid(f"Can't send mail through {config.host}: {error}") from None
    return Tested(facts={})


async def send_notification(hub: Hub, delivery: Delivery) -> None:
    """SMTP can't be read back, so a doubtful send is repeated, under the same Message-ID."""
    found = await hub.store.read(lambda db: _to_send(db, delivery.payload["notification_id"]))
    if found is None:
        return
    notification, person, server = found
    message = EmailMessage()
    message["To"] = person.email
    # The library would decode an encoded word, line breaks and all, into the headers.
    subject = " ".join(notification.text.split()).replace("=?", "= ?")
    message["Subject"] = subject[:MAX_SUBJECT_CHARS]
    base = hub.settings.base_url
    message.set_content(
        f"{notification.text}\n\n{base}{notification.path}\n\nChoose what is sent: {base}/account\n"
    )
    await deliver(hub, delivery, server, message, notification.id, notification.created_at)


async def deliver(
    hub: Hub, delivery: Delivery, server: Connection, message: EmailMessage, name: str, at: datetime
) -> None:
    config = SmtpConfig(**server.config)
    message["From"], message["Date"] = config.sender, format_datetime(at)
    message["Message-ID"] = f"<{name}@{config.sender.partition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    try:
        secrets = SmtpSecrets(**hub.vault.unseal(server.sealed_secrets))
        await asyncio.to_thread(_send, hub.guard, config, secrets, message)
    except (OSError, HubError) as error:
        if _is_permanent(error) or delivery.attempt >= MAX_ATTEMPTS:
            raise GiveUp(str(error), hold_stream=False) from None
        raise Retry(str(error)) from None


def has_server(db: Db, org_id: str) -> bool:
    return server_of(db, org_id) is not None


def server_of(db: Db, org_id: str) -> Connection | None:
    return next(reversed(connections_of_kinds(db, org_id, [KIND])), None)


def _to_send(db: Db, notification_id: str) -> tuple[Notification, Person, Connection] | None:
    found = still_to_send(db, notification_id)
    server = server_of(db, found[0].org_id) if found else None
    return (*found, server) if found and server else None


def _send(
    guard: AddressGuard, config: SmtpConfig, secrets: SmtpSecrets, message: EmailMessage | None
) -> None:
    if config.security == "none":
        guard.check(f"http://{config.host}:{config.port}")
    with _Session(guard, config) as session:
        if config.security == "starttls":
            session.starttls(context=ssl.create_default_context())
        if config.username:
            session.login(config.username, secrets.password)
        session.ehlo_or_helo_if_needed()
        if message:
            assert session.sock
            session.sock.settimeout(ACCEPT_SECONDS)
            # smtplib would send 8-bit text without asking whether the server takes it.
            message.set_content(message.get_content(), cte="quoted-printable")
            session.send_message(message)
        # A server that wants a login, or another sender, says so only now.
        elif config.sender.isascii() and (answer := session.mail(config.sender))[0] != 250:
            raise smtplib.SMTPSenderRefused(*answer, config.sender)


def _is_permanent(error: Exception) -> bool:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code >= 500 for code, _ in error.recipients.values())
    return isinstance(error, smtplib.SMTPResponseException) and error.smtp_code >= 500
