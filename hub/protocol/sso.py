"""Single sign-on, as the API takes and shows it."""

from datetime import datetime
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr

from hub.protocol.base import Name, Request, Url, View
from hub.protocol.fields import Domain, Pasted

KIND = "oidc"


def _issuer(text: str) -> str:
    """Providers' consoles show it without its scheme, or as the discovery document's address."""
    if "://" not in text and "." not in text:
        raise ValueError("must be an address that starts with https://")
    url = urlsplit(text if "://" in text else f"https://{text}")
    path = url.path.rstrip("/").removesuffix("/.well-known/openid-configuration")
    return f"{url.scheme}://{url.netloc.lower()}{path}"


Issuer = Annotated[Url, AfterValidator(_issuer)]


class SsoSettings(Request):
    issuer: Issuer = Field(examples=["https://accounts.google.com"])
    client_id: Annotated[Name, Pasted] = Field(title="Client ID")
    join_domains: list[Domain] = Field(
        default=[],
        max_length=100,
        title="Domains that may join",
        description="People with a verified address here need no invitation.",
    )
    join_role: Literal["member", "viewer"] = Field(default="member", title="They join as")
    required: bool = Field(
        default=False,
        title="Turn off passwords",
        description="Owners keep theirs, in case the provider fails.",
    )


class SsoSecrets(Request):
    client_secret: Annotated[SecretStr, Field(min_length=1, max_length=2000), Pasted]


class IdentityView(View):
    id: str
    person_id: str
    connection_id: str
    issuer: str
    subject: str
    created_at: datetime
