"""Drive the Chat page as a person does."""

from playwright.sync_api import expect

from tests.browser.card import Card

REPLY_MS = 180_000
"""A worker's first call waits for LiteLLM to be imported, and perhaps for a model to load."""


class Chat:
    def __init__(self, page):
        self.page = page
        self.root = page.locator(".annotate-chat")
        self.box = page.get_by_label("Your message")
        self.replies = self.root.locator("[data-role=assistant] p")

    def open(self):
        self.page.get_by_role("link", name="Chat").click()
        expect(self.root).to_have_attribute("data-state", "ready")
        return self

    def begin(self, goal=None):
        """Send the opener, and wait for the first words of the reply."""
        if goal:
            self.page.get_by_label("What do you really want?").fill(goal)
        self.page.get_by_role("button", name="Send").click()
        expect(self.replies).to_have_count(1, timeout=REPLY_MS)
        return self

    def replied(self, turns):
        expect(self.replies).to_have_count(turns, timeout=REPLY_MS)
        expect(self.root).to_have_attribute("data-state", "ready", timeout=REPLY_MS)
        return self

    def finish(self):
        self.page.get_by_role("button", name="Finish and rate").click()
        return Card(self.page).on("working")
