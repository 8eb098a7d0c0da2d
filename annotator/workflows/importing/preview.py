"""What an import would do, with nothing written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from annotator.importers.contract import Format
from annotator.importers.items import DumpItem, RunItem, TraceItem
from annotator.model.progress import tracked
from annotator.model.text import one_line
from annotator.model.traces.trace import Run, Trace
from annotator.store.database import Database
from annotator.store.traces.runs import collections_of
from annotator.workflows.importing.entries import (
    ImportEntry,
    ImportSummary,
    count_in,
    read_entries,
    take_dump,
)
from annotator.workflows.importing.rehearsal import Rehearsal

_STEPS_PREVIEWED = 3


@dataclass(slots=True)
class FilePreview:
    """What one file holds. `runs` counts those without a trace, and `opening` shows how it starts."""

    path: str
    format: str | None = None
    traces: int = 0
    steps: int = 0
    runs: int = 0
    speakers: list[str] = field(default_factory=list)
    opening: list[str] = field(default_factory=list)

    def add(self, run: Run, trace: Trace | None) -> None:
        if trace is None:
            self.runs += 1
            if not self.traces and self.runs <= _STEPS_PREVIEWED:
                outcome = {True: "success", False: "failure", None: "unknown"}[run.success]
                repeat = "" if run.repeat is None else f", repeat {run.repeat}"
                self.opening.append(one_line(f"{run.task_id}{repeat}: {outcome}", 100))
            return
        if not self.traces:
            steps = enumerate(trace.steps[:_STEPS_PREVIEWED])
            self.opening = [one_line(f"{at} {step.agent}: {step.content}", 100) for at, step in steps]
        self.traces += 1
        self.steps += len(trace.steps)
        self.speakers = list(dict.fromkeys([*self.speakers, *(step.agent for step in trace.steps)]))


@dataclass(slots=True)
class Preview(ImportSummary):
    files: list[FilePreview] = field(default_factory=list)


def _preview_entry(
    db: Database | None, entry: ImportEntry, homes: dict[str, set[str]], summary: Preview
) -> None:
    """`homes` has the collections that each trace met so far would be in."""
    run, item, new = entry
    if not summary.files or summary.files[-1].path != item.path:
        summary.files.append(FilePreview(item.path, item.format))
    summary.files[-1].add(run, item.trace if isinstance(item, TraceItem) else None)
    if isinstance(item, RunItem):
        count_in(summary, item.format, 0, new=new)
        summary.runs += new
        return
    if item.trace.id not in homes:
        homes[item.trace.id] = set(collections_of(db, item.trace.id) if db else ())
    known = homes[item.trace.id]
    count_in(summary, item.format, len(item.trace.steps), new=not known)
    summary.reviews += 0 if known else len(item.reviews)
    summary.runs += run.collection not in known
    known.add(run.collection)


def preview_paths(
    db: Database | None,
    paths: Sequence[Path],
    *,
    format: str | Format | None = None,
    collection: str | None = None,
    conversations: bool = False,
    where: Sequence[str] = (),
) -> Preview:
    """What `import_paths` would do, with nothing written."""
    summary = Preview()
    homes: dict[str, set[str]] = {}
    file = db.path if db else None
    entries = read_entries(db, paths, format, collection, summary, file, conversations, where)
    with Rehearsal(db) as rehearsal:
        for entry in tracked(entries, "Reading runs"):
            if isinstance(entry, DumpItem):
                if held := take_dump(entry, db, None, collection, summary):
                    counts = (held["traces"], held["steps"], held["bare_runs"])
                    summary.files.append(FilePreview(entry.path, "dump", *counts))
            else:
                runs = summary.runs
                _preview_entry(db, entry, homes, summary)
                if summary.runs > runs and isinstance(entry.item, TraceItem):
                    rehearsal.add(entry.item.trace, entry.run.collection)
        summary.warnings += dict.fromkeys(rehearsal.warnings())
    return summary
