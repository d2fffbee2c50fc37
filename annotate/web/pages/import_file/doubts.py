"""Ask what a file cannot show, and what a wrong guess at would change the figures."""

from dataclasses import replace
from typing import get_args

import streamlit as st

from annotate.formats import Batch, Columns
from annotate.formats.mapping.confidence import CONFIDENCE
from annotate.formats.mapping.labels import OffScaleError
from annotate.formats.preview import KIND_NAMES
from annotate.formats.records import Duplicates
from annotate.formats.table import Table
from annotate.tasks import Task
from annotate.web.pages.import_file.file import Proposal, Upload
from annotate.web.widgets.text import escape

MOST_ASKED = 6


def settle_doubts(
    upload: Upload, table: Table, task: Task | None, is_new: bool, columns: Columns
) -> Columns | None:
    """None until all that is asked is answered."""
    named = _choose_spellings(upload.proposal(task, columns), columns, upload.id)
    if named is None:
        return None
    kinded = _choose_kinds(upload, upload.proposal(task, named), is_new, named)
    if kinded is None:
        return None
    proposed = upload.proposal(task, kinded)
    weighed = _choose_probability(table, proposed, kinded, upload.id)
    return weighed and _choose_duplicates(proposed, weighed, upload.id)


def _choose_kinds(
    upload: Upload, proposed: Proposal, is_new: bool, columns: Columns
) -> Columns | None:
    """None until each is answered, since a wrong guess changes the gold."""
    read, known, key = proposed.outcome, upload.known.raters, upload.id
    presumed = read.presumed if isinstance(read, Batch | OffScaleError) else []
    guesses = dict.fromkeys(presumed, "human") | proposed.columns.kinds
    if isinstance(read, Batch):
        raters = read.ratings.drop_duplicates("rater")
        pairs = zip(raters["rater"], raters["kind"], strict=True)
        guesses |= {name: kind for name, kind in pairs if name in guesses}
    kinds = {name: known[name] for name in guesses if name in known}
    new = {name: guess for name, guess in guesses.items() if name not in kinds}
    if new:
        st.markdown("**Who gave these labels?** People's decide the gold, and a judge's do not.")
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
    """For names that differ only in case. None until each is answered."""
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
        "Of a rater's repeated answers, keep",
        get_args(Duplicates),
        None,
        format_func="The {}".format,
        horizontal=True,
        key=f"{key}-duplicates",
    )
    return replace(columns, duplicates=kept) if kept else None


def _choose_probability(
    table: Table, proposed: Proposal, columns: Columns, key: str
) -> Columns | None:
    """What a column called `probability` is. None until that is answered."""
    name = table.find("probability")
    new = proposed.columns.fields.items() - columns.fields.items()
    if name is None or not any(column == name or field == "probability" for field, column in new):
        return columns
    read = proposed.outcome
    judges = (
        read.ratings["rater"][read.ratings["kind"] == "judge"].unique()
        if isinstance(read, Batch)
        else ()
    )
    meanings = {f"{CONFIDENCE}.{judge}": f"The confidence of {judge}" for judge in judges}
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
