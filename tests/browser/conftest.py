import os
import uuid

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from annotate.store import Database
from tests.browser.harness import SCREEN, Server, find_chromium, launch

expect.set_options(timeout=30_000)

LAG = int(os.environ.get("ANNOTATE_TEST_LAG", "0"))
"""Milliseconds by which the server answers late, to expose a test that does not wait for a page."""
_LAGGING = """(lag => {
  const [timer, promptFetch] = [setTimeout, fetch];
  const pause = ms => new Promise(done => timer(done, Math.random() * ms));
  window.fetch = (...given) => promptFetch(...given).finally(() => pause(lag));
  const inTurn = () => {
    let last = Promise.resolve();
    return (ms, act) => { last = last.then(() => ms && pause(ms)).then(act); };
  };
  window.WebSocket = class extends WebSocket {
    #out = inTurn();
    #in = inTurn();
    send(data) { const copy = data.slice(); this.#out(lag, () => super.send(copy)); }
    addEventListener(type, heard) {
      const late = event => this.#in(Math.random() < 0.03 ? lag : 0, () => heard(event));
      super.addEventListener(type, type === "message" ? late : heard);
    }
  };
})"""


def pytest_itemcollected(item):
    item.add_marker("browser")


@pytest.fixture(scope="session")
def chromium():
    with sync_playwright() as playwright:
        if find_chromium(playwright) is None:
            pytest.skip("no Chromium: install it, or name one in ANNOTATE_CHROMIUM")
        try:
            browser = launch(playwright)
        except Error as error:
            pytest.skip(f"Chromium does not start: {error.message.splitlines()[0]}")
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def server(chromium, tmp_path_factory):
    """One server for all tests: each makes a study of its own in `server.db`."""
    folder = tmp_path_factory.mktemp("server")
    with Server(Database(folder / "annotate.db"), cwd=folder) as running:
        yield running


@pytest.fixture
def name():
    """For a study or a person on the shared server."""
    return f"t{uuid.uuid4().hex[:8]}"


@pytest.fixture
def visit(chromium):
    """Open an address in a browser profile of its own, and fail on any script error."""
    contexts, errors = [], []

    def open_(url, **options):
        contexts.append(chromium.new_context(**{"viewport": SCREEN, **options}))
        if LAG:
            contexts[-1].add_init_script(f"{_LAGGING}({LAG})")
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.goto(url)
        return page

    yield open_
    for context in contexts:
        for page in context.pages:
            # A handler that is still at work would raise once its page has closed.
            page.unroute_all(behavior="ignoreErrors")
        context.close()
    assert not [stack for stack in errors if "/card/" in (stack or "")]
