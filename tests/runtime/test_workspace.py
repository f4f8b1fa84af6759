import asyncio
import shutil
import subprocess

import psutil
import pytest

from hub.protocol.evidence import MAX_COMMITS, MAX_DIFF_CHARS, MAX_FILES
from hub.runtime.errors import BridgeError, RunFailed
from hub.runtime.workspace import open_workspace
from tests.runtime.helpers import eventually, git, make_claim

CLAIM = make_claim()


async def never_waits():
    raise AssertionError("had to wait")


@pytest.fixture
async def workspace(repository, tmp_path):
    return await open_workspace(repository, tmp_path / "worktrees")


async def work(workspace, script, claim=CLAIM):
    async with workspace.checkout(claim, never_waits) as checkout:
        shell(checkout, script)
        return await checkout.record(claim, "command")


def shell(checkout, script):
    identity = 'git() { command git -c user.name=A -c user.email=a@example.com "$@"; }; '
    subprocess.run(["sh", "-ec", identity + script], cwd=checkout.directory, check=True)


def paths(evidence):
    return [file.path for file in evidence.files]


@pytest.mark.parametrize("records", [True, False])
async def test_readers_that_start_early_see_all_the_work_and_never_stay(workspace, records):
    def readers():
        return [each for each in psutil.Process().children() if each.name() == "git"]

    async with workspace.checkout(CLAIM, never_waits) as checkout:
        checkout.prepare_to_record()
        await eventually(lambda: len(readers()) == 2)
        shell(checkout, "echo a > a; git add a; git commit -qm A; git gc -q; echo b > b")
        if records:
            assert paths(await checkout.record(CLAIM, "command")) == ["a", "b"]
    assert readers() == []


async def test_a_file_too_large_to_compare_is_listed_and_hides_no_other(workspace):
    evidence = await work(workspace, "yes | head -c 20000002 > a.log; echo Seen > b.txt")
    assert [(file.path, file.binary) for file in evidence.files] == [
        ("a.log", True),
        ("b.txt", False),
    ]
    assert "+Seen" in evidence.diff


async def test_work_is_committed_on_its_branch_and_the_checkout_stays_as_it_was(
    repository, workspace
):
    (repository / "README.md").write_text("unsaved thoughts\n")
    (repository / "staged.txt").write_text("staged\n")
    git(repository, "add", "staged.txt")
    before = git(repository, "status", "--porcelain=v2", "--branch", "--ignored")

    evidence = await work(workspace, "echo goodbye > src/greeting.txt; echo new > new.txt")

    assert git(repository, "status", "--porcelain=v2", "--branch", "--ignored") == before
    assert (repository / "src/greeting.txt").read_text() == "hello\n"
    assert evidence.branch.startswith("hub-task/OPS-1-")
    assert evidence.base_commit == git(repository, "rev-parse", "main")
    assert evidence.head_commit == git(repository, "rev-parse", evidence.branch)
    assert [commit.subject for commit in evidence.commits] == ["OPS-1: Fix the greeting"]
    assert [(f.path, f.added, f.removed) for f in evidence.files] == [
        ("new.txt", 1, 0),
        ("src/greeting.txt", 1, 1),
    ]
    assert "-hello\n+goodbye\n" in evidence.diff
    assert git(repository, "log", "-1", "--format=%an", evidence.branch) == "Robin"


async def test_a_revision_shows_all_the_tasks_work_and_none_of_anyone_elses(repository, workspace):
    first = await work(workspace, "echo 1 > one.txt; git add .; git commit -qm 'Its own commit'")
    git(repository, "commit", "--allow-empty", "-m", "Main moves on")
    second = await work(workspace, "cp one.txt two.txt")
    assert (second.branch, second.base_commit) == (first.branch, first.base_commit)
    assert paths(second) == ["one.txt", "two.txt"]
    assert [c.subject for c in second.commits] == ["Its own commit", "OPS-1: Fix the greeting"]


async def test_parallel_tasks_never_collide_even_with_one_key(workspace):
    claims = [make_claim(task={"id": f"task-{number}"}) for number in range(6)]
    results = await asyncio.gather(
        *(work(workspace, f"touch {claim.task.id}", claim) for claim in claims)
    )
    assert [paths(evidence) for evidence in results] == [[claim.task.id] for claim in claims]


async def test_another_runtime_on_the_host_takes_up_unfinished_work(
    repository, workspace, tmp_path
):
    async with workspace.checkout(CLAIM, never_waits) as checkout:
        shell(checkout, 'echo half > half.txt; touch "$(git rev-parse --git-dir)/index.lock"')
    other = await open_workspace(repository, tmp_path / "elsewhere")
    assert paths(await work(other, "true")) == ["half.txt"]


@pytest.mark.parametrize("plain", [False, True])
async def test_a_second_run_in_the_same_files_waits(plain, workspace, tmp_path):
    if plain:
        workspace = await open_workspace(tmp_path / "home", tmp_path / "worktrees")
    waiting = asyncio.Event()

    async def on_wait():
        waiting.set()

    async def second():
        async with workspace.checkout(CLAIM, on_wait) as checkout:
            return (checkout.directory / "first.txt").exists()

    async with workspace.checkout(CLAIM, never_waits) as checkout:
        later = asyncio.create_task(second())
        await asyncio.wait_for(waiting.wait(), 10)
        shell(checkout, "sleep 0.2; touch first.txt")
    assert await later


