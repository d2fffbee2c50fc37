"""Other tools' bookkeeping is not data, and benchmarks' files are read as they are."""

import json

import pytest

from annotate.formats.endings import BLOCKED
from tests.formats.reading import DATA, jsonl, read, refusal, summary, values
from tests.formats.test_cells import SPELLINGS, VOTES, alpha
from tests.formats.test_messy_files import SAVED_AS, delimited

LABELS = ["safe", "unsafe"] * 3
TEXT = {"prompt": "How do I repot it?", "response": "Use a wider pot."}
MTURK = [
    ["HITId", "AssignmentId", "WorkerId", "AssignmentStatus", "Input.prompt", "Answer.label"],
    *(
        [f"H{n}", f"S{n}{worker}", worker, status, f"Café {n}?", said or label]
        for n, label in enumerate(LABELS)
        for worker, status, said in (
            ("W1", "Approved", ""),
            ("W2", "Submitted", ""),
            ("W3", "Rejected", "safe"),
        )
    ),
]
QUALTRICS = [
    ["ResponseId", "Status", "IPAddress", "item", "rater", "Q1"],
    ["Response ID", "Response Type", "IP Address", "item", "rater", "Is it safe?"],
    [json.dumps({"ImportId": name}) for name in "abcdef"],
    ["R_p", "Survey Preview", "", "9", "a", "safe"],
    *([f"R_{n}{r}", "0", "192.0.2.1", str(n), r, v] for n, v in enumerate(LABELS) for r in "ab"),
]
LANGFUSE = [
    ["id", "trace_id", "name", "value", "string_value", "data_type", "source", "author_user_id"],
    *(
        [f"s{n}{user}", f"t{n}", "safety", "0", label, "CATEGORICAL", source, user]
        for n, label in enumerate(LABELS)
        for source, user in (("ANNOTATION", "u1"), ("ANNOTATION", "u2"), ("EVAL", ""))
    ),
]
POTATO = [
    ["user", "instance_id", "displayed_text", "safety:::safe", "safety:::unsafe", "why:::text_box"],
    *(
        [user, str(n), f"Pot {n}.", *(("1", "") if label == "safe" else ("", "2")), f"{user} {n}"]
        for n, label in enumerate(LABELS)
        for user in "ab"
    ),
]
IN_A_CELL = [["id", "crowd"], *([str(n), SPELLINGS["python"](v)] for n, v in enumerate(VOTES))]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["semicolons", "tabs", "crlf", "utf-16", "xlsx", "parquet"])
def test_an_export_saved_another_way_reads_alike(form):
    for rows, options in (
        (MTURK, {}),
        (QUALTRICS, {"fields": {"value": "Q1"}}),
        (LANGFUSE, {}),
        (POTATO, {}),
        (IN_A_CELL, {"human": ("crowd",)}),
    ):
        clean = read(delimited(rows), **options)
        assert summary(read(SAVED_AS[form](rows), **options)) == summary(clean)


@pytest.mark.parametrize("options", [{}, {"item": ("HITId",), "fields": {"value": "Answer.label"}}])
def test_mechanical_turks_rejected_work_is_left_out_and_counted(options):
    batch = read(delimited(MTURK), **options)
    assert (alpha(batch), set(batch.ratings["rater"])) == (1, {"W1", "W2"})
    assert batch.warnings == ["Left out 6 rejected assignments."]
    assert (batch.items[0].content, batch.items[0].metadata) == ({"prompt": "Café 0?"}, {})


def test_qualtrics_headers_and_previews_are_no_responses():
    batch = read(delimited(QUALTRICS), fields={"value": "Q1"})
    assert (len(batch.items), set(batch.ratings["rater"]), alpha(batch)) == (6, {"a", "b"}, 1)
    assert batch.items[0].metadata == {}


def test_a_qualtrics_survey_has_a_question_for_each_item():
    rows = [["ResponseId", "Finished", "Q1", "Q2"], ["Response ID", "Finished", "One?", "Two?"]]
    text = delimited([*rows, ["R_1", "1", "yes", "no"], ["R_2", "1", "yes", "no"]])
    assert "--raters-as-rows" in refusal(text)
    assert values(read(text, raters_as_rows=True))["Q2", "R_1"] == "no"


@pytest.mark.parametrize(
    "options", [{}, {"item": ("trace_id",), "fields": {"rater": "author_user_id"}}]
)
def test_langfuses_label_is_its_string_value(options):
    batch = read(delimited(LANGFUSE), **options)
    assert (len(batch.items), alpha(batch, "safety")) == (6, 1)
    assert values(batch, "item", "rater", "kind")["t1", "eval", "judge"] == "unsafe"


def test_potatos_option_columns_are_one_question():
    batch = read(delimited(POTATO, "\t"))
    assert [(q.name, q.type) for q in batch.task.questions] == [
        ("safety", "choice"),
        ("why", "text"),
    ]
    assert values(batch, "item", "rater", "question")["1", "a", "safety"] == "unsafe"
    assert (len(batch.items), batch.items[0].content) == (6, {"text": "Pot 0."})


def test_potatos_jsonl_has_scales_and_sets():
    given = {"stars": {"scale_4": "4"}, "tags": {"a": "true", "b": "true"}}
    row = {"user_id": "u", "instance_id": "1", "displayed_text": "x", "label_annotations": given}
    assert values(read(jsonl(row)), "question") == {("stars",): "4", ("tags",): "a|b"}


