"""The kinds of provider. Each is a connection, so its key is tested first and stored encrypted."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field
from yarl import URL

from hub.connectors.fields import pasted_url
from hub.protocol.base import Request, Url
from hub.protocol.fields import Token


def _api_root(address: str) -> str:
    """People paste the address of a request, or of the server, as often as the API's own."""
    url = pasted_url(address)
    if url is None or url.user:
        raise ValueError("must be an address that starts with https://, and holds no password")
    path = url.path.rstrip("/")
    for request in ("/chat/completions", "/responses", "/models"):
        path = path.removesuffix(request)
    return str(url.with_path(path or "/v1"))


def _azure_root(address: str) -> str:
    return str(URL(_api_root(address)).with_path("/openai/v1"))


def _anthropic_root(address: str) -> str:
    return _api_root(address).removesuffix("/messages").removesuffix("/v1")


class AnthropicConfig(Request):
    base_url: Annotated[Url, AfterValidator(_anthropic_root)] = Field(
        default="https://api.anthropic.com", title="Address", description="Change it for a gateway."
    )


class OpenAiConfig(Request):
    base_url: Annotated[Url, AfterValidator(_api_root)] = Field(
        default="https://api.openai.com/v1", title="Address", description="Change it for a gateway."
    )


class AzureConfig(Request):
    base_url: Annotated[Url, AfterValidator(_azure_root)] = Field(
        title="Endpoint", examples=["https://acme.openai.azure.com"]
    )


class CompatibleConfig(Request):
    base_url: Annotated[Url, AfterValidator(_api_root)] = Field(
        title="Address",
        description="A private host must be listed in HUB_ALLOW_HOSTS.",
        examples=["http://localhost:11434/v1"],
    )


class Secrets(Request):
    api_key: Token = Field(title="API key")


class OptionalSecrets(Request):
    api_key: Token | None = Field(default=None, title="API key")


@dataclass(frozen=True)
class Provider:
    label: str
    description: str
    config: type[Request]
    secrets: type[Request] = Secrets


PROVIDERS = {
    "anthropic": Provider("Anthropic", "Claude models, for workflows and agents.", AnthropicConfig),
    "openai": Provider("OpenAI", "OpenAI's models, for workflows and agents.", OpenAiConfig),
    "azure_openai": Provider(
        "Azure OpenAI", "Your deployments, for workflows and agents.", AzureConfig
    ),
    "openai_compatible": Provider(
        "OpenAI-compatible",
        "Ollama, vLLM or another server with OpenAI's API.",
        CompatibleConfig,
        OptionalSecrets,
    ),
}
