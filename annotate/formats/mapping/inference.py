"""The task for a file that comes without one."""

from typing import Any

import pandas as pd
from pydantic import ValidationError

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.files.json_text import RecordsError
from annotate.formats.files.paths import nested_records, spread_records
from annotate.formats.mapping.fields import column_for
from annotate.formats.mapping.scales import Use, doubts, in_order, used_values
from annotate.formats.mapping.spelling import NO_ANSWER, folded, parse_label
from annotate.formats.names import SIDE, USUAL_NAMES, snake, squash
from annotate.formats.reading import Reading
from annotate.formats.records import Columns
from annotate.formats.table import Table, described
from annotate.options import option
from annotate.registry import benchmarks
from annotate.tasks import Question, Task, builtin_names, load_task
from annotate.tasks.loading import tasks_known_by_answers
from annotate.tasks.options import as_number
from annotate.tasks.questions import question_types
from annotate.wording import listing

DEFAULT_QUESTION = "label"
GENERATED_TASK = "labels"
PROMPTS_TASK = "prompts"


class FormError(UserError):
    """Nothing in the table is known as an item's text or as labels."""


class HeaderError(FormError):
    """The table may have no header row."""


def infer_task(reading: Reading, answers: pd.DataFrame, columns: Columns) -> Task:
    """`answers` has a row for each distinct question, kind and value, with `count` and `parted`."""
    made_for = load_task(reading.task) if isinstance(reading.task, str) else reading.task
    if answers.empty:
        return made_for or load_task(_task_for_items(reading.table, columns))
    unconstrained = not (columns.level or columns.values)
    if made_for and made_for.is_about_calls and not reading.table.is_export:
        if unconstrained and (task := _with_own_questions(made_for, answers, reading, columns)):
            return task
    elif unconstrained and made_for and set(answers["question"]) <= set(made_for.by_name):
        return made_for
    elif unconstrained and (task := _fitting_builtin(answers, reading.table, columns)):
        return task
    by_question = answers.replace({"question": {"": DEFAULT_QUESTION}}).groupby(
        "question", sort=False
    )
    questions = [_question(str(name), rows, reading, columns) for name, rows in by_question]
    return Task.model_validate(
        {
            "name": GENERATED_TASK,
            "title": "Labels from a file",
            "show": _shown(reading, columns),
            "questions": questions,
        }
    )


def task_for_prompts() -> Task:
    """Prompts alone are there for models to answer. People can still screen them."""
    options = [{"value": "yes", "label": "Yes"}, {"value": "no", "label": "No"}]
    question = {"name": "fit", "text": "Is this prompt fit for use?", "type": "choice"}
    return Task.model_validate(
        {
            "name": PROMPTS_TASK,
            "title": "Prompts for models to answer",
            "show": [{"field": "prompt"}],
            "questions": [question | {"options": options}],
        }
    )


def _with_own_questions(
    task: Task, answers: pd.DataFrame, reading: Reading, columns: Columns
) -> Task | None:
    """A log's scorers add optional questions. None where people have labelled something else."""
    added = []
    for name, rows in answers.groupby("question", sort=False):
        if question := task.by_name.get(str(name)):
            if not fits(question, rows):
                return None
        elif not name or (rows["kind"] != "judge").any():
            return None
        else:
            own = _question(str(name), rows, reading, columns).model_dump()
            added.append(own | {"required": False})
    keys = task.model_dump()
    return (
        Task.model_validate(keys | {"questions": [*keys["questions"], *added]}) if added else task
    )


def _task_for_items(table: Table, columns: Columns) -> str:
    kinds = (kind.name for benchmark in benchmarks() for kind in benchmark.tasks)
    for name in (name for name in kinds if name in builtin_names()):
        fields = [shown.field for shown in load_task(name).show if shown.required]
        if all(column_for(field, table, columns) for field in fields):
            return name
    if len(table) == 1 and (paths := nested_records(table)):
        raise RecordsError(
            f"its records are nested. Say where they are with {option('records')}: "
            f"{listing(paths)}.",
            sorted(paths, key=lambda path: _likelihood(table, path, paths)),
        )
    if any(as_number(name) is not None or len(name.split()) > 8 for name in table.cells):
        raise HeaderError(
            f"its form is not recognised, and its first row looks like data: {described(table)}. "
            f"If it has no header, name its columns with {option('header', 'A,B,C')}. If each row "
            f"is a rater and each column an item, give {option('raters_as_rows')}. Otherwise name "
            f"the columns of labels with {option('human')} and {option('judge')}."
        )
    if paths := nested_records(table):
        inside = (
            f" If the records inside it are its rows, give {option('records')}: {listing(paths)}."
        )
    else:
        inside = ""
    rater = table.find(*USUAL_NAMES["rater"])
    has_raters = rater and len(table.cells) > 2
    raise FormError(
        f"its form is not recognised. It has the columns {described(table)}. For items, "
        f"name the text with {option('field', 'prompt=COLUMN')} and "
        f"{option('field', 'response=COLUMN')}, or give {option('task')}. For "
        f"ratings, name the columns of labels with {option('human')} and {option('judge')}, "
        f"or use the columns item, rater and value.{inside}"
        + f" If each row is one rating by its {rater!r}, give {option('field', 'value=COLUMN')}."
        * bool(rater)
        + f" If each row is a rater and each column an item, give {option('raters_as_rows')}."
        * bool(has_raters or len(table.cells) > max(len(table), 4))
    )


