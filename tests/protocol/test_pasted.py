"""Values as people paste them give the same result as clean ones."""

from datetime import UTC, datetime
from urllib.parse import quote

import pytest
from multidict import MultiDict
from pydantic import SecretStr, TypeAdapter, ValidationError
from yarl import URL

from hub.chat.inbound.parsing import Command, parse_command
from hub.connectors.atlassian.settings import SiteConfig
from hub.connectors.fields import pasted_url, without_tracking
from hub.connectors.sso.claims import vouched_by
from hub.errors import Invalid
from hub.protocol.accounts import SettingsChange
from hub.protocol.base import Id, Url
from hub.protocol.fields import Domain, DueTime, Email, StartTime
from hub.protocol.sso import Issuer
from hub.runtime.errors import BridgeError
from hub.runtime.host_settings import read_settings
from hub.runtime.service.addresses import hub_url
from hub.safety.secrets import keys_in
from hub.web import forms
from tests.conftest import sqlite_only

PAGE = "https://acme.atlassian.net/browse/OPS-1?a=b%20c"


def read(kind, text):
    return TypeAdapter(kind).validate_python(text)


@pytest.mark.parametrize(
    "text",
    [
        " Ada@Example.com\r\n",
        "Ada Lovelace <ada@example.com>;",
        '"Lovelace, Ada" <ada@example.com>',
        "<ada@example.com>",
        "'ada@example.com'",
        "MAILTO:ada@example.com?subject=Hi",
        "\u202aada@example.com\u202c\u00a0",
        "ada@example.com.",
    ],
)
def test_an_email_address(text):
    assert read(Email, text) == "ada@example.com"
    assert SiteConfig(site_url="acme.atlassian.net", email=text).email == "ada@example.com"


@pytest.mark.parametrize(
    "text", ["a@x.com, b@x.com", "A <a@x.com>; B <b@x.com>", "a@x.com <b@x.com>"]
)
def test_several_addresses_are_refused(text):
    with pytest.raises(ValidationError, match="one e-mail address"):
        read(Email, text)


@pytest.mark.parametrize("claimed", ["Me <ada@example.com>", "ada@example.com."])
def test_a_providers_claim_is_not_tidied_into_someones_address(claimed):
    claims = {"sub": "1", "email": claimed, "email_verified": True}
    assert vouched_by("https://id.example.com", claims).verified_email != "ada@example.com"


@pytest.mark.parametrize("text", ["2030-01-05", " 2030-01-05\n", "2030/1/5", "\u200e2030.01.05"])
def test_a_day(text):
    assert read(StartTime, text) == datetime(2030, 1, 5, tzinfo=UTC)
    assert read(DueTime, text) == datetime(2030, 1, 5, 23, 59, 59, tzinfo=UTC)


@pytest.mark.parametrize("text", ["01/05/2030", "2030-02-30", "tomorrow"])
def test_a_doubtful_day_is_refused(text):
    with pytest.raises(ValidationError):
        read(DueTime, text)


def test_sign_on_settings():
    for text in (" @Acme.com", "ada@acme.com", "https://www.acme.com/"):
        assert read(Domain, text) == "acme.com"
    for text in ("*.acme.com", "acme.com acme.org", "@acme.com; @acme.org"):
        with pytest.raises(ValidationError, match="one domain"):
            read(Domain, text)
    for text in ("Acme.okta.com/", "https://acme.okta.com/.well-known/openid-configuration?id=1"):
        assert read(Issuer, text) == "https://acme.okta.com"


