"""A pilot's file of tasks."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from annotator.importers.tables.mapping import as_identifier
from annotator.importers.tables.table import read_table
from annotator.model.errors import DataError

#: Linux takes no longer variable in the environment.
_LONGEST_ROW = 131_000


def read_tasks(path: Path, warn: Callable[[str], None]) -> dict[str, dict[str, Any]]:
    """Each row by its task id, with its keys and values as the file has them."""
    table = read_table(path, ("task_id",), warn)
    table.keeps_originals = True
    tasks: dict[str, dict[str, Any]] = {}
    lines: dict[str, int] = {}
    for row in table:
        if (task := as_identifier(row.cells.get("task_id"))) is None:
            table.faults.add(row.line, "the task_id is empty")
        elif lines.setdefault(task, row.line) != row.line:
            table.faults.add(row.line, f"the task {task!r} is on line {lines[task]} too")
        elif len(json.dumps(row.original)) > _LONGEST_ROW:
            table.faults.add(
                row.line, f"a row may have {_LONGEST_ROW:,} characters as JSON; put the rest in a file"
            )
        else:
            tasks[task] = {"task_id": task} | (row.original or {})
    table.faults.raise_if_any("run")
    if not tasks:
        raise DataError(f"{table.where}: there are no tasks in it")
    return tasks
