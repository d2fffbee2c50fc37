"""Let a researcher say which column is which, and what the file's labels mean."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import streamlit as st

from annotate.errors import UserError
from annotate.formats import Batch, Columns
from annotate.formats.dialects import OPEN_FORMS
from annotate.formats.files.encoding import ENCODINGS, EncodingError
from annotate.formats.files.json_text import RecordsError
from annotate.formats.files.workbook import SheetsError
from annotate.formats.mapping.confidence import CONFIDENCE
from annotate.formats.mapping.inference import GENERATED_TASK, HeaderError
from annotate.formats.mapping.labels import OffScaleError
from annotate.formats.mapping.names import USUAL_NAMES, squash
from annotate.formats.mapping.raters import RATIONALE, split_names
from annotate.formats.paths import leaf_paths, nested_records
from annotate.formats.records import Lists
from annotate.formats.table import Table
from annotate.tasks import Level, Question, Task
from annotate.web.controls import LIST_MEANINGS
from annotate.web.pages.import_file.file import Upload
from annotate.web.widgets.text import escape
from annotate.wording import listing

MOST_REMAPPED = 24
_RECOGNISE = "Recognise it"
_UNCHOSEN = "Not chosen"
_NO_ANSWER = "No answer"
_NOTHING = "(nothing)"
_WIDE, _LONG, _TURNED = "A column for each rater", "A row for each rating", "A row for each rater"
_BARE = "No labels"
_ROW_FIELDS = {"question": "Question", "kind": "Kind of rater", "rationale": "Reasons"}
_NO_LABELS = {"fields": {"value": ""}}


def choose_table(upload: Upload) -> Columns:
    """Ask for a sheet, an encoding, a header or the records' place, where there is a choice."""
    columns = Columns()
    if isinstance(fault := upload.table(columns), SheetsError):
        label = "Sheet" if not upload.name.lower().endswith(".zip") else "File in the archive"
        first = fault.sheets.index(fault.changes["sheet"])
        columns = Columns(sheet=st.selectbox(label, fault.sheets, first, key=f"{upload.id}-sheet"))
    table = upload.table(columns)
    found = table.encoding if isinstance(table, Table) else ""
    if isinstance(table, EncodingError) or found.partition("-")[0] not in ("", "utf"):
        encoding = st.selectbox(
            "Encoding",
            ENCODINGS,
            None,
            placeholder=f"{found} (detected)" if found else "Choose",
            accept_new_options=True,
            key=f"{upload.id}-encoding",
        )
        columns = replace(columns, encoding=encoding)
    proposed = upload.proposal(None, columns)
    if proposed.columns.header or isinstance(proposed.outcome, HeaderError):
        header = st.text_input(
            "Names of the columns",
            ", ".join(proposed.columns.header),
            placeholder="text, label, id",
            help="The file's first row looks like data.",
            key=f"{upload.id}-header",
        )
        columns = replace(columns, header=tuple(filter(None, map(str.strip, header.split(",")))))
    table = upload.table(columns)
    paths = table.paths if isinstance(table, RecordsError) else []
    if isinstance(table, Table) and (nested := nested_records(table)):
        read = proposed.outcome
        is_open = isinstance(read, UserError) or read.format.startswith(OPEN_FORMS)
        paths = nested if is_open or proposed.columns.records else []
    if not paths:
        return columns
    records = st.selectbox(
        "Where the records are",
        paths,
        None,
        placeholder="At the top level",
        accept_new_options=True,
        key=_starting(f"{upload.id}-{columns.sheet}-records", proposed.columns.records),
    )
    return replace(columns, records=records)


def choose_columns(upload: Upload, table: Table, task: Task | None, columns: Columns) -> Columns:
    """Each control starts from what the reader proposes."""
    start, read, doubts = upload.proposal(task, columns)
    key = f"{upload.id}-{columns.sheet}-{columns.records}-{columns.header}-{task and task.name}"
    labels = [*start.human, *start.judge, *filter(None, (start.gold, start.fields.get("value")))]
    if labels and isinstance(read, Batch) and read.items[0].content:
        text = escape(f"Import {listing(labels, 5)} as labels")
        if not st.checkbox(text, True, key=f"{key}-labels"):
            start, read, doubts = upload.proposal(task, columns.amended(_NO_LABELS))
            key += "-bare"
    is_proposed = replace(start, duplicates=None, kinds={}, rename={}) != columns
    with st.expander("Columns", expanded=isinstance(read, UserError) or is_proposed):
        if is_proposed and doubts:
            st.caption("These are proposed from the file's values. Check them against the preview.")
        paths = [name for name in start.named if name not in table.cells]
        form = _Form(list(dict.fromkeys([*table.cells, *leaf_paths(table), *paths])), start, key)
        columns = _label_columns(form, task, _item_columns(form, task, columns))
    is_bare = not (columns.human or columns.judge or columns.gold or "value" in columns.fields)
    return (
        columns.amended(_NO_LABELS)
        if labels and is_bare and not columns.raters_as_rows
        else columns
    )


