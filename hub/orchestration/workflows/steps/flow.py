"""Steps that decide what happens next, and when."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, model_validator

from hub.errors import Invalid
from hub.orchestration.workflows.registry import Enter, Finish, Pause, step_type
from hub.orchestration.workflows.running import Run
from hub.orchestration.workflows.values import as_json
from hub.protocol.fields import DueTime
from hub.protocol.workflow_format import Expression, Step, Steps

MAX_LOOP_ITEMS = 500
MAX_WAIT_HOURS = 100_000

_TIME: TypeAdapter[datetime] = TypeAdapter(DueTime)


class ConditionStep(Step):
    """Takes one of two branches. Its output is the test's result."""

    type: Literal["condition"]
    test: Expression
    then: Steps = []
    otherwise: Steps = Field(default=[], alias="else")

    def blocks(self) -> dict[str, list[Step]]:
        return {"then": self.then, "else": self.otherwise}

    def summary(self) -> str:
        return self.test


@step_type(uses_store=False)
def condition(run: Run, step: ConditionStep) -> Enter:
    result = run.holds(step.test)
    return Enter("then" if result else "else", result)


class LoopStep(Step):
    """Takes its steps for each `item` of a list, and goes on past an item that fails."""

    type: Literal["loop"]
    over: Expression
    steps: Steps

    def blocks(self) -> dict[str, list[Step]]:
        return {"steps": self.steps}

    def summary(self) -> str:
        return self.over


@step_type(uses_store=False)
def loop(run: Run, step: LoopStep) -> Enter:
    items = run.given = as_json(run.evaluate(step.over))
    if not isinstance(items, list):
        raise Invalid(f"`{step.over}` must give a list.")
    if len(items) > MAX_LOOP_ITEMS:
        raise Invalid(f"A loop takes at most {MAX_LOOP_ITEMS} items, and this has {len(items)}.")
    return Enter("steps", {"items": len(items), "failed": 0}, items)


class WaitStep(Step):
    """Waits `hours`, counted from `after` or else from now. A time already past is no wait."""

    type: Literal["wait"]
    hours: Annotated[float, Field(ge=-MAX_WAIT_HOURS, le=MAX_WAIT_HOURS)] | Expression = 0
    after: Expression | None = None

    @model_validator(mode="after")
    def _says_how_long(self) -> Self:
        if not self.model_fields_set & {"hours", "after"}:
            raise ValueError("needs hours, after or both")
        return self

    def summary(self) -> str:
        hours = self.hours if isinstance(self.hours, str) else f"{self.hours:g}"
        return f"{hours} hours after {self.after}" if self.after else f"{hours} hours"


@step_type(uses_store=False)
def wait(run: Run, step: WaitStep) -> Pause | None:
    if run.memo is not None:
        return None
    hours = run.evaluate(step.hours) if isinstance(step.hours, str) else step.hours
    if type(hours) not in (int, float) or not abs(hours) <= MAX_WAIT_HOURS:
        raise Invalid(f"`{step.hours}` must give a number of hours, up to {MAX_WAIT_HOURS:,}.")
    start = _TIME.validate_python(run.evaluate(step.after)) if step.after else run.tx.now
    until = start + timedelta(hours=hours)
    run.given = {"until": until}
    return Pause(f"Until {until:%Y-%m-%d %H:%M} UTC.", until) if until > run.tx.now else None


class OutputStep(Step):
    """Ends the run, with a value for whoever reads it."""

    type: Literal["output"]
    value: Any = None


@step_type(uses_store=False)
def output(run: Run, step: OutputStep) -> Finish:
    return Finish(as_json(run.render(step.value)))
