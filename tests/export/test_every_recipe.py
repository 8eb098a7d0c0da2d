"""What holds for every training recipe."""

import json
import sys
import tracemalloc

import pytest

from annotator.export import dataset, export_dataset, writers
from annotator.export.recipe import bundled_recipes
from annotator.model.reviews.review import Intervention, Label, Note, RootCause
from annotator.model.traces.trace import Part, RecordedIntervention, Step
from annotator.store.database import Database
from tests.export.exporting import card_of, contents, documented_split, rows_in, task_in
from tests.support import store_review, store_trace

RECIPES = ["interventions", "outcome-critic", "preference", "sft", "step-critic", "stepwise", "unpaired"]
every_recipe = pytest.mark.parametrize("recipe", RECIPES)
WARNING = "SECRET: this action will probably fail"
TRAIN, TEST = task_in("train"), task_in("test")


def add(db, name, task_id, *, kind="human", mode="1.3", pad=0, collection="main", **fields):
    """A failed run from which every recipe gets rows for steps 1 and 3."""
    texts = [f"{name}-{number} " + "x" * pad for number in range(4)]
    steps = [Step("user" if n == 2 else "a", [Part("text", text)]) for n, text in enumerate(texts)]
    steps[2].parts.append(Part("text", WARNING))
    steps[3].parts.append(Part("text", "Ground truth: SECRET\nRUN.SH COMPLETE !#!#"))
    steps[1].intervention = steps[3].intervention = RecordedIntervention("append", 1, WARNING)
    fields = {"success": False, "metadata": {"answer": "SECRET"}, **fields}
    trace = store_trace(db, name, steps, collection, task_id=task_id, **fields)
    marks = [Note(1, "SECRET")]
    for step in (1, 3):
        marks += [Label(mode, "mast@3", step, note="SECRET"), Intervention(step, "append", "no-effect")]
    for number in range(3):
        store_review(db, trace, f"{kind}{number}", marks if number else (), kind=kind)
    return trace


def input_of(row):
    prompt = row.get("text") or row["prompt"]
    return prompt[0]["content"] if isinstance(prompt, list) else prompt + "".join(row.get("completions", ()))


def test_these_are_all_the_recipes(cli):
    assert sorted(bundled_recipes()) == RECIPES
    listed = {each["name"] for each in cli("export", "--list", "--json").json}
    assert listed == {*RECIPES, "who-and-when", "mast-data", "dump"}


@every_recipe
def test_nothing_leaks(db, export, out, recipe):
    add(db, "r", TRAIN)
    add(db, "stand-in", TRAIN, format="placeholder")
    summary = export(recipe=recipe).json
    assert summary["left_out"]["steps"]["placeholders"] == 4
    assert max(row["step"] for row in rows_in(out)) == 3
    for row in rows_in(out):
        assert "Task of r" in input_of(row)
        for secret in ("SECRET", "RUN.SH", "stand-in", f"r-{row['step'] + 1}"):
            assert secret not in input_of(row)


@every_recipe
def test_filters_and_splits(db, export, out, recipe):
    first = add(db, "a", TRAIN, collection="one")
    second = add(db, "b", TEST, mode="2.5", collection="two")
    add(db, "c", TEST, mode="2.5", collection="three")

    def traces(*options):
        export("--min-step", 1, *options, recipe=recipe)
        rows = rows_in(out)
        assert all(row["split"] == documented_split(row["task_id"]) for row in rows)
        assert min(min(row.get("steps", [row["step"]])) for row in rows) == 1
        return {row["trace"] for row in rows}

    assert len(traces()) == 3
    assert traces("--collection", "two") == {second.id}
    for spelling in ("1.3", "FM-1.3", "step repetition"):
        assert traces("--mode", spelling) == {first.id}


@every_recipe
def test_models_are_asked_for_and_never_in_test(db, export, out, recipe):
    add(db, "a", TRAIN, kind="model")
    add(db, "b", TEST, kind="model")
    # With a mode, even the recipes that need no labels depend on them.
    options = ("--mode", "1.3", "--min-step", 1)
    assert "--include-models" in export(*options, recipe=recipe, code=1).err
    summary = export(*options, "--include-models", recipe=recipe).json
    assert list(summary["splits"]) == ["train"]
    assert summary["model_labelled"] == summary["rows"]