def _starting(key: str, value: str | None) -> str:
    """A box that is given its first value as an index can never be cleared."""
    st.session_state.setdefault(key, value)
    return key


class _Form:
    """Controls that choose among a table's columns."""

    def __init__(self, names: list[str], start: Columns, key: str) -> None:
        self.names, self.start, self.key = names, start, key
        own = self.hint("rater").removesuffix(" (recognised)")
        self.usual_rater = own if own in names and own not in start.named else None
        usual = self.usual_rater is not None and not start.rater
        self.has_rater = "rater" in start.fields or usual

    def field(
        self, place: Any, label: str, field: str, *, optional: bool = False
    ) -> dict[str, str]:
        """The field with its column, or nothing if none is chosen."""
        proposed = self.start.fields.get(field)
        column = place.selectbox(
            escape(label),
            [*self.names, *[_NOTHING] * optional],
            None,
            placeholder=self.hint(field),
            key=_starting(
                f"{self.key}-field-{field}", proposed if proposed in self.names else None
            ),
        )
        return {field: "" if column == _NOTHING else column} if column else {}

    def several(self, place: Any, label: str, proposed: Any, **more: Any) -> tuple[str, ...]:
        chosen = [name for name in proposed if name]
        return tuple(
            place.multiselect(label, self.names, chosen, key=f"{self.key}-{label}", **more)
        )

    def hint(self, field: str) -> str:
        own = {squash(name): name for name in self.names}
        usual = (own.get(squash(name)) for name in USUAL_NAMES.get(field, (field,)))
        return next((f"{name} (recognised)" for name in usual if name), _UNCHOSEN)


def _item_columns(form: _Form, task: Task | None, columns: Columns) -> Columns:
    shown = {s.field: s.heading for s in task.show} if task else {}
    fields = shown or {"prompt": "Prompt", "response": "Response"}
    if "prompt" in fields:
        fields.setdefault("context", "Shown with the prompt")
    fields |= {"model": "Model", "cluster": "Group of related items"}
    places = st.columns(3)
    item = form.several(places[0], "Item id", form.start.item, placeholder=form.hint("item"))
    named: dict[str, str] = {}
    for index, (field, label) in enumerate(fields.items(), 1):
        named |= form.field(places[index % 3], label, field, optional=True)
    model = places[(len(fields) + 1) % 3].text_input(
        "Model's name, where no column has it", key=f"{form.key}-model-name"
    )
    return replace(columns, item=item, fields=named, model=model.strip() or None)


def _label_columns(form: _Form, task: Task | None, columns: Columns) -> Columns:
    start, layouts = form.start, (_WIDE, _LONG, _TURNED, _BARE)
    beside = any(field.startswith("rater.") for field in start.fields)
    first = 2 if start.raters_as_rows else int(form.has_rater and not beside)
    first = 3 if start.fields.get("value") == "" else first
    layout = st.radio("Labels", layouts, first, horizontal=True, key=f"{form.key}-layout")
    if layout == _BARE:
        return columns.amended(_NO_LABELS)
    if layout == _TURNED:
        fields = form.field(st, "Rater", "rater")
        items = start.human if start.raters_as_rows else ()
        items = form.several(st, "Items", items, placeholder="All the other columns")
        columns = replace(columns, raters_as_rows=True, item=(), human=items, fields=fields)
    else:
        columns = _by_row(form, columns) if layout == _LONG else _by_column(form, columns)
        columns = _judges_details(form, task, columns)
    left, right = st.columns(2)
    name = left.text_input(
        "Rater's name",
        start.rater or "",
        placeholder="As in the file",
        key=f"{form.key}-rater-name",
    )
    lists = right.selectbox(
        "A list in a cell is",
        get_args(Lists),
        None,
        format_func=LIST_MEANINGS.__getitem__,
        placeholder=_RECOGNISE,
        key=_starting(f"{form.key}-lists", start.lists),
    )
    return _scale(form, task, replace(columns, rater=name.strip() or None, lists=lists))


def _by_column(form: _Form, columns: Columns) -> Columns:
    places = st.columns(3)
    people = form.several(places[0], "People", form.start.human)
    columns = _judges_and_gold(form, places[1:], replace(columns, human=people))
    fields = (
        form.field(places[0], "Question", "question") if form.start.fields.get("question") else {}
    )
    fields |= {"rater": ""} if people and form.has_rater else {}
    for index, name in enumerate(people):
        if f"rater.{name}" in form.start.fields:
            fields |= form.field(places[index % 3], f"Who gave {name}", f"rater.{name}")
    return columns.amended({"fields": fields})


