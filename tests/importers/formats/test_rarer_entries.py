"""Entries that real logs have and the samples lack. All are synthetic."""

import json
import shutil

from annotator.importers.items import Notice
from annotator.importers.pipeline import read_path
from tests.importers.reading import read_saved, told, traces
from tests.support import SAMPLES


def claude(number, kind, content=None, **fields):
    message = {"message": {"role": kind, "content": content, "id": f"m{number}"}} if content else {}
    place = {"uuid": f"u{number}", "parentUuid": f"u{number - 1}" if number else None, "sessionId": "s"}
    return {"type": kind, **place, **message, **fields}


def test_claude_code_tells_the_harness_from_the_person(tmp_path):
    send = {"type": "tool_use", "id": "c", "name": "SendMessage", "input": {"to": "tester"}}
    records = [
        claude(0, "user", "Fix it."),
        claude(1, "user", "Rules", isMeta=True),
        claude(2, "user", "<system-reminder>Mind."),
        claude(3, "attachment", attachment={"type": "hook_additional_context", "content": ["a", "b"]}),
        claude(4, "attachment", attachment={"type": "todo"}),
        claude(5, "system", subtype="informational") | {"content": "Slow."},
        claude(6, "system", subtype="turn_duration"),
        claude(7, "progress"),
        claude(8, "assistant", [send]),
        claude(9, "user", "Again."),
        claude(10, "user", "No, stop.", parentUuid="u8"),
    ]
    trace = read_saved(tmp_path, records)
    assert told(trace) == [
        ("user", "message", "Fix it."),
        ("system", "system", "Rules"),
        ("system", "event", "<system-reminder>Mind."),
        ("system", "system", "a\nb"),
        ("system", "event", "Slow."),
        ("assistant", "tool_call", 'SendMessage({"to": "tester"})'),
        ("user", "message", "Again."),
        (
            "system",
            "event",
            'The conversation was rewound: the agent no longer sees "Again." or what followed.',
        ),
        ("user", "message", "No, stop."),
    ]
    assert trace.steps[5].to == ("tester",)


def test_codex_reasoning_events_and_tokens(tmp_path):
    def message(role, text):
        return "response_item", {"type": "message", "role": role, "content": [{"type": "text", "text": text}]}

    usage = {"input_tokens": 9, "output_tokens": 2}
    lines = [
        ("session_meta", {"id": "s"}),
        message("user", "Fix it."),
        ("response_item", {"type": "reasoning", "summary": [{"text": "Hm."}]}),
        (
            "event_msg",
            {"type": "token_count", "info": {"total_token_usage": usage, "last_token_usage": usage}},
        ),
        message("user", "<turn_aborted>"),
    ]
    trace = read_saved(tmp_path, [{"type": kind, "payload": payload} for kind, payload in lines])
    assert told(trace)[1:] == [("assistant", "thought", "Hm."), ("system", "event", "<turn_aborted>")]
    assert trace.steps[1].metadata.items() >= usage.items()


def test_an_agentchat_teams_state_and_its_bare_messages(tmp_path):
    said = [{"type": "TextMessage", "source": name, "content": f"I am {name}"} for name in ("user", "critic")]
    state = {"type": "TeamState", "agent_states": {"critic": {}, "manager": {"message_thread": said}}}
    for records in ([state], said):
        trace = read_saved(tmp_path, records)
        assert told(trace) == [("user", "message", "I am user"), ("critic", "message", "I am critic")]


def test_chatdevs_first_layout(tmp_path):
    said = ["[0] AI Assistant (Programmer): Done.", "Disk is low", "**[Software Info]**:\n\n3 files"]
    log = "".join(f"[2023-25-08 10:00:00 INFO] {text}\n" for text in [*said, "**[Update Codes]**\n\nmain.py"])
    trace = read_saved(tmp_path, log, "run.log")
    assert told(trace) == [
        ("Programmer", "message", "Done."),
        ("system", "event", "Disk is low"),
        ("system", "event", "**[Update Codes]**\n\nmain.py"),
    ]
    assert trace.metadata["software_info"] == "3 files"


def loguru(*entries):
    return "".join(
        f"2025-02-03 09:00:00.000 | {level:8} | {place}:1 - {text}\n" for level, place, text in entries
    )


