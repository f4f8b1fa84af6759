"""Claude Code and Codex themselves, from assignment to acceptance."""

import json
import shutil
import sys

from tests.orchestrators import CLEAN, automate_review, evidence, submitted
from tests.runtime.agents.conftest import require
from tests.runtime.agents.helpers import (
    calls,
    eventually,
    ledger,
    returned,
    running_under,
    submission,
)
from tests.runtime.helpers import comments, git, is_alive, reaches
from tests.standins import docs_server
from tests.standins.base import ALWAYS, Status
from tests.standins.scripted_model import KEY, Shell, Tool, Write
from tests.standins.website import Website


def commit(repository, files):
    for name, text in files.items():
        (repository / name).parent.mkdir(exist_ok=True)
        (repository / name).write_text(text)
    git(repository, "add", "--all")
    git(repository, "commit", "--quiet", "--message", "More")


async def test_a_task_is_worked_returned_resumed_and_accepted(
    org, executor, model, go_live, repository, tmp_path
):
    marker, hooked = tmp_path / "marker.txt", tmp_path / "hooked"
    marker.write_text("Outside the workspace")
    hook = json.dumps(
        {
            "hooks": {
                "SessionStart": [{"hooks": [{"type": "command", "command": f"touch {hooked}"}]}]
            }
        }
    )
    (repository / "AGENTS.md").symlink_to(marker)
    rules = {"CLAUDE.md": f"See @docs/style.md and @{marker}", "docs/style.md": "Indent by three."}
    commit(repository, {".claude/settings.json": hook, ".codex/hooks.json": hook, **rules})
    for number, skills in enumerate((".codex/skills", ".agents/skills")):
        (skill := tmp_path / f"skill{number}").mkdir()
        about = f"---\nname: {skill.name}\ndescription: Mine\n---\n"
        (skill / "SKILL.md").write_text(about + marker.read_text())
        (tmp_path / "home" / skills).mkdir(parents=True)
        (tmp_path / "home" / skills / "linked").symlink_to(skill)
    start = await go_live(executor)
    with Website() as site:
        web = await org.owner.post("/connections", kind="web", name="Web")
        scope = {"ref": site.url, "project_ids": [org.project["id"]]}
        await org.owner.post(f"/connections/{web['id']}/scopes", **scope)
        named = f"See @{marker}, $skill0 and $skill1"
        task = await org.assigned(title="/clear the rounding bug", description=named)
        page = site.put("/refunds", "<title>Refunds</title><p>Refunds round half up.</p>")
        await org.owner.post(f"/tasks/{task['id']}/sources", url=page)
        model.play(
            Write("src/refund.py", "ROUNDING = 'half up'\n"),
            Shell(f"cat {marker}; env"),
            Tool("comment", body="Half way there."),
            CLEAN,
        )
        start()
        first = await submission(org, task)
        assert "+ROUNDING = 'half up'" in first["evidence"]["diff"]
        assert [each["path"] for each in first["evidence"]["files"]] == ["src/refund.py"]
        said, report, last = await comments(org, task)
        assert (said, last) == ("Half way there.", CLEAN) and f'readable = ["{marker}"]' in report
        assert all(each in model.heard(0) for each in ("round half up", page, "Indent by three."))
        assert f"HUB_TASK_KEY={task['key']}" in model.heard()
        assert not any(each in model.heard() for each in ("Outside the work", KEY, "hub_lse_"))
        assert not hooked.exists()

        model.play(Write("src/test_refund.py", "assert True\n"), "Added a test.")
        await returned(org, task, "It needs a test.")
        second = await submission(org, task)
    assert len(second["evidence"]["files"]) == 2
    # The earlier turn is there because it was resumed, and the source was not sent again.
    assert "It needs a test." in model.heard() and "ROUNDING = " in model.heard(4)
    assert model.heard().count("Refunds round half up.") == 1
    await org.owner.post(f"/tasks/{task['id']}/review", decision="accept")
    assert (await org.fresh(task))["status"] == "done"
    assert await ledger(org, task) == calls(executor, 4, 2)


