"""Bytes to text, however the file was saved."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from typing import IO

from annotator.model.errors import DataError

SNIFF_BYTES = 4096
_CHUNK_BYTES = 1 << 20
# UTF-32 first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_LONGEST_COLOUR = 64
_COLOUR = re.compile(r"\x1b\[[0-9;:]{0,60}[mK]")
_WINDOWS_1252 = "annotator-windows-1252"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    data = error.object[error.start : error.end]
    # Windows reads its five unassigned bytes as the controls of the same number.
    return "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in data), error.end


codecs.register_error(_WINDOWS_1252, _as_windows_1252)


def sniff_encoding(head: bytes) -> str:
    """The Unicode encoding of a file that starts with `head`: by its mark, else by where its zeros fall."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    head = head[:SNIFF_BYTES]
    if len(head) < 4 or 0 not in head:
        return "utf-8"
    zeros = [head[at::4].count(0) / len(head[at::4]) for at in range(4)]
    if zeros[3] == 1 and zeros[2] > 0.9 and zeros[0] < 0.5:
        return "utf-32-le"
    if zeros[0] == 1 and zeros[1] > 0.9 and zeros[3] < 0.5:
        return "utf-32-be"
    even, odd = (zeros[0] + zeros[2]) / 2, (zeros[1] + zeros[3]) / 2
    if max(even, odd) > 0.2 and min(even, odd) < max(even, odd) / 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def decode_stream(stream: IO[bytes], where: str, warn: Callable[[str], None]) -> Iterator[str]:
    """A stream's text in pieces, with "\\n" for every line end. Warnings and errors start with `where`.

    Bytes that are not UTF-8 are read as Windows-1252, so one stray byte does not garble the rest.
    """
    data = stream.read(_CHUNK_BYTES)
    encoding = sniff_encoding(data)
    decoder = codecs.getincrementaldecoder(encoding)()
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    while True:
        state = decoder.getstate()
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeError as error:
            if not encoding.startswith("utf-8"):
                raise DataError(f"{where}: damaged {encoding.upper()} text") from error
            warn(
                f"{where}: not valid UTF-8, so read as Windows-1252; if letters look wrong, save it as UTF-8"
            )
            decoder.setstate(state)
            decoder.errors = _WINDOWS_1252
            text = decoder.decode(data, final=not data)
        if text := newlines.decode(text, final=not data):
            yield text
        if not data:
            return
        data = stream.read(_CHUNK_BYTES)


def without_colour(pieces: Iterator[str]) -> Iterator[str]:
    """Text without ANSI colour codes. One that is escaped inside a JSON string is data, and stays."""
    held = ""
    for piece in pieces:
        text = held + piece
        cut = text.rfind("\x1b", -_LONGEST_COLOUR)
        text, held = (text, "") if cut < 0 or _COLOUR.match(text, cut) else (text[:cut], text[cut:])
        if text := _COLOUR.sub("", text) if "\x1b" in text else text:
            yield text
    if held:
        yield held
