"""Splits that are too small to evaluate on, or that share a task in other words."""

import random

import pytest

from annotator.export.near_duplicates import NearDuplicates
from tests.export.exporting import card_of, documented_split, rows_in
from tests.support import make_trace, store_trace

REFUND = "Cancel my flight from Oslo to Rome on 12 May and refund the fare to the card that I paid with."


def ids(split):
    return [f"t{n}" for n in range(300) if documented_split(f"t{n}") == split]


def prose(seed, words=12):
    draw = random.Random(seed)
    return " ".join("".join(draw.choices("abcdefgh", k=6)) for _ in range(words))


def fill(db, **outcomes):
    """For each split, a letter for each task: it (f)ails or (s)ucceeds. Each is run twice."""
    for split, letters in {"train": "fs", **outcomes}.items():
        for task, letter in zip(ids(split), letters, strict=False):
            for repeat in (0, 1):
                store_trace(db, f"{task}-{repeat}", task=prose(task), task_id=task, success=letter == "s")


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ({}, "there is no validation split and there is no test split;"),
        ({"test": "fsf"}, "there is no validation split and test has 3 tasks;"),
        ({"validation": "fs" * 5, "test": "fs" * 4 + "ss"}, "test has 10 tasks (4 with the label 1);"),
        ({"validation": "f" * 6, "test": "fs" * 5}, "validation has 6 tasks (0 with the label 0);"),
    ],
)
def test_small_splits_get_one_warning(db, export, out, outcomes, expected):
    fill(db, **outcomes)
    result = export(recipe="outcome-critic")
    [warning] = result.json["warnings"]
    assert warning.startswith(expected)
    assert "`annotator train`, which cross-validates" in warning
    assert expected in result.err
    assert expected in card_of(out)


def test_five_tasks_with_each_label_are_enough(db, export):
    fill(db, validation="fs" * 5, test="fs" * 5)
    assert export(recipe="outcome-critic").json["warnings"] == []


def test_near_duplicates_are_named_and_stay_in_their_splits(db, export, out):
    fill(db)
    train, test = ids("train")[5], ids("test")[0]
    store_trace(db, "a", task=REFUND, task_id=train, success=False)
    store_trace(db, "b", task=REFUND.replace("Cancel", "Please cancel"), task_id=test, success=False)
    warning = export(recipe="outcome-critic").json["warnings"][-1]
    assert warning.startswith("1 task in validation or test may have a near duplicate")
    assert warning.endswith(f"{test} (test) and {train} (train)")
    assert "near duplicate" in card_of(out)
    assert all(row["split"] == documented_split(row["task_id"]) for row in rows_in(out))


def flagged(train, test):
    found = NearDuplicates()
    for split, texts in (("train", train), ("test", test)):
        for number, text in enumerate(texts):
            found.add(make_trace(task=text, task_id=str(number), steps=[""]), split)
    return {int(own): int(other) for (_, own), (_, other) in found.pairs().items()}


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        (REFUND, REFUND.replace("12", "3"), True),
        (REFUND, REFUND.replace("Rome", "Lima").upper(), True),
        (REFUND, "Book a flight from Oslo to Rome on 12 May with two bags, in economy if you can.", False),
        (
            "请取消我从北京到上海的航班并退款到原来的银行卡",
            "请取消我从北京到广州的航班并退款到原来的银行卡",
            True,
        ),
        (f"{prose(0, 300)} {prose(1, 30)}", f"{prose(0, 300)} {prose(2, 30)}", False),
        ("?", "!", False),
        (None, None, False),
    ],
    ids=["number", "word", "topic", "chinese", "template", "no words", "no text"],
)
def test_two_tasks(one, other, alike):
    assert flagged([one], [other]) == ({0: 0} if alike else {})


def test_alike_tasks_in_one_split_do_no_harm():
    assert flagged([REFUND, f"{REFUND} Thanks."], [prose(1)]) == {}


@pytest.mark.parametrize("tasks", [3, 8, 50, 2500])
def test_a_shared_template_hides_no_duplicate_and_makes_none(tasks):
    template = f"{prose('before', 60)} {{}} {prose('after', 60)}"
    train = [template.format(prose(number)) for number in range(tasks)]
    test = [template.format(prose("new")), template.format(f"Kindly {prose(tasks - 1)}")]
    assert flagged(train, test) == {1: tasks - 1}


def test_a_template_with_only_numbers_changed_is_flagged_however_often_it_is_used():
    sums = [f"What is {number} times 7?" for number in range(100)]
    assert flagged(sums[:97], sums[97:]).keys() == {0, 1, 2}
