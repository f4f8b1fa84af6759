"""Reads a pull request: whether it is merged, the checks on a commit, and what reviewers wrote."""

from contextlib import suppress
from datetime import datetime
from typing import Generic, TypeVar

from pydantic import AliasChoices, BaseModel, Field, RootModel

from hub.connectors.errors import ConnectorError, Gone
from hub.connectors.github.client import GitHubClient
from hub.connectors.sources.documents import clean_line, clean_url
from hub.protocol.branches import CheckResult, PullCheck, PullComment, PullRequest
from hub.protocol.wording import shortened
from hub.safety.sanitizer import sanitize

PAGE_SIZE = 100
MAX_PAGES = 10
MAX_COMMENT_CHARS = 4_000
MAX_FEEDBACK_CHARS = 60_000
OUT_OF_SIGHT = "Checks that the token can't read may be running or have failed"
CANNOT_TELL = (
    "A fine-grained token can't read other apps' checks, and GitHub doesn't say that they passed "
    "while it blocks the merge. A classic token can read them."
)
_HARMLESS = ("success", "neutral", "skipped")

Item = TypeVar("Item", bound=BaseModel)


class _Head(BaseModel):
    ref: str
    sha: str


class _Pull(BaseModel):
    state: str
    merged: bool
    mergeable_state: str | None = None
    head: _Head


class _Status(BaseModel):
    context: str
    state: str
    target_url: str | None = None


class _Suite(BaseModel):
    id: int


class _Run(BaseModel):
    """A check run, or a run of an Actions workflow."""

    id: int
    name: str | None = None
    status: str | None = None
    conclusion: str | None = None
    html_url: str | None = None
    workflow_id: int | None = None
    event: str = ""
    check_suite: _Suite | None = None
    check_suite_id: int | None = None


class _Author(BaseModel):
    login: str
    type: str = "User"


class _Comment(BaseModel):
    """A review, a comment on the diff, or one in the conversation."""

    user: _Author | None = None
    body: str | None = None
    state: str = ""
    path: str = ""
    line: int | None = None
    original_line: int | None = None
    at: datetime | None = Field(None, validation_alias=AliasChoices("submitted_at", "updated_at"))


class _Wrapped(BaseModel, Generic[Item]):
    root: list[Item] = Field(
        validation_alias=AliasChoices("statuses", "check_runs", "workflow_runs")
    )


_Comments = RootModel[list[_Comment]]


