"""The tables of the full agreement report."""

from collections.abc import Iterator

from annotator.reports.agreement.findings import round_title
from annotator.reports.agreement.level import Level
from annotator.reports.agreement.measure import Agreement
from annotator.reports.render.document import ROUGH, Bar, Cell, Interval, Number, Section, Table
from annotator.stats.agreement import ENOUGH_CASES, Figure, ModeFigure

_ALPHA_COLUMNS = ["Alpha", "", "95% interval"]
_MOST_CONFUSED = 10


def mode_title(code: str, name: str) -> str:
    """A code that already spells its name stands alone."""
    spelt = "-".join(word for word in name.lower().split() if word not in ("a", "an", "the"))
    return code if code.endswith((spelt, name.lower().replace(" ", "-"))) else f"{code} {name}"


def _levels(result: Agreement) -> list[tuple[str, Level]]:
    return [(f"By {name}", level) for name, level in result.levels.items()]


def _marked(result: Agreement) -> list[tuple[str, str, ModeFigure]]:
    return [(name, mode, level.modes[mode]) for name, level in _levels(result) for mode in level.marked]


def alpha_cells(figure: Figure | None) -> list[Cell]:
    if figure is None:
        return [Number(None), Bar(None), Interval(None)]
    return [Number(figure.alpha), Bar(figure.alpha), Interval(figure.interval, figure.rough)]


def _yes_or_no(
    subject: str, figures: list[tuple[str, str, ModeFigure]], names: dict[str, str], note: str
) -> Table:
    rows = [
        [
            level,
            mode_title(code, names[code]),
            *alpha_cells(each),
            Number(each.positive_agreement),
            each.marked,
            each.units,
        ]
        for level, code, each in figures
        if each.marked
    ]
    return Table(["Level", subject, *_ALPHA_COLUMNS, "Pos.", "Marked", "Units"], rows, True, note)


def _modes(result: Agreement) -> Table:
    note = (
        "Pos. is positive agreement: where one person marked the mode, how often another did."
        " Units are the steps or traces rated twice or more; Marked, those that anyone marked."
        f" {ROUGH} marks a rough interval, from fewer than {ENOUGH_CASES} cases."
    )
    return _yes_or_no("Mode", _marked(result), result.mode_names, note)


def _categories(result: Agreement) -> Table:
    figures = [(name, *each) for name, level in _levels(result) for each in level.categories.items()]
    return _yes_or_no(
        "Category", figures, result.category_names, "A category is marked if any of its modes is."
    )


def _questions(result: Agreement) -> Table:
    rows = [
        [
            f"Label sets by {name} (MASI)",
            *alpha_cells(level.label_sets),
            Number(None),
            level.label_sets.units,
        ]
        for name, level in result.levels.items()
        if level.label_sets.cases
    ]
    rows += [
        [name, *alpha_cells(figure), Number(figure.percent_agreement), figure.units]
        for name, figure in result.choices.items()
        if figure.units
    ]
    notes = ["Alpha for severity is ordinal."] if result.choices["Severity"].units else []
    notes += [
        f"Root causes at most {k} apart: {Number(share)} of pairs."
        for k, share in result.root_cause_within.items()
        if k and share is not None
    ]
    return Table(["Question", *_ALPHA_COLUMNS, "Same answer", "Units"], rows, note=" ".join(notes))


def _coefficients(result: Agreement) -> Table:
    rows: list[list[Cell]] = [
        [
            level,
            mode,
            *map(
                Number,
                (each.alpha, each.fleiss_kappa, each.ac1, each.percent_agreement, each.negative_agreement),
            ),
        ]
        for level, mode, each in _marked(result)
    ]
    note = (
        "Fleiss' kappa needs equally many ratings of every unit. AC1, same answer and negative agreement"
        " (Neg.) are near 1 for any rare mode, even if no two people ever mark the same unit."
    )
    return Table(["Level", "Mode", "Alpha", "Fleiss' kappa", "AC1", "Same answer", "Neg."], rows, True, note)


def _near_misses(result: Agreement) -> Table:
    rows: list[list[Cell]] = [
        [
            mode_title(mode, result.mode_names[mode]),
            *(Number(each.f1) for each in matchings.values()),
            matchings[0].marks,
        ]
        for mode, matchings in result.near_misses.items()
    ]
    note = (
        "F1 of the largest one-to-one matching of two people's marks at most so many steps apart, summed over"
        " pairs of people. It is not corrected for chance, and rises with the distance."
    )
    return Table(["Mode", *(f"Within {k}" for k in result.tolerances), "Marks"], rows, note=note)


def _confusions(result: Agreement) -> Table:
    rows: list[list[Cell]] = [
        [name, *(mode_title(mode, result.mode_names[mode]) for mode in modes), count]
        for name, level in _levels(result)
        for modes, count in list(level.confusions.items())[:_MOST_CONFUSED]
    ]
    note = f"On one unit, each of two people gave the mode that the other did not. The top {_MOST_CONFUSED}."
    return Table(["Level", "One gave", "The other gave", "Times"], rows, True, note)


def _standings(result: Agreement) -> Table:
    rows: list[list[Cell]] = [
        [name, who, each.marks, each.marked_alone, each.missed_alone, Number(each.alpha_without)]
        for name, level in _levels(result)
        if level.marked and len(result.annotators) > 2
        for who, each in level.standings.items()
    ]
    note = (
        "Alone means against two others or more who all agree."
        " Alpha without is the others' alpha on label sets: the higher, the more this person differs."
    )
    return Table(
        ["Level", "Annotator", "Marks", "Marked alone", "Missed alone", "Alpha without"], rows, True, note
    )


def _pairs(result: Agreement) -> Table:
    rows: list[list[Cell]] = []
    steps, traces = (level.pairs for level in result.levels.values())
    for pair in sorted({*steps, *traces}):
        for mode in result.mode_names:
            kappas = [pairs.get(pair, {}).get(mode) for pairs in (steps, traces)]
            if any(each and each.kappa is not None for each in kappas):
                row: list[Cell] = [" and ".join(pair), mode]
                for each in kappas:
                    row += (
                        [Number(each.kappa), each.both + each.first_only + each.second_only]
                        if each
                        else [Number(None), 0]
                    )
                rows.append(row)
    columns = ["Pair", "Mode", "By step", "Steps marked", "By trace", "Traces marked"]
    return Table(columns, rows, True, "On the units that both people rated.")


def _rounds(result: Agreement) -> Table:
    rows = []
    for level in result.levels:
        for name, changes in result.changes(level).items():
            rows += [
                [
                    f"{round_title(name)}, by {level}",
                    mode,
                    *alpha_cells(each),
                    Number(changes.get(mode)),
                    each.cases,
                ]
                for mode, each in result.rounds[name].levels[level].modes.items()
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
    """A section for each table that has a row."""
    for heading, build in (_MAIN | _FURTHER if full else _MAIN).items():
        if (table := build(result)).rows:
            yield Section([table], heading)
