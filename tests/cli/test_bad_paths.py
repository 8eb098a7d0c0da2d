"""A loop of symbolic links, given to every parameter that takes a path."""

import json
import sys

import pytest

from annotator.cli.main import main
from annotator.model.traces.native import to_native
from tests.support import make_trace, store_review, store_trace

#: Never reached: each command fails before it makes a request.
URL = "http://model.invalid/v1"
COMMANDS = [
    "import LOOP",
    "import LOOP --dry-run",
    "import LOOP --attach",
    "import t.jsonl --db LOOP",
    "traces --db LOOP",
    "demo --db LOOP",
    "label LOOP",
    "label --critic LOOP",
    "find x --drop-index --db LOOP",
    "labels import LOOP",
    "taxonomy add LOOP",
    "taxonomy check LOOP",
    "taxonomy guide --html LOOP",
    "assign bob cy --out LOOP",
    "merge LOOP",
    "merge study.db --db LOOP",
    "stats --html LOOP",
    "stats --charts LOOP",
    "export LOOP --out data",
    "export step-critic --out LOOP",
    "export dump --out LOOP",
    "score LOOP",
    "critic LOOP",
    "check --db LOOP",
    "judge --model m --dry-run --prompt LOOP",
    f"record --upstream {URL} --critic LOOP -- true",
    f"record --upstream {URL} --critic LOOP.py:score -- true",
    "record --db LOOP -- true",
    f"pilot LOOP --upstream {URL} --critic always -- true",
]


@pytest.mark.parametrize("loop", ["a", "a/inside"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_loop_of_links_is_an_error(db, tmp_path, monkeypatch, capsys, command, loop):
    monkeypatch.chdir(tmp_path)
    store_review(db, store_trace(db), "ann", [(1, "1.3")])
    (tmp_path / "t.jsonl").write_text(json.dumps(to_native(make_trace("other"))))
    for name, target in (("a", "b"), ("b", "a"), ("a.py", "a")):
        (tmp_path / name).symlink_to(target)
    monkeypatch.setattr(sys, "argv", ["annotator", *command.replace("LOOP", loop).split()])
    with pytest.raises(SystemExit) as stop:
        main()
    assert stop.value.code in (1, 2)
    assert loop in capsys.readouterr().err.partition("error: ")[2]
    assert (tmp_path / "a").is_symlink()
