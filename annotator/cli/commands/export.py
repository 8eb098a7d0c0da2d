"""`export`: a study as training data, or in another tool's format."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from annotator.cli.options import DEFAULT_DB, DbOption, JsonOption, print_json, say, tell
from annotator.model.errors import UsageError
from annotator.model.text import counted

if TYPE_CHECKING:
    from annotator.export import Summary

commands = typer.Typer()


def _list(as_json: bool) -> None:
    from annotator.export.interchange import INTERCHANGE
    from annotator.export.recipe import bundled_recipes, load_recipe

    entries = [(name, "training", load_recipe(name).file.description) for name in bundled_recipes()]
    entries += [(name, "interchange", each.description) for name, each in INTERCHANGE.items()]
    if as_json:
        print_json([dict(zip(("name", "kind", "description"), entry, strict=True)) for entry in entries])
        return
    for name, _, description in entries:
        say(f"{name:<15} {description}")
    tell("To edit a training recipe: annotator export NAME --print-recipe > my-recipe.toml")


def _say_summary(summary: "Summary", classes: dict[str, str]) -> None:
    say(f"Wrote {counted(summary.rows, 'row')} and a card to {summary.out}")
    for name, split in summary.splits.items():
        sizes = f"{counted(split.rows, 'row')} from {counted(split.tasks, 'task')}"
        counts = [f"{split.labels[key]:,} {words}" for key, words in classes.items() if split.labels[key]]
        say(f"  {name:<10}  {', '.join([sizes, *counts])}")
    if summary.annotators:
        say("Labels by: " + ", ".join(f"{name} ({kind})" for name, kind in summary.annotators.items()))
    if summary.shortened:
        say(f"Shortened: {counted(summary.shortened, 'row')}, to {summary.max_chars:,} characters")
    if left_out := summary.left_out.in_words():
        say("\n  ".join(["Left out:", *left_out]))


@commands.command()
def export(
    recipe: Annotated[
        str | None, typer.Argument(metavar="RECIPE", help="A name from --list, or your own recipe file.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new or empty folder, or an earlier export.")
    ] = None,
    annotator: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Use only this annotator's labels. Repeatable.")
    ] = None,
    include_models: Annotated[
        bool,
        typer.Option("--include-models", help="Use models' labels where people gave none; never in test."),
    ] = False,
    collection: Annotated[str | None, typer.Option(metavar="NAME", help="Only this collection.")] = None,
    mode: Annotated[
        list[str] | None,
        typer.Option(
            "--mode", metavar="MODE", help="Of the failures, keep those with this code or name. Repeatable."
        ),
    ] = None,
    min_step: Annotated[
        int | None, typer.Option(metavar="N", help="No rows for the steps before this one.")
    ] = None,
    max_chars: Annotated[
        int | None, typer.Option(metavar="N", help="Shorten rows to this length. Default: the recipe's.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="COLLECTION", help="Measure interventions' outcomes against this.")
    ] = None,
    format: Annotated[
        str | None, typer.Option("--format", metavar="FORMAT", help="jsonl (the default) or parquet.")
    ] = None,
    license: Annotated[
        str | None, typer.Option(metavar="ID", help="The licence for the card, such as cc-by-4.0.")
    ] = None,
    list_all: Annotated[bool, typer.Option("--list", help="List what can be exported.")] = False,
    print_recipe: Annotated[
        bool, typer.Option("--print-recipe", help="Print a bundled recipe's file, to copy and edit.")
    ] = False,
    db: DbOption = DEFAULT_DB,
    as_json: JsonOption = False,
) -> None:
    """Write a data set for training, split by task and with a card; or write another tool's format."""
    from annotator.export import export_dataset
    from annotator.export.interchange import INTERCHANGE
    from annotator.export.recipe import bundled_text, load_recipe
    from annotator.export.rows.kinds import ROW_KINDS
    from annotator.store.database import Database

    if list_all:
        return _list(as_json)
    if recipe is None:
        raise UsageError("name a recipe; `annotator export --list` shows them")
    if print_recipe:
        return say(bundled_text(recipe).rstrip())
    if out is None:
        raise UsageError("say which folder to write with --out DIR")
    whose: dict[str, Any] = {
        "annotators": annotator or (),
        "include_models": include_models,
        "collection": collection,
    }
    if recipe in INTERCHANGE:
        training_only = {
            "--mode": mode or None,
            "--min-step": min_step,
            "--max-chars": max_chars,
            "--baseline": baseline,
            "--format": format,
            "--license": license,
        }
        if given := [name for name, value in training_only.items() if value is not None]:
            raise UsageError(f"{recipe} is not a training recipe, so it takes no {' or '.join(given)}")
        with Database(db) as database:
            written = INTERCHANGE[recipe].write(database, out, **whose)
        for warning in written.get("warnings", ()):
            tell(f"warning: {warning}")
        return print_json(written) if as_json else say("\n".join(INTERCHANGE[recipe].in_words(written)))
    classes = dict(ROW_KINDS[load_recipe(recipe).file.rows].classes)
    with Database(db) as database:
        summary = export_dataset(
            database,
            recipe,
            out,
            **whose,
            modes=mode or (),
            min_step=min_step or 0,
            max_chars=max_chars,
            baseline=baseline,
            format="jsonl" if format is None else format,
            license=license,
        )
    for warning in summary.warnings:
        tell(f"warning: {warning}")
    return print_json(summary.as_json()) if as_json else _say_summary(summary, classes)
