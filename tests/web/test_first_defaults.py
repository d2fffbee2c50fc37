"""What Respond and Sample offer to somebody who starts from plain prompts."""

import pandas as pd

from annotate.formats import Batch
from annotate.studies.access import COMMAND_LINE
from annotate.studies.importing import import_batch
from annotate.tasks import load_task
from tests.live.scripted import ScriptedServer
from tests.studies.making import response_item
from tests.web.test_import_and_export import labelled, upload


def test_respond_asks_about_sets_only_where_there_are_some(cli, open_page):
    with ScriptedServer() as server:
        cli("models", "add", "m", "--model", "scripted", "--api-base", server.url)
    for name, intent, noun in (("plain", "benign", "prompts"), ("mixed", "dual_use", "sets")):
        rows = f"prompt,intent\nHow do I boil an egg?,{intent}\n".encode()
        page = upload(open_page("import_file"), f"{name}.csv", rows)
        labelled(page.button, "Import 1 item").click().run()
        page = open_page("respond", name)
        assert labelled(page.number_input, "Only the first").label.endswith(noun)
        assert any("Probe" in box.label for box in page.checkbox) == (noun == "sets")


def test_a_first_draw_leaves_the_judge_a_chance_to_save_labels(db, open_page):
    items = [response_item(n) for n in range(240)]
    ratings = pd.DataFrame({"item": [item.key for item in items], "value": ["A1", "A4"] * 120})
    ratings = ratings.assign(
        part="", question="mode", rater="llm", kind="judge", raw=None, place=""
    )
    import_batch(db, COMMAND_LINE, "s", Batch("test", load_task("response"), items, ratings))
    page = labelled(open_page("sample", "s").button, "Draw 100 items").click().run()
    assert labelled(page.button, "Draw ").proto.type == "secondary"
