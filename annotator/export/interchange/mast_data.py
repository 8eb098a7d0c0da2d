"""The layout of MAST-Data's full file: one array of logs, each with a verdict on the fourteen modes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from annotator.export.folder import replacing
from annotator.export.interchange.common import Labelled, create, labelled_in_words, one_json_line
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.taxonomy import bundled_taxonomy
from annotator.model.text import counted
from annotator.model.traces.trace import Trace
from annotator.store.database import Database
from annotator.store.traces.traces import load_trace

FILE = "MAD_full_dataset.json"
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
    rows = [
        ("Mode", "Name", *_ANSWERS.values()),
        ("---",) * 5,
        *((f"`{code}`", _paper_name(code), *map(str, each.values())) for code, each in counts.items()),
    ]
    return [
        "# MAST modes by trace",
        f"`{FILE}` holds {counted(labelled.written, 'trace')} in the layout of MAST-Data's full file"
        " (Cemri et al. 2025, arXiv:2503.13657). `study_trace` is our addition: the trace's id.",
        "In `mast_annotation`, 1 is present, 0 is looked for and absent, and null is unknown or tied."
        " Do not read null as 0.",
        "**3.2 and 3.3 have the meaning of version 3 of the paper**, as named below. The published"
        " MAST-Data files may mean other things by these two codes, so do not pool them.",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
    ]


def _paper_name(code: str) -> str:
    return next(mode.name for mode in bundled_taxonomy("mast").modes if mode.code == code)


def mast_data_in_words(summary: Mapping[str, Any]) -> list[str]:
    return labelled_in_words(summary, _REASONS)


def write_mast_data(
    db: Database,
    out: Path,
    *,
    annotators: Sequence[str] = (),
    include_models: bool = False,
    collection: str | None = None,
) -> dict[str, Any]:
    labelled = Labelled(db, annotators, include_models, collection, _REASONS)
    codes = _current_codes(labelled.catalog)
    if (latest := labelled.catalog.latest["mast"].key) != _PAPER:
        lost = ", ".join(code for code, current in codes.items() if current is None) or "none"
        labelled.warnings.append(
            f"the study uses {latest}, whose modes are written under the paper's codes;"
            f" null throughout, for lack of a mode of their own: {lost}"
        )
    counts = {code: dict.fromkeys(_ANSWERS.values(), 0) for code in codes}
    with replacing(out) as folder:
        with create(folder / FILE) as file:
            file.write("[")
            for facts, consensus in labelled:
                verdicts = {code: consensus.trace(now) if now else None for code, now in codes.items()}
                decided = [now for code, now in codes.items() if now and verdicts[code] is not None]
                if not decided:
                    labelled.left_out["no_verdict"] += 1
                    continue
                key = collection or next(iter(facts.collections), None)
                record = _record(load_trace(db, facts.id), key, labelled.written, verdicts)
                file.write((",\n" if labelled.written else "\n") + one_json_line(record))
                asks = [partial(consensus.trace_verdict, mode) for mode in decided]
                labelled.count([each.review for ask in asks for each in consensus.voters(ask)])
                for code, verdict in verdicts.items():
                    counts[code][_ANSWERS[verdict]] += 1
            file.write("\n]\n")
        return labelled.finish(folder, "mast-data", out, _opening(labelled, counts)) | {"modes": counts}
