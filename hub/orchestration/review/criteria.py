"""The assessment: a pure function of what the agent claims and what was observed apart from it."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from hub.control_plane.routing.hosts import INTERNAL
from hub.control_plane.tasks.relations import name_keys
from hub.orchestration.review import citations, paths
from hub.protocol import completion as lines
from hub.protocol.branches import PullRequest
from hub.protocol.completion import Completion, label_key, read_completion
from hub.protocol.evidence import Evidence
from hub.protocol.prompt import COMPLETION_LINES
from hub.protocol.reviews import (
    CRITERIA,
    AreaView,
    Assessment,
    CriterionKey,
    CriterionResult,
    TemplateView,
)
from hub.protocol.sources import Receipt
from hub.protocol.wording import plural, shortened
from hub.store.tables.sources import Document

MAX_LISTED = 20
MAX_QUOTED_CHARS = 300
# However much else is right, work that is described falsely gets an F.
FALSE_CLAIM_SCORE = 59
_CLAIMS = ("tests_claim", "code_claim", "docs_claim", "citations")
_GRADES: dict[Literal["A", "B", "C", "D"], int] = {"A": 90, "B": 80, "C": 70, "D": 60}

Faults = list[str] | None
"""What a criterion found wrong, or None where it doesn't apply."""


@dataclass(frozen=True, kw_only=True)
class Work:
    comment: str
    evidence: Evidence | None
    template: TemplateView
    receipts: Sequence[Receipt] = ()
    documents: Mapping[str, Document] = field(default_factory=dict)
    """What the receipts are of, as last seen. A title here may be private, so none is quoted."""
    task_keys: Container[str] = ()
    """The keys in the comment that are of hub's own tasks."""
    areas: Sequence[AreaView] = ()
    on_older_instructions: bool = False
    docs_required: bool = False
    pull_request: PullRequest | None = None
    unreviewed_subtasks: Sequence[str] | None = None
    """Only for a roll-up: the keys of those that are Done with no accepted submission."""

    @cached_property
    def said(self) -> Completion:
        return read_completion(self.comment, self.template.required_lines)

    @cached_property
    def changed(self) -> list[str] | None:
        """None where no diff could be recorded, as in a plain folder."""
        seen = self.evidence
        if seen is None or (seen.notes and not (seen.branch or seen.files)):
            return None
        return [file.path for file in seen.files]

    @cached_property
    def docs(self) -> list[str]:
        changed = self.changed or []
        if self.evidence and self.evidence.executor == INTERNAL:
            return changed  # Work Files, which are never code.
        of_areas = {path for area in self.areas for path in paths.matching(changed, area.docs)}
        return [path for path in changed if path in of_areas or paths.is_documentation(path)]

    @cached_property
    def code(self) -> list[str]:
        docs = set(self.docs)
        return [path for path in self.changed or [] if path not in docs]

    @cached_property
    def failed_checks(self) -> list[str]:
        return [
            f"`{_short(check.command)}` "
            + ("timed out" if check.exit_code is None else f"exited with {check.exit_code}")
            for check in (self.evidence.checks if self.evidence else [])
            if not check.passed
        ]

    @property
    def was_observed(self) -> bool:
        seen = self.evidence
        return bool(seen and (seen.files or seen.commits or seen.checks))

    @property
    def was_checked(self) -> bool:
        return bool(self.evidence and self.evidence.checks)


def assess(work: Work) -> Assessment:
    template = work.template
    results = [_judge(work, key, weight) for key, weight in template.weights.items() if weight]
    failed = [each for each in results if each.result == "failed"]
    possible = sum(each.weight for each in results if each.result != "not_applicable")
    score = 100 * (possible - sum(each.weight for each in failed)) // possible
    if any(each.key in _CLAIMS for each in failed):
        score = min(score, FALSE_CLAIM_SCORE)
    passing = score >= template.pass_score
    caveats, warnings = work.said.caveats, _warnings(work)[:MAX_LISTED]
    return Assessment(
        template=template.name,
        score=score,
        pass_score=template.pass_score,
        grade=next((grade for grade, least in _GRADES.items() if score >= least), "F"),
        passing=passing,
        clean=passing and not (failed or warnings),
        criteria=results,
        caveats=[_short(each) for each in caveats[:MAX_LISTED]],
        caveat_count=len(caveats),
        warnings=warnings,
        summary=_summary(len(failed), len(caveats), len(warnings)),
        findings=[each.detail for each in failed] + warnings,
    )


