"""The reports, inside the interface."""

from collections.abc import Callable
from functools import partial

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult

from annotator.model.errors import DataError
from annotator.queries.disagreements import DisputeCase
from annotator.reports.render.document import Document, Section
from annotator.reports.render.terminal import renderables
from annotator.tui.marks import mode_title
from annotator.tui.shell import Shell
from annotator.tui.toolkit.entry import Item
from annotator.tui.toolkit.lines import Lines
from annotator.tui.toolkit.theme import Theme
from annotator.tui.toolkit.view import Command, View
from annotator.tui.views.adjudicate import AdjudicateView
from annotator.workflows.labelling.adjudication import cases_for


class DashboardView(View):
    """A `blind` dashboard, the one that opens while labelling, shows nothing of other people's labels."""

    DEFAULT_CSS = "DashboardView > Lines { height: 1fr; border: round $primary; padding: 0 1; }"
    COMMANDS = (
        Command("Dashboard", ("tab", "right", "]"), "Next report", lambda view: view.turn(1), "next report"),
        Command("Dashboard", ("shift+tab", "left", "["), "Previous report", lambda view: view.turn(-1)),
        Command(
            "Dashboard",
            ("enter",),
            "Go to a mode's disagreements",
            lambda view: view.pick_mode(),
            "disagreements",
        ),
        Command("Dashboard", ("r",), "Read the study again", lambda view: view.resumed(), "refresh"),
        Command("Dashboard", ("escape", "D"), "Go back", lambda view: view.shell.close(), "back"),
        Command("Move", ("j", "down"), "Scroll down", lambda view: view.move(1)),
        Command("Move", ("k", "up"), "Scroll up", lambda view: view.move(-1)),
        Command(
            "Move", (" ", "pagedown"), "Next page", lambda view: view.move(view.shell.view_size()[1] - 4)
        ),
        Command(
            "Move",
            ("backspace", "pageup"),
            "Previous page",
            lambda view: view.move(4 - view.shell.view_size()[1]),
        ),
    )

    def __init__(self, shell: Shell, *, blind: bool) -> None:
        super().__init__(shell)
        self._blind = blind
        self._reports: dict[str, Callable[[], Document]] = {"Progress": self._progress}
        if blind:
            self._reports["Your tags"] = partial(self._prevalence, [self.session.annotator])
        else:
            self._reports |= {
                "Agreement": self._agreement,
                "What went wrong": partial(self._prevalence, None),
            }
        self._documents: dict[str, Document] = {}
        self._drawn: dict[tuple[str, int], list[Text]] = {}
        self._tab = self._top = 0
        self._page = Lines(self._page_lines)
        self._page.scrolled = lambda rows: shell.perform(partial(self.move, 3 * rows))
        self.session.saver.wait(2)

    def compose(self) -> ComposeResult:
        yield self._page

    def _progress(self) -> Document:
        from annotator.reports.status.document import status_document
        from annotator.reports.status.measure import measure_status

        return status_document(measure_status(self.session.db))

    def _agreement(self) -> Document:
        from annotator.reports.agreement import measure_agreement
        from annotator.reports.agreement.document import agreement_document

        return agreement_document(measure_agreement(self.session.db))

    def _prevalence(self, annotators: list[str] | None) -> Document:
        from annotator.reports.prevalence import measure_prevalence
        from annotator.reports.prevalence.document import prevalence_document

        return prevalence_document(measure_prevalence(self.session.db, annotators=annotators))

    def turn(self, direction: int) -> None:
        self._tab, self._top = (self._tab + direction) % len(self._reports), 0

    def move(self, rows: int) -> None:
        self._top = max(self._top + rows, 0)

    def resumed(self) -> None:
        self.session.saver.wait(2)
        self._documents.clear()
        self._drawn.clear()

    def changed(self) -> None:
        self._page.update()

    def pick_mode(self) -> None:
        if self._blind:
            self.shell.say("Disagreements would give away others' labels; `annotator dashboard` has them")
            return
        from annotator.reports.agreement import measure_agreement

        result, (cases, _) = measure_agreement(self.session.db), cases_for(self.session)
        items = []
        for mode in {mode for case in cases for mode in case.disagreement.modes} & result.step.keys():
            own = [case for case in cases if mode in case.disagreement.modes]
            alphas = (result.step[mode].alpha, result.trace[mode].alpha)
            alpha = next((value for value in alphas if value is not None), None)
            facts = f"{sum(not case.settled_by for case in own)} open" + (
                "" if alpha is None else f" · alpha {alpha:.2f}"
            )
            items.append((2 if alpha is None else alpha, mode, own, facts))
        choices = [
            (mode_title(mode, self.session.catalog), own, facts)
            for _, mode, own, facts in sorted(items, key=lambda item: item[:2])
        ]
        choices += (
            [("Everything", cases, f"{sum(not case.settled_by for case in cases)} open")] if cases else []
        )
        if not choices:
            self.shell.say("There are no disagreements to go to")
            return
        self.shell.pick(
            "Disagreements, weakest mode first",
            [Item(name, partial(self._adjudicate, own), facts) for name, own, facts in choices],
        )

    def _adjudicate(self, cases: list[DisputeCase]) -> None:
        self.shell.open(AdjudicateView(self.shell, cases))

    def title_line(self, theme: Theme) -> Text:
        return Text.assemble(("Dashboard", Style(bold=True)), (f" · {self.session.db.path.name}", theme.dim))

    def context_lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        current = theme.accent + Style(reverse=True)
        tabs = [
            (f" {name} ", current if tab == self._tab else theme.dim)
            for tab, name in enumerate(self._reports)
        ]
        return [Text.assemble(*tabs)]

    def _document(self, name: str) -> Document:
        if name not in self._documents:
            try:
                self._documents[name] = self._reports[name]()
            except DataError as error:
                self._documents[name] = Document(name, [Section([f"Nothing to show yet: {error}"])])
        return self._documents[name]

    def _page_lines(self, width: int, height: int) -> list[Text]:
        name, console = list(self._reports)[self._tab], self.app.console
        if (name, width) not in self._drawn:
            options = console.options.update(width=width, height=None)
            self._drawn[name, width] = [
                Text.assemble(*((segment.text, segment.style or "") for segment in line))
                for renderable in renderables(self._document(name), width)
                for line in console.render_lines(renderable, options) or [[]]
            ]
        lines = self._drawn[name, width]
        self._top = min(self._top, max(len(lines) - height, 0))
        self._page.entitle("", "more below" if self._top + height < len(lines) else "")
        return lines[self._top : self._top + height]
