"""What `--map` and `--where` say: which keys hold our fields, and which rows count."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from annotator.importers.tables import cells
from annotator.importers.tables.rows import ABSENT, describe_keys, lookup, own_key
from annotator.importers.tables.table import column_name
from annotator.importers.values import EACH, as_id, as_text, is_missing
from annotator.model.errors import DataError, UsageError, arg
from annotator.model.text import one_line

RUN_FIELDS = ("task_id", "repeat", "success", "no_answer", "collection")
TRACE_FIELDS = ("name", "task", "system", "model")
STEP_FIELDS = ("agent", "content", "to", "kind", "step")
FIELDS = ("records", "steps", *STEP_FIELDS, "trace", *TRACE_FIELDS, *RUN_FIELDS, "run")
_ONLY_IF_MAPPED = ("records", "run")
_GROUPING = ("run", "trace")
_UNKNOWN = ("unknown", "none", "?", "-")
_VERDICTS = dict.fromkeys(("pass", "passed", "success"), True) | dict.fromkeys(
    ("fail", "failed", "failure"), False
)


def comparable(value: Any) -> str:
    """A value without the differences that saving a file makes: case, spaces, 1.0 for 1, decimal commas."""
    text = as_text(value).strip().casefold()
    if cells.is_blank(text):
        return ""
    try:
        return str(int(text))
    except ValueError:
        try:
            return as_id(float(text.replace(",", "."))) or text
        except ValueError:
            return text


def read_outcome(value: Any) -> bool | None:
    """True, false or unknown, in any of the usual words. Anything else is a ValueError."""
    text = comparable(value)
    return (
        _VERDICTS.get(text)
        if text in _UNKNOWN or text in _VERDICTS
        else cells.boolean(as_text(value).strip())
    )


@dataclass(frozen=True, slots=True)
class Condition:
    key: str
    value: str
    equal: bool

    def holds(self, row: Any) -> bool:
        """A list, as of tags, equals each of its items."""
        found = None if (found := lookup(row, self.key)) is ABSENT else found
        values = [found, *found] if isinstance(found, list) else [found]
        return (comparable(self.value) in map(comparable, values)) == self.equal


@dataclass(frozen=True)
class Mapping:
    """A field that is not in `keys` is read from the key of its own name, if there is one."""

    keys: dict[str, str] = field(default_factory=dict)
    conditions: Sequence[Condition] = ()

    def wanted(self) -> list[str]:
        keys = [self.keys.get(name, name) for name in ("task_id", "success", "agent", "content", *self.keys)]
        return [*keys, *(piece for key in keys for piece in key.split("+"))]

    @cached_property
    def _taken(self) -> set[str]:
        used = {column_name(key) for name, key in self.keys.items() if name not in _GROUPING}
        return used.union(_ONLY_IF_MAPPED)

    def keys_of(self, name: str, row: Any) -> list[str]:
        if name not in self.keys:
            return [] if name in self._taken else [name]
        key = self.keys[name]
        if name == "records":
            return [
                f".{key}".partition(f".{EACH}")[0][1:]
                or next(iter(row if isinstance(row, dict) else ()), "0")
            ]
        return key.split("+") if "+" in key and lookup(row, key) is ABSENT else [key]

    def has(self, name: str, row: Any) -> bool:
        keys = self.keys_of(name, row)
        return bool(keys) and all(_found(row, key) is not ABSENT for key in keys)

    def value(self, name: str, row: Any) -> Any:
        """Several keys give their values joined by "/", or None if all are empty."""
        if len(keys := self.keys_of(name, row)) == 1:
            return None if (one := _found(row, keys[0])) is ABSENT or is_missing(one) else one
        found = [None if (one := _found(row, key)) is ABSENT else one for key in keys]
        if all(map(is_missing, found)):
            return None
        return "/".join(as_identifier(one) or "" for one in found)

    def identifier(self, name: str, row: Any) -> str | None:
        return None if (value := self.value(name, row)) is None else as_identifier(value)

    def flag(self, name: str, row: Any) -> bool | None:
        if (value := self.value(name, row)) is None:
            return None
        try:
            return read_outcome(value)
        except ValueError as error:
            raise DataError(f"{name} {one_line(as_text(value), 60)!r} {error}") from None

    def number(self, name: str, row: Any) -> int | None:
        """A whole number, which may follow a word: "trial_3"."""
        if not (text := as_text(self.value(name, row)).strip()):
            return None
        word = text.rstrip("0123456789")
        labelled = word != text and word[:1].isalpha() and not any(map(str.isdigit, word))
        try:
            return cells.whole_number(text[len(word) :] if labelled else text)
        except ValueError as error:
            raise DataError(f"{name} {one_line(text, 60)!r} {error}") from None

    def rest(self, names: Iterable[str], row: dict[str, Any]) -> dict[str, Any]:
        """What is left of a row without these fields."""
        present = {*self.keys, *map(column_name, row)}
        for name in filter(present.__contains__, names):
            if len(keys := self.keys_of(name, row)) == 1:
                row = _without(row, keys[0])
        return {key: value for key, value in row.items() if not is_missing(value)}

    def require(self, names: Iterable[str], rows: Iterable[Any], needed: Sequence[str] = ()) -> None:
        """Refuse a field, mapped or `needed`, whose key no row has."""
        for name in names:
            if (name in self.keys or name in needed) and not any(self.has(name, row) for row in rows):
                problem = f"{arg('map')} {name}={self.keys[name]} names no key" if name in self.keys else ""
                problem = problem or f"say which key holds the {name}, with {arg('map')} {name}=KEY"
                raise DataError(f"{problem}; the keys are: {describe_keys(islice(rows, 50))}")


def _found(row: Any, key: str) -> Any:
    """A key in double quotes is itself the value."""
    return key[1:-1] if key[:1] == key[-1:] == '"' else lookup(row, key)


def as_identifier(value: Any) -> str | None:
    return cells.identifier((as_id(value) or "").strip()) or None


def _without(row: dict[str, Any], key: str) -> dict[str, Any]:
    if (name := own_key(row, key)) is not None:
        return {other: value for other, value in row.items() if other != name}
    first, _, rest = key.partition(".")
    if rest and (name := own_key(row, first)) is not None and isinstance(row[name], dict):
        return row | {name: _without(row[name], rest) or None}
    return row


def parse_mapping(maps: Iterable[str], conditions: Iterable[str] = ()) -> Mapping:
    keys: dict[str, str] = {}
    for text in maps:
        name, _, key = text.partition("=")
        name = column_name(name)
        if name not in FIELDS or not key.strip():
            raise UsageError(
                f"{arg('map')} {text}: write FIELD=KEY, where FIELD is one of {', '.join(FIELDS)}"
            )
        if name in keys:
            raise UsageError(f"{arg('map')} {name} is given twice; to join keys, write {name}=a+b")
        keys[name] = key.strip()
    parsed = []
    for text in conditions:
        key, sign, value = text.partition("=")
        if not (sign and key.removesuffix("!").strip()):
            raise UsageError(f"{arg('where')} {text}: write KEY=VALUE or KEY!=VALUE")
        parsed.append(Condition(key.removesuffix("!").strip(), value, not key.endswith("!")))
    return Mapping(keys, parsed)
