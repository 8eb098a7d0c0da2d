"""Making rounds."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from typing import Any

from annotator.model.errors import DataError, UsageError, arg
from annotator.model.rules.practice import Key
from annotator.model.shape import json_of
from annotator.model.text import counted, storable, to_json
from annotator.model.traces.filters import TraceFilter
from annotator.queries.rounds import assignable, assigned_traces, find_round, owner_of
from annotator.store.database import Database
from annotator.store.reviews.names import current_name
from annotator.store.reviews.reviews import load_reviews
from annotator.store.reviews.rounds import Round, load_rounds, save_round
from annotator.store.traces.facts import metadata_values, trace_facts
from annotator.workflows.team.assign_plan import split
from annotator.workflows.team.assign_practice import draw_keys

_DEFAULT_OVERLAP = "20%"
_FIELDS = {"outcome": "success", "success": "success", "system": "system", "model": "model"}
_FIELDS |= {"task": "task_name", "task_id": "task_name", "collection": "collections"}


@dataclass(frozen=True, slots=True)
class RoundPlan:
    """What a round is asked to be. `again` names an earlier round whose traces it takes."""

    people: Sequence[str]
    overlap: str | None = None
    raters: int = 2
    sample: int | None = None
    seed: int = 0
    stratify: str | None = None
    collection: str | None = None
    again: str | None = None
    where: Sequence[str] | None = None
    practice: bool = False


def _overlap(text: str) -> Fraction | int:
    """A share or a count."""
    text = text.strip()
    if text == "1":
        raise UsageError(f"{arg('overlap')} 1 could be one trace or all of them; write 100% for all")
    if re.fullmatch(r"[0-9]{1,12}", text):
        return int(text)
    if match := re.fullmatch(r"([0-9]{0,3}\.?[0-9]{1,20}) ?(%?)", text):
        share = Fraction(match[1]) / (100 if match[2] else 1)
        if share <= 1:
            return share
    raise UsageError(f"{arg('overlap')} {text!r} should be a share (0.2 or 20%) or a number of traces (30)")


def _checked(db: Database, plan: RoundPlan) -> RoundPlan:
    """The plan in one spelling, so that equal plans compare equal."""
    people = sorted(current_name(db, storable(name.strip())) for name in plan.people)
    if not people or not all(people):
        raise UsageError("name the people to assign traces to, such as: annotator assign ann1 ann2")
    if listed := [name for name in people if "," in name]:
        raise UsageError(f"{listed[0]!r} has a comma; put spaces between names")
    if twice := [name for name, times in Counter(map(str.casefold, people)).items() if times > 1]:
        raise UsageError(f"{twice[0]!r} is named twice")
    if plan.sample is not None and plan.sample < 1:
        raise UsageError(f"{arg('sample')} must be 1 or more")
    if plan.practice:
        for name in ("overlap", "raters", "stratify", "again"):
            if getattr(plan, name) != getattr(RoundPlan(()), name):
                raise UsageError(
                    f"{arg(name)} does not go with {arg('practice')}, where all get the same traces"
                )
        return replace(plan, people=people)
    overlap = _overlap(plan.overlap or (_DEFAULT_OVERLAP if len(people) > 1 else "0"))
    if plan.raters < 2:
        raise UsageError(f"{arg('raters')} must be 2 or more; for no shared traces use {arg('overlap')} 0")
    if overlap and plan.raters > len(people):
        raise UsageError(f"a shared trace needs {plan.raters} people, and you named {len(people)}")
    spelled = str(overlap) if isinstance(overlap, int) or not overlap else f"{float(overlap * 100):.10g}%"
    return replace(plan, people=people, overlap=spelled)


def _chosen(db: Database, plan: RoundPlan) -> set[str]:
    traces = assignable(db, plan.collection)
    if plan.where:
        # The importers, which read a condition, are slow to load.
        from annotator.queries.where import narrowed

        traces.intersection_update(narrowed(db, TraceFilter(ids=tuple(traces)), plan.where).ids or ())
    if not traces:
        raise DataError("there are no traces to assign; add some with `annotator import`")
    return traces


def practised(db: Database, people: Sequence[str]) -> set[str]:
    """The traces whose answers any of these people has been given, and so cannot rate independently."""
    rounds = {each.name: each for each in load_rounds(db) if each.practice}
    traces = {trace for each in rounds.values() for name in people for trace in each.queues.get(name, ())}
    # A review may have been carried to a later version, which is in no queue.
    own = (each for name in people if rounds for each in load_reviews(db, annotator=name, practice=True))
    return traces | {review.trace for review in own if review.round in rounds and review.revealed}


def _pool(db: Database, plan: RoundPlan, rounds: Sequence[Round]) -> set[str]:
    known = practised(db, plan.people)
    if not (traces := _chosen(db, plan) - known):
        raise DataError("every trace was given for practice to one of these people, who is not blind to it")
    if plan.again is not None:
        if pool := traces & assigned_traces(find_round(rounds, plan.again)):
            return pool
        raise DataError(f"round {plan.again!r} has none of these traces")
    if pool := traces - assigned_traces(*rounds):
        return pool
    last = [each.name for each in rounds if not each.practice][-1]
    raise DataError(
        f"every trace is assigned{' or was practice' * bool(known)};"
        f" to take a round's traces again, add {arg('again')} {last}"
    )


def _strata(db: Database, pool: set[str], field: str | None) -> dict[str, str]:
    if field is None:
        return dict.fromkeys(pool, "")
    values: dict[str, Any]
    if field in _FIELDS:
        values = {trace: getattr(facts, _FIELDS[field]) for trace, facts in trace_facts(db).items()}
    else:
        # The importers are slow to load.
        from annotator.queries.where import field_values

        key = field.removeprefix("metadata.")
        # A seed's queues depend on how values are spelt, so a plain key keeps SQLite's spelling.
        values = metadata_values(db, key) or field_values(db, key, "stratify")
    if all(values.get(trace) is None for trace in pool):
        raise DataError(f"{arg('stratify')} {field}: none of these traces has a value for it")
    return {trace: to_json(values.get(trace)) for trace in pool}


def _queues(db: Database, plan: RoundPlan, rounds: Sequence[Round]) -> dict[str, list[str]]:
    pool = _pool(db, plan, rounds)
    size = plan.sample or len(pool)
    if size > len(pool):
        raise DataError(
            f"{arg('sample')} {size} is more than the {counted(len(pool), 'trace')} to choose from"
        )
    overlap = _overlap(plan.overlap or "0")
    shared = overlap if isinstance(overlap, int) else max(1, int(overlap * size + Fraction(1, 2)))
    if shared > size:
        raise DataError(f"{arg('overlap')} {shared} is more than the round's {counted(size, 'trace')}")
    strata = _strata(db, pool, plan.stratify)
    return split(strata, plan.people, size=size, shared=shared, raters=plan.raters, seed=plan.seed)


def _as_typed(key: str, value: Any) -> str:
    if value is None or isinstance(value, bool):
        return f"--{key}" if value else f"no --{key}"
    return f"{'--' * (key != 'people')}{key} {', '.join(value) if isinstance(value, list) else value}"


def _require_same(db: Database, existing: Round, plan: RoundPlan) -> None:
    stored: dict[str, Any] = {
        **existing.plan,
        "people": sorted({current_name(db, name) for name in existing.plan.get("people", ())}),
        "practice": existing.practice,
    }
    differences = [
        _as_typed(key, old) for key, new in asdict(plan).items() if (old := stored.get(key)) != new
    ]
    if differences:
        raise DataError(
            f"round {existing.name!r} already has a different plan ({'; '.join(differences)});"
            f" name a new round with {arg('round')}"
        )


def save_practice(db: Database, name: str, plan: RoundPlan, keys: dict[str, Key], *, actor: str) -> None:
    if any(review.round == name for review in load_reviews(db)):
        raise DataError(f"round {name!r} has reviews that count; name a new round with {arg('round')}")
    answers = {trace: json_of(key) for trace, key in keys.items()}
    save_round(db, name, asdict(plan), {one: list(keys) for one in plan.people}, actor=actor, answers=answers)


def plan_round(db: Database, name: str, plan: RoundPlan, *, actor: str) -> tuple[Round, bool]:
    """The round, and whether this call made it."""
    name = storable(name.strip())
    if not name:
        raise UsageError(f"{arg('round')} needs a name")
    with db.write():
        if owner := owner_of(db):
            raise DataError(f"{db.path} is {owner}'s handout; assign in the study that it came from")
        plan, rounds = _checked(db, plan), load_rounds(db)
        if name in (each.name for each in rounds):
            existing = find_round(rounds, name)
            _require_same(db, existing, plan)
            return existing, False
        if plan.practice:
            keys = draw_keys(db, _chosen(db, plan), plan.people, sample=plan.sample, seed=plan.seed)
            save_practice(db, name, plan, keys, actor=actor)
        else:
            save_round(db, name, asdict(plan), _queues(db, plan, rounds), actor=actor)
        return find_round(load_rounds(db), name), True
