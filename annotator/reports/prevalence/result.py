"""The figures of `stats`, and their JSON form."""

from dataclasses import asdict, dataclass
from typing import Any

from annotator.queries.reviews import LeftOut
from annotator.stats.proportions import Proportion

#: A run is cut into this many equal parts to say where modes occur.
PARTS = 5


@dataclass(frozen=True, slots=True)
class Share:
    """`marks_only` of the counted traces come from reviews that could not have said no."""

    proportion: Proportion
    ties: int = 0
    marks_only: int = 0

    def as_json(self) -> dict[str, Any]:
        figure = self.proportion
        reason = "only positives are known" if figure.total else "unknown in every trace"
        method = "wilson-by-task" if figure.clustered else "wilson"
        return {
            "count": figure.count,
            "known": figure.total,
            "tasks": figure.clusters,
            "prevalence": figure.share,
            "interval": figure.interval,
            "method": method if figure.interval else None,
            "ties": self.ties,
            "marks_only": self.marks_only,
            "reason": reason if figure.share is None else None,
        }


def _shares_json(shares: dict[str, Share]) -> dict[str, Any]:
    return {code: share.as_json() for code, share in shares.items()}


@dataclass(frozen=True, slots=True)
class Stratum:
    """The traces of one system, say. `name` is None where they do not state it."""

    name: str | None
    traces: int
    modes: dict[str, Share]
    categories: dict[str, Share]

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "traces": self.traces,
            "modes": _shares_json(self.modes),
            "categories": _shares_json(self.categories),
        }


@dataclass(frozen=True, slots=True)
class Places:
    """A mode's marked steps in each fifth of the run, and the median place (0 to 1) of its first."""

    traces: int
    steps_by_fifth: list[int]
    median_first: float


@dataclass(frozen=True, slots=True)
class ModePair:
    """Two modes, over the traces where both are known. `expected` is `both` if they were independent."""

    modes: tuple[str, str]
    both: int
    either: int
    known: int
    expected: float
    phi: float | None


@dataclass(frozen=True, slots=True)
class Prevalence:
    collection: str | None
    annotators: list[str]
    #: The models whose rates could be corrected.
    judges: list[str]
    overall: Stratum
    by: dict[str, list[Stratum]]
    places: dict[str, Places]
    together: list[ModePair]
    root_causes: dict[str, Share]
    #: The traces with no review that counts.
    unreviewed: int
    left_out: LeftOut
    #: Reviews with a mark that counts, though they could not have found their trace clean.
    partial_reviews: int
    warnings: list[str]
    mode_names: dict[str, str]
    category_names: dict[str, str]

    def as_json(self) -> dict[str, Any]:
        return {
            "collection": self.collection,
            "annotators": self.annotators,
            "traces": self.overall.traces,
            "modes": _shares_json(self.overall.modes),
            "categories": _shares_json(self.overall.categories),
            "by": {key: [stratum.as_json() for stratum in strata] for key, strata in self.by.items()},
            "position": {mode: asdict(places) for mode, places in self.places.items()},
            "together": [asdict(pair) for pair in self.together],
            "root_causes": _shares_json(self.root_causes),
            "left_out": {"traces": self.unreviewed}
            | self.left_out.counts("drafts", "skipped", "models", "superseded"),
            "partial_reviews": self.partial_reviews,
            "warnings": self.warnings,
        }
