"""`import --where`, for every format that is not read as rows."""

from collections.abc import Iterable, Iterator, Sequence

from annotator.importers.items import Broken, DumpItem, RunItem, TraceItem
from annotator.importers.tables.mapping import parse_mapping
from annotator.model.errors import arg
from annotator.queries.where import Where

#: An item, and the collection for it if it names none.
Placed = tuple[TraceItem | RunItem | DumpItem, str]
_MOST_WAITING = 1000


class Sieve:
    """Runs wait until each key has been seen, so that a mistyped one imports nothing."""

    def __init__(self, conditions: Sequence[str], collection: str | None) -> None:
        self._where, self._collection = Where(parse_mapping((), conditions).conditions), collection
        self._waiting: list[Placed] = []
        self._dumps: list[str] = []
        self.left_out, self._path = 0, ""

    def _admits(self, item: TraceItem | RunItem, default: str) -> bool:
        if isinstance(item, RunItem):
            run = item.run
            return self._where.admits(
                run.metadata, run.success, self._collection or run.collection or default
            )
        trace = item.trace
        own = {name: value for name, value in (("system", trace.system), ("model", trace.model)) if value}
        collection = self._collection or item.collection or default
        return self._where.admits(trace.metadata | own, trace.success, collection)

    def passing(self, items: Iterable[Placed]) -> Iterator[Placed]:
        for item, default in items:
            if isinstance(item, DumpItem):
                self._dumps.append(item.path)
            elif item.format == "mapped":
                # Its reader has chosen among the rows.
                yield item, default
            else:
                admitted, self._path = self._admits(item, default), item.path
                self._waiting += [(item, default)] * admitted
                self.left_out += not admitted
            if not self._where.unseen or len(self._waiting) > _MOST_WAITING:
                yield from self._waiting
                self._waiting.clear()

    def faults(self) -> Iterator[Broken]:
        for path in self._dumps:
            yield Broken(f"a dump is taken whole, so leave out {arg('where')}", path=path)
        if self._path and self._where.unseen:
            yield Broken(self._where.slip(), path=self._path)
