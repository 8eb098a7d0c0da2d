"""What the agents share. Each takes its variant as arguments, and prints every use of its tool."""

import json

INSTRUCTIONS = "You are the clerk of a harbour."
QUESTION = "When is the last ferry?"
SCHEMA = {"type": "object", "properties": {"pier": {"type": "string"}}, "required": ["pier"]}


def timetable(pier: str) -> str:
    """The last ferry from a pier."""
    print("ran", pier)
    return f"From {pier} at 21:40."


def finish(answer):
    print(json.dumps({"success": "south" in answer}))
