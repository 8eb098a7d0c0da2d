"""Listing, filtering and finding traces without loading their steps."""

import json
from collections.abc import Container, Iterator
from dataclasses import replace
from typing import Any

from annotator.model.errors import DataError
from annotator.model.matching import Phrase, searchable
from annotator.model.taxonomies.lookup import resolve_mode
from annotator.model.text import first_few, short_id, storable
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.trace import PLACEHOLDER, Step, TraceSummary
from annotator.store.file.study_file import StudyFile
from annotator.store.settings import NOT_PRACTICE
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.runs import require_collection
from annotator.store.traces.traces import cut_parts, flag

_SUMMARY = """
    SELECT t.position, t.id, t.name, t.task_id, t.repeat, t.success, t.steps, t.system, t.model,
           (SELECT substr(task, 1, 300) FROM trace_texts x WHERE x.position = t.position)
    FROM live_traces t"""
_OUTCOMES = {"success": True, "failure": False, "unknown": None}
_LISTED = "t.id IN (SELECT value FROM json_each(?))"
_OWN = f"r.annotator = ? AND ifnull(r.round = ?, {NOT_PRACTICE}) AND r.role = 'annotation'"
_OWN_REVIEW = f"SELECT 1 FROM reviews r WHERE r.trace = t.id AND {_OWN}"
_STATUSES = {
    "unfinished": f"NOT EXISTS ({_OWN_REVIEW} AND +r.status != 'draft')",
    "new": f"NOT EXISTS ({_OWN_REVIEW})",
    **{
        status: f"EXISTS ({_OWN_REVIEW} AND +r.status = '{status}')"
        for status in ("draft", "complete", "skipped")
    },
}
_PAGE = 500


def _search(db: StudyFile, text: str, *, in_steps: bool) -> tuple[str, list[Any]]:
    # What the first screen does not need is loaded late.
    from annotator.store.traces.finding.lookups import candidate_traces

    phrase, holds = Phrase(text), "in_step" if in_steps else "in_title"

    def is_in(content: str, layout: str | None) -> bool:
        return phrase.may_be_in(f"{content} {layout}") and phrase.is_in(
            searchable(Step("", cut_parts(layout, content)))
        )

    db.connection.create_function(holds, 2, is_in)
    title = "t.name || ' ' || ifnull(t.task_id, '') || ' ' || ifnull(x.task, '')"
    sql = f"EXISTS (SELECT 1 FROM trace_texts x WHERE x.position = t.position AND {holds}({title}, NULL))"
    if not in_steps:
        return sql, []
    reach, positions = candidate_traces(db, phrase)
    worth_reading = "(t.position > ? OR t.position IN (SELECT value FROM json_each(?)))"
    steps = f"EXISTS (SELECT 1 FROM steps s WHERE s.position = t.position AND {holds}(s.content, s.parts))"
    return f"({sql} OR {worth_reading} AND {steps})", [reach, json.dumps(positions)]


def _where(db: StudyFile, wanted: TraceFilter) -> tuple[str, list[Any]]:
    if wanted.collection is not None:
        require_collection(db, wanted.collection)
    conditions: list[tuple[str, list[Any]]] = []
    simple = {
        "EXISTS (SELECT 1 FROM live_runs u WHERE u.trace = t.id AND +u.collection = ?)": wanted.collection,
        "t.format IS NOT ?": PLACEHOLDER if wanted.readable else None,
        "t.system = ?": wanted.system,
        "t.model = ?": wanted.model,
        "EXISTS (SELECT 1 FROM steps s WHERE s.position = t.position AND s.agent = ?)": wanted.agent,
    }
    conditions += [(sql, [value]) for sql, value in simple.items() if value is not None]
    if wanted.outcome:
        outcome, judged = _OUTCOMES[wanted.outcome], wanted.judged or {}
        lists = [json.dumps([trace for trace in judged if judged[trace] is one]) for one in (True, False)]
        known = f"ifnull(t.success, CASE WHEN {_LISTED} THEN 1 WHEN {_LISTED} THEN 0 END)"
        conditions.append((f"{known} IS ?", [*lists, outcome]))
    if wanted.ids is not None:
        conditions.append((_LISTED, [json.dumps(wanted.ids)]))
    if wanted.excluded:
        conditions.append((f"NOT {_LISTED}", [json.dumps(wanted.excluded)]))
    if wanted.status:
        conditions.append((_STATUSES[wanted.status], [wanted.annotator, wanted.round]))
    if wanted.mode is not None:
        labelled = (
            "EXISTS (SELECT 1 FROM reviews r JOIN labels l ON l.review = r.id"
            " WHERE r.trace = t.id AND r.annotator = ifnull(?, r.annotator)"
            f" AND ifnull(r.round = ?, {NOT_PRACTICE})"
            " AND l.taxonomy || ' ' || l.mode IN (SELECT value FROM json_each(?)))"
        )
        catalog = load_catalog(db)
        stored = catalog.stored_as(resolve_mode(catalog, wanted.mode).code)
        conditions.append(
            (labelled, [wanted.annotator, wanted.round, json.dumps(list(map(" ".join, stored)))])
        )
    for needle, in_steps in ((wanted.title, False), (wanted.text, True)):
        if needle:
            conditions.append(_search(db, needle, in_steps=in_steps))
    parameters = [
        storable(item) if isinstance(item, str) else item for _, items in conditions for item in items
    ]
    return " AND ".join(sql for sql, _ in conditions) or "1", parameters