def _by_row(form: _Form, columns: Columns) -> Columns:
    places, start = st.columns(3), form.start
    fields = form.field(places[0], "Rater", "rater")
    labels = form.several(
        places[1],
        "Label",
        start.human or [start.fields.get("value")],
        placeholder=form.hint("value"),
        help="Choose several if each column is a question.",
    )
    for place, (field, label) in zip([places[2], *places], _ROW_FIELDS.items(), strict=False):
        fields |= form.field(place, label, field)
    if len(labels) == 1 and labels != start.human:
        fields["value"] = labels[0]
    elif labels:
        fields = ({"rater": form.usual_rater} if form.usual_rater else {}) | fields
        columns = replace(columns, human=labels)
    return _judges_and_gold(form, [places[2], places[0]], columns.amended({"fields": fields}))


def _judges_and_gold(form: _Form, places: Sequence[Any], columns: Columns) -> Columns:
    judges = form.several(places[0], "Judges", form.start.judge)
    gold = form.several(places[1], "Gold", [form.start.gold], max_selections=1)
    return replace(columns, judge=judges, gold=next(iter(gold), None))


def _judges_details(form: _Form, task: Task | None, columns: Columns) -> Columns:
    split = split_names(columns.judge, task, columns)
    shared = Counter(rater for rater, _ in split)
    pairs = zip(columns.judge, split, strict=True)
    fields: dict[str, str] = {}
    for judge in dict.fromkeys(rater if shared[rater] > 1 else name for name, (rater, _) in pairs):
        left, right = st.columns(2)
        fields |= form.field(left, f"Reasons of {judge}", f"{RATIONALE}.{judge}")
        # A column called `probability` is asked about by itself, and never filled in.
        field = f"{CONFIDENCE}.{judge}"
        is_asked = squash(form.start.fields.get(field, "")) == "probability"
        fields |= {} if is_asked else form.field(right, f"Confidence of {judge}", field)
    return columns.amended({"fields": fields})


def _scale(form: _Form, task: Task | None, columns: Columns) -> Columns:
    start = form.start
    if task:
        question = st.selectbox(
            "The question that the labels answer",
            list(task.by_name),
            None,
            format_func=lambda name: task.by_name[name].text,
            placeholder=_RECOGNISE,
            key=_starting(
                f"{form.key}-question", start.question if start.question in task.by_name else None
            ),
        )
        return replace(columns, question=question)
    left, right = st.columns([1, 2])
    level = left.selectbox(
        "Level of measurement",
        get_args(Level),
        None,
        format_func=str.capitalize,
        placeholder="Nominal, unless the file says",
        key=_starting(f"{form.key}-level", start.level),
    )
    values = right.text_input(
        "The scale, in order, with commas",
        placeholder="What the people used",
        key=f"{form.key}-values",
    )
    question = start.question if columns.human == start.human else None
    scale = tuple(filter(str.strip, values.split(",")))
    return replace(columns, level=level, values=scale, question=question)


def choose_values(upload: Upload, task: Task | None, columns: Columns) -> Columns:
    """Offer to map what is off the scale; or, where the file makes the scale, to rename labels."""
    result = upload.proposal(task, columns).outcome
    if isinstance(result, OffScaleError):
        rated_by, spellings = result.task, result.spellings
    elif isinstance(result, Batch):
        rated_by, spellings = result.task, _remappable(result, task is None)
    else:
        return columns
    pairs = [(rated_by.by_name[name], text) for name, texts in spellings.items() for text in texts]
    if not pairs:
        return columns
    relabel = {}
    with st.expander("Label values", expanded=isinstance(result, UserError)):
        places = st.columns(3)
        for index, (question, text) in enumerate(pairs[:MOST_REMAPPED]):
            named = f" in {question.name}" if len(rated_by.questions) > 1 else ""
            with places[index % 3]:
                new = _new_value(question, text, named, task is None, upload.id)
            if new is not None:
                relabel[f"{question.name}:{text}"] = "" if new == _NO_ANSWER else new
    return replace(columns, relabel=relabel)


def _new_value(question: Question, text: str, named: str, any_value: bool, key: str) -> str | None:
    return st.selectbox(
        escape(f"Read “{text[:50]}”{named} as"),
        [*question.values[:100], _NO_ANSWER],
        None,
        format_func=question.describe,
        placeholder="Leave it",
        accept_new_options=any_value,
        key=f"{key}-{question.name}-{text}",
    )


def _remappable(batch: Batch, own_scale: bool) -> dict[str, list[str]]:
    invalid = batch.ratings[batch.ratings["value"].isna()]
    spellings = {}
    for question in batch.task.questions:
        raws = invalid["raw"][invalid["question"] == question.name].value_counts().index
        own = question.values if own_scale and batch.task.name == GENERATED_TASK else ()
        if question.options and (own or len(raws)):
            spellings[question.name] = list(dict.fromkeys([*own, *raws[:6]]))
    return spellings
