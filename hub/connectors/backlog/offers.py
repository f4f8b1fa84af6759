"""On review, a comment and a transition for the task's issue, approved along with the accept.

They are worked out when asked for, so that submitting and accepting cost other tasks nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy import bindparam, select

from hub.connectors.proposals import commands
from hub.connectors.sources.documents import clean_line
from hub.connectors.sources.linked import check_item
from hub.connectors.sources.service import sources_of
from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.hub import Hub
from hub.control_plane.tasks.reviews import review_task
from hub.errors import Conflict
from hub.protocol.backlog import AcceptWithJira, JiraOffer, OfferedTransition
from hub.protocol.base import Page
from hub.protocol.proposals import Action, ProposalDecision, ProposalView, Suggestion
from hub.protocol.tasks import Review
from hub.safety.escaping import escape_inline
from hub.store.statements import among, sql
from hub.store.tables.agents import Agent
from hub.store.tables.backlog import IssueLink
from hub.store.tables.runs import Submission
from hub.store.tables.tasks import Comment, Task
from hub.store.transaction import Db, Tx

if TYPE_CHECKING:
    from hub.connectors.jira.client import JiraClient
    from hub.connectors.jira.replies import Issue, Transition

MAX_QUOTED_CHARS = 20_000

_OF_TASK = sql(select(IssueLink).where(IssueLink.task_id == bindparam("task_id")))
_ACCEPTED_UNDER = sql(
    select(Submission)
    .join(Task, Task.submission_id == Submission.id)
    .where(Task.parent_id == bindparam("task_id"), Task.deleted_at.is_(None))
    .where(Task.status == "done", Submission.state == "accepted")
    .order_by(Task.id)
)
_LINKED = sql(select(IssueLink.task_id).where(among(IssueLink.task_id, "ids")))


@dataclass(frozen=True)
class _Waiting:
    task: Task
    link: IssueLink
    submission: Submission
    author: Actor
    lease_id: str
    words: str


def linked_among(db: Db, task_ids: list[str]) -> list[str]:
    linked = set(db.all(_LINKED, ids=task_ids))
    return [each for each in task_ids if each in linked]


async def get_offer(hub: Hub, actor: Actor, task_id: str) -> JiraOffer | None:
    """None unless the task came from Jira, and agents' work on it waits for this person."""
    waiting = await hub.store.read(lambda db: _waiting(db, actor, task_id))
    if waiting is None or not actor.may_write:
        return None
    from hub.connectors.jira.values import plain_value
    from hub.connectors.proposals.issues import jira_client

    key = waiting.task.key
    accepted = f"Accepted as [{key}]({hub.task_url(key)})."
    issue = await _permitted_issue(hub, waiting)
    async with jira_client(hub, waiting.link.connection_id) as client:
        return JiraOffer(
            submission_id=waiting.submission.id,
            issue=issue.key,
            issue_url=client.issue_url(issue.key),
            status=clean_line(issue.status.name),
            comment=f"{waiting.words[:MAX_QUOTED_CHARS]}\n\n{accepted}",
            transitions=[
                OfferedTransition(
                    id=each.id,
                    name=clean_line(each.name),
                    to=clean_line(each.to.name),
                    closes=each.to.closed and not issue.status.closed,
                    resolutions=[clean_line(plain_value(value)) for value in _resolutions(each)],
                )
                for each in await client.transitions(issue.id)
            ],
            service_desk=issue.fields.project.has_customers,
        )


