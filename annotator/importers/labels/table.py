"""Our own label table: a row for each label."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeVar

from pydantic import ValidationError

from annotator.importers.labels.numbering import Numbering, renumber
from annotator.importers.labels.request import Request
from annotator.importers.labels.rows import ReviewRows
from annotator.importers.labels.schema import NONE, LabelRow
from annotator.importers.tables.cells import identifier
from annotator.importers.tables.table import SourceTable, TableRow
from annotator.model.errors import DataError, arg
from annotator.model.reviews.review import AnnotatorKind, Review
from annotator.model.taxonomies.lookup import ModeIndex
from annotator.model.taxonomies.taxonomy import DEFAULT_TAXONOMIES, Mode, bundled_names, bundled_taxonomy
from annotator.model.text import one_line
from annotator.model.traces.trace import TraceSummary

#: Written by `labels list` for people to read, and of no use to an import.
_DISPLAY_COLUMNS = frozenset({"trace_name", "superseded"})
_Found = TypeVar("_Found")


def _remembering(find: Callable[..., _Found]) -> Callable[..., _Found | DataError]:
    """Look each thing up once, even one that is not there."""

    @cache
    def attempt(*arguments: str | None) -> _Found | DataError:
        try:
            return find(*arguments)
        except DataError as error:
            return error

    return attempt


class _Reader:
    def __init__(self, table: SourceTable, request: Request) -> None:
        self.table, self._rounds, catalog = table, request.rounds, request.catalog
        self.groups: dict[tuple[str, ...], ReviewRows] = {}
        #: The keys of the taxonomies that each annotator's modes come from.
        self._used: dict[str, set[str]] = {}
        self._bundled = {name: bundled_taxonomy(name) for name in bundled_names()}
        self._by_key = {taxonomy.key: taxonomy for taxonomy in self._bundled.values()} | catalog.by_key
        self.in_force = cache(self._in_force)
        self._catalog = catalog
        self._find_trace, self._read_step = request.find_trace, request.read_step
        self._from_1, self.numbering = request.steps_from_1, Numbering(request)
        self._index = cache(self._make_index)
        self._traces = _remembering(self._trace)
        self._modes = _remembering(self._mode)

    def _trace(self, reference: str) -> TraceSummary:
        try:
            return self._find_trace(reference)
        except DataError:
            if identifier(reference) == reference:
                raise
            return self._find_trace(identifier(reference))

    def _taxonomy_keys(self, text: str | None) -> tuple[str, ...]:
        keys = () if not text or text.casefold() == NONE else tuple(text.split())
        known = {key.casefold(): key for key in self._by_key}
        for key in keys:
            if key.casefold() not in known:
                raise DataError(
                    f"the study has no taxonomy {key!r}; choose from {', '.join(known.values())}, or add it:"
                    " `annotator taxonomy show NAME@VERSION --toml` prints it from the study that has it"
                )
        return tuple(known[key.casefold()] for key in keys)

    def _make_index(self, taxonomies: str | None) -> ModeIndex:
        # The versions that a row names come last, and so take the place of the latest ones.
        stated = [mode for key in self._taxonomy_keys(taxonomies) for mode in self._by_key[key].modes]
        return ModeIndex([*self._catalog.modes.values(), *stated])

    def _mode(self, text: str, taxonomies: str | None) -> Mode:
        prefix, colon, _ = text.casefold().partition(":")
        if colon and prefix in self._bundled and prefix not in self._catalog.latest:
            return ModeIndex(self._bundled[prefix].modes).resolve(text)
        return self._index(taxonomies).resolve(text)

    def _in_force(self, annotator: str) -> tuple[str, ...]:
        """What an annotator looked for. One who used only another taxonomy says nothing about MAST."""
        active = self._catalog.active_keys
        used = self._used.get(annotator)
        if used is None:
            others = [self.in_force(other) for other in self._used] or [active]
            return tuple(key for key in others[0] if all(key in keys for keys in others))
        if any(self._by_key[key].name in DEFAULT_TAXONOMIES for key in used):
            return (*active, *sorted(used.difference(active)))
        return tuple(sorted(used))

    def _parse(self, row: TableRow) -> LabelRow | None:
        try:
            return LabelRow.model_validate(row.cells)
        except ValidationError as invalid:
            for error in invalid.errors():
                column = str(error["loc"][0])
                if within := error["loc"][1:]:
                    what = " ".join([f"quote {int(within[0]) + 1}", *map(str, within[1:])])
                    self.table.faults.add(row.line, one_line(f"{column}, {what}: {error['msg']}"))
                elif error["type"] == "missing":
                    self.table.faults.add(row.line, f"{column} is missing")
                else:
                    cause = error["msg"].removeprefix("Value error, ")
                    self.table.faults.add(row.line, f"{column} {one_line(row.cells[column], 80)!r} {cause}")
            return None

    def add(self, source: TableRow) -> None:
        row = self._parse(source)
        if row is None:
            return
        if row.excerpt:
            raise DataError(
                "this row was filtered by mode or listed with its text, so is not its whole review"
            )
        clean = row.mode is not None and row.mode.casefold() == NONE
        mode = None if clean or row.mode is None else self._modes(row.mode, row.taxonomies)
        trace = self._traces(row.trace)
        if isinstance(trace, DataError) or isinstance(mode, DataError):
            for found in (trace, mode):
                if isinstance(found, DataError):
                    self.table.faults.add(source.line, one_line(str(found), 600))
            return
        if self._from_1:
            renumber(row)
        else:
            self.numbering.note(row, trace)
        if mode:
            self._used.setdefault(row.annotator, set()).add(mode.taxonomy)
        if row.round and row.round not in self._rounds and identifier(row.round) in self._rounds:
            row.round = identifier(row.round)
        key = (trace.id, row.annotator, row.role or "annotation", row.round or "")
        if key not in self.groups:
            self.groups[key] = ReviewRows(trace, row, source.line, self._read_step, self._from_1)
        self.groups[key].add(row, mode, clean=clean)

    def finish(self, rows: ReviewRows, kind: AnnotatorKind, listed_only: bool) -> Review:
        review, stated = rows.review, rows.stated
        review.kind = stated.get("kind", kind)
        if kind == "model" and review.kind != kind:
            raise DataError(f"the kind column says human, but {arg('kind')} says model")
        review.status = stated.get("status", "complete")
        review.covered, review.whole_trace = rows.coverage(
            has_steps="step" in self.table.columns, listed_only=listed_only
        )
        if "taxonomies" in stated:
            review.taxonomies = self._taxonomy_keys(stated["taxonomies"])
        else:
            review.taxonomies = self.in_force(review.annotator)
        index = self._index(stated.get("taxonomies"))
        review.unsure = tuple(index.resolve(text).code for text in stated.get("unsure", "").split())
        for flag in ("revealed", "hints", "why_opened"):
            setattr(review, flag, stated.get(flag, False))
        review.skip_reason, review.source = stated.get("skip_reason"), stated.get("source")
        review.assisted_by, review.examples = (
            stated.get("assisted_by"),
            tuple(stated.get("examples", "").split()),
        )
        review.revealed |= review.assisted_by is not None
        review.success = stated.get("judged_success")
        review.selection = "imported"
        rows.add_rulings()
        return review


def _check_header(table: SourceTable, listed_only: bool, warn: Callable[[str], None]) -> None:
    unknown = sorted(table.columns - set(LabelRow.model_fields) - _DISPLAY_COLUMNS)
    if "step" not in table.columns:
        if lookalikes := [name for name in unknown if "step" in name]:
            raise DataError(
                f"{table.where}: there is a column {lookalikes[0]!r} but none called step; rename it, or"
                " remove it if the labels are for whole traces"
            )
        if listed_only:
            raise DataError(
                f"{table.where}: {arg('listed_steps_only')} needs a step column, and there is none"
            )
    if listed_only and "covered" in table.columns:
        warn(f"{table.where}: where the covered column is filled in, it overrides --listed-steps-only")
    if unknown:
        warn(f"{table.where}: these columns were not read: {one_line(', '.join(unknown))}")


def _warn_of_unrated(reader: _Reader, request: Request) -> None:
    unstated = {rows.review.annotator for rows in reader.groups.values() if "taxonomies" not in rows.stated}
    active = set(request.catalog.active_keys)
    if names := sorted(name for name in unstated if active.difference(reader.in_force(name))):
        unrated = sorted({key for name in names for key in active.difference(reader.in_force(name))})
        request.warn(
            f"{reader.table.where}: {one_line(', '.join(names))} used no mode of {' or '.join(unrated)}, so"
            " those modes stay unknown; if they were looked for, list them in a taxonomies column"
        )


def read_rows(table: SourceTable, rows: Iterable[TableRow], request: Request) -> list[Review]:
    reader = _Reader(table, request)
    for row in rows:
        with table.faults.at(row.line):
            reader.add(row)
    reviews, in_rounds = [], {key[:3]: key[3] for key in reader.groups if key[3]}
    for key, group in reader.groups.items():
        if "blind" in group.stated:
            request.blind[group.review.id] = group.stated["blind"]
        with table.faults.at(group.line):
            if not key[3] and key[:3] in in_rounds and "status" not in group.stated:
                raise DataError(
                    f"{key[1]}'s other rows for this trace are in round {in_rounds[key[:3]]!r}, and this"
                    " one would replace them as a review of its own; fill in its round, or else its status"
                )
            reviews.append(reader.finish(group, request.kind, request.listed_steps_only))
    request.columns.update(table.columns)
    if table.columns:
        _check_header(table, request.listed_steps_only, request.warn)
    _warn_of_unrated(reader, request)
    if reader.numbering.seems_from_one:
        request.warn(
            f"{table.where}: its rows fit the steps before those that they name, so it seems to"
            f" count steps from 1, where we count from 0; if so, import it again with {arg('steps_from_1')}"
        )
    return reviews
