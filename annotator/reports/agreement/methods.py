"""A methods paragraph, written from what the study records."""

from collections import Counter
from collections.abc import Iterator

from annotator.model.text import counted
from annotator.queries.reviews import MODELS_HINT
from annotator.reports.agreement.findings import PARTIAL_EFFECT, reviews_left_out, round_title, verdict_opened
from annotator.reports.agreement.result import Agreement
from annotator.reports.render.wording import partial_warning, within
from annotator.stats.agreement import ENOUGH_CASES, FEWEST_CASES


def _design(result: Agreement) -> Iterator[str]:
    reviews = result.compared
    per_trace = Counter(review.trace for review in reviews)
    raters = [
        f"{counted(len(names), noun)} ({', '.join(names)})"
        for kind, noun in (("human", "annotator"), ("model", "model"))
        if (names := sorted({review.annotator for review in reviews if review.kind == kind}))
    ]
    steps = sum(result.facts[trace].steps for trace in per_trace)
    fewest, most = min(per_trace.values()), max(per_trace.values())
    where = "" if result.collection is None else f" from the collection {result.collection}"
    where += within(None, result.where)
    size = f" ({counted(steps, 'step')})" if any(each.units for each in result.step.values()) else ""
    yield (
        f"Agreement was measured among {' and '.join(raters)} on {counted(len(per_trace), 'trace')}{where}"
        f"{size}, each with {most if fewest == most else f'{fewest} to {most}'} reviews."
    )
    if result.model_raters:
        yield "Models were counted as raters, so these are not figures of agreement between people."
    if (rounds := sorted({review.round for review in reviews})) != [""]:
        latest = "; each rater's latest completed review of a trace was used" if len(rounds) > 1 else ""
        titles = ", ".join(map(round_title, rounds))
        yield f"The reviews come from {counted(len(rounds), 'round')} ({titles}){latest}."
    if keys := sorted({key for review in reviews for key in review.taxonomies}):
        versions = [result.catalog.by_key[key] for key in keys]
        used = {
            each.key: each for each in (result.catalog.latest[v.name] if v.grown else v for v in versions)
        }.values()
        yield f"Labels follow {' and '.join(f'{each.title} (version {each.version})' for each in used)}."
    yield from result.mapping_notes


def _independence(result: Agreement) -> Iterator[str]:
    reviews = result.compared
    imported = sum(review.selection == "imported" or review.source is not None for review in reviews)

    def share(count: int) -> str:
        if count == len(reviews):
            return "All reviews were"
        return f"Of the {len(reviews):,} reviews, {count:,} {'was' if count == 1 else 'were'}"

    if imported < len(reviews):
        yield (
            f"{share(len(reviews) - imported)} made blind in the annotation tool: nothing that a rater did"
            " after it had shown them others' labels was counted."
        )
    if imported:
        yield (f"{share(imported)} imported, and the study does not record whether that labelling was blind.")
    if hinted := sum(review.hints for review in reviews):
        yield f"Hints were on in {counted(hinted, 'review')}."
    yield from verdict_opened(result)
    if sources := sorted({review.source.rstrip(".") for review in reviews if review.source}):
        yield f"Published labels come from: {'; '.join(sources)}."
    yield from (text.replace(MODELS_HINT, "") for text in reviews_left_out(result))
    if alone := len({review.trace for review in result.reviews}) - len(result.table.traces):
        yield f"{counted(alone, 'trace')} with only one independent review did not enter any figure."


def _estimators(result: Agreement) -> Iterator[str]:
    levels = [name for name, marked in result.marked.items() if marked]
    if levels:
        yield (
            "We report Krippendorff's alpha (Krippendorff, 2011) at the nominal level for each mode,"
            f" by {' and by '.join(levels)}, and alpha with the MASI distance for whole label sets."
        )
    for name, figure in result.choices.items():
        if figure.units:
            scale = "ordinal" if name == "Severity" else "nominal"
            yield f"{name} was compared with {scale} alpha on {counted(figure.units, 'unit')}."
    yield "What a rater did not judge was treated as missing, and only units rated twice or more were used."
    yield from partial_warning(result.partial_reviews, PARTIAL_EFFECT)
    figures = [*result.step.values(), *result.trace.values(), *result.choices.values()]
    if any(figure.interval for figure in figures):
        yield (
            "The 95% intervals are t intervals from a jackknife that leaves out one task at a time, with all"
            " its traces, widened where needed to allow for four unseen cases. None is given for a mode"
            f" marked in fewer than {FEWEST_CASES} tasks, and one from fewer than {ENOUGH_CASES}"
            " is marked as rough."
        )
    else:
        yield f"No mode has an interval, which needs marks in {FEWEST_CASES} tasks and an alpha that varies."


def methods_paragraph(result: Agreement) -> str:
    return " ".join([*_design(result), *_independence(result), *_estimators(result)])
