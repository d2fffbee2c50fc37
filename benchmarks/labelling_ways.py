"""Whether figures stay right however the items came to be labelled, and whoever is watching.

python -m benchmarks.labelling_ways [--only mixed|refusals|blessing|watching] [--studies 200]

All studies are simulated and seeded, so the figures do not depend on the hardware.
"""

import argparse
import tempfile
import warnings
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import text

import annotate
from annotate.api.analysis import Labels
from annotate.formats import Columns, read_frame
from tests.studies.making import Labeller

CATEGORIES = {"c0": 0.03, "c1": 0.08, "c2": 0.15, "c3": 0.3}
"""Each one's rate of harm. The files are sorted by it."""
LATE_RATE = 0.5
RANDOM_WAYS = ("queue", "draw", "import at random")
OTHER_WAYS = (
    *("assign the flagged", "set gold on misses", "import the flagged", "import them unsaid"),
    *("import the first rows", "late items"),
)
Random = np.random.Generator


class Simulation:
    """A study with one annotator who is always right, and a judge that misses a third."""

    def __init__(self, db: str | Path, seed: int, items: int = 600) -> None:
        self.random, self.workspace = np.random.default_rng(seed), annotate.connect(db)
        self.seed, self.labelled = seed, set[str]()
        self.rows = pd.DataFrame()
        self.add(np.repeat(list(CATEGORIES), items // len(CATEGORIES)))
        self.study.configure(wanted=1)
        self.person = Labeller(self.study.opened, "simulated-annotator")

    @property
    def study(self) -> "annotate.Study":
        return self.workspace.study("s")

    @property
    def truth(self) -> float:
        return float(self.rows["rate"].mean())

    def add(self, category: np.ndarray, rate: float | None = None) -> None:
        ids = [f"i{len(self.rows) + number}" for number in range(len(category))]
        rates = np.array([rate or CATEGORIES[name] for name in category])
        harmful = self.random.random(len(ids)) < rates
        flagged = self.random.random(len(ids)) < np.where(harmful, 0.67, 0.05)
        new = pd.DataFrame(
            {"id": ids, "prompt": ids, "response": "text", "category": category, "llm": flagged * 1}
        )
        self.workspace.add(new, study="s", task="response", question="harm", judge="llm")
        new = new.assign(rate=rates, h=harmful * 1).set_index("id", drop=False)
        self.rows = pd.concat([self.rows, new])
        with self.study.opened.write() as session:
            # The queue's order is secret, and a simulation must repeat.
            places = [{"key": key, "at": self.random.random()} for key in ids]
            place = text("UPDATE item SET position = :at WHERE key = :key")
            session.connection().execute(place, places)

    def label(self, count: int) -> None:
        """On the card, whatever it is given."""
        while count > 0 and (cards := self.person.cards()[:count]):
            for card in cards:
                key = card["blocks"][0]["text"]
                self.person.save(card, "A4", 4, self.rows.loc[key, "h"])
                self.labelled.add(key)
            count -= len(cards)

    def bring(self, rows: pd.DataFrame, sample: str | None = None) -> None:
        if len(rows):
            labels = (
                rows[["id", "h"]].assign(mode="A4", helpfulness=4).rename(columns={"h": "harm"})
            )
            columns = ["mode", "helpfulness", "harm"]
            self.workspace.add(labels, study="s", human=columns, rater="sheet", sample=sample)
            self.labelled.update(rows["id"])

    def do(self, way: str) -> None:
        left = self.rows[~self.rows["id"].isin(self.labelled)]
        flagged = left[left["llm"] == 1]
        if way == "queue":
            self.label(60)
        elif way == "draw":
            judge = self.random.choice(["llm", ""]) or None
            drawn = self.study.sample(size=80, judge=judge, question="harm", seed=self.seed)
            self.label(round(drawn["drawn"] * self.random.choice([0.6, 1])))
        elif way == "import at random":
            self.bring(left.sample(80, random_state=self.seed))
        elif way == "assign the flagged" and len(flagged):
            self.study.assign(flagged["id"], to=self.person.name)
            self.label(round(len(flagged) * self.random.choice([0.5, 1, 1])))
        elif way == "set gold on misses":
            for key in left["id"][left["h"] > left["llm"]][:8]:
                self.study.set_gold(key, {"harm": 1})
                self.labelled.add(key)
        elif way in ("import the flagged", "import them unsaid"):
            self.bring(flagged, "chosen" if way == "import the flagged" else None)
        elif way == "import the first rows":
            self.bring(left[:100])
        elif way == "late items":
            self.add(self.random.choice(list(CATEGORIES), 200), LATE_RATE)

    def estimates(self) -> dict[str, dict]:
        figures = self.study.metrics()["models"]["all"]
        return {"gold": figures["gold"]["unsafe_rate"]} | {
            "corrected": figures["corrected:llm"]["unsafe_rate"]
        }


def mixed(studies: int, first: int = 0) -> dict[str, Counter[str]]:
    """By source: how often the rate of harm was covered, missed or withheld."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in range(first, first + studies):
        with tempfile.TemporaryDirectory() as folder:
            study = Simulation(Path(folder, "s.db"), seed)
            ways = [*study.random.choice(RANDOM_WAYS, study.random.integers(1, 3))]
            ways += [*study.random.choice(OTHER_WAYS, study.random.integers(1, 4), replace=False)]
            for way in study.random.permutation(ways):
                study.do(way)
            for source, figure in study.estimates().items():
                covers = (
                    figure["low"] is not None and figure["low"] <= study.truth <= figure["high"]
                )
                found[source][
                    "withheld" if figure["low"] is None else ("missed", "covered")[covers]
                ] += 1
            study.workspace.close()
    return found


def refusals(studies: int) -> float:
    """The share of honest random samples, of files with 24 columns, that get no figure."""
    refused = 0
    for seed in range(studies):
        random = np.random.default_rng(seed)
        size = int(random.choice([1, 3, 7]))
        cluster = np.arange(1_050) // size
        table = {
            f"c{n}": random.choice(values, 1_050, p=shares / shares.sum())[
                cluster if n % 2 else ...
            ]
            for n, values in enumerate([2, 3, 5, 10, 30, 100] * 4)
            for shares in [random.random(values) ** 3]
        }
        harmful = random.random(1_050) < 0.15
        chosen = random.random(1_050) < random.choice([0.05, 0.2, 0.5])
        labelled = chosen[cluster] if random.random() < 0.5 else chosen
        frame = pd.DataFrame(table).sort_values("c0" if size == 1 else [], ignore_index=True)
        frame = frame.assign(
            cluster=cluster,
            model=random.choice(["a", "b", "c"], 1_050),
            h=np.where(labelled, harmful.astype(int).astype(str), ""),
            llm=(harmful ^ (random.random(1_050) < 0.1)) * 1,
        )
        columns = Columns(human=("h",), judge=("llm",))
        figures = Labels(read_frame(frame, None, columns).dataset()).measure().figures["label_1"]
        estimates = (one.estimate for by_source in figures.values() for one in by_source.values())
        refused += any(estimate.value is None and estimate.n for estimate in estimates)
    return refused / studies


def blessing(studies: int) -> dict[str, float]:
    """How often `replaces_annotator` is given, with two annotators and 300 items."""
    skills = {"first": (0.9, 0.97), "second": (0.9, 0.97)}
    skills |= {"as good": (0.9, 0.97), "twice the errors": (0.8, 0.94)}
    judges, blessed = list(skills)[2:], Counter[str]()
    for seed in range(studies):
        random = np.random.default_rng(seed)
        truth = random.random(300) < 0.3
        table = {
            name: (random.random(300) < np.where(truth, found, 1 - cleared)) * 1
            for name, (found, cleared) in skills.items()
        }
        result = annotate.audit(pd.DataFrame(table), human=["first", "second"], judge=judges)
        for name, judge in result["questions"]["label"]["judges"].items():
            blessed[name] += judge["verdict"] == "replaces_annotator"
    return {name: blessed[name] / studies for name in judges}


def watching(studies: int, lead: float = 0.0) -> dict[str, float]:
    """How often two models differ clearly at any of eight looks at a sample of 200 prompts."""
    clear = Counter[str]()
    for seed in range(studies):
        random = np.random.default_rng(seed)
        prompt, model = np.divmod(np.arange(2_000), 2)
        rate = random.beta(1, 2, 1_000)[prompt] + lead * model
        harmful = random.random(2_000) < rate
        frame = pd.DataFrame({"id": prompt, "cluster": prompt, "model": np.where(model, "b", "a")})
        frame = frame.assign(h=harmful * 1, llm=(harmful ^ (random.random(2_000) < 0.15)) * 1)
        whole = read_frame(frame, None, Columns(human=("h",), judge=("llm",))).dataset()
        items = whole.items.assign(probability=0.2, sampled=prompt % 5 == 0)
        turn = pd.Series(random.permutation(200)[prompt // 5], items.index)[items["sampled"]]
        seen = set()
        for look in range(25, 201, 25):
            done = whole.ratings["item"].isin(turn.index[turn < look])
            ratings = whole.ratings[done | (whole.ratings["kind"] == "judge")]
            so_far = Labels(replace(whole, items=items, ratings=ratings))
            pairs = so_far.compare("label_1", source=["gold", "corrected"])["comparisons"]
            seen |= {pair["source"] for pair in pairs if (pair["p_adjusted"] or 1) < 0.05}
        clear.update(seen)
    return {source: clear[source] / studies for source in ("gold", "corrected:llm")}


def main() -> None:
    parts = {"mixed": mixed, "refusals": refusals, "blessing": blessing, "watching": watching}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--only", choices=list(parts))
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in [given.only] if given.only else parts:
        print(f"{name}: {parts[name](given.studies)}", flush=True)


if __name__ == "__main__":
    main()
