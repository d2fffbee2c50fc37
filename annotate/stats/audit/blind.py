"""The labels that may score a judge: those made blind to it, on items that it was not shown.

A second look at only the items where a judge and gold differ can only raise its score, since the
errors that they share stay. So each judge is scored on gold as it stood before any such look.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import pandas as pd
from scipy import special

from annotate.stats.audit.stress import label_for
from annotate.stats.core.lookup import among
from annotate.stats.dataset import ADJUDICATION, WITHDRAWN, Dataset, GoldMethod
from annotate.stats.gold import derive_gold
from annotate.stats.hindsight import LOOK, NOW, RATER_NUMBER, Action, PromptItems
from annotate.stats.panels.coding import build_panel
from annotate.stats.panels.panel import Panel
from annotate.wording import counted

PLACE = ["item", "question", "part"]
FEW_ITEMS, SELECTIVE = 20, 0.01
"""Further labels count as blind where they are on at least this many items, and those hold no more
of the judge's errors than chance would give them once in 100 times."""
_REPLACED: dict[Action, tuple[str, ...]] = {
    "decide": ("gold",),
    "refer": ("gold",),
    "import_gold": ("gold",),
    "restate": ("gold",),
    "ask_more": ("gold", "human"),
    "replace": ("gold", "human"),
    "set_aside": ("gold", "human", "judge"),
}
"""The kinds of rater whose ratings an action takes back to what stood before it."""
_ONLY_IF_LABELLED = ("import_gold", "ask_more")
"""These may also bring the first labels for a question, which are blind."""


@dataclass(frozen=True)
class Reviewed:
    """How many items are no longer as they stood when one judge's answers could first be seen."""

    changed: int = 0
    withdrawn: int = 0


@dataclass(frozen=True)
class LabelChoice:
    """Which labels to take. Judges that have the same one share their statistics."""

    looks: tuple[int, ...] = ()
    withdrawn: frozenset[str] = frozenset()
    """The withdrawn items that it keeps."""
    team: int | None = None
    unscored: frozenset[str] = frozenset()
    """Clusters whose labels it leaves out."""
    stand_in: tuple[str, str, frozenset[str]] | None = None
    """A judge, the one whose answers replace its own, and on which items."""


@dataclass(frozen=True)
class Fair:
    blind: LabelChoice
    after_review: LabelChoice
    doubts: dict[str, LabelChoice]
    """Other fair readings, which may lower the verdict, by the words that name them."""
    reviewed: Reviewed
    shown: int
    """Items in the clusters that it was shown."""


