import pytest

from hub.runtime.executors.agent import _past_the_proxy

PROXIED = {"http_proxy": "http://proxy.example:3128", "no_proxy": ".corp.example"}


def test_an_agent_reaches_a_plain_http_hub_past_its_owners_proxy():
    assert _past_the_proxy("http://10.0.0.5:8420", PROXIED) == dict.fromkeys(
        ["NO_PROXY", "no_proxy"], ".corp.example,10.0.0.5"
    )


@pytest.mark.parametrize(("url", "login"), [("https://hub.example", PROXIED), ("http://hub", {})])
def test_otherwise_its_variables_are_left_alone(url, login):
    assert _past_the_proxy(url, login) == {}
