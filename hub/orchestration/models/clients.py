"""The only module that imports pydantic-ai and the providers' SDKs, which take seconds to load."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

import anthropic
import httpx2
import openai
from pydantic_ai import Agent, ModelRetry, RunContext, StructuredDict, Tool, exceptions
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.models.openai import (
    OpenAIChatModel,
    OpenAIResponsesModel,
    OpenAIResponsesModelSettings,
)
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage, UsageLimits
from pydantic_core import to_json

from hub.errors import HubError, Invalid, Unavailable
from hub.orchestration.models.calls import Endpoint, Function, Prompt, ProviderDown, ProviderRefuses
from hub.orchestration.models.meter import Meter, Used
from hub.safety.addresses import AddressGuard
from hub.safety.redaction import redact

TEST_SECONDS = 20
CORRECTIONS = 2
LONGEST_WAIT_SECONDS = 60
BYTES_PER_TOKEN = 4
MAX_CAUSE_CHARS = 300

Client = anthropic.AsyncAnthropic | openai.AsyncOpenAI


async def check_key(guard: AddressGuard, endpoint: Endpoint) -> None:
    """Lists the provider's models, which costs nothing."""
    try:
        async with _client(guard, endpoint, TEST_SECONDS) as client:
            reply = await client.models.with_raw_response.list()
            listed = reply.http_response.json()
    except (anthropic.APIError, openai.APIError) as error:
        raise Invalid(_explain(error, endpoint).detail, code="provider_refused") from None
    except ValueError:
        listed = None
    if not isinstance(listed, dict) or "data" not in listed:
        raise Invalid(f"{endpoint.base_url} did not answer as a model API does. Check the address.")


async def call(
    guard: AddressGuard, endpoint: Endpoint, name: str, prompt: Prompt, meter: Meter
) -> Any:
    output: Any = prompt.schema or str
    if isinstance(output, dict):
        output = StructuredDict(output, "result", validate=True)
    # Each turn with tools sends the whole conversation again. OpenAI caches that unasked.
    settings = AnthropicModelSettings(
        max_tokens=prompt.max_tokens, anthropic_cache_messages=bool(prompt.tools)
    )
    served = _Served()
    try:
        async with (
            _client(guard, endpoint, prompt.request_seconds, served) as client,
            asyncio.timeout(prompt.seconds),
        ):
            agent = Agent(
                _Metered(_model(client, endpoint, name), meter, endpoint, prompt.pauses, served),
                instructions=prompt.instructions,
                output_type=output,
                tools=[_tool(each) for each in prompt.tools],
                retries=CORRECTIONS,
                model_settings=settings,
            )

            @agent.output_validator
            async def acceptable(context: RunContext[None], result: Any) -> Any:
                _require_whole(context, prompt)
                if prompt.objection and (objection := prompt.objection(result)):
                    raise ModelRetry(objection)
                return result

            limits = UsageLimits(request_limit=prompt.max_requests)
            return (await agent.run(prompt.text, usage_limits=limits)).output
    except exceptions.UsageLimitExceeded:
        limit = f"its limit of {prompt.max_requests} turns"
        raise Invalid(f"The model did not finish within {limit}.", code="turn_limit") from None
    except (exceptions.AgentRunError, exceptions.UserError) as cause:
        raise _explain(cause, endpoint) from None
    except TimeoutError:
        raise Unavailable("The model took too long.") from None


def _require_whole(context: RunContext[None], prompt: Prompt) -> None:
    """A provider answers 200 for a text that it broke off, and pydantic-ai takes it as it is."""
    answer = next(each for each in reversed(context.messages) if isinstance(each, ModelResponse))
    if answer.finish_reason == "content_filter":
        raise Invalid("The provider's content filter stopped the answer.", code="model_failed")
    if answer.finish_reason == "length":
        cut = f"The answer was cut off at its limit of {prompt.max_tokens:,} tokens."
        if context.retry < CORRECTIONS:
            raise ModelRetry(f"{cut} Give the whole answer again, much shorter.")
        raise Invalid(cut, code="model_failed")


