"""How well one rater's answers match a reference."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

from annotator.stats.proportions import effective_size, wilson_interval

NO_UNITS = "no unit has an answer from both"

#: How many units have each (cluster, the reference's answer, the rater's answer).
Tally = Counter[tuple[Hashable, bool, bool]]


@dataclass(frozen=True, slots=True)
class Score:
    """`reason` says why a figure is None."""

    precision: float | None
    recall: float | None
    f1: float | None
    kappa: float | None
    precision_interval: tuple[float, float] | None
    recall_interval: tuple[float, float] | None
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    units: int
    reason: str | None

    @property
    def marked(self) -> int:
        """The units that either side marked."""
        return self.units - self.true_negatives


def ratio(count: float, total: float) -> float | None:
    return count / total if total else None


def cohen_kappa(table: Mapping[tuple[Hashable, Hashable], int]) -> float | None:
    """From the count of each pair of answers, in any number of categories. None if they never vary."""
    first: Counter[Hashable] = Counter()
    second: Counter[Hashable] = Counter()
    for (one, other), count in table.items():
        first[one] += count
        second[other] += count
    total, same = first.total(), sum(count for (one, other), count in table.items() if one == other)
    chance = sum(count * second[answer] for answer, count in first.items())
    return ratio(total * same - chance, total**2 - chance)


def _interval(hits: Iterable[tuple[Hashable, bool, int]]) -> tuple[float, float] | None:
    clusters: dict[Hashable, list[int]] = defaultdict(lambda: [0, 0])
    for cluster, hit, count in hits:
        clusters[cluster][0] += hit * count
        clusters[cluster][1] += count
    counts = [(yes, size) for yes, size in clusters.values()]
    share = ratio(sum(yes for yes, _ in counts), sum(size for _, size in counts))
    return None if share is None else wilson_interval(share, effective_size(counts))


def _reason(hits: int, extra: int, missed: int, clean: int) -> str | None:
    if not hits + extra + missed:
        return "neither side marked it" if clean else NO_UNITS
    if not hits + extra:
        return "the model never marked it"
    if not hits + missed:
        return "people never marked it"
    return None if extra + missed + clean else "both marked every unit"


def score(tally: Tally) -> Score:
    table: Counter[tuple[Hashable, Hashable]] = Counter()
    for (_, truth, said), count in tally.items():
        table[truth, said] += count
    counts = table[True, True], table[False, True], table[True, False], table[False, False]
    hits, extra, missed, _ = counts
    return Score(
        ratio(hits, hits + extra),
        ratio(hits, hits + missed),
        ratio(2 * hits, 2 * hits + extra + missed),
        cohen_kappa(table),
        _interval((cluster, truth, count) for (cluster, truth, said), count in tally.items() if said),
        _interval((cluster, said, count) for (cluster, truth, said), count in tally.items() if truth),
        *counts,
        units=table.total(),
        reason=_reason(*counts),
    )
