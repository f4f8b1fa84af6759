"""What `hub runtime run` says when it is started wrongly."""

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from click.testing import CliRunner

from hub.cli import main
from hub.cli.runtime import _seconds
from hub.runtime.service.addresses import hub_url
from tests.bridges import BridgeProcess
from tests.conftest import sqlite_only
from tests.databases import free_port

COMMAND = ("--executor", "command", "--workspace", ".")


@pytest.fixture
async def another_site():
    async with Server(web.Application()) as server:
        yield str(server.make_url(""))


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hub.runtime.bridge.FIRST_ANSWER_SECONDS", 0.3)
    (tmp_path / "agent.sh").write_text("echo hi\n")

    def run(*arguments, token="hub_run_0"):
        start = ["runtime", "run", "--url", f"127.0.0.1:{free_port()}", "--once"]
        env = {"HUB_RUNTIME_TOKEN": token, "XDG_STATE_HOME": str(tmp_path), "COPY": f"x {token}"}
        result = CliRunner().invoke(main, [*start, *arguments], env=env, catch_exceptions=False)
        assert result.exit_code != 0
        return result.output

    return run


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ((), "No hub answers at http://127.0.0.1"),
        (("--", "echo"), "Add --executor command"),
        (("--check", "true"), "Add --executor command"),
        (("--executor", "command", "--", "echo"), "needs --workspace"),
        (COMMAND, "Name the program after `--`"),
        ((*COMMAND, "--", "no-such-program"), "was not found"),
        ((*COMMAND, "--", "echo hi"), "separate words"),
        ((*COMMAND, "--", "./agent.sh"), "chmod +x"),
        (("--workspace", "absent"), "does not exist"),
        (("--env", "HUB_RUNTIME_TOKEN"), "would give programs the runtime's token"),
        (("--env", "COPY"), "would give programs the runtime's token"),
        (("--env", "NOT_SET_ANYWHERE"), "no such variable"),
        (("--time-limit", "soon"), "such as 90s"),
        (("--time-limit", "0"), "such as 90s"),
        (("--state-dir", "agent.sh/state"), "Choose another --state-dir"),
        (("--url", "ftp://127.0.0.1"), "such as https://"),
    ],
)
def test_a_mistake_is_named(refusal, arguments, advice):
    assert advice in refusal(*arguments)


def test_a_missing_or_mangled_token_is_named(refusal):
    assert "Set HUB_RUNTIME_TOKEN" in refusal(token=None)
    assert "token alone" in refusal(token="Token: hub_run_0")


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("localhost:8420", "http://localhost:8420"),
        ("hub.example.com", "https://hub.example.com"),
        (" HTTPS://Hub.example.com/ ", "https://hub.example.com"),
        ("http://[::1]:8420/api/v1/", "http://[::1]:8420"),
        ('"https://hub.example.com/tasks/OPS-1?utm_source=mail#top"', "https://hub.example.com"),
        ("http://10.0.0.5:8420", "http://10.0.0.5:8420"),
    ],
)
def test_addresses_as_people_type_them(typed, url):
    assert hub_url(typed) == url


def test_no_token_crosses_the_internet_over_plain_http():
    with pytest.raises(ValueError, match="Use https://"):
        hub_url("http://93.184.216.34:8420")


def test_times_as_people_type_them():
    assert {_seconds(text) for text in ("5400", "5400s", "90m", "90 min", "1.5H", "1.5 hours")} == {
        5400
    }


@sqlite_only
async def test_a_wrong_token_or_address_exits_with_the_reason(org, another_site, tmp_path):
    url = org.runtime.url
    for address, token, advice in [
        (url, "hub_run_0", "rejected the token"),
        (url, org.owner.token, "rejected the token"),
        (another_site, org.runtime.token, "Check --url"),
    ]:
        bridge = BridgeProcess(address, token, log=tmp_path / "log", XDG_STATE_HOME=str(tmp_path))
        try:
            assert await bridge.exit_code() == 1
        finally:
            bridge.kill()
        assert advice in bridge.output
        assert token not in bridge.output
