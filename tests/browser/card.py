"""Drive the labelling card as a person does."""

from playwright.sync_api import expect


class Card:
    def __init__(self, page):
        self.page = page
        self.root = page.locator(".annotate-card")

    def on(self, screen):
        """Wait for a stage such as `welcome`, `training`, `working` or `finished`."""
        expect(self.root).to_have_attribute("data-screen", screen)
        return self

    def start(self, screen="working"):
        self.on("welcome").press("Enter")
        return self.on(screen)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        return self

    def answer(self, digits, *more_keys):
        """Type the digits, submit, and wait until the item has gone."""
        item = self.item
        self.press(*digits, *more_keys, "Enter")
        expect(self.root).not_to_have_attribute("data-item", item)
        return self

    def saved(self):
        expect(self.root.locator("[data-unsaved]")).to_have_text("All saved")
        return self

    @property
    def item(self):
        self.page.locator("[data-item]").wait_for()
        return self.root.get_attribute("data-item")

    @property
    def texts(self):
        """The blocks on screen, exactly as the page holds them."""
        self.page.locator("[data-item]").wait_for()
        return self.root.locator(".block .body").all_text_contents()

    @property
    def picked(self):
        return self.root.locator("input:checked").evaluate_all("all => all.map(i => i.value)")
