"""Quality assessments, the templates behind them, and automated review."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field, StringConstraints

from hub.protocol.base import Change, Id, Markdown, Name, OneLine, Request, View
from hub.protocol.fields import AsWord, Labels
from hub.protocol.runtime import Ended, Spend
from hub.protocol.tasks import SubmissionView

MAX_PATTERNS = 50

CriterionKey = Literal[
    "evidence",
    "checks_pass",
    "tests_claim",
    "code_claim",
    "docs_claim",
    "citations",
    "sources_current",
    "instructions_current",
    "no_caveats",
    "docs_updated",
    "format",
    "code_checked",
]


class Criterion(NamedTuple):
    name: str
    weight: int
    optional: bool = False
    """A template may turn it off, with a weight of 0."""


CRITERIA: dict[CriterionKey, Criterion] = {
    "evidence": Criterion("Evidence was recorded", 20),
    "checks_pass": Criterion("Checks pass", 20),
    "tests_claim": Criterion("Claimed tests match the checks", 15),
    "code_claim": Criterion("Claimed code changes match the diff", 10),
    "docs_claim": Criterion("Claimed docs changes match the diff", 10),
    "citations": Criterion("Cited documents were given", 10),
    "sources_current": Criterion("Sources are unchanged since they were read", 10),
    "instructions_current": Criterion("Made on the current instructions", 10),
    "no_caveats": Criterion("No caveats", 15),
    "docs_updated": Criterion("Required docs were updated", 10),
    "format": Criterion("The completion comment has every line", 10, optional=True),
    "code_checked": Criterion("Changed code was checked", 0, optional=True),
}


def _all_weights(given: dict[CriterionKey, int]) -> dict[CriterionKey, int]:
    for key, weight in given.items():
        if weight == 0 and not CRITERIA[key].optional:
            raise ValueError(f"“{CRITERIA[key].name}” can't be turned off, so give it 1 or more")
    return {key: given.get(key, criterion.weight) for key, criterion in CRITERIA.items()}


def _patterns(typed: list[str]) -> list[str]:
    tidy = (each.replace("\\", "/").removeprefix("./").strip("/") for each in typed)
    if patterns := list(dict.fromkeys(filter(None, tidy))):
        return patterns
    raise ValueError("must name a file, a folder or a pattern such as src/*.py")


Score = Annotated[int, Field(ge=0, le=100)]
Weights = Annotated[dict[CriterionKey, Score], AfterValidator(_all_weights)]
Pattern = Annotated[str, StringConstraints(strip_whitespace=True, max_length=300), OneLine]
Patterns = Annotated[list[Pattern], Field(max_length=MAX_PATTERNS), AfterValidator(_patterns)]


class NewTemplate(Request):
    name: Name
    project_id: Id | None = Field(default=None, description="Every project, if left out.")
    labels: Labels = Field(default=[], description="Only tasks with one of these, if any.")
    pass_score: Score = 80
    weights: Weights = Field(default=_all_weights({}), description="Those left out are built in.")
    required_lines: Labels = Field(default=[], description="More lines for the comment to have.")


class TemplateChange(Change):
    clearable = frozenset({"project_id"})

    name: Name | None = None
    project_id: Id | None = None
    labels: Labels | None = None
    pass_score: Score | None = None
    weights: Weights | None = None
    required_lines: Labels | None = None


class TemplateView(View):
    id: str | None
    name: str
    project_id: str | None
    labels: list[str]
    pass_score: int
    weights: dict[CriterionKey, int]
    required_lines: list[str]


class NewArea(Request):
    name: Name
    project_id: Id | None = Field(default=None, description="Every project, if left out.")
    paths: Patterns = Field(description="A change to one of these…")
    docs: Patterns = Field(description="…needs a change to one of these.")


class AreaChange(Change):
    clearable = frozenset({"project_id"})

    name: Name | None = None
    project_id: Id | None = None
    paths: Patterns | None = None
    docs: Patterns | None = None


class AreaView(View):
    id: str
    name: str
    project_id: str | None
    paths: list[str]
    docs: list[str]


class CriterionResult(View):
    key: CriterionKey
    name: str
    weight: int
    result: Literal["passed", "failed", "not_applicable"]
    detail: str = ""


class Assessment(View):
    template: str
    score: int
    pass_score: int
    grade: Literal["A", "B", "C", "D", "F"]
    passing: bool
    clean: bool = Field(description="Passing, with no caveat, warning or failed criterion.")
    criteria: list[CriterionResult]
    caveats: list[str]
    caveat_count: int
    warnings: list[str]
    summary: str
    findings: list[str] = Field(description="Everything that keeps it from being clean.")
    preview: bool = Field(default=True, description="False once a decision has stored it.")


class ProjectReviewChange(Change):
    clearable = frozenset({"orchestrator_id"})

    automated: bool | None = None
    orchestrator_id: Id | None = None


class ProjectReview(View):
    automated: bool
    orchestrator_id: str | None = Field(description="For tasks that have none of their own.")


class ReviewStatus(View):
    """Who holds a task's review."""

    state: Literal["not_in_review", "with_a_person", "queued", "reviewing", "escalated"]
    holder_id: str | None = Field(description="The orchestrator, or the person who was asked.")
    runtime_id: str | None = None
    attempt: int = Field(description="The latest submission's number.")
    returns: int = Field(description="Automated returns since a person last stepped in.")
    max_returns: int | None = None
    feedback: str | None = Field(description="The latest.")


class ReviewPacket(View):
    """What the holder of a review lease decides on."""

    submission: SubmissionView
    assessment: Assessment
    returns: int
    max_returns: int
    needs_a_person: str | None = Field(description="Why even clean work can't be accepted here.")


class Verdict(Spend):
    decision: Annotated[Literal["accept", "return", "escalate"], AsWord]
    feedback: Markdown | None = Field(
        default=None, description="A return also carries the assessment's findings."
    )


class Reviewed(Ended):
    outcome: Literal["accepted", "returned", "escalated"]
