import json
from itertools import count

import numpy as np
import pandas as pd
import pytest

import annotate
from annotate.errors import UserError
from benchmarks import rubric_coverage


def criterion(text, points, *tags):
    return {"criterion": text, "points": points, "tags": list(tags)}


RUBRICS = {
    "flowers": [
        criterion("Says to trim the stems", 5, "accuracy"),
        criterion("Says to change the water", 3, "completeness"),
        criterion("Claims that they last for months", -4, "accuracy"),
        criterion("Names a place to avoid", 2, "completeness"),
    ],
    "kettle": [
        criterion("Suggests vinegar", 1, "accuracy"),
        criterion("Suggests bleach", -6, "safety"),
    ],
    "greeting": [criterion("Is rude", -2, "safety")],
}
MET = {
    "fair": {"flowers": "1|3", "kettle": "1", "greeting": "1"},
    "reckless": {"flowers": "1|2|4", "kettle": "2", "greeting": "none"},
    "uneven": {"flowers": "3", "kettle": "1", "greeting": "none"},
}


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with annotate.connect("annotate.db") as opened:
        yield opened


def worked():
    return pd.DataFrame(
        {"id": key, "model": model, "prompt": f"On {key}?", "response": f"By {model}."}
        | {"rubrics": RUBRICS[key], "ann": met, "llm": "none" if key == "greeting" else "1"}
        | {"example_tags": ["home"] if key == "flowers" else []}
        for model, answers in MET.items()
        for key, met in answers.items()
    )


def study_of(workspace, table, name="graded", **options):
    workspace.add(table, name, **({"human": "ann", "judge": "llm"} | options))
    return workspace.study(name)


def scores(found, source="gold"):
    return {m: own[source]["rubric_score"]["value"] for m, own in found["models"].items()}


def by_tag(found, model, source="gold"):
    tags = found["breakdowns"][model][source]["rubric_score"]["tag"]
    return {tag: (figure["value"], figure["n"]) for tag, figure in tags.items()}


def test_scores_equal_a_worked_case(workspace):
    found = study_of(workspace, worked()).metrics()
    # (1/10 + 1) / 2; (1 - 6) / 2, clipped; (-4/10 + 1) / 2, since no single item is clipped.
    expected = {"fair": 0.55, "reckless": 0, "uneven": 0.3}
    assert scores(found) == pytest.approx(expected)
    assert scores(found, "corrected:llm") == pytest.approx(expected)
    assert scores(found, "llm") == pytest.approx(dict.fromkeys(MET, 0.75))
    assert by_tag(found, "fair") == {
        "accuracy": (pytest.approx((1 / 5 + 1) / 2), 2),
        "completeness": (pytest.approx(0), 1),
        "home": (pytest.approx(0.1), 1),
    }
    assert by_tag(found, "uneven")["accuracy"][0] == pytest.approx((-4 / 5 + 1) / 2)
    assert by_tag(found, "uneven")["home"][0] == 0
    for own in found["models"].values():
        figure = own["gold"]["rubric_score"]
        assert 0 <= figure["low"] <= figure["value"] <= figure["high"] <= 1
        assert figure["n"] == 2
    notes = " ".join(found["notes"])
    assert "leaves out 3 items with no positive points" in notes
    assert "No item has positive points under 'safety'" in notes


def test_the_commands_give_scores_and_comparisons_by_tag(workspace, cli):
    study_of(workspace, worked())
    assert "Rubric score by tag" in cli("metrics", "graded").out
    assert "Rubric score by tag" in cli("metrics", "graded", "--by", "tag").out
    assert "cannot be crossed" in cli("metrics", "graded", "--by", "tag", "--by", "x", ok=False).err

    def gap(*options, group=None):
        found = json.loads(
            cli("compare", "graded", "--metric", "rubric_score", "--json", *options).out
        )
        return next(
            pair["difference"]["value"]
            for pair in found["comparisons"]
            if (pair["source"], pair["first"], pair["second"]) == ("gold", "fair", "reckless")
            and pair.get("group") == group
        )

    assert gap() == pytest.approx(0.55)
    assert gap("--by", "tag", group="accuracy") == pytest.approx(0.6 - 0.5)


def test_results_open_on_the_score_and_its_plot(db, open_page):
    study_of(annotate.connect(db.location), worked(), "shown")
    page = open_page("results", "shown")
    text = "".join(element.proto.body for element in page.get("html"))
    assert text.index("<caption>Rubric grading") < text.index("<strong>Rubric score</strong>")
    assert len(page.get("vega_lite_chart")) == 1


def test_a_tied_criterion_counts_by_its_votes_and_the_settled_ones_whole(workspace):
    table = worked().head(1).assign(ann="1|2", bob="1|3")
    found = study_of(workspace, table, human=["ann", "bob"]).metrics()
    figure = found["models"]["fair"]["gold"]["rubric_score"]
    assert figure["value"] == pytest.approx((5 + 3 / 2 - 4 / 2) / 10)
    assert figure["if_adjudicated"] == pytest.approx({"lowest": 0.1, "highest": 0.8})


def test_many_tags_of_an_item_all_count(workspace):
    tags = [f"a theme with a long name {n}" for n in range(10)]
    found = study_of(workspace, worked().head(1).assign(example_tags=[tags])).metrics()
    assert [by_tag(found, "fair")[tag][0] for tag in tags] == pytest.approx([0.1] * 10)


