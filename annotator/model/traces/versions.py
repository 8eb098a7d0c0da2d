"""Whether one trace is an earlier version of another, rather than another run that reads alike.

Mistaking a run for a version would take it out of the figures, so what is in doubt is no version.

Only traces with the same name or source id are compared, and a joined conversation with its turns. If a step
has the same time or span id in both, they must not fork, and the new one must not be just a shorter copy. On
words alone they must share a collection, the new one must have every old step but duplicates and a grader's
calls, and nothing that tells runs apart (outcome, task, repeat, model, seed, call ids) may conflict. Where
either could be the other mended, the later import stands.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from annotator.model.traces.growth import Alignment, turn_of, turns_of
from annotator.model.traces.likeness import MARKUP, call_ids, is_random, texts_of, wording
from annotator.model.traces.trace import Step, Trace

_GRADING = re.compile(
    r"\b(grad(e|er|ing)|judge|evaluat(e|or|ion)|scor(e|er)|rubric|reference answer)\b", re.I
)
_STOCK_NAME = re.compile(r"(assistant|agent|ai|model|tool|function|user|human|system|unknown)(\W\D+)?", re.I)
_STAMP = re.compile(r"(?i)(run|session|conversation|thread|episode)_?id|uuid|seed|(created|started)(_?at)?")
_ATTEMPT = ("task_id", "repeat", "model")
_PROBE_LENGTH = 120
_MOST_CANDIDATES = 8


def _differ(one: object, other: object) -> bool:
    return one is not None and other is not None and one != other


def _is_lost(old: object, new: object) -> bool:
    return old is not None and new is None


def _stamped_apart(old: Trace, new: Trace) -> bool:
    """Whether their sources give them different ids, seeds or starting times, beside the id that we use."""
    return any(
        _differ(value, new.metadata.get(key)) for key, value in old.metadata.items() if _STAMP.fullmatch(key)
    )


def _is_index(step: Step) -> bool:
    return (step.locator or "").isdigit() and not is_random(step.locator)


def _grading_spans(steps: Iterable[Step]) -> set[str | None]:
    """A grader's call is one span with its own prompt. Any other judge, or talk of scores, is the run's."""
    steps = [step for step in steps if step.locator and step.kind != "tool_result"]
    sizes = Counter(step.locator for step in steps)
    signs = ((step.locator, step.agent if step.by_agent else step.content[:500]) for step in steps)
    return {span for span, sign in signs if sizes[span] > 1 and _GRADING.search(sign)}


def _of_two_runs(old: Step, new: Step) -> bool:
    """Whether steps that say the same were said at two times, at two places in a list, or by two agents."""
    calls = [set(call_ids(step)) for step in (old, new)]
    return (
        _differ(old.metadata.get("time"), new.metadata.get("time"))
        or (all(calls) and calls[0].isdisjoint(calls[1]))
        or (_is_index(old) and _is_index(new) and old.locator != new.locator)
        or (old.agent != new.agent and not _STOCK_NAME.fullmatch(old.agent))
    )


class Evidence:
    """What an alignment says about its two traces."""

    def __init__(self, alignment: Alignment) -> None:
        self.alignment = alignment
        self.old, self.new = old, new = alignment.old, alignment.new
        self._paired = alignment.placed | alignment.continued
        self._pairs = [(old.steps[was], new.steps[now]) for was, now in self._paired.items()]
        taken = set(self._paired.values())
        self._added = [step for number, step in enumerate(new.steps) if number not in taken]

    @cached_property
    def _missing(self) -> list[Step]:
        """The old steps that the new trace lacks, but for duplicates, empty ones and a grader's calls."""
        said, last = {wording(old) for old, _ in self._pairs}, max(self._paired, default=0)
        lacking = {number: step for number, step in enumerate(self.old.steps) if number not in self._paired}
        grading = _grading_spans(lacking.values())
        missing = []
        for number, step in lacking.items():
            # What a list or a log goes on to say again was said again, as by an agent in a loop.
            goes_on = number > last and step.locator and not is_random(step.locator)
            if texts_of(step) and step.locator not in grading and (goes_on or wording(step) not in said):
                missing.append(step)
        return missing

    @cached_property
    def same_recording(self) -> bool:
        """Whether some step is the same by the clock or, with no clock, by an id drawn at random."""
        timed = [pair for pair in self._pairs if all(step.metadata.get("time") for step in pair)]
        # A question may bear the same time in every run of its task.
        if timed := [(old, new) for old, new in timed if old.by_agent] or timed:
            return any(old.metadata["time"] == new.metadata["time"] for old, new in timed)
        return any(old.locator == new.locator and is_random(old.locator) for old, new in self._pairs)

    @property
    def _attempts_differ(self) -> bool:
        return any(_differ(getattr(self.old, key), getattr(self.new, key)) for key in _ATTEMPT)

    @property
    def _facts_differ(self) -> bool:
        return self._attempts_differ or _differ(self.old.success, self.new.success)

    @property
    def resembles(self) -> bool:
        """Whether it could be the old trace with a row corrected, which only the user can tell."""
        alike = self.alignment.same_ending and 3 * len(self._paired) >= 2 * len(self.old.steps)
        return alike and not self._attempts_differ

    @property
    def interfered(self) -> bool:
        """The arms of an experiment may share a recording up to the point where one is interfered with."""
        return any(step.intervention for step in (*self.old.steps, *self.new.steps))

    @property
    def one_holds_other(self) -> bool:
        return not self._facts_differ and not (self._missing and self._added)

    def is_version(self, *, same_collection: bool) -> bool:
        old, new = self.old, self.new
        if self._is_joined_in(same_collection):
            return True
        forgets = _is_lost(old.success, new.success) or _is_lost(old.task_id, new.task_id)
        if not self._pairs or forgets or turn_of(new, old) or _differ(old.repeat, new.repeat):
            return False
        if not same_collection and (self.interfered or self._facts_differ or not self.same_recording):
            return False
        return self._is_reread() if self.same_recording else self._is_held()

    def _is_joined_in(self, same_collection: bool) -> bool:
        """Whether the new trace is a conversation that has the old one, or all of its turns and more."""
        had, has = ([turn.get("id") for turn in turns_of(each)] for each in (self.old, self.new))
        if self.old.id in has or (0 < len(had) < len(has) and all(had) and set(had) <= set(has)):
            return True
        untimed = not any("time" in step.metadata for step in self.old.steps)
        held = bool(turn_of(self.old, self.new) and self._pairs) and not self._missing
        return held and (self.same_recording or (same_collection and untimed))

    def _is_reread(self) -> bool:
        """One recording may lose steps to a mended reader, but not to a fork or to an earlier copy."""
        forked = any(step.by_agent for step in self._missing) and any(step.by_agent for step in self._added)
        places = {step.locator for step in self.new.steps} - {None}
        mended = self.alignment.mended or any(old.agent != new.agent for old, new in self._pairs)
        # A part of a recording may read differently too, for want of the spans that name its agents.
        lost = (step for step in self._missing if step.locator not in places)
        earlier = not self._added and any(step.by_agent or not mended for step in lost)
        return not (forked or earlier or self._was_cut() or (self._facts_differ and self._added))

    def _was_cut(self) -> bool:
        """Whether it is the new trace that breaks off in a step."""
        cut = ((self.old.steps[was], self.new.steps[now]) for was, now in self.alignment.continued.items())
        return not self._added and any(len(new.content) <= len(old.content) for old, new in cut)

    def _is_held(self) -> bool:
        """With only their words to go by, all that the old trace says must be in the new one."""
        old, new = self.old, self.new
        # Only a log can be cut off in a step: in a list of messages, "4" and "42" are two answers.
        cut = (old.steps[number] for number in self.alignment.continued)
        # A name and a separate id that both agree are a run's, not a task's: only its verdict was reread.
        named = old.source_id and old.name == new.name != old.source_id == new.source_id
        stated = all(step.content != old.task for step in old.steps) and not self.alignment.mended
        order = list(self.alignment.placed.values())
        same_places = all(before.locator and before.locator == after.locator for before, after in self._pairs)
        return not (
            (self._facts_differ and not (named and self.alignment.nothing_new and self.resembles))
            or old.repeat != new.repeat
            or _stamped_apart(old, new)
            or (stated and _differ(old.task, new.task))
            or (order != sorted(order) and not same_places)
            or self._missing
            or (self._added and len(self._paired) < len(old.steps))
            or self._was_cut()
            or any(_is_index(step) or not (step.locator or self._added) for step in cut)
            or any(_of_two_runs(*pair) for pair in self._pairs)
        )


