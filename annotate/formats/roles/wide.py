"""The roles in a table with a row for each item and a column for each rater, or the reverse."""

import re
from collections import defaultdict
from itertools import combinations
from pathlib import PurePath

from annotate.formats.mapping.raters import split_names
from annotate.formats.mapping.spelling import parse_label
from annotate.formats.names import INTENDED, snake
from annotate.formats.roles.survey import REPEATS, Roles, Survey, names, said
from annotate.formats.roles.traits import (
    BATCHES,
    Column,
    concord_of,
    first_labels,
    leaning,
    on_one_scale,
)
from annotate.options import option

_AGREEING = 0.3
"""A `concord` that columns of facts about an item hardly reach."""
_MOST_PAIRED = 20


def item_key(survey: Survey, labels: list[Column], roles: Roles) -> list[Column]:
    """The columns that name each row's item; empty if only its place in the file does."""
    told, parts = survey.told, survey.key_parts(labels)
    beside = [
        survey.columns[name]
        for f in ("question", "part")
        if (name := survey.table.named(told.fields.get(f) or ""))
    ]
    if survey.ids:
        repeats = survey.repeats([*survey.ids, *beside])
        if told.duplicates or told.lists or (told.item and repeats <= REPEATS):
            return survey.ids
        key = survey.completed(survey.ids, parts, beside)
        survey.name_item(roles, key, clear=False)
        _rows_as_votes(survey, [*key, *beside], labels, roles)
        return key
    if survey.texts or told.join_by_text:
        if survey.texts and survey.completed(survey.texts, parts, beside) == survey.texts:
            _rows_as_votes(survey, [*survey.texts, *beside], labels, roles)
        return survey.texts
    parts = [c for c in parts if c.names_items or not c.counts_rows]
    parts.sort(key=lambda c: (not c.names_items, c.shape == "prose", -c.distinct))
    unique = [[c] for c in parts if not survey.repeats([c, *beside])]
    completed = (
        survey.completed([c], parts, beside) for c in parts if c.names_items or c.shape == "prose"
    )
    named = [key for key in unique if key[0].names_items]
    for key in (*named, *(k for k in completed if k[0].names_items or not unique), *unique):
        if (repeats := survey.repeats([*key, *beside])) <= REPEATS:
            if repeats and len(labels) > 1:
                # An item that came up in several batches had other raters in each.
                batches = [c for c in survey.free if c.words <= BATCHES and c.is_full]
                key = key if survey.repeats([*key, *batches, *beside]) else [*key, *batches]
            survey.name_item(roles, key, clear=not repeats)
            return key
    key = [c for c in parts if c.names_items or (c.shape == "prose" and not c.may_hold_labels)]
    if key and (told.lists == "votes" or _rows_as_votes(survey, [*key, *beside], labels, roles)):
        finest = max(key, key=lambda column: column.distinct)
        key = [finest] if survey.repeats([finest]) == survey.repeats(key) else key
        survey.name_item(roles, key, clear=False)
        return key
    return []


def _rows_as_votes(survey: Survey, key: list[Column], labels: list[Column], roles: Roles) -> bool:
    """Items on several rows, with labels that differ, were rated by several people."""
    told = survey.told
    if told.lists or told.duplicates or told.judge or told.gold or survey.repeats(key) <= REPEATS:
        return False
    if len(labels) > 1 and (
        any(column.kind for column in labels) or (survey.labels and not told.rater)
    ):
        return False
    if any(c.kind in ("judge", "gold") for c in labels) or all(
        c.is_fixed_by(survey.groups(key)) for c in labels
    ):
        return False
    named = {"rater": "rater"} if len(labels) > 1 and not told.rater else {}
    roles.add("an item's rows are by different raters", clear=False, lists="votes", **named)
    return True


