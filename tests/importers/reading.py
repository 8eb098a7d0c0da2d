"""Reading files that should import without a fault."""

import json

from annotator.importers.items import Broken, TraceItem
from annotator.importers.pipeline import read_path


def traced(path):
    items = list(read_path(path))
    assert [item for item in items if isinstance(item, Broken)] == []
    return [item for item in items if isinstance(item, TraceItem)]


def traces(path):
    return [item.trace for item in traced(path)]


def read_saved(folder, content, name="run.jsonl"):
    """The one trace of a file that holds a text, or else some JSON records."""
    text = content if isinstance(content, str) else "".join(json.dumps(record) + "\n" for record in content)
    (folder / name).write_text(text, encoding="utf-8")
    [trace] = traces(folder / name)
    return trace


def told(trace):
    return [(step.agent, step.kind, step.content) for step in trace.steps]
