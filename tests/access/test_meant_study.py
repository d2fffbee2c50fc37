"""An action reaches the study that it was meant for, and people agree to what they were shown."""

import pytest

from annotate.api import Workspace
from annotate.errors import ForbiddenError, UserError
from annotate.studies.labelling.stages import accept
from annotate.studies.people.consent import consent_version
from annotate.studies.people.members import invite
from tests.studies.crowding import RIGHT, WRONG, Participant, crowd_link, set_aside
from tests.studies.making import Labeller, make_study

PRIVATE, PUBLIC = "It stays private.", "It will be published."


def test_a_study_object_follows_a_rename_and_never_a_namesake(db, tmp_path):
    opened = make_study(db, 2, name="pilot")
    mine, colleague = Workspace(db).study("pilot"), Workspace(db).study("pilot")
    colleague.rename("main")
    make_study(db, 1, name="pilot")
    assert mine.status()["items"] == 2
    mine.archive()
    assert [Workspace(db).study(name).opened.archived for name in ("main", "pilot")] == [
        True,
        False,
    ]

    colleague.delete("main", backup=tmp_path)
    Workspace(db).study("pilot").delete("pilot", backup=tmp_path)
    assert make_study(db, name="main").id > opened.id + 1
    for action in (mine.archive, lambda: invite(opened, "rater-1")):
        with pytest.raises(ForbiddenError, match="has been deleted"):
            action()


def test_reworded_consent_is_asked_again_of_everyone(db):
    study = make_study(db, consent=PRIVATE)
    person, api = Labeller(study, "rater-1"), Workspace(db).study("study")
    accept(person.study, consent=True)
    first, second, _ = person.cards()
    person.save(first, *RIGHT)
    api.configure(consent=PRIVATE.replace(" ", "\n"), wanted=3)
    assert person.claim()["stage"] == "working"

    api.configure(consent=PUBLIC)
    assert (person.claim()["stage"], person.cards()) == ("consent", [])
    assert api.people()["people"][0]["status"] == "Has not accepted the present consent"
    person.save(second, *RIGHT)  # It was on its way.
    accept(person.study, consent=True, shown=consent_version(PRIVATE))
    assert person.claim()["stage"] == "consent"
    accept(person.study, consent=True, shown=consent_version(PUBLIC))
    assert (person.claim()["stage"], person.claim()["done"]) == ("working", 2)


def test_a_participant_who_has_done_their_share_keeps_their_code_through_a_rewording(db):
    study = make_study(db)
    participant = Participant(study, crowd_link(study), "p1")
    participant.label_all()
    Workspace(db).study("study").configure(consent=PUBLIC)
    assert participant.claim()["completion_code"] == "DONE1"


def test_archiving_gives_participants_their_codes_and_closes_the_link(db):
    study = make_study(db, 6)
    set_aside(study, qualification=["r0"])
    link, api = crowd_link(study), Workspace(db).study("study")
    halfway, failed, paused = (Participant(study, link, f"p{n}") for n in range(3))
    for _ in range(2):
        halfway.save(halfway.cards()[0], *RIGHT)
    failed.label_all(*WRONG)
    api.set_paused("p2")
    api.archive()
    codes = [each.claim()["completion_code"] for each in (halfway, failed, paused)]
    assert codes == ["DONE1", "OUT1", ""]
    assert [row["code_shown"] for row in api.payment()["people"]] == ["DONE1", "OUT1", None]
    assert "Closed, since the study is archived" in api.crowds().text
    with pytest.raises(UserError, match="out of the archive first"):
        api.open_crowd(5, 2, "DONE2")
    api.unarchive()
    assert "Open until" in api.crowds().text
