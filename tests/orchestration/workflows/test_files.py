"""The format: faults by path, the schema, expressions and templates."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from hub.errors import Invalid
from hub.orchestration.workflows.expressions import compiled, render
from hub.orchestration.workflows.plans import next_time, plan_of
from hub.orchestration.workflows.schema import workflow_schema
from hub.orchestration.workflows.values import as_source
from hub.orchestration.workflows.versions import pack
from tests.orchestration.workflows.helpers import BUTTON, act, file_of, on, say

DOCS = Path(__file__).parents[3] / "docs"


def evaluate(source, **values):
    return compiled(source).evaluate(lambda name, fields: values.get(name))


@pytest.mark.parametrize(
    ("file", "path", "words"),
    [
        (file_of(on("task.craeted")), "triggers.0.event", "Did you mean task.created?"),
        (file_of(on("task.moved", "task.staus == 1")), "triggers.0.filter", "mean task.status?"),
        (file_of(on("task.moved", "1 +")), "triggers.0.filter", "not valid CEL"),
        (file_of(on("task.moved", "eval('1')")), "triggers.0.filter", "no function called eval"),
        (file_of({"id": "a", "type": "schedule", "cron": "* *"}), "triggers.0.cron", "five"),
        (file_of({"id": "a", "type": "schedule", "cron": "0 9 31 2 *"}), "triggers.0.cron", "day"),
        (file_of(BUTTON, {"id": "a", "type": "shell"}), "steps.0", "type is one of"),
        (file_of(BUTTON, act("a", "coment")), "steps.0.action", "Did you mean comment?"),
        (file_of(BUTTON, act("a", "comment")), "steps.0.with.body", "required"),
        (file_of(BUTTON, act("a", "update_task", status="x")), "steps.0.with.status", "todo"),
        (file_of(BUTTON, act("a", "start_work", x="{{ 1 }}")), "steps.0.with.x", "Not a field"),
        (file_of(BUTTON, say("{{ vars.x }}")), "steps.0.with.body", "no value called vars.x"),
        (file_of(BUTTON, say("{{ task.key")), "steps.0.with.body", "no }}"),
        (file_of(BUTTON, say("a"), say("b")), "steps.1.id", "used twice"),
        (
            file_of(BUTTON, {"id": "a", "type": "condition", "test": "true", "else": [say(1)]}),
            "steps.0.else.0.with.body",
            "string",
        ),
    ],
)
def test_a_fault_is_named_by_its_path(file, path, words):
    with pytest.raises(Invalid) as caught:
        plan_of(as_source(file))
    [(found, why)] = caught.value.problems
    assert found == path
    assert words in why


def test_the_schema_takes_every_shipped_file_and_refuses_wrong_ones():
    Draft202012Validator.check_schema(workflow_schema())
    validator = Draft202012Validator(workflow_schema())
    examples = [path.read_text() for path in DOCS.glob("examples/*.json")]
    examples += re.findall(r"```json\n(.*?)```", (DOCS / "workflows.md").read_text(), re.DOTALL)
    assert len(examples) >= 3
    for source in [*pack().values(), *examples]:
        validator.validate(json.loads(source))
        plan_of(source)
    for wrong in (act("a", "nothing"), act("a", "comment", bdy="x"), {"id": "a", "type": "loop"}):
        inside = {"id": "each", "type": "loop", "over": "[1]", "steps": [wrong]}
        assert not validator.is_valid(file_of(BUTTON, inside))


@pytest.mark.parametrize(
    "source",
    [
        "a.map(x, a.map(y, x + y))",
        "a . all (x, ')' != '' && a\n.// a comment\nexists(y, true))",
        "a.all(x, r'\\' != ')' && a.all(y, true))",
        "a.exists(x, string(x).matches('a'))",
        "['ab']" + ".map(x, x + x)" * 40,
        "a.map(x, text)",
        "a.map(x, x)",
        "size(a" + " + a" * 200 + ") > 0",
        "text.matches('(.{100}){50}y')",
        "'a'.matches(text)",
        "a.map((x), a)",
        "size(" + " + ".join("a" * 200) + ")",
        "text.matches('(x{1,100}){1,100}y')",
        r"'' == '' && text.matches('(x\x7b1, 100\x7d) {100,\x7dy')",
        "text.matches(vars.slow)",
        "text.matches('x' + 'y')",
        "'x'.matches(text)",
        "1" + " + 1" * 300,
        "(" * 499 + "1" + ")" * 499,
        "[" * 499 + "]" * 499,
        "-(-9223372036854775807 - 1) / 0",
    ],
)
def test_a_costly_or_impossible_expression_is_refused(source):
    with pytest.raises(Invalid):
        evaluate(source, a=list(range(3000)), text="x" * 100_000, vars={"slow": "(x{99}){99}y"})


def test_a_remembered_verdict_is_never_given_for_other_values():
    values = [1, "1", True, None, [1], 1, True]
    assert [evaluate("type(a) == type(1)", a=a) for a in values] == [type(a) is int for a in values]


def test_ordinary_comprehensions_run():
    tasks = [{"key": f"OPS-{n}", "title": "A title " * 20, "late": n < 2} for n in range(200)]
    assert evaluate("a.filter(t, t.late).map(t, t.key)", a=tasks) == ["OPS-0", "OPS-1"]
    assert evaluate("a.matches(r'^OPS-\\d{1,5}$')", a="OPS-12")


def test_ordinary_patterns_run():
    text = "Some words. " * 2000 + "123e4567-e89b-12d3-a456-426614174000"
    uuid = r"[0-9a-f]{8}-\w{4}-\w{4}-\w{4}-\w{12}"
    assert evaluate(f"text != '' && text.matches(r'{uuid}')", text=text)
    assert evaluate("text.matches( vars.id )", text=text, vars={"id": uuid})


def test_many_cheap_placeholders_are_bounded_together():
    numbers = list(range(40_000))
    with pytest.raises(Invalid, match="too long"):
        render("{{ size(a) }}" * 7000, lambda *_: numbers)


def test_a_template_keeps_types_and_never_evaluates_what_it_puts_in():
    values = {"a": "{{ b }}", "b": [1, None]}
    filled = render(
        {"x": ["{{ a }}", "{{b}}", "<{{ a }}{{ b[1] }}{{ b }}>"]}, lambda n, _: values[n]
    )
    assert filled == {"x": ["{{ b }}", [1, None], "<{{ b }}[1,null]>"]}
    with pytest.raises(Invalid, match="at most"):
        render("{{ a }}" * 6, lambda *_: "x" * 100_000)


def test_a_templates_expressions_share_one_budget():
    assert render("{{ size(a + a) }}", lambda *_: [0] * 20_000) == 40_000
    with pytest.raises(Invalid, match="too long"):
        render("{{ size(a + a) }}" * 20, lambda *_: [0] * 20_000)


def test_a_time_that_the_clocks_skip_or_repeat_fires_once():
    def times(after):
        return [
            f"{(after := next_time('30 2 * * *', 'Europe/Oslo', after)):%d %H:%M}" for _ in "abc"
        ]

    assert times(datetime(2030, 3, 30, tzinfo=UTC)) == ["30 01:30", "31 01:00", "01 00:30"]
    assert times(datetime(2030, 10, 26, tzinfo=UTC)) == ["26 00:30", "27 00:30", "28 01:30"]
