"""Draw declared options as controls, and name an option in a message by its control's label."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args, get_origin

import streamlit as st

from annotate.api.reading import ColumnOptions
from annotate.api.runs import LimitOptions
from annotate.options import Option, declared

_DECLARED = (ColumnOptions, LimitOptions)
"""The sets of options whose own labels messages use."""
_LABELS = {
    "update": "Take the file over what is stored",
    "contact": "How participants can reach you",
} | {name: spec.label for kind in _DECLARED for name, spec in declared(kind).items()}
"""Any other control is labelled with its option's own name."""
LIST_MEANINGS = {
    "sets": "One rater's set of labels",
    "votes": "Several raters' votes",
    "counts": "A count of each label's votes",
}


def option_inputs(
    kind: type,
    key: str,
    now: Mapping[str, Any] | None = None,
    only: Iterable[str] | None = None,
    **style: Any,
) -> Any:
    """Draw the options of the TypedDict `kind`, or `only` some, and return their values as one.

    A control starts at its value in `now`, or else at its default. Its key is `KEY-NAME`.
    `style` goes to each Streamlit widget.
    """
    specs, now = declared(kind), now or {}
    return {
        name: _input(specs[name], f"{key}-{name}", now.get(name, specs[name].default), style)
        for name in (specs if only is None else only)
    }


def _input(spec: Option, key: str, value: Any, style: Mapping[str, Any]) -> Any:
    shared: dict[str, Any] = {"key": key, "help": spec.help, **style}
    if spec.typed_as is bool:
        return st.checkbox(spec.label, bool(value), **shared)
    shared["placeholder"] = spec.placeholder
    if spec.typed_as in (int, float):
        numbers = (spec.least, spec.most, value, spec.step or 1)
        least, most, value, step = (None if n is None else spec.typed_as(n) for n in numbers)
        return st.number_input(spec.label, least, most, value, step, **shared)
    if get_origin(spec.typed_as) is Literal:
        choices = get_args(spec.typed_as)
        index = None if value is None else choices.index(value)
        return st.selectbox(spec.label, choices, index, **shared)
    if get_origin(spec.typed_as) is list:
        return st.multiselect(spec.label, value or [], value, accept_new_options=True, **shared)
    return st.text_input(spec.label, value or "", **shared).strip()


def as_label(name: str, value: str | bool | None) -> str:
    if name == "keep_ratings":
        return "the answer “They stand”" if value else "the answer “Set them aside, and ask again”"
    if name == "lists" and isinstance(value, str):
        return f"“{LIST_MEANINGS[value]}”"
    if name == "field" and isinstance(value, str):
        name, _, column = value.partition("=")
        if not column and name in ("value", "rater"):
            return "“No labels”" if name == "value" else "“A column for each rater”"
        if name == "context":
            return "“Shown with the prompt”" + "." * (not column)
        name = name.partition(".")[0]
        name = {"value": "label", "rationale": "reasons"}.get(name, name)
        return f"“{_words(name)}”" if column else "rename it in the file."
    return f"“{_LABELS.get(name) or _words(name)}”"


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()
