"""The one search for steps."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice

from annotator.model.errors import DataError, UsageError, arg
from annotator.model.matching import Pattern, Phrase, searchable
from annotator.model.traces.filters import TraceFilter
from annotator.queries.finding.hits import Found, Hit, Sought
from annotator.queries.finding.likeness import alike, varied
from annotator.queries.finding.marks import Remark, marked_places
from annotator.queries.finding.snippets import snippet
from annotator.store.database import Database
from annotator.store.traces.finding.index import update_index
from annotator.store.traces.finding.lookups import candidates
from annotator.store.traces.finding.places import WHOLE, Located, Place, located, positions_of
from annotator.store.traces.listing import trace_ids


def prepare(db: Database, sought: Sought, progress: Callable[[int, int], None] | None = None) -> None:
    """Bring the index up to date, if this search would use it. A search finds the same without."""
    if sought.like or not (sought.regex or sought.by_marks):
        update_index(db, progress)


def find_steps(db: Database, sought: Sought, viewer: str, *, own_only: bool, limit: int) -> Found:
    """Labels and notes are the viewer's if `own_only`; else anyone's, but for `still_labelling`.

    The most alike come first, else those that most annotators marked, else they are in the study's order.
    """
    if sought.agreed and not sought.by_label:
        raise UsageError(f"{arg('agreed')} needs {arg('mode')} or {arg('root_cause')}")
    text = Pattern(sought.text) if sought.regex else Phrase(sought.text)
    marked: dict[Place, list[Remark]] = {}
    by_marks, held_back = sought.by_marks, 0
    if by_marks:
        marked, held_back = marked_places(db, sought, text, viewer, own_only=own_only)
    narrowed = not by_marks and sought.traces != TraceFilter()
    positions = set(positions_of(db, trace_ids(db, sought.traces)).values()) if narrowed else None

    def is_wanted(place: Place) -> bool:
        return place in marked if by_marks else positions is None or place[0] in positions

    places: Iterable[Place]
    if sought.like:
        model = next(located(db, _places(db, [sought.like])), None)
        if model is None or model.step is None:
            raise DataError(f"the trace {sought.like[0]} has no step {sought.like[1]}")
        ranked = alike(db, [searchable(model.step)])
        places = varied(each for each in ranked if each[0] != model.place and is_wanted(each[0]))
    else:
        places = marked if by_marks else filter(is_wanted, candidates(db, text))
    steps = located(db, places)
    if sought.text and not sought.notes:
        steps = (each for each in steps if each.step and text.is_in(searchable(each.step)))
    found = list(islice(steps, limit + 1))
    shown = text if sought.text else None
    hits = [_hit(each, shown, marked.get(each.place, ()), in_note=sought.notes) for each in found[:limit]]
    return Found(hits, len(found) > limit, held_back, sought)


def most_alike(db: Database, texts: Sequence[str], traces: Collection[str]) -> list[Hit]:
    """For each of these traces that has anything in common with the texts, its likest step, best first."""
    positions, best = set(positions_of(db, traces).values()), dict[int, Place]()
    for place, _ in alike(db, texts):
        if place[0] in positions:
            best.setdefault(place[0], place)
    return [_hit(each) for each in located(db, best.values())]


def hits_at(db: Database, places: Iterable[tuple[str, int | None]]) -> list[Hit]:
    """Plain hits for traces' ids and steps, in the order given. A whole trace shows its task."""
    return [_hit(each) for each in located(db, _places(db, list(places)))]


def _places(db: Database, named: Sequence[tuple[str, int | None]]) -> list[Place]:
    positions = positions_of(db, {trace for trace, _ in named})
    return [(positions[one], WHOLE if step is None else step) for one, step in named if one in positions]


def _hit(
    at: Located,
    text: Phrase | Pattern | None = None,
    remarks: Sequence[Remark] = (),
    *,
    in_note: bool = False,
) -> Hit:
    note = next((each.note for each in remarks if each.note), None)
    texts = [note if note and in_note else at.task]
    if at.step and not in_note:
        texts = [at.step.decoded, searchable(at.step)]
    number, agent = (at.place[1], at.step.agent) if at.step else (None, None)
    annotators = tuple(dict.fromkeys(each.annotator for each in remarks))
    return Hit(at.trace, at.name, number, agent, *snippet(texts, text), annotators, note)
