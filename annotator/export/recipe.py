"""Recipes: TOML files that say which rows to make and how to word their text."""

import codecs
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from jinja2 import StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from annotator.model.bundled import EXPORTS
from annotator.model.errors import DataError, UsageError

_MAX_BYTES = 1_000_000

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
    max_chars: int = Field(default=100_000, gt=0)
    license: str | None = None
    templates: _TemplateSources


class Template:
    """One sandboxed template, whose errors name their place in the recipe."""

    def __init__(self, path: Path, name: str, source: str) -> None:
        self._place = f"{path}: templates.{name}"
        environment = ImmutableSandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)
        # Chance would make two exports of one study differ.
        del environment.filters["random"], environment.globals["lipsum"]
        try:
            unknown = meta.find_undeclared_variables(environment.parse(source)) - set(ALLOWED_NAMES[name])
            self._template = environment.from_string(source)
        except TemplateSyntaxError as error:
            raise DataError(f"{self._place}, line {error.lineno}: {error.message}") from error
        if unknown:
            allowed = ", ".join(ALLOWED_NAMES[name])
            raise DataError(f"{self._place}: it cannot use {', '.join(sorted(unknown))}; it sees: {allowed}")

    def __call__(self, **values: str | int | tuple[str, ...]) -> str:
        try:
            return self._template.render(values)
        except Exception as error:  # A template is the user's program, and can raise anything.
            raise DataError(f"{self._place}: {error}") from error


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


def _read_toml(path: Path) -> dict[str, object]:
    with path.open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise DataError(f"{path}: too large for a recipe (over {_MAX_BYTES:,} bytes)")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: byte {error.start} is not valid text; save the recipe as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise DataError(f"{path}: not valid TOML: {error}") from error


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
        file = RecipeFile.model_validate(_read_toml(path))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise DataError(f"{path}: {'; '.join(problems)}") from error
    for name in _NEEDS.get(file.rows, ("text",)):
        if not getattr(file.templates, name):
            raise DataError(f"{path}: templates.{name}: {file.rows} rows need this template")
    templates = {name: Template(path, name, source) for name, source in file.templates}
    return Recipe(path.stem, file, **templates)
