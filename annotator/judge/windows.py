"""A trace as lines of JSON, in windows that fit. Nothing else of a trace reaches a prompt."""

from collections.abc import Iterator
from dataclasses import dataclass

from annotator.judge.failures import ReviewError
from annotator.model.errors import arg
from annotator.model.text import to_json
from annotator.model.traces.trace import Step, Trace

#: The least room, in characters, in which steps are worth showing.
SMALLEST_ROOM = 1000
#: A window repeats up to this fraction of its room from the one before.
_OVERLAP = 0.2


@dataclass(frozen=True, slots=True)
class Piece:
    """A step or an excerpt of one. As JSON, its text cannot pass for another step or for our own words."""

    step: int
    text: str
    line: str
    whole: bool

    @property
    def size(self) -> int:
        return len(self.line) + 1


@dataclass(frozen=True, slots=True)
class Window:
    task: str
    pieces: list[Piece]
    whole: bool
    ends: bool

    @property
    def steps(self) -> range:
        return range(self.pieces[0].step, self.pieces[-1].step + 1)

    @property
    def lines(self) -> str:
        return "\n".join(piece.line for piece in self.pieces)


def _piece(number: int, step: Step, text: str, *, whole: bool) -> Piece:
    fields: dict[str, object] = {"step": number, "agent": step.agent, "kind": step.kind}
    if step.to:
        fields["to"] = step.to
    if step.parent is not None:
        fields["parent"] = step.parent
    if step.has_error:
        fields["error"] = True
    if not whole:
        fields["excerpt"] = True
    return Piece(number, text, to_json({**fields, "text": text}), whole)


def _excerpts(number: int, step: Step, room: int) -> Iterator[Piece]:
    """Overlapping excerpts that together hold all of a step."""
    text, start = step.content, 0
    while True:
        length = room
        while (piece := _piece(number, step, text[start : start + length], whole=False)).size > room:
            length = len(piece.text) * room // piece.size
            if length < SMALLEST_ROOM // 20:
                raise ReviewError(
                    "too long", f"the names in step {number} fill a window; raise {arg('max_chars')}"
                )
        yield piece
        if start + length >= len(text):
            return
        start += length - int(length * _OVERLAP)


def _overlap(pieces: list[Piece], steps: list[Step], room: int) -> list[Piece]:
    """The last steps of a window, or the end of the very last, to open the next."""
    kept: list[Piece] = []
    for piece in reversed(pieces):
        if piece.size > room:
            tail = _piece(piece.step, steps[piece.step], piece.text[-max(room // 2, 1) :], whole=False)
            return kept or ([tail] if tail.size <= room else [])
        kept.insert(0, piece)
        room -= piece.size
    return kept


def whole_window(trace: Trace) -> Window:
    pieces = [_piece(number, step, step.content, whole=True) for number, step in enumerate(trace.steps)]
    return Window(to_json(trace.task), pieces, whole=True, ends=True)


def split(trace: Trace, room: int) -> list[Window]:
    """Windows in which the task and the steps take at most `room` characters. Each has the whole task."""
    everything = whole_window(trace)
    task = everything.task
    room -= len(task)
    if sum(piece.size for piece in everything.pieces) <= room:
        return [everything]
    if room < SMALLEST_ROOM // 2:
        raise ReviewError(
            "too long", f"the task alone has {len(task):,} characters; raise {arg('max_chars')}"
        )
    groups: list[list[Piece]] = [[]]
    used = 0
    for step in everything.pieces:
        for piece in [step] if step.size <= room else _excerpts(step.step, trace.steps[step.step], room):
            if used + piece.size > room:
                groups.append(_overlap(groups[-1], trace.steps, min(int(room * _OVERLAP), room - piece.size)))
                used = sum(each.size for each in groups[-1])
            groups[-1].append(piece)
            used += piece.size
    return [Window(task, group, whole=False, ends=group is groups[-1]) for group in groups]
