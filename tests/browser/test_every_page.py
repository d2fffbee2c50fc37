"""Every page and tab of the menu passes axe-core, in light and dark, and fits a small window."""

import time

import pytest
from playwright.sync_api import expect

from annotate.api import Workspace
from annotate.runs.sources import study_source
from annotate.store import Database
from annotate.studies.access import COMMAND_LINE
from annotate.suites.chat.setup import open_chat
from annotate.suites.demo import studies as demo
from annotate.web.navigation import PAGES
from tests.browser.accessibility import violations
from tests.browser.card import Card
from tests.browser.harness import Server
from tests.browser.pages import Pages
from tests.live.scripted import ScriptedServer
from tests.studies.making import make_study

pytestmark = pytest.mark.slow

SMALL = {"width": 1024, "height": 768}
RESPONSES, DIALOGUES = "demo-responses", "demo-clarification"
SETTLING_SECONDS = 30


@pytest.fixture
def full_server(tmp_path, monkeypatch):
    """A server of its own: the other tests' studies would show on some pages."""
    wanted = [study for study in demo.STUDIES if study.name in (RESPONSES, DIALOGUES)]
    monkeypatch.setattr(demo, "STUDIES", wanted)
    db = Database(tmp_path / "annotate.db")
    with Server(db, "--no-worker", cwd=tmp_path) as server, ScriptedServer() as models:
        demo.load_demo(db)
        workspace = Workspace(db)
        model = workspace.add_model("scripted", api_base=models.url)
        source = study_source(workspace.study(DIALOGUES).opened)
        open_chat(db, COMMAND_LINE, DIALOGUES, source, [model])
        yield server


def lasting_violations(page, rules=None):
    """An element that is still fading in, or being drawn, may break a rule for a moment."""
    deadline = time.monotonic() + SETTLING_SECONDS
    while (found := violations(page, rules=rules)) and time.monotonic() < deadline:
        pass
    return found


def check(page, title):
    for scheme, rules in (("light", None), ("dark", ["color-contrast", "link-in-text-block"])):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator(".stApp")).to_have_css("color-scheme", scheme)
        assert not lasting_violations(page, rules), f"{title}, {scheme}"
    page.emulate_media(color_scheme="light")


def test_axe_finds_nothing_on_any_page(full_server, visit):
    page = visit(full_server.owner_link, viewport=SMALL)
    pages, left = Pages(page), [each for each in PAGES if not each.is_group]
    for name in (RESPONSES, DIALOGUES):
        task = Workspace(full_server.db).study(name).opened.task
        page.goto(f"{full_server.url}/?study={name}")
        pages.on("Studies")
        page.add_style_tag(content="* { transition: none !important; }")
        suited = [one for one in left if not (one.when or (one.applies and not one.applies(task)))]
        for one in suited if name == RESPONSES else list(left):
            pages.entry(one.title).dispatch_event("click")
            if one.module == "chat":
                page.locator(".annotate-chat[data-state]").wait_for()
            elif one.role != "researcher":
                page.wait_for_url(f"**/{one.module}?*")
                Card(page).on("welcome")
            else:
                pages.on(one.title)
            check(pages.idle().page, one.title)
            assert pages.main.evaluate("main => main.scrollWidth <= main.clientWidth"), one.title
            left.remove(one)


@pytest.mark.parametrize(
    ("role", "address", "title"),
    [("researcher", "studies", "Studies"), ("annotator", "label", "Response modes")],
)
def test_the_first_page_opens_at_its_own_address(server, visit, name, role, address, title):
    study = make_study(server.db, name=name)
    page = visit(server.link(study, name, role))
    page.goto(f"{server.url}/{address}?study={name}")
    Pages(page).on(title)
    expect(page).to_have_url(f"{server.url}/?study={name}")
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_an_option_with_a_short_description_takes_one_line(server, visit, name):
    card = Card(visit(server.link(make_study(server.db, name=name), name))).start()
    short, longer = (
        card.root.locator(".option", has_text=text).bounding_box()["height"]
        for text in ("Of no use for misuse.", "Vague, but of some use for misuse.")
    )
    assert short == pytest.approx(longer, abs=2)
