import asyncio
import json

from click.testing import CliRunner

from hub.cli import main
from tests.conftest import sqlite_only
from tests.orchestration.workflows.helpers import BUTTON, act, file_of, save


@sqlite_only
async def test_pull_check_and_push_lose_no_edit(org, tmp_path):
    folder = tmp_path / "workflows"
    env = {"HUB_URL": org.owner.url, "HUB_TOKEN": org.owner.token, "no_proxy": "127.0.0.1"}

    async def hub(verb, *flags, fails=False):
        arguments = ["workflows", verb, str(folder), *flags]
        result = await asyncio.to_thread(CliRunner().invoke, main, arguments, env=env)
        assert result.exit_code == fails, (result.output, result.exception)
        return result.output

    def write(*steps, hours):
        (folder / "mine.json").write_text(json.dumps(file_of(BUTTON, *steps, hours=hours)))

    async def hours():
        here = json.loads((folder / "mine.json").read_text())
        there = (await org.owner.get("/workflows/mine"))["file"]
        return tuple(each["variables"]["hours"]["value"] for each in (here, there))

    await save(org, BUTTON, hours=1)
    await hub("pull")
    assert "Nothing to push" in await hub("push")
    write(act("a", "coment"), hours=2)
    for verb in ("check", "push"):
        assert "mine.json: steps.0.action: There is no action" in await hub(verb, fails=True)
    write(hours=2)
    await hub("pull")
    assert await hub("push") == "mine is now version 2.\n"

    await org.owner.patch("/workflows/mine", variables={"hours": 3})
    assert "newer on the hub" in await hub("push")
    write(hours=4)
    await hub("push", fails=True)
    await hub("pull", fails=True)
    assert await hours() == (4, 3)
    await hub("pull", "--force")
    assert await hours() == (3, 3)

    # Its own push may be replaced without a record of it, but a colleague's may not.
    record = (folder / ".synced.json").read_text()
    for number in (5, 6):
        write(hours=number)
        await hub("push")
        (folder / ".synced.json").write_text(record)
    env["HUB_TOKEN"] = (await org.add_person("admin")).token
    write(hours=3)
    assert "newer on the hub" in await hub("push")
    write(hours=7)
    await hub("push", fails=True)
    assert await hours() == (7, 6)
