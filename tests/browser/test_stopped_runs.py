"""A run that paused is still on its page after a reload, with its own model, and goes on."""

import pytest
from playwright.sync_api import expect

from annotate.api import Workspace
from tests.browser.harness import Server
from tests.browser.pages import Pages, settled
from tests.live.scripted import ScriptedServer, obey
from tests.live.test_spending import long_reply
from tests.studies.making import make_study

pytestmark = pytest.mark.slow


def test_judges_shows_a_paused_run_after_a_reload_and_resumes_it(db, visit):
    make_study(db, 12)
    with ScriptedServer(lambda r: long_reply(r, obey(r))) as models, Server(db) as server:
        for name in ("another", "chosen"):
            prices = {"input_price": 0, "output_price": 10}
            Workspace(db).add_model(name, name, api_base=models.url, **prices)
        page = visit(server.owner_link)
        pages = Pages(page).idle().menu("Judges")
        settled(pages.main.get_by_role("combobox", name="Model")).click()
        page.get_by_role("option", name="chosen").click()
        pages.says("It pauses at").press("Run the judge").says("Paused at", 180)

        page.reload()
        pages.on("Judges").says("At this rate the whole run will cost about $0.60")
        expect(pages.main.get_by_role("combobox", name="Model")).to_have_value("chosen")
        pages.press("Resume").says("judged 12 items", 120)
    assert [request.body["model"] for request in models.requests] == ["chosen"] * 12
