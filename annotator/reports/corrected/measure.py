"""How common each mode is among the traces that a judge labelled, corrected by a random human sample."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from annotator.model.errors import DataError, UsageError
from annotator.model.reviews.review import Review
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.standing import latest_complete
from annotator.model.rules.verdicts import Verdicts
from annotator.model.text import counted
from annotator.reports.agreement.ratings import independent_reviews, reviews_of
from annotator.reports.prevalence.findings import judges_all
from annotator.reports.reference import human_consensus, model_names, model_work
from annotator.stats.correction import ENOUGH_LABELS, Correction, correct_rate
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.facts import reviewed_facts
from annotator.store.traces.outlines import reviewed_outlines


@dataclass(frozen=True, slots=True)
class LeftOut:
    """People's reviews that are not in the sample, and then the judge's traces that are in no figure."""

    not_random: int
    not_blind: int
    unfinished: int
    not_judged: int
    failed: int
    examples: int


@dataclass(frozen=True, slots=True)
class JudgePrevalence:
    """Of the judge's `traces`, `sample` have a consensus of `annotators`."""

    judge: str
    collection: str | None
    annotators: list[str]
    traces: int
    sample: int
    assumed_random: bool
    modes: dict[str, Correction]
    left_out: LeftOut
    warnings: list[str]
    mode_names: dict[str, str]

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "mode_names"}


def _correct(
    mode: str, judged: Mapping[str, Verdicts], sample: Mapping[str, Consensus]
) -> tuple[Correction, int]:
    """The figures, and the number of tied traces. Reviews that could only say yes would inflate them."""
    shared, rest, ties = [], [], 0
    for trace, verdicts in judged.items():
        if not judges_all([mode], verdicts):
            continue
        said, truth = bool(verdicts.trace(mode)), None
        if trace in sample and any(judges_all([mode], each) for each in sample[trace].people):
            truth = sample[trace].trace(mode)
            ties += truth is None
        if truth is None:
            rest.append((trace, said))
        else:
            shared.append((trace, truth, said))
    return correct_rate(shared, rest), ties


def _size_warnings(modes: Mapping[str, Correction]) -> Iterator[str]:
    sizes = {mode: each.sample for mode, each in modes.items() if each.prevalence is not None}
    if few := [mode for mode, size in sizes.items() if size < ENOUGH_LABELS]:
        most = max(sizes[mode] for mode in few)
        which = "" if len(few) == len(sizes) else f" for {', '.join(few)}"
        yield (
            f"With fewer than {ENOUGH_LABELS} human labels{which} ({most} at most),"
            " the judge's errors are only roughly known."
        )


def _unsampled_collections(
    db: Database, judged: Mapping[str, Verdicts], sample: Mapping[str, Consensus]
) -> list[str]:
    """The collections whose traces the sample may never have been drawn from."""
    facts = reviewed_facts(db)
    sampled = {name for trace in sample for name in facts[trace].collections}
    own = (facts[trace].collections for trace in judged)
    return sorted({name for names in own if sampled.isdisjoint(names) for name in names}) if sample else []


def _require_model(judge: str, reviews: list[Review], annotators: Sequence[str]) -> None:
    models = model_names(reviews)
    if judge not in models:
        raise DataError(
            f"no model is called {judge!r}; the study's models are: {', '.join(models) or 'none'}"
        )
    if named := [name for name in annotators if name in models]:
        raise UsageError(f"with --judge, --annotator chooses the people, and {named[0]!r} is a model")


def measure_judge_prevalence(
    db: Database,
    judge: str,
    *,
    collection: str | None = None,
    annotators: Sequence[str] | None = None,
    assume_random: bool = False,
) -> JudgePrevalence:
    """With `assume_random`, the caller vouches that every blind human review is of a randomly drawn trace."""
    with db.snapshot():
        catalog, everything = load_catalog(db), load_reviews(db)
        _require_model(judge, everything, annotators or ())
        traces = reviewed_outlines(db, collection)
        work = model_work(judge, everything, traces)
        chosen = reviews_of(everything, traces, annotators or None)
        blind, left = independent_reviews(db, chosen)
        drawn = [review for review in blind if assume_random or review.selection == "random"]
        used = [review for review in latest_complete(drawn) if review.trace in work.reviews]
        models = [review for review in everything if review.kind == "model"]
        sample = human_consensus(used, [*chosen, *models], catalog)
        judged = {trace: Verdicts(review, catalog) for trace, review in work.reviews.items()}
        unsampled = _unsampled_collections(db, judged, sample)
    spoken_of = {mode for each in judged.values() for mode in each.judged}
    found = {mode: _correct(mode, judged, sample) for mode in catalog.modes if mode in spoken_of}
    modes = {mode: figure for mode, (figure, _) in found.items()}
    warnings = list(_size_warnings(modes))
    if assume_random:
        warnings.append("The human labels are taken to be a random sample on your word (--assume-random).")
    if unsampled:
        warnings.append(
            f"The sample has no trace of {', '.join(unsampled)}, so the correction may not hold there."
            " Choose with --collection."
        )
    if ties := [f"{mode} ({count:,})" for mode, (_, count) in found.items() if count]:
        warnings.append(f"Tied traces are out of the sample until they are adjudicated: {', '.join(ties)}.")
    if partial := sum(not review.whole_trace for review in [*used, *work.reviews.values()]):
        warnings.append(
            f"{counted(partial, 'review')} did not judge a whole trace, so cannot rule a mode out."
        )
    return JudgePrevalence(
        judge=judge,
        collection=collection,
        annotators=sorted({review.annotator for review in used}),
        traces=len(judged),
        sample=len(sample),
        assumed_random=assume_random,
        modes=modes,
        left_out=LeftOut(
            not_random=len(blind) - len(drawn),
            not_blind=left.not_blind,
            unfinished=left.drafts + left.skipped,
            not_judged=sum(review.trace not in judged for review in drawn),
            failed=len(work.failed),
            examples=len(work.examples),
        ),
        warnings=[*warnings, *catalog.mapping_notes([*used, *work.reviews.values()])],
        mode_names={mode: catalog.modes[mode].name for mode in modes},
    )
