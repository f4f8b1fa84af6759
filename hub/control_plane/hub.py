"""One running hub: the parts that every room shares, and the places where a room plugs in."""

from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any, TypeVar

from hub.control_plane.rate_limits import RateLimit
from hub.control_plane.runs.presence import Presence
from hub.safety.addresses import AddressGuard
from hub.safety.secrets import Vault
from hub.settings import Settings
from hub.store.background import Background
from hub.store.base import Store
from hub.store.outbox import Outbox
from hub.store.transaction import Reaction

if TYPE_CHECKING:
    from hub.control_plane.connections import ConnectionKind
    from hub.store.redis_allowances import RedisAllowances

Service = TypeVar("Service")


class Hub:
    def __init__(self, settings: Settings, store: Store, vault: Vault) -> None:
        self.settings = settings
        self.store = store
        self.bus = store.bus
        self.clock = store.clock
        self.vault = vault
        self.guard = AddressGuard(settings.allow_hosts)
        self.outbox = Outbox(store)
        self.background = Background()
        self.presence = Presence(store.bus, store.clock)
        self.connection_kinds: dict[str, ConnectionKind] = {}
        self.closing = AsyncExitStack()
        """Rooms push their clean-up here, such as closing an HTTP session."""
        self._services: dict[type, Any] = {}
        self.allowances: RedisAllowances | None = None
        if settings.redis_url:
            from hub.store import redis_allowances

            url = settings.redis_url.get_secret_value()
            self.allowances = redis_allowances.RedisAllowances(url)
            self.closing.push_async_callback(self.allowances.close)

    def rate_limit(self, name: str, per_second: float, burst: float, advice: str) -> RateLimit:
        """Every process's limit of this name shares its callers' buckets, where there is Redis."""
        return RateLimit(self.allowances, name, per_second, burst, advice)

    def on(self, event_kind: str, reaction: Reaction, *, first: bool = False) -> None:
        """Runs `reaction(tx, event)` inside the transaction that records such an event."""
        reactions = self.store.reactions.setdefault(event_kind, [])
        reactions.insert(0 if first else len(reactions), reaction)

    def provide(self, service: object) -> None:
        """Lets routes and pages reach a higher room's object through `service`."""
        self._services[type(service)] = service

    def service(self, kind: type[Service]) -> Service:
        service: Service = self._services[kind]
        return service

    def task_url(self, task_key: str) -> str:
        return f"{self.settings.base_url}/tasks/{task_key}"
