import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.importers.files import limits
from annotator.importers.files.json_records import JsonRecord, json_records
from annotator.model.errors import DataError

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
objects = st.dictionaries(
    st.text(max_size=3), scalars | st.lists(scalars, max_size=3), min_size=1, max_size=3
)


def pieces(text, size):
    return (text[at : at + size] for at in range(0, len(text), size))


@given(st.lists(objects, max_size=6), st.integers(1, 40))
def test_every_layout_gives_the_same_records_wherever_the_text_is_cut(values, size):
    for text in (
        json.dumps(values),
        json.dumps(values, indent=1),
        "\n\n".join(map(json.dumps, values)),
        "\n".join(json.dumps(value, indent=1) for value in values),
    ):
        assert [record.value for record in json_records(pieces(text, size))] == values


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"a":1}\n{oops\n{"a":2}\n', ["JsonRecord 1", "Broken 2", "JsonRecord 3"]),
        ('{oops\n{"a":2}\n', ["Broken 1", "JsonRecord 2"]),
        ('{"a":1}\n{"a":', ["JsonRecord 1", "Notice 2"]),
        ("[1]\n[2]\n", ["JsonRecord 1", "JsonRecord 2"]),
        ('[\n {\n  "a": oops\n },\n {"a": 2}\n]', ["Broken 3", "JsonRecord 5"]),
        ('[{"a":1},', ["JsonRecord 1", "Broken 1"]),
        ('{"a":' * 5000, ["Broken 1"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_are_placed_and_stepped_over(text, expected):
    assert [f"{type(found).__name__} {found.line}" for found in json_records(pieces(text, 7))] == expected


def test_an_array_is_not_read_ahead():
    text = pieces(json.dumps([{"a": "x" * 100}] * 1000, indent=1), 500)
    assert isinstance(next(json_records(text)), JsonRecord)
    assert len(list(text)) > 200


@pytest.mark.parametrize("start", ["", "{}\n{}\n"])
def test_a_record_past_the_limit_is_refused(monkeypatch, start):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARACTERS", 100)
    with pytest.raises(DataError, match="limit"):
        list(json_records(pieces(start + '{\n\n"a":\n"' + "x" * 500 + '"}', 10)))
