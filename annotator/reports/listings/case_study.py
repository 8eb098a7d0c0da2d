"""Some steps of one trace with their labels and quotes, to put in a paper."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from annotator.model.reviews.review import Label, Quote, Review, RootCause
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.findings import agreed_cause
from annotator.model.taxonomies.naming import mode_title
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.step_ranges import range_text, ranges_of
from annotator.model.traces.trace import Step, Trace
from annotator.queries.reviews import Purpose, Scope, select_reviews
from annotator.reports.render.document import Document, Excerpt, Section
from annotator.store.database import Database

#: In characters: the longest text that is shown whole, and what is kept at its start and around each quote.
_LONGEST, _START, _AROUND = 1200, 500, 200
_Marks = list[tuple[Review, Label | RootCause]]


def _findings(consensus: Consensus) -> Iterator[tuple[int | None, str, _Marks]]:
    """Each agreed mode and root cause: its step or None, its title, and the marks that stand behind it."""
    names = consensus.catalog.names
    labels = [(each.review, label) for each in consensus.voices for label in each.labels]
    on_steps = [(step, mode) for mode, steps in consensus.marked.items() for step in steps]
    whole = {label.mode for _, label in labels if label.step is None and consensus.trace(label.mode)}
    for step, mode in [*((None, mode) for mode in sorted(whole)), *on_steps]:
        own: _Marks = [
            (by, each) for by, each in labels if each.mode == mode and step in (each.steps or [None])
        ]
        yield step, mode_title(mode, names), own
    if (root := consensus.root_cause()) is not None:
        causes = ((each.review, each.review.root_cause) for each in consensus.voices)
        yield root, "Root cause", [(by, cause) for by, cause in causes if cause and cause.step == root]


def _quotes(marks: _Marks, trace: Trace) -> Iterator[Quote]:
    for review, mark in marks:
        yield from review.quotes_for(mark)
        if isinstance(mark, Label) and mark.evidence and mark.step is not None:
            yield Quote(mark.key, mark.step, mark.evidence).found_in(trace.steps[mark.step])


def _cut(text: str, quoted: set[int]) -> Iterator[tuple[str, bool]]:
    """The pieces to show, each with whether it is quoted. `quoted` has the places of characters."""
    kept = set(range(_LONGEST if len(text) <= _LONGEST else _AROUND if quoted else _START))
    for first, last in ranges_of(quoted):
        kept.update(range(first - _AROUND, last + _AROUND + 1))
    end = 0
    for first, last in (*ranges_of(at for at in kept if 0 <= at < len(text)), (len(text), -1)):
        if first > end:
            yield f" [… {first - end:,} characters left out …] ", False
        for is_quoted, run in groupby(range(first, end := last + 1), quoted.__contains__):
            yield "".join(text[at] for at in run).replace("\r\n", "\n"), is_quoted


def _text(step: Step, quotes: Sequence[Quote]) -> list[tuple[str, bool]]:
    text, quoted = "", set[int]()
    for number, part in enumerate(step.parts):
        own = [quote for quote in quotes if quote.part == number]
        # A call's arguments are followed only by a bracket.
        start = len(text) + len(part.readable) - len(part.text) - (part.type == "tool_call")
        quoted.update(start + at for quote in own for at in range(quote.start or 0, quote.end or 0))
        text += (part.readable if own else part.decoded) + "\n"
    return list(_cut(text.rstrip(), quoted))


def _excerpts(trace: Trace, steps: range, consensus: Consensus) -> Iterator[Excerpt]:
    remarks: dict[int | None, list[tuple[str, str]]] = defaultdict(list)
    highlighted, told = defaultdict(list), set[tuple[str, str]]()
    for step, title, marks in _findings(consensus):
        modes = {mark.mode for _, mark in marks if isinstance(mark, Label)}
        is_shown = step is None or step in steps
        if modes and not is_shown:
            continue
        # A label on a range says its piece once.
        fresh = [(review, mark) for review, mark in marks if (review.id, mark.key) not in told]
        told.update((review.id, mark.key) for review, mark in marks)
        words = [] if is_shown else [f"At step {step}, which is not shown."]
        words += [mark.note for _, mark in fresh if mark.note] if fresh else ["Continued."]
        for mode in modes:
            if fresh and step is not None and (cause := agreed_cause(consensus, mode, step)) is not None:
                words.append(f"Caused by step {cause}.")
                remarks[cause].append(("Led to", f"{title}, at step {step}."))
        for quote in _quotes(fresh, trace):
            if quote.part is not None and quote.step in steps:
                highlighted[quote.step].append(quote)
            else:
                how = "Not found word for word in" if quote.part is None else "From"
                words.append(f"{how} step {quote.step}: “{quote.text}”")
        remarks[step if is_shown else None].append((title, " · ".join(dict.fromkeys(words))))
    for review in (each.review for each in consensus.voices):
        for note in review.notes:
            remarks[note.step].append((f"Note by {review.annotator}", note.text))
    if trace.task or remarks[None]:
        yield Excerpt("Task", list(_cut(trace.task or "", set())), remarks[None])
    for number in steps:
        each = trace.steps[number]
        heading = f"Step {number}: {each.agent}" + f" → {', '.join(each.to)}" * bool(each.to)
        heading += f" ({each.kind.replace('_', ' ')})" * (each.kind != "message")
        yield Excerpt(heading, _text(each, highlighted[number]), remarks[number])


def case_study(db: Database, trace: Trace, steps: range, annotator: str | None, *, blind: bool) -> Document:
    """The consensus, or one annotator's review. Whoever is `blind` to the trace gets no labels."""
    scope = Scope(TraceFilter(ids=(trace.id,)), [] if annotator is None else [annotator])
    selection = select_reviews(db, Purpose.CONSENSUS, scope)
    reviews = [] if blind else [review for each in selection for review in each.reviews]
    if names := sorted({review.annotator for review in reviews}):
        whose = f"the consensus of {', '.join(names)}" if len(names) > 1 else f"those of {names[0]}"
        opening = f"The labels are {whose}. What they quote is highlighted."
    else:
        opening = "Others' labels are left out." if blind else "There is no completed review to show."
    excerpts = _excerpts(trace, steps, Consensus(reviews, selection.catalog))
    return Document(f"{trace.name}, {range_text(steps[0], steps[-1])}", [Section([opening, *excerpts])])
