"""Signed-in calls to Microsoft's services, with each way of failing told apart."""

import asyncio
import json
import time
from typing import Any

import aiohttp

from hub.chat.platform import BadContent, ChatError, Doubtful, Gone, Refused, Unreachable, Wait
from hub.chat.wire import failures_of, retry_after
from hub.protocol.chat import TeamsConfig, TeamsSecrets

BOT_SCOPE = "https://api.botframework.com/.default"
GRAPH_SCOPE = "https://graph.microsoft.com/.default"
RENEW_EARLY_SECONDS = 300

REMEDIES = {
    "BotNotInConversationRoster": "The app is not installed in this team. Add it to the team.",
    "BotDisabledByAdmin": "A Teams admin has blocked the app. Allow it in the Teams admin center.",
    "ConversationBlockedByUser": "The app is blocked here. Check the channel's moderation.",
    "MessageWritesBlocked": "The app was blocked or removed in this conversation.",
    "BotNotRegistered": "No Azure Bot has this app id. Create one and add the Teams channel.",
}
SIGN_IN_REMEDIES = {
    7000215: "The client secret is wrong. Use the secret's value, not its id.",
    7000222: "The client secret has expired. Create a new one in Entra.",
    700016: "This tenant has no app with that id. Use the tenant where the bot is registered.",
    90002: "Microsoft knows no tenant with that id.",
}


class MicrosoftHttp:
    def __init__(
        self, session: aiohttp.ClientSession, config: TeamsConfig, secrets: TeamsSecrets
    ) -> None:
        self._session = session
        self._config = config
        self._secrets = secrets
        self._tokens: dict[str, tuple[str, float]] = {}
        self._signing_in = asyncio.Lock()

    async def token(self, scope: str) -> str:
        async with self._signing_in:
            token, good_until = self._tokens.get(scope, ("", 0.0))
            if time.monotonic() >= good_until:
                try:
                    token, lifetime = await self._sign_in(scope)
                except Doubtful as error:  # Whatever became of it, no message was sent.
                    raise Unreachable(str(error)) from None
                self._tokens[scope] = token, time.monotonic() + lifetime - RENEW_EARLY_SECONDS
            return token

    async def _sign_in(self, scope: str) -> tuple[str, int]:
        # A single-tenant bot is refused with a token from any tenant but its own.
        url = f"{self._config.login_url.rstrip('/')}/{self._config.tenant_id}/oauth2/v2.0/token"
        form = {
            "grant_type": "client_credentials",
            "client_id": self._config.app_id,
            "client_secret": self._secrets.client_secret,
            "scope": scope,
        }
        response, answer = await self._exchange("POST", url, data=form)
        if response.status in (400, 401):
            code = (answer.get("error_codes") or [0])[0]
            cause = SIGN_IN_REMEDIES.get(code, "Microsoft refused the app's credentials.")
            raise Refused(f"{cause} (AADSTS{code})", "sign_in")
        if "access_token" not in answer:
            raise _failure(response, answer)
        return answer["access_token"], int(answer.get("expires_in", 0))

    async def call(
        self, method: str, url: str, scope: str | None, body: str | None = None
    ) -> dict[str, Any]:
        headers = {"Content-Type": "application/json"} if body else {}
        for is_last in (False, True):
            if scope:
                headers["Authorization"] = f"Bearer {await self.token(scope)}"
            response, answer = await self._exchange(method, url, data=body, headers=headers)
            if response.status != 401 or is_last or not scope:
                break
            self._tokens.pop(scope, None)
        if response.status >= 300:
            raise _failure(response, answer)
        return answer

    async def _exchange(
        self, method: str, url: str, **request: Any
    ) -> tuple[aiohttp.ClientResponse, dict[str, Any]]:
        async with (
            failures_of("Microsoft Teams"),
            self._session.request(method, url, allow_redirects=False, **request) as response,
        ):
            body = await response.read()
        try:
            answer = json.loads(body or "{}")
        except ValueError:
            answer = None
        if isinstance(answer, dict):
            return response, answer
        if response.status < 300:
            raise Doubtful("Microsoft Teams answered with something other than JSON.")
        return response, {}


def _failure(response: aiohttp.ClientResponse, answer: dict[str, Any]) -> ChatError:
    error = answer.get("error")
    code = str(error.get("code") or "") if isinstance(error, dict) else ""
    if "MessageWritesBlocked" in str(answer.get("message")):  # It alone comes in another shape.
        code = "MessageWritesBlocked"
    named = code or f"HTTP {response.status}"
    match response.status:
        case 429:
            return Wait(retry_after(response.headers), "Microsoft Teams is limiting requests.")
        case 412:
            return Unreachable("Microsoft Teams was busy with this conversation.")
        case 404:
            return Gone(f"Microsoft Teams has no such conversation or message ({named}).", code)
        case 400 | 413:
            return BadContent(f"Microsoft Teams refused the request's content ({named}).", code)
        case status if 400 <= status < 500:
            return Refused(
                f"{REMEDIES.get(code, 'Microsoft Teams refused the request.')} ({named})", code
            )
    return Doubtful(f"Microsoft Teams failed ({named}).")
