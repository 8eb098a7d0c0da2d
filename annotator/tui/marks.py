"""How a review's marks and a trace's facts are worded on screen."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from string import ascii_lowercase
from typing import TYPE_CHECKING

from rich.text import Text

from annotator.model.reviews.review import (
    SUCCESS_WORDS,
    Cause,
    Intervention,
    Label,
    Link,
    Review,
    RootCause,
)
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.text import one_line
from annotator.model.traces.step_ranges import range_text
from annotator.queries.reruns import tested
from annotator.tui.text.passage import StepMark
from annotator.tui.toolkit.theme import REVERSE, Theme
from annotator.workflows.labelling.editor import ReviewEditor
from annotator.workflows.labelling.reading import OpenTrace

if TYPE_CHECKING:
    from annotator.model.traces.hints import Hint

#: Each with its step, or with None if it is on the whole trace.
Marks = Iterator[tuple[int | None, StepMark]]

_CHIP = 14


def outcome_text(success: bool | None, theme: Theme) -> Text:
    if success is None:
        return Text("? no outcome", theme.dim)
    return Text("✓ succeeded", theme.good) if success else Text("✗ failed", theme.bad)


def review_status(editor: ReviewEditor, theme: Theme) -> Text:
    status = editor.review.status if editor.started else "new"
    state = Text.assemble((status, {"complete": theme.good, "new": theme.dim}.get(status, theme.warn)))
    return state.append(", not blind", theme.warn) if editor.review.revealed else state


def _details(*parts: str | None) -> str:
    return " · ".join(part for part in parts if part)


def _quoted(note: str | None) -> str | None:
    return note and f"“{note}”"


def chip_text(code: str, catalog: Catalog) -> str:
    """A made mode's code stays through any change of name, and may be a hash."""
    made = code in catalog.modes and catalog.by_key[catalog.modes[code].taxonomy].grown
    return one_line(catalog.names[code] if made else code.rpartition(":")[2], _CHIP)


def mark_name(mark: Label | RootCause, catalog: Catalog) -> str:
    if isinstance(mark, RootCause):
        return "the root cause"
    return f"{chip_text(mark.mode, catalog)} on {range_text(mark.step, mark.last_step)}"


def label_mark(label: Label, catalog: Catalog, theme: Theme) -> StepMark:
    name, chip = catalog.names.get(label.mode), chip_text(label.mode, catalog)
    detail = _details(
        name if name != chip else None,
        range_text(label.step, label.last_step) if len(label.steps) > 1 else None,
        label.severity,
        label.agent and f"blames {label.agent}",
        _quoted(label.note),
        label.evidence and f"evidence: {label.evidence}",
    )
    return StepMark(chip, theme.mode(label.mode), detail)


def _intervention_mark(intervention: Intervention, theme: Theme) -> StepMark:
    outcome = "proposed" if intervention.proposed else intervention.outcome or "no outcome yet"
    colour = {"recovered": theme.good, "disrupted": theme.bad}.get(outcome, theme.warn)
    detail = _details(f"intervention: {intervention.mechanism}", _quoted(intervention.note))
    return StepMark(f"↯{outcome}", colour + REVERSE, detail)


def _link_mark(link: Link, review: Review, catalog: Catalog, theme: Theme) -> StepMark:
    label = review.marks.get(link.of)
    about = mark_name(label if isinstance(label, Label) else RootCause(0), catalog)
    if isinstance(link, Cause):
        return StepMark("↳", theme.chip, f"the cause of {about}")
    detail = f"evidence for {about}: “{one_line(link.text, 80)}”"
    if link.part is None or link.start is None or link.end is None:
        return StepMark("“”", theme.chip, detail)
    return StepMark("“”", theme.chip, detail, (link.part, link.start, link.end))


def hint_mark(hint: "Hint", theme: Theme) -> StepMark:
    if hint.kind == "repeat":
        return StepMark(f"≈{hint.earlier}", theme.warn, f"hint: much the same as step {hint.earlier}")
    return StepMark("error?", theme.warn, "hint: this result reads like an error")


def review_marks(review: Review, catalog: Catalog, theme: Theme) -> Marks:
    for label in sorted(review.labels, key=lambda label: label.mode):
        mark = label_mark(label, catalog, theme)
        if (cause_step := review.cause_of(label)) is not None:
            mark = replace(mark, detail=_details(mark.detail, f"caused by step {cause_step}"))
        yield from ((step, mark) for step in label.steps or [None])
    if cause := review.root_cause:
        detail = _details("root cause", cause.agent and f"blames {cause.agent}", _quoted(cause.note))
        yield cause.step, StepMark("★root", theme.bad + REVERSE, detail)
    for intervention in review.interventions:
        yield intervention.step, _intervention_mark(intervention, theme)
    for note in review.notes:
        yield note.step, StepMark("✎", theme.chip, note.text)
    for each in review.links:
        yield each.step, _link_mark(each, review, catalog, theme)
    if review.success:
        yield None, StepMark(f"judged {SUCCESS_WORDS[review.success]}", theme.chip)


def others_marks(
    reviews: list[Review], catalog: Catalog, theme: Theme, letters: dict[str, str] | None
) -> Marks:
    """Several people's marks. A chip carries its review's letter, which may be shared; its detail, names."""
    names: dict[tuple[int | None, StepMark], list[str]] = {}
    for own, review in zip(cycle(ascii_lowercase), reviews):
        letter = own if letters is None else letters.get(review.id, "·")
        name = review.annotator + {"human": "", "model": " (model)"}[review.kind]
        name += " (adjudicating)" if review.role == "adjudication" else ""
        for step, mark in review_marks(review, catalog, theme):
            lettered = replace(mark, text=f"{letter}:{mark.text}", style=theme.chip)
            names.setdefault((step, lettered), []).append(name)
    for (step, mark), who in names.items():
        yield step, replace(mark, detail=": ".join(filter(None, [", ".join(who), mark.detail])))


def measured_marks(opened: OpenTrace, others: list[Review], theme: Theme) -> Marks:
    """What came of testing the proposals that are on show."""
    for review in (own := opened.editor.review, *others):
        whose = "" if review is own else f"{review.annotator}'s proposal: "
        for proposal, reruns in tested(opened.reruns, review):
            detail = whose + reruns.in_words(opened.trace.success)
            yield proposal.step, StepMark("measured", theme.accent + REVERSE, detail)


def chips(marks: list[StepMark]) -> Text:
    return Text(" ").join(Text.assemble((f" {mark.text} ", mark.style)) for mark in marks)
