"""A study as training data, or in another tool's format."""

from pathlib import Path

from annotator.model.errors import UsageError, arg
from annotator.model.shape import json_of
from annotator.queries.reviews import Scope
from annotator.study.base import AnyPath, Json, Names, Receipt, StudyBase, given, several


class Exporting(StudyBase):
    def recipes(self) -> list[Json]:
        """`annotator export --list`."""
        from annotator.export.interchange import INTERCHANGE
        from annotator.export.recipe import bundled_recipes, load_recipe

        entries = [(name, "training", load_recipe(name).file.description) for name in bundled_recipes()]
        entries += [(name, "interchange", description) for name, (description, _) in INTERCHANGE.items()]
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
        where: Names = (),
        modes: Names = (),
        min_step: int | None = None,
        max_chars: int | None = None,
        baseline: str | None = None,
        format: str | None = None,
        license: str | None = None,
        include_private: bool = False,
        redact: bool = False,
    ) -> Receipt:
        """`annotator export`. The recipe is a bundled name, or the path of your own."""
        from annotator.export import export_dataset
        from annotator.export.interchange import INTERCHANGE
        from annotator.export.interchange.common import Request

        training = given(
            min_step=min_step, max_chars=max_chars, baseline=baseline, format=format, license=license
        )
        training |= given(include_private=include_private or None)
        if recipe in INTERCHANGE:
            if refused := " or ".join(map(arg, given(modes=modes or None, **training))):
                raise UsageError(f"{recipe} is not a training recipe, so it takes no {refused}")
            scope = Scope(self._chosen(collection, where), several(annotators), include_models=include_models)
            _, write = INTERCHANGE[str(recipe)]
            return Receipt(*write(self._counted, Path(out), Request(scope, several(where), redact)))
        training |= given(
            annotators=several(annotators), include_models=include_models, collection=collection
        )
        training |= given(modes=several(modes), where=several(where), redact=redact)
        source = recipe if isinstance(recipe, str) else Path(recipe)
        summary = export_dataset(self._counted, source, Path(out), **training, warn=self._warn)
        return Receipt(json_of(summary), list(summary.lines()))
