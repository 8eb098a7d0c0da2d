"""Every report by name. The statistics are slow to import, so each is loaded when it is asked for.

A report has the functions `measure`, which gives a result in the shape of its JSON, and `document`, which
takes that result and any options of layout. In a package, each is in the module of its name.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from annotator.model.shape import json_of
from annotator.reports.render.document import Document

REPORTS = {
    "status": "status",
    "agree": "agreement",
    "disagreements": "listings.disagreements",
    "practice": "listings.practice",
    "stats": "prevalence",
    "corrected": "corrected",
    "compare": "comparison",
    "what-if": "comparison.what_if",
    "reliability": "reliability",
    "critic": "critic",
    "pilot": "pilot",
    "proposals": "proposals",
    "train": "training",
    "guide": "guide",
}


def part_of(name: str, part: str) -> Any:
    """The module that holds a report's `measure` or its `document`."""
    home = import_module(f"annotator.reports.{REPORTS[name]}")
    return import_module(f"{home.__name__}.{part}") if hasattr(home, "__path__") else home


@dataclass(frozen=True, slots=True)
class Measured:
    """A report's result, ready for any form."""

    name: str
    result: Any

    def as_json(self) -> Any:
        return json_of(self.result)

    def document(self, **layout: Any) -> Document:
        document: Document = part_of(self.name, "document").document(self.result, **layout)
        return document

    @property
    def warnings(self) -> list[str]:
        """What tables alone would leave unsaid: the result's own, unless the document's module words them."""
        worded = getattr(part_of(self.name, "document"), "warnings", None)
        return list(worded(self.result) if worded else getattr(self.result, "warnings", ()))


def report(name: str, *arguments: Any, **options: Any) -> Measured:
    return Measured(name, part_of(name, "measure").measure(*arguments, **options))
