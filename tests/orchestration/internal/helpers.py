import json

from tests.standins.models import conversation, results_in
from tests.waiting import until

MODELS = {"anthropic": "claude-sonnet-5-5", "openai": "gpt-4o"}
REQUEST_USD = 0.003
"""The stand-in's 1,000 and 100 tokens, at the prices below."""


async def approve(org, provider, kind="openai"):
    connection = await org.owner.post("/connections", **provider.connection(kind) | {"name": kind})
    path = f"/connections/{connection['id']}/models"
    return await org.owner.post(path, name=MODELS[kind], input_usd=2, output_usd=10)


async def hire(org, handle="analyst", **more):
    agent = await org.owner.post("/internal-agents", name=handle.title(), handle=handle, **more)
    await org.owner.post(f"/agents/{agent['id']}/approve")
    return agent


async def reaches(org, task, status):
    async def look():
        now = await org.fresh(task)
        return now["status"] == status and now

    return await until(look)


async def ended(org, task, count=1):
    """The task's leases, once that many have ended."""

    async def look():
        leases = await org.owner.items(f"/tasks/{task['id']}/leases")
        return sum(bool(each["outcome"]) for each in leases) >= count and leases

    return await until(look)


async def last_words(org, task):
    return (await org.owner.items(f"/tasks/{task['id']}/comments"))[-1]["body"]


def answer(asked, place=-1):
    """What a tool told the model."""
    return json.loads(results_in(asked)[place])


def offered(asked):
    return {tool.get("function", tool)["name"] for tool in asked["tools"]}


def turns(provider):
    """The requests that asked a model something, apart from trials and probes."""
    asked = [each.json() for each in provider.requests if each.method == "POST"]
    return [each for each in asked if "Are you there?" not in str(conversation(each))]
