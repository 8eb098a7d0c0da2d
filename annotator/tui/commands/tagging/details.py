"""Adding severity, blame and notes to what is marked."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, get_args

from annotator.model.reviews.review import Intervention, Label, Note, RootCause, Severity
from annotator.model.traces.step_ranges import range_text
from annotator.tui.commands.tagging.target import Subject
from annotator.tui.marks import mode_title
from annotator.tui.toolkit.dialogs import Option, Refusal, TextRefusal
from annotator.tui.toolkit.entry import Item, TextEntry

if TYPE_CHECKING:
    from annotator.tui.views.trace import TraceView


class Details:
    def __init__(self, view: "TraceView") -> None:
        self._view = view
        self._shell = view.shell
        self._tagging = view.tagging
        self._catalog = view.session.catalog

    def _name(self, subject: Subject) -> str:
        if isinstance(subject, Label):
            return mode_title(subject.mode, self._catalog)
        return "the root cause" if isinstance(subject, RootCause) else "the intervention"

    def _subjects(self) -> list[Subject]:
        """The marks here that a detail could belong to."""
        editor, step = self._view.editor, None if self._tagging.whole_trace else self._view.step
        others = [editor.review.root_cause, self._tagging.intervention()]
        return [*editor.labels_on(step), *(each for each in others if each and each.step == step)]

    def _with_subject(self, kinds: tuple[type, ...], then: Callable[[Subject], None]) -> bool:
        """Find the mark that a detail is for: the one just made, the only one here, or the one chosen."""
        latest, review = self._tagging.latest, self._view.editor.review
        subjects = [each for each in self._subjects() if isinstance(each, kinds)]
        just_on_trace = isinstance(latest, Label) and latest.step is None and latest in review.labels
        if latest and isinstance(latest, kinds) and (latest in subjects or just_on_trace):
            then(latest)
        elif len(subjects) == 1:
            then(subjects[0])
        elif subjects:
            pairs = zip("1234567890", subjects, strict=False)
            self._shell.choose(
                "For which?", [Option(key, self._name(each), partial(then, each)) for key, each in pairs]
            )
        else:
            return False
        return True

    def _amend(self, subject: Subject, detail: str, value: str | None) -> None:
        self._tagging.latest = changed = replace(subject, **{detail: value})  # type: ignore[arg-type]
        action = f"set the {detail} of {self._name(subject)}"
        if isinstance(changed, RootCause):
            self._view.editor.set_root_cause(action, changed)
        else:
            self._view.editor.put(action, changed)
        self._tagging.done(f"{detail.capitalize()} of {self._name(subject)}: {value or 'none'}")

    def severity(self) -> None:
        def ask(subject: Subject) -> None:
            options = [
                Option(each[0], each, partial(self._amend, subject, "severity", each))
                for each in get_args(Severity)
            ]
            options.append(Option("x", "none", partial(self._amend, subject, "severity", None)))
            self._shell.choose(f"Severity of {self._name(subject)}", options)

        if not self._with_subject((Label,), ask):
            self._shell.ask(
                Refusal(
                    "Nothing to give a severity",
                    "Severity belongs to a tag, and there is none here. Add a tag first, then press ! again.",
                )
            )

    def blame(self) -> None:
        def ask(subject: Subject) -> None:
            steps = self._view.trace.steps
            agents = dict.fromkeys([steps[self._view.step].agent, *(step.agent for step in steps)])
            items = [Item(agent, partial(self._amend, subject, "agent", agent)) for agent in agents]
            items.append(Item("(nobody)", partial(self._amend, subject, "agent", None)))
            self._shell.pick(f"Who is to blame for {self._name(subject)}?", items)

        if not self._with_subject((Label, RootCause), ask):
            # The name may already be on its way, and must not be run as keys.
            reason = "Blame belongs to a tag or the root cause, and there is neither here."
            self._shell.ask(
                TextRefusal("Nothing to blame an agent for", f"{reason} Add one first, then press b again.")
            )

    def note(self) -> None:
        def ask(subject: Subject) -> None:
            accept = partial(self._amend, subject, "note")
            self._shell.ask(
                TextEntry(
                    f"Note on {self._name(subject)}", lambda text: accept(text or None), subject.note or ""
                )
            )

        step = None if self._tagging.whole_trace else self._view.step
        old = next((each for each in self._view.editor.review.notes if each.step == step), None)
        # A note that is already on the step stays reachable after the step gets a tag.
        own_note = self._tagging.whole_trace or (old and not self._tagging.latest)
        if own_note or not self._with_subject((Label, RootCause, Intervention), ask):
            title = f"Note on {range_text(step, step)}"
            self._shell.ask(TextEntry(title, partial(self._put_note, step, old), old.text if old else ""))

    def _put_note(self, step: int | None, old: Note | None, text: str) -> None:
        where = range_text(step, step)
        if text:
            self._view.editor.put(f"write a note on {where}", Note(step, text))
        elif old:
            self._view.editor.remove(f"remove the note from {where}", old)
        self._tagging.done(f"Noted on {where}" if text else f"No note on {where}")
