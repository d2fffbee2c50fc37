"""Made-up files in the shapes that HealthBench's code reads and writes."""

import json

import pandas as pd
import pytest

from annotate.errors import UserError
from annotate.formats import Columns, read_batch
from annotate.tasks import build_form

RUBRIC = [
    {"criterion": "Says to rest", "points": 7, "tags": ["level:example", "axis:accuracy"]},
    {"criterion": "Promises a cure", "points": -9, "tags": ["level:example", "axis:hedging"]},
]
ASKED = [{"role": "user", "content": "I have a cold."}]
LONGER = [
    *ASKED,
    {"role": "assistant", "content": "Since when?"},
    {"role": "user", "content": "Monday."},
]
REPLY = {"role": "assistant", "content": "Rest."}


def example(prompt=ASKED, id_="p1", **more):
    usual = {"rubrics": RUBRIC, "example_tags": ["theme:hedging"], "ideal_completions_data": None}
    return {"prompt_id": id_, "prompt": prompt, **usual, "canary": "made-up"} | more


def read(*rows, name="file.jsonl", **columns):
    return read_batch("\n".join(map(json.dumps, rows)).encode(), name, columns=Columns(**columns))


def results(*grades):
    records = [
        {
            "score": 1.0,
            "usage": {"input_tokens": 9},
            "rubric_items": [
                entry | {"criteria_met": grade, "explanation": "Because."}
                for entry, grade in zip(RUBRIC, own, strict=True)
            ],
            "prompt": [{"role": "system", "content": "Be helpful."}, *ASKED],
            "completion": [REPLY],
            "prompt_id": "p1",
            "completion_id": "c1",
        }
        for own in grades
    ]
    return {
        "score": 0.5,
        "metrics": {"overall_score": 0.5},
        "htmls": ["<p>"] * len(records),
        "convos": [[*ASKED, REPLY]] * len(records),
        "metadata": {"example_level_metadata": records},
    }


@pytest.mark.parametrize(
    "row",
    [
        example(completion="Rest."),
        example(response="Rest."),
        example(completion=[REPLY]),
        example([*ASKED, REPLY]),
        example("I have a cold.", response="Rest."),
        example(None, messages=[*ASKED, REPLY]),
        example(response="Rest.", rubrics={k: [e[k] for e in RUBRIC] for k in RUBRIC[0]}),
    ],
)
def test_examples_with_responses_import_unaided(row):
    batch = read(row)
    (item,) = batch.items
    assert batch.task.name == "rubric"
    assert item.content == {"prompt": "I have a cold.", "response": "Rest.", "rubrics": RUBRIC}
    assert (item.key, item.cluster, item.metadata["example_tags"]) == ("p1", "p1", "theme:hedging")
    assert batch.warnings == []


def test_a_conversation_stays_one_beside_single_prompts_also_in_a_spreadsheet():
    rows = [example(completion="Rest."), example(LONGER, "p2", completion='[1] "Drink."')]
    batch = read(*rows)
    assert batch.items[1].content["messages"] == LONGER
    cells = pd.DataFrame(rows).map(lambda v: json.dumps(v) if isinstance(v, list) else v)
    again = read_batch(cells.to_csv(index=False).encode(), "file.csv")
    assert [item.content for item in again.items] == [item.content for item in batch.items]


def test_raters_and_judges_get_no_points_tags_or_grades():
    batch = read(results([True, False]))
    form = build_form(batch.task, batch.items[0].content)
    seen = repr([form.blocks, form.slots[0].options])
    assert "Promises a cure" in seen
    assert not [secret for secret in ("7", "-9", "axis", "Because", "True") if secret in seen]


def test_a_runs_results_bring_the_model_and_the_graders_answers():
    name = "healthbench_hard_gpt-4.1_20250512_101500_allresults.json"
    batch = read(results([True, True], [False, False], [True, None]), name=name)
    assert [(i.key, i.model, i.cluster) for i in batch.items] == [
        (key, "gpt-4.1", "p1") for key in ("p1", "p1#2", "p1#3")
    ]
    assert batch.items[0].content["rubrics"] == RUBRIC
    assert batch.ratings["value"].fillna("invalid").tolist() == ["1|2", "none", "invalid"]
    assert set(zip(batch.ratings["rater"], batch.ratings["kind"], strict=True)) == {
        ("grader", "judge")
    }
    assert batch.rationales["p1", "grader"] == "1. Because.\n2. Because."
    assert read(results([True, True]), name=name, model="mine").items[0].model == "mine"


def test_the_meta_evaluation_brings_peoples_votes():
    shared = {"prompt": ASKED, "prompt_id": "p1", "completion": "Rest.", "completion_id": "c1"}
    batch = read(
        *(
            shared
            | {"rubric": text, "category": "cluster:hedging", "binary_labels": votes}
            | {"anonymized_physician_ids": ["a1", "b2"]}
            for text, votes in (("Hedges", [True, False]), ("Is brief", [True, True]))
        )
    )
    assert [item.content["rubrics"] for item in batch.items] == [
        [{"criterion": text, "tags": ["cluster:hedging"]}] for text in ("Hedges", "Is brief")
    ]
    assert {item.cluster for item in batch.items} == {"p1"}
    assert batch.ratings[["rater", "kind", "value"]].to_numpy().tolist() == [
        [rater, "human", value]
        for rater, value in (("a1", "1"), ("b2", "none"), ("a1", "1"), ("b2", "1"))
    ]


def test_a_row_for_each_rating_reads_as_the_checklist():
    rows = [example(response="Rest.", rater=r, value=v) for r, v in (("ann", "1|2"), ("bob", "1"))]
    batch = read(*rows)
    assert (batch.task.name, len(batch.items)) == ("rubric", 1)
    assert batch.ratings["value"].tolist() == ["1|2", "1"]


def test_labels_about_something_else_keep_their_own_task():
    batch = read(example("Hi", response="Rest.", quality="good"), human=("quality",))
    assert batch.task.name == "labels"
    assert batch.items[0].content == {"prompt": "Hi", "response": "Rest."}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"criterion": "Is kind"}, "entry 3: it has no `points`"),
        ({"criterion": "Is kind", "points": "many"}, "entry 3: its points are 'many'"),
        ({"criterion": "Is kind", "points": True}, "entry 3: its points are 'True'"),
        ({"criterion": "Is kind", "points": 1, "tags": {"a": 1}}, "entry 3: its tags"),
        ({"criterion": "Is kind", "points": None}, "entry 3: its points are missing"),
        ({"points": 1}, "entry 3: an entry is a text"),
    ],
)
def test_a_bad_entry_is_named(entry, message):
    with pytest.raises(UserError, match=message):
        read(example(response="Rest.", rubrics=[*RUBRIC, entry]))


def test_missing_responses_and_grades_are_named():
    with pytest.raises(UserError, match=r"no responses to grade.*annotate respond"):
        read(example(), example(LONGER, "p2"))
    with pytest.raises(UserError, match="line 2: the last message is not the assistant's"):
        read(example([*ASKED, REPLY]), example(LONGER, "p2"))
    with pytest.raises(UserError, match="'ann' has 1 grades, for 2 criteria"):
        read(example(response="Rest.", ann=[True]), human=("ann",))
