"""What a page shows of a name is that name, character for character."""

import pytest
from playwright.sync_api import expect

from annotate.api import Workspace
from tests.browser.pages import Pages
from tests.studies.making import make_study

TEXT = (
    "judge@1a2b qwen3:8b http://127.0.0.1:9/v1 WWW.a.invalid a@b.invalid --flag a -> b <- c <-> d "
    "-- e >= f <= g ~= h :smile: :+1: :streamlit: :material/check: :material_check: :red[x] "
    "$5 or $10 __init__ <b> ![](a.png)"
)


@pytest.mark.slow
def test_text_on_a_page_holds_nothing_unseen_and_stays_text(server, visit, name):
    make_study(server.db, name=name)
    Workspace(server.db).study(name).configure(provenance=TEXT)
    pages = Pages(visit(server.owner_link)).on("Studies")
    shown = pages.main.get_by_test_id("stCaptionContainer").filter(has_text="qwen3").locator("p")
    assert shown.text_content() == TEXT
    expect(shown.locator("a, img, b, [role=img]")).to_have_count(0)
