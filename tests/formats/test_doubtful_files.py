"""A file that could be misread is read rightly, or stops with the choice and a way on."""

import json
import os
import random
import shlex
import subprocess
import sys

import pytest

import annotate
from annotate.errors import UserError
from tests.formats.reading import jsonl, read, refusal, values
from tests.formats.test_messy_files import delimited, workbook

TEXTS = {
    "d1": "Tea is a warm drink.",
    "d2": "Ice is a hot thing.",
    "d3": "Rain is wet, I think.",
    "d4": "Snow is green in May.",
}
VERDICTS = {"d1": "yes", "d2": "no", "d3": "yes", "d4": "no"}
SHUFFLED = ["d2", "d1", "d4", "d3"]


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save


def figures(cli, *arguments):
    return next(iter(json.loads(cli(*arguments, "--json").out)["questions"].values()))


def alpha(cli, *arguments):
    return round(figures(cli, "agreement", *arguments)["alpha"]["value"], 3)


def suggested(refused):
    return shlex.split(refused.err.splitlines()[-1])[1:]


def verdicts(order, *header):
    cells = {"text_id": str, "summary": TEXTS.get, "verdict": VERDICTS.get, "idx": order.index}
    return delimited([header, *([cells[name](key) for name in header] for key in order)])


def add_verdicts(cli, saved, rater, text, *more, ok=True):
    name = saved(f"{rater}.csv", text)
    return cli("import", name, "--study", "s", "--human", "verdict", "--rater", rater, *more, ok=ok)


@pytest.mark.parametrize("key", [("text_id", "summary"), ("text_id",), ("idx", "summary")])
def test_files_in_another_order_join_by_an_unfamiliar_id_or_by_text(cli, saved, key):
    told = add_verdicts(cli, saved, "a", verdicts(list(TEXTS), *key, "verdict"))
    assert "names the item" in told.err
    add_verdicts(cli, saved, "b", verdicts(SHUFFLED, *key, "verdict"))
    assert alpha(cli, "s") == 1


@pytest.mark.parametrize("header", [("verdict",), ("idx", "verdict")])
def test_rows_are_never_joined_by_their_position(cli, saved, header):
    first = verdicts(list(TEXTS), *header)
    add_verdicts(cli, saved, "a", first)
    assert "Added 0 items and 0 ratings" in add_verdicts(cli, saved, "a", first).out
    refused = add_verdicts(cli, saved, "b", verdicts(SHUFFLED, *header), ok=False)
    assert "place in the file" in refused.err


def test_ids_that_a_study_kept_as_metadata_join_its_items(cli, saved):
    rows = [[key, text, "Quite so.", VERDICTS[key]] for key, text in TEXTS.items()]
    add_verdicts(cli, saved, "a", delimited([["text_id", "prompt", "response", "verdict"], *rows]))
    add_verdicts(cli, saved, "b", verdicts(SHUFFLED, "text_id", "verdict"))
    assert alpha(cli, "s") == 1


def test_ids_that_name_other_texts_in_a_second_file_are_refused(cli, saved):
    def numbered(order):
        return verdicts(order, "idx", "summary", "verdict").replace("idx", "id")

    add_verdicts(cli, saved, "a", numbered(list(TEXTS)))
    assert "--item summary" in add_verdicts(cli, saved, "b", numbered(SHUFFLED), ok=False).err
    add_verdicts(cli, saved, "b", numbered(SHUFFLED), "--item", "summary")
    assert alpha(cli, "s") == 1


def test_a_map_of_raters_with_gaps_is_read_with_raters_as_rows(cli, saved):
    labels = {"ann": "abab", "bob": "abbba"}
    by_rater = {name: {f"i{n}": each for n, each in enumerate(own)} for name, own in labels.items()}
    name = saved("map.json", json.dumps(by_rater))
    assert "--raters-as-rows" in suggested(cli("agreement", name, ok=False))
    found = figures(cli, "agreement", name, "--raters-as-rows")
    assert sorted(each["n"] for each in found["annotators"].values()) == [4, 5]
    assert round(found["alpha"]["value"], 3) == 0.533
    assert len(read(json.dumps(by_rater), raters_as_rows=True).ratings) == 9


def test_a_table_that_is_the_other_way_round_than_its_options_say_stops():
    assert "look like raters" in refusal(
        "text,rater_1,rater_2\nt1,a,b\nt2,a,a\n", raters_as_rows=True
    )
    assert "--raters-as-rows" in refusal("rater,i1,i2\nann,a,b\nbo,a,b\n", human=("i1", "i2"))