def test_metagpt_credits_the_role_that_woke_and_leaves_out_idle_stretches(tmp_path):
    log = loguru(
        ("INFO", "metagpt.team:invest", "Investment: $3.0."),
        ("INFO", "metagpt.team:run", "Nobody acts."),
        ("INFO", "metagpt.team:invest", "Investment: $3.0."),
        ("DEBUG", "metagpt.roles.role:_observe", "Bob(Architect) observed: ['go']"),
        ("INFO", "metagpt.actions.design:run", "Design\nTwo classes."),
        ("DEBUG", "metagpt.actions.design:run", "Review it."),
        ("DEBUG", "metagpt.provider.llm:aask", "[{'role': 'user', 'content': 'Review it.'}]"),
    )
    assert told(read_saved(tmp_path, log, "run.log")) == [
        ("Bob(Architect)", "message", "Design\nTwo classes."),
        ("system", "system", "Review it."),
    ]
    [notice] = [item for item in read_path(tmp_path / "run.log") if isinstance(item, Notice)]
    assert "no role acts" in notice.message


def test_openmanus_logs_the_request_in_chinese(tmp_path):
    log = loguru(
        ("INFO", "app.flow.run:go", "执行代理: Add them."),
        ("INFO", "app.agent.toolcall:think", "✨ Manus's thoughts: I will."),
    )
    assert read_saved(tmp_path, log, "run.log").task == "Add them."


def test_openhands_shows_what_the_model_said_and_saw(tmp_path):
    call = {"id": "c", "function": {"name": "edit_file", "arguments": '{"p": 1}'}}
    logged = {"tool_call_id": "c", "model_response": {"choices": [{"message": {"tool_calls": [call]}}]}}
    extras = {"formatted_output_and_error": "Edited."}
    history = [
        {"id": 0, "source": "agent", "action": "edit", "args": {}, "tool_call_metadata": logged},
        {"id": 1, "source": "agent", "observation": "edit", "cause": 0, "content": "+x", "extras": extras},
        {"id": 2, "source": "agent", "observation": "run", "content": "", "message": "Command ran."},
    ]
    trace = read_saved(tmp_path, [{"issue": {"owner": "o", "repo": "r", "number": 7}, "history": history}])
    assert [step.content for step in trace.steps] == ['edit_file({"p": 1})', "Edited.", ""]
    assert (trace.task_id, trace.steps[1].metadata["diff"]) == ("o/r#7", "+x")


def test_swe_agent_keeps_the_command_beside_a_function_call(tmp_path):
    call = {"id": "c", "function": {"name": "open", "arguments": "{}"}}
    run = {
        "history": [{"role": "assistant", "content": "", "action": "open a.py", "tool_calls": [call]}],
        "trajectory": [{"action": "open a.py", "observation": "ok", "response": "", "thought": ""}],
    }
    step = read_saved(tmp_path, [run], "run.traj").steps[0]
    assert (step.content, step.metadata["command"]) == ("open({})", "open a.py")


def test_who_and_when_keeps_an_unknown_remark_on_a_role(tmp_path):
    history = [{"role": "Orchestrator (termination condition)", "content": "Stop."}]
    run = {"question": "Q", "history": history, "mistake_step": "0", "mistake_agent": "Orchestrator"}
    [step] = read_saved(tmp_path, [run]).steps
    assert (step.agent, step.metadata["role"]) == ("Orchestrator", history[0]["role"])


def test_a_response_does_not_repeat_its_requests_settings(tmp_path):
    answer = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Yo"}]}
    request, response = {"input": "Hi", "top_p": 1}, {"object": "response", "output": [answer], "top_p": 1}
    metadata = read_saved(tmp_path, [{"request": request, "response": response}]).metadata
    assert (metadata["request"], metadata["response"]) == ({"top_p": 1}, {"object": "response"})


def test_magentic_one_finds_token_counts_above_blank_lines(tmp_path):
    usage = "[Prompt tokens: 5, Completion tokens: 2]"
    said = {"user": "Go.", "MagenticOneOrchestrator": f"Plan.\n\n{usage}\n"}
    log = "".join(f"---------- {agent} ----------\n{text}\n" for agent, text in said.items())
    step = read_saved(tmp_path, log, "console_log.txt").steps[1]
    assert (step.content, step.metadata["input_tokens"]) == ("Plan.", 5)