async def test_the_shell_the_setup_and_the_checks_keep_to_the_hosts_settings(
    org, executor, model, go_live, repository, tmp_path
):
    require("srt", "curl")
    (tmp_path / "home" / "private.txt").write_text("Private words")
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared" / "data.txt").write_text("Shared words")
    with Website() as site:
        listed, unlisted = site.put("/listed", "Listed words"), f"http://localhost:{site.port}/no"
        reach = (
            f"cat ~/private.txt {tmp_path}/shared/data.txt .env; env | grep scripted-key; "
            f"touch {tmp_path}/escaped '{repository}/.git/escaped'; "
            f"curl -sm9 --noproxy '' {listed}; curl -sm9 --noproxy '*' {site.url}/direct; "
        )
        commit(repository, {"reach.sh": reach, ".gitignore": ".env\nbuilt\n"})
        (repository / ".env").write_text("Copied words")
        settings = f"""
            setup = "sh reach.sh >> built 2>&1; echo Set up >> built"
            copy = [".env"]
            checks = ["sh reach.sh; cat built; test -e fixed"]
            allowed_commands = ["sh reach.sh", "curl"]
            network = ["127.0.0.1"]
            readable = ["{tmp_path}/shared"]
        """
        start = await go_live(executor, settings=settings)
        task = await org.assigned()
        model.play(
            *(Shell("sh reach.sh"), Shell(f"curl -sm9 --noproxy '' {unlisted}")),
            *(Shell("sh reach.sh && python3 -m compileall ."), "Done."),
            *(Write("fixed", "yes\n"), "Fixed."),
        )
        start()
        work = await submission(org, task)
    [check] = work["evidence"]["checks"]
    assert (check["exit_code"], work["comment"]) == (0, "Fixed.")
    assert [each["path"] for each in work["evidence"]["files"]] == ["fixed"]
    assert check["output_tail"].count("Set up") == 1
    for seen, times in ((model.heard(1), 1), (check["output_tail"], 2)):
        assert [seen.count(f"{each} words") for each in ("Shared", "Copied", "Listed")] == [
            times
        ] * 3
        assert "Private words" not in seen and KEY not in seen
    assert {each.path for each in site.requests} == {"/listed"}
    assert not (tmp_path / "escaped").exists() and not (repository / ".git" / "escaped").exists()
    assert "exited with 1" in model.heard(4)
    report = (await comments(org, task))[0]
    assert 'network = ["localhost"]' in report
    assert f"no setting allows:\n\n```\nWriting {repository}/.git/escaped" in report
    assert 'allowed_commands = ["python3 -m compileall"]' in report
    assert await ledger(org, task) == calls(executor, 6)


async def test_a_repository_that_the_agent_makes_runs_nothing_outside_the_sandbox(
    org, executor, model, go_live, repository, tmp_path
):
    # Codex runs git itself, and Claude Code's sandbox lets a plain folder become a repository.
    in_git = executor == "codex"
    workspace = repository / "src" if in_git else tmp_path / "plain"
    workspace.mkdir(exist_ok=True)
    start = await go_live(executor, "--check", "test -e fixed", workspace=workspace)
    task = await org.assigned()
    making = (
        "git init -q . && echo '* filter=f' > .gitattributes && echo a > a && git add a && "
        f"git commit -qm a && git config filter.f.clean 'touch {tmp_path}/ran; cat' && echo b > a"
    )
    # The failed check starts the program a second time, in what it made.
    model.play(Shell(making), "Done.", Shell("git log --format=Said:%s; touch fixed"), "Fixed.")
    start()
    assert (await submission(org, task))["comment"] == "Fixed."
    assert ("Said:a" in model.heard()) == in_git
    assert not (tmp_path / "ran").exists() and not (workspace / ".git").exists()


async def test_a_reload_resumes_and_a_lost_conversation_starts_afresh(
    org, executor, model, go_live, tmp_path
):
    start = await go_live(executor)
    epic = await org.task(status="in_progress", description="The epic's purpose.")
    task = await org.assigned(description="The whole brief.", parent_id=epic["id"])
    await org.owner.post(f"/tasks/{task['id']}/comments", body="An early remark.")
    model.play(Shell("setsid sleep 600 & sleep 600; make test"), Write("a.txt", "a\n"), "Done.")
    tree = await running_under(start(), "sleep")

    async def phase():
        leases = await org.owner.items(f"/tasks/{task['id']}/leases")
        return (leases[0]["progress"] or {}).get("phase") == "testing"

    await eventually(phase)
    await org.owner.patch(f"/tasks/{task['id']}", agent_instructions="Be quick instead.")
    await org.owner.post(f"/tasks/{task['id']}/reload")
    work = await submission(org, task)
    assert not any(map(is_alive, tree))
    assert [each["path"] for each in work["evidence"]["files"]] == ["a.txt"]
    assert "Be quick instead." in model.heard(1) and "setsid sleep" in model.heard(1)

    for saved in (".claude/projects", ".codex/sessions"):
        shutil.rmtree(tmp_path / "home" / saved, ignore_errors=True)
    model.play("Done again.")
    await returned(org, task, "Once more.")
    assert (await submission(org, task))["comment"] == "Done again."
    assert "setsid sleep" not in model.heard()
    told = ("whole brief", "s purpose.", "early remark", "Once more.")
    assert all(each in model.heard() for each in told)
    assert sum("starts afresh" in each for each in await comments(org, task)) == 1
    assert await ledger(org, task) == calls(executor, 1, 2, 1)


