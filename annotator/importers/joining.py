"""Traces whose pieces lie anywhere in the files of an import. The pieces wait on disk until all are read.

A trace is a run under each path that holds all of it, or else under the first that holds any. Files that give
the same ids to different spans stay apart. A broken span or line holds back its whole trace.
"""

import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from annotator.importers.broken_rows import BrokenRows
from annotator.importers.files.json_records import JsonRecord
from annotator.importers.files.source import Source
from annotator.importers.items import Broken, Item, Notice
from annotator.importers.scratch import Scratch
from annotator.model.text import counted, storable

#: Neighbours from one trace share a row, which saves most of the time that spooling takes.
_PIECES_IN_A_ROW = 32
_TRACE_ID = re.compile(r'"trace_?[iI][dD]": ?"(?:0x)?([\w-]{1,100})"')
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE pieces (trace TEXT, file INTEGER, line INTEGER, run BLOB);
    CREATE INDEX by_trace ON pieces (trace, file);
    CREATE INDEX by_file ON pieces (file, trace)"""


class Piece(NamedTuple):
    """A span or a row, with its trace's id and its own. A `value` that is `Broken` holds the trace back."""

    trace: str
    id: str
    value: Any
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Joining:
    """A `Format.read` in two halves, so that the pipeline can join traces across files.

    `assemble` gets a record for each trace, whose value is its id and the values of its pieces. `differ` says
    whether two values with the same id cannot be the same span.
    """

    pieces: Callable[[Source], Iterable[Piece | Item]]
    assemble: Callable[[Iterable[JsonRecord]], Iterable[Item]]
    differ: Callable[[Any, Any], bool]

    def __call__(self, source: Source) -> Iterator[Item]:
        with closing(Spool(self)) as spool:
            yield from spool.add(source)
            yield from spool.items(0)


def _once(pieces: list[tuple[int, str, Any]]) -> list[Any]:
    """The values, less those that an earlier file has too."""
    kept: dict[str, list[tuple[int, Any]]] = {}
    values = []
    for file, own, value in pieces:
        alike = kept.setdefault(own, [])
        if file == pieces[0][0] or not any(at != file and other == value for at, other in alike):
            alike.append((file, value))
            values.append(value)
    return values


class Spool(Scratch):
    """One format's pieces."""

    def __init__(self, joining: Joining) -> None:
        super().__init__(_SCHEMA, megabytes=4)
        self._joining = joining
        #: For each file, the path that it was found under.
        self._paths: list[Path | None] = []
        #: For a trace in several files, those that give it; None if each gives a trace of its own.
        self._owners: dict[str, list[int] | None] = {}
        #: The files that could not be read to their end, whose traces are held back.
        self._cut_short: set[int] = set()
        #: The files that have given pieces to another file's trace, or to one that was held back.
        self.spoken_for: set[int] = set()

    @property
    def files(self) -> int:
        return len(self._paths)

    def _pieces_of(self, source: Source) -> Iterator[Piece | Item]:
        """A line that is not valid JSON holds back the traces whose ids can still be made out in it."""
        broken = BrokenRows(source)
        yield from self._joining.pieces(broken.watching(source))
        for number, line in broken.texts():
            for trace in dict.fromkeys(_TRACE_ID.findall(line)):
                yield Piece(trace, "", Broken(f"trace {trace} was left out, as part of it is broken", number))

    def add(self, source: Source, path: Path | None = None) -> Iterator[Item]:
        """Take in the next file, and yield its faults."""
        file = self.files
        self._paths.append(path)
        self._cut_short.add(file)
        run: list[Piece] = []
        for piece in self._pieces_of(source):
            if not isinstance(piece, Piece):
                yield piece
                continue
            if run and (piece.trace != run[0].trace or len(run) == _PIECES_IN_A_ROW):
                self._write(file, run)
            run.append(piece)
            if isinstance(piece.value, Broken):
                yield piece.value
        if run:
            self._write(file, run)
        self._cut_short.remove(file)

    def _write(self, file: int, run: list[Piece]) -> None:
        row = storable(run[0].trace), file, run[0].line, pickle.dumps([piece[1:3] for piece in run])
        self._run("INSERT INTO pieces VALUES (?, ?, ?, ?)", row)
        run.clear()

    def _pieces(self, trace: str, files: tuple[int, int]) -> list[tuple[int, str, Any]]:
        query = "SELECT file, run FROM pieces WHERE trace = ? AND file BETWEEN ? AND ? ORDER BY file, rowid"
        rows = self._run(query, (trace, *files))
        return [(file, own, value) for file, run in rows for own, value in pickle.loads(run)]

    def _find_owners(self, trace: str) -> list[int] | None:
        """A trace is a run under each path that holds all of it, or else under the first that holds any."""
        first: dict[str, tuple[int, Any]] = {}
        held: dict[Path | None, tuple[int, set[str]]] = {}
        for file, own, value in self._pieces(trace, (0, self.files)):
            held.setdefault(self._paths[file], (file, set()))[1].add(own)
            if not isinstance(value, Broken):
                earlier_file, earlier = first.setdefault(own, (file, value))
                if earlier_file != file and self._joining.differ(earlier, value):
                    return None
        whole = [file for file, ids in held.values() if ids >= first.keys()]
        return whole or [min(file for file, _ in held.values())]

    def _records(self, file: int, apart: list[str]) -> Iterator[JsonRecord]:
        query = """
            SELECT trace, line, min(rowid), trace != '' AND EXISTS (
                SELECT 1 FROM pieces AS other WHERE other.trace = own.trace AND other.file != own.file
            ) FROM pieces AS own WHERE file = ? GROUP BY trace ORDER BY min(rowid)"""
        for index, (trace, line, _, shared) in enumerate(self._run(query, [file])):
            if shared and trace not in self._owners:
                self._owners[trace] = self._find_owners(trace)
            owners = self._owners.get(trace)
            if owners is None:
                apart += [trace] if shared else []
                pieces = self._pieces(trace, (file, file))
            else:
                pieces = self._pieces(trace, (0, self.files)) if file in owners else []
            if not pieces or any(at in self._cut_short or isinstance(one, Broken) for at, _, one in pieces):
                self.spoken_for.add(file)
            else:
                yield JsonRecord((trace, _once(pieces)), line, index)

    def items(self, file: int) -> Iterator[Item]:
        """The traces that belong to a file, once every file has been added."""
        apart: list[str] = []
        yield from self._joining.assemble(self._records(file, apart))
        if apart:
            problem = f"another file gives the ids of {counted(len(apart), 'trace')} to other spans"
            yield Notice(f"{problem}, so the files were not joined; the first is {apart[0]}")
