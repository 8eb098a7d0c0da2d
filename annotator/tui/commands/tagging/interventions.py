"""Judging and proposing interventions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from annotator.model.reviews.review import Intervention, JudgedOutcome
from annotator.model.traces.trace import Mechanism
from annotator.tui.toolkit.dialogs import Choice, Option
from annotator.tui.trace_view import TraceView

_MECHANISMS: dict[Mechanism, str] = {
    "rollback": "The action is undone and the agent tries again",
    "append": "The action stands and a warning is added to the context",
    "human": "A person steps in",
    "other": "Any other way",
}
_OUTCOMES: dict[JudgedOutcome, str] = {
    "recovered": "The agent was going wrong and got back on track",
    "disrupted": "The agent was doing well and was thrown off",
    "no-effect": "The agent went on as before",
    "unclear": "The trace does not show",
}


def _put_intervention(view: TraceView, mechanism: Mechanism, outcome: JudgedOutcome | None) -> None:
    step = view.step
    old = next((each for each in view.editor.review.interventions if each.step == step), None)
    new = Intervention(step, mechanism, outcome, proposed=outcome is None, note=old.note if old else None)
    words = f"{mechanism}, {outcome or 'proposed'}"
    if new == old:
        view.editor.remove(f"remove the intervention from step {step}", new)
        view.tagged(f"Removed the intervention from step {step}")
    else:
        view.latest = new
        view.editor.put(f"intervention on step {step}: {words}", new)
        view.tagged(f"Intervention on step {step}: {words}")


def _outcome_options(view: TraceView, mechanism: Mechanism) -> list[Option]:
    return [
        Option(outcome, partial(_put_intervention, view, mechanism, outcome), outcome[0], meaning)
        for outcome, meaning in _OUTCOMES.items()
    ]


def _ask_outcome(view: TraceView, mechanism: Mechanism) -> None:
    title = f"Outcome of the {mechanism} on step {view.step}, as you judge it"
    view.shell.choose(title, _outcome_options(view, mechanism))


def _ask_recorded_outcome(view: TraceView, mechanism: Mechanism) -> None:
    """The mechanism is known, so one key is enough. Typing it all the same, out of habit, also works."""
    _, *others = options = _outcome_options(view, mechanism)

    def recovered() -> None:
        # That r may have meant "rollback", in which case the outcome is still to come.
        options[0].run()
        corrections = [replace(options[0], run=list), *(each for each in others if each.key != "u")]
        view.shell.ask(Choice("Press an outcome to change it, or just go on", corrections))

    def missed(key: str) -> None:
        if key == mechanism[0]:
            _ask_outcome(view, mechanism)
        else:
            view.shell.say(f"The {mechanism} is recorded; give only its outcome", "warn")

    first = replace(options[0], run=recovered) if mechanism == "rollback" else options[0]
    title = f"Outcome of the recorded {mechanism} on step {view.step}, as you judge it"
    view.shell.ask(Choice(title, [first, *others], missed))


def _ask_mechanism(view: TraceView, title: str, then: Callable[[Mechanism], None]) -> None:
    options = [Option(name, partial(then, name), name[0], meaning) for name, meaning in _MECHANISMS.items()]
    view.shell.choose(title, options)


def intervene(view: TraceView) -> None:
    if recorded := view.trace.steps[view.step].intervention:
        _ask_recorded_outcome(view, recorded.mechanism)
    else:
        _ask_mechanism(view, f"Intervention on step {view.step}", partial(_ask_outcome, view))


def propose(view: TraceView) -> None:
    title = f"A critic should step in at step {view.step}"
    _ask_mechanism(view, title, lambda mechanism: _put_intervention(view, mechanism, None))