@every_recipe
def test_only_the_chosen_annotators_count(db, export, recipe):
    add(db, "a", TRAIN)
    store_review(db, add(db, "b", TRAIN), "zed", [(1, "1.3")])
    chosen = [part for number in range(3) for part in ("--annotator", f"human{number}")]
    summary = export("--mode", "1.3", *chosen, recipe=recipe).json
    assert summary["annotators"].keys() - {"human0"} == {"human1", "human2"}
    assert summary["left_out"]["reviews"]["by_others"] == 1


@every_recipe
def test_shortening(db, export, out, recipe):
    add(db, "r", TRAIN, pad=900)
    summary = export("--max-chars", 2400, recipe=recipe).json
    last = rows_in(out)[-1]
    assert last["shortened"]
    assert "Task of r" in input_of(last)
    assert "left out" in input_of(last)
    assert "r-3 " + "x" * 900 in json.dumps(last)
    assert summary["longest"] <= 2400


@every_recipe
@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_datasets_loads_it_and_the_bytes_repeat(db, tmp_path, monkeypatch, recipe, format):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    datasets = pytest.importorskip("datasets")
    runs = [("a", TRAIN), ("b", TRAIN), ("c", TEST)]
    with Database(tmp_path / "other.db", create=True) as other:
        for study, order, folder in ((db, runs, "one"), (other, runs[::-1], "two")):
            for run in order:
                add(study, *run)
            export_dataset(study, recipe, tmp_path / folder, format=format, license="mit")
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    assert 'license: "mit"' in card_of(tmp_path / "one")
    loaded = datasets.load_dataset(str(tmp_path / "one"), cache_dir=str(tmp_path / "cache"))
    export_dataset(db, recipe, tmp_path / "two")
    found = [{**row, "split": split} for split in sorted(loaded) for row in loaded[split]]
    assert found == rows_in(tmp_path / "two")


@every_recipe
def test_a_printed_recipe_can_be_edited(db, cli, export, out, tmp_path, recipe):
    add(db, "r", TRAIN)
    mine = tmp_path / "mine.toml"
    mine.write_text(cli("export", recipe, "--print-recipe").out.replace("Task: ", "Goal: "))
    export(recipe=mine)
    assert all("Goal: Task of r" in input_of(row) for row in rows_in(out))


def test_memory_does_not_follow_the_study(db, tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "_AGREEMENT_TRACES", 3)
    monkeypatch.setattr("annotator.queries.reviews._BATCH", 3)

    def peaks(numbers):
        for number in numbers:
            add(db, f"r{number}", TRAIN, pad=20_000)
        export_dataset(db, "sft", tmp_path / "data")
        for recipe in RECIPES:
            tracemalloc.start()
            export_dataset(db, recipe, tmp_path / "data")
            yield tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()

    small, large = list(peaks(range(4))), list(peaks(range(4, 20)))
    # The added traces hold 1.3 million characters.
    assert all(after - before < 300_000 for before, after in zip(small, large, strict=True))
    assert "the 3 traces with the lowest ids, of 20" in card_of(tmp_path / "data")


def test_parquet_is_written_in_row_groups(db, export, out, monkeypatch):
    parquet = pytest.importorskip("pyarrow.parquet")
    monkeypatch.setattr(writers, "GROUP_ROWS", 2)
    add(db, "r", TRAIN)
    export("--format", "parquet")
    written = parquet.read_metadata(out / "train.parquet")
    assert (written.num_rows, written.num_row_groups) == (3, 2)


def test_parquet_without_pyarrow(db, export, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert "mast-annotator[parquet]" in export("--format", "parquet", code=2).err
    assert not out.exists()


@pytest.mark.parametrize(
    "option", ["--mode", "--min-step", "--max-chars", "--baseline", "--format", "--license"]
)
def test_interchange_refuses_training_options(db, export, option):
    assert option in export(option, 0, recipe="dump", code=2).err


def test_any_export_is_replaced_but_a_dump_only_by_a_dump(db, export, out):
    store_review(db, store_trace(db, success=False), "ann", [(1, "1.3")], root_cause=RootCause(1))
    for recipe in ("who-and-when", "mast-data", "sft", "dump", "dump"):
        export(recipe=recipe)
    assert "only another dump" in export(recipe="sft", code=1).err
    assert sorted(contents(out)) == ["README.md", "dump.jsonl"]


def test_a_recipe_and_a_folder_are_needed(cli):
    assert "--list" in cli("export", code=2).err
    assert "--out" in cli("export", "sft", code=2).err
