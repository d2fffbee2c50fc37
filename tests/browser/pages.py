"""Move through the researcher's pages as a person does."""

from playwright.sync_api import expect

from annotate.web.navigation import PAGES

_BY_TITLE = {page.title: page for page in PAGES}
_STILL = """async () => {
  const frame = () => new Promise(requestAnimationFrame);
  const isMoving = ({ playState, effect }) =>
    playState === "running" && effect.getComputedTiming().endTime <= 1000;
  await frame();
  do await frame(); while (document.getAnimations().some(isMoving));
}"""


def settled(control):
    """Wait until a control of Streamlit's stays where it is.

    While a page is redrawn, the element that was found can turn into another control. While a
    section unfolds, it can move away between the press of the mouse and its release.
    """
    control.first.wait_for()
    Pages(control.page).idle().page.evaluate(_STILL)
    return control


class Pages:
    def __init__(self, page):
        self.page = page
        self.main = page.get_by_test_id("stMain")

    def on(self, title):
        """Wait until the page or tab of that title has been computed and drawn in full."""
        page = _BY_TITLE.get(title)
        if page and (page.under or page.tab):
            expect(self.main.locator(".st-key-open-tab p")).to_have_text(page.tab or title)
        else:
            self.page.get_by_role("heading", name=title, level=1).wait_for()
        return self.idle()

    def idle(self):
        self.page.wait_for_selector("[data-test-script-state=notRunning]")
        self.page.wait_for_selector("[data-testid=stSkeleton]", state="detached")
        expect(self.page.get_by_test_id("stException")).to_have_count(0)
        return self

    def menu(self, title):
        self.entry(title).dispatch_event("click")
        return self.on(title)

    def entry(self, title):
        """A page's link in the menu, or a tab's link, once the page that holds it is open."""
        page, menu = _BY_TITLE[title], self.idle().page.get_by_test_id("stSidebar")
        if not page.under:
            return menu.get_by_role("link", name=title)
        parent = next(each.title for each in PAGES if each.module == page.under)
        heading = self.page.get_by_role("heading", name=parent, level=1)
        if not heading.count():
            menu.get_by_role("link", name=parent).dispatch_event("click")
            heading.wait_for()
            self.idle()
        return self.main.locator(".st-key-page-tabs").get_by_role("link", name=title)

    def follow(self, link, title):
        """A link in the page itself, and not in the menu."""
        settled(self.main.get_by_role("link", name=link).first).click()
        return self.on(title)

    def fill(self, label, text):
        box = settled(self.main.get_by_label(label, exact=True))
        box.fill(str(text))
        box.blur()
        return self.idle()

    def press(self, button):
        settled(self.main.get_by_role("button", name=button, exact=True)).click()
        return self

    def says(self, text, seconds=30):
        expect(self.page.get_by_text(text).first).to_be_visible(timeout=seconds * 1000)
        return self.idle()

    def download(self, button):
        found = self.main.get_by_test_id("stDownloadButton").get_by_role("button", name=button)
        with self.page.expect_download() as download:
            settled(found).click()
        return download.value.path().read_text(encoding="utf-8")
