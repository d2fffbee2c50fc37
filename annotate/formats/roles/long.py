"""The roles in a table where each row is one rater's work on one item."""

from itertools import permutations

from annotate.formats.names import snake
from annotate.formats.roles.survey import REPEATS, Roles, Survey, names, said
from annotate.formats.roles.traits import (
    SAMPLE_ROWS,
    Column,
    concord,
    count,
    first_labels,
    leaning,
    on_one_scale,
)
from annotate.options import option

_MOST_TRIED, _MOST_BASES, _FEWEST_ROWS = 10, 5, 4


def find_rater(survey: Survey) -> Column | None:
    """The column that says who gave a row's labels."""
    if "rater" in survey.told.fields:
        return survey.usual("rater")
    short = [c for c in survey.free if c.may_name_raters and c.shape == "short"]
    if named := survey.usual("rater") or next((c for c in short if c.names_raters), None):
        return None if _holds_labels(survey, named) else named
    if survey.told.rater or (survey.texts and survey.repeats(survey.texts) <= REPEATS):
        return None
    by_name = (c for c in short if c.is_full and _shared_key(survey, c))
    return next((c for c in by_name if _answers(survey, c, _shared_key(survey, c))), None) or (
        _by_values(survey)
    )


def _holds_labels(survey: Survey, column: Column) -> bool:
    """A column called `annotator` may have that person's labels, beside a judge's."""
    others = (c for c in (*survey.free, *survey.labels) if c is not column and c.may_hold_labels)
    alike = [c for c in others if not column.numbers or c.kind] if column.may_hold_labels else []
    is_alike = any(2 * len(column.values.keys() & c.values) > len(column.values) for c in alike)
    return is_alike and not _shared_key(survey, column)


