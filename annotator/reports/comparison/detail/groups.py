"""Pairs in groups, and the groups that a metadata field makes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from operator import attrgetter
from typing import Any, Self

from annotator.model.errors import DataError, arg
from annotator.model.shape import Inline
from annotator.model.text import to_json
from annotator.model.traces.pairing import TaskArms
from annotator.reports.render.wording import examples
from annotator.stats.paired import Cells, Effect, Verdict, measure_effect
from annotator.stats.paired_intervals import Bounds
from annotator.store.database import Database
from annotator.store.traces.facts import trace_fields

_FIELDS_SHOWN = 60


@dataclass(frozen=True, slots=True)
class Subgroup:
    """`value` is what its pairs have in common; null if they lack the field."""

    value: str | None
    pairs: int
    cells: Inline[Cells]
    net_effect: float
    interval: Bounds | None

    @classmethod
    def of(cls, value: str | None, effect: Effect, *more: Any) -> Self:
        return cls(value, effect.pairs, effect.cells, effect.net_effect, effect.interval, *more)


@dataclass(frozen=True, slots=True)
class FieldGroup(Subgroup):
    verdict: Verdict


def _leaves(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        elif value is not None and value != "":
            yield prefix + key, value


def _text(value: Any) -> str:
    """A table holds text where JSON holds numbers and flags, and both should make one group."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = value.strip() if isinstance(value, str) else to_json(value)
    return text.casefold() if text.casefold() in ("true", "false") else text


class _Picker:
    """Keeps the wanted fields, in any letter case, and notes the names of all that it has seen."""

    def __init__(self, wanted: Sequence[str]) -> None:
        self.wanted = {name.casefold() for name in wanted}
        self.known: dict[str, str] = {}

    def pick(self, fields: dict[str, Any]) -> dict[str, str]:
        picked = {}
        for name, value in _leaves(fields):
            self.known.setdefault(key := name.casefold(), name)
            if key in self.wanted:
                picked[key] = _text(value)
        return picked

    def require(self, name: str) -> None:
        if name.casefold() in self.known:
            return
        close = get_close_matches(name.casefold(), self.known)
        others = sorted(self.known.keys() - close, key=lambda key: (key.count("."), key))
        shown = examples((self.known[key] for key in [*close, *others]), _FIELDS_SHOWN)
        raise DataError(f"{arg('by')} {name}: no paired run has this field; they have: {shown}")


def _shared(baseline: str | None, treatment: str | None) -> str | None:
    if baseline and treatment and baseline != treatment:
        return f"{baseline} → {treatment}"
    return baseline or treatment or None


def _natural(value: str | None) -> tuple[int, int, str]:
    if value is None:
        return 2, 0, ""
    return (0, len(value), value) if value.isdecimal() else (1, 0, value)


def _split(task: TaskArms, values: dict[int, str | None]) -> Iterator[tuple[str | None, TaskArms]]:
    """The task's part in each group. A run that is in no pair joins the first paired run with its value."""
    parts: dict[str | None, TaskArms] = defaultdict(lambda: TaskArms(task.task_id, [], []))
    groups = [_shared(values[id(pair.baseline)], values[id(pair.treatment)]) for pair in task.pairs]
    for arm in map(attrgetter, ("baseline", "treatment")):
        paired = {id(arm(pair)): group for pair, group in zip(task.pairs, groups, strict=True)}
        alike = {values[run]: group for run, group in reversed(paired.items())}
        for run in arm(task):
            if values[id(run)] in alike:
                arm(parts[paired.get(id(run), alike[values[id(run)]])]).append(run)
    yield from parts.items()


def breakdowns(db: Database, tasks: list[TaskArms], fields: Sequence[str]) -> dict[str, list[FieldGroup]]:
    """The groups of each field. A run's own value comes before its trace's."""
    if not (fields and tasks):
        return {}
    picker = _Picker(fields)
    runs = [run for task in tasks for run in (*task.baseline, *task.treatment)]
    traces = [run.trace for run in runs if run.trace]
    of_trace = {trace: picker.pick(own) for trace, own in trace_fields(db, traces)}
    picked = {
        id(run): of_trace.get(run.trace or "", {})
        | picker.pick(run.metadata | {"task_id": run.task_id, "repeat": run.repeat})
        for run in runs
    }
    result = {}
    for name in fields:
        picker.require(name)
        values = {run: own.get(name.casefold()) for run, own in picked.items()}
        members: dict[str | None, list[TaskArms]] = defaultdict(list)
        for task in tasks:
            for group, part in _split(task, values):
                members[group].append(part)
        effects = {value: measure_effect(members[value]) for value in sorted(members, key=_natural)}
        result[name] = [FieldGroup.of(value, effect, effect.verdict) for value, effect in effects.items()]
    return result
