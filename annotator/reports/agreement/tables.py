"""The tables of the full agreement report."""

from collections.abc import Iterator
from dataclasses import replace

from annotator.model.taxonomies.naming import mode_title
from annotator.reports.agreement.findings import marked_modes, round_title
from annotator.reports.agreement.result import Agreement
from annotator.reports.render.document import ROUGH, Bar, Cell, Interval, Number, Section, Table
from annotator.reports.render.wording import ANECDOTE, name_for_code
from annotator.stats.agreement import ENOUGH_CASES, FEWEST_CASES, Figure, ModeFigure
from annotator.stats.rater_pairs import Kappa

_ALPHA_COLUMNS = ["Alpha", "", "95% interval"]
_MOST_CONFUSED = 10
_NO_KAPPA = Kappa(None, None, 0, 0, 0, 0)


def alpha_of(figure: Figure) -> Number:
    return Number(figure.alpha, rough=figure.cases < FEWEST_CASES)


def _alpha_cells(figure: Figure) -> list[Cell]:
    return [alpha_of(figure), Bar(figure.alpha), Interval(figure.interval, figure.rough)]


def _share(value: float | None, cases: int) -> Number:
    return Number(value, 0, percent=True, rough=cases <= ANECDOTE)


def _marked(levels: dict[str, dict[str, ModeFigure]]) -> list[tuple[str, str, ModeFigure]]:
    """At each level, the commonest first."""
    return [
        (f"By {at}", code, each)
        for at, figures in levels.items()
        for code, each in sorted(figures.items(), key=lambda item: -item[1].marked)
        if each.marked
    ]


def _yes_or_no(
    subject: str, levels: dict[str, dict[str, ModeFigure]], names: dict[str, str], note: str
) -> Table:
    rows = [
        [
            at,
            mode_title(code, names),
            *_alpha_cells(one),
            _share(one.positive_agreement, one.marked),
            one.marked,
            one.units,
        ]
        for at, code, one in _marked(levels)
    ]
    return Table(["Level", subject, *_ALPHA_COLUMNS, "Pos.", "Marked", "Units"], rows, True, note)


def _modes(result: Agreement) -> Table:
    note = (
        "Pos. is positive agreement: where one person marked the mode, how often another did."
        " Units are the steps or traces rated twice or more; Marked, those that anyone marked."
        f" {ROUGH} is rough: an alpha from under {FEWEST_CASES} cases, an interval from under {ENOUGH_CASES}."
    )
    return _yes_or_no("Mode", result.levels, result.mode_names, note)


def _categories(result: Agreement) -> Table:
    note = "A category is marked if any of its modes is."
    return _yes_or_no("Category", result.categories, result.category_names, note)


def _questions(result: Agreement) -> Table:
    rows = [
        [f"Label sets by {level} (MASI)", *_alpha_cells(figure), Number(None), figure.units]
        for level, figure in result.label_sets.items()
        if figure.cases
    ]
    rows += [
        [name, *_alpha_cells(figure), _share(figure.percent_agreement, figure.units), figure.units]
        for name, figure in result.choices.items()
        if figure.units
    ]
    notes = ["Label sets compares all modes at once, with part credit for an overlap."] * bool(
        marked_modes(result)
    )
    notes += ["Alpha for severity is ordinal."] * bool(result.severity.units)
    notes += [
        f"Root causes at most {k} apart: {_share(share, result.root_cause.step.figure.units)} of pairs."
        for k, share in result.root_cause.step.within.items()
        if k and share is not None
    ]
    return Table(["Question", *_ALPHA_COLUMNS, "Same answer", "Units"], rows, note=" ".join(notes))


def _coefficients(result: Agreement) -> Table:
    rows: list[list[Cell]] = [
        [
            at,
            name_for_code(mode, result.mode_names),
            *(replace(alpha_of(each), value=value) for value in (each.alpha, each.fleiss_kappa, each.ac1)),
            *(_share(value, each.units) for value in (each.percent_agreement, each.negative_agreement)),
        ]
        for at, mode, each in _marked(result.levels)
    ]
    note = (
        "Fleiss' kappa needs equally many ratings of every unit. AC1, same answer and negative agreement"
        " (Neg.) are high for any rare mode, even if no two people ever mark the same unit."
    )
    return Table(["Level", "Mode", "Alpha", "Fleiss' kappa", "AC1", "Same answer", "Neg."], rows, True, note)


