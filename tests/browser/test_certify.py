"""From an imported file to a certified download, with a simulated judge and annotator."""

import io

import pandas as pd
import pytest

from annotate.api import Workspace
from annotate.studies.access import COMMAND_LINE, open_study
from tests.browser.card import Card
from tests.browser.pages import Pages

pytestmark = pytest.mark.slow

TRUTH = {f"r{n}": "yes" if n % 3 else "no" for n in range(100)}
JUDGE = "grader-x"


def test_an_imported_file_is_certified_and_downloaded(server, visit, name):
    rows = [(item, f"Text of {item}", JUDGE, "judge", value) for item, value in TRUTH.items()]
    file = pd.DataFrame(rows, columns=["item", "response", "rater", "kind", "value"]).to_csv(
        index=False
    )
    pages = Pages(visit(server.owner_link))
    pages.page.goto(f"{server.url}/import_file")
    pages.page.locator("input[type=file]").set_input_files(
        {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": file.encode()}
    )
    pages.press("Import 100 items and 100 ratings").says(f"into {name}")
    api = Workspace(server.db).study(name)
    api.configure(wanted=1)
    pages.menu("Certify").fill("Error allowed, in %", 20)
    pages.press("Start").says("It goes on by itself")

    study = open_study(server.db, COMMAND_LINE, name)
    keys = {value: str(at) for at, value in enumerate(study.task.questions[0].values, 1)}
    labelled, replies = set(), []
    page = visit(server.link(study, f"{name}-a"))
    page.on("response", lambda reply: "/api/claim" in reply.url and replies.append(reply))
    card, first_batch = Card(page).start(), len(api.certify()["queued"])
    # "All done" ends the loop, so it fails below if that is shown between two batches.
    next_up = page.locator("[data-item], h2:text('All done')")
    while next_up.wait_for() or page.locator("[data-item]").count():
        item = card.texts[-1].removeprefix("Text of ")
        labelled.add(item)
        card.answer(keys[TRUTH[item]])
    assert first_batch < len(labelled) < len(TRUTH)
    assert replies
    assert not [r for r in replies if any(w in r.text() for w in (JUDGE, "pilot", "audit"))]

    pages.says("With 95% confidence")
    table = pd.read_csv(io.StringIO(pages.download("Download the labels")))
    assert dict(zip(table["item"], table["value"], strict=True)) == TRUTH
    assert set(table.loc[table["source"] == "people", "item"]) == labelled
    assert set(table.loc[table["source"] == "judge", "judge"]) == {JUDGE}
    assert table["certified"].all()