def test_ids_that_look_like_raters_names_do_not_turn_a_table_whose_raters_are_named():
    assert len(read("id,a,b\nr0,x,x\nr1,y,y\nr2,x,y\n", human=("a", "b")).items) == 3


def test_an_item_with_a_rare_label_is_kept_where_raters_are_rows():
    batch = read("rater,q1,q2,q3,q4\nann,a,b,a,c\nbo,a,b,b,c\n", raters_as_rows=True)
    assert len(batch.ratings) == 8


def test_names_that_differ_only_in_case_stop_until_they_are_told_apart_or_joined(cli, saved):
    rows = [[f"p{n}", model, f"P{n}", "R"] for n, model in enumerate(["ALPHA", "alpha", "beta"])]
    name = saved("models.csv", delimited([["id", "model", "prompt", "response"], *rows]))
    cli(*suggested(cli("import", name, "--study", "s", ok=False)))
    cli("import", name, "--study", "t", "--rename", "alpha=alpha")
    with annotate.connect("annotate.db") as workspace:
        assert [workspace.study(s).dataset().items["model"].nunique() for s in "st"] == [2, 3]


def test_a_rater_in_another_case_than_the_study_knows_is_not_a_second_person(cli, saved):
    text = verdicts(SHUFFLED, "text_id", "verdict")
    add_verdicts(cli, saved, "ann", text)
    refused = add_verdicts(cli, saved, "Ann", text, ok=False)
    assert "0 ratings" in cli(*suggested(refused)).out


def test_a_model_among_the_people_stops_the_figures(cli, saved):
    rows = [
        [n, who, "xy"[(n + (who == "gpt-4o")) % 2]]
        for n in range(6)
        for who in ("ann", "Hallman", "gpt-4o")
    ]
    name = saved("long.csv", delimited([["item", "rater", "value"], *rows]))
    command = suggested(cli("agreement", name, ok=False))
    assert command == ["agreement", name, "--kind", "gpt-4o=judge"]
    assert alpha(cli, *command[1:]) == 1
    cli("import", *command[1:], "--study", "s")
    assert "0 ratings" in cli("import", name, "--study", "s").out


def test_repeated_ratings_are_refused_with_a_way_on(cli, saved):
    rows = "1,t1,A,1\n1,t2,A,2\n1,t3,A,3\n2,t1,B,1\n2,t2,B,3\n2,t3,B,3\n3,t2,B,2\n"
    name = saved("again.csv", "round,text_id,annotator_id,score\n" + rows)
    options = (name, "--item", "text_id", "--field", "value=score", "--level", "ordinal")
    assert alpha(cli, *suggested(cli("agreement", *options, ok=False))[1:]) == 1
    assert alpha(cli, *options, "--duplicates", "last") == 1
    assert alpha(cli, *options, "--duplicates", "first") == 0.778


def test_a_summary_beside_the_table_is_left_out_but_a_further_rater_is_not(cli, saved):
    labels = ["yes", "yes", "no", "no", "yes", "no", "no", "no"]
    rows = [[f"e{n // 2}", "AB"[n % 2], label] for n, label in enumerate(labels)]
    rows[0] += [None, 0.5]
    name = saved("side.xlsx", workbook([["item", "rater", "accuracy", None, "accuracy"], *rows]))
    assert alpha(cli, name, "--field", "value=accuracy") == 0.533
    late = "id,ann_1,,ann_2\n1,x,,x\n2,y,,\n3,x,,\n4,y,,\n"
    assert values(read(late))["1", "ann_2"] == "x"


def test_one_command_settles_every_doubt_at_once(cli, saved):
    rows = [[f"t{n}", who, "xy"[n % 2], n] for n in range(6) for who in ("ann", "bo", "gpt-4o")]
    rows += [["t0", "Ann", "y", 9], ["t0", "ann", "x", 9]]
    book = workbook([["Notes"], ["None"]], [["stimulus", "who", "verdict", "time"], *rows])
    refused = cli("agreement", saved("book.xlsx", book), "--json", ok=False)
    assert len(refused.err.splitlines()) == 7
    (found,) = json.loads(cli(*suggested(refused)).out)["questions"].values()
    assert (found["alpha"]["value"], list(found["judges"])) == (1, ["gpt-4o"])


def test_python_is_given_keywords_that_work(tmp_path, saved):
    path = tmp_path / saved("wide.csv", "id,ann,bo\n1,x,x\n2,y,y\n3,x,x\n")
    with pytest.raises(UserError, match=r"human=\('ann', 'bo'\)$"):
        annotate.agreement(path)


