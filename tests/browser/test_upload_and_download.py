import json

from playwright.sync_api import expect

from tests.browser.pages import settled

RESPONSE = '$5 or $10, __init__, <b>, :red[x], ![](a.png)\n"two" '


def test_an_uploaded_file_comes_back_through_the_download_button(server, visit, name):
    row = {"item": "007", "prompt": "=1+1", "response": RESPONSE, "rater": "rater-1", "value": "ok"}
    page = visit(server.owner_link)
    page.goto(f"{server.url}/import_file")
    page.locator("input[type=file]").set_input_files(
        {"name": f"{name}.jsonl", "mimeType": "text/plain", "buffer": json.dumps(row).encode()}
    )
    settled(page.get_by_role("button", name="Import 1 item and 1 rating")).click()
    expect(page.get_by_text(f"into {name}")).to_be_visible()

    settled(page.get_by_role("link", name="Export")).click()
    option = page.get_by_text("Put the item's text in each row")
    expect(option).to_be_visible()
    settled(page.get_by_text("Gold with text")).click()
    expect(option).to_be_hidden()
    expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached()
    with page.expect_download() as download:
        settled(page.get_by_test_id("stDownloadButton").get_by_role("button")).click()
    found = json.loads(download.value.path().read_text())
    assert download.value.suggested_filename == f"{name}-gold-wide.jsonl"
    assert [found[key] for key in ("item", "response", "gold.label")] == ["007", RESPONSE, "ok"]
