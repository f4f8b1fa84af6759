"""CEL expressions, bounded in size and cost, and the templates that hold them.

CEL can't be interrupted, so an expression's cost is estimated before it runs. The time goes into
copying: each mention of a value copies it, each `+` copies what it joins, and `map` and `filter`
copy their result so far at each item. Comprehensions may not nest.
"""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

from pydantic_core import to_json

from hub.errors import Invalid
from hub.protocol.workflow_format import MAX_EXPRESSION_CHARS

# One unit is about what it takes to copy a number, or 200 bytes of text.
MAX_COST = 2_000_000
MAX_VALUE_BYTES = 500_000
MAX_PATTERNS = 3
MAX_REMEMBERED, MAX_REMEMBERED_CHARS = 64, 400

Lookup = Callable[[str, frozenset[str] | None], Any]
"""Gives a name's value. It may leave out all but the fields asked for; None asks for all."""

_STRING = re.compile(
    r"""//[^\n]*|[rR](?:'''.*?'''|\"\"\".*?\"\"\"|'[^']*'|"[^"]*")"""
    r"""|'''(?:\\.|.)*?'''|\"\"\"(?:\\.|.)*?\"\"\"|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""",
    re.DOTALL,
)
_REFERENCE = re.compile(r"(?<![\w.])([A-Za-z_]\w*)(?:\.([A-Za-z_]\w*)\b(?!\())?")
_COMPREHENSION = re.compile(r"\.(all|exists|exists_one|existsOne|map|filter)\([( ]*(\w*)")
_OWN_PATTERN = re.compile(r"\.matches\((?:''|vars\.(\w+))\s*\)")
_REPEAT = re.compile(r"([\w.\]]?)\{(?:\s*+\d*+\s*+,)??\s*+0*(\d{1,9})[\s,]*+\}")
_PLACEHOLDER = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)


@cache
def _cel() -> Any:
    """The extension alone: its package also imports a command line, which takes half a second."""
    package = find_spec("cel")
    assert package
    spec = PathFinder.find_spec("cel.cel", package.submodule_search_locations)
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Budget:
    """For one expression, or for all those of one template."""

    def __init__(self) -> None:
        self._left = MAX_COST

    def spend(self, cost: int, source: str) -> None:
        self._left -= cost
        if self._left < 0:
            raise Invalid(f"`{source}` would take too long on this much data. Use a loop step.")


class Compiled:
    def __init__(self, source: str) -> None:
        self.source = source = source.strip()
        if len(source) > MAX_EXPRESSION_CHARS:
            raise Invalid(f"An expression may have at most {MAX_EXPRESSION_CHARS} characters.")
        try:
            self._program = _cel().compile(source)
        except ValueError as error:
            where = re.search(r"<input>:\d+:(\d+)", str(error))
            near = f" near character {where[1]}" if where else ""
            raise Invalid(f"`{source}` is not valid CEL{near}.") from None
        code = _STRING.sub(lambda found: "" if found[0].startswith("//") else "''", source)
        code = re.sub(r"\s*([.(])\s*", r"\1", code)
        if code.count("matches(") > MAX_PATTERNS:
            raise Invalid(f"An expression may call matches() at most {MAX_PATTERNS} times.")
        self._patterns, self._joins = _patterns(source, code), code.count("+")
        self.functions: list[str] = [
            name for name in self._program.functions() if re.fullmatch(r"[a-zA-Z]\w*", name)
        ]
        self._verdicts: dict[str, bool] = {}
        self._bodies = list(_comprehensions(code))
        self.bound = {variable for _, variable, _ in self._bodies}
        self._references = _REFERENCE.findall(code)
        self.reads: dict[str, frozenset[str] | None] = {}
        for name in self._program.variables():
            if name.isidentifier():
                fields = {field for root, field in self._references if root == name}
                self.reads[name] = frozenset(fields) if fields and "" not in fields else None

    def evaluate(self, lookup: Lookup, budget: Budget | None = None) -> Any:
        values = {name: lookup(name, fields) for name, fields in self.reads.items()}
        # A filter sees the same few values at most events, and asking CEL costs far more than this.
        key = repr(values)
        if (verdict := self._verdicts.get(key)) is not None:
            return verdict
        (budget or Budget()).spend(self._cost(values), self.source)
        result = self._execute(values)
        if isinstance(result, bool) and len(key) < MAX_REMEMBERED_CHARS:
            if len(self._verdicts) >= MAX_REMEMBERED:
                self._verdicts.clear()
            self._verdicts[key] = result
        return result

    def _execute(self, values: dict[str, Any]) -> Any:
        try:
            return self._program.execute(values)
        except KeyError as error:
            raise Invalid(
                f"`{self.source}` reads {error}, which is not there. Try has()."
            ) from None
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in Rust is no Exception.
            raise Invalid(f"`{self.source}` failed: {str(error)[:300]}") from None

    def _cost(self, values: dict[str, Any]) -> int:
        texts = {name: to_json(value, fallback=str) for name, value in values.items()}
        sizes = {name: _size(text) for name, text in texts.items()}

        def size(references: list[tuple[str, str]]) -> int:
            return sum(sizes.get(root, 0) for root, _ in references)

        held = size(self._references) + len(self.source) // 2
        cost = 10 * sum(sizes.values()) + held * (1 + self._joins)
        for name, pattern in self._patterns:
            states = _states(str(values["vars"].get(name, "")) if name else pattern)
            cost += states * sum(map(len, texts.values())) // 8
        if not self._bodies:
            return cost
        longest = {name: _longest(value) for name, value in values.items()}
        items = self.source.count(",") + sum(longest.get(root, 0) for root, _ in self._references)
        for macro, variable, body in self._bodies:
            inside = _REFERENCE.findall(body)
            mentions = sum(root == variable for root, _ in inside)
            copied = held * max(1, mentions) + items * (size(inside) + len(body))
            cost += copied * (1 + body.count("+"))
            if macro == "map":
                held = copied
            if macro in ("map", "filter"):
                cost += items * held // 2
        return cost