@pytest.mark.parametrize(
    "text",
    [
        f"“{PAGE}”",
        f"\u200b<{PAGE}>",
        f"{PAGE}&utm_source=mail&gclid=1#top",
        PAGE.removeprefix("https://") + "&utm_source=https://mail.example.com",
        f"https://eur01.safelinks.protection.outlook.com/?url={quote(PAGE, safe='')}&data=05",
        f"https://www.google.com/url?q={quote(PAGE, safe='')}&sa=D",
        f"[The plan [draft]]({PAGE})",
        f"The plan<{PAGE}>",
        f'"<{PAGE}>"',
    ],
)
def test_a_web_address(text):
    assert without_tracking(pasted_url(text)) == URL(PAGE)
    assert read(Url, text).removeprefix("https://").startswith("acme.atlassian.net/browse/OPS-1")
    assert hub_url(text) == "https://acme.atlassian.net"


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ('""', "empty"),
        ("'$NOT_SET/x'", "NOT_SET"),
        (r"'C:\code'", "WSL"),
        (r'"C:\code"', "backslash"),
    ],
)
def test_a_host_path_that_would_mean_another_folder_is_refused(tmp_path, typed, complaint):
    file = tmp_path / "runtime.toml"
    file.write_text(f'[[workspace]]\npath = " shop "\nwritable = [{typed}]\n')
    with pytest.raises(BridgeError, match=complaint):
        read_settings(file)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_notepad_and_powershell_save_them(tmp_path, encoding):
    file = tmp_path / "runtime.toml"
    file.write_bytes('[[Workspace]]\r\npath = " café "\r\n'.encode(encoding))
    assert read_settings(file).workspaces[0].path == tmp_path.resolve() / "café"
    assert keys_in("new-key \r\n\r\nold-key\r\n".encode(encoding)) == ["new-key", "old-key"]


@sqlite_only
async def test_every_connections_secrets(hub):
    for kind in hub.connection_kinds.values():
        names = kind.secrets.model_fields.keys() - {"password"}
        for text in (" a-1~.=\r\n", '"a-1~.="', "\u200b“a-1~.=”\u00a0", "<a-1~.=>"):
            secrets = kind.secrets.model_validate(dict.fromkeys(names, text))
            for name in names:
                assert getattr(secrets, name) in ("a-1~.=", SecretStr("a-1~.=")), kind.name
        if names and kind.name != "oidc":  # Whose secret an admin may have made up.
            with pytest.raises(ValidationError, match="the token alone"):
                kind.secrets.model_validate(dict.fromkeys(names, "-----BEGIN KEY-----\r\nabc"))


@pytest.mark.parametrize(
    "text",
    [
        " OPS-12\u00a0",
        "#OPS-12",
        "[OPS-12]",
        "“OPS\u201112”",
        "`OPS-12`",
        "OPS–12.",
        "<https://hub.example.com/tasks/OPS-12?utm_source=mail#comment-0123456789abcdef>",
    ],
)
def test_a_task(text):
    assert read(Id, text) == "OPS-12"
    assert parse_command(f"\u00a0Status: {text}") == Command("status", "OPS-12")


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("`queue`", Command("queue")),
        ("/help", Command("help")),
        (r"status **MY\_APP-1**?", Command("status", "MY_APP-1")),
        ("**New:** Fix *it*", Command("new", text="Fix *it*")),
        ("new:Fix it", Command("new", text="Fix it")),
        ("status https://acme.atlassian.net/browse/OPS-12", None),
        ("newer is better", None),
    ],
)
def test_a_chat_command(text, command):
    assert parse_command(text) == command


def amount(name, text):
    values = forms.read_fields(SettingsChange, MultiDict({name: text}), UTC)
    return getattr(forms.validate(SettingsChange, values), name)


def test_an_amount():
    for text in ("$1,250.5", " $ 1250.50", "1\u202f250.50 $"):
        assert amount("run_limit_usd", text) == 1250.5
    assert amount("run_limit_usd", "1.875") == 1.875
    assert amount("run_limit_tokens", "50 000") == 50_000
    assert amount("budget_warning_percent", "80 %") == 80


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("run_limit_tokens", "50.000", "50000 or 50"),
        ("run_limit_usd", "2.500", r"2500 or 2\.5"),
        ("run_limit_usd", "0,125", "such as 12.50"),
        ("run_limit_usd", "80%", "such as 12.50"),
        ("run_limit_usd", "€50", "such as 12.50"),
    ],
)
def test_a_doubtful_amount_is_refused(name, text, complaint):
    with pytest.raises(Invalid, match=complaint):
        amount(name, text)