def test_a_file_without_a_header_or_raters_names_is_read_by_the_second_try(cli, saved):
    rows = [[f"w{who}", f"page{n}", "GR"[n % 2]] for n in range(8) for who in range(3)]
    bare = saved("bare.tsv", delimited(rows, "\t"))
    assert alpha(cli, *suggested(cli("agreement", bare, ok=False))[1:]) == 1
    rows[0][2] = "R"
    unnamed = saved("unnamed.csv", delimited([["id", "label"], *(row[1:] for row in rows)]))
    found = figures(cli, *suggested(cli("agreement", unnamed, ok=False)))
    assert (found["items"], len(found["annotators"])) == (8, 3)


def test_answers_keyed_by_item_and_then_by_rater_are_read_by_the_second_try(cli, saved):
    crews = {f"t{n}": [f"w{n % 4}", f"w{(n + 1) % 4}"] for n in range(9)}
    answers = {
        t: {w: {"tone": "ab"[n % 2]} for w in crew} for n, (t, crew) in enumerate(crews.items())
    }
    found = figures(
        cli, *suggested(cli("agreement", saved("x.json", json.dumps(answers)), ok=False))
    )
    assert (found["items"], len(found["annotators"]), found["alpha"]["value"]) == (9, 4, 1)


def test_labels_beside_texts_are_not_passed_over(cli, saved):
    rows = [[f"P{n}", "R", label, label] for n, label in enumerate("xyxy")]
    name = saved("texts.csv", delimited([["prompt", "response", "Maria", "Jonas"], *rows]))
    assert "8 ratings" in cli(*suggested(cli("import", name, "--study", "s", ok=False))).out
    assert "task response" in cli("import", name, "--study", "t", "--field", "value=").out


def test_facts_about_items_are_not_taken_for_labels():
    rng = random.Random(0)
    rows = [
        [n, f"P{n}", "R", *(rng.choice(["en", "de"]) for _ in "st"), rng.choice("abc")]
        for n in range(60)
    ]
    header = ["id", "prompt", "response", "source_lang", "target_lang", "category"]
    assert read(delimited([header, *rows])).ratings.empty


def test_a_sheet_of_a_built_in_tasks_questions_needs_no_option():
    rows = [["r1", "P", "R", who, "A2", 3, 0] for who in ("ann", "bo")]
    header = ["id", "prompt", "response", "rater", "mode", "helpfulness", "harm"]
    batch = read(delimited([header, *rows]))
    assert (batch.task.name, len(batch.ratings)) == ("response", 6)


def test_a_second_column_of_a_raters_answers_is_not_dropped():
    text = "item,rater,value,tone\n1,a,x,kind\n1,b,x,rude\n2,a,y,rude\n2,b,x,rude\n"
    assert "--human value --human tone" in refusal(text)
    assert len(read(text, fields={"value": "value"}).ratings) == 4


def test_a_judges_column_in_a_long_file_is_not_passed_over(cli, saved):
    rows = [[n, who, "xy"[n % 2], "xy"[n % 2]] for n in range(4) for who in "ab"]
    name = saved("long.csv", delimited([["item", "rater", "label", "gpt4"], *rows]))
    found = figures(cli, *suggested(cli("agreement", name, ok=False)))
    assert (list(found["annotators"]), found["judges"]["gpt4"]["n"]) == (["a", "b"], 4)


def test_a_column_can_name_the_question_of_a_judges_labels(cli, saved):
    name = saved("q.csv", "text_id,criterion,llm\nt1,tone,3\nt2,tone,4\nt1,facts,1\nt2,facts,2\n")
    options = ("--item", "text_id", "--field", "question=criterion", "--judge", "llm")
    assert "2 items and 4 ratings" in cli("import", name, "--study", "s", *options).out
    with annotate.connect("annotate.db") as workspace:
        assert set(workspace.study("s").ratings()["question"]) == {"tone", "facts"}


