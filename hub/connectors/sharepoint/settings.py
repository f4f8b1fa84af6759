"""What an admin enters to connect SharePoint."""

from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from yarl import URL

from hub.connectors.fields import SiteAddress
from hub.protocol.fields import Pasted, SecretToken


class Cloud(NamedTuple):
    graph: str
    login: str


_GLOBAL = Cloud("https://graph.microsoft.com", "https://login.microsoftonline.com")
_NATIONAL = {
    ".sharepoint.us": Cloud("https://graph.microsoft.us", "https://login.microsoftonline.us"),
    ".sharepoint-mil.us": Cloud(
        "https://dod-graph.microsoft.us", "https://login.microsoftonline.us"
    ),
    ".sharepoint.cn": Cloud(
        "https://microsoftgraph.chinacloudapi.cn", "https://login.chinacloudapi.cn"
    ),
}


class SharePointConfig(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid", str_strip_whitespace=True)

    site_url: SiteAddress = Field(
        title="Site address",
        description="Any one site that the app may read, such as "
        "https://contoso.sharepoint.com/sites/Handbook. It is used to test the connection.",
    )
    tenant_id: Annotated[str, Pasted] = Field(
        title="Directory (tenant) ID",
        description="From the overview of the app registration in Microsoft Entra.",
        pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]{0,252}$",
    )
    client_id: Annotated[str, Pasted] = Field(
        title="Application (client) ID",
        description="From the same page.",
        min_length=1,
        max_length=100,
    )
    graph_url: SiteAddress | None = Field(
        None,
        title="Graph address",
        description="Leave empty unless a gateway stands in front.",
        json_schema_extra={"advanced": True},
    )
    login_url: SiteAddress | None = Field(
        None,
        title="Sign-in address",
        description="Leave empty unless a gateway stands in front.",
        json_schema_extra={"advanced": True},
    )

    @property
    def cloud(self) -> Cloud:
        """A token works in one of Microsoft's clouds only. The site's address tells which."""
        host = URL(self.site_url).host or ""
        usual = next((c for suffix, c in _NATIONAL.items() if host.endswith(suffix)), _GLOBAL)
        graph = (self.graph_url or usual.graph).removesuffix("/v1.0")
        return Cloud(graph, self.login_url or usual.login)


class SharePointSecrets(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid", str_strip_whitespace=True)

    client_secret: SecretToken = Field(
        title="Client secret", description="The secret's value, not its ID."
    )
