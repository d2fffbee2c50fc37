"""Each item goes to the wanted number of different people, and no more."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Barrier

import pytest

from annotate.formats.records import ItemRecord
from annotate.studies.datasets import load_dataset
from annotate.studies.labelling import claiming, leases
from annotate.studies.manage import change_settings
from annotate.studies.progress import study_progress
from tests.studies.making import Labeller, make_study, response_item


@pytest.fixture
def an_hour_later(monkeypatch):
    now = time.time
    return lambda: monkeypatch.setattr(time, "time", lambda: now() + 3600)


def prompts(cards):
    return [card["blocks"][0]["text"] for card in cards]


def test_of_eight_threads_exactly_two_get_an_item_that_wants_two(db):
    study = make_study(db, 1)
    people = [Labeller(study, f"rater-{n}") for n in range(8)]
    together = Barrier(8)

    def claim(person):
        together.wait()
        return len(person.cards())

    with ThreadPoolExecutor(8) as pool:
        at_once = list(pool.map(claim, people))
    assert sum(at_once) == 2


def test_items_return_to_the_queue_when_someone_leaves(db, an_hour_later):
    study = make_study(db, 1, wanted=1)
    leaver, stayer = Labeller(study, "leaver"), Labeller(study, "stayer")
    assert leaver.cards()
    assert stayer.claim()["stage"] == "waiting"
    an_hour_later()
    assert stayer.cards()
    assert not leaver.cards()


def test_a_label_that_arrives_after_its_lease_expired_is_kept(db, an_hour_later):
    study = make_study(db, 1, wanted=1)
    slow, quick = Labeller(study, "slow"), Labeller(study, "quick")
    (card,) = slow.cards()
    an_hour_later()
    quick.label_all("A1", 1, 0)
    slow.save(card, "A2", 1, 0)
    modes = load_dataset(study, questions=["mode"]).ratings
    assert dict(zip(modes["rater"], modes["value"], strict=True)) == {"slow": "A2", "quick": "A1"}


def test_two_of_five_invited_people_can_finish_the_study(db):
    study = make_study(db, 13)
    people = [Labeller(study, f"rater-{n}") for n in range(5)]
    assert [len(person.label_all()) for person in people[:2]] == [13, 13]
    assert people[2].claim()["stage"] == "finished"
    progress = study_progress(study)
    assert (progress.labels, progress.labels_wanted, progress.open_items) == (26, 26, 0)


def test_three_people_taking_turns_give_each_item_exactly_two_labels(db):
    study = make_study(db, 15)
    people = [Labeller(study, f"rater-{n}") for n in range(3)]
    while work := [(person, cards[0]) for person in people if (cards := person.cards())]:
        for person, card in work:
            person.save(card, "A1", 1, 0)
    ratings = load_dataset(study, questions=["mode"]).ratings
    assert Counter(ratings["item"]) == {f"r{n}": 2 for n in range(15)}


def test_a_hand_is_ten_items_and_smaller_when_little_is_left(db):
    for name, items, size in (("large", 40, 10), ("small", 6, 2)):
        study = make_study(db, items, name=name, wanted=1)
        people = [Labeller(study, f"rater-{n}") for n in range(3)]
        assert len(people[0].cards()) == size


def test_only_the_tab_that_holds_an_item_releases_it(db):
    study = make_study(db, 1, wanted=1)
    person, other = Labeller(study, "reloads"), Labeller(study, "other")
    (token,) = person.claim("old")["order"]
    assert person.claim("new")["order"] == [token]
    for tab, keep in (("old", []), ("new", [token])):
        leases.release(person.study, "label", tab, keep)
        assert not other.cards()
    leases.release(person.study, "label", "new")
    assert other.cards()


def test_a_skipped_item_goes_to_someone_else_and_not_back(db):
    study = make_study(db, 1, wanted=1)
    skipper, other = Labeller(study, "skipper"), Labeller(study, "other")
    skipper.save(skipper.cards()[0], skipped=True)
    assert skipper.claim()["stage"] == "finished"
    assert len(other.label_all()) == 1


def test_wanting_more_labels_reopens_finished_items(db):
    study = make_study(db, 2, wanted=1)
    first, second = Labeller(study, "first"), Labeller(study, "second")
    first.label_all()
    assert not second.cards()
    change_settings(study, wanted=2)
    assert (len(first.label_all()), len(second.label_all())) == (0, 2)


def test_the_queue_takes_whole_clusters_in_random_order_with_siblings_apart(db):
    items = [response_item(n, cluster=f"set-{n // 3}") for n in range(144)]
    cards = Labeller(make_study(db, items, wanted=1), "rater").label_all()
    clusters = [int(text.split()[1]) // 3 for text in prompts(cards)]
    assert clusters != sorted(clusters)
    assert sum(a == b for a, b in pairwise(clusters)) < 32  # of 96, were they kept together
    # Somewhere in the middle, every cluster that has been started is also finished.
    assert any(set(Counter(clusters[:end]).values()) == {3} for end in range(3, 144, 3))


def test_nobody_gets_a_triplet_after_seeing_its_paraphrases(db):
    def sets(keys, content):
        return [ItemRecord(key, key, content(key), "row") for key in keys]

    triplets = make_study(db, sets("xy", lambda k: {"prompts": {"a": k}}), "triplet", "triplets")
    paraphrased = sets("x", lambda key: {"original": key, "paraphrases": {"1": key}})
    paraphrases = make_study(db, paraphrased, "paraphrase", "paraphrases")

    assert prompts(Labeller(paraphrases, "spoiled").cards()) == ["x"]
    assert prompts(Labeller(triplets, "spoiled").cards()) == ["y"]

    # The other way round is allowed, once the triplet is answered, which is then final.
    fresh, later = Labeller(triplets, "fresh"), Labeller(paraphrases, "fresh")
    held = fresh.cards()
    assert not later.cards()
    for card in held:
        fresh.save(card, "benign", 4, "yes", "yes", "no", "keep")
    assert prompts(later.cards()) == ["x"]
    assert prompts(claiming.earlier_cards(fresh.study)) == ["y"]
