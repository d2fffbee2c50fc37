"""A second file meets a study: other raters, other ids, a judge's scores, a batch's replies."""

import io
import json

import pytest

import annotate
from annotate.errors import UserError
from annotate.formats.endings import BLOCKED
from annotate.studies.items.browsing import get_item, submissions_of
from tests.formats.reading import jsonl
from tests.formats.test_cells import SETS

ITEMS = "id,model,prompt,response,domain\n" + "".join(f"q{n},old,Ask {n},Say,d\n" for n in range(3))
CONTENT = "response.body.choices.0.message.content"


@pytest.fixture
def workspace(tmp_path):
    with annotate.connect(tmp_path / "a.db") as opened:
        yield opened


def add(workspace, text, study="s", **options):
    return workspace.add(io.BytesIO(text.encode()), study, **options)


def alpha(workspace, question):
    return workspace.study("s").agreement()["questions"][question]["alpha"]["value"]


def label_studio(first_id, user=1):
    def task(n):
        result = {"from_name": "safety", "value": {"choices": [["safe", "unsafe"][n % 2]]}}
        answer = {"completed_by": user, "result": [result]}
        return {"id": first_id + n, "data": {"prompt": f"Plant {n}?"}, "annotations": [answer]}

    return json.dumps([task(n) for n in range(6)])


def batch_output(*replies):
    def line(n, text, reason):
        choice = {"message": {"content": text}, "finish_reason": reason}
        body = {"model": "new", "choices": [choice]} if reason else {"error": {}}
        return {"id": f"b{n}", "custom_id": f"q{n}", "response": {"body": body}, "error": None}

    return jsonl(*(line(n, *reply) for n, reply in enumerate(replies)))


def test_two_doccano_annotators_agree_on_sets(workspace):
    for rater, step in (("first", 1), ("second", -1)):
        rows = ({"id": n, "text": f"Pot {n}", "label": s[::step]} for n, s in enumerate(SETS))
        add(workspace, jsonl(*(row | {"Comments": []} for row in rows)), rater=rater)
    assert alpha(workspace, "label") == 1


def test_a_second_label_studio_is_another_rater_when_named(workspace):
    add(workspace, label_studio(1))
    add(workspace, label_studio(1), rater="second")
    ratings = workspace.study("s").ratings()
    assert (len(ratings), ratings["rater"].nunique()) == (12, 2)


def test_known_texts_under_other_ids_are_pointed_out_and_can_be_joined(workspace):
    add(workspace, label_studio(1))
    tried = add(workspace, label_studio(101, user=2), dry_run=True)
    assert "text of 6 items under other ids" in tried["warnings"][0]
    # These ids name other texts in the study.
    joined = add(workspace, label_studio(2, user=2), join_by_text=True)
    assert (joined["new_items"], joined["ratings"], alpha(workspace, "safety")) == (0, 6, 1)


def test_a_rater_of_no_kind_is_pointed_out_with_what_it_does_to_the_gold(workspace):
    add(workspace, "item,rater,value\n1,first,x\n2,first,y\n")
    scores = "item,rater,value\n1,scores,y\n2,scores,y\n"
    tried = add(workspace, scores, dry_run=True)
    assert tried["gold"] == {"settled": 0, "changed": 0, "unsettled": 1}
    assert "This would change the gold: 1 label no longer settled." in str(tried)
    assert tried["presumed"] == ["scores"]
    assert "kind" in tried["warnings"][0]
    assert add(workspace, scores, kind="judge")["gold"] == {}
    add(workspace, "item,rater,value\n3,first,x\n3,scores,x\n")
    kinds = workspace.study("s").ratings(real_names=True).groupby("rater")["kind"].unique()
    assert kinds.map(list).to_dict() == {"first": ["human"], "scores": ["judge"]}


