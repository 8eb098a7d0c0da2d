"""Browsing and filtering the traces. It shows this annotator's own labels and nobody else's."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from rich.style import Style
from rich.text import Text

from annotator.model.text import counted, one_line
from annotator.model.traces.trace import TraceSummary
from annotator.tui.marks import chips, label_mark
from annotator.tui.shell import Shell, View
from annotator.tui.toolkit.command import Command
from annotator.tui.toolkit.dialogs import Option
from annotator.tui.toolkit.entry import TextEntry
from annotator.tui.toolkit.lines import Lines, fitted, joined, spread, tail_of
from annotator.tui.toolkit.theme import BOLD, Theme
from annotator.workflows.labelling.browsing import END, Browser


class ListView(View):
    DEFAULT_CSS = "ListView > Lines { height: 1fr; border: round $primary; }"
    browser: Browser
    COMMANDS = (
        Command("list.open", "enter", "Open this trace", lambda view: view.open_trace(), "open"),
        Command("list.name", "/", "Filter by name or task", lambda view: view.seek("title"), "name or task"),
        Command("list.text", "S", "Search inside every step", lambda view: view.seek("text"), "search steps"),
        Command(
            "list.filter",
            "f",
            "Filter by status, outcome, collection, metadata or your tags",
            lambda view: view.pick_filter(),
            "filter",
        ),
        Command("list.clear", "x", "Clear the filters", lambda view: view.clear(), "clear"),
        Command("list.back", "escape l", "Back to the trace", lambda view: view.shell.close(), "back"),
        Command("move.down", "j down", "Next", lambda view: view.browser.move(1)),
        Command("move.up", "k up", "Previous", lambda view: view.browser.move(-1)),
        Command("move.page-down", "space pagedown", "Next page", lambda view: view.page(1)),
        Command("move.page-up", "backspace pageup", "Previous page", lambda view: view.page(-1)),
        Command("move.first", "g home", "First", lambda view: view.browser.load(after=0)),
        Command("move.last", "G end", "Last", lambda view: view.browser.load(after=END, on=END)),
    )

    def __init__(self, shell: Shell, here: TraceSummary, go: Callable[[TraceSummary], None]) -> None:
        self._table = Lines(self._table_lines)
        super().__init__(shell, self._table)
        self._go = go
        self.browser = Browser(self.session, here, self._page_size)
        self._table.clicked = lambda column, row: shell.perform(partial(self._clicked, row - 1))
        self._table.scrolled = lambda rows: shell.perform(partial(self.browser.move, rows * 3))

    @property
    def _page_size(self) -> int:
        return max(self.shell.view_size()[1] - 3, 1)

    def page(self, direction: int) -> None:
        self.browser.move(direction * self.browser.size)

    def _clicked(self, row: int) -> None:
        if row == self.browser.cursor:
            self.open_trace()
        elif 0 <= row < len(self.browser.rows):
            self.browser.cursor = row

    def _filter(self, **changes: str | None) -> None:
        self.shell.after(self.browser.filter(**changes), self.browser.apply)

    def _toggle(self, condition: str) -> None:
        self.shell.after(self.browser.toggle(condition), self.browser.apply)

    def clear(self) -> None:
        self.shell.after(self.browser.clear(), self.browser.apply)

    def seek(self, field: str) -> None:
        title = "Name or task contains" if field == "title" else "Any step contains"
        text = getattr(self.browser.wanted, field) or ""
        self.shell.ask(TextEntry(title, lambda text: self._filter(**{field: text or None}), text))

    def pick_filter(self) -> None:
        items = []
        for field, values in self.browser.choices().items():
            for value in values:
                name = self.catalog.title(value) if field == "mode" else value
                on = getattr(self.browser.wanted, field) == value
                toggle = partial(self._filter, **{field: None if on else value})
                items.append(Option(f"{field}: {name}", toggle, on=on))
        items += [Option(each, partial(self._toggle, each), on=True) for each in self.browser.where]
        items.append(
            Option(
                "system, model or metadata…", lambda: self.shell.after(self.browser.fields(), self._pick_key)
            )
        )
        self._pick("Filter (choose one again to drop it), or type KEY=VALUE or KEY!=VALUE", items)

    def _pick(self, title: str, items: list[Option]) -> None:
        def offer(text: str) -> list[Option]:
            return [Option(f"where {text}", partial(self._toggle, text))] if "=" in text else []

        self.shell.pick(title, items, offer)

    def _pick_key(self, found: dict[str, Counter[str]]) -> None:
        def pick_value(key: str, values: Counter[str]) -> None:
            options = [
                Option(value, partial(self._toggle, f"{key}={value}"), counted(count, "trace"))
                for value, count in values.most_common()
            ]
            self.shell.pick(key, options)

        # First those that split the list into a few large parts.
        fields = sorted(found.items(), key=lambda each: (len(each[1]) < 2, len(each[1]) / each[1].total()))
        self._pick(
            "Key",
            [Option(key, partial(pick_value, key, own), counted(len(own), "value")) for key, own in fields],
        )

    def open_trace(self) -> None:
        """Open the trace, and make the filtered list the queue that ] [ and c follow."""
        if not self.browser.rows:
            self.shell.stay("There is no trace to open")
            return
        with self.session.db.snapshot():
            self.browser.follow()
            self._go(self.browser.rows[self.browser.cursor])
        self.shell.close()

    def title_line(self, theme: Theme) -> Text:
        matches = counted(self.browser.count, "match", "matches")
        return joined([Text("Traces", BOLD), Text(matches)], theme.dim)

    def context_lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        filters = [Text(f" {each} ", theme.chip) for each in self.browser.description]
        return [joined(filters, theme.dim, " ") if filters else Text("No filter", theme.dim)]

    def changed(self) -> None:
        self.browser.size = self._page_size
        self._table.refresh()

    def _table_lines(self, width: int, height: int) -> list[Text]:
        theme, rows = self.shell.styling, self.browser.rows
        name_width = max(min(max((len(row.name) for row in rows), default=0), width // 3), 4) + 1
        lines = [Text(f"  {'Name':<{name_width}} {'Review':<9}{'Run':<7}Steps  Task", theme.dim)]
        for place, row in enumerate(rows):
            pointer, style = ("▸ ", theme.cursor) if place == self.browser.cursor else ("  ", Style())
            line = self._row(row, name_width, width - 2, theme)
            lines.append(Text.assemble((pointer, theme.accent), line, style=style))
        return lines if rows else [*lines, Text("  No trace fits; x clears the filters", theme.warn)]

    def _row(self, row: TraceSummary, name_width: int, width: int, theme: Theme) -> Text:
        review, catalog = self.browser.reviews.get(row.id), self.catalog
        own = catalog.current(review, keep_retired=True).labels if review else []
        labels = {label.mode: label for label in own}
        tags = chips([label_mark(labels[mode], catalog, theme) for mode in sorted(labels)])
        tags.truncate(width // 4, overflow="ellipsis")
        status = review.status if review else ""
        outcome = {True: ("✓ pass", theme.good), False: ("✗ fail", theme.bad), None: ("?", theme.dim)}
        line = Text.assemble(
            fitted(Text(tail_of(row.name, name_width - 1)), name_width + 1),
            (f"{status:<9}", theme.good if status == "complete" else theme.warn),
            fitted(Text.assemble(outcome[row.success]), 7),
            f"{row.steps:>5}  ",
            (one_line(row.task or ""), theme.dim),
        )
        return spread(line, tags, width)
