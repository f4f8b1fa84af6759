"""What the Jira and Confluence stand-ins share: logins, the API gateway, OAuth and schema checks.

One port plays the site, `api.atlassian.com` (under /ex/) and `auth.atlassian.com`. When HUB_CORPUS
is set, each successful reply, request body and query is checked against Atlassian's own OpenAPI.
"""

import base64
import itertools
import json
import os
import re
from functools import cache
from pathlib import Path

from aiohttp import web

from tests.standins.base import StandIn

EMAIL = "hub@example.com"
API_TOKEN = "ATATT3xFfGF0-classic-token-of-the-stand-in"
SCOPED_TOKEN = "ATATT3xFfGF0-scoped-token-of-the-stand-in"
CLIENT_ID = "stand-in-app"
CLIENT_SECRET = "ATOA-client-secret-of-the-stand-in"
CLOUD_ID = "1324a887-45db-1bf4-1e99-ef0ff456d421"


def paragraphs(*texts):
    """An ADF document of plain paragraphs."""
    content = [{"type": "paragraph", "content": [{"type": "text", "text": t}]} for t in texts]
    return {"type": "doc", "version": 1, "content": content}


@cache
def published(name):
    """One of Atlassian's published schemas, or None without the outside test files."""
    if not os.environ.get("HUB_CORPUS"):
        return None
    return json.loads((Path(os.environ["HUB_CORPUS"]) / "specs/atlassian" / name).read_bytes())


@cache
def _operation(spec_name, path, method):
    paths = published(spec_name)["paths"]
    shapes = {re.sub(r"\{\w+\}", "{}", known): item for known, item in paths.items()}
    return shapes.get(re.sub(r"\{\w+\}", "{}", path), {}).get(method.lower())


def _check_query(operation, query):
    assert not operation.get("deprecated"), "Atlassian has deprecated this endpoint"
    known = {each["name"]: each["schema"] for each in operation.get("parameters", [])}
    for name, value in query.items():
        schema = known[name]
        values = value.split(",") if schema.get("type") == "array" else [value]
        assert len(values) <= schema.get("maxItems", len(values)), name
        assert set(values) <= set(schema.get("items", schema).get("enum", values)), name
        if "maximum" in schema:
            assert schema.get("minimum", 0) <= int(value) <= schema["maximum"], name


@cache
def _validator(spec_name, path, method, status):
    """Checks the reply with this status, or the request's body if `status` is None."""
    from openapi_schema_validator import OAS30Validator

    spec, operation = published(spec_name), _operation(spec_name, path, method)
    if operation is None:
        return None
    message = operation["responses"][str(status)] if status else operation["requestBody"]
    if "$ref" in message:
        message = spec["components"]["requestBodies"][message["$ref"].rpartition("/")[2]]
    schema = message["content"]["application/json"]["schema"]
    return OAS30Validator({**schema, "components": spec["components"]})


@cache
def _adf_validator():
    from jsonschema import Draft4Validator

    return Draft4Validator(published("adf-full.schema.json"))


def is_adf(value):
    if not isinstance(value, dict) or value.get("type") != "doc" or value.get("version") != 1:
        return False
    return published("adf-full.schema.json") is None or _adf_validator().is_valid(value)


