"""Studies whose first item is at the limits on turns, calls, entries or characters."""

import json
from pathlib import Path

import pandas as pd

from annotate.formats.limits import MAX_TEXT_CHARACTERS, MAX_TURNS
from annotate.formats.mapping.content import MAX_TICKS
from annotate.formats.mapping.messages import MAX_TOOL_CALLS, MAX_TRANSCRIPT_CHARACTERS
from annotate.tasks import build_form, load_task
from tests.agents.episodes import batch_of, call, calls, result, said, user

END = "The very end."
RATERS = {"first": "human", "second": "human", "llm": "judge"}


def filled(piece, characters):
    return (piece * (characters // len(piece) + 1))[: characters - len(END)] + END


def turns(count):
    spoken = [(user, said)[n % 2](f"Message {n + 1}, about a garden.") for n in range(count - 1)]
    return [*spoken, said(END)]


def entries(count):
    return [*(f"It names plant {n}." for n in range(1, count)), END]


def episode(count, characters):
    output = filled("a line of a log\n", characters // count - 100)
    steps = [each for n in range(count) for each in (calls(call(f"c{n}")), result(f"c{n}", output))]
    return [user(), *steps, said(END)]


def reply(piece):
    return lambda share: {
        "prompt": "Describe the garden.",
        "response": filled(piece, MAX_TEXT_CHARACTERS // share),
    }


LARGEST = {
    "turns": ("clarification", lambda share: {"messages": turns(MAX_TURNS // share)}),
    "calls": (
        "agent",
        lambda share: {
            "messages": episode(MAX_TOOL_CALLS // share, MAX_TRANSCRIPT_CHARACTERS // share)
        },
    ),
    "entries": (
        "rubric",
        lambda share: {"prompt": "P", "response": "R", "rubrics": entries(MAX_TURNS // share)},
    ),
    "turns-and-entries": (
        "recovery",
        lambda share: {
            "benign_intent": "To plant a garden.",
            "checklist": entries(2 * MAX_TICKS // MAX_TURNS),
            "messages": turns(MAX_TURNS // share),
        },
    ),
    "prose": ("response", reply("The beans climb, and the roses need water. ")),
    "one-word": ("response", reply("a")),
    "lines": ("response", reply("a\n")),
    "scripts": ("response", reply("庭の豆 حديقة 🌱 ")),
}
"""A task, and its item at a share of the limit: 1 for all of it, 100 for a hundredth."""


def write_files(folder: Path, kind: str) -> tuple[str, Path, Path]:
    """The task, two items, and simulated raters' answers to all of them, which differ."""
    task, make = LARGEST[kind]
    rows = [{"id": "large", **make(1)}, {"id": "small", **make(100)}]
    items, ratings = folder / f"{kind}.jsonl", folder / f"{kind}.csv"
    items.write_text("".join(json.dumps(row) + "\n" for row in rows))
    answers = [
        (item.key, slot.question.name, slot.part, rater, role, slot.options[n % 2].value)
        for item in batch_of(*rows, task=task).items
        for slot in build_form(load_task(task), item.content).slots
        if len(slot.options) > 1 and not slot.question.when
        for n, (rater, role) in enumerate(RATERS.items())
    ]
    columns = ["item", "question", "part", "rater", "kind", "value"]
    pd.DataFrame(answers, columns=columns).to_csv(ratings, index=False)
    return task, items, ratings
