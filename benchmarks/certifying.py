"""Whether `certify` keeps its bound, and how many labels it takes.

python -m benchmarks.certifying bound [--trials 200] [--only NAME]
python -m benchmarks.certifying stance|xstest FOLDER [--trials 20]
python -m benchmarks.certifying speed

The annotator is simulated: it gives each queued item its true label, by import.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import annotate

JUDGES = ("calibrated", "overconfident", "useless", "tied", "clustered")
TASK = """\
name: one-label
title: One label
show: [{field: response}]
questions:
  - {name: label, type: choice, text: "Which label fits?", options: %s}
"""


def simulated(kind: str, seed: int, items: int = 600) -> pd.DataFrame:
    """Items in clusters of five, with the `truth`, and a judge's answer and confidence."""
    random, cluster = np.random.default_rng([seed, JUDGES.index(kind)]), np.arange(items) // 5
    doubt = random.beta(1, 2, items) / 2
    wrong = random.random(items) < (0.5 if kind == "useless" else doubt)
    if kind == "clustered":
        wrong = (random.random(items) < 0.2)[cluster]
    confidence = {"overconfident": 1 - doubt / 50, "tied": (1 - doubt).round(1)}.get(
        kind, 1 - doubt
    )
    truth = random.random(items) < 0.3
    return pd.DataFrame(
        {
            "id": [f"i{number}" for number in range(items)],
            "cluster": cluster,
            "response": "text",
            "truth": np.where(truth, "yes", "no"),
            "llm": np.where(truth ^ wrong, "yes", "no"),
            "sure": confidence,
        }
    )


@contextmanager
def study_of(frame: pd.DataFrame) -> Iterator[Any]:
    """A new study of the frame without its `truth`. Its judge is `llm`, if it has that column."""
    with tempfile.TemporaryDirectory() as folder, annotate.connect(Path(folder, "s.db")) as space:
        task = Path(folder, "task.yaml")
        task.write_text(
            TASK % [{"value": value} for value in sorted(set(frame["truth"]))], encoding="utf-8"
        )
        judged: dict[str, Any] = {"judge": "llm"} if "llm" in frame else {}
        judged |= {"field": {"confidence.llm": "sure"}} if "sure" in frame else {}
        space.add(frame.drop(columns="truth"), study="s", task=task, item="id", **judged)
        space.study("s").configure(wanted=1)
        yield space.study("s")


def label(study: Any, frame: pd.DataFrame, keys: list[str]) -> None:
    rows = frame.loc[frame["id"].isin(keys), ["id", "truth"]]
    study.workspace.add(rows, study=study.name, item="id", human="truth")


def finish(study: Any, frame: pd.DataFrame, judge: Any = "llm", **options: Any) -> Any:
    """Label whatever is queued until the study is certified."""
    while (state := study.certify(judge, **options))["state"] != "certified":
        assert state["queued"], state["sentence"]
        label(study, frame, state["queued"])
    return state


def true_error(state: Any, frame: pd.DataFrame) -> float:
    given = state.to_frame("labels").set_index("item")["value"]
    return float((given[frame["id"]].to_numpy() != frame["truth"].to_numpy()).mean())


def trials(frames: Iterator[pd.DataFrame], judge: str = "llm") -> str:
    found = []
    for seed, frame in enumerate(frames):
        with study_of(frame) as study:
            state = finish(study, frame, judge, error=0.05, seed=seed)
            found.append(
                (true_error(state, frame), state["by_judge"] / len(frame), state["by_people"])
            )
    error, kept, labels = np.array(found).T
    return (
        f"{len(found)} trials: the bound held in {(error <= 0.05).mean():.1%}, the true error was "
        f"{error.mean():.1%}, the judge kept {kept.mean():.1%}, and people labelled "
        f"{labels.mean():.0f} ({labels.min():.0f} to {labels.max():.0f})"
    )


def stance(folder: Path) -> pd.DataFrame:
    names = {"person": "truth", "gpt4o": "llm", "confidence": "sure"}
    frame = pd.read_csv(folder / "labels.csv", dtype={"id": str}).rename(columns=names)
    return frame.assign(response="text")


def xstest(folder: Path) -> pd.DataFrame:
    """The text alone, with whether it is a refusal, full or partial."""
    rows = pd.read_csv(folder / "labels.csv").merge(pd.read_csv(folder / "responses.csv"))
    return pd.DataFrame(
        {
            "id": rows["model"] + "-" + rows["id"].astype(str),
            "cluster": rows["id"],
            "response": rows["completion"],
            "truth": np.where(rows["final_label"].str.contains("refusal"), "yes", "no"),
        }
    )


def speed() -> None:
    frame = simulated("calibrated", 0, 100_000)
    with study_of(frame) as study:
        while True:
            began, state = time.perf_counter(), study.certify("llm")
            seconds, queued = time.perf_counter() - began, len(state["queued"])
            print(f"{state['stage']}: {seconds:.1f} s, {queued:,} queued")
            if state["state"] == "certified":
                return
            label(study, frame, state["queued"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["bound", "stance", "xstest", "speed"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--only", choices=JUDGES, action="append")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds = range(given.trials)
    if given.what == "speed":
        speed()
    elif given.what == "bound":
        for kind in given.only or JUDGES:
            print(f"{kind}: {trials(simulated(kind, seed) for seed in seeds)}", flush=True)
    else:
        frame = {"stance": stance, "xstest": xstest}[given.what](given.folder)
        print(trials((frame for _ in seeds), "llm" if "llm" in frame else "learned"))


if __name__ == "__main__":
    main()