class AtlassianSite(StandIn):
    product: str
    spec_name: str
    spec_prefix = ""

    def __init__(self):
        super().__init__()
        self.page_size = 1000  # The service may give fewer than were asked for.
        self.empty_pages = False  # Put a page with no results, but a cursor, before each other.
        self.check_schemas = published(self.spec_name) is not None
        self.schema_checks = 0
        self.api_tokens = {API_TOKEN}
        self.scoped_tokens = {SCOPED_TOKEN}
        self.access_tokens = set()
        self.refresh_token = "refresh-token-0-of-the-stand-in"
        self.access_seconds = 3600
        self._serial = itertools.count(1)
        self._cursors = {}

    def api_routes(self):
        """(method, path, handler) for each endpoint of the product."""
        raise NotImplementedError

    async def anonymous(self, request):
        """What the site answers to a token that it does not know."""
        raise NotImplementedError

    def settings(self, auth="api_token"):
        """A connection's config and secrets. Every address in them is this stand-in's."""
        config = {"site_url": self.url, "email": EMAIL}
        if auth == "api_token":
            return config, {"api_token": API_TOKEN}
        config |= {"auth": auth, "gateway_url": self.url}
        if auth == "scoped_token":
            return config, {"api_token": SCOPED_TOKEN}
        config |= {"client_id": CLIENT_ID, "token_url": f"{self.url}/oauth/token"}
        return config, {"client_secret": CLIENT_SECRET, "refresh_token": self.refresh_token}

    def expire_tokens(self):
        self.api_tokens.clear()
        self.scoped_tokens.clear()
        self.access_tokens.clear()

    def expire_cursors(self):
        self._cursors.clear()

    def routes(self):
        return [
            web.get("/_edge/tenant_info", self._tenant_info),
            web.post("/oauth/token", self._rotate),
            *(
                web.route(method, prefix + path, handler)
                for prefix in ("", self._gateway)
                for method, path, handler in self.api_routes()
            ),
        ]

    async def handle(self, request, handler):
        if request.path.startswith(("/_edge/", "/oauth/", "/media/")):
            return await handler(request)
        scheme, _, value = request.headers.get("Authorization", "").partition(" ")
        email, token = "", ""
        if scheme == "Basic":
            email, _, token = base64.b64decode(value).decode().partition(":")
        if request.path.startswith("/ex/"):
            if value not in self.access_tokens and not (
                email == EMAIL and token in self.scoped_tokens
            ):
                return web.json_response({"code": 401, "message": "Unauthorized"}, status=401)
        elif email != EMAIL or token not in self.api_tokens:
            return await self.anonymous(request)
        response = await handler(request)
        if self.check_schemas and response.status < 300:
            await self._check_schemas(request, response)
        return response

    def page_of(self, rows, cursor, limit):
        """One page and the cursor after it. Raises KeyError for a cursor that has expired."""
        start, was_empty = self._cursors[cursor] if cursor else (0, False)
        empty = self.empty_pages and not was_empty and start < len(rows)
        end = start if empty else start + min(limit, self.page_size)
        if end >= len(rows):
            return rows[start:], None
        following = f"c+{next(self._serial)}/=="  # Real cursors need escaping too.
        self._cursors[following] = (end, empty)
        return rows[start:end], following

    @property
    def _gateway(self):
        return f"/ex/{self.product}/{CLOUD_ID}"

    async def _check_schemas(self, request, response):
        path = request.match_info.route.resource.canonical
        path = path.removeprefix(self._gateway).removeprefix(self.spec_prefix)
        if operation := _operation(self.spec_name, path, request.method):
            _check_query(operation, request.query)
        sent = await request.read()
        answered = response.body if response.content_type == "application/json" else None
        for status, body in ((None, sent), (response.status, answered)):
            if body and (validator := _validator(self.spec_name, path, request.method, status)):
                validator.validate(json.loads(body))
                self.schema_checks += 1

    async def _tenant_info(self, request):
        return web.json_response({"cloudId": CLOUD_ID})

    async def _rotate(self, request):
        grant = await request.json()
        if (grant["client_id"], grant["client_secret"]) != (CLIENT_ID, CLIENT_SECRET):
            return web.json_response({"error": "access_denied"}, status=401)
        # Atlassian takes a spent token for ten more minutes. Nothing here may rely on that.
        if (grant["grant_type"], grant["refresh_token"]) != ("refresh_token", self.refresh_token):
            return web.json_response({"error": "invalid_grant"}, status=403)
        serial = next(self._serial)
        self.refresh_token = f"refresh-token-{serial}-of-the-stand-in"
        self.access_tokens.add(access := f"access-token-{serial}-of-the-stand-in")
        return web.json_response(
            {
                "access_token": access,
                "refresh_token": self.refresh_token,
                "expires_in": self.access_seconds,
            }
        )