def _judge(work: Work, key: CriterionKey, weight: int) -> CriterionResult:
    faults = _JUDGES[key](work)
    return CriterionResult(
        key=key,
        name=CRITERIA[key].name,
        weight=weight,
        result="not_applicable" if faults is None else "failed" if faults else "passed",
        detail=" ".join((faults or [])[:MAX_LISTED]),
    )


def _evidence(work: Work) -> Faults:
    if work.was_observed:
        return []
    if work.unreviewed_subtasks is not None:
        # People's work leaves no submission. That is a warning, and no fault of the roll-up.
        return None if work.unreviewed_subtasks else []
    if work.evidence and work.evidence.executor == INTERNAL:
        # Its comment may be the whole work. Then the evidence is that it read what it cites.
        lack = "No output file was written and no source that was read is cited, so there is only"
        return [] if _citations(work) == [] else [f"{lack} a claim."]
    return ["The runtime recorded no changed file, commit or check, so there is only a claim."]


def _checks_pass(work: Work) -> Faults:
    pull = work.pull_request
    faults = [f"A check failed: {name_keys(work.failed_checks)}."] if work.failed_checks else []
    if pull and (failed := pull.names("failed")):
        faults.append(f"A check failed on the pull request: {_code(failed)}.")
    if faults:
        return faults
    if work.said.tests == "failed":
        return [f"The comment reports failing tests: {_short(work.said.text(lines.TESTS))}"]
    return [] if work.was_checked or (pull and pull.names("passed")) else None


def _tests_claim(work: Work) -> Faults:
    if work.said.tests != "passed" or not work.was_checked:
        return None
    claim = _short(work.said.text(lines.TESTS))
    failures = name_keys(work.failed_checks)
    return [f"The comment says “Tests run: {claim}”, but {failures}."] if failures else []


def _code_claim(work: Work) -> Faults:
    claimed = work.said.affirms(lines.CODE)
    if claimed is None or work.changed is None:
        return None
    if claimed and not work.changed:
        return ["The comment says that code was updated, but no file changed."]
    if not claimed and work.code:
        return [f"The comment says that no code was updated, but the diff has {_code(work.code)}."]
    return []


def _docs_claim(work: Work) -> Faults:
    if not _claims_docs(work.said) or work.changed is None:
        return None
    said = work.said
    claim = "\n".join(
        said.text(each) for each in (lines.DOCS, lines.DOCS_TOUCHED) if said.affirms(each)
    )
    named = list(dict.fromkeys(paths.named_in(claim)))[: citations.MAX_CITATIONS]
    # Prose about a docs change also names the code that it describes.
    expected = [each for each in named if paths.is_documentation(each)]
    if absent := [each for each in expected if not paths.is_among(each, work.changed)]:
        return [f"The comment lists {_code(absent)} as updated, but the diff has no such file."]
    in_code = "docstring" in claim.lower() and any(paths.is_among(n, work.changed) for n in named)
    if not work.docs and not in_code:
        return ["The comment says that docs were updated, but the diff has no documentation file."]
    return []


def _citations(work: Work) -> Faults:
    cited = citations.cited(work.comment, work.said, work.task_keys)
    if unread := citations.never_given(cited, [*work.receipts, *work.documents.values()]):
        return [f"The comment cites {_code(unread)}, which this run was never given."]
    return [] if cited else None


