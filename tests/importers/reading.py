"""Reading files that should import without a fault."""

from annotator.importers.items import Broken, TraceItem
from annotator.importers.pipeline import read_path


def traced(path):
    items = list(read_path(path))
    assert [item for item in items if isinstance(item, Broken)] == []
    return [item for item in items if isinstance(item, TraceItem)]


def traces(path):
    return [item.trace for item in traced(path)]
