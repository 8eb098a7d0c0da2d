"""What the reading pane says about a step, as styled passages that have no width yet."""

import re
from collections.abc import Iterator, Sequence

from annotator.model.text import one_line, to_json
from annotator.model.traces.trace import CRITIC_ERROR, Part, Step
from annotator.tui.text.calls import call
from annotator.tui.text.diffs import is_patch, patch_spans
from annotator.tui.text.json_text import indented, parsed
from annotator.tui.text.markdown import markdown
from annotator.tui.text.passage import Passage, assembled
from annotator.tui.text.syntax import MAX_TEXT
from annotator.tui.toolkit.theme import BOLD, ITALIC, Theme

_CALL_LOOKBACK = 200
_WORD = re.compile(r"[a-z0-9]+|[^\W_]")


def body(steps: Sequence[Step], number: int, theme: Theme, *, raw: bool) -> list[Passage]:
    """Everything under a step's heading and tags; never nothing."""
    step = steps[number]
    passages = list(_recorded(step, theme))
    for part in step.parts:
        whole = _whole(part, theme)
        if part.type == "tool_call" and part.text and not raw:
            passages += call(_label(steps, number, part, theme), whole, theme)
            continue
        if part.type != "text":
            passages.append(_label(steps, number, part, theme))
        if part.text:
            passages += [whole] if raw else _as_meant(whole, part, theme)
        elif part.type == "tool_result":
            passages.append(Passage("(empty)", theme.dim + ITALIC, rule="│ "))
    if not passages:
        passages.append(Passage("(empty)", theme.dim + ITALIC))
    if raw and step.locator:
        passages.append(Passage(f"locator: {step.locator}", theme.dim))
    if raw and step.metadata:
        passages.append(Passage(f"metadata: {to_json(step.metadata, indent=True)}", theme.dim))
    return passages


def _recorded(step: Step, theme: Theme) -> Iterator[Passage]:
    if error := step.metadata.get(CRITIC_ERROR):
        yield Passage(f"⚐ the agent went on without the critic: {error}", theme.warn + BOLD)
    if (recorded := step.intervention) is None:
        return
    score = "" if recorded.score is None else f" · score {recorded.score:g}"
    yield Passage(f"⚑ recorded intervention: {recorded.mechanism}{score}", theme.warn + BOLD)
    for name, text in (("feedback", recorded.feedback), ("rolled back", recorded.rolled_back)):
        if text:
            yield Passage(f"{name}: {text}", theme.text, [(0, len(name) + 1, theme.warn)], "│ ")


def _label(steps: Sequence[Step], number: int, part: Part, theme: Theme) -> Passage:
    name, named = one_line(part.name or "", 100), theme.accent + BOLD
    if part.type == "reasoning":
        return Passage("reasoning", theme.dim + ITALIC, rule="┆ ")
    if part.type == "attachment":
        return assembled(("▣ attachment ", theme.dim), (name, theme.text))
    if part.type == "tool_call":
        return assembled(("▸ call ", theme.dim), (name or "tool", named))
    where = ""
    if answered := _call_of(steps, number, part):
        at, asked = answered
        name = one_line(asked.name or name, 100)
        where = "" if at == number else f" (step {at})"
    word, style = ("✗ error", theme.bad + BOLD) if part.is_error else ("◂ result", theme.dim)
    return assembled((word + (" of " if name else ""), style), (name, named), (where, theme.dim))


def _call_of(steps: Sequence[Step], number: int, result: Part) -> tuple[int, Part] | None:
    """The nearest call with the result's id, as some sources use an id more than once."""
    if result.call_id is not None:
        for at in range(number, max(number - _CALL_LOOKBACK, -1), -1):
            for part in steps[at].parts:
                if part.type == "tool_call" and part.call_id == result.call_id:
                    return at, part
    return None


def _whole(part: Part, theme: Theme) -> Passage:
    if part.type == "reasoning":
        return Passage(part.text, theme.dim + ITALIC, (), "┆ ", part)
    return Passage(part.text, theme.text, (), "" if part.type == "text" else "│ ", part)


def _as_meant(whole: Passage, part: Part, theme: Theme) -> list[Passage]:
    if values := parsed(whole):
        return [indented(values, theme)]
    whole.text = whole.text.rstrip("\r\n")
    if is_patch(whole.text) and "```" not in whole.text[:200]:
        whole.highlight = patch_spans(whole.text, theme)
    elif part.type in ("text", "reasoning"):
        return markdown(whole, theme)
    return [whole]


def may_show(step: Step, text: str) -> bool:
    """Whether a step could show a text that it does not hold as written, judged without rendering it."""
    if step.intervention is not None or CRITIC_ERROR in step.metadata:
        return True
    written = " ".join(f"{part.name or ''} {part.text[:MAX_TEXT]}" for part in step.parts).lower()
    # Rendering changes what lies between words, and only an escape can spell a word differently.
    return "\\u" in written or all(word in written for word in _WORD.findall(text.lower()))
