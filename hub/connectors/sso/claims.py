"""Checking an ID token (OpenID Connect Core, 3.1.3.7), and how far each provider's word goes."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from pydantic import TypeAdapter, ValidationError

from hub.control_plane.accounts.identities import Vouched
from hub.errors import Forbidden
from hub.protocol.fields import ExactEmail

GOOGLE = "https://accounts.google.com"
CLOCK_SKEW_SECONDS = 120
MAX_SUBJECT_CHARS = 255
_ENTRA_HOSTS = (
    ".microsoftonline.com",
    ".microsoftonline.us",
    ".microsoftonline.cn",
    ".windows.net",
    ".ciamlogin.com",
)
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]

Claims = dict[str, Any]


def checked_claims(
    token: str, keys: list[dict[str, Any]], issuer: str, client_id: str, nonce: str
) -> Claims:
    import jwt

    try:
        header = jwt.get_unverified_header(token)
        if header.get("alg") not in _ALGORITHMS:
            raise _bad_token("it is not signed with a public key")
        named = [
            key
            for key in keys
            if key.get("use", "sig") == "sig" and header.get("kid") in (None, key.get("kid"))
        ]
        if not named:
            raise _bad_token("the provider does not publish its key")
        claims: Claims = jwt.decode(
            token,
            jwt.PyJWK(named[0], header["alg"]),
            _ALGORITHMS,
            audience=client_id,
            # Google documents both spellings.
            issuer=[issuer, "accounts.google.com"] if issuer == GOOGLE else [issuer],
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["iss", "sub", "aud", "exp", "iat"]},
        )
    except jwt.PyJWTError as error:
        raise _bad_token(str(error).lower()[:200]) from None
    if claims.get("nonce") != nonce:
        raise _bad_token("it belongs to another sign-in")
    # Other audiences are trusted only where the provider says that it issued the token to hub.
    if claims.get("azp", claims["aud"]) not in (client_id, [client_id]):
        raise _bad_token("it was issued to another application")
    if not (0 < len(claims["sub"]) <= MAX_SUBJECT_CHARS and claims["sub"].isprintable()):
        raise _bad_token("it names nobody")
    return claims


def needs_userinfo(issuer: str, claims: Claims) -> bool:
    """Okta leaves `email_verified` out of a token that comes with an access token."""
    return not is_entra(issuer) and not claims.keys() >= {"email", "email_verified"}


def vouched_by(issuer: str, claims: Claims) -> Vouched:
    name = claims.get("name")
    name = " ".join(name.replace("\0", "").split())[:500] if isinstance(name, str) else ""
    return Vouched(issuer, claims["sub"], name, _verified_email(issuer, claims))


def _verified_email(issuer: str, claims: Claims) -> str | None:
    # In Entra ID `email` is free text, and only `xms_edov` says that its domain's owner set it.
    flag = claims.get("xms_edov" if is_entra(issuer) or "xms_edov" in claims else "email_verified")
    # Lower-casing would turn some other letters, such as the Kelvin sign, into someone's address.
    if str(flag).lower() not in ("true", "1") or not str(claims.get("email")).isascii():
        return None
    with suppress(ValidationError):
        email: str = TypeAdapter(ExactEmail).validate_python(claims.get("email"))
        # Google hosts Gmail and Workspace (`hd`). Another address may since have changed hands.
        if issuer != GOOGLE or claims.get("hd") or email.endswith("@gmail.com"):
            return email
    return None


def is_entra(issuer: str) -> bool:
    return (urlsplit(issuer).hostname or "").endswith(_ENTRA_HOSTS)


def _bad_token(why: str) -> Forbidden:
    return Forbidden(f"The provider's token was refused: {why}.", code="bad_id_token")
