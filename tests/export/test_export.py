from pathlib import Path

import krippendorff
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.export import export_dataset
from annotator.export.recipe import bundled_recipes, load_recipe
from annotator.export.rows.prompts import Prompts
from annotator.model.errors import DataError
from annotator.model.reviews.review import Label, Note, RootCause
from annotator.model.traces.trace import Part, RecordedIntervention, Step
from annotator.store.database import Database
from tests.export.exporting import contents, documented_split, rows_in, task_in
from tests.support import make_trace, store_review, store_trace

RECIPE = load_recipe("step-critic")


def labels_in(out):
    return {row["step"]: row["label"] for row in rows_in(out)}


def fill(db, numbers=range(30)):
    for number in numbers:
        trace = store_trace(db, f"r{number}", 2, collection=f"c{number % 2}", task_id=f"t{number}")
        store_review(db, trace, "ann", [(1, "1.3")])


def edited_recipe(tmp_path, old, new, encoding="utf-8", newline="\n"):
    text = bundled_recipes()["step-critic"].read_text()
    assert old in text
    path = tmp_path / "mine.toml"
    path.write_text(text.replace(old, new), encoding=encoding, newline=newline)
    return path


def test_a_row_holds_the_task_and_the_steps_so_far(db, export, out):
    trace = store_trace(db, "r", ["plan", "{{ 7*7 }}\u2028", "later"], task="Add", task_id="t1")
    store_review(db, trace, "ann", [(1, "1.3"), (1, "2.5")])
    export()
    assert rows_in(out)[1] == {
        "trace": trace.id,
        "step": 1,
        "task_id": "t1",
        "text": "Task: Add\n\n[0] planner: plan\n[1] coder: {{ 7*7 }}\u2028",
        "label": 1,
        "modes": ["1.3", "2.5"],
        "quotes": [],
        "quote_steps": [],
        "causes": [],
        "shortened": False,
        "split": "train",
    }
    assert labels_in(out) == {0: 0, 1: 1, 2: 0}


def test_nothing_secret_reaches_a_text(db, export, out):
    warning = "SECRET: this action will probably fail"
    steps = [
        Step("a", [Part("text", "act")], intervention=RecordedIntervention("append", 0.9, warning, "SECRET")),
        Step("critic", [Part("text", warning)]),
        Step("user", [Part("text", f"Go on. {warning}")]),
        Step("a", [Part("text", "retry")], metadata={"reward": "SECRET"}, locator="SECRET"),
    ]
    trace = store_trace(db, "SECRET", steps, task="Do", task_id="SECRET", metadata={"answer": "SECRET"})
    store_review(db, trace, "ann", [Label("1.3", "mast@3", 0, note="SECRET"), Note(0, "SECRET")])
    assert export().json["left_out"]["steps"]["critic_feedback"] == 1
    assert rows_in(out)[-1]["text"] == "Task: Do\n\n[0] a: act\n[2] user: Go on. \n[3] a: retry"


def test_every_step_is_a_row_or_has_one_reason(db, export, out):
    trace = store_trace(db, "a", [Step("user", [Part("text", "hi")]), "tie", "bad", "fine", "unseen"])
    store_review(db, trace, "ann", [(1, "1.3"), (2, "1.3")], covered=((0, 3),))
    store_review(db, trace, "bob", [(2, "2.5")], covered=((0, 3),))
    store_review(db, trace, "cy", [(3, "1.1")], status="draft")
    store_review(db, trace, "di", status="skipped")
    store_review(db, trace, "judge", [(4, "1.1")], kind="model")
    store_review(db, store_trace(db, "b", 2), "ann", [(None, "1.3")])
    store_trace(db, "c", 7)
    summary = export().json
    assert [(row["step"], row["label"], row["modes"]) for row in rows_in(out)] == [(2, 1, []), (3, 0, [])]
    left_out = {unit: {k: n for k, n in counts.items() if n} for unit, counts in summary["left_out"].items()}
    assert left_out == {
        "reviews": {"drafts": 1, "skipped": 1, "by_models": 1},
        "steps": {"not_by_agent": 1, "ties": 1, "unreviewed": 1, "unknown": 2, "in_unreviewed_traces": 7},
    }
    card = (out / "README.md").read_text()
    for line in ("| tied | 1 |", "| bob | human |", "mast@3, silent@1", "| train | 1 | 2 | 1 | 1 |"):
        assert line in card
    assert "| judge |" not in card
    assert "test.jsonl" not in card


