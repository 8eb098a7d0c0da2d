"""Judging and proposing interventions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from annotator.model.reviews.review import Intervention, JudgedOutcome
from annotator.model.traces.trace import Mechanism
from annotator.tui.toolkit.dialogs import Afterthought, Choice, Option

if TYPE_CHECKING:
    from annotator.tui.views.trace import TraceView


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


class Interventions:
    def __init__(self, view: "TraceView") -> None:
        self._view = view
        self._shell = view.shell
        self._tagging = view.tagging

    def _put_intervention(self, mechanism: Mechanism, outcome: JudgedOutcome | None) -> None:
        old, step = self._tagging.intervention(), self._view.step
        new = Intervention(step, mechanism, outcome, proposed=outcome is None, note=old.note if old else None)
        words = f"{mechanism}, {outcome or 'proposed'}"
        if new == old:
            self._view.editor.remove(f"remove the intervention from step {step}", new)
            self._tagging.done(f"Removed the intervention from step {step}")
        else:
            self._tagging.latest = new
            self._view.editor.put(f"intervention on step {step}: {words}", new)
            self._tagging.done(f"Intervention on step {step}: {words}")

    def _outcome_options(self, mechanism: Mechanism) -> list[Option]:
        return [
            Option(outcome[0], outcome, partial(self._put_intervention, mechanism, outcome), meaning)
            for outcome, meaning in _OUTCOMES.items()
        ]

    def _ask_outcome(self, mechanism: Mechanism) -> None:
        title = f"Outcome of the {mechanism} on step {self._view.step}, as you judge it"
        self._shell.choose(title, self._outcome_options(mechanism))

    def _ask_recorded_outcome(self, mechanism: Mechanism) -> None:
        """The mechanism is known, so one key is enough. Typing it all the same, out of habit, also works."""
        _, *others = options = self._outcome_options(mechanism)

        def recovered() -> None:
            # That r may have meant "rollback", in which case the outcome is still to come.
            options[0].run()
            corrections = [replace(options[0], run=list), *(each for each in others if each.key != "u")]
            self._shell.ask(Afterthought("Press an outcome to change it, or just go on", corrections))

        def missed(key: str) -> None:
            if key == mechanism[0]:
                self._ask_outcome(mechanism)
            else:
                self._shell.say(f"The {mechanism} is recorded; give only its outcome", "warn")

        first = replace(options[0], run=recovered) if mechanism == "rollback" else options[0]
        title = f"Outcome of the recorded {mechanism} on step {self._view.step}, as you judge it"
        self._shell.ask(Choice(title, [first, *others], missed))

    def _ask_mechanism(self, title: str, then: Callable[[Mechanism], None]) -> None:
        options = [
            Option(name[0], name, partial(then, name), meaning) for name, meaning in _MECHANISMS.items()
        ]
        self._shell.choose(title, options)

    def intervene(self) -> None:
        if recorded := self._view.trace.steps[self._view.step].intervention:
            self._ask_recorded_outcome(recorded.mechanism)
        else:
            self._ask_mechanism(f"Intervention on step {self._view.step}", self._ask_outcome)

    def propose(self) -> None:
        title = f"A critic should step in at step {self._view.step}"
        self._ask_mechanism(title, lambda mechanism: self._put_intervention(mechanism, None))
