"""Events from Slack, over HTTP or Socket Mode. Both are acknowledged only once they are stored."""

import asyncio
import json
import logging
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import aiohttp
from pydantic import BaseModel
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_bolt.response import BoltResponse
from slack_sdk.signature import SignatureVerifier
from slack_sdk.web.async_client import AsyncWebClient

from hub.chat.platform import Answer, Sink
from hub.chat.slack.events import happenings
from hub.errors import StoreUnavailable

log = logging.getLogger(__name__)


class _Event(BaseModel, extra="allow"):
    type: str


class _Envelope(BaseModel):
    """The parts of a request that are read."""

    type: str
    challenge: str | None = None
    event_id: str | None = None
    team_id: str | None = None
    authorizations: list[dict[str, Any]] | None = None
    is_ext_shared_channel: bool | None = None
    event: _Event | None = None


class Receiver:
    def __init__(self, client: AsyncWebClient, facts: Mapping[str, Any], sink: Sink) -> None:
        self._facts = facts
        self._sink = sink
        self.app = AsyncApp(
            name="hub",
            logger=log,
            client=AsyncWebClient(
                base_url=client.base_url, session=client.session, retry_handlers=[]
            ),
            authorize=_authorize,
            # By default Bolt answers first, and an event is lost if storing it then fails.
            process_before_response=True,
            # Bolt parses a body before it checks the signature; `receive` checks first.
            request_verification_enabled=False,
            # The deletion of one of the bot's own roots has to be heard.
            ignoring_self_events_enabled=False,
            # Each of these would cost every event time, and no listener uses them.
            ssl_check_enabled=False,
            attaching_function_token_enabled=False,
            attaching_conversation_kwargs_enabled=False,
        )
        self.app.event(re.compile(".*"))(self._store)
        self.app.error(_answer_failure)

    async def receive(self, secret: str | None, headers: Mapping[str, str], body: bytes) -> Answer:
        if not (secret and _is_signed(secret, headers, body)):
            return Answer(401, "The signature is missing, wrong or more than five minutes old.")
        try:
            envelope = _Envelope.model_validate_json(body)
            request = AsyncBoltRequest(body=envelope.model_dump_json(exclude_none=True))
        except (ValueError, TypeError, AttributeError, KeyError):
            return Answer(400, "The body is not a Slack event.")
        contents = {"url_verification": envelope.challenge, "event_callback": envelope.event}
        if not contents.get(envelope.type):
            return Answer(200)
        response = await self.app.async_dispatch(request)
        return Answer(response.status, response.body, "application/json")

    async def listen(
        self,
        session: aiohttp.ClientSession,
        app_token: str,
        after_gap: Callable[[], Awaitable[None]],
    ) -> None:
        """Hold a Socket Mode connection through `session`, which is closed at the end."""
        from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler

        handler = AsyncSocketModeHandler(self.app, app_token)
        # Slack replaces a socket every few hours, with notice. Any other follows a gap.
        expected = False

        async def watch(_client: object, message: dict[str, Any], _raw: str | None) -> None:
            nonlocal expected
            if message.get("type") == "hello":
                if not expected:
                    await after_gap()
                expected = False

        async def notice(frame: aiohttp.WSMessage) -> None:
            nonlocal expected
            expected = expected or json.loads(frame.data).get("type") == "disconnect"

        try:
            await handler.client.aiohttp_client_session.close()
            handler.client.aiohttp_client_session = session
            handler.client.message_listeners.append(watch)
            handler.client.on_message_listeners.append(notice)
            await handler.client.connect()  # type: ignore[no-untyped-call]
            await asyncio.Future()
        finally:
            await handler.client.close()  # type: ignore[no-untyped-call]

    async def _store(self, body: dict[str, Any]) -> None:
        try:
            # In a shared channel `team_id` may be the sender's; the authorization names ours.
            teams = [grant.get("team_id") for grant in body.get("authorizations") or []]
            if self._facts["team_id"] not in (list(filter(None, teams)) or [body.get("team_id")]):
                return
            found = happenings(body, self._facts["bot_user_id"])
        except (KeyError, TypeError, ValueError, AttributeError):
            log.warning("Ignored a Slack event of an unknown shape: %s", body.get("event_id"))
            return
        await self._sink(found)


async def _authorize() -> AuthorizeResult:
    """The listener checks the workspace. Refused here, Bolt would answer the sender by itself."""
    return AuthorizeResult(enterprise_id=None, team_id=None)


async def _answer_failure(error: Exception) -> BoltResponse:
    """Either way Slack sends the event again."""
    if isinstance(error, StoreUnavailable):
        return BoltResponse(status=error.status)
    log.error("Failed to store a Slack event", exc_info=error)
    return BoltResponse(status=500)


def _is_signed(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    timestamp = headers.get("X-Slack-Request-Timestamp", "")
    try:
        return SignatureVerifier(secret).is_valid(
            body, timestamp, headers.get("X-Slack-Signature", "")
        )
    except (ValueError, TypeError, OverflowError):
        return False
