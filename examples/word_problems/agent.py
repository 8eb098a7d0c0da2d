"""Solves a word problem in two turns: the model writes a sum, a calculator works it out, the model answers.

It needs only an OpenAI-compatible server, and no tool calling, which the smallest models lack.
Usage: agent.py MODEL
"""

import ast
import json
import operator
import os
import re
import sys
from urllib.request import ProxyHandler, Request, build_opener

OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
INSTRUCTIONS = "Write the sum that solves the problem. When the calculator has worked it out, answer."
EXAMPLES = [
    ("A bag has 9 nuts. Al eats 4. How many are left?", "9 - 4", 5),
    ("There are 3 jars with 7 eggs in each. How many eggs are there?", "3 * 7", 21),
]


def work_out(node):
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
            return OPERATORS[type(sign)](work_out(left), work_out(right))
    raise ValueError("not arithmetic")


def calculator(text):
    try:
        written = re.search(r"[\d(][\d ()+*/-]*", text)
        return f"{work_out(ast.parse(written[0] if written else '', mode='eval').body):g}"
    except (SyntaxError, ValueError, ZeroDivisionError):
        return "error"


def ask(messages):
    body = {"model": sys.argv[1], "messages": messages, "temperature": 0.7, "max_tokens": 24}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    key = os.environ.get("OPENAI_API_KEY", "none")
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
    # The pilot's server is on this machine, so no proxy applies.
    with build_opener(ProxyHandler({})).open(Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)["choices"][0]["message"]["content"] or ""


task = json.loads(os.environ["ANNOTATOR_TASK"])
shown = "".join(
    f"\n\nProblem: {problem}\nSum: {written}\nCalculator: {result}\nAnswer: {result}"
    for problem, written, result in EXAMPLES
)
messages = [
    {"role": "system", "content": INSTRUCTIONS + shown},
    {"role": "user", "content": f"Problem: {task['problem']}\nWrite only the sum."},
]
written = ask(messages)
messages += [
    {"role": "assistant", "content": written},
    {"role": "user", "content": f"Calculator: {calculator(written)}\nWrite only the answer."},
]
answer = ask(messages)
print(json.dumps({"success": re.findall(r"-?\d+(?:\.\d+)?", answer)[-1:] == [str(task["answer"])]}))
