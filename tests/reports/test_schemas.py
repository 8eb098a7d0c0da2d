import json
import random

import pytest

from annotator.model.reviews.review import Intervention, Label, RootCause
from annotator.model.traces.trace import Part, RecordedIntervention, Step
from annotator.reports.registry import REPORTS
from annotator.store.traces.traces import load_trace
from scripts.report_schemas import FOLDER, schema_text
from tests.support import adjudicate, store_review, store_trace

COMMANDS = {
    "status": ["status"],
    "guide": ["taxonomy guide"],
    "agree": ["agree", "agree --include-models --within 3"],
    "disagreements": ["adjudicate --list"],
    "practice": ["agree --round drill"],
    "stats": ["stats"],
    "corrected": ["stats --judge bot", "stats --judge bot --assume-random"],
    "compare": ["compare solo coop --by system", "compare solo coop again"],
    "what-if": ["compare --failure-rate 0.5 --recovery-rate 0.2 --disruption-rate 0.1"],
    "reliability": ["reliability solo"],
    "train": ["train --out critic.json", "train --out critic.json --target outcome"],
    "critic": ["critic scores.jsonl", "critic scores.jsonl --recovery-rate 0.5 --disruption-rate 0.1"],
}


def test_the_schemas_are_fresh():
    written = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}
    fresh = {f"{name}.schema.json": schema_text(name) for name in REPORTS}
    assert written == fresh, "run python scripts/report_schemas.py"


def label(db, chance, trace):
    for round in ("pilot", "main"):
        for name in ("ann", "bob", "cy", "bot"):
            marks = [
                Label(chance.choice(["1.3", "2.2"]), "mast@3", 1, severity=chance.choice(["low", "high"])),
                Intervention(2, "append", chance.choice(["recovered", "disrupted"])),
            ]
            kind, cause = "model" if name == "bot" else "human", RootCause(chance.randrange(3))
            store_review(db, trace, name, marks, kind=kind, round=round, root_cause=cause)


@pytest.fixture
def study(db, tmp_path, monkeypatch):
    """Synthetic, with something for every part of every report."""
    monkeypatch.chdir(tmp_path)
    chance, scores = random.Random(0), []
    with db.write():
        for arm, repeats in {"solo": 3, "coop": 1, "again": 1}.items():
            for task in range(12):
                for repeat in range(repeats):
                    name = f"{arm}-{task}-{repeat}"
                    retry = Step("coder", [Part("text", name)], intervention=RecordedIntervention("append"))
                    run = {"task_id": f"t{task}", "repeat": repeat, "success": chance.random() < 0.5}
                    facts = {"no_answer": False, "system": "xy"[task % 2], "metadata": {"setting": arm}}
                    trace = store_trace(db, name, ["a", "b", retry], arm, **run, **facts)
                    scores.append(json.dumps({"trace": trace.id, "step": 1, "score": chance.random()}))
                    if not repeat and arm != "again":
                        label(db, chance, labelled := trace)
        store_trace(db, "lone", collection="solo", success=True)
    adjudicate(db, "lead", labelled, "ann")
    (tmp_path / "scores.jsonl").write_text("\n".join(scores))


def closed(schema):
    """A published schema lets JSON gain keys. Here, every key must be in it."""
    if not isinstance(schema, dict):
        return schema
    strict = {"additionalProperties": False} if "properties" in schema else {}
    return {key: closed(value) for key, value in schema.items()} | strict


# These two need a live agent.
@pytest.mark.parametrize("name", sorted(REPORTS.keys() - {"pilot", "proposals"}))
def test_what_is_printed_fits_its_schema(study, db, cli, name):
    jsonschema = pytest.importorskip("jsonschema")
    schema = closed(json.loads((FOLDER / f"{name}.schema.json").read_text(encoding="utf-8")))
    if name == "practice":
        drawn = cli("assign", "new", "--practice", "--round", "drill", "--json").json["queues"]["new"]
        store_review(db, load_trace(db, drawn[0]), "new", [(1, "1.3")], round="drill")
    for command in COMMANDS[name]:
        printed = cli(*command.split(), "--json").json
        jsonschema.validate(printed, schema)
        first = printed[0] if isinstance(printed, list) else printed
        first.popitem()
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(printed, schema)
