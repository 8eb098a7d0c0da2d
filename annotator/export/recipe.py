"""Recipes: TOML files that say which rows to make and how to word their text."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from annotator.model.bundled import EXPORTS
from annotator.model.errors import DataError, UsageError
from annotator.model.templates import Template, read_toml

#: All that a template can see. Values are plain text and numbers, so nothing else can be reached from them.
ALLOWED_NAMES = {
    "step": ("number", "agent", "to", "kind", "content"),
    "gap": ("count",),
    "text": ("task", "history", "step", "modes"),
    "next": ("task", "history", "number", "agent"),
}

Rows = Literal["step-critic", "outcome-critic", "sft", "preference", "unpaired", "stepwise", "interventions"]
#: The templates that a kind of row needs besides `step` and `gap`, where that is not just `text`.
_NEEDS = {"unpaired": ("next",), "preference": ("text", "next")}


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class _TemplateSources(_Table):
    step: str
    gap: str
    text: str = ""
    next: str = ""


class RecipeFile(_Table):
    title: str = Field(min_length=1)
    description: str = ""
    rows: Rows
    max_chars: int = Field(default=100_000, gt=0, le=sys.maxsize)
    license: str | None = None
    templates: _TemplateSources


@dataclass(frozen=True, slots=True)
class Recipe:
    name: str
    file: RecipeFile
    step: Template
    gap: Template
    text: Template
    next: Template


def bundled_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(EXPORTS.glob("*.toml"))}


def bundled_text(name: str) -> str:
    bundled = bundled_recipes()
    if name not in bundled:
        raise UsageError(f"no bundled recipe is called {name!r}; they are: {', '.join(bundled)}")
    return bundled[name].read_text(encoding="utf-8")


def load_recipe(recipe: str | Path) -> Recipe:
    """A bundled recipe by its name, or a user's by its path."""
    bundled = bundled_recipes()
    path = bundled.get(str(recipe), Path(recipe))
    if not path.is_file():
        raise UsageError(
            f"no recipe is called {str(recipe)!r}; give the path of a TOML file, or one of:"
            f" {', '.join(bundled)} (`annotator export --list` has every export)"
        )
    try:
        file = RecipeFile.model_validate(read_toml(path))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise DataError(f"{path}: {'; '.join(problems)}") from error
    for name in _NEEDS.get(file.rows, ("text",)):
        if not getattr(file.templates, name):
            raise DataError(f"{path}: templates.{name}: {file.rows} rows need this template")
    templates = {}
    for name, source in file.templates:
        place = f"{path}: templates.{name}"
        templates[name] = Template(place, source, keep_trailing_newline=True)
        if unknown := ", ".join(sorted(templates[name].names.difference(ALLOWED_NAMES[name]))):
            raise DataError(f"{place}: it cannot use {unknown}; it sees: {', '.join(ALLOWED_NAMES[name])}")
    return Recipe(path.stem, file, **templates)
