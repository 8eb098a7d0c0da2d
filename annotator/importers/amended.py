"""A task id, repeat or outcome, given by `--map` to the traces of any format."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from annotator.importers.contract import Format, detect
from annotator.importers.files.source import Source
from annotator.importers.items import Broken, Item, Notice, RunItem, TraceItem
from annotator.importers.joining import Joining
from annotator.importers.mapped.reading import has_own_steps, mapped_format
from annotator.importers.registry import detect_any
from annotator.importers.tables.mapping import Mapping
from annotator.importers.tables.rows import ABSENT, describe_keys, lookup, sample_rows
from annotator.importers.values import dig
from annotator.model.errors import DataError, arg
from annotator.model.text import counted

_FACTS = {"task_id": Mapping.identifier, "repeat": Mapping.number, "success": Mapping.flag}
#: How many traces may lack a key before it is taken for a slip.
_MOST_WAITING = 1000


def gives_only_facts(mapping: Mapping) -> bool:
    return mapping.keys.keys() <= _FACTS.keys()


def _record_finder(source: Source) -> Callable[[TraceItem], Any]:
    """Finds a trace's own record, for a key that its format has used up. Traces must come in order."""
    records = Source(source.tree, source.name).records() if source.sample else iter(())
    record = None

    def find(item: TraceItem) -> Any:
        nonlocal record
        while record is None or (record.line, record.index) < (item.line or 0, item.index or 0):
            if (record := next(records, None)) is None:
                return None
        return (
            record.value if record.index == (item.index or 0) and item.line in (None, record.line) else None
        )

    return find


def _places(item: TraceItem | RunItem, record_of: Callable[[TraceItem], Any]) -> Iterator[Any]:
    metadata = item.trace.metadata if isinstance(item, TraceItem) else item.run.metadata
    yield from (metadata, metadata.get("attributes"), metadata.get("metadata"))
    if isinstance(item, TraceItem):
        record = record_of(item)
        yield from (record, dig(record, "metadata"))
        yield from (step.metadata for step in reversed(item.trace.steps))


def _amend(mapping: Mapping, item: TraceItem | RunItem, record_of: Callable[[TraceItem], Any]) -> list[str]:
    """Returns the fields whose keys it has."""
    target, found = item.trace if isinstance(item, TraceItem) else item.run, {}
    for name in mapping.keys:
        if place := next((one for one in _places(item, record_of) if mapping.has(name, one)), None):
            found[name] = _FACTS[name](mapping, name, place)
            setattr(target, name, found[name])
    target.metadata = mapping.rest(found, target.metadata)
    return list(found)


def _amended(
    mapping: Mapping, items: Iterable[Item], record_of: Callable[[TraceItem], Any] = lambda _: None
) -> Iterator[Item]:
    """Traces wait until each key has been seen, so that a mistyped one imports nothing."""
    unseen, lacking = list(mapping.keys), 0
    waiting: list[TraceItem | RunItem] = []
    for item in items:
        if not isinstance(item, TraceItem | RunItem):
            yield item
            continue
        try:
            found = _amend(mapping, item, record_of)
        except DataError as error:
            yield Broken(str(error), item.line)
            continue
        unseen, lacking = (
            [name for name in unseen if name not in found],
            lacking + (len(found) < len(mapping.keys)),
        )
        waiting.append(item)
        if not unseen:
            yield from waiting
            waiting.clear()
        elif len(waiting) > _MOST_WAITING:
            break
    if waiting:
        keys = describe_keys(_places(waiting[-1], record_of))
        raise DataError(
            f"{arg('map')} {unseen[0]}={mapping.keys[unseen[0]]} names no key; the keys are: {keys}"
        )
    if lacking:
        yield Notice(f"a key that {arg('map')} names is missing from {counted(lacking, 'trace')}")


def amended_format(mapping: Mapping, format: Format) -> Format:
    read = format.read
    if isinstance(read, Joining):
        return replace(
            format, read=replace(read, assemble=lambda found: _amended(mapping, read.assemble(found)))
        )
    return replace(format, read=lambda source: _amended(mapping, read(source), _record_finder(source)))


def _names_columns(mapping: Mapping, source: Source) -> bool:
    """Whether it is about the file's rows, and not only about the traces that they make."""
    keys = [condition.key for condition in mapping.conditions]
    rows = sample_rows(source, keys)
    return bool(mapping.keys) or all(any(lookup(row, key) is not ABSENT for row in rows) for key in keys)


def any_amended_format(mapping: Mapping) -> Format:
    """Each file in the format that is detected, or else as a table of these columns."""
    mapped = mapped_format(mapping)

    def choose(source: Source) -> Format | None:
        found = None if has_own_steps(source) and _names_columns(mapping, source) else detect_any(source)
        if (
            found is None
            or (found.is_table and _names_columns(mapping, source))
            or found.name == "outcome-table"
        ):
            return detect(source, [mapped])
        return amended_format(mapping, found)

    return replace(mapped, choose=choose)
