"""Which steps may hold a text, and which hold a term: from the index as far as it reaches, then by a scan."""

import json
from collections.abc import Collection, Iterator

from annotator.model.matching import Pattern, Phrase
from annotator.model.terms import WORD, unspaced_terms
from annotator.store.file.study_file import StudyFile
from annotator.store.traces.finding.index import Index, dispensable, entry, key_at, open_index, place_of
from annotator.store.traces.finding.places import WHOLE, Place, steps_after, texts_after

# A piece of more words than this is common enough to be found by reading.
_MOST_WORDS = 500
_PAGE, _MOST_NARROWED = 500, 2_000


def _words_like(index: Index, piece: str, pattern: str) -> list[str]:
    having = "id IN (SELECT rowid FROM words_fts WHERE words_fts MATCH :piece) AND" * (len(piece) >= 3)
    sql = f"SELECT word FROM words WHERE {having} word GLOB :pattern LIMIT {_MOST_WORDS + 1}"
    return [word for (word,) in index.connection.execute(sql, {"piece": f'"{piece}"', "pattern": pattern})]


def _query(index: Index, text: str) -> str:
    """What a step needs to hold a folded text. Its first and last words may be parts of longer ones."""
    needed = [[term] for term in unspaced_terms(text)]
    for found in WORD.finditer(text):
        pattern = "*" * (found.start() == 0) + found[0] + "*" * (found.end() == len(text))
        words = _words_like(index, found[0], pattern) if "*" in pattern else [found[0]]
        if len(words) <= _MOST_WORDS:
            needed.append(words or [found[0]])
    return " AND ".join('("' + '" OR "'.join(words) + '")' for words in needed)


def _keys(index: Index, query: str, start: Place, limit: int) -> list[int]:
    # One array is several times quicker to fetch than as many rows.
    sql = """SELECT json_group_array(rowid) FROM
        (SELECT rowid FROM steps WHERE steps MATCH ? AND rowid >= ? AND rowid < ? ORDER BY rowid LIMIT ?)"""
    bounds = key_at(start), key_at((index.reach + 1, 0))
    return list(json.loads(index.connection.execute(sql, [query, *bounds, limit]).fetchone()[0]))


def candidates(db: StudyFile, sought: Phrase | Pattern) -> Iterator[Place]:
    """In order, every step that holds it, and some that do not."""
    last = (0, WHOLE)
    with dispensable(db), open_index(db) as index:
        if isinstance(sought, Phrase) and (query := _query(index, sought.folded)):
            while keys := _keys(index, query, (last[0], last[1] + 1), _PAGE):
                yield from map(place_of, keys)
                last = place_of(keys[-1])
            last = (index.reach + 1, WHOLE)
    yield from (place for place, text in texts_after(db, last) if sought.may_be_in(text))


def candidate_traces(db: StudyFile, sought: Phrase) -> tuple[int, list[int]]:
    """A position, and the only traces up to it whose steps may hold a text."""
    with dispensable(db), open_index(db) as index:
        query = _query(index, sought.folded)
        if query and len(keys := _keys(index, query, (0, 0), _MOST_NARROWED)) < _MOST_NARROWED:
            return index.reach, list({place_of(key)[0] for key in keys})
    return 0, []


def holders(db: StudyFile, wanted: Collection[str], limit: int) -> dict[str, list[int]]:
    """For each term, the keys of the first steps that hold it."""
    found, reach = {term: list[int]() for term in wanted}, 0
    with dispensable(db), open_index(db) as index:
        found, reach = {term: _keys(index, f'"{term}"', (0, 0), limit) for term in wanted}, index.reach
    for key, own in (entry(*each) for each in steps_after(db, reach)):
        for term in found.keys() & own:
            if len(found[term]) < limit:
                found[term].append(key)
    return found