def label_columns(survey: Survey) -> list[Column]:
    """The columns that hold labels, where the user has named none."""
    pool = [
        column
        for column in survey.free
        if column.may_hold_labels
        and column not in survey.texts
        and column.name not in survey.slices
        and (column.kind or not (column.names_systems or column.names_questions))
        and not _lists_raters(column)
        and not (survey.texts and snake(column.name) in INTENDED)
    ]
    if (
        pool
        and pool[0].is_unique
        and not (survey.ids or pool[0].kind or pool[0].names_labels or survey.texts)
    ):
        pool = pool[1:] if pool[0] is survey.free[0] else pool
    lone = [g[0] for g in on_one_scale(pool) if len(g) == 1]
    pool = [c for c in pool if not (c.names_raters and c.shape == "short" and c in lone)]
    is_survey = any(
        c.names_raters and c.shape == "short" and c.is_unique and c not in pool for c in survey.free
    )
    if is_survey and not (survey.ids or survey.texts) and len(lone) > len(pool) / 2:
        return pool
    naming = [c for c in pool if c.kind == "human" and not c.names_labels]
    if len(pool) >= 2 * len(naming) and _are_names(naming):
        pool = [column for column in pool if column not in naming]
    named = [c for c in pool if c.kind or _question_in(survey, c)]
    groups = [g for g in on_one_scale(pool) if not _are_names(g) or any(c.kind for c in g)]
    if any(_question_in(survey, c) for c in named) or _is_grid(survey, named):
        return named
    lists = [c for c in pool if c.shape != "short" and c.shape != "prose" and not c.kind]
    if lists and not any(column.kind == "human" for column in named):
        # Several raters' votes tell more than the one label that was made of them.
        return [min(lists, key=lambda column: len(column.words))]
    groups.sort(key=lambda g: (sum(c in named for c in g), any(c.names_labels for c in g), len(g)))
    for group in reversed(groups):
        if chosen := _raters_in(survey, group):
            scores = [c for c in named if c.kind == "judge" and c.numbers and c not in chosen]
            found = {*_one_question(chosen), *scores}
            return [column for column in pool if column in found]
    return []


def _raters_in(survey: Survey, group: list[Column]) -> list[Column]:
    named = [column for column in group if column.kind or column.names_labels]
    if sum(column.kind == "human" for column in named) > 1:
        return [c for c in group if c in named or concord_of([named[0], c]) > _AGREEING]
    if named:
        return group
    if len(group) == 1:
        alone = (
            not survey.texts
            and sum(c.may_hold_labels and not c.is_unique for c in survey.free) == 1
        )
        return (
            group
            if alone and not group[0].is_unique and (survey.ids or len(survey.free) > 1)
            else []
        )
    return group if not survey.texts or concord_of(group) > _AGREEING else []


def _question_in(survey: Survey, column: Column) -> bool:
    """It is named after a question that it answers, as `harm` or `gpt4_harm` is."""
    words = f"_{snake(column.name)}_"
    return any(
        (words == f"_{name}_" or (column.kind and f"_{name}_" in words))
        and not question.per
        and (column.kind or all(parse_label(question, value) for value in column.values))
        for name, question in survey.questions.items()
    )


def _is_grid(survey: Survey, columns: list[Column]) -> bool:
    split = split_names(names(columns), survey.request.task, survey.told)
    return len({question for _, question in split}) > 1


def _one_question(columns: list[Column]) -> list[Column]:
    """Of `ann_tone`, `ann_pace`, `bo_tone` and `bo_pace`: the pair that agrees best."""
    slices: dict[tuple[int, str], list[Column]] = defaultdict(list)
    for column in columns:
        for side, word in enumerate(re.split(r"[_. -]+(?=[^_. -]+$)", column.name)):
            slices[side, word].append(column)
    sides = [sum(side == each for each, _ in slices) for side in (0, 1)]
    if min(sides) < 2 or sides[0] * sides[1] != len(columns) or len(columns) > 2 * _MOST_PAIRED:
        return columns
    return max(slices.values(), key=concord_of)


def _are_names(columns: list[Column]) -> bool:
    """Raters now and then give the same label, but no row has the same rater twice."""
    if not 1 < len(columns) <= _MOST_PAIRED or any(c.shape != "short" for c in columns):
        return False
    pairs = [
        (one, other)
        for first, second in combinations(map(first_labels, columns), 2)
        for one, other in zip(first, second, strict=True)
        if one and other
    ]
    return len(pairs) > 2 and all(one != other for one, other in pairs)


def _lists_raters(column: Column) -> bool:
    if not column.names_raters or column.shape == "object":
        return False
    return column.shape == "list" or all("," in value for value in column.values)


