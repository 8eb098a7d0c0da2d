"""A task with its `trajectory`, as MAST keeps AG2 and HyperAgent runs: JSON, or an indented dump."""

import re
from collections.abc import Iterable
from textwrap import dedent
from typing import Any

from annotator.importers.files.source import Source
from annotator.importers.items import TraceItem
from annotator.importers.logs.text import trim
from annotator.importers.values import as_flag, as_id, as_text
from annotator.model.reviews.review import Review
from annotator.model.traces.trace import Step, Trace

MAST_CREDIT = "MAST-Data (Cemri et al. 2025, arXiv:2503.13657), CC BY 4.0"
_SECTION = re.compile(r"(instance_id|problem_statement|other_data|trajectory|note):(?: |$)")
_FIELD = re.compile(r"  (\w{1,80}):(?: |$)")


def joined(value: Any) -> str:
    """Text that may have been saved as a list of its lines."""
    return "\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def is_dump(source: Source) -> bool:
    return source.head.lstrip().startswith(("instance_id:", "problem_statement:"))


def dumped_text(lines: list[str]) -> str:
    """The value of a key, from the rest of the key's line and the indented lines below it."""
    return trim(lines[0] + "\n" + dedent("\n".join(lines[1:])))


def _sections(lines: Iterable[str], key: re.Pattern[str]) -> dict[str, list[str]]:
    current: list[str] = []
    sections: dict[str, list[str]] = {}
    for line in lines:
        if (match := key.match(line)) and match[1] not in sections:
            current = sections[match[1]] = [line[match.end() :]]
        else:
            current.append(line)
    return sections


def read_dump(source: Source) -> dict[str, Any]:
    """The same keys as the JSON has, with `trajectory` as its lines. It only looks like YAML."""
    sections = _sections(source.lines(), _SECTION)
    fields: dict[str, Any] = {key: dumped_text(lines) for key, lines in sections.items()}
    if other := _sections(sections.get("other_data", ()), _FIELD):
        fields["other_data"] = {key: dumped_text(lines) for key, lines in other.items()}
    fields["trajectory"] = [line.removeprefix("  ") for line in sections.get("trajectory", ())]
    return fields


def task_item(fields: dict[str, Any], steps: list[Step], system: str) -> TraceItem:
    """The trace of a dump. Its annotators' `note` goes to a review, where other annotators do not see it."""
    success = None
    if isinstance(other := fields.get("other_data"), dict) and as_text(other.get("correct")) != "None":
        success = as_flag(other.pop("correct", None), "other_data.correct")
    note = fields.pop("note", None)
    trace = Trace(
        steps,
        task=joined(fields.pop("problem_statement", None)) or None,
        task_id=as_id(fields.pop("instance_id", None)),
        success=success,
        system=system,
        metadata=fields,
    )
    if not note:
        return TraceItem(trace)
    review = Review(
        "", "mast-notes", status="complete", selection="imported", source=MAST_CREDIT, metadata={"note": note}
    )
    return TraceItem(trace, [review])
