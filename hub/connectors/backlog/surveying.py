"""Asks Jira for a query's matches, their subtasks and blockers, and the issues already linked."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from hub.connectors.atlassian.client import Refused
from hub.connectors.backlog.tickets import Survey, Ticket
from hub.connectors.errors import ConnectorError, Gone
from hub.connectors.jira.client import PAGE_SIZE, JiraClient
from hub.connectors.jira.connector import LISTED_FIELDS, JiraConnector
from hub.connectors.jira.replies import Issue
from hub.connectors.jira.values import plain_value
from hub.connectors.sources.documents import clean_line, clean_url
from hub.connectors.spreadsheets.vocabulary import PRIORITIES, plain
from hub.store.tables.backlog import LinkState

MAX_ISSUES = 2000
FIELDS = f"{LISTED_FIELDS},status,priority"


async def survey(
    connector: JiraConnector, jql: str, scope_ids: frozenset[str], linked: Mapping[str, LinkState]
) -> Survey:
    client = connector.client
    tickets: dict[str, Ticket] = {}

    def keep(issues: list[Issue]) -> None:
        for issue in issues:
            if issue.fields.project.id in scope_ids and not (issue.restricted or issue.archived):
                tickets[issue.id] = _ticket(client, issue)

    cursor, refusal = None, None
    try:
        while True:
            page = await connector.search_within(jql, scope_ids, FIELDS, cursor)
            keep(page.issues)
            if len(tickets) > MAX_ISSUES:
                raise ConnectorError(
                    f"The query matches more than {MAX_ISSUES:,} issues. Narrow it, as with "
                    "statusCategory != Done."
                )
            if (cursor := page.next_page_token) is None:
                break
    except ConnectorError as error:
        if error.status != ConnectorError.status or error.code == "login_failed":
            raise
        # A query that has gone bad must not keep closed issues from stopping their work.
        refusal = error.detail
        tickets.clear()
    matches = frozenset(tickets)

    asked = set(tickets)
    fresh, wanted = list(tickets.values()), set(linked)
    while wanted := (wanted | _relatives(fresh)) - asked:
        if len(tickets) - len(linked) > 5 * MAX_ISSUES:
            raise ConnectorError("The matches have too many subtasks and blockers. Narrow it.")
        asked |= wanted
        keep(await _by_ids(client, wanted, linked))
        fresh = [tickets[id] for id in wanted if id in tickets]
    await client.prove_login()  # To a bad login, every issue looks gone.
    return Survey(client.site_url, tickets, matches, frozenset(linked.keys() - tickets), refusal)


def _relatives(tickets: list[Ticket]) -> set[str]:
    return {id for each in tickets if not each.closed for id in (*each.subtasks, *each.blockers)}


async def _by_ids(
    client: JiraClient, ids: Collection[str], linked: Mapping[str, LinkState]
) -> list[Issue]:
    ordered = sorted(ids, key=int)
    issues: list[Issue] = []
    for start in range(0, len(ordered), PAGE_SIZE):
        part = ordered[start : start + PAGE_SIZE]
        found: dict[str, Issue] = {}
        with suppress(Refused):  # Jira may refuse the whole search for one deleted issue.
            page = await client.search(f"id in ({','.join(part)})", FIELDS)
            found = {issue.id: issue for issue in page.issues}
            if page.is_last:
                part = [id for id in part if linked.get(id) != "withheld"]
        issues += found.values()
        # The search index may be behind, so only the issue's own address tells that it is gone.
        for id in part:
            if id not in found:
                with suppress(Gone):
                    issues.append(await client.issue(id, FIELDS))
    return issues


def _ticket(client: JiraClient, issue: Issue) -> Ticket:
    priority = plain_value((issue.fields.model_extra or {}).get("priority"))
    return Ticket(
        id=issue.id,
        key=clean_line(issue.key),
        scope_id=issue.fields.project.id,
        title=clean_line(f"{issue.key}: {issue.fields.summary}")[:500].strip(),
        url=clean_url(client.issue_url(issue.key)),
        closed=issue.status.closed,
        priority=PRIORITIES.get(plain(priority), "medium"),
        subtasks=tuple(subtask.id for subtask in issue.fields.subtasks or ()),
        blockers={blocker.id: clean_line(blocker.key) for blocker in issue.blockers()},
    )
