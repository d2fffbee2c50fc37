"""Complete the user's options from the table itself, or say why they may be wrong."""

import re
from dataclasses import replace

from annotate.errors import UserError
from annotate.formats.choices import ChoiceError
from annotate.formats.files.paths import nested_records, spread_records, with_paths
from annotate.formats.mapping.confidence import CONFIDENCE, as_share
from annotate.formats.mapping.raters import RATIONALE, rationale_column
from annotate.formats.mapping.spelling import parse_label
from annotate.formats.names import USUAL_NAMES, snake
from annotate.formats.reading import ReadOptions
from annotate.formats.roles import long, wide
from annotate.formats.roles.survey import Roles, Survey, names, said
from annotate.formats.roles.traits import Column, kind_by_name, words_of
from annotate.formats.table import EVERY, Table, leaf_paths
from annotate.options import option

_MOST_PATHS, _MOST_POINTS, _MOST_STRATA = 6, 12, 10
_NOT_WHAT_WAS_SAID = frozenset({"reference", "expected", "ideal", "correct", "target", "system"})


def check_roles(table: Table, request: ReadOptions) -> None:
    """Raise ChoiceError, with more options, unless those given say all about the table."""
    survey = Survey(table, request)
    told = survey.told
    if told.raters_as_rows:
        _check_rows_are_raters(survey)
        return
    if not survey.labels and (told.fields.get("value") == "" or not survey.questions):
        return
    roles = _flat_roles(survey) or (None if survey.labels else _nested_roles(survey))
    if roles is None or not roles.changes:
        _warn_of_other_text(survey)
        return
    finds_labels = not survey.labels and roles.changes.keys() & {
        "human",
        "judge",
        "gold",
        "records",
    }
    if finds_labels and survey.texts and request.purpose == "import":
        # The user may want the texts alone, to have them labelled afresh.
        roles.clear &= "rater" in roles.changes.get("fields", {})
        roles.alternatives.append(f"To read no labels, give {option('field', 'value=')}.")
    if roles.clear:
        raise ChoiceError(f"{_joined(roles.findings)}.", clear=True, **roles.changes)
    _add_texts(survey, roles)
    message = " ".join([f"it looks as if {_joined(roles.findings)}.", *roles.alternatives])
    raise ChoiceError(message, **roles.changes)


def _joined(findings: list[str]) -> str:
    *first, last = findings or ["its labels are one rater's"]
    return ", ".join([*first, f"and {last}"]) if first else last


def _flat_roles(survey: Survey) -> Roles | None:
    """None where the table has no labels."""
    rater = long.find_rater(survey)
    roles = long.long_roles(survey, rater) if rater else None
    if roles is not None and rater and not rater.is_unique:
        _add_key(survey, roles, rater)
        return _with_scale(survey, roles)
    labels = survey.labels or wide.label_columns(survey)
    if "rater" not in survey.told.fields and (naming := wide.raters_in_rows(survey, labels)):
        turned = Roles(alternatives=[f"If each row is an item, name it with {option('item')}."])
        finding = f"each row is a rater, named in {naming.name!r}, and each column an item"
        turned.add(finding, clear=False, raters_as_rows=True, fields={"rater": naming.name})
        return turned
    if roles is not None and rater:
        _add_key(survey, roles, rater)
        return _with_scale(survey, roles)
    if not labels or not (survey.labels or _fit_the_task(survey, labels)):
        return None
    roles = Roles()
    wide.item_key(survey, labels, roles)
    if survey.labels:
        people = [survey.columns[survey.table.require(name)] for name in survey.told.human]
    elif survey.told.rater and labels == [survey.usual("value")]:
        return roles
    else:
        people = wide.name_labels(survey, labels, roles)
    if people:
        wide.name_raters(survey, people, roles)
    _add_details(survey, roles)
    return _with_scale(survey, roles)


def _add_key(survey: Survey, roles: Roles, rater: Column) -> None:
    """Where no two raters share an item, it is named as in any other table."""
    if not (survey.ids or "item" in roles.changes):
        chosen = (*roles.changes.get("human", ()), *roles.changes.get("fields", {}).values())
        own = Roles()
        wide.item_key(survey, [rater, *(survey.columns[name] for name in chosen)], own)
        if own.changes.keys() == {"item"}:
            roles.add(own.findings[0], clear=own.clear, **own.changes)


def _fit_the_task(survey: Survey, labels: list[Column]) -> bool:
    """Texts may come with labels from some other task, which a study of this one cannot take."""
    task = survey.request.task
    if not (task and survey.texts) or survey.told.relabel or survey.request.purpose == "labels":
        return True
    fitting = (
        all(parse_label(question, value, judge=True) for value, _ in column.values.most_common(3))
        for column in labels
        for question in task.questions
        if question.options and not question.per
    )
    if any(fitting):
        return True
    survey.table.warnings.append(
        f"Kept {said(labels, 'as metadata', 'as metadata')}, which raters never see: the values "
        f"are on no scale of the task {task.name!r}. To read them as labels, give "
        f"{option('human')} or {option('judge')}, with {option('relabel')}."
    )
    return False