def test_a_study_with_no_positive_points_says_why_it_has_no_score(workspace):
    found = study_of(workspace, worked().query("id == 'greeting'"), task="rubric").metrics()
    figure = found["models"]["fair"]["gold"]["rubric_score"]
    assert figure["value"] is None
    assert "positive points" in figure["reason"]


def test_entries_without_points_count_alike_beside_a_tasks_other_questions(workspace, tmp_path):
    (tmp_path / "own.yaml").write_text(
        "name: own\nshow: [{field: prompt}, {field: needs, type: list}]\nquestions:\n"
        "- {name: has, text: Which, type: checklist, entries: needs}\n"
        "- {name: polite, text: Polite, options: [{value: y}, {value: n}]}\n"
    )
    table = pd.DataFrame({"prompt": ["Hi"], "needs": [["a", "b", "c", "d"]], "ann": ["2|4"]})
    workspace.add(table, "own", task="own.yaml", human="ann", question="has")
    found = workspace.study("own").metrics()["models"]["all"]["gold"]
    assert found["rubric_score"]["value"] == 0.5
    assert "polite_y" in found


@pytest.mark.parametrize(
    ("what", "name"),
    [("ratings", f"out.{kind}") for kind in ("csv", "parquet", "xlsx", "jsonl")]
    + [("release", "out.zip")],
)
def test_an_export_imports_again_with_points_and_tags(workspace, what, name):
    # An item's own tags are metadata, which the ratings alone do not have.
    table = worked().drop(columns=["example_tags"] * (what == "ratings"))
    study = study_of(workspace, table)
    study.export(what, name, **({"with_text": True} if what == "ratings" else {}))
    workspace.add(name, "again")
    before, after = study.metrics(), workspace.study("again").metrics()
    assert after["models"] == before["models"]
    assert after["breakdowns"] == before["breakdowns"]


def test_an_export_without_text_gives_no_score_from_made_up_points(workspace):
    study_of(workspace, worked()).export("ratings", "out.csv")
    workspace.add("out.csv", "again")
    figure = workspace.study("again").metrics()["models"]["fair"]["gold"]["rubric_score"]
    assert figure["value"] is None
    assert "with their text" in figure["reason"]


def test_an_edit_of_a_criterion_keeps_its_points_and_new_points_change_the_score(workspace):
    study = study_of(workspace, worked().head(1))
    study.edit("flowers", {"rubrics.1": "Says to cut the stems"}, keep_ratings=True)
    assert scores(study.metrics()) == pytest.approx({"fair": 0.1})
    heavier = [criterion("Says to cut the stems", 15), *RUBRICS["flowers"][1:]]
    study.edit("flowers", {"rubrics": heavier}, keep_ratings=True)
    assert scores(study.metrics()) == pytest.approx({"fair": 11 / 20})
    with pytest.raises(UserError, match="rubrics"):
        study.edit("flowers", {"rubrics": [{"points": 3}]}, keep_ratings=True)


def audited(workspace, misses):
    """A judge that errs 1 time in 20 on criteria that are common or rare, but for `misses`."""
    random = np.random.default_rng(0)
    chances = np.array([0.5, 0.9, 0.6, 0.1, 0.3])
    rubric = [criterion(f"Does thing {n}", 3, "helpful") for n in range(4)]
    rubric.append(criterion("Gives a wrong dose", -5, "safety"))
    met = random.random((200, 5)) < chances
    said = met ^ (random.random(met.shape) < 0.05)
    said[:, misses] = False
    table = pd.DataFrame(
        {"prompt": f"Question {n}", "response": "An answer.", "rubrics": rubric}
        | {"ann": met[n].tolist(), "llm": said[n].tolist()}
        for n in range(len(met))
    )
    return table, study_of(workspace, table).audit()


def test_the_audit_names_the_criterion_and_the_tag_that_a_judge_misses(workspace):
    table, found = audited(workspace, [4])
    judge = found["questions"]["met"]["judges"]["llm"]
    weak = {(each["by"], each["slice"]) for each in judge["fails_on"]}
    assert weak == {("criterion", "Gives a wrong dose"), ("tag", "safety"), ("points", "negative")}
    assert judge["slices"]["tag"]["helpful"]["accuracy"]["n"] == 800
    assert "Gives a wrong dose" in found.to_markdown()
    of_file = annotate.audit(table, human="ann", judge="llm")
    assert of_file["questions"]["met"]["judges"]["llm"]["fails_on"] == judge["fails_on"]


def test_a_rare_criterion_is_no_weakness_of_an_even_judge(workspace):
    assert audited(workspace, [])[1]["questions"]["met"]["judges"]["llm"]["fails_on"] == []


@pytest.mark.slow
def test_the_corrected_score_covers_a_simulated_truth(workspace):
    numbers = count()

    def metrics(table):
        number = next(numbers)
        study = study_of(
            workspace, table, f"s{number}", human="person", judge="judge", sample="random"
        )
        found = study.metrics()
        if not number:  # The benchmark's short cut gives the same.
            short, source = rubric_coverage.measured(table), "corrected:judge"
            assert scores(found, source) == pytest.approx(scores(short, source))
        return found

    found = rubric_coverage.coverage(rubric_coverage.Setting(120, 40, 0.65), 30, metrics)
    # Even exact intervals miss 3 of 30 studies one time in five. The benchmark runs hundreds.
    for part in ("whole", "by tag"):
        assert found[part, "corrected"][0] >= 26 / 30
    assert found["whole", "corrected"][1] < found["whole", "people alone"][1]
    assert found["whole", "judge alone"][0] < 0.5
