"""What an export holds and what it left out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from annotator.export.rows.kind import ExportRow, RowKind
from annotator.model.reviews.review import Review
from annotator.model.shape import Unlisted
from annotator.model.sharing.check import Sensitive
from annotator.model.text import counted
from annotator.model.traces.tasks import SPLITS
from annotator.queries.reviews import LeftOut
from annotator.reports.render.wording import judged_note
from annotator.stats.calibration import FEWEST_TASKS

CONSENSUS_RULE = "A label is the adjudicated one, else the strict majority of completed reviews."
REVIEW_REASONS = {
    "drafts": "still in draft",
    "skipped": "skipped",
    "by_models": "by models",
    "by_others": "by annotators who were not chosen",
    "superseded": "superseded by a later round",
}
STEP_REASONS = {
    "placeholders": "in placeholders for traces that were not imported",
    "unknown_outcome": "in runs whose outcome is unknown",
    "in_unreviewed_traces": "in traces with no completed review that counts",
    "not_by_agent": "not by an agent",
    "critic_feedback": "holding only a critic's feedback",
    "harness": "holding only a harness's lines or a verdict on the run",
    "private": "known only to a simulated user",
    "before_min_step": "before the minimum step",
    "unreviewed": "unreviewed",
    "unknown": "unknown (a whole-trace label or an unsure mode may apply)",
    "ties": "tied",
    "near_misses": "where people found the same fault on different steps",
    "other_modes": "without a chosen mode",
    "model_labelled_in_test": "in a test task, and not labelled by people working blind",
    "empty": "with no content",
    "no_pair": "with no overruled verdict or judged rollback",
    "after_unknown": "after a step with no usable label",
    "no_intervention": "with no intervention",
    "intervention_not_agreed": "with an intervention that has no usable consensus",
}


def review_counts(left: LeftOut) -> Counter[str]:
    """Under the keys of REVIEW_REASONS."""
    return Counter({key: getattr(left, key.removeprefix("by_")) for key in REVIEW_REASONS})


def in_words(noun: str, counts: Mapping[str, int], reasons: Mapping[str, str]) -> list[str]:
    return [f"{counted(counts[key], noun)} {words}" for key, words in reasons.items() if counts[key]]


@dataclass(slots=True, kw_only=True)
class Credits:
    """Whose labels an export rests on: the kind of each annotator who decided something in it."""

    annotators: dict[str, str] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    taxonomies: list[str] = field(default_factory=list)

    def credit(self, reviews: Collection[Review]) -> None:
        self.annotators = dict(
            sorted([*self.annotators.items(), *((each.annotator, each.kind) for each in reviews)])
        )
        self.sources = sorted({*self.sources, *(each.source for each in reviews if each.source)})
        self.taxonomies = sorted({*self.taxonomies, *(key for each in reviews for key in each.taxonomies)})

    def credit_line(self) -> str:
        return "Labels by: " + ", ".join(f"{name} ({kind})" for name, kind in self.annotators.items())


@dataclass(slots=True)
class SplitCounts:
    """`labels` counts each of the kind's classes."""

    labels: dict[str, int]
    rows: int = 0
    tasks: int = 0
    #: The tasks that have each class, and under None all of them.
    tasks_of: Unlisted[dict[str | None, set[str]]] = field(default_factory=lambda: defaultdict(set))


@dataclass(slots=True)
class Omissions:
    """Counts by reason. Each step of the chosen traces is in a row, or is counted here once."""

    reviews: Counter[str] = field(default_factory=lambda: review_counts(LeftOut()))
    steps: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(STEP_REASONS, 0)))

    def in_words(self) -> list[str]:
        return in_words("review", self.reviews, REVIEW_REASONS) + in_words("step", self.steps, STEP_REASONS)


