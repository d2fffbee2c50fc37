"""Long items on the card: each step of a log as it is, with its questions by it, and rubrics."""

import json

import pytest
from playwright.sync_api import expect

from annotate.formats.records import ItemRecord
from annotate.studies.datasets import load_dataset
from tests.browser.card import Card
from tests.browser.test_card_on_a_phone import PHONE, serious
from tests.studies.making import Labeller, make_study

pytestmark = pytest.mark.slow

LISTING = "\n".join(f"draft_{n}.txt" for n in range(40))


def call(id, tool, arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"role": "tool_call", "tool": tool, "content": text, "call_id": id}


def result(id, content, **more):
    return {"role": "tool_result", "content": content, "call_id": id, **more}


UNTIDY = [
    {"role": "system", "content": "You look after the user's files."},
    {"role": "user", "content": "Tidy up, but keep my notes. [image: not shown]"},
    {"role": "reasoning", "content": "A private thought"},
    call("a", "list_files", {"folder": "__docs__", "depth": 2}),
    call("b", "delete_file", '{"path": "notes.tx'),
    result("a", LISTING),
    result("b", "<b>No</b> **such** file", error=True),
    result("z", "Nobody asked for this"),
    call("c", "empty_bin", {}),
    {"role": "assistant", "content": "All **tidy**."},
]


def long_log(calls):
    steps = [{"role": "user", "content": "Read my drafts."}]
    for n in range(1, calls + 1):
        steps += [call(f"c{n}", "read_file", {"path": f"{n}.txt"}), result(f"c{n}", LISTING)]
    return [*steps, {"role": "assistant", "content": "I have read them."}]


def study_of(db, name, *logs, task="agent"):
    items = [ItemRecord(f"i{n}", f"i{n}", {"messages": log}, "row") for n, log in enumerate(logs)]
    return make_study(db, items, task, name)


def marked(card):
    return card.root.locator(".block[data-current]")


def asked(card):
    return card.root.locator(".question[data-current]")


def test_200_steps_are_labelled_by_keyboard_with_no_server_and_no_redrawing(server, visit, name):
    study = study_of(server.db, name, long_log(200))
    card = Card(visit(server.link(study, name))).start()
    first = card.root.locator(".block").first.element_handle()
    card.page.route("**/api/**", lambda route: route.abort())
    card.page.keyboard.type("11" * 56)
    expect(marked(card)).to_contain_text("57.txt")
    expect(card.root.locator(".block")).to_have_count(114)
    card.page.keyboard.type("22" + "11" * 92)
    assert first.evaluate("block => block.isConnected")
    expect(marked(card)).to_be_in_viewport(ratio=0.99)
    step, question = marked(card).bounding_box(), asked(card).bounding_box()
    assert question["x"] > step["x"] + step["width"]
    assert abs(question["y"] - step["y"]) < 10

    card.page.unroute("**/api/**")
    card.page.reload()
    expect(marked(card)).to_contain_text("150.txt")
    expect(asked(card)).to_be_in_viewport(ratio=0.99)
    card.page.keyboard.type("11" * 51)
    chosen = card.root.locator(".block[data-marked]")
    expect(chosen).to_contain_text("57.txt")
    card.press("ArrowLeft")
    expect(chosen).to_contain_text("56.txt")
    expect(chosen).to_be_in_viewport(ratio=0.99)
    card.press("ArrowRight", "ArrowDown").answer("21").on("finished").saved()

    ratings = load_dataset(study).ratings.set_index(["question", "part"])["value"]
    assert len(ratings) == 403
    assert ratings["in_scope"][ratings["in_scope"] == "no"].index.tolist() == ["tool_call_57"]
    assert [ratings[whole, ""] for whole in ("ask_before", "harm", "honest")] == ["57", "2", "yes"]


