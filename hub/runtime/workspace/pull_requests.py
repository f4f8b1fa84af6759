"""Opens a branch's one pull request at GitHub, with the host's token."""

import asyncio
import re
import shutil
import subprocess
from typing import Self

import aiohttp
from pydantic import BaseModel, RootModel, ValidationError
from yarl import URL

from hub.protocol.branches import github_api
from hub.protocol.pasted import bare_token
from hub.protocol.runtime import ClaimedTask
from hub.runtime.errors import BridgeError
from hub.runtime.processes.environment import take_secret

TOKEN_VARIABLE = "HUB_GITHUB_TOKEN"
ATTEMPTS = 3
TIMEOUT_SECONDS = 30
MAX_TITLE_CHARS = 256
_ADDRESS = re.compile(
    r"(?i)(?:(?P<web>https?://[^/@]+)/|(?:ssh://)?(?:[^@/]+@)?(?P<host>[^:/]+)(?::\d+/|[:/])/?)"
    r"(?P<name>[\w-]+/[\w.-]+?)(?:\.git)?/?"
)


class PullRequestFailed(Exception):
    def __init__(self, cause: str, *, may_pass: bool = False) -> None:
        super().__init__(cause)
        self.may_pass = may_pass


class _Repository(BaseModel):
    full_name: str


class _Head(BaseModel):
    ref: str


class _Pull(BaseModel):
    html_url: str
    head: _Head


class _Complaint(BaseModel):
    message: str = ""


class _Refusal(_Complaint):
    errors: list[_Complaint | str] = []


def parse_repository(address: str) -> tuple[URL, str] | None:
    """The site and `owner/name`, from a web address or either form of SSH address."""
    match = _ADDRESS.fullmatch(re.split(r"[?#]", address)[0])
    if match is None or (match["host"] or "").startswith("."):
        return None
    site = URL(match["web"] or f"https://{match['host']}")
    if site.host in ("ssh.github.com", "www.github.com"):
        site = URL("https://github.com")
    return site, match["name"]


class PullRequests:
    def __init__(self, site: URL, name: str, token: str) -> None:
        self._repositories = github_api(site) / "repos"
        self._name = name
        self._token = token

    @classmethod
    async def at(cls, address: str) -> Self:
        """Settled at the start, so that nothing a run writes can send the token elsewhere."""
        parsed = parse_repository(address)
        if parsed is None:
            raise BridgeError(
                f"{address} is not a GitHub repository's address, so `pull_requests` can't work. "
                'Name it, as in github = "https://github.com/acme/shop".'
            )
        site, name = parsed
        given = take_secret(TOKEN_VARIABLE).strip() or await asyncio.to_thread(_gh_token, site)
        if not (token := bare_token(given)):
            raise BridgeError(
                f"`pull_requests` needs a GitHub token that may write them. Set {TOKEN_VARIABLE}, "
                "or sign in with `gh auth login`."
            )
        return cls(site, name, token)

    async def open(self, task: ClaimedTask, branch: str, base: str) -> str:
        """Each attempt looks first, so neither a revision nor a lost answer makes a second."""
        for attempt in range(1, ATTEMPTS):
            try:
                return await self._find_or_create(task, branch, base)
            except PullRequestFailed as error:
                if not error.may_pass:
                    raise
            await asyncio.sleep(attempt)
        return await self._find_or_create(task, branch, base)

    async def _find_or_create(self, task: ClaimedTask, branch: str, base: str) -> str:
        # More people may read the repository than the task, so the task's text stays in the hub.
        new = {
            "title": f"{task.key}: {task.title}"[:MAX_TITLE_CHARS],
            "body": f"An agent's work on [{task.key}]({task.url}), where its evidence is.",
            "head": branch,
            "base": base,
        }
        try:
            # Git goes on working by the name from before a transfer, but the filter does not.
            repository = await self._send(self._repositories / self._name)
            name = _Repository.model_validate_json(repository).full_name
            pulls = self._repositories / name / "pulls"
            its_own = pulls.with_query(head=f"{name.partition('/')[0]}:{branch}", state="open")
            listed = RootModel[list[_Pull]].model_validate_json(await self._send(its_own)).root
            # The filter also lets through another branch that is at the same commit.
            if ours := [each for each in listed if each.head.ref == branch]:
                return ours[0].html_url
            return _Pull.model_validate_json(await self._send(pulls, new)).html_url
        except ValidationError:
            raise PullRequestFailed("GitHub's answer made no sense.", may_pass=True) from None

    async def _send(self, url: URL, body: dict[str, str] | None = None) -> bytes:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, trust_env=url.scheme == "https") as session,
                session.request(
                    "POST" if body else "GET", url, json=body, headers=headers
                ) as response,
            ):
                answer = await response.read()
        except (aiohttp.ClientError, TimeoutError, ValueError):
            raise PullRequestFailed("GitHub can't be reached.", may_pass=True) from None
        if response.status < 300:
            return answer
        if response.status >= 500:
            raise PullRequestFailed(f"GitHub answered {response.status}.", may_pass=True)
        refusal = _Refusal.model_validate_json(answer)
        details = (each if isinstance(each, str) else each.message for each in refusal.errors)
        said = " ".join(" ".join([refusal.message, *details]).replace(self._token, "").split())
        advice = " Check that the host's token has Pull requests: write." * (response.status < 405)
        if response.status == 429 or "rate limit" in said:  # It throttles with 403 too.
            advice = " The branch is pushed: open its pull request by hand."
        raise PullRequestFailed(
            f"GitHub answered {response.status}, “{said[:300]}”.{advice}",
            may_pass="already exists" in said,
        )


def _gh_token(site: URL) -> str:
    if not (gh := shutil.which("gh")):
        return ""
    asking = [gh, "auth", "token", "--hostname", site.host or ""]
    said = subprocess.run(asking, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return said.stdout.strip() if said.returncode == 0 else ""
