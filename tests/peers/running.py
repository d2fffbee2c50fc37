"""Run other projects' tools, in the environment that `./run install-peers` makes for them."""

import os
import subprocess
import sys
from pathlib import Path

ENVIRONMENT = Path(sys.prefix) / "peers"
PYTHON = ENVIRONMENT / "bin" / "python"


def pytest_collection_modifyitems(config, items):
    if not PYTHON.exists():
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("peers")])
        items[:] = [item for item in items if not item.get_closest_marker("peers")]


def run_peer(*arguments, folder, env=None, ok=True):
    """Run that environment's Python in `folder`: offline, with no key, and with caches there."""
    home = Path(folder) / ".peer-home"
    home.mkdir(exist_ok=True)
    settings = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "PYTHONUTF8": "1",
        "OMP_NUM_THREADS": "1",
        "HF_HUB_OFFLINE": "1",
        "HF_DATASETS_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "INSPECT_DISPLAY": "plain",
    }
    done = subprocess.run(
        [PYTHON, *map(str, arguments)],
        cwd=folder,
        env=settings | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done
