"""The reads that Jira's connector and its proposals share."""

from functools import partial
from typing import Any

from hub.connectors.atlassian.client import SiteClient
from hub.connectors.errors import ConnectorError, Gone, LoginFailed, ServiceDown
from hub.connectors.jira.replies import (
    Comment,
    Comments,
    Found,
    Issue,
    Myself,
    Transition,
    Transitions,
)

PAGE_SIZE = 100
# Twice what Jira itself allows on one issue.
MAX_COMMENTS = 10_000


class JiraClient(SiteClient):
    service = "Jira"

    def _make_library(self, api_url: str, **options: Any) -> Any:
        from atlassian import JiraCloud

        return JiraCloud(api_url, **options)

    async def prove_login(self) -> str:
        try:
            myself = await self.try_read(lambda jira: jira.get_current_user(), Myself)
        except Gone:
            raise LoginFailed(
                "Jira does not let this account in, or no Jira Cloud site is at this address."
            ) from None
        return myself.display_name

    def issue_url(self, key: str) -> str:
        return f"{self.site_url}/browse/{key}"

    async def issue(self, id_or_key: str, fields: str | None = None) -> Issue:
        """With all its fields and their names, unless `fields` lists some."""
        expand = None if fields else "names"
        issue = await self.read(
            lambda jira: jira.get_issue(id_or_key, fields, expand=expand), Issue
        )
        if issue.archived:
            raise Gone("This issue is archived in Jira.")
        return issue

    async def search(self, jql: str, fields: str, token: str | None = None) -> Found:
        """A long query doesn't fit in an address, so it is posted. A page may be short."""
        query = {"jql": jql, "fields": fields.split(","), "maxResults": PAGE_SIZE}
        query |= {"nextPageToken": token} if token else {}
        return await self.read(
            lambda jira: jira.search_and_reconsile_issues_using_jql_post(query), Found
        )

    async def transitions(self, issue_id: str) -> list[Transition]:
        """Those open to the account now, each with the fields on its screen."""
        found = await self.read(
            lambda jira: jira.get_transitions(issue_id, expand="transitions.fields"), Transitions
        )
        return found.transitions

    async def comments(self, issue_id: str) -> list[Comment]:
        """All of them, oldest first. The ones inside an issue's fields are only the newest."""

        def page_at(start: int, jira: Any) -> Any:
            return jira.get_comments(issue_id, start, PAGE_SIZE, order_by="created")

        found: dict[str, Comment] = {}
        start = 0
        while True:
            page = await self.read(partial(page_at, start), Comments)
            if page.total > MAX_COMMENTS:
                raise ConnectorError(f"This issue has more than {MAX_COMMENTS:,} comments.")
            found |= {comment.id: comment for comment in page.comments}
            start += len(page.comments)
            if start >= page.total:
                return list(found.values())
            if not page.comments:
                raise ServiceDown(f"Jira gave only {start} of this issue's {page.total} comments.")
