"""Types of question from another package work everywhere, with no change to this one."""

import json
import re

import pytest

from annotate.errors import UserError
from annotate.runs.execution import run_here
from annotate.studies import access
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.datasets import load_dataset
from annotate.tasks import AnswerError, parse_task
from tests.live.making import judge_job
from tests.live.scripted import ScriptedServer
from tests.studies.making import Labeller
from tests.tasks import added

GOOD = "Boil it for six minutes."


@pytest.fixture
def study(db, cli, tmp_path, monkeypatch):
    with added.installed(tmp_path, monkeypatch):
        task, items = added.write_items(tmp_path, 8)
        cli("import", items, "--study", "eggs", "--task", task)
        yield open_study(db, COMMAND_LINE, "eggs")


def place_of_good(card):
    return [block["text"] for block in card["blocks"]].index(GOOD)


def stored(study, question):
    ratings = load_dataset(study).ratings
    return list(ratings["value"][ratings["question"] == question])


def test_imported_ratings_give_agreement_in_each_types_own_unit(study, cli, tmp_path):
    answers = {
        ("better", "ann"): ["ours"] * 4 + ["theirs"] * 4,
        ("better", "bo"): ["OURS"] * 2 + ["theirs"] * 6,
        ("key_words", "ann"): ["1|2"] * 8,
        ("key_words", "bo"): ["2"] * 4 + ["2; 1"] * 4,
    }
    rows = [
        f"i{item},{rater},{question},{value}\n"
        for (question, rater), values in answers.items()
        for item, value in enumerate(values)
    ]
    (tmp_path / "ratings.csv").write_text("item,rater,question,value\n" + "".join(rows))
    cli("import", "ratings.csv", "--study", "eggs")

    result = json.loads(cli("agreement", "eggs", "--json").out)["questions"]
    assert result["better"]["percent_agreement"]["value"] == pytest.approx(6 / 8)
    assert result["better"]["pairs"][0]["kappa"]["value"] == pytest.approx(0.5)
    # Three words an item, of which the third was never marked.
    assert result["key_words"]["percent_agreement"]["value"] == pytest.approx(20 / 24)


def test_an_imported_answer_that_the_item_does_not_offer_is_refused(study, cli, tmp_path):
    (tmp_path / "ratings.csv").write_text("item,rater,question,value\ni0,ann,key_words,4\n")
    refusal = cli("import", "ratings.csv", "--study", "eggs", ok=False)
    assert "'4' is not an answer to 'key_words'" in refusal.err


def test_a_judge_is_asked_in_the_types_words_and_its_answer_is_mapped_back(study):
    def prefer_the_good_reply(request):
        place = re.search(rf"Reply (\d):\n<[^>]+>\n{GOOD}", request.text).group(1)
        return {"rationale": "It helps.", "q0": place, "q1": ["2", "1"]}

    with ScriptedServer(prefer_the_good_reply) as server:
        run_here(study.db, judge_job(study, server.model(max_tokens=200)))

    request = server.requests[0]
    assert "## better: Which reply is better?\nGive the number of the reply." in request.text
    assert '"q1": key_words; a list of the words\' numbers: ["1", "2", "3"]' in request.text
    assert request.schema["properties"]["q0"]["enum"] == ["1", "2"]
    assert "theirs" not in json.dumps(request.body)
    assert {prefer_the_good_reply(request)["q0"] for request in server.requests} == {"1", "2"}
    assert (stored(study, "better"), stored(study, "key_words")) == (["ours"] * 8, ["1|2"] * 8)


def test_raters_and_adjudicators_name_a_place_and_the_part_is_stored(study):
    ann, bo = Labeller(study, "ann"), Labeller(study, "bo")
    cards = ann.cards()
    assert {place_of_good(card) for card in cards} == {1, 2}
    assert "theirs" not in json.dumps(cards)
    with pytest.raises(AnswerError, match="no reply 'ours'"):
        ann.save(cards[0], "ours", "2")
    for card in cards:
        ann.save(card, place_of_good(card), "2")
    assert set(stored(study, "better")) == {"ours"}

    while cards := bo.cards():
        for card in cards:
            bo.save(card, 3 - place_of_good(card), "2")
    adjudicator = Labeller(study, "cy", "adjudicator", "adjudicate")
    card = adjudicator.cards()[0]
    assert [slot["votes"] for slot in card["slots"]] == [{"1": 1, "2": 1}]
    adjudicator.save(card, 3 - place_of_good(card))
    ratings = load_dataset(study).ratings
    assert list(ratings["value"][ratings["kind"] == "gold"]) == ["theirs"]


def test_a_types_own_keys_are_checked_and_stored(study):
    assert study.task.by_name["better"].among == "replies"
    with pytest.raises(UserError, match=r"line 6, questions\[1\].among: this key is missing"):
        parse_task(added.TASK.replace("    among: replies\n", ""))


def test_without_its_package_a_study_says_which_type_is_missing(db, cli, tmp_path, monkeypatch):
    with added.installed(tmp_path, monkeypatch):
        task, items = added.write_items(tmp_path, 1)
        cli("import", items, "--study", "eggs", "--task", task)
    access._parsed_task.cache_clear()
    with pytest.raises(UserError, match=r"no question type 'best'.*install the package"):
        open_study(db, COMMAND_LINE, "eggs")
