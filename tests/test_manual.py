import ast
import re
import shlex
from pathlib import Path
from typing import get_args

import click

from hub.cli import main
from hub.control_plane.routing.gates import _NEAREST_FIRST
from hub.control_plane.runs.breaker import BREAKER_REASONS
from hub.protocol import words
from hub.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
GIVE_WAITING_REASONS = (
    "tasks/execution runs/admission routing/gates routing/hosts routing/ranking routing/workforce"
)


def scripts(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def hub_commands(page):
    """The arguments of each `hub` in a page's shell blocks."""
    for line in "".join(scripts(page)).replace("\\\n", " ").splitlines():
        if found := re.match(r"\s*(?:\w+=\S+ )*hub ([^|<>]*)", line):
            yield shlex.split(found[1], comments=True)


def test_every_hub_command_shown_has_those_options():
    shown = [(page, arguments) for page in PAGES for arguments in hub_commands(page)]
    assert len(shown) > 20
    for page, arguments in shown:
        command, rest = main, list(arguments)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), rest.pop(0))
            assert command, (page.name, arguments)
        context = click.Context(command)
        _, left_over, _ = command.make_parser(context).parse_args(rest)
        assert left_over == [], (page.name, arguments)


def test_every_setting_is_explained():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in Settings.model_fields if f"HUB_{name.upper()}" not in manual] == []


def test_every_waiting_reason_is_explained():
    codes = {*get_args(words.Halt), *(f"breaker_{each}" for each in BREAKER_REASONS)}
    for name in GIVE_WAITING_REASONS.split():
        for node in ast.walk(ast.parse((ROOT / f"hub/control_plane/{name}.py").read_text())):
            # A code is given by name, or stands just before its sentence.
            parts = node.elts if isinstance(node, ast.Tuple) else getattr(node, "args", None)
            if isinstance(node, ast.keyword) and node.arg == "code":
                codes.add(getattr(node.value, "value", None))
            elif isinstance(parts, list) and len(parts) == 2 and " " in _text(parts[1]):
                codes.add(getattr(parts[0], "value", None))
    codes = {code for code in codes if isinstance(code, str)} | set(_NEAREST_FIRST)
    assert len(codes) > 40
    explained = re.findall(r"`(\w+)`", (ROOT / "docs/troubleshooting.md").read_text())
    assert codes - set(explained) == set()


def _text(node):
    return ast.unparse(node) if isinstance(node, ast.Constant | ast.JoinedStr) else ""


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"/{page.name})" not in readme] == []


def test_every_link_between_pages_leads_somewhere():
    broken = [
        (page.name, target, heading)
        for page in PAGES
        for target, heading in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text())
        for path in [page.parent / target if target else page]
        if not path.exists() or (heading and heading not in anchors(path))
    ]
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
