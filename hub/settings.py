"""What an operator configures, read from `HUB_*` environment variables."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from hub.protocol.pasted import unwrapped
from hub.runtime.service.addresses import is_loopback

DEFAULT_PORT = 8420
# Whatever these hold has sealed the store's secrets, and so must never be read another way.
_TAKEN_AS_THEY_ARE = ("secret_key", "previous_secret_key")
_ALLOWED_HOST = re.compile(
    r"(\w+://)?([\w.-]+|\[[\da-f:.]+\])(:[0-9]{1,5})?(/.*)?|[\da-f.]*(:[\da-f.]*){2,}(/\d+)?"
)


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return tuple(filter(None, re.split(r"[\s,;]+", value.lower())))
    return value


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    data: Path = Path("hub-data")
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = DEFAULT_PORT
    public_url: str | None = None
    proxies: Annotated[int, Field(ge=0)] | None = None
    database_url: SecretStr | None = None
    database_connections: Annotated[int, Field(ge=1)] = 10
    redis_url: SecretStr | None = None
    secret_key: Annotated[SecretStr, Field(min_length=32)] | None = None
    previous_secret_key: SecretStr | None = None
    s3_url: str | None = None
    s3_endpoint: str | None = None
    s3_region: str = "us-east-1"
    s3_access_key: str | None = None
    s3_secret_key: SecretStr | None = None
    metrics_token: Annotated[SecretStr, Field(min_length=16)] | None = None
    drain_seconds: Annotated[float, Field(ge=0, le=300)] = 0
    rate_limit: Annotated[float, Field(gt=0)] = 200
    allow_hosts: Annotated[tuple[str, ...], BeforeValidator(_split_commas)] = ()
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = "info"
    log_format: Annotated[Literal["text", "json"], BeforeValidator(str.lower)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, given: dict[str, object]) -> dict[str, object]:
        """What is not given comes from the environment.

        Docker's env files pass on quotes, and a shell passes on a Windows file's line ends.
        """
        environment = {name.upper(): value for name, value in os.environ.items()}
        meant = {
            name: environment.get(f"HUB_{name.upper()}", "") for name in cls.model_fields
        } | given
        for name, value in meant.items():
            if isinstance(value, str) and name not in _TAKEN_AS_THEY_ARE:
                meant[name] = unwrapped(value)
        return {name: value for name, value in meant.items() if value != ""}

    @field_validator("data")
    @classmethod
    def _from_home(cls, folder: Path) -> Path:
        return folder.expanduser()

    @field_validator("allow_hosts")
    @classmethod
    def _each_a_host(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry in entries:
            if not _ALLOWED_HOST.fullmatch(entry):
                raise ValueError(
                    f"{entry} is not a host, an address or a network such as 10.0.0.0/8"
                )
        return entries

    @field_validator("public_url", "s3_endpoint")
    @classmethod
    def _origin_only(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
            raise ValueError("must be an address with no path, such as https://hub.example.com")
        if "@" in parts.netloc:
            raise ValueError("must not hold a login")
        usual_port = ":443" if parts.scheme == "https" else ":80"
        return f"{parts.scheme}://{parts.netloc.lower().removesuffix(usual_port)}"

    @field_validator("database_url")
    @classmethod
    def _postgresql_only(cls, url: SecretStr | None) -> SecretStr | None:
        if url and urlsplit(url.get_secret_value()).scheme not in ("postgresql", "postgres"):
            raise ValueError("must start with postgresql://; leave it unset to use SQLite")
        return url

    @field_validator("redis_url")
    @classmethod
    def _redis_only(cls, url: SecretStr | None) -> SecretStr | None:
        if url and urlsplit(url.get_secret_value()).scheme not in ("redis", "rediss", "unix"):
            raise ValueError("must start with redis://, rediss:// or unix://")
        return url

    @field_validator("s3_url")
    @classmethod
    def _bucket_and_prefix(cls, url: str | None) -> str | None:
        if url is None:
            return None
        place = re.fullmatch(r"(?i:s3://)?([\w.-]+(?:/[\w-][\w.-]*)*)/?", url, re.ASCII)
        if place is None:
            raise ValueError("must be s3://BUCKET or s3://BUCKET/PREFIX")
        return f"s3://{place[1]}"

    @model_validator(mode="after")
    def _whole_bucket(self) -> Self:
        needed = (self.s3_url, self.s3_access_key, self.s3_secret_key)
        if (any(needed) or self.s3_endpoint) and not all(needed):
            raise ValueError("A bucket needs HUB_S3_URL, HUB_S3_ACCESS_KEY and HUB_S3_SECRET_KEY")
        return self

    @property
    def proxies_in_front(self) -> int:
        """Only a proxy can give hub an https address, or callers from beyond its loopback one."""
        if self.proxies is not None:
            return self.proxies
        return int(self.base_url.startswith("https:") or is_loopback(self.host))

    @property
    def base_url(self) -> str:
        """Where people reach this hub, with no trailing slash."""
        return self.public_url or f"http://127.0.0.1:{self.port}"
