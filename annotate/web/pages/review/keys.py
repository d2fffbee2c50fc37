"""The page's side of Review's keys: it does each of the browser's commands once, in order."""

import html
import json
from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from annotate.errors import UserError
from annotate.stats.review import Place
from annotate.studies.access import OpenStudy
from annotate.studies.gold.correcting import dotted
from annotate.studies.review.remarks import CAUSES
from annotate.web.context import study_of
from annotate.web.widgets.text import escape

_LOADER = """
export default function (page) {
  import(new URL("/card/review_keys.js", location.origin).href).then(({ follow }) => follow(page));
}
"""
_STYLE = """<style>
[class*="st-key-review-keys"] { display: none; }
[data-too-soon]::after { position: fixed; inset: 3.5rem 1.5rem auto auto; z-index: 1000;
  padding: .7rem 1rem; border-radius: .5rem; background: #fff3d1; color: #1b2428;
  content: "That key came before the next disagreement showed, so it did nothing."; }
</style>"""
_CONTROLS = {
    "c": '[class*="st-key-review-comment"] input',
    "g": '[class*="st-key-set-gold-review"] button',
    "a": '[class*="st-key-refer-review"] button',
    "u": '[class*="st-key-undo-gold-review"] button',
    "e": '[class*="st-key-review-example"] button',
    "t": '[class*="st-key-review-training"] button',
}


@dataclass
class _Done:
    """Not a value of the session's state, each use of which can end the run for a newer one."""

    id: int = 0


def listen(study: OpenStudy) -> None:
    keys = st.components.v2.component("annotate_review_keys", js=_LOADER, isolate_styles=False)
    data = {"causes": [*CAUSES], "controls": _CONTROLS}
    st.html(_STYLE)
    keys(key=f"review-keys-{study.id}", data=data, on_commands_change=lambda: None)


def obey(study: OpenStudy, move: Callable[[int], None]) -> None:
    done = _done()
    for command in st.session_state.get(f"review-keys-{study.id}", {}).get("commands") or ():
        if command["id"] > done.id:
            if "move" in command:
                move(command["move"])
            else:
                of_study, *place = json.loads(command["place"])
                if of_study == study.id:
                    remark(study, tuple(place), cause=command["cause"])
            done.id = command["id"]


def remark(study: OpenStudy, place: Place, **change: str) -> None:
    try:
        study_of(study).remark(place[0], dotted(place[1:]), **change)
    except UserError as error:
        st.toast(escape(str(error)), icon=":material/error:")


def mark(study: OpenStudy, place: Place, cause: str) -> str:
    """HTML that tells the browser what shows, and which of its commands are done."""
    named, cause = html.escape(json.dumps([study.id, *place])), html.escape(cause)
    return f'<div data-review-place="{named}" data-cause="{cause}" data-done="{_done().id}"></div>'


def _done() -> _Done:
    done: _Done = st.session_state.setdefault("review-done", _Done())
    return done
