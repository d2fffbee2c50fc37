"""All that tuning may learn from: items of the dev split, their gold, and why it is gold."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict
from sqlmodel import col, select

from annotate.errors import UserError
from annotate.judges.items import revisions_of
from annotate.judges.spec import JudgeSpec
from annotate.stats.audit.stress import label_for
from annotate.stats.dataset import Dataset
from annotate.stats.gold import derive_gold
from annotate.stats.split import restrict
from annotate.store.tables.studies import Item
from annotate.studies.access import OpenStudy
from annotate.studies.review.reasons import list_reasons
from annotate.tasks import Task

FEWEST_CASES = 10
DEFAULT_CASES = 200

Answer = tuple[str, str, str | None]
"""A question, a part and a value."""


class DevCase(BaseModel):
    """A dev item with its gold, and people's reasons for it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    item: int
    revision: int
    key: str
    cluster: str
    gold: tuple[tuple[str, str, str], ...]
    """Rows of question, part and value."""
    reasons: tuple[str, ...] = ()

    def score(self, task: Task, answers: Sequence[Answer]) -> float:
        """The share of its gold answers that were given."""
        given = {(q, part): label_for(task.by_name[q], value) for q, part, value in answers}
        right = [given.get((q, part)) == label_for(task.by_name[q], v) for q, part, v in self.gold]
        return sum(right) / len(right)


def dev_cases(study: OpenStudy, dataset: Dataset, spec: JudgeSpec, limit: int) -> list[DevCase]:
    """Choose up to `limit` dev items: those that someone explained, then a random draw."""
    asked = [q.name for q in study.task.questions if q.comparable and spec.asks(q)]
    dev = restrict(dataset, "dev")
    gold = defaultdict(list)
    settled = derive_gold(dev, asked).dropna(subset="value")
    for key, *answer in settled[["item", "question", "part", "value"]].to_numpy():
        gold[key].append(tuple(answer))
    reasons = defaultdict(list)
    for reason in list_reasons(study, "dev"):
        if reason.question in asked:
            reasons[reason.item].append(reason.line)
    readable = select(Item.key, Item.id).where(Item.study_id == study.id, col(Item.has_text))
    with study.read() as session:
        ids, revisions = dict(session.exec(readable).all()), revisions_of(session, study.id)
    keys = sorted(gold.keys() & ids.keys(), key=lambda key: (key not in reasons, rank(key)))
    if len(keys) < FEWEST_CASES:
        raise UserError(
            f"Tuning needs {FEWEST_CASES} items of the dev split with text and gold, and this "
            f"study has {len(keys)}. Dev is half of the labelled items: label more."
        )
    return [
        DevCase(
            item=ids[key],
            revision=revisions.get(ids[key], 1),
            key=key,
            cluster=dev.items["cluster"][key],
            gold=tuple(sorted(gold[key])),
            reasons=tuple(reasons[key]),
        )
        for key in keys[:limit]
    ]


def rank(name: str) -> bytes:
    return hashlib.sha256(f"improve:{name}".encode()).digest()
