"""Running the command line in a process of its own, as an agent's output and signals need."""

import json
import subprocess
import sys
import time
from pathlib import Path

ANNOTATOR = [sys.executable, "-m", "annotator"]
AGENT = [sys.executable, str(Path(__file__).with_name("agent.py"))]
FEEDBACK = "Think again, please."


def annotator(*arguments, code=0, **options):
    done = subprocess.run(
        [*ANNOTATOR, *map(str, arguments)], capture_output=True, text=True, timeout=100, **options
    )
    assert (done.returncode, "Traceback" in done.stderr) == (code, False), done.stderr
    return done


def three_calls(request):
    """It looks three things up and answers wrongly, unless it has been warned."""
    said = json.dumps(request)
    done, warned = said.count('"ran {'), FEEDBACK in said
    if done < 3:
        return "look", {"at": done, "careful": warned}
    return "The right answer." if warned or 'careful\\": true' in said else "A wrong answer."


def eventually(look, seconds=30):
    end = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < end
        time.sleep(0.1)
    return found
