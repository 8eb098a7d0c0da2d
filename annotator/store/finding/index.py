"""Which steps may hold a text, and which hold a term."""

import math
from collections.abc import Collection, Iterator

from annotator.model.matching import Pattern, Phrase, readings, searchable, terms
from annotator.store.file.study_file import StudyFile
from annotator.store.finding.places import Place, steps_after


def candidates(db: StudyFile, sought: Phrase | Pattern) -> Iterator[Place]:
    return (place for place, step in steps_after(db, 0, sought.may_be_in) if sought.is_in(searchable(step)))


def holders(db: StudyFile, wanted: Collection[str]) -> tuple[int, dict[str, list[tuple[int, int, int]]]]:
    """How many steps there are, and for each term those that hold it, with their numbers of terms."""
    found: dict[str, list[tuple[int, int, int]]] = {}
    total = 0
    for place, step in steps_after(db, 0):
        own = terms(readings(searchable(step))[-1])
        total, entry = total + 1, (*place, math.ceil(len(own)))
        for term in own.intersection(wanted):
            found.setdefault(term, []).append(entry)
    return total, found
