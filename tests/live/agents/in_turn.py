"""Runs one agent after another in this process, since their libraries are slow to import.

Each line of input is JSON with a command and its environment. Each line of output has what that printed.
"""

import io
import json
import os
import runpy
import sys
from contextlib import redirect_stdout

for line in sys.stdin:
    sys.argv, environment = json.loads(line)
    os.environ |= environment
    with redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(sys.argv[0])
    print(json.dumps(printed.getvalue().splitlines()), flush=True)
