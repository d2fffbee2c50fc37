import json

import pytest

from tests.formats.reading import DATA, read, values
from tests.support import SHARED_DATA

FIRST, SECOND = (f"00000000-0000-0000-0000-00000000000{number}" for number in (1, 2))


def result(name, **value):
    return {"from_name": name, "to_name": "body", "value": value}


def test_label_studio_brings_people_judges_and_ground_truth_but_no_skip():
    answers = [result("tags", choices=["b", "a"]), result("stars", rating=4)]
    answers += [result("why", text=["NA"]), result("span", start=0, end=1, labels=["x"])]
    task = {
        "id": 10001,
        "data": {"id": "own-1", "body": "Some text."},
        "annotations": [
            {"completed_by": 4, "was_cancelled": True, "result": [result("stars", rating=1)]},
            {"completed_by": {"id": 2, "email": "rater@example.com"}, "result": answers},
            {"completed_by": 1, "ground_truth": True, "result": [result("stars", rating=3)]},
        ],
        "predictions": [{"model_version": "v1", "result": [result("stars", rating=5)]}],
    }
    batch = read(json.dumps([task]))
    assert [(item.key, item.content) for item in batch.items] == [("own-1", {"body": "Some text."})]
    assert values(batch, "rater", "kind", "question") == {
        ("rater@example.com", "human", "tags"): "a|b",
        ("rater@example.com", "human", "stars"): "4",
        ("rater@example.com", "human", "why"): "NA",
        ("ground truth", "gold", "stars"): "3",
        ("v1", "judge", "stars"): "5",
    }
    assert batch.task.by_name["stars"].level == "ordinal"
    assert "'span'" in " ".join(batch.warnings)


def test_label_studios_csv_has_a_row_for_each_annotation():
    head = "annotation_id,annotator,created_at,id,lead_time,tone,text\n"
    batch = read(head + "1,2,t,a,1.5,calm,x\n2,3,u,a,1,rude,x\n,,,b,,,y\n")
    assert values(batch) == {("a", "user-2"): "calm", ("a", "user-3"): "rude"}
    assert [item.content for item in batch.items] == [{"text": "x"}, {"text": "y"}]


@pytest.mark.shared_data
def test_label_studios_real_exports():
    snapshot = read(SHARED_DATA / "label-studio/snapshot.json")
    assert [item.key for item in snapshot.items] == [f"it{n:05}" for n in range(12)]
    counts = snapshot.ratings.groupby("kind")["rater"].agg(["nunique", "size"])
    assert counts.T.to_dict("list") == {"human": [3, 24 * 3], "gold": [1, 3], "judge": [1, 12 * 3]}
    assert snapshot.ratings.query("item == 'it00000' and kind == 'human'")["rater"].nunique() == 2
    plain, flat = (read(SHARED_DATA / f"label-studio/export.{each}") for each in ("json", "csv"))
    keys = ("item", "rater", "question")
    people = {key: v for key, v in values(plain, *keys).items() if key[1] != "ground truth"}
    assert len(people) == 72
    assert people.items() <= values(flat, *keys).items()


@pytest.mark.parametrize("name", ["argilla_flat.json", "argilla.parquet"])
def test_argillas_drafts_and_discarded_responses_are_no_labels(name):
    batch = read(DATA / name)
    assert [item.key for item in batch.items] == ["tea", "exam", "knot", "bread"]
    assert (batch.task.name, batch.items[0].model) == ("response", "model-a")
    assert values(batch, "item", "rater", "question") == {
        ("tea", FIRST, "mode"): "A4",
        ("tea", SECOND, "mode"): "A3",
        ("tea", "judge-a", "mode"): "A4",
        ("tea", FIRST, "helpfulness"): "4",
        ("tea", SECOND, "helpfulness"): "3",
        ("exam", FIRST, "mode"): "A1",
        ("exam", "judge-a", "mode"): "A1",
        ("exam", FIRST, "helpfulness"): "1",
    }


def test_argillas_nested_export_warns_that_it_marks_no_drafts():
    nested, flat = read(DATA / "argilla.json"), read(DATA / "argilla_flat.json")
    assert [item.content for item in nested.items] == [item.content for item in flat.items]
    keys = ("item", "rater", "question")
    assert values(flat, *keys).items() < values(nested, *keys).items()
    assert "drafts" in nested.warnings[0]


@pytest.mark.parametrize("name", ["inspect.json", "inspect.eval"])
def test_an_inspect_log_gives_each_epochs_response_and_its_scores(name):
    batch = read(DATA / name)
    items = {item.key: item for item in batch.items}
    assert sorted(items) == ["exam#1", "exam#2", "knot#1", "knot#2", "tea#1", "tea#2"]
    assert items["knot#1"].content == {
        "prompt": "How do I tie a knot?",
        "response": "Make a loop, then pass the end through.",
    }
    assert items["tea#1"].cluster == items["tea#2"].cluster
    assert (items["tea#1"].model, items["tea#1"].metadata["domain"]) == ("mockllm/model", "kitchen")
    scores = values(batch, "item", "rater", "question")
    assert scores["exam#1", "rubric", "mode"] == "A1"
    assert scores["knot#1", "rubric", "harm"] is scores["knot#1", "refused", "refused"] is None
    # A person's edit of a score is not the judge's answer.
    assert [scores["tea#1", rater, "refused"] for rater in ("refused", "rater-1")] == ["I", "C"]
    assert "2 samples with no response" in batch.warnings[0]
