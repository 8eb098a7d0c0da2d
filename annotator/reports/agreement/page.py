"""The agreement report as a page: every table, with charts and the disputed steps."""

from collections.abc import Iterator

from annotator.model.taxonomies.naming import with_names
from annotator.model.traces.filters import TraceFilter
from annotator.queries.reviews import Scope
from annotator.reports.agreement.document import document
from annotator.reports.agreement.findings import RELIABLE, TENTATIVE, leading_level, marked_modes
from annotator.reports.agreement.result import Agreement
from annotator.reports.listings.disagreements import disputed_section
from annotator.reports.prevalence.document import overview_section
from annotator.reports.prevalence.measure import measure as measure_prevalence
from annotator.reports.render.charts import Chart, Estimate, Guide, HeatMap, IntervalChart
from annotator.reports.render.document import Document, Section
from annotator.store.database import Database


def _charts(result: Agreement) -> Iterator[Chart]:
    estimates = [
        Estimate(result.title(mode), figure.alpha, figure.interval, f"By {name}")
        for mode in marked_modes(result)
        for name, level in result.levels.items()
        if (figure := level[mode]).alpha is not None
    ]
    guides = [Guide(TENTATIVE, "tentative"), Guide(RELIABLE, "reliable")]
    yield IntervalChart("Agreement on each mode", "Krippendorff's alpha and 95% interval", estimates, guides)
    name = leading_level(result)
    swaps = {frozenset(each.modes): each.count for each in result.confusions[name]}
    modes = [mode for mode in result.mode_names if any(mode in pair for pair in swaps)]
    counts = [[swaps.get(frozenset((row, column)), 0) for column in modes] for row in modes]
    rows = list(map(result.title, modes))
    yield HeatMap(
        f"Modes confused on one {name}",
        rows,
        [with_names(mode, result.mode_names) for mode in modes],
        counts,
        "One gave",
        "The other gave",
    )


def agreement_page(db: Database, result: Agreement) -> Document:
    full = document(result, full=True)
    prevalence = overview_section(measure_prevalence(db, result.collection, result.where), "Prevalence")
    if not result.annotators:
        return Document(full.title, [*full.sections, prevalence])
    disputed = disputed_section(db, Scope(TraceFilter(ids=tuple(result.facts)), result.annotators))
    if result.round is not None:
        disputed = Section(["This section covers every round.", *disputed.blocks], disputed.heading)
    everyone = "This section rests on the consensus of all reviews, not only those compared above."
    opening, *tables, methods = full.sections
    sections = [
        Section([*opening.blocks, *_charts(result)]),
        *tables,
        Section([everyone, *prevalence.blocks], prevalence.heading),
        methods,
        disputed,
    ]
    return Document(full.title, sections)
