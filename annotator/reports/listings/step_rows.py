"""Labels beside their steps, as tables for analysis."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

from annotator.model.rules.consensus import Consensus
from annotator.model.rules.verdicts import Verdicts
from annotator.model.taxonomies.lookup import current_code
from annotator.model.taxonomies.naming import mode_title
from annotator.model.text import to_json
from annotator.model.traces.filters import TraceFilter
from annotator.queries.reviews import Purpose, Scope, select_reviews
from annotator.reports.listings.label_rows import COLUMNS, LabelCells
from annotator.reports.render.csv import csv_lines, for_spreadsheet
from annotator.store.database import Database
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.traces import load_trace

_FIXED = ("trace", "trace_name", "step", "speaker", "text", "consensus")
_FIRST = ("trace_name", "step", "last_step", "speaker", "text", "annotator", "mode", "note")
_BESIDE_TEXT = list(dict.fromkeys((*_FIRST, *COLUMNS, "excerpt")))


def with_text(db: Database, rows: Iterable[LabelCells]) -> Iterator[LabelCells]:
    """Each row with who speaks in its steps, and what they say. A label on the whole trace has neither."""
    load = lru_cache(maxsize=1)(partial(load_trace, db))
    for row in rows:
        first = row["step"]
        steps = [] if first is None else load(row["trace"]).steps[first : (row["last_step"] or first) + 1]
        speakers = ", ".join(dict.fromkeys(step.agent for step in steps))
        yield row | {"speaker": speakers or None, "text": "\n\n".join(step.decoded for step in steps) or None}


def _cell(source: Verdicts | Consensus, root: int | None, step: int, mode: str | None) -> list[str] | None:
    """What is marked on a step. Empty if it is clean, and None if that is unknown."""
    if mode is not None:
        return {True: [mode], False: [], None: None}[source.step(mode, step)]
    marks = sorted(code for code, steps in source.marked.items() if step in steps) + ["root cause"] * (
        root == step
    )
    return marks or {True: ["fault"], False: [], None: None}[source.faulty(step)]


def wide_rows(
    db: Database, traces: TraceFilter, annotator: str | None, mode: str | None, *, text: bool
) -> Iterator[LabelCells]:
    """A row for each step of the traces with a review that counts. A model has a column, but no vote."""
    selection = select_reviews(db, Purpose.CONSENSUS, Scope(traces, include_models=True))
    catalog = selection.catalog
    mode = None if mode is None else current_code(catalog, mode)
    names = {review.annotator for each in selection for review in each.reviews if review.role == "annotation"}
    columns = {
        name: name + " (annotator)" * (name in _FIXED) for name in sorted(names) if annotator in (None, name)
    }
    for each in selection:
        own = {one.review.annotator: one for one in (*each.consensus.people, *each.consensus.models)}
        people = Consensus([review for review in each.reviews if review.kind == "human"], catalog)
        root, steps = people.root_cause(), load_trace(db, each.facts.id).steps
        for number, step in enumerate(steps if own.keys() & columns or annotator is None else ()):
            row: LabelCells = {
                "trace": each.facts.id,
                "trace_name": each.facts.name,
                "step": number,
                "speaker": step.agent,
            }
            row |= {"text": step.decoded} if text else {}
            row["consensus"] = _cell(people, root, number, mode)
            marked = {code for one in own.values() for code, places in one.marked.items() if number in places}
            for name, column in columns.items():
                cell = _cell(own[name], own[name].root_cause, number, mode) if name in own else None
                # Beside a colleague's mark, "clean" would read as a no to a mode that they never looked for.
                unasked = cell == [] and mode is None and not own[name].judged >= marked
                row[column] = None if unasked else cell
            yield row


def analysis_csv(db: Database, rows: Iterator[LabelCells], *, wide: bool) -> Iterator[str]:
    """A mode has its name after its code, which a spreadsheet would otherwise take for a date."""
    names = load_catalog(db).names

    def cell(column: str, value: Any) -> Any:
        if isinstance(value, list):
            value = (
                "; ".join(mode_title(code, names).with_code for code in value) or "clean"
                if wide
                else to_json(value)
            )
        elif column == "mode" and value and not wide:
            value = mode_title(value, names).with_code
        return for_spreadsheet(value)

    # Its cells are altered, so an import must refuse it.
    rows = rows if wide else (row | {"excerpt": True} for row in rows)
    first = list(islice(rows, 1))
    columns = list(first[0] if first else _FIXED) if wide else _BESIDE_TEXT
    return csv_lines(
        columns, ({key: cell(key, row.get(key)) for key in columns} for row in chain(first, rows))
    )
