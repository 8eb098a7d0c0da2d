"""How common each failure mode is, from the consensus of a study's reviews."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import median
from typing import Any

from annotator.importers.tables.mapping import comparable
from annotator.importers.values import as_text
from annotator.model.errors import DataError, UsageError
from annotator.model.reviews.review import Review
from annotator.model.rules import findings
from annotator.model.rules.disagreements import unheard
from annotator.model.rules.findings import Answers
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.text import counted
from annotator.model.traces.filters import BREAKDOWNS, TraceFilter
from annotator.queries.provenance import copied_labels, pooled_sources
from annotator.queries.reviews import Outcome, Purpose, Scope, TraceReviews, select_reviews
from annotator.queries.where import field_values, narrowed
from annotator.reports.prevalence.result import (
    PARTS,
    CauseLinks,
    Lead,
    ModePair,
    Places,
    Prevalence,
    Share,
    Stratum,
)
from annotator.reports.render.wording import examples, naming, partial_warning, tie_warning
from annotator.stats.proportions import phi, proportion
from annotator.store.database import Database
from annotator.store.traces.facts import TraceFacts, step_agents, steps_by_agents

_OUTCOMES = {True: "success", False: "failure", None: None}
_Grouping = Callable[["_TraceFindings"], Iterable[str | None]]
_STRATA: dict[str, _Grouping] = {
    "system": lambda case: [case.facts.system or None],
    "model": lambda case: [case.facts.model or None],
    "collection": lambda case: case.facts.collections,
    "outcome": lambda case: [_OUTCOMES[case.outcome.success]],
}


@dataclass(frozen=True, slots=True)
class _TraceFindings:
    """One trace, and the consensus on it."""

    facts: TraceFacts
    outcome: Outcome
    modes: Answers
    categories: Answers
    agents: dict[str, Answers]
    steps: dict[str, list[int]]
    root_cause: str | None
    partial_reviews: int
    #: For each link to a cause: its mode, its length in steps, and whether it ends at another agent.
    causes: list[tuple[str, int, bool]]
    #: For each link, and each mode on its causing step: that mode, and the mode caused.
    leads: list[tuple[str | None, str]]


def _findings(
    db: Database, trace: TraceReviews, outcome: Outcome, categories: dict[str, list[str]]
) -> _TraceFindings:
    consensus, speakers = trace.consensus, step_agents(db, trace.facts.position)
    links = list(findings.cause_links(consensus))
    by_agents = steps_by_agents(db, trace.facts.position) if links else set()
    return _TraceFindings(
        trace.facts,
        outcome,
        findings.trace_answers(consensus, {mode: [mode] for mode in trace.catalog.modes}),
        findings.trace_answers(consensus, categories),
        findings.agent_answers(consensus, speakers),
        consensus.marked,
        findings.root_cause_agent(consensus, speakers),
        findings.partial_voters(consensus),
        [
            (mode, step - cause, cause in by_agents and speakers[cause] != speakers[step])
            for mode, step, cause in links
        ],
        [(earlier, mode) for mode, _, cause in links for earlier in consensus.modes_on(cause) or (None,)],
    )


def _share(answers: Iterable[tuple[str, float]], ties: int = 0, marks_only: int = 0, late: int = 0) -> Share:
    figure = proportion(answers)
    counts = figure.count, figure.total, figure.clusters
    if marks_only == figure.total:
        # It would be 100% whatever the truth.
        return Share(*counts, None, None, None, ties, marks_only, late, "only positives are known")
    method = "wilson-by-task" if figure.clusters < figure.total else "wilson"
    return Share(*counts, figure.share, figure.interval, method, ties, marks_only, late, None)


def _shares(rows: Sequence[tuple[str, Answers]], codes: Iterable[str]) -> dict[str, Share]:
    """A share for each code that some review gave a verdict on."""
    shares = {}
    for code in codes:
        if known := [(task, answers) for task, answers in rows if code in answers.known]:
            # Late marks have no clean traces to stand against. On their own they still give a count.
            fair = [(task, answers) for task, answers in known if code not in answers.late] or known
            ties = sum(0 < answers.known[code] < 1 for _, answers in fair)
            marks_only = sum(code in answers.marks_only for _, answers in fair)
            votes = [(task, answers.known[code]) for task, answers in fair]
            shares[code] = _share(votes, ties, marks_only, len(known) - len(fair))
    return shares


def _stratum(
    name: str | None, cases: list[_TraceFindings], catalog: Catalog, categories: Iterable[str]
) -> Stratum:
    return Stratum(
        name,
        len(cases),
        _shares([(case.facts.task, case.modes) for case in cases], catalog.modes),
        _shares([(case.facts.task, case.categories) for case in cases], categories),
    )


def _by_field(db: Database, key: str) -> _Grouping:
    """Values that `--where` takes to be equal are one group, under the first of their spellings."""
    names: dict[str, str | None] = {"": None}
    try:
        values = field_values(db, key, "by")
    except DataError as error:
        raise UsageError(str(error)) from None
    return lambda case: [names.setdefault(comparable(value := values[case.facts.id]), as_text(value).strip())]


def _breakdowns(
    cases: list[_TraceFindings], catalog: Catalog, categories: Iterable[str], fields: dict[str, _Grouping]
) -> dict[str, list[Stratum]]:
    by = {}
    for key, names_of in (_STRATA | fields).items():
        members = defaultdict(list)
        for case in cases:
            for name in names_of(case):
                members[name].append(case)
        by[key] = [_stratum(name, own, catalog, categories) for name, own in members.items()]
    agents = defaultdict(list)
    for case in cases:
        for agent, answers in case.agents.items():
            agents[agent].append((case.facts.task, answers))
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
    found = [mode for mode, share in modes.items() if share.count]
    answers = list(enumerate(case.modes for case in cases))
    known = {
        mode: {at for at, each in answers if each.known.get(mode) in (0, 1) and mode not in each.late}
        for mode in found
    }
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
                answers[agent].append((case.facts.task, agent == case.root_cause))
    ranked = sorted(named, key=lambda agent: (-named[agent], agent))
    return {agent: _share(answers[agent]) for agent in ranked}


def _causes(cases: list[_TraceFindings], modes: Iterable[str]) -> dict[str, CauseLinks]:
    distances, others = defaultdict(list), Counter[str]()
    for mode, distance, other_agent in (link for case in cases for link in case.causes):
        distances[mode].append(distance)
        others[mode] += other_agent
    return {
        mode: CauseLinks(len(own), median(own), others[mode]) for mode in modes if (own := distances[mode])
    }


def _late_warnings(waiting: set[str], overall: Stratum, catalog: Catalog) -> Iterator[str]:
    late = {catalog.title(code): each.late for code, each in overall.modes.items() if each.late}
    yield from naming(
        "Not counted, as the reviews that marked them could not rule them out",
        (f"{name} ({counted(count, 'trace')})" for name, count in late.items()),
        "Complete all the earlier reviews again; `annotator label --recheck` does so for new modes.",
    )
    yield from naming(
        "May be too high until the recheck, which goes likeliest first, is done",
        (catalog.title(code) for code, each in overall.modes.items() if code in waiting and each.prevalence),
    )


def _warnings(
    reviews: list[Review], overall: Stratum, partial_reviews: int, catalog: Catalog, groups: dict[str, str]
) -> Iterator[str]:
    if pooled := pooled_sources(reviews):
        yield f"{pooled} Choose with --annotator or --collection."
    yield from tie_warning({mode: share.ties for mode, share in overall.modes.items()}, catalog.names)
    if models := sorted({review.annotator for review in reviews if review.kind == "model"}):
        yield f"Where no person has an answer, the labels are a model's ({examples(models)}), uncorrected."
    yield from partial_warning(partial_reviews, "The shares may be too high.")
    shares = {catalog.title(code): each for code, each in overall.modes.items()}
    shares |= {f"the category {groups[code]}": each for code, each in overall.categories.items()}
    partial = {name: share for name, share in shares.items() if share.marks_only}
    yield from naming(
        "No review could rule these out, so they have a count but no share",
        (name for name, share in partial.items() if share.reason),
    )
    yield from naming(
        "May be too high, as some reviews could mark these but not rule them out",
        (f"{name} ({counted(one.marks_only, 'trace')})" for name, one in partial.items() if not one.reason),
    )


def measure(
    db: Database,
    collection: str | None = None,
    where: Sequence[str] = (),
    by: Sequence[str] = (),
    **whose: Any,
) -> Prevalence:
    """`by` may name any key that `where` can. `whose` are fields of a `Scope`."""
    scope = Scope(narrowed(db, TraceFilter(collection=collection), where), **whose)
    fields = {key: _by_field(db, key) for key in by if key not in BREAKDOWNS}
    selection, rounds = select_reviews(db, Purpose.CONSENSUS, scope), set[str]()
    catalog = selection.catalog
    groups = [group for taxonomy in (*catalog.active, *catalog.latest.values()) for group in taxonomy.groups]
    categories = {group.code: [mode.code for mode in group.modes if mode.fault] for group in groups}
    cases, used, judges, outdated = [], [], set[str](), 0
    for trace in selection.of(selection.traces):
        used += trace.reviews
        rounds.update(each.round for each in trace.stored)
        judges.update(
            each.annotator for each in trace.stored if (each.kind, each.status) == ("model", "complete")
        )
        if trace.reviews:
            cases.append(_findings(db, trace, selection.outcome(trace), categories))
            outdated += bool(unheard(trace.consensus, trace.consensus.people))
    selection.require_round(rounds)
    overall = _stratum(None, cases, catalog, categories)
    partial_reviews = sum(case.partial_reviews for case in cases)
    reviews = selection.left_out.counts("drafts", "skipped", "models", "superseded")
    category_names = {group.code: group.name for group in groups}
    warnings = [*_warnings(used, overall, partial_reviews, catalog, category_names), *copied_labels(db, used)]
    unchecked = {mode.code for each in used if each.kind == "human" for mode in catalog.unchecked(each)}
    warnings += _late_warnings(unchecked, overall, catalog)
    leads = Counter(lead for case in cases for lead in case.leads)
    if outdated:
        warnings.append(
            f"On {counted(outdated, 'trace')}, a ruling stands against a review that was completed after it."
            " `annotator adjudicate --list` says whose."
        )
    return Prevalence(
        collection=collection,
        where=list(where),
        round=scope.round,
        annotators=sorted({review.annotator for review in used}),
        traces=overall.traces,
        modes=overall.modes,
        categories=overall.categories,
        by=_breakdowns(cases, catalog, categories, fields),
        position=_places(cases, catalog.modes),
        together=_together(cases, overall.modes),
        root_causes=_root_causes(cases),
        causes=_causes(cases, catalog.modes),
        leads=[Lead(*pair, links) for pair, links in leads.most_common()],
        judged_outcomes=sum(bool(case.outcome.judged_by) for case in cases),
        left_out={"traces": len(selection.traces) - len(cases), **reviews},
        partial_reviews=partial_reviews,
        warnings=warnings + catalog.mapping_notes(used),
        scope=scope,
        asked=list(dict.fromkeys(by)),
        judges=sorted(judges),
        reviews_left_out=selection.left_out.in_words(),
        mode_names=catalog.names,
        category_names=category_names,
        faults=set(filter(catalog.is_fault, catalog.modes)),
        unchecked=unchecked,
    )
