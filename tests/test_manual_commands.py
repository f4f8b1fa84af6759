"""Every shell block in the manual is run as printed, or is named below with the reason why not.

Only what stands for a reader's own address, name or secret is replaced.
"""

import asyncio
import json
import os
import re
import shlex
import signal
from contextlib import asynccontextmanager, suppress
from datetime import date
from subprocess import PIPE, STDOUT

import docx
import pytest
import xlsxwriter

from hub.settings import Settings
from tests.clients import Org
from tests.conftest import sqlite_only
from tests.databases import free_port
from tests.processes import HUB, environment
from tests.runtime.agents.conftest import require
from tests.runtime.helpers import make_repository
from tests.runtime.test_questions_and_spend import spent
from tests.standins.atlassian import API_TOKEN, EMAIL
from tests.standins.jira import Jira
from tests.standins.scripted_model import ScriptedModel
from tests.standins.slack import SlackStandIn
from tests.test_manual import PAGES, ROOT
from tests.waiting import until

# A block is named by some text that it holds.
CANNOT_RUN = {
    "make test    #": "These run the tests themselves. Their recipes are tried dry, below.",
    "make demo    #": "It installs from a package index, then runs `hub demo`, as a test does.",
    "pytest tests/fuzz": "It is some of these tests, for longer.",
    "python -m benchmarks.": "Benchmarks take minutes.",
    "claude auth login": "It needs root and an account. `.ci/run` installs the same programs.",
    "apparmor": "It needs root, on Ubuntu.",
    "useradd": "It needs root and a running systemd.",
    "docker compose": "It needs a Docker engine.",
    "auth.atlassian.com": "Its code comes from Atlassian's own consent screen.",
}
# The file that runs it, and the words with which it does.
RUN_ELSEWHERE = {
    "pip install --no-compile": (".ci/installed", "pip install --no-compile"),
    "hub up\n": ("tests/cli/test_up.py", '[*HUB, "up"'),
    "hub demo ": ("tests/cli/test_demo.py", '[*HUB, "demo"'),
    "hub runtime rollback": ("tests/runtime/service/test_service.py", '"hub runtime rollback"'),
    "webhook-signature": ("tests/orchestration/workflows/test_managing.py", '"workflows.md"'),
}
BLOCKS = {
    block
    for page in PAGES
    for block in re.findall(r"```(?:sh|bash|console)\n(.*?)```", page.read_text(), re.DOTALL)
}
RUN_HERE = set()


def runs(**markers):
    """Gives a test each block as the argument of that name."""
    found = [[block for block in BLOCKS if marker in block] for marker in markers.values()]
    assert all(len(each) == 1 for each in found), (markers, found)
    blocks = tuple(block for [block] in found)
    RUN_HERE.update(blocks)
    return pytest.mark.parametrize(tuple(markers), [blocks], ids=["as_printed"])


def test_every_block_is_run_or_named():
    left = BLOCKS - RUN_HERE
    markers = CANNOT_RUN | RUN_ELSEWHERE
    assert [block for block in left if not any(marker in block for marker in markers)] == []
    assert [marker for marker in markers if not any(marker in block for block in left)] == []
    for file, words in RUN_ELSEWHERE.values():
        assert words in (ROOT / file).read_text()


class Terminal:
    def __init__(self, home):
        self.home = home
        self.env = environment(HOME=str(home), XDG_STATE_HOME=str(home), no_proxy="127.0.0.1")
        self.env.pop("XDG_CONFIG_HOME", None)
        self.own = {}

    def sign_in(self, org):
        url, token = org.owner.url, org.owner.token
        self.env |= {"HUB": url, "HUB_URL": url, "TOKEN": token, "HUB_TOKEN": token}
        self.own["https://hub.example.com"] = url

    @asynccontextmanager
    async def _started(self, script):
        for shown, own in self.own.items():
            script = script.replace(shown, own)
        script = f'hub() {{ {shlex.join(HUB)} "$@"; }}\n{script}'
        process = await asyncio.create_subprocess_exec(
            *("sh", "-ec", script),
            cwd=self.home,
            env=self.env,
            stdout=PIPE,
            stderr=STDOUT,
            start_new_session=True,
        )
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            await process.communicate()

    async def run(self, script):
        async with self._started(script) as process:
            printed = (await process.communicate())[0].decode()
        assert process.returncode == 0, printed
        return printed

    @asynccontextmanager
    async def running(self, script, ready):
        """For a command that goes on until it is stopped."""
        async with self._started(script) as process:
            await process.stdout.readuntil(ready.encode())
            yield

    def program(self, name, script):
        (self.home / name).write_text(f"#!/bin/sh\n{script}")
        (self.home / name).chmod(0o755)