def _near_misses(result: Agreement) -> Table:
    rows: list[list[Cell]] = [
        [
            result.title(mode),
            *(Number(each.f1, rough=result.step[mode].marked <= ANECDOTE) for each in by_k.values()),
            by_k[0].marks,
        ]
        for mode, by_k in sorted(result.within.items(), key=lambda item: -item[1][0].marks)
    ]
    note = (
        "How well two people's marks pair up, one to one, if they may be so many steps apart (F1, over all"
        " pairs of people). It is not corrected for chance, and rises with the distance."
    )
    return Table(["Mode", *(f"Within {k}" for k in result.tolerances), "Marks"], rows, note=note)


def _confusions(result: Agreement) -> Table:
    rows: list[list[Cell]] = [
        [f"By {level}", *(result.title(mode) for mode in each.modes), each.count]
        for level, confusions in result.confusions.items()
        for each in confusions[:_MOST_CONFUSED]
    ]
    note = f"In one place, each of two people gave the mode that the other did not. The top {_MOST_CONFUSED}."
    return Table(["Level", "One gave", "The other gave", "Times"], rows, True, note)


def _standings(result: Agreement) -> Table:
    rows: list[list[Cell]] = [
        [f"By {level}", who, each.marks, each.marked_alone, each.missed_alone, Number(each.alpha_without)]
        for level, marked in result.marked.items()
        if marked and len(result.annotators) > 2
        for who, each in result.by_annotator[level].items()
    ]
    note = (
        "Alone means against two others or more who all agree."
        " Alpha without is the others' alpha over all modes: the higher, the more this person differs."
    )
    return Table(
        ["Level", "Annotator", "Marks", "Marked alone", "Missed alone", "Alpha without"], rows, True, note
    )


def _pairs(result: Agreement) -> Table:
    rows: list[list[Cell]] = []
    steps, traces = (dict(pairs) for pairs in result.pairs.values())
    modes = marked_modes(result)
    for pair in sorted({*steps, *traces}):
        for mode in modes:
            kappas = [pairs.get(pair, {}).get(mode, _NO_KAPPA) for pairs in (steps, traces)]
            if any(each.kappa is not None for each in kappas):
                rows.append([" and ".join(pair), name_for_code(mode, result.mode_names)])
                for each in kappas:
                    marked = each.both + each.first_only + each.second_only
                    rows[-1] += [Number(each.kappa, rough=marked <= ANECDOTE), marked]
    columns = ["Pair", "Mode", "By step", "Steps marked", "By trace", "Traces marked"]
    return Table(columns, rows, True, f"On what both people rated. {ROUGH} rests on one or two marks.")


def _rounds(result: Agreement) -> Table:
    rows = [
        [
            f"{round_title(one.round)}, by {at}",
            name_for_code(mode, result.mode_names),
            *_alpha_cells(each),
            replace(alpha_of(each), value=one.change[at].get(mode)),
            each.cases,
        ]
        for at in result.levels
        for one in result.rounds
        for mode, each in getattr(one, at).items()
        if each.marked
    ]
    note = "Change is from the round before. Rounds may differ in traces and people; mind the intervals."
    return Table(["Round", "Mode", *_ALPHA_COLUMNS, "Change", "Cases"], rows, True, note)


_MAIN = {"Modes": _modes, "Other questions": _questions}
_FURTHER = {
    "Categories": _categories,
    "Other coefficients": _coefficients,
    "Near misses": _near_misses,
    "Modes that get confused": _confusions,
    "Who differs from the rest": _standings,
    "Cohen's kappa for each pair": _pairs,
    "Rounds": _rounds,
}


def table_sections(result: Agreement, *, full: bool) -> Iterator[Section]:
    for heading, build in (_MAIN | _FURTHER if full else _MAIN).items():
        yield Section([build(result)], heading)
