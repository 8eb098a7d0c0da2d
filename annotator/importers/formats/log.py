"""A log of no known system, cut wherever its own lines show an entry to start.

A step starts at each line that opens with a timestamp, a level, a banner or a speaker's name. Without those
it is a paragraph, or else a line. No line is left out. The speaker is a `Name:`, `[Name]`, heading or banner
title that is a role or comes back, and otherwise `log`.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from annotator.importers.chat.messages import first_request
from annotator.importers.contract import Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.items import Item, Notice, TraceItem
from annotator.importers.logs.text import LogEntry, head_lines, strip_ansi
from annotator.importers.logs.turns import (
    NAME,
    TURN,
    evident_speakers,
    is_dialogue,
    may_be_log,
    speaker_turns,
    turn_step,
)
from annotator.model.text import one_line
from annotator.model.traces.trace import Step, Trace

_DATE = r"(?:\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}[ T_:,]{1,2}|[A-Z][a-z]{2} {1,2}\d{1,2} |[IWEF]\d{4} )"
_TIME = rf"{_DATE}?\d\d?:\d\d:\d\d(?:[.,]\d{{1,9}})?(?:Z|[+-]\d\d:?\d\d| [AP]M)?"
_LEVEL = r"(?:TRACE|DEBUG|INFO|NOTICE|SUCCESS|WARN(?:ING)?|ERROR|CRITICAL|FATAL)\b"
_LOGGER = r"(?:root\b|__main__|[a-z_]\w*+\.[\w.]++)(?::[\w<>]++:\d++)?"
_RULE = r"[-=*#~_─━═]"
_BANNER = re.compile(
    rf"[╭┌┏╔]?{_RULE}{{2,200}}+ ?(?P<title>[^|]{{0,8}}?\w.{{0,160}}?) ?{_RULE}{{2,200}}[╮┐┓╗]? *$"
)
_HEADING = re.compile(r"#{1,6} (?P<title>.{1,160})")
_STARTS = {
    "timestamps": re.compile(rf"(?:\[?[\w.-]{{1,40}}\]? {{1,20}}\| |\[[\w. -]{{1,40}}\] ?)?\[?{_TIME}"),
    "levels": re.compile(rf"\[?{_LEVEL}"),
    "banners": _BANNER,
}
#: Times, levels and loggers' names, which stand before what an entry says.
_PREFIX = re.compile(
    rf"(?:(?:\[? ?(?:{_TIME}|{_LEVEL}|{_LOGGER}) *+\]?|\w++(?= - {_LEVEL}))[ \t|:-]*+){{0,6}}"
)
_BRACKETED = re.compile(rf"[\[<](?P<speaker>{NAME})(?: ?(?:->|→) ?(?P<to>{NAME}))?[\]>]:? ?")
_TITLE = re.compile(rf"\W*+(?P<speaker>{NAME})(?: ?(?:->|→) ?(?P<to>{NAME}))?\W*+$")
_OPENS_JSON = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{"])')
_SUFFIXES = (".out", ".err", ".stdout", ".stderr", ".1")


def _naming(line: str) -> re.Match[str] | None:
    """Where an entry's first line may name its speaker."""
    if titled := _BANNER.match(line) or _HEADING.match(line):
        return _TITLE.match(titled["title"])
    start = prefix.end() if (prefix := _PREFIX.match(line)) else 0
    return TURN.match(line, start) or _BRACKETED.match(line, start)


def _marked_starts(lines: list[str]) -> dict[str, list[int]]:
    """The indexes of the lines that start an entry, by what shows it. One such line may be chance."""
    starts = {
        sign: [at for at, line in enumerate(lines) if rule.match(line)] for sign, rule in _STARTS.items()
    }
    heads = starts["banners"] + [at for at, line in enumerate(lines) if line.startswith(("[", "<", "#"))]
    named = {at: name["speaker"] for at in heads if (name := _naming(lines[at]))}
    speakers = evident_speakers(named.values())
    starts["speakers' names"] = (
        [at for at, name in named.items() if name in speakers] if len(speakers) > 1 else []
    )
    if is_dialogue(turns := speaker_turns(lines)[1:]):
        starts["speakers' names"] += [turn.line - 1 for turn in turns]
    return {sign: found for sign, found in starts.items() if len(found) > 1}


def _plain_starts(lines: list[str]) -> dict[str, list[int]]:
    written = [at for at, line in enumerate(lines) if line.strip()]
    paragraphs = [at for before, at in pairwise(written) if at > before + 1]
    return {"paragraphs": paragraphs} if paragraphs else {"line ends": written}


def is_plain_text(source: Source) -> bool:
    """Whether it is neither binary nor JSON, even broken JSON."""
    return not _OPENS_JSON.match(source.head) and "\0" not in source.head


def _detect(source: Source) -> Fit:
    if not (may_be_log(source, *_SUFFIXES) and is_plain_text(source)):
        return Fit.NO
    signs = set(_marked_starts(head_lines(source)))
    if source.suffix in ("", ".md"):
        signs -= {"banners"}  # Scripts and documents have them too.
    named_so = source.suffix == ".log" and source.head.strip() and not source.first
    return Fit.FALLBACK if signs or named_so else Fit.NO


def _steps(entries: list[LogEntry]) -> Iterator[Step]:
    names = [_naming(entry.lines[0]) for entry in entries]
    speakers = evident_speakers(name["speaker"] for name in names if name)
    for entry, name in zip(entries, names, strict=True):
        if not name or name["speaker"] not in speakers:
            yield entry.step("log")
            continue
        if name.start() == 0:
            entry.lines[0] = name.string[name.end() :]
        yield turn_step(entry, name["speaker"], name["to"])


def _read(source: Source) -> Iterator[Item]:
    lines = strip_ansi(source.text()).split("\n")
    starts = _marked_starts(lines) or _plain_starts(lines)
    bounds = sorted({0, len(lines)}.union(*starts.values()))
    entries = [LogEntry(start + 1, None, lines[start:end]) for start, end in pairwise(bounds)]
    steps = list(_steps([entry for entry in entries if entry.text]))
    if steps:
        speakers = one_line(
            ", ".join(dict.fromkeys(step.agent for step in steps if step.agent != "log")), 200
        )
        who = f"these seem to be its speakers: {speakers}" if speakers else "it names no speaker"
        yield Notice(f"read as a log of no known system, cut into steps at its {' and '.join(starts)}; {who}")
        yield TraceItem(Trace(steps, task=first_request(steps)))


FORMAT = Format("log", "Any text log, an entry to a step; in a folder, only if asked for", _detect, _read)
