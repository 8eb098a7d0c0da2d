"""What the figures mean, and what to do next, in plain sentences."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterator

from annotator.model.text import counted
from annotator.queries.provenance import pooled_sources
from annotator.reports.agreement.result import Agreement
from annotator.reports.render.wording import ANECDOTE, Naming, command, naming, partial_warning
from annotator.stats.agreement import FEWEST_CASES, TOO_FEW_CASES, Figure, ModeFigure

#: Krippendorff's customary bands.
RELIABLE, TENTATIVE = 0.8, 0.667
WEAK, UNSETTLED, FEW_CASES = "weak", "unsettled", "few cases"
#: A person is named if label-set alpha is this much higher without them, and two modes if swapped this often.
_NOTABLE_GAIN, _NOTABLE_SWAPS = 0.1, 3
PARTIAL_EFFECT = "By trace, alpha may be too high."


def reading(figure: Figure) -> str:
    """The bands are read against the interval, not the estimate."""
    if figure.alpha is None:
        return "no alpha"
    if figure.interval is None:
        return FEW_CASES if figure.interval_reason == TOO_FEW_CASES else "no range"
    low, high = figure.interval
    if low >= TENTATIVE:
        return "reliable" if low >= RELIABLE else "tentative"
    return WEAK if high < TENTATIVE else UNSETTLED


def marked_modes(result: Agreement) -> list[str]:
    """Those with a mark where two people looked, the commonest first."""
    counts = {mode: (result.trace[mode].marked, result.step[mode].marked) for mode in result.mode_names}
    return sorted((mode for mode in counts if any(counts[mode])), key=counts.__getitem__, reverse=True)


def leading_figure(result: Agreement, mode: str) -> ModeFigure:
    """The step figure, unless only the trace has one."""
    return result.trace[mode] if result.step[mode].alpha is None else result.step[mode]


def _leading_figures(result: Agreement) -> dict[str, ModeFigure]:
    return {mode: leading_figure(result, mode) for mode in marked_modes(result)}


def leading_level(result: Agreement) -> str:
    return "step" if result.marked["step"] else "trace"


def round_title(name: str) -> str:
    return name or "(no round)"


def _readings(result: Agreement) -> Iterator[str]:
    figures = _leading_figures(result)
    modes = defaultdict(list)
    for mode, figure in figures.items():
        modes[reading(figure)].append(result.title(mode))
    for word, advice in (
        (WEAK, "Weak, so discuss the disagreements and sharpen the guideline"),
        (UNSETTLED, f"Label more to settle whether alpha is above {TENTATIVE}"),
        (FEW_CASES, f"Too few cases to judge (each needs marks in {FEWEST_CASES} tasks)"),
    ):
        yield from naming(advice, ["every mode"] if len(modes[word]) == len(figures) > 3 else modes[word])


def weakest_first(result: Agreement) -> list[str]:
    """A low alpha from one or two cases may be luck, so it comes after those that are surely low."""

    def standing(mode: str) -> tuple[bool, bool, bool, bool, float, str]:
        figure = leading_figure(result, mode)
        word, alpha = reading(figure), math.inf if figure.alpha is None else figure.alpha
        return not _is_low(figure), word != WEAK, word != UNSETTLED, figure.cases <= ANECDOTE, alpha, mode

    return sorted(marked_modes(result), key=standing)


def _is_low(figure: Figure) -> bool:
    return figure.alpha is not None and (figure.alpha < TENTATIVE or reading(figure) == UNSETTLED)


def where_to_start(result: Agreement) -> Iterator[str]:
    for mode in [each for each in weakest_first(result) if _is_low(leading_figure(result, each))][:1]:
        yield f"Start with the disagreements on {result.title(mode)}:"
        # Only people's disagreements are adjudicated.
        verb = ["find", "--include-models"] if result.model_raters else ["adjudicate"]
        yield command(*verb, "--mode", mode, collection=result.collection, where=result.where)


def _near_misses(result: Agreement) -> Iterator[str]:
    near = [
        result.title(mode)
        for mode, matchings in result.within.items()
        if result.step[mode].cases >= FEWEST_CASES
        and (matchings[0].f1 or 0) < RELIABLE
        and 2 * (matchings[1].matches - matchings[0].matches) >= matchings[0].marks / 2 - matchings[0].matches
    ]
    return naming("Half or more of the misses are by one step, so settle where the tag goes", near)


def _causes(result: Agreement) -> Iterator[str]:
    name = leading_level(result)
    for worst in result.confusions[name][:1]:
        if worst.count >= _NOTABLE_SWAPS:
            modes = " and ".join(map(result.title, worst.modes))
            yield f"Most often confused: {modes} ({worst.count:,} times by {name})."
    if len(result.annotators) < 3:
        return
    overall = result.label_sets[name]
    if overall.alpha is None or overall.cases < FEWEST_CASES:
        return
    standings = result.by_annotator[name].items()
    without = {who: each.alpha_without for who, each in standings if each.alpha_without is not None}
    who = max(without, key=without.__getitem__, default=None)
    if who is not None and without[who] - overall.alpha >= _NOTABLE_GAIN:
        yield (
            f"{who} differs most from the rest: alpha over all modes is {overall.alpha:z.2f}"
            f" with them and {without[who]:z.2f} without."
        )


def _latest_change(result: Agreement) -> Iterator[str]:
    if not result.rounds:
        return
    *_, before, last = result.rounds
    if moves := last.change[leading_level(result)].values():
        rose, fell = sum(move > 0 for move in moves), sum(move < 0 for move in moves)
        yield (
            f"From round {round_title(before.round)} to {round_title(last.round)}, alpha rose for"
            f" {counted(rose, 'mode')} and fell for {fell}."
        )


def verdict_opened(result: Agreement) -> Iterator[str]:
    if result.why_opened:
        yield f"The grader's verdict was opened in {counted(result.why_opened, 'review')}."


def pooling(result: Agreement) -> Iterator[str]:
    if not (pooled := pooled_sources(result.compared)):
        return
    published = {review.annotator for review in result.compared if review.source}
    team = [name for name in result.annotators if name not in published]
    if len(team) > 1:
        options = shlex.join(word for name in team for word in ("--annotator", name))
        advice = Naming(f"{pooled} To leave them out, use: {options}")
        advice.short = advice if len(team) < 5 else f"{pooled} --full shows how to leave them out."
        yield advice
    elif team:
        yield f"{pooled} Without them, {team[0]} has nobody to be compared with."
    else:
        yield f"{pooled} Choose with --annotator or --collection."


def _without_alpha(result: Agreement) -> Iterator[str]:
    figures: dict[str, Figure] = {result.title(mode): each for mode, each in _leading_figures(result).items()}
    figures |= {name.lower(): figure for name, figure in result.choices.items() if figure.units}
    names = defaultdict(list)
    for name, figure in figures.items():
        if figure.alpha is None:
            names[figure.reason].append(name)
    for reason, each in names.items():
        yield f"No alpha for {', '.join(each)} ({reason})."


def _never_shared(result: Agreement) -> Iterator[str]:
    figures = _leading_figures(result)
    lone = [mode for mode, figure in figures.items() if figure.positive_agreement == 0]
    if not lone:
        return
    figure = figures[lone[0]]
    unit = "step" if figure is result.step[lone[0]] else "trace"
    marked = f"1 {unit} was" if figure.marked == 1 else f"{figure.marked:,} {unit}s were each"
    yield (
        f"On {result.title(lone[0])}, people gave the same answer on {figure.units - figure.marked:,} of"
        f" {counted(figure.units, unit)}. {marked} marked, by one person alone. Alpha is then 0 or less: it"
        " counts only agreement beyond chance, and chance alone agrees that a rare mode is absent."
    )
    yield from naming("Nor is any mark shared on these", map(result.title, lone[1:]))


def marked_once(result: Agreement) -> Iterator[str]:
    marked = {label.mode for review in result.reviews for label in result.catalog.current(review).labels}
    lone = sorted(marked.difference(marked_modes(result)))
    return naming("Marked only where nobody else gave a verdict, so not compared", map(result.title, lone))


def advice(result: Agreement) -> list[str]:
    return [
        *_readings(result),
        *_without_alpha(result),
        *_never_shared(result),
        *_near_misses(result),
        *_causes(result),
        *_latest_change(result),
        *where_to_start(result),
    ]


def modes_not_shown(result: Agreement) -> Iterator[str]:
    unmarked, unrated, one_level = [], [], []
    for mode, by_step in result.step.items():
        by_trace, title = result.trace[mode], result.title(mode)
        if not (by_step.units or by_trace.units):
            unrated.append(title)
        elif not (by_step.marked or by_trace.marked):
            unmarked.append(title)
        elif not (by_step.marked and by_trace.marked):
            one_level.append(f"{title} by {'trace' if by_step.marked else 'step'}")
    yield from naming("No alpha, as no mark at that level has a second rating", one_level)
    yield from naming("Nobody marked these where two people looked, so they have no alpha", unmarked)
    if unrated:
        which = "any mode" if len(unrated) == len(result.step) else ", ".join(unrated)
        yield f"No step or trace was rated twice for {which}."


def reviews_left_out(result: Agreement) -> Iterator[str]:
    if parts := result.omitted.in_words():
        yield f"Left out: {', '.join(parts)}."


def caveats(result: Agreement) -> Iterator[str]:
    yield from partial_warning(result.partial_reviews, PARTIAL_EFFECT)
    yield from result.warnings
    yield from verdict_opened(result)
    yield from marked_once(result) if result.annotators else ()
    yield from reviews_left_out(result)
    yield from naming("Nothing to compare yet for", result.unpaired)
    yield from result.mapping_notes
