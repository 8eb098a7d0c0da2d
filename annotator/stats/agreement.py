"""Agreement on one question: alpha, its interval where one can be trusted, and the counts behind them."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np

from annotator.stats.coincidences import Coincidences
from annotator.stats.jackknife import coefficient_interval, ordinal_leave_one_out, standard_error
from annotator.stats.label_sets import EMPTY, LabelSets, SetCoincidences
from annotator.stats.ratings import CLEAN, MARKED, Flags, Floats, Integers, Ratings, add_up

#: With fewer independent cases than these, an interval misses too often to be given, or is called rough.
FEWEST_CASES, ENOUGH_CASES = 10, 20
#: A sample of any size can miss this many cases of one kind, as the 95% Wilson interval of 0 shows.
_UNSEEN_CASES = 4
_ROUNDING_ERROR = 1e-12

NOT_PAIRED = "no unit was rated twice"
NEVER_MARKED = "no variation: nobody marked it on a unit that was rated twice"
NO_VARIATION = "no variation: every rating is the same"
UNEQUAL_RATINGS = "some units have more ratings than others"
TOO_FEW_CASES = f"fewer than {FEWEST_CASES} cases"
RESTS_ON_ONE_CASE = "alpha is undefined without one of the cases"
NO_SPREAD = "alpha is the same whichever case is left out"


@dataclass(frozen=True, slots=True)
class Figure:
    """`reason` says why alpha is None, and `interval_reason` why the interval is.

    Counts are of what was rated at least twice. `cases` are the clusters that the interval rests on.
    """

    alpha: float | None
    reason: str | None
    interval: tuple[float, float] | None
    interval_reason: str | None
    rough: bool
    units: int
    traces: int
    cases: int


@dataclass(frozen=True, slots=True)
class ModeFigure(Figure):
    """Agreement on yes or no. `marked` counts the units that anyone marked; only their clusters are cases."""

    positive_agreement: float | None
    negative_agreement: float | None
    percent_agreement: float | None
    fleiss_kappa: float | None
    fleiss_reason: str | None
    ac1: float | None
    marked: int


@dataclass(frozen=True, slots=True)
class ChoiceFigure(Figure):
    """Agreement on one answer among several."""

    percent_agreement: float | None


def _distinct(numbers: Integers) -> int:
    return int(np.count_nonzero(np.bincount(numbers)))


def _interval(
    left_out: Floats, alpha: float, paired: Ratings
) -> tuple[tuple[float, float] | None, str | None]:
    if np.isnan(left_out).any():
        return None, RESTS_ON_ONE_CASE
    if standard_error(left_out) < _ROUNDING_ERROR:
        return None, NO_SPREAD
    low, high = coefficient_interval(alpha, left_out)
    commonest = add_up(paired.values.max(axis=0), paired.weights).argmax()
    cases = _distinct(paired.clusters[(paired.rated & (paired.values != commonest)).any(axis=0)])
    # The jackknife sees only the kinds of case that occurred, so if a rare answer is never shared it has
    # next to no width. Two people who share s of its n cases have an alpha near 2s / (s + n).
    shared, total = cases * alpha / (2 - alpha), cases + _UNSEEN_CASES
    worst, best = (2 * each / (each + total) for each in (shared, shared + _UNSEEN_CASES))
    return (min(low, worst), max(high, best)), None


def _figure(
    paired: Ratings, alpha: float | None, leave_one_out: Callable[[], Floats], telling: Flags | None = None
) -> Figure:
    """The clusters of the `telling` units are the cases; by default, all are."""
    units, traces = int(paired.weights.sum()), _distinct(paired.traces)
    cases = _distinct(paired.clusters if telling is None else paired.clusters[telling])
    if alpha is None:
        reason = NOT_PAIRED if not units else NO_VARIATION if cases else NEVER_MARKED
        return Figure(None, reason, None, reason, False, units, traces, cases)
    interval, why_not = (
        (None, TOO_FEW_CASES) if cases < FEWEST_CASES else _interval(leave_one_out(), alpha, paired)
    )
    rough = interval is not None and cases < ENOUGH_CASES
    return Figure(alpha, None, interval, why_not, rough, units, traces, cases)


def mode_agreement(ratings: Ratings) -> ModeFigure:
    table = Coincidences(ratings)
    marked = (table.paired.values == MARKED).any(axis=0)
    figure = _figure(table.paired, table.alpha("nominal"), table.leave_one_out, marked)
    fleiss = table.fleiss_kappa()
    return ModeFigure(
        **asdict(figure),
        positive_agreement=table.specific_agreement(MARKED),
        negative_agreement=table.specific_agreement(CLEAN),
        percent_agreement=table.percent_agreement(),
        fleiss_kappa=fleiss,
        fleiss_reason=figure.reason or (UNEQUAL_RATINGS if fleiss is None else None),
        ac1=table.gwet_ac1(2),
        marked=int(table.paired.weights[marked].sum()),
    )


def choice_agreement(ratings: Ratings, *, ordinal: bool = False) -> ChoiceFigure:
    table = Coincidences(ratings)
    if ordinal:
        figure = _figure(table.paired, table.alpha("ordinal"), lambda: ordinal_leave_one_out(table.paired))
    else:
        figure = _figure(table.paired, table.alpha("nominal"), table.leave_one_out)
    return ChoiceFigure(**asdict(figure), percent_agreement=table.percent_agreement())


def set_agreement(sets: LabelSets) -> Figure:
    """Alpha with the MASI distance. Only a cluster in which someone gave a label is a case."""
    table = SetCoincidences(sets)
    return _figure(
        table.paired,
        table.alpha(),
        table.leave_one_out,
        np.asarray((table.paired.values > EMPTY).any(axis=0)),
    )