def test_the_card_gives_agreement_among_the_chosen(db, export, out):
    trace = store_trace(db, steps=6)
    store_review(db, trace, "ann", [(0, "1.3"), (1, "1.3")])
    store_review(db, trace, "bob", [(0, "1.3")])
    export()
    alpha = krippendorff.alpha([[1, 1, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0]], level_of_measurement="nominal")
    assert f"| 1.3 | {alpha:.2f} | none | 6 | 2 |" in (out / "README.md").read_text()
    export("--annotator", "ann")
    assert "Not measured" in (out / "README.md").read_text()


def test_adjudication_and_chosen_annotators(db, export, out):
    trace = store_trace(db, steps=2)
    store_review(db, trace, "ann", [(0, "1.3")])
    store_review(db, trace, "lead", role="adjudication", root_cause=RootCause(1))
    export()
    assert labels_in(out) == {0: 0, 1: 1}
    export("--annotator", "ann")
    assert labels_in(out) == {0: 1, 1: 0}


def test_models_fill_gaps_but_never_the_test_split(db, export, out):
    for split in ("train", "test"):
        trace = store_trace(db, split, 2, task_id=task_in(split))
        store_review(db, trace, "ann", covered=(), root_cause=RootCause(0))
        store_review(db, trace, "judge", [(0, "1.3"), (1, "1.3")], kind="model")
    summary = export("--include-models").json
    found = [(row["split"], row["step"], row["modes"]) for row in rows_in(out)]
    assert found == [("test", 0, []), ("train", 0, []), ("train", 1, ["1.3"])]
    assert summary["model_labelled"] == summary["left_out"]["steps"]["model_labelled_in_test"] == 1
    assert export("--annotator", "judge").json["annotators"] == {"judge": "model"}


def test_mode_and_minimum_step(db, export, out):
    store_review(db, store_trace(db), "ann", [(1, "1.3"), (2, "2.5")])
    export("--mode", "1.3", "--min-step", 1)
    assert labels_in(out) == {1: 1, 3: 0}


def test_splits_follow_the_documented_hash_whatever_the_filter(db, export, out):
    fill(db)
    assert list(export().json["splits"]) == ["train", "validation", "test"]
    for options, rows in (((), 60), (("--collection", "c1"), 30)):
        assert export(*options).json["rows"] == rows
        assert all(row["split"] == documented_split(row["task_id"]) for row in rows_in(out))


def test_an_unreviewed_trace_can_join_two_tasks(db, export):
    store_review(db, store_trace(db, "a", task="Book a table", task_id=task_in("train")), "ann")
    store_review(db, store_trace(db, "b", task="Hello", task_id=task_in("test")), "ann")
    assert len(export().json["splits"]) == 2
    store_trace(db, "c", task=" book A\ntable", task_id=task_in("test"), collection="other")
    assert [split["tasks"] for split in export("--collection", "main").json["splits"].values()] == [1]


def test_traces_without_a_task_are_grouped_by_their_opening(db, export):
    for name in "ab":
        store_review(db, store_trace(db, name, ["same", name], task=None, task_id=None), "ann")
    assert export().json["splits"]["train"]["tasks"] == 1


def test_train_is_filled_and_a_filter_does_not_change_how(db, export):
    for split in ("validation", "test"):
        store_review(db, store_trace(db, split, collection=split, task_id=task_in(split)), "ann")
    result = export()
    assert list(result.json["splits"]) == ["train", "test"]
    assert "moved there from validation" in result.err
    filtered = export("--collection", "test")
    assert list(filtered.json["splits"]) == ["test"]
    assert "no rows in train" in filtered.err


@given(st.lists(st.integers(0, 600), min_size=1, max_size=14), st.integers(1, 2500))
def test_shortening(lengths, limit):
    steps = ["x" * length for length in lengths]
    last = len(steps) - 1
    trace = make_trace(steps=steps, task="Do it")
    whole = Prompts(trace, RECIPE, 10**6).up_to(last).text
    text, shortened = Prompts(trace, RECIPE, limit).up_to(last)
    assert text.startswith("Task: Do it\n")
    assert text.endswith(whole.splitlines()[-1])
    assert shortened == ("[... " in text) == (len(whole) > limit and last > 0)
    assert shortened or text == whole
    assert len(text) <= max(limit, lengths[-1] + 70)


def test_a_long_step_is_kept_whole_and_reported(db, export, out):
    store_review(db, store_trace(db, steps=["a", "b" * 500], task="T"), "ann")
    summary = export("--max-chars", 100).json
    assert (summary["shortened"], summary["over_limit"]) == (1, 1)
    assert rows_in(out)[1]["text"] == "Task: T\n\n[... 1 earlier step left out ...]\n[1] coder: " + "b" * 500


def test_the_order_of_import_does_not_change_a_byte(db, tmp_path):
    fill(db, range(12))
    export_dataset(db, "step-critic", tmp_path / "one")
    with Database(tmp_path / "other.db", create=True) as other:
        fill(other, reversed(range(12)))
        export_dataset(other, "step-critic", tmp_path / "two")
    assert contents(tmp_path / "one") == contents(tmp_path / "two")


