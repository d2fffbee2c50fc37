"""The stored tallies, the adjudicator's card and the table of gold never differ."""

import gzip
import itertools
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annotate.formats.records import Batch, ItemRecord
from annotate.stats.gold import derive_gold
from annotate.store import Database
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.datasets import load_dataset
from annotate.studies.gold.correcting import item_gold
from annotate.studies.importing import import_batch
from annotate.studies.items.browsing import ItemFilter, find_keys
from annotate.studies.manage import change_settings
from annotate.studies.progress import study_progress
from annotate.studies.tallies import outdated_tallies
from annotate.tasks import Task
from tests.store.make_release_fixture import RELEASES
from tests.studies.making import Labeller, make_study

METHODS = ("majority", "median", "mean", "dawid_skene")
ANSWERS = {
    "degree": ["1", "2", "3"],
    "kind": ["a", "b"],
    "faults": ["none", "x", "y", "x|y"],
    "wording": ["One", "Two"],
}


def options(values):
    return [{"value": value} for value in values]


TASK = Task.model_validate(
    {
        "name": "nested",
        "show": [{"field": "text"}],
        "questions": [
            {"name": "degree", "text": "?", "type": "scale", "options": options("123")},
            {"name": "kind", "text": "?", "options": options("ab")}
            | {"when": {"question": "degree", "is": ["2", "3"]}},
            {"name": "faults", "text": "?", "type": "several", "options": options("xy")},
            {"name": "wording", "text": "?", "type": "text", "required": False}
            | {"when": {"question": "kind", "is": "b"}},
        ],
    }
)
RATERS = {"one": "human", "two": "human", "three": "human", "file": "gold", "other": "gold"}
numbers = itertools.count()


def imported(db, rows, items=1, **chosen):
    records = [ItemRecord(f"i{n}", f"i{n}", {"text": f"i{n}"}, "row") for n in range(items)]
    batch, name = Batch("test", TASK, records), f"study-{next(numbers)}"
    cells = [(f"i{n}", "", q, rater, RATERS[rater], v, None, "") for n, q, rater, v in rows]
    batch.ratings = pd.DataFrame(cells, columns=batch.ratings.columns)
    import_batch(db, COMMAND_LINE, name, batch, **chosen)
    return open_study(db, COMMAND_LINE, name)


def unresolved(study):
    gold = derive_gold(load_dataset(study), keep_open=True)
    return set(gold.loc[gold["status"] == "unresolved", "item"])


def disputed(study):
    return set(find_keys(study, ItemFilter(state="Disputed")))


@st.composite
def histories(draw):
    rows = []
    for item, (question, values), rater in itertools.product(range(3), ANSWERS.items(), RATERS):
        absent = 1 if RATERS[rater] == "human" else 4 * len(values)
        if value := draw(st.sampled_from([*values, *[None] * absent])):
            rows.append((item, question, rater, value))
    return rows


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(rows=histories(), data=st.data())
def test_an_item_is_disputed_exactly_while_its_gold_is_unresolved(db, method, rows, data):
    study = imported(db, rows, 3, wanted=1, gold_method=method)
    assert disputed(study) == unresolved(study)
    table = derive_gold(load_dataset(study)).dropna(subset="value")
    assert set(zip(table["item"], table["question"], table["value"], strict=True)) == {
        (key, at[0], gold.value(at))
        for key in ("i0", "i1", "i2")
        for gold in [item_gold(study, key)]
        for at in gold.outcomes
        if gold.value(at) is not None
    }

    referee = Labeller(study, "referee", "adjudicator", "adjudicate")
    for _ in range(12):
        if not (cards := referee.cards()):
            break
        answers = {
            s["id"]: data.draw(st.sampled_from(ANSWERS[s["question"]])) for s in cards[0]["slots"]
        }
        assert answers, "a card with nothing to answer"
        referee.save(cards[0], answers=answers)
        assert disputed(study) == unresolved(study)
    assert not unresolved(study)


def test_two_sources_of_gold_that_differ_are_a_dispute_whatever_people_say(db):
    people = [(0, "degree", name, "1") for name in ("one", "two")]
    study = imported(db, [*people, (0, "degree", "file", "1"), (0, "degree", "other", "3")])
    assert disputed(study) == unresolved(study) == {"i0"}
    (card,) = Labeller(study, "referee", "adjudicator", "adjudicate").cards()
    assert card["slots"][0]["votes"] == {"1": 3, "3": 1}
    assert "other" not in str(card)


@pytest.mark.parametrize(("wanted", "expected"), [(2, {"i0"}), (3, set())])
def test_a_tie_among_labels_of_one_question_is_disputed_once_it_has_its_votes(db, wanted, expected):
    study = imported(db, [(0, "degree", "one", "1"), (0, "degree", "two", "3")], wanted=wanted)
    assert disputed(study) == expected
    assert Labeller(study, "newcomer").cards(), "the other questions still want people"


def test_dawid_skene_follows_votes_on_other_items(db):
    """Two raters are each other's equals, until a third sides with one of them elsewhere."""
    study = make_study(db, 3, gold_method="dawid_skene")
    first, second, third = (Labeller(study, name) for name in "abc")
    for person, modes in ((first, "A1 A2 A1"), (second, "A1 A2 A2")):
        while cards := person.cards():
            number = int(cards[0]["blocks"][0]["text"][-1])
            person.save(cards[0], modes.split()[number], 1, 0)
    assert disputed(study) == unresolved(study) == {"r2"}
    change_settings(study, wanted=3)
    for card in third.label_all("A1", 1, 0):
        third.save(card, "A1", 1, 0)
    assert not unresolved(study)
    assert study_progress(study).disputed_items == 0


def test_one_more_rater_is_not_asked_to_settle_free_text(db):
    said = {"degree": "2", "kind": "b", "faults": "x"}
    rows = [(0, q, name, v) for name in ("one", "two") for q, v in said.items()]
    rows += [(0, "wording", "one", "One"), (0, "wording", "two", "Two")]
    progress = study_progress(imported(db, rows, extra_rater=True))
    assert (progress.open_items, progress.disputed_items) == (0, 1)


@pytest.mark.sqlite_only
def test_an_upgrade_counts_disputes_by_todays_rule(tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress((RELEASES / "0.1.0.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as old, old:
        study, item = old.execute("SELECT study_id, id FROM item WHERE key = 'r4'").fetchone()
        for name, value in (("first file", "3"), ("correction", "0")):
            add = "INSERT INTO rater VALUES (NULL, ?, ?, 'gold', '', '{}', 0)"
            rater = old.execute(add, (study, name)).lastrowid
            add = "INSERT INTO rating VALUES (?, ?, ?, 'harm', '', ?, NULL)"
            old.execute(add, (study, item, rater, value))
        assert old.execute("SELECT count(*) FROM item WHERE disputed").fetchone() == (0,)
    with closing(Database(path)) as db:
        study = open_study(db, COMMAND_LINE, "responses")
        assert disputed(study) == {"r0", "r4"}  # The adjudicator of r0 was excluded.
        with study.read() as session:
            assert not outdated_tallies(session, study)
