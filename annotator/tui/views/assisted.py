"""Labelling with a model's suggestions on show."""

from collections.abc import Callable

from rich.style import Style

from annotator.model.reviews.review import Label, RootCause
from annotator.model.traces.step_ranges import range_text
from annotator.model.traces.trace import TraceSummary
from annotator.tui.marks import Marks, label_mark
from annotator.tui.shell import Shell
from annotator.tui.text.passage import StepMark
from annotator.tui.toolkit.command import Command, Commands
from annotator.tui.toolkit.theme import Theme
from annotator.tui.views.label import LabelView
from annotator.workflows.labelling.reading import OpenTrace
from annotator.workflows.labelling.suggestions import Suggestion, Suggestions

ASSISTED_COMMANDS: Commands["AssistedView"] = (
    Command("suggestions.accept", "y", "Accept the suggestion here", lambda view: view.accept(), "accept"),
    Command(
        "suggestions.dismiss", "d", "Dismiss the suggestion here", lambda view: view.dismiss(), "dismiss"
    ),
    Command("suggestions.next", "tab", "Next suggestion", lambda view: view.to_next_suggestion(), "next"),
)


class AssistedView(LabelView):
    COMMANDS = (*ASSISTED_COMMANDS, *LabelView.COMMANDS)

    def __init__(self, shell: Shell, start: TraceSummary, model: str) -> None:
        self._model = model
        super().__init__(shell, start)

    def show(self, opened: OpenTrace) -> None:
        self._suggestions = Suggestions(self.session, opened.editor, self._model)
        if not self._suggestions.labelled:
            self.shell.say(f"{self._model} has not labelled this trace")
        super().show(opened)

    def _wording(self, suggestion: Suggestion) -> str:
        if isinstance(suggestion, RootCause):
            return f"the root cause on step {suggestion.step}"
        where = range_text(suggestion.step, suggestion.last_step)
        return f"{self.catalog.title(suggestion.mode)} on {where}"

    def gather_marks(self, theme: Theme) -> Marks:
        yield from super().gather_marks(theme)
        style = theme.accent + Style(underline=True)
        for each in self._suggestions.pending:
            if isinstance(each, Label):
                mark = label_mark(each, self.catalog, theme)
                text, detail = mark.text, mark.detail
            else:
                text, detail = "★root", each.note or "root cause"
            yield each.step, StepMark(f"{text}?", style, f"{self._model} suggests: {detail}")

    def _decide(self, decide: Callable[[Suggestion, str], None], said: str) -> None:
        suggestion = next((each for each in self._suggestions.pending if each.step == self.here), None)
        if suggestion is None:
            self.shell.say("There is no suggestion here; tab goes to the next one")
            return
        decide(suggestion, self._wording(suggestion))
        pending = self._suggestions.pending
        if all(each.step is not None for each in pending):
            self.aim()
        self.edited(f"{said} {self._wording(suggestion)}; {len(pending)} to go")

    def accept(self) -> None:
        self._decide(self._suggestions.accept, "Accepted")

    def dismiss(self) -> None:
        self._decide(self._suggestions.dismiss, "Dismissed")

    def to_next_suggestion(self) -> None:
        pending, on_trace = self._suggestions.pending, self.whole_trace
        ahead = [each for each in pending if not on_trace and (each.step is None or each.step > self.step)]
        following = next(iter(ahead + pending), None)
        self.aim()
        if following is None:
            self.shell.say("No suggestion is waiting; c completes the review")
        elif following.step is None:
            self.aim(whole_trace=True)
            self.shell.say(f"Suggested: {self._wording(following)}; y accepts, d dismisses")
        else:
            self.reader.go_to(following.step)
