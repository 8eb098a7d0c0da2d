"""The known formats, and which of them a file is in."""

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache

from annotator.importers import formats
from annotator.importers.contract import MALFORMED, Fit, Format
from annotator.importers.files.source import Source
from annotator.importers.plugins import Plugins, format_name, installed_plugins
from annotator.model.errors import DataError, UsageError


@cache
def known_formats() -> dict[str, Format]:
    names = [module.name for module in pkgutil.iter_modules(formats.__path__)]
    modules = [importlib.import_module(f"{formats.__name__}.{name}") for name in names]
    found: list[Format] = [module.FORMAT for module in modules if hasattr(module, "FORMAT")]
    return {one.name: one for one in sorted(found, key=lambda one: one.name)}


def plugins() -> Plugins:
    return installed_plugins(frozenset(known_formats()))


def all_formats() -> dict[str, Format]:
    """Our own formats, then those of plug-ins."""
    return known_formats() | plugins().formats


def find_format(name: str) -> Format:
    if found := all_formats().get(format_name(name)):
        return found
    problem = f"no format is called {name!r}; choose from {', '.join(all_formats())}"
    raise UsageError(plugins().faults.get(format_name(name), problem))


def _fit(candidate: Format, source: Source) -> Fit:
    try:
        return candidate.detect(source)
    except DataError:
        raise
    except MALFORMED:
        # A shape that trips a format's own test is not that format.
        return Fit.NO


def detect(source: Source, candidates: Iterable[Format]) -> Format | None:
    """The one format that fits best, whatever their order."""
    fits = [(_fit(candidate, source), candidate) for candidate in candidates]
    best = max(fit for fit, _ in fits)
    if best == Fit.NO:
        return None
    winners = [candidate for fit, candidate in fits if fit == best]
    if len(winners) > 1:
        names = " and ".join(sorted(winner.name for winner in winners))
        raise DataError(f"it fits {names} equally well; choose one with --format")
    return winners[0]