@pytest.fixture
def terminal(tmp_path):
    require("curl", "git", "jq", "make")
    (tmp_path / "home").mkdir()
    (tmp_path / "home/.curlrc").write_text("silent\nshow-error\nfail-with-body\n")
    return Terminal(tmp_path / "home")


@pytest.fixture
def admin(terminal, org):
    terminal.sign_in(org)
    terminal.own["HUB_RUNTIME_TOKEN=…"] = f"HUB_RUNTIME_TOKEN={org.runtime.token}"
    terminal.env["HUB_RUNTIME_TOKEN"] = org.runtime.token
    return terminal


def typed(console):
    return "\n".join(re.findall(r"^\$ (.*)", console, re.MULTILINE))


class NewOrg(Org):
    async def furnish(self):
        pass


@sqlite_only
@runs(example="field() {", bulk="/tasks/bulk", upload="@plan.docx")
async def test_the_api(hub, session, terminal, example, bulk, upload):
    org = await NewOrg.found(hub, session)
    terminal.sign_in(org)
    docx.Document().save(terminal.home / "plan.docx")
    another = """api "$TOKEN" /tasks '{"project_id": "OPS", "title": "Oil it"}'\n"""
    await terminal.run(example + another + bulk + upload)
    tasks = [await org.owner.get(f"/tasks/OPS-{number}") for number in (1, 2)]
    assert tasks[0]["status"] == "done"
    assert [(task["priority"], task["labels"]) for task in tasks] == [("high", ["q3"])] * 2
    [file] = await org.owner.items("/files", folder="Inputs/2027")
    assert file["name"] == "plan.docx"


@sqlite_only
@runs(verbs="hub tasks create", keys="| jq", smoke_run="--once")
async def test_the_command_line(org, admin, verbs, keys, smoke_run):
    create, *review, stop = verbs.splitlines()
    (admin.home / "notes.md").write_text("It squeaks.")
    admin.own["OPS-12"] = "OPS-1"
    await admin.run(f"{create}\n{smoke_run}")
    assert await admin.run(keys) == "OPS-1\n"
    await admin.run("\n".join(review))
    assert (await org.owner.get("/tasks/OPS-1"))["status"] == "done"

    running = (await org.running())["task"]
    admin.own["OPS-12"] = running["key"]
    await admin.run(stop)
    assert (await org.fresh(running))["execution"]["code"] == "stopped"


@sqlite_only
@runs(bridge="./agent.sh", spend="$HUB_SPEND_FILE")
async def test_a_program_of_your_own(org, admin, bridge, spend):
    make_repository(admin.home / "code/shop")
    admin.program("agent.sh", f"{spend}printf 'test:\\n\\ttrue\\n' > Makefile; echo Done.")
    admin.env["MY_MODEL_KEY"] = "the-key-of-a-model"
    task = await org.assigned()
    async with admin.running(bridge, "Submitted."):
        submission = await org.owner.get(f"/submissions/{(await org.fresh(task))['submission_id']}")
    [check] = submission["evidence"]["checks"]
    assert (check["command"], check["exit_code"]) == ("make test", 0)
    assert await spent(org) == (0.12, 3400)


@sqlite_only
@runs(claims="--tag gpu", claude="--executor claude-code", acp="--executor acp")
async def test_each_kind_of_runtime_starts(org, admin, claims, claude, acp):
    """What they then do is in tests/runtime/agents/."""
    require("claude")
    make_repository(admin.home / "code/shop")
    [settings, *_, for_acp] = re.findall(
        r"```toml\n(.*?)```", (ROOT / "docs/coding-agents.md").read_text(), re.DOTALL
    )
    (admin.home / ".config/hub").mkdir(parents=True)
    (admin.home / ".config/hub/runtime.toml").write_text(settings + for_acp)
    admin.program("gemini", "exit 1")

    with ScriptedModel() as model:
        kept = {name: admin.env.get(name, "") for name in ("HUB_RUNTIME_TOKEN", "PYTHONPATH")}
        admin.env = model.sign_in(admin.home) | kept | {"GEMINI_API_KEY": "a-key"}
        admin.env["PATH"] = f"{admin.home}:{admin.env['PATH']}"
        for script, executor in ((claims, "smoke"), (claude, "claude-code"), (acp, "acp")):
            async with admin.running(script, "is ready"):
                assert (await org.owner.get(f"/runtimes/{org.runtime.id}"))["executor"] == executor
    assert "gpu" in json.dumps(await org.owner.items(f"/agents/{org.agent['id']}/runtime-claims"))


