"""GitHub's pull requests, their comments, and the three places where it lists checks."""

import itertools
from datetime import UTC, datetime

from aiohttp import web

from tests.standins.github import GitHub

_ids = itertools.count(1)
_STARTS = ("repos/{owner}/{name}", "repositories/{id}")


class Pull:
    def __init__(self, repository, number, **fields):
        self.repository, self.number, self.fields = repository, number, fields
        self.sha, self.state, self.merged = "0" * 40, "open", False
        self.reviews, self.comments, self.conversation = [], [], []

    @property
    def url(self):
        return f"{self.repository.url}/pull/{self.number}"

    def merge(self):
        self.state, self.merged = "closed", True

    def say(self, where, body, at=None, login="ada", bot=False, **fields):
        time = (at or datetime.now(UTC)).strftime("%Y-%m-%dT%H:%M:%SZ")
        times = {"submitted_at": time} if where == "reviews" else {"updated_at": time}
        user = login and {"login": login, "type": "Bot" if bot else "User"}
        getattr(self, where).append({"id": next(_ids), "user": user, "body": body} | times | fields)

    def json(self):
        return {
            "number": self.number,
            "html_url": self.url,
            "state": self.state,
            "merged": self.merged,
            "head": {"ref": self.fields["head"], "sha": self.sha},
        }


class GitHubWithPulls(GitHub):
    """One repository, acme/shop. A fine-grained token can't call the Checks API."""

    fine_grained = False
    merge_state = None  # Such as "blocked", which GitHub reports in place of the checks' state.

    def __init__(self):
        super().__init__()
        self.shop = self.add_repository("acme/shop")
        self.shop.commit({"README.md": "# Shop"})
        self.pulls, self.twins = [], []
        self.statuses, self.check_runs, self.workflow_runs = {}, {}, {}

    def open_pull(self, **fields):
        self.pulls.append(Pull(self.shop, len(self.pulls) + 1, **fields))
        return self.pulls[-1]

    def job(self, name, conclusion, **fields):
        status = "completed" if conclusion else "in_progress"
        run = {"id": next(_ids), "name": name, "status": status, "conclusion": conclusion}
        return run | {"html_url": f"{self.shop.url}/runs/{run['id']}"} | fields

    def routes(self):
        below = {
            "/pulls": self.list_pulls,
            "/pulls/{number}": self.pull,
            "/pulls/{number}/{list:reviews|comments}": self.listed,
            "/issues/{number}/comments": self.listed,
            "/commits/{sha}/status": self.status,
            "/commits/{sha}/check-runs": self.checks,
            "/actions/runs": self.actions,
        }
        return [
            *(
                web.post(f"/api/v3/{start}/pulls", self._in_repository(self.create_pull))
                for start in _STARTS
            ),
            *(
                web.get(f"/api/v3/{start}{path}", self._in_repository(handler))
                for start in _STARTS
                for path, handler in below.items()
            ),
            *super().routes(),
        ]

    def _open_for(self, branch):
        return [
            each for each in self.pulls if (each.state, each.fields["head"]) == ("open", branch)
        ]

    async def create_pull(self, request, repository):
        fields = await request.json()
        if self._open_for(fields["head"]):
            said = {"code": "custom", "message": "A pull request already exists for that branch."}
            return web.json_response({"message": "Validation Failed", "errors": [said]}, status=422)
        return web.json_response(self.open_pull(**fields).json(), status=201)

    def list_pulls(self, request, repository):
        """The filter goes by the branch's commit, so a twin of the branch is listed too."""
        owner, _, branch = request.query["head"].partition(":")
        is_owner = repository.name.startswith(f"{owner}/")
        listed = [*self.twins, *self._open_for(branch)] if is_owner else []
        return web.json_response([each.json() for each in listed])

    def pull(self, request, repository):
        found = self.pulls[int(request.match_info["number"]) - 1 :]
        if not found or found[0].repository is not repository:
            return self.error(404)
        endings = {run["conclusion"] for run in self.check_runs.get(found[0].sha, [])}
        endings |= {status["state"] for status in self.statuses.get(found[0].sha, [])}
        state = "unstable" if endings - {"success", "neutral", "skipped"} else "clean"
        state = "unknown" if found[0].merged else self.merge_state or state
        return web.json_response(found[0].json() | {"mergeable_state": state})

    def listed(self, request, repository):
        pull = self.pulls[int(request.match_info["number"]) - 1]
        items = getattr(pull, request.match_info.get("list", "conversation"))
        return web.json_response(_page(request, items))

    def status(self, request, repository):
        statuses = self.statuses.get(request.match_info["sha"], [])
        return _counted(request, "statuses", statuses, state="pending")

    def checks(self, request, repository):
        if self.fine_grained:
            return self.error(403)
        return _counted(request, "check_runs", self.check_runs.get(request.match_info["sha"], []))

    def actions(self, request, repository):
        runs = self.workflow_runs.get(request.query["head_sha"], [])
        return _counted(request, "workflow_runs", runs[::-1])


def _page(request, items):
    size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
    return items[(page - 1) * size : page * size]


def _counted(request, name, items, **more):
    return web.json_response({"total_count": len(items), name: _page(request, items), **more})