class FairLabels:
    """One dataset's labels, as each judge may be scored on them."""

    def __init__(self, dataset: Dataset) -> None:
        self._now, self._hindsight = dataset, dataset.hindsight
        self._past = self._hindsight.past
        self._datasets: dict[LabelChoice, Dataset] = {LabelChoice(): dataset}
        self._fair: dict[str, Fair] = {}
        self._panels: dict[tuple[LabelChoice, str], Panel] = {}

    def panel(self, now: Panel, reading: LabelChoice) -> Panel:
        """The question of `now`, which is under the present labels."""
        if reading == LabelChoice():
            return now
        if (key := (reading, now.question.name)) not in self._panels:
            self._panels[key] = build_panel(self.dataset(reading), now.question)
        return self._panels[key]

    def blind_panel(self, now: Panel, judge: str) -> Panel:
        return self.panel(now, self.fair(judge).blind)

    def fair(self, judge: str) -> Fair:
        if judge not in self._fair:
            self._fair[judge] = self._find(judge)
        return self._fair[judge]

    def dataset(self, reading: LabelChoice) -> Dataset:
        if reading not in self._datasets:
            self._datasets[reading] = self._read(reading)
        return self._datasets[reading]

    def not_blind(self) -> dict[tuple[str, ...], Action]:
        """Each item, question and part whose decision followed a look at some judge's answer."""
        kinds = ("decide", "refer", "import_gold")
        looks = {n: look for n, look in enumerate(self._hindsight.looks) if look.action in kinds}
        if not looks:
            return {}
        last = {look.item: look.action for look in looks.values()}
        before = _cells(self.dataset(LabelChoice(tuple(looks))), last, ("gold",))
        return {cell[:3]: last[cell[0]] for cell in _cells(self._now, last, ("gold",)) - before}

    def _find(self, judge: str) -> Fair:
        hindsight, shown = self._hindsight, self._hindsight.shown.get(judge, PromptItems())
        items = (self._past or self._now).items
        in_view = {judge, *hindsight.kin.get(judge, ())}
        seen = {
            number: look
            for number, look in enumerate(hindsight.looks)
            if look.item in items.index
            # A later version was never asked about a text that had been set aside.
            and look.judges & ({judge} if look.action == "set_aside" else in_view)
        }
        is_out = set(items.index[items[WITHDRAWN]]) if WITHDRAWN in items else set()
        out = {n: k for n, k in seen.items() if k.action == "withdraw" and k.item in is_out}
        withdrawn = frozenset(look.item for look in out.values() if judge in look.judges)
        looks = [n for n, look in seen.items() if look.action not in ("withdraw", "restate")]
        more = {seen[n].item for n in looks if seen[n].action == "ask_more"}
        if more and not self._is_selective(LabelChoice(tuple(looks), withdrawn), in_view, more):
            looks = [n for n in looks if seen[n].action != "ask_more"]

        def clusters(keys: Collection[str]) -> frozenset[str]:
            return frozenset(items["cluster"][among(items.index, pd.Index(list(keys)))])

        after = LabelChoice(unscored=clusters(shown.drawn | shown.picked))
        blind = replace(after, looks=tuple(looks), withdrawn=withdrawn)
        changed = self._changed(replace(blind, unscored=frozenset()))
        blind = blind if changed or withdrawn else after
        doubts = {}
        if withdrawn:
            words = f"Without the {counted(len(withdrawn), 'withdrawn item')}"
            doubts[words] = replace(blind, withdrawn=frozenset())
        team = next((n for n, one in enumerate(hindsight.teams) if one.judges & in_view), None)
        if team is not None:
            restated = [n for n, look in seen.items() if look.action == "restate"]
            words = "With the annotators and the gold method as they were when it had answered"
            doubts[words] = replace(blind, looks=tuple(sorted(looks + restated)), team=team)
        gone = frozenset(look.item for look in out.values()) - withdrawn
        if (lost := gone | shown.picked) and (other := self._earlier(judge)):
            words = (
                f"With the answers of {other} on the {counted(len(lost), 'item')} that became its "
                "worked examples or were withdrawn"
            )
            stand_in = judge, other, lost
            kept = withdrawn | gone
            doubts[words] = LabelChoice(tuple(looks), kept, None, clusters(shown.drawn), stand_in)
        in_prompt = int(among(items["cluster"], pd.Index(list(after.unscored))).sum())
        return Fair(blind, after, doubts, Reviewed(changed, len(withdrawn)), in_prompt)

    def _earlier(self, judge: str) -> str | None:
        """The judge whose errors would have been picked out before this one ran."""
        order = self._hindsight.order
        before = order[: order.index(judge)] if judge in order else ()
        known = set(self._now.ratings["rater"][self._now.ratings["kind"] == "judge"].unique())
        others = [name for name in (*before, *self._hindsight.kin.get(judge, ())) if name in known]
        return others[-1] if others else None

    def _changed(self, reading: LabelChoice) -> int:
        keys = {self._hindsight.looks[number].item for number in reading.looks} - reading.withdrawn
        if not keys:
            return 0
        sides = (_cells(one, keys, ("gold", "human")) for one in (self._now, self.dataset(reading)))
        return len({cell[0] for cell in next(sides) ^ next(sides)})

    def _is_selective(self, reading: LabelChoice, judges: set[str], asked: set[str]) -> bool:
        """Whether more labels were sought on a judge's errors. Ties are anybody's business."""
        dataset = self.dataset(reading)
        gold = derive_gold(dataset, [q.name for q in dataset.task.questions if q.comparable])
        gold = gold[[*PLACE, "value"]].dropna(subset="value")
        said = dataset.ratings[among(dataset.ratings["rater"], pd.Index(list(judges)))]
        both = gold.merge(said[[*PLACE, "value"]], on=PLACE)
        pairs = both[["question", "value_x", "value_y"]].fillna("")
        differs = {
            (name, one, other): label_for(question, one) != label_for(question, other or None)
            for name, one, other in pairs.drop_duplicates().to_numpy().tolist()
            for question in [dataset.task.by_name[name]]
        }
        errs = pd.Series([differs[tuple(row)] for row in pairs.to_numpy().tolist()], dtype=bool)
        errs = errs.groupby(both["item"].to_numpy()).any()
        own = errs[errs.index.isin(asked)]
        if not own.any() or len(own) == len(errs):
            return False
        chance = special.bdtrc(int(own.sum()) - 1, len(own), errs.mean())
        return len(own) < FEW_ITEMS or bool(chance < SELECTIVE)

    def _read(self, reading: LabelChoice) -> Dataset:
        needs_past = reading.looks or reading.withdrawn or reading.team is not None
        dataset = self._as_it_stood(reading) if needs_past else self._now
        ratings, probabilities = dataset.ratings, dataset.probabilities
        if reading.unscored:
            keys = dataset.items.index[dataset.items["cluster"].isin(reading.unscored)]
            ratings = ratings[(ratings["kind"] == "judge") | ~among(ratings["item"], keys)]
        if reading.stand_in:
            judge, other, items = reading.stand_in
            theirs = ratings[(ratings["rater"] == other) & ratings["item"].isin(items)]
            own = (ratings["rater"] == judge) & ratings["item"].isin(items)
            ratings = pd.concat([ratings[~own], theirs.assign(rater=judge)], ignore_index=True)
            probabilities = probabilities[~probabilities["item"].isin(items)]
        return replace(dataset, ratings=ratings, probabilities=probabilities)

    def _as_it_stood(self, reading: LabelChoice) -> Dataset:
        past, hindsight = cast(Dataset, self._past), self._hindsight
        items = past.items
        if WITHDRAWN in items:
            items = items[~items[WITHDRAWN] | items.index.isin(reading.withdrawn)]
        current, stood = self._sides
        sources = self._sources(reading.looks)
        on = ["item", "question", "kind"]
        touched = among(current["item"], sources["item"])
        marked = current[touched].merge(sources[on], "left", on, indicator=True)
        ratings = pd.concat(
            [
                current[~touched],
                marked[marked.pop("_merge") == "left_only"],
                stood.merge(sources, on=[*on, LOOK]),
            ],
            ignore_index=True,
        )
        team = None if reading.team is None else hindsight.teams[reading.team]
        judges_out = hindsight.excluded & set(ratings[RATER_NUMBER][ratings["kind"] == "judge"])
        excluded = team.excluded | judges_out if team else hindsight.excluded
        ratings = ratings[
            ~ratings[RATER_NUMBER].isin(excluded) & among(ratings["item"], items.index)
        ]
        waiting = (ratings["rater"] == ADJUDICATION) & ratings["value"].isna()
        asked_anew = sources["item"][sources["kind"] == "judge"]
        return replace(
            self._now,
            items=items,
            ratings=ratings[~waiting].drop(columns=[LOOK, RATER_NUMBER]),
            referred=frozenset(map(tuple, ratings.loc[waiting, PLACE].to_numpy().tolist())),
            references=past.references[among(past.references["item"], items.index)],
            probabilities=past.probabilities[
                among(past.probabilities["item"], items.index.difference(pd.Index(asked_anew)))
            ],
            sentences=past.sentences,
            gold_method=cast(GoldMethod, team.gold_method) if team else self._now.gold_method,
        )

    @cached_property
    def _sides(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The past's present ratings, with a row for each referral, and its earlier ones."""
        past = cast(Dataset, self._past)
        is_now = past.ratings[LOOK] == NOW
        referrals = pd.DataFrame(sorted(past.referred), columns=PLACE, dtype="str").assign(
            rater=ADJUDICATION, kind="gold", **{LOOK: NOW, RATER_NUMBER: 0}
        )
        return pd.concat([past.ratings[is_now], referrals]), past.ratings[~is_now]

    def _sources(self, looks: Collection[int]) -> pd.DataFrame:
        """For each item, question and kind of rater, the first look that took its ratings back."""
        stood = self._sides[1]
        by_people = stood.loc[stood["kind"] != "judge", [LOOK, "question"]].to_numpy().tolist()
        labelled = set(map(tuple, by_people))
        rows = [
            (look.item, question, kind, number)
            for number in looks
            for look in [self._hindsight.looks[number]]
            for question in self._now.task.by_name
            if look.action not in _ONLY_IF_LABELLED or (number, question) in labelled
            for kind in _REPLACED[look.action]
        ]
        types = {"item": "str", "question": "str", "kind": "str", LOOK: "int64"}
        found = pd.DataFrame(rows, columns=list(types)).astype(types)
        return found.drop_duplicates(["item", "question", "kind"])


def _cells(dataset: Dataset, keys: Collection[str], kinds: Collection[str]) -> set[tuple[str, ...]]:
    """Each rating of these items as its place, its rater and its value. A referral has none."""
    ratings = dataset.ratings
    own = ratings[ratings["kind"].isin(kinds) & ratings["item"].isin(list(keys))]
    referrals = {(*place, ADJUDICATION, "") for place in dataset.referred if place[0] in keys}
    return set(map(tuple, own[[*PLACE, "rater", "value"]].to_numpy().tolist())) | referrals
