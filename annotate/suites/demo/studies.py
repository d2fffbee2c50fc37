"""Fill a database with the demo: model-written studies, partly rated by simulated raters."""

import json
import random
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sqlmodel import select

from annotate.formats import read_batch
from annotate.formats.records import BATCH_RATING_COLUMNS, Batch, ItemRecord
from annotate.paths import SEED_DATA
from annotate.stats.dataset import ADJUDICATION
from annotate.store import Database
from annotate.store.tables.studies import Item
from annotate.studies.access import COMMAND_LINE, OpenStudy, open_study, roles_by_study
from annotate.studies.importing import import_batch
from annotate.studies.submissions import ensure_rater, submit
from annotate.suites.demo.raters import (
    JUDGES,
    RATERS,
    Answers,
    Showings,
    Simulated,
    answers_of,
    decide,
    record_sides,
    showings,
)
from annotate.tasks import build_form, load_task

PROVENANCE = (
    "Demo data: model-written items and fictional models, with simulated ratings and "
    "adjudications. Nothing here is a finding about a real model."
)
NOTICE = "Demo: this item is model-written."
ADJUDICATED_SHARE = 0.6


@dataclass(frozen=True)
class DemoStudy:
    name: str
    task: str
    file: str
    rated_clusters: int
    """How many clusters get both of their ratings. One more gets one, and the rest get none."""


STUDIES = (
    DemoStudy("demo-responses", "response", "responses.jsonl", 20),
    DemoStudy("demo-triplets", "triplet", "prompt_sets.json", 23),
    DemoStudy("demo-paraphrases", "paraphrase", "prompt_sets.json", 23),
    DemoStudy("demo-clarification", "clarification", "dialogues.jsonl", 21),
    DemoStudy("demo-recovery", "recovery", "recovery.jsonl", 4),
    DemoStudy("demo-pairs", "pairwise", "pairs.jsonl", 12),
    DemoStudy("demo-agents", "agent", "agents.jsonl", 13),
)


@dataclass(frozen=True)
class _Flag:
    item: str
    rater: str
    answers: Answers
    note: str


def load_demo(db: Database) -> list[str]:
    """Add each demo study that `db` lacks, and return their names. The others stay untouched."""
    missing = [demo for demo in STUDIES if demo.name not in roles_by_study(db, COMMAND_LINE)]
    for demo in missing:
        batch, labelled = read_demo(demo)
        flags, sides = _add_simulated_ratings(demo, batch, labelled)
        import_batch(db, COMMAND_LINE, demo.name, batch, provenance=PROVENANCE, notice=NOTICE)
        _raise_flags(study := open_study(db, COMMAND_LINE, demo.name), flags)
        if sides:
            record_sides(study, sides)
    return [demo.name for demo in missing]


def read_demo(demo: DemoStudy) -> tuple[Batch, list[dict[str, Any]]]:
    """The study's items, and apart from them each one's model-labelled answers."""
    text = (SEED_DATA / demo.file).read_text(encoding="utf-8")
    is_lines = demo.file.endswith(".jsonl")
    rows = [json.loads(line) for line in text.splitlines()] if is_lines else json.loads(text)
    labelled = [row.pop("model_labelled") for row in rows]
    return read_batch(json.dumps(rows).encode(), "demo.json", load_task(demo.task)), labelled


def _add_simulated_ratings(
    demo: DemoStudy, batch: Batch, labelled: list[dict[str, Any]]
) -> tuple[list[_Flag], dict[tuple[str, str], Showings]]:
    def cluster(item: ItemRecord) -> str:
        return item.cluster or item.key

    def chance(*words: str) -> float:
        return random.Random("/".join((demo.name, *words))).random()

    order = sorted({cluster(item) for item in batch.items}, key=chance)
    wanted = dict.fromkeys(order[: demo.rated_clusters], 2) | {order[demo.rated_clusters]: 1}
    rows, flags, sides = [], [], {}
    for item, right in zip(batch.items, labelled, strict=True):
        form = build_form(batch.task, item.content)
        in_turn = sorted(RATERS, key=lambda rater: chance(item.key, rater.name))
        people: list[Simulated] = in_turn[: wanted.get(cluster(item), 0)]
        given = {
            (rater.name, rater.kind): rater.answer(form, right, f"{demo.name}/{item.key}")
            for rater in (*people, *JUDGES)
        }
        for rater in (*people, *JUDGES) if batch.task.pair else ():
            shown = sides[item.key, rater.name] = showings(
                rater, item.key, item.content, right["better"]
            )
            given[rater.name, rater.kind] = answers_of(shown)
        votes = [given[rater.name, rater.kind] for rater in people]
        if chance(item.key, ADJUDICATION) < ADJUDICATED_SHARE:
            given[ADJUDICATION, "gold"] = decide(form, right, votes)
        if people and (note := right.get("flag", {}).get(demo.task)):
            flags.append(_Flag(item.key, people[0].name, votes[0], note))
        rows += [
            (item.key, part, question, rater, kind, value, None, item.place)
            for (rater, kind), answers in given.items()
            for (question, part), value in answers.items()
        ]
    batch.ratings = pd.DataFrame(rows, columns=BATCH_RATING_COLUMNS, dtype="str")
    return flags, sides


def _raise_flags(study: OpenStudy, flags: list[_Flag]) -> None:
    """A file cannot carry flags, so each rater sends the same answers again with theirs."""
    with study.write() as session:
        for flag in flags:
            item = session.exec(select(Item.id).filter_by(study_id=study.id, key=flag.item)).one()
            rater = ensure_rater(session, study.id, flag.rater, "human")
            details: dict[str, Any] = {"counts": True, "flagged": True, "note": flag.note}
            submit(session, study, item, rater, flag.answers, **details)
