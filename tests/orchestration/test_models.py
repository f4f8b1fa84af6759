import asyncio

import pytest

from hub.errors import Invalid, Unavailable
from hub.orchestration.models.approved import find_model
from hub.orchestration.models.calls import Prompt, call_model
from hub.store.tables.system import Connection
from tests.conftest import sqlite_only
from tests.standins.base import ALWAYS, Delay, Drop, HtmlPage, Status
from tests.standins.models import KEY, Cut, Provider

MODELS = {
    "anthropic": "claude-sonnet-5-5",
    "openai": "gpt-5.6",
    "azure_openai": "our-deployment",
    "openai_compatible": "house-model",
}
SCHEMA = {"type": "object", "properties": {"score": {"type": "number"}}, "required": ["score"]}


@pytest.fixture
def provider():
    with Provider(*MODELS.values(), "gpt-4o") as provider:
        yield provider


async def approve(org, provider, kind):
    connection = await org.owner.post("/connections", **provider.connection(kind))
    path = f"/connections/{connection['id']}/models"
    return await org.owner.post(path, name=MODELS[kind], input_usd=2, output_usd=10)


async def score(org, schema=SCHEMA):
    model = await org.hub.store.read(lambda db: find_model(db, org.id))
    connection = await org.hub.store.read(lambda db: db.get(Connection, model.connection_id))
    prompt = Prompt("Score it.", "A task", schema)
    return await call_model(org.hub, connection, model, prompt, "Scoring")


@sqlite_only
@pytest.mark.parametrize("kind", MODELS)
async def test_a_typed_result_is_corrected_and_every_request_is_booked(org, provider, kind):
    await approve(org, provider, kind)
    provider.replies += [{"score": "high"}, {"score": 0.9}]
    assert await score(org) == {"score": 0.9}
    provider.replies += [{"wrong": 1}] * 3
    with pytest.raises(Invalid, match="no usable answer"):
        await score(org)
    calls = await org.owner.items("/model-calls")
    assert [each["cost_usd"] for each in calls] == [0.009, 0.006, 0.003]
    assert [bool(each["error"]) for each in calls] == [True, False, False]


@sqlite_only
@pytest.mark.parametrize("kind", ["anthropic", "openai"])
async def test_failures_say_whether_trying_again_can_help(org, provider, kind):
    await approve(org, provider, kind)
    for fault, refusal in [
        (Status(429, retry_after=1), Unavailable),
        (Status(529), Unavailable),
        (Drop(), Unavailable),
        (Status(401), Invalid),
        (Status(400, body={"error": {"message": f"Bad request with {KEY}"}}), Invalid),
        (HtmlPage(), Invalid),
    ]:
        provider.inject(fault, times=ALWAYS)
        with pytest.raises(refusal):
            await score(org)
        provider.heal()
    assert KEY not in str(await org.owner.items("/model-calls"))


