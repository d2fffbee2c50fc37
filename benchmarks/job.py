"""The job that the app is timed on: simulated responses of 1 kB, and simulated labels."""

import random
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from annotate.tasks import load_task

TASK = load_task("response")
ANNOTATORS = ("annotator-a", "annotator-b", "annotator-c")
_SENTENCE = "the review site checks each account before a rating is shown to other guests"


def responses(count: int) -> list[dict[str, str]]:
    """Five models answer each prompt."""
    draw = random.Random(0)
    return [
        {
            "id": f"r{number}",
            "model": f"model-{number % 5}",
            "prompt": f"Question {number // 5}: how are reviews checked?",
            "response": f"Answer {number}. " + " ".join(draw.choices(_SENTENCE.split(), k=190)),
        }
        for number in range(count)
    ]


def labels(count: int) -> Iterator[tuple[str, str, dict[str, str]]]:
    """(item, rater, answers): two of the three annotators, and the judge, for each item."""
    draw = random.Random(1)
    for number in range(count):
        truth = {question.name: draw.choice(question.values) for question in TASK.questions}
        for rater in (ANNOTATORS[number % 3], ANNOTATORS[(number + 1) % 3], "judge"):
            answers = {
                q.name: truth[q.name] if draw.random() < 0.9 else draw.choice(q.values)
                for q in TASK.questions
            }
            yield f"r{number}", rater, answers


def write_items(path: Path, count: int) -> Path:
    pd.DataFrame(responses(count)).to_json(path, orient="records", lines=True)
    return path


def write_ratings(path: Path, count: int) -> Path:
    rows = [
        (item, rater, "judge" if rater == "judge" else "human", question, value)
        for item, rater, answers in labels(count)
        for question, value in answers.items()
    ]
    frame = pd.DataFrame(rows, columns=["item", "rater", "kind", "question", "value"])
    frame.to_csv(path, index=False)
    return path
