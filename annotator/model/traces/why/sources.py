"""Where each format keeps its grader's findings.

Only the keys named here and in `benchmarks` are read, so labels that a source keeps beside them never show.

So Inspect's edited scores, Langfuse's scores sent through the API, and LangSmith's feedback are left out: any
of them may be people's.
"""

import re
from collections.abc import Callable
from typing import Any

from annotator.model.traces.trace import Trace
from annotator.model.traces.why.answers import compare_answers, latest_first
from annotator.model.traces.why.benchmarks import cooperbench, tau2_bench, tau_bench
from annotator.model.traces.why.calls import OURS, compare_calls
from annotator.model.traces.why.checks import check, crashed, ended, failures_in, named_tests, score, stopped
from annotator.model.traces.why.conflicts import conflicts
from annotator.model.traces.why.explanation import Standing
from annotator.model.traces.why.values import Findings, at, ending_of, keyed, listed, words

Reader = Callable[[Trace], Findings]

_GRADES = {"C": "correct", "I": "incorrect", "P": "partly correct", "N": "no answer"}
_SWE_BENCH_TESTS = {"FAIL_TO_PASS": "To be fixed", "PASS_TO_PASS": "Passed before the change"}
_HARNESS_EXIT = re.compile("SCENARIO.PY EXITED.*")


def _answer(reference: str, given: str = "") -> Reader:
    """Each is paths in the metadata, of which the first that has a value is used."""

    def read(trace: Trace) -> Findings:
        expected, actual = (at(trace.metadata, *paths.split()) for paths in (reference, given))
        # An object here is something other than an answer, and may be a label.
        plain = not any(isinstance(one, dict | list) for one in listed(expected) or [expected])
        return compare_answers(trace, expected if plain else None, actual)

    return read


def _stop(path: str) -> Reader:
    return lambda trace: stopped(trace, at(trace.metadata, path))


def _error(path: str) -> Reader:
    return lambda trace: crashed(trace, at(trace.metadata, path))


def _expected_calls(trace: Trace, calls: Any, title: str) -> Findings:
    if any(at(call, "name") for call in listed(calls)) or calls == []:
        fault: Standing = "missed" if trace.success is False else "note"
        yield title, compare_calls(calls, trace.steps, changes=fault, others=fault, extras="note")


def _rollout(trace: Trace) -> Findings:
    calls = [one for one in listed(at(trace.metadata, "ground_truth")) if "arguments" in keyed(one)]
    yield from _expected_calls(trace, calls or None, OURS)


def _rewards(trace: Trace) -> Findings:
    """A reward of 0 or 1 says no more than the outcome does."""
    reward = at(trace.metadata, "reward")
    rewards = keyed(at(trace.metadata, "rewards")) or ({} if reward in (None, 0, 1) else {"reward": reward})
    yield (
        "Scores",
        [score(name, value, None) for name, value in rewards.items() if isinstance(value, int | float)],
    )


def _who_and_when(trace: Trace) -> Findings:
    for number, step in latest_first(trace.steps):
        if "termination condition" in words(step.metadata.get("role")):
            if (reason := step.content[:200].partition("\n")[0]).startswith("Max "):
                yield from ended(trace, reason, step=number)
            return


def _magentic_one(trace: Trace) -> Findings:
    if isinstance(epilogue := at(trace.metadata, "epilogue"), str) and (
        found := _HARNESS_EXIT.search(epilogue)
    ):
        yield from crashed(trace, found[0])


def _appworld(trace: Trace) -> Findings:
    for key, passed in (("failures", False), ("passes", True)):
        tests = listed(at(trace.metadata, f"evaluation.{key}"))
        yield "Tests", [check(passed, at(one, "requirement"), ending_of(at(one, "trace"))) for one in tests]


def _inspect(trace: Trace) -> Findings:
    # A score with a history has been edited by a person.
    scores = {
        name: one for name, one in keyed(at(trace.metadata, "scores")).items() if not at(one, "history")
    }
    if target := at(trace.metadata, "target"):
        yield from compare_answers(trace, target, at(next(iter(scores.values()), None), "answer"))
    for name, one in scores.items():
        value, explanation = words(at(one, "value")), at(one, "explanation")
        passed = {"C": True, "I": False, "N": False}.get(value)
        repeated = words(explanation).casefold() == words(at(one, "answer")).casefold()
        yield (
            "Scores",
            [score(name, _GRADES.get(value, value), None if repeated else ending_of(explanation), passed)],
        )
    if limit := at(trace.metadata, "limit"):
        yield from ended(trace, f"It reached the {words(at(limit, 'type'))} limit", at(limit, "limit"))


