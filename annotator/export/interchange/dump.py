"""The whole study as JSON Lines. docs/exports.md describes the records."""

from collections import Counter
from pathlib import Path

from annotator.export.folder import DUMP_FILE, card_table, create, json_line, replacing, write_card
from annotator.export.interchange.common import Request, Written
from annotator.importers.formats.dump import END, HEADER, SECTIONS, VERSION
from annotator.model.errors import UsageError, arg
from annotator.model.progress import tracked
from annotator.model.shape import json_of
from annotator.model.sharing.check import Check
from annotator.model.text import counted
from annotator.store.database import Database
from annotator.store.transfer.dumping import study_records


def write_dump(db: Database, out: Path, request: Request) -> Written:
    """Models' reviews are always in a dump, so `include_models` changes nothing."""
    if request.scope.annotators or request.scope.traces.collection is not None or request.where:
        raise UsageError(
            f"a dump holds the whole study, so it takes neither {arg('annotators')} nor {arg('collection')}"
            f" nor {arg('where')}"
        )
    advice = f"to share traces without keys and addresses, use {arg('redact')} with another export"
    if request.redact:
        raise UsageError(f"a dump cannot be redacted, as a trace's id is a hash of its text; {advice}")
    counts, check = Counter(dict.fromkeys(SECTIONS, 0)), Check()
    with replacing(out) as folder:
        with create(folder / DUMP_FILE) as file:
            file.write(json_line({HEADER: {"version": VERSION}}) + "\n")
            for kind, value in tracked(study_records(db), "Writing records"):
                file.write(json_line({kind: value}) + "\n")
                check.see_record(kind, value)
                counts[kind] += 1
            file.write(json_line({END: {"records": counts.total()}}) + "\n")
        card = [
            "# A study's dump",
            f"`{DUMP_FILE}` holds a whole study, in version {VERSION} of the dump format. To read it into a"
            " new or existing study, run `annotator import` on this folder.",
            "It has everyone's names and notes, drafts, models' reviews, and whatever was undone or"
            " removed. Check that before you share it.",
            card_table(("Record", "Count"), [(f"`{kind}`", number) for kind, number in counts.items()]),
        ]
        write_card(folder, card)
    nouns = {"trace": "trace", "run": "run", "history": "history record"}
    held = ", ".join(counted(counts[kind], noun) for kind, noun in nouns.items())
    summary = {"recipe": "dump", "out": str(out), "traces": counts["trace"], "records": counts}
    found = check.result()
    summary |= {"left_out": {}, "sensitive": json_of(found), "warnings": found.warnings("the dump", advice)}
    return summary, [f"Wrote the whole study ({held}) and a card to {out}", found.line]