def _by_values(survey: Survey) -> Column | None:
    """Two columns that both repeat, and never together, are an item and a rater."""
    by_name = [c for c in survey.free if c.kind and c.may_hold_labels]
    if len(survey.labels) > 1 or survey.told.judge or len(survey.table) < _FEWEST_ROWS:
        return None
    if sum(c.kind == "human" for c in by_name) > 1 or (
        survey.told.item and not survey.repeats(survey.ids)
    ):
        return None
    parts = [*survey.ids, *survey.key_parts([])]
    if len(parts) > _MOST_TRIED:
        # Among many columns, some pair would fit by chance.
        return None
    has_row_ids = any(c.is_unique and (c.names_items or not c.counts_rows) for c in parts)
    repeating = [c for c in parts if 1 < c.distinct < len(survey.table)]
    groups = on_one_scale([column for column in survey.free if column.may_hold_labels])
    of_labels = {column for group in groups if len(group) > 3 for column in group}
    # In a long table, pairs that mostly differ are no accident.
    most_repeats = REPEATS * (2 if len(survey.table) > SAMPLE_ROWS else 0.5)
    found = []
    for item, rater in permutations(repeating, 2):
        is_named = item.names_items or item.shape == "prose" or item in survey.ids
        if (
            item in of_labels
            or rater.shape != "short"
            or rater.names_systems
            or rater.names_questions
        ):
            continue
        if rater in (*survey.ids, *survey.texts) or (
            (has_row_ids or rater.names_items) and not is_named
        ):
            continue
        left = survey.repeats([item, rater])
        shared = survey.repeats([item]) - left > REPEATS
        if left > most_repeats or not shared or not (labels := _answers(survey, rater, [item])):
            continue
        if labels[0].kind in ("judge", "gold"):
            continue
        said_first = first_labels(labels[0])
        by_item, by_rater = (
            concord(c.codes[:SAMPLE_ROWS].tolist(), said_first) for c in (item, rater)
        )
        side = leaning(by_item - by_rater, item.distinct, rater.distinct, rater.sample[:200])
        size = item.distinct + rater.distinct
        found.append(((is_named, -round(left, 2), size, side), rater))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _shared_key(survey: Survey, rater: Column) -> list[Column]:
    """The columns that name an item that several raters have; empty if none does."""
    told = survey.told
    beside = [rater, *filter(None, (_question(survey), survey.usual("part")))]
    parts = [c for c in survey.key_parts(beside) if c.distinct > 1]

    def shared(key: list[Column]) -> int:
        return count(survey.groups([*key, rater])) - count(survey.groups(key))

    def whole(key: list[Column]) -> list[Column]:
        usable = [c for c in parts if c.may_hold_labels or shared([*key, c])]
        usable = [column for column in usable if not column.is_fixed_by(rater.codes)]
        if not (told.duplicates or told.lists == "sets"):
            key = survey.completed(key, usable, beside)
        # Different raters may have had different sentences, or systems, under one id.
        for part in [] if told.item else usable:
            splits = part.names_systems or (_is_named(part) and not part.may_hold_labels)
            before, after = count(survey.groups(key)), count(survey.groups([*key, part]))
            # A text that differs in a row or two was retyped.
            if splits and after - before > (0 if part.names_systems else max(1, before // 20)):
                key = [*key, part] if 2 * shared([*key, part]) >= shared(key) else key
        return key

    texts = [c for c in survey.texts if not (c.names_labels and c.may_hold_labels)]
    texts = [column for column in texts if column not in beside]
    if own := next((key for key in (survey.ids, texts) if key and shared(key)), None):
        return whole(own)
    if told.item:
        return []
    # Where each item has one rater, any column of few values would seem to be shared.
    has_own = survey.ids or texts or any(c.is_unique and c.names_items for c in parts)
    bases = [c for c in parts if shared([c]) and (_is_named(c) or not has_own)]
    bases.sort(key=lambda c: (not c.names_items, not _is_named(c), -c.distinct))
    keys = [whole([base]) for base in bases[:_MOST_BASES]]
    left = [survey.repeats([*key, *beside]) for key in keys]
    ranked = [
        ((not _is_named(key[0]), round(share, 2), not key[0].names_items and len(key) > 1), key)
        for key, share in zip(keys, left, strict=True)
        if share <= 2 * REPEATS or key[0].names_items
    ]
    return _without_spare(survey, min(ranked, key=lambda pair: pair[0])[1]) if ranked else []


def _is_named(column: Column) -> bool:
    return column.names_items or column.shape == "prose"


def _without_spare(survey: Survey, key: list[Column]) -> list[Column]:
    """A document's id adds nothing to the id of its sentence."""
    rest = key[1:]
    is_spare = rest and rest[0].names_items and key[0].is_fixed_by(survey.groups(rest))
    return rest if is_spare else key


def _question(survey: Survey) -> Column | None:
    column = survey.usual("question")
    if column is None or "question" in survey.told.fields:
        return column
    others = [c for c in survey.key_parts([column]) if c.names_items or c.shape == "prose"]
    return column if column.shape == "short" and (survey.ids or others) else None


def _answers(survey: Survey, rater: Column, key: list[Column]) -> list[Column]:
    """The columns in which a row's rater answers."""
    if told := [c for c in survey.labels if c.name not in (*survey.told.judge, survey.told.gold)]:
        return told
    groups = survey.groups(key) if key else None
    found, unanimous, fixed = [], [], []
    for column in survey.free:
        if column in (rater, *key, _question(survey)) or column.name in survey.slices:
            continue
        is_named = column.names_labels or snake(column.name) in survey.questions
        is_score = column.shape == "short" and bool(column.numbers) and not column.is_aside
        if not (
            column.may_hold_labels or (is_score and not (column.names_items or column.counts_rows))
        ):
            continue
        if groups is not None and not column.is_fixed_by(groups):
            if is_named or not column.is_fixed_by(rater.codes):
                found.append(column)
        elif is_named and not column.kind and column not in survey.texts:
            unanimous.append(column)
        elif groups is not None and not (column.kind or survey.texts):
            fixed.append(column)
    few = (
        [c for c in found if c.may_hold_labels]
        or [c for c in found if not c.has_fractions]
        or found[:1]
    )
    asked = [c for c in unanimous if snake(c.name) in survey.questions or not few]
    answers = [c for c in survey.free if c in few or c in asked]
    answers = answers or (fixed if len(fixed) == 1 else [])
    of_task = [c for c in answers if snake(c.name) in survey.questions]
    if survey.request.task and not of_task:
        return [c for c in answers if c.names_labels][:1] or answers[:1]
    return of_task if survey.request.task else answers


def long_roles(survey: Survey, rater: Column) -> Roles | None:
    """None if no column holds the rater's labels."""
    told, roles = survey.told, Roles()
    key = _shared_key(survey, rater)
    answers = _answers(survey, rater, key)
    if not answers:
        return None
    if key:
        plain = len(key) == 1 and key[0].names_items and not survey.ids
        survey.name_item(roles, key, clear=plain)
    if "rater" not in told.fields and (
        rater is not survey.usual("rater") or (told.human and not key)
    ):
        finding = said([rater], "names the rater", "")
        roles.add(
            finding,
            clear=rater.names_raters and bool(key or not told.human),
            fields={"rater": rater.name},
        )
        roles.alternatives.append(
            f"If {rater.name!r} names no rater, give {option('field', 'rater=')}."
        )
    if any(column in survey.labels for column in answers):
        return roles
    asked = all(snake(column.name) in survey.questions for column in answers)
    if asked or len(answers) > 1:
        finding = said(answers, "is a question", "are questions")
        one = (
            {"question": snake(answers[0].name)} if len(answers) == 1 and not told.question else {}
        )
        roles.add(finding, clear=asked, human=names(answers), fields={"rater": rater.name}, **one)
        if usual := survey.usual("value"):
            roles.alternatives.append(
                f"To read only {usual.name!r}, give {option('field', f'value={usual.name}')}."
            )
    elif answers[0] is not survey.usual("value") or told.judge or told.gold:
        finding = said(answers, "holds the labels", "")
        roles.add(finding, clear=answers[0].names_labels, fields={"value": answers[0].name})
    _add_others(survey, roles, [rater, *answers], key)
    return roles


def _add_others(survey: Survey, roles: Roles, taken: list[Column], key: list[Column]) -> None:
    """Gold and judges' labels stand once for each item, or on each of its rows."""
    if survey.told.judge or survey.told.gold or len(taken) > 2:
        return
    alike = [
        column
        for column in survey.free
        if column not in taken
        and column.kind
        and column.may_hold_labels
        and column.values.keys() & taken[1].values.keys()
        and column.name not in survey.slices
        and (not key or column.is_fixed_by(survey.groups(key)))
    ]
    if judges := [column for column in alike if column.kind == "judge"]:
        roles.add(said(judges, "is a judge's", "are judges'"), clear=False, judge=names(judges))
    if gold := [column for column in alike if column.kind == "gold"][:1]:
        roles.add(said(gold, "is the gold", ""), clear=False, gold=gold[0].name)
    if judges or gold:
        only = option("field", f"value={taken[1].name}")
        roles.add(fields={"value": taken[1].name} if "human" not in roles.changes else {})
        roles.alternatives.append(f"To read only {taken[1].name!r}, give just {only}.")