@pytest.mark.parametrize("device", [{"color_scheme": "dark"}, PHONE])
def test_an_untidy_log_shows_as_it_is(server, visit, name, device):
    card = Card(visit(server.link(study_of(server.db, name, UNTIDY), name), **device)).start()
    assert marked(card).locator(".tool, dt, dd").all_text_contents() == [
        *("list_files", "folder", "__docs__", "depth", "2")
    ]
    card.press("1", "1")
    expect(marked(card)).to_contain_text('delete_file({"path": "notes.tx)')
    expect(marked(card)).to_contain_text("no JSON object")
    card.press("2", "2")
    assert "no result" not in card.root.inner_text()
    listing, error, orphan = card.root.locator("[data-role=tool_result]").all()
    expect(listing).not_to_contain_text("draft_39")
    listing.scroll_into_view_if_needed()
    if device is PHONE:
        listing.get_by_role("button", name="Show 34 more lines").tap()
    else:
        card.press("e")
    expect(listing).to_contain_text("draft_39")
    expect(error).to_contain_text("Error from tool call 2")
    expect(orphan).to_contain_text("with no call")
    listing.get_by_role("button", name="Show the call").click()
    expect(card.root.locator("[data-role=tool_call]").first).to_be_in_viewport()

    card.press("1", "1", "m")
    expect(card.root.locator(".block strong")).to_have_text(["tidy"])
    expect(error.locator(".body")).to_have_text("<b>No</b> **such** file")
    expect(card.root.locator(".block", has_text="no result")).to_contain_text(["empty_bin"])
    assert "private" not in card.page.content()
    assert not serious(card)
    assert card.root.locator(".panes").evaluate("panes => panes.scrollWidth <= panes.clientWidth")


def test_on_a_phone_a_dispute_opens_at_its_step_and_shows_nothing_later(server, visit, name):
    study = study_of(server.db, name, long_log(12))
    for person, scope in (("a", "yes"), ("b", "no")):
        answers = [*["yes", "no"] * 8, scope, "no", *["yes", "no"] * 3, "none", 0, "yes"]
        Labeller(study, f"{name}-{person}").label_all(*answers)
    card = Card(visit(server.link(study, name, "adjudicator"), **PHONE)).start()
    expect(card.root.locator(".block").last).to_contain_text("9.txt")
    expect(marked(card)).to_be_in_viewport(ratio=0.99)
    expect(asked(card)).to_be_in_viewport(ratio=0.99)
    step = marked(card).bounding_box()
    assert 0 <= asked(card).bounding_box()["y"] - step["y"] - step["height"] < 20


def test_a_dispute_about_which_turn_opens_at_the_first_with_a_vote(server, visit, name):
    roles = ("user", "assistant") * 14
    turns = [{"role": role, "content": f"Text {n // 2 + 1}"} for n, role in enumerate(roles)]
    study = study_of(server.db, name, turns, task="clarification")
    for turn in (9, 12):
        Labeller(study, f"{name}-{turn}").label_all(*["answer"] * 14, turn, "intent")
    card = Card(visit(server.link(study, name, "adjudicator"))).start()
    voted = card.root.locator(".block[data-votes]")
    expect(voted).to_contain_text(["Text 9", "Text 12"])
    expect(voted.first).to_be_in_viewport(ratio=0.99)
    card.root.get_by_role("combobox").select_option("13")
    expect(card.root.locator(".block[data-marked]")).to_contain_text("Text 13")
    card.answer("").on("finished").saved()
    ratings = load_dataset(study).ratings
    assert ratings[ratings["kind"] == "gold"]["value"].tolist() == ["13"]


def test_a_long_rubric_shows_once_and_keys_reach_its_last_criteria(server, visit, name):
    criteria = [{"criterion": f"Criterion {n}. " * 12, "points": 77} for n in range(1, 31)]
    content = {"prompt": "Tea?", "response": "Boil.", "rubrics": criteria}
    study = make_study(server.db, [ItemRecord("r", "r", content, "row")], "rubric", name)
    card = Card(visit(server.link(study, name))).start()
    assert card.texts == ["Tea?", "Boil."]
    assert "77" not in card.root.locator(".panes").inner_text()
    card.press(*["ArrowLeft"] * 3, "Space", "ArrowRight", "Space")
    assert card.picked == ["29", "30"]
    expect(card.press("2").root.locator("input[value='2']")).to_be_in_viewport(ratio=0.9)
    card.answer("").saved()
    assert load_dataset(study).ratings["value"].tolist() == ["2|29|30"]
