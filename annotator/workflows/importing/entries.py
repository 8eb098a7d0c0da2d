"""What an import and its preview share: the runs that paths hold, and the summary of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from annotator.importers.contract import Format
from annotator.importers.discovery import default_collection
from annotator.importers.items import Broken, DumpItem, Item, Notice, RunItem, TraceItem
from annotator.importers.pipeline import read_paths
from annotator.importers.registry import find_format, plugins
from annotator.importers.scratch import Seen
from annotator.model.errors import DataError, UsageError, arg
from annotator.model.identity import run_of
from annotator.model.text import counted, storable
from annotator.model.traces.trace import Run
from annotator.store.database import Database
from annotator.workflows.importing.conversations import Conversations
from annotator.workflows.importing.sieve import Placed, Sieve
from annotator.workflows.importing.table_rows import TracelessRuns


@dataclass(frozen=True, slots=True)
class Failure:
    path: str
    error: str


@dataclass(slots=True)
class ImportSummary:
    """`added` and `unchanged` count traces and runs without one. The other numbers count what is new."""

    added: int = 0
    unchanged: int = 0
    failed: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    collections: list[str] = field(default_factory=list)
    traces: int = 0
    steps: int = 0
    runs: int = 0
    reviews: int = 0
    #: How many traces did not meet `where`. Rows of a table are not counted.
    left_out: int = 0
    #: How many were read in each format.
    formats: dict[str, int] = field(default_factory=dict)


class ImportEntry(NamedTuple):
    """`new` is known beforehand only for a run without a trace."""

    run: Run
    item: TraceItem | RunItem
    new: bool = False


def collection_name(typed: str) -> str:
    if not typed.strip():
        raise UsageError("a collection needs a name")
    return storable(typed.strip())


def _entry(
    item: TraceItem | RunItem, chosen: str | None, default: str, traceless: TracelessRuns
) -> ImportEntry:
    if isinstance(item, RunItem):
        item.run.collection = storable(chosen or item.run.collection or default)
        return ImportEntry(item.run, item, traceless.identify(item))
    return ImportEntry(run_of(item.trace, chosen or item.collection or default), item)


def take_dump(
    dump: DumpItem,
    before: Database | None,
    study: Callable[[], Database] | None,
    collection: str | None,
    summary: ImportSummary,
) -> Mapping[str, int] | None:
    """Returns how much the dump holds, or None if it failed."""
    from annotator.workflows.importing.dumps import import_dump

    try:
        if collection is not None:
            raise DataError(f"a dump keeps its own collections, so leave out {arg('collection')}")
        done = import_dump(dump, before, study)
    except DataError as error:
        summary.failed.append(Failure(dump.path, f"{error}; none of the dump was imported"))
        return None
    held, new = (counts["traces"] + counts["bare_runs"] for counts in (done.held, done.new))
    summary.added += new
    summary.unchanged += held - new
    summary.traces += done.new["traces"]
    summary.steps += done.new["steps"]
    summary.runs += done.merge.runs
    summary.reviews += done.merge.reviews
    summary.formats["dump"] = summary.formats.get("dump", 0) + held
    summary.collections += [name for name in done.collections if name not in summary.collections]
    summary.warnings += done.warnings
    if done.merge.updated:
        summary.warnings.append(
            f"{dump.path}: it has more edits of {counted(done.merge.updated, 'review')} here"
        )
    return done.held


def read_entries(
    db: Database | None,
    paths: Sequence[Path],
    format: str | Format | None,
    collection: str | None,
    summary: ImportSummary,
    study: Path | None,
    conversations: bool = False,
    where: Sequence[str] = (),
) -> Iterator[ImportEntry | DumpItem]:
    forced = find_format(format) if isinstance(format, str) else format
    collection = None if collection is None else collection_name(collection)
    traceless, sieve = TracelessRuns(db), Sieve(where, collection)

    def entries(items: Iterable[Placed]) -> Iterator[ImportEntry | DumpItem]:
        repeated: Counter[str] = Counter()
        seen = Seen()
        for item, default in sieve.passing(items) if where else items:
            if isinstance(item, DumpItem):
                yield item
                continue
            entry = _entry(item, collection, default, traceless)
            if entry.run.collection not in summary.collections:
                summary.collections.append(entry.run.collection)
            if isinstance(item, TraceItem) and not seen.add(entry.run.id):
                repeated[item.path] += 1
            yield entry
        summary.warnings += [
            f"{where}: {counted(number, 'trace')} identical to an earlier one, and counted as the same run;"
            " to keep runs apart, give each an id or a repeat"
            for where, number in repeated.items()
        ]

    def ready(items: Iterable[Item], default: str) -> Iterator[Placed]:
        for item in items:
            if isinstance(item, Broken):
                summary.failed.append(Failure(item.path, item.error))
            elif isinstance(item, Notice):
                summary.warnings.append(str(item))
            elif not (isinstance(item, TraceItem) and turns.holds(item, collection or default)):
                yield item, default

    with closing(Conversations(join=conversations)) as turns:
        for path, items in read_paths(paths, forced, study):
            yield from entries(ready(items, storable(default_collection(path))))
        yield from entries(turns.joined())
        summary.warnings += turns.warnings()
    summary.warnings += traceless.warnings()
    summary.left_out = sieve.left_out
    summary.failed += [Failure(each.path, each.error) for each in sieve.faults()]
    if forced is None:
        summary.warnings += plugins().faults.values()


def count_in(summary: ImportSummary, format: str, steps: int, *, new: bool) -> None:
    """A run without a trace has no steps."""
    summary.formats[format] = summary.formats.get(format, 0) + 1
    summary.added += new
    summary.unchanged += not new
    if new and steps:
        summary.traces += 1
        summary.steps += steps