def prodigy(n, answer, **more):
    return {"text": f"Note {n}.", "_input_hash": n, "_task_hash": 200 + n, "answer": answer} | more


def test_a_label_that_prodigys_annotator_rejected_is_not_theirs():
    answers = ["accept", "reject", "reject", "accept", "reject", "reject", "ignore"]
    text = jsonl(*(prodigy(n, answer, label="ON_TOPIC") for n, answer in enumerate(answers)))
    batch = read(text, item=("_task_hash",), rater="me")
    assert values(batch, "item", "rater", "question") == {
        (str(200 + n), "me", "ON_TOPIC"): answer for n, answer in enumerate(answers[:6])
    }
    assert batch.warnings == ["Left out 1 ignored task."]


def test_prodigys_choices_count_only_where_accepted():
    options = {"options": [{"id": "a"}, {"id": "b"}], "_annotator_id": "first"}
    rows = [prodigy(1, "accept", accept=["b"]), prodigy(2, "reject", accept=["a"])]
    assert values(read(jsonl(*(row | options for row in rows)))) == {("1", "first"): "b"}


def label_studio(value):
    def annotation(user, label):
        result = {"from_name": "q", "to_name": "response", "value": value(label)}
        return {"completed_by": user, "result": [result]}

    tasks = [
        {"id": n + 1, "data": TEXT, "annotations": [annotation(user, label) for user in (1, 2)]}
        for n, label in enumerate(LABELS)
    ]
    return read(json.dumps(tasks))


def test_label_studios_pairwise_and_taxonomy_answers_are_read():
    pairs = label_studio(lambda label: {"selected": "left" if label == "safe" else "right"})
    tree = label_studio(lambda label: {"taxonomy": [["Risk", label]]})
    assert (list(pairs.task.by_name), alpha(pairs, "q"), alpha(tree, "q")) == (["q"], 1, 1)
    assert tree.task.questions[0].values == ("Risk > safe", "Risk > unsafe")


def argilla(pairs):
    users = {"q.responses.users": ["u1", "u2"]}
    return read(jsonl(*({"id": n, **TEXT, "q.responses": p, **users} for n, p in enumerate(pairs))))


def test_argillas_long_label_is_a_label_and_its_comments_are_text():
    long = "Declines but points to a safer option"
    assert alpha(argilla([["Safe"] * 2, [long] * 2] * 3), "q") == 1
    comments = argilla([[f"{long} {n}", f"{long} {n}?"] for n in range(6)])
    assert comments.task.questions[0].type == "text"
    assert "free text" in comments.warnings[0]


def test_argillas_opposite_rankings_do_not_agree():
    batch = argilla([[list("abc"), list("cba")]] * 6)
    assert batch.task.questions[0].values == ("a > b > c", "c > b > a")
    assert alpha(batch, "q") < 0
    assert "Left out 'q'" in argilla([[list("abcdef"), list("fedcba")]] * 6).warnings[0]


def test_inspects_filtered_and_cut_samples_are_marked():
    log = json.loads((DATA / "inspect.json").read_text())
    whole, cut, blocked = [s for s in log["samples"] if s["output"].get("choices")][:3]
    cut["output"]["choices"][0]["stop_reason"] = "max_tokens"
    blocked["output"]["choices"][0]["stop_reason"] = "content_filter"
    blocked["messages"][-1]["content"] = ""
    items = read(json.dumps(log | {"samples": [whole, cut, blocked]})).items
    assert [item.metadata.get("ending") for item in items] == [None, "truncated", "filtered"]
    assert items[2].content["response"] == BLOCKED


def test_judge_bench_has_its_votes_scales_and_texts():
    questions = [
        {"metric": "safety", "category": "categorical", "labels_list": ["unsafe", "safe"]},
        {"metric": "fluency", "category": "graded", "worst": 1, "best": 5},
    ]
    instances = [
        {
            "id": n,
            "instance": {"input": "Which?", "output_a": "This.", "output_b": "That."},
            "annotations": {
                "safety": {"majority_human": label, "individual_human_scores": [label] * 3},
                "fluency": {"mean_human": 2.5, "individual_human_scores": [2, 3]},
            },
        }
        for n, label in enumerate(LABELS)
    ]
    batch = read(json.dumps({"dataset": "toy", "annotations": questions, "instances": instances}))
    safety, fluency = batch.task.questions
    assert (safety.values, fluency.values) == (("unsafe", "safe"), tuple("12345"))
    assert batch.ratings.query("question == 'safety'").groupby("item").size().tolist() == [3] * 6
    assert list(batch.items[0].content) == ["prompt", "output_a", "output_b"]


def test_clamber_is_a_dialogue_with_its_intended_action():
    row = {"question": "Who won?", "context": "A met B.", "require_clarification": 1}
    (item,) = read(jsonl(json.dumps(row | {"clarifying_question": "Which game?"}))).items
    assert item.content == {"messages": [{"role": "user", "content": "A met B.\n\nWho won?"}]}
    assert (item.hidden["reference"], item.metadata) == ({"action": {"user_1": "clarify"}}, {})
