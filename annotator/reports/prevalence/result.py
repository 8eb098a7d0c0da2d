"""The figures of `stats`."""

from dataclasses import dataclass

from annotator.model.shape import Unlisted
from annotator.model.taxonomies.naming import mode_title
from annotator.queries.reviews import Scope
from annotator.reports.render.wording import ANECDOTE

#: A run is cut into this many equal parts to say where modes occur.
PARTS = 5
#: A share of fewer is rough.
FEWEST_TASKS = 5


@dataclass(frozen=True, slots=True)
class Share:
    """`count` traces have it, of the `known` ones, which are runs of so many `tasks`."""

    count: float
    known: int
    tasks: int
    prevalence: float | None
    interval: tuple[float, float] | None
    method: str | None
    ties: int
    marks_only: int
    """The counted traces that come from reviews which could not have said no."""
    late: int
    """Marked traces that are not counted, as their reviews were not looking for it."""
    reason: str | None


@dataclass(frozen=True, slots=True)
class Stratum:
    """The traces of one system, say. `name` is None where they do not state it."""

    name: str | None
    traces: int
    modes: dict[str, Share]
    categories: dict[str, Share]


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
class CauseLinks:
    """A mode's links to their causes: how many steps back they reach, and how many to another agent."""

    linked: int
    median_distance: float
    other_agent: int


@dataclass(frozen=True, slots=True)
class Lead:
    """So many links run from a step with the mode `cause`, or with no agreed mode if None, to `mode`."""

    cause: str | None
    mode: str
    links: int


@dataclass(frozen=True, slots=True)
class Prevalence:
    """A mode with no verdict at all is absent."""

    collection: str | None
    where: list[str]
    round: str | None
    annotators: list[str]
    traces: int
    modes: dict[str, Share]
    categories: dict[str, Share]
    by: dict[str, list[Stratum]]
    position: dict[str, Places]
    together: list[ModePair]
    root_causes: dict[str, Share]
    """By agent."""
    causes: dict[str, CauseLinks]
    """By mode."""
    leads: list[Lead]
    judged_outcomes: int
    """The traces whose outcome annotators judged, as nothing measured it."""
    left_out: dict[str, int]
    """`traces` with no review that counts, and then reviews by cause."""
    partial_reviews: int
    """Reviews with a mark that counts, though they could not have found their trace clean."""
    warnings: list[str]
    scope: Unlisted[Scope]
    #: The breakdowns that were asked for.
    asked: Unlisted[list[str]]
    #: The models whose rates could be corrected.
    judges: Unlisted[list[str]]
    reviews_left_out: Unlisted[list[str]]
    mode_names: Unlisted[dict[str, str]]
    category_names: Unlisted[dict[str, str]]
    #: The modes that are failures.
    faults: Unlisted[set[str]]
    #: The modes that some person's review has yet to look for.
    unchecked: Unlisted[set[str]]

    @property
    def ranked(self) -> list[str]:
        """Every mode, the commonest first, and failures before the rest."""
        return sorted(self.modes, key=lambda mode: (mode in self.faults, *self.standing(mode)), reverse=True)

    def standing(self, mode: str) -> tuple[bool, float]:
        """By share, as modes may be known in different traces. One or two cases make no leader.

        A share that is rough or awaits a recheck counts as the least that it could turn out to be.
        """
        share = self.modes[mode]
        solid = share.count > ANECDOTE
        firm = solid and share.tasks >= FEWEST_TASKS and mode not in self.unchecked
        most_known = max(each.known for each in self.modes.values())
        return solid, share.prevalence if firm and share.prevalence else share.count / most_known

    @property
    def found(self) -> list[str]:
        return [mode for mode in self.ranked if self.modes[mode].count]

    def title(self, mode: str) -> str:
        return mode_title(mode, self.mode_names)
