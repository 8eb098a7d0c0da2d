"""Which traces `--where` means. A condition is written, and its values compared, as for an import."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

from annotator.importers.tables.mapping import Condition, comparable, parse_mapping, read_outcome
from annotator.importers.tables.rows import ABSENT, lookup
from annotator.model.errors import DataError, UsageError, arg
from annotator.model.text import first_few
from annotator.model.traces.filters import OutcomeFilter, TraceFilter
from annotator.queries.outcomes import Outcomes
from annotator.store.database import Database
from annotator.store.traces.facts import trace_fields
from annotator.store.traces.listing import trace_ids

_OWN_KEYS = ("outcome", "system", "model", "collection")
_OUTCOMES: dict[bool | None, OutcomeFilter] = {True: "success", False: "failure", None: "unknown"}


def _with_outcome(db: Database, value: str) -> set[str]:
    try:
        outcome = _OUTCOMES[read_outcome(value)]
    except ValueError:
        choices = ", ".join(get_args(OutcomeFilter))
        raise UsageError(f"{arg('where')} outcome={value}: an outcome is one of {choices}") from None
    return trace_ids(db, TraceFilter(outcome=outcome, judged=Outcomes(db).judged))


def field_values(db: Database, key: str, parameter: str = "where") -> dict[str, Any]:
    """What each trace has under a key, or None."""
    values, keys = {}, set[str]()
    for trace, fields in trace_fields(db, trace_ids(db, TraceFilter())):
        values[trace] = lookup(fields, key)
        keys.update(fields)
    if key not in _OWN_KEYS and all(value is ABSENT for value in values.values()):
        known = first_few([*_OWN_KEYS, *sorted(keys - set(_OWN_KEYS))], 20)
        raise DataError(f"{arg(parameter)} {key}: no trace has that key; the keys are: {known}")
    return {trace: None if value is ABSENT else value for trace, value in values.items()}


def _with_field(db: Database, condition: Condition) -> set[str]:
    wanted = comparable(condition.value)
    return {trace for trace, value in field_values(db, condition.key).items() if comparable(value) == wanted}


def narrowed(db: Database, wanted: TraceFilter, conditions: Sequence[str]) -> TraceFilter:
    """The filter, for only those traces that meet every KEY=VALUE and KEY!=VALUE."""
    if not conditions:
        return wanted
    kept = trace_ids(db, wanted)
    for condition in parse_mapping((), conditions).conditions:
        if condition.key == "outcome":
            equal = _with_outcome(db, condition.value)
        elif condition.key == "collection":
            equal = trace_ids(db, TraceFilter(collection=condition.value))
        else:
            equal = _with_field(db, condition)
        kept = kept & equal if condition.equal else kept - equal
    if not kept:
        raise DataError(f"no trace meets {arg('where')} {' and '.join(conditions)}")
    return replace(wanted, ids=tuple(sorted(kept)))
