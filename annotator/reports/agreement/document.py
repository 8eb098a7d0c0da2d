"""Agreement in words and tables: at a glance, as tables for a paper, and in full."""

from collections.abc import Sequence

from annotator.model.taxonomies.naming import mode_title
from annotator.model.text import counted
from annotator.reports.agreement import findings
from annotator.reports.agreement.methods import methods_paragraph
from annotator.reports.agreement.model_tables import brief_model_section, model_sections
from annotator.reports.agreement.result import Agreement
from annotator.reports.agreement.tables import alpha_cells, table_sections
from annotator.reports.render.document import Cell, Document, Section, Table
from annotator.reports.render.terminal import fits_unwrapped
from annotator.reports.render.wording import within
from annotator.stats.agreement import Figure


def _title(result: Agreement) -> str:
    round = "" if result.round is None else f", round {findings.round_title(result.round)}"
    return f"Agreement{within(result.collection, result.where)}{round}"


def _opening(result: Agreement) -> list[str]:
    traces = counted(len({review.trace for review in result.compared}), "trace")
    opening = f"Krippendorff's alpha between {', '.join(result.annotators)}, on {traces}."
    if result.model_raters:
        opening += " It counts models as raters, so it is not agreement between people."
    return [opening, *findings.pooling(result)]


def _overview(result: Agreement, width: int) -> Table:
    lines: list[tuple[str, dict[str, Figure], Figure]] = [
        (
            mode_title(mode, result.mode_names),
            {"Step": result.step[mode], "Trace": result.trace[mode]},
            findings.leading_figure(result, mode),
        )
        for mode in findings.marked_modes(result)
    ]
    # Severity is given on steps and on whole traces alike, so it goes where the modes are.
    level_of = {"Severity": findings.leading_level(result).title(), "Intervention outcome": "Step"}
    lines += [
        (name, {level_of.get(name, "Trace"): figure}, figure)
        for name, figure in result.choices.items()
        if figure.units
    ]
    levels = [
        level
        for level in ("Step", "Trace")
        if any(level in each and each[level].units for _, each, _ in lines)
    ]
    which = "" if len(levels) == 1 else " (by step, if any)"
    note = (
        f"Reading sets the 95% interval{which} against {findings.TENTATIVE} (tentative) and"
        f" {findings.RELIABLE} (reliable). Modes that nobody marked have no row. --full shows every figure."
    )

    with_interval = {level for _, each, _ in lines for level in each if each[level].interval}

    def layout(bars: bool, intervals: Sequence[str]) -> Table:
        """Each of the levels in `intervals` has its own beside it."""
        ranged = with_interval.intersection(intervals)
        rows = []
        for name, figures, leading in lines:
            row: list[Cell] = [name]
            for level in levels:
                alpha, bar, interval = alpha_cells(figures.get(level))
                row += [alpha, *[bar] * bars, *[interval] * (level in ranged)]
            rows.append([*row, findings.reading(leading)])
        titles = [
            title
            for level in levels
            for title in (level, *[""] * bars, *["95% interval"] * (level in ranged))
        ]
        return Table(["Mode", *titles, "Reading"], rows, note=note)

    # Whole names come first, then the intervals that are read, then the others, then bars.
    read = [findings.leading_level(result).title()]
    layouts = [layout(True, levels), layout(False, levels), layout(False, read), layout(False, [])]
    return next((each for each in layouts if fits_unwrapped(each, width)), layouts[-1])


def warnings(result: Agreement) -> list[str]:
    return [*findings.pooling(result), *result.warnings]


def document(result: Agreement, *, full: bool = False, width: int | None = None) -> Document:
    """A screen gets one table that fits its `width`. A file gets whole names, intervals and counts."""
    brief = width is not None and not full
    models = [brief_model_section(result)] if brief else model_sections(result, full=full)
    if not result.annotators:
        advice = "No figures yet: agreement needs two people to complete a review of the same trace."
        people = Section([advice, *findings.caveats(result)], "Between people" if result.models else "")
        return Document(_title(result), [*models, people])
    not_shown = findings.modes_not_shown(result) if full else ()
    remarks = [*findings.advice(result), *not_shown, *findings.caveats(result)]
    if width is not None and brief:
        table = _overview(result, width)
        shown = table if table.rows else "Nobody marked a mode where two people looked, so there is no alpha."
        sections = [Section(_opening(result)), Section([shown]), Section(remarks)]
    else:
        sections = [Section([*_opening(result), *remarks]), *table_sections(result, full=full)]
    methods = Section([methods_paragraph(result)] if full else [], "Methods")
    return Document(_title(result), [*sections, *models, methods])