def _tool(function: Function) -> Tool[None]:
    async def run(**arguments: Any) -> str:
        answer, refused = await function.call(arguments)
        if refused:
            raise exceptions.ToolFailed(answer)
        return answer

    return Tool.from_schema(
        run, function.name, function.description, function.schema, sequential=True, strict=False
    )


class _Served:
    """Azure's answer names the deployment. Only a header names the model, which sets the price."""

    model: str | None = None

    async def note(self, response: httpx2.Response) -> None:
        self.model = response.headers.get("x-ms-served-model", self.model)


class _Metered(WrapperModel):
    def __init__(
        self,
        model: Model,
        meter: Meter,
        endpoint: Endpoint,
        pauses: Sequence[float],
        served: _Served,
    ) -> None:
        super().__init__(model)
        self._meter, self._endpoint, self._pauses = meter, endpoint, pauses
        self._served = served

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        pauses = list(self._pauses)
        while True:
            try:
                return await self._once(messages, model_settings, model_request_parameters)
            except exceptions.ModelAPIError as error:
                wait = error.retry_after or 0
                passing = isinstance(_explain(error, self._endpoint), ProviderDown)
                if not (passing and pauses and wait <= LONGEST_WAIT_SECONDS):
                    raise
            await asyncio.sleep(max(pauses.pop(0), wait))

    async def _once(
        self,
        messages: list[ModelMessage],
        settings: ModelSettings | None,
        parameters: ModelRequestParameters,
    ) -> ModelResponse:
        offered = [
            (each.description, each.parameters_json_schema)
            for each in parameters.tool_defs.values()
        ]
        instructions = getattr(messages[-1], "instructions", None)
        sent = _tokens_in(messages) + _tokens_of([instructions, offered])
        estimate = self._estimate(sent, 0)
        await self._meter.sending(estimate)
        try:
            response = await self.wrapped.request(messages, settings, parameters)
        except BaseException as error:
            if _may_be_charged(error):
                self._meter.used += estimate
            raise
        if response.usage.total_tokens:
            await self._meter.answered(self._priced(response, estimated=False))
        else:  # Some compatible servers report no usage.
            await self._meter.answered(self._estimate(sent, _tokens_in([response])))
        return response

    def _estimate(self, tokens_in: int, tokens_out: int) -> Used:
        supposed = ModelResponse(
            parts=[],
            usage=RequestUsage(input_tokens=tokens_in, output_tokens=tokens_out),
            model_name=self.model_name,
            provider_name=self.system,
            provider_url=self.base_url,
        )
        return self._priced(supposed, estimated=True)

    def _priced(self, response: ModelResponse, *, estimated: bool) -> Used:
        usage, published = response.usage, response.usage.cost
        if self._served.model:
            response, published = replace(response, model_name=self._served.model), None
        if published is None and response.model_name:
            with suppress(LookupError, ValueError):
                published = response.cost().total_price
        return self._meter.price(
            usage.input_tokens, usage.output_tokens, published, estimated=estimated
        )


def _tokens_in(messages: Sequence[ModelMessage]) -> int:
    parts = [part for message in messages for part in message.parts]
    return _tokens_of([getattr(part, "content", getattr(part, "args", "")) for part in parts])


def _tokens_of(content: object) -> int:
    return len(to_json(content, fallback=str)) // BYTES_PER_TOKEN


def _may_be_charged(error: BaseException) -> bool:
    """A provider charges nothing for a request that it refused, or that never reached it."""
    if isinstance(error, exceptions.ModelAPIError) and error.in_stream:
        return True
    refused = isinstance(error, exceptions.ModelHTTPError | exceptions.UserError)
    unsent = getattr(error, "phase", None) in ("pool", "connect") or _refusal_by_guard(error)
    return not (refused or unsent)


