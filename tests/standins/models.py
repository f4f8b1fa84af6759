"""A model provider that speaks Anthropic's Messages, OpenAI's Responses and Chat Completions."""

import json
from dataclasses import dataclass

from aiohttp import web

from tests.standins.base import StandIn

KEY = "test-key-0123456789"
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100


@dataclass
class Use:
    """A call to one of the tools that the request offers."""

    tool: str
    arguments: dict


@dataclass
class Cut:
    """A text that the provider broke off, at the token limit or by its filter."""

    text: str
    filtered: bool = False


def use(tool, /, **arguments):
    return Use(tool, arguments)


def conversation(asked):
    return asked.get("messages") or asked["input"]


def results_in(asked):
    """What the tools have answered so far, in a request to any of the three."""
    results = []
    for message in conversation(asked):
        if message.get("type") == "function_call_output":
            results.append(message["output"])
        elif message.get("role") == "tool":
            results.append(message["content"])
        elif isinstance(message.get("content"), list):
            for block in (each for each in message["content"] if each["type"] == "tool_result"):
                said = block["content"]
                results.append(said if isinstance(said, str) else said[0]["text"])
    return results


class Provider(StandIn):
    """Each request takes the next of `replies`: text, a dict to give as the typed result, a `Use`,
    a `Cut`, or a function from the request to one of those. With none left, it takes `usual`."""

    def __init__(self, *models):
        super().__init__()
        self.models, self.replies, self.usual = models, [], "Yes"
        self.deployed = {}  # At Azure, the model behind each deployment's name.

    def connection(self, kind="openai_compatible", key=KEY):
        config, secrets = {"base_url": self.url}, {"api_key": key}
        return {"kind": kind, "name": "Models", "config": config, "secrets": secrets}

    def routes(self):
        return [
            web.get("/{root:v1|openai/v1}/models", self._list),
            web.post("/{root:v1|openai/v1}/chat/completions", self._complete),
            web.post("/{root:v1|openai/v1}/responses", self._respond),
            web.post("/v1/messages", self._message),
        ]

    def error(self, status, message="Refused"):
        body = {"type": "error", "error": {"type": "api_error", "message": message}}
        return web.json_response(body, status=status)

    async def handle(self, request, handler):
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        key = request.headers.get("X-Api-Key", bearer)
        if key != KEY:
            return self.error(401, f"Incorrect API key provided: {key}")
        if request.method == "POST" and (await request.json())["model"] not in self.models:
            return self.error(404, "That model does not exist")
        return await handler(request)

    async def _list(self, request):
        return web.json_response({"object": "list", "data": [{"id": each} for each in self.models]})

    def _next_reply(self, asked):
        reply = self.replies.pop(0) if self.replies else self.usual
        reply = reply(asked) if callable(reply) else reply
        if isinstance(reply, dict) and "tools" in asked:
            first = asked["tools"][0]
            return Use(first.get("function", first)["name"], reply)
        return json.dumps(reply) if isinstance(reply, dict) else reply

    async def _complete(self, request):
        asked = await request.json()
        reply = self._next_reply(asked)
        message, reason = {"role": "assistant", "content": reply}, "stop"
        if isinstance(reply, Cut):
            message["content"] = reply.text
            reason = "content_filter" if reply.filtered else "length"
        if isinstance(reply, Use):
            function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
            call = {"id": f"call_{len(self.requests)}", "type": "function", "function": function}
            message, reason = message | {"content": None, "tool_calls": [call]}, "tool_calls"
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        return web.json_response(
            {
                "id": "chatcmpl-1",
                "object": "chat.completion",
                "created": 1_800_000_000,
                "model": asked["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": reason}],
                "usage": usage | {"total_tokens": INPUT_TOKENS + OUTPUT_TOKENS},
            }
        )

    async def _respond(self, request):
        asked, number = await request.json(), len(self.requests)
        for item in asked["input"]:
            # What was not stored can't be named by its id alone.
            if item.get("type") == "reasoning" and not item.get("encrypted_content"):
                return self.error(404, f"Item with id '{item['id']}' not found.")
        reply, ending = self._next_reply(asked), {"status": "completed"}
        if isinstance(reply, Cut):
            reason = "content_filter" if reply.filtered else "max_output_tokens"
            ending = {"status": "incomplete", "incomplete_details": {"reason": reason}}
            reply = reply.text
        if isinstance(reply, Use):
            item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}"}
            item |= {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        else:
            item = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
            item["content"] = [{"type": "output_text", "text": reply, "annotations": []}]
        thought = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
        if "reasoning.encrypted_content" in asked.get("include", ()):
            thought["encrypted_content"] = "sealed"
        usage = {
            "input_tokens": INPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": OUTPUT_TOKENS,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        response = {"id": f"resp_{number}", "object": "response", "created_at": 1_800_000_000}
        served = self.deployed.get(asked["model"])
        output = [thought, item | {"status": ending["status"]}]
        return web.json_response(
            response | ending | {"model": asked["model"], "output": output, "usage": usage},
            headers={"x-ms-served-model": served} if served else None,
        )

    async def _message(self, request):
        asked = await request.json()
        reply = self._next_reply(asked)
        if isinstance(reply, Use):
            tool = {"id": f"toolu_{len(self.requests)}", "name": reply.tool}
            block, whole = {"type": "tool_use", **tool, "input": {}}, {"input": reply.arguments}
            delta, reason = (
                {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)},
                "tool_use",
            )
        else:
            text, reason = reply, "end_turn"
            if isinstance(reply, Cut):
                text, reason = reply.text, "refusal" if reply.filtered else "max_tokens"
            block, whole = {"type": "text", "text": ""}, {"text": text}
            delta = {"type": "text_delta", "text": text}
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": asked["model"]}
        if not asked.get("stream"):
            ending = {"content": [block | whole], "stop_reason": reason, "usage": usage}
            return web.json_response(message | ending)
        opening = message | {"content": [], "usage": usage | {"output_tokens": 1}}
        events = {
            "message_start": {"message": opening},
            "content_block_start": {"index": 0, "content_block": block},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": reason}, "usage": usage},
            "message_stop": {},
        }
        stream = "".join(
            f"event: {name}\ndata: {json.dumps({'type': name} | data)}\n\n"
            for name, data in events.items()
        )
        return web.Response(text=stream, content_type="text/event-stream")