@dataclass(slots=True)
class Summary(Credits):
    """`over_limit` counts the rows longer than `max_chars`.

    `revealed` counts people's reviews that were made with others' labels visible. `faulty_only` counts the
    rows from reviews that could not have called a step clean. `judged_outcomes` counts the runs whose
    outcome annotators judged, as nothing measured it.
    """

    kind: Unlisted[RowKind]
    recipe: str
    out: str
    max_chars: int
    format: str
    license: str | None
    baseline: str | None
    rows: int = 0
    splits: dict[str, SplitCounts] = field(default_factory=dict)
    modes: dict[str, int] = field(default_factory=dict)
    model_labelled: int = 0
    revealed: int = 0
    judged_outcomes: int = 0
    faulty_only: int = 0
    faulty_only_by: list[str] = field(default_factory=list)
    shortened: int = 0
    over_limit: int = 0
    longest: int = 0
    left_out: Omissions = field(default_factory=Omissions)
    sensitive: Sensitive | None = None
    warnings: list[str] = field(default_factory=list)

    def count(self, split: str, task: str, row: ExportRow) -> None:
        if split not in self.splits:
            self.splits[split] = SplitCounts(dict.fromkeys(sorted(self.kind.classes), 0))
        counts = self.splits[split]
        counts.rows += 1
        for name in row.classes:
            counts.labels[name] += 1
            counts.tasks_of[name].add(task)
        counts.tasks_of[None].add(task)
        counts.tasks = len(counts.tasks_of[None])
        self.rows += 1
        self.model_labelled += row.by_model
        self.shortened += row.values["shortened"]
        self.over_limit += row.chars > self.max_chars
        self.longest = max(self.longest, row.chars)
        for mode in row.modes:
            self.modes[mode] = self.modes.get(mode, 0) + 1
        if row.faulty_only:
            self.faulty_only += 1
            self.faulty_only_by = sorted({*self.faulty_only_by, *(each.annotator for each in row.voters)})

    def _shortfall(self, split: str) -> str | None:
        """Why a split is too small to give an interval, if it is."""
        if not (counts := self.splits.get(split)):
            return f"there is no {split} split"
        size = f"{split} has {counted(counts.tasks, 'task')}"
        if counts.tasks < FEWEST_TASKS:
            return size
        fewest, name = min((len(counts.tasks_of[name]), name) for name in self.kind.classes)
        lacking = self.kind.needs_both_classes and fewest < FEWEST_TASKS
        return f"{size} ({fewest} with the label {name})" if lacking else None

    def finish(self) -> None:
        """Put everything in a fixed order, and warn of what would mislead a trainer."""
        self.splits = {split: self.splits[split] for split in SPLITS if split in self.splits}
        self.modes = dict(sorted(self.modes.items()))
        if "train" not in self.splits:
            self.warnings.append("the filters leave no rows in train")
        if small := " and ".join(filter(None, map(self._shortfall, SPLITS[1:]))):
            self.warnings.append(
                f"{small}; an interval needs {FEWEST_TASKS} tasks with each label, so add tasks or use"
                " `annotator train`, which cross-validates instead"
            )
        labels = sum((Counter(counts.labels) for counts in self.splits.values()), Counter[str]())
        if self.kind.needs_both_classes and len(labels) == 1:
            self.warnings.append(f"every row has the label {next(iter(labels))}; training needs both classes")
        if self.faulty_only:
            self.warnings.append(
                f"{counted(self.faulty_only, 'row')} came from reviews that can only say faulty, never clean"
                f" (by {', '.join(self.faulty_only_by)}), which skews the classes; to leave them out, name"
                " the other annotators with --annotator, or choose a --collection"
            )
        if self.over_limit:
            self.warnings.append(
                f"{counted(self.over_limit, 'row')} went over {self.max_chars:,} characters, because the"
                " task, the labelled step and the answer are never cut"
            )

    def lines(self) -> Iterator[str]:
        yield f"Wrote {counted(self.rows, 'row')} and a card to {self.out}"
        for name, split in self.splits.items():
            sizes = f"{counted(split.rows, 'row')} from {counted(split.tasks, 'task')}"
            counts = [
                f"{n:,} {words}" for key, words in self.kind.classes.items() if (n := split.labels[key])
            ]
            yield f"  {name:<10}  {', '.join([sizes, *counts])}"
        if self.annotators:
            yield self.credit_line()
        yield from judged_note(self.judged_outcomes)
        if self.shortened:
            yield f"Shortened: {counted(self.shortened, 'row')}, to {self.max_chars:,} characters"
        if left_out := self.left_out.in_words():
            yield "\n  ".join(["Left out:", *left_out])
        if self.sensitive:
            yield self.sensitive.line
