"""One sign-in, from the button to the session. Meanwhile its secrets wait in a sealed cookie."""

import hmac
import secrets
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from cachetools import TTLCache
from sqlalchemy import select
from yarl import URL

from hub.connectors.sso import provider
from hub.connectors.sso.claims import vouched_by
from hub.control_plane.access import missing
from hub.control_plane.accounts import identities
from hub.control_plane.accounts.credentials import start_session
from hub.control_plane.accounts.organizations import organization_named
from hub.control_plane.actors import Actor
from hub.control_plane.connections import ConnectionKind, Tested
from hub.control_plane.hub import Hub
from hub.errors import Forbidden, Invalid, Unavailable
from hub.protocol.sso import KIND, SsoSecrets, SsoSettings
from hub.store.statements import sql
from hub.store.tables.people import Organization
from hub.store.tables.system import Connection
from hub.store.transaction import Db, Tx

ATTEMPT_SECONDS = 600
DISCOVERY_SECONDS = 3600

_TWO_ORGANIZATIONS = sql(select(Organization.id).limit(2))
_ANY_PROVIDER = sql(select(Connection.id).where(Connection.kind == KIND).limit(1))


class Attempt(NamedTuple):
    provider_id: str
    state: str
    nonce: str
    verifier: str
    expires: float
    next: str
    linking: str | None
    """The signed-in person who asked to link an account."""


def offered(db: Db, organization: str) -> list[Connection] | None:
    """The sign-in page's providers. None if it must first ask for the organization's name."""
    if not db.first(_ANY_PROVIDER):
        return []
    if len(org_ids := db.all(_TWO_ORGANIZATIONS)) == 1:
        return identities.providers_of(db, org_ids[0])
    named = organization_named(db, organization)
    return (identities.providers_of(db, named.id) if named else None) or None


class SingleSignOn:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._discovered: TTLCache[str, provider.Discovery] = TTLCache(100, DISCOVERY_SECONDS)
        self._attempts = hub.rate_limit(
            "single sign-on", 5, 100, "Too many sign-in attempts. Try again shortly."
        )

    def redirect_uri(self, issuer: str) -> str:
        """One for each host, so that no provider is sent another's code (RFC 9700, 4.4.2)."""
        return f"{self._hub.settings.base_url}/sso/{URL(issuer).raw_host}/callback"

    async def test(self, settings: SsoSettings, given: SsoSecrets) -> Tested:
        guard = self._hub.guard
        found = self._discovered[settings.issuer] = await provider.discover(guard, settings.issuer)
        # A made-up code is always refused, and the reason tells whether the client is known.
        answer = await provider.exchange(
            guard,
            found,
            settings.client_id,
            given.client_secret.get_secret_value(),
            code="test",
            code_verifier=secrets.token_urlsafe(48),
            redirect_uri=self.redirect_uri(settings.issuer),
        )
        # The last of these is Auth0's word for a wrong secret.
        if answer.error in ("invalid_client", "unauthorized_client", "access_denied"):
            raise Invalid(
                "The provider does not know this client ID with this secret. In Entra ID, copy "
                "the secret's Value, not its ID.",
                field="client_secret",
            )
        return Tested(facts={})

    async def begin(
        self, caller: str, provider_id: str, address: str, linking: Actor | None = None
    ) -> tuple[str, str]:
        """Where to send the browser, and the cookie that it must come back with."""
        await self._attempts.spend(caller)
        row = await self._hub.store.read(lambda db: _provider(db, provider_id, linking))
        settings = SsoSettings.model_validate(row.config)
        state, nonce, verifier = (secrets.token_urlsafe(32) for _ in range(3))
        url = provider.authorization_url(
            await self._discovery(settings.issuer),
            settings.client_id,
            self.redirect_uri(settings.issuer),
            state,
            nonce,
            verifier,
        )
        expires = self._hub.clock().timestamp() + ATTEMPT_SECONDS
        address = address if len(address) < 2000 else "/"  # A cookie holds 4 KB.
        person_id = linking.id if linking else None
        attempt = Attempt(row.id, state, nonce, verifier, expires, address, person_id)
        return url, self._hub.vault.seal({"attempt": list(attempt)}).rstrip("=")

    async def finish(
        self, caller: str, cookie: str, host: str, answer: Mapping[str, str], actor: Actor | None
    ) -> tuple[str | None, str]:
        """A new session's token, unless an account was being linked, and where to go."""
        await self._attempts.spend(caller)
        hub, attempt = self._hub, self._attempt(cookie, answer.get("state", ""))
        row = await hub.store.read(lambda db: _provider(db, attempt.provider_id))
        settings = SsoSettings.model_validate(row.config)
        found = await self._discovery(settings.issuer)
        if host != URL(settings.issuer).raw_host or answer.get("iss", found.issuer) != found.issuer:
            raise Forbidden("Another provider answered than the one asked.", code="wrong_issuer")
        if attempt.linking and attempt.linking != (actor and actor.id):
            raise Forbidden("You were signed out meanwhile. Sign in and link it again.")
        if "code" not in answer:
            why = (answer.get("error_description") or answer.get("error", "no reason"))[:300]
            raise Forbidden(f"{row.name} did not sign you in: {why}", code="provider_refused")
        tokens = await provider.exchange(
            hub.guard,
            found,
            settings.client_id,
            hub.vault.unseal(row.sealed_secrets)["client_secret"].strip(),
            code=answer["code"],
            code_verifier=attempt.verifier,
            redirect_uri=self.redirect_uri(settings.issuer),
        )
        claims = await provider.claims_of(hub.guard, found, settings, tokens, attempt.nonce)
        vouched = vouched_by(found.issuer, claims)

        def enter(tx: Tx) -> str | None:
            current = _provider(tx, row.id)
            if attempt.linking and actor:
                identities.link(tx, actor, current, vouched)
                return None
            return start_session(tx, identities.recognize(tx, current, vouched), "sso")

        return await hub.store.write(enter), attempt.next

    def _attempt(self, cookie: str, state: str) -> Attempt:
        with suppress(Unavailable, KeyError):
            attempt = Attempt(*self._hub.vault.unseal(cookie + "=" * (-len(cookie) % 4))["attempt"])
            is_ours = hmac.compare_digest(attempt.state.encode(), state.encode(errors="replace"))
            if is_ours and attempt.expires > self._hub.clock().timestamp():
                return attempt
        raise Forbidden(
            "This sign-in has expired, or began in another browser or at another address than "
            f"{self._hub.settings.base_url}. Start again.",
            code="attempt_expired",
        )

    async def _discovery(self, issuer: str) -> provider.Discovery:
        if (found := self._discovered.get(issuer)) is None:
            found = self._discovered[issuer] = await provider.discover(self._hub.guard, issuer)
        return found


def _provider(db: Db, provider_id: str, actor: Actor | None = None) -> Connection:
    row = db.find(Connection, provider_id)
    if row is None or row.kind != KIND or (actor and actor.org_id != row.org_id):
        raise missing("sign-on provider")
    return row


def install(hub: Hub) -> None:
    service = SingleSignOn(hub)
    hub.provide(service)
    hub.on("connection.deleted", identities.forget_provider)
    hub.connection_kinds[KIND] = ConnectionKind(
        name=KIND,
        label="Single sign-on",
        description="Let people sign in with Entra ID, Okta, Google or other OpenID Connect.",
        config=SsoSettings,
        secrets=SsoSecrets,
        test=service.test,
    )
