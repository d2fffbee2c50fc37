"""Load what was done with a judge's answers in view, and which answers its prompt gave it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import pandas as pd
from sqlmodel import Session, col, select

from annotate.stats.dataset import RATING_COLUMNS, Dataset
from annotate.stats.hindsight import LOOK, NOW, RATER_NUMBER, Hindsight, Look, PromptItems, Team
from annotate.store.tables.review import SecondLook
from annotate.store.tables.studies import Item, ItemText, Rater, Submission, TaskVersion
from annotate.studies.access import OpenStudy
from annotate.studies.texts import texts_of

WHOLE_ITEM, ONE_TEXT = 40, 100
"""From how many characters a match with a prompt is no accident, as a stock refusal would be."""
_WORKED_EXAMPLE = re.compile(r"^(`{3,})\n(.*?\n)\1$", re.MULTILINE | re.DOTALL)
_SENTENCE_NUMBER = re.compile(r"\[\d+\] ")


def load_hindsight(
    session: Session,
    study: OpenStudy,
    raters: Sequence[Rater],
    names: Mapping[int, str],
    questions: Sequence[str] | None,
    everything: Callable[[], Dataset],
) -> Hindsight[Dataset]:
    """`everything` gives the study with its withdrawn items and its excluded raters."""
    judges = [rater for rater in raters if rater.kind == "judge"]
    if not judges:
        return Hindsight()
    kinds = {rater.id: rater.kind for rater in raters}
    looks: list[Look] = []
    teams: list[Team] = []
    stood: list[tuple[Any, ...]] = []
    for (key, action, method, _), rows in groupby(_looks(session, study), lambda row: row[:4]):
        answers = {rater: given for *_, rater, given in rows}
        in_view = frozenset(names[rater] for rater in answers if kinds[rater] == "judge")
        if key is None:
            teams.append(
                Team(in_view, frozenset(r for r in answers if kinds[r] != "judge"), method)
            )
            continue
        stood += [
            (key, part, question, names[rater], kinds[rater], value, rater, len(looks))
            for rater, given in answers.items()
            for question, part, value in given
            if (value is not None or kinds[rater] != "human")
            and (questions is None or question in questions)
        ]
        looks.append(Look(key, action, in_view))
    return Hindsight(
        past=_with_past(everything(), stood, names) if looks or teams else None,
        looks=tuple(looks),
        teams=tuple(teams),
        excluded=frozenset(rater.id for rater in raters if rater.excluded),
        shown=_shown(session, study, judges),
        kin={judge.name: _kin(judge, judges) for judge in judges},
        order=tuple(judge.name for judge in judges),
    )


def _looks(session: Session, study: OpenStudy) -> list[tuple[Any, ...]]:
    query = (
        select(Item.key, SecondLook.action, SecondLook.gold_method, SecondLook.created_at)
        .add_columns(col(SecondLook.rater_id), col(SecondLook.answers))
        .select_from(SecondLook)
        .outerjoin(Item, col(Item.id) == SecondLook.item_id)
        .where(col(SecondLook.study_id) == study.id)
        .order_by(*map(col, (SecondLook.created_at, SecondLook.item_id, SecondLook.action)))
        .order_by(col(SecondLook.id))
    )
    return list(session.connection().execute(query))


def _with_past(now: Dataset, stood: list[tuple[Any, ...]], names: Mapping[int, str]) -> Dataset:
    numbers = {name: number for number, name in names.items()}
    current = now.ratings.assign(**{RATER_NUMBER: now.ratings["rater"].map(numbers)})
    current[LOOK] = NOW
    types = dict.fromkeys(RATING_COLUMNS, "str") | {RATER_NUMBER: "int64", LOOK: "int64"}
    before = pd.DataFrame(stood, columns=list(types)).astype(types)
    before = before[before["item"].isin(now.items.index)]
    return replace(now, ratings=pd.concat([current, before], ignore_index=True))


def _members(judge: Rater) -> list[Any]:
    return list(judge.details.get("definition", {}).get("panel", ()))


def _kin(judge: Rater, judges: Sequence[Rater]) -> tuple[str, ...]:
    members, model = _members(judge), judge.details.get("model")
    models = {one.get("model") for one in members if isinstance(one, dict)} | {model}
    return tuple(
        other.name
        for other in judges
        if other.name in members
        or (other.id < judge.id and model and other.details.get("model", "") in models)
    )


def _shown(session: Session, study: OpenStudy, judges: Sequence[Rater]) -> dict[str, PromptItems]:
    """By the text, so that it makes no difference how an item got into a prompt."""
    prompts = {judge.name: _prompt(session, judge) for judge in judges}
    texts = _labelled_texts(session, study) if any(prompts.values()) else {}
    picked = {prompt: frozenset(_quoted(prompt, texts)) for prompt in set(prompts.values())}
    shown: dict[str, PromptItems] = {}
    for judge in judges:
        definition = judge.details.get("definition", {})
        own = [definition, *(one for one in _members(judge) if isinstance(one, dict))]
        drawn = {e["key"] for one in own for e in one.get("examples", {}).get("drawn", ())}
        stored = [shown[one] for one in _members(judge) if isinstance(one, str) and one in shown]
        shown[judge.name] = PromptItems(
            frozenset(drawn).union(*(one.drawn for one in stored)),
            # A release withholds some texts, and so records which items the prompt quoted.
            picked[prompts[judge.name]].union(
                judge.details.get("quoted", ()), *(one.picked for one in stored)
            ),
        )
    return {name: one for name, one in shown.items() if one.drawn or one.picked}


def _prompt(session: Session, judge: Rater) -> str:
    members = [one for one in _members(judge) if isinstance(one, dict)]
    texts = [judge.details.get("prompt", ""), *_strings(members)]
    uses_guidelines = any("instructions" in one for one in members)
    if uses_guidelines or any("{guidelines}" in text for text in texts):
        latest = (
            select(TaskVersion.definition)
            .where(TaskVersion.study_id == judge.study_id, Submission.rater_id == judge.id)
            .where(TaskVersion.version == Submission.task_version)
            .order_by(col(Submission.created_at).desc())
        )
        texts.append((session.exec(latest.limit(1)).first() or {}).get("guidelines", ""))
    return "\n".join(texts)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([inner for key, inner in value.items() if key != "examples"])
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner)


def _labelled_texts(session: Session, study: OpenStudy) -> dict[tuple[str, str], list[str]]:
    """By key and cluster."""
    people = select(Rater.id).where(Rater.study_id == study.id, Rater.kind != "judge")
    labelled = select(Submission.item_id).where(col(Submission.rater_id).in_(people))
    query = select(Item.key, Item.cluster, ItemText.content).where(
        ItemText.item_id == Item.id, col(Item.id).in_(labelled)
    )
    labelled_texts: Sequence[tuple[str, str, Any]] = session.exec(query).all()
    return {
        (key, cluster or key): [*filter(None, map(_plain, texts_of(study.task, content).values()))]
        for key, cluster, content in labelled_texts
    }


def _quoted(prompt: str, items: Mapping[tuple[str, str], list[str]]) -> Iterator[str]:
    whole = _plain(prompt)
    # An example's texts each follow a heading, and end their paragraph.
    blocks = (block for _, block in _WORKED_EXAMPLE.findall(prompt) if "\nAnswer: " in block)
    paragraphs = " ".join(_plain(block.replace("\n\n", " ¶ ")) for block in blocks)
    examples = paragraphs.replace(" ¶", "")
    clusters = defaultdict(set)
    for (_, cluster), texts in items.items():
        for text in texts:
            clusters[text].add(cluster)
    for (key, _), texts in items.items() if whole else ():
        found = [text for text in texts if text in whole]
        telling = (text for text in found if len(clusters[text]) == 1)
        if (found == texts and sum(map(len, texts)) >= WHOLE_ITEM) or any(
            len(text) >= ONE_TEXT or (f": {text} " in examples and f"{text[-8:]} ¶" in paragraphs)
            for text in telling
        ):
            yield key


def _plain(text: str) -> str:
    return " ".join(_SENTENCE_NUMBER.sub("", text).split())
