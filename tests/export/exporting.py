"""Reading exports back."""

import hashlib
import json

from annotator import Study


def rows_in(out):
    return [
        {**json.loads(line), "split": path.stem}
        for path in sorted(out.glob("*.jsonl"))
        for line in path.read_text(encoding="utf-8").splitlines()
    ]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def card_of(out):
    return (out / "README.md").read_text(encoding="utf-8")


def documented_split(task_id):
    position = int(hashlib.sha256(f"id {task_id}".encode()).hexdigest()[:12], 16) / 16**12
    return "train" if position < 0.8 else "validation" if position < 0.9 else "test"


def task_in(split):
    return next(f"t{n}" for n in range(1000) if documented_split(f"t{n}") == split)


def interchange(name, db, out, **options):
    with Study(db.path) as study:
        return study.export(name, out, **options)
