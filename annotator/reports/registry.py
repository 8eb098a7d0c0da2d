"""Every report by name, in one shape. The statistics are slow to import, so each is loaded when asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import methodcaller
from typing import Any, Literal

from annotator.reports.render.document import Document

ReportName = Literal[
    "status", "agree", "disagreements", "stats", "corrected", "compare", "what-if", "reliability", "critic"
]


@dataclass(frozen=True, slots=True)
class Report:
    """`measure` gives a result, and the other functions take it. `document` may take options of layout."""

    name: str
    measure: Callable[..., Any]
    document: Callable[..., Document]
    as_json: Callable[[Any], Any] = methodcaller("as_json")
    #: What the document says in prose, and tables alone would leave unsaid.
    warnings: Callable[[Any], Iterable[str]] = lambda result: getattr(result, "warnings", ())

    def run(self, *arguments: Any, **options: Any) -> "Measured":
        return Measured(self, self.measure(*arguments, **options))


@dataclass(frozen=True, slots=True)
class Measured:
    """A report's result, ready for any form."""

    report: Report
    result: Any

    def as_json(self) -> Any:
        return self.report.as_json(self.result)

    def document(self, **layout: Any) -> Document:
        return self.report.document(self.result, **layout)

    @property
    def warnings(self) -> list[str]:
        return list(self.report.warnings(self.result))


def _agreement_document(result: Any, *, full: bool = False, width: int | None = None) -> Document:
    """`width` is the screen's. A file has none, and takes whole names, intervals and counts."""
    from annotator.reports.agreement.document import agreement_document, figures_document, full_document

    if full:
        return full_document(result)
    return figures_document(result) if width is None else agreement_document(result, width)


def _unpaired(comparisons: Any) -> Iterable[str]:
    for each in comparisons:
        if count := sum(map(len, each.pairing.left_out.values())):
            yield f"{each.treatment} against {each.baseline}: runs left out: {count:,}"


def report(name: ReportName) -> Report:
    match name:
        case "status":
            from annotator.reports.status.document import status_document
            from annotator.reports.status.measure import measure_status

            return Report(name, measure_status, status_document)
        case "agree":
            from annotator.reports.agreement import findings, measure_agreement

            return Report(name, measure_agreement, _agreement_document, warnings=findings.warnings)
        case "disagreements":
            from annotator.queries.disagreements import study_cases
            from annotator.reports.listings.disagreements import case_json, cases_document

            return Report(
                name,
                lambda *study, **scope: list(study_cases(*study, **scope)),
                cases_document,
                lambda cases: list(map(case_json, cases)),
            )
        case "stats":
            from annotator.reports.prevalence import measure_prevalence, prevalence_document

            return Report(name, measure_prevalence, prevalence_document)
        case "corrected":
            from annotator.reports.corrected.document import judge_document
            from annotator.reports.corrected.measure import measure_judge_prevalence

            return Report(name, measure_judge_prevalence, judge_document)
        case "compare":
            from annotator.reports.comparison.document import comparison_document
            from annotator.reports.comparison.measure import compare_collections
            from annotator.reports.comparison.result import comparisons_json

            return Report(name, compare_collections, comparison_document, comparisons_json, _unpaired)
        case "what-if":
            from annotator.reports.comparison.what_if import WhatIf

            return Report(name, WhatIf, WhatIf.document)
        case "reliability":
            from annotator.reports.reliability.document import reliability_document
            from annotator.reports.reliability.measure import measure_reliability

            return Report(name, measure_reliability, reliability_document)
        case "critic":
            from annotator.reports.critic.document import critic_document
            from annotator.reports.critic.measure import assess_critic

            return Report(name, assess_critic, critic_document)
