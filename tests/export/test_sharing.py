"""Warnings of keys and addresses, `--redact` and `--where`."""

import json
import re

import pytest

from annotator.export.recipe import bundled_recipes, bundled_text
from annotator.model.reviews.review import Intervention, Label, Quote, RootCause
from annotator.model.traces.trace import Part, Step
from tests.export.exporting import card_of, contents, rows_in, task_in
from tests.keys import key, noise, private_key
from tests.support import store_review, store_trace

KEY, MAIL = key(), "some_one@example.com"
LAYOUTS = [*bundled_recipes(), "who-and-when", "mast-data"]


def counts(by_kind):
    return {kind: number for kind, number in by_kind.items() if number}


def written(out):
    return "\n".join(f"{name}\n{data.decode()}" for name, data in contents(out).items())


def add(db, name, split="train", **fields):
    call = Step("a", [Part("tool_call", json.dumps({"env": f"x\n{KEY}"}), "run")], "tool_call")
    fields = {"task": f"{name}: write to {MAIL}", "task_id": task_in(split), "success": False, **fields}
    trace = store_trace(db, name, ["hello", call, "done"], **fields)
    label = Label("1.3", "mast@3", 1, note=f"leaks {KEY}")
    marks = [label, Intervention(1, "append", "no-effect"), Quote.cut(label.key, 1, call, 0, 22, 40)]
    for who in ("ann", "bob"):
        store_review(db, trace, who, marks, root_cause=RootCause(1, note=f"tell {MAIL}"))
    store_review(db, trace, "cy")
    return trace


@pytest.mark.parametrize("recipe", [*LAYOUTS, "dump"])
def test_every_export_warns_without_the_value(db, export, out, recipe):
    trace = add(db, "one")
    result = export(recipe=recipe)
    found = result.json["sensitive"]
    assert counts(found["found"]) == {"key": 1, "email": 1}
    assert (found["trace"], found["step"], found["redacted"]) == (trace.id, 1, None)
    assert f"1 key, 1 e-mail address (one is in trace {trace.id}, step 1)" in result.err
    assert KEY in written(out)
    assert not any(secret in result.out + result.err + card_of(out) for secret in (KEY, MAIL))


@pytest.mark.parametrize("recipe", LAYOUTS)
def test_redacting(db, export, out, recipe):
    add(db, "one")
    add(db, f"by {MAIL}", "test", collection=f"of {MAIL}")
    stored = db.path.read_bytes()
    before = export(recipe=recipe).json
    after = export("--redact", recipe=recipe).json
    text, first = written(out), contents(out)
    assert not any(part in text for part in (KEY[12:24], "example"))
    assert set(re.findall(r"\[[A-Z]+-\d+\]", text)) == {"[KEY-1]", "[EMAIL-1]"}
    assert counts(after["sensitive"]["found"]) == {}
    assert "Redacted: 1 key, 1 e-mail address. Not caught: names" in card_of(out)
    for same in ("splits", "modes", "left_out", "traces"):
        assert after.get(same) == before.get(same)
    export("--redact", recipe=recipe)
    assert contents(out) == first
    assert db.path.read_bytes() == stored


def test_a_quote_of_part_of_a_key_is_kept_as_its_stand_in(db, export, out):
    add(db, "one")
    export("--redact")
    assert [row["quotes"] for row in rows_in(out)] == [[], ["[KEY-1]"], []]


def test_only_what_is_written_counts(db, export):
    steps = ["hello", Step("user", [Part("text", KEY)])]
    store_review(db, store_trace(db, "r", steps, metadata={"owner": MAIL}), "ann")
    assert counts(export().json["sensitive"]["found"]) == {}
    assert counts(export("--redact").json["sensitive"]["redacted"]) == {}


def test_no_cut_leaves_a_part_of_a_secret(db, export, out):
    store_review(db, store_trace(db, "r", [private_key() + f" {KEY} and" * 40, "done"]), "ann")
    for limit in range(200, 420, 31):
        export("--redact", "--max-chars", limit)
        assert rows_in(out)[1]["shortened"]
        assert not re.search("sk-p|BEGIN", written(out))


def test_a_token_is_replaced_in_traces_that_do_not_give_it_away(db, export, out):
    for name in "abcd":
        store_review(db, store_trace(db, name, ["Bearer " * (name == "c") + noise(24)]), "ann")
    export("--redact")
    assert written(out).count("[TOKEN-1]") == 4


@pytest.mark.parametrize("recipe", ["step-critic", "mast-data"])
def test_an_address_on_the_card(db, export, out, recipe):
    store_review(db, store_trace(db), MAIL, [(1, "1.3")])
    assert "1 e-mail address (one is outside the traces)" in export(recipe=recipe).err
    export("--redact", recipe=recipe)
    assert "some" not in card_of(out).replace("someone", "")
    assert "[EMAIL-1]" in card_of(out)


def test_a_key_in_the_name_of_a_file(db, export, out):
    store_review(
        db, store_trace(db, KEY, ["a"], task="t", task_id="t", success=False), "ann", root_cause=RootCause(0)
    )
    assert "outside its steps" in export(recipe="who-and-when").err
    export("--redact", recipe="who-and-when")
    assert KEY[-20:] not in written(out)


def test_what_redaction_leaves_is_still_warned_of(db, export, tmp_path):
    store_review(db, store_trace(db), "ann")
    recipe = tmp_path / "own.toml"
    recipe.write_text(bundled_text("step-critic").replace("{{ content }}", "{{ content }} " + MAIL))
    assert "look in the recipe" in export("--redact", recipe=recipe).err


@pytest.mark.parametrize(
    ("option", "why"), [("--redact", "cannot be redacted"), ("--where=outcome=failure", "whole study")]
)
def test_a_dump_is_whole(db, export, out, option, why):
    add(db, "one")
    assert why in export(option, recipe="dump", code=2).err
    assert not out.exists()


def test_a_handout_warns_of_its_own_traces(db, cli, tmp_path):
    trace = store_trace(db, "one", ["hello", KEY])
    store_trace(db, "two")
    result = cli("assign", "ann", "bob", "--overlap", 0, "--out", tmp_path / "handouts", "--json")
    for person, queue in result.json["queues"].items():
        assert result.json["sensitive"][person]["found"]["key"] == (trace.id in queue)
    assert result.err.count(f"seems to hold 1 key (one is in trace {trace.id}, step 1); redacting") == 1
    assert KEY not in result.out + result.err


@pytest.mark.parametrize("recipe", LAYOUTS)
def test_where(db, export, out, recipe):
    kept, other = add(db, "one", system="x"), add(db, "two", "test", system="y")
    export("--where", "system!=y", recipe=recipe)
    assert kept.id in written(out)
    assert other.id not in written(out)
    assert "where system!=y" in card_of(out).replace("\\", "")
    assert "no trace meets" in export("--where", "system=z", recipe=recipe, code=1).err
