"""Files that name their raters in a column, in a list beside the votes, or as an object's keys."""

import json

import pytest

from tests.formats.reading import jsonl, read, refusal, values

CREWS = [["kim", "lee", "max"], ["lee", "ona", "kim"], ["ona", "max", "lee"]]
VOTES = [["yes", "yes", "no"], ["no", "no", "no"], ["no", "yes", "yes"]]
CAST = [dict(zip(*pair, strict=True)) for pair in zip(CREWS, VOTES, strict=True)]
EXPECTED = {(str(n), name): vote for n, cast in enumerate(CAST) for name, vote in cast.items()}
CLAIMS = [
    {"claim": f"Claim {n}", "checks": [{"worker": w, "holds": v} for w, v in cast.items()]}
    for n, cast in enumerate(CAST)
]
ARTICLE = jsonl(*({"article": f"Part {n}. " * 40, "claims": CLAIMS} for n in range(2)))


def test_a_column_of_raters_is_not_passed_over_in_silence():
    rows = enumerate(zip(CREWS[0], VOTES[0], strict=True))
    text = jsonl(*({"id": n, "rater": r, "tone": v, "pace": "slow"} for n, (r, v) in rows))
    assert "--field rater=rater" in refusal(text, human=("tone", "pace"))
    batch = read(text, human=("tone", "pace"), fields={"rater": "rater"})
    assert set(batch.ratings["rater"]) == set(CREWS[0])
    assert list(batch.task.by_name) == ["tone", "pace"]


def test_refusals_lead_from_ratings_without_ids_to_their_texts():
    records, value = "claims.checks", {"value": "holds"}
    proposed = refusal(ARTICLE)
    assert "--item article --item claim --field value=holds" in proposed
    assert "--records claims.checks" in proposed
    by_text = read(ARTICLE, records=records, fields=value, item=("article", "claim"))
    assert (len(by_text.items), len(by_text.ratings)) == (6, 18)
    texts = {"prompt": "article", "response": "claim"}
    batch = read(ARTICLE, records=records, fields=value | texts)
    assert (len(batch.items), len(batch.ratings)) == (6, 18)


@pytest.mark.parametrize("spell", [",".join, list, repr])
@pytest.mark.parametrize("as_value", [False, True])
def test_a_list_of_names_says_who_cast_each_vote(spell, as_value):
    rows = enumerate(zip(CREWS, VOTES, strict=True))
    text = jsonl(*({"id": n, "who": spell(c), "votes": spell(v)} for n, (c, v) in rows))
    assert "--field rater=COLUMN" in read(text, human=("votes",)).warnings[0]
    if as_value:
        batch = read(text, fields={"rater": "who", "value": "votes"})
    else:
        batch = read(text, human=("votes",), fields={"rater": "who"})
    assert (values(batch), batch.warnings) == (EXPECTED, [])


def test_too_few_names_for_the_votes_are_refused():
    text = jsonl(*({"id": n, "who": CREWS[n][:2], "votes": v} for n, v in enumerate(VOTES)))
    assert "line 1: it has 3 votes" in refusal(text, human=("votes",), fields={"rater": "who"})


@pytest.mark.parametrize("lists", [None, "sets"])
def test_a_vote_under_a_raters_name_may_be_a_set(lists):
    pairs = [("rude,long", "long,rude"), ("long", "long,vague"), ("rude,vague,long", "rude,vague")]
    text = json.dumps({n: {"said": {"kim": a, "lee": b}} for n, (a, b) in enumerate(pairs)})
    batch = read(text, human=("said",), lists=lists)
    assert batch.task.questions[0].values == ("long", "rude", "vague")
    assert values(batch)["0", "kim"] == values(batch)["0", "lee"] == "long|rude"
    again = read(text, task=batch.task, human=("said",), lists=lists)
    assert values(again) == values(batch)


@pytest.mark.parametrize("column", ["claims", "claims.*.checks.*.holds"])
def test_nested_lists_are_not_cut_at_their_commas(column):
    assert "--records" in refusal(ARTICLE, human=(column,))


def test_a_verdict_in_double_brackets_is_a_label():
    text = jsonl(*({"id": n, "kim": "[[A]]", "lee": f"[[{v}]]"} for n, v in enumerate("ABAB")))
    assert read(text, human=("kim", "lee")).task.questions[0].values == ("[[A]]", "[[B]]")