def test_nothing_to_export_says_what_to_do(db, export, out):
    assert "annotator import" in export(code=1).err
    trace = store_trace(db)
    store_review(db, trace, "ann", status="draft")
    store_review(db, trace, "judge", kind="model")
    error = export(code=1).err
    assert "1 review still in draft" in error
    assert "--include-models" in error
    assert not out.parent.exists()


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (("--annotator", "zed"), 1, "the study has: ann"),
        (("--collection", "zed"), 1, "the study has: c0"),
        (("--mode", "9.9"), 1, "unknown mode"),
        (("--format", "csv"), 2, "jsonl or parquet"),
        (("--baseline", "c0"), 2, "applies to interventions"),
        (("--min-step", -1), 2, "negative"),
        (("--max-chars", 0), 2, "at least 1"),
    ],
)
def test_wrong_options(db, export, options, code, message):
    fill(db, [0])
    assert message in export(*options, code=code).err


@pytest.mark.parametrize(("earlier", "name"), [(True, "notes"), (False, "README.md"), (False, "train.jsonl")])
def test_a_folder_with_other_files_is_left_alone(db, export, out, earlier, name):
    fill(db, [0])
    out.mkdir(parents=True)
    if earlier:
        export()
    (out / name).write_text("mine")
    before = contents(out)
    assert name in export(code=1).err
    assert contents(out) == before


def test_a_failure_keeps_the_earlier_export(db, export, out, tmp_path, monkeypatch):
    fill(db, [0])
    export()
    before = contents(out)
    failing = edited_recipe(tmp_path, "{{ step }}", "{{ step }}{{ 1 // (0 if history else 1) }}")
    assert "mine.toml: templates.text" in export(recipe=failing, code=1).err
    rename = Path.rename

    def full_disk(source, target):
        if source.name == "new":
            raise OSError(28, "No space left on device")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", full_disk)
    with pytest.raises(DataError, match="No space"):
        export_dataset(db, "step-critic", out, min_step=1)
    assert contents(out) == before
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_copied_recipe(db, export, out, tmp_path, encoding, newline):
    store_review(db, store_trace(db, steps=["go"], task="T"), "ann")
    export(recipe=edited_recipe(tmp_path, "Task: ", "Tâche : ", encoding, newline))
    assert rows_in(out)[0]["text"] == "Tâche : T\n\n[0] planner: go"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{{ step }}", "{{ success }}", "cannot use success"),
        ("{{ step }}", "{{ step.__class__ }}", "unsafe"),
        ("{{ step }}", "{{ step | random }}", "random"),
        ("{{ step }}", "{{ step", "templates.text, line 3"),
        ("max_chars =", "max_char =", "max_char: Extra"),
        ("[templates]", "[templates", "not valid TOML"),
    ],
)
def test_a_bad_recipe_names_the_fault(db, export, tmp_path, old, new, message):
    fill(db, [0])
    error = export(recipe=edited_recipe(tmp_path, old, new), code=1).err
    assert "mine.toml" in error
    assert message in error


def test_an_unknown_recipe_lists_the_bundled_ones(db, export):
    assert "step-critic" in export(recipe="nope", code=2).err


def test_names_stay_text_on_the_card_and_in_the_terminal(db, cli, out):
    store_review(db, store_trace(db), "<b>|\x1b[2J")
    assert "\x1b" not in cli("export", "step-critic", "--out", out).out
    assert r"| \<b\>\|␛\[2J | human |" in (out / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_datasets_does_not_serve_an_earlier_export(db, export, out, tmp_path, monkeypatch, format):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    datasets = pytest.importorskip("datasets")
    trace = store_trace(db, "a", 2, task_id=task_in("train"))
    for step, labels in ((0, [1, 0]), (1, [0, 1])):
        store_review(db, trace, "ann", [(step, "1.3")])
        export("--format", format)
        loaded = datasets.load_dataset(str(out), cache_dir=str(tmp_path / "cache"))
        assert list(loaded["train"]["label"]) == labels


def test_datasets_loads_the_folder(db, export, out, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    datasets = pytest.importorskip("datasets")
    # Modes that are empty throughout train defeat type inference, so this needs the card's features.
    store_review(db, store_trace(db, "a", ["lone \ud83d"], task_id=task_in("train")), "ann")
    store_review(db, store_trace(db, "b", 1, task_id=task_in("test")), "ann", [(0, "1.3")])
    export()
    loaded = datasets.load_dataset(str(out), cache_dir=str(tmp_path / "cache"))
    assert [{**row, "split": split} for split in sorted(loaded) for row in loaded[split]] == rows_in(out)
