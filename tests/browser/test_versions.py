"""A researcher freezes a study, corrects it, and reads it as it was."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import Pages, settled
from tests.studies.test_review import add_study


@pytest.mark.slow
def test_a_version_is_frozen_compared_and_read_after_a_reload(server, visit, name):
    study = add_study(server.db, name)
    page = visit(server.link(study.opened, f"{name}-lead", "researcher"))
    pages = Pages(page).on("Studies").menu("Versions")
    pages.fill("Name of the version", "submitted").press("Freeze").says("Nothing has changed")
    (version,) = study.versions()["versions"]
    pages.press("Freeze").says("has a version 'submitted' already")
    study.withdraw("r0")
    page.reload()
    pages.says("1 item withdrawn or removed: 'r0'")
    pages.press("Show its results").on("Results")
    page.reload()
    pages.says(f"Version submitted, digest {version['digest']}")
    settled(pages.menu("Export").main.get_by_text("Release", exact=True)).click()
    pages.says("withdrawn or edited since: 'r0'")
    expect(pages.main.get_by_test_id("stDownloadButton")).to_have_count(0)
    settled(pages.main.get_by_text("Publish this version as it is")).click()
    expect(pages.main.get_by_test_id("stDownloadButton")).to_be_visible()
    pages.menu("Items").says("This is the frozen version")
    pages.press("Show it as it is now")
    expect(page.get_by_text("This is the frozen version")).to_have_count(0)
