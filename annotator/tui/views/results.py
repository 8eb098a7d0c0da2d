"""Steps found across the study, as a list over the view that asked, and each in its trace over the list."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial

from rich.text import Text

from annotator.model.errors import StudyError
from annotator.model.text import counted, one_line
from annotator.queries.finding.hits import Found, Hit, Sought
from annotator.tui.marks import chips, label_mark
from annotator.tui.shell import Shell, View
from annotator.tui.toolkit.command import Command
from annotator.tui.toolkit.dialogs import Option
from annotator.tui.toolkit.lines import fitted, joined, spread, tail_of, wrapped
from annotator.tui.toolkit.rows import ROW_COMMANDS, Rows
from annotator.tui.toolkit.theme import BOLD, Theme
from annotator.workflows.labelling.examples import own_work
from annotator.workflows.labelling.searching import Search, text_at

_DETAIL_CHARACTERS = 4000


@dataclass(frozen=True, slots=True)
class Finder:
    """`hit_view` makes the view in which the list's hits are read and tagged."""

    shell: Shell
    hit_view: Callable[["ResultsView"], View]

    def find(self, sought: Sought, *, own_only: bool = True) -> None:
        search = Search(self.shell.session, sought, own_only=own_only)
        self.shell.after(search, lambda found: self.shell.open(ResultsView(self, sought, found)))

    def _own_modes(self) -> list[Option]:
        work, catalog = own_work(self.shell.session), self.shell.session.catalog
        counts = {mode: sum(1 for _ in work.tags(mode)) for mode in catalog.modes}
        return [
            Option(catalog.title(mode), partial(self.find, Sought(mode=mode)), counted(count, "tag"))
            for mode, count in sorted(counts.items(), key=lambda pair: -pair[1])
            if count
        ]

    def ask(self) -> None:
        def offer(text: str) -> list[Option]:
            def in_steps(regex: bool) -> None:
                self.find(Sought(text, regex)) if text else self.shell.stay("Type what to find")

            return [
                Option("Steps with this text", partial(in_steps, False)),
                Option("Steps that match this pattern", partial(in_steps, True)),
                Option(
                    "Your notes" + " with this text" * bool(text),
                    partial(self.find, Sought(text, notes=True)),
                ),
            ]

        self.shell.pick("Find across the study", self._own_modes(), offer)


class ResultsView(View):
    rows: Rows[Hit]
    finder: Finder
    COMMANDS = (
        Command("results.open", "enter", "Open the trace on this step", lambda view: view.open_hit(), "open"),
        Command("results.find", "F", "Find something else", lambda view: view.finder.ask(), "find"),
        Command(
            "results.back",
            "escape",
            "Back to where the search began",
            lambda view: view.shell.close(),
            "back",
        ),
        *ROW_COMMANDS,
    )

    def __init__(self, finder: Finder, sought: Sought, found: Found) -> None:
        shell, self._work = finder.shell, own_work(finder.shell.session)
        self.rows = Rows(shell, shell.view_size, self._line, self._detail)
        super().__init__(shell, self.rows)
        self.finder, self._sought, self._found = finder, sought, found
        self.rows.items, self.rows.empty = found.hits, "Nothing was found; F finds something else"
        self._text_at = lru_cache(maxsize=8)(partial(text_at, self.session))
        self._longest_name = max((len(hit.name) for hit in found.hits), default=0)
        self._longest_agent = max((len(hit.agent or "") for hit in found.hits), default=0)

    def matched(self, hit: Hit) -> str:
        return hit.snippet[slice(*hit.match)] if hit.match else ""

    def shows_others(self, hit: Hit) -> bool:
        return self._sought.agreed or any(name != self.session.annotator for name in hit.annotators)

    def open_hit(self) -> None:
        if self.rows.current:
            self.shell.open(self.finder.hit_view(self))
        else:
            self.shell.stay("There is no step to open")

    def changed(self) -> None:
        self.rows.refresh()

    def title_line(self, theme: Theme) -> Text:
        hits = self._found.hits
        traces = counted(len({hit.trace for hit in hits}), "trace")
        count = f"{'the first ' * self._found.more}{counted(len(hits), 'hit')} in {traces}"
        return joined([Text("Found", BOLD), Text(count)], theme.dim)

    def context_lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        sought, held = self._sought, self._found.held_back
        asked = [
            sought.mode and self.catalog.title(sought.mode),
            sought.root_cause and f"root cause: {sought.root_cause}",
            sought.like and f"like step {sought.like[1]}",
            "notes" * sought.notes,
            sought.text and f"{'pattern' if sought.regex else 'text'}: {sought.text}",
        ]
        parts = [Text(f" {one_line(each, 40)} ", theme.chip) for each in asked if each]
        others = any(map(self.shows_others, self._found.hits))
        warnings = [f"{held:,} held back until you finish"] * bool(held)
        warnings += ["opening reveals others' labels"] * others
        said = Text(" · ".join(warnings), theme.warn)
        # A narrow line loses its end, and only this explains the cases that are missing.
        return [joined([said, *parts] if held else [*parts, said], theme.dim, " ")]

    def _line(self, hit: Hit, width: int) -> Text:
        theme = self.shell.styling
        name_width, agent_width = min(self._longest_name, width // 5), min(self._longest_agent, width // 8)
        own = self._work.labels_on(hit.trace, hit.step)
        tags = chips([label_mark(label, self.catalog, theme) for label in own])
        tags.truncate(width // 4, overflow="ellipsis")
        line = Text.assemble(
            fitted(Text(tail_of(hit.name, max(name_width, 2))), name_width + 1),
            (f"{'all' if hit.step is None else hit.step:>4} ", theme.dim),
            fitted(Text.assemble((one_line(hit.agent or ""), theme.accent)), agent_width),
            "  ",
        )
        snippet = Text(hit.snippet)
        if hit.match:
            snippet.stylize(theme.match, *hit.match)
            room = width - line.cell_len - tags.cell_len - 2
            if snippet[: hit.match[1]].cell_len > room and (start := hit.match[0] - room // 5) > 0:
                snippet = Text("…") + snippet[start:]
        return spread(line + snippet, tags, width)

    def _detail(self, hit: Hit, width: int) -> list[Text]:
        theme, text, match = self.shell.styling, hit.snippet, self.matched(hit)
        # The snippet will do until a busy study can be read.
        with suppress(StudyError):
            text = self._text_at(hit)
        start = max(text.find(match) - width, 0)
        body = wrapped("…" * bool(start) + " ".join(text[start:][:_DETAIL_CHARACTERS].split()), width)
        for line in body if match else ():
            line.highlight_words([match], theme.match, case_sensitive=False)
        facts = [hit.name, hit.agent, ", ".join(hit.annotators), hit.note and f"“{hit.note}”"]
        return [*wrapped(one_line(" · ".join(filter(None, facts)), 2 * width), width, theme.dim), *body]
