"""The rows above a step's text: who speaks to whom, and its tags."""

from collections.abc import Iterator
from itertools import chain, repeat

from rich.style import Style

from annotator.model.text import one_line
from annotator.model.traces.flow import Flow
from annotator.model.traces.trace import Step
from annotator.tui.text.passage import Passage, StepMark, assembled
from annotator.tui.toolkit.theme import Theme

_LISTED = 3


def heading(number: int, step: Step, agents: dict[str, Style], theme: Theme, flow: Flow) -> Passage:
    runs = [(f"{number} ", theme.dim), (one_line(step.agent, 60), agents[step.agent])]
    for place, name in enumerate(step.to):
        runs += [(", " if place else " → ", theme.dim), (one_line(name, 60), agents[name])]
    for gap, note in zip(chain(["  "], repeat(" · ")), _deliveries(number, flow), strict=False):
        runs += [(gap, theme.dim), (note, theme.warn if step.kind == "message" else theme.dim)]
    if facts := list(_facts(step)):
        runs.append(("  " + " · ".join(facts), theme.dim))
    return assembled(*runs)


def step_list(steps: list[int]) -> str:
    more = f" and {len(steps) - _LISTED} more" if len(steps) > _LISTED else ""
    return ", ".join(map(str, steps[:_LISTED])) + more


def _steps(steps: list[int]) -> str:
    return f"step{'s' * (len(steps) > 1)} {step_list(steps)}"


def _deliveries(number: int, flow: Flow) -> Iterator[str]:
    """Where the order of the list misleads: a message is listed where it was sent, not where it was read."""
    for receipt in flow.receipts(number):
        name = one_line(receipt.recipient, 60)
        if receipt.never:
            yield f"never reaches {name}"
        elif receipt.idle:
            yield f"{name} does not act again"
        elif receipt.arrived and receipt.arrived > number + 1:
            yield f"reaches {name} at step {receipt.arrived}"
        elif not receipt.arrived and flow.has_mailboxes:
            yield f"the trace does not say if it reaches {name}"
    if (sent := flow.arrivals(number)) and sent != [number - 1]:
        yield f"sent at {_steps(sent)}"
    if flow.acts(number) and (pending := flow.pending(flow.owner(number), number)):
        yet = "" if any(each.never for each in pending) else "yet "
        yield f"has not {yet}received {_steps([each.sent for each in pending])}"


def _facts(step: Step) -> Iterator[str]:
    if step.kind not in ("message", step.agent, *(part.type for part in step.parts)):
        yield step.kind.replace("_", " ")
    if step.parent is not None:
        yield f"under step {step.parent}"
    if (score := step.critic_score) is not None:
        yield f"critic {round(score, 3):g}"
    units = {"model": "", "time": "", "seconds": " s", "input_tokens": " in", "output_tokens": " out"}
    for key, unit in units.items():
        value = step.metadata.get(key)
        if isinstance(value, int | float):
            yield f"{round(value, 2):,}{unit}"
        elif value:
            text = one_line(str(value), 40)
            yield (text[11:19] if key == "time" and text[10:11] == "T" else text) + unit


def mark_passage(mark: StepMark, theme: Theme) -> Passage:
    detail = f" {mark.detail}" if mark.detail else ""
    return assembled((mark.chip, mark.style), (detail, mark.detail_style or theme.text))
