"""The layout of MAST-Data's full file: one array of logs, each with a verdict on the fourteen modes.

A record is a trace with a verdict on at least one. `trace_id` is its place in the file, `trace.key` its first
collection by name, and `study_trace`, which the published file lacks, its id.
"""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from annotator.export.folder import MAST_DATA_FILE, card_table, create, json_line, replacing
from annotator.export.interchange.common import Labelled, Request, Written
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.text import counted
from annotator.model.traces.trace import Trace
from annotator.store.database import Database

_PAPER = "mast@3"
_REASONS = {"no_verdict": "with no verdict on any MAST mode"}
_ANSWERS = {True: "1", False: "0", None: "null"}


def _current_codes(catalog: Catalog) -> dict[str, str | None]:
    """What the study now calls each of the paper's modes. None if it was retired, or joined with another."""
    now = {mode.code: catalog.read_as(mode.code, _PAPER) for mode in catalog.by_key[_PAPER].modes}
    uses = Counter(now.values())
    return {code: current if uses[current] == 1 else None for code, current in now.items()}


def _trajectory(trace: Trace) -> str:
    lines = [f"Task: {trace.task}"] if trace.task else []
    for number, step in enumerate(trace.steps):
        recipients = f" -> {', '.join(step.to)}" if step.to else ""
        lines.append(f"[{number}] {step.agent}{recipients}: {step.content}")
    return "\n\n".join(lines)


def _record(trace: Trace, key: str | None, index: int, verdicts: dict[str, bool | None]) -> dict[str, Any]:
    return {
        "mas_name": trace.system,
        "llm_name": trace.model,
        "benchmark_name": trace.metadata.get("benchmark_name"),
        "trace_id": index,
        "trace": {"key": key, "index": index, "trajectory": _trajectory(trace)},
        "mast_annotation": {code: None if seen is None else int(seen) for code, seen in verdicts.items()},
        "study_trace": trace.id,
    }


def _opening(labelled: Labelled, counts: dict[str, dict[str, int]]) -> list[str]:
    rows: list[list[str | int]] = [
        [f"`{mode.code}`", mode.name, *counts[mode.code].values()]
        for mode in labelled.catalog.by_key[_PAPER].modes
    ]
    return [
        "# MAST modes by trace",
        f"`{MAST_DATA_FILE}` holds {counted(labelled.written, 'trace')} in the layout of MAST-Data's full"
        " file (Cemri et al. 2025, arXiv:2503.13657). `study_trace` is our addition: the trace's id.",
        "In `mast_annotation`, 1 is present, 0 is looked for and absent, and null is unknown or tied."
        " Do not read null as 0.",
        "**3.2 and 3.3 have the meaning of version 3 of the paper**, as named below. The published"
        " MAST-Data files may mean other things by these two codes, so do not pool them.",
        card_table(("Mode", "Name", *_ANSWERS.values()), rows),
    ]


def write_mast_data(db: Database, out: Path, request: Request) -> Written:
    labelled = Labelled(db, request, _REASONS)
    codes = _current_codes(labelled.catalog)
    if (latest := labelled.catalog.latest["mast"].key) != _PAPER:
        lost = ", ".join(code for code, current in codes.items() if current is None) or "none"
        labelled.warnings.append(
            f"the study uses {latest}, whose modes are written under the paper's codes;"
            f" null throughout, for lack of a mode of their own: {lost}"
        )
    counts = {code: dict.fromkeys(_ANSWERS.values(), 0) for code in codes}
    with replacing(out) as folder:
        with create(folder / MAST_DATA_FILE) as file:
            file.write("[")
            for reviewed, _ in labelled:
                consensus = reviewed.consensus
                verdicts = {code: consensus.trace(now) if now else None for code, now in codes.items()}
                decided = [now for code, now in codes.items() if now and verdicts[code] is not None]
                if not decided:
                    labelled.left_out["no_verdict"] += 1
                    continue
                key = request.scope.traces.collection or next(iter(reviewed.facts.collections), None)
                trace, _ = labelled.check.load(reviewed)
                record = labelled.check.passed(_record(trace, key, labelled.written, verdicts), trace)
                file.write((",\n" if labelled.written else "\n") + json_line(record))
                asks = [partial(consensus.trace_verdict, mode) for mode in decided]
                labelled.count([each.review for ask in asks for each in consensus.voters(ask)])
                for code, verdict in verdicts.items():
                    counts[code][_ANSWERS[verdict]] += 1
            file.write("\n]\n")
        return labelled.finish(folder, "mast-data", out, _opening(labelled, counts), modes=counts)
