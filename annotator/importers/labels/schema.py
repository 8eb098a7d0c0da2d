"""A row of a label file. `python -m annotator.importers.labels.schema` prints schemas/label.schema.json."""

import json
from contextlib import suppress
from functools import lru_cache, partial
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from annotator.importers.tables.cells import boolean, choice, is_blank, whole_number
from annotator.model.reviews.review import AnnotatorKind, JudgedOutcome, JudgedSuccess, Role, Severity, Status
from annotator.model.text import to_json
from annotator.model.traces.trace import Mechanism

#: As a mode, looked at and clean; as a list of steps or taxonomies, an empty one.
NONE = "none"
_remembered = lru_cache(maxsize=4096)


def _one_of(words: Any) -> BeforeValidator:
    return BeforeValidator(_remembered(partial(choice, choices=get_args(words))))


_Step = Annotated[Annotated[int, Field(ge=0)] | None, BeforeValidator(_remembered(whole_number))]
_Flag = Annotated[bool | None, BeforeValidator(_remembered(boolean))]
_Code = Annotated[str | None, BeforeValidator(lambda text: None if is_blank(text) else text)]


def _answer(text: str) -> str | None:
    with suppress(ValueError):
        return {True: "yes", False: "no", None: None}[boolean(text)]
    return choice(text, get_args(JudgedSuccess))


def _listed(text: str) -> Any:
    if is_blank(text):
        return None
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(text), list):
            return found
    raise ValueError('is not a JSON list such as [{"step": 3, "text": "the exact words"}]')


class QuoteCell(BaseModel):
    """Words of a step. With no position, they are sought in it."""

    model_config = ConfigDict(title="Quote", use_attribute_docstrings=True, extra="forbid")

    step: Annotated[int, Field(ge=0)]
    text: Annotated[str, Field(min_length=1)]
    part: int | None = None
    start: int | None = None
    end: int | None = None
    """The text is characters `start` up to `end` of the step's part `part`. All count from 0."""
    verified: bool | None = None
    """Only for a model's quote, which need not be exact: whether the step has something like it."""


class LabelRow(BaseModel):
    """One row of a label file. The rows of one annotator and trace make one review."""

    model_config = ConfigDict(title="Label", use_attribute_docstrings=True)

    annotator: str
    """Who made the review."""
    trace: str
    """An id, a unique id prefix, a unique name, or collection/name."""
    step: _Step = None
    """Numbered from 0. Empty means the whole trace."""
    mode: _Code = None
    """A code, FM-code or name; "none" means looked at and clean."""
    intervention: Annotated[Mechanism | None, _one_of(Mechanism)] = None
    """The mechanism of an intervention at this step."""
    outcome: Annotated[JudgedOutcome | None, _one_of(JudgedOutcome)] = None
    """The intervention's outcome, as the annotator judges it."""
    root_cause: _Flag = None
    """Whether this step is the root cause. One step for each review."""
    severity: Annotated[Severity | None, _one_of(Severity)] = None
    """How bad the failure is."""
    note: str | None = None
    """On the row's mode, else its intervention, else its root cause, else its step."""
    last_step: _Step = None
    """The last step of a label on a range."""
    agent: str | None = None
    """The agent to blame."""
    evidence: str | None = None
    """A quotation that supports the label."""
    original: str | None = None
    """The source's own code for the mode."""
    proposed: _Flag = None
    """Whether the intervention is only proposed."""
    kind: Annotated[AnnotatorKind | None, _one_of(AnnotatorKind)] = None
    """Whether the annotator is a person or a model."""
    status: Annotated[Status | None, _one_of(Status)] = None
    """The review's status. Default: complete."""
    role: Annotated[Role | None, _one_of(Role)] = None
    """Default: annotation. An adjudication is a review of its own."""
    round: str | None = None
    """The named round. Each round is a review of its own."""
    covered: _Code = None
    """The steps that the review looked at, such as "0..4 7", or "none"."""
    whole_trace: _Flag = None
    """Whether the review judges the trace as a whole."""
    taxonomies: _Code = None
    """The taxonomies in force, such as "mast@3 silent@1", or "none"."""
    unsure: _Code = None
    """The modes on which the review gives no verdict, as codes between spaces."""
    revealed: _Flag = None
    """Whether others' labels were visible."""
    hints: _Flag = None
    """Whether hints were on."""
    skip_reason: str | None = None
    """Why the trace was skipped."""
    source: str | None = None
    """Credit for published labels."""
    blind: _Flag = None
    """Whether the labels were all made before any reveal. Read only for a review that is new to the study."""
    assisted_by: str | None = None
    """The model whose suggestions were on show."""
    examples: str | None = None
    """The ids of the traces that a model was given as examples, between spaces."""
    rulings: str | None = None
    """An adjudicator's sides, reasons and flags, as the JSON that `labels list` writes."""
    why_opened: _Flag = None
    """Whether the grader's verdict was opened."""
    judged_success: Annotated[JudgedSuccess | None, BeforeValidator(_answer)] = None
    """The annotator's own answer to whether the run succeeded."""
    cause_step: _Step = None
    """The earlier step that led to the row's mode."""
    quotes: Annotated[list[QuoteCell] | None, BeforeValidator(_listed)] = None
    """Evidence for the row's mode, else its root cause."""
    excerpt: _Flag = None
    """True on rows that were filtered by mode or listed with their text. An import refuses them."""


def label_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **LabelRow.model_json_schema()}
    return to_json(schema, indent=True)


if __name__ == "__main__":
    print(label_schema())