def _nested_roles(survey: Survey) -> Roles | None:
    """Labels inside the cells: in an object, or in a list with a record for each rating."""
    table = survey.table
    if not any(column.shape in ("object", "records") for column in survey.free):
        return None
    for path in nested_records(table)[:_MOST_PATHS]:
        try:
            inner = survey.with_table(spread_records(replace(table, warnings=[]), path))
        except UserError:
            continue
        rater = long.find_rater(inner)
        roles = Roles()
        if rater and rater.may_name_raters and long.long_roles(inner, rater):
            roles.add(f"each record in {path!r} is a rating", clear=False, records=path)
            return roles
        own = Column(table, path)
        if (own.kind or own.names_labels) and path in table.cells:
            new = [c for c in inner.free if c.name not in table.cells and c.may_hold_labels]
            if paths := [f"{path}.{EVERY}.{c.name.removeprefix(f'{path}.')}" for c in new]:
                finding = f"each record in {path!r} has one rater's labels"
                roles.add(finding, clear=False, human=tuple(paths), lists="votes")
                return roles
    leaves = [path for path in leaf_paths(table) if not re.search(r"\.(\d|\*)(\.|$)", path)]
    # One record with a path for each label is a document whose rows have yet to be found.
    leaves = leaves if len(table) > 1 else []
    inner = survey.with_table(with_paths(table, leaves))
    found = _flat_roles(inner) if leaves else None
    if found is None:
        return None
    found.clear = False
    # Beside texts, an object such as `scores` is most often facts about them.
    is_named = any(map(kind_by_name, survey.told.amended(found.changes).named))
    return found if is_named or not survey.texts or survey.request.purpose == "labels" else None


def _add_details(survey: Survey, roles: Roles) -> None:
    """A judge's reasons and confidence. A column that is named after the judge is clear."""
    told = survey.told
    judges = roles.changes.get("judge", told.judge)
    given = {field.partition(".")[0] for field in told.fields}
    for judge in judges:
        own = set(words_of(judge)) - {"label", "score", "verdict", "answer"}
        near = [c for c in survey.free if c.is_aside and c.name not in survey.slices]
        theirs = [c for c in near if own and own <= c.words]
        if "judge" in roles.changes and len(judges) == 1 and not roles.clear:
            theirs += [c for c in near if len(c.words) == 1 and snake(c.name) != "probability"]
        sure = [c for c in theirs if _is_confidence(c) and not c.words & {"prob", "probability"}]
        if sure and CONFIDENCE not in given:
            finding = said(sure[:1], f"is the confidence of {judge!r}", "")
            roles.add(finding, fields={f"{CONFIDENCE}.{judge}": sure[0].name})
        reasons = [c for c in theirs if c.names_remarks and c.shape == "prose"]
        if reasons and RATIONALE not in given and not rationale_column(survey.table, told, [judge]):
            finding = said(reasons[:1], f"holds the reasons of {judge!r}", "")
            roles.add(finding, fields={f"{RATIONALE}.{judge}": reasons[0].name})


def _is_confidence(column: Column) -> bool:
    shares = [share for share in map(as_share, column.values) if share and 0 < share < 1]
    return column.names_confidence and 2 * len(shares) > len(column.values)


def _with_scale(survey: Survey, roles: Roles) -> Roles:
    """Scores that are all different have no agreement as nominal labels."""
    told = survey.told
    found = (*roles.changes.get("human", ()), roles.changes.get("fields", {}).get("value"))
    columns = [survey.columns[name] for name in found if name]
    if not (columns or roles.clear or survey.labels) and (usual := survey.usual("value")):
        columns = [usual]
    if columns and not (told.level or told.values or survey.request.task):
        fine = any(c.has_fractions or len(c.numbers) > _MOST_POINTS for c in columns)
        if fine and all(column.numbers for column in columns):
            roles.add("the labels are scores", clear=False, level="interval")
    return roles


def _add_texts(survey: Survey, roles: Roles) -> None:
    """A study needs its items' text. Raters will see it, so it is never taken unasked."""
    request = survey.request
    if request.task or request.purpose != "import" or "records" in roles.changes:
        return
    if survey.texts:
        _add_other_text(survey, roles)
        return
    key = [survey.columns.get(name) for name in roles.changes.get("item", names(survey.ids))]
    if not key or None in key or roles.changes.get("raters_as_rows"):
        return
    groups = survey.groups([column for column in key if column])
    texts = [c for c in _prose(survey) if c.is_fixed_by(groups)]
    if 0 < len(texts) <= 2:
        fields = dict(zip(("prompt", "response"), names(texts), strict=False))
        roles.add(said(texts, "is the text", "are the text"), fields=fields)
        if set(key) == set(texts) and "lists" not in roles.changes:
            roles.changes.pop("item", None)


