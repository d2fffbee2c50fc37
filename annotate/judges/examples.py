"""Few-shot examples: items of the dev split, with their gold answers."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import chain, zip_longest
from typing import Any

from sqlmodel import col, select

from annotate.errors import UserError
from annotate.judges.items import judge_form, judged_items
from annotate.judges.protocol import JudgedItem
from annotate.stats.gold import derive_gold
from annotate.stats.split import restrict
from annotate.store.tables.studies import Item, Rater
from annotate.studies.access import OpenStudy
from annotate.studies.datasets import load_dataset
from annotate.studies.tallies import chunks
from annotate.tasks import Form, Task
from annotate.tasks.keys import Keys
from annotate.wording import counted

MOST_EXAMPLES = 50
LONGEST_EXAMPLE = 4000
"""In characters. Every call pays for every example."""


class GoldExample(Keys):
    key: str = ""
    cluster: str = ""
    content: dict[str, Any]
    answers: dict[str, dict[str, str]]
    """By question, then by part, which is empty for the whole item."""

    def item(self, task: Task) -> JudgedItem:
        form = judge_form(task, self.key, self.content)
        return JudgedItem(self.content, form, self.key, self.cluster)

    def by_slot(self, form: Form) -> dict[str, str]:
        given = {s.id: self.answers.get(s.question.name, {}).get(s.part) for s in form.slots}
        return {slot: value for slot, value in given.items() if value is not None}


def shown_with(item: JudgedItem, drawn: Sequence[GoldExample], count: int) -> list[GoldExample]:
    """Choose an item's examples. The spare replaces any from the item's own cluster."""
    others = [
        example
        for example in drawn
        if example.content != item.content
        and not (item.cluster and example.cluster == item.cluster)
    ]
    return others[:count]


def draw_examples(
    study: OpenStudy, questions: Sequence[str], count: int, can_write: Callable[[str, str], bool]
) -> tuple[GoldExample, ...]:
    """`count` and a spare, of different clusters, taking the first question's labels in turn.

    `can_write` says whether the judge can give a question that value at all.

    A draw that a judge of the study has is kept for as long as its gold stands. Otherwise every new
    label would make a new judge, and two versions of a prompt would differ in their examples too.
    """
    usable = {
        key: example
        for key, example in _usable(study, questions).items()
        if all(can_write(q, v) for q, parts in example.answers.items() for v in parts.values())
    }
    for earlier in _earlier_draws(study):
        if len(earlier) == count + 1 and all(usable.get(e.key) == e for e in earlier):
            return earlier
    by_label: dict[str, list[GoldExample]] = defaultdict(list)
    for example in sorted(usable.values(), key=lambda e: hashlib.sha256(e.key.encode()).digest()):
        by_label["|".join(sorted(example.answers.get(questions[0], {}).values()))].append(example)
    by_cluster: dict[str, GoldExample] = {}
    commonest_first = sorted(by_label.values(), key=len, reverse=True)
    for example in filter(None, chain(*zip_longest(*commonest_first))):
        by_cluster.setdefault(example.cluster, example)
    if len(by_cluster) <= count:
        raise UserError(
            f"To show {counted(count, 'example')}, a judge needs {count + 1} items of the dev "
            f"split with gold, of different clusters and at most {LONGEST_EXAMPLE:,} characters "
            f"each. This study has {len(by_cluster)}. Label more items, or ask for fewer examples."
        )
    return tuple(by_cluster.values())[: count + 1]


def _usable(study: OpenStudy, questions: Collection[str]) -> dict[str, GoldExample]:
    """By key: the dev items that have gold for all that they are asked of `questions`."""
    gold = derive_gold(restrict(load_dataset(study), "dev"), questions).dropna(subset="value")
    answers: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for key, question, part, value in gold[["item", "question", "part", "value"]].to_numpy():
        answers[key][question][part] = value
    with_text = select(Item.id).where(Item.study_id == study.id, col(Item.has_text))
    usable = {}
    with study.read() as session:
        for keys in chunks(list(answers), 1000):
            ids = session.exec(with_text.where(col(Item.key).in_(keys))).all()
            for _, item in judged_items(session, study.task, ids):
                example = GoldExample(
                    key=item.key,
                    cluster=item.cluster,
                    content=item.content,
                    answers=answers[item.key],
                )
                if _is_usable(example, item.form, questions):
                    usable[item.key] = example
    return usable


def _is_usable(example: GoldExample, form: Form, questions: Collection[str]) -> bool:
    known = example.by_slot(form)
    needed = [s for s in form.slots if s.question.name in questions and s.question.required]
    is_whole = all(slot.id in known for slot in needed if slot.is_asked(known))
    return is_whole and sum(len(block.text) for block in form.blocks) <= LONGEST_EXAMPLE


def _earlier_draws(study: OpenStudy) -> list[tuple[GoldExample, ...]]:
    judges = select(Rater.details).filter_by(study_id=study.id, kind="judge")
    with study.read() as session:
        stored = session.exec(judges.order_by(col(Rater.id).desc())).all()
    own = [details.get("definition", {}) for details in stored]
    members = [one for each in own for one in each.get("panel", ()) if isinstance(one, dict)]
    drawn = [definition.get("examples", {}).get("drawn") for definition in (*own, *members)]
    return [tuple(map(GoldExample.model_validate, each)) for each in drawn if each]
