"""Reword a study's guidelines, and read their earlier versions."""

import re
from difflib import SequenceMatcher
from html import escape as escape_html

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.task_editing import GuidelinePages, TextPlace
from annotate.errors import UserError
from annotate.reports.layout.numbers import utc, words
from annotate.reports.layout.tables import Table
from annotate.tasks import Task, parse_task
from annotate.web.context import done, explained, study_of
from annotate.web.text import escape, safe_html
from annotate.web.widgets.drafts import Draft
from annotate.web.widgets.team import text_table
from annotate.wording import counted

_MARKED = '<{tag} style="background: {colour}">{text}</{tag}>'


def show(study: OpenStudy) -> None:
    st.write(
        f"This is version {study.task_version}. You can reword anything, while the questions and "
        "their values stay. Everyone is shown a new version before their next item, and each "
        "rating keeps the version that it was given under."
    )
    _editor(study)
    with st.expander("Or upload a reworded task file"), st.form("task-file", border=False):
        file = st.file_uploader("Task file", ["yaml", "yml", "json"], max_upload_size=1)
        if st.form_submit_button("Publish the file"):
            with explained():
                if file is None:
                    raise UserError("Choose a task file first.")
                _publish(study, parse_task(file.getvalue(), file.name))
    st.header("Versions")
    _versions(study)


def _editor(study: OpenStudy) -> None:
    pages = GuidelinePages(study_of(study).context)
    texts = pages.texts()
    typed: dict[TextPlace, str] = {}
    draft = Draft(f"wording-{study.id}-{study.task_version}")

    def box(place: TextPlace, label: str, height: int | None = None) -> None:
        kept, text = draft.box(place), texts[place]
        typed[place] = (
            st.text_area(escape(label), text, height=height, **kept)
            if height or "\n" in text
            else st.text_input(escape(label), text, **kept)
        )

    box(("title",), "Title")
    box(("warning",), "Content warning", 68)
    box(("guidelines",), "Guidelines, in Markdown. Judges read them too.", 300)
    for at, question in enumerate(study.task.questions):
        with st.expander(f"Question: {escape(words(question.name))}"):
            box(("questions", at, "text"), "Question")
            box(("questions", at, "help"), "Help", 68)
            for index, option in enumerate(question.options):
                fields = {"label": None, "description": 90, "example": 90}
                for column, name in zip(st.columns([1, 2, 2]), fields, strict=True):
                    with column:
                        place = ("questions", at, "options", index, name)
                        box(place, f"{option.value}: {name}", fields[name])
    changed = any(text.strip() != texts[place].strip() for place, text in typed.items())
    if draft.save_button("Publish as a new version", changed=changed):
        with explained():
            _publish(study, pages.reworded(typed))


def _publish(study: OpenStudy, task: Task) -> None:
    revised = study_of(study)
    revised.configure(task=task)
    version = revised.opened.task_version
    done("Nothing was changed." if task == study.task else f"Version {version} is published.")


def _versions(study: OpenStudy) -> None:
    for version in GuidelinePages(study_of(study).context).versions():
        answers = counted(version.answers, "answer")
        title = escape(f"Version {version.number}, from {utc(version.at)} UTC: {answers}")
        with st.expander(title):
            for old, new in version.changes:
                st.markdown(f"**Changed: {escape(new.title)}**")
                st.html(f'<div class="verbatim">{_marked(old.text, new.text)}</div>')
            if version.changes:
                st.divider()
            st.html(safe_html(version.guidelines, links=True))
            text_table(Table("", ["", "Wording"], [[w.title, w.text] for w in version.other_texts]))


def _marked(old: str, new: str) -> str:
    """Return HTML that strikes out the removed words, and underlines the added ones."""
    before, after = (re.findall(r"\S+|\s+", text) for text in (old, new))
    pieces = []
    for change, a, b, c, d in SequenceMatcher(str.isspace, before, after).get_opcodes():
        went, came = escape_html("".join(before[a:b])), escape_html("".join(after[c:d]))
        if change == "equal":
            pieces.append(came)
        else:
            pieces.append(_MARKED.format(tag="del", colour="#d5353533", text=went))
            pieces.append(_MARKED.format(tag="ins", colour="#1f9aa133", text=came))
    return "".join(pieces)
