"""The JQL queries that projects follow, and the task that each issue became."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey

from hub.store.schema import Mapped, OrgRow, mapped_column

LinkState = Literal["open", "closed", "withheld"]


class FollowedQuery(OrgRow):
    __tablename__ = "followed_queries"

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), index=True)
    connection_id: Mapped[str] = mapped_column(ForeignKey("connections.id", ondelete="CASCADE"))
    jql: Mapped[str]
    # An agent's id, or `automatic`.
    agent_id: Mapped[str | None]
    accountable_id: Mapped[str] = mapped_column(ForeignKey("people.id"))

    # When a hub should next look: after the pause, or once its holder's time has run out.
    due_at: Mapped[datetime] = mapped_column(index=True)
    holder: Mapped[str | None]
    checked_at: Mapped[datetime | None]
    error: Mapped[str | None]
    warnings: Mapped[list[str]] = mapped_column(default=[])


class IssueLink(OrgRow):
    """Its id is made of the project, the site and the issue's id, so an issue comes in once.

    It outlives its query and its connection.
    """

    __tablename__ = "issue_links"

    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"), index=True)
    task_id: Mapped[str] = mapped_column(ForeignKey("tasks.id"), unique=True)
    query_id: Mapped[str | None] = mapped_column(
        ForeignKey("followed_queries.id", ondelete="SET NULL"), index=True
    )
    connection_id: Mapped[str]
    issue_id: Mapped[str]
    scope_id: Mapped[str]
    issue: Mapped[str]
    state: Mapped[LinkState]
    # What hub last took from Jira, to tell a change there from a person's edit here.
    title: Mapped[str]
    blocked_by: Mapped[list[str]] = mapped_column(default=[])
