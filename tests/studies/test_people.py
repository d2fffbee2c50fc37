import pytest

from annotate.errors import ForbiddenError, SignedOutError, UserError
from annotate.studies.access import COMMAND_LINE, open_study, roles_by_study
from annotate.studies.crowds.joining import arrive
from annotate.studies.crowds.links import list_crowds, replace_link
from annotate.studies.crowds.payment import payment_rows
from annotate.studies.datasets import load_dataset
from annotate.studies.history import ChangeFilter, list_changes
from annotate.studies.manage import may_create
from annotate.studies.people import members as people
from annotate.studies.people.sign_in import actor_for, link_for_address, redeem
from annotate.studies.progress import list_members, list_other_raters, study_progress
from annotate.studies.submissions import ensure_rater, submit
from tests.studies.crowding import Participant, crowd_link
from tests.studies.making import Labeller, make_study


def statuses(study):
    return {member.name: member.status for member in list_members(study)}


def test_several_people_each_get_their_own_link(db):
    study = make_study(db)
    invitations = people.invite_newcomers(study, ["rater-1", "rater-2"], "adjudicator")
    actors = [actor_for(db, redeem(db, each.token)[0]) for each in invitations]
    assert [actor.name for actor in actors] == ["rater-1", "rater-2"]
    assert roles_by_study(db, actors[1]) == {"study": "adjudicator"}


@pytest.mark.parametrize("second", ["rater-1", "rater-2", "owner", "person-1", "erased-9", " x"])
def test_one_unusable_name_invites_nobody(db, second):
    study = make_study(db)
    people.invite(study, "rater-1", "researcher")
    with pytest.raises(UserError):
        people.invite_newcomers(study, ["rater-2", second], "annotator")
    assert [(m.name, m.role) for m in list_members(study)] == [("rater-1", "researcher")]


def test_a_researcher_cannot_change_their_own_role_by_any_way(db):
    own = Labeller(make_study(db), "lead", "researcher").study
    for change in (people.invite, people.set_role):
        with pytest.raises(UserError, match="your own access"):
            change(own, "lead", "annotator")


def test_statuses_follow_pausing_revoking_and_removing(db):
    study = make_study(db)
    worker = Labeller(study, "rater-1")
    assert statuses(study) == {"rater-1": "Not started"}
    worker.save(worker.cards()[0], "A1", 1, 0)
    assert statuses(study) == {"rater-1": "Active"}
    people.set_paused(study, "rater-1", True)
    assert worker.claim()["stage"] == "paused"
    people.revoke(study, "rater-1")
    assert statuses(study) == {"rater-1": "Paused, no valid link"}
    with pytest.raises(SignedOutError):
        worker.claim()
    again = Labeller(study, "rater-1")
    people.remove(study, "rater-1")
    assert statuses(study) == {"rater-1": "Removed"}
    with pytest.raises(ForbiddenError):
        again.claim()
    assert len(load_dataset(study).ratings) == 3


def test_exclusion_reopens_items_and_can_be_undone(db):
    study = make_study(db, wanted=1)
    Labeller(study, "rater-1").label_all()
    for excluded, open_items, ratings in ((True, 3, 0), (False, 0, 9)):
        people.set_excluded(study, "rater-1", excluded)
        assert study_progress(study).open_items == open_items
        assert len(load_dataset(study).ratings) == ratings


def test_a_judge_can_be_excluded_but_not_the_adjudications(db):
    study = make_study(db, 1)
    with study.write() as session:
        submit(
            session, study, 1, ensure_rater(session, study.id, "j", "judge"), {("mode", ""): "A1"}
        )
    people.set_excluded(study, "j", True)
    assert [(r.name, r.items, r.excluded) for r in list_other_raters(study)] == [("j", 1, True)]
    assert load_dataset(study).ratings.empty
    with pytest.raises(UserError, match="cannot be excluded"):
        people.set_excluded(study, "adjudication", True)


def two_studies(db):
    """`lead` runs the first on a link from the owner, and labels the second, which `other` runs."""
    first, second = make_study(db, name="first"), make_study(db, name="second")
    link = people.invite(first, "lead", "researcher", email="lead@example.org")
    people.invite(second, "lead", same_as="first")
    return first, Labeller(second, "other", "researcher").study, link


def opens(db, link):
    return roles_by_study(db, actor_for(db, redeem(db, link)[0]))


