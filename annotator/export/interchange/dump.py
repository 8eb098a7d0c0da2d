"""The whole study as JSON Lines. docs/interchange.md describes the records."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from annotator.export.folder import replacing
from annotator.export.interchange.common import create, one_json_line, write_card
from annotator.importers.formats.dump import END, HEADER, SECTIONS, VERSION
from annotator.model.errors import UsageError
from annotator.model.text import counted
from annotator.store.database import Database
from annotator.store.transfer.dumping import study_records

FILE = "dump.jsonl"


def dump_in_words(summary: Mapping[str, Any]) -> list[str]:
    nouns = {"trace": "trace", "run": "run", "history": "history record"}
    held = ", ".join(counted(summary["records"][kind], noun) for kind, noun in nouns.items())
    return [f"Wrote the whole study ({held}) and a card to {summary['out']}"]


def write_dump(
    db: Database,
    out: Path,
    *,
    annotators: Sequence[str] = (),
    include_models: bool = False,
    collection: str | None = None,
) -> dict[str, Any]:
    """Models' reviews are always in a dump, so `include_models` changes nothing."""
    if annotators or collection is not None:
        raise UsageError("a dump holds the whole study, so it takes neither --annotator nor --collection")
    counts = Counter(dict.fromkeys(SECTIONS, 0))
    with replacing(out) as folder:
        with create(folder / FILE) as file:
            file.write(one_json_line({HEADER: {"version": VERSION}}) + "\n")
            for kind, value in study_records(db):
                file.write(one_json_line({kind: value}) + "\n")
                counts[kind] += 1
            file.write(one_json_line({END: {"records": counts.total()}}) + "\n")
        write_card(
            folder,
            [
                "# A study's dump",
                f"`{FILE}` holds a whole study, in version {VERSION} of the dump format. To read it into a"
                " new or existing study, run `annotator import` on this folder.",
                "It has everyone's names and notes, drafts, models' reviews, and whatever was undone or"
                " removed. Check that before you share it.",
                "\n".join(
                    ["| Record | Count |", "| --- | --- |"]
                    + [f"| `{kind}` | {number:,} |" for kind, number in counts.items()]
                ),
            ],
        )
    return {
        "recipe": "dump",
        "out": str(out),
        "traces": counts["trace"],
        "records": dict(counts),
        "left_out": {},
        "warnings": [],
    }
