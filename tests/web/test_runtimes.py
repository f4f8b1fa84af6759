import hashlib

import pytest

from tests.hosts import WORKSPACE, say_hello


@pytest.fixture
def database():
    return "sqlite"


async def test_an_admin_takes_a_runtime_from_smoke_mode_to_live_work(org, owner):
    here = f"/runtimes/{org.runtime.id}"
    await say_hello(org.runtime, sandbox_problem="Install <bubblewrap>.")
    task = await org.assigned()
    registry = (await owner.get("/runtimes")).text
    assert all(each in registry for each in (org.runtime.id, "Smoke mode", "No sandbox"))
    assert "Set up live work" in (await owner.get(f"/agents/{org.agent['id']}")).text
    page = await owner.get(here)
    assert WORKSPACE in page.text and "Install <bubblewrap>." in page.text

    assert "has a workspace to approve" in (await owner.get("/inbox")).text
    await owner.submit(here, f"{here}/workspace")
    assert "has a workspace to approve" not in (await owner.get("/inbox")).text
    assert "is queued" in (await owner.submit(here, f"{here}/smoke-run")).text
    await org.runtime.submit(await org.runtime.claim(), "I see README.md.")
    assert "Live until" in (await owner.submit(here, f"{here}/live")).text
    assert "Live continuously" in (await owner.submit(here, f"{here}/live", seconds="")).text

    claim = await org.runtime.claim()
    await org.runtime.under(claim, "transcript", offset=0, text="$ cat <script>\n")
    for path in (f"/tasks/{task['key']}", f"/tasks/{task['key']}/transcripts"):
        assert "$ cat <script>" in (await owner.get(path)).text
    await org.runtime.under(claim, "outage", cause="login_expired", detail="401 from the provider")
    assert "401 from the provider" in (await owner.get(here)).text
    assert "401" not in (await owner.submit(here, f"{here}/resume")).text.replace(
        org.runtime.id, ""
    )

    await owner.submit(here, f"{here}/sharing")
    await owner.submit(here, f"{here}/smoke")
    await owner.submit(here, f"{here}/workspace/withdraw")
    shown = await org.owner.get(here)
    assert (shown["personal"], shown["mode"], shown["approved_workspace"]) == (True, "smoke", None)


async def test_the_download_has_the_checksum_that_the_page_shows(owner):
    async with owner.session.get(f"{owner.url}/runtime-package") as response:
        checksum = hashlib.sha256(await response.read()).hexdigest()
    assert checksum in (await owner.get("/runtimes")).text
