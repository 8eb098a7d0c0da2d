"""`export`: a study as training data, or in another tool's format."""

from pathlib import Path
from typing import Any

from annotator.cli.options import ANNOTATORS, COLLECTION, JSON, WHERE, argument, flag, option, options_of
from annotator.cli.output import answer, say, tell, warn
from annotator.model.errors import UsageError
from annotator.study import Study


@options_of(
    Study.write_export,
    ANNOTATORS,
    flag("--include-models", "Use models' labels where people gave none; never in test."),
    COLLECTION,
    WHERE,
    flag("--redact", "Replace what seem to be keys and addresses with numbered stand-ins."),
    option("--mode MODE", "Of the failures, keep those with this code or name. Repeatable."),
    option("--min-step N", "No rows for the steps before this one."),
    option("--max-chars N", "Shorten rows to this length. Default: the recipe's."),
    flag("--include-private", "Keep what only a simulated user knew, such as its instruction."),
    option("--baseline COLLECTION", "Measure interventions' outcomes against this."),
    option("--format FORMAT", "jsonl (the default) or parquet."),
    option("--license ID", "The licence for the card, such as cc-by-4.0."),
)
def export(
    study: Study,
    recipe: str | None = argument("RECIPE", "A name from --list, or your own recipe file.", None),
    out: Path | None = option("--out DIR", "A new or empty folder, or an earlier export."),
    list_all: bool = flag("--list", "List what can be exported."),
    print_recipe: bool = flag("--print-recipe", "Print a bundled recipe's file, to copy and edit."),
    as_json: bool = JSON,
    **options: Any,
) -> None:
    """Write training data, or another tool's format. Training data is split by task, and has a card."""
    if list_all:
        recipes = study.recipes()
        answer(recipes, as_json, (f"{each['name']:<15} {each['description']}" for each in recipes))
        if not as_json:
            tell("To edit a training recipe: annotator export NAME --print-recipe > my-recipe.toml")
    elif recipe is None:
        raise UsageError("name a recipe; `annotator export --list` shows them")
    elif print_recipe:
        say(study.recipe(recipe).rstrip())
    elif out is None:
        raise UsageError("say which folder to write with --out DIR")
    else:
        written = study.write_export(recipe, out, **options)
        warn(*written.facts["warnings"])
        answer(written.facts, as_json, written.shown)
