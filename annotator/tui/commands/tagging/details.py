"""The root cause, and adding severity, blame and notes to what is marked."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import get_args

from annotator.model.reviews.review import Intervention, Label, Note, RootCause, Severity
from annotator.model.traces.step_ranges import range_text
from annotator.tui.toolkit.dialogs import Option, Refusal, TextRefusal
from annotator.tui.toolkit.entry import NoteEntry
from annotator.tui.trace_view import Subject, TraceView


def _name(view: TraceView, subject: Subject) -> str:
    if isinstance(subject, Label):
        return view.catalog.title(subject.mode)
    return "the root cause" if isinstance(subject, RootCause) else "the intervention"


def _with_subject(view: TraceView, kinds: tuple[type, ...], then: Callable[[Subject], None]) -> bool:
    """Find the mark that a detail is for: the one just made, the only one here, or the one chosen."""
    latest, review = view.latest, view.editor.review
    others = [each for each in (review.root_cause, *review.interventions) if each and each.step == view.here]
    subjects = [each for each in (*view.editor.labels_on(view.here), *others) if isinstance(each, kinds)]
    just_on_trace = isinstance(latest, Label) and latest.step is None and latest in review.labels
    if latest and isinstance(latest, kinds) and (latest in subjects or just_on_trace):
        subjects = [latest]
    if len(subjects) == 1:
        then(subjects[0])
    elif subjects:
        pairs = zip("1234567890", subjects, strict=False)
        options = [Option(_name(view, each), partial(then, each), key) for key, each in pairs]
        view.shell.choose("For which?", options)
    return bool(subjects)


def _amend(view: TraceView, subject: Subject, detail: str, value: str | None) -> None:
    view.latest = replace(subject, **{detail: value or None})  # type: ignore[arg-type]
    view.editor.put(f"set the {detail} of {_name(view, subject)}", view.latest)
    where = range_text(subject.step, subject.last_step if isinstance(subject, Label) else subject.step)
    view.tagged(f"{detail.capitalize()} of {_name(view, subject)} on {where}: {value or 'none'}")


def toggle_root_cause(view: TraceView) -> None:
    editor, step = view.editor, view.step
    old = editor.review.root_cause
    if old and old.step == step:
        editor.remove("remove the root cause", old)
        view.tagged("Removed the root cause")
        return
    speaker = view.trace.steps[step]
    view.latest = RootCause(step, speaker.agent if speaker.by_agent else None)
    editor.put(f"make step {step} the root cause", view.latest)
    view.tagged(f"Root cause: step {step}{f' (was step {old.step})' if old else ''}; b blames another agent")


def severity(view: TraceView) -> None:
    def ask(subject: Subject) -> None:
        give = partial(_amend, view, subject, "severity")
        options = [Option(each, partial(give, each), each[0]) for each in get_args(Severity)]
        options.append(Option("none", partial(give, None), "x"))
        view.shell.choose(f"Severity of {_name(view, subject)}", options)

    if not _with_subject(view, (Label,), ask):
        reason = "Severity belongs to a tag, and there is none here. Add a tag first, then press ! again."
        view.shell.ask(Refusal("Nothing to give a severity", reason))


def blame(view: TraceView) -> None:
    def ask(subject: Subject) -> None:
        steps = view.trace.steps
        agents = dict.fromkeys([steps[view.step].agent, *(step.agent for step in steps)])
        items = [Option(agent, partial(_amend, view, subject, "agent", agent)) for agent in agents]
        items.append(Option("(nobody)", partial(_amend, view, subject, "agent", None)))
        view.shell.pick(f"Who is to blame for {_name(view, subject)}?", items)

    if not _with_subject(view, (Label, RootCause), ask):
        # The name may already be on its way, and must not be run as keys.
        reason = "Blame belongs to a tag or the root cause, and there is neither here."
        advice = "Add one first, then press b again."
        view.shell.ask(TextRefusal("Nothing to blame an agent for", f"{reason} {advice}"))


def note(view: TraceView) -> None:
    def ask(subject: Subject) -> None:
        accept = partial(_amend, view, subject, "note")
        view.shell.ask(NoteEntry(f"Note on {_name(view, subject)}", accept, subject.note or ""))

    step = view.here
    old = next((each for each in view.editor.review.notes if each.step == step), None)
    # A note that is already on the step stays reachable after the step gets a tag.
    own_note = view.whole_trace or (old and not view.latest)
    if own_note or not _with_subject(view, (Label, RootCause, Intervention), ask):
        title = f"Note on {range_text(step, step)}"
        view.shell.ask(NoteEntry(title, partial(_put_note, view, step, old), old.text if old else ""))


def _put_note(view: TraceView, step: int | None, old: Note | None, text: str) -> None:
    where = range_text(step, step)
    if text:
        view.editor.put(f"write a note on {where}", Note(step, text))
    elif old:
        view.editor.remove(f"remove the note from {where}", old)
    view.tagged(f"Noted on {where}" if text else f"No note on {where}")
