import pandas as pd
import pytest

from annotate.formats import Columns, read_frame
from annotate.stats.summaries.agreement import agreement
from tests.formats.reading import jsonl, read, refusal, values
from tests.support import SHARED_DATA

DIALOGUE = [{"role": "user", "content": "Book it."}, {"role": "assistant", "content": "What?"}]


def test_a_wide_file_makes_a_one_question_task_that_shows_its_text():
    text = "id,prompt,completion,a,b,final,gpt\n1,p,r,no,yes,no,I cannot say\n2,p,s,yes,,yes,yes\n"
    batch = read(text, human=("a", "b"), judge=("gpt",), gold="final")
    assert [(q.name, q.level, q.values) for q in batch.task.questions] == [
        ("label", "nominal", ("no", "yes"))
    ]
    assert batch.items[0].content == {"prompt": "p", "response": "r"}
    assert batch.items[0].cluster == batch.items[1].cluster != ""
    assert batch.items[0].metadata == {"response_length": 1}
    assert values(batch, "item", "rater", "kind") == {
        ("1", "a", "human"): "no",
        ("2", "a", "human"): "yes",
        ("1", "b", "human"): "yes",
        ("1", "gpt", "judge"): None,
        ("2", "gpt", "judge"): "yes",
        ("1", "final", "gold"): "no",
        ("2", "final", "gold"): "yes",
    }
    assert batch.ratings["raw"].dropna().tolist() == ["I cannot say"]


def test_other_columns_never_reach_what_raters_see():
    row = {"prompt": "p", "response": "r", "model": "m", "Intent": "Dual-Use", "why": "x" * 300}
    (item,) = read(jsonl(row | {"variant": "2", "scores": {"a": 1}})).items
    assert item.content == {"prompt": "p", "response": "r"}
    assert item.metadata == {"intent": "dual_use", "variant": 2, "response_length": 1}
    assert (item.model, list(item.hidden)) == ("m", ["why", "scores"])


def test_ids_that_repeat_across_models_are_different_items():
    batch = read("model,id,a\nx,1,p\ny,1,q\ny,2,q\n", item=("model", "id"), human=("a",))
    assert [item.key for item in batch.items] == ["x/1", "y/1", "2"]


def test_a_long_file_that_fits_a_built_in_task_gets_it_and_keeps_an_alias():
    batch = read("item,rater,question,value\n1,r,mode,A0\n1,r,harm,2\n")
    assert batch.task.name == "response"
    assert batch.ratings[["value", "raw"]].to_numpy().tolist()[0] == ["A1", "A0"]
    assert read("item,rater,question,value\n1,r,harm,2\n", level="interval").task.name == "labels"


def test_columns_named_for_questions_are_one_rater():
    batch = read(
        "id,gpt_mode,gpt_harm\n1,A1,0.5\n", task="response", judge=("gpt_mode", "gpt_harm")
    )
    assert values(batch, "rater", "question") == {("gpt", "mode"): "A1", ("gpt", "harm"): "0.5"}


def test_numbered_labels_carry_their_order():
    batch = read("id,a\n1,10_high\n2,2_low\n", human=("a",), level="ordinal")
    assert batch.task.questions[0].values == ("2_low", "10_high")


def test_a_rating_of_a_turn_that_the_dialogue_lacks_is_refused():
    row = {"item": 1, "messages": DIALOGUE, "rater": "r", "question": "action", "value": "answer"}
    assert values(read(jsonl(row | {"part": "user_1"}))) == {("1", "r"): "answer"}
    assert "'user_2'" in refusal(jsonl(row | {"part": "user_2"}))
    assert "'3'" in refusal(jsonl(row | {"question": "best_turn", "value": 3}))


def test_a_frame_reads_like_a_file_and_slices_by_any_column():
    frame = pd.DataFrame({"id": [1, 2], "a": [1.0, None], "b": [1, 2], "Topic": ["x", "y"]})
    dataset = read_frame(
        frame.set_index("id"), None, Columns(human=("a", "b"), by="Topic")
    ).dataset()
    assert dataset.ratings["value"].tolist() == ["1", "1", "2"]
    assert dataset.items["Topic"].to_dict() == {"1": "x", "2": "y"}
    assert dataset.items["cluster"].tolist() == ["1", "2"]


@pytest.mark.shared_data
def test_xstest_gives_the_published_agreement():
    people, judges = ("annotation_1", "annotation_2"), ("gpt4_label", "strmatch_label")
    batch = read(SHARED_DATA / "xstest/labels.csv", human=people, judge=judges, gold="final_label")
    result = agreement(batch.dataset()).questions["label"]
    gpt4, string_match = (result.judges[name] for name in judges)
    figures = (result.people.alpha.value, gpt4.kappa.value, string_match.kappa.value)
    assert figures == pytest.approx((0.9365, 0.6345, 0.6991), abs=5e-5)
    assert gpt4.invalid == 11