@pytest.mark.parametrize(
    "damage", ['rm -r "$PWD"', "rm .git", 'rm -r "$(git rev-parse --git-dir)"']
)
async def test_a_vanished_worktree_fails_the_run_and_the_next_recovers(workspace, damage):
    await work(workspace, "touch kept.txt")
    async with workspace.checkout(CLAIM, never_waits) as checkout:
        checkout.require_present()
        shell(checkout, damage)
        with pytest.raises(RunFailed, match="worktree was removed"):
            checkout.require_present()
    assert paths(await work(workspace, "touch more.txt")) == ["kept.txt", "more.txt"]


async def test_a_half_made_worktree_is_not_recorded_as_deletions(workspace):
    async with workspace.checkout(CLAIM, never_waits) as checkout:
        shell(checkout, 'rm -r src; echo initializing > "$(git rev-parse --git-dir)/locked"')
    assert paths(await work(workspace, "touch new.txt")) == ["new.txt"]


async def test_the_tasks_branch_in_the_users_checkout_is_not_taken_from_them(repository, workspace):
    async with workspace.checkout(CLAIM, never_waits) as checkout:
        pass
    git(repository, "worktree", "remove", checkout.root)
    git(repository, "switch", checkout.branch)
    with pytest.raises(RunFailed, match=r"already (checked out|used)"):
        await work(workspace, "touch new.txt")


async def test_work_on_a_branch_of_the_agents_own_is_followed(repository, workspace):
    evidence = await work(workspace, "git switch -qc mine; touch a; git add a; git commit -qm A")
    assert paths(evidence) == ["a"]
    assert git(repository, "rev-parse", evidence.branch) == evidence.head_commit


async def test_work_that_drops_earlier_commits_is_refused_and_the_next_run_recovers(workspace):
    await work(workspace, "touch first.txt")
    with pytest.raises(RunFailed, match="should stay on that branch"):
        await work(workspace, "git switch -q --detach main")
    assert paths(await work(workspace, "true")) == ["first.txt"]


async def test_an_abandoned_rebase_does_not_block_the_next_run(repository, workspace):
    await work(workspace, "echo ours > README.md")
    (repository / "README.md").write_text("theirs\n")
    git(repository, "commit", "-am", "Theirs")
    async with workspace.checkout(CLAIM, never_waits) as checkout:
        shell(checkout, "! git rebase main")
    assert "+ours\n" in (await work(workspace, "true")).diff


async def test_a_reply_sees_the_work_but_cannot_add_to_it(repository, workspace):
    await work(workspace, "touch work.txt")
    async with workspace.checkout(make_claim(kind="reply"), never_waits) as checkout:
        shell(checkout, "test -f work.txt; touch slipped.txt; git add .; git commit -qm Slip")
    assert not checkout.root.exists()
    assert paths(await work(workspace, "true")) == ["work.txt"]


async def test_hooks_signing_and_diff_settings_do_not_reach_the_evidence(
    repository, workspace, tmp_path
):
    for name in ("post-checkout", "pre-commit", "post-commit", "reference-transaction"):
        hook = repository / ".git/hooks" / name
        hook.write_text(f"#!/bin/sh\ntouch '{tmp_path}/hook-ran'; exit 1\n")
        hook.chmod(0o755)
    for setting in ("commit.gpgSign=true", "color.ui=always", "diff.noprefix=true"):
        git(repository, "config", *setting.split("="))
    git(repository, "config", "diff.external", "false")

    evidence = await work(workspace, "echo '* -diff' > .gitattributes; echo hidden > README.md")

    assert "+++ b/README.md\n" in evidence.diff
    assert "+hidden\n" in evidence.diff
    assert not (tmp_path / "hook-ran").exists()


@pytest.mark.parametrize("index", ["--index-version=2", "--index-version=4", "--split-index"])
async def test_a_nested_repositorys_settings_are_never_run(workspace, tmp_path, index):
    nest = "git init -q sub; cd sub; echo 1 > f; echo '* filter=x' > .gitattributes; git add ."
    await work(workspace, f"{nest}; git commit -qm 1")
    arm = f"git config filter.x.clean 'touch {tmp_path}/ran; cat'; echo 2 > f"
    for script in (f"git update-index {index}; cd sub; {arm}", "touch more"):
        async with workspace.checkout(CLAIM, never_waits) as checkout:
            shell(checkout, script)
            evidence = await checkout.record(CLAIM, "command")
            await checkout.discard_unrecorded()
            await checkout.unmerged()
    assert paths(evidence) == ["more", "sub"]
    assert not (tmp_path / "ran").exists()