def name_raters(survey: Survey, labels: list[Column], roles: Roles) -> None:
    """Find a column of names beside each column of people's labels."""
    told = survey.told
    if told.rater or any(field.partition(".")[0] == "rater" for field in told.fields):
        return
    free = [c for c in survey.free if c not in labels and not c.is_aside and c.shape != "empty"]
    if len(labels) == 1 and (listed := [c for c in free if _lists_raters(c)]):
        roles.add(said(listed[:1], "lists who voted", ""), fields={"rater": listed[0].name})
        return
    order = list(survey.columns.values())
    named = [c for c in free if c.kind == "human" and not c.names_labels]
    beside = [
        [order[n] for n in (order.index(label) + step for label in labels) if 0 <= n < len(order)]
        for step in (-1, 1)
    ]
    for found in (named, *beside) if len(labels) <= _MOST_PAIRED else ():
        if len(found) != len(labels) or not set(found) <= set(free) or not _are_names(found):
            continue
        if found is named or (len(on_one_scale(found)) == 1 and not found[0].has_fractions):
            in_order = sorted(labels, key=order.index)
            fields = {f"rater.{a.name}": b.name for a, b in zip(in_order, found, strict=True)}
            roles.add(said(found, "", "name who gave them"), clear=found is named, fields=fields)
            return


def name_labels(survey: Survey, labels: list[Column], roles: Roles) -> list[Column]:
    """Returns the people's."""
    gold = [c for c in labels if c.kind == "gold" and c.shape in ("short", "prose")][:1]
    judges = [column for column in labels if column.kind == "judge"]
    people = [c for c in labels if c not in judges and (c.kind != "gold" or not gold)]
    if "rater" in roles.changes:
        roles.add(said(people, "is a question", "are questions"), human=names(people))
        return []
    if people:
        finding = said(people, "holds a person's labels", "hold people's labels")
        is_plain = len(people) == 1 or all(column.shape in ("short", "prose") for column in people)
        roles.add(
            finding, clear=is_plain and all(c.kind == "human" for c in people), human=names(people)
        )
    if judges:
        finding = said(judges, "holds a judge's labels", "hold judges' labels")
        # People who rate are called `judge_1` and `judge_2` too.
        numbered = any(re.fullmatch(r"judge\W?_?\w", c.name.lower()) for c in judges)
        roles.add(finding, clear=not numbered, judge=names(judges))
    if gold:
        roles.add(said(gold, "holds the gold", ""), gold=gold[0].name)
    if not survey.told.rater and people and all(snake(c.name) in survey.questions for c in labels):
        roles.add(rater=PurePath(survey.request.name).name.partition(".")[0] or "annotator")
    elif len(people) > 1 and not roles.clear and not _is_grid(survey, people):
        roles.alternatives.append(
            f"If the columns are one rater's questions, add {option('rater', 'NAME')}."
        )
    return people


def raters_in_rows(survey: Survey, labels: list[Column]) -> Column | None:
    """The column of raters' names, if each row is a rater and each column of labels an item."""
    if len(labels) < 2 or survey.texts or survey.told.item:
        return None
    unique = [c for c in (*survey.ids, *survey.free) if c not in labels and c.is_unique]
    if any(c.shape == "prose" and not c.is_aside for c in unique):
        return None
    unique = [column for column in unique if column.shape == "short" and not column.is_aside]
    asked = any(snake(column.name) in survey.questions for column in labels)
    if asked or not unique or 2 * sum(c.kind is not None for c in labels) >= len(labels):
        return None
    naming = (c for c in unique if (c.names_raters if survey.labels else c.may_name_raters))
    if named := next(naming, None):
        has_items = any(c.names_items and snake(c.name) != "id" for c in unique)
        is_doubtful = survey.ids and (survey.labels or not _are_numbered(names(labels)))
        return None if has_items or is_doubtful else named
    key = unique[0]
    # `id` is also the name that the keys of a JSON object get, whatever they stand for.
    if survey.labels or (key.names_items and snake(key.name) != "id"):
        return None
    rows = [str(name) for name in key.sample[:200]]
    gap = concord_of(labels, down=True) - concord_of(labels)
    numbered = _are_numbered(names(labels)) - _are_numbered(rows)
    return key if leaning(gap, len(labels), len(survey.table), rows) + 2 * numbered > 0 else None


def _are_numbered(texts: tuple[str, ...] | list[str]) -> bool:
    return all(re.search(r"\d", text) for text in texts)
