"""Talking to a provider: discovery, and the authorization code flow with PKCE."""

import base64
import hashlib
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
from pydantic import AliasChoices, BaseModel, Field, RootModel
from yarl import URL

from hub.connectors.sso.claims import Claims, checked_claims, is_entra, needs_userinfo
from hub.connectors.transfer import network_errors, nonsense, parse_reply
from hub.errors import Forbidden, Invalid
from hub.protocol.sso import SsoSettings
from hub.safety.addresses import AddressGuard

SERVICE = "The sign-on provider"
TIMEOUT_SECONDS = 15
MAX_REPLY_BYTES = 2**20

Model = TypeVar("Model", bound=BaseModel)


class Discovery(BaseModel, defer_build=True):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]
    # Entra ID takes PKCE without listing it.
    code_challenge_methods_supported: list[str] = ["S256"]


class Tokens(BaseModel, defer_build=True):
    id_token: str = ""
    access_token: str = ""
    # The second names are Okta's, for a client that it doesn't know.
    error: str = Field("", validation_alias=AliasChoices("error", "errorCode"))
    error_description: str = Field(
        "", validation_alias=AliasChoices("error_description", "errorSummary")
    )


class _Keys(BaseModel, defer_build=True):
    keys: list[dict[str, Any]]


class _UserInfo(RootModel[Claims], defer_build=True):
    pass


async def discover(guard: AddressGuard, issuer: str) -> Discovery:
    guard.check(issuer)
    found = await _ask(guard, Discovery, f"{issuer}/.well-known/openid-configuration")
    if "{tenantid}" in found.issuer:
        raise Invalid(
            "That address admits every Microsoft tenant. Use your own: "
            "https://login.microsoftonline.com/TENANT-ID/v2.0.",
            field="issuer",
        )
    if found.issuer.rstrip("/") != issuer:
        raise Invalid(f"This provider's issuer is {found.issuer[:300]}. Use that.", field="issuer")
    if "S256" not in found.code_challenge_methods_supported:
        raise Invalid("This provider does not offer PKCE with S256.", field="issuer")
    guard.check(found.authorization_endpoint)
    return found


def authorization_url(
    found: Discovery, client_id: str, redirect_uri: str, state: str, nonce: str, verifier: str
) -> str:
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
    query = {
        "response_type": "code",
        "scope": "openid email profile",
        "client_id": client_id,
        "redirect_uri": redirect_uri,
        "state": state,
        "nonce": nonce,
        "code_challenge": challenge.decode().rstrip("="),
        "code_challenge_method": "S256",
    }
    return str(URL(found.authorization_endpoint).update_query(query))


def keys_url(found: Discovery, client_id: str) -> str:
    """Entra ID lists an application's own signing key only when the application is named."""
    if is_entra(found.issuer):
        return str(URL(found.jwks_uri).update_query(appid=client_id))
    return found.jwks_uri


async def exchange(
    guard: AddressGuard, found: Discovery, client_id: str, secret: str, **grant: str
) -> Tokens:
    form, headers = {"grant_type": "authorization_code", **grant}, {}
    if "client_secret_basic" in found.token_endpoint_auth_methods_supported:
        pair = f"{quote(client_id, safe='')}:{quote(secret, safe='')}"  # RFC 6749, 2.3.1
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    else:
        form |= {"client_id": client_id, "client_secret": secret}
    return await _ask(guard, Tokens, found.token_endpoint, headers, form)


async def claims_of(
    guard: AddressGuard, found: Discovery, settings: SsoSettings, tokens: Tokens, nonce: str
) -> Claims:
    if not tokens.id_token:
        why = " ".join(f"{tokens.error} {tokens.error_description}".split())[:300]
        raise Forbidden(f"The provider gave no token: {why or 'no reason'}", code="no_id_token")
    # Read at each sign-in, since Entra ID may change its keys without notice.
    keys = await _ask(guard, _Keys, keys_url(found, settings.client_id))
    claims = checked_claims(tokens.id_token, keys.keys, found.issuer, settings.client_id, nonce)
    if found.userinfo_endpoint and needs_userinfo(found.issuer, claims):
        bearer = {"Authorization": f"Bearer {tokens.access_token}"}
        more = (await _ask(guard, _UserInfo, found.userinfo_endpoint, bearer)).root
        if more.get("sub") == claims["sub"]:
            # An address and the word that it is verified must come from the same answer.
            claims = more | claims | {name: more.get(name) for name in ("email", "email_verified")}
    return claims


async def _ask(
    guard: AddressGuard,
    model: type[Model],
    url: str,
    headers: dict[str, str] | None = None,
    form: dict[str, str] | None = None,
) -> Model:
    body = bytearray()
    with network_errors(SERVICE, aiohttp.ClientError):
        async with (
            guard.aiohttp_session(timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS)) as session,
            session.request(
                "POST" if form else "GET", url, headers=headers, data=form, allow_redirects=False
            ) as response,
        ):
            async for chunk in response.content.iter_any():
                if len(body := body + chunk) > MAX_REPLY_BYTES:
                    raise nonsense(SERVICE.lower())
    if model is Discovery and 300 <= response.status < 500:
        raise Invalid(
            f"There is no OpenID Connect provider at this address: it answered {response.status}.",
            field="issuer",
        )
    return parse_reply(SERVICE.lower(), model, bytes(body))
