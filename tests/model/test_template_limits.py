"""Huge numbers and deep nesting, in a recipe and in the judge's prompt."""

import pytest

from annotator.export.recipe import bundled_text
from tests.support import store_trace

HUGE, DEEP = "a number in it is too large", "it is nested too deeply"


def error_of(cli, tmp_path, command, text):
    (path := tmp_path / "own.toml").write_text(text)
    arguments = (
        ["--out", tmp_path / "data"] if command == "export" else ["--model=m", "--dry-run", "--prompt"]
    )
    [line] = cli(command, *arguments, path, code=1).err.splitlines()
    assert line.startswith(f"error: {path}: ")
    return line


@pytest.mark.parametrize("command", ["export", "judge"])
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        pytest.param("{{ " + "9" * 5000 + " }}", HUGE, id="digits"),
        pytest.param("{{ 9 ** (9 ** 9) }}", HUGE, id="power"),
        pytest.param("{{ 'a' * 10 ** 18 }}", "it needs too much memory", id="memory"),
        pytest.param("{{ " + "(" * 3000 + "1" + ")" * 3000 + " }}", DEEP, id="brackets"),
        pytest.param("{{ 1" + " + 1" * 3000 + " }}", DEEP, id="sum"),
        pytest.param("{% for a in [1] %}" * 30 + "{% endfor %}" * 30, DEEP, id="loops"),
        pytest.param("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", DEEP, id="macro"),
    ],
)
def test_in_a_template(db, cli, tmp_path, command, source, cause):
    store_trace(db, success=True)
    recipe = bundled_text("outcome-critic").replace("{{ history }}", source)
    text = recipe if command == "export" else f'system = "{source}"\nuser = ""'
    assert error_of(cli, tmp_path, command, text).endswith(cause)


@pytest.mark.parametrize("command", ["export", "judge"])
@pytest.mark.parametrize(("value", "cause"), [("9" * 5000, HUGE), ("[" * 3000, DEEP)], ids=["huge", "deep"])
def test_in_the_file(db, cli, tmp_path, command, value, cause):
    store_trace(db)
    assert error_of(cli, tmp_path, command, f"max_chars = {value}").endswith(cause)


def test_a_length_too_large_to_print(db, cli, tmp_path):
    assert "max_chars: Input should be less" in error_of(
        cli, tmp_path, "export", "max_chars = 0x" + "f" * 5000
    )
