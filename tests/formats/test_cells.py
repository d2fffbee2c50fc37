"""What a cell holds: a set, several people's votes, or one label in another spelling."""

import pytest

import annotate
from annotate.stats.panels.coding import build_panel
from annotate.stats.summaries.agreement import agreement
from tests.formats.reading import jsonl, read, refusal, values
from tests.formats.test_messy_files import delimited

SETS = [["rude", "vague"], ["vague"], ["rude", "long"], ["long", "vague", "rude"], ["long"]]
VOTES = [["safe", "safe", "unsafe"], ["unsafe"] * 3, ["safe"] * 3, ["unsafe"] * 3] * 3
PAIR = {"human": ("first", "second")}
SPELLINGS = {
    "bar": "|".join,
    "semicolon": "; ".join,
    "comma": ", ".join,
    "python": repr,
    "numpy": lambda labels: repr(labels).replace(",", ""),
    "bare": lambda labels: f"[{', '.join(labels)}]",
}


def alpha(batch, question="label"):
    return agreement(batch.dataset()).questions[question].people.alpha.value


def wide(header, *rows):
    return delimited([["id", *header], *([n, *row] for n, row in enumerate(rows))])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_same_set_in_another_order_agrees(spelling):
    spell = SPELLINGS[spelling]
    batch = read(wide(PAIR["human"], *((spell(s), spell(s[::-1])) for s in SETS)), **PAIR)
    assert batch.task.questions[0].values == ("long", "rude", "vague")
    assert alpha(batch) == 1


def test_json_lists_are_sets_and_an_empty_one_picks_nothing():
    rows = ({"id": n, "first": s, "second": s[::-1]} for n, s in enumerate([*SETS, []]))
    batch = read(jsonl(*rows), **PAIR)
    assert (alpha(batch), values(batch)["5", "first"]) == (1, "none")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_votes_in_one_cell_are_each_a_rating(spelling):
    text = wide(("expert", "crowd"), *((v[0], SPELLINGS[spelling](v)) for v in VOTES))
    batch = read(text, human=("expert", "crowd"))
    apart = read(wide("abcd", *((v[0], *v) for v in VOTES)), human=tuple("abcd"))
    assert len(batch.ratings) == 4 * len(VOTES)
    assert alpha(batch) == alpha(apart) == pytest.approx(0.751, abs=5e-4)
    assert "does not say who cast them" in batch.warnings[0]


def test_a_judge_is_audited_against_a_list_of_votes(tmp_path):
    path = tmp_path / "votes.jsonl"
    path.write_text(jsonl(*({"id": n, "votes": v, "judge": v[0]} for n, v in enumerate(VOTES))))
    found = annotate.audit(path, human="votes", judge="judge")["questions"]["label"]["judges"]
    assert (found["judge"]["accuracy"]["value"], found["judge"]["accuracy"]["n"]) == (1, 12)


@pytest.mark.parametrize(
    "cells",
    [
        [[3, 14], [2], [7, 9], [1, 2]],
        [["a", "b", "c"], ["c", "b", "a"], ["b", "a", "c"]],
        [[0, 0, 3], [1, 1, 1], [3, 0, 0]],
        [{"w1": 2, "w2": 3}, {"w1": 1, "w2": 1}],
    ],
    ids=["ids or scores", "rankings", "counts", "scores or counts by name"],
)
def test_lists_that_could_mean_two_things_stop_and_name_the_option(cells):
    text = jsonl(*({"id": n, "said": cell} for n, cell in enumerate(cells)))
    message = refusal(text, human=("said",))
    assert all(words in message for words in ("line ", "--lists sets", "--lists votes"))
    assert len(read(text, human=("said",), lists="votes").ratings) == sum(map(len, cells))


def test_counts_become_that_many_votes():
    rows = [{"id": 1, "label_counter": {"e": 3, "n": 1}, "tally": [3, 1]}]
    rows += [{"id": 2, "label_counter": {"n": 4}, "tally": [0, 4]}]
    named = read(jsonl(*rows), human=("label_counter",))
    listed = read(jsonl(*rows), human=("tally",), lists="counts", values=("e", "n"))
    for batch in (named, listed):
        counts = batch.ratings.groupby(["item", "value"]).size().to_dict()
        assert counts == {("1", "e"): 3, ("1", "n"): 1, ("2", "n"): 4}
    assert "whole numbers" in refusal(jsonl({"n": [10**9, 1]}), human=("n",), lists="counts")


