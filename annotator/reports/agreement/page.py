"""The agreement report as a page: every table, with charts and the disputed steps."""

from collections.abc import Iterator

from annotator.reports.agreement.document import full_document
from annotator.reports.agreement.findings import RELIABLE, TENTATIVE, leading_level, marked_modes
from annotator.reports.agreement.measure import Agreement
from annotator.reports.agreement.tables import mode_title
from annotator.reports.listings.disagreements import disputed_section
from annotator.reports.prevalence import prevalence_section
from annotator.reports.render.charts import Chart, Estimate, Guide, HeatMap, IntervalChart
from annotator.reports.render.document import Document, Section
from annotator.store.database import Database


def _charts(result: Agreement) -> Iterator[Chart]:
    estimates = [
        Estimate(mode_title(mode, result.mode_names[mode]), figure.alpha, figure.interval, f"By {name}")
        for mode in marked_modes(result)
        for name, level in result.levels.items()
        if (figure := level.modes[mode]).alpha is not None
    ]
    if estimates:
        guides = [Guide(TENTATIVE, "tentative"), Guide(RELIABLE, "reliable")]
        yield IntervalChart(
            "Agreement on each mode", "Krippendorff's alpha and 95% interval", estimates, guides
        )
    name = leading_level(result)
    swaps = result.levels[name].confusions
    if modes := [mode for mode in result.mode_names if any(mode in pair for pair in swaps)]:
        counts = [
            [swaps.get((row, column)) or swaps.get((column, row), 0) for column in modes] for row in modes
        ]
        rows = [mode_title(mode, result.mode_names[mode]) for mode in modes]
        yield HeatMap(f"Modes confused on one {name}", rows, modes, counts, "One gave", "The other gave")


def agreement_page(db: Database, result: Agreement) -> Document:
    document = full_document(result)
    prevalence = prevalence_section(db, result.collection)
    if not result.annotators:
        return Document(document.title, [*document.sections, prevalence])
    disputed = disputed_section(db, result.collection, result.annotators)
    if result.round is not None:
        disputed = Section(["This section covers every round.", *disputed.blocks], disputed.heading)
    everyone = "This section rests on the consensus of all reviews, not only those compared above."
    opening, *tables, methods = document.sections
    sections = [
        Section([*opening.blocks, *_charts(result)]),
        *tables,
        Section([everyone, *prevalence.blocks], prevalence.heading),
        methods,
        disputed,
    ]
    return Document(document.title, sections)