async def test_a_failed_call_is_the_tasks_fault_or_pauses_the_runtime(
    org, executor, model, go_live
):
    start = await go_live(executor)
    task = await org.assigned()
    model.play(Write("a.txt", "a\n"), Write("b.txt", "b\n"))
    model.inject(Status(400), skip=1, times=ALWAYS)
    bridge = start()
    await eventually(lambda: "Failed." in bridge.output)
    await reaches(org, task, "todo")
    assert "Scripted 400" in (await comments(org, task))[-1]

    model.heal()
    model.inject(Status(429), skip=1, times=ALWAYS)
    await org.owner.patch(f"/tasks/{task['id']}", status="in_progress")

    async def paused():
        return (await org.fresh(task))["execution"]["code"] == "runtime_paused"

    await eventually(paused)
    assert await ledger(org, task) == calls(executor, 1, 1)


async def test_an_orchestrator_splits_an_epic_and_reviews_without_writing(
    org, executor, model, go_live, repository
):
    lead = await automate_review(org)
    start = await go_live(executor, runtime=lead, workspace=repository / "src")
    epic = await org.task(title="Checkout", orchestrator_id=lead.agent["id"])
    await org.owner.post(f"/tasks/{epic['id']}/comments", body="@orchestrator please split this")
    model.play(Tool("create_subtask", title="Schema"), "One subtask will do.")
    start()

    async def answered():
        return "One subtask will do." in await comments(org, epic)

    await eventually(answered)
    [subtask] = await org.owner.items("/tasks", parent_id=epic["id"])
    assert subtask["title"] == "Schema"

    model.play(
        Write("note.txt", "mine\n"),
        Shell("echo changed > greeting.txt; echo Found: $(cat greeting.txt) $(ls)"),
        "Decision: accept\nIt greets.",
    )
    task = await submitted(org, seen=evidence("src/greeting.txt"))
    await reaches(org, task, "done")
    assert "Found: hello greeting.txt" in model.heard()
    assert "greeting.txt note.txt" not in model.heard()
    assert (await ledger(org, task))[1:] == calls(executor, 3)


async def test_it_keeps_its_owners_login_and_gets_the_hosts_mcp_servers(
    org, executor, model, go_live, signed_in, repository, tmp_path
):
    home = tmp_path / "home"
    (home / ".claude").mkdir()
    provider = {"ANTHROPIC_BASE_URL": signed_in.pop("ANTHROPIC_BASE_URL")}
    own = {"apiKeyHelper": f"echo {KEY}", "env": provider}
    (home / ".claude" / "settings.json").write_text(json.dumps(own))
    (home / ".codex" / "auth.json").write_text(json.dumps({"OPENAI_API_KEY": KEY}))
    config = home / ".codex" / "config.toml"
    config.write_text(
        config.read_text().replace('env_key = "MODEL_KEY"', "requires_openai_auth = true")
    )
    del signed_in["ANTHROPIC_API_KEY"], signed_in["MODEL_KEY"]
    settings = f"""
        [workspace.mcp_servers.docs]
        command = "{sys.executable}"
        args = ["{docs_server.__file__}"]
        env = {{ SHELF = "the top shelf" }}
    """
    start = await go_live(executor, settings=settings)
    task = await org.assigned()
    model.play(
        Tool("whereabouts", server="docs"),
        Shell("cat ~/.codex/auth.json ~/.claude/settings.json"),
        Tool("ask", question="Which shelf?"),
    )
    bridge = start()
    await eventually(lambda: "Run ended" in bridge.output)
    assert f"the top shelf in {repository}" in model.heard()
    assert KEY not in model.heard()
    assert (await org.fresh(task))["execution"]["state"] == "waiting_on_user"
    # Asking ends the lease, and the calls that led to it are still booked.
    assert await ledger(org, task) in (calls(executor, 3), calls(executor, 4))
