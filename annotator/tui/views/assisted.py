"""Labelling with a model's suggestions on show. Such a review is not independent, and says so."""

from dataclasses import replace

from rich.style import Style

from annotator.model.reviews.history import ASSIST, plain
from annotator.model.reviews.review import Label, RootCause
from annotator.model.rules.standing import latest_complete
from annotator.model.traces.step_ranges import range_text
from annotator.model.traces.trace import TraceSummary
from annotator.store.reviews.reviews import load_reviews
from annotator.tui.marks import Marks, combined, label_mark, mode_title
from annotator.tui.reading import StepMark
from annotator.tui.shell import Shell
from annotator.tui.toolkit.theme import Theme
from annotator.tui.toolkit.view import Command
from annotator.tui.views.label import LabelView

ASSISTED_COMMANDS = (
    Command("Suggestions", ("y",), "Accept the suggestion here", lambda view: view.accept(), "accept"),
    Command("Suggestions", ("d",), "Dismiss the suggestion here", lambda view: view.turn_down(), "dismiss"),
    Command("Suggestions", ("tab",), "Next suggestion", lambda view: view.to_next_suggestion(), "next"),
)
_Suggestion = Label | RootCause
_DISMISSED = "dismissed_suggestions"


def _key(suggestion: _Suggestion) -> str:
    return suggestion.key if isinstance(suggestion, Label) else f"root cause {suggestion.step}"


class AssistedView(LabelView):
    COMMANDS = (*ASSISTED_COMMANDS, *LabelView.COMMANDS)

    def __init__(self, shell: Shell, start: TraceSummary, model: str) -> None:
        self._model = model
        self._suggestions: list[_Suggestion] = []
        super().__init__(shell, start)

    def open_trace(self, summary: TraceSummary, browsed: bool = False) -> None:
        self._suggestions = []
        super().open_trace(summary, browsed)
        found = latest_complete(load_reviews(self.session.db, traces=[summary.id], annotator=self._model))
        if not found:
            self.shell.say(f"{self._model} has not labelled this trace")
            return
        # Seeing that a model found nothing sways a reader too.
        own = self.editor.review
        if own.assisted_by != self._model:
            self.editor.act(ASSIST, {"revealed": True, "assisted_by": self._model})
        review = self.session.catalog.current(found[0])
        self._suggestions = [*review.labels, *([review.root_cause] if review.root_cause else [])]
        self._suggestions.sort(key=lambda each: (each.step is None, each.step or 0))
        self.forget_marks()
        self.panes.marks_changed()

    @property
    def _pending(self) -> list[_Suggestion]:
        review = self.editor.review
        decided = {*review.marks, *review.metadata.get(_DISMISSED, ())}
        decided |= {_key(review.root_cause)} if review.root_cause else set()
        return [each for each in self._suggestions if _key(each) not in decided]

    def _wording(self, suggestion: _Suggestion) -> str:
        if isinstance(suggestion, RootCause):
            return f"the root cause on step {suggestion.step}"
        where = range_text(suggestion.step, suggestion.last_step)
        return f"{mode_title(suggestion.mode, self.session.catalog)} on {where}"

    def gather_marks(self, theme: Theme) -> Marks:
        suggested: Marks = {}
        for each in self._pending:
            if isinstance(each, Label):
                mark = label_mark(each, self.session.catalog, theme)
                text, detail = mark.text, mark.detail
            else:
                text, detail = "★root", each.note or "root cause"
            mark = StepMark(
                f"{text}?", theme.accent + Style(underline=True), f"{self._model} suggests: {detail}"
            )
            suggested.setdefault(each.step, []).append(mark)
        return combined(super().gather_marks(theme), suggested)

    def _here(self) -> _Suggestion | None:
        step = None if self.tagging.whole_trace else self.step
        found = next((each for each in self._pending if each.step == step), None)
        if found is None:
            self.shell.say("There is no suggestion here; tab goes to the next one")
        return found

    def accept(self) -> None:
        if suggestion := self._here():
            action = f"accept {self._wording(suggestion)} from {self._model}"
            if isinstance(suggestion, Label):
                self.editor.put(action, replace(suggestion, original=None))
            else:
                self.editor.set_root_cause(action, suggestion)
            self._decided(f"Accepted {self._wording(suggestion)}")

    def turn_down(self) -> None:
        if suggestion := self._here():
            metadata = self.editor.review.metadata
            dismissed = plain((*metadata.get(_DISMISSED, ()), _key(suggestion)))
            action = f"dismiss {self._wording(suggestion)} from {self._model}"
            self.editor.act(action, {"metadata": {**metadata, _DISMISSED: dismissed}})
            self._decided(f"Dismissed {self._wording(suggestion)}")

    def _decided(self, message: str) -> None:
        if all(each.step is not None for each in self._pending):
            self.tagging.reset()
        self.edited(f"{message}; {len(self._pending)} to go")

    def to_next_suggestion(self) -> None:
        pending, on_trace = self._pending, self.tagging.whole_trace
        ahead = [each for each in pending if not on_trace and (each.step is None or each.step > self.step)]
        following = next(iter(ahead + pending), None)
        self.tagging.reset()
        if following is None:
            self.shell.say("No suggestion is waiting; c completes the review")
        elif following.step is None:
            self.tagging.aim_at_trace()
            self.shell.say(f"Suggested: {self._wording(following)}; y accepts, d dismisses")
        else:
            self.panes.go_to(following.step)
