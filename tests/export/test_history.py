"""What gives way when a row is too long."""

import re
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.export.recipe import load_recipe
from annotator.export.rows.prompts import Prompts
from annotator.model.templates import Template
from annotator.model.traces.trace import Part, Step
from tests.support import make_trace

RECIPE = load_recipe("step-critic")
LEDGER = "Facts: " + "f" * 300 + "\n\nPlan: " + "p" * 300


def system(text):
    return Step("system", [Part("text", text)], "system")


def row(steps, limit, task="T", recipe=RECIPE):
    return Prompts(make_trace(steps=steps, task=task), recipe, limit).up_to(len(steps) - 1).text


def test_repeats_go_before_the_oldest_step_and_the_labelled_step_is_whole():
    steps = ["Evidence", LEDGER, f"Again.\n{LEDGER}\nNext.", LEDGER]
    assert row(steps, 1400) == (
        f"Task: T\n\n[0] planner: Evidence\n[1] coder: {LEDGER}\n"
        f"[2] planner: Again.\n[... repeats step 1 ...]\nNext.\n[3] coder: {LEDGER}"
    )
    assert row(steps, 2000).count(LEDGER) == 3


def test_a_repeat_of_a_lost_step_is_written_out():
    assert row([LEDGER, "x" * 900, LEDGER, LEDGER, "End"], 780) == (
        f"Task: T\n\n[... 2 earlier steps left out ...]\n[2] planner: {LEDGER}\n"
        "[3] coder: [... repeats step 2 ...]\n[4] planner: End"
    )


def test_a_repeat_of_the_task_is_cut_only_if_the_recipe_shows_the_task():
    steps = [LEDGER, LEDGER, "End"]
    assert row(steps, 800, task=LEDGER).count("[... repeats the task ...]") == 2
    taskless = replace(RECIPE, text=Template("text", "{{ history }}{{ step }}", keep_trailing_newline=True))
    assert row(steps, 800, LEDGER, taskless).startswith(
        f"[0] planner: {LEDGER}\n[1] coder: [... repeats step 0"
    )


def test_a_system_step_gives_way_first_and_has_the_room_that_is_left():
    steps = ["e" * 200, system("Policy " + "p" * 6000), system("Time is short."), "End"]
    assert row(steps, 330) == (
        f"Task: T\n\n[0] planner: {'e' * 200}\n[1] system: [... instructions left out ...]\n"
        "[2] system: Time is short.\n[3] coder: End"
    )
    roomy = row(steps, 1000)
    assert len(roomy) == 1000
    assert re.search(r"e{200}\n\[1\] system: Policy p+ \[... rest of this step left out ...\]\n\[2\]", roomy)


def test_a_row_renders_only_what_it_keeps():
    rendered = []

    def step(**values):
        rendered.append(values["number"])
        return RECIPE.step(**values)

    prompts = Prompts(make_trace(steps=[LEDGER] * 10_000), replace(RECIPE, step=step), 4000)
    rendered.clear()
    text = prompts.up_to(9_000).text
    assert 60 < len(rendered) <= text.count("[... repeats step") + 1


LINES = st.sampled_from(["", "ok", *(letter * 70 * size for size, letter in enumerate("abcd", 1))])
TEXTS = st.lists(LINES, min_size=1, max_size=4).map("\n".join)


@settings(max_examples=300)
@given(st.lists(TEXTS | TEXTS.map(system), min_size=2, max_size=10), TEXTS, st.integers(1, 3000), st.data())
def test_it_fits_ignores_later_steps_and_every_marker_is_true(steps, task, limit, data):
    last = data.draw(st.integers(0, len(steps) - 1))
    trace = make_trace(steps=steps, task=task)
    text = Prompts(trace, RECIPE, limit).up_to(last).text
    assert text == row(steps[: last + 1], limit, task)
    assert len(text) <= max(limit, len(row(steps[: last + 1], 1, task)))
    _, *pieces = re.split(r"(?m)^\[(\d+)\] \w+: ", text)
    written = dict(zip(map(int, pieces[::2]), pieces[1::2], strict=True))
    assert list(written) == list(range(min(written), last + 1))
    whole = {number: shown for number, shown in written.items() if "left out" not in shown}
    for number, shown in whole.items():
        sources = [int(each) for each in re.findall(r"repeats step (\d+)", shown)]
        assert all(source < number and source in whole for source in sources)
        # No line is lost: it is in the step, or in what a marker names.
        named = [
            shown,
            task * ("repeats the task" in shown),
            *(trace.steps[each].content for each in sources),
        ]
        assert set(trace.steps[number].content.split()) <= set(" ".join(named).split())