def _summaries(rows: list[Any]) -> list[TraceSummary]:
    return [TraceSummary(*row[:5], flag(row[5]), *row[6:]) for row in rows]  # type: ignore[call-arg]


def list_traces(
    db: StudyFile, wanted: TraceFilter, *, limit: int, after: int = 0, before: int | None = None
) -> list[TraceSummary]:
    """The page that follows the position `after`, or that ends just short of `before`."""
    where, parameters = _where(db, wanted)
    bound, order, position = (">", "ASC", after) if before is None else ("<", "DESC", before)
    sql = f"{_SUMMARY} WHERE t.position {bound} ? AND {where} ORDER BY t.position {order} LIMIT ?"
    page = _summaries(db.rows(sql, [position, *parameters, limit]))
    if judged := wanted.judged:
        page = [
            replace(one, success=judged[one.id], judged=True) if one.id in judged else one for one in page
        ]
    return page if before is None else page[::-1]


def iter_traces(db: StudyFile, wanted: TraceFilter | None = None) -> Iterator[TraceSummary]:
    """Every match, read a page at a time so that writers are not held up."""
    after = 0
    while page := list_traces(db, wanted or TraceFilter(), limit=_PAGE, after=after):
        yield from page
        after = page[-1].position


def count_traces(db: StudyFile, wanted: TraceFilter | None = None) -> int:
    where, parameters = _where(db, wanted or TraceFilter())
    return int(db.value(f"SELECT count(*) FROM live_traces t WHERE {where}", parameters))


def _ids(db: StudyFile, column: str, source: str, parameters: list[Any]) -> set[str]:
    # One array is several times quicker to fetch than as many rows.
    return set(json.loads(db.value(f"SELECT json_group_array({column}) FROM {source}", parameters)))


def finished_ids(db: StudyFile, annotator: str, round: str | None) -> set[str]:
    """The traces that an annotator has completed or skipped in a round, or for None in any but practice."""
    ids = _ids(db, "trace", f"reviews r WHERE {_OWN} AND status != 'draft'", [storable(annotator), round])
    # Two scans cost far less than a join that looks up every trace.
    return ids - _ids(db, "id", "traces WHERE removed", [])


def trace_ids(db: StudyFile, wanted: TraceFilter) -> set[str]:
    where, parameters = _where(db, wanted)
    if wanted.collection is not None and wanted == TraceFilter(collection=wanted.collection):
        # The first screen waits for this, and a collection's runs are quicker to read than every trace.
        return _ids(db, "trace", "live_runs WHERE collection = ? AND trace IS NOT NULL", parameters)
    return _ids(db, "t.id", f"live_traces t WHERE {where}", parameters)


def first_trace(
    db: StudyFile, wanted: TraceFilter, *, after: int, skipping: Container[str]
) -> TraceSummary | None:
    """The first match past a position that is not skipped. Of those passed over, only the ids are read."""
    sql, limit = "SELECT position, id FROM traces WHERE position > ? ORDER BY position LIMIT ?", 8
    while page := db.rows(sql, [after, limit]):
        ids = {trace for _, trace in page if trace not in skipping}
        if wanted.ids is not None:
            ids.intersection_update(wanted.ids)
        if ids and (found := list_traces(db, replace(wanted, ids=tuple(ids)), limit=1)):
            return found[0]
        after, limit = page[-1][0], min(limit * 4, _PAGE)
    return None


def find_trace(db: StudyFile, reference: str) -> TraceSummary:
    """The trace meant by an id, a unique name, `collection/name` or a unique id prefix, in that order."""
    reference = storable(reference)
    in_collection = "t.name = ? AND ? IN (SELECT collection FROM live_runs WHERE trace = t.id)"
    attempts: list[tuple[str, list[str]]] = [("t.id = ?", [reference]), ("t.name = ?", [reference])]
    attempts += [
        (in_collection, [reference[at + 1 :], reference[:at]])
        for at, character in enumerate(reference)
        if character == "/"
    ]
    # A short number is far more likely a mistyped name than the start of an id.
    is_short_number = reference.isdigit() and len(reference) < 4
    if reference and not is_short_number:
        attempts.append(("t.id >= ? AND t.id < ?", [reference, reference + "g"]))
    for condition, parameters in attempts:
        matches = _summaries(db.rows(f"{_SUMMARY} WHERE {condition} LIMIT 6", parameters))
        if len(matches) == 1:
            return matches[0]
        if matches:
            choices = first_few((f"{short_id(match.id)} ({match.name})" for match in matches), 5)
            raise DataError(f"{reference!r} fits several traces: {choices}; give an id or collection/name")
    if db.value("SELECT 1 FROM traces WHERE removed AND (id = ?1 OR name = ?1)", [reference]):
        raise DataError(f"{reference!r} was removed; `annotator restore` brings it back")
    short = " (an id prefix of digits alone needs four)" if is_short_number else ""
    raise DataError(f"no trace is called {reference!r}{short}; `annotator traces` lists them")
