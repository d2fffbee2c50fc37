"""A real server and a real Chromium, for tests, benchmarks and screenshots."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from annotate.studies.people.members import invite
from annotate.studies.people.sign_in import link_url

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
ADDRESS_BAR_POPUPS = "WebUIOmniboxPopup,WebUIOmniboxAimPopup"
"""Chromium loads these as pages in each new window, though a headless one never shows them."""
SCREEN = {"width": 1366, "height": 768}


def find_chromium(playwright):
    names = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
    candidates = (
        os.environ.get("ANNOTATE_CHROMIUM"),
        *map(shutil.which, names),
        playwright.chromium.executable_path,
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    )
    return next((path for path in candidates if path and Path(path).exists()), None)


def launch(playwright):
    def start(*flags):
        path = find_chromium(playwright)
        return playwright.chromium.launch(executable_path=path, args=[*QUIET, *flags])

    # Only the last --disable-features counts, so ours must repeat Playwright's own.
    with start() as usual:
        command = usual.new_browser_cdp_session().send("SystemInfo.getInfo")["commandLine"]
    disabled = [*re.findall(r"--disable-features=(\S+)", command), ADDRESS_BAR_POPUPS]
    return start(f"--disable-features={','.join(disabled)}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    """`annotate serve` in a process of its own. `owner_link` signs in as the researcher."""

    def __init__(self, db, *options, command="serve", **popen):
        self.db, self.port = db, free_port()
        self._arguments = [command, "--no-browser", "--port", str(self.port), *options]
        self._popen = popen
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "annotate", *self._arguments, "--db", self.db.location],
            stdout=subprocess.PIPE,
            text=True,
            **self._popen,
        )
        self.owner_link = self.process.stdout.readline().strip()
        assert urlsplit(self.owner_link).query, "the server did not start"

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def link(self, study, name, role=None):
        return link_url(self.url, invite(study, name, role))

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
