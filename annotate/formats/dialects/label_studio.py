"""Label Studio's exports: JSON, a snapshot, and the flat CSV and JSON-MIN."""

from typing import Any

from annotate.errors import UserError
from annotate.formats.mapping.context import is_prose
from annotate.formats.mapping.fields import column_for
from annotate.formats.mapping.layouts import spelled_answer
from annotate.formats.mapping.messages import objects, section, structured
from annotate.formats.reading import Label, Reading, ReadOptions, label_frame
from annotate.formats.table import Row, Table, as_text, is_blank
from annotate.options import option
from annotate.tasks.loading import tasks_known_by_answers
from annotate.wording import counted, listing

GROUND_TRUTH = "ground truth"
_BOOKKEEPING = ("annotation_id", "annotator", "created_at", "updated_at", "lead_time")


class _Answers:
    """Gathers labels, and what their shapes tell of each question."""

    def __init__(self) -> None:
        self.labels: list[Label] = []
        self.questions: dict[str, dict[str, object]] = {}
        self.unread: set[str] = set()
        self.compares = False

    def add(self, row: int, question: str, value: Row, rater: str, kind: str, place: str) -> None:
        if "start" in value or "x" in value:
            self.unread.add(question)
            return
        known = self.questions.setdefault(question, {})
        if "choices" in value:
            text = spelled_answer(value["choices"])
            if isinstance(value["choices"], list) and len(value["choices"]) > 1:
                known["type"] = "several"
        elif "selected" in value:
            text = as_text(value["selected"])
            self.compares = True
        elif isinstance(paths := value.get("taxonomy"), list):
            text = spelled_answer([_branch(path) for path in paths])
            if len(paths) > 1:
                known["type"] = "several"
        elif "rating" in value or "number" in value:
            text = as_text(value.get("rating", value.get("number")))
            known["level"] = "ordinal" if "rating" in value else "interval"
        elif "text" in value:
            lines = value["text"] if isinstance(value["text"], list) else [value["text"]]
            text = "\n".join(map(as_text, lines))
            known["type"] = "text"
        else:
            self.unread.add(question)
            return
        self.labels.append(Label(row, question, rater, kind, text, place))

    def reading(self, table: Table, shown: list[str]) -> Reading:
        read = (
            "spans and per-region answers are not read, but only choices, taxonomies, pairwise "
            "choices, ratings, numbers and texts about a whole item"
        )
        if self.unread and not self.labels:
            raise UserError(
                f"its only answers are to {listing(sorted(self.unread))}, and {read}. Ask the "
                "question of the whole item, or export the texts by themselves."
            )
        if self.unread:
            table.warnings.append(f"Left out {listing(sorted(self.unread))}: {read}.")
        if self.compares and not set(shown) <= set(table.cells):
            # The export names the two sides by their tags, which need not be the data's keys.
            shown = [column for column in table.cells if is_prose(table, column)]
        return Reading(
            "Label Studio export",
            table,
            labels=label_frame(self.labels),
            shown=tuple(name for name in dict.fromkeys(shown) if name in table.cells),
            questions=self.questions,
            judges_keep_to_scale=True,
        )


def read(table: Table, request: ReadOptions) -> Reading | None:
    if not table.has("data") or not isinstance(table.cells[table.require("data")][0], dict):
        return None
    answers = _Answers()
    rows = []
    shown: list[str] = []
    skips = unlisted = 0
    for position, (place, task) in enumerate(
        table.rows("id", "data", "annotations", "predictions")
    ):
        # The task's own id is Label Studio's; the researcher's is in `data`.
        rows.append({"id": task.get("id")} | section(task, "data", place))
        sources = []
        for annotation in objects(task.get("annotations"), "annotations", place):
            # A skip keeps the judge's prefill as its result, which is no one's label.
            if annotation.get("was_cancelled"):
                skips += 1
            elif annotation.get("ground_truth"):
                sources.append((annotation, GROUND_TRUTH, "gold"))
            else:
                sources.append((annotation, _person(annotation.get("completed_by")), "human"))
        predictions = task.get("predictions")
        if isinstance(predictions, list) and all(isinstance(p, int) for p in predictions):
            unlisted += len(predictions)
        else:
            for prediction in objects(predictions, "predictions", place):
                judge = as_text(prediction.get("model_version")).strip() or "prediction"
                sources.append((prediction, judge, "judge"))
        for source, rater, kind in sources:
            for result in objects(source.get("result"), "result", place):
                if question := as_text(result.get("from_name")):
                    value = section(result, "value", place)
                    answers.add(position, question, value, rater, kind, place)
                    shown += map(str.strip, as_text(result.get("to_name")).split(","))
    if skips:
        table.warnings.append(f"Left out {counted(skips, 'skipped annotation')}.")
    if unlisted:
        table.warnings.append(
            f"This export has only the ids of {counted(unlisted, 'prediction')}. "
            "Export a snapshot to bring the judge along."
        )
    items = table.with_rows(rows)
    return answers.reading(
        items if any(row["id"] for row in rows) else items.without(["id"]), shown
    )


def _branch(path: Any) -> str:
    return " > ".join(map(as_text, path)) if isinstance(path, list) else as_text(path)


def _person(user: Any) -> str:
    if isinstance(user, dict):
        user = user.get("email") or user.get("id")
    name = as_text(user).strip().removesuffix(".0") or "0"
    return f"user-{name}" if name.isdigit() else name


def read_flat(table: Table, request: ReadOptions) -> Reading | None:
    """A row for each annotation, where nothing marks which columns hold the answers."""
    if not table.has("annotation_id", "annotator", "lead_time"):
        return None
    questions = _question_columns(table, request)
    answers = _Answers()
    for position, user in enumerate(table.names(table.require("annotator"))):
        place = table.place(position)
        for column in questions:
            if not is_blank(cell := table.cells[column][position]):
                answers.add(position, column, _value(cell, place), _person(user), "human", place)
    table.warnings.append(
        f"Read {listing(questions)} as the questions; name others with {option('human')}. "
        "This export has "
        "no predictions and no ground truth: a snapshot keeps those."
    )
    reading = answers.reading(table.without([*questions, *map(table.find, _BOOKKEEPING)]), [])
    reading.rows_repeat = True
    return reading


def _question_columns(table: Table, request: ReadOptions) -> list[str]:
    if request.columns.human:
        return [table.require(name) for name in request.columns.human]
    tasks = [request.task] if request.task else tasks_known_by_answers()
    names = [name for task in tasks for name, question in task.by_name.items() if not question.per]
    found = {table.find(name) for name in (*names, "label")}
    ids = table.names(table.find("id"))
    texts = (column_for(field, table, request.columns) for field in ("prompt", "response"))
    candidates = table.without([*map(table.find, _BOOKKEEPING), *texts])
    questions = [
        column
        for column in candidates.cells
        if column in found or len(set(zip(ids, table.texts(column), strict=True))) > len(set(ids))
    ]
    if not questions:
        raise UserError(
            "Label Studio's flat export does not mark its questions. "
            f"Name them with {option('human')}, among {listing(candidates.cells, 40)}."
        )
    return questions


def _value(cell: Any, place: str) -> Row:
    is_json = isinstance(cell, str) and cell.startswith(('{"', '[{"', '["'))
    value = structured(cell, place) if is_json else cell
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = value[0]
    return value if isinstance(value, dict) else {"choices": value}
