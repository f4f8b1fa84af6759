"""The rules by which work is reviewed and orchestrators act."""

from typing import Any

from sqlalchemy import ForeignKey

from hub.protocol.orchestrators import Leave
from hub.protocol.words import WaitingOn
from hub.store.schema import Mapped, OrgRow, mapped_column


class RuleSet(OrgRow):
    __tablename__ = "rule_sets"

    name: Mapped[str]
    is_default: Mapped[bool] = mapped_column(default=False)
    inspect: Mapped[Leave]
    create_subtasks: Mapped[Leave]
    schedule: Mapped[Leave]
    ask: Mapped[Leave]
    stop: Mapped[Leave]
    reload: Mapped[Leave]
    may_accept: Mapped[bool]
    max_returns: Mapped[int]
    escalate_to: Mapped[WaitingOn]
    planning_instructions: Mapped[str]
    review_instructions: Mapped[str]


class RuleSetChoice(OrgRow):
    """The rule set of the orchestrator whose id it shares."""

    __tablename__ = "rule_set_choices"

    rule_set_id: Mapped[str] = mapped_column(ForeignKey("rule_sets.id"))


class OrchestratorChoice(OrgRow):
    """The orchestrator of the person or project whose id it shares."""

    __tablename__ = "orchestrator_choices"

    agent_id: Mapped[str] = mapped_column(ForeignKey("agents.id"))


class AutomatedReview(OrgRow):
    """Exists while the project whose id it shares has automated review on."""

    __tablename__ = "automated_reviews"


class ReviewTemplate(OrgRow):
    __tablename__ = "review_templates"

    name: Mapped[str]
    project_id: Mapped[str | None] = mapped_column(ForeignKey("projects.id"))
    labels: Mapped[list[str]]
    pass_score: Mapped[int]
    weights: Mapped[dict[str, Any]]
    required_lines: Mapped[list[str]]


class DocumentationArea(OrgRow):
    """A change to one of `paths` needs a change to one of `docs`."""

    __tablename__ = "documentation_areas"

    name: Mapped[str]
    project_id: Mapped[str | None] = mapped_column(ForeignKey("projects.id"))
    paths: Mapped[list[str]]
    docs: Mapped[list[str]]
