"""The keys that show hints and go to them."""

from annotator.tui.toolkit.command import Command, Commands
from annotator.tui.trace_view import TraceView


def toggle(view: TraceView) -> None:
    on = view.session.hints = not view.session.hints
    view.opened.show_hints(on)
    view.edited("Hints are on, and your review records that; h jumps" if on else "Hints are off")


def to_next(view: TraceView) -> None:
    if (hints := view.opened.hints) is None:
        view.shell.say("Hints are off; H turns them on")
        return
    order = [*range(view.step + 1, len(view.trace.steps)), *range(view.step + 1)]
    following = next((step for step in order if hints.at(step)), None)
    if following is None:
        view.shell.say("This trace has no hints")
    else:
        view.panes.go_to(following)


HINT_COMMANDS: Commands[TraceView] = (
    Command("read.hints", "H", "Show or hide hints: repeats and tool errors", toggle),
    Command("read.next-hint", "h", "Next hint", to_next),
)