WIDE = "id,model,a,b,note\n1,m,x,x,k\n2,m,y,x,l\n"
PAIR = {"human": ("a", "b")}


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (PAIR | {"sheet": "Round 1"}, "--sheet"),
        (PAIR | {"model": "other"}, "--model"),
        (PAIR | {"lists": "votes"}, "--lists"),
        (PAIR | {"by": "colour"}, "--by"),
        (PAIR | {"rename": {"c": "a"}}, "--rename"),
        (PAIR | {"fields": {"rationale": "note"}}, "--field rationale=note"),
        (PAIR | {"fields": {"value": "note"}}, "--field value=note"),
        (
            {
                "human": ("a",),
                "task": "response",
                "question": "mode",
                "level": "interval",
                "relabel": {"x": "A1", "y": "A2"},
            },
            "--level",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_option_that_would_have_no_effect_is_refused(options, named):
    assert named in refusal(WIDE, **options)


def test_a_batchs_input_and_output_make_whole_items(cli, saved):
    def request(n):
        turns = [{"role": "user", "content": f"Name tea {n}."}]
        return {"custom_id": f"r{n}", "method": "POST", "body": {"model": "m", "messages": turns}}

    def reply(n):
        choices = [{"message": {"content": f"Mint {n}."}, "finish_reason": "stop"}]
        return {"custom_id": f"r{n}", "response": {"body": {"model": "m-0613", "choices": choices}}}

    asked = saved("in.jsonl", jsonl(request(0), request(1)))
    answered = saved("out.jsonl", jsonl(reply(1), reply(0)))
    assert "input" in cli("import", answered, "--study", "s", ok=False).err
    for name in (asked, answered, asked, answered):
        cli("import", name, "--study", "s")
    items = map(json.loads, cli("export", "s", "--what", "items", "--out", "-").out.splitlines())
    assert [(item["model"], item["prompt"], item["response"]) for item in items] == [
        ("m-0613", f"Name tea {n}.", f"Mint {n}.") for n in range(2)
    ]


def test_argillas_first_version_as_a_data_set():
    def row(n, first, second):
        given = [
            ("u0", first, "submitted"),
            ("u1", second, "submitted"),
            ("u9", "good", "discarded"),
        ]
        quality = [{"user_id": u, "value": value, "status": status} for u, value, status in given]
        order = [
            {"user_id": "u0", "value": {"rank": [2, 1], "value": ["a", "b"]}, "status": "submitted"}
        ]
        rest = {"quality-suggestion": "good", "order-suggestion": None, "external_id": None}
        return {"prompt": f"P{n}", "response": "R", "quality": quality, "order": order} | rest

    pairs = [("good", "good"), ("bad", "bad"), ("good", "bad"), ("bad", "bad")]
    ratings = read(jsonl(*(row(n, *pair) for n, pair in enumerate(pairs)))).ratings
    people = ratings[ratings["kind"] == "human"].groupby("question")["value"].agg(list)
    assert people.to_dict() == {
        "quality": [v for pair in pairs for v in pair],
        "order": ["b > a"] * 4,
    }


def test_argillas_first_version_as_records():
    def response(user, status, *ranks):
        value = [{"value": name, "rank": rank} for name, rank in zip("abc", ranks, strict=True)]
        return {"user_id": user, "status": status, "values": {"order": {"value": value}}}

    given = [response("u1", "submitted", 3, 2, 1), response("u2", "draft", 1, 2, 3)]
    batch = read(json.dumps([{"fields": {"text": f"T{n}"}, "responses": given} for n in range(2)]))
    assert list(values(batch).values()) == ["c > b > a"] * 2


def test_an_unscored_inspect_sample_is_invalid_on_each_of_its_scorers_values():
    turns = [
        {"role": "user", "content": "Name a fruit."},
        {"role": "assistant", "content": "Pear."},
    ]
    scores = [{"tone": 1, "fact": 0}, {"tone": 0, "fact": 1}, float("nan")]
    samples = [
        {"id": n, "messages": turns, "scores": {"g": {"value": s}}} for n, s in enumerate(scores)
    ]
    found = values(
        read(json.dumps({"eval": {"model": "m"}, "samples": samples})), "item", "question"
    )
    assert (len(found), found["2", "tone"], found["2", "fact"]) == (6, None, None)


def test_label_studios_per_region_answers_are_named_as_the_cause():
    result = [
        {
            "from_name": "keep",
            "to_name": "text",
            "value": {"start": 0, "end": 3, "choices": ["yes"]},
        }
    ]
    task = {
        "id": 1,
        "data": {"text": "Tea."},
        "annotations": [{"completed_by": 1, "result": result}],
    }
    assert "per-region answers are not read" in refusal(json.dumps([task]))


@pytest.mark.slow
def test_a_report_is_printed_in_an_ascii_locale(tmp_path, saved):
    rows = [[n, *["sûr", "non"][n % 2 :][:1] * 3] for n in range(8)]
    saved("audit.csv", delimited([["id", "ann_1", "ann_2", "judge"], *rows]))
    bare = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}
    command = [sys.executable, "-m", "annotate", "audit", str(tmp_path / "audit.csv")]
    done = subprocess.run(command, env=os.environ | bare, capture_output=True, check=True)
    assert "sûr" in done.stdout.decode()
