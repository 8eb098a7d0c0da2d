"""A complete `--map` command for a file that could not be read without one."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from annotator.importers.chat import spellings as keys
from annotator.importers.chat.conversations import outcome_key, told_apart
from annotator.importers.chat.finding import ROWS_TRIED, Path, run_ids
from annotator.importers.files.source import Source
from annotator.importers.tables.rows import first_rows, reach
from annotator.importers.values import EACH, parsed

TABLE_SUFFIXES = (".csv", ".tsv")
_DEEPEST = 6
_LONGEST_NAME = 40
_GIVEN = re.compile(r"(?i)prompt|input|query|question|instruction")
_NAME = keys.Spellings(f"role {keys.ANY_SPEAKER.words} who user by node node_name")


def map_line(source: Source, record: Any, path: Path, **fields: str | None) -> str:
    """The command that reads the list at `path` in each record, or with no path each row, as steps."""
    cut = max((at + 1 for at, key in enumerate(path) if key == EACH), default=0)
    records = ".".join(path[:cut]).removesuffix(f".{EACH}")
    beside = next(iter(reach(record, records)), None) if records else record
    steps = ".".join(path[cut:])
    beside = beside if steps else None
    named = {
        "records": records,
        "steps": steps,
        "trace": keys.OWN_ID.key(beside, str, int),
        "task_id": keys.TASK_ID.key(beside, str, int),
        "success": outcome_key(beside),
        **fields,
    }
    options = [word for name, key in named.items() if key for word in ("--map", f"{name}={key}")]
    return shlex.join(["annotator", "import", source.path, *options])


def _lists(value: Any, path: Path) -> Iterator[tuple[Path, list[Any]]]:
    value = parsed(value)
    if isinstance(value, list) and value:
        if all(isinstance(row, dict) for row in value):
            yield path, value[:ROWS_TRIED]
        yield from _lists(value[0], (*path, EACH)) if len(path) < _DEEPEST else ()
    elif isinstance(value, dict) and len(path) < _DEEPEST:
        for key, child in value.items():
            yield from _lists(child, (*path, key))


def _texts(row: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in row.items() if isinstance(row, dict) else ():
        if isinstance(value, str) and value.strip():
            yield prefix + key, value
        elif not prefix:
            yield from _texts(value, f"{key}.")


def _guess(rows: list[Any]) -> tuple[int, dict[str, str | None]]:
    """How many words the rows say, and the keys that look like their text and their speaker."""
    columns: dict[str, list[str]] = {}
    for key, text in (pair for row in rows for pair in _texts(row)):
        columns.setdefault(key, []).append(text)
    words = {key: sum(text.count(" ") for text in texts) for key, texts in columns.items()}
    # What a speaker was given is often the longer text, and is not what it said.
    content = max(
        words, key=lambda key: (bool(words[key]) and not _GIVEN.search(key), words[key]), default=""
    )
    names = [
        key
        for key, texts in columns.items()
        if key != content
        and len(texts) == len(rows)
        and key not in keys.OWN_ID
        and key not in keys.TASK_ID
        and all(len(text) < _LONGEST_NAME and text[0].isalpha() and text.count(" ") < 3 for text in texts)
    ]
    names.sort(key=lambda key: (key.rpartition(".")[2] not in _NAME, len(set(columns[key])) == 1))
    return sum(words.values()) * (len(rows) > 1), {
        "agent": names[0] if names else '"agent"',
        "content": content,
        "to": keys.RECIPIENTS.key(rows[-1]),
    }


def guessed_line(source: Source) -> str | None:
    """The command for the list that says the most, if any looks like steps."""
    rows = first_rows(source, ROWS_TRIED)
    lists = [((), rows), *_lists(rows[0] if rows else None, ())]
    found = [(*_guess(steps), path, steps) for path, steps in lists]
    words, fields, path, steps = max(found, key=lambda one: (one[0] > 0, bool(one[2]), one[0]))
    if not words:
        return None
    if key := told_apart(steps, run_ids(steps))[0]:
        return map_line(source, rows[0], (*path, EACH) if path else (), **fields, trace=key)
    return map_line(source, rows[0], path, **fields)
