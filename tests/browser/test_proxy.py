"""The nginx configuration in the manual, on loopback with a self-signed certificate."""

import json
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.datasets import load_dataset
from annotate.studies.people.members import invite
from annotate.studies.people.sign_in import link_url
from tests.browser.card import Card
from tests.browser.harness import Server, free_port
from tests.browser.pages import settled
from tests.support import ROOT

pytestmark = pytest.mark.slow

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
CERTIFY = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out certificate.pem"  # noqa: E501


@contextmanager
def nginx(folder, port, servers):
    page = (ROOT / "docs/operations/deployment.md").read_text()
    site = re.search(r"```nginx\n(.*?)```", page, re.S)[1]
    for documented, here in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "$cookie_annotate": f"$cookie_annotate_{port}",
        ":8501;": f":{servers[0].port};",
        ":8502;": f":{servers[1].port};",
        "/etc/ssl/annotate": str(folder),
        "/var/log/nginx": str(folder),
    }.items():
        site = site.replace(documented, here)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    # As root, its workers would otherwise run as a user who cannot enter this folder.
    user = "user root;" if os.geteuid() == 0 else ""
    (folder / "nginx.conf").write_text(
        f"{user} daemon off; pid nginx.pid; events {{}} http {{ access_log off; {scratch}\n{site}}}"
    )
    subprocess.run(CERTIFY.split(), cwd=folder, check=True, capture_output=True)
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "main.log"]) as process:
        try:
            while not is_listening(port):
                assert process.poll() is None, "nginx did not start"
                time.sleep(0.05)
            yield
        finally:
            process.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.skipif(not (NGINX and shutil.which("openssl")), reason="needs nginx and openssl")
def test_a_study_runs_behind_nginx_and_no_link_is_logged(chromium, db, visit, tmp_path):
    port = free_port()
    base = f"https://127.0.0.1:{port}"
    # Past nginx's default limit of 1 MB.
    rows = [{"id": n, "prompt": f"Prompt {n}", "response": "word " * 4000} for n in range(60)]
    upload = {"name": "proxied.json", "mimeType": "text/plain", "buffer": json.dumps(rows).encode()}
    with ExitStack() as stack:
        servers = [
            stack.enter_context(Server(db, "--no-worker", "--base-url", base)) for _ in range(2)
        ]
        stack.enter_context(nginx(tmp_path, port, servers))

        page = visit(servers[0].owner_link, ignore_https_errors=True)
        with page.expect_websocket() as websocket:
            page.goto(f"{base}/import_file")
        assert websocket.value.url.startswith(f"wss://127.0.0.1:{port}/")
        page.locator("input[type=file]").set_input_files(upload)
        settled(page.get_by_role("button", name="Import 60 items")).click()
        expect(page.get_by_text("into proxied")).to_be_visible()

        study = open_study(db, COMMAND_LINE, "proxied")
        link = link_url(base, invite(study, "annotator-a"))
        card = Card(visit(link, ignore_https_errors=True)).start()
        (cookie,) = (c for c in card.page.context.cookies() if c["name"].startswith("annotate"))
        assert (cookie["secure"], cookie["httpOnly"]) == (True, True)
        card.answer("110").saved()
        servers[0].kill()
        card.answer("220").saved()
        servers[1].kill()
        assert card.page.goto(link).status == 502

    modes = load_dataset(study).ratings.query("question == 'mode'")
    assert sorted(modes["value"]) == ["A1", "A2"]
    logged = "".join(log.read_text() for log in tmp_path.glob("*.log"))
    assert "GET /signin 303" in logged
    assert "GET /signin 502" in logged
    for secret in (urlsplit(link).query, urlsplit(servers[0].owner_link).query, cookie["value"]):
        assert secret not in logged
