"""Slack and Teams connections, mirrors and diagnostics."""

from datetime import datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, Field, model_validator

from hub.protocol.base import Id, Request, Url, View
from hub.protocol.fields import Token


def _guid(text: str) -> str:
    try:
        return str(UUID(text))
    except ValueError:
        raise ValueError("must be an ID such as 11111111-2222-3333-4444-555555555555") from None


Guid = Annotated[Id, AfterValidator(_guid)]


class SlackConfig(Request):
    api_url: Url = Field(
        "https://slack.com/api/",
        title="API address",
        description="Change it only for GovSlack.",
        json_schema_extra={"advanced": True},
    )


class SlackSecrets(Request):
    bot_token: Token = Field(
        title="Bot token", description="Under OAuth & Permissions. It starts with xoxb-."
    )
    signing_secret: Token | None = Field(
        None, title="Signing secret", description="For the Events API. Under Basic Information."
    )
    app_token: Token | None = Field(
        None,
        title="App-level token",
        description="For Socket Mode, with the scope connections:write. It starts with xapp-.",
    )

    @model_validator(mode="after")
    def _can_receive(self) -> Self:
        if not (self.signing_secret or self.app_token):
            raise ValueError("give signing_secret for the Events API, or app_token for Socket Mode")
        return self


class TeamsConfig(Request):
    app_id: Guid = Field(
        title="Microsoft App ID", description="On the Azure Bot's Configuration page."
    )
    tenant_id: Guid = Field(
        title="Tenant ID", description="Where the bot is registered and your teams are."
    )
    login_url: Url = Field(
        "https://login.microsoftonline.com",
        title="Sign-in address",
        json_schema_extra={"advanced": True},
    )
    openid_url: Url = Field(
        "https://login.botframework.com/v1/.well-known/openidconfiguration",
        title="Signing keys' address",
        json_schema_extra={"advanced": True},
    )
    graph_url: Url = Field(
        "https://graph.microsoft.com/v1.0",
        title="Microsoft Graph address",
        json_schema_extra={"advanced": True},
    )


class TeamsSecrets(Request):
    client_secret: Token = Field(title="Client secret", description="Its value, not its ID.")


class ChannelView(View):
    id: str
    name: str
    private: bool
    external: bool | None
    members: int | None
    joined: bool


class MirrorDraft(Request):
    channel: Url | None = None


class NewMirror(Request):
    connection_id: Id
    channel: Url = Field(description="The channel's id, name or link.")
    confirm: bool = Field(
        False,
        description="Needed for a private project, or a channel that outsiders can read.",
    )
    answers_resume: bool = False


class MirrorChange(Request):
    confirm: bool = False
    answers_resume: bool | None = Field(
        None,
        description="Whether answering an agent's question in chat resumes its work.",
    )


class MirrorView(View):
    id: str
    project_id: str
    connection_id: str
    platform: str
    channel: str
    channel_name: str
    audience: str
    needs_confirmation: list[str] = Field(
        description="Why nothing is sent until an admin confirms. Usually empty."
    )
    answers_resume: bool
    created_at: datetime


class ManifestQuery(Request):
    socket_mode: bool = False


class LinkToken(Request):
    token: Url


class ChatAccountView(View):
    id: str
    connection_id: str
    chat_user_id: str
    name: str
    created_at: datetime


class ChatFailure(View):
    id: str
    what: str
    cause: str
    attempts: int
    gave_up: bool
    since: datetime


class Retrial(Request):
    failure_id: Id | None = Field(None, description="Every failure, if left out.")


class Skip(Request):
    failure_id: Id


class ChatDiagnostics(View):
    health: Literal["ok", "degraded", "down"]
    summary: str
    missing: dict[str, str] = Field(
        description="Permissions that the app lacks, each with what doesn't work without it."
    )
    last_event_at: datetime | None
    last_message_at: datetime | None
    queue_depth: int
    oldest_queued_at: datetime | None
    failures: list[ChatFailure]
