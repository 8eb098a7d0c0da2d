"""How common each mode is among the traces that a judge labelled, corrected by a random human sample."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial

from annotator.model.errors import DataError, UsageError, arg
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.verdicts import Verdicts
from annotator.model.shape import Unlisted
from annotator.model.taxonomies.naming import mode_title
from annotator.model.text import counted
from annotator.model.traces.filters import TraceFilter
from annotator.queries.reviews import Purpose, Scope, model_names, model_work, select_reviews
from annotator.queries.rounds import assigned_traces, drawn_traces
from annotator.queries.where import narrowed
from annotator.reports.render.wording import examples, tie_warning
from annotator.stats.correction import ENOUGH_LABELS, Correction, correct_rate, drawn_alike
from annotator.store.database import Database
from annotator.store.reviews.rounds import load_rounds
from annotator.store.traces.facts import TraceFacts


@dataclass(frozen=True, slots=True)
class JudgePrevalence:
    """Of the judge's `traces`, `sample` have a consensus of `annotators`. `modes` is by code."""

    judge: str
    collection: str | None
    where: list[str]
    annotators: list[str]
    traces: int
    sample: int
    assumed_random: bool
    modes: dict[str, Correction]
    left_out: dict[str, int]
    """People's reviews that are not in the sample; then the judge's `failed` reviews and `examples`."""
    warnings: list[str]
    mode_names: Unlisted[dict[str, str]]
    #: The modes that are failures.
    faults: Unlisted[set[str]]


def _correct(
    mode: str,
    judged: Mapping[str, Verdicts],
    sample: Mapping[str, Consensus],
    facts: Mapping[str, TraceFacts],
) -> tuple[Correction, int]:
    """The figures, and the number of tied traces. Reviews that could only say yes would inflate them."""
    shared, rest = [], []
    for trace, verdicts in judged.items():
        if not verdicts.judges([mode]):
            continue
        said, truth, people = bool(verdicts.trace(mode)), None, sample.get(trace)
        if people and any(each.judges([mode]) for each in people.voices):
            truth = people.share(partial(people.trace_verdict, mode))
        if truth is None:
            rest.append((facts[trace].task, said))
        else:
            shared.append((facts[trace].task, truth, said))
    return correct_rate(shared, rest), sum(0 < truth < 1 for _, truth, _ in shared)


def _size_warnings(modes: Mapping[str, Correction], names: Mapping[str, str]) -> Iterator[str]:
    sizes = {mode: each.sample for mode, each in modes.items() if each.prevalence is not None}
    if few := [mode for mode, size in sizes.items() if size < ENOUGH_LABELS]:
        most = max(sizes[mode] for mode in few)
        which = "" if len(few) == len(sizes) else f" for {examples(mode_title(mode, names) for mode in few)}"
        yield (
            f"The sample{which} has no more than {counted(most, 'trace')}. With fewer than {ENOUGH_LABELS}"
            " human labels, the judge's errors are only roughly known."
        )


def _uneven_draw(db: Database, sample: Set[str], judged: Iterable[TraceFacts]) -> str | None:
    """Each round draws at random from its own pool, but two such samples together need not be one."""
    if sum(not sample.isdisjoint(assigned_traces(each)) for each in load_rounds(db)) < 2:
        return None
    drawn = defaultdict(list)
    for facts in judged:
        drawn[" and ".join(facts.collections)].append(facts.id in sample)
    counts = {name: (sum(taken), len(taken)) for name, taken in drawn.items() if any(taken)}
    if drawn_alike(list(counts.values())):
        return None
    shares = ", ".join(f"{taken:,} of {size:,} in {name}" for name, (taken, size) in sorted(counts.items()))
    return f"the rounds drew unevenly ({shares}), so take one collection at a time"


def _require_model(db: Database, judge: str, annotators: Sequence[str]) -> None:
    if judge not in (models := model_names(db)):
        raise DataError(
            f"no model is called {judge!r}; the study's models are: {', '.join(models) or 'none'}"
        )
    if named := [name for name in annotators if name in models]:
        raise UsageError(
            f"with {arg('judge')}, {arg('annotators')} chooses the people, and {named[0]!r} is a model"
        )


def measure(
    db: Database,
    judge: str,
    collection: str | None,
    annotators: Sequence[str],
    assume_random: bool,
    where: Sequence[str] = (),
) -> JudgePrevalence:
    """With `assume_random`, the caller vouches that every blind human review is of a randomly drawn trace."""
    _require_model(db, judge, annotators)
    scope = Scope(narrowed(db, TraceFilter(collection=collection), where), annotators)
    selection, work = select_reviews(db, Purpose.REFERENCE, scope), model_work(db, judge, scope.traces)
    labelled = list(selection)
    catalog, facts, left = selection.catalog, selection.traces, selection.left_out
    random = facts.keys() if assume_random else drawn_traces(db)
    drawn = [trace for trace in labelled if trace.facts.id in random]
    sample = {trace.facts.id: trace.consensus for trace in drawn if trace.facts.id in work.reviews}
    blind, chosen = (
        [review for trace in traces for review in trace.reviews if review.role == "annotation"]
        for traces in (labelled, drawn)
    )
    used = [review for review in chosen if review.trace in sample]
    judged = {trace: Verdicts(review, catalog) for trace, review in work.reviews.items()}
    sampled = {name for trace in sample for name in facts[trace].collections}
    beyond = (facts[trace].collections for trace in judged if sampled.isdisjoint(facts[trace].collections))
    unsampled = sorted({name for names in beyond for name in names}) if sample else []
    spoken_of = {mode for each in judged.values() for mode in each.judged}
    found = {mode: _correct(mode, judged, sample, facts) for mode in catalog.modes if mode in spoken_of}
    modes = {mode: figure for mode, (figure, _) in found.items()}
    if uneven := _uneven_draw(db, sample.keys(), map(facts.__getitem__, judged)):
        modes = {mode: figure.withheld(uneven) for mode, figure in modes.items()}
    warnings = list(_size_warnings(modes, catalog.names))
    if assume_random:
        warnings.append("The human labels are taken to be a random sample on your word (--assume-random).")
    if unsampled:
        warnings.append(
            f"The sample has no trace of {', '.join(unsampled)}, so the correction may not hold there."
            " Choose with --collection."
        )
    warnings += tie_warning({mode: ties for mode, (_, ties) in found.items()}, catalog.names)
    if parts := sum(not review.whole_trace for review in [*used, *work.reviews.values()]):
        warnings.append(f"{counted(parts, 'review')} did not judge a whole trace, so cannot rule a mode out.")
    return JudgePrevalence(
        judge=judge,
        collection=collection,
        where=list(where),
        annotators=sorted({review.annotator for review in used}),
        traces=len(judged),
        sample=len(sample),
        assumed_random=assume_random,
        modes=modes,
        left_out={
            "not_random": len(blind) - len(chosen),
            "not_blind": left.not_blind,
            "unfinished": left.drafts + left.skipped,
            "not_judged": len(chosen) - len(used),
            "failed": len(work.failed),
            "examples": len(work.examples),
        },
        warnings=[*warnings, *catalog.mapping_notes([*used, *work.reviews.values()])],
        mode_names={mode: catalog.modes[mode].name for mode in modes},
        faults=set(filter(catalog.is_fault, modes)),
    )
