"""Calls to Slack's Web API, with each way of failing told apart."""

import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from hub.chat.pace import read_page
from hub.chat.platform import BadContent, ChatError, Doubtful, Gone, Refused, Unreachable, Wait
from hub.chat.wire import failures_of, retry_after

PAGE_SIZE = 200
# Slack lists channels or users 20 times a minute, and drops archived channels after cutting a page.
LONG_PAGE_SIZE = 999
LONG_LISTS = {"conversations.list", "conversations.members", "users.list"}
MAX_PAGES = 100

RATE_LIMITED = {"ratelimited", "rate_limited"}
MAY_HAVE_WORKED = {"fatal_error", "internal_error", "request_timeout", "update_failed"}
PASSING = {
    "service_unavailable",
    "external_channel_migrating",
    "fetch_members_failed",
    "org_login_required",
    "team_added_to_org",
}
GONE = {"message_not_found", "thread_not_found"}
BAD_CONTENT = {
    "no_text",
    "invalid_blocks",
    "invalid_blocks_format",
    "msg_too_long",
    "msg_blocks_too_long",
    "slack_connect_canvas_sharing_blocked",
    "slack_connect_file_link_sharing_blocked",
    "slack_connect_lists_sharing_blocked",
}
RECONNECT = "Reinstall the app in Slack and give this connection the new token."
REMEDIES = {
    "channel_not_found": "Slack has no such channel, or it is private and the app is not in it. "
    "Invite the app with /invite.",
    "not_in_channel": "The app is not in this channel. Invite it with /invite.",
    "is_archived": "The channel is archived. Unarchive it, or remove the mirror.",
    "invalid_auth": f"Slack rejected the token. {RECONNECT}",
    "token_revoked": f"The token was revoked. {RECONNECT}",
    "token_expired": f"The token has expired. Turn token rotation off. {RECONNECT}",
    "account_inactive": f"The app was removed from the workspace. {RECONNECT}",
    "not_allowed_token_type": "This is the wrong kind of token. A bot token starts with xoxb-, "
    "and an app-level token with xapp-.",
    "restricted_action": "The workspace's settings don't let the app post here.",
    "restricted_action_read_only_channel": "The channel is read-only. Let the app post in it.",
    "restricted_action_thread_locked": "The thread is locked. Unlock it, or delete its root.",
}


class SlackApi:
    def __init__(self, session: aiohttp.ClientSession, api_url: str, token: str) -> None:
        # The SDK's default retry handler posts again when a connection drops.
        self.client = AsyncWebClient(
            token=token, base_url=api_url.rstrip("/") + "/", session=session, retry_handlers=[]
        )
        self._limited_until: dict[str, float] = {}

    async def read(self, method: str, **params: Any) -> AsyncSlackResponse:
        return await self._call(method, http_verb="GET", params=params)

    async def write(self, method: str, **arguments: Any) -> AsyncSlackResponse:
        given = {name: value for name, value in arguments.items() if value is not None}
        return await self._call(method, json=given)

    async def pages(
        self, method: str, key: str, *, patient: bool = True, **params: Any
    ) -> AsyncIterator[Any]:
        size = LONG_PAGE_SIZE if method in LONG_LISTS else PAGE_SIZE
        for number in range(MAX_PAGES):
            read = partial(self.read, method, limit=size, **params)
            page = await read_page(read, may_wait=patient and number > 0)
            for item in page.get(key) or []:
                yield item
            params["cursor"] = (page.get("response_metadata") or {}).get("next_cursor")
            if not params["cursor"]:
                return
        raise Refused(f"Slack's {method} has more than {MAX_PAGES * size:,} entries.")

    async def _call(self, method: str, **request: Any) -> AsyncSlackResponse:
        if (wait := self._limited_until.get(method, 0) - time.monotonic()) > 0:
            raise Wait(wait, f"Slack is limiting {method}.")
        try:
            async with failures_of("Slack"):
                return await self.client.api_call(method, **request)
        except SlackApiError as error:
            failure = _failure(method, error.response)
        # Posting is limited per channel, and every other method per workspace.
        if isinstance(failure, Wait) and method != "chat.postMessage":
            self._limited_until[method] = time.monotonic() + failure.seconds
        raise failure


def _failure(method: str, response: AsyncSlackResponse | aiohttp.ClientResponse) -> ChatError:
    if isinstance(response, aiohttp.ClientResponse):
        return Doubtful(f"Slack's answer to {method} was not valid JSON.")
    data = response.data if isinstance(response.data, dict) else {}
    status, code = response.status_code, str(data.get("error") or "")
    if status == 429 or code in RATE_LIMITED:
        return Wait(retry_after(response.headers), f"Slack is limiting {method}.")
    if status >= 500 or code in MAY_HAVE_WORKED or (status < 400 and not code):
        return Doubtful(f"Slack failed on {method} ({code or f'HTTP {status}'}).")
    if code in PASSING:
        return Unreachable(f"Slack can't take {method} right now ({code}).")
    if code in GONE:
        return Gone("The message was deleted in Slack.", code)
    if code in BAD_CONTENT:
        return BadContent(f"Slack refused the message's content ({code}).", code)
    if code == "missing_scope":
        needed = data.get("needed") or f"that {method} needs"
        return Refused(f"The app lacks the scope {needed}. Add it and reinstall the app.", code)
    code = code or ("unknown_method" if status in (404, 405) else f"HTTP {status}")
    return Refused(f"{REMEDIES.get(code, f'Slack refused {method}.')} ({code})", code)