def _likelihood(table: Table, path: str, paths: list[str]) -> tuple[bool, int]:
    """Sorts the longest list of records first, and those inside another last."""
    if any(path.startswith(f"{other}.") for other in paths):
        return True, 0
    return False, -len(spread_records(table, path))


def fits(question: Question, answers: pd.DataFrame) -> bool:
    """Whether people's answers are all on the scale; where only judges answered, most of theirs."""
    answers = answers[~answers["value"].map(folded).isin([*NO_ANSWER, ""])]
    people = answers[answers["kind"] != "judge"]
    if len(people):
        return all(parse_label(question, value) is not None for value in people["value"])
    valid = [parse_label(question, value, judge=True) is not None for value in answers["value"]]
    return bool(2 * answers["count"][valid].sum() > answers["count"].sum()) if valid else True


def _fitting_builtin(answers: pd.DataFrame, table: Table, columns: Columns) -> Task | None:
    about_calls = [task for task in map(load_task, builtin_names()) if task.is_about_calls]
    for task in tasks_known_by_answers() + about_calls * bool(answers["parted"].any()):
        # Without the two texts, `A` and `B` are ordinary labels, which keep their spelling.
        if task.pair and not all(column_for(field, table, columns) for field in task.pair.between):
            continue
        questions = {snake(name): question for name, question in task.by_name.items()}
        if all(
            (question := questions.get(snake(str(name))))
            and set(rows["parted"]) == {question.per is not None}
            and fits(question, rows)
            for name, rows in answers.groupby("question")
        ):
            return task
    return None


def _shown(reading: Reading, columns: Columns) -> list[dict[str, Any]]:
    table = reading.table
    if column_for("messages", table, columns):
        return [{"field": "messages", "type": "dialogue"}]
    if table.has("prompts"):
        return [{"field": "prompts", "label": "Prompt", "type": "parts", "shuffle": True}]
    usual = {field: column_for(field, table, columns) for field in ("prompt", "response", "text")}
    fields = {column: field for field, column in usual.items() if column}
    own = [column for column in reading.shown if column not in fields]
    order = [*reading.shown] if own and set(fields) <= set(reading.shown) else [*own, *fields]
    sides = [column for column in table.cells if SIDE.fullmatch(squash(column))]
    if len(sides) > 1 and not (usual["response"] or reading.shown):
        order += [column for column in sides if column not in order]
    return [{"field": fields.get(column, column)} for column in order]


def _question(name: str, answers: pd.DataFrame, reading: Reading, columns: Columns) -> Question:
    unnamed = reading.questions.get("", {}) if name == DEFAULT_QUESTION else {}
    known: dict[str, Any] = unnamed | reading.questions.get(name, {})
    declared = known.pop("values", ())
    if columns.values and known.get("type") == "text":
        del known["type"]
    text = "Which label fits?" if name == DEFAULT_QUESTION else name.replace("_", " ").capitalize()
    if not (columns.level or columns.values) and (usual := _usual_question(name, answers)):
        return usual
    spec = {"name": name, "text": text, **known}
    unit = question_types()[known["type"]].unit if "type" in known else "answer"
    if unit is None:
        return Question.model_validate({"required": False, **spec})
    several = unit == "option"
    level = "nominal" if several else columns.level or known.get("level", "nominal")
    values = [value.strip() for value in columns.values]
    used = {folded(value) for value in answers["value"][answers["kind"] != "judge"]} - NO_ANSWER
    if not values and declared and used <= set(map(folded, declared)):
        values = list(declared)
    if not values:
        uses = used_values(answers, several, reading.judges_keep_to_scale)
        values = in_order(uses, level, name)
        if level == "nominal":
            reading.table.warnings += doubts(uses, name) + _near_miss(name, uses, columns)
    if len(values) > (most := limits.MAX_SET_OPTIONS if several else limits.MAX_SCALE_VALUES):
        raise UserError(
            f"{name!r} has {len(values):,} different values, and the limit is {most:,}. Check that "
            "the column holds labels, or round them. A judge's scores need no rounding where they "
            "come with people's labels, or join a study that has its scale."
        )
    is_scale = level != "nominal" and all(as_number(value) is not None for value in values)
    spec |= {
        "type": "several" if several else "scale" if is_scale else "choice",
        "level": level,
        "options": [{"value": value} for value in values],
    }
    try:
        return Question.model_validate(spec)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise UserError(
            f"the values of {name!r} make no scale: {cause}. Check {option('values')}."
        ) from None


def _usual_question(name: str, answers: pd.DataFrame) -> Question | None:
    """A response's `helpfulness` keeps its scale and wording beside questions of the file's own."""
    question = load_task("response").by_name.get(name)
    return (
        question if question and not answers["parted"].any() and fits(question, answers) else None
    )


def _near_miss(name: str, uses: dict[str, Use], columns: Columns) -> list[str]:
    usual = load_task("response").by_name.get(name)
    if usual is None or columns.level:
        return []
    return [
        f"{use.place.capitalize()}: {value!r} is not on the built-in scale of {name!r} "
        f"({listing(usual.values)}), so the file's own values make a nominal scale. Map them with "
        f"{option('relabel')}, or give the scale with {option('level')} and {option('values')}."
        for value, use in uses.items()
        if parse_label(usual, value) is None
    ][:1]