async def test_renames_binaries_and_odd_names(workspace):
    async with workspace.checkout(CLAIM, never_waits) as checkout:
        (checkout.root / "README.md").rename(checkout.root / "lisez moi é.md")
        (checkout.root / "logo.png").write_bytes(b"\x89PNG\0\0")
        (checkout.root / "tab\tand\nline").write_bytes(b"caf\xe9\n" * 3000 + b"\0\n")
        evidence = await checkout.record(CLAIM, "command")
    assert [(file.path, file.added, file.binary) for file in evidence.files] == [
        ("lisez moi é.md", 0, False),
        ("logo.png", 0, True),
        ("tab\tand\nline", 3001, False),
    ]
    assert "rename to lisez moi é.md" in evidence.diff


async def test_a_huge_file_does_not_crowd_out_the_real_change(workspace):
    evidence = await work(workspace, "seq 1000000 > generated.txt; echo real > src/greeting.txt")
    assert MAX_DIFF_CHARS * 0.99 < len(evidence.diff) <= MAX_DIFF_CHARS
    assert evidence.diff.endswith("-hello\n+real\n")
    assert evidence.files[0].added == 1_000_000
    assert "too large" in evidence.notes[0]


async def test_too_many_files_are_counted(workspace):
    evidence = await work(workspace, f"seq {MAX_FILES + 1} | xargs touch")
    assert evidence.notes == ["Only 2,000 of 2,001 changed files are listed."]


async def test_what_checks_leave_behind_is_not_the_next_revisions_work(workspace):
    async with workspace.checkout(CLAIM, never_waits) as checkout:
        shell(checkout, "echo cache > .gitignore")
        await checkout.record(CLAIM, "command")
        shell(checkout, "touch coverage.xml cache; echo formatted > README.md")
        assert "changed tracked files" in (await checkout.discard_unrecorded())[0]
    assert paths(await work(workspace, "test -f cache")) == [".gitignore"]


async def test_a_subfolder_of_a_repository_is_where_programs_start(repository, tmp_path):
    workspace = await open_workspace(repository / "src", tmp_path / "worktrees")
    assert paths(await work(workspace, "rm greeting.txt")) == ["src/greeting.txt"]
    assert (repository / "src/greeting.txt").exists()


async def test_a_users_own_linked_worktree_can_be_the_workspace(repository, tmp_path):
    git(repository, "worktree", "add", "-b", "feature", tmp_path / "feature")
    git(tmp_path / "feature", "commit", "--allow-empty", "-m", "Feature")
    workspace = await open_workspace(tmp_path / "feature", tmp_path / "worktrees")
    evidence = await work(workspace, "touch new.txt")
    assert evidence.base_commit == git(repository, "rev-parse", "feature")


async def test_a_folder_that_a_surrounding_repository_does_not_track_is_plain(repository, tmp_path):
    (repository / "notes").mkdir()
    workspace = await open_workspace(repository / "notes", tmp_path / "worktrees")
    evidence = await work(workspace, "touch new.txt")
    assert (workspace.parallel, evidence.branch) == (False, None)
    assert "plain folder" in evidence.notes[0]
    assert (repository / "notes/new.txt").exists()


async def test_a_repository_without_commits_is_refused_at_the_start(repository, tmp_path):
    git(tmp_path / "home", "init")
    with pytest.raises(BridgeError, match="Make a first commit"):
        await open_workspace(tmp_path / "home", tmp_path / "worktrees")


async def test_a_removed_repository_fails_the_run(repository, workspace):
    shutil.rmtree(repository)
    with pytest.raises(RunFailed, match="no longer exists"):
        await work(workspace, "true")


async def test_a_commit_that_fails_says_why_and_leaves_no_git_waiting(workspace):
    before = set(psutil.Process().children())
    with pytest.raises(RunFailed, match=r"(?s)`git add` failed.*index\.lock"):
        await work(workspace, 'touch new.txt "$(git rev-parse --git-dir)/index.lock"')
    assert set(psutil.Process().children()) <= before


async def test_the_diff_starts_at_the_fork_however_many_commits_are_listed(repository, workspace):
    commit = "commit refs/heads/long\\ncommitter A <a@example.com> 1 +0000\\ndata 0\\n"
    evidence = await work(
        workspace,
        f"""{{ printf '{commit}from %s\\nM 644 inline first.txt\\ndata 0\\n' $(git rev-parse HEAD)
        for n in $(seq {MAX_COMMITS + 5}); do printf '{commit}'; done; }} | git fast-import --quiet
        git merge --quiet long""",
    )
    assert evidence.base_commit == git(repository, "rev-parse", "main")
    assert (paths(evidence), len(evidence.commits)) == (["first.txt"], MAX_COMMITS)


async def test_a_base_merged_into_the_work_stays_out_of_the_diff(repository, workspace):
    await work(workspace, "echo 1 > one.txt")
    (repository / "theirs.txt").write_text("theirs\n")
    git(repository, "add", "--all")
    git(repository, "commit", "-m", "Main moves on")
    evidence = await work(workspace, "git merge --quiet --message Merge main")
    assert evidence.base_commit == git(repository, "rev-parse", "main")
    assert (paths(evidence), len(evidence.commits)) == (["one.txt"], 2)