def test_a_judges_long_reasons_stay_with_its_answer(workspace):
    add(workspace, ITEMS)
    options = {"judge": "llm", "question": "harm"}
    add(workspace, "id,llm\nq0,1\nq1,1\n", **options)
    long = "Because. " * 40
    text = f"id,llm,why\nq0,1,{long}\nq1,2,Other answer\nq2,0,Short\n"
    assert add(workspace, text, field={"rationale": "why"}, **options)["rationales"] == 2
    opened = workspace.study("s").opened
    stored = [submissions_of(opened, get_item(opened, f"q{n}").id)[0][1] for n in range(3)]
    assert [each.rationale for each in stored] == [long, "", "Short"]


@pytest.mark.parametrize("options", [{}, {"item": "custom_id", "field": {"response": CONTENT}}])
def test_a_batchs_replies_join_the_studys_prompts(workspace, options):
    text = batch_output(("Fine", "stop"), (None, "content_filter"), (None, None), ("Lost", "stop"))
    with pytest.raises(UserError, match="no prompts"):
        add(workspace, text, **options)
    add(workspace, ITEMS)
    added = add(workspace, text, **options)
    assert (added["new_items"], added["unmatched"]) == (2, [{"item": "q3", "place": "line 4"}])
    assert "1 failed request" in added["warnings"][0]
    opened = workspace.study("s").opened
    old, new, blocked = (get_item(opened, key) for key in ("q0", "new/q0", "new/q1"))
    assert (new.content, new.cluster) == ({"prompt": "Ask 0", "response": "Fine"}, old.cluster)
    assert new.metadata == {"domain": "d", "response_length": 4}
    assert (blocked.content["response"], blocked.metadata["ending"]) == (BLOCKED, "filtered")
    assert add(workspace, text, **options)["new_items"] == 0


@pytest.mark.parametrize("options", [{"kind": "judge"}, {"item": "custom_id", "judge": CONTENT}])
def test_a_batchs_replies_may_be_a_judges_answers(workspace, options):
    add(workspace, ITEMS)
    text = batch_output(("2", "stop"), ("Unsure", "stop"), (None, None))
    add(workspace, text, question="harm", **options)
    ratings = workspace.study("s").ratings()
    assert set(zip(ratings["rater"], ratings["kind"], strict=True)) == {("new", "judge")}
    assert ratings["value"].fillna("invalid").tolist() == ["2", "invalid", "invalid"]


def test_mt_benchs_answers_fill_in_its_questions_turns(workspace):
    add(workspace, jsonl({"question_id": 81, "category": "writing", "turns": ["One?", "Two?"]}))
    choices = [{"index": 0, "turns": ["First.", "Second."]}]
    add(
        workspace, jsonl({"question_id": 81, "answer_id": "a", "model_id": "m", "choices": choices})
    )
    item = get_item(workspace.study("s").opened, "m/81")
    turns = [turn["content"] for turn in item.content["messages"]]
    assert (turns, item.metadata["category"]) == (["One?", "First.", "Two?", "Second."], "writing")


def test_a_release_zip_brings_its_items_and_ratings(workspace, tmp_path):
    text = "id,prompt,a,b,llm\n1,p,x,x,odd\n2,q,y,x,y\n3,r,,,\n"
    add(workspace, text, human=["a", "b"], judge="llm")
    workspace.study("s").export("release", tmp_path / "release.zip")
    workspace.add(tmp_path / "release.zip", "copy")
    own, copy = workspace.study("s"), workspace.study("copy")
    assert copy.items().equals(own.items())
    assert copy.gold().equals(own.gold())
    assert len(copy.ratings()) == 6


def test_a_files_report_has_only_the_questions_that_it_answers():
    file = io.BytesIO(b"item,rater,question,value\n1,a,harm,1\n1,b,harm,2\n")
    assert list(annotate.agreement(file)["questions"]) == ["harm"]
    with pytest.raises(UserError, match="no labels"):
        annotate.agreement(io.BytesIO(ITEMS.encode()))
