"""Reading a workflow file: every fault by its path, or a plan that is ready to run."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import BaseModel, ValidationError

from hub.errors import MAX_FIELD_PROBLEMS, Invalid, invalid_fields
from hub.orchestration.workflows import expressions, registry
from hub.orchestration.workflows.events import EVENTS
from hub.orchestration.workflows.scope import NAMES, ROW_FIELDS
from hub.orchestration.workflows.values import read_json
from hub.protocol.workflow_format import (
    MAX_STEPS,
    DeadlineTrigger,
    EventTrigger,
    ExpressionText,
    ScheduleTrigger,
    Step,
    WorkflowFile,
)

MAX_EXPRESSIONS = 1000
MAX_DEADLINE_HOURS = 100_000
_FUNCTIONS = {
    *("size", "contains", "startsWith", "endsWith", "matches", "type", "dyn"),
    *("int", "uint", "double", "string", "bytes", "duration", "timestamp"),
    *("getFullYear", "getMonth", "getDayOfYear", "getDayOfMonth", "getDate", "getDayOfWeek"),
    *("getHours", "getMinutes", "getSeconds", "getMilliseconds"),
}


class Plan:
    def __init__(self, file: WorkflowFile) -> None:
        self.file = file
        self.variables = {name: each.value for name, each in file.variables.items()}
        self.triggers = {trigger.id: trigger for trigger in file.triggers}
        self.steps = {step.id: step for step in steps_in(file.steps)}
        self.blocks: dict[str, list[Step]] = {"": file.steps}
        for step in self.steps.values():
            self.blocks |= {f"{step.id}.{key}": block for key, block in step.blocks().items()}


def steps_in(block: list[Step]) -> Iterator[Step]:
    """At any depth."""
    return (step for _, step in _walk("steps", block))


def _walk(path: str, steps: list[Step]) -> Iterator[tuple[str, Step]]:
    for number, step in enumerate(steps):
        yield f"{path}.{number}", step
        for key, block in step.blocks().items():
            yield from _walk(f"{path}.{number}.{key}", block)


@lru_cache(maxsize=512)
def plan_of(source: str) -> Plan:
    registry.load()
    try:
        plan = Plan(WorkflowFile.model_validate(read_json(source)))
    except ValidationError as error:
        problems = invalid_fields(error).problems
    else:
        problems = _Checker(plan).problems[:MAX_FIELD_PROBLEMS]
        if not problems:
            return plan
    problems = [(path, why.replace("this request", "this object")) for path, why in problems]
    invalid = Invalid("; ".join(f"{path}: {why}" if path else why for path, why in problems))
    invalid.problems = problems
    raise invalid


def next_time(cron: str, time_zone: str, after: datetime) -> datetime:
    """As in cron, a time that the clocks skip fires just after, and one that they repeat once."""
    try:
        if len(cron.split()) != 5:
            raise CronSimError("It needs five fields")
        times = CronSim(cron, after.astimezone(ZoneInfo(time_zone)))
        return next(each for time in times if (each := time.astimezone(UTC)) > after)
    except CronSimError as error:
        raise Invalid(f"{error}. Write minute, hour, day, month, weekday: 0 9 * * 1-5.") from None
    except StopIteration:
        raise Invalid("This schedule would never fire.") from None


def deadline_hours(plan: Plan, trigger: DeadlineTrigger) -> float:
    expression = expressions.compiled(trigger.after_hours)
    if expression.reads.keys() - {"vars"}:
        raise Invalid(f"`{expression.source}` may read only vars.")
    hours = expression.evaluate(lambda name, fields: plan.variables)
    if type(hours) not in (int, float) or not abs(hours) <= MAX_DEADLINE_HOURS:
        raise Invalid(f"`{expression.source}` must give hours, up to {MAX_DEADLINE_HOURS:,}.")
    return float(hours)


def unknown(noun: str, name: str, known: Any) -> Invalid:
    close = get_close_matches(name, list(known), 1)
    hint = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(sorted(known))}."
    return Invalid(f"There is no {noun} called {name[:100]}. {hint if known else ''}".strip())


class _Checker:
    """What the models can't see: names that mean nothing, and expressions that can't run."""

    def __init__(self, plan: Plan) -> None:
        self.problems: list[tuple[str, str]] = []
        self._expressions = 0
        self._fields: dict[str, Any] = ROW_FIELDS | {
            "vars": plan.variables,
            "steps": plan.steps,
            "event": {"kind", "data", "actor", "at"},
        }
        triggers = [(f"triggers.{n}", each) for n, each in enumerate(plan.file.triggers)]
        steps = list(_walk("steps", plan.file.steps))
        if len(steps) > MAX_STEPS:
            self.problems.append(("steps", f"A workflow may have at most {MAX_STEPS} steps."))
            return
        for parts in (triggers, steps):
            seen = set()
            for path, part in parts:
                if part.id in seen:
                    self.problems.append((f"{path}.id", f"{part.id} is used twice."))
                seen.add(part.id)
                self._check_values(path, part)
        for path, trigger in triggers:
            if isinstance(trigger, EventTrigger) and trigger.event not in EVENTS:
                with self._at(f"{path}.event"):
                    raise unknown("event", trigger.event, EVENTS)
            if isinstance(trigger, DeadlineTrigger) and not self.problems:
                with self._at(f"{path}.after_hours"):
                    deadline_hours(plan, trigger)
            if isinstance(trigger, ScheduleTrigger):
                with self._at(f"{path}.cron"):
                    next_time(trigger.cron, "UTC", datetime(2030, 1, 1, tzinfo=UTC))

    @contextmanager
    def _at(self, path: str) -> Iterator[None]:
        try:
            yield
        except Invalid as error:
            self.problems.append((path, error.detail))

    def _check_values(self, path: str, value: Any) -> None:
        if isinstance(value, BaseModel):
            blocks = value.blocks() if isinstance(value, Step) else {}
            for name, field in type(value).model_fields.items():
                if (key := field.alias or name) not in blocks:
                    self._check_values(f"{path}.{key}", getattr(value, name))
        elif isinstance(value, dict | list):
            for place, each in value.items() if isinstance(value, dict) else enumerate(value):
                self._check_values(f"{path}.{place}", each)
        elif isinstance(value, str):
            with self._at(path):
                whole = isinstance(value, ExpressionText)
                for source in [value] if whole else expressions.placeholders(value):
                    self._check_expression(source)

    def _check_expression(self, source: str) -> None:
        self._expressions += 1
        if self._expressions > MAX_EXPRESSIONS:
            raise Invalid(f"A workflow may have at most {MAX_EXPRESSIONS} expressions.")
        expression = expressions.compiled(source)
        for function in set(expression.functions) - _FUNCTIONS:
            raise unknown("function", function, _FUNCTIONS)
        for name, fields in expression.reads.items():
            if name in expression.bound:
                if name in NAMES:
                    raise Invalid(
                        f"{name} already means something. Choose another name, such as x."
                    )
            elif name not in NAMES:
                raise unknown("value", name, NAMES)
            elif name in self._fields:
                for field in (fields or frozenset()) - set(self._fields[name]):
                    known = [f"{name}.{each}" for each in self._fields[name]]
                    raise unknown("value", f"{name}.{field}", known)
