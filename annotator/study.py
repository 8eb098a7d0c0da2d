"""The public Python API. Each method gives what its command prints with --json.

What is slow to import is imported by the method that needs it.
"""

import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from annotator.model.errors import UsageError
from annotator.model.text import to_json
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.native import summary_json, to_native
from annotator.store.database import Database
from annotator.store.traces.listing import find_trace, iter_traces
from annotator.store.traces.runs import require_collection
from annotator.store.traces.traces import load_trace

_Path = str | PathLike[str]
_Json = dict[str, Any]


def _plain(value: Any) -> _Json:
    """Lists for tuples and None for NaN, exactly as a reader of the command's output would get."""
    plain: _Json = json.loads(to_json(value))
    return plain


def _several(names: Sequence[str] | str) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class Study:
    """A study file, for use on one thread. Use it as a context manager, or call `close`."""

    def __init__(self, path: _Path, *, create: bool = False) -> None:
        self._db = Database(Path(path), create=create)

    def import_traces(self, *paths: _Path, format: str | None = None, collection: str | None = None) -> _Json:
        """`annotator import`. What cannot be read is listed under "failed", not raised."""
        from annotator.workflows.importing.ingest import import_paths

        files = [Path(path) for path in paths]
        return _plain(asdict(import_paths(self._db, files, format=format, collection=collection)))

    def import_labels(
        self, path: _Path, *, kind: Literal["human", "model"] = "human", listed_steps_only: bool = False
    ) -> _Json:
        """`annotator labels import`: the whole file or none of it. Its warnings are Python warnings."""
        from annotator.workflows.importing.label_files import import_labels

        if kind not in ("human", "model"):
            raise UsageError(f"kind is 'human' or 'model', not {kind!r}")
        said: list[str] = []
        summary = import_labels(
            self._db, Path(path), kind=kind, listed_steps_only=listed_steps_only, warn=said.append
        )
        for message in said:
            warnings.warn(message, stacklevel=2)
        return _plain(asdict(summary))

    def traces(self, *, collection: str | None = None, search: str | None = None) -> Iterator[_Json]:
        """`annotator traces`, read a page at a time."""
        if collection is not None:
            require_collection(self._db, collection)
        return map(summary_json, iter_traces(self._db, TraceFilter(collection=collection, text=search)))

    def trace(self, reference: str) -> _Json:
        """`annotator show`. Give an id, a unique id prefix, a unique name or `collection/name`."""
        return _plain(to_native(load_trace(self._db, find_trace(self._db, reference).id)))

    def labels(self, *, annotator: str | None = None, trace: str | None = None) -> Iterator[_Json]:
        """`annotator labels list`, drafts included."""
        from annotator.reports.listings.label_rows import label_rows

        trace_id = None if trace is None else find_trace(self._db, trace).id
        return map(_plain, label_rows(self._db, annotator=annotator, trace=trace_id))

    def agreement(
        self, *, annotators: Sequence[str] = (), collection: str | None = None, round: str | None = None
    ) -> _Json:
        """`annotator agree`."""
        from annotator.reports.agreement import measure_agreement

        names = _several(annotators) or None
        return _plain(
            measure_agreement(self._db, annotators=names, collection=collection, round=round).as_json()
        )

    def stats(self, *, annotators: Sequence[str] = (), collection: str | None = None) -> _Json:
        """`annotator stats`."""
        from annotator.reports.prevalence import measure_prevalence

        names = _several(annotators) or None
        return _plain(measure_prevalence(self._db, annotators=names, collection=collection).as_json())

    def compare(self, baseline: str, treatment: str, *, by: Sequence[str] = ()) -> _Json:
        """`annotator compare`, on two collections."""
        from annotator.reports.comparison.measure import compare_collections
        from annotator.reports.comparison.result import comparisons_json

        return _plain(comparisons_json(compare_collections(self._db, baseline, [treatment], by=_several(by))))

    def reliability(self, collection: str) -> _Json:
        """`annotator reliability`."""
        from annotator.reports.reliability.measure import measure_reliability

        return _plain(measure_reliability(self._db, collection).as_json())

    def export(
        self,
        recipe: _Path,
        out: _Path,
        *,
        annotators: Sequence[str] = (),
        include_models: bool = False,
        collection: str | None = None,
    ) -> _Json:
        """`annotator export`. The recipe is a bundled name, or the path of your own."""
        from annotator.export import export_dataset
        from annotator.export.interchange import INTERCHANGE

        whose: _Json = {
            "annotators": _several(annotators),
            "include_models": include_models,
            "collection": collection,
        }
        if recipe in INTERCHANGE:
            return _plain(INTERCHANGE[str(recipe)].write(self._db, Path(out), **whose))
        source = recipe if isinstance(recipe, str) else Path(recipe)
        return _plain(export_dataset(self._db, source, Path(out), **whose).as_json())

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
