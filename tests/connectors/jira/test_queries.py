"""A query tells its author nothing about what hub withholds."""

import pytest

from hub.connectors.errors import ConnectorError
from hub.connectors.jira.jql import confine
from hub.connectors.sources.service import sources_of
from tests.conftest import sqlite_only
from tests.connectors.conformance.driver import Mirror
from tests.connectors.proposals.desk import Desk


@pytest.mark.parametrize(
    "jql",
    [
        'text ~ "layoffs"',
        "project = OPS AND (COMMENT~layoffs)",
        "labels = a||'comment' !~ x",
        'NOT " Text " ~ x',
        r'"\u0063omment" ~ x',
        r"\u0063omment ~ x",
        "worklogComment ~ x",
        "attachments is not EMPTY",
        "issue.property[support].level = 1",
        "labels = a OR filter = 10042",
        "savedFilter not in (1)",
        "issue in linkedIssues(HR-1)",
        'issue in "updatedBy" (ada)',
        'issueFunction in subtasksOf("text ~ x")',
        "labels = a) OR (project = HR",
        "(labels = a ORDER BY key) OR (project = HR)",
        'summary ~ "open',
        "order by created",
        "labels = " + "a" * 4000,
    ],
    ids=lambda jql: jql[:40],
)
def test_a_query_that_could_reach_withheld_content_is_refused(jql):
    with pytest.raises(ConnectorError):
        confine(jql, ["1"])


@pytest.mark.parametrize(
    "jql",
    [
        'summary ~ "comment ~ (x) order by \\" y" AND labels in (text, comment)',
        "sprint in openSprints() AND NOT (assignee = currentUser() OR due <= endOfWeek(-1))",
        'status changed from ("To Do") during (startOfDay(), now()) AND cf[10016] >= 3',
        'parent = OPS-1 AND "Parent Link" is EMPTY AND "Request Type" != Bug',
    ],
)
def test_an_everyday_query_is_sent_whole_inside_the_enabled_projects(jql):
    sent = confine(f"{jql}\nORDER BY Rank ASC", ["2", "1"])
    assert sent.replace(" ", "") == f"projectin(1,2)AND({jql})ORDERBYRankASC".replace(" ", "")


async def test_a_saved_filter_is_checked_at_each_sync(jira, driver):
    jira.filters["7"] = "project = OPS"
    target = await driver.connector.locate(f"{jira.url}/issues/?filter=7")
    assert (await Mirror(driver, target.ref).sync()).holds(["Rotate the keys"])
    jira.filters["7"] = "comment ~ layoffs"
    with pytest.raises(ConnectorError, match="does not search by comment"):
        await Mirror(driver, target.ref).sync()


@sqlite_only
async def test_withheld_matches_look_the_same_as_no_matches(org, jira):
    desk, member = await Desk.set_up(org, jira), await org.add_person()
    jira.add_issue("HR-1", "layoffs")
    jira.add_issue("LAW-1", "layoffs")
    jira.add_issue("ENG-2", "layoffs", security={"id": "1", "name": "Staff only"})
    other = await org.owner.post("/projects", name="Legal", key="LAW")
    scopes = f"/connections/{desk.connection['id']}/scopes"
    await org.owner.post(scopes, ref="LAW", project_ids=[other["id"]])
    path = f"/tasks/{desk.claim['task']['id']}/sources"

    async def seen(word):
        source = await member.post(path, query=f"key = ENG-1 OR summary ~ {word}")
        await sources_of(org.hub).syncer.flush()
        [source] = [each for each in await member.items(path) if each["id"] == source["id"]]
        return source["documents"], source["warnings"], source["sync"]["listed"]

    assert await seen("layoffs") == await seen("picnic") == (1, [], 1)
    sent = [request.json()["jql"] for request in jira.seen("/search/jql")]
    assert sent and all(jql.startswith(("project in (", "project is EMPTY")) for jql in sent)
    assert not any(jira.projects["HR"]["id"] in jql for jql in sent)
    refusal = await member.post(path, query="text ~ layoffs", expect=422)
    assert refusal["code"] == "query_refused"


async def test_the_longest_query_reaches_jira_in_any_script(jira, driver):
    target = await driver.connector.locate_query(f'key = OPS-1 OR summary ~ "{"ключ" * 990}"')
    changes = await driver.connector.changes(
        target.ref, None, frozenset([jira.projects["OPS"]["id"]])
    )
    assert [item.path for item in changes.items] == ["OPS-1"]


async def test_a_short_page_hides_no_related_issue(jira, driver):
    for number in range(2, 7):
        jira.add_subtask("OPS-1", f"OPS-{number}")
    jira.page_size = 2
    assert (await driver.connector.fetch(await driver.item("OPS-1"))).warnings == []
