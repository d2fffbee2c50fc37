"""Ask how to read an uploaded file: its table, its columns, its raters and its labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import streamlit as st

from annotate.api.importing import (
    ENCODINGS,
    KIND_NAMES,
    Batch,
    Columns,
    Duplicates,
    Lists,
    Proposal,
    Upload,
    judge_details,
    usual_column,
)
from annotate.api.reading import ColumnOptions
from annotate.errors import UserError
from annotate.options import declared
from annotate.tasks import Level, Question, Task
from annotate.web.controls import LIST_MEANINGS
from annotate.web.text import escape
from annotate.wording import listing

LABELS = {name: spec.label for name, spec in declared(ColumnOptions).items()}
MOST_ASKED = 6
MOST_REMAPPED = 24
_RECOGNISE = "Recognise it"
_UNCHOSEN = "Not chosen"
_NO_ANSWER = "No answer"
_NOTHING = "(nothing)"
_WIDE, _LONG = "A column for each rater", "A row for each rating"
_TURNED, _BARE = LABELS["raters_as_rows"], "No labels"
_ROW_FIELDS = {"question": "Question", "kind": "Kind of rater", "rationale": "Reasons"}
_NO_LABELS = {"fields": {"value": ""}}


def choose_table(upload: Upload) -> Columns:
    """Ask for a sheet, an encoding, a header or the records' place, where there is a choice."""
    columns = Columns()
    if sheets := upload.sheets():
        names, first = sheets
        label = "File in the archive" if upload.name.lower().endswith(".zip") else LABELS["sheet"]
        sheet = st.selectbox(label, names, names.index(first), key=f"{upload.id}-sheet")
        columns = Columns(sheet=sheet)
    if (found := upload.doubtful_encoding(columns)) is not None:
        encoding = st.selectbox(
            LABELS["encoding"],
            ENCODINGS,
            None,
            placeholder=f"{found} (detected)" if found else "Choose",
            accept_new_options=True,
            key=f"{upload.id}-encoding",
        )
        columns = replace(columns, encoding=encoding)
    if (proposed := upload.proposed_header(columns)) is not None:
        header = st.text_input(
            LABELS["header"],
            ", ".join(proposed),
            placeholder="text, label, id",
            help="The file's first row looks like data.",
            key=f"{upload.id}-header",
        )
        columns = replace(columns, header=tuple(filter(None, map(str.strip, header.split(",")))))
    paths, likeliest = upload.record_paths(columns)
    if not paths:
        return columns
    records = st.selectbox(
        LABELS["records"],
        paths,
        None,
        placeholder="At the top level",
        accept_new_options=True,
        key=_starting(f"{upload.id}-{columns.sheet}-records", likeliest),
    )
    return replace(columns, records=records)


def choose_columns(upload: Upload, task: Task | None, columns: Columns) -> Columns:
    """Ask which column is which. Each control starts from what the reader proposes."""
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
        form = _Form(upload.column_names(columns, start), start, key)
        columns = _label_columns(form, task, _item_columns(form, task, columns))
    is_bare = not (columns.human or columns.judge or columns.gold or "value" in columns.fields)
    return (
        columns.amended(_NO_LABELS)
        if labels and is_bare and not columns.raters_as_rows
        else columns
    )


def _starting(key: str, value: str | None) -> str:
    """Set a select box's first value through its key: one set by index could not be cleared."""
    st.session_state.setdefault(key, value)
    return key


class _Form:
    """Controls that choose among a table's columns."""

    def __init__(self, names: list[str], start: Columns, key: str) -> None:
        self.names, self.start, self.key = names, start, key
        own = usual_column("rater", names)
        self.usual_rater = own if own not in start.named else None
        usual = self.usual_rater is not None and not start.rater
        self.has_rater = "rater" in start.fields or usual

    def field(
        self, place: Any, label: str, field: str, *, optional: bool = False
    ) -> dict[str, str]:
        """Ask for a field's column. Return `{field: column}`, or nothing if none is chosen."""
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
        usual = usual_column(field, self.names)
        return f"{usual} (recognised)" if usual else _UNCHOSEN


