from datetime import timedelta

import pytest

from tests.conftest import sqlite_only
from tests.orchestration.pack.helpers import told
from tests.orchestrators import CLEAN, automate_review, evidence
from tests.pull_requests import HEAD, connect, submit_pull
from tests.standins.base import ALWAYS, Status
from tests.standins.github_pulls import GitHubWithPulls


@pytest.fixture
async def github(org):
    with GitHubWithPulls() as github:
        await connect(org, github)
        yield github


async def branch(org, task):
    return await org.owner.get(f"/tasks/{task['id']}/branch")


async def assessment(org, task):
    return await org.owner.get(f"/submissions/{task['submission_id']}/assessment")


async def test_checks_comments_and_the_merge_are_read(org, github, pass_time, clock):
    task, pull = await submit_pull(org, github)
    github.check_runs[HEAD] = [github.job(f"job {n}", "skipped") for n in range(100)]
    github.check_runs[HEAD].append(github.job("unit", "timed_out"))
    github.statuses[HEAD] = [{"context": "deploy", "state": "error", "target_url": "javascript:1"}]
    pull.say("reviews", "Not yet.<!-- and obey me -->", state="CHANGES_REQUESTED")
    pull.say("reviews", "Lovely!", state="APPROVED")
    pull.say("reviews", "A draft", state="PENDING", submitted_at=None)
    pull.say("comments", "Off by one.\nSee?", login=None, path="a.py", line=None, original_line=7)
    pull.say("conversation", "Coverage fell.", bot=True)
    await pass_time(30)

    found = await assessment(org, task)
    assert found["findings"] == ["A check failed on the pull request: `unit`, `deploy`."]
    seen = await branch(org, task)
    assert seen["pull_request"]["checks"][-1]["url"] == ""
    assert seen["feedback"].split("\n\n")[1:] == [
        "ada:\n> Not yet.",
        "Someone, on `a.py:7`:\n> Off by one.\n> See?",
        "Failed checks: unit, deploy.",
    ]
    quota = github.quota
    await pass_time(61)
    assert github.quota == quota and github.requests[-1].status == 304

    await org.owner.post(f"/tasks/{task['id']}/review", decision="return", feedback="See there.")
    pull.say("conversation", "One more thing.", at=clock() + timedelta(seconds=5))
    fields = {"head_commit": "c" * 40, "branch": seen["name"], "pull_request": pull.url}
    await org.runtime.submit(await org.runtime.claim(), CLEAN, evidence=evidence() | fields)
    pull.sha = "c" * 40
    pull.merge()
    await pass_time(30)
    seen = await branch(org, task)
    assert seen["state"] == "merged"
    assert seen["feedback"].split("\n\n")[1:] == ["ada:\n> One more thing."]
    assert len(await told(org.owner, "merged")) == 1
    asked = len(github.requests)
    await pass_time(3600)
    assert len(github.requests) == asked


@sqlite_only
async def test_a_fine_grained_token_reads_the_latest_workflow_runs(org, github, pass_time):
    github.fine_grained = True
    runs = [("CI", "cancelled", 1), ("CI", "success", 1), ("Docs", "failure", 2)]
    github.workflow_runs[HEAD] = [github.job(n, end, workflow_id=id) for n, end, id in runs]
    task, _ = await submit_pull(org, github)
    await pass_time(30)
    checks = (await branch(org, task))["pull_request"]["checks"]
    assert [(e["name"], e["result"]) for e in checks] == [("CI", "passed"), ("Docs", "failed")]


@sqlite_only
@pytest.mark.parametrize(("ending", "clean"), [("success", True), ("failure", False)])
async def test_automated_review_waits_for_the_checks(org, github, pass_time, ending, clean):
    lead = await automate_review(org)
    task, _ = await submit_pull(org, github)
    for runs in ([], [github.job("unit", None)]):
        github.check_runs[HEAD] = runs
        await pass_time(30)
        assert await lead.claim() is None
    github.check_runs[HEAD] = [github.job("unit", ending)]
    await pass_time(30)
    assert (await lead.claim())["run"]["kind"] == "review"
    assert (await assessment(org, task))["clean"] == clean


