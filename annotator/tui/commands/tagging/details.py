"""The root cause, and adding severity, blame and notes to what is marked."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import get_args

from annotator.model.reviews.review import Intervention, Label, Note, RootCause, Severity
from annotator.model.traces.step_ranges import range_text
from annotator.tui.commands.tagging.interventions import intervention_here
from annotator.tui.marks import mode_title
from annotator.tui.toolkit.dialogs import Option, Refusal, TextRefusal
from annotator.tui.toolkit.entry import Item, TextEntry
from annotator.tui.trace_view import Subject, TraceView


def _name(view: TraceView, subject: Subject) -> str:
    if isinstance(subject, Label):
        return mode_title(subject.mode, view.session.catalog)
    return "the root cause" if isinstance(subject, RootCause) else "the intervention"


def _subjects(view: TraceView) -> list[Subject]:
    """The marks here that a detail could belong to."""
    editor, step = view.editor, view.here
    others = [editor.review.root_cause, intervention_here(view)]
    return [*editor.labels_on(step), *(each for each in others if each and each.step == step)]


def _with_subject(view: TraceView, kinds: tuple[type, ...], then: Callable[[Subject], None]) -> bool:
    """Find the mark that a detail is for: the one just made, the only one here, or the one chosen."""
    latest, review = view.latest, view.editor.review
    subjects = [each for each in _subjects(view) if isinstance(each, kinds)]
    just_on_trace = isinstance(latest, Label) and latest.step is None and latest in review.labels
    if latest and isinstance(latest, kinds) and (latest in subjects or just_on_trace):
        then(latest)
    elif len(subjects) == 1:
        then(subjects[0])
    elif subjects:
        pairs = zip("1234567890", subjects, strict=False)
        view.shell.choose(
            "For which?", [Option(key, _name(view, each), partial(then, each)) for key, each in pairs]
        )
    else:
        return False
    return True


def _amend(view: TraceView, subject: Subject, detail: str, value: str | None) -> None:
    view.latest = changed = replace(subject, **{detail: value})  # type: ignore[arg-type]
    action = f"set the {detail} of {_name(view, subject)}"
    if isinstance(changed, RootCause):
        view.editor.set_root_cause(action, changed)
    else:
        view.editor.put(action, changed)
    view.tagged(f"{detail.capitalize()} of {_name(view, subject)}: {value or 'none'}")


def toggle_root_cause(view: TraceView) -> None:
    editor, step = view.editor, view.step
    old = editor.review.root_cause
    if old and old.step == step:
        editor.set_root_cause("remove the root cause", None)
        view.tagged("Removed the root cause")
        return
    speaker = view.trace.steps[step]
    view.latest = RootCause(step, speaker.agent if speaker.by_agent else None)
    editor.set_root_cause(f"make step {step} the root cause", view.latest)
    view.tagged(f"Root cause: step {step}{f' (was step {old.step})' if old else ''}; b blames another agent")


def severity(view: TraceView) -> None:
    def ask(subject: Subject) -> None:
        options = [
            Option(each[0], each, partial(_amend, view, subject, "severity", each))
            for each in get_args(Severity)
        ]
        options.append(Option("x", "none", partial(_amend, view, subject, "severity", None)))
        view.shell.choose(f"Severity of {_name(view, subject)}", options)

    if not _with_subject(view, (Label,), ask):
        view.shell.ask(
            Refusal(
                "Nothing to give a severity",
                "Severity belongs to a tag, and there is none here. Add a tag first, then press ! again.",
            )
        )


def blame(view: TraceView) -> None:
    def ask(subject: Subject) -> None:
        steps = view.trace.steps
        agents = dict.fromkeys([steps[view.step].agent, *(step.agent for step in steps)])
        items = [Item(agent, partial(_amend, view, subject, "agent", agent)) for agent in agents]
        items.append(Item("(nobody)", partial(_amend, view, subject, "agent", None)))
        view.shell.pick(f"Who is to blame for {_name(view, subject)}?", items)

    if not _with_subject(view, (Label, RootCause), ask):
        # The name may already be on its way, and must not be run as keys.
        reason = "Blame belongs to a tag or the root cause, and there is neither here."
        view.shell.ask(
            TextRefusal("Nothing to blame an agent for", f"{reason} Add one first, then press b again.")
        )


def note(view: TraceView) -> None:
    def ask(subject: Subject) -> None:
        accept = partial(_amend, view, subject, "note")
        view.shell.ask(
            TextEntry(
                f"Note on {_name(view, subject)}", lambda text: accept(text or None), subject.note or ""
            )
        )

    step = view.here
    old = next((each for each in view.editor.review.notes if each.step == step), None)
    # A note that is already on the step stays reachable after the step gets a tag.
    own_note = view.whole_trace or (old and not view.latest)
    if own_note or not _with_subject(view, (Label, RootCause, Intervention), ask):
        title = f"Note on {range_text(step, step)}"
        view.shell.ask(TextEntry(title, partial(_put_note, view, step, old), old.text if old else ""))


def _put_note(view: TraceView, step: int | None, old: Note | None, text: str) -> None:
    where = range_text(step, step)
    if text:
        view.editor.put(f"write a note on {where}", Note(step, text))
    elif old:
        view.editor.remove(f"remove the note from {where}", old)
    view.tagged(f"Noted on {where}" if text else f"No note on {where}")
