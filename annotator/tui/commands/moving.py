"""The keys that move about in a trace."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from annotator.model.text import counted, one_line
from annotator.tui.toolkit.entry import Item, TextEntry
from annotator.tui.toolkit.view import Command

if TYPE_CHECKING:
    from annotator.tui.views.trace import TraceView


class Moving:
    def __init__(self, view: "TraceView") -> None:
        self._view = view
        self._shell = view.shell
        self._search = ""

    def by(self, steps: int) -> None:
        self._view.panes.go_to(self._view.step + steps)

    def to_nearest(self, steps: Iterable[int], direction: int, what: str) -> None:
        here = self._view.step
        ahead = [step for step in steps if (step - here) * direction > 0]
        if ahead:
            self._view.panes.go_to(min(ahead) if direction > 0 else max(ahead))
        else:
            self._shell.say(f"No {'later' if direction > 0 else 'earlier'} {what}")

    def to_mark(self, direction: int) -> None:
        recorded = (number for number, step in enumerate(self._view.trace.steps) if step.intervention)
        tagged = (step for step in self._view.marks if step is not None)
        self.to_nearest([*tagged, *recorded], direction, "tagged step")

    def _turns(self) -> dict[str, list[int]]:
        turns: dict[str, list[int]] = {}
        for number, step in enumerate(self._view.trace.steps):
            turns.setdefault(step.agent, []).append(number)
        return turns

    def to_same_agent(self, direction: int) -> None:
        agent = self._view.trace.steps[self._view.step].agent
        self.to_nearest(self._turns()[agent], direction, f"turn by {agent}")

    def pick_agent(self) -> None:
        here = self._view.step
        items = [
            Item(
                agent,
                partial(self._view.panes.go_to, next((step for step in turns if step > here), turns[0])),
                counted(len(turns), "step"),
            )
            for agent, turns in self._turns().items()
        ]
        self._shell.pick("Go to an agent's next turn", items)

    def ask_step(self) -> None:
        last = len(self._view.trace.steps) - 1

        def go(text: str) -> None:
            if text.isdecimal() and len(text) < 12 and int(text) <= last:
                self._view.panes.go_to(int(text))
            else:
                self._shell.say(f"There is no step {text!r}; they run from 0 to {last}", "warn")

        self._shell.ask(TextEntry("Go to step", go, placeholder=f"0 to {last}"))

    def ask_search(self) -> None:
        def start(text: str) -> None:
            self._search = text or self._search
            self.find(1, include_current=True)

        self._shell.ask(TextEntry("Search this trace", start, placeholder=self._search))

    def find(self, direction: int, *, include_current: bool = False) -> None:
        if not self._search:
            self._shell.say("Nothing to find yet; / searches")
            return
        panes = self._view.panes
        panes.set_search(self._search)
        if panes.find(direction, include_current=include_current):
            self._shell.say(f"Found {one_line(self._search, 30)!r} in step {panes.step}; n next, N previous")
        else:
            self._shell.say(f"{one_line(self._search, 30)!r} is not in this trace", "warn")


MOVING_COMMANDS = (
    Command("Move", ("j", "down"), "Next step", lambda view: view.moving.by(1)),
    Command("Move", ("k", "up"), "Previous step", lambda view: view.moving.by(-1)),
    Command("Move", (" ", "pagedown"), "Read on, a page at a time", lambda view: view.panes.page(1)),
    Command("Move", ("backspace", "pageup"), "Back a page", lambda view: view.panes.page(-1)),
    Command("Move", ("J", "shift+down"), "Scroll down a line", lambda view: view.panes.scroll_rows(1)),
    Command("Move", ("K", "shift+up"), "Scroll up a line", lambda view: view.panes.scroll_rows(-1)),
    Command("Move", ("g", "home"), "First step", lambda view: view.panes.go_to(0)),
    Command("Move", ("G", "end"), "Last step", lambda view: view.panes.go_to(len(view.trace.steps) - 1)),
    Command("Move", ("#",), "Go to a step by number", lambda view: view.moving.ask_step()),
    Command("Move", ("}",), "Next tag or recorded intervention", lambda view: view.moving.to_mark(1)),
    Command("Move", ("{",), "Previous tag or recorded intervention", lambda view: view.moving.to_mark(-1)),
    Command("Move", ("a",), "This agent's next turn", lambda view: view.moving.to_same_agent(1)),
    Command("Move", ("A",), "This agent's previous turn", lambda view: view.moving.to_same_agent(-1)),
    Command("Move", ("@",), "Another agent's next turn", lambda view: view.moving.pick_agent()),
    Command("Move", ("/",), "Search this trace", lambda view: view.moving.ask_search(), "search"),
    Command("Move", ("n",), "Next match", lambda view: view.moving.find(1)),
    Command("Move", ("N",), "Previous match", lambda view: view.moving.find(-1)),
    Command("Read", ("enter",), "Fold or unfold this step", lambda view: view.panes.toggle_fold()),
    Command("Read", ("z",), "Fold or unfold every step", lambda view: view.panes.toggle_all_folds()),
    Command("Read", ("=",), "Show the exact text, with its metadata", lambda view: view.panes.toggle_raw()),
    Command("Read", ("o",), "Hide or show the outline", lambda view: view.panes.toggle_outline()),
    Command("Read", ("T",), "Show the whole task and the trace's details", lambda view: view.show_details()),
    Command("Read", ("escape",), "Drop the range and the search highlight", lambda view: view.cancel()),
)
