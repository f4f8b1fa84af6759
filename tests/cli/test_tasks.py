import asyncio
import json
import subprocess
import sys
from datetime import datetime

import pytest
from click.testing import CliRunner

from hub.cli import main
from hub.cli._terminal import table
from hub.cli.tasks import _due
from tests.conftest import sqlite_only

HOSTILE = "\x1b]0;owned\x07\x1b[2J\x9b1m\u202eevil\x08"


@pytest.fixture
def run(org):
    env = {"HUB_URL": org.owner.url, "HUB_TOKEN": f'"{org.owner.token}"\r'}
    # Plain http must pass by a proxy, which would see the token. Through this one, all would fail.
    env |= {"http_proxy": "no-such-scheme://", "no_proxy": None, "NO_PROXY": None}

    async def run(*words, code=0, **options):
        # With colour on, click leaves escape codes in, as it does in a terminal.
        invoke = CliRunner().invoke
        done = await asyncio.to_thread(
            invoke, main, ["tasks", *words], env=env, color=True, **options
        )
        assert done.exit_code == code, (done.output, done.exception)
        # The hub is in this process, so its log lines, which begin with a date, are captured too.
        printed = "".join(line for line in done.stdout.splitlines() if not line[:1].isdigit())
        return json.loads(printed) if "--json" in words else done.output

    return run


@sqlite_only
async def test_a_days_work(org, run):
    made = ("create", "Fix it", "-p", "ops", "-a", "@Builder", "-l", "x", "--due", "2030-01-31")
    assert "OPS-1 (" in await run(*made, "-d", "-", input="From a pipe\n")
    await org.runtime.claim()
    assert "running" in await run("list", "-s", "in-progress", "--accountable", "me")
    assert (await run("stop", "OPS-1", "--json"))["status"] == "todo"
    assert (await run("stop", "OPS-1", "--json", code=1))["code"] == "not_running"

    await org.owner.patch("/tasks/OPS-1", status="in_progress")
    evidence = {"executor": "x", "checks": [{"command": "make test", "exit_code": 2}]}
    await org.runtime.submit(await org.runtime.claim(), "First try", evidence=evidence)
    shown = await run("review", "OPS-1")
    assert "| First try" in shown and "FAILED  make test" in shown
    assessment = (await run("review", "OPS-1", "--json"))["submission"]["assessment"]
    assert f"Grade {assessment['grade']}" in shown and assessment["findings"][0] in shown
    first = (await run("review", "OPS-1", "--json"))["submission"]["id"]
    await run("review", "OPS-1", "--return", "Make it pass", "--submission", first)
    await org.runtime.submit(await org.runtime.claim())
    assert "latest" in await run("review", "OPS-1", "--accept", "--submission", first, code=1)
    await run("review", "OPS-1", "--accept", "--return", "x", code=2)
    assert "(Done)" in await run("review", "OPS-1", "--accept")

    await run("comment", "OPS-1", "Thanks")
    shown = await run("show", "ops-1")
    assert all(part in shown for part in ("@builder", "| From a pipe", "2030-01-31", "| Thanks"))
    assert (await run("show", "OPS-1", "--json"))["comments"][-1]["body"] == "Thanks"
    assert "Nobody is called" in await run("list", "-a", "ghost", code=1)
    assert "no such task" in await run("show", "../me", code=1)


@sqlite_only
async def test_pasted_options_mean_what_clean_ones_do(org, run):
    who = ("--accountable", "Olive <Owner@Example.com>")
    notes = "Café\r\nnext\r\n".encode("utf-16")
    made = await run("create", "X", "-p", "“ops”", *who, "-d", "-", "--json", input=notes)
    assert made["description"] == "Café\nnext\n"
    link = f"{org.owner.url}/tasks/OPS-1?utm_source=mail"
    assert (await run("show", link, "--json"))["id"] == made["id"]
    assert [hit["task"]["id"] for hit in await org.owner.items("/tasks/search", q=link)] == [
        made["id"]
    ]


def test_a_due_day_is_local_however_it_is_spelt():
    clean = datetime(2030, 1, 5, 23, 59, 59).astimezone().isoformat()
    assert {_due(day) for day in ("2030-01-05", " 2030-01-05", "2030/1/5")} == {clean}


@sqlite_only
async def test_a_filter_typed_as_in_the_web_app_is_explained(org, run):
    await org.task()
    assert "--filter status:todo" in await run("list", "status:todo")
    assert "OPS-1" in await run("list", "--filter", "-status:cancelled")
    assert "No tasks" in await run("list", "-f", "status:cancelled", "-f", "project:OPS")
    assert "--filter" in await run("list", "-label:bug")


@sqlite_only
async def test_a_cut_list_says_so_and_json_is_whole(org, run, monkeypatch):
    monkeypatch.setattr("hub.cli.tasks.PAGE_SIZE", 2)
    assert await run("list") == "No tasks match.\n"
    for _ in range(3):
        await org.task()
    assert [each["key"] for each in await run("list", "--json")] == ["OPS-3", "OPS-2", "OPS-1"]
    shown = await run("list", "-n", "2")
    assert "newest 2" in shown and "OPS-1" not in shown


@sqlite_only
async def test_others_text_cannot_drive_the_terminal(org, run):
    person = await org.add_person(name=HOSTILE)
    task = await org.in_review(
        title=HOSTILE, description=f"{HOSTILE}\rover", labels=[HOSTILE], accountable_id=person.id
    )
    await person.post(f"/tasks/{task['id']}/comments", body=f"{HOSTILE}\nOPS-9 (Done) forged")
    for words in (["list"], ["review", "OPS-1"], ["show", "OPS-1"]):
        shown = await run(*words)
        assert "\\x1b[2J" in shown and shown.replace("\n", "").isprintable()
    assert "\nOPS-9" not in shown
    assert (await run("show", "OPS-1", "--json"))["title"] == HOSTILE


def test_columns_line_up_with_wide_letters():
    assert table(["A", "B"], [["日本", "x"], ["e\u0301" * 9, "y"]], widest=6).splitlines() == [
        "A       B",
        "日本    x",
        "e\u0301e\u0301e…" + "    y",
    ]


def test_it_loads_none_of_the_servers_libraries():
    code = "import sys, hub.cli.tasks; print({'pydantic', 'aiohttp', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
