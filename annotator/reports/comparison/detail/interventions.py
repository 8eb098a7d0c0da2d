"""Pairs by the interventions that their treatment traces record, and the runs that gave no answer."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from annotator.model.shape import Unlisted
from annotator.model.traces.actions import actions_of
from annotator.model.traces.pairing import RunPair, TaskArms, tasks_of
from annotator.model.traces.trace import Run, Step, Trace
from annotator.reports.comparison.detail.groups import Subgroup
from annotator.stats.paired import Cells, measure_effect
from annotator.stats.scores import ratio
from annotator.store.database import Database
from annotator.store.traces.facts import intervened_steps
from annotator.store.traces.traces import load_trace

CASCADE = 3
EARLY = "0-1"
#: Bands of agent actions, by their first action.
_BANDS = {0: EARLY, 2: "2-4", 5: "5-9", 10: "10+"}


class _Firing(NamedTuple):
    mechanism: str
    first_action: int
    times: int
    first_step: int


def action_number(steps: list[Step]) -> int:
    """The agent action, from 0, that the last step belongs to. A thought belongs to the action after it."""
    actions = sum(map(_acts, steps))
    return actions if steps[-1].kind == "thought" else max(actions - 1, 0)


def _firing(steps: list[Step]) -> _Firing:
    marks = {number: step.intervention for number, step in enumerate(steps) if step.intervention}
    mechanism = " + ".join(sorted({mark.mechanism for mark in marks.values()}))
    return _Firing(mechanism, action_number(steps[: min(marks) + 1]), len(marks), min(marks))


class EarlyFork(NamedTuple):
    """A pair whose runs act differently at `step`, before `intervention_step`. Both are the treatment's."""

    task_id: str
    step: int
    intervention_step: int


def _acts(step: Step) -> bool:
    return step.by_agent and step.kind != "thought"


def _fork_before(baseline: list[Step], treatment: list[Step], stop: int) -> int | None:
    """Both are cut to as many actions, since what follows decides which talk `actions_of` keeps."""
    before = [step for step in treatment[:stop] if _acts(step)]
    start = [step for step in baseline if _acts(step)][: len(before)]
    if [step.parts for step in start] == [step.parts for step in before]:
        return None
    pairs = zip_longest(actions_of(Trace(start)), actions_of(Trace(treatment[:stop])))
    forks = (other for one, other in pairs if not (one and other and one.key == other.key))
    return next((other.step if other else stop - 1 for other in forks), None)


@dataclass(frozen=True, slots=True)
class InterventionCounts:
    """`fired` and `no_trace` count pairs. Steps are agent actions, counted from 0."""

    fired: int
    no_trace: int
    by_mechanism: list[Subgroup]
    by_first_step: list[Subgroup]
    never_fired: Subgroup | None
    cascades: Subgroup | None
    early_harm_share: float | None
    """Of the disrupted pairs with a treatment trace, the share first intervened on at steps 0-1."""
    checked_for_replay: int
    """The pairs where it fired, and the baseline has a trace too."""
    differ_before: list[EarlyFork]
    """Those of them that are no replay of one run."""
    disrupted: Unlisted[int]


def _group(value: str, pairs: list[RunPair]) -> Subgroup:
    return Subgroup.of(value, measure_effect(tasks_of(pairs)))


def measure_interventions(db: Database, pairs: list[RunPair]) -> InterventionCounts | None:
    """None if no treatment trace records an intervention: such a source may not mark them at all."""
    traced = [(pair, pair.treatment.trace) for pair in pairs if pair.treatment.trace]
    firings = {trace: _firing(steps) for trace, steps in intervened_steps(db, (trace for _, trace in traced))}
    if not firings:
        return None
    mechanisms: dict[str, list[RunPair]] = defaultdict(list)
    bands: dict[int, list[RunPair]] = defaultdict(list)
    never, cascades, forks, checked = [], [], [], 0
    for pair, trace in traced:
        if (firing := firings.get(trace)) is None:
            never.append(pair)
            continue
        mechanisms[firing.mechanism].append(pair)
        bands[max(start for start in _BANDS if start <= firing.first_action)].append(pair)
        if firing.times >= CASCADE:
            cascades.append(pair)
        if pair.baseline.trace:
            checked += 1
            baseline, treatment = (load_trace(db, each).steps for each in (pair.baseline.trace, trace))
            if (step := _fork_before(baseline, treatment, firing.first_step)) is not None:
                forks.append(EarlyFork(pair.task_id, step, firing.first_step))
    disrupted = sum(pair.cell == "disrupted" for pair, _ in traced)
    return InterventionCounts(
        fired=len(traced) - len(never),
        no_trace=len(pairs) - len(traced),
        by_mechanism=[_group(name, mechanisms[name]) for name in sorted(mechanisms)],
        by_first_step=[_group(_BANDS[start], bands[start]) for start in sorted(bands)],
        never_fired=_group("never fired", never) if never else None,
        cascades=_group(f"{CASCADE} or more", cascades) if cascades else None,
        early_harm_share=ratio(Cells.of(bands[0]).disrupted, disrupted),
        checked_for_replay=checked,
        differ_before=forks,
        disrupted=disrupted,
    )


class NoAnswers(NamedTuple):
    no_answer: int
    answered: int
    unknown: int
    rate: float | None
    """Of the runs that say."""

    @classmethod
    def of(cls, runs: Iterable[Run]) -> "NoAnswers":
        flags = [run.no_answer for run in runs]
        silent, answered, unknown = map(flags.count, (True, False, None))
        # A source that flags only the runs with no answer would always give 100%.
        return cls(
            silent, answered, unknown, None if unknown and not answered else ratio(silent, silent + answered)
        )

    @property
    def bounds(self) -> tuple[float, float]:
        """The rate if all of the unknown runs answered, and if none did."""
        runs = self.no_answer + self.answered + self.unknown
        return self.no_answer / runs, (self.no_answer + self.unknown) / runs


def measure_no_answers(tasks: list[TaskArms]) -> dict[str, NoAnswers] | None:
    arms = {
        "baseline": NoAnswers.of(run for task in tasks for run in task.baseline),
        "treatment": NoAnswers.of(run for task in tasks for run in task.treatment),
    }
    return arms if any(arm.no_answer or arm.answered for arm in arms.values()) else None
