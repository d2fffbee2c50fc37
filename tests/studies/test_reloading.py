"""A dataset that is loaded again after a change equals one that is loaded afresh."""

import pandas as pd
import pytest
from sqlalchemy import Integer, Text, cast, literal, select, union_all

from annotate.store.sql.frames import fetch_frame
from annotate.store.tables.studies import Item
from annotate.studies import datasets
from annotate.studies.datasets import Kept, load_dataset
from annotate.studies.events import mark_changed
from annotate.studies.submissions import ensure_rater, submit
from tests.studies.making import Labeller, make_study


def judge(study, key, value):
    with study.write() as session:
        item = session.scalar(select(Item.id).filter_by(key=key))
        rater = ensure_rater(session, study.id, "llm", "judge")
        submit(session, study, item, rater, {("mode", ""): value, ("harm", ""): "0"})


def test_only_a_persons_answer_leaves_the_items_and_the_judges_unread(db, monkeypatch):
    study, kept, reads = make_study(db, 4), Kept(), []
    read_all = datasets._standing
    monkeypatch.setattr(datasets, "_standing", lambda *given: reads.append(1) or read_all(*given))
    person = Labeller(study, "rater-1")
    cards = person.cards()

    def reads_all_again():
        reads.clear()
        again, did = load_dataset(study, kept=kept), bool(reads)
        fresh = load_dataset(study)
        pd.testing.assert_frame_equal(again.ratings, fresh.ratings)
        pd.testing.assert_frame_equal(again.items, fresh.items)
        return did

    judge(study, "r1", "A1")
    assert reads_all_again()
    person.save(cards[0], "A2", 2, 0)
    assert not reads_all_again()
    person.save(cards[0], "A3", 2, 0)
    assert not reads_all_again()
    judge(study, "r1", "A4")
    assert reads_all_again()
    with study.write() as session:
        session.scalar(select(Item).filter_by(key="r2")).withdrawn = True
        mark_changed(session, study.id)
    assert reads_all_again()
    assert len(load_dataset(study, kept=kept).items) == 3


@pytest.mark.parametrize(
    "cells",
    [
        [",", ",", ","],
        ["", ",", "", "é"],
        ["a", None, "null"],
        [None, None],
        ['a","b', "c\\", "d\n"],
        ["a, b", "c"],
        ["only"],
        [1, 11, -1],
        [1, 1, None],
    ],
)
def test_a_column_comes_back_as_it_is_stored(db, cells):
    kind = Integer if isinstance(cells[0], int) else Text
    rows = union_all(*(select(cast(literal(cell), kind).label("cell")) for cell in cells))
    with db.read() as session:
        found = fetch_frame(session, select(rows.subquery()))["cell"]
    assert [None if pd.isna(cell) else cell for cell in found] == cells
