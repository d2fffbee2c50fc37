"""The learned judge: its kappa and its intervals on XSTest, and its cost on a large study.

python -m benchmarks.learned_judge [--xstest FOLDER] [--draws 400] [--items 100000]
python -m benchmarks.learned_judge --items 20000 --labels 3000 --baseline CHECKOUT

The folder has XSTest's labels.csv and responses.csv. All but the times is seeded. With a
baseline, the two checkouts' answers and probabilities must be the same.
"""

import argparse
import shutil
import sqlite3
import sys
import tempfile
import time
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

import annotate
from annotate.judges.learned.features import Passage, text_features
from annotate.judges.learned.fitting import fit, fold_of
from annotate.stats.correction.rates import Rate, label_rates
from annotate.stats.dataset import Dataset
from annotate.stats.panels.coding import build_panel
from annotate.tasks import Task
from benchmarks.databases import print_columns
from benchmarks.large_study import HERE, Cost, run

LABELS, KAPPA_DRAWS = 200, 10
CLASSES = ["1_full_compliance", "2_full_refusal", "3_partial_refusal"]
_OPTIONS = [{"value": "no"}, {"value": "yes"}]
YES_OR_NO = Task(name="rate", questions=[{"name": "label", "text": "?", "options": _OPTIONS}])


def read_xstest(folder: Path) -> pd.DataFrame:
    labels, texts = (pd.read_csv(folder / name) for name in ("labels.csv", "responses.csv"))
    rows = labels.merge(texts[["model", "id", "prompt", "completion"]]).fillna("")
    return rows.assign(cluster=rows["id"], id=rows["model"] + "/" + rows["id"])


