"""Rows for a process reward model: a run's agent steps in order, each good or not."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from annotator.export.rows.kind import Column, ExportRow, ExportTrace, RowKind
from annotator.export.rows.prompts import Prompts, PromptText
from annotator.export.rows.step_labels import StepLabels, Verdict


@dataclass(slots=True)
class _Window:
    prompt: PromptText
    chars: int
    completions: list[str] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)

    def add(self, completion: str, verdict: Verdict) -> None:
        self.completions.append(completion)
        self.verdicts.append(verdict)
        self.chars += len(completion)

    def row(self, case: ExportTrace) -> ExportRow:
        verdicts = self.verdicts
        values = {
            **case.place(verdicts[-1].step),
            "prompt": self.prompt.text,
            "completions": self.completions,
            "labels": [not each.faulty for each in verdicts],
            "steps": [each.step for each in verdicts],
            "shortened": self.prompt.shortened,
        }
        return ExportRow(
            values,
            ["false" if each.faulty else "true" for each in verdicts],
            self.chars,
            sorted({mode for each in verdicts for mode in each.modes}),
            [review for each in verdicts for review in each.reviews],
            any(each.faulty_only for each in verdicts),
        )


def _windows(prompts: Prompts, verdicts: list[Verdict], max_chars: int) -> Iterator[_Window]:
    """A run that is too long goes on in another row, so that no label is lost."""
    window: _Window | None = None
    for verdict in verdicts:
        number = verdict.step
        if window:
            completion = prompts.lines(window.verdicts[-1].step + 1, number)
            if window.chars + len(completion) <= max_chars:
                window.add(completion, verdict)
                continue
            yield window
        completion = prompts.lines(number, number)
        prompt = prompts.before(number, reserve=max(len(completion), max_chars // 2 if window else 0))
        window = _Window(prompt, len(prompt.text))
        window.add(completion, verdict)
    if window:
        yield window


def _build(case: ExportTrace) -> Iterator[ExportRow | str]:
    prompts, labels = case.prompts(), StepLabels(case)
    verdicts: list[Verdict] = []
    ended = False
    for number in range(len(case.trace.steps)):
        if objection := case.objection(prompts, number):
            yield objection
        elif isinstance(verdict := labels.verdict(number), str):
            ended = True
            yield verdict
        elif ended:
            yield "after_unknown"
        else:
            verdicts.append(verdict)
    yield from (window.row(case) for window in _windows(prompts, verdicts, case.context.max_chars))


STEPWISE = RowKind(
    task_category="text-classification",
    own_columns=(
        Column("prompt", "string", "The task and whatever precedes the first labelled step"),
        Column(
            "completions", "string", "Each agent step, after the other steps that led to it", is_list=True
        ),
        Column(
            "labels", "bool", "True if good. Steps after a faulty one keep their own labels", is_list=True
        ),
        Column("steps", "int64", "The number of each labelled step", is_list=True),
    ),
    build=_build,
    classes={"false": "faulty steps (false)", "true": "good steps (true)"},
    lacking="no run has a known label on its first agent step",
    can_be_sampled=False,
)
