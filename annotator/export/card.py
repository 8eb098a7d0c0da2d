"""The data set card: a header that `datasets` reads, and an account of the data for people."""

import re
from collections.abc import Sequence

from annotator.export.folder import card_table
from annotator.export.rows.kind import MESSAGE, Context
from annotator.export.summary import CONSENSUS_RULE, REVIEW_REASONS, STEP_REASONS, Summary
from annotator.model.text import counted, one_line, to_json
from annotator.model.traces.tasks import RULE
from annotator.reports.agreement.result import Agreement
from annotator.reports.render.wording import judged_note
from annotator.stats.agreement import Figure

_MARKUP = re.compile(r"[\\`*_\[\]<>|&#~!$]")


def _plain(text: str) -> str:
    """Foreign text that Markdown will show as it is."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text, 2000))


def _header(context: Context, summary: Summary, digest: str) -> str:
    recipe, kind = context.recipe.file, summary.kind
    # A JSON string is a YAML string.
    lines = ["---", f"pretty_name: {to_json(one_line(recipe.title))}"]
    if summary.license:
        lines.append(f"license: {to_json(one_line(summary.license))}")
    lines += [
        "task_categories:",
        f"- {kind.task_category}",
        "configs:",
        "- config_name: default",
        # `datasets` caches a folder by its name and this header, so the header must change with the rows.
        f'  description: "sha256 {digest}"',
        "  data_files:",
    ]
    for split in summary.splits:
        lines += [f"  - split: {split}", f"    path: {split}.{summary.format}"]
    lines += ["dataset_info:", "  features:"]
    for column in kind.columns:
        lines.append(f"  - name: {column.name}")
        if column.dtype == MESSAGE:
            lines += [
                "    list:",
                *(f"    - name: {key}\n      dtype: string" for key in ("role", "content")),
            ]
        else:
            lines.append(f"    {'list' if column.is_list else 'dtype'}: {column.dtype}")
    return "\n".join([*lines, "---"])


def _labels(context: Context, summary: Summary) -> list[str]:
    if not summary.annotators:
        return ["No annotator's labels were used. The rows come from what the traces record."]
    blocks = [
        f"{CONSENSUS_RULE} Ties, near misses and steps that nobody looked at are left out, never counted as"
        " clean.",
        card_table(
            ("Annotator", "Kind"), [(_plain(name), kind) for name, kind in summary.annotators.items()]
        ),
        f"Taxonomies: {_plain(', '.join(summary.taxonomies)) or 'none'}.",
        *(f"Published labels: {_plain(source)}" for source in summary.sources),
        *judged_note(summary.judged_outcomes),
    ]
    if summary.model_labelled:
        blocks.append(
            f"Model-labelled: {counted(summary.model_labelled, 'row')}, which rest on a model's answer."
            " The test split has none of them."
        )
    if summary.revealed:
        blocks.append(
            f"Not independent: {counted(summary.revealed, 'review')} made with a model's suggestions or"
            " others' labels visible. Each counts as its annotator's own."
        )
    if summary.modes:
        known = context.catalog.modes
        modes = [
            (_plain(code), _plain(known[code].name) if code in known else "", rows)
            for code, rows in summary.modes.items()
        ]
        blocks.append(card_table(("Mode", "Name", "Rows"), modes))
    return blocks


def _alpha(figure: Figure) -> tuple[str, str]:
    interval = "none" if figure.interval is None else "{:.2f} to {:.2f}".format(*figure.interval)
    return "undefined" if figure.alpha is None else f"{figure.alpha:.2f}", interval


def _agreement(agreement: Agreement | None, population: int) -> list[str]:
    if agreement is None or not agreement.annotators:
        return ["Not measured: no two of these people reviewed the same trace independently."]
    success = agreement.judged_success_unmeasured
    judged = [
        "Krippendorff's alpha on judged success is {} (95% interval: {}),".format(*_alpha(success))
        + f" over {counted(success.units, 'trace')} with no measured outcome."
    ] * bool(success.units)
    figures = [
        (_plain(mode), *_alpha(figure), figure.units, figure.marked)
        for mode, figure in agreement.step.items()
        if figure.marked
    ]
    if not figures:
        return ["Undefined: no mode was marked on a step that two people judged independently.", *judged]
    drawn = (
        f" The figures are from a sample: the {len(agreement.facts):,} traces with the lowest ids, of"
        f" {population:,} that two people reviewed. `annotator agree` uses them all."
    )
    return [
        f"Krippendorff's alpha among {_plain(', '.join(agreement.annotators))}, for each mode that one of"
        " them marked. It covers every step that two of them judged independently, rows or not."
        + (drawn if population > len(agreement.facts) else ""),
        card_table(("Mode", "Alpha", "95% interval", "Steps", "Marked by anyone"), figures),
        *judged,
    ]


def _left_out(context: Context, summary: Summary) -> list[str]:
    filters = context.filters
    applied = [
        *([f"collection {collection}"] if (collection := filters.traces.collection) is not None else []),
        *(f"where {condition}" for condition in filters.where),
        *([f"modes {', '.join(filters.modes)}"] if filters.modes else []),
        *([f"steps from {filters.min_step}"] if filters.min_step else []),
    ]
    reviews, steps = summary.left_out.reviews, summary.left_out.steps
    return [
        f"Filters: {_plain('; '.join(applied)) or 'none'}.",
        card_table(("Reviews", "Count"), [(words, reviews[key]) for key, words in REVIEW_REASONS.items()]),
        card_table(("Steps", "Count"), [(STEP_REASONS[key], count) for key, count in steps.items() if count]),
    ]


def card_blocks(
    context: Context, summary: Summary, digest: str, agreement: Agreement | None, population: int
) -> list[str]:
    """It holds no date and no path, so the same study gives the same card.

    `agreement` is measured on a sample of the `population` of traces that two people reviewed.
    """
    kind = summary.kind
    private = "kept (`--include-private`), though no live critic has it" if context.private else "left out"
    splits: list[Sequence[str | int]] = [
        (name, counts.tasks, counts.rows, *(counts.labels[key] for key in kind.classes))
        for name, counts in summary.splits.items()
    ]
    return [
        _header(context, summary, digest),
        f"# {_plain(context.recipe.file.title)}",
        _plain(context.recipe.file.description),
        *(f"**Note:** {_plain(warning)}." for warning in summary.warnings),
        card_table(("Column", "Meaning"), [(f"`{column.name}`", column.meaning) for column in kind.columns]),
        f"What only a simulated user knew, such as its instruction and its own tool calls, is {private}.",
        "## Splits",
        card_table(("Split", "Tasks", "Rows", *map(str.capitalize, kind.classes.values())), splits),
        RULE,
        "## Labels",
        *_labels(context, summary),
        f"Measured outcomes compare each run with the same task and repeat in {_plain(summary.baseline)}."
        if summary.baseline
        else "",
        *(["## Agreement", *_agreement(agreement, population)] if summary.annotators else []),
        "## Length",
        f"The longest row has {summary.longest:,} characters. {counted(summary.shortened, 'row')} lost"
        f" repeated text or earlier steps to the limit of {summary.max_chars:,}. What is learnt from comes"
        " last, and trainers cut the end: set `max_length` to hold the longest row (about"
        f" {-(-summary.longest // 3):,} tokens, at 3 characters each), or export with a lower `--max-chars`.",
        "## Left out",
        *_left_out(context, summary),
    ]
