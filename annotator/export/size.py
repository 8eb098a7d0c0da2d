"""How large a data set will be. Each row repeats the steps before it, so it can dwarf its study."""

import random
import shutil
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from annotator.export.folder import json_line
from annotator.export.rows.kind import ExportRow, ExportTrace
from annotator.export.summary import Summary
from annotator.model.errors import DataError, arg
from annotator.store.traces.facts import TraceFacts

LARGE_BYTES = 100_000_000
_TRACES_SAMPLED, _STEPS_SAMPLED = 50, 30
#: An estimate may be too high by this factor, so a disk that is only so far short is given its chance.
_MARGIN = 1.3


def estimated_bytes(
    summary: Summary, traces: Iterable[TraceFacts], load: Callable[[str], ExportTrace]
) -> float:
    """As JSON Lines, from the real rows of some steps. A trace is drawn in proportion to its length."""
    in_order = sorted((each.steps, each.id) for each in traces)
    ends = [0, *accumulate(steps for steps, _ in in_order)]
    if ends[-1] * summary.max_chars < LARGE_BYTES:
        return 0
    stride, total = ends[-1] / _TRACES_SAMPLED, 0.0
    drawn = Counter(in_order[bisect(ends, (draw + 0.5) * stride) - 1] for draw in range(_TRACES_SAMPLED))
    for (steps, trace), times in drawn.items():
        count = min(steps, _STEPS_SAMPLED * times) if summary.kind.can_be_sampled else steps
        case = replace(load(trace), sample=set(random.Random(trace).sample(range(steps), count)))
        rows = (row for row in summary.kind.build(case) if isinstance(row, ExportRow))
        total += sum(len(json_line(row.values).encode()) + 1 for row in rows) * times * stride / count
    return total


def _in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def require_room(summary: Summary, size: float, folder: Path, warn: Callable[[str], None]) -> None:
    """Say what is coming if that is a lot, and refuse what the disk plainly cannot hold."""
    free, is_plain = shutil.disk_usage(folder).free, summary.format == "jsonl"
    coming = (
        f"about {_in_words(size)}{'' if is_plain else ' before compression'}, and the disk has"
        f" {_in_words(free)} free. For less, lower {arg('max_chars')} from {summary.max_chars:,}"
    ) + f" or use {arg('format')} parquet" * is_plain
    if is_plain and size > _MARGIN * free:
        raise DataError(f"{summary.out}: nothing was exported, as it would be {coming}")
    if size >= LARGE_BYTES:
        warn(f"this export will be {coming}")
