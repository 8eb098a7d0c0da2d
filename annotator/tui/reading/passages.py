"""What the reading pane says about a step, as styled passages that have no width yet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.style import Style

from annotator.model.text import one_line, to_json
from annotator.model.traces.trace import Part, Step
from annotator.tui.reading.syntax import MAX_TEXT, StyleRun, markdown_spans, opening_spans, pretty_json
from annotator.tui.toolkit.theme import BOLD, ITALIC, Theme

_CALL_LOOKBACK = 200
_OPENING = 8000


@dataclass(frozen=True, slots=True)
class StepMark:
    """A tag on a step: `text` is its chip, and `detail` follows the chip in the reading pane."""

    text: str
    style: Style
    detail: str = ""

    @property
    def chip(self) -> str:
        return f" {one_line(self.text, 60)} "


@dataclass(slots=True, eq=False)
class Passage:
    """Text with its styles. `rule` is drawn before each row; `source` is the part that the text shows."""

    text: str
    style: Style
    spans: Sequence[StyleRun] | None = ()
    rule: str = ""
    source: Part | None = None

    def styles(self, theme: Theme, offset: int) -> Sequence[StyleRun]:
        """The spans for a row at an offset. Markdown (None) is highlighted only once it is painted."""
        if self.spans is None and len(self.text) > MAX_TEXT:
            # Often only the two ends of so long a text are seen.
            if offset >= MAX_TEXT:
                return ()
            if offset < _OPENING * 3 // 4:
                return opening_spans(self.text[:_OPENING], theme)
        if self.spans is None:
            self.spans = markdown_spans(self.text, theme)
        return self.spans

    def dense(self) -> "Passage":
        """Indented JSON as its source wrote it, which says more in a few rows; other text as it is."""
        if self.source is None or not self.spans or self.source.text.count("\n") > 2:
            return self
        return Passage(self.source.text.rstrip(), self.style, (), self.rule, self.source)


def _joined(*runs: tuple[str, Style]) -> Passage:
    text, spans = "", []
    for run, style in runs:
        spans.append((len(text), len(text) + len(run), style))
        text += run
    return Passage(text, Style(), spans)


def has_error(step: Step) -> bool:
    return any(part.is_error for part in step.parts)


def heading(number: int, step: Step, agents: dict[str, Style], theme: Theme) -> Passage:
    runs = [(f"{number} ", theme.dim), (one_line(step.agent, 60), agents[step.agent])]
    for place, name in enumerate(step.to):
        runs += [(", " if place else " → ", theme.dim), (one_line(name, 60), agents[name])]
    if facts := list(_facts(step)):
        runs.append(("  " + " · ".join(facts), theme.dim))
    return _joined(*runs)


def _facts(step: Step) -> Iterator[str]:
    if step.kind not in ("message", step.agent, *(part.type for part in step.parts)):
        yield step.kind.replace("_", " ")
    if step.parent is not None:
        yield f"under step {step.parent}"
    units = {"model": "", "time": "", "seconds": " s", "input_tokens": " in", "output_tokens": " out"}
    for key, unit in units.items():
        value = step.metadata.get(key)
        if isinstance(value, int | float):
            yield f"{round(value, 2):,}{unit}"
        elif value:
            text = one_line(str(value), 40)
            yield (text[11:19] if key == "time" and text[10:11] == "T" else text) + unit


def mark_passage(mark: StepMark, theme: Theme) -> Passage:
    return _joined((mark.chip, mark.style), (f" {mark.detail}" if mark.detail else "", theme.text))


def body(steps: Sequence[Step], number: int, theme: Theme, *, raw: bool) -> list[Passage]:
    """Everything under a step's heading and tags; never nothing."""
    step = steps[number]
    passages = list(_recorded(step, theme))
    for part in step.parts:
        if part.type != "text":
            passages.append(_label(steps, number, part, theme))
        if part.text:
            passages.append(_content(part, theme, raw=raw))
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
    if (recorded := step.intervention) is None:
        return
    score = "" if recorded.score is None else f" · score {recorded.score}"
    yield Passage(f"⚑ recorded intervention: {recorded.mechanism}{score}", theme.warn + BOLD)
    for name, text in (("feedback", recorded.feedback), ("rolled back", recorded.rolled_back)):
        if text:
            yield Passage(f"{name}: {text}", theme.text, [(0, len(name) + 1, theme.warn)], "│ ")


def _label(steps: Sequence[Step], number: int, part: Part, theme: Theme) -> Passage:
    name, named = one_line(part.name or "", 100), theme.accent + BOLD
    if part.type == "reasoning":
        return Passage("reasoning", theme.dim + ITALIC, rule="┆ ")
    if part.type == "attachment":
        return _joined(("▣ attachment ", theme.dim), (name, theme.text))
    if part.type == "tool_call":
        return _joined(("▸ call ", theme.dim), (name or "tool", named))
    where = ""
    if answered := _call_of(steps, number, part):
        at, call = answered
        name = one_line(call.name or name, 100)
        where = "" if at == number else f" (step {at})"
    word, style = ("✗ error", theme.bad + BOLD) if part.is_error else ("◂ result", theme.dim)
    return _joined((word + (" of " if name else ""), style), (name, named), (where, theme.dim))


def _call_of(steps: Sequence[Step], number: int, result: Part) -> tuple[int, Part] | None:
    """The nearest call with the result's id, as some sources use an id more than once."""
    if result.call_id is not None:
        for at in range(number, max(number - _CALL_LOOKBACK, -1), -1):
            for part in steps[at].parts:
                if part.type == "tool_call" and part.call_id == result.call_id:
                    return at, part
    return None


def _content(part: Part, theme: Theme, *, raw: bool) -> Passage:
    if part.type == "reasoning":
        return Passage(part.text, theme.dim + ITALIC, (), "┆ ", part)
    rule = "" if part.type == "text" else "│ "
    if not raw and (pretty := pretty_json(part.text, theme)):
        return Passage(pretty[0], theme.text, pretty[1], rule, part)
    spans = None if part.type == "text" and not raw else ()
    return Passage(part.text if raw else part.text.rstrip("\r\n"), theme.text, spans, rule, part)