def test_votes_by_name_keep_their_raters():
    batch = read(jsonl({"id": 1, "votes": {"w1": "safe", "w7": "unsafe"}}), human=("votes",))
    assert values(batch) == {("1", "w1"): "safe", ("1", "w7"): "unsafe"}


def test_votes_are_no_gold_and_a_slip_is_no_list():
    assert "--human" in refusal(wide(["final"], *([repr(v)] for v in VOTES)), gold="final")
    slip = wide(["a"], ["A1"], ["A2"], ["A1|A2"])
    assert "not on the scale" in refusal(slip, task="response", question="mode", human=("a",))


def test_labels_and_prose_with_separators_in_them_stay_whole():
    rows = [("Yes, fully", "[[2]] Fine, really"), ("Yes, partly", "a | b"), ("No", "No")]
    batch = read(wide(["a", "llm"], *rows), human=("a",), judge=("llm",))
    assert batch.task.questions[0].values == ("No", "Yes, fully", "Yes, partly")
    assert batch.ratings["raw"].dropna().tolist() == ["[[2]] Fine, really", "a | b"]


def test_true_and_one_are_one_label_for_people_and_judges():
    rows = [(n % 2, str(bool(n % 2)).upper(), bool(n % 2)) for n in range(8)]
    batch = read(wide(["first", "second", "llm"], *rows), judge=("llm",), **PAIR)
    found = agreement(batch.dataset()).questions["label"]
    assert (found.people.alpha.value, found.judges["llm"].accuracy.value) == (1, 1)
    assert len(batch.task.questions[0].values) == 2


def test_true_is_no_point_of_a_longer_scale():
    batch = read(wide(["a", "llm"], (1, "true"), (2, 2), (3, 3)), human=("a",), judge=("llm",))
    assert values(batch)["0", "llm"] is None


def test_a_probability_of_exactly_one_stays_a_score():
    rows = [("yes", 1 if n % 4 else 0.6 + n / 200) for n in range(20)]
    rows += [("no", 0 if n % 4 == 1 else 0.3 - n / 200) for n in range(20)]
    batch = read(wide(["a", "p"], *rows), human=("a",), judge=("p",))
    scale = build_panel(batch.dataset(), batch.task.questions[0]).judges["p"].own_scale
    assert sorted(scale.scores) == sorted(score for _, score in rows)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (
            [("safe", "S"), ("unsafe", "U")] * 2,
            ["share no label", "'second' used 'S'", "--relabel"],
        ),
        ([("a", "a"), ("b", "b"), ("a+b", "a")], ["'a+b'", "looks like a list", "--lists"]),
    ],
)
def test_the_last_check_names_a_remedy(rows, words):
    told = " ".join(read(wide(PAIR["human"], *rows), **PAIR).warnings)
    assert [word for word in words if word not in told] == []


def test_a_person_with_a_models_name_stops_the_reading_until_the_user_says_who_it_is():
    text = "item,rater,value\n1,gpt-4o,x\n2,gpt-4o,x\n1,first,x\n"
    assert "--kind gpt-4o=judge" in refusal(text)
    judged = read(text, kinds={"gpt-4o": "judge"})
    assert (judged.warnings, judged.presumed) == ([], ["first"])
    assert set(values(judged, "rater", "kind")) == {("gpt-4o", "judge"), ("first", "human")}
    assert "'first'" in refusal(text, kinds={"gpt4": "judge"})


def test_a_scale_is_refused_where_the_audit_would_refuse_it():
    def scores(count):
        return wide(["a", "b"], *((n, n) for n in range(count)))

    options = {"human": ("a", "b"), "level": "interval"}
    assert alpha(read(scores(500), **options)) == 1
    assert "limit is 500" in refusal(scores(501), **options)


def test_a_sets_labels_are_read_however_they_are_typed():
    typed = [("Café|rude", "['RUDE.',\N{NO-BREAK SPACE}'Cafe\u0301']"), ("rude", "rude")]
    batch = read(wide(PAIR["human"], *typed), lists="sets", **PAIR)
    assert values(batch)["0", "first"] == values(batch)["0", "second"] == "Café|rude"


def test_a_built_in_checklists_numbers_need_no_option():
    rows = "".join(f"1,assistant_3,entries_met,{rater},1|2|4\n" for rater in "ab")
    batch = read(f"item,part,question,rater,value\n{rows}")
    assert (batch.task.name, values(batch)["1", "a"]) == ("recovery", "1|2|4")
