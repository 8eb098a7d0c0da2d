"""Exporting a study as a data set, one trace at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from annotator.export.card import card_blocks
from annotator.export.folder import digest_of, replacing
from annotator.export.licences import hub_licence
from annotator.export.near_duplicates import NearDuplicates
from annotator.export.recipe import Rows, load_recipe
from annotator.export.rows.interventions import INTERVENTIONS, measure_outcomes
from annotator.export.rows.kind import Context, ExportRow, ExportTrace, Filters, RowKind
from annotator.export.rows.labelled_steps import SFT, STEP_CRITIC, UNPAIRED
from annotator.export.rows.outcome_critic import OUTCOME_CRITIC
from annotator.export.rows.preference import PREFERENCE
from annotator.export.rows.stepwise import STEPWISE
from annotator.export.sharing import ExportCheck
from annotator.export.size import estimated_bytes, require_room
from annotator.export.summary import Omissions, Summary, review_counts
from annotator.export.writers import Write, Writer, writer_for
from annotator.model.errors import DataError, UsageError, arg
from annotator.model.progress import tracked
from annotator.model.rules.consensus import Consensus
from annotator.model.taxonomies.catalog import Catalog
from annotator.model.taxonomies.lookup import current_code
from annotator.model.text import storable
from annotator.model.traces.filters import TraceFilter
from annotator.model.traces.tasks import split_of, split_position
from annotator.model.traces.trace import Trace
from annotator.queries.reruns import reruns_left_out, without_reruns
from annotator.queries.reviews import Purpose, Scope, Selection, TraceReviews, select_reviews
from annotator.queries.where import narrowed
from annotator.reports.agreement.measure import agreement_in
from annotator.reports.agreement.result import Agreement
from annotator.reports.render.wording import ATTACH_ADVICE
from annotator.store.database import Database
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.listing import trace_ids
from annotator.store.traces.traces import load_live_trace

ROW_KINDS: dict[Rows, RowKind] = {
    "step-critic": STEP_CRITIC,
    "outcome-critic": OUTCOME_CRITIC,
    "sft": SFT,
    "preference": PREFERENCE,
    "unpaired": UNPAIRED,
    "stepwise": STEPWISE,
    "interventions": INTERVENTIONS,
}
#: The card's agreement figures rest on at most this many traces.
_AGREEMENT_TRACES = 1_000


class _Export:
    def __init__(self, db: Database, context: Context, selection: Selection, summary: Summary) -> None:
        self.db, self.context, self.selection, self.summary = db, context, selection, summary
        self.kind = summary.kind
        self.reads_labels = self.kind is not OUTCOME_CRITIC or bool(context.filters.modes)
        self.facts = {trace: each for trace, each in selection.traces.items() if not each.is_placeholder}
        self.moved_to_train: str | None = None
        self.classes_by_format: dict[str, set[str]] = defaultdict(set)
        #: The traces that two people reviewed, and who those are.
        self.shared: list[str] = []
        self.people: set[str] = set()
        self.near_duplicates = NearDuplicates()

    def _case(
        self, context: Context, steps: Trace, trace: TraceReviews, trusted: set[str] | None
    ) -> ExportTrace:
        outcome = self.selection.outcome(trace)
        reads_reviews = self.reads_labels or outcome.judged_by
        consensus = trace.consensus if reads_reviews else Consensus([], context.catalog)
        return ExportTrace(context, steps, outcome, consensus, trusted)

    def fill_train(self) -> None:
        """Put the first task with a row in train if none falls there. Filters have no say in which."""
        unfiltered = replace(self.context, filters=Filters())
        in_order = sorted(self.facts, key=lambda trace: (split_position(self.facts[trace].task), trace))
        for trace in self.selection.of(in_order):
            if not trace.reviews and self.kind.needs_reviews:
                continue
            rows = self.kind.build(
                self._case(unfiltered, load_live_trace(self.db, trace.facts.id), trace, None)
            )
            if any(isinstance(row, ExportRow) for row in rows):
                if (split := split_of(trace.facts.task)) != "train":
                    self.summary.warnings.append(
                        f"no labelled task fell in train, so one was moved there from {split};"
                        " it goes back when another task fills train"
                    )
                    self.moved_to_train = trace.facts.task
                return

    def choose(self, wanted: set[str]) -> list[str]:
        """The traces that may give rows. By id, so that the order of import makes no difference."""
        summary, known = self.summary, self.selection.traces
        if not self.kind.needs_reviews:
            kept = without_reruns(self.db, self.context.filters.traces)
            wanted = wanted.difference(kept.excluded)
            summary.warnings += reruns_left_out(kept)
        summary.left_out.steps["placeholders"] = sum(known[each].steps for each in wanted - self.facts.keys())
        return sorted(wanted & self.facts.keys())

    def size(self, chosen: list[str]) -> float:
        def load(trace: str) -> ExportTrace:
            [reviewed] = self.selection.of([trace])
            return self._case(self.context, load_live_trace(self.db, trace), reviewed, None)

        if self.kind.needs_reviews:
            chosen = [each.facts.id for each in self.selection.of(chosen) if each.reviews]
        return estimated_bytes(self.summary, (self.facts[trace] for trace in chosen), load)

    def write_rows(self, folder: Path, writer: Writer, chosen: list[str], check: ExportCheck) -> None:
        summary = self.summary
        files: dict[str, Write] = {}
        tasks: set[str] = set()
        with ExitStack() as stack:
            for trace in tracked(self.selection.of(chosen), "Writing the rows of traces", len(chosen)):
                if not trace.reviews and self.kind.needs_reviews:
                    summary.left_out.steps["in_unreviewed_traces"] += trace.facts.steps
                    continue
                task = trace.facts.task
                split = "train" if task == self.moved_to_train else split_of(task)
                trusted = self.selection.independent(trace) if split == "test" else None
                case, used = self._case(self.context, *check.load(trace), trusted), {}
                # Runs whose judges disagree give no rows, and agreement without them would flatter.
                people = (
                    trace.consensus.people if self.reads_labels or self.selection.open_to_judgement else []
                )
                self.people.update(each.review.annotator for each in people)
                self.shared += [trace.facts.id] * (len(people) > 1)
                for row in self.kind.build(case):
                    if isinstance(row, str):
                        summary.left_out.steps[row] += 1
                        continue
                    if split not in files:
                        path = folder / f"{split}.{summary.format}"
                        files[split] = stack.enter_context(writer(path, self.kind.columns))
                    files[split](row)
                    check.see([*row.values.values()], case.trace.id, case.trace.steps)
                    summary.count(split, task, row)
                    if task not in tasks:
                        tasks.add(task)
                        self.near_duplicates.add(case.trace, split)
                    used.update({review.id: review for review in row.voters})
                    self.classes_by_format[case.trace.format or "unknown"].update(row.classes)
                summary.credit(used.values())
                if self.kind is OUTCOME_CRITIC and used:
                    summary.judged_outcomes += bool(case.outcome.judged_by)
                summary.revealed += sum(
                    each.review.revealed for each in case.consensus.people if each.review.id in used
                )
        if self.reads_labels or summary.judged_outcomes:
            summary.left_out.reviews = review_counts(self.selection.left_out)

    def agreement(self) -> Agreement | None:
        """Ids are hashes, so the first traces are an arbitrary sample."""
        sample = TraceFilter(ids=tuple(self.shared[:_AGREEMENT_TRACES]))
        return agreement_in(self.db, Scope(sample, self.people), models=False) if self.shared else None

    def warn_of_telling_sources(self) -> None:
        by_format = self.classes_by_format
        if len(set().union(*by_format.values())) > 1:
            self.summary.warnings += [
                f"every {name} run {'fails' if '1' in classes else 'succeeds'}, so a critic can learn to"
                f" recognise the source instead; choose other runs with {arg('collection')}"
                for name, classes in sorted(by_format.items())
                if len(classes) == 1
            ]


def _remedies() -> dict[str, str]:
    return {
        "drafts": "complete a draft with `c` in `annotator label`",
        "by_models": f"add {arg('include_models')} to use models' labels",
        "by_others": f"name more people with {arg('annotators')}",
        "ties": "settle ties with another review",
        "near_misses": "settle near misses with `annotator adjudicate`",
        "no_pair": "settle disagreements with `annotator adjudicate`",
        "before_min_step": f"lower {arg('min_step')}",
        "other_modes": f"drop {arg('modes')}",
        "model_labelled_in_test": "drop a filter",
        "unknown_outcome": f"{ATTACH_ADVICE}, or judge them with `O`",
        "placeholders": "import traces that have steps",
    }


def _nothing_to_export(kind: RowKind, left_out: Omissions) -> DataError:
    reasons = left_out.in_words()
    if not reasons:
        return DataError("nothing to export: there are no traces; add some with `annotator import`")
    counts: Counter[str] = left_out.reviews + left_out.steps
    remedies = [remedy for reason, remedy in _remedies().items() if counts[reason]]
    if kind is not OUTCOME_CRITIC:
        remedies.append("review more traces with `annotator label`")
    advice = f" To get rows, {', or '.join(remedies)}" if remedies else ""
    return DataError(f"nothing to export: {kind.lacking}. Left out: {'; '.join(reasons)}.{advice}")


def _fault_codes(catalog: Catalog, modes: Sequence[str]) -> tuple[str, ...]:
    codes = sorted({current_code(catalog, text) for text in modes})
    faults = [code for code in catalog.modes if catalog.is_fault(code)]
    if other := next((code for code in codes if code not in faults), None):
        raise DataError(f"no failure mode is called {other!r}; the study has: {', '.join(faults)}")
    return tuple(codes)


def export_dataset(
    db: Database,
    recipe: str | Path,
    out: str | Path,
    *,
    annotators: Sequence[str] = (),
    include_models: bool = False,
    collection: str | None = None,
    where: Sequence[str] = (),
    modes: Sequence[str] = (),
    min_step: int = 0,
    max_chars: int | None = None,
    baseline: str | None = None,
    format: str = "jsonl",
    license: str | None = None,
    include_private: bool = False,
    redact: bool = False,
    warn: Callable[[str], None] = lambda message: None,
) -> Summary:
    """Write the splits and the card to the folder `out`. `recipe` is a bundled name or a TOML file's path."""
    if max_chars is not None and max_chars < 1:
        raise UsageError(f"{arg('max_chars')} must be at least 1")
    if min_step < 0:
        raise UsageError(f"{arg('min_step')} cannot be negative")
    loaded, catalog, writer = load_recipe(recipe), load_catalog(db), writer_for(format)
    kind = ROW_KINDS[loaded.file.rows]
    if baseline is not None and kind is not INTERVENTIONS:
        raise UsageError(f"{arg('baseline')} applies to interventions, not to {loaded.name}")
    traces = narrowed(db, TraceFilter(collection=collection and storable(collection)), where)
    filters = Filters(traces, where, _fault_codes(catalog, modes), min_step)
    selection = select_reviews(
        db, Purpose.CONSENSUS, Scope(annotators=annotators, include_models=include_models)
    )
    baseline = baseline and storable(baseline)
    measured = {} if baseline is None else measure_outcomes(db, baseline, traces.collection)
    context = Context(loaded, catalog, filters, max_chars or loaded.file.max_chars, measured, include_private)
    license = storable(license) if license else loaded.file.license
    summary = Summary(kind, loaded.name, str(out), context.max_chars, format, license, baseline)
    summary.license = license and hub_licence(license, summary.warnings)
    export = _Export(db, context, selection, summary)
    if (annotators or include_models) and not (export.reads_labels or selection.open_to_judgement):
        summary.warnings.append("these rows use no labels, so the choice of annotators changes nothing")
    if baseline is not None and not measured:
        summary.warnings.append(f"no run pairs with one of {baseline}, so no outcome is measured")
    with replacing(Path(out)) as folder:
        export.fill_train()
        chosen = export.choose(wanted := trace_ids(db, traces))
        require_room(summary, export.size(chosen), folder, warn)
        check = ExportCheck(db, selection, wanted, redact=redact)
        export.write_rows(folder, writer, chosen, check)
        if not summary.rows:
            raise _nothing_to_export(kind, summary.left_out)
        summary.finish()
        summary.warnings += export.near_duplicates.warnings()
        if kind is OUTCOME_CRITIC:
            export.warn_of_telling_sources()
        card = card_blocks(context, summary, digest_of(folder), export.agreement(), len(export.shared))
        summary.sensitive = check.finish(folder, card, summary.warnings)
    return summary
