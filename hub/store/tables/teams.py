"""Teams: named groups of people, and the projects that their board covers."""

from sqlalchemy import ForeignKey, UniqueConstraint

from hub.store.schema import Mapped, OrgRow, mapped_column


class Team(OrgRow):
    __tablename__ = "teams"
    __table_args__ = (UniqueConstraint("org_id", "name"),)

    name: Mapped[str]
    description: Mapped[str] = mapped_column(default="")
    board_owner_id: Mapped[str] = mapped_column(ForeignKey("people.id"))


class TeamMember(OrgRow):
    __tablename__ = "team_members"
    __table_args__ = (UniqueConstraint("team_id", "person_id"),)

    team_id: Mapped[str] = mapped_column(ForeignKey("teams.id", ondelete="CASCADE"))
    person_id: Mapped[str] = mapped_column(ForeignKey("people.id"))


class TeamProject(OrgRow):
    __tablename__ = "team_projects"
    __table_args__ = (UniqueConstraint("team_id", "project_id"),)

    team_id: Mapped[str] = mapped_column(ForeignKey("teams.id", ondelete="CASCADE"))
    project_id: Mapped[str] = mapped_column(ForeignKey("projects.id"))
