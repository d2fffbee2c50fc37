import csv
import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from annotate.errors import ForbiddenError, UserError
from annotate.studies.access import roles_by_study
from annotate.studies.crowds import links as crowds
from annotate.studies.crowds.joining import arrive, join
from annotate.studies.crowds.payment import payment_rows, write_payment
from annotate.studies.manage import change_settings
from annotate.studies.people import members as people
from annotate.studies.people.sign_in import DAY, actor_for, redeem
from annotate.studies.progress import list_members
from tests.studies.crowding import RIGHT, WRONG, Participant, crowd_link, set_aside
from tests.studies.making import Labeller, make_study


def join_at_once(db, link, ids):
    barrier = threading.Barrier(len(ids))

    def attempt(participant_id):
        barrier.wait()
        try:
            return join(db, link, {"id": participant_id})
        except ForbiddenError:
            return None

    with ThreadPoolExecutor(len(ids)) as pool:
        return [joined for joined in pool.map(attempt, ids) if joined]


def test_the_cap_holds_when_many_join_at_once(db):
    study = make_study(db)
    assert len(join_at_once(db, crowd_link(study, 3), [f"p{n}" for n in range(12)])) == 3
    assert sorted(m.pseudonym for m in list_members(study)) == ["person-1", "person-2", "person-3"]


def test_one_id_joins_once_however_many_browsers_race(db):
    assert len(join_at_once(db, crowd_link(make_study(db)), ["p1"] * 8)) == 1


def test_an_id_alone_never_opens_someones_work(db):
    study = make_study(db)
    link = crowd_link(study)
    first, second = Participant(study, link, "p1"), Participant(study, link, "p2")
    for other_browser in (None, second.token):
        for spelling in ("p1", "P1"):
            with pytest.raises(ForbiddenError, match="ask for a personal link"):
                join(db, link, {"id": spelling}, other_browser, "another ticket")
    with pytest.raises(ForbiddenError, match="under another participant id"):
        join(db, link, {"id": "p3"}, first.token)
    assert arrive(db, link, "p1", first.token).returning

    rescued, _ = redeem(db, people.invite(study, first.name))
    assert arrive(db, link, "p1", rescued).returning


def test_a_double_click_on_start_signs_in_once_more(db):
    study = make_study(db)
    link = crowd_link(study, 1)
    tokens = [join(db, link, {"id": "p1"}, None, "ticket")[0] for _ in range(2)]
    assert {actor_for(db, token).name for token in tokens} == {list_members(study)[0].name}


def test_a_crowd_sign_in_opens_one_study_though_the_id_is_in_two(db):
    first, second = make_study(db, name="first"), make_study(db, name="second")
    Participant(first, crowd_link(first), "p1")
    later = Participant(second, crowd_link(second), "p1")
    personal, _ = redeem(db, people.invite(second, later.name))
    for token in (later.token, personal):
        assert roles_by_study(db, actor_for(db, token)) == {"second": "annotator"}


def test_closing_expiry_and_replacement_stop_only_newcomers(db, monkeypatch):
    study = make_study(db)
    link = crowd_link(study)
    inside = Participant(study, link, "p1")
    (crowd,) = crowds.list_crowds(study)
    crowds.close_crowd(study, crowd.id)
    with pytest.raises(ForbiddenError, match="closed"):
        join(db, link, {"id": "p2"})
    assert arrive(db, link, "p1", inside.token).returning

    crowds.extend_crowd(study, crowd.id, 5, days=1)
    new_link = crowds.replace_link(study, crowd.id)
    with pytest.raises(ForbiddenError, match="withdrawn"):
        join(db, link, {"id": "p2"})
    join(db, new_link, {"id": "p2"})
    later = time.time() + 2 * DAY
    monkeypatch.setattr("time.time", lambda: later)
    with pytest.raises(ForbiddenError, match="closed"):
        join(db, new_link, {"id": "p3"})


def test_removal_frees_a_place_and_a_finished_study_takes_nobody(db):
    study = make_study(db, 2, wanted=1)
    link = crowd_link(study, 1)
    first = Participant(study, link, "p1")
    people.remove(study, "p1")
    with pytest.raises(ForbiddenError, match="no longer"):
        join(db, link, {"id": "p1"}, first.token)
    Participant(study, link, "p2").label_all()
    with pytest.raises(ForbiddenError, match="full"):
        join(db, crowd_link(study), {"id": "p3"})


def test_a_crowd_study_always_has_a_consent_page(db):
    study = make_study(db)
    with pytest.raises(UserError, match="needs a consent page"):
        crowds.open_crowd(study, 5, 5, "DONE1")
    crowd_link(study)
    with pytest.raises(UserError, match="keeps its consent page"):
        change_settings(study, consent=" ")


@pytest.mark.parametrize(
    "limits",
    [
        (0, 5, "A"),
        (5, 10**12, "A"),
        (5, 5, ""),
        (5, 5, "x?cc=A"),
        (5, 5, "A", "A"),
        (5, 5, "A", "", 0),
    ],
)
def test_impossible_limits_and_codes_are_refused(db, limits):
    with pytest.raises(UserError):
        crowds.open_crowd(make_study(db, consent="Agree?"), *limits)


def test_each_participant_gets_their_share_their_code_and_a_row_for_payment(db):
    study = make_study(db, 6)
    set_aside(study, qualification=["r0"])
    link = crowd_link(study, items_each=2)
    good, poor = Participant(study, link, "p1"), Participant(study, link, "p2")
    poor.save(poor.cards()[0], *WRONG, seconds=30)
    good.save(good.cards()[0], *RIGHT, seconds=60)
    good.save(good.cards()[0], skipped=True, seconds=30)
    assert good.claim()["completion_code"] == ""
    while cards := good.cards():
        good.save(cards[0], *RIGHT, seconds=60)
        last = cards[0]
    good.save(last, *WRONG, seconds=10**6)
    assert [each.claim()["completion_code"] for each in (good, poor)] == ["DONE1", "OUT1"]

    columns = (
        "Participant id",
        "Status",
        "Items",
        "Practice",
        "Skipped",
        "Active minutes",
        "Amount",
    )
    assert [[row[name] for name in columns] for row in payment_rows(study, 12)] == [
        ["p1", "Finished", 2, 1, 1, 33.5, 6.7],
        ["p2", "Screened out", 0, 1, 0, 0.5, 0.1],
    ]


def test_the_payment_file_counts_adjudication_and_runs_no_formula(db):
    study = make_study(db, 1)
    Labeller(study, "=1+1").label_all(*RIGHT)
    Labeller(study, "rater-2").label_all(*WRONG)
    chair = Labeller(study, "chair", "adjudicator", "adjudicate")
    chair.save(chair.cards()[0], *RIGHT, seconds=90)
    file = io.BytesIO()
    write_payment(payment_rows(study), "pay.csv", file)
    rows = csv.DictReader(io.StringIO(file.getvalue().decode("utf-8-sig")))
    assert [(r["Name"], r["Items"], r["Adjudicated"], r["Active minutes"]) for r in rows] == [
        ("'=1+1", "1", "0", "0.0"),
        ("rater-2", "1", "0", "0.0"),
        ("chair", "0", "1", "1.5"),
    ]
