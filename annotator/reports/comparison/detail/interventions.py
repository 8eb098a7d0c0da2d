"""Pairs by the interventions that their treatment traces record, and the runs that gave no answer."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from annotator.model.traces.pairing import RunPair, TaskArms
from annotator.model.traces.trace import Run, Step
from annotator.reports.comparison.detail.groups import Subgroup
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
    """`fired` and `disrupted` count pairs; the latter is of all pairs whose treatment run has a trace."""

    by_mechanism: list[Subgroup]
    by_first_step: list[Subgroup]
    never_fired: Subgroup | None
    cascades: Subgroup | None
    fired: int
    disrupted: int
    no_trace: int

    @property
    def early(self) -> Subgroup | None:
        return next((group for group in self.by_first_step if group.value == EARLY), None)

    @property
    def early_harm_share(self) -> float | None:
        return (
            (self.early.effect.cells.disrupted if self.early else 0) / self.disrupted
            if self.disrupted
            else None
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "fired": self.fired,
            "no_trace": self.no_trace,
            "by_mechanism": [group.as_json() for group in self.by_mechanism],
            "by_first_step": [group.as_json() for group in self.by_first_step],
            "never_fired": self.never_fired and self.never_fired.as_json(),
            "cascades": self.cascades and self.cascades.as_json(),
            "early_harm_share": self.early_harm_share,
        }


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
    return InterventionCounts(
        [Subgroup.of(name, mechanisms[name]) for name in sorted(mechanisms)],
        [Subgroup.of(_BANDS[start], bands[start]) for start in sorted(bands)],
        Subgroup.of("never fired", never) if never else None,
        Subgroup.of(f"{CASCADE} or more", cascades) if cascades else None,
        fired=len(traced) - len(never),
        disrupted=sum(pair.cell == "disrupted" for pair, _ in traced),
        no_trace=len(pairs) - len(traced),
    )


@dataclass(frozen=True, slots=True)
class NoAnswers:
    no_answer: int
    answered: int
    unknown: int

    @classmethod
    def of(cls, runs: Iterable[Run]) -> "NoAnswers":
        flags = [run.no_answer for run in runs]
        return cls(flags.count(True), flags.count(False), flags.count(None))

    @property
    def rate(self) -> float | None:
        """Of the runs that say. A source that flags only the runs with no answer would always give 100%."""
        if self.unknown and not self.answered:
            return None
        return self.no_answer / (self.no_answer + self.answered)

    @property
    def bounds(self) -> tuple[float, float]:
        """The rate if all of the unknown runs answered, and if none did."""
        runs = self.no_answer + self.answered + self.unknown
        return self.no_answer / runs, (self.no_answer + self.unknown) / runs

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"rate": self.rate}


def measure_no_answers(tasks: list[TaskArms]) -> dict[str, NoAnswers]:
    arms = {
        "baseline": NoAnswers.of(run for task in tasks for run in task.baseline),
        "treatment": NoAnswers.of(run for task in tasks for run in task.treatment),
    }
    return arms if any(arm.no_answer or arm.answered for arm in arms.values()) else {}
