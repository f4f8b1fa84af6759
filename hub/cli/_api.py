"""Calling a hub's API as a person. It uses urllib, which loads in a fraction of httpx's time."""

import json
import os
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPRedirectHandler, Request, build_opener

import click

from hub.cli._terminal import harmless
from hub.protocol.pasted import bare_token
from hub.runtime.service.addresses import hub_url, proxies_for

PAGE_SIZE = 200
TIMEOUT_SECONDS = 60

Json = dict[str, Any]

url_option = click.option(
    "--url",
    required=True,
    envvar="HUB_URL",
    show_envvar=True,
    type=hub_url,
    metavar="URL",
    help="The hub's address.",
)


class Refused(click.ClickException):
    def __init__(self, detail: str, problem: Json | None = None) -> None:
        super().__init__(harmless(detail))
        self.problem = problem or {"code": "unreachable", "detail": detail}


class _NoRedirects(HTTPRedirectHandler):
    """urllib would take the token along to any host."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


def ask(url: str, method: str, path: str, body: Json | None = None) -> Any:
    token = bare_token(os.environ.get("HUB_TOKEN", ""))
    if not token:
        raise click.UsageError("Set HUB_TOKEN to an API token. Make one on your account page.")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    request = Request(f"{url}/api/v1{path}", data, headers, method=method)
    opener = build_opener(_NoRedirects, proxies_for(url))
    try:
        try:
            response = opener.open(request, timeout=TIMEOUT_SECONDS)
        except HTTPError as refusal:
            response = refusal
        with response:
            answer = json.load(response)
    except (OSError, HTTPException) as error:
        raise Refused(f"Can't reach {url}: {getattr(error, 'reason', error)}") from None
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise Refused(f"{url} does not answer as a hub would.")
    if response.status >= 300:
        raise Refused(str(answer.get("detail", f"{url} answered {response.status}.")), answer)
    return answer


def items(url: str, path: str, **query: object) -> Iterator[Json]:
    """A list's items, fetching each page when it is reached."""
    query = {"limit": PAGE_SIZE} | {name: value for name, value in query.items() if value}
    while True:
        page = ask(url, "GET", f"{path}?{urlencode(query, errors='replace')}")
        yield from page["items"]
        if not page["next"]:
            return
        query["cursor"] = page["next"]
