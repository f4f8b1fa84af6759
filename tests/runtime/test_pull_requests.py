from types import SimpleNamespace

from yarl import URL

from hub.runtime.workspace.pull_requests import PullRequests
from tests.standins.github import TOKEN
from tests.standins.github_pulls import GitHubWithPulls


async def test_a_transferred_repository_still_has_one_pull_request_for_a_branch():
    task = SimpleNamespace(key="OPS-1", title="Fix the gate", url="http://127.0.0.1/tasks/OPS-1")
    with GitHubWithPulls() as github:
        pulls = PullRequests(URL(github.url), "acme/shop", TOKEN)
        github.shop.rename("parent-company/store")
        opened = [await pulls.open(task, "work", "main") for _ in range(2)]
        assert opened == [f"{github.url}/parent-company/store/pull/1"] * 2
