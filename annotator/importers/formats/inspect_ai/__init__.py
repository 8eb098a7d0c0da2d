"""Inspect logs, as one JSON document or an .eval archive. A run is a sample in an epoch.

The task id is the task's name and the sample's id. `C`, true or 1 is a success, and `I`, `P`, `N`, false or 0
a failure; any other value leaves the whole log's outcomes unknown. Scorers' calls are never steps.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from annotator.importers.contract import MALFORMED, Fit, Format, cause_of
from annotator.importers.files.json_values import as_items
from annotator.importers.files.source import UNREADABLE, Source, natural_order
from annotator.importers.formats.inspect_ai.steps import parts_of, sample_steps
from annotator.importers.items import Broken, Item, Notice
from annotator.importers.logs.entries import trace_or_run
from annotator.importers.values import as_id, as_object, as_whole_number, dig, filled, has_keys
from annotator.model.errors import DataError
from annotator.model.traces.trace import Trace

_HEADERS = ("header.json", "_journal/start.json")
_FAULTS = (*UNREADABLE, *MALFORMED)
_REFERENCE = re.compile(r"(?:attachment|tc)://(\w+)")
_GRADES = dict.fromkeys(("c", "yes", "true", "1"), True) | dict.fromkeys(
    ("i", "p", "n", "no", "false", "0"), False
)
_REPEATS = ("messages", "events", "events_data", "attachments", "input", "output", "timelines")


def _detect(source: Source) -> Fit:
    if not source.is_zip:
        return Fit.CERTAIN if has_keys(source.first.get("eval"), "task", "run_id") else Fit.NO
    if source.suffix == ".eval":
        return Fit.CERTAIN
    with source.archive() as tree:
        return Fit.CERTAIN if tree.has("_journal/start.json") else Fit.NO


def _resolved(value: Any, attachments: dict[str, Any]) -> Any:
    if isinstance(value, str):
        return attachments.get(match[1], value) if (match := _REFERENCE.fullmatch(value)) else value
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    return [_resolved(item, attachments) for item in value] if isinstance(value, list) else value


def _task(given: Any) -> str | None:
    messages = given if isinstance(given, list) else [{"role": "user", "content": given}]
    asked = (parts_of(one.get("content"), {}) for one in messages if one.get("role") == "user")
    return "\n".join(part.readable for parts in asked for part in parts) or None


def _trace(value: Any, spec: dict[str, Any]) -> Trace:
    sample = as_object(value, "a sample")
    sample = _resolved(sample, sample.get("attachments") or {})
    task_id = f"{spec['task']}-{as_id(sample['id'])}"
    epoch = as_whole_number(sample.get("epoch"), "epoch")
    about = filled(spec, "dataset", "model", "scorers", "metrics")
    return Trace(
        sample_steps(sample),
        source_id=task_id if epoch is None else f"{task_id}-epoch-{epoch}",
        task=_task(sample.get("input")),
        task_id=task_id,
        repeat=epoch,
        system=as_id(spec.get("solver")),
        model=as_id(spec.get("model")),
        metadata=filled(sample, "epoch", *_REPEATS) | {"eval": about},
    )


def _grades(samples: Iterable[Any], spec: dict[str, Any]) -> tuple[str, bool]:
    """The first scorer, and whether it gives pass or fail. A 1 on a longer scale is no pass."""
    fits: dict[str, bool] = {}
    for sample in samples:
        for name in scores if isinstance(scores := dig(sample, "scores"), dict) else ():
            fits[name] = fits.get(name, True) and _grade(scores, name) in ("", *_GRADES)
    names = [*(dig(one, "name") for one in spec.get("scorers") or []), *fits]
    return next(((name, fits[name]) for name in names if name in fits), ("", True))


def _grade(scores: Any, scorer: str) -> str:
    return (as_id(dig(scores, scorer, "value")) or "").lower()


def _read_samples(
    samples: Callable[[bool], Iterable[tuple[str, Any]]], spec: dict[str, Any]
) -> Iterator[Item]:
    """`samples` gives each with its place. It is asked twice, first quietly, so that none need be held."""
    scorer, is_graded = _grades((sample for _, sample in samples(True)), spec)
    if not is_graded:
        yield Notice(f"the scorer {scorer} does not give pass or fail, so the outcomes are unknown")
    for place, sample in samples(False):
        try:
            trace = _trace(sample, spec)
            if is_graded:
                grade = _grade(as_object(trace.metadata.get("scores", {}), "scores"), scorer)
                trace.success, trace.no_answer = _GRADES.get(grade), True if grade == "n" else None
            yield from trace_or_run(trace)
        except MALFORMED as error:
            yield Broken(f"{place}: {cause_of(error)}")


def _read_archive(source: Source) -> Iterator[Item]:
    with source.archive() as tree:
        if not (header := next(filter(tree.has, _HEADERS), None)):
            raise DataError("it has no header.json")
        try:
            spec = as_object(dig(Source(tree, header, source.report).document(), "eval"), "eval")
        except _FAULTS as error:
            raise DataError(f"{header} is damaged ({error})") from error
        # A sample's id is its name, and may well start with a dot.
        names = [name for name in tree.names("samples", hidden=True) if name.endswith(".json")]

        def samples(quiet: bool) -> Iterator[tuple[str, Any]]:
            for name in sorted(names, key=natural_order):
                member = Source(tree, name) if quiet else Source(tree, name, source.report)
                try:
                    if (sample := member.document()) is not None:
                        yield name, sample
                except _FAULTS as error:
                    member.report(Broken(f"{name}: {cause_of(error)}", path=source.path))

        yield from _read_samples(samples, spec)


def _listed(log: dict[str, Any], quiet: bool) -> Iterator[tuple[str, Any]]:
    return ((f"sample {at}", one) for at, one in enumerate(as_items(log.get("samples"), "samples")))


def _read(source: Source) -> Iterator[Item]:
    if source.is_zip:
        yield from _read_archive(source)
        return
    for record in source.records(["samples"]):
        spec = as_object(as_object(record.value)["eval"], "eval")
        yield from _read_samples(partial(_listed, record.value), spec)


FORMAT = Format("inspect", "Inspect logs, .json or .eval", _detect, _read)
