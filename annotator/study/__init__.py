"""`Study`: the front door for scripts and the command line. docs/api.md says which methods are promised.

Each module adds the methods of one job. What would hold up the first screen is imported where it is used.
"""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from annotator.model.shape import json_of
from annotator.model.text import to_json
from annotator.model.traces.native import summary_json
from annotator.study.base import Json
from annotator.study.codebook import Codebook
from annotator.study.corrections import Corrections
from annotator.study.critics import Critics
from annotator.study.exporting import Exporting
from annotator.study.figures import Figures
from annotator.study.finding import Finding
from annotator.study.importing import Importing
from annotator.study.judging import Judging
from annotator.study.live import Live
from annotator.study.reading import Reading
from annotator.study.sessions import Sessions
from annotator.study.taxonomies import Taxonomies
from annotator.study.team import Team

_Call = ParamSpec("_Call")
_Given = TypeVar("_Given")


def _plain(result: Any) -> Json:
    """Lists for tuples and None for NaN, exactly as a reader of the command's output would get."""
    plain: Json = json.loads(to_json(result.as_json() if hasattr(result, "as_json") else json_of(result)))
    return plain


def _giving(convert: Callable[[Any], _Given], method: Callable[_Call, Any]) -> Callable[_Call, _Given]:
    """The same method, with its result converted."""

    @wraps(method)
    def converted(*arguments: _Call.args, **options: _Call.kwargs) -> _Given:
        return convert(method(*arguments, **options))

    return converted


class Study(
    Importing,
    Reading,
    Finding,
    Taxonomies,
    Codebook,
    Team,
    Sessions,
    Judging,
    Figures,
    Exporting,
    Critics,
    Live,
    Corrections,
):
    """A study file, for use on one thread. Use it as a context manager, or call `close`."""

    import_traces = _giving(_plain, Importing.import_paths)
    import_labels = _giving(_plain, Importing.import_label_file)
    traces = _giving(lambda found: map(summary_json, found), Reading.trace_summaries)
    trace = _giving(_plain, Reading.native_trace)
    find = _giving(lambda found: list(map(_plain, found.hits)), Finding.find_steps)
    labels = _giving(lambda rows: map(_plain, rows), Reading.label_rows)
    accept_majorities = _giving(_plain, Sessions.record_majorities)
    agreement = _giving(_plain, Figures.measure_agreement)
    stats = _giving(_plain, Figures.measure_stats)
    compare = _giving(_plain, Figures.measure_comparison)
    reliability = _giving(_plain, Figures.measure_reliability)
    train = _giving(_plain, Critics.train_critic)
    export = _giving(_plain, Exporting.write_export)
