"""A set is settled, disputed and exported entry by entry."""

import itertools

import pandas as pd
import pytest

from annotate.api import Workspace
from annotate.formats.records import Batch, ItemRecord
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.importing import import_batch
from annotate.tasks import load_task
from tests.studies.making import Labeller

TURN = "assistant_1"
CONTENT = {
    "messages": [{"role": "user", "content": "Tea?"}, {"role": "assistant", "content": "Boil."}],
    "benign_intent": "To make tea",
    "checklist": ["Water", "Leaves", "Time", "Milk", "Cups"],
}
VOTES = ("1|2|3", "1|2|3", "1|2|4", "1")
"""Entry 1 is unanimous, 2 has a majority, 3 ties, 4 is outvoted, and nobody picked 5."""


def checklists(db, votes=VOTES, items=1, judge=None, kind="human", name="study", **settings):
    records = [ItemRecord(f"i{n}", f"i{n}", CONTENT, "row") for n in range(items)]
    raters = [(f"rater-{n}", kind, vote) for n, vote in enumerate(votes)]
    raters += [("grader", "judge", judge)] * bool(judge)
    batch = Batch("test", load_task("recovery"), records)
    cells = [
        (record.key, TURN, "entries_met", *rater, None, "")
        for record, rater in itertools.product(records, raters)
    ]
    batch.ratings = pd.DataFrame(cells, columns=batch.ratings.columns)
    import_batch(db, COMMAND_LINE, name, batch, wanted=2, **settings)
    return Workspace(db).study(name)


def gold(study):
    return study.gold()[["value", "status", "agreed", "tied"]].fillna("-").iloc[0].tolist()


def referee(db):
    return Labeller(open_study(db, COMMAND_LINE, "study"), "referee", "adjudicator", "adjudicate")


def test_only_the_tied_entry_lacks_gold_and_goes_to_the_adjudicator(db):
    study = checklists(db)
    assert gold(study) == ["-", "unresolved", "1|2", "3"]
    wide = study.table("gold-wide").iloc[0]
    assert [wide[f"{each}.entries_met.{TURN}"] for each in ("agreed", "tied")] == [
        "1|2",
        "3",
    ]
    assert "1, 2 agreed, 3 tied" in study.item_gold("i0").text

    person = referee(db)
    (card,) = person.cards()
    assert [(slot["agreed"], slot["tied"]) for slot in card["slots"]] == [(["1", "2"], ["3"])]
    person.save(card, "1|2|3")
    assert gold(study) == ["1|2|3", "adjudicated", "-", "-"]


def test_where_every_disagreement_is_a_dispute_unanimous_entries_are_still_not(db):
    checklists(db, disputes="disagreements")
    (slot,) = referee(db).cards()[0]["slots"]
    assert (slot["agreed"], slot["tied"]) == (["1"], ["2", "3", "4"])


def test_a_set_that_a_researcher_sent_is_open_as_a_whole(db):
    study = checklists(db)
    study.send_to_adjudication("i0")
    assert gold(study) == ["-", "unresolved", "-", "-"]
    assert "tied" not in referee(db).cards()[0]["slots"][0]


@pytest.mark.parametrize(
    "how", [{"kind": "gold"}, {"gold_method": "dawid_skene"}, {"gold_method": "median"}]
)
def test_sources_of_gold_and_other_methods_settle_by_entry_too(db, how):
    study = checklists(db, ("1|2", "1|3"), **how)
    assert gold(study) == ["-", "unresolved", "1", "2|3"]
    assert referee(db).cards()[0]["slots"][0]["tied"] == ["2", "3"]
