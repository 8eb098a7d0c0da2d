"""What a trace itself shows of a misreading. Each doubt is a kind, which is said once, and its words."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from itertools import pairwise
from typing import Any

from annotator.importers.values import parsed
from annotator.model.errors import arg
from annotator.model.text import one_line
from annotator.model.traces.trace import Step, Trace

Doubt = tuple[str, str]

_OUTCOME = re.compile(
    r"(?i)(?:(?:is|was|task|final|total|max)_?)?"
    r"(?:success(?:ful)?|succeeded|resolved|solved|pass(?:ed)?|correct|outcome|verdict|reward|score|utility|won|win)"
)
_VERDICT = re.compile(r"true|false|[01](?:\.0)?|pass(?:ed)?|fail(?:ed|ure)?|success|yes|no")
_INTERVENTION = re.compile(r"(?i)interven|roll(?:ed)?_?back|critic_?(?:score|feedback)")
_LONG_WORD = re.compile(r"[\w-]{12,}")
_LEAST_REPEAT, _LEAST_SPACES, _OPENING = 20, 3, 3
_TWICE = "; if the source only logged it twice, it is no Step Repetition"


@lru_cache(maxsize=1024)
def _names_outcome(key: str) -> bool:
    return bool(_OUTCOME.fullmatch(key.rpartition(".")[2]) or get_close_matches(key, ["success"], 1, 0.85))


def _outcomes(fields: dict[str, Any], within: str = "") -> Iterator[str]:
    for key, value in fields.items():
        if isinstance(value, dict) and within.count(".") < 2:
            yield from _outcomes(value, f"{within}{key}.")
        elif _names_outcome(key) and _VERDICT.fullmatch(str(value).lower()):
            yield within + key


def _has_words(value: Any) -> bool:
    texts = value if isinstance(value, list) else [value]
    return any(isinstance(parsed(text), str) and text.count(" ") >= _LEAST_SPACES for text in texts)


def unplaced(trace: Trace) -> Iterator[Doubt]:
    if trace.success is None and (key := next(_outcomes(trace.metadata), None)):
        advice = f"if it is one, add {arg('map')} success={key}"
        yield f"outcome {key}", f"`{key}` looks like an outcome, but went only to metadata; {advice}"
    for number, step in enumerate(trace.steps):
        if not step.content and (held := [key for key, value in step.metadata.items() if _has_words(value)]):
            yield (
                "empty step",
                f"step {number} is empty, and its `{one_line(held[0], 60)}` went only to metadata",
            )
    if any(step.intervention for step in trace.steps):
        return
    places = [trace.metadata, *(step.metadata for step in trace.steps)]
    for key in {key for fields in places for key, value in fields.items() if value}:
        if _INTERVENTION.search(key):
            advice = "the native format's `intervention` records one on its step"
            yield (
                f"intervention {key}",
                f"`{key}` looks like an intervention, but went only to metadata; {advice}",
            )


def _said(step: Step) -> object:
    return step.agent, step.to, step.parent, step.parts


def repeats(steps: list[Step]) -> Iterator[Doubt]:
    """An agent that really repeats itself has an answer in between, and does not use a call's id again."""
    waiting: dict[object, int] = {}
    for number, step in enumerate(steps):
        for part in step.parts:
            if part.type == "tool_call" and part.call_id:
                call = (part.call_id, part.name, part.text, step.parent)
                if (first := waiting.get(call)) is not None:
                    yield "call twice", f"the call {part.call_id} shows in steps {first} and {number}{_TWICE}"
                waiting[call] = number
            elif part.type == "tool_result":
                waiting.clear()
    for number, (one, other) in enumerate(pairwise(steps)):
        if _said(one) == _said(other) and len(one.content) >= _LEAST_REPEAT:
            yield "step twice", f"steps {number} and {number + 1} are the same{_TWICE}"
    opening = list(map(_said, steps[:_OPENING]))
    for number in range(_OPENING, len(steps) - _OPENING + 1):
        if (
            steps[number].parts == steps[0].parts
            and list(map(_said, steps[number : number + _OPENING])) == opening
        ):
            yield "history twice", f"the opening steps come again from step {number}{_TWICE}"


def foresight(steps: list[Step]) -> Iterator[Doubt]:
    """Words may be repeated by chance, but nobody can know the id of a call that is still to be made."""
    made: dict[str, int] = {}
    for number, step in enumerate(steps):
        for part in step.parts:
            if part.type == "tool_call" and part.call_id:
                made.setdefault(part.call_id, number)
    # Most ids share an opening such as "call_", and looking for that is far quicker than cutting out words.
    first, last = min(made, default=""), max(made, default="")
    opening = first[: next((at for at, letter in enumerate(first) if letter != last[at]), len(first))]
    for number, step in enumerate(steps[: max(made.values(), default=0)]):
        for part in step.parts:
            quoted = filter(made.__contains__, _LONG_WORD.findall(part.text)) if opening in part.text else ()
            named = [part.call_id] if part.type == "tool_result" and part.call_id in made else []
            if later := next(
                (made[call] for call in (*named, *quoted) if call and made[call] > number), None
            ):
                yield (
                    "foresight",
                    f"step {number} answers or quotes a call that is not made until step {later}",
                )
                return