def _sources_current(work: Work) -> Faults:
    changed = list(dict.fromkeys(each.title for each in work.receipts if each.since == "changed"))
    if changed:
        return [f"{_code(changed)} changed after it was read. Check the work against it again."]
    return [] if work.receipts else None


def _instructions_current(work: Work) -> Faults:
    return ["The task was edited after this run began."] if work.on_older_instructions else []


def _no_caveats(work: Work) -> Faults:
    return [f"Caveat: {_short(each).rstrip('.')}." for each in work.said.caveats[:MAX_LISTED]]


def _docs_updated(work: Work) -> Faults:
    changed, faults, applies = work.changed or [], [], work.docs_required
    if work.docs_required and not work.docs:
        faults.append("The task requires a docs update, but the diff has no documentation file.")
    for area in work.areas:
        if touched := paths.matching(changed, area.paths):
            applies = True
            if not paths.matching(changed, area.docs):
                faults.append(
                    f"{_code(touched)} changed in the documentation area “{area.name}”, "
                    f"so update {_code(area.docs)} too."
                )
    return faults if applies else None


def _format(work: Work) -> Faults:
    if work.unreviewed_subtasks is not None:
        return None
    wanted = [*COMPLETION_LINES, *work.template.required_lines]
    missing = [f"“{each}:”" for each in wanted if not work.said.lines.get(label_key(each))]
    return [f"The completion comment lacks {', '.join(missing)}."] if missing else []


def _code_checked(work: Work) -> Faults:
    if not work.code:
        return None
    return [] if work.was_checked else ["Code changed, but the runtime ran no check."]


_JUDGES: dict[CriterionKey, Callable[[Work], Faults]] = {
    "evidence": _evidence,
    "checks_pass": _checks_pass,
    "tests_claim": _tests_claim,
    "code_claim": _code_claim,
    "docs_claim": _docs_claim,
    "citations": _citations,
    "sources_current": _sources_current,
    "instructions_current": _instructions_current,
    "no_caveats": _no_caveats,
    "docs_updated": _docs_updated,
    "format": _format,
    "code_checked": _code_checked,
}


def _warnings(work: Work) -> list[str]:
    """What could not be checked, or was odd, without being known to be wrong."""
    warnings = [*work.said.warnings, *(work.evidence.notes if work.evidence else [])]
    if work.said.tests == "passed" and not work.was_checked:
        warnings.append("The comment says that tests ran, but the runtime ran no check to show it.")
    if work.unreviewed_subtasks and not work.was_observed:
        keys = name_keys([*work.unreviewed_subtasks])
        warnings.append(f"A person marked {keys} Done, with no submission to check.")
    warnings += work.pull_request.doubts() if work.pull_request else []
    for receipt in work.receipts:
        if receipt.since == "unavailable":
            warnings.append(f"{_code([receipt.title])} can no longer be read.")
        elif receipt.stale:
            warnings.append(f"{_code([receipt.title])} was an old copy: its service was down.")
        elif (document := work.documents.get(receipt.document_id)) and document.problem:
            warnings.append(f"{_code([receipt.title])} could not be checked for changes.")
    return [_short(each) for each in dict.fromkeys(warnings)]


def _claims_docs(said: Completion) -> bool:
    return bool(said.affirms(lines.DOCS) or said.affirms(lines.DOCS_TOUCHED))


def _summary(failed: int, caveats: int, warnings: int) -> str:
    counts = [
        (failed, "failed criterion", "failed criteria"),
        (caveats, "caveat", "caveats"),
        (warnings, "warning", "warnings"),
    ]
    said = [plural(count, one, many) for count, one, many in counts if count]
    return ", ".join(said) + "." if said else "Clean: no failed criterion, caveat or warning."


def _short(text: str) -> str:
    return shortened(" ".join(text.split()), MAX_QUOTED_CHARS)


def _code(names: Sequence[str]) -> str:
    return name_keys([f"`{_short(name).replace('`', '')}`" for name in names])
