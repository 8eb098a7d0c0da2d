"""Progress, agreement and modes as charts whose rows open. Each is worked out in the background."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from rich.text import Text

from annotator.model.errors import AnnotatorError
from annotator.model.text import one_line
from annotator.queries.disagreements import DisputeCase
from annotator.reports.render.terminal import renderables
from annotator.reports.render.wording import within
from annotator.tui.shell import View
from annotator.tui.toolkit.command import Command
from annotator.tui.toolkit.lines import fitted, wrapped
from annotator.tui.toolkit.rows import ROW_COMMANDS, Rows
from annotator.tui.toolkit.theme import BOLD, REVERSE, Theme
from annotator.tui.views.adjudicate import AdjudicateView
from annotator.tui.views.results import Finder
from annotator.workflows.labelling.adjudication import cases_within
from annotator.workflows.labelling.jobs import Job

if TYPE_CHECKING:
    from annotator.reports.dashboard import Chart, Row

_BLIND = {"status": "Progress", "stats": "Your tags"}
_OPEN = {"status": "Progress", "agree": "Agreement", "stats": "What went wrong"}
_LONGEST_BAR = 60


class DashboardView(View):
    """A `blind` dashboard, the one that opens while labelling, shows nothing of other people's labels."""

    rows: "Rows[Row]"
    COMMANDS = (
        Command("dashboard.next", "tab right ]", "Next report", lambda view: view.turn(1), "next"),
        Command("dashboard.previous", "shift+tab left [", "Previous report", lambda view: view.turn(-1)),
        Command(
            "dashboard.open",
            "enter",
            "Open this row's cases or disagreements",
            lambda view: view.open(),
            "open",
        ),
        Command("dashboard.whole", "f", "Read the full report", lambda view: view.read(), "full report"),
        Command("dashboard.refresh", "r", "Read the study again", lambda view: view.resumed(), "refresh"),
        Command("dashboard.back", "escape D", "Go back", lambda view: view.shell.close(), "back"),
        *ROW_COMMANDS,
    )

    def __init__(
        self, finder: Finder, *, blind: bool, collection: str | None = None, where: Sequence[str] = ()
    ) -> None:
        self.rows = Rows(finder.shell, finder.shell.view_size, self._line, self._detail)
        super().__init__(finder.shell, self.rows)
        self._finder, self._blind, self._collection, self._where = finder, blind, collection, where
        self._tabs = dict(_BLIND if blind else _OPEN)
        if within(collection, where):
            # Progress is that of the whole study.
            del self._tabs["status"]
        self._jobs: dict[str, Job[Chart]] = {}
        self._tab, self._heading = next(iter(self._tabs)), ""
        self._widths = [0, 0, 0]
        #: Whether the rows are still to come. After a refresh, the old ones stay until then.
        self.working = True
        self.turn(0)

    def _start(self, tab: str) -> "Job[Chart]":
        def work(db: Any) -> "Chart":
            # The statistics are slow to load, so that is part of the job.
            from annotator.reports.dashboard import chart

            return chart(db, tab, self.session.annotator, self._collection, self._where, blind=self._blind)

        job = Job(self.session, "Working it out", work)
        job.add_done_callback(lambda _: self.shell.call_later(self.shell.redraw))
        return job

    def turn(self, direction: int) -> None:
        tabs = list(self._tabs)
        tab = tabs[(tabs.index(self._tab) + direction) % len(tabs)]
        self.session.caught_up()
        if tab not in self._jobs or self._jobs[tab].cancelled():
            self._jobs[tab] = self._start(tab)
        if tab != self._tab:
            # One that has not begun would only hold up the next.
            self.leaving()
            self.rows.items, self.rows.cursor, self.rows.lead, self._heading = (), 0, "", ""
        self._tab, self.working, self.rows.empty = tab, True, "Working it out…"
        self.changed()

    def leaving(self) -> None:
        if job := self._jobs.get(self._tab):
            job.cancel()

    def resumed(self) -> None:
        def refresh() -> None:
            self.leaving()
            self._jobs.clear()
            self.turn(0)

        self.shell.then(refresh)

    def _fill(self) -> None:
        if not (self.working and (job := self._jobs.get(self._tab)) and job.done() and not job.cancelled()):
            return
        self.working, before = False, self.rows.current
        try:
            answer, self._heading, rows, self.rows.empty, _ = job.result()
        except AnnotatorError as error:
            answer, self._heading, rows, self.rows.empty = "", "", [], f"Nothing to show: {error}"
        self.rows.lead, self.rows.items = one_line(answer, 400), rows
        self.rows.cursor = next((at for at, row in enumerate(rows) if before and row.name == before.name), 0)
        cells = ((one_line(row.name), row.figure, row.tally) for row in rows)
        self._widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def changed(self) -> None:
        self._fill()
        place = f"{self.rows.cursor + 1} of {len(self.rows.items):,}" if self.rows.items else ""
        self.rows.entitle(self._heading, place)
        self.rows.refresh()

    def open(self) -> None:
        if self._tab == "status":
            self.read()
            return
        if not self.rows.items:
            self.shell.result_of(self._jobs[self._tab])
            self._fill()
        if (row := self.rows.current) is None:
            self.shell.stay("There is nothing to open")
        elif self._tab == "stats":
            self._finder.find(replace(row.sought, agreed=not self._blind), own_only=self._blind)
        else:
            self._adjudicate(row.sought.mode)

    def _adjudicate(self, mode: str | None) -> None:
        def show(found: tuple[list[DisputeCase], int]) -> None:
            if found[0]:
                self.shell.open(AdjudicateView(self.shell, found[0]))
            else:
                self.shell.stay(
                    "They are held back, as you are still labelling" if found[1] else "Nobody disagrees"
                )

        # They are read afresh, as a colleague may have ruled since the chart was made.
        asked = self.session.annotator, self._collection, self._where, mode
        finding = Job(self.session, "Finding the disagreements", lambda db: cases_within(db, *asked))
        self.shell.after(finding, show)

    def read(self) -> None:
        measured, title = self.shell.result_of(self._jobs[self._tab]).report, self._tabs[self._tab]
        self.shell.after(
            Job(self.session, "Writing the report", lambda db: measured.document()),
            lambda document: self.shell.read(title, lambda width, theme: renderables(document, width)),
        )

    def _line(self, row: "Row", width: int) -> Text:
        theme, (name, figure, tally) = self.shell.styling, self._widths
        figures = f" {row.figure:>{figure}}  {row.tally:>{tally}} "
        name = min(name, (width - len(figures)) * 2 // 3)
        room = min(width - len(figures) - name - 2, _LONGEST_BAR)
        filled = ceil(room * max(row.length or 0, 0))
        rest = (" " if row.length is None else "·") * (room - filled)
        title = fitted(Text(one_line(row.name)), name)
        return Text.assemble(title, "  ", ("■" * filled, theme.accent), (rest, theme.dim), figures)

    def _detail(self, row: "Row", width: int) -> list[Text]:
        mode = self.catalog.modes.get(row.sought.mode or "")
        return [
            Text(one_line(row.name), BOLD),
            *wrapped("\n".join(map(one_line, row.facts)), width),
            *wrapped(mode.definition if mode else "", width, self.shell.styling.dim),
        ]

    def title_line(self, theme: Theme) -> Text:
        narrowing = f" · {one_line(chosen)}" if (chosen := within(self._collection, self._where)) else ""
        return Text.assemble(("Dashboard", BOLD), (f" · {self.session.db.path.name}", theme.dim), narrowing)

    def context_lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        tabs = [
            (f"[{title}]", theme.accent + REVERSE) if tab == self._tab else (f" {title} ", theme.dim)
            for tab, title in self._tabs.items()
        ]
        return [Text.assemble(*tabs, ("  working…" * self.working, theme.warn))]
