"""How an agent that can only print text directs other work: a block that ends its output."""

import re
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, PositiveInt, TypeAdapter, ValidationError

from hub.protocol.base import Request
from hub.protocol.orchestrators import AskAgent, NewSubtask, Schedule

MAX_DIRECTIVES = 100


class OnTask(Request):
    # It becomes part of a path.
    task: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")


class CreateSubtask(NewSubtask):
    do: Literal["create_subtask"]
    after: list[PositiveInt] = Field(default=[], max_length=MAX_DIRECTIVES)
    """Blockers that have no key yet, by their place in the block."""

    def body(self, earlier: list[str]) -> NewSubtask:
        fields = {name: getattr(self, name) for name in NewSubtask.model_fields}
        fields["blocked_by"] = [*self.blocked_by, *earlier]
        return NewSubtask.model_construct(**fields)


class ScheduleTask(OnTask, Schedule):
    do: Literal["schedule"]

    def body(self) -> Schedule:
        return Schedule(agent_id=self.agent_id)


class AskOnTask(OnTask, AskAgent):
    do: Literal["ask"]

    def body(self) -> AskAgent:
        return AskAgent(agent_id=self.agent_id, request=self.request)


class Interrupt(OnTask):
    do: Literal["stop", "reload"]

    def body(self) -> None:
        return None


Directive = CreateSubtask | ScheduleTask | AskOnTask | Interrupt

_DIRECTIVES = TypeAdapter(
    Annotated[
        list[Annotated[Directive, Field(discriminator="do")]], Field(max_length=MAX_DIRECTIVES)
    ],
    config=ConfigDict(defer_build=True),
)
_OPENING_FENCE = re.compile(r"(?im)^```hub[ \t\r]*$")
_CLOSING_FENCE = re.compile(r"(?m)^```[ \t\r]*$")
_EXAMPLES = {
    "create_subtasks": '`{"do": "create_subtask", "title": "…", "description": "…", '
    '"agent_id": "@handle", "after": [1]}`. `after` names earlier subtasks to wait for, by their '
    "place in your list. Subtasks start once this task is In progress.",
    "schedule": '`{"do": "schedule", "task": "KEY-1", "agent_id": "@handle"}` moves a task to In '
    "progress. Leave `agent_id` out to keep its agent.",
    "ask": '`{"do": "ask", "task": "KEY-1", "agent_id": "@handle", "request": "…"}` asks an agent '
    "for a reply.",
    "reload": '`{"do": "reload", "task": "KEY-1"}` restarts a run on the current instructions.',
    "stop": '`{"do": "stop", "task": "KEY-1"}` stops a run.',
}


def how_to_direct(may: list[str]) -> str:
    examples = "".join(f"\n- {text}" for action, text in _EXAMPLES.items() if action in may)
    return examples and (
        "To direct other agents, end your final output with a fenced code block whose language is "
        f"`hub`, holding a JSON list of any of these. They are carried out in order.\n{examples}"
    )


def directives_in(output: str) -> tuple[str, list[Directive]]:
    """The output without its block, and what that says. A block further up is only quoted."""
    opening = max(_OPENING_FENCE.finditer(output), key=lambda each: each.start(), default=None)
    closing = opening and _CLOSING_FENCE.search(output, opening.end())
    if not (opening and closing) or output[closing.end() :].strip():
        return output, []
    try:
        directives = _DIRECTIVES.validate_json(output[opening.end() : closing.start()])
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{each}: " for each in first["loc"][-1:] if isinstance(each, str))
        raise ValueError(where + first["msg"]) from None
    return output[: opening.start()].rstrip(), directives
