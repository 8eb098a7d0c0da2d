"""MAST-Data's votes as whole-trace reviews.

Its 3.2 and 3.3 are not the paper's, so they become modes of the `mast-data` taxonomy, as do the draft modes
that were dropped. Every mode on which a review has no vote, the paper's 3.2 and 3.3 included, is unsure.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from annotator.importers.logs.trajectories import MAST_CREDIT
from annotator.importers.values import as_flag, as_list, as_object, as_text
from annotator.model.reviews.review import AnnotatorKind, Label, Review
from annotator.model.taxonomies.taxonomy import Taxonomy, bundled_taxonomy

_SHALLOW, _ABSENT = "mast-data:shallow-verification", "mast-data:absent-verification"
#: The titles that the human-labelled file uses in any round, besides the paper's. Its codes vary by round.
_TITLES = {
    "Poor task constraint compliance": "1.1",
    "Backtracking interruption": "1.4",
    "Unaware of stopping conditions": "1.5",
    "Fail to elicit clarification": "2.2",
    "Derailment from task": "2.3",
    "Withholding relevant information": "2.4",
    "Information Witholding": "2.4",
    "Ignoring suggestions from agents": "2.5",
    "Inconsistency between reasoning and action": "2.6",
    "Ill specified termination condition leading to premature termination": "3.1",
    "Lack of critical verification": _SHALLOW,
    "Lack of result verification": _ABSENT,
    "Undetected conversation ambiguities and contradictions": "mast-data:undetected-ambiguity",
    "Unbatched repetitive execution": "mast-data:unbatched-execution",
    "Disagreement induced inaction": "mast-data:disagreement-inaction",
    "Waiting for known information": "mast-data:waiting-for-known",
}
#: The last round puts the paper's titles over the drafts' definitions.
_LAST_ROUND = ("generlazability", "generalizability")
_LAST_ROUND_TITLES = {"No or Incomplete Verification": _SHALLOW, "Incorrect Verification": _ABSENT}
_JUDGE_MODES = {"3.2": "mast-data:judge-3-2", "3.3": "mast-data:judge-3-3"}


@dataclass(frozen=True, slots=True)
class _Vote:
    mode: str | None
    original: str
    value: Any


@cache
def taxonomies() -> tuple[Taxonomy, Taxonomy]:
    return bundled_taxonomy("mast"), bundled_taxonomy("mast-data")


def _letters(title: str) -> str:
    return re.sub(r"[^a-z]", "", title.lower())


@cache
def _modes_by_title(*, last_round: bool) -> dict[str, str]:
    papers = {mode.name: mode.code for mode in taxonomies()[0].modes if mode.code not in _JUDGE_MODES}
    titles = papers | _TITLES | (_LAST_ROUND_TITLES if last_round else {})
    return {_letters(title): code for title, code in titles.items()}


def _review(annotator: str, kind: AnnotatorKind, votes: Iterable[_Vote]) -> Review:
    """Votes on modes that are not known are kept in the metadata, under `unmapped`."""
    keys = {mode.code: mode.taxonomy for taxonomy in taxonomies() for mode in taxonomy.modes}
    review = Review(
        "", annotator, kind, status="complete", whole_trace=True, selection="imported", source=MAST_CREDIT
    )
    answered = set()
    for vote in votes:
        present = as_flag(vote.value, f"the vote of {annotator} on {vote.original}")
        if vote.mode is None or vote.mode not in keys:
            review.metadata.setdefault("unmapped", {})[vote.original] = present
        elif present is not None:
            answered.add(vote.mode)
            if present:
                review.add(Label(vote.mode, keys[vote.mode], original=vote.original))
    review.taxonomies = tuple(taxonomy.key for taxonomy in taxonomies())
    review.unsure = tuple(code for code in keys if code not in answered)
    return review


def human_reviews(annotations: Any, round_name: str) -> list[Review]:
    modes = _modes_by_title(last_round=_letters(round_name) in _LAST_ROUND)
    columns: dict[str, list[_Vote]] = {}
    for annotation in as_list(annotations, "annotations"):
        votes = dict(as_object(annotation, "an annotation"))
        heading = as_text(votes.pop("failure mode")).strip().partition("\n")[0].strip()
        for column, value in votes.items():
            if column.startswith("annotator"):
                columns.setdefault(column, []).append(_Vote(modes.get(_letters(heading)), heading, value))
    reviews = [
        _review(f"mast-{column.replace('_', '-')}", "human", votes) for column, votes in columns.items()
    ]
    for review in reviews:
        review.metadata["round"] = round_name
    return reviews


def judge_review(annotation: Any) -> Review:
    """The full file has bare codes, in the final numbering."""
    codes = as_object(annotation, "mast_annotation")
    votes = [_Vote(_JUDGE_MODES.get(code, code), code, value) for code, value in codes.items()]
    return _review("mast-judge", "model", votes)
