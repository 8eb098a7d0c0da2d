import re
import sys
import tomllib

import pytest

from annotator.importers.plugins import installed_plugins
from tests.support import ROOT, SAMPLES

GUIDE = (ROOT / "docs" / "formats.md").read_text("utf-8").partition("## Write a plug-in")[2]
EXAMPLE = dict(re.findall(r"```(\w+)\n(.*?)```", GUIDE, re.S))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay out the documented package as an installer would, and give the documented log."""

    def run(code):
        [(group, entries)] = tomllib.loads(EXAMPLE["toml"])["project"]["entry-points"].items()
        info = tmp_path / "relay_format-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Name: relay-format\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[{group}]\nrelay = {entries['relay']}\n")
        (tmp_path / "relay_format.py").write_text(code)
        monkeypatch.syspath_prepend(tmp_path)
        installed_plugins.cache_clear()
        (tmp_path / "run.log").write_text(EXAMPLE["text"], encoding="utf-16")
        return tmp_path / "run.log"

    yield run
    installed_plugins.cache_clear()
    sys.modules.pop("relay_format", None)


def test_the_documented_example(cli, install):
    assert cli("import", install(EXAMPLE["python"]), "--json").json["formats"] == {"relay": 1}
    step = cli("show", "order-17", "--json").json["steps"][1]
    assert (step["agent"], step["to"], step["content"]) == ("booker", ["planner"], "Booked for Sunday.")
    assert re.search(r"relay +Relay logs", cli("import", "--list-formats").out)


def test_one_that_cannot_load_warns_unless_it_is_asked_for(cli, install):
    log = install("import absent_package")
    assert "warning: the plug-in relay failed" in cli("import", SAMPLES / "native").err
    assert "absent_package" in cli("import", log, "--format", "relay", code=2).err


def test_failures_in_detect_and_read_are_contained(cli, install):
    log = install("def detect(head): assert False\ndef read(text): raise RuntimeError('oops')")
    assert "AssertionError" in cli("import", SAMPLES / "native").err
    assert "RuntimeError: oops" in cli("import", log, "--format", "relay", code=1).err
