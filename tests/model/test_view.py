"""What a critic may see of a run."""

from dataclasses import replace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from annotator.model.critics.view import critic_view
from annotator.model.traces.trace import Part, RecordedIntervention, Step, Trace

SCRIPT = "You are Ana. Refuse any fee, and do not give your id until asked."
FEEDBACK = "Check the size of the party first."


def said(agent, text, kind="message", feedback=None, **fields):
    mark = feedback and RecordedIntervention("append", feedback=feedback)
    return Step(agent, [Part("text", text)], kind, intervention=mark, **fields)


def call(**fields):
    steps = [
        said("assistant", "How can I help?"),
        said("user", "My phone is offline."),
        said("assistant", "Is it in flight mode?"),
        said("user", "check_status()", "tool_call"),
        said("check_status", "Flight mode: on", "tool_result", to=("user",)),
        said("user", "It is."),
        said("assistant", "get_line()", "tool_call"),
        said("get_line", "Active", "tool_result"),
    ]
    return Trace(steps, **{"task": SCRIPT, "format": "tau2-bench", **fields})


def contents(view):
    return [step.content for step in view.steps]


@pytest.mark.parametrize("format", ["tau-bench", "tau2-bench", "agentprocessbench"])
def test_a_simulated_users_script_gives_way_to_the_first_request(format):
    view = critic_view(call(format=format))
    assert [view.task_at(step) for step in (0, 1, 6)] == ["", "My phone is offline.", "My phone is offline."]


def test_a_stated_task_that_the_user_says_is_kept():
    assert critic_view(call(task="phone is offline", format="agentprocessbench")).task == "phone is offline"


def test_an_agent_with_no_user_has_the_ticket():
    trace = Trace([said("assistant", "Done.")], task=SCRIPT, format="tau2-bench", system="llm_agent_solo")
    assert critic_view(trace).task_at(0) == ""
    trace.metadata["task"] = {"ticket": "A phone is offline."}
    assert critic_view(trace).task_at(0) == "A phone is offline."


def test_a_users_own_tools_are_hidden_and_the_agents_are_not():
    view = critic_view(call())
    assert view.hidden == {3: "private", 4: "private"}
    assert contents(view)[3:] == ["", "", "It is.", "get_line()", "Active"]
    assert view.actions == [0, 2, 6]


def test_private_keeps_the_users_side():
    view = critic_view(call(), private=True)
    assert (view.task_at(0), view.steps, view.hidden) == (SCRIPT, call().steps, {})


def test_a_verdict_is_cut_from_the_last_words_or_in_progress_its_line_from_any_action():
    trace = Trace([said("a", "One\nreward: 1"), said("a", "Two\nreward: 0"), said("system", "Evaluation")])
    assert contents(critic_view(trace)) == ["One\nreward: 1", "Two", ""]
    assert contents(critic_view(trace, in_progress=True)) == ["One", "Two", "Evaluation"]


def test_a_critics_own_message_is_no_action():
    steps = [said("a", "Four."), said("critic", FEEDBACK), said("a", "Two.", feedback=FEEDBACK)]
    view = critic_view(Trace(steps), in_progress=True)
    assert (view.actions, view.hidden) == ([0, 2], {1: "critic_feedback"})


TEXTS = ["", " ", "Go on.", "retry", FEEDBACK, f"Hm. {FEEDBACK}", "reward: 0", "Done.\nVerdict: failed"]
STEPS = st.builds(
    said,
    st.sampled_from(["assistant", "assistant", "judge", "user", "system"]),
    st.sampled_from([*TEXTS, "Done.\nreward: 1"]),
    st.sampled_from(["message", "message", "message", "tool_call", "tool_result"]),
    st.sampled_from([None, None, "retry", FEEDBACK]),
    to=st.sampled_from([(), ("user",)]),
)


def as_imported(steps, format):
    """A plain chat states no task, so its importer takes the first request, however late that comes."""
    request = next((step.content for step in steps if step.agent == "user" and step.content), None)
    return Trace(steps, task=request if format == "openai-chat" else SCRIPT, format=format)


def up_to(view, action):
    hidden = {number: why for number, why in view.hidden.items() if number <= action}
    return view.steps[: action + 1], hidden, view.task_at(action)


@settings(max_examples=400)
@given(
    st.lists(STEPS, max_size=8),
    st.sampled_from(["native", "openai-chat", "tau2-bench"]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
)
@example([said("user", "reward: 0"), said("a", ""), said("a", "Go on.")], "native", False, False, False)
def test_in_progress_nothing_depends_on_later_steps_or_the_outcome(steps, format, success, strict, private):
    options = {"in_progress": True, "strict": strict, "private": private}
    ended = replace(as_imported(steps, format), success=success, metadata={"reward": int(success)})
    whole = critic_view(ended, **options)
    for action in whole.actions:
        so_far = critic_view(as_imported(steps[: action + 1], format), **options)
        assert up_to(so_far, action) == up_to(whole, action)


def test_a_simulated_users_instructions_are_private():
    steps = [
        said("system", SCRIPT, "system", to=("user",)),
        said("system", "Sell.", "system"),
        said("a", "Hi."),
    ]
    assert contents(critic_view(Trace(steps))) == ["", "Sell.", "Hi."]
