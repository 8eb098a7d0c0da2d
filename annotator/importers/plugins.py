"""Formats that other packages provide. docs/formats.md describes what they must offer."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from annotator.importers.contract import Fit, Format, cause_of
from annotator.importers.files.source import Source
from annotator.importers.items import Broken, Item, TraceItem
from annotator.importers.values import as_object
from annotator.model.errors import DataError

GROUP = "annotator.formats"


@dataclass(slots=True)
class Plugins:
    """`faults` says, by name, why a plug-in could not be loaded or could not look at a file."""

    formats: dict[str, Format] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)


def format_name(text: str) -> str:
    return text.strip().lower().replace("_", "-")


def _fault(name: str, error: BaseException) -> str:
    return f"the plug-in {name} failed ({type(error).__name__}: {error})"


def _item(number: int, value: Any) -> Item:
    from annotator.model.traces.native_schema import from_native

    try:
        return TraceItem(from_native(as_object(json.loads(json.dumps(value)))))
    except (DataError, TypeError, ValueError) as error:
        return Broken(f"the plug-in's trace {number}: {cause_of(error)}")


def _adapted(name: str, plugin: Any, faults: dict[str, str]) -> Format:
    recognise, read_text = plugin.detect, plugin.read

    def detect(source: Source) -> Fit:
        head = source.head
        try:
            return Fit.SPECIFIC if not source.is_archive and recognise(head) else Fit.NO
        except Exception as error:
            faults[name] = _fault(name, error)
            return Fit.NO

    def read(source: Source) -> Iterator[Item]:
        text = source.text()
        try:
            for number, value in enumerate(read_text(text)):
                yield _item(number, value)
        except Exception as error:
            yield Broken(_fault(name, error))

    return Format(name, (plugin.__doc__ or "A plug-in").strip().partition("\n")[0], detect, read)


@cache
def installed_plugins(reserved: frozenset[str]) -> Plugins:
    found = Plugins()
    for entry in entry_points(group=GROUP):
        name = format_name(entry.name)
        if name in reserved or name in found.formats:
            found.faults[name] = f"the plug-in {entry.value} was left out: the name {name} is taken"
            continue
        try:
            found.formats[name] = _adapted(name, entry.load(), found.faults)
        except (Exception, SystemExit) as error:
            found.faults[name] = _fault(name, error)
    return found
