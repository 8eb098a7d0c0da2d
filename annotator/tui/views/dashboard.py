"""The reports, inside the interface."""

from collections import Counter
from functools import partial

from rich.text import Text

from annotator.model.errors import DataError
from annotator.model.text import counted
from annotator.queries.disagreements import DisputeCase
from annotator.queries.finding.hits import Sought
from annotator.reports.registry import report
from annotator.reports.render.document import Document, Section
from annotator.reports.render.terminal import renderables
from annotator.tui.shell import View
from annotator.tui.toolkit.command import Command
from annotator.tui.toolkit.dialogs import Option
from annotator.tui.toolkit.page import Page
from annotator.tui.toolkit.theme import BOLD, REVERSE, Theme
from annotator.tui.views.adjudicate import AdjudicateView
from annotator.tui.views.results import Finder
from annotator.workflows.labelling.adjudication import cases_for

_BLIND = {"Progress": "status", "Your tags": "stats"}
_OPEN = {"Progress": "status", "Agreement": "agree", "What went wrong": "stats"}


class DashboardView(View):
    """A `blind` dashboard, the one that opens while labelling, shows nothing of other people's labels."""

    page: Page
    COMMANDS = (
        Command("dashboard.next", "tab right ]", "Next report", lambda view: view.turn(1), "next report"),
        Command("dashboard.previous", "shift+tab left [", "Previous report", lambda view: view.turn(-1)),
        Command(
            "dashboard.open",
            "enter",
            "Go to a mode's cases, or from the other reports to its disagreements",
            lambda view: view.pick_mode(),
            "open a mode",
        ),
        Command("dashboard.refresh", "r", "Read the study again", lambda view: view.resumed(), "refresh"),
        Command("dashboard.back", "escape D", "Go back", lambda view: view.shell.close(), "back"),
        Command("move.down", "j down", "Scroll down", lambda view: view.page.move(1)),
        Command("move.up", "k up", "Scroll up", lambda view: view.page.move(-1)),
        Command("move.page-down", "space pagedown", "Next page", lambda view: view.page.move(pages=1)),
        Command("move.page-up", "backspace pageup", "Previous page", lambda view: view.page.move(pages=-1)),
    )

    def __init__(self, finder: Finder, *, blind: bool) -> None:
        self.page = Page()
        super().__init__(finder.shell, self.page)
        self._finder, self._blind = finder, blind
        self._tabs = _BLIND if blind else _OPEN
        self._documents: dict[int, Document] = {}
        self._tab = 0
        self.turn(0)

    def _measure(self, title: str, name: str) -> Document:
        scope = {"annotators": [self.session.annotator]} if self._blind and name == "stats" else {}
        layout = {"width": self.shell.size.width - 5} if name == "agree" else {}
        try:
            return report(name, self.session.caught_up(), **scope).document(**layout)
        except DataError as error:
            return Document(title, [Section([f"Nothing to show yet: {error}"])])

    def turn(self, direction: int) -> None:
        tab = (self._tab + direction) % len(self._tabs)
        if tab not in self._documents:
            self._documents[tab] = self._measure(*list(self._tabs.items())[tab])
        self._tab = tab
        self.page.show(partial(renderables, self._documents[tab]))

    def resumed(self) -> None:
        self._documents.clear()
        self.shell.then(partial(self.turn, 0))

    def pick_mode(self) -> None:
        if list(self._tabs.values())[self._tab] == "stats":
            if modes := self._finder.own_modes() if self._blind else self._agreed_modes():
                self.shell.pick("Cases, commonest mode first", modes)
            else:
                self.shell.stay("There are no cases to go to")
        elif self._blind:
            self.shell.say("Disagreements would give away others' labels; `annotator dashboard` has them")
        else:
            self._pick_disagreements()

    def _agreed_modes(self) -> list[Option]:
        shares = report("stats", self.session.caught_up()).result.modes
        # A tie counts as half a trace in the report, and is no case.
        counts = Counter(
            {mode: round(share.count - share.ties / 2) + share.late for mode, share in shares.items()}
        )
        find = partial(self._finder.find, own_only=False)
        return [
            Option(
                self.catalog.title(mode),
                partial(find, Sought(mode=mode, agreed=True)),
                counted(count, "trace"),
            )
            for mode, count in (+counts).most_common()
        ]

    def _pick_disagreements(self) -> None:
        cases, _ = cases_for(self.session)
        if not cases:
            self.shell.stay("There are no disagreements to go to")
            return
        result, ranked = report("agree", self.session.db).result, []
        for mode in {mode for case in cases for mode in case.disagreement.modes} & result.step.keys():
            own = [case for case in cases if mode in case.disagreement.modes]
            alphas = (result.step[mode].alpha, result.trace[mode].alpha)
            alpha = next((value for value in alphas if value is not None), None)
            facts = "" if alpha is None else f" · alpha {alpha:.2f}"
            option = self._option(self.catalog.title(mode), own, facts)
            ranked.append((2 if alpha is None else alpha, mode, option))
        options = [option for *_, option in sorted(ranked)]
        self.shell.pick("Disagreements, weakest mode first", [*options, self._option("Everything", cases)])

    def _option(self, name: str, cases: list[DisputeCase], facts: str = "") -> Option:
        state = f"{sum(not case.settled_by for case in cases)} open{facts}"
        return Option(name, lambda: self.shell.open(AdjudicateView(self.shell, cases)), state)

    def title_line(self, theme: Theme) -> Text:
        return Text.assemble(("Dashboard", BOLD), (f" · {self.session.db.path.name}", theme.dim))

    def context_lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        styles = [theme.accent + REVERSE if tab == self._tab else theme.dim for tab in range(len(self._tabs))]
        return [Text.assemble(*zip((f" {name} " for name in self._tabs), styles, strict=True))]