def _item_columns(form: _Form, task: Task | None, columns: Columns) -> Columns:
    shown = {s.field: s.heading for s in task.show} if task else {}
    fields = shown or {"prompt": "Prompt", "response": "Response"}
    if "prompt" in fields:
        fields.setdefault("context", "Shown with the prompt")
    fields |= {"model": "Model", "cluster": LABELS["cluster"]}
    places = st.columns(3)
    item = form.several(places[0], LABELS["item"], form.start.item, placeholder=form.hint("item"))
    named: dict[str, str] = {}
    for index, (field, label) in enumerate(fields.items(), 1):
        named |= form.field(places[index % 3], label, field, optional=True)
    model = places[(len(fields) + 1) % 3].text_input(LABELS["model"], key=f"{form.key}-model-name")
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
        LABELS["rater"],
        start.rater or "",
        placeholder="As in the file",
        key=f"{form.key}-rater-name",
    )
    lists = right.selectbox(
        LABELS["lists"],
        get_args(Lists),
        None,
        format_func=LIST_MEANINGS.__getitem__,
        placeholder=_RECOGNISE,
        key=_starting(f"{form.key}-lists", start.lists),
    )
    return _scale(form, task, replace(columns, rater=name.strip() or None, lists=lists))


def _by_column(form: _Form, columns: Columns) -> Columns:
    places = st.columns(3)
    people = form.several(places[0], LABELS["human"], form.start.human)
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
    judges = form.several(places[0], LABELS["judge"], form.start.judge)
    gold = form.several(places[1], LABELS["gold"], [form.start.gold], max_selections=1)
    return replace(columns, judge=judges, gold=next(iter(gold), None))


def _judges_details(form: _Form, task: Task | None, columns: Columns) -> Columns:
    fields: dict[str, str] = {}
    for judge, (reasons, confidence) in judge_details(task, columns, form.start).items():
        left, middle, right = st.columns(3)
        fields |= form.field(left, f"Reasons of {judge}", reasons)
        if confidence:
            fields |= form.field(middle, f"Confidence of {judge}", confidence)
            fields |= _label_probabilities(form, right, judge, confidence)
    return columns.amended({"fields": fields})


def _label_probabilities(form: _Form, place: Any, judge: str, field: str) -> dict[str, str]:
    chosen = form.several(
        place,
        escape(f"Or probabilities of {judge}"),
        (),
        placeholder="A column for each label",
        help="Labels without a column share the rest equally.",
    )
    fields: dict[str, str] = {}
    for column in chosen:
        label = place.text_input(
            escape(f"The label of {column}"),
            column.replace(".", "_").rpartition("_")[2],
            key=f"{form.key}-{field}-label-{column}",
        ).strip()
        if fields.setdefault(f"{field}.{label}", column) != column:
            raise UserError(f"Two columns are for the label {label!r}. Give each its own.")
    return fields


def _scale(form: _Form, task: Task | None, columns: Columns) -> Columns:
    start = form.start
    if task:
        question = st.selectbox(
            LABELS["question"],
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
        LABELS["level"],
        get_args(Level),
        None,
        format_func=str.capitalize,
        placeholder="Nominal, unless the file says",
        key=_starting(f"{form.key}-level", start.level),
    )
    values = right.text_input(
        LABELS["values"],
        placeholder="What the people used",
        key=f"{form.key}-values",
    )
    question = start.question if columns.human == start.human else None
    scale = tuple(filter(str.strip, values.split(",")))
    return replace(columns, level=level, values=scale, question=question)


def choose_values(upload: Upload, task: Task | None, columns: Columns) -> Columns:
    """Offer to map what is off the scale; or, where the file makes the scale, to rename labels."""
    proposed = upload.proposal(task, columns)
    found = proposed.labels_to_map(makes_scale=task is None)
    if found is None:
        return columns
    rated_by, pairs = found
    relabel = {}
    with st.expander(LABELS["relabel"], expanded=isinstance(proposed.outcome, UserError)):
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


