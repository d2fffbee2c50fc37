"""Files of responses with their criteria, among them HealthBench's three.

Those are its examples, the `allresults` file of a run, and its meta-evaluation.
"""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from annotate.errors import UserError
from annotate.formats.dialects import PLAIN
from annotate.formats.hashing import text_hash
from annotate.formats.mapping.fields import column_for, id_columns
from annotate.formats.mapping.items import LONGEST_METADATA
from annotate.formats.mapping.messages import objects, read_messages, structured
from annotate.formats.reading import Label, Reading, ReadOptions, label_frame
from annotate.formats.records import Columns
from annotate.formats.table import Row, Table, as_cells, as_text, is_blank, opened_json
from annotate.options import option
from annotate.suites.rubric.benchmark import EXAMPLE_TAGS
from annotate.tasks import NONE, SEPARATOR, Task, load_task
from annotate.tasks.questions.checklist import read_entries, read_tags

TASK, CRITERIA, MET = "rubric", "rubrics", "met"
GRADER = "grader"
"""The judge whose grades stand beside the criteria. The file does not name its model."""
_NAMES = (CRITERIA, "rubric_items", "rubric", "criteria")
_VOTES, _VOTERS = "binary_labels", "anonymized_physician_ids"
_RUN = re.compile(r"healthbench(?:_hard|_consensus)?_(.+)_\d{8}_\d{6}(?:_DEBUG)?_allresults\b")
_TICKS = re.compile(rf"{NONE}|\d+(\|\d+)*")


def read(table: Table, request: ReadOptions) -> Reading | None:
    if request.task and CRITERIA not in {shown.field for shown in request.task.show}:
        return None
    if table.has("rubric", _VOTES, _VOTERS):
        return _meta_evaluation(table, request)
    if (results := _results(table)) is not None:
        table = results
        if (run := _RUN.match(PurePath(request.name).name)) and not request.columns.model:
            table.cells["model"] = as_cells([run[1]] * len(table))
    if (column := _criteria_column(table, request)) is None:
        return None
    rubrics = [_listed(cell) for cell in table.cells[column]]
    labels = [label for at in range(len(table)) for label in _grades(table, at, rubrics[at])]
    table = replace(table, cells=table.without([column]).cells | {CRITERIA: as_cells(rubrics)})
    fields = {name: at for name, at in request.columns.fields.items() if name != CRITERIA}
    columns = replace(request.columns, fields=fields)
    if label_columns := _label_columns(table, columns):
        table, has_ticks = _with_ticks(table, label_columns)
        if not request.task:
            is_other = columns.level or columns.values or columns.question not in (None, MET)
            if is_other or not (has_ticks or labels or columns.question):
                return None  # Its labels are about something else.
            columns = replace(columns, question=MET)
    table, columns = _with_texts(table, columns, request)
    table = _with_ids(table, columns, repeats=results is not None)
    if label_columns and not (request.task or columns.lists) and _can_be_sets(table, columns):
        columns = replace(columns, lists="sets")
    task: Task | str = TASK
    if column_for("response", table, columns) is None and not request.task:
        task = _unanswered()
    form = "Graded rubrics" if labels else PLAIN
    return Reading(form, table, task, label_frame(labels), columns=columns)


def _results(table: Table) -> Table | None:
    """A run's file is one object, whose metadata has a record for each response."""
    about = [*table.cells.get("metadata", [])]
    if len(about) != 1 or not isinstance(about[0], dict):
        return None
    if "example_level_metadata" not in about[0]:
        return None
    rows = objects(about[0]["example_level_metadata"], "example_level_metadata", table.place(0))
    # Its own score would slice the audit by the grader's opinion.
    found = Table.of_rows(rows, unit="record").without(["score", "usage"])
    return replace(found, warnings=table.warnings) if found.has("rubric_items") else None


def _criteria_column(table: Table, request: ReadOptions) -> str | None:
    if CRITERIA in request.columns.fields:
        return column_for(CRITERIA, table, request.columns)
    if not any(column_for(field, table, request.columns) for field in ("prompt", "messages")):
        return None
    for column in filter(None, map(table.find, _NAMES)):
        if request.task or any(_are_criteria(cell, column) for cell in table.cells[column][:100]):
            return column
    return None


def _are_criteria(cell: Any, column: str) -> bool:
    listed = _listed(cell)
    if not isinstance(listed, list) or not listed:
        return False
    if isinstance(listed[0], dict):
        return "criterion" in {key.strip().lower() for key in listed[0]}
    return column.lower() == CRITERIA