@sqlite_only
async def test_nothing_is_saved_unless_the_provider_accepts_the_key(org, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    wrong = await org.owner.post("/connections", 422, **provider.connection(key="not-this-one"))
    assert "rejected this API key" in wrong["detail"]
    await org.owner.post("/connections", 422, **provider.connection(key=None))
    provider.inject(HtmlPage())
    await org.owner.post("/connections", 422, **provider.connection())
    assert await org.owner.items("/connections") == []

    pasted = {"config": {"base_url": f" {provider.url}/v1/chat/completions "}}
    await org.owner.post("/connections", **provider.connection(key=f" {KEY}\n") | pasted)


@sqlite_only
async def test_a_private_address_needs_to_be_allowed(org, provider):
    unlisted = {"config": {"base_url": f"https://localhost:{provider.port}"}}
    org.hub.guard = type(org.hub.guard)()
    refusal = await org.owner.post("/connections", 422, **provider.connection() | unlisted)
    assert "HUB_ALLOW_HOSTS" in refusal["detail"]


async def test_only_an_admin_approves_and_only_what_works_and_has_a_price(org, provider):
    connection = await org.owner.post("/connections", **provider.connection("openai"))
    path, member = f"/connections/{connection['id']}/models", await org.add_person()
    await member.post(path, 403, name="gpt-4o")
    await org.owner.post(path, 422, name="no-such-model")
    assert "no price" in (await org.owner.post(path, 422, name="house-model"))["detail"]
    model = await org.owner.post(path, name="gpt-4o")
    await org.owner.post(path, 409, name="GPT-4o")
    assert (await org.owner.items("/model-calls"))[0]["cost_usd"] == 0.0035
    assert await member.items("/models") == [model]

    await org.owner.delete(f"/connections/{connection['id']}")
    assert await member.items("/models") == []
    assert len(await org.owner.items("/model-calls")) == 3


@pytest.mark.parametrize("kind", ["anthropic", "openai"])
async def test_a_request_is_on_record_before_its_answer_and_stays_if_cut_short(
    org, provider, kind, clock
):
    connection = await org.owner.post("/connections", **provider.connection(kind))
    await org.owner.post(f"/connections/{connection['id']}/models", name=MODELS[kind])
    provider.inject(Delay(3))
    sent = len(provider.requests)
    call = asyncio.create_task(score(org))
    while len(provider.requests) == sent:
        await asyncio.sleep(0.01)
    in_flight = (await org.owner.items("/model-calls"))[0]
    assert in_flight["running"] and in_flight["estimated"] and in_flight["cost_usd"] > 0
    clock.advance(601)  # What a crash at this moment leaves behind.
    assert "cut short" in (await org.owner.items("/model-calls"))[0]["error"]
    call.cancel()
    await asyncio.gather(call, return_exceptions=True)
    ended = (await org.owner.items("/model-calls"))[0]
    assert (ended["cost_usd"], ended["running"]) == (in_flight["cost_usd"], False)


@sqlite_only
@pytest.mark.parametrize("kind", ["anthropic", "openai"])
async def test_a_lost_answer_is_estimated_and_a_refusal_is_free(org, provider, kind):
    await approve(org, provider, kind)
    for fault, charged in [(Drop(after_work=True), True), (Status(500), False)]:
        provider.inject(fault)
        with pytest.raises(Unavailable):
            await score(org)
        latest = (await org.owner.items("/model-calls"))[0]
        assert (latest["cost_usd"] > 0, latest["estimated"]) == (charged, charged)


@sqlite_only
@pytest.mark.parametrize("kind", ["anthropic", "openai"])
async def test_an_answer_that_was_broken_off_is_never_the_result(org, provider, kind):
    await approve(org, provider, kind)
    provider.replies += [Cut("It is safe to"), "It is not safe."]
    assert await score(org, None) == "It is not safe."
    provider.replies += [Cut("It is safe to")] * 3
    with pytest.raises(Invalid, match="cut off at its limit of 4,000 tokens"):
        await score(org, None)
    provider.replies += [Cut("It is safe to", filtered=True)]
    with pytest.raises(Invalid, match="content filter"):
        await score(org, None)


@sqlite_only
@pytest.mark.parametrize("kind", MODELS)
async def test_a_request_holds_its_limit_and_nothing_of_the_environment(
    org, provider, kind, monkeypatch
):
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway-Key: from-the-shell")
    for name in ("ANTHROPIC_AUTH_TOKEN", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "from-the-shell")
    asked = []
    provider.usual = lambda request: asked.append(request) or "Yes"
    await approve(org, provider, kind)
    assert not any("from-the-shell" in str(each.headers) for each in provider.requests)
    if kind in ("openai", "azure_openai"):
        assert (asked[0]["max_output_tokens"], asked[0]["store"]) == (1000, False)
    else:
        assert asked[0]["max_tokens"] == 1000


@sqlite_only
async def test_a_compatible_server_is_offered_tools_whatever_its_model_is_called(org, provider):
    connection = await org.owner.post("/connections", **provider.connection())
    await org.owner.post(f"/connections/{connection['id']}/models", name="gpt-5.6")
    provider.replies.append({"score": 0.9})
    assert await score(org) == {"score": 0.9}


@sqlite_only
async def test_a_forbidden_request_is_not_blamed_on_the_key(org, provider):
    await approve(org, provider, "openai")
    provider.inject(Status(403, body={"error": {"message": "Country not supported"}}))
    with pytest.raises(Invalid, match="Country not supported"):
        await score(org)


@sqlite_only
@pytest.mark.parametrize(
    ("kind", "status", "error"),
    [
        ("openai", 429, {"type": "insufficient_quota", "code": "insufficient_quota"}),
        (
            "anthropic",
            400,
            {"type": "invalid_request_error", "message": "Your credit balance is too low."},
        ),
    ],
)
async def test_an_empty_account_is_neither_a_rate_limit_nor_the_prompts_fault(
    org, provider, kind, status, error
):
    await approve(org, provider, kind)
    provider.inject(Status(status, body={"type": "error", "error": error}))
    with pytest.raises(Invalid, match="quota is used up"):
        await score(org)


@sqlite_only
@pytest.mark.parametrize("code", ["server_error", "rate_limit_exceeded"])
async def test_a_response_that_failed_with_status_200_is_an_outage(org, provider, code):
    await approve(org, provider, "openai")
    failed = {"id": "resp_1", "object": "response", "status": "failed", "output": []}
    provider.inject(Status(200, body=failed | {"error": {"code": code, "message": "Try again."}}))
    with pytest.raises(Unavailable, match="not answering"):
        await score(org)


@sqlite_only
@pytest.mark.parametrize("deployment", ["our-deployment", "gpt-5.6"])
async def test_a_deployment_is_priced_as_the_model_behind_it(org, provider, deployment):
    provider.deployed[deployment] = "gpt-4o-2024-08-06"
    connection = await org.owner.post("/connections", **provider.connection("azure_openai"))
    await org.owner.post(f"/connections/{connection['id']}/models", name=deployment)
    [trial] = await org.owner.items("/model-calls")
    assert trial["cost_usd"] == (trial["input_tokens"] * 2.5 + trial["output_tokens"] * 10) / 1e6
