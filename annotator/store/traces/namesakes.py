"""Finding traces that their source calls the same."""

from annotator.store.file.study_file import StudyFile

# Pairs come from groups, in this order of joins, because source_id has no index and a self-join is quadratic.
_NAMESAKES = """
    SELECT old.id, new.id, old.steps, new.steps, old.position, new.position
    FROM (SELECT json_group_array(position) AS members FROM live_traces WHERE {column} NOT NULL
          GROUP BY {column} HAVING count(*) > 1) alike
      CROSS JOIN json_each(alike.members) one CROSS JOIN traces old ON old.position = one.value
      CROSS JOIN json_each(alike.members) other CROSS JOIN traces new ON new.position = other.value
    WHERE EXISTS (SELECT 1 FROM reviews WHERE trace = old.id) AND new.position != old.position
      AND new.steps >= old.steps AND new.repeat IS old.repeat
      AND ifnull(new.source_id = old.source_id, 1) AND ifnull(new.task_id = old.task_id, 1)
      AND EXISTS (
        SELECT 1 FROM live_runs a CROSS JOIN live_runs b
        WHERE a.trace = old.id AND b.trace = new.id AND +a.collection = +b.collection)"""


def ids_by_source(db: StudyFile) -> dict[str, list[str]]:
    """The ids of the traces that have each source id."""
    found: dict[str, list[str]] = {}
    for source_id, trace in db.rows("SELECT source_id, id FROM live_traces WHERE source_id NOT NULL"):
        found.setdefault(source_id, []).append(trace)
    return found


def later_namesakes(db: StudyFile) -> dict[str, list[str]]:
    """For each reviewed trace, those of its collections with its name or source id that are no shorter.

    Both come longest first, then latest first.
    """
    pairs = " UNION ".join(_NAMESAKES.format(column=column) for column in ("name", "source_id"))
    found: dict[str, list[str]] = {}
    for old, new, *_ in db.rows(f"{pairs} ORDER BY 3 DESC, 5 DESC, 4 DESC, 6 DESC"):
        found.setdefault(old, []).append(new)
    return found
