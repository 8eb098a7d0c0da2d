"""An agent with one tool, on the standard library alone: agent.py [chat|responses|messages].

It succeeds if its last reply says "right". A task's `does` can make it misbehave.
"""

import json
import os
import subprocess
import sys
import time
from urllib.request import Request, urlopen

api = sys.argv[1] if len(sys.argv) > 1 else "chat"
task = json.loads(os.environ.get("ANNOTATOR_TASK", '{"task_id": "alone"}'))
does = task.get("does", "")
turns = [
    {"role": "user", "content": f"Do {task['task_id']}. {time.time() if does == 'date' else ''}".strip()}
]


def ask(url, body):
    headers = {"Content-Type": "application/json", "Authorization": "Bearer sk-test-0123456789"}
    with urlopen(Request(url, json.dumps(body | {"model": "m"}).encode(), headers)) as response:
        return json.load(response)


def step():
    """The reply's text, or None if it called the tool."""
    if api == "chat":
        reply = ask(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", {"messages": turns})["choices"][0][
            "message"
        ]
        turns.append(reply)
        for call in reply.get("tool_calls", ()):
            turns.append(
                {
                    "role": "tool",
                    "tool_call_id": call["id"],
                    "content": f"ran {call['function']['arguments']}",
                }
            )
        return reply["content"]
    if api == "responses":
        [item] = ask(f"{os.environ['OPENAI_BASE_URL']}/responses", {"input": turns})["output"]
        turns.append(item)
        if item["type"] == "message":
            return item["content"][0]["text"]
        turns.append(
            {"type": "function_call_output", "call_id": item["call_id"], "output": f"ran {item['arguments']}"}
        )
        return None
    [block] = ask(f"{os.environ['ANTHROPIC_BASE_URL']}/v1/messages", {"messages": turns})["content"]
    turns.append({"role": "assistant", "content": [block]})
    if block["type"] == "tool_use":
        result = {
            "type": "tool_result",
            "tool_use_id": block["id"],
            "content": f"ran {json.dumps(block['input'])}",
        }
        turns.append({"role": "user", "content": [result]})
    return block.get("text")


while (answer := step()) is None:
    if does == "crash":
        raise RuntimeError("the tool broke")
    if does == "hang" and not os.path.exists(task.get("unless", "")):  # noqa: PTH110
        child = subprocess.Popen(
            [sys.executable, "-c", "import time; time.sleep(120)"], start_new_session=True
        )
        with open(task["pids"], "a") as pids:  # noqa: PTH123
            print(os.getpid(), child.pid, file=pids)
        time.sleep(120)
print("Done." if does == "mute" else json.dumps({"success": "right" in answer, "task": task}))
