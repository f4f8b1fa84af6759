'''Declaring routes. A handler's signature says what it needs, and the rest follows from it.

    @routes.post("/tasks/{task_id}/comments", status=201)
    def add_comment(tx: Tx, actor: Actor, task_id: str, body: NewComment) -> CommentView:
        """This sentence is the route's description in the OpenAPI document."""

| Parameter                 | Gives                                                              |
|---------------------------|--------------------------------------------------------------------|
| `Actor` or `Worker`       | The person or the runtime whose token it is. One is required.      |
| `Tx` or `Db`              | The whole handler is one transaction, authentication included.     |
| `Call`                    | For an `async` handler that does I/O first: `await call.commit(…)` |
| `Hub`, `web.Request`      | Themselves.                                                        |
| named `body` or `query`   | The parsed JSON body or query string.                              |
| anything else             | The path segment of that name.                                     |

A handler returns a pydantic model, None for 204, or an aiohttp response of its own.
'''

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypedDict, TypeVar, Unpack

from hub.control_plane.actors import Actor, Worker
from hub.store.transaction import Tx

PREFIX = "/api/v1"
MAX_BODY_BYTES = 4 * 2**20

Handler = TypeVar("Handler", bound=Callable[..., Any])


class Options(TypedDict, total=False):
    status: int
    viewers: bool
    public: bool
    shown_once: str
    max_bytes: int
    long: bool
    upload: bool
    caller: type[Actor | Worker]


@dataclass
class Endpoint:
    method: str
    path: str
    handler: Callable[..., Any]
    tag: str
    status: int = 200
    viewers: bool = False
    """Viewers are refused anything but GET, unless this is set."""
    public: bool = False
    """Takes no token, so the handler must know its caller some other way."""
    shown_once: str | None = None
    """An answer's field that holds a token, and so is not stored for a repeated request."""
    max_bytes: int = MAX_BODY_BYTES
    long: bool = False
    """A `Db` handler that may take more than a few milliseconds."""
    upload: bool = False
    """The body is a file, which the handler streams: see `hub.api.uploads`."""
    caller: type[Actor | Worker] | None = None
    """Stated by a busy `async` handler in place of a parameter, which costs a query. It must then
    learn its caller from `Call` before it does anything else."""
    parameters: dict[str, Any] = field(init=False)

    def __post_init__(self) -> None:
        self.parameters = dict(inspect.get_annotations(self.handler, eval_str=True))
        self.returns = self.parameters.pop("return")
        taken = next((kind for kind in (Actor, Worker) if kind in self.parameters.values()), None)
        self.takes_caller = taken is not None
        self.caller = taken or self.caller
        self.is_async = inspect.iscoroutinefunction(self.handler)
        self.writes = Tx in self.parameters.values()
        if (self.caller is None) != self.public:
            raise TypeError(f"{self.path} must take an Actor or a Worker, or else be public")


class Routes:
    """Each module in `hub.api.routes` has one, called `routes`."""

    def __init__(self, tag: str, prefix: str = PREFIX) -> None:
        self._tag = tag
        self._prefix = prefix
        self.endpoints: list[Endpoint] = []

    def get(self, path: str, **options: Unpack[Options]) -> Callable[[Handler], Handler]:
        return self._add("GET", path, options)

    def post(self, path: str, **options: Unpack[Options]) -> Callable[[Handler], Handler]:
        return self._add("POST", path, options)

    def put(self, path: str, **options: Unpack[Options]) -> Callable[[Handler], Handler]:
        return self._add("PUT", path, options)

    def patch(self, path: str, **options: Unpack[Options]) -> Callable[[Handler], Handler]:
        return self._add("PATCH", path, options)

    def delete(self, path: str, **options: Unpack[Options]) -> Callable[[Handler], Handler]:
        return self._add("DELETE", path, options)

    def _add(self, method: str, path: str, options: Options) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.endpoints.append(
                Endpoint(method, self._prefix + path, handler, self._tag, **options)
            )
            return handler

        return register