def _harbor(trace: Trace) -> Findings:
    tests, log = listed(at(trace.metadata, "verifier.tests")), at(trace.metadata, "verifier.output")
    for one in tests:
        status = words(at(one, "status"))
        passed = {"passed": True, "failed": False}.get(status)
        told = ending_of(at(one, "trace", "message", "status"), 300)
        yield "Tests", [check(passed, at(one, "name"), None if passed else told)]
    if log and not tests:
        yield "Tests", failures_in(log) or [check(None, "The end of the verifier's output", ending_of(log))]


def _openhands(trace: Trace) -> Findings:
    report = at(trace.metadata, "report", "test_result.report")
    for key, group in _SWE_BENCH_TESTS.items():
        tests = at(report, f"tests_status.{key}")
        yield "Tests", named_tests(group, at(tests, "failure"), at(tests, "success"))
    for key, text in (
        ("empty_generation", "The patch is empty"),
        ("failed_apply_patch", "The patch could not be applied"),
        ("error_eval", "The evaluation reported an error"),
        ("test_timeout", "The tests timed out"),
    ):
        if at(report, key) is True:
            yield "Tests", [check(False, text)]
    if opinion := at(trace.metadata, "result_explanation", "success_explanation"):
        told = {True: "Resolved", False: "Not resolved", None: "No verdict"}[trace.success]
        yield "The resolver's own opinion", [check(trace.success, told, opinion)]


def _langfuse(trace: Trace) -> Findings:
    """Scores sent through the API may be people's, so only an evaluator's are shown."""
    scores = [one for one in listed(at(trace.metadata, "scores")) if at(one, "source") == "EVAL"]
    yield (
        "Scores",
        [score(at(one, "name"), at(one, "string_value", "value"), at(one, "comment")) for one in scores],
    )


def grading(trace: Trace) -> Findings:
    """The native keys, which a trace of any format may have."""
    given = at(trace.metadata, "grading")

    def step(holder: Any, key: str) -> int | None:
        return number if type(number := at(holder, key)) is int and 0 <= number < len(trace.steps) else None

    if verdict := words(at(given, "verdict"), 200):
        yield verdict
    answers = at(given, "expected_answer"), at(given, "actual_answer")
    yield from compare_answers(trace, *answers, step(given, "answer_step"))
    yield from _expected_calls(trace, at(given, "expected_calls"), "Calls")
    checks = listed(at(given, "checks"))
    yield (
        "Checks",
        (check(at(one, "passed"), at(one, "name"), at(one, "message"), step(one, "step")) for one in checks),
    )
    if files := [words(file, 300) for file in listed(at(given, "conflicts"))[:100]]:
        yield "Merge", conflicts(trace.steps, files)
    if ending := words(at(given, "ending")) or ("It gave no answer" if trace.no_answer else ""):
        yield from ended(trace, ending)


_AG2 = _answer("other_data.answer", "other_data.given")
_MAGENTIC_ONE = (_answer("expected_answer", "final_answer"), _magentic_one)
#: For plain chats, mapped files and plug-ins, whose other keys mean nothing sure.
OTHERS = (_answer("expected_answer reference_answer", "extracted_answer"), _rewards)
READERS: dict[str | None, tuple[Reader, ...]] = {
    "ag2": (_AG2,),
    "agentprocessbench": (_answer("ground_truth.target ground_truth", "answer_text"),),
    "appworld": (_appworld,),
    "autogen-agentchat": (_stop("stop_reason"),),
    "claude-code": (_stop("result.subtype"),),
    "cooperbench": (cooperbench,),
    "harbor-atif": (_error("exception_info"), _harbor, _rewards),
    "inspect": (_error("error"), _inspect),
    "langfuse": (_langfuse,),
    # Its scores average people's feedback with evaluators', so they are left out.
    "langsmith": (_error("error"),),
    "magentic-one": _MAGENTIC_ONE,
    "mast-data": (_AG2, _appworld, *_MAGENTIC_ONE),
    "mini-swe-agent": (_stop("info.exit_status"),),
    "openai-responses": (*OTHERS, _rollout, _stop("response.incomplete_details.reason")),
    "openhands": (_error("error"), _openhands),
    "swe-agent": (_stop("info.exit_status"),),
    "tau-bench": (tau_bench,),
    "tau2-bench": (tau2_bench,),
    "trail": (_answer("ground_truth"),),
    "who-and-when": (_answer("ground_truth"), _who_and_when),
}
