"""What a model must answer, and the checks on what it did answer."""

import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from rapidfuzz import fuzz

from annotator.judge.failures import ReviewError
from annotator.judge.windows import Window
from annotator.model.text import simplified
from annotator.model.traces.step_ranges import range_text

#: The similarity, out of 100, from which a quote counts as found.
_FOUND = 90
#: What ends a model's reasoning. The tag that opens it may be in the chat template, and so not in the answer.
_END_OF_REASONING = re.compile(
    r"[<\[◁]/(?:\w+:)?(?:think|thought|reason|analysis|scratchpad|reflection)\w*[>\]▷]|\[end thinking\]"
    r"|<\|end_(?:of_)?(?:thought|thinking)\|>|<channel\|>|final<\|message\|>|assistantfinal",
    re.IGNORECASE,
)
#: A code fence, or tags such as <answer> and <|return|>, around the JSON.
_TAGS = r"(?:\s|```(?:json)?|</?(?:answer|response|output)>|<\|(?!\w*th[io])\w+\|>)*+"
_WRAPPED = re.compile(rf"{_TAGS}(\{{.*\}}){_TAGS}", re.DOTALL | re.IGNORECASE)


class Finding(BaseModel):
    model_config = ConfigDict(strict=True)

    step: int
    quote: str
    reason: str = ""
    mode: str


class Answer(BaseModel):
    # An empty list beside an "error" key is not a clean bill.
    model_config = ConfigDict(strict=True, extra="forbid")

    findings: list[Finding]


def answer_schema(codes: Iterable[str]) -> dict[str, Any]:
    """`Answer` as strict structured output wants it: every key required, and no others."""

    def closed(**keys: object) -> dict[str, Any]:
        return {"type": "object", "properties": keys, "required": list(keys), "additionalProperties": False}

    text = {"type": "string"}
    finding = closed(step={"type": "integer"}, quote=text, reason=text, mode={**text, "enum": list(codes)})
    return closed(findings={"type": "array", "items": finding})


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(table := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return table


def _json_in(text: str) -> Any:
    """The object that is all of the answer, or all after the reasoning. Either may quote a closing tag."""
    for start in (0, *(end.end() for end in _END_OF_REASONING.finditer(text))):
        if match := _WRAPPED.fullmatch(text, start):
            with suppress(ValueError, RecursionError):
                return json.loads(match[1], object_pairs_hook=_without_repeats)
    raise ReviewError("unreadable answer", f"not one JSON object: {text.strip() or '(empty)'}")


def read_answer(text: str, window: Window, codes: Collection[str]) -> list[Finding]:
    """The findings in an answer, all or none. JSON amid prose is not read: the prose may be a refusal."""
    try:
        findings = Answer.model_validate(_json_in(text)).findings
    except ValidationError as invalid:
        first = invalid.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the answer"
        raise ReviewError("unreadable answer", f"{place}: {first['msg']}") from None
    for finding in findings:
        if finding.mode not in codes:
            raise ReviewError("invented code", f"no taxonomy in force has the mode {finding.mode}")
        if finding.step not in window.steps:
            shown = range_text(window.steps[0], window.steps[-1])
            raise ReviewError("step out of range", f"it names step {finding.step}, but was shown {shown}")
    return findings


def is_quoted(finding: Finding, window: Window) -> bool:
    """Whether the quote is, near enough, in what the model was shown of the step that it names."""
    quote = simplified(finding.quote)
    texts = [simplified(piece.text) for piece in window.pieces if piece.step == finding.step]
    # partial_ratio looks for the shorter text in the longer, which would pass a short step padded with lies.
    return bool(quote) and any(
        quote in text
        or (fuzz.partial_ratio if len(quote) < len(text) else fuzz.ratio)(quote, text, score_cutoff=_FOUND)
        for text in texts
    )
