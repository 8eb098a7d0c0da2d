"""Which traces `--where` means. A condition is written, and its values compared, as for an import."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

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


def _with_field(db: Database, condition: Condition, everything: set[str]) -> set[str]:
    found, keys, is_known = set(), set[str](), condition.key in _OWN_KEYS
    for trace, fields in trace_fields(db, everything):
        value = lookup(fields, condition.key)
        is_known |= value is not ABSENT
        keys.update(fields)
        if comparable(None if value is ABSENT else value) == comparable(condition.value):
            found.add(trace)
    if not is_known:
        known = first_few([*_OWN_KEYS, *sorted(keys - set(_OWN_KEYS))], 20)
        raise DataError(f"{arg('where')} {condition.key}: no trace has that key; the keys are: {known}")
    return found


def narrowed(db: Database, wanted: TraceFilter, conditions: Sequence[str]) -> TraceFilter:
    """The filter, for only those traces that meet every KEY=VALUE and KEY!=VALUE."""
    if not conditions:
        return wanted
    everything, kept = trace_ids(db, TraceFilter()), trace_ids(db, wanted)
    for condition in parse_mapping((), conditions).conditions:
        if condition.key == "outcome":
            equal = _with_outcome(db, condition.value)
        elif condition.key == "collection":
            equal = trace_ids(db, TraceFilter(collection=condition.value))
        else:
            equal = _with_field(db, condition, everything)
        kept = kept & equal if condition.equal else kept - equal
    if not kept:
        raise DataError(f"no trace meets {arg('where')} {' and '.join(conditions)}")
    return replace(wanted, ids=tuple(sorted(kept)))
