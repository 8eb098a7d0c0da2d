"""The TOML files of templates that a user may write: export recipes and the judge's prompt."""

import codecs
import math
import tomllib
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from annotator.model.errors import DataError, cause_of

_MAX_BYTES = 1_000_000


def read_toml(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise DataError(f"{path}: too large (over {_MAX_BYTES:,} bytes)")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: byte {error.start} is not valid text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path}: not valid TOML: {cause_of(error)}") from error


def _power(base: Any, exponent: Any) -> Any:
    math.pow(base, exponent)  # Overflows at once, where whole numbers would take for ever.
    return base**exponent


class Template:
    """One sandboxed template, whose errors start with its `place`. `names` are the variables that it uses."""

    def __init__(self, place: str, source: str, *, keep_trailing_newline: bool) -> None:
        self._place = place
        environment = ImmutableSandboxedEnvironment(
            undefined=StrictUndefined, keep_trailing_newline=keep_trailing_newline
        )
        # Chance would make two runs on one study differ.
        del environment.filters["random"], environment.globals["lipsum"]
        environment.intercepted_binops, environment.binop_table["**"] = frozenset(["**"]), _power
        try:
            self.names = meta.find_undeclared_variables(environment.parse(source))
            self._template = environment.from_string(source)
        except TemplateSyntaxError as error:
            raise DataError(f"{place}, line {error.lineno}: {error.message}") from error
        except (ValueError, SyntaxError, RecursionError, MemoryError) as error:
            raise DataError(f"{place}: {cause_of(error)}") from error

    def __call__(self, **values: object) -> str:
        try:
            return self._template.render(values)
        except Exception as error:  # A template is the user's program, and can raise anything.
            raise DataError(f"{self._place}: {cause_of(error)}") from error
