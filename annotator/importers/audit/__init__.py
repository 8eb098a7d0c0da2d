"""Checking a reading against its file, so that nothing vanishes or shows twice unannounced.

Text and calls are compared in the first 8 MB of JSON of each format, and in the first five records of a
larger JSON Lines file. The other checks cover the first 500 traces, one in 50 after that, and each trace with
new metadata keys.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from annotator.importers.audit.doubts import Doubt, foresight, repeats, unplaced
from annotator.importers.audit.shown import Shown
from annotator.importers.audit.sightings import Sighting, sightings
from annotator.importers.contract import MALFORMED, Format
from annotator.importers.files.source import SAMPLE_RECORDS, UNREADABLE, Source
from annotator.importers.items import Broken, Item, Notice, TraceItem
from annotator.model.text import one_line
from annotator.model.traces.trace import Trace

#: How many bytes of each format are compared with their steps, in one import.
COMPARED_BYTES = 8_000_000
#: Past so many traces, only one in `_ONE_IN` is examined, and any with keys not met before.
EXAMINED, _ONE_IN = 500, 50
# About what text shrinks by when it is compressed.
_PACKING, _PLAIN = 8, (".json", ".jsonl", ".ndjson")


class Audit:
    """One for each import. Each kind of doubt is told once, where it was first met."""

    def __init__(self) -> None:
        self._compared: Counter[str] = Counter()
        self._found: dict[str, list[Sighting]] = {}
        #: The files of which only the first records are compared.
        self._sampled: set[str] = set()
        self._traces: dict[str, list[Trace]] = defaultdict(list)
        self._set_aside: list[object] = []
        self._broken: set[str] = set()
        self._count = 0
        self._shapes: set[object] = set()
        self._doubts: dict[str, Notice] = {}
        self._cases: Counter[str] = Counter()

    def look_into(self, source: Source, format: Format) -> None:
        """Note what a file holds, before it is read. Any fault in it is the reader's to report."""
        room = COMPARED_BYTES - self._compared[format.name]
        if room <= 0 or format.is_table:
            return
        with suppress(*UNREADABLE, *MALFORMED):
            size = source.tree.size(source.name) * (1 if source.name.lower().endswith(_PLAIN) else _PACKING)
            if size > room:
                self._sampled.add(source.path)
                size, values = COMPARED_BYTES // 8, source.sample if source.head.count("\n{") > 1 else []
            else:
                values = [record.value for record in source.records()] if source.sample else []
            self._compared[format.name] += size
            if found := list(dict.fromkeys(sightings(values))):
                self._found[source.path] = found

    def watch(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if isinstance(item, TraceItem):
                self._examine(item)
            elif isinstance(item, Broken):
                self._broken.add(item.path)
            yield item

    def findings(self) -> Iterator[Item]:
        """Asked for last, since the spans in one file may show in another's trace."""
        shown = Shown(list(chain(*self._traces.values())), self._set_aside)
        for path, found in self._found.items():
            if self._traces[path]:
                self._note(shown.lost(found, unread_too=path not in self._broken), path, None)
        for kind, notice in self._doubts.items():
            more = self._cases[kind] - 1
            yield replace(notice, message=notice.message + (f" (and {more:,} more like it)" if more else ""))

    def _examine(self, item: TraceItem) -> None:
        trace = item.trace
        if item.path in self._sampled and item.index is None:
            # Its traces do not follow its records, so the first of one say nothing of the first of the other.
            self._found.pop(item.path, None)
        if item.path in self._found and not (
            item.path in self._sampled and (item.index or 0) >= SAMPLE_RECORDS
        ):
            self._traces[item.path].append(trace)
            self._set_aside += item.set_aside
        self._count += 1
        shape = (trace.format, trace.success is None, *trace.metadata)
        if self._count <= EXAMINED or self._count % _ONE_IN == 0 or shape not in self._shapes:
            if len(self._shapes) < EXAMINED:
                self._shapes.add(shape)
            doubts = chain(unplaced(trace), repeats(trace.steps), foresight(trace.steps))
            self._note(
                ((kind, f"{one_line(trace.name, 80)}: {words}") for kind, words in doubts),
                item.path,
                item.line,
            )

    def _note(self, doubts: Iterable[Doubt], path: str, line: int | None) -> None:
        for kind, words in dict(reversed(list(doubts))).items():
            self._doubts.setdefault(kind, Notice(words, line, path))
            self._cases[kind] += 1
