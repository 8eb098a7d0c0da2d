"""The keys that move about in a trace."""

from collections.abc import Iterable
from functools import partial

from annotator.model.text import counted, one_line
from annotator.tui.commands.about import show_details
from annotator.tui.toolkit.command import Command, Commands
from annotator.tui.toolkit.entry import Item, TextEntry
from annotator.tui.trace_view import TraceView


def to_nearest(view: TraceView, steps: Iterable[int], direction: int, what: str) -> None:
    here = view.step
    ahead = [step for step in steps if (step - here) * direction > 0]
    if ahead:
        view.panes.go_to(min(ahead) if direction > 0 else max(ahead))
    else:
        view.shell.say(f"No {'later' if direction > 0 else 'earlier'} {what}")


def to_mark(view: TraceView, direction: int) -> None:
    recorded = (number for number, step in enumerate(view.trace.steps) if step.intervention)
    tagged = (step for step in view.marks if step is not None)
    to_nearest(view, [*tagged, *recorded], direction, "tagged step")


def _turns(view: TraceView) -> dict[str, list[int]]:
    turns: dict[str, list[int]] = {}
    for number, step in enumerate(view.trace.steps):
        turns.setdefault(step.agent, []).append(number)
    return turns


def to_same_agent(view: TraceView, direction: int) -> None:
    agent = view.trace.steps[view.step].agent
    to_nearest(view, _turns(view)[agent], direction, f"turn by {agent}")


def pick_agent(view: TraceView) -> None:
    here = view.step
    items = [
        Item(
            agent,
            partial(view.panes.go_to, next((step for step in turns if step > here), turns[0])),
            counted(len(turns), "step"),
        )
        for agent, turns in _turns(view).items()
    ]
    view.shell.pick("Go to an agent's next turn", items)


def ask_step(view: TraceView) -> None:
    last = len(view.trace.steps) - 1

    def go(text: str) -> None:
        if text.isdecimal() and len(text) < 12 and int(text) <= last:
            view.panes.go_to(int(text))
        else:
            view.shell.say(f"There is no step {text!r}; they run from 0 to {last}", "warn")

    view.shell.ask(TextEntry("Go to step", go, placeholder=f"0 to {last}"))


def ask_search(view: TraceView) -> None:
    def start(text: str) -> None:
        view.sought = text or view.sought
        find(view, 1, include_current=True)

    view.shell.ask(TextEntry("Search this trace", start, placeholder=view.sought))


def find(view: TraceView, direction: int, *, include_current: bool = False) -> None:
    if not view.sought:
        view.shell.say("Nothing to find yet; / searches")
        return
    panes = view.panes
    panes.set_search(view.sought)
    if panes.find(direction, include_current=include_current):
        view.shell.say(f"Found {one_line(view.sought, 30)!r} in step {panes.step}; n next, N previous")
    else:
        view.shell.say(f"{one_line(view.sought, 30)!r} is not in this trace", "warn")


MOVING_COMMANDS: Commands[TraceView] = (
    Command("move.down", "j down", "Next step", lambda view: view.panes.go_to(view.step + 1)),
    Command("move.up", "k up", "Previous step", lambda view: view.panes.go_to(view.step - 1)),
    Command("move.page-down", "space pagedown", "Read on, a page at a time", lambda view: view.panes.page(1)),
    Command("move.page-up", "backspace pageup", "Back a page", lambda view: view.panes.page(-1)),
    Command("move.line-down", "J shift+down", "Scroll down a line", lambda view: view.panes.scroll_rows(1)),
    Command("move.line-up", "K shift+up", "Scroll up a line", lambda view: view.panes.scroll_rows(-1)),
    Command("move.first", "g home", "First step", lambda view: view.panes.go_to(0)),
    Command("move.last", "G end", "Last step", lambda view: view.panes.go_to(len(view.trace.steps) - 1)),
    Command("move.number", "#", "Go to a step by number", ask_step),
    Command("move.next-tag", "}", "Next tag or recorded intervention", lambda view: to_mark(view, 1)),
    Command(
        "move.previous-tag", "{", "Previous tag or recorded intervention", lambda view: to_mark(view, -1)
    ),
    Command("move.next-turn", "a", "This agent's next turn", lambda view: to_same_agent(view, 1)),
    Command("move.previous-turn", "A", "This agent's previous turn", lambda view: to_same_agent(view, -1)),
    Command("move.agent", "@", "Another agent's next turn", pick_agent),
    Command("move.search", "/", "Search this trace", ask_search, "search"),
    Command("move.next-match", "n", "Next match", lambda view: find(view, 1)),
    Command("move.previous-match", "N", "Previous match", lambda view: find(view, -1)),
    Command("read.fold", "enter", "Fold or unfold this step", lambda view: view.panes.toggle_fold()),
    Command("read.fold-all", "z", "Fold or unfold every step", lambda view: view.panes.toggle_all_folds()),
    Command("read.raw", "=", "Show the exact text, with its metadata", lambda view: view.panes.toggle_raw()),
    Command("read.outline", "o", "Hide or show the outline", lambda view: view.panes.toggle_outline()),
    Command("read.details", "T", "Show the whole task and the trace's details", show_details),
    Command("read.cancel", "escape", "Drop the range and the search highlight", lambda view: view.cancel()),
)