def settle_doubts(
    upload: Upload, task: Task | None, is_new: bool, columns: Columns, probability: str | None
) -> Columns | None:
    """Ask what the file cannot show, where a wrong guess would change the figures.

    `probability` is the file's column of that name, if any. Return None until all is answered.
    """
    named = _choose_spellings(upload.proposal(task, columns), columns, upload.id)
    if named is None:
        return None
    kinded = _choose_kinds(upload, upload.proposal(task, named), is_new, named)
    if kinded is None:
        return None
    proposed = upload.proposal(task, kinded)
    weighed = _choose_probability(probability, proposed, kinded, upload.id)
    return weighed and _choose_duplicates(proposed, weighed, upload.id)


def _choose_kinds(
    upload: Upload, proposed: Proposal, is_new: bool, columns: Columns
) -> Columns | None:
    """Ask whether each new rater is a person, a judge or gold. Return None until that is known."""
    guesses, known, key = proposed.guessed_kinds(), upload.known.raters, upload.id
    kinds = {name: known[name] for name in guesses if name in known}
    new = {name: guess for name, guess in guesses.items() if name not in kinds}
    if new:
        st.markdown(f"**{LABELS['kind']}** People's decide the gold, and a judge's do not.")
    if len(new) > MOST_ASKED:
        judges = st.multiselect(
            f"The judges among its {len(new):,} new raters",
            list(new),
            [name for name, guess in new.items() if guess != "human"],
            placeholder="None: all are people",
            key=f"{key}-judges",
        )
        return replace(columns, kinds=kinds | {n: "judge" if n in judges else "human" for n in new})
    places = st.columns(3) if new else []
    for index, (name, guess) in enumerate(new.items()):
        kind = places[index % 3].selectbox(
            escape(f"“{name[:50]}” is"),
            list(KIND_NAMES),
            0 if is_new and guess == "human" else None,
            format_func=KIND_NAMES.__getitem__,
            placeholder="Choose",
            key=f"{key}-{is_new}-kind-{name}",
        )
        kinds |= {name: kind} if kind else {}
    return replace(columns, kinds=kinds) if len(kinds) == len(guesses) else None


def _choose_spellings(proposed: Proposal, columns: Columns, key: str) -> Columns | None:
    """Ask whether names that differ only in case are one. Return None until each is answered."""
    rename = {}
    for old, new in proposed.columns.rename.items():
        same = st.radio(
            escape(f"“{old[:50]}” and “{new[:50]}” are"),
            (True, False),
            None,
            format_func=lambda same: "The same" if same else "Different",
            horizontal=True,
            key=f"{key}-same-{old}",
        )
        if same is not None:
            rename[old] = new if same else old
    return replace(columns, rename=rename) if len(rename) == len(proposed.columns.rename) else None


def _choose_duplicates(proposed: Proposal, columns: Columns, key: str) -> Columns | None:
    if not proposed.columns.duplicates:
        return columns
    st.caption(escape(next(doubt for doubt in proposed.doubts if " twice " in doubt)))
    kept = st.radio(
        LABELS["duplicates"],
        get_args(Duplicates),
        None,
        format_func="The {}".format,
        horizontal=True,
        key=f"{key}-duplicates",
    )
    return replace(columns, duplicates=kept) if kept else None


def _choose_probability(
    name: str | None, proposed: Proposal, columns: Columns, key: str
) -> Columns | None:
    """Ask what a column called `probability` holds. Return None until that is answered."""
    new = proposed.columns.fields.items() - columns.fields.items()
    if name is None or not any(column == name or field == "probability" for field, column in new):
        return columns
    fields = proposed.confidence_fields()
    meanings = {field: f"The confidence of {judge}" for judge, field in fields.items()}
    meanings |= {
        "probability": "Each item's chance of being drawn for people",
        "": "Something else",
    }
    field = st.radio(
        escape(f"The column “{name}” is"),
        list(meanings),
        None,
        format_func=lambda each: escape(meanings[each]),
        key=f"{key}-probability",
    )
    if field is None:
        return None
    return columns.amended({"fields": {field: name} if field else {"probability": ""}})
