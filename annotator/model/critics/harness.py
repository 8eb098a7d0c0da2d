"""What a harness adds to a log once the run is over. It gives the outcome away, so no critic sees it."""

import re

from annotator.model.traces.trace import Step

_MARKER = r"(?:SCENARIO\.PY|RUN\.SH) [^!\n]{1,80} !#!#"
_IS = r"[\"'*]{0,3} {0,3}[:=][ *\"']{0,6}"
_EVALUATION = (
    r"evaluation(?: results?)?[ :#*=-]{0,40}\r?$",
    r"(?:observation \d{1,4}: )?answer is (?:in)?correct\.?\r?$",
    rf"(?:ground[ _]truth|(?:expected|reference|gold)[ _]answer|is_correct(?:ed)?){_IS}",
    rf"(?:final[ _]|total[ _])?reward{_IS}-?\d",
)
# An agent may write these of its own work, and then they are evidence for a failure mode.
_VERDICTS = (
    r"(?:(?:task|run|final)[ _])?(?:evaluation|verdict|outcome|result|status|grade|success|resolved|passed"
    rf"|correct){_IS}(?:true|false|yes|no|pass(?:ed)?|fail(?:ed|ure)?|success(?:ful)?|(?:in)?correct"
    r"|(?:un)?resolved)\b",
    rf"(?:(?:final[ _])?score|success|correct[ _]answer){_IS}",
)
_GRADERS = frozenset({"evaluation", "evaluator", "grader", "harness", "judge", "scorer"})
_CRASH = re.compile(r"^Traceback \(most recent call last\):", re.MULTILINE)


def _line_starts(*patterns: str) -> re.Pattern[str]:
    """For a text with a newline put before it, which is found far sooner than the start of a line."""
    return re.compile(rf"\n[ \t#*=\[{{\"'-]{{0,40}}(?:{'|'.join(patterns)})", re.MULTILINE | re.IGNORECASE)


_CERTAIN = _line_starts(_MARKER, *_EVALUATION)
_POSSIBLE = _line_starts(_MARKER, *_EVALUATION, *_VERDICTS)
_MARKED = _line_starts(_MARKER)
_EXITED = _line_starts(r"SCENARIO\.PY EXITED")


def before_verdict(step: Step, *, strict: bool) -> str:
    """A step's content, cut where the harness takes over. `strict` also cuts what may be a verdict."""
    if strict and step.agent.casefold() in _GRADERS:
        return ""
    lines = f"\n{step.content}"
    found = [
        (_POSSIBLE if strict else _CERTAIN).search(lines),
        _EXITED.search(lines) and _CRASH.search(lines),
    ]
    starts = [match.start() for match in found if match]
    return lines[1 : min(starts)].rstrip() if starts else lines[1:]


def without_verdict_lines(step: Step, *, strict: bool) -> str:
    """A step's content without the lines that may be a harness's. What follows them may be the agent's."""
    lines, verdict = f"\n{step.content}", _POSSIBLE if strict else _CERTAIN
    if not verdict.search(lines):
        return lines[1:]
    if _MARKED.search(lines):
        return before_verdict(step, strict=False)
    return "\n".join(line for line in lines[1:].split("\n") if not verdict.match(f"\n{line}"))