class PullReader:
    def __init__(self, client: GitHubClient, repository: str) -> None:
        self._client = client
        self._path = f"repositories/{repository}"

    async def read(
        self, number: int, branch: str, known: PullRequest, *, in_review: bool
    ) -> PullRequest:
        """Checks and comments matter only until the work is decided."""
        try:
            pull = await self._client.read(f"{self._path}/pulls/{number}", _Pull)
        except Gone:
            raise ConnectorError(
                "GitHub has no such pull request, or the token lacks Pull requests: read."
            ) from None
        if pull.head.ref != branch:
            raise ConnectorError("That pull request is for another branch.")
        state = "merged" if pull.merged else "closed" if pull.state == "closed" else "open"
        found = known.model_copy(update={"state": state, "head": pull.head.sha, "problem": None})
        if in_review:
            applies = state == "open" and pull.head.sha == known.commit
            verdict = pull.mergeable_state if applies else None
            found.checks, found.problem = await self._checks(known.commit, verdict)
            comments = await self._comments(number, known.comments_since)
            found.comments = _that_fit(comments)
            found.comments_omitted = len(comments) - len(found.comments)
        return found

    async def _checks(self, commit: str, verdict: str | None) -> tuple[list[PullCheck], str | None]:
        """With what the token may not read, since a failure could be hiding there."""
        checks: list[PullCheck] = []
        lacking = []
        sees_other_apps = True
        try:
            checks += map(_from_run, await self._check_runs(commit))
        except Gone:
            # A fine-grained token can't call the Checks API, but can list what Actions ran.
            sees_other_apps = False
            try:
                checks += map(_from_run, _latest(await self._workflow_runs(commit)))
            except Gone:
                lacking.append("Actions: read")
        try:
            path = f"commits/{commit}/status?"
            checks += map(_from_status, await self._every(path, _Wrapped[_Status]))
        except Gone:
            lacking.append("Commit statuses: read")
        if lacking:
            return checks, f"The token lacks {' and '.join(lacking)}."
        explained = sees_other_apps or any(each.result != "passed" for each in checks)
        # The states are GitHub's MergeStateStatus. Only these two say that every check has passed.
        if explained or verdict in ("clean", "has_hooks", None):
            return checks, None
        if verdict in ("unstable", "unknown"):
            return [*checks, PullCheck(name=OUT_OF_SIGHT, result="pending", url="")], None
        return checks, CANNOT_TELL

    async def _check_runs(self, commit: str) -> list[_Run]:
        """A workflow that runs again makes a new suite, and GitHub goes on listing the old one."""
        runs = await self._every(f"commits/{commit}/check-runs?", _Wrapped[_Run])
        if len({run.name for run in runs}) < len(runs):
            with suppress(Gone):
                every = await self._workflow_runs(commit)
                old = {e.check_suite_id for e in every} - {e.check_suite_id for e in _latest(every)}
                return [run for run in runs if not (run.check_suite and run.check_suite.id in old)]
        return runs

    async def _workflow_runs(self, commit: str) -> list[_Run]:
        return await self._every(f"actions/runs?head_sha={commit}&", _Wrapped[_Run])

    async def _comments(self, number: int, since: datetime | None) -> list[PullComment]:
        reviews = await self._every(f"pulls/{number}/reviews?", _Comments)
        on_the_diff = await self._every(f"pulls/{number}/comments?", _Comments)
        conversation = await self._every(f"issues/{number}/comments?", _Comments)
        written = [
            *(each for each in reviews if each.state not in ("APPROVED", "DISMISSED", "PENDING")),
            *on_the_diff,
            # What bots add to the conversation is previews and coverage, not review.
            *(each for each in conversation if not (each.user and each.user.type == "Bot")),
        ]
        comments = (
            _comment(each, each.at)
            for each in written
            if each.at and not (since and each.at < since)
        )
        return sorted((each for each in comments if each.body), key=lambda each: each.at)

    async def _every(
        self, path: str, page: type[_Wrapped[Item]] | type[RootModel[list[Item]]]
    ) -> list[Item]:
        items: list[Item] = []
        for number in range(1, MAX_PAGES + 1):
            address = f"{self._path}/{path}per_page={PAGE_SIZE}&page={number}"
            found: list[Item] = dict(await self._client.read(address, page))["root"]
            items += found
            if len(found) < PAGE_SIZE:
                return items
        raise ConnectorError(
            f"The pull request has more than the {MAX_PAGES * PAGE_SIZE:,} checks or comments "
            "of one kind that hub reads."
        )


def _latest(workflow_runs: list[_Run]) -> list[_Run]:
    oldest_first = sorted(workflow_runs, key=lambda run: run.id)
    return list({(run.workflow_id, run.event): run for run in oldest_first}.values())


def _from_run(run: _Run) -> PullCheck:
    result: CheckResult = "passed" if run.conclusion in _HARMLESS else "failed"
    return PullCheck(
        name=clean_line(run.name or "Unnamed"),
        result=result if run.status == "completed" else "pending",
        url=clean_url(run.html_url or ""),
    )


def _from_status(status: _Status) -> PullCheck:
    results: dict[str, CheckResult] = {"success": "passed", "pending": "pending"}
    return PullCheck(
        name=clean_line(status.context),
        result=results.get(status.state, "failed"),
        url=clean_url(status.target_url or ""),
    )


def _comment(comment: _Comment, at: datetime) -> PullComment:
    body = (comment.body or "").replace("\0", "")
    shown = shortened(body, MAX_COMMENT_CHARS)
    line = comment.line or comment.original_line
    return PullComment(
        author=clean_line(comment.user.login) if comment.user else "Someone",
        body=sanitize(shown).text.strip(),
        place=clean_line(f"{comment.path}:{line}" if line else comment.path).replace("`", ""),
        at=at,
    )


def _that_fit(comments: list[PullComment]) -> list[PullComment]:
    size = 0
    for index, each in enumerate(comments):
        size += len(each.author + each.place + each.body) + 2 * each.body.count("\n") + 20
        if size > MAX_FEEDBACK_CHARS:
            return comments[:index]
    return comments
