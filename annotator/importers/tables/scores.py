"""A critic's scores: a table with a probability of failure for each scored step."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from annotator.importers.tables.cells import boolean, choice, identifier, is_blank, whole_number
from annotator.importers.tables.table import Faults, TableRow, read_table
from annotator.model.errors import DataError
from annotator.model.text import one_line
from annotator.model.traces.trace import TraceSummary

SPLITS = ("train", "validation", "test")
_OTHER_NAMES = {"training": "train", "val": "validation", "valid": "validation", "dev": "validation"}
_REQUIRED = ("trace", "step", "score")
_NUMBER = re.compile(r"([+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?)\s*(%?)")
_Value = TypeVar("_Value")


@dataclass(slots=True)
class StepScore:
    """A `label` of True is a failure."""

    line: int
    trace: str
    step: int
    score: float
    label: bool | None
    split: str | None
    task: str | None


@dataclass(frozen=True, slots=True)
class ScoreFile:
    """`target` is what every row says that it predicts. `hindsight` is whether any saw later steps."""

    where: str
    rows: list[StepScore]
    target: str | None
    hindsight: bool


def _probability(text: str) -> float | None:
    if not text:
        return None
    match = _NUMBER.fullmatch(text.replace("−", "-")) if len(text) < 400 else None
    if not match:
        raise ValueError("is not a number from 0 to 1")
    number = float(match[1].replace(",", ".")) / (100 if match[2] else 1)
    if not 0 <= number <= 1:
        raise ValueError("is outside 0 to 1; turn a logit x into a probability with 1 / (1 + exp(-x))")
    return number


def _split(text: str) -> str | None:
    return _OTHER_NAMES.get(text.casefold()) or choice(text, SPLITS)


def _cell(row: TableRow, column: str, parse: Callable[[str], _Value | None], faults: Faults) -> _Value | None:
    text = row.cells.get(column, "")
    try:
        value = parse(text)
    except ValueError as error:
        # Scores all differ, so quoting them would give a file of logits a message for every line.
        faults.add(row.line, f"the {column}{'' if column == 'score' else f' {one_line(text, 40)!r}'} {error}")
        return None
    if value is None and column in _REQUIRED:
        faults.add(row.line, f"the {column} is missing or NaN")
    return value


def _check_splits(rows: list[StepScore], faults: Faults) -> None:
    first: dict[str, StepScore] = {}
    if any(row.split for row in rows):
        for row in rows:
            if row.split is None:
                faults.add(row.line, "the split is missing, though other rows have one")
            elif (earlier := first.setdefault(row.trace, row)).split != row.split:
                faults.add(row.line, f"this trace is in {earlier.split} on line {earlier.line}")


def read_scores(
    path: Path | str, find: Callable[[str], TraceSummary] | None, warn: Callable[[str], None]
) -> ScoreFile:
    """The whole file, or an error with every fault. With `find`, traces are checked and become ids."""
    table = read_table(path, _REQUIRED, warn)
    faults = table.faults
    found: dict[str, TraceSummary | str] = {}
    rows: dict[tuple[str, int], StepScore] = {}
    targets, hindsight = set(), False
    for row in table:
        # Other tools use these two names for other things, so no value in them is a fault.
        targets.add(row.cells.get("target"))
        with suppress(ValueError):
            hindsight |= bool(boolean(row.cells.get("hindsight", "")))
        trace = _cell(row, "trace", lambda text: identifier(text) or None, faults)
        step = _cell(row, "step", whole_number, faults)
        score = _cell(row, "score", _probability, faults)
        label = _cell(row, "label", boolean, faults)
        split = _cell(row, "split", _split, faults)
        task = _cell(row, "task_id", lambda text: None if is_blank(text) else identifier(text), faults)
        if trace is not None and find is not None:
            if trace not in found:
                try:
                    found[trace] = find(trace)
                except DataError as error:
                    found[trace] = one_line(str(error), 400)
            if isinstance(summary := found[trace], str):
                faults.add(row.line, summary)
                continue
            trace = summary.id
            if step is not None and step >= summary.steps:
                faults.add(row.line, f"{summary.name!r} has only the steps 0 to {summary.steps - 1}")
        if trace is None or step is None or score is None:
            continue
        first = rows.setdefault(
            (trace, step), this := StepScore(row.line, trace, step, score, label, split, task)
        )
        if first is not this:
            faults.add(row.line, f"this trace and step already have a score on line {first.line}")
    # A split that could not be read would be reported again as missing.
    if not any(faults):
        _check_splits(list(rows.values()), faults)
    faults.raise_if_any("assessed")
    if not rows:
        raise DataError(f"{table.where}: there are no scores in it")
    return ScoreFile(
        table.where, list(rows.values()), targets.pop() if len(targets) == 1 else None, hindsight
    )
