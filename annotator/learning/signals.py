"""What the built-in critic reads at each action: a few dozen numbers, and the words of two steps.

Saved critics depend on what every signal means, so a change to one needs a new version of their file.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from annotator.model.critics.view import RunView
from annotator.model.traces.hints import reads_as_an_error
from annotator.model.traces.trace import Step, is_person

Words = frozenset[str]
#: Each signal, as it is put when it is high and when it is low. These need only the run so far.
SO_FAR = {
    "step": ("late in the run", "early in the run"),
    "actions": ("after many actions", "one of the first actions"),
    "turns": ("this agent has had many turns", "an early turn of this agent"),
    "agents": ("several agents have acted", "few agents have acted"),
    "length": ("a long step", "a short step"),
    "length_before": ("after a long step", "after a short step"),
    "longest_recent": ("a long turn came lately", "no long turn lately"),
    "is_call": ("a tool call", "no tool call"),
    "is_handoff": ("a handoff", "no handoff"),
    "is_thought": ("a thought", "not a thought"),
    "after_agent": ("follows an agent", "does not follow an agent"),
    "after_itself": ("follows its own step", "follows someone else's step"),
    "after_person": ("follows the user", "does not follow the user"),
    "error_words": ("speaks of an error", "says little of errors"),
    "error_words_before": ("the step before speaks of an error", "the step before says little of errors"),
    "after_error": ("follows an error", "follows no error"),
    "errors": ("errors came earlier", "few errors so far"),
    "hedges": ("hedges or assumes", "hardly hedges"),
    "recent_hedges": ("recent turns hedged", "little hedging lately"),
    "questions": ("asks questions", "asks little"),
    "new_words": ("many new words", "few new words"),
    "new_share": ("much of it is new", "little of it is new"),
    "new_share_before": ("the step before was largely new", "the step before added little"),
    "task_covered": ("restates much of the task", "says little of the task"),
    "task_share": ("keeps to the task's words", "strays from the task's words"),
    "task_covered_before": ("the step before bears on the task", "the step before says little of the task"),
    "taken_from_before": ("draws on the step before", "takes little from the step before"),
    "likeness": ("like this agent's recent turns", "unlike this agent's recent turns"),
    "same_calls": ("repeats an earlier call", "hardly a repeated call"),
    "same_tool": ("uses a tool yet again", "no much-used tool"),
}
#: These need the whole run.
HINDSIGHT = {
    "place": ("near the end", "near the start"),
    "steps": ("in a long run", "in a short run"),
    "actions_left": ("many actions follow", "few actions follow"),
    "turns_left": ("this agent acts again", "among this agent's last turns"),
    "turn_share": ("by an agent that acts often", "by an agent that seldom acts"),
    "error_next": ("an error follows", "no error follows"),
    "error_words_next": ("the next step speaks of an error", "the next step says little of errors"),
    "errors_later": ("errors come later", "few errors later"),
    "length_next": ("a long step follows", "a short step follows"),
    "agent_next": ("an agent speaks next", "no agent speaks next"),
    "new_share_next": ("the next step is largely new", "the next step adds little"),
    "in_ending": ("first says what the run ends with", "adds little to the ending"),
    "echoed_share": ("later steps take up what it adds", "what it adds is little used"),
    "echoes": ("its new words keep coming back", "its new words seldom come back"),
    "likeness_later": ("this agent says it again later", "not said again later"),
}
#: The groups of words, and how much each weighs.
FIELDS = {"step": 1.0, "before": 0.5, "who": 0.5}

# Chinese and Japanese have no spaces, so each character is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD, _ASCII_WORD = re.compile(rf"[^\W{_UNSPACED}]{{1,40}}|[{_UNSPACED}]"), re.compile(r"\w{1,40}", re.ASCII)
_HEAD, _TAIL = 6_000, 2_000
_RECENT = 5
_ERROR_WORDS = frozenset(
    "cannot denied error errors exception fail failed failure invalid timeout traceback unable".split()  # noqa: SIM905
)
_HEDGES = frozenset(
    "approximately assume assumed assuming estimate example guess hypothetical likely maybe might perhaps"  # noqa: SIM905
    " placeholder possibly probably simulate simulated unsure".split()
)


def signal_names(*, hindsight: bool) -> list[str]:
    return [*SO_FAR, *HINDSIGHT] if hindsight else [*SO_FAR]


class Row(NamedTuple):
    """One action. `words` follows `FIELDS`, and `signals` follows `signal_names`; none is negative."""

    step: int
    words: tuple[Words, Words, Words]
    signals: list[float]


class _Text(NamedTuple):
    words: Words
    length: int
    error_words: int
    hedges: int
    is_error: bool


# A run in progress is read again at every action.
@lru_cache(maxsize=8_192)
def _analysed(clipped: str, length: int) -> _Text:
    words = frozenset((_ASCII_WORD if clipped.isascii() else _WORD).findall(clipped.lower()))
    return _Text(words, length, len(words & _ERROR_WORDS), len(words & _HEDGES), reads_as_an_error(clipped))


def _text(content: str) -> _Text:
    clipped = content if len(content) <= _HEAD + _TAIL else f"{content[:_HEAD]} {content[-_TAIL:]}"
    return _analysed(clipped, len(content))


def _share(words: Words, among: Words | set[str]) -> float:
    return len(words & among) / len(words) if words else 0


class _Run:
    """The visible steps, numbered afresh. Each list ends with no step, which both -1 and the end reach."""

    def __init__(self, view: RunView, first: int) -> None:
        self._numbers = [number for number in range(len(view.steps)) if number not in view.hidden]
        self._steps = [*(view.steps[number] for number in self._numbers), Step("", [], "event")]
        self.actions = [bisect_left(self._numbers, number) for number in view.actions]
        self._first = bisect_left(self._numbers, first)
        self._task_from = bisect_left(self._numbers, view.task_from)
        self._texts = [_text(step.content) for step in self._steps]
        self._task = _text(view.task).words
        self._errors = [self._texts[at].is_error or step.has_error for at, step in enumerate(self._steps)]
        self._new: list[Words] = []
        seen: set[str] = set()
        for number, text in enumerate(self._texts):
            if number == self._task_from:
                seen |= self._task
            # A row looks back one step at most.
            self._new.append(text.words - seen if number >= self._first - 1 else frozenset())
            seen |= text.words

    def _new_share(self, number: int) -> float:
        return len(self._new[number]) / (len(self._texts[number].words) or 1)

    def _likeness(self, number: int, others: list[int]) -> float:
        """The greatest Jaccard index of its words and another step's."""
        words, best = self._texts[number].words, 0.0
        for other in others:
            theirs = self._texts[other].words
            if shared := len(words & theirs):
                best = max(best, shared / (len(words) + len(theirs) - shared))
        return best

    def so_far(self) -> Iterator[Row]:
        """The actions from the first that was asked for."""
        steps, texts, errors, counted_to = self._steps, self._texts, 0, 0
        turns: dict[str, list[int]] = defaultdict(list)
        uses: dict[str, int] = defaultdict(int)
        for action, number in enumerate(self.actions):
            step, text, before, previous = steps[number], texts[number], texts[number - 1], steps[number - 1]
            calls = [part for part in step.parts if part.type == "tool_call"]
            tools = [f"tool {part.name}" for part in calls]
            call, own = "\n".join([part.readable for part in calls]), turns[step.agent]
            errors, counted_to = errors + sum(self._errors[counted_to:number]), number
            if number >= self._first:
                task = self._task if number >= self._task_from else frozenset()
                recent = [texts[each] for each in self.actions[max(action - 2 * _RECENT, 0) : action]]
                values = {
                    "step": number,
                    "actions": action,
                    "turns": len(own),
                    "agents": len(turns),
                    "length": text.length,
                    "length_before": before.length,
                    "longest_recent": max([each.length for each in recent], default=0),
                    "is_call": bool(calls),
                    "is_handoff": step.kind == "handoff",
                    "is_thought": step.kind == "thought",
                    "after_agent": previous.by_agent,
                    "after_itself": previous.agent == step.agent,
                    "after_person": is_person(previous.agent),
                    "error_words": text.error_words,
                    "error_words_before": before.error_words,
                    "after_error": self._errors[number - 1],
                    "errors": errors,
                    "hedges": text.hedges,
                    "recent_hedges": sum([each.hedges for each in recent]),
                    "questions": step.content.count("?"),
                    "new_words": len(self._new[number]),
                    "new_share": self._new_share(number),
                    "new_share_before": self._new_share(number - 1),
                    "task_covered": _share(task, text.words),
                    "task_share": _share(text.words, task),
                    "task_covered_before": _share(task, before.words),
                    "taken_from_before": _share(text.words, before.words),
                    "likeness": self._likeness(number, own[-_RECENT:]),
                    "same_calls": uses[call] if calls else 0,
                    "same_tool": max([uses[tool] for tool in tools], default=0),
                }
                who = frozenset([f"agent {step.agent}", f"kind {step.kind}", *tools])
                yield Row(
                    self._numbers[number], (text.words, before.words, who), [values[name] for name in SO_FAR]
                )
            own.append(number)
            for used in (call, *tools):
                uses[used] += 1

    def hindsight(self) -> Iterator[list[float]]:
        """For every action, from the last to the first."""
        steps, texts, errors, counted_from = self._steps, self._texts, 0, len(self._steps)
        all_turns = Counter(steps[number].agent for number in self.actions)
        later_turns: dict[str, list[int]] = defaultdict(list)
        said_later: Counter[str] = Counter()
        for left, number in enumerate(reversed(self.actions)):
            agent, new, following = steps[number].agent, self._new[number], texts[number + 1]
            errors, counted_from = errors + sum(self._errors[number + 1 : counted_from]), number + 1
            echoes = [said_later[word] for word in new if word in said_later]
            values = {
                "place": number / len(self._numbers),
                "steps": len(self._numbers),
                "actions_left": left,
                "turns_left": len(later_turns[agent]),
                "turn_share": all_turns[agent] / len(self.actions),
                "error_next": self._errors[number + 1],
                "error_words_next": following.error_words,
                "errors_later": errors,
                "length_next": following.length,
                "agent_next": steps[number + 1].by_agent,
                "new_share_next": self._new_share(number + 1),
                "in_ending": _share(texts[self.actions[-1]].words, new),
                "echoed_share": len(echoes) / (len(new) or 1),
                "echoes": sum(echoes) / (left or 1),
                "likeness_later": self._likeness(number, later_turns[agent][-_RECENT:]),
            }
            yield [values[name] for name in HINDSIGHT]
            later_turns[agent].append(number)
            said_later.update(texts[number].words)


def read_actions(view: RunView, *, hindsight: bool, first: int = 0) -> list[Row]:
    """A row for each action from step `first` on."""
    run = _Run(view, first)
    rows = list(run.so_far())
    if hindsight:
        for row, signals in zip(reversed(rows), run.hindsight(), strict=False):
            row.signals.extend(signals)
    return rows
