"""The model's replies in a piloted run, as they were sent. They are settings, so they merge and dump."""

import base64
import json
import zlib
from typing import NamedTuple

from annotator.model.errors import StudyError
from annotator.model.text import short_id
from annotator.store.file.study_file import StudyFile
from annotator.store.settings import change_settings, setting

TAPE = "replies of trace "
_LARGEST = 2**30


class Taped(NamedTuple):
    """`call` is its number in the run, and `key` is a hash of its request."""

    call: int
    key: str
    content_type: str
    body: str


def save_tape(db: StudyFile, trace: str, tape: list[Taped], *, actor: str) -> None:
    """Runs that share a trace share a tape. They may still have asked differently, as of another model."""
    held = load_tape(db, trace) if tape else []
    keys = {each.key for each in held}
    if new := [each for each in tape if each.key not in keys]:
        packed = base64.b64encode(zlib.compress(json.dumps(held + new).encode())).decode()
        change_settings(db, {TAPE + trace: packed}, actor=actor, action="keep a run's replies, to replay")


def load_tape(db: StudyFile, trace: str | None) -> list[Taped]:
    if trace is None or (packed := setting(db, TAPE + trace)) is None:
        return []
    try:
        return [
            Taped(*each)
            for each in json.loads(zlib.decompressobj().decompress(base64.b64decode(packed), _LARGEST))
        ]
    except (TypeError, ValueError, zlib.error) as error:
        raise StudyError(f"{db.path}: the replies kept for trace {short_id(trace)} are damaged") from error
