"""Exporting a study as a data set, one trace at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from annotator.export.agreement_sample import AgreementSample
from annotator.export.card import render_card
from annotator.export.folder import CARD, digest_of, replacing
from annotator.export.recipe import load_recipe
from annotator.export.rows.interventions import INTERVENTIONS, measure_outcomes
from annotator.export.rows.kind import Context, ExportRow, ExportTrace, RowKind
from annotator.export.rows.kinds import ROW_KINDS
from annotator.export.rows.outcome_critic import OUTCOME_CRITIC
from annotator.export.selection import Filters, Voters, fault_codes
from annotator.export.summary import LeftOut, Summary
from annotator.export.writers import Write, Writer, writer_for
from annotator.model.errors import DataError, UsageError
from annotator.model.reviews.review import Review
from annotator.model.text import storable
from annotator.model.traces.tasks import Splitter
from annotator.store.database import Database
from annotator.store.taxonomies import load_catalog
from annotator.store.traces.tasks import iter_tasks, placeholder_steps, traces_in
from annotator.store.traces.traces import load_trace

_REMEDIES = {
    "drafts": "complete a draft with `c` in `annotator label`",
    "by_models": "add --include-models to use models' labels",
    "by_others": "name more people with --annotator",
    "ties": "settle ties with another review",
    "no_pair": "settle disagreements with `annotator adjudicate`",
    "before_min_step": "lower --min-step",
    "other_modes": "drop --mode",
    "model_labelled_in_test": "drop a filter",
    "unknown_outcome": "import traces that say whether they succeeded",
    "placeholders": "import traces that have steps",
}


class _Export:
    def __init__(self, db: Database, context: Context, voters: Voters | None, summary: Summary) -> None:
        self.db, self.context, self.voters, self.summary = db, context, voters, summary
        self.kind = ROW_KINDS[context.recipe.file.rows]
        self.splitter = Splitter(iter_tasks(db, placeholders=False))
        # By id, so that the order of import makes no difference.
        self.traces = sorted(self.splitter.steps)
        self.sample = AgreementSample()
        self.classes_by_format: dict[str, set[str]] = defaultdict(set)

    def _cases(self, context: Context, traces: Sequence[str], left_out: LeftOut) -> Iterator[ExportTrace]:
        reviewed: Iterable[tuple[str, list[Review]]] = (
            self.voters.reviews_of(traces, left_out.reviews)
            if self.voters
            else ((each, []) for each in traces)
        )
        for trace, reviews in reviewed:
            if reviews or not self.kind.needs_reviews:
                yield ExportTrace(
                    context, load_trace(self.db, trace), reviews, self.splitter.split(trace) == "test"
                )
            else:
                left_out.steps["in_unreviewed_traces"] += self.splitter.steps[trace]

    def fill_train(self) -> None:
        """Put the first task with a row in train if none falls there. Filters have no say in which."""
        unfiltered = replace(self.context, filters=Filters())
        for case in self._cases(unfiltered, sorted(self.traces, key=self.splitter.position), LeftOut()):
            if any(isinstance(row, ExportRow) for row in self.kind.build(replace(case, in_test=False))):
                if (split := self.splitter.split(case.trace.id)) != "train":
                    self.summary.warnings.append(
                        f"no labelled task fell in train, so one was moved there from {split};"
                        " it goes back when another task fills train"
                    )
                    self.splitter.move_to_train(case.trace.id)
                return

    def write_rows(self, folder: Path, writer: Writer) -> None:
        summary, traces, collection = self.summary, self.traces, self.context.filters.collection
        if collection is not None:
            traces = sorted(traces_in(self.db, collection).intersection(traces))
        summary.left_out.steps["placeholders"] = placeholder_steps(self.db, collection)
        files: dict[str, Write] = {}
        groups: set[str] = set()
        with ExitStack() as stack:
            for case in self._cases(self.context, traces, summary.left_out):
                split, group = self.splitter.split(case.trace.id), self.splitter.group(case.trace.id)
                self.sample.offer(case.trace, case.reviews)
                used: dict[str, Review] = {}
                for row in self.kind.build(case):
                    if isinstance(row, str):
                        summary.left_out.steps[row] += 1
                        continue
                    if split not in files:
                        path = folder / f"{split}.{summary.format}"
                        files[split] = stack.enter_context(writer(path, self.kind.columns))
                    files[split](row)
                    summary.count(split, row, self.kind, new_task=group not in groups)
                    groups.add(group)
                    used.update((review.id, review) for review in row.voters)
                    self.classes_by_format[case.trace.format or "unknown"].update(row.classes)
                summary.credit(used.values())

    def warn_of_telling_sources(self) -> None:
        by_format = self.classes_by_format
        if len(set().union(*by_format.values())) > 1:
            self.summary.warnings += [
                f"every {name} run {'fails' if '1' in classes else 'succeeds'}, so a critic can learn to"
                " recognise the source instead; choose other runs with --collection"
                for name, classes in sorted(by_format.items())
                if len(classes) == 1
            ]


def _nothing_to_export(kind: RowKind, left_out: LeftOut) -> DataError:
    reasons = left_out.in_words()
    if not reasons:
        return DataError("nothing to export: there are no traces; add some with `annotator import`")
    counts: Counter[str] = left_out.reviews + left_out.steps
    remedies = [remedy for reason, remedy in _REMEDIES.items() if counts[reason]]
    if kind is not OUTCOME_CRITIC:
        remedies.append("review more traces with `annotator label`")
    advice = f" To get rows, {', or '.join(remedies)}" if remedies else ""
    return DataError(f"nothing to export: {kind.lacking}. Left out: {'; '.join(reasons)}.{advice}")


def export_dataset(
    db: Database,
    recipe: str | Path,
    out: str | Path,
    *,
    annotators: Sequence[str] = (),
    include_models: bool = False,
    collection: str | None = None,
    modes: Sequence[str] = (),
    min_step: int = 0,
    max_chars: int | None = None,
    baseline: str | None = None,
    format: str = "jsonl",
    license: str | None = None,
) -> Summary:
    """Write the splits and the card to the folder `out`. `recipe` is a bundled name or a TOML file's path."""
    if max_chars is not None and max_chars < 1:
        raise UsageError("--max-chars must be at least 1")
    loaded, catalog, writer = load_recipe(recipe), load_catalog(db), writer_for(format)
    kind = ROW_KINDS[loaded.file.rows]
    if baseline is not None and kind is not INTERVENTIONS:
        raise UsageError(f"--baseline applies to interventions, not to {loaded.name}")
    filters = Filters(collection and storable(collection), fault_codes(catalog, modes), min_step)
    filters.check(db, catalog)
    voters = Voters(db, annotators, include_models)
    baseline = baseline and storable(baseline)
    measured = {} if baseline is None else measure_outcomes(db, baseline, filters.collection)
    context = Context(loaded, catalog, filters, max_chars or loaded.file.max_chars, measured)
    license = storable(license) if license else loaded.file.license
    summary = Summary(loaded.name, str(out), context.max_chars, format, license, baseline)
    reads_labels = kind is not OUTCOME_CRITIC or bool(filters.modes)
    if not reads_labels and (annotators or include_models):
        summary.warnings.append("these rows use no labels, so the choice of annotators changes nothing")
    if baseline is not None and not measured:
        summary.warnings.append(f"no run pairs with one of {baseline}, so no outcome is measured")
    with replacing(Path(out)) as folder:
        export = _Export(db, context, voters if reads_labels else None, summary)
        export.fill_train()
        export.write_rows(folder, writer)
        if not summary.rows:
            raise _nothing_to_export(kind, summary.left_out)
        summary.finish(kind)
        if kind is OUTCOME_CRITIC:
            export.warn_of_telling_sources()
        agreement = export.sample.measure(db, catalog)
        card = render_card(context, kind, summary, digest_of(folder), export.sample, agreement)
        (folder / CARD).write_text(card, encoding="utf-8", newline="\n")
    return summary
