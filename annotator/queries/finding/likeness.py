"""Which steps are like a text: those that share its rarer terms, and say little else."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from annotator.model.matching import readings, terms
from annotator.store.database import Database
from annotator.store.finding.index import holders
from annotator.store.finding.places import Place

# What each earlier step of the same trace, or with the same score, takes off a step's score.
_REPEAT = 0.25


def alike(db: Database, texts: Iterable[str]) -> list[tuple[Place, float]]:
    """The steps that have a term in common with the texts, best first."""
    wanted = {term for text in texts for term in terms(readings(text)[-1])}
    total, holding = holders(db, wanted)
    shared: dict[tuple[int, int, int], float] = defaultdict(float)
    for term in sorted(holding):
        weight = math.log(1 + total / len(holding[term]))
        for step in holding[term]:
            shared[step] += weight
    scores = [(step[:2], weight / math.sqrt(step[2] + len(wanted))) for step, weight in shared.items()]
    return sorted(scores, key=lambda each: (-each[1], each[0]))


def varied(ranked: Iterable[tuple[Place, float]]) -> list[Place]:
    """Neither one trace nor boilerplate, whose copies all score the same, may fill the top of a list."""
    in_trace, with_score, scores = Counter[int](), Counter[float](), {}
    for place, score in ranked:
        scores[place] = score / (1 + _REPEAT * (in_trace[place[0]] + with_score[score]))
        in_trace[place[0]] += 1
        with_score[score] += 1
    return sorted(scores, key=scores.__getitem__, reverse=True)