def _listed(cell: Any) -> Any:
    """Hugging Face's datasets can store a list of objects as an object of lists."""
    value = opened_json(cell)
    lists = list(value.values()) if isinstance(value, dict) else []
    if lists and all(isinstance(each, list) and len(each) == len(lists[0]) for each in lists):
        return [dict(zip(value, row, strict=True)) for row in zip(*lists, strict=True)]
    return value


def _grades(table: Table, row: int, rubric: Any) -> list[Label]:
    """One criterion without a grade leaves the whole answer invalid, and not that one unmet."""
    entries = [e for e in rubric if isinstance(e, dict)] if isinstance(rubric, list) else []
    grades = [entry.get("criteria_met") for entry in entries]
    if all(grade is None for grade in grades):
        return []
    is_whole = len(grades) == len(rubric) and all(isinstance(grade, bool) for grade in grades)
    reasons = (
        f"{number}. {as_text(entry['explanation'])}"
        for number, entry in enumerate(entries, 1)
        if entry.get("explanation")
    )
    label = Label(row, MET, GRADER, "judge", _ticked(grades), table.place(row))
    if not is_whole:
        label = label._replace(value="", invalid=True, raw=as_text(grades))
    return [label._replace(rationale="\n".join(reasons) or None)]


def _ticked(grades: list[Any]) -> str:
    return SEPARATOR.join(str(n) for n, grade in enumerate(grades, 1) if grade) or NONE


def _with_texts(table: Table, columns: Columns, request: ReadOptions) -> tuple[Table, Columns]:
    """One user's turn is the `prompt`, and anything longer the `messages` before the response."""
    asked = column_for("prompt", table, columns)
    chat = column_for("messages", table, columns)
    answered = column_for("response", table, columns)
    shows_dialogue = request.task is None or request.task.dialogue is not None
    if not (asked or chat) or not shows_dialogue:
        return _with_tags(table), columns
    rows: list[Row] = []
    for at in range(len(table)):
        place = table.place(at)
        cells = [table.cells[column][at] for column in (chat, asked) if column]
        given = next((cell for cell in cells if not is_blank(cell)), None)
        if given is None:
            raise UserError(f"{place}: {asked or chat!r} is missing or empty.")
        turns = _turns(given, place)
        response = table.cells[answered][at] if answered else None
        if _is_chat(response):
            turns, response = turns + _turns(response, place), None
        if turns and turns[-1]["role"] == "assistant" and response in (None, turns[-1]["content"]):
            response = turns.pop()["content"]
        is_single = len(turns) == 1 and turns[0]["role"] == "user"
        before = {"prompt": turns[0]["content"]} if is_single else {"messages": turns}
        rows.append(before | {"response": response})
    texts = Table.of_rows(rows)
    lacking = [row["response"] is None for row in rows]
    if not answered and all(lacking):
        if request.purpose != "items":
            raise UserError(
                "it has prompts and their criteria, but no responses to grade. Have a model write "
                "them, with `annotate respond FILE --model MODEL`, or name their column with "
                f"{option('field', 'response=COLUMN')}."
            )
        texts = texts.without(["response"])
    elif not answered and any(lacking):
        raise UserError(
            f"{table.place(lacking.index(True))}: the last message is not the assistant's, "
            "so there is no response to grade."
        )
    rest = table.without([asked, chat, answered, *map(table.find, texts.cells)])
    own = ("prompt", "messages", "response")
    fields = {name: at for name, at in columns.fields.items() if name not in own}
    return _with_tags(replace(rest, cells=rest.cells | texts.cells)), replace(
        columns, fields=fields
    )


def _is_chat(cell: Any) -> bool:
    value = opened_json(cell)
    if not isinstance(value, list) or not value or not isinstance(value[0], dict):
        return False
    return isinstance(cell, list) or bool({"role", "from"} & value[0].keys())


def _turns(cell: Any, place: str) -> list[Any]:
    if _is_chat(cell) or isinstance(cell, list | dict):
        return list(read_messages(cell, place))
    return [{"role": "user", "content": as_text(cell)}]


def _with_tags(table: Table) -> Table:
    """An item's own tags, as one text."""
    if (column := table.find(EXAMPLE_TAGS)) is None:
        return table
    texts, rubrics = [], table.cells[CRITERIA].copy()
    for at, cell in enumerate(table.cells[column]):
        place = table.place(at)
        tags = read_tags(structured(cell or [], place), place)
        texts.append(SEPARATOR.join(tags))
        if len(texts[-1]) > LONGEST_METADATA and isinstance(rubrics[at], list):
            # The figures read no column as long as that. On each criterion, they score the same.
            texts[-1] = ""
            rubrics[at] = [
                {"criterion": entry, "tags": tags}
                if isinstance(entry, str)
                else entry | {"tags": [*entry.get("tags", ()), *tags]}
                for entry in read_entries(rubrics[at], place)
            ]
    added = {EXAMPLE_TAGS: as_cells(texts), CRITERIA: rubrics}
    return replace(table, cells=table.without([column]).cells | added)


