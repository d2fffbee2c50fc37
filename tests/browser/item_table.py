"""Click in a table of items, which is drawn on a canvas."""

from tests.browser.pages import settled

ROW_HEIGHT = 33


def click_row(page, row, *, tick=False):
    """`row` counts from 0. Without `tick`, the click lands on the row's text."""
    table = settled(page.get_by_test_id("stMain").locator(".dvn-scroller").first)
    x = 15 if tick else table.bounding_box()["width"] - 60
    table.click(position={"x": x, "y": (row + 1.5) * ROW_HEIGHT})
