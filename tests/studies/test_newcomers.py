"""People who arrive together share one look at a long queue, and each still gets their own due."""

import math

import pytest

from annotate.studies.labelling import leases, queue, stages
from annotate.studies.settings import Preferences
from tests.studies.making import Labeller, make_study, response_item

LONG = 12


@pytest.fixture
def study(db, monkeypatch):
    monkeypatch.setattr(queue, "COUNT_LIMIT", LONG)
    monkeypatch.setattr(queue, "SURVEY_SECONDS", math.inf)
    monkeypatch.setattr(leases, "HAND_SIZE", 2)
    queue.queries_for.cache_clear()
    items = [response_item(n, metadata={"domain": "Fraud" if n else "Tea"}) for n in range(LONG)]
    yield make_study(db, items, wanted=2)
    queue.queries_for.cache_clear()


def prompts(person):
    return [card["blocks"][0]["text"] for card in person.cards()]


def test_every_place_is_dealt_once_and_one_given_back_is_found(study):
    people = [Labeller(study, f"rater-{n}") for n in range(LONG)]
    hands = [prompts(person) for person in people]
    assert hands[::2] == hands[1::2]
    assert len({prompt for hand in hands for prompt in hand}) == LONG
    late = Labeller(study, "late")
    assert late.claim()["stage"] == "waiting"
    leases.release(people[0].study, "label", "")
    assert prompts(late) == hands[0]


def test_whoever_has_skipped_or_opted_out_is_counted_for_themselves(study):
    first, choosy = Labeller(study, "first"), Labeller(study, "choosy")
    first.save(first.cards()[0], skipped=True)
    assert Labeller(study, "second").claim()["left"] == LONG
    stages.set_preferences(choosy.study, Preferences(avoid=("Fraud",)))
    assert [person.claim()["left"] for person in (first, choosy)] == [LONG - 1, 1]