def candidates(traces: Iterable[Trace]) -> Iterator[tuple[int, int]]:
    """The pairs worth aligning, earlier first, so that thousands of namesakes are not all paired.

    A version has the rarest thing that its predecessor's agents said, or else one of its ids.
    """
    known: list[tuple[str, int]] = []
    probes = []
    for place, trace in enumerate(traces):
        texts = {text[:_PROBE_LENGTH] for step in trace.steps for text in texts_of(step)}
        said = {text[:_PROBE_LENGTH] for step in trace.steps if step.by_agent for text in texts_of(step)}
        prose = {text for text in said if not any(sign in text for sign in MARKUP)}
        ids = [f"\0{step.locator}" for step in trace.steps if is_random(step.locator)]
        turns = (f"\0{turn.get('id')}" for turn in turns_of(trace))
        known += ((text, place) for text in texts.union(ids, turns))
        # A log may be cut anywhere, even in the next step's heading.
        openings = {text.rsplit("\n", 1)[0] for text in prose or said or texts}
        probes += [(place, each) for each in (openings, ids[:1], ids[-1:], [f"\0{trace.id}"]) if each]
    known.sort()

    def holders(text: str) -> range:
        return range(bisect_left(known, (text,)), bisect_left(known, (text + "\U0010ffff",)))

    found = set[tuple[int, int]]()
    for place, wanted in probes:
        others = (known[at][1] for at in min(map(holders, sorted(wanted)), key=len)[-_MOST_CANDIDATES:])
        found.update((min(place, other), max(place, other)) for other in others if other != place)
    yield from sorted(found)


def is_other_half(old: Trace, other: Trace) -> bool:
    """Whether they were made from different spans, though one may repeat the other as history."""
    places = {step.locator for step in old.steps}
    return all(map(is_random, places)) and places.isdisjoint(step.locator for step in other.steps)