def test_harbor_rewards_in_json_and_a_trajectory_alone(tmp_path):
    trial = shutil.copytree(SAMPLES / "harbor-atif" / "menu__1", tmp_path / "menu__1")
    (trial / "verifier" / "reward.txt").unlink()
    (trial / "verifier" / "reward.json").write_text('{"reward": 1}')
    (trial / "result.json").write_text('{"task_name": "menu", "trial_name": "menu__1"}')
    assert [trace.success for trace in traces(trial)] == [True]
    alone = json.loads((trial / "agent" / "summary.json").read_text())
    assert read_saved(tmp_path, [alone], "helper.json").name == "helper"


def test_langfuse_instructions_chains_and_an_agent_named_by_a_random_id(tmp_path):
    def observation(number, kind, **fields):
        start = f"2025-01-01T00:00:0{number}Z"
        return {"id": f"o{number}", "traceId": "t", "type": kind, "startTime": start, **fields}

    def reply(text):
        return {"role": "assistant", "content": text}

    rows = [
        observation(0, "AGENT", name="01234567-0123-0123-0123-0123456789ab"),
        observation(
            1, "GENERATION", input="Hi", output={"instructions": "Be brief.", "output": [reply("Yo")]}
        ),
        observation(2, "CHAIN", output={"messages": [reply("Bye")]}),
    ]
    trace = read_saved(tmp_path, rows[:1] + [row | {"parentObservationId": "o0"} for row in rows[1:]])
    said = [(step.agent, step.content) for step in trace.steps]
    assert said[:3] == [("system", "Be brief."), ("user", "Hi"), ("assistant", "Yo")]


def test_codex_finds_a_subagents_call_by_its_event(tmp_path):
    def rollout(*lines):
        return [{"type": kind, "payload": payload} for kind, payload in lines]

    def reply(text):
        return "response_item", {"type": "message", "role": "assistant", "content": text}

    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": "main"}}}
    read_saved(tmp_path, rollout(("session_meta", {"id": "h", "source": spawned}), reply("Done.")), "h.jsonl")
    call = {"type": "function_call", "name": "spawn_agent", "arguments": "{}", "call_id": "c"}
    ended = {"type": "collab_agent_spawn_end", "call_id": "c", "new_thread_id": "h"}
    main = rollout(("session_meta", {"id": "main"}), ("response_item", call), ("event_msg", ended))
    steps = read_saved(tmp_path, main, "main.jsonl").steps
    assert [(step.kind, step.parent) for step in steps] == [("handoff", None), ("message", 0)]


def test_trail_finds_the_benchmarks_item_in_an_inner_span(tmp_path):
    item = {"question": "How many?", "task_id": "q1", "true_answer": "12"}
    document = json.loads(next((SAMPLES / "trail" / "data").rglob("*.json")).read_text(encoding="utf-8"))
    for span in document["spans"]:
        span["logs"] = []
    document["spans"][0]["child_spans"][0]["logs"] = [{"body": {"function.arguments": {"example": item}}}]
    trace = read_saved(tmp_path, [document], "t1.json")
    assert (trace.task, trace.task_id, trace.metadata["ground_truth"]) == ("How many?", "q1", "12")


def test_inspect_before_spans_leaves_out_what_follows_the_scoring_step(tmp_path):
    def call(text):
        output = {"choices": [{"message": {"role": "assistant", "content": text}}]}
        return {"event": "model", "input": [{"role": "user", "content": f"Say {text}"}], "output": output}

    events = [call("four"), {"event": "step", "type": "scorer", "action": "begin"}, call("GRADE: C")]
    log = json.loads((SAMPLES / "inspect" / "crates.json").read_text(encoding="utf-8"))
    log["samples"] = [{"id": 1, "epoch": 1, "input": "Say four", "messages": [], "events": events}]
    assert [step.content for step in read_saved(tmp_path, [log], "log.json").steps] == ["Say four", "four"]


def test_mast_data_keeps_a_logs_own_id_apart_from_the_records(tmp_path):
    log = (SAMPLES / "metagpt" / "log.txt").read_text(encoding="utf-8")
    trace = read_saved(tmp_path, [{"mas_name": "MetaGPT", "trace_id": 3, "trace": log}])
    assert (trace.source_id, trace.metadata["run_id"]) == ("MetaGPT/3", "2025-02-03T09:00:00.000")
