"""Keeping the rows of outcome tables apart, and saying when they repeat each other or the study's runs."""

import shlex
from collections import Counter, defaultdict
from functools import cached_property

from annotator.importers.items import RunItem
from annotator.importers.scratch import Seen
from annotator.importers.tables.rows import trace_column
from annotator.model.errors import arg
from annotator.model.identity import bare_run_id, stable_id
from annotator.model.text import counted
from annotator.model.traces.trace import Run
from annotator.store.database import Database
from annotator.store.traces.runs import collection_sizes, load_runs, tasks_without_outcome


class TracelessRuns:
    """The runs without traces of one import. `db` is the study as it was before, if there is one."""

    def __init__(self, db: Database | None) -> None:
        self._db = db
        self._unread = set(collection_sizes(db)) if db else set()
        self._stored: set[str] = set()
        self._keys, self._attempts = Seen(), Seen()
        self._further_copies: Counter[str] = Counter()
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        #: The tables that seem to be about the study's traces, with the collections that they went to.
        self._attachable: dict[str, str] = {}

    @cached_property
    def _unmeasured(self) -> set[str]:
        return tasks_without_outcome(self._db) if self._db else set()

    def _is_first_attempt(self, run: Run) -> bool:
        return self._attempts.add(f"{run.collection!r} {run.task_id!r} {run.repeat}")

    def identify(self, item: RunItem) -> bool:
        """Give the run its id, and say whether it is new."""
        run = item.run
        if self._db and run.collection in self._unread:
            self._unread.remove(run.collection)
            for stored in load_runs(self._db, run.collection):
                self._stored.add(stored.id)
                self._is_first_attempt(stored)
        run.id = key = bare_run_id(run.collection, *item.key)
        first_copy, first_attempt = self._keys.add(key), self._is_first_attempt(run)
        if not item.is_row:
            return first_copy and key not in self._stored
        if not first_copy:
            self._further_copies[key] += 1
        run.id = stable_id(key, 1 + self._further_copies.get(key, 0))
        new = run.id not in self._stored
        is_first, counts = item.path not in self._counts, self._counts[item.path]
        counts["new"] += new
        counts["repeated"] += new and not first_attempt
        counts["matched"] += not new and run.repeat is None
        if run.task_id in self._unmeasured or (is_first and trace_column([run.metadata])):
            self._attachable.setdefault(item.path, run.collection)
        return new

    def warnings(self) -> list[str]:
        found = [
            f"{path}: its rows become runs of their own. If they are the outcomes of the study's traces, use"
            f" {arg('attach')} instead; `annotator remove --collection {shlex.quote(name)}` takes them back,"
            " with any traces in it until those are imported again"
            for path, name in self._attachable.items()
        ]
        for path, counts in self._counts.items():
            if counts["repeated"]:
                rows = counted(counts["repeated"], "row")
                found.append(
                    f"{path}: {rows} with the task and repeat of another run in the collection;"
                    " each was kept as a run of its own"
                )
            if counts["matched"] and counts["new"]:
                rows = counted(counts["matched"], "row")
                found.append(
                    f"{path}: {rows} equal to runs already in the collection, and not added again;"
                    " if they are new attempts, give them a repeat column"
                )
        return found
