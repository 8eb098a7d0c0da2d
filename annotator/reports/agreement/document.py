"""Agreement in words and tables: at a glance, as tables for a paper, and in full."""

from collections import Counter
from collections.abc import Iterator

from annotator.model.text import counted
from annotator.reports.agreement import findings
from annotator.reports.agreement.methods import methods_paragraph
from annotator.reports.agreement.model_tables import (
    model_answers,
    model_cautions,
    model_sections,
    model_table,
)
from annotator.reports.agreement.result import Agreement
from annotator.reports.agreement.tables import alpha_of, table_sections
from annotator.reports.render.brief import fitted
from annotator.reports.render.document import ROUGH, Block, Cell, Document, Interval, Section, Table
from annotator.reports.render.wording import listed, within
from annotator.stats.agreement import FEWEST_CASES, Figure

_VERDICTS = {
    "reliable": "Agreement is reliable overall",
    "tentative": "Agreement is good enough for tentative conclusions",
    findings.WEAK: "Agreement is weak",
    findings.UNSETTLED: "It takes more labels to judge agreement",
    findings.FEW_CASES: "There are too few cases to judge agreement",
}
_NO_PEOPLE = "No figures yet: agreement needs two people to complete a review of the same trace."


def _title(result: Agreement) -> str:
    round = "" if result.round is None else f", round {findings.round_title(result.round)}"
    return f"Agreement{within(result.collection, result.where)}{round}"


def _is_apart(result: Agreement, mode: str) -> bool:
    return findings.leading_figure(result, mode) is not result.levels[findings.leading_level(result)][mode]


def answer(result: Agreement) -> str:
    traces = counted(len({review.trace for review in result.compared}), "trace")
    level, who = findings.leading_level(result), f"{listed(result.annotators)} on {traces}"
    if any(_is_apart(result, mode) for mode in findings.marked_modes(result)):
        # The figure by step knows nothing of a mode that is tagged only on whole traces.
        level = "trace"
    if (overall := result.label_sets[level]).alpha is None:
        opening = f"Krippendorff's alpha between {who}."
    else:
        verdict = _VERDICTS.get(findings.reading(overall), "Agreement has no interval to be judged by")
        interval = f" ({Interval(overall.interval, overall.rough)})" * bool(overall.interval)
        alpha = f"{alpha_of(overall)}{interval} by {level}"
        opening = f"{verdict}: Krippendorff's alpha over all modes is {alpha}, between {who}."
    modes = Counter(
        findings.reading(findings.leading_figure(result, mode)) for mode in findings.marked_modes(result)
    )
    if weak := modes[findings.WEAK]:
        opening += f" It is weak on {weak:,} of {counted(modes.total(), 'mode')}."
    if result.model_raters:
        opening += " It counts models as raters, so it is not agreement between people."
    return opening


def _opening(result: Agreement) -> list[str]:
    return [answer(result), *findings.pooling(result)]


def mode_row(result: Agreement, mode: str) -> tuple[str, Figure]:
    """A mode's name and its leading figure."""
    return result.title(mode) + ", by trace" * _is_apart(result, mode), findings.leading_figure(result, mode)


def _overview(result: Agreement) -> Block:
    figures = dict(mode_row(result, mode) for mode in findings.marked_modes(result))
    figures |= {name: figure for name, figure in result.choices.items() if figure.units}
    if not figures:
        return "Nobody marked a mode where two people looked, so there is no alpha."
    rows: list[list[Cell]] = [
        [name, each.cases, alpha_of(each), Interval(each.interval, each.rough), findings.reading(each)]
        for name, each in figures.items()
    ]
    note = (
        f"Cases are tasks; {ROUGH} is rough. A reading takes {FEWEST_CASES} cases and an interval"
        f" above {findings.RELIABLE} (reliable), above {findings.TENTATIVE} (tentative) or below it (weak)."
    )
    return Table(["Mode", "Cases", "Alpha", "95% interval", "Reading"], rows, note=note)


def _brief(result: Agreement) -> Iterator[Block]:
    scored = any(model.traces for model in result.models.values())
    if result.annotators:
        yield from _opening(result)
        yield _overview(result)
        yield from model_answers(result)
    elif scored:
        yield from model_answers(result)
        yield model_table(result)
    else:
        yield _NO_PEOPLE
    # Whoever counts models as raters has not asked to score them.
    yield from model_cautions(result) if scored or not result.model_raters else ()
    yield from findings.caveats(result)
    yield from findings.where_to_start(result)


def warnings(result: Agreement) -> list[str]:
    return [*findings.pooling(result), *result.warnings]


def document(result: Agreement, *, full: bool = False) -> Document:
    """The sections have the tables for a paper. `full` adds the others, and the methods."""
    title, models = _title(result), model_sections(result, full=full)
    if result.annotators:
        not_shown = findings.modes_not_shown(result) if full else ()
        opening = Section(
            [*_opening(result), *findings.advice(result), *not_shown, *findings.caveats(result)]
        )
        methods = Section([methods_paragraph(result)] if full else [], "Methods")
        sections = [opening, *table_sections(result, full=full), *models, methods]
    else:
        people = Section([_NO_PEOPLE, *findings.caveats(result)], "Between people" if result.models else "")
        sections = [*models, people]
    return Document(
        title, sections, brief=fitted(title, _brief(result)) if result.annotators or result.models else ()
    )
