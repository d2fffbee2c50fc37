"""Run commands in a process with little memory and CPU time, which a runaway one would pass."""

import json
import os
import subprocess
import sys

_CAPPED = """
import contextlib, io, json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from annotate.cli import main
for arguments in json.load(sys.stdin):
    sys.argv[1:], code = arguments, 0
    with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.redirect_stdout(said):
        try:
            main()
        except SystemExit as end:
            code = end.code
    print(json.dumps([code, " ".join(said.getvalue().split())]), flush=True)
"""


def refusals(*commands):
    """What each command says as it fails. They share one process, as starting one takes seconds."""
    done = subprocess.run(
        [sys.executable, "-c", _CAPPED],
        input=json.dumps([[*map(str, command)] for command in commands]),
        env=os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    ends = [json.loads(line) for line in done.stdout.splitlines()]
    assert [code for code, _ in ends] == [1] * len(commands), ends
    return [said for _, said in ends]
