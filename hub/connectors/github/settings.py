"""What an admin enters to connect GitHub."""

from pydantic import BaseModel, ConfigDict, Field
from yarl import URL

from hub.connectors.fields import SiteAddress
from hub.protocol.branches import github_api
from hub.protocol.fields import SecretToken


class GitHubConfig(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")

    site_url: SiteAddress = Field(
        "https://github.com",
        title="GitHub address",
        description="Change it only for GitHub Enterprise Server or a ghe.com subdomain.",
    )

    @property
    def site(self) -> URL:
        url = URL(self.site_url).origin()
        on_github_com = url.host in ("github.com", "www.github.com", "api.github.com")
        return URL("https://github.com") if on_github_com else url

    @property
    def api(self) -> URL:
        return github_api(self.site)


class GitHubSecrets(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid", hide_input_in_errors=True)

    token: SecretToken = Field(
        title="Access token",
        description="A fine-grained personal access token with read access to Contents.",
    )
