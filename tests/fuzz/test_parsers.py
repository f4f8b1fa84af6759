"""The parsers that hub wrote, on seeded nonsense. Each may refuse, in its own way, but not crash.

The nonsense is built from the words in each parser's source, so that it reaches new branches too.
"""

import ast
import copy
import inspect
import json
import random
import re
from contextlib import suppress

import pytest

from hub.connectors.convert import adf, macros, storage
from hub.connectors.convert.result import ConversionError
from hub.connectors.jira.adf_writer import markdown_to_adf
from hub.control_plane.tasks.mention_syntax import mentioned_handles
from hub.errors import Invalid
from hub.orchestration.workflows import plans, versions
from hub.orchestration.workflows.values import as_source
from hub.protocol import completion
from hub.protocol.directives import directives_in
from hub.protocol.prompt import COMPLETION_LINES
from tests.fuzz.effort import EFFORT, SEED

ODD_TEXT = [
    "",
    " ",
    "\n",
    "0",
    "-1",
    "²",
    "٣",
    "1e999",
    "nan",
    "9" * 5000,
    "İ",
    "\0",
    "\x1b",
    "#ff",
]
ODD_TEXT += ["http://[", "javascript:x", "a|b`c", "\u202e", "😀", "2027-13-45", "{{", "//x", "%"]
ODD = [*ODD_TEXT, None, True, 0, -1, 3, 2.5, 10**9, 10**30, -(10**30), 1e308, [], {}, [None], [[]]]
MARKDOWN = [*'#>-*_`~|[]()<>!\\"“”:@.\n\n\n   \t\r\x0b\u2028', *ODD_TEXT[:9], *ODD_TEXT[10:]]
MARKDOWN += [
    "```",
    "1. ",
    "- [x] ",
    "\n|-|-|\n",
    "<b>",
    "<!--",
    "&#0;",
    "&amp;",
    "    ",
    "**",
    "\n===\n",
]
MARKDOWN += ["@builder", "@a_b", "a@b.c", "https://x.y/@z", "[x]: <y>", "```hub\n", "[{}]", "\n```"]


def words_in(*modules):
    nodes = (node for module in modules for node in ast.walk(ast.parse(inspect.getsource(module))))
    texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
    return sorted(
        text for text in texts if isinstance(text, str) and re.fullmatch(r"[\w:-]+", text)
    )


def soup(chance, pieces, most=40):
    return "".join(chance.choices(pieces, k=chance.randrange(most)))


def survives(parse, make, rounds):
    chance, crashes = random.Random(SEED), {}
    for _ in range(rounds * EFFORT):
        sample = make(chance)
        try:
            parse(sample)
        except Exception as error:
            place = inspect.trace()[-1]
            where = f"{type(error).__name__} in {place.function}, {place.filename}:{place.lineno}"
            crashes[where] = min(crashes.get(where, repr(sample)), repr(sample), key=len)
    if crashes:
        pytest.fail("\n".join(f"{where}: {sample[:600]}" for where, sample in crashes.items()))


def test_adf():
    words = words_in(adf, macros)
    usual = {
        "table": "tableRow",
        "tableRow": "tableCell",
        "bulletList": "listItem",
        "orderedList": "listItem",
        "taskList": "taskItem",
        "paragraph": "text",
    }

    def node(chance, depth, kind):
        made = {"type": kind, "text": soup(chance, MARKDOWN, 4)}
        made["attrs"] = {name: chance.choice(ODD) for name in chance.sample(words, len(words) // 3)}
        if depth:
            kinds = [
                *chance.choices(words, k=2),
                chance.choice(list(usual)),
                *[usual.get(kind, "text")] * 3,
            ]
            for part in ("content", "content", "marks"):
                below = depth - 1 if part == "content" else 0
                made[part] = [node(chance, below, each) for each in chance.sample(kinds, 2)]
        if chance.random() < 0.1:
            made[chance.choice(["type", "text", "attrs", "content", "marks"])] = chance.choice(ODD)
        return made

    def parse(document):
        with suppress(ConversionError):
            adf.adf_to_markdown(document).markdown.encode()

    survives(parse, lambda chance: node(chance, 3, "doc"), 60)


def test_storage_format():
    words = words_in(storage, macros)
    tags = [word for word in words if ":" in word]
    tags += [
        "table",
        "tr",
        "td",
        "th",
        "p",
        "ul",
        "ol",
        "li",
        "a",
        "img",
        "h1",
        "pre",
        "code",
        "time",
        "span",
        "br",
        "blockquote",
    ]
    names = [*tags, "colspan", "rowspan", "start", "href", "src", "style", "datetime"]

    def element(chance, depth):
        if not depth or chance.random() < 0.2:
            return chance.choice(
                [*ODD_TEXT, "<![CDATA[", "]]>", "<!--", "&x;", "<", "</p>", "word"]
            )
        tag = chance.choice(
            [chance.choice(tags), "ac:structured-macro", "ac:parameter", "table", "tr", "td"]
        )
        values = {name: chance.choice(ODD_TEXT) for name in chance.sample(names, 12)}
        values["ac:name"] = chance.choice(words)
        attributes = "".join(f' {name}="{value}"' for name, value in values.items())
        inner = "".join(element(chance, depth - 1) for _ in range(chance.randrange(4)))
        return f"<{tag}{attributes}>{inner}</{tag}>"

    def parse(body):
        storage.account_ids(body)
        with suppress(ConversionError):
            storage.storage_to_markdown(body, base_url="https://x.test/wiki", space_key="A")

    survives(parse, lambda chance: element(chance, 4), 300)


def test_mentions():
    def parse(markdown):
        handles = mentioned_handles(markdown)
        assert len(handles) == len(set(handles))

    survives(parse, lambda chance: soup(chance, MARKDOWN), 1000)


def test_markdown_for_jira():
    def parse(markdown):
        with suppress(Invalid):
            json.dumps(markdown_to_adf(markdown), ensure_ascii=False).encode()

    survives(parse, lambda chance: soup(chance, MARKDOWN), 300)


def test_completion_comments():
    pieces = [*MARKDOWN, *words_in(completion), *[f"\n{label}: " for label in COMPLETION_LINES] * 4]

    def parse(comment):
        completion.read_completion(comment, [comment[:8]])
        with suppress(ValueError):  # How it says what is wrong with a block.
            directives_in(comment)

    survives(parse, lambda chance: soup(chance, pieces), 1000)


def test_workflow_files():
    files = [json.loads(source) for source in versions.pack().values()]
    parts = [holder[key] for file in files for holder, key in _places(file)]
    pieces = [
        *"()[]{}.,?:!'\"\\+-*/%<>= ",
        *ODD_TEXT,
        "}}",
        "task",
        "vars",
        "size",
        "matches",
        "in",
    ]

    def mutated(chance):
        file = copy.deepcopy(chance.choice(files))
        for _ in range(chance.randint(1, 2)):
            holder, key = chance.choice(list(_places(file)))
            old, roll = holder[key], chance.random()
            if isinstance(old, str) and roll < 0.5:
                cut = chance.randint(0, len(old))
                holder[key] = old[:cut] + soup(chance, pieces, 4) + old[cut + chance.randrange(4) :]
            elif roll < 0.9:
                holder[key] = copy.deepcopy(chance.choice(chance.choice([ODD, parts])))
            else:
                del holder[key]
        return file

    def parse(file):
        with suppress(Invalid):
            plans.plan_of(as_source(file))

    survives(parse, mutated, 300)


def _places(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from _places(value)
