"""One API request, from its token to its answer."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from aiohttp import web
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from hub.api import idempotency, preconditions
from hub.api.routing import Endpoint
from hub.control_plane.access import missing, require_member
from hub.control_plane.accounts.credentials import holder_of
from hub.control_plane.actors import Actor, Worker
from hub.control_plane.hub import Hub
from hub.control_plane.rate_limits import RateLimit
from hub.control_plane.runs.workers import worker_for
from hub.errors import Forbidden, Invalid, TooLarge, Unauthorized, invalid_fields
from hub.protocol.base import Change
from hub.safety.secrets import hash_token
from hub.store.tables.system import IdempotentAnswer
from hub.store.transaction import Db, Tx

Answer = TypeVar("Answer", bound=BaseModel | None)

_UTF8_BOM = b"\xef\xbb\xbf"
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class _Repeated(Exception):
    """Ends a request whose key was seen before."""

    def __init__(self, answer: bytes) -> None:
        self.answer = answer


def _parse(model: type[BaseModel], body: bytes) -> BaseModel:
    """Many clients send null for a field that they leave out. Only in a PATCH does it differ."""
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        optional = {(name,) for name, info in model.model_fields.items() if not info.is_required()}
        nulls = {each["loc"] for each in error.errors() if each["input"] is None} & optional
        if not nulls or issubclass(model, Change):
            raise
    given = {name: value for name, value in from_json(body).items() if (name,) not in nulls}
    return model.model_validate_json(to_json(given))


def bearer_token(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def read_body(request: web.Request, limit: int, refusal: str) -> bytes:
    declared, body = request.content_length or 0, bytearray()
    while declared <= limit >= len(body) and (chunk := await request.content.readany()):
        body += chunk
    if max(declared, len(body)) > limit:
        raise TooLarge(refusal)
    return bytes(body)


class Call:
    def __init__(self, hub: Hub, endpoint: Endpoint, request: web.Request) -> None:
        self._hub = hub
        self._endpoint = endpoint
        self._request = request
        self._body = b""
        self.is_repeated_upload = False
        self._token = bearer_token(request)

    async def commit(self, command: Callable[[Tx], Answer]) -> Answer:
        """An async handler's write. What the command returns must be the handler's answer."""
        return await self.commit_as(lambda tx, _: command(tx))

    async def commit_as(self, command: Callable[[Tx, Any], Answer]) -> Answer:
        """`commit`, for a handler that does not know its caller yet."""
        return await self._hub.store.write(lambda tx: self._once(tx, partial(command, tx)))

    async def admit(self) -> Any:
        """The `Actor` or `Worker`, for work that comes before the transaction."""
        return await self._hub.store.glance(self._admit)

    def note_upload(self, sha256: str) -> None:
        """An upload's hash stands for its body when a repeated request is compared."""
        self._body = sha256.encode()

    def authenticate(self, db: Db) -> Any:
        """The `Actor` or `Worker` that this route needs. Long-lived handlers ask again."""
        wants_runtime = self._endpoint.caller is Worker
        is_runtime = self._token.startswith("hub_run_")
        caller = (
            worker_for(db, self._token) if is_runtime else holder_of(db, "api_token", self._token)
        )
        if caller is None:
            raise Unauthorized("This token is unknown or has been revoked.")
        if is_runtime != wants_runtime:
            needed = "a runtime's" if wants_runtime else "a person's"
            raise Forbidden(f"This route takes {needed} token.", code="wrong_token_kind")
        if isinstance(caller, Actor) and not (
            self._endpoint.viewers or self._endpoint.method == "GET"
        ):
            require_member(caller)
        return caller

    def key_digest(self, caller: Actor | Worker) -> str | None:
        """Stands for this caller's `Idempotency-Key` on this path, if it sent one."""
        key = self._request.headers.get(idempotency.HEADER)
        if key is None or self._endpoint.method != "POST":
            return None
        caller_id = caller.id if isinstance(caller, Actor) else caller.runtime_id
        return idempotency.key_digest(key, caller_id, self._request.path)

    async def answer(self, rate_limit: RateLimit) -> web.StreamResponse:
        if not self._endpoint.public:
            if not self._token:
                raise Unauthorized("Send a token in the header `Authorization: Bearer TOKEN`.")
            await rate_limit.spend(hash_token(self._token))
        if "body" in self._endpoint.parameters:
            limit = self._endpoint.max_bytes
            refusal = f"This request's body can be at most {limit // 2**20} MB."
            self._body = await read_body(self._request, limit, refusal)
        try:
            result = await self._run_handler()
        except _Repeated as repeated:
            return self._json(repeated.answer, {"Idempotent-Replayed": "true"})
        if isinstance(result, web.StreamResponse):
            return result
        if result is None:
            return web.Response(status=204)
        body = result.__pydantic_serializer__.to_json(result)
        return self._json(body, preconditions.tag_headers(result))

    async def _run_handler(self) -> Any:
        endpoint, store = self._endpoint, self._hub.store
        if endpoint.is_async:
            try:
                handling = self._invoke(None, await self.admit() if endpoint.takes_caller else None)
            except Invalid:
                if endpoint.caller and not endpoint.takes_caller:
                    await self.admit()  # A stranger is told that, and not what the body lacks.
                raise
            return await handling
        if endpoint.writes:
            return await store.write(lambda tx: self._once(tx, lambda who: self._invoke(tx, who)))
        read = store.read_long if endpoint.long else store.read
        return await read(lambda db: self._invoke(db, self.authenticate(db)))

    def _admit(self, db: Db) -> Actor | Worker:
        caller: Actor | Worker = self.authenticate(db)
        attempt = self._attempt(caller)
        if attempt and self._endpoint.upload and not self._body:
            self.is_repeated_upload = db.find(IdempotentAnswer, attempt.id) is not None
        elif attempt and (answer := attempt.earlier_answer(db)):
            raise _Repeated(answer)
        self.require_precondition(db, caller)
        return caller

    def require_precondition(self, db: Db, caller: Actor | Worker) -> None:
        if wanted := self._request.headers.get(preconditions.HEADER):
            has_task = "task_id" in self._request.match_info
            task_id = self._segment("task_id") if has_task else None
            preconditions.require_match(db, caller, task_id, wanted)

    def _once(self, tx: Tx, command: Callable[[Any], Answer]) -> Answer:
        caller = self._admit(tx)
        result = command(caller)
        if result is not None and (attempt := self._attempt(caller)):
            attempt.remember(tx, caller.org_id, result, self._endpoint.shown_once)
        return result

    def _attempt(self, caller: Actor | Worker) -> idempotency.Attempt | None:
        digest = self.key_digest(caller)
        if digest is None:
            return None
        # Keyed, because a body may hold a password or a connection's secrets.
        content = self._request.query_string + self._body.decode("latin-1")
        return idempotency.Attempt(digest, self._hub.vault.sign("request", content))

    def _invoke(self, db: Db | None, caller: Actor | Worker | None) -> Any:
        by_type = {
            Db: db,
            Tx: db,
            Actor: caller,
            Worker: caller,
            Hub: self._hub,
            Call: self,
            web.Request: self._request,
        }
        return self._endpoint.handler(
            *[
                by_type[kind] if kind in by_type else self._input(name, kind)
                for name, kind in self._endpoint.parameters.items()
            ]
        )

    def _input(self, name: str, kind: type[BaseModel]) -> Any:
        try:
            if name == "body":
                return _parse(kind, self._body.removeprefix(_UTF8_BOM) or b"{}")
            if name == "query":
                given = self._request.query.items()
                return kind.model_validate({key: value for key, value in given if value})
        except ValidationError as error:
            raise invalid_fields(error) from None
        return self._segment(name)

    def _segment(self, name: str) -> str:
        segment = self._request.match_info[name]
        if _UNSTORABLE.search(segment):
            raise missing("address")
        return segment

    def _json(self, body: bytes, headers: dict[str, str] | None = None) -> web.Response:
        return web.Response(
            body=body,
            status=self._endpoint.status,
            content_type="application/json",
            headers=headers,
        )
