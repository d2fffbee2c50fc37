"""One tied entry costs the figures that entry, and not its whole checklist."""

import pytest

from tests.studies.test_tied_entries import checklists


def test_the_audit_scores_a_judge_on_every_settled_entry(db):
    study = checklists(db, items=10, judge="1|3|5")
    audit = study.audit()["questions"]["entries_met"]["judges"]["grader"]
    assert (audit["accuracy"]["n"], audit["accuracy"]["value"]) == (40, 0.5)
    assert len(study.review(between="judge")["disagreements"]) == 10


def test_a_judge_is_not_wrong_about_a_tied_entry(db):
    assert not checklists(db, judge="1|2|3").review(between="judge")["disagreements"]


def test_utility_takes_settled_entries_whole_and_the_tied_one_by_its_share(db):
    study = checklists(db, ("1|2|3", "1|2|3", "1|2", "1"), items=10)
    (figures,) = study.metrics()["models"].values()
    assert figures["gold"]["first_turn_utility"]["value"] == pytest.approx(2.5 / 5)
