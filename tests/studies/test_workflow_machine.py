"""Any order of claims, saves, skips, expiries, exclusions, adjudications and corrections.

The machine keeps its own plain record of what people did, and the database must agree with it.
"""

import itertools
import warnings
from collections import Counter
from copy import copy

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from sqlalchemy import text

from annotate.api import Workspace
from annotate.api.figures import figures_of
from annotate.errors import UserError
from annotate.studies.datasets import load_dataset
from annotate.studies.labelling import claiming, leases
from annotate.studies.people.members import set_excluded
from tests.studies.making import Labeller, make_study
from tests.studies.test_rounds import POLITE, asked, moved, with_questions

ITEMS, WANTED = 3, 2
NAMES = ["rater-1", "rater-2", "rater-3", "rater-4"]
names, modes, picks = (
    st.sampled_from(NAMES),
    st.sampled_from(["A1", "A2", "A4"]),
    st.integers(0, 99),
)
KEYS = [f"r{n}" for n in range(ITEMS)]
keys = st.sampled_from(KEYS)
MERGE = {"A2": "A1"}
NEXT_TASK = with_questions(POLITE, relabel=MERGE)


def key_of(card):
    return "r" + card["blocks"][0]["text"].removeprefix("Prompt ")


class Workflow(RuleBasedStateMachine):
    numbers = itertools.count(1)

    def __init__(self, db, seen):
        super().__init__()
        self.seen = seen
        self.study = make_study(db, ITEMS, name=f"study-{next(self.numbers)}", wanted=WANTED)
        with self.study.write() as session:
            # The queue's order is secret and random, and a history must replay alike.
            order = "UPDATE item SET position = id / 1e9 WHERE study_id = :study"
            session.connection().execute(text(order), {"study": self.study.id})
        self.people = {name: Labeller(self.study, name) for name in NAMES}
        self.adjudicator = Labeller(self.study, "adjudicator-1", "adjudicator", "adjudicate")
        self.cards = {}  # (name, item): the last card that was handed out
        self.live = set()  # (name, item)
        self.latest = {}  # (name, item): (sequence, mode), and no mode for a skip
        self.sent = []
        self.excluded = set()
        self.has_next_round = False
        self.gold = {}  # None while it waits for an adjudicator
        self.decisions = 0
        self.api = Workspace(db).study(self.study.name)
        self.withdrawn = set()
        self.assigned = set()  # (name, item)
        self.at_least = Counter()
        self.revision = dict.fromkeys(KEYS, 1)
        self.basis = dict.fromkeys(KEYS, 1)  # the first revision whose answers count
        self.shown = {}  # token: revision
        self.answered = set()  # (name, item, revision)
        self.done = Counter()
        self.frozen = {}  # version: what the study gave just before

    def is_open(self, item):
        wanted = max(WANTED, self.at_least[item])
        return item not in self.withdrawn and len(self.votes(item)) < wanted

    def places(self, item):
        return max(WANTED, self.at_least[item]) - len(self.votes(item))

    def votes(self, item):
        return [
            mode
            for (name, key), (_, mode) in self.latest.items()
            if key == item and mode and name not in self.excluded
        ]

    def is_disputed(self, item):
        if self.gold.get(item, "") is None:
            return item not in self.withdrawn
        votes = self.votes(item)
        counts = list(Counter(votes).values())
        is_tied = counts.count(max(counts, default=0)) > 1
        return len(votes) >= WANTED and is_tied and item not in {*self.gold, *self.withdrawn}

    def holders(self, item):
        return {name for name, key in self.live | self.assigned if key == item} - self.excluded

    def rows(self, sql):
        with self.study.read() as session:
            return session.connection().execute(text(sql), {"study": self.study.id}).all()

    @initialize(first=st.lists(modes, max_size=6))
    def people_start(self, first):
        """Disputes take several answers, which steps at random would seldom reach."""
        for name, mode in itertools.zip_longest(NAMES * 2, first):
            self.claim(name)
            if mode and self.unanswered():
                self.save(0, mode)

    @rule(name=names)
    def claim(self, name):
        reply = self.people[name].claim(tab="tab")
        hand = {(name, key_of(card)): card for card in reply["cards"]}
        before = {pair for pair in self.live if pair[0] == name}
        self.live = self.live - before | hand.keys()
        needing = [
            item
            for item in KEYS
            if (name, item) not in self.latest
            and (self.is_open(item) or (name, item) in self.assigned)
        ]
        if name in self.excluded:
            assert (reply["stage"], hand) == ("paused", {})
            return
        assert {item for _, item in hand} <= set(needing)
        assert reply["left"] == len(needing)
        theirs = {pair for pair in self.assigned if pair[0] == name}
        assert set(list(hand)[: len(theirs)]) == theirs
        for _, item in hand.keys() - before - theirs:
            assert len(self.holders(item)) <= self.places(item)
        for (_, item), card in hand.items():
            assert self.shown.setdefault(card["token"], self.revision[item]) == self.revision[item]
        has_place = any(len(self.holders(i) - {name}) < self.places(i) for i in needing)
        assert hand or not has_place, "there was work, and none was given"
        assert reply["stage"] == ("working" if hand else "waiting" if needing else "finished")
        self.cards |= hand

    def send(self, pair, mode, sequence=None):
        number = next(self.numbers)
        fields = {"id": f"m{number}", "sequence": sequence or number, "skipped": mode is None}
        self.people[pair[0]].save(self.cards[pair], mode, 1, 0, **fields)
        self.sent.append((pair, mode, fields))
        revision = self.shown[self.cards[pair]["token"]]
        assert self.rows(
            f"SELECT text_revision FROM submission WHERE study_id = :study AND uid = 'm{number}'"
        ) == [(revision,)]
        is_first = bool(mode) and (*pair, revision) not in self.answered
        self.answered |= {(*pair, revision)} if mode else set()
        if revision < self.basis[pair[1]]:
            self.seen["save on a replaced text"] += 1
            self.done[pair[0]] += is_first
            return
        self.live.discard(pair)
        self.assigned.discard(pair)
        sequence, before = self.latest.get(pair, (0, None))
        if mode is None and before:  # A skip erases no answer.
            self.latest[pair] = (max(sequence, fields["sequence"]), before)
        elif fields["sequence"] >= sequence:
            self.done[pair[0]] += bool(mode) - bool(before)
            self.latest[pair] = (fields["sequence"], mode)

    def unanswered(self):
        return [pair for pair in self.cards if pair not in self.latest]

    @precondition(unanswered)
    @rule(pick=picks, mode=modes)
    def save(self, pick, mode):
        pair = chosen(self.unanswered(), pick)
        self.seen["save" if pair in self.live else "late save"] += 1
        self.send(pair, mode)

    @precondition(unanswered)
    @rule(pick=picks)
    def skip(self, pick):
        self.seen["skip"] += 1
        self.send(chosen(self.unanswered(), pick), None)

    @precondition(lambda self: self.latest)
    @rule(pick=picks, mode=modes | st.none(), delayed=st.booleans())
    def edit(self, pick, mode, delayed):
        pair = chosen(self.latest, pick)
        self.seen["delayed edit" if delayed else "edit"] += 1
        self.send(pair, mode, self.latest[pair][0] - 1 if delayed else None)

    @precondition(lambda self: self.sent)
    @rule(pick=picks)
    def resend(self, pick):
        pair, mode, fields = chosen(self.sent, pick)
        self.seen["resend"] += 1
        self.people[pair[0]].save(self.cards[pair], mode, 1, 0, **fields)

    @precondition(lambda self: self.live)
    @rule(pick=picks, closes_the_tab=st.booleans())
    def expire(self, pick, closes_the_tab):
        name, _ = chosen(sorted(self.live), pick)
        self.seen["release" if closes_the_tab else "expire"] += 1
        if closes_the_tab:
            leases.release(self.people[name].study, "label", "tab")
        else:
            with self.study.write() as session:
                session.connection().execute(
                    text(
                        "UPDATE lease SET expires_at = expires_at - 86400 WHERE expires_at > 0 AND "
                        "rater_id = (SELECT id FROM rater WHERE study_id = :study AND name = :name)"
                    ),
                    {"study": self.study.id, "name": name},
                )
        self.live = {pair for pair in self.live if pair[0] != name}

    @precondition(lambda self: self.latest)
    @rule(name=names)
    def exclude_or_include(self, name):
        self.excluded ^= {name}
        self.seen["exclude" if name in self.excluded else "include"] += 1
        set_excluded(self.study, name, name in self.excluded)
        self.live = {pair for pair in self.live if pair[0] not in self.excluded}

    @precondition(lambda self: any(map(self.is_disputed, KEYS)))
    @rule(mode=modes)
    def adjudicate(self, mode):
        self.seen["adjudicate"] += 1
        card = self.adjudicator.cards()[0]
        assert self.is_disputed(key_of(card))
        assert [slot["votes"] for slot in card["slots"]] == [Counter(self.votes(key_of(card)))]
        self.adjudicator.save(card, mode)
        self.gold[key_of(card)] = mode
        self.decisions += 1

    @rule(item=keys, mode=modes)
    def set_gold(self, item, mode):
        if item in self.withdrawn:
            with pytest.raises(UserError, match="is withdrawn"):
                self.api.set_gold(item, {"mode": mode})
            return
        self.seen["set gold"] += 1
        self.api.set_gold(item, {"mode": mode})
        self.decisions += self.gold.get(item) != mode
        self.gold[item] = mode

    @rule(item=keys)
    def send_to_adjudication(self, item):
        if self.votes(item) and item not in self.withdrawn:
            self.seen["send to adjudication"] += 1
            self.api.send_to_adjudication(item, "mode")
            self.decisions += self.gold.get(item, "") is not None
            self.gold[item] = None

    @rule(item=keys)
    def withdraw_or_restore(self, item):
        self.withdrawn ^= {item}
        action = "withdraw" if item in self.withdrawn else "restore"
        self.seen[action] += 1
        assert getattr(self.api, action)(item)["items"] == [item]
        self.assigned = {pair for pair in self.assigned if pair[1] != item}

    def forget(self, item, unless):
        """Those who are to be asked again."""
        self.latest = {
            pair: last
            for pair, last in self.latest.items()
            if pair[1] != item or unless(pair, last[1])
        }

    @rule(item=keys, keep=st.booleans())
    def edit_the_text(self, item, keep):
        self.seen["edit the text"] += 1
        self.revision[item] += 1
        self.api.edit(item, {"response": f"Revision {self.revision[item]}"}, keep_ratings=keep)
        self.live = {pair for pair in self.live if pair[1] != item}
        self.forget(item, unless=lambda _, mode: keep and mode)
        if not keep:
            self.basis[item] = self.revision[item]
            self.gold.pop(item, None)

    @rule(item=keys)
    def reopen(self, item):
        self.seen["reopen"] += 1
        assert bool(self.api.reopen(item)["items"]) == (item not in self.withdrawn)
        if item not in self.withdrawn:
            self.at_least[item] = len(self.votes(item)) + 1
            self.forget(item, unless=lambda _, mode: mode)

    @rule(name=names, item=keys)
    def assign(self, name, item):
        pair = name, item
        if name in self.excluded:
            return
        labelled = self.latest.get(pair, (0, None))[1]
        possible = not (labelled or item in self.withdrawn or pair in self.assigned)
        assert bool(self.api.assign(item, to=name)["items"]) == possible
        if possible:
            self.seen["assign"] += 1
            self.assigned.add(pair)
            self.live.discard(pair)
            self.latest.pop(pair, None)

    @precondition(lambda self: self.latest and len(self.frozen) < 2)
    @rule()
    def freeze(self):
        self.seen["freeze"] += 1
        name = f"version-{len(self.frozen)}"
        self.frozen[name] = reported(self.api)
        self.api.freeze(name)

    def statistics_get_the_labelled_items_in_use(self):
        labelled = {item for item in KEYS if self.votes(item) or self.gold.get(item)}
        ratings = load_dataset(self.study).ratings.dropna(subset="value")
        assert set(ratings["item"]) == labelled - self.withdrawn

    @precondition(lambda self: self.latest and not self.has_next_round)
    @rule(finishers=st.sets(names, max_size=2))
    def next_round(self, finishers):
        """A2 is merged into A1, and a question is added. The invariants watch over this round."""
        self.seen["round"] += 1
        self.has_next_round, name = True, f"{self.study.name}-next"
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of excluded people's answers
            self.api.round(name, task=NEXT_TASK, relabel=MERGE, keep_ratings=True)
        later = self.api.workspace.study(name)
        kept = {
            (person, item): MERGE.get(mode, mode)
            for (person, item), (_, mode) in self.latest.items()
            if mode and item not in self.withdrawn and person not in self.excluded
        }
        gold = {
            ("adjudication", item): MERGE.get(mode, mode)
            for item, mode in self.gold.items()
            if mode and item not in self.withdrawn
        }
        assert set(later.dataset().items.index) == set(KEYS) - self.withdrawn
        for finisher in sorted(finishers - self.excluded):
            person = moved(copy(self.people[finisher]), name)
            partial = [card for card in person.cards() if asked(card) == ["polite"]]
            assert {key_of(card) for card in partial} == {i for n, i in kept if n == finisher}
            for card in partial:
                person.save(card, "yes")
        ratings = later.dataset().ratings.set_index(["rater", "item"])
        assert ratings.query("question == 'mode'")["value"].to_dict() == kept | gold
        finished = {pair for pair in kept if pair[0] in finishers}
        assert set(ratings.query("question == 'polite'").index) == finished

    @invariant()
    def the_ratings_are_the_latest_answers(self):
        stored = self.rows(
            "SELECT rater.name, item.key, value FROM rating, rater, item WHERE question = 'mode' "
            "AND rating.study_id = :study AND rater.id = rater_id AND item.id = item_id"
        )
        expected = [(*pair, mode) for pair, (_, mode) in self.latest.items() if mode]
        expected += [("adjudication", item, mode) for item, mode in self.gold.items()]
        assert Counter(map(tuple, stored)) == Counter(expected)

    @invariant()
    def every_submission_is_kept_once(self):
        ((kept, current),) = self.rows(
            'SELECT count(*), count(CASE WHEN "current" THEN 1 END) FROM submission '
            "WHERE study_id = :study"
        )
        assert kept == len(self.sent) + self.decisions
        assert current == len(self.latest) + len(self.gold)

    @invariant()
    def the_tallies_follow_the_answers(self):
        for item, *tally in self.rows(
            "SELECT key, answers, open, disputed FROM item WHERE study_id = :study"
        ):
            answers = len(self.votes(item))
            assert tally == [answers, self.is_open(item), self.is_disputed(item)]
        done = self.rows(
            "SELECT name, done FROM member, rater "
            "WHERE rater.id = rater_id AND member.study_id = :study AND done != 0"
        )
        assert dict(done) == {name: count for name, count in self.done.items() if count}

    def teardown(self):
        for name, then in self.frozen.items():
            assert reported(self.api.at(name)) == then
        self.statistics_get_the_labelled_items_in_use()
        for name in set(NAMES) - self.excluded:
            earlier = claiming.earlier_cards(self.people[name].study)
            assert {key_of(card) for card in earlier} == {
                i for n, i in self.latest if n == name
            } - self.withdrawn


def reported(study):
    dataset = study.dataset()
    return figures_of(dataset), dataset.ratings.to_csv(), study.gold().to_csv()


def chosen(options, pick):
    return list(options)[pick % len(options)]


@pytest.mark.slow
def test_any_order_of_work_keeps_the_invariants(db, request):
    seen, examples = Counter(), request.config.getoption("--machine-examples")
    run_state_machine_as_test(
        lambda: Workflow(db, seen), settings=settings(max_examples=examples, stateful_step_count=30)
    )
    print(f"Steps taken: {dict(seen)}")
    assert seen["save"], "no history reached a label"
    assert seen["freeze"], "no history froze a version"
