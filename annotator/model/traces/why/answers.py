"""The reference answer beside the one that was given.

Without a stated answer, it is `FINAL ANSWER:`, a boxed one or `<answer>` in the closing messages, or else the
last words. Answers are compared as text, so a difference is a fault only in a run that failed.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from annotator.model.text import simplified
from annotator.model.traces.trace import Step, Trace
from annotator.model.traces.why.explanation import Contrast, Point
from annotator.model.traces.why.values import Findings, ending_of, listed, standing, words

_MARKED = re.compile(
    r"FINAL ANSWER:[\s*]*+(?!SCENARIO\.PY)(.+)"
    r"|\\boxed\{((?:[^{}]|\{[^{}]*\})+)\}|<answer>\s*([^<]+)</answer>"
)
_SIGN_OFF = re.compile(r"\*{0,2}\bTERMINATE\W{0,4}$")
#: Bounds on a search, which starts from the end of the run.
_LAST_STEPS = 500
_LAST_CHARACTERS = 20_000
#: An answer that was marked before the last few messages may have been taken back.
_CLOSING_MESSAGES = 3
#: A shorter answer turns up by chance.
_DISTINCTIVE = 5


def latest_first(steps: Sequence[Step]) -> Iterator[tuple[int, Step]]:
    return ((number, steps[number]) for number in range(len(steps))[: -_LAST_STEPS - 1 : -1])


def _plain(text: str) -> str:
    return simplified(text.replace(",", ""))


def steps_saying(steps: Sequence[Step], text: str, *, replies: bool = True) -> Iterator[int]:
    """The steps that hold a text, ignoring case and commas, latest first. By default, only replies."""
    wanted = _plain(text)
    whole = re.compile(rf"(?<!\w){re.escape(wanted)}(?!\w)")
    for number, step in latest_first(steps) if wanted else ():
        if step.by_agent or not replies:
            texts = (
                part.text[-_LAST_CHARACTERS:] for part in step.parts if part.type == "text" or not replies
            )
            if any(wanted in said and whole.search(said) for said in map(_plain, texts)):
                yield number


def _final(steps: Sequence[Step]) -> tuple[int | None, str | None, str]:
    """The step that ends the run, the answer marked in it if there is one, and its last words."""
    closing: list[tuple[int, str]] = []
    for number, step in latest_first(steps):
        text = "\n".join(part.text[-_LAST_CHARACTERS:] for part in step.parts if part.type == "text").strip()
        # A harness prints its line after whatever came last, even a tool's output.
        if (step.by_agent or number == len(steps) - 1) and (marked := _MARKED.findall(text)):
            return number, "".join(marked[-1]).strip("* "), ""
        if step.by_agent and (text := _SIGN_OFF.sub("", text).strip()):
            closing.append((number, text))
        if len(closing) == _CLOSING_MESSAGES:
            break
    return (closing[0][0], None, ending_of(closing[0][1], 300)) if closing else (None, None, "")


def _sighting(trace: Trace, reference: str, answer: str | None) -> int | None:
    """Where a run had the answer before it, which tells losing it from never finding it."""
    known = _plain(f"{answer} {(trace.task or '')[:_LAST_CHARACTERS]}")
    if len(reference) < _DISTINCTIVE or _plain(reference) in known:
        return None
    return min(steps_saying(trace.steps, reference, replies=False), default=None)


def compare_answers(trace: Trace, reference: Any, given: Any = None, step: int | None = None) -> Findings:
    """A list of references holds alternatives. Without `given`, the last steps are searched."""
    accepted = [text for one in (listed(reference) or [reference])[:10] if one != [] and (text := words(one))]
    if not accepted and not words(given):
        return
    last, marked, last_words = _final(trace.steps)
    actual = words(marked if given is None else given) or None
    # The grader may have read another answer than the one that the run marked.
    reread = actual is not None and given is not None and actual != words(marked)
    if step is None:
        step = next(steps_saying(trace.steps, words(given)), last) if reread else last
    detail = f"The step itself marks: {words(marked)}" if reread and marked and step == last else ""
    # Two texts that were cut may differ further on.
    same = actual and not actual.endswith("…") and actual.casefold() in map(str.casefold, accepted)
    contrasts = (Contrast("answer", words(" or ".join(accepted)), actual or last_words or None),)
    if not accepted:
        point = Point("note", f"Answered {actual}; the source gives no reference", step, detail=detail)
    elif same:
        point = Point("met", "The answer is the reference answer", step, detail=actual or "")
    elif trace.success:
        point = Point("met", "The answer was accepted", step, contrasts, detail)
    else:
        unmarked = (
            "No final answer is marked; these are the last words" if last_words else "No answer was found"
        )
        text = "The answer's text differs from the reference" if actual else unmarked
        point = Point(standing(trace.success), text, step, contrasts, detail)
    yield "Answer", [point]
    if point.contrasts and not trace.success and (seen := _sighting(trace, accepted[0], actual)) is not None:
        yield "Answer", [Point("note", "The text of the reference answer appears here", seen)]
