"""Which traces `--where` means: in a study, and among those being imported."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any, get_args

from annotator.importers.tables.mapping import Condition, parse_mapping, read_outcome
from annotator.importers.tables.rows import ABSENT, lookup
from annotator.importers.values import as_text
from annotator.model.errors import DataError, UsageError, arg
from annotator.model.text import first_few
from annotator.model.traces.filters import OutcomeFilter, TraceFilter
from annotator.queries.outcomes import Outcomes
from annotator.store.database import Database
from annotator.store.traces.facts import trace_fields
from annotator.store.traces.listing import trace_ids

_OWN_KEYS = ("outcome", "system", "model", "collection")
_OUTCOMES: dict[bool | None, OutcomeFilter] = {True: "success", False: "failure", None: "unknown"}
_LONGEST_CHOICE = 80


def _outcome(value: str) -> OutcomeFilter:
    try:
        return _OUTCOMES[read_outcome(value)]
    except ValueError:
        choices = ", ".join(get_args(OutcomeFilter))
        raise UsageError(f"{arg('where')} outcome={value}: an outcome is one of {choices}") from None


class Where:
    """Tests traces one by one, and notes which of its keys none has had, as those are likely slips."""

    def __init__(self, conditions: Iterable[Condition]) -> None:
        self._conditions = [
            replace(each, value=_outcome(each.value)) if each.key == "outcome" else each
            for each in conditions
        ]
        self.unseen = [each.key for each in self._conditions if each.key not in _OWN_KEYS]
        self._keys = set[str]()

    def note_keys(self, fields: dict[str, Any]) -> None:
        if self.unseen:
            self._keys.update(fields)
            self.unseen = [key for key in self.unseen if lookup(fields, key) is ABSENT]

    def holds(self, fields: dict[str, Any]) -> bool:
        self.note_keys(fields)
        return all(each.holds(fields) for each in self._conditions)

    def admits(self, fields: dict[str, Any], success: bool | None, collection: str) -> bool:
        """For a run that is not in a study yet."""
        return self.holds(fields | {"outcome": _OUTCOMES[success], "collection": collection})

    def slip(self, parameter: str = "where") -> str:
        known = first_few([*_OWN_KEYS, *sorted(self._keys - set(_OWN_KEYS))], 20)
        return f"{arg(parameter)} {self.unseen[0]}: no trace has that key; the keys are: {known}"


def field_values(db: Database, key: str, parameter: str = "where") -> dict[str, Any]:
    """What each trace has under a key, or None."""
    values, where = {}, Where([Condition(key, "", True)])
    for trace, fields in trace_fields(db, trace_ids(db, TraceFilter())):
        where.note_keys(fields)
        values[trace] = None if (value := lookup(fields, key)) is ABSENT else value
    if where.unseen:
        raise DataError(where.slip(parameter))
    return values


def narrowed(
    db: Database, wanted: TraceFilter, conditions: Sequence[str], *, blind: bool = False
) -> TraceFilter:
    """The filter, for only those traces that meet every KEY=VALUE and KEY!=VALUE.

    For someone who is labelling, `blind` keeps judged outcomes from standing in for unknown ones.
    """
    if not conditions:
        return wanted
    kept, on_fields = trace_ids(db, wanted), []
    for condition in parse_mapping((), conditions).conditions:
        if condition.key == "outcome":
            judged = None if blind else Outcomes(db).judged
            equal = trace_ids(db, TraceFilter(outcome=_outcome(condition.value), judged=judged))
        elif condition.key == "collection":
            equal = trace_ids(db, TraceFilter(collection=condition.value))
        else:
            on_fields.append(condition)
            continue
        kept = kept & equal if condition.equal else kept - equal
    if on_fields:
        where = Where(on_fields)
        kept = {trace for trace, fields in trace_fields(db, kept) if where.holds(fields)}
        # This raises, unless the key is one that only other traces have.
        for key in where.unseen:
            field_values(db, key)
    if not kept:
        raise DataError(f"no trace meets {arg('where')} {' and '.join(conditions)}")
    return replace(wanted, ids=tuple(sorted(kept)))


def field_choices(db: Database, traces: Collection[str]) -> dict[str, Counter[str]]:
    """The keys that these traces can be chosen by, with how many have each short value."""
    found = defaultdict[str, Counter[str]](Counter)

    def count(key: str, value: Any) -> None:
        if isinstance(value, dict):
            for name, inner in value.items():
                count(f"{key}.{name}" if key else name, inner)
        elif not isinstance(value, list) and 0 < len(text := as_text(value)) <= _LONGEST_CHOICE:
            found[key][text] += 1

    for _, fields in trace_fields(db, traces):
        count("", fields)
    return {key: values for key, values in found.items() if key not in ("outcome", "collection")}