def test_revoking_in_one_study_leaves_the_others_open(db):
    _, second, link = two_studies(db)
    signed_in = actor_for(db, redeem(db, link)[0])
    assert opens(db, link) == {"first": "researcher", "second": "annotator"}
    people.revoke(second, "lead")
    assert roles_by_study(db, signed_in) == opens(db, link) == {"first": "researcher"}
    assert opens(db, link_for_address(db, "lead@example.org")) == {"first": "researcher"}
    with pytest.raises(ForbiddenError):
        open_study(db, signed_in, "second", "annotator")
    assert statuses(second)["lead"] == "No valid link"


def test_a_revoked_link_stays_revoked_whatever_links_come_after(db):
    first, second, link = two_studies(db)
    people.revoke(second, "lead")
    assert opens(db, people.invite(first, "lead")) == {"first": "researcher"}
    assert opens(db, people.invite(second, "lead")) == {"second": "annotator"}
    from_owner = people.invite(open_study(db, COMMAND_LINE, "second"), "lead")
    assert list(opens(db, from_owner)) == ["first", "second"]
    assert opens(db, link) == {"first": "researcher"}


def test_a_revoked_researcher_starts_no_study_through_another_one(db):
    first, _, link = two_studies(db)
    people.revoke(first, "lead")
    with db.read() as session:
        assert not may_create(session, actor_for(db, redeem(db, link)[0]))


def test_only_the_owner_revokes_everywhere_and_each_history_says_so(db):
    first, second, link = two_studies(db)
    with pytest.raises(ForbiddenError):
        people.revoke(second, "lead", everywhere=True)
    people.revoke(first, "lead", "It leaked", everywhere=True)
    with pytest.raises(SignedOutError):
        redeem(db, link)
    for study in (first, second):
        latest = list_changes(study, ChangeFilter(rater="lead"))[0]
        assert latest.text == "Links and sign-ins revoked. Reason: It leaked"


def test_inviting_again_gives_back_the_role_and_each_link_is_in_the_history(db):
    study = make_study(db)
    people.invite(study, "chair")
    people.set_role(study, "chair", "adjudicator", "Knows the codebook")
    people.remove(study, "chair")
    assert opens(db, people.invite(study, "chair", days=3)) == {"study": "adjudicator"}
    texts = [change.text for change in list_changes(study, ChangeFilter(rater="chair"))]
    assert {"New link, for 3 days", "New link, for 60 days"} <= set(texts)


def test_members_and_payment_give_one_status(db):
    study = make_study(db, 3)
    Labeller(study, "rater-1").label_all()
    Labeller(study, "rater-2").save(Labeller(study, "rater-2").cards()[0], "A2", 1, 0)
    chair = Labeller(study, "chair", "adjudicator", "adjudicate")
    chair.save(chair.cards()[0], "A1")
    link = crowd_link(study, items_each=1)
    Participant(study, link, "p1").label_all()
    Participant(study, link, "p2")
    people.set_paused(study, "rater-1", True)
    people.remove(study, "p1")
    expected = ["Paused", "Active", "Active", "Finished, removed", "Not started"]
    assert [*statuses(study).values()] == expected
    assert {row["Name"]: row["Status"] for row in payment_rows(study)} == statuses(study)


def test_those_who_joined_come_back_through_a_replaced_link(db):
    study = make_study(db)
    link = crowd_link(study)
    inside = Participant(study, link, "p1")
    for _ in range(2):
        replace_link(study, list_crowds(study)[0].id)
    assert all(arrive(db, link, given, inside.token).returning for given in ("p1", ""))
    with pytest.raises(ForbiddenError, match="withdrawn"):
        arrive(db, link, "p2", None)
    with pytest.raises(ForbiddenError, match="another browser"):
        arrive(db, link, "p1", None)


def test_the_people_command_finds_a_participant_and_records_why(db, cli):
    study = make_study(db)
    link = crowd_link(study)
    wanted, _ = (Participant(study, link, each) for each in ("5f3aBz", "77ee01"))
    found = cli("people", "study", "F3ABZ", "--db", db.location).out
    assert found == f"{wanted.name} (annotator): 0 items, not started; participant id 5f3aBz\n"
    cli("people", "study", "5f3abz", "--paused", "--reason", "Too fast", "--db", db.location)
    assert list_changes(study, ChangeFilter())[0].text == "Paused. Reason: Too fast"