@asynccontextmanager
async def _client(
    guard: AddressGuard, endpoint: Endpoint, seconds: int, served: _Served | None = None
) -> AsyncIterator[Client]:
    try:
        guard.check(endpoint.base_url)
    except HubError as refusal:
        raise _explain(refusal, endpoint) from None
    sdk = anthropic.AsyncAnthropic if endpoint.kind == "anthropic" else openai.AsyncOpenAI
    async with guard.httpx2_client() as http:
        if served:
            http.event_hooks["response"].append(served.note)
        # Given no key, an SDK would send the one in the server's own environment.
        client = sdk(
            base_url=endpoint.base_url,
            api_key=endpoint.api_key or "none",
            http_client=http,
            timeout=seconds,
            max_retries=0,
        )
        # It also takes headers from there, which may hold another gateway's key, with no opt-out.
        client._custom_headers = {}
        if isinstance(client, openai.AsyncOpenAI):
            client.organization = client.project = None
        yield client


def _model(client: Client, endpoint: Endpoint, name: str) -> Model:
    if isinstance(client, anthropic.AsyncAnthropic):
        return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=client))
    provider = OpenAIProvider(openai_client=client)
    if endpoint.kind != "openai_compatible":
        # Since GPT-5.6, only this API takes tools. Unless told not to, it keeps each conversation.
        settings = OpenAIResponsesModelSettings(openai_store=False)
        return OpenAIResponsesModel(name, provider=provider, settings=settings)
    profile = OpenAIModelProfile(
        # Ollama, DeepSeek and others know only the older `max_tokens`, and ignore its successor.
        openai_chat_supports_max_completion_tokens=False,
        # OpenAI's rule, which another server with a model of the same name need not have.
        openai_chat_function_tools_require_reasoning_off=False,
    )
    return OpenAIChatModel(name, provider=provider, profile=profile)


def _refusal_by_guard(error: BaseException | None) -> HubError | None:
    """The address guard's refusal, which an SDK wraps."""
    while error is not None and not isinstance(error, HubError):
        error = error.__cause__
    return error


def _explain(error: BaseException, endpoint: Endpoint) -> HubError:
    """`Unavailable` where trying again can help, and `Invalid` where it can't."""
    if refusal := _refusal_by_guard(error):
        kind = ProviderDown if isinstance(refusal, Unavailable) else ProviderRefuses
        return kind(refusal.detail, "provider_outage")
    status = getattr(error, "status_code", 0)
    if status == 401:
        rejected = "The provider rejected this API key. Create a new one and reconnect."
        return ProviderRefuses(rejected, "login_expired")
    said = str(error).replace(endpoint.api_key, "[REDACTED]") if endpoint.api_key else str(error)
    said = " ".join(redact(said).replace("\0", "").split())[:MAX_CAUSE_CHARS]
    unreachable = (
        exceptions.ModelConnectionError,
        anthropic.APIConnectionError,
        openai.APIConnectionError,
    )
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return ProviderRefuses(f"The provider's quota is used up: {said}", "usage_limit")
    if status == 403:  # The key is good, but not for this model, region or network.
        return ProviderRefuses(f"The provider does not allow this: {said}", "login_expired")
    if status == 404:
        return ProviderRefuses(f"The provider has no such model: {said}", "provider_outage")
    # The Responses API may report these in an answer whose status is 200.
    limited = status == 429 or isinstance(error, exceptions.ModelRateLimitError)
    failed = isinstance(error, exceptions.ModelServerError | exceptions.ModelUnavailableError)
    if isinstance(error, unreachable) or limited or failed or status == 408 or status >= 500:
        return ProviderDown(
            f"The provider is not answering: {said}",
            "usage_limit" if limited else "provider_outage",
            getattr(error, "retry_after", None),
        )
    return Invalid(f"The model gave no usable answer: {said}", code="model_failed")
