import math

import pytest
from sqlmodel import col, select

from annotate.errors import StorageError, UserError
from annotate.store import Database
from annotate.store.sql.bulk import insert_rows
from annotate.store.sql.frames import fetch_frame
from annotate.store.tables.studies import Item, ItemText, Rating, Sample, Submission
from annotate.studies.submissions import ensure_rater, submit
from annotate.tasks import AnswerError
from tests.browser.harness import free_port
from tests.studies.making import Labeller, make_study, response_item


@pytest.mark.parametrize("kind", ["human", "judge", "gold"])
def test_a_label_off_the_scale_is_refused_before_the_write(db, kind):
    study = make_study(db, 1)
    with study.write() as session:
        item, rater = (
            session.exec(select(Item.id)).one(),
            ensure_rater(session, study.id, "r", kind),
        )
        with pytest.raises(AnswerError, match="banana"):
            submit(session, study, item, rater, {("harm", ""): "0", ("mode", ""): "banana"})
    with study.read() as session:
        assert session.exec(select(Submission)).all() == session.exec(select(Rating)).all() == []


def test_a_turn_appended_in_place_is_there_after_a_reload(db):
    make_study(db, 1)
    turns = [{"role": "user", "content": "One"}, {"role": "assistant", "content": "Two"}]
    with db.write() as session:
        session.exec(select(ItemText)).one().content["messages"] = turns[:1]
    with db.write() as session:
        session.exec(select(ItemText)).one().content["messages"].append(turns[1])
    with db.read() as session:
        assert session.exec(select(ItemText)).one().content["messages"] == turns


def test_awkward_json_is_stored_alike_on_both_databases(db):
    study = make_study(db, 1)
    text = "NUL \x00, half a pair \ud83d, a tab \t and a backslash \\n"
    with db.write() as session:
        session.add(Sample(study_id=study.id, design={"text": text, "n": [math.nan]}))
        insert_rows(
            session, Sample, [[{"text": text, "n": [math.inf]}]], "design", study_id=study.id
        )
    with db.read() as session:
        assert session.exec(select(Sample.design)).all() == [{"text": text, "n": [None]}] * 2


def test_a_note_that_no_database_could_hold_costs_no_label(db):
    study = make_study(db, 1)
    person = Labeller(study, "rater-1")
    person.save(person.cards()[0], "A1", 1, 0, note="a\x00b")
    with db.read() as session:
        assert session.exec(select(Submission.note)).one() == "a\ufffdb"


def test_a_failed_write_leaves_nothing(db):
    study = make_study(db, 1)

    def write_and_fail():
        with db.write() as session:
            insert_rows(session, Sample, [[study.id]], "study_id")
            raise KeyError

    with pytest.raises(KeyError):
        write_and_fail()
    with db.read() as session:
        assert session.exec(select(Sample)).all() == []


def test_an_unreachable_server_is_named_without_its_password():
    with pytest.raises(StorageError, match=r"127\.0\.0\.1") as failure:
        Database(f"postgresql://someone:hunter2@127.0.0.1:{free_port()}/labels?password=hunter2")
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("location", "words"),
    [
        (".", "is a folder"),
        ("absent/annotate.db", "no folder"),
        (":memory:", "must be the path"),
        ("mysql://127.0.0.1/labels", "must be the path"),
        ("postgresql://127.0.0.1:port/labels", "cannot be read"),
    ],
)
def test_a_place_that_is_no_database_is_refused_in_words(location, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=words):
        Database(location)


def test_a_frame_holds_awkward_text_gaps_and_no_rows_as_the_driver_gives_them(db):
    texts = ['a "b",\n\t\\ \x1f', '["x"]', "null", "007", "", "é\U0001f600\u2028"]
    study = make_study(db, [response_item(n, model=text) for n, text in enumerate(texts)])
    query = select(Item.id, Item.model, Item.probability).order_by(col(Item.id).desc())
    with study.read() as session:
        frame, rows = fetch_frame(session, query), session.exec(query).all()
        empty = fetch_frame(session, query.where(col(Item.id) < 0))
    assert list(zip(frame["id"], frame["model"], strict=True)) == [row[:2] for row in rows]
    assert list(frame["model"]) == texts[::-1]
    assert frame["probability"].isna().all()
    assert empty.empty
    assert list(empty.dtypes) == list(frame.dtypes) == ["int64", "str", "float64"]
