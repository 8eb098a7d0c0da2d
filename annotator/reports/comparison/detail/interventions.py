"""Pairs by the interventions that their treatment traces record, and the runs that gave no answer."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from annotator.model.shape import Unlisted
from annotator.model.traces.pairing import RunPair, TaskArms, tasks_of
from annotator.model.traces.trace import Run, Step
from annotator.reports.comparison.detail.groups import Subgroup
from annotator.stats.paired import Cells, measure_effect
from annotator.stats.scores import ratio
from annotator.store.database import Database
from annotator.store.traces.facts import intervened_steps

CASCADE = 3
EARLY = "0-1"
#: Bands of agent actions, by their first action.
_BANDS = {0: EARLY, 2: "2-4", 5: "5-9", 10: "10+"}


class _Firing(NamedTuple):
    mechanism: str
    first_action: int
    times: int


def action_number(steps: list[Step]) -> int:
    """The agent action, from 0, that the last step belongs to. A thought belongs to the action after it."""
    actions = sum(step.by_agent and step.kind != "thought" for step in steps)
    return actions if steps[-1].kind == "thought" else max(actions - 1, 0)


def _firing(steps: list[Step]) -> _Firing:
    marks = {number: step.intervention for number, step in enumerate(steps) if step.intervention}
    mechanism = " + ".join(sorted({mark.mechanism for mark in marks.values()}))
    return _Firing(mechanism, action_number(steps[: min(marks) + 1]), len(marks))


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
    never, cascades = [], []
    for pair, trace in traced:
        if (firing := firings.get(trace)) is None:
            never.append(pair)
            continue
        mechanisms[firing.mechanism].append(pair)
        bands[max(start for start in _BANDS if start <= firing.first_action)].append(pair)
        if firing.times >= CASCADE:
            cascades.append(pair)
    disrupted = sum(pair.cell == "disrupted" for pair, _ in traced)
    return InterventionCounts(
        fired=len(traced) - len(never),
        no_trace=len(pairs) - len(traced),
        by_mechanism=[_group(name, mechanisms[name]) for name in sorted(mechanisms)],
        by_first_step=[_group(_BANDS[start], bands[start]) for start in sorted(bands)],
        never_fired=_group("never fired", never) if never else None,
        cascades=_group(f"{CASCADE} or more", cascades) if cascades else None,
        early_harm_share=ratio(Cells.of(bands[0]).disrupted, disrupted),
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
