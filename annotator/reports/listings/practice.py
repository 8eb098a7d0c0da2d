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
from annotator.reports.render.brief import fitted
from annotator.reports.render.document import Block, Cell, Document, Section, Table
from annotator.reports.render.wording import ANECDOTE, command
from annotator.store.database import Database
from annotator.store.reviews.rounds import load_rounds
from annotator.store.taxonomies import load_catalog

_COLUMNS = ("Found", "Other step", "Missed", "Added")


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


def _summary(scores: list[TraineeScore]) -> str:
    scored, assigned = sum(each.scored for each in scores), sum(each.assigned for each in scores)
    found, elsewhere, missed, added = (sum(astuple(each.total)[at] for each in scores) for at in range(4))
    done = f"Scored on {scored:,} of {counted(assigned, 'trace' if len(scores) == 1 else 'review')}."
    if not scored:
        return done
    return (
        f"Found {found:,} of {found + elsewhere + missed:,} agreed labels, put {elsewhere:,} on another step,"
        f" and added {added:,}. {done}"
    )


def _section(score: TraineeScore, names: dict[str, str]) -> Section:
    tallies: dict[str, Tally] = {mode_title(mode, names): tally for mode, tally in score.modes.items()}
    tallies["Root cause"] = score.root_cause
    rows = [(title, *astuple(tally)[:4]) for title, tally in tallies.items() if any(astuple(tally)[:4])]
    return Section([_summary([score]), Table(("Mode", *_COLUMNS), rows)], score.annotator)


def _brief(result: PracticeScores) -> list[Block]:
    trainees = sorted(result.trainees, key=lambda each: -each.total.missed)
    rows: list[list[Cell]] = [[each.annotator, each.scored, *astuple(each.total)[:4]] for each in trainees]
    blocks: list[Block] = [_summary(trainees), Table(("Trainee", "Traces", *_COLUMNS), rows)]
    if len(trainees) == 1:
        summary, *table = _section(trainees[0], result.mode_names).blocks
        blocks = [f"{trainees[0].annotator}: {summary}", *table]
    missed = Counter[str]()
    for each in trainees:
        missed.update({mode: tally.missed for mode, tally in each.modes.items()})
    for mode, times in missed.most_common(1):
        if times > ANECDOTE:
            blocks.append(f"Missed most often: {mode_title(mode, result.mode_names)} ({times:,} times). See:")
            blocks.append(command("taxonomy", "show", mode, collection=None))
    return blocks


def document(result: PracticeScores, **layout: object) -> Document:
    """It has one layout, whatever `agree` is asked for."""
    sections = [_section(score, result.mode_names) for score in result.trainees]
    title = f"Score in round {result.round}"
    return Document(title, sections, brief=fitted(title, _brief(result)))
