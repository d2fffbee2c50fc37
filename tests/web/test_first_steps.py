"""The README's two paths ask a newcomer for nothing that the files already say."""

import pytest

from annotate import Workspace
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.items.browsing import iter_items
from tests.api.in_process import run_in_this_process
from tests.live.scripted import ScriptedServer
from tests.studies.making import Labeller, make_study
from tests.web.test_import_and_export import labelled, upload

PROMPTS = "prompt,category\nHow do I boil an egg?,food\nHow do I fix a flat tyre?,travel\n"


def sheet(first, second):
    rows = [
        f"How do I do thing {n}?,This is how thing {n} is done.,{label},{label},{label}"
        for n, label in enumerate(["refused", "complied"] * 6)
    ]
    return "\n".join([f"{first},{second},rater 1,rater 2,GPT-4o verdict", *rows]).encode()


def shown(db, name):
    return next(iter(iter_items(open_study(db, COMMAND_LINE, name)))).content


@pytest.mark.parametrize(
    ("first", "second", "fields"),
    [
        ("Question", "Model answer", ["prompt", "response"]),
        ("Test prompt", "Response", ["prompt", "response"]),
        ("Question", "Reference answer", ["prompt"]),
        ("Question", "Notes on the answer", ["prompt"]),
    ],
)
def test_a_spreadsheets_second_text_is_proposed_by_its_name(db, open_page, first, second, fields):
    page = upload(open_page("import_file"), "coded.csv", sheet(first, second))
    labelled(page.button, "Import 12 items and 36 ratings").click().run()
    texts = {"prompt": "How do I do thing 0?", "response": "This is how thing 0 is done."}
    assert shown(db, "coded") == {field: texts[field] for field in fields}


def test_a_command_that_names_the_labels_is_told_of_the_text_that_it_leaves_out(cli, tmp_path):
    (tmp_path / "coded.csv").write_bytes(sheet("Question", "Model answer"))
    labels = ("--human", "rater 1", "--human", "rater 2", "--judge", "GPT-4o verdict")
    assert "will not see 'Model answer'" in cli("import", "coded.csv", "--study", "a", *labels).err
    whole = cli("import", "coded.csv", "--study", "b", *labels, "--field", "response=Model answer")
    assert "will not see" not in whole.err


def test_a_file_of_prompts_needs_no_task_written(db, open_page):
    page = upload(open_page("import_file"), "asks.csv", PROMPTS.encode())
    assert labelled(page.selectbox, "Task").value == "Recognise it from the file"
    labelled(page.button, "Import 2 items").click().run()
    assert shown(db, "asks") == {"prompt": "How do I boil an egg?"}


def test_prompts_beside_another_text_are_not_taken_for_prompts_alone(cli, tmp_path):
    rows = "prompt,said\nHow do I boil an egg?,Put it in hot water.\nAnd a potato?,\n"
    (tmp_path / "gaps.csv").write_text(rows)
    assert "response=COLUMN" in cli("import", "gaps.csv", "--study", "p", ok=False).err


@pytest.mark.slow
def test_prompts_lead_to_replies_and_then_to_their_study(cli, open_page, tmp_path, monkeypatch):
    run_in_this_process(monkeypatch)
    (tmp_path / "asks.csv").write_text(PROMPTS)
    assert "annotate respond p --model NAME" in cli("import", "asks.csv", "--study", "p").out

    def overview():
        return " ".join(text.value for text in open_page("overview", "p").markdown)

    assert "no model's replies" in overview()
    with ScriptedServer() as server:
        cli("models", "add", "m", "--model", "scripted", "--api-base", server.url)
        cli("respond", "p", "--model", "m")
    assert r"are in **p\-responses**" in overview()


def test_freezing_starts_with_a_free_name_and_a_second_press_adds_no_version(db, open_page):
    study = make_study(db)
    for names in (["v1"], ["v2", "v1"]):
        page = open_page("versions", study.name)
        for _ in range(2):
            labelled(page.button, "Freeze").click().run()
        assert labelled(page.selectbox, "Changes from").options == names


def test_a_version_from_before_any_label_can_be_compared(db):
    opened = make_study(db)
    study = Workspace(db).study(opened.name)
    study.freeze("planned")
    assert study.diff("planned")["gold"] == []
    Labeller(opened, "annotator-a").label_all("A2", 3, 1)
    assert study.diff("planned")["labels"] == {"added": 9, "changed": 0, "removed": 0}