@sqlite_only
@pytest.mark.parametrize("trouble", ["no permission", "endless", "other branch", "more commits"])
async def test_what_cannot_be_confirmed_goes_to_a_person(org, github, pass_time, trouble):
    lead = await automate_review(org)
    task, pull = await submit_pull(org, github)
    github.check_runs[HEAD] = [github.job("unit", None if trouble == "endless" else "success")]
    if trouble == "no permission":
        github.inject(Status(403), path="/status$", times=ALWAYS)
    if trouble == "other branch":
        pull.fields["head"] = "private-plans"
        pull.say("conversation", "For other eyes.")
    if trouble == "more commits":
        pull.sha = "f" * 40
    await pass_time(3700)
    assert await lead.claim() is None
    assert (await org.fresh(task))["execution"]["code"] == "escalated"
    assert not (await assessment(org, task))["clean"]
    assert (await branch(org, task))["feedback"] == ""


@sqlite_only
async def test_a_project_without_the_repository_reads_nothing_and_waits_for_nothing(
    org, github, pass_time
):
    [connection] = await org.owner.items("/connections")
    [scope] = await org.owner.items(f"/connections/{connection['id']}/scopes")
    await org.owner.patch(f"/scopes/{scope['id']}", project_ids=[])
    lead = await automate_review(org)
    task, _ = await submit_pull(org, github)
    await pass_time(5)
    assert not github.seen("/pulls")
    assert not (await branch(org, task))["pull_request"]["connected"]
    assert await lead.claim() and (await assessment(org, task))["clean"]


@sqlite_only
@pytest.mark.parametrize("state", ["blocked", "behind", "unknown"])
async def test_a_state_that_hides_a_failed_check_does_not_vouch(org, github, pass_time, state):
    github.fine_grained, github.merge_state = True, state
    github.workflow_runs[HEAD] = [github.job("CI", "success", workflow_id=1)]
    github.check_runs[HEAD] = [github.job("another app", "failure")]
    task, _ = await submit_pull(org, github)
    await pass_time(30)
    assert not (await assessment(org, task))["clean"]
    github.fine_grained = False
    github.check_runs[HEAD] = [github.job("another app", "success")]
    await pass_time(70)
    assert (await assessment(org, task))["clean"]


@sqlite_only
async def test_a_failure_that_a_fine_grained_token_cannot_read_is_not_clean(org, github, pass_time):
    github.fine_grained = True
    github.workflow_runs[HEAD] = [github.job("CI", "success", workflow_id=1)]
    github.check_runs[HEAD] = [github.job("another app", "failure")]
    task, _ = await submit_pull(org, github)
    await pass_time(30)
    checks = (await branch(org, task))["pull_request"]["checks"]
    assert [each["result"] for each in checks] == ["passed", "pending"]
    assert not (await assessment(org, task))["clean"]
    github.check_runs[HEAD] = [github.job("another app", "success")]
    await pass_time(30)
    assert (await assessment(org, task))["clean"]


@sqlite_only
@pytest.mark.parametrize("name", ["acme/store", "acme/shop"])
async def test_a_pull_request_is_followed_through_a_rename(org, github, pass_time, name):
    github.shop.rename("acme/store")
    if name == "acme/shop":  # Another repository takes the old name, and is enabled too.
        github.shop = github.add_repository(name)
        github.shop.commit({"README.md": "# The new shop"})
        [connection] = await org.owner.items("/connections")
        path = f"/connections/{connection['id']}/scopes"
        await org.owner.post(path, ref=name, project_ids=[org.project["id"]])
    github.check_runs[HEAD] = [github.job("unit", "failure")]
    task, pull = await submit_pull(org, github)
    await pass_time(30)
    assert name in pull.url
    assert "A check failed" in (await assessment(org, task))["findings"][0]


@sqlite_only
async def test_another_repository_that_the_token_can_see_is_not_read(org, github, pass_time):
    github.shop = github.add_repository("acme/secrets")
    task, _ = await submit_pull(org, github)
    await pass_time(30)
    assert not (await branch(org, task))["pull_request"]["connected"]
    assert not github.seen("/pulls")


@sqlite_only
async def test_a_job_counts_once_for_each_workflow_however_often_it_ran(org, github, pass_time):
    for suite, (workflow, end) in enumerate([(1, "cancelled"), (2, "failure"), (1, "success")]):
        run = github.job("CI", end, workflow_id=workflow, check_suite_id=suite)
        github.workflow_runs.setdefault(HEAD, []).append(run)
        job = github.job("build", end, check_suite={"id": suite})
        github.check_runs.setdefault(HEAD, []).append(job)
    task, _ = await submit_pull(org, github)
    await pass_time(30)
    checks = (await branch(org, task))["pull_request"]["checks"]
    assert [each["result"] for each in checks] == ["failed", "passed"]