def _add_other_text(survey: Survey, roles: Roles) -> None:
    """Beside a prompt, a column such as `Model answer` is what was rated. And the reverse."""
    lacking = [field for field in ("prompt", "response") if not survey.usual(field)]
    if len(lacking) != 1 or len(survey.texts) != 1 or lacking[0] in survey.told.fields:
        return
    taken = survey.told.amended(roles.changes).named
    texts = [
        column
        for column in survey.free
        if column.shape == "prose"
        and column.words & {*USUAL_NAMES[lacking[0]]}
        and not (column.words & _NOT_WHAT_WAS_SAID or column.is_aside or column.kind == "gold")
        and column not in survey.texts
        and (column.name not in taken or column.name in roles.changes.get("item", ()))
    ]
    if len(texts) == 1 and (texts[0].is_full or lacking == ["response"]):
        roles.add(said(texts, f"is the {lacking[0]}", ""), fields={lacking[0]: texts[0].name})


def _warn_of_other_text(survey: Survey) -> None:
    """Options that say all the rest are followed, though they leave a text out."""
    if survey.labels and survey.request.purpose == "import" and not survey.request.task:
        found = Roles()
        _add_other_text(survey, found)
        survey.table.warnings += [
            f"Raters will not see {column!r}. If it is the {field}, give "
            f"{option('field', f'{field}={column}')}."
            for field, column in found.changes.get("fields", {}).items()
        ]


def _prose(survey: Survey) -> list[Column]:
    return [
        column
        for column in survey.free
        if column.shape == "prose"
        and column.is_full
        and not (column.is_aside or column.may_hold_labels or column.kind == "gold")
    ]


def likely_texts(table: Table, request: ReadOptions) -> dict[str, str]:
    """For a table of items in no known form: the columns for its prompt and its response."""
    survey = Survey(table, request)
    lacking = [field for field in ("prompt", "response") if not survey.usual(field)]
    texts = [
        column
        for column in _prose(survey)
        if column not in map(survey.usual, ("prompt", "response"))
    ]
    return dict(zip(lacking, names(texts), strict=False)) if len(texts) >= len(lacking) else {}


def has_only_prompts(table: Table, request: ReadOptions) -> bool:
    """Whether a table of items has prompts, and no other text that raters might be meant to see."""
    survey = Survey(table, request)
    prompt = survey.usual("prompt")
    texts = (c for c in survey.free if c.shape not in ("empty", "short") and not c.is_aside)
    return prompt is not None and all(column is prompt for column in texts)


def _check_rows_are_raters(survey: Survey) -> None:
    first, *rest = survey.columns.values()
    people = [column for column in rest if column.kind == "human" and not column.names_raters]
    rows_are_items = not any(kind_by_name(str(name)) for name in first.sample[:200])
    if "rater" in survey.told.fields or any(c.may_name_raters for c in (first, *rest)):
        return
    if len(people) > 1 and 2 * len(people) >= len(rest) and rows_are_items:
        raise ChoiceError(
            f"{said(people, '', 'look like raters')}, which {option('raters_as_rows')} would make "
            f"the items. If that is right, give {option('field', f'rater={first.name}')}.",
            raters_as_rows=False,
        )


def check_probability(table: Table, request: ReadOptions, judges: list[str]) -> None:
    """Sampling weights and a judge's confidence look alike, and each changes every figure."""
    told = request.columns
    name = table.without(map(table.named, told.named)).find("probability")
    if name is None or table.is_export or "probability" in told.fields:
        return
    column = Column(table, name)
    if not column.numbers:
        return
    judge = judges[0] if judges else "JUDGE"
    # A sample has a few strata, and a judge another confidence for nearly every item.
    is_confidence = judges and len(column.numbers) > min(_MOST_STRATA, len(table) // 2)
    in_range = all(0 <= number <= 1 for number in column.numbers)
    likeliest = f"{CONFIDENCE}.{judge}" if is_confidence else "probability"
    raise ChoiceError(
        f"say what {name!r} is. For a judge's confidence in its label, give "
        f"{option('field', f'{CONFIDENCE}.{judge}={name}')}. For each item's chance of being "
        f"drawn for people, give {option('field', f'probability={name}')}. For neither, give "
        f"{option('field', 'probability=')}.",
        fields={likeliest: name} if in_range else {"probability": ""},
    )
