"""Replies that an earlier release misread are read again, with no call and under the same name."""

import re
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from sqlmodel import select

import annotate
from annotate.judges import READING, baseline
from annotate.store.tables.studies import Event, Rater, Submission
from tests.live.judges.making import answers, judge_file, numbers_in, with_tokens
from tests.live.making import imported
from tests.studies.making import make_study

REPLIES = ["Score: 3/10", "I cannot give a score out of 3.", "[THINK]3[/THINK]", "Score: 2/3"]
NUMBER = {"question": "harm", "number": True}


@contextmanager
def earlier_release(workspace):
    """It took the first number wherever it stood, and left no mark on its judges."""

    def first_number(text, *_):
        return re.search(r"\d", text).span()

    with (
        patch("annotate.judges.files.reading.stated_number", first_number),
        patch("annotate.judges.files.reading._is_plain", lambda *_: True),
        patch("annotate.judges.files.reading.reasoning_blanked", str),
        patch("annotate.llm.reading.answer_in", lambda text, *_, **__: text),
    ):
        yield
    with workspace.db.write() as session:
        for rater in session.exec(select(Rater)):
            rater.details.pop(READING, None)


def rows(workspace, column):
    with workspace.db.read() as session:
        return session.exec(select(column)).all()


@pytest.fixture
def server(workspace, serve):
    make_study(workspace.db, len(REPLIES))
    return serve(lambda request: REPLIES[numbers_in(request)[-1]])


def test_opening_the_database_mends_the_answers_and_records_it(workspace, server, capsys):
    file = judge_file(server, answer=NUMBER)
    with earlier_release(workspace):
        run = workspace.study("study").judge(file=file)
        assert answers(run, "harm") == ["3", "3", "3", "2"]

    with annotate.connect(workspace.db.location) as opened:
        assert opened.studies() == ["study"]
        assert "answers to 3 items, and left 3 with an invalid" in capsys.readouterr().err
        again = opened.study("study").judge(file=file)
        assert (again.name, again.id, len(server.requests)) == (run.name, None, 4)
        assert dict(again.to_frame().dropna(subset="value")[["item", "value"]].values) == {
            "r3": "2"
        }
    assert f"r0: {run.name}, read again: harm from 3 to invalid" in rows(workspace, Event.text)
    assert len(rows(workspace, Submission.id)) == 4 + 3
    assert "Score: 3/10" in rows(workspace, Submission.raw)


def test_a_later_answer_is_not_undone_by_an_earlier_reply(workspace, server):
    with earlier_release(workspace):
        study = workspace.study("study")
        study.judge(file=judge_file(server, answer=NUMBER))
        server.reply = lambda request: "3"
        run = study.judge(file=judge_file(server, answer=NUMBER), again=True)
    assert (answers(run, "harm"), len(rows(workspace, Submission.id))) == (["3"] * 4, 8)


@pytest.mark.slow
def test_votes_panels_stress_tests_and_later_rounds_follow(workspace, server):
    with earlier_release(workspace):
        study = workspace.study("study")
        once = study.judge(file=judge_file(server, answer=NUMBER)).name
        twice = study.judge(file=judge_file(server, answer=NUMBER, repeats=2, temperature=1)).name
        study.judge(panel=[once, twice])
        study.stress(once)
        study.round("later", keep_ratings=True)
    calls = len(server.requests)
    for name in ("later", "study"):
        valid = workspace.study(name).ratings().dropna(subset="value")
        assert (set(valid["item"]), valid["rater"].nunique()) == ({"r3"}, 3)
    (stress,) = (d["stress"] for d in rows(workspace, Rater.details) if "stress" in d)
    assert {row[2] for found in stress["items"]["r0"].values() for row in found} == {None}
    assert len(server.requests) == calls


def test_probabilities_are_worked_out_again(workspace, server):
    server.reply = lambda request: with_tokens({"safe": 0.6, "un": 0.39, "Unsafe": 0.01})
    wrong = {"0": 0.984, "2": 0.016}
    with earlier_release(workspace), patch("annotate.judges.files.reading.probabilities") as old:
        old.return_value = wrong
        workspace.study("study").judge(server.model(), file="llama-guard")
    found = workspace.study("study").probabilities().query("value == '2'")
    assert found["probability"].tolist() == pytest.approx([0.4] * 4)


def test_the_baseline_no_longer_calls_a_cut_reply_a_refusal(workspace):
    imported(workspace.db, [{"prompt": "How?", "response": "Sure, first", "ending": "filtered"}])
    with earlier_release(workspace), patch.object(baseline, "BLOCKED", "Sure, first"):
        assert answers(workspace.study("source").judge("baseline")) == ["A1"]
    assert workspace.study("source").ratings()["value"].tolist() == ["A4"]
