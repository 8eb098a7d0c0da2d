"""How common each failure mode is, from the consensus of a study's reviews."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby
from operator import attrgetter
from statistics import median

from annotator.model.reviews.review import Review
from annotator.model.rules.consensus import Consensus
from annotator.model.rules.standing import latest_complete
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.text import counted
from annotator.reports.collector import without_cycle_collection
from annotator.reports.pooling import pooled_sources
from annotator.reports.prevalence import findings
from annotator.reports.prevalence.document import overview_section
from annotator.reports.prevalence.findings import Answers
from annotator.reports.prevalence.result import PARTS, LeftOut, ModePair, Places, Prevalence, Share, Stratum
from annotator.reports.reference import model_names
from annotator.reports.render.document import Section
from annotator.stats.proportions import Proportion, phi, proportion
from annotator.store.database import Database
from annotator.store.reviews.reviews import annotator_kinds, load_reviews, no_such_annotator
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.facts import TraceFacts, count_traces, reviewed_facts, step_agents
from annotator.store.traces.runs import require_collection
from annotator.store.traces.tasks import traces_in

_OUTCOMES = {True: "success", False: "failure", None: None}
_STRATA: dict[str, Callable[[TraceFacts], Iterable[str | None]]] = {
    "system": lambda facts: [facts.system or None],
    "model": lambda facts: [facts.model or None],
    "collection": lambda facts: facts.collections,
    "outcome": lambda facts: [_OUTCOMES[facts.success]],
}
#: A task's id, or a trace's own where it has none. The first item keeps the two apart.
_Task = tuple[bool, str]


@dataclass(frozen=True, slots=True)
class _TraceFindings:
    """One trace, and the consensus on it."""

    facts: TraceFacts
    task: _Task
    modes: Answers
    categories: Answers
    agents: dict[str, Answers]
    steps: dict[str, list[int]]
    root_cause: str | None
    partial_reviews: int


def _cases(
    db: Database, reviews: list[Review], catalog: Catalog, categories: dict[str, list[str]]
) -> Iterator[_TraceFindings]:
    modes = {mode: [mode] for mode in catalog.modes}
    all_facts = reviewed_facts(db)
    for trace, own in groupby(reviews, attrgetter("trace")):
        facts, consensus = all_facts[trace], Consensus(own, catalog, with_models=True)
        speakers = step_agents(db, facts.position)
        yield _TraceFindings(
            facts,
            (facts.task_id is None, facts.task_id or trace),
            findings.trace_answers(consensus, modes),
            findings.trace_answers(consensus, categories),
            findings.agent_answers(consensus, speakers),
            findings.marked_steps(consensus),
            findings.root_cause_agent(consensus, speakers),
            findings.partial_voters(consensus),
        )


def _shares(rows: Sequence[tuple[_Task, Answers]], codes: Iterable[str]) -> dict[str, Share]:
    """A share for each code that some review gave a verdict on."""
    ties = Counter(code for _, answers in rows for code in answers.ties)
    marks_only = Counter(code for _, answers in rows for code in answers.marks_only)
    seen = set(ties).union(*(answers.known for _, answers in rows))
    shares = {}
    for code in filter(seen.__contains__, codes):
        figure = proportion((task, answers.known[code]) for task, answers in rows if code in answers.known)
        if marks_only[code] == figure.total:
            # It would be 100% whatever the truth.
            figure = Proportion(figure.count, figure.total, figure.clusters)
        shares[code] = Share(figure, ties[code], marks_only[code])
    return shares


def _stratum(
    name: str | None, cases: list[_TraceFindings], catalog: Catalog, categories: Iterable[str]
) -> Stratum:
    return Stratum(
        name,
        len(cases),
        _shares([(case.task, case.modes) for case in cases], catalog.modes),
        _shares([(case.task, case.categories) for case in cases], categories),
    )


def _breakdowns(
    cases: list[_TraceFindings], catalog: Catalog, categories: Iterable[str]
) -> dict[str, list[Stratum]]:
    by = {}
    for key, names_of in _STRATA.items():
        members = defaultdict(list)
        for case in cases:
            for name in names_of(case.facts):
                members[name].append(case)
        by[key] = [_stratum(name, own, catalog, categories) for name, own in members.items()]
    agents = defaultdict(list)
    for case in cases:
        for agent, answers in case.agents.items():
            agents[agent].append((case.task, answers))
    by["agent"] = [
        Stratum(name, len(rows), _shares(rows, catalog.modes), {}) for name, rows in agents.items()
    ]
    for strata in by.values():
        strata.sort(key=lambda stratum: (stratum.name is None, -stratum.traces, stratum.name))
    return by


def _places(cases: list[_TraceFindings], modes: Iterable[str]) -> dict[str, Places]:
    firsts: dict[str, list[float]] = defaultdict(list)
    parts: dict[str, list[int]] = defaultdict(lambda: [0] * PARTS)
    for case in cases:
        for mode, steps in case.steps.items():
            # A step lies where its middle does.
            firsts[mode].append((steps[0] + 0.5) / case.facts.steps)
            for step in steps:
                parts[mode][(2 * step + 1) * PARTS // (2 * case.facts.steps)] += 1
    return {
        mode: Places(len(firsts[mode]), parts[mode], median(firsts[mode])) for mode in modes if mode in parts
    }


def _together(cases: list[_TraceFindings], modes: dict[str, Share]) -> list[ModePair]:
    """The pairs that share a trace, the most frequent first."""
    found = [mode for mode, share in modes.items() if share.proportion.count]
    known = {mode: {at for at, case in enumerate(cases) if mode in case.modes.known} for mode in found}
    present = {mode: {at for at in known[mode] if cases[at].modes.known[mode]} for mode in found}
    pairs = []
    for one, other in combinations(found, 2):
        if both := len(present[one] & present[other]):
            first, second = len(present[one] & known[other]), len(present[other] & known[one])
            total = len(known[one] & known[other])
            either, expected = first + second - both, first * second / total
            pairs.append(
                ModePair((one, other), both, either, total, expected, phi(both, first, second, total))
            )
    return sorted(pairs, key=lambda pair: (-pair.both, pair.either))


def _root_causes(cases: list[_TraceFindings]) -> dict[str, Share]:
    """For each agent ever named, its share of the root causes in the traces where it takes part."""
    named = Counter(case.root_cause for case in cases if case.root_cause is not None)
    answers = defaultdict(list)
    for case in cases:
        if case.root_cause is not None:
            for agent in {*case.agents, case.root_cause}:
                answers[agent].append((case.task, agent == case.root_cause))
    ranked = sorted(named, key=lambda agent: (-named[agent], agent))
    return {agent: Share(proportion(answers[agent])) for agent in ranked}


def _warnings(reviews: list[Review], overall: Stratum, partial_reviews: int) -> Iterator[str]:
    if pooled := pooled_sources(reviews):
        yield f"{pooled} Choose with --annotator or --collection."
    if models := sorted({review.annotator for review in reviews if review.kind == "model"}):
        yield f"Where no person has an answer, the labels are a model's ({', '.join(models)}), uncorrected."
    if partial_reviews:
        yield (
            f"{counted(partial_reviews, 'review')} did not judge a whole trace, so could mark it but never"
            " find it clean. Prevalence may be too high."
        )
    shares = [
        *overall.modes.items(),
        *((f"category {code}", each) for code, each in overall.categories.items()),
    ]
    partial = [(name, share) for name, share in shares if share.marks_only]
    if names := [name for name, share in partial if share.proportion.share is None]:
        yield f"Only positives are known, so there is a count but no prevalence, for: {', '.join(names)}."
    if names := [
        f"{name} ({counted(share.marks_only, 'trace')})"
        for name, share in partial
        if share.proportion.share is not None
    ]:
        yield f"May be too high, as some reviews could mark these but not rule them out: {', '.join(names)}."


def _chosen_reviews(
    db: Database, collection: str | None, annotators: Sequence[str] | None
) -> tuple[list[Review], int]:
    """The reviews asked for, and the number of traces that they could be of."""
    names = annotator_kinds(db)
    for name in annotators or ():
        if name not in names:
            raise no_such_annotator(name, names)
    if collection is not None:
        require_collection(db, collection)
    traces = None if collection is None else traces_in(db, collection)
    reviews = [
        each for each in load_reviews(db, traces=traces) if not annotators or each.annotator in annotators
    ]
    return reviews, count_traces(db) if traces is None else len(traces)


@without_cycle_collection()
def measure_prevalence(
    db: Database,
    *,
    collection: str | None = None,
    annotators: Sequence[str] | None = None,
    include_models: bool = False,
) -> Prevalence:
    """Every figure of `stats`. A model that is named in `annotators` counts without `include_models`."""
    with db.snapshot():
        catalog = load_catalog(db)
        reviews, trace_count = _chosen_reviews(db, collection, annotators)
        latest = latest_complete(reviews)
        used = [each for each in latest if include_models or annotators or each.kind == "human"]
        taxonomies = [*catalog.active, *catalog.latest.values()]
        groups = [group for taxonomy in taxonomies for group in taxonomy.groups]
        categories = {group.code: [mode.code for mode in group.modes if mode.fault] for group in groups}
        cases = list(_cases(db, used, catalog, categories))
    overall = _stratum(None, cases, catalog, categories)
    partial_reviews = sum(case.partial_reviews for case in cases)
    statuses = Counter(review.status for review in reviews)
    return Prevalence(
        collection=collection,
        annotators=sorted({review.annotator for review in used}),
        judges=model_names(latest),
        overall=overall,
        by=_breakdowns(cases, catalog, categories),
        places=_places(cases, catalog.modes),
        together=_together(cases, overall.modes),
        root_causes=_root_causes(cases),
        left_out=LeftOut(
            traces=trace_count - len(cases),
            drafts=statuses["draft"],
            skipped=statuses["skipped"],
            models=len(latest) - len(used),
            superseded=statuses["complete"] - len(latest),
        ),
        partial_reviews=partial_reviews,
        warnings=[*_warnings(used, overall, partial_reviews), *catalog.mapping_notes(used)],
        mode_names={code: mode.name for code, mode in catalog.modes.items()},
        category_names={group.code: group.name for group in groups},
    )


def prevalence_section(db: Database, collection: str | None = None) -> Section:
    """The prevalence of each mode as a chart and a table, for another report's page."""
    return overview_section(measure_prevalence(db, collection=collection), "Prevalence")