def _patterns(source: str, code: str) -> list[tuple[str | None, str]]:
    """Each matches() call's variable, or else its text. Any other pattern has no known cost."""
    calls = list(_OWN_PATTERN.finditer(code))
    if len(calls) != code.count("matches("):
        raise Invalid("Write a.matches('pattern'), or a.matches(vars.pattern).")
    literals = [each for each in _STRING.findall(source) if not each.startswith("//")]
    return [
        (call[1], "")
        if call[1]
        else (None, _cel().compile(literals[code.count("''", 0, call.start())]).execute({}))
        for call in calls
    ]


def _states(pattern: str) -> int:
    """At most how many places in the pattern one character is tried against."""
    length, copies = len(pattern), 1
    for single, times in _REPEAT.findall(pattern):
        if single:
            length += int(times)
        else:  # It may repeat a group, with other repeats inside.
            copies = min(copies * max(1, int(times)), MAX_COST)
    return length * copies


def _size(text: bytes) -> int:
    """An object's entry costs four times a list's."""
    return 1 + text.count(b",") + text.count(b"[") + 3 * text.count(b'":') + len(text) // 200


def _comprehensions(code: str) -> Iterator[tuple[str, str, str]]:
    """Each one's macro, variable and body."""
    for found in _COMPREHENSION.finditer(code):
        depth, end = found[0].count("("), found.end()
        while depth and end < len(code):
            depth += {"(": 1, ")": -1}.get(code[end], 0)
            end += 1
        body = code[found.end() : end]
        if _COMPREHENSION.search(body) or "matches(" in body:
            raise Invalid(
                "all, exists, map and filter can't hold one another, or matches(). Use a loop step."
            )
        yield found[1], found[2], body


def _longest(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return max([len(value), *map(_longest, value)]) if isinstance(value, list) else 0


compiled = lru_cache(maxsize=4096)(Compiled)


def holds(source: str, lookup: Lookup) -> bool:
    result = compiled(source).evaluate(lookup)
    if not isinstance(result, bool):
        raise Invalid(f"`{source}` must give true or false.")
    return result


def placeholders(text: str) -> list[str]:
    *closed, rest = _split(text)
    if "{{" in rest:
        raise Invalid("A {{ has no }} after it.")
    return closed[1::2]


def _split(text: str) -> list[str]:
    """Text and expressions by turns. The search ends at the last }}, to stay linear."""
    head, close, tail = text.rpartition("}}")
    parts = _PLACEHOLDER.split(head + close)
    parts[-1] += tail
    return parts


def render(template: Any, lookup: Lookup) -> Any:
    """Fills each `{{ … }}` in one pass, so a value is never evaluated again.

    A string that is one placeholder and nothing else keeps its value's type.
    """
    room, budget = MAX_VALUE_BYTES, Budget()

    def value_of(source: str) -> Any:
        nonlocal room
        value = compiled(source).evaluate(lookup, budget)
        room -= len(to_json(value, fallback=str))
        if room < 0:
            raise Invalid(f"A step may be given at most {MAX_VALUE_BYTES:,} bytes.")
        return value

    return _filled(template, value_of)


def _filled(part: Any, value_of: Callable[[str], Any]) -> Any:
    """Not nested in `render`: calling itself there would keep the transaction's rows in memory."""
    if isinstance(part, dict):
        return {key: _filled(each, value_of) for key, each in part.items()}
    if isinstance(part, list):
        return [_filled(each, value_of) for each in part]
    if not isinstance(part, str) or "{{" not in part:
        return part
    pieces = _split(part)
    if len(pieces) == 3 and not pieces[0] and not pieces[2]:
        return value_of(pieces[1])
    return "".join(as_text(value_of(each)) if n % 2 else each for n, each in enumerate(pieces))


def as_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return value if isinstance(value, str) else to_json(value, fallback=str).decode()