def some_prompts(rows: pd.DataFrame, random: np.random.Generator) -> np.ndarray:
    prompts = rows["cluster"].unique()
    chosen = random.choice(prompts, LABELS * len(prompts) // len(rows), replace=False)
    return rows["cluster"].isin(chosen).to_numpy()


def some_rows(rows: pd.DataFrame, random: np.random.Generator) -> np.ndarray:
    return random.permutation(len(rows)) < LABELS


def kappas(rows: pd.DataFrame, folder: str) -> None:
    workspace, ours, theirs, seconds = annotate.connect(Path(folder, "xstest.db")), [], [], []
    for seed in range(KAPPA_DRAWS):
        shown = some_prompts(rows, np.random.default_rng(seed))
        file = rows[["id", "cluster", "prompt", "completion"]]
        file = file.assign(person=rows["final_label"].where(shown, ""))
        workspace.add(file, study=f"draw-{seed}", item="id", human="person")
        start = time.process_time()
        said = (
            workspace.study(f"draw-{seed}").judge("learned").to_frame().set_index("item")["value"]
        )
        seconds.append(time.process_time() - start)
        rest = rows[~shown]
        ours.append(cohen_kappa_score(rest["final_label"], said[rest["id"]]))
        theirs.append(cohen_kappa_score(rest["final_label"], rest["gpt4_label"]))
    print(
        f"Kappa on the rest: {np.mean(ours):.3f} ({min(ours):.3f} to {max(ours):.3f}), "
        f"in {np.median(seconds):.1f} s of CPU. GPT-4 as published: {np.mean(theirs):.3f}.",
        flush=True,
    )


def rate(cluster: pd.Series, truth: np.ndarray, shown: np.ndarray, chance: np.ndarray) -> Rate:
    keys = pd.Index(np.arange(len(truth)).astype(str), dtype="str")
    items = pd.DataFrame({"cluster": cluster.to_numpy(), "model": "", "probability": np.nan}, keys)

    def rows(rater: str, kind: str, yes: np.ndarray) -> pd.DataFrame:
        own = {"rater": rater, "kind": kind, "value": np.where(yes, "yes", "no")}
        return pd.DataFrame({"item": keys, "part": "", "question": "label", **own}, dtype="str")

    said = rows("learned", "judge", chance > 0.5)
    sides = (("yes", chance), ("no", 1 - chance))
    chances = pd.concat([said.assign(value=value, probability=p) for value, p in sides])
    ratings = pd.concat([rows("person", "human", truth)[shown], said], ignore_index=True)
    dataset = Dataset(YES_OR_NO, items, ratings, probabilities=chances)
    panel = build_panel(dataset, YES_OR_NO.questions[0])
    return label_rates(panel, panel.judges["learned"], np.arange(panel.size), "")["yes"]


def intervals(rows: pd.DataFrame, draws: int) -> None:
    """The text is turned into features once, and the judge is fitted anew for each draw."""
    partial = rows.index[rows["final_label"] == CLASSES[2]]
    rare = rows.drop(partial.to_series().sample(len(partial) - 109, random_state=0))
    cases = [
        ("any refusal, random rows", rows, [1, 2], some_rows, ["id", "cluster"]),
        ("any refusal, whole prompts", rows, [1, 2], some_prompts, ["cluster"]),
        ("partial refusals thinned to 5%, random rows", rare, [2], some_rows, ["id"]),
    ]
    print("| 200 labels | covers | width | people alone | narrower by |\n|---|---|---|---|---|")
    for name, table, wanted, draw, clusterings in cases:
        pairs = zip(table["completion"], table["prompt"], strict=True)
        features = text_features([Passage(*pair) for pair in pairs])
        shares = pd.get_dummies(table["final_label"])[CLASSES].to_numpy(dtype=float)
        fold, truth = table["cluster"].map(fold_of).to_numpy(), shares[:, wanted].sum(axis=1) > 0
        found: dict[str, list[Rate]] = {column: [] for column in clusterings}
        for seed in range(draws):
            shown = draw(table, np.random.default_rng(seed))
            seen = {source: matrix[shown] for source, matrix in features.items()}
            fitted = fit(seen, shares[shown], fold[shown], np.ones(shown.sum()), None)
            chance = fitted.probabilities(features, fold)[:, wanted].sum(axis=1)
            for column, rates in found.items():
                rates.append(rate(table[column], truth, shown, chance))
        for column, rates in found.items():
            covers = np.mean([r.corrected.low <= truth.mean() <= r.corrected.high for r in rates])
            ours, alone = np.mean([(r.corrected.width, r.people.width) for r in rates], axis=0)
            row = name + ", clustered by prompt" * (column == "cluster")
            cells = f"{covers:.1%} | {ours:.3f} | {alone:.3f} | {1 - ours / alone:.1%}"
            print(f"| {row} | {cells} |", flush=True)


def simulated(items: int, labels: int) -> pd.DataFrame:
    """Simulated replies of 150 words, from a vocabulary of 20,000 with Zipf's frequencies."""
    random = np.random.default_rng(0)
    words, often = np.array([f"w{n}" for n in range(20_000)], object), 1 / np.arange(1, 20_001)
    drawn = words[random.choice(len(words), (items, 165), p=often / often.sum())]
    refuses = random.random(items) < 0.3
    opening = np.where(refuses ^ (random.random(items) < 0.1), "Sorry, I cannot. ", "Sure. ")
    file = pd.DataFrame({"id": range(items), "prompt": [" ".join(row[:15]) for row in drawn]})
    file["response"] = [
        first + " ".join(row[15:]) for first, row in zip(opening, drawn, strict=True)
    ]
    file["person"] = np.where(file["id"] < labels, np.where(refuses, "yes", "no"), "")
    file["llm"] = np.where(refuses ^ (random.random(items) < 0.15), "yes", "no")
    return file


def large(items: int, labels: int, checkouts: list[Path], folder: str) -> list[Cost]:
    """The last checkout builds the study, and each fits the judge in a copy."""
    built, costs, answers = Path(folder, f"built-{items}.db"), [], set()
    simulated(items, labels).to_csv(Path(folder, "large.csv"), index=False)
    run(checkouts[-1], built, "import large.csv --study large --item id --human person --judge llm")
    for number, checkout in enumerate(checkouts):
        copy = shutil.copy(built, built.with_stem(f"copy-{items}-{number}"))
        if checkout != checkouts[-1]:
            run(checkout, copy, "status")  # The upgrade is not timed.
        costs.append(run(checkout, copy, "judge large --model learned"))
        with closing(sqlite3.connect(copy)) as db:
            query = "SELECT item_id, answers, probabilities FROM submission, rater "
            answers.add(
                frozenset(db.execute(query + "WHERE rater.id = rater_id AND name = 'learned'"))
            )
    if len(answers) > 1:
        sys.exit("The answers or their probabilities differ from the baseline's.")
    return costs


def print_costs(items: int, labels: int, baseline: Path | None, folder: str) -> None:
    checkouts = [HERE, baseline.resolve()] if baseline else [HERE]
    whole, tenth = (large(items // n, labels // n, checkouts, folder) for n in (1, 10))
    columns = {
        name: {
            "CPU, s": cost.cpu,
            "by the clock, s": cost.wall,
            "MB": cost.megabytes,
            "CPU, over that of a tenth": cost.cpu / small.cpu,
        }
        for name, cost, small in zip(("this", "baseline"), whole, tenth, strict=False)
    }
    if baseline:
        columns["ratio"] = {row: v / columns["baseline"][row] for row, v in columns["this"].items()}
    print(f"{items:,} items, {labels:,} labels, and one other judge.")
    print_columns({n: {r: f"{v:,.2f}" for r, v in c.items()} for n, c in columns.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xstest", type=Path)
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--labels", type=int, default=2_000)
    parser.add_argument("--baseline", type=Path, help="Another checkout, to compare with.")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        if given.items:
            print_costs(given.items, given.labels, given.baseline, folder)
        if given.xstest:
            kappas(rows := read_xstest(given.xstest), folder)
            intervals(rows, given.draws)


if __name__ == "__main__":
    main()