@sqlite_only
@runs(connect='"kind": "jira"', follow="/jira-queries", accept="/jira-accept")
async def test_jira(org, admin, connect, follow, accept):
    with Jira() as jira:
        jira.add_project("OPS")
        jira.add_issue("ENG-1", "Rotate the keys", labels=["agent-ready"])
        jira.set_status("ENG-1", "In Progress")
        admin.own |= {"https://acme.atlassian.net": jira.url, "hub@acme.com": EMAIL}
        admin.own |= {'"api_token": "…"': f'"api_token": "{API_TOKEN}"', "OPS-7": "OPS-1"}
        admin.own |= {'["…"]': json.dumps([org.project["id"]])}
        add, enable = re.split(r"\n(?=curl)", connect)
        admin.env["ID"] = json.loads(await admin.run(add))["id"]
        await admin.run(enable + enable.replace('"OPS"', '"ENG"') + follow)
        assert len(await org.owner.items(f"/connections/{admin.env['ID']}/scopes")) == 2

        await org.hub.background.run_timers_now()
        await until(lambda: org.owner.items("/tasks"))
        await org.owner.patch("/tasks/OPS-1", agent_id=org.agent["id"])
        await org.runtime.submit(await org.runtime.claim())
        assert '"transitions"' in await admin.run(accept)
        await org.hub.outbox.flush()
        issue = jira.issue("ENG-1")
        assert (issue.fields["status"]["name"], len(issue.comments)) == ("Done", 1)


@sqlite_only
@runs(mirror="/mirrors")
async def test_chat(org, admin, mirror):
    with SlackStandIn() as slack:
        channel = slack.add_channel("ops")
        admin.own["…"] = (await org.owner.post("/connections", **slack.connection()))["id"]
        await admin.run(mirror)
        await org.task()
        await until(lambda: slack.roots(channel))


@sqlite_only
@runs(sync="hub workflows pull")
async def test_workflows_in_git(admin, sync):
    assert "Nothing to push" in await admin.run(typed(sync))
    assert (admin.home / "workflows/review-gate.json").exists()


@runs(convert="hub convert costs.xlsx")
async def test_converting_prints_what_the_page_shows(terminal, convert):
    with xlsxwriter.Workbook(terminal.home / "costs.xlsx") as book:
        sheet = book.add_worksheet("Costs")
        sheet.write_row("A1", ["Item", "Share", "Opened"])
        sheet.write_column("A2", ["Spoilage", "Theft"])
        sheet.write("B2", 0.125, book.add_format({"num_format": "0.0%"}))
        sheet.write("C2", date(2026, 4, 9), book.add_format({"num_format": "yyyy-mm-dd"}))
        sheet.set_row(2, options={"hidden": True})
    assert await terminal.run(typed(convert)) == convert.partition("\n")[2]


@runs(allow="HUB_ALLOW_HOSTS=")
async def test_the_allowed_hosts_are_a_valid_setting(terminal, allow):
    hosts = await terminal.run(f'{allow}printf %s "$HUB_ALLOW_HOSTS"')
    assert len(Settings(allow_hosts=hosts).allow_hosts) == 3


@pytest.mark.parametrize("database", ["postgresql"])
@runs(
    start="hub init --data",
    backup="hub backup --data",
    doctor="hub doctor --data",
    rotate="hub rotate-key",
    move="hub move-to-postgresql",
)
async def test_running_a_server(settings, terminal, start, backup, doctor, rotate, move):
    terminal.env["HUB_PORT"] = str(free_port())
    async with terminal.running(start, "hub is serving"):
        printed = await terminal.run(backup + doctor)
    assert "Restored the hub" in printed and re.search("^ok +Server", printed, re.MULTILINE)

    empty = settings.database_url.get_secret_value()
    terminal.own["postgresql://hub:PASSWORD@db.example.com/hub"] = empty
    terminal.own["~/hub-data"] = "~/hub-restored"
    assert "Moved" in await terminal.run(rotate + move)


async def test_each_make_target_has_a_recipe(terminal):
    targets = set(re.findall(r"^make (\w+)", "".join(BLOCKS), re.MULTILINE))
    assert targets == {"demo", "test", "lint", "bench"}
    assert "hub demo" in await terminal.run(f"make --dry-run -C {ROOT} {' '.join(targets)}")
