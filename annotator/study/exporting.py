"""A study as training data, or in another tool's format."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from annotator.model.errors import UsageError
from annotator.model.text import counted
from annotator.study.base import AnyPath, Json, Names, Receipt, StudyBase, flag_of, given, several

if TYPE_CHECKING:
    from annotator.export import Summary


def _in_words(summary: "Summary", classes: dict[str, str]) -> Iterator[str]:
    yield f"Wrote {counted(summary.rows, 'row')} and a card to {summary.out}"
    for name, split in summary.splits.items():
        sizes = f"{counted(split.rows, 'row')} from {counted(split.tasks, 'task')}"
        counts = [f"{split.labels[key]:,} {words}" for key, words in classes.items() if split.labels[key]]
        yield f"  {name:<10}  {', '.join([sizes, *counts])}"
    if summary.annotators:
        yield "Labels by: " + ", ".join(f"{name} ({kind})" for name, kind in summary.annotators.items())
    if summary.shortened:
        yield f"Shortened: {counted(summary.shortened, 'row')}, to {summary.max_chars:,} characters"
    if left_out := summary.left_out.in_words():
        yield "\n  ".join(["Left out:", *left_out])


class Exporting(StudyBase):
    def recipes(self) -> list[Json]:
        """`annotator export --list`."""
        from annotator.export.interchange import INTERCHANGE
        from annotator.export.recipe import bundled_recipes, load_recipe

        entries = [(name, "training", load_recipe(name).file.description) for name in bundled_recipes()]
        entries += [(name, "interchange", each.description) for name, each in INTERCHANGE.items()]
        return [dict(zip(("name", "kind", "description"), entry, strict=True)) for entry in entries]

    def recipe(self, name: str) -> str:
        """`annotator export --print-recipe`."""
        from annotator.export.recipe import bundled_text

        return bundled_text(name)

    def write_export(
        self,
        recipe: AnyPath,
        out: AnyPath,
        *,
        annotators: Names = (),
        include_models: bool = False,
        collection: str | None = None,
        modes: Names = (),
        min_step: int | None = None,
        max_chars: int | None = None,
        baseline: str | None = None,
        format: str | None = None,
        license: str | None = None,
    ) -> Receipt:
        """`annotator export`. The recipe is a bundled name, or the path of your own."""
        from annotator.export import export_dataset
        from annotator.export.interchange import INTERCHANGE
        from annotator.export.recipe import load_recipe
        from annotator.export.rows.kinds import ROW_KINDS

        whose = given(annotators=several(annotators), include_models=include_models, collection=collection)
        training = given(
            min_step=min_step, max_chars=max_chars, baseline=baseline, format=format, license=license
        )
        source = recipe if isinstance(recipe, str) else Path(recipe)
        if source in INTERCHANGE:
            if flags := " or ".join(map(flag_of, given(mode=modes or None, **training))):
                raise UsageError(f"{recipe} is not a training recipe, so it takes no {flags}")
            written = INTERCHANGE[str(source)].write(self._db, Path(out), **whose)
            return Receipt(written, INTERCHANGE[str(source)].in_words(written))
        classes = dict(ROW_KINDS[load_recipe(source).file.rows].classes)
        summary = export_dataset(self._db, source, Path(out), modes=several(modes), **whose, **training)
        return Receipt(summary.as_json(), list(_in_words(summary, classes)))
