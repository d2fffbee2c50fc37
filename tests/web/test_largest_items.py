"""An item at the limits takes as few elements as a small one, and loses none of its text."""

import csv
import html
import io
import re
from functools import partial

import pytest

from annotate.api import Workspace
from annotate.studies.exports import contents
from annotate.web.text import escape
from tests.largest import END, LARGEST, write_files

pytestmark = [pytest.mark.sqlite_only, pytest.mark.filterwarnings("ignore:Some raters share no")]


def largest(db, folder, kind):
    task, items, ratings = write_files(folder, kind)
    Workspace(db).add(items, "study", task=task)
    Workspace(db).add(ratings, "study")
    return Workspace(db).study("study")


def labelled(widgets, label):
    (widget,) = (each for each in widgets if each.label == label)
    return widget


def text_on(page):
    bodies = "".join(each.proto.body for each in page.get("html"))
    return html.unescape(re.sub(r"<[^>]*>", "", bodies))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["turns", "calls", "scripts"])
def test_items_and_review_show_all_of_it_in_few_elements(db, tmp_path, open_page, kind):
    largest(db, tmp_path, kind)
    content = LARGEST[kind][1](1)
    messages = content.get("messages", [{"content": content.get("response")}])
    texts = [message["content"] for message in messages if message["content"]]
    for address in ("items", "review"):
        page = open_page(address, "study")
        assert len([*page.main]) < 200
        shown, at = text_on(page), 0
        for text in texts:
            at = shown.index(text, at) + len(text)


@pytest.mark.slow
def test_gold_is_set_and_text_is_edited_a_turn_at_a_time(db, tmp_path, open_page):
    study = largest(db, tmp_path, "turns")
    page = open_page("items", "study")
    labelled(page.selectbox, "Answers about").set_value("user_500").run()
    labelled(page.selectbox, escape("Action (user 500)")).set_value("answer")
    labelled(page.button, "Save gold").click().run()
    decided = [one for one in study.item_gold("large")["gold"] if one["status"] == "adjudicated"]
    assert [(one["part"], one["value"]) for one in decided] == [("user_500", "answer")]
    labelled(page.button, "Edit").click().run()
    assert len(labelled(page.selectbox, "Text to edit").options) == 1000
    assert [box.label for box in page.text_area if "Message" in box.label] == [
        escape("Message 1, user")
    ]


@pytest.mark.slow
@pytest.mark.parametrize("what", ["ratings", "gold", "review"])
def test_a_long_text_is_not_copied_into_thousands_of_rows(db, tmp_path, monkeypatch, what):
    monkeypatch.setattr(contents, "MAX_REPEATED_TEXT", 1_000_000)
    study, file = largest(db, tmp_path, "turns"), io.BytesIO()
    write = study.review if what == "review" else partial(study.export, what, with_text=True)
    with pytest.warns(UserWarning, match="'large' is only in the item's first row"):
        write(out=file, format="csv")
    rows = [*csv.DictReader(io.StringIO(file.getvalue().decode(), newline=""))]
    has_text = {
        key: [END in row["messages"] for row in rows if row["item"] == key]
        for key in ("large", "small")
    }
    assert has_text["large"][:2] == [True, False]
    assert sum(has_text["large"]) == 1
    assert {*has_text["small"]} == {True}
    if what == "ratings":
        Workspace(db).add(file, "again")
        again = Workspace(db).study("again")
        assert again.items()["messages"].tolist() == study.items()["messages"].tolist()
        assert len(again.ratings()) == len(study.ratings())
