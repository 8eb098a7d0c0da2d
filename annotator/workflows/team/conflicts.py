"""Where copies of a review, or of the settings, were changed without knowledge of each other.

This goes by which records each copy holds, so a wrong clock can pick the winner but cannot hide a conflict.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from annotator.model.reviews.history import FACTS, HistoryRecord, in_order
from annotator.model.reviews.review import MarkKey

#: One subject's records, in order, by the file that holds them.
Copies = dict[str, list[HistoryRecord]]


@dataclass(frozen=True, slots=True)
class Version:
    """What one file made of a key. None means that it removed it."""

    file: str
    value: Any


class Clash(NamedTuple):
    key: str
    kept: Version
    lost: Version


def diverging(copies: Copies) -> Copies:
    """The copies that no other has gone beyond, the first of any equals. One alone is a fast-forward."""
    ids = {file: {record.id for record in records} for file, records in copies.items()}
    tips: Copies = {}
    for file in sorted(copies, key=lambda file: -len(ids[file])):
        if not any(ids[file] <= ids[other] for other in tips):
            tips[file] = copies[file]
    return tips


def clashes(copies: Copies) -> list[Clash]:
    """Each value that loses to a different one which was set in ignorance of it."""
    last: defaultdict[str, dict[str, HistoryRecord]] = defaultdict(dict)
    overwritten = set()
    for file, records in copies.items():
        for record in records:
            for key in record.changes.keys() - FACTS:
                if file in last[key]:
                    overwritten.add((key, last[key][file].id))
                last[key][file] = record
    found = []
    for key, by_file in sorted(last.items()):
        winner = max(by_file, key=lambda file: in_order(by_file[file]))
        kept = Version(winner, by_file[winner].changes[key])
        losers = {record.id: Version(file, record.changes[key]) for file, record in by_file.items()}
        found += [
            Clash(key, kept, lost)
            for record, lost in losers.items()
            if lost.value != kept.value and (key, record) not in overwritten
        ]
        if kept.value and MarkKey(key).kind in ("quote", "cause"):
            # It is lost with a label that another copy removed.
            edits = last.get(owner := kept.value["of"], {})
            remover = max(edits, key=lambda file: in_order(edits[file]), default="")
            if winner in edits and edits[winner].changes[owner] and not edits[remover].changes[owner]:
                found.append(Clash(key, Version(remover, None), kept))
    return found


def loses_blindness(copies: Copies) -> bool:
    """Whether a copy that never showed others' labels has edits later than another copy's reveal."""
    reveals = {
        file: min(clocks)
        for file, records in copies.items()
        if (clocks := [in_order(record) for record in records if record.changes.get("revealed")])
    }
    return bool(reveals) and any(
        in_order(records[-1]) > min(reveals.values())
        for file, records in copies.items()
        if file not in reveals
    )
