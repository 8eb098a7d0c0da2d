import json
from functools import partial

import pytest

from annotator.export.interchange import INTERCHANGE
from annotator.model.errors import DataError
from annotator.model.reviews.review import Label, RootCause
from annotator.store.database import Database
from annotator.store.reviews.reviews import load_reviews
from annotator.store.traces.traces import load_trace
from annotator.workflows.importing.ingest import import_paths
from tests.export.exporting import contents, interchange
from tests.support import store_review, store_trace

CODES = [f"{group}.{mode}" for group, modes in ((1, 5), (2, 6), (3, 3)) for mode in range(1, modes + 1)]


def documents(folder):
    return [json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))]


def blame(db, name, steps, **fields):
    trace = store_trace(db, name, **{"success": False, **fields})
    for number, step in enumerate(steps):
        cause = None if step is None else RootCause(step, note=f"reason {number}")
        store_review(db, trace, f"ann{number}", root_cause=cause)
    return trace


def test_who_and_when_writes_failed_runs_with_a_majority(db, tmp_path):
    blame(db, "kept", [1, 3, 1])
    blame(db, "tied", [1, 2])
    blame(db, "clean", [None])
    blame(db, "won", [1], success=True)
    blame(db, "open", [1], success=None)
    blame(db, "stand-in", [0], format="placeholder")
    store_review(db, blame(db, "judged", []), "judge", kind="model", root_cause=RootCause(2))
    summary = interchange("who-and-when", db, tmp_path / "out")
    reasons = ["placeholders", "unreviewed", "no_root_cause", "ties", "succeeded", "outcome_unknown"]
    assert summary["left_out"]["traces"] == dict.fromkeys(reasons, 1)
    [record] = documents(tmp_path / "out")
    assert record.pop("history")[1] == {"content": "kept says thing 1", "role": "assistant", "name": "coder"}
    assert record == {
        "is_correct": False,
        "question": "Task of kept",
        "question_ID": "task-kept",
        "ground_truth": None,
        "mistake_agent": "coder",
        "mistake_step": "1",
        "mistake_reason": "reason 0\nreason 2",
    }
    summary = interchange("who-and-when", db, tmp_path / "models", include_models=True)
    assert (summary["traces"], summary["model_labelled"], len(summary["warnings"])) == (2, 1, 1)


def test_who_and_when_names_are_safe_and_it_imports_again(db, tmp_path):
    names = ["../../up", "Run", "run", "CON", ".", "日本", "x" * 400]
    for number, name in enumerate(names):
        blame(db, name, [number % 4])
    interchange("who-and-when", db, tmp_path / "out")
    assert len({path.name.casefold() for path in (tmp_path / "out").glob("[!.]*.json")}) == len(names)
    with Database(tmp_path / "again.db", create=True) as again:
        summary = import_paths(again, [tmp_path / "out"])
        found = {load_trace(again, one.trace).task_id: one.root_cause.step for one in load_reviews(again)}
    assert (summary.added, summary.failed) == (len(names), [])
    assert found == {f"task-{name}": number % 4 for number, name in enumerate(names)}


def test_the_published_root_causes_come_back(db, corpus, tmp_path):
    def causes(records):
        return sorted((one["question_ID"], one["mistake_step"], len(one["history"])) for one in records)

    import_paths(db, [corpus / "who_and_when"])
    interchange("who-and-when", db, tmp_path / "out")
    published = [json.loads(path.read_bytes()) for path in (corpus / "who_and_when").rglob("*.json")]
    assert causes(documents(tmp_path / "out")) == causes(published)


def test_mast_data_keeps_unknown_apart_from_absent(db, tmp_path):
    trace = store_trace(db, "a", steps=["Go.", "Gone."], system="team")
    store_review(db, trace, "ann1", [(1, "3.2"), (0, "1.1")], unsure=("2.2",))
    store_review(db, trace, "ann2", [Label("3.2", "mast@3")], unsure=("2.2",))
    store_review(db, store_trace(db, "b"), "ann1", whole_trace=False)
    store_review(db, store_trace(db, "c", format="placeholder"), "ann1")
    summary = interchange("mast-data", db, tmp_path / "out")
    assert summary["left_out"]["traces"] == {"placeholders": 1, "unreviewed": 0, "no_verdict": 1}
    [[record]] = documents(tmp_path / "out")
    assert record == {
        "mas_name": "team",
        "llm_name": None,
        "benchmark_name": None,
        "trace_id": 0,
        "trace": {
            "key": "main",
            "index": 0,
            "trajectory": "Task: Task of a\n\n[0] planner: Go.\n\n[1] coder: Gone.",
        },
        "mast_annotation": dict.fromkeys(CODES, 0) | {"1.1": None, "2.2": None, "3.2": 1},
        "study_trace": trace.id,
    }
    assert "3.2 and 3.3 have the meaning of version 3" in (tmp_path / "out" / "README.md").read_text()
    assert import_paths(tmp_path / "again.db", [tmp_path / "out"]).formats == {"mast-data": 1}


@pytest.mark.parametrize("name", ["who-and-when", "mast-data"])
def test_filters_and_an_empty_export(db, tmp_path, name):
    blame(db, "a", [1, 1], collection="first")
    blame(db, "b", [2], collection="second")
    store_trace(db, "c", collection="third")
    write = partial(interchange, name)
    assert write(db, tmp_path / "1", collection="second")["traces"] == 1
    assert write(db, tmp_path / "2", annotators=["ann1"])["annotators"] == {"ann1": "human"}
    with pytest.raises(DataError, match="1 trace with no completed review"):
        write(db, tmp_path / "3", collection="third")
    assert not (tmp_path / "3").exists()


@pytest.mark.parametrize("name", INTERCHANGE)
def test_exporting_again_replaces_the_folder(db, cli, tmp_path, name):
    first = blame(db, "first", [1])
    cli("export", name, "--out", tmp_path / "again")
    before = contents(tmp_path / "again")
    store_review(db, first, "ann0", status="skipped")
    blame(db, "second", [2])
    for folder in ("again", "fresh"):
        cli("export", name, "--out", tmp_path / folder)
    assert before != contents(tmp_path / "again") == contents(tmp_path / "fresh")


@pytest.mark.parametrize("name", ["who-and-when", "mast-data"])
def test_the_summary_is_in_words(db, cli, tmp_path, name):
    store_review(db, blame(db, "kept", [1]), "late", status="draft")
    blame(db, "unseen", [])
    assert cli("export", name, "--out", tmp_path / "out").out.splitlines() == [
        f"Wrote 1 trace and a card to {tmp_path / 'out'}",
        "Labels by: ann0 (human)",
        "Left out:",
        "  1 trace with no completed review that counts",
        "  1 review still in draft",
        "No key or address was found. Not caught: names, postal addresses, phone numbers, images, and"
        " unknown, encoded or split keys.",
    ]
