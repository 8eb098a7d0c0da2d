"""Keeping the rows of outcome tables apart, and saying when they repeat each other or the study's runs."""

from collections import Counter, defaultdict

from annotator.importers.items import RunItem
from annotator.model.identity import stable_id
from annotator.model.text import counted
from annotator.model.traces.trace import Run
from annotator.store.database import Database
from annotator.store.traces.runs import collection_sizes, load_runs


class TracelessRuns:
    """The runs without traces of one import. `db` is the study as it was before, if there is one."""

    def __init__(self, db: Database | None) -> None:
        self._db = db
        self._unread = set(collection_sizes(db)) if db else set()
        self._ids: set[str] = set()
        self._attempts: set[tuple[str, str | None, int | None]] = set()
        self._copies: Counter[str] = Counter()
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def _remember(self, run: Run) -> None:
        self._ids.add(run.id)
        self._attempts.add((run.collection, run.task_id, run.repeat))

    def identify(self, item: RunItem) -> bool:
        """Give the run its id, and say whether it is new."""
        run = item.run
        run.id = stable_id("run", run.collection, None, *item.key)
        if item.is_row:
            self._copies[run.id] += 1
            run.id = stable_id(run.id, self._copies[run.id])
        if self._db and run.collection in self._unread:
            self._unread.remove(run.collection)
            for stored in load_runs(self._db, run.collection):
                self._remember(stored)
        new = run.id not in self._ids
        if item.is_row:
            counts = self._counts[item.path]
            counts["new"] += new
            counts["repeated"] += new and (run.collection, run.task_id, run.repeat) in self._attempts
            counts["matched"] += not new and run.repeat is None
        self._remember(run)
        return new

    def warnings(self) -> list[str]:
        found = []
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
