"""Which steps are like a text: those that share its rarer terms, and say little else."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from annotator.model.matching import readings
from annotator.model.terms import terms
from annotator.store.database import Database
from annotator.store.traces.finding.index import place_of, size_of
from annotator.store.traces.finding.lookups import holders
from annotator.store.traces.finding.places import Place, count_steps

# Bounds on the work in a large study: the steps that make a term common, and those counted for all terms.
_COMMON, _MOST_COUNTED = 20_000, 500_000
# What each earlier step of the same trace, or with the same score, takes off a step's score.
_REPEAT = 0.25


def alike(db: Database, texts: Iterable[str]) -> list[tuple[Place, float]]:
    """The steps that have a term in common with the texts, best first."""
    wanted = {term for text in texts for term in terms(readings(text)[-1])}
    holding = sorted(
        (keys for keys in holders(db, wanted, _COMMON).values() if keys), key=lambda k: (len(k), k)
    )
    if any(1 < len(keys) < _COMMON for keys in holding):
        holding = [keys for keys in holding if len(keys) < _COMMON]
    shared, total, counted = defaultdict[int, float](float), count_steps(db), 0
    for keys in holding:
        if (counted := counted + len(keys)) > _MOST_COUNTED:
            break
        weight = math.log(1 + total / len(keys))
        for key in keys:
            shared[key] += weight
    scores = [(place_of(key), shared[key] / math.sqrt(size_of(key) + len(wanted))) for key in sorted(shared)]
    return sorted(scores, key=lambda each: -each[1])


def varied(ranked: Iterable[tuple[Place, float]]) -> list[Place]:
    """Neither one trace nor boilerplate, whose copies all score the same, may fill the top of a list."""
    in_trace, with_score, scores = Counter[int](), Counter[float](), {}
    for place, score in ranked:
        scores[place] = score / (1 + _REPEAT * (in_trace[place[0]] + with_score[score]))
        in_trace[place[0]] += 1
        with_score[score] += 1
    return sorted(scores, key=scores.__getitem__, reverse=True)
