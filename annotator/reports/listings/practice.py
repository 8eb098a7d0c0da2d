"""How each trainee did in a practice round."""

from collections import Counter
from collections.abc import Collection
from dataclasses import astuple, dataclass

from annotator.model.errors import DataError
from annotator.model.reviews.review import ROOT_CAUSE
from annotator.model.rules.practice import Point, compare
from annotator.model.taxonomies.naming import mode_title
from annotator.model.text import counted
from annotator.queries.practice import attempts, load_keys
from annotator.queries.rounds import find_round
from annotator.reports.render.document import Document, Section, Table
from annotator.store.database import Database
from annotator.store.reviews.rounds import load_rounds
from annotator.store.taxonomies import load_catalog


@dataclass(frozen=True, slots=True)
class Tally:
    """`elsewhere` is the right mode on another step; `open`, a mark on which there is no consensus."""

    found: int = 0
    elsewhere: int = 0
    missed: int = 0
    added: int = 0
    open: int = 0


@dataclass(frozen=True, slots=True)
class TraineeScore:
    """`scored` counts the traces completed before any help was seen. `total` is over the modes."""

    annotator: str
    assigned: int
    scored: int
    total: Tally
    modes: dict[str, Tally]
    root_cause: Tally


@dataclass(frozen=True, slots=True)
class PracticeScores:
    round: str
    trainees: list[TraineeScore]
    mode_names: dict[str, str]


def _tally(points: list[Point], modes: Collection[str]) -> Tally:
    return Tally(**Counter[str](point.result for point in points if point.mode in modes))


def measure(db: Database, round: str, annotators: Collection[str] = ()) -> PracticeScores:
    queues, keys, catalog = find_round(load_rounds(db), round).queues, load_keys(db, round), load_catalog(db)
    if unknown := [name for name in annotators if name not in queues]:
        raise DataError(f"round {round!r} has nothing for {unknown[0]!r}; it has: {', '.join(queues)}")
    scores = []
    for name in annotators or queues:
        done = [review for trace, review in attempts(db, round, name).items() if trace in keys]
        points = [point for review in done for point in compare(review, keys[review.trace], catalog)]
        counts = Counter(point.mode for point in points if point.mode != ROOT_CAUSE)
        modes = {mode: _tally(points, [mode]) for mode in sorted(counts, key=lambda one: (-counts[one], one))}
        total, cause = _tally(points, modes), _tally(points, [ROOT_CAUSE])
        scores.append(TraineeScore(name, len(queues[name]), len(done), total, modes, cause))
    names = {mode: catalog.modes[mode].name for each in scores for mode in each.modes}
    return PracticeScores(round, scores, names)


def _section(score: TraineeScore, names: dict[str, str]) -> Section:
    total = score.total
    summary = f"Scored on {score.scored:,} of {counted(score.assigned, 'trace')}."
    if score.scored:
        summary += (
            f" Found {total.found:,} of {total.found + total.elsewhere + total.missed:,} agreed labels,"
            f" put {total.elsewhere:,} on another step, and added {total.added:,}."
        )
    tallies: dict[str, Tally] = {mode_title(mode, names): tally for mode, tally in score.modes.items()}
    tallies["Root cause"] = score.root_cause
    rows = [(title, *astuple(tally)[:4]) for title, tally in tallies.items() if any(astuple(tally)[:4])]
    table = Table(("Mode", "Found", "Other step", "Missed", "Added"), rows)
    return Section([summary, table], score.annotator)


def document(result: PracticeScores, **layout: object) -> Document:
    """It has one layout, whatever `agree` is asked for."""
    sections = [_section(score, result.mode_names) for score in result.trainees]
    return Document(f"Score in round {result.round}", sections)