def _with_ids(table: Table, columns: Columns, *, repeats: bool) -> Table:
    """`prompt_id` pairs the models' responses, and names each where nothing else does."""
    if (column := table.find("prompt_id")) is None:
        return table
    prompts, added = table.names(column), {}
    if column_for("cluster", table, columns) is None:
        added["cluster"] = prompts
    if not id_columns(table, columns):
        models = table.names(column_for("model", table, columns))
        texts = table.texts(table.find("response"))
        seen: dict[tuple[str, str], dict[object, int]] = defaultdict(dict)
        ids = []
        for at, (model, prompt, text) in enumerate(zip(models, prompts, texts, strict=True)):
            # A run with repeats grades each response anew, even one that came out the same.
            own = seen[model, prompt]
            number = own.setdefault(at if repeats else text, len(own) + 1)
            ids.append(prompt if number == 1 or not prompt else f"{prompt}#{number}")
        added["id"] = as_cells(ids)
    return replace(table, cells=table.cells | added)


def _label_columns(table: Table, columns: Columns) -> list[str]:
    named = filter(None, (*columns.human, *columns.judge, columns.gold))
    value = column_for("rater", table, columns) and column_for("value", table, columns)
    return list(filter(None, (*map(table.named, named), value)))


def _with_ticks(table: Table, label_columns: list[str]) -> tuple[Table, bool]:
    """A true or false for each criterion, as their numbers; and whether any label is such a set."""
    cells, is_set = dict(table.cells), False
    for column in label_columns:
        given = [opened_json(cell) for cell in cells[column]]
        for at, (cell, rubric) in enumerate(zip(given, cells[CRITERIA], strict=True)):
            if not isinstance(cell, list) or not all(isinstance(each, bool) for each in cell):
                continue
            if cell and isinstance(rubric, list) and len(cell) != len(rubric):
                raise UserError(
                    f"{table.place(at)}: {column!r} has {len(cell)} grades, for {len(rubric)} "
                    "criteria. Give one for each."
                )
            given[at], is_set = _ticked(cell), True
        cells[column] = as_cells(given)
        texts = [as_text(cell).strip() for cell in given]
        is_set |= any(_TICKS.fullmatch(text) and not text.isdigit() for text in texts)
    return replace(table, cells=cells), is_set


def _can_be_sets(table: Table, columns: Columns) -> bool:
    """Not where a rater has two rows for one item, which `lists` would join into one answer."""
    if (rater := column_for("rater", table, columns)) is None:
        return True
    item = id_columns(table, columns) or map(table.find, ("prompt", "messages", "response"))
    names = (rater, column_for("model", table, columns), *item)
    return len(set(zip(*map(table.texts, names), strict=True))) == len(table)


def _unanswered() -> Task:
    """For `respond`, which reads a file before there are any responses."""
    task = load_task(TASK)
    return task.model_copy(update={"show": tuple(s for s in task.show if s.field != "response")})


def _meta_evaluation(table: Table, request: ReadOptions) -> Reading:
    """A row has people's votes on one criterion. Each has its own voters, and so is an item."""
    rows, labels = [], []
    for at, (place, row) in enumerate(table.rows("rubric", "category", _VOTES, _VOTERS)):
        votes, voters = (structured(row.pop(name, None), place) for name in (_VOTES, _VOTERS))
        are_lists = isinstance(votes, list) and isinstance(voters, list)
        if not are_lists or len(votes) != len(voters) or {type(v) for v in votes} - {bool}:
            raise UserError(f"{place}: `{_VOTES}` needs a true or false for each of `{_VOTERS}`.")
        labels += [
            Label(at, MET, as_text(voter), "human", _ticked([vote]), place)
            for voter, vote in zip(voters, votes, strict=True)
        ]
        criterion, category = row.pop("rubric", ""), row.pop("category", None)
        row[CRITERIA] = [{"criterion": criterion, "tags": [as_text(category)]}]
        if completion := row.get("completion_id"):
            row.setdefault("id", f"{as_text(completion)}/{text_hash(as_text(criterion))[:8]}")
        rows.append(row)
    table, columns = _with_texts(table.with_rows(rows), request.columns, request)
    return Reading(
        "HealthBench's meta-evaluation",
        _with_ids(table, columns, repeats=False),
        TASK,
        label_frame(labels),
        columns=columns,
        kinds_stated=True,
    )
