"""Jira's projects are scopes, its issues items, and its JQL queries collections."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from urllib.parse import urlencode

from hub.connectors.atlassian.client import Refused
from hub.connectors.atlassian.settings import SiteConfig, SiteSecrets, on_site
from hub.connectors.base import (
    Access,
    Attachment,
    Changes,
    Check,
    Connection,
    Connector,
    Download,
    Item,
    Render,
    Scope,
    Target,
)
from hub.connectors.errors import (
    ConnectorError,
    CursorExpired,
    Gone,
    LoginFailed,
    ServiceDown,
    Throttled,
    Unconfirmed,
    Withheld,
)
from hub.connectors.jira.addresses import ISSUE_KEY, PROJECT_KEY, Pointer, read_address
from hub.connectors.jira.client import PAGE_SIZE, JiraClient
from hub.connectors.jira.document import IssueDocument, render_issue
from hub.connectors.jira.jql import confine
from hub.connectors.jira.replies import Found, Issue, Project, Projects, SavedFilter
from hub.connectors.jira.values import utc_time
from hub.connectors.jira.withholding import open_files, withheld_warnings

MAX_ATTACHMENT_BYTES = 25 * 1024 * 1024
SAVED_FILTER = re.compile(r"filter\s*=\s*([0-9]{1,18})", re.IGNORECASE)
ACCESS_FIELDS = "project,security,issuerestriction,archiveddate"
LISTED_FIELDS = f"{ACCESS_FIELDS},summary,updated,parent,subtasks,issuelinks"


@dataclass(frozen=True)
class Inspected:
    issue: Issue
    open_relatives: frozenset[str]


class JiraConnector(Connector):
    def __init__(self, connection: Connection[SiteConfig, SiteSecrets]) -> None:
        self.client = JiraClient(connection)

    def checks(self) -> Sequence[Check]:
        async def sign_in() -> str:
            return f"Signed in as {await self.client.prove_login()}."

        async def browse() -> str:
            found = await self.client.read(lambda jira: jira.search_projects(), Projects)
            keys = ", ".join(project.key for project in found.values)
            if not keys:
                raise Unconfirmed("The account sees no project yet. Let it browse one.")
            return f"The account sees {keys}."

        return [
            Check(
                "Sign in",
                sign_in,
                "Check the site's address and the credentials. With scopes, read:jira-user is "
                "needed.",
            ),
            Check(
                "Browse projects",
                browse,
                "Give the account the Browse projects permission. With scopes, read:jira-work is "
                "needed.",
            ),
        ]

    async def resolve_scope(self, ref: str) -> Scope:
        key = ref.strip().upper()
        if parts := on_site(self.client.site_url, ref):
            pointer = read_address(parts)
            key = pointer.project or (pointer.issue or "").rpartition("-")[0]
        if not PROJECT_KEY.fullmatch(key):
            raise ConnectorError(
                f"Name a project of {self.client.site_url} by its key, such as OPS, or its address."
            )
        project = await self._project(key)
        name = f"{project.name} ({project.key})" if project.name else project.key
        return Scope(project.id, name, self.client.issue_url(project.key))

    async def locate(self, address: str, *, tree: bool = False) -> Target | None:
        if ISSUE_KEY.fullmatch(address.strip()):
            pointer = Pointer(issue=address.strip().upper())
        elif (parts := on_site(self.client.site_url, address)) and not (
            f"{parts.path}/".startswith("/wiki/")
        ):
            pointer = read_address(parts)
        else:
            return None
        if pointer.issue:
            issue = await self.client.issue(pointer.issue, LISTED_FIELDS)
            title, url = _title(issue), self.client.issue_url(issue.key)
            if not tree:
                return Target(issue.id, title, url)
            jql = f"id = {issue.id} OR parent = {issue.id}"
            # A collection's title is shown even while the issue is withheld.
            title = f"{issue.key} and its child issues"
            return Target(jql, title, url, True, frozenset([issue.fields.project.id]))
        if pointer.jql:
            return await self.locate_query(pointer.jql)
        if pointer.project:
            project = await self._project(pointer.project)
            title, url = f"All issues of {project.key}", self.client.issue_url(project.key)
            return Target(f"project = {project.id}", title, url, True, frozenset([project.id]))
        raise ConnectorError(
            "This Jira address names no issue, search or project. Open the issue and copy its "
            "address, which ends like /browse/OPS-12."
        )

    async def locate_query(self, query: str) -> Target:
        jql = query.strip()
        await self.search_within(jql, (), ACCESS_FIELDS)  # Jira checks it, and finds nothing.
        url = f"{self.client.site_url}/issues/?{urlencode({'jql': jql})}"
        return Target(jql, " ".join(jql.split()), url, collection=True)

    async def search_within(
        self, jql: str, scope_ids: Iterable[str], fields: str, cursor: str | None = None
    ) -> Found:
        """One page of a person's query. The last page has no token, and a proven login."""
        if saved := SAVED_FILTER.fullmatch(jql):
            # Its owner can change it at any time, so it is read and checked each time.
            jql = (await self.client.read(lambda jira: jira.get_filter(saved[1]), SavedFilter)).jql
        try:
            found = await self.client.search(confine(jql, scope_ids), fields, cursor)
        except Refused:
            if cursor:
                raise CursorExpired("Jira no longer knows this place in the search.") from None
            await self.client.prove_login()  # To nobody, every project is an unknown one.
            raise
        token = None if found.is_last else found.next_page_token or None
        if token == cursor is not None or (token is None and found.is_last is False):
            raise ServiceDown("Jira's search did not lead on to its next page.")
        if token is None:
            await self.client.prove_login()
        return found.model_copy(update={"next_page_token": token})

    async def inspect(
        self, item_id: str, scope_ids: frozenset[str], cached: Item | None = None
    ) -> Item:
        # With a copy at hand, a few fields tell whether it still holds.
        inspected = await self._inspect(item_id, LISTED_FIELDS if cached else None)
        return self._item(inspected.issue, inspected.open_relatives, None if cached else inspected)

    async def fetch(self, item: Item) -> Render:
        inspected = await self._whole(item)
        issue = inspected.issue
        comments = await self.client.comments(issue.id)
        attachments = [
            Attachment(f.id, f.filename, f.mime_type, f.size, _is_small_enough(f.size))
            for f in open_files(issue, comments)
        ]
        document = IssueDocument(
            site_url=self.client.site_url,
            issue=issue,
            open_relatives=inspected.open_relatives,
            comments=[comment for comment in comments if not comment.restricted],
            attachments=attachments,
        )
        return Render(
            partial(render_issue, document),
            withheld_warnings(issue, comments, inspected.open_relatives),
            attachments,
            _version(issue, inspected.open_relatives),
        )

    async def changes(self, ref: str, cursor: str | None, scope_ids: frozenset[str]) -> Changes:
        found = await self.search_within(ref, scope_ids, LISTED_FIELDS, cursor)
        token = found.next_page_token
        issues = [issue for issue in found.issues if not issue.archived]
        open_relatives = await self._open_relatives(
            [issue for issue in issues if issue.fields.project.id in scope_ids]
        )
        items = [self._item(issue, open_relatives) for issue in issues]
        return Changes(items, token, more=token is not None)

    async def fetch_attachment(self, item: Item, attachment_id: str) -> Download:
        issue = (await self._whole(item)).issue
        files = open_files(issue, await self.client.comments(issue.id))
        file = next((file for file in files if file.id == attachment_id), None)
        if file is None:
            raise Gone("This issue has no such attachment, or it is restricted.")
        if not _is_small_enough(file.size):
            raise ConnectorError(
                f"{file.filename} is over the limit of {MAX_ATTACHMENT_BYTES >> 20} MB for a Jira "
                "attachment."
            )
        chunks = self.client.download(f"/rest/api/3/attachment/content/{file.id}")
        return Download(file.filename, chunks, file.size)

    async def close(self) -> None:
        await self.client.close()

    async def _project(self, key: str) -> Project:
        found = await self.client.read(lambda jira: jira.search_projects(keys=key), Projects)
        for project in found.values:
            if project.key == key:
                return project
        await self.client.prove_login()
        raise Gone(f"Jira has no project {key} that the connection's account may browse.")

    async def _inspect(self, issue_id: str, fields: str | None = None) -> Inspected:
        issue = await self.client.issue(issue_id, fields)
        return Inspected(issue, await self._open_relatives([issue]))

    async def _whole(self, item: Item) -> Inspected:
        """A listing holds few fields, and comes from an index that may be behind."""
        inspected: Inspected = item.raw or await self._inspect(item.id)
        if inspected.issue.restricted or inspected.issue.fields.project.id not in item.containers:
            raise Withheld("This issue has just been restricted, or moved to another project.")
        return inspected

    async def _open_relatives(self, issues: Sequence[Issue]) -> frozenset[str]:
        """The ids of related issues that are known not to be restricted."""
        ids = sorted({r.id for issue in issues for r in issue.neighbours()})
        known_open: set[str] = set()
        while ids:
            asked, ids = ids[:PAGE_SIZE], ids[PAGE_SIZE:]
            try:
                found = await self.client.search(f"id in ({','.join(asked)})", ACCESS_FIELDS)
            except (Throttled, LoginFailed):
                raise
            except ConnectorError:
                break  # The issue itself is still worth having.
            known_open.update(issue.id for issue in found.issues if not issue.restricted)
            unanswered = set(asked) - {issue.id for issue in found.issues}
            if found.next_page_token and len(unanswered) < len(asked):
                ids += sorted(unanswered)
        return frozenset(known_open)

    def _item(
        self, issue: Issue, open_relatives: frozenset[str], raw: Inspected | None = None
    ) -> Item:
        return Item(
            id=issue.id,
            version=_version(issue, open_relatives),
            title=_title(issue),
            url=self.client.issue_url(issue.key),
            containers={
                issue.fields.project.id: Access.RESTRICTED if issue.restricted else Access.OPEN
            },
            path=issue.key,
            raw=raw,
        )


def _title(issue: Issue) -> str:
    return issue.key if issue.restricted else f"{issue.key}: {issue.fields.summary}"


def _is_small_enough(size: int | None) -> bool:
    return size is not None and size <= MAX_ATTACHMENT_BYTES


def _version(issue: Issue, open_relatives: frozenset[str]) -> str:
    """When the issue last changed. That time stays as it is when a related issue changes."""
    updated = utc_time(issue.fields.updated, "milliseconds")
    shown = issue.shown_relatives(open_relatives)
    return f"{updated} {sha256(repr(shown).encode()).hexdigest()[:8]}" if shown else updated
