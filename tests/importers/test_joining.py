"""Traces that lie in several files. All are synthetic."""

import gzip
import json
import zipfile

import pytest

from annotator.importers.items import Broken, Notice, TraceItem
from annotator.importers.pipeline import read_path, read_paths
from tests.importers.reading import read_saved, told, traces
from tests.importers.spans.otlp import ANSWER, ASKED, QUESTION, TRACE, agent, batch, chat, pairs, says, span
from tests.support import SAMPLES

ROOT, CALL = span(1, agent("clerk")), span(2, ASKED, 1)
TOLD = [("user", "message", QUESTION), ("clerk", "message", ANSWER)]


def saved(folder, **files):
    for name, value in files.items():
        (folder / f"{name}.json").write_text(json.dumps(value))
    return [folder / f"{name}.json" for name in files]


def by_path(paths):
    return [(path.stem, told(item.trace)) for path, items in read_paths(paths) for item in items]


def test_rotated_files_give_the_trace_of_one_file(tmp_path):
    whole = read_saved(tmp_path, [batch(CALL, ROOT)])
    (folder := tmp_path / "rotated").mkdir()
    saved(folder, a=batch(CALL), b=batch(CALL))
    with zipfile.ZipFile(folder / "c.zip", "w") as archive:
        archive.writestr("c.json", json.dumps(batch(ROOT)))
    [joined] = traces(folder)
    assert (joined.id, told(joined)) == (whole.id, TOLD)


def test_a_trace_split_over_paths_is_one_run(tmp_path):
    assert by_path(saved(tmp_path, a=batch(ROOT), b=batch(CALL))) == [("a", TOLD)]


def test_each_path_that_holds_a_whole_trace_has_a_run(tmp_path):
    paths = saved(tmp_path, a=batch(ROOT), b=batch(CALL, ROOT), c=batch(ROOT, CALL))
    assert by_path(paths) == [("b", TOLD), ("c", TOLD)]


def test_logs_join_their_spans_once(tmp_path):
    def log(name, body):
        place = {"traceId": TRACE, "spanId": CALL["spanId"]}
        return {**place, "eventName": name, "body": {"kvlistValue": {"values": pairs(body)}}}

    records = [log("gen_ai.user.message", {"content": QUESTION}), log("gen_ai.choice", {"content": ANSWER})]
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}
    saved(
        tmp_path, logs=logs, logs_again=logs, spans=batch(ROOT, span(2, {"gen_ai.operation.name": "chat"}, 1))
    )
    assert [told(trace) for trace in traces(tmp_path)] == [TOLD]


def test_files_that_give_the_same_ids_to_other_spans_stay_apart(tmp_path):
    saved(
        tmp_path, a=batch(CALL), b=batch(span(2, chat([says("user", QUESTION)], says("assistant", "Never."))))
    )
    items = list(read_path(tmp_path))
    assert [item.trace.steps[1].content for item in items if isinstance(item, TraceItem)] == [
        ANSWER,
        "Never.",
    ]
    assert all("not joined" in item.message for item in items if isinstance(item, Notice))
    assert len(items) == 4


def test_a_broken_span_holds_back_its_trace_in_every_file(tmp_path):
    saved(tmp_path, a=batch(CALL), b=batch(ROOT | {"startTimeUnixNano": "soon"}))
    [broken] = read_path(tmp_path)
    assert isinstance(broken, Broken)
    assert broken.path.endswith("b.json")


def test_a_file_that_is_cut_off_gives_no_part_of_a_trace(tmp_path):
    lines = "".join(json.dumps(batch(span(number, ASKED))) + "\n" for number in range(1, 9000))
    (tmp_path / "spans.jsonl.gz").write_bytes(gzip.compress(lines.encode())[:-100])
    assert [type(item) for item in read_path(tmp_path)] == [Broken]


@pytest.mark.parametrize("format", ["openai-agents", "langsmith"])
def test_the_rows_of_tracing_services_join(tmp_path, format):
    sample = next((SAMPLES / format).glob("*.jsonl"))
    lines = sample.read_text().splitlines(keepends=True)
    (tmp_path / "1.jsonl").write_text("".join(lines[:3]))
    (tmp_path / "2.jsonl").write_text("".join(lines[3:]))
    assert [trace.id for trace in traces(tmp_path)] == [trace.id for trace in traces(sample)]


def test_attributes_and_the_conversation_are_kept(tmp_path):
    root = span(1, agent("clerk") | {"metadata": {"task": "t7", "thread_id": "c1"}, "notes": "x" * 2000})
    call = span(2, ASKED | {"eval.result": "pass", "gen_ai.agent.name": "other", "llm.provider": "p"}, 1)
    trace = read_saved(tmp_path, [batch(call, root, resource={"arm": "baseline"})])
    assert trace.source_id == TRACE
    assert trace.metadata == {
        "attributes": {
            "arm": "baseline",
            **agent("clerk"),
            "metadata.task": "t7",
            "metadata.thread_id": "c1",
            "eval.result": "pass",
        },
        "conversation_id": "c1",
        "started": "2026-05-28T20:26:41+00:00",
    }


def test_a_broken_line_holds_back_the_traces_in_it(tmp_path):
    other = batch(span(2, ASKED, trace="cd" * 16))
    lines = [json.dumps(batch(CALL)), json.dumps(batch(ROOT))[:-9], json.dumps(other)]
    (tmp_path / "spans.jsonl").write_text("\n".join(lines))
    syntax, held, item = read_path(tmp_path)
    assert (syntax.line, held.line, item.trace.source_id) == (2, 2, "cd" * 16)
    assert TRACE in held.message


def download(answer="At noon.", start="2025-03-01T09:00:00Z", span_id="o1"):
    call = {"id": span_id, "traceId": "t1", "type": "GENERATION", "startTime": start}
    call |= {"input": [{"role": "user", "content": QUESTION}], "output": answer}
    return {"trace": {"id": "t1"}, "observations": [call]}


def service_run(answer="At noon.", start="2025-03-01T09:00:00Z"):
    run = {"id": "r1", "trace_id": "r1", "run_type": "llm", "name": "chat", "start_time": start}
    said = {"choices": [{"message": {"role": "assistant", "content": answer}}]}
    return run | {"inputs": {"messages": [{"role": "user", "content": QUESTION}]}, "outputs": said}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (download(), download("At six.")),
        (download(), download("At six.", span_id="o2")),
        (download()["observations"][0], download("At six.")["observations"][0]),
        (service_run(), service_run("At six.", "2025-03-02T09:00:00Z")),
    ],
)
def test_two_runs_that_a_service_gives_one_id_stay_apart(tmp_path, one, other):
    saved(tmp_path, a=one, b=other)
    items = list(read_path(tmp_path))
    answers = [item.trace.steps[-1].content for item in items if isinstance(item, TraceItem)]
    assert answers == ["At noon.", "At six."]
    assert any("were not joined" in item.message for item in items if isinstance(item, Notice))


@pytest.mark.parametrize("earlier", [download(), download(None), download(start="2025-03-01 09:00:00.400")])
def test_two_exports_of_one_run_are_one_trace(tmp_path, earlier):
    saved(tmp_path, a=earlier, b=download())
    [item] = read_path(tmp_path)
    assert item.trace.steps[-1].content == "At noon."
