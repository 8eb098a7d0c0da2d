"""TRAIL's published errors as a review."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from annotator.importers.spans.envelopes import RawSpan
from annotator.importers.spans.steps import OTHER_SPANS
from annotator.importers.values import as_id, as_list, as_object, as_text
from annotator.model.errors import DataError
from annotator.model.reviews.review import Label, Note, Review, Severity
from annotator.model.taxonomies.taxonomy import Taxonomy
from annotator.model.traces.step_ranges import all_steps
from annotator.model.traces.trace import Step

_CREDIT = "TRAIL (Deshpande et al. 2025, Patronus AI, arXiv:2505.08638)"
_SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[\]}])', re.DOTALL)


def parse_labels(text: str) -> dict[str, Any]:
    """One published file has a comma before a closing bracket, which leaves no doubt about its meaning."""
    try:
        found = json.loads(_STRING_OR_LAST_COMMA.sub(lambda match: match[1] or " ", text))
    except json.JSONDecodeError as error:
        raise DataError(f"line {error.lineno}: not valid JSON ({error.msg})") from error
    if "errors" not in as_object(found, "the labels"):
        raise DataError("it has no list of errors")
    return dict(found)


def _spelling(category: str) -> str:
    """Annotators typed the categories: case, hyphens, plurals and a closing "Error" vary."""
    return re.sub(r"[^a-z]", "", category.lower()).removesuffix("s").removesuffix("error")


def _own_steps(steps: list[Step]) -> dict[str, int]:
    """Each span's step: its last by an agent, since a prompt's new messages come before the answer."""
    own: dict[str, int] = {}
    for number, step in sorted(enumerate(steps), key=lambda pair: pair[1].by_agent):
        own.update(dict.fromkeys([step.locator or "", *step.metadata.get(OTHER_SPANS, [])], number))
    return own


def _nearest_step(span: str, spans: dict[str, RawSpan], own: dict[str, int]) -> int | None:
    """The first step inside the span, or else the last one that began before it."""
    if span not in spans:
        return None
    inside, grew = {span}, True
    while grew:
        found = {raw.id for raw in spans.values() if raw.parent in inside} - inside
        inside, grew = inside | found, bool(found)
    if numbers := [own[one] for one in inside if one in own]:
        return min(numbers)
    began = spans[span].start or 0
    return max(
        (own[raw.id] for raw in spans.values() if raw.id in own and (raw.start or 0) <= began), default=0
    )


def _joined(*texts: str | None) -> str | None:
    return "\n\n".join(filter(None, texts)) or None


def _add_label(review: Review, label: Label) -> None:
    if isinstance(earlier := review.marks.get(label.key), Label):
        ranked = [severity for severity in _SEVERITIES if severity in (earlier.severity, label.severity)]
        label = replace(
            earlier,
            severity=ranked[-1] if ranked else None,
            note=_joined(earlier.note, label.note),
            evidence=_joined(earlier.evidence, label.evidence),
        )
    review.add(label)


def published_review(
    labels: dict[str, Any],
    steps: list[Step],
    spans: list[RawSpan],
    taxonomy: Taxonomy,
    warn: Callable[[str], None],
) -> Review:
    """Errors of one category on one step share a label; the review's metadata keeps each as published."""
    review = Review(
        "",
        "trail",
        status="complete",
        taxonomies=(taxonomy.key,),
        covered=all_steps(len(steps)),
        whole_trace=True,
        selection="imported",
        source=_CREDIT,
        metadata={key: value for key, value in labels.items() if key != "trace_id"},
    )
    modes = {_spelling(name): mode.code for mode in taxonomy.modes for name in (mode.name, *mode.aliases)}
    own, by_id = _own_steps(steps), {raw.id: raw for raw in spans}
    for entry in as_list(labels["errors"], "errors"):
        error = as_object(entry, "an error")
        category, span = as_text(error.get("category")), as_text(error.get("location")).strip()
        step = own.get(span)
        if step is None:
            step = _nearest_step(span, by_id, own)
            why = "made no step" if span in by_id else "is not in the trace"
            where = "the whole trace" if step is None else f"step {step}"
            warn(f"span {span!r} {why}, so its label {category!r} is on {where}")
        note, evidence = as_id(error.get("description")), as_id(error.get("evidence"))
        if mode := modes.get(_spelling(category)):
            impact = as_text(error.get("impact")).strip().lower()
            severity = next((one for one in _SEVERITIES if one == impact), None)
            label = Label(mode, taxonomy.key, step, None, severity, None, note, evidence, category)
            _add_label(review, label)
        else:
            warn(f"{category!r} is not a TRAIL category, so it is kept as a note")
            earlier = next((one.text for one in review.notes if one.step == step), None)
            review.add(Note(step, _joined(earlier, category, note, evidence) or ""))
    return review
