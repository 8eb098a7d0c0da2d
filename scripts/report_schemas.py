"""Write schemas/reports/: the JSON Schema of each report's `--json`, from the type of its result."""

import ast
import inspect
import json
from dataclasses import is_dataclass
from functools import cache, reduce
from itertools import pairwise
from operator import or_
from pathlib import Path
from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import ConfigDict, Field, TypeAdapter, create_model

from annotator.model.shape import derived, is_marked, json_keys
from annotator.reports.registry import REPORTS, part_of

FOLDER = Path(__file__).resolve().parent.parent / "schemas" / "reports"


def _prose(docstring):
    return docstring and " ".join(docstring.split())


def _notes(kind):
    """The docstrings of a type's attributes and derived keys, its ancestors' included."""
    notes = {}
    for owner in reversed(kind.__mro__):
        if not owner.__module__.startswith("annotator."):
            continue
        [definition] = ast.parse(inspect.getsource(owner)).body
        for field, below in pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                notes[field.target.id] = below.value.value
        notes |= {name: each.__doc__ for name, each in vars(owner).items() if isinstance(each, derived)}
    return notes


def _keys(kind):
    notes, keys = _notes(kind), {}
    for name, hint in json_keys(kind).items():
        if is_marked(hint, "inline"):
            keys |= _keys(get_args(hint)[0])
        else:
            keys[name] = Annotated[_printed(hint), Field(description=_prose(notes.get(name)))], ...
    return keys


@cache
def _model(kind):
    [definition] = ast.parse(inspect.getsource(kind)).body
    # The name of a key is its title already.
    config = ConfigDict(json_schema_extra=_untitled)
    docstring = _prose(ast.get_docstring(definition))
    return create_model(kind.__name__, __doc__=docstring, __config__=config, **_keys(kind))


def _untitled(schema):
    for each in schema["properties"].values():
        each.pop("title", None)


def _printed(hint):
    """The type of what `json_of` makes of a value of this type."""
    if is_dataclass(hint) or hasattr(hint, "_fields"):
        return _model(hint)
    origin = get_origin(hint)
    if origin in (None, Literal):
        return hint
    parts = tuple(map(_printed, get_args(hint)))
    return reduce(or_, parts) if origin in (Union, UnionType) else origin[parts]


def schema_text(name):
    result = inspect.signature(part_of(name, "measure").measure).return_annotation
    schema = TypeAdapter(_printed(result)).json_schema()
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2) + "\n"


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for report in REPORTS:
        (FOLDER / f"{report}.schema.json").write_text(schema_text(report), encoding="utf-8", newline="\n")