async def prepare_accept(
    hub: Hub, actor: Actor, task_id: str, wish: AcceptWithJira
) -> Callable[[Tx], Page[ProposalView]]:
    """The command accepts and approves in one commit, so neither happens without the other."""
    waiting = await hub.store.read(lambda db: _waiting(db, actor, task_id))
    access.require_member(actor)
    if waiting is None:
        raise Conflict(
            "This task has no Jira issue, or no submission that waits for review.", code="no_offer"
        )
    from hub.connectors.jira.plans import make_plan
    from hub.connectors.proposals.drafting import draft_of
    from hub.connectors.proposals.issues import jira_client

    issue, connection_id = await _permitted_issue(hub, waiting), waiting.link.connection_id
    drafts: dict[Action, commands.Draft] = {}
    async with jira_client(hub, connection_id) as client:
        for action, suggestion in (await _suggestions(client, issue, wish)).items():
            plan = await make_plan(client, issue, action, suggestion)
            drafts[action] = draft_of(connection_id, client, issue, plan)
    submission = waiting.submission
    review = Review(
        decision="accept", feedback=wish.feedback, submission_id=wish.submission_id or submission.id
    )

    def accept(tx: Tx) -> Page[ProposalView]:
        task = review_task(tx, actor, task_id, review)
        approved = []
        for action, draft in drafts.items():
            proposal = commands.add_proposal(
                tx, waiting.author, task, waiting.lease_id, action, draft, waits=False
            )
            decision = ProposalDecision(
                decision="approve", public=wish.public and action == "comment"
            )
            approved.append(commands.decide_proposal(tx, actor, proposal.id, decision))
        return Page(items=approved)

    return accept


def _waiting(db: Db, actor: Actor, task_id: str) -> _Waiting | None:
    task = access.visible_task(db, actor, task_id)
    link = db.first(_OF_TASK, task_id=task.id)
    submission = db.find(Submission, task.submission_id) if link and task.submission_id else None
    if link is None or submission is None or submission.state != "pending":
        return None
    parts = list(_agents_work(db, submission))
    if not parts:  # A proposal is always an agent's.
        return None
    agents = [db.get(Agent, each.agent_id or "") for each in parts]
    names = ", ".join(dict.fromkeys(agent.name for agent in agents))
    author = Actor("agent", agents[0].id, names, task.org_id)
    said = [db.get(Comment, each.comment_id).body for each in parts]
    if submission.agent_id is None:
        titles = [escape_inline(db.get(Task, each.task_id).title) for each in parts]
        said = [f"**{title}**\n\n{words}" for title, words in zip(titles, said, strict=True)]
    return _Waiting(task, link, submission, author, parts[0].lease_id or "", "\n\n".join(said))


def _agents_work(db: Db, submission: Submission) -> Iterator[Submission]:
    """An agent's submission itself; for a roll-up, those that were accepted beneath it."""
    if submission.agent_id:
        yield submission
        return
    for each in db.all(_ACCEPTED_UNDER, task_id=submission.task_id):
        yield from _agents_work(db, each)


async def _permitted_issue(hub: Hub, waiting: _Waiting) -> "Issue":
    from hub.connectors.proposals.issues import jira_client

    link = waiting.link
    await check_item(sources_of(hub), link.connection_id, link.issue_id, link.project_id)
    async with jira_client(hub, link.connection_id) as client:
        return await client.issue(link.issue_id)


async def _suggestions(
    client: "JiraClient", issue: "Issue", wish: AcceptWithJira
) -> dict[Action, Suggestion]:
    """The comment goes first, since a closed issue may take no more."""
    from hub.connectors.jira.plans import find_transition

    found: dict[Action, Suggestion] = {}
    if wish.comment and wish.comment.strip():
        found["comment"] = Suggestion(body=wish.comment)
    if wish.transition:
        status = clean_line(issue.status.name)
        if wish.seen_status not in (None, status):
            raise Conflict(
                f"{issue.key} has moved to {status} in Jira since you looked. Choose again.",
                code="issue_changed",
            )
        transition = await find_transition(client, issue, wish.transition)
        resolves = wish.resolution and _resolutions(transition)
        found["transition"] = Suggestion(
            transition=transition.id, fields={"resolution": wish.resolution} if resolves else None
        )
    return found


def _resolutions(transition: "Transition") -> list[object]:
    field = transition.fields.get("resolution")
    return (field.allowed_values or []) if field else []
