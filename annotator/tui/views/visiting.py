"""What makes a labelling view go through a list of hits, and not through the queue."""

from typing import TYPE_CHECKING

from rich.text import Text

from annotator.tui.toolkit.command import Command, Commands
from annotator.tui.toolkit.lines import joined
from annotator.tui.toolkit.theme import REVERSE, Theme
from annotator.tui.trace_view import TraceView

if TYPE_CHECKING:
    from annotator.tui.views.results import ResultsView

VISITING_COMMANDS: Commands["Visiting"] = (
    Command("go.results", "escape l", "Back to the results", lambda view: view.back(), "results"),
    Command("go.next", "]", "Next hit", lambda view: view.turn(1), "next hit"),
    Command("go.previous", "[", "Previous hit", lambda view: view.turn(-1)),
)


class Visiting(TraceView):
    """The view that the search began in stays as it was, under the results."""

    results: "ResultsView"

    def visit(self, place: int) -> None:
        hit = self.results.rows.items[place]
        with self.session.db.snapshot():
            # Two editors of one review would each miss what the other does.
            views = [view for view in self.shell.views if isinstance(view, TraceView)]
            shared = (each for view in views for each in view.on_show if each.trace.id == hit.trace)
            opened = next(shared, None) or self.session.open_found(hit.trace)
            if self in views:
                self.leaving()
            opened.step = hit.step or 0
            opened.attention.resume()
            self.show(opened)
            if self.results.shows_others(hit):
                self.others = self.session.reveal(self.editor)
                self.forget_marks()
        for view in views:
            view.way_back = None
        self.results.rows.cursor, self.sought = place, self.results.matched(hit)
        self.aim(whole_trace=hit.step is None)
        self.reader.set_search(self.sought)
        # A note, or what is shown otherwise than it is written, may be found only in some other step.
        if self.reader.find(1, include_current=True) and self.step != (hit.step or 0):
            self.reader.go_to(hit.step or 0)

    def changed(self) -> None:
        """There is no following trace of a queue to read ahead."""

    def turn(self, direction: int) -> None:
        if 0 <= (place := self.results.rows.cursor + direction) < len(self.results.rows.items):
            self.visit(place)
        else:
            self.shell.stay(f"This is the {'last' if direction > 0 else 'first'} hit; esc lists them")

    def _go_on(self, said: str) -> None:
        self.shell.say(f"{said} {self.opened.summary.name}; ] goes to the next hit", "good")

    def back(self) -> None:
        if self.shell.last_key == "escape" and self.reader.anchor is not None:
            self.cancel()
        else:
            self.shell.close()

    def title_line(self, theme: Theme) -> Text:
        rows = self.results.rows
        place = Text.assemble((f" {rows.cursor + 1}/{len(rows.items)} ", theme.accent + REVERSE))
        return joined([place, super().title_line(theme)], theme.dim, " ")
