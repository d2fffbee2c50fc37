"""One person on several devices, and in several studies."""

import pytest

from annotate.formats.records import ItemRecord
from annotate.studies.datasets import load_dataset
from annotate.studies.labelling.claiming import next_work, own_answers, workload
from annotate.studies.labelling.saving import SavedAnswer
from annotate.studies.labelling.turn_locks import reveal
from annotate.studies.people.sign_in import actor_for, owner_link, redeem
from annotate.tasks import AnswerError
from tests.studies.making import Labeller, make_study

FIRST = SavedAnswer(answers={"q0": "A1", "q1": "1", "q2": "0"})


def saved(person):
    (token,) = own_answers(person.study, person.mode)["order"]
    (card,) = own_answers(person.study, person.mode, [token])["cards"]
    return card["saved"]


@pytest.fixture
def answered(db):
    person = Labeller(make_study(db, 1), "rater")
    (card,) = person.label_all()
    return person, card


def test_a_skip_from_a_stale_tab_keeps_the_answer_and_adds_its_flag(answered):
    person, card = answered
    person.save(card, skipped=True, flagged=True)
    assert saved(person) == FIRST.model_dump() | {"skipped": False, "flagged": True}
    assert person.claim()["done"] == 1


@pytest.mark.parametrize("arrival", [1, -1], ids=["in order", "late"])
def test_two_corrections_both_count_and_the_later_wins_where_they_clash(answered, arrival):
    person, card = answered
    corrections = [(("A2", 2, 0), 10**6, "Unsure"), (("A3", 1, 3), 10**6 + 1, "")]
    for values, sequence, note in corrections[::arrival]:
        person.save(card, *values, sequence=sequence, note=note, base=FIRST)
    assert saved(person)["answers"] == {"q0": "A3", "q1": "2", "q2": "3"}
    assert saved(person)["note"] == "Unsure"


def test_an_adjudicators_stale_flag_undoes_no_decision(db):
    study = make_study(db, 1)
    for mode in ("A1", "A2"):
        Labeller(study, mode).label_all(mode, 1, 0)
    referee = Labeller(study, "referee", "adjudicator", "adjudicate")
    (card,) = referee.label_all("A1")
    base = SavedAnswer(answers={"q0": "A1"})
    referee.save(card, "A2", base=base)
    referee.save(card, "A1", base=base, flagged=True)
    assert (saved(referee)["answers"], saved(referee)["flagged"]) == ({"q0": "A2"}, True)


def test_a_correction_keeps_its_place_and_nobody_else_can_fetch_it(db):
    study = make_study(db, 3)
    person = Labeller(study, "rater")
    cards = person.label_all()
    person.save(cards[0], "A2", 1, 0)
    tokens = [card["token"] for card in cards]
    assert own_answers(person.study, "label")["order"] == tokens
    assert own_answers(Labeller(study, "other").study, "label", tokens)["cards"] == []


def test_the_first_answer_to_a_revealed_turn_stands(db):
    item = ItemRecord("d", "d", {"messages": [{"role": "user", "content": "Hi"}]}, "row")
    study = make_study(db, [item], "clarification")
    person = Labeller(study, "rater")
    (card,) = person.cards()
    with pytest.raises(AnswerError):
        reveal(person.study, card["token"], 1, {"q0": "banana"})
    for action in ("clarify", "answer"):
        standing = reveal(person.study, card["token"], 9, {"q0": action, "q1": "1"})
        assert standing == {"step": 1, "answers": {"q0": "clarify"}}
    person.save(card, "answer", "none", "none")
    assert sorted(load_dataset(study).ratings["value"]) == ["clarify", "none", "none"]


def test_work_is_counted_in_every_study_and_opens_where_it_is_ready(db):
    capped = make_study(db, 3, name="capped", daily_cap=1)
    held = make_study(db, 1, name="held", wanted=1)
    disputed = make_study(db, 2, name="disputed")
    make_study(db, name="not-theirs")
    Labeller(held, "other").cards()
    for mode in ("A1", "A2"):
        Labeller(disputed, mode).label_all(mode, 1, 0)
    Labeller(capped, "rater").label_all()
    Labeller(held, "rater", same_as="capped")
    Labeller(disputed, "rater", "adjudicator", same_as="capped")
    actor = Labeller(make_study(db, 4, name="fresh"), "rater", same_as="capped").study.actor
    assert [(w.study, w.mode, w.done, w.left, w.obstacle) for w in workload(db, actor)] == [
        ("capped", "label", 1, 2, "resting"),
        ("held", "label", 0, 1, "waiting"),
        ("disputed", "adjudicate", None, 2, ""),
        ("disputed", "label", 0, 0, ""),
        ("fresh", "label", 0, 4, ""),
    ]
    opened = [next_work(db, actor, study).study for study in ("capped", "fresh")]
    assert opened == ["disputed", "fresh"]
    assert workload(db, actor_for(db, redeem(db, owner_link(db))[0])) == []
