"""What an admin enters to connect an Atlassian Cloud site."""

from typing import Annotated, Literal, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, Field, StringConstraints, model_validator
from pydantic.config import JsonDict
from yarl import URL

from hub.connectors.fields import SiteAddress, pasted_url
from hub.protocol.base import OneLine, Request, Url
from hub.protocol.fields import Pasted, SecretToken
from hub.protocol.pasted import bare_email

GATEWAY_HOST = "api.atlassian.com"
_ADVANCED: JsonDict = {"advanced": True}


def on_site(site_url: str, address: str) -> SplitResult | None:
    """The parts of a pasted address, if it is one of this site's."""
    url, site = pasted_url(address), URL(site_url)
    ours = url is not None and url.host_port_subcomponent == site.host_port_subcomponent
    return urlsplit(str(url)) if ours else None


def _site_url(address: str) -> str:
    """Any page of a site names the site."""
    url = pasted_url(address)
    if url is None:
        raise ValueError("must be an address such as https://acme.atlassian.net")
    if url.host == GATEWAY_HOST:
        raise ValueError("must be the site's own address; hub finds its gateway address itself")
    return str(url.origin())


Text = Annotated[str, StringConstraints(max_length=320), OneLine, Pasted]


class SiteConfig(Request):
    site_url: Annotated[Url, AfterValidator(_site_url)] = Field(
        title="Site address", examples=["https://acme.atlassian.net"]
    )
    auth: Literal["api_token", "scoped_token", "oauth"] = Field(
        default="api_token",
        title="Sign in with",
        description="A token that was created with scopes is a scoped token.",
    )
    email: Annotated[Text, AfterValidator(bare_email)] = Field(
        default="",
        title="Account email",
        description="The token's owner. Needed unless you use OAuth.",
    )
    client_id: Text = Field(
        default="",
        title="OAuth client ID",
        description="Only for OAuth.",
        json_schema_extra=_ADVANCED,
    )
    gateway_url: SiteAddress = Field(
        default=f"https://{GATEWAY_HOST}",
        title="API gateway",
        description="Where scoped tokens and OAuth are accepted. Rarely changed.",
        json_schema_extra=_ADVANCED,
    )
    token_url: SiteAddress = Field(
        default="https://auth.atlassian.com/oauth/token",
        title="OAuth token address",
        description="Rarely changed.",
        json_schema_extra=_ADVANCED,
    )

    @model_validator(mode="after")
    def _names_who_signs_in(self) -> Self:
        needed = "client_id" if self.auth == "oauth" else "email"
        if not getattr(self, needed):
            raise ValueError(f"{needed} is needed to sign in with {self.auth}")
        return self


class SiteSecrets(Request):
    api_token: SecretToken | None = Field(
        default=None,
        title="API token",
        description="From id.atlassian.com, under Security. Needed unless you use OAuth.",
    )
    client_secret: SecretToken | None = Field(
        default=None,
        title="OAuth client secret",
        description="Only for OAuth.",
        json_schema_extra=_ADVANCED,
    )
    refresh_token: SecretToken | None = Field(
        default=None,
        title="OAuth refresh token",
        description="Only for OAuth. hub replaces it at every use, so use it nowhere else.",
        json_schema_extra=_ADVANCED,
    )
