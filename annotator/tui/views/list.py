"""Browsing and filtering the traces. It shows this annotator's own labels and nobody else's."""

from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, get_args

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult

from annotator.model.reviews.review import Review
from annotator.model.text import counted, one_line
from annotator.model.traces.filters import OutcomeFilter, ReviewFilter
from annotator.model.traces.trace import TraceSummary
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.listing import count_traces, list_traces
from annotator.store.traces.runs import collection_sizes
from annotator.tui.marks import chips, label_mark, mode_title
from annotator.tui.shell import Shell
from annotator.tui.toolkit.entry import Item, TextEntry
from annotator.tui.toolkit.lines import Lines, fitted, joined, spread, tail_of
from annotator.tui.toolkit.theme import Theme
from annotator.tui.toolkit.view import Command, View
from annotator.tui.views.label import LabelView
from annotator.workflows.labelling.queues import FilterQueue

_END = 2**62
_FILTERS = ("collection", "outcome", "status", "mode", "title", "text")


class ListView(View):
    DEFAULT_CSS = "ListView > Lines { height: 1fr; border: round $primary; }"
    COMMANDS = (
        Command("List", ("enter",), "Open this trace", lambda view: view.open_trace(), "open"),
        Command(
            "List", ("/",), "Filter by name or task", lambda view: view.ask_text("title"), "name or task"
        ),
        Command(
            "List", ("S",), "Search inside every step", lambda view: view.ask_text("text"), "search steps"
        ),
        Command(
            "List",
            ("f",),
            "Filter by status, outcome, collection or your tags",
            lambda view: view.pick_filter(),
            "filter",
        ),
        Command("List", ("x",), "Clear the filters", lambda view: view.clear(), "clear"),
        Command("List", ("escape", "l"), "Back to the trace", lambda view: view.shell.close(), "back"),
        Command("Move", ("j", "down"), "Next", lambda view: view.move(1)),
        Command("Move", ("k", "up"), "Previous", lambda view: view.move(-1)),
        Command("Move", (" ", "pagedown"), "Next page", lambda view: view.move(view.page_size)),
        Command("Move", ("backspace", "pageup"), "Previous page", lambda view: view.move(-view.page_size)),
        Command("Move", ("g", "home"), "First", lambda view: view.load(after=0)),
        Command("Move", ("G", "end"), "Last", lambda view: view.to_end()),
    )

    def __init__(self, shell: Shell, labelling: LabelView) -> None:
        super().__init__(shell)
        self._labelling = labelling
        self._table = Lines(self._table_lines)
        self._table.clicked = lambda column, row: shell.perform(partial(self._clicked, row - 1))
        self._table.scrolled = lambda rows: shell.perform(partial(self.move, rows * 3))
        self.session.saver.wait(2)
        self.wanted = self.session.queue.wanted
        self.rows: list[TraceSummary] = []
        self.cursor = 0
        self._reviews: dict[str, Review] | None = None
        self._count = self.session.total
        here = labelling.opened.summary
        earlier = list_traces(self.session.db, self.wanted, limit=self.page_size // 2, before=here.position)
        self.load(after=(earlier[0] if earlier else here).position - 1, on=here.position)

    def compose(self) -> ComposeResult:
        yield self._table

    @property
    def page_size(self) -> int:
        return max(self.shell.view_size()[1] - 3, 1)

    def load(self, *, after: int, on: int = 0) -> None:
        """Fill the page from just past a position, with the cursor on the first row at or past `on`."""
        db, size = self.session.db, self.page_size
        rows = list_traces(db, self.wanted, limit=size, after=after)
        if after and len(rows) < size:
            rows = list_traces(db, self.wanted, limit=size - len(rows), before=after + 1) + rows
        self.rows, self._reviews = rows, None
        self.cursor = next(
            (row for row, each in enumerate(rows) if each.position >= on), max(len(rows) - 1, 0)
        )

    def to_end(self) -> None:
        self.load(after=_END, on=_END)

    def move(self, rows: int) -> None:
        target = self.cursor + rows
        if self.rows and not 0 <= target < len(self.rows):
            db, size = self.session.db, len(self.rows)
            if target < 0:
                more = list_traces(db, self.wanted, limit=-target, before=self.rows[0].position)
                self.rows = (more + self.rows)[:size]
            else:
                more = list_traces(db, self.wanted, limit=target - size + 1, after=self.rows[-1].position)
                self.rows = (self.rows + more)[-size:]
            self._reviews = None
        self.cursor = max(min(target, len(self.rows) - 1), 0)

    def _clicked(self, row: int) -> None:
        if row == self.cursor:
            self.open_trace()
        elif 0 <= row < len(self.rows):
            self.cursor = row

    def _filter(self, **changes: Any) -> None:
        wanted = replace(self.wanted, **changes)
        # Status and tags are only ever looked up in this annotator's own reviews.
        annotator = self.session.annotator if wanted.status or wanted.mode else None
        self.wanted = replace(
            wanted, annotator=annotator, round=self.session.home.round if wanted.status else None
        )
        self._count = count_traces(self.session.db, self.wanted)
        self.load(after=0)

    def clear(self) -> None:
        self._filter(**dict.fromkeys(_FILTERS), ids=self.session.home.wanted.ids)

    def ask_text(self, field: str) -> None:
        title = "Name or task contains" if field == "title" else "Any step contains"
        text = getattr(self.wanted, field) or ""
        self.shell.ask(TextEntry(title, lambda text: self._filter(**{field: text or None}), text))

    def pick_filter(self) -> None:
        catalog = self.session.catalog
        choices = [("status", each, each) for each in get_args(ReviewFilter)]
        choices += [("outcome", each, each) for each in get_args(OutcomeFilter)]
        choices += [("collection", each, each) for each in collection_sizes(self.session.db)]
        choices += [("mode", mode.code, mode_title(mode.code, catalog)) for mode in catalog.active_modes]
        items = []
        for field, value, name in choices:
            on = getattr(self.wanted, field) == value
            items.append(
                Item(f"{field}: {name}", partial(self._filter, **{field: None if on else value}), on=on)
            )
        self.shell.pick("Filter (choose one again to drop it)", items)

    def _description(self) -> list[str]:
        return [
            f"{field}: {one_line(value, 30)}" for field in _FILTERS if (value := getattr(self.wanted, field))
        ]

    def open_trace(self) -> None:
        """Open the trace, and make the filtered list the queue that ] [ and c follow."""
        if not self.rows:
            return
        session, home, wanted = self.session, self.session.home, self.wanted
        if wanted == home.wanted:
            session.follow(home)
        elif wanted != session.queue.wanted:
            title = ", ".join(self._description())
            matches = FilterQueue(session.db, wanted, title=title, selection="filtered")
            # Labelling would change what these filters match, so the queue is fixed as it is now.
            if wanted.status or wanted.mode or wanted.ids is not None:
                ids = [summary.id for summary in matches.walk(None, 1)]
                session.follow(home.part(ids, title=title, selection="filtered"))
            else:
                session.follow(matches)
        self._labelling.go_to_trace(self.rows[self.cursor], browsed=True)
        self.shell.close()

    def title_line(self, theme: Theme) -> Text:
        return joined(
            [Text("Traces", Style(bold=True)), Text(counted(self._count, "match", "matches"))], theme.dim
        )

    def context_lines(self, width: int, height: int, theme: Theme) -> list[Text]:
        filters = [Text(f" {each} ", theme.chip) for each in self._description()]
        return [joined(filters, theme.dim, " ") if filters else Text("No filter", theme.dim)]

    def changed(self) -> None:
        self._table.update()

    def _own_reviews(self) -> dict[str, Review]:
        if self._reviews is None:
            session = self.session
            reviews = load_reviews(
                session.db, traces=[row.id for row in self.rows], annotator=session.annotator
            )
            self._reviews = {}
            for trace, group in groupby(reviews, lambda review: review.trace):
                own = [review for review in group if review.role == "annotation"]
                round = session.queue.round_for(trace, own)
                self._reviews |= {review.trace: review for review in own if review.round == round}
        return self._reviews

    def _table_lines(self, width: int, height: int) -> list[Text]:
        theme = self.shell.styling
        name_width = min(max((len(row.name) for row in self.rows), default=4), width // 3) + 1
        lines = [Text(f"  {'Name':<{max(name_width, 5)}} {'Review':<9}{'Run':<7}Steps  Task", theme.dim)]
        for place, row in enumerate(self.rows):
            line = self._row(row, max(name_width, 5), width - 2, theme)
            current = place == self.cursor
            lines.append(
                Text.assemble(
                    ("▸ " if current else "  ", theme.accent), line, style=theme.cursor if current else ""
                )
            )
        return lines if self.rows else [*lines, Text("  No trace fits; x clears the filters", theme.warn)]

    def _row(self, row: TraceSummary, name_width: int, width: int, theme: Theme) -> Text:
        review = self._own_reviews().get(row.id)
        labels = (
            {label.mode: label for label in self.session.catalog.current(review, keep_retired=True).labels}
            if review
            else {}
        )
        tags = chips([label_mark(labels[mode], self.session.catalog, theme) for mode in sorted(labels)])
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
