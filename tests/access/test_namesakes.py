"""Two studies that share a name for a person, in this release and in a database of 0.2.0."""

import hashlib
import time
from contextlib import closing

import pytest
from sqlalchemy import MetaData, NullPool, create_engine

from annotate.api import Workspace
from annotate.errors import ForbiddenError, SignedOutError, UserError
from annotate.store import Database
from annotate.store.engines import database_url
from annotate.store.migrations.upgrading import migrate
from annotate.studies.access import open_study, roles_by_study
from annotate.studies.crowds.joining import join
from annotate.studies.labelling.claiming import claim
from annotate.studies.labelling.desk import desk_id
from annotate.studies.people.sign_in import actor_for, digest, link_for_address, redeem
from annotate.studies.quality.inbox import list_messages
from annotate.tasks import load_task
from tests.studies.crowding import RIGHT, crowd_link
from tests.studies.making import Labeller, make_study

NAME, ADDRESS = "rater-1", "rater-1@example.org"


def opens(db, link):
    return roles_by_study(db, holder(db, link))


def holder(db, link):
    return actor_for(db, redeem(db, link.rpartition("=")[2])[0])


def names(study):
    return [row["name"] for row in study.people()["people"]]


@pytest.fixture
def studies(db):
    return [Workspace(db).study(make_study(db, name=name).name) for name in ("first", "second")]


@pytest.mark.parametrize("inviter", ["the owner", "a researcher"])
@pytest.mark.parametrize("how", ["invite", "invite_newcomers"])
def test_a_name_from_another_study_admits_nobody(db, studies, inviter, how):
    first, second = studies
    old = first.invite(NAME)
    if inviter == "a researcher":
        lead = holder(db, second.invite("lead", role="researcher"))
        second = Workspace(db, lead).study("second")
    if how == "invite":
        new = second.invite(NAME, role="researcher")
    else:
        new = second.invite_newcomers([NAME], role="researcher")["people"][0]["link"]
    assert (opens(db, old), opens(db, new)) == ({"first": "annotator"}, {"second": "researcher"})
    with pytest.raises(ForbiddenError):
        Workspace(db, holder(db, old)).study("second")


def test_a_newcomer_cannot_take_over_a_removed_persons_name(studies):
    studies[0].invite(NAME)
    studies[0].remove_person(NAME)
    with pytest.raises(UserError, match="is or was in this study"):
        studies[0].invite_newcomers([NAME])


def test_only_the_owner_joins_two_by_their_study_or_their_address(db, studies, cli):
    first, second = studies
    old = first.invite(NAME, email=ADDRESS)
    theirs = Workspace(db, holder(db, second.invite("lead", role="researcher"))).study("second")
    for proof in ({"same_as": "first"}, {"email": ADDRESS}):
        with pytest.raises(ForbiddenError, match="Only the owner"):
            theirs.invite(NAME, **proof)
    with pytest.raises(UserError, match="use that name"):
        second.invite("rater-2", email=ADDRESS)
    assert "has a member called" in cli(*INVITE, "--same-as", "third", ok=False).err
    assert "--same-as first" in cli(*INVITE).err
    assert list(opens(db, old)) == ["first"]
    cli(*INVITE, "--same-as", "first")
    assert list(opens(db, old)) == ["first", "second"]
    Workspace(db).study(make_study(db, name="third").name).invite(NAME, email=ADDRESS.upper())
    assert list(opens(db, link_for_address(db, ADDRESS))) == ["first", "second", "third"]


INVITE = ("invite", NAME, "--study", "second")


def test_joining_and_parting_keep_each_ones_work_links_and_outbox(db, studies, cli):
    one, other = (Labeller(study.opened, NAME) for study in studies)
    card = other.cards()[0]
    other.save(card, *RIGHT)
    desks = [desk_id(each.study) for each in (one, other)]
    studies[1].invite(NAME, same_as="first")
    assert one.study.actor.person_id == other.study.actor.person_id
    assert [desk_id(each.study) for each in (one, other)] == desks
    cli("people", "second", NAME, "--separate")
    assert [desk_id(each.study) for each in (one, other)] == desks
    assert [list(roles_by_study(db, each.study.actor)) for each in (one, other)] == [
        ["first"],
        ["second"],
    ]
    assert [row["items"] for row in studies[1].payment()["people"]] == [1]
    with pytest.raises(UserError, match="in no other study"):
        studies[1].separate(NAME)


def test_each_namesake_is_erased_alone_and_by_their_own_researcher(db, studies):
    people = [Labeller(study.opened, NAME) for study in studies]
    for person in people:
        person.save(person.cards()[0], *RIGHT, note="Mine")
    lead = Workspace(db, holder(db, studies[0].invite("lead", role="researcher")))
    erased = lead.study("first").erase(NAME, notes=True)
    assert (erased["studies"], erased["namesakes"]) == (1, [])
    with pytest.raises(SignedOutError):
        people[0].claim()
    assert people[1].claim()["done"] == 1
    assert [message.note for message in list_messages(studies[1].opened)] == ["Mine"]
    studies[0].invite(NAME)
    assert "same name is in 'first'" in studies[1].erase(NAME).text
    assert (names(studies[0])[-1], names(studies[1])) == (NAME, ["person-1"])


@pytest.mark.parametrize(("sent", "erased"), [({}, 1), ({"session": "s1"}, 2)])
def test_a_typed_participant_id_is_only_a_name(db, studies, sent, erased):
    for study in studies:
        token, _ = join(db, crowd_link(study.opened), {"id": "guest", **sent})
        assert list(roles_by_study(db, actor_for(db, token))) == [study.name]
    assert studies[0].erase("guest")["studies"] == erased


class Release:
    """Writes what release 0.2.0 wrote, at its own version of the tables."""

    def __init__(self, connection):
        migrate(connection, "0008")
        self.connection, self.found, self.ids = connection, MetaData(), {}
        self.found.reflect(connection)

    def add(self, table, **values):
        table = self.found.tables[table]
        values |= (
            {"created_at": values.get("created_at", time.time())} if "created_at" in table.c else {}
        )
        return self.connection.execute(table.insert().values(values)).inserted_primary_key[0]

    def study(self, name, previous=None, **settings):
        link = {"previous": self.ids[previous], "number": 2} if previous else {}
        same = {"task_name": "response", "task_version": 1, "revision": 0, "round": link}
        self.ids[name] = self.add("study", name=name, secret=name, settings=settings, **same)
        task = load_task("response").model_dump(mode="json")
        self.add("task_version", study_id=self.ids[name], version=1, definition=task)

    def invite(self, name, study, role, by=None, email=None, link=True, consented_at=None):
        """The link's token is the study's and the person's name; a sign-in's starts with `in`."""
        if name not in self.ids:
            self.ids[name] = self.add("person", name=name, owner=False, email=email)
        where, who = {"study_id": self.ids[study]}, {"person_id": self.ids[name]}
        rater = self.add(
            "rater", **where, name=name, kind="human", pseudonym=f"person-{self.ids[name]}",
            details={}, excluded=False,
        )  # fmt: skip
        self.add(
            "member", **where, **who, rater_id=rater, role=role, paused=False, guidelines_seen=1,
            preferences={}, participant={}, done=0, cursor=0, cursor_revision=-1,
            consented_at=consented_at,
        )  # fmt: skip
        about = {**where, "rater_id": rater, "person_id": self.ids.get(by)}
        self.add("event", **about, action="role", text=f"Role set to {role}")
        if link:
            self.add("event", **about, action="access", text="New link, for 60 days")
            held = {**who, **(where if by else {}), "expires_at": 4e9, "created_at": time.time()}
            self.add("credential", **held, digest=digest(study + name), kind="link", landing=study)
            self.add("credential", **held, digest=digest(f"in{study}{name}"), kind="sign_in")


@pytest.fixture
def upgraded(empty_location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with create_engine(database_url(empty_location), poolclass=NullPool).begin() as connection:
        old = Release(connection)
        for name in "abcd":
            old.study(name)
        old.invite("lead", "b", "researcher")
        old.invite(NAME, "a", "annotator", email=ADDRESS)
        old.invite(NAME, "b", "researcher", by="lead")
        old.invite(NAME, "c", "adjudicator")
        old.invite(NAME, "d", "researcher")
        old.study("b2", previous="b")
        old.invite(NAME, "b2", "researcher", by="lead", link=False)
        old.study("own", consent="It will be published.")
        old.invite("lead", "own", "researcher", by="lead", link=False)
        old.invite("early", "own", "annotator", consented_at=1)
        old.invite("late", "own", "annotator", consented_at=3)
        text = "Consent: It stays private. → It will be published."
        old.add("event", study_id=old.ids["own"], action="settings", text=text, created_at=2)
    with closing(Database(empty_location)) as db:
        yield db, old.ids


def test_an_upgrade_parts_those_whom_a_name_alone_had_joined(upgraded):
    db, ids = upgraded
    expected = {
        "a": {"a": "annotator", "c": "adjudicator"},  # The owner invited both, and neither leads.
        "b": {"b": "researcher"},
        "d": {"d": "researcher"},
    }
    for study, roles in expected.items():
        signed_in = actor_for(db, f"in{study}{NAME}")
        assert opens(db, study + NAME) == roles_by_study(db, signed_in) == roles
        outbox = hashlib.sha256(f"{study}/{ids[NAME]}".encode()).hexdigest()[:20]
        assert desk_id(open_study(db, signed_in, study, "annotator")) == outbox
    assert opens(db, link_for_address(db, ADDRESS)) == expected["a"]
    assert opens(db, "blead") == {"b": "researcher", "own": "researcher"}

    workspace = Workspace(db)
    assert workspace.study("b").erase(NAME)["studies"] == 2
    assert opens(db, "a" + NAME) == expected["a"]
    workspace.study("c").separate(NAME)
    assert [opens(db, study + NAME) for study in "ac"] == [{"a": "annotator"}, {"c": "adjudicator"}]
    assert workspace.study("a").erase(NAME)["namesakes"] == ["c", "d"]


def test_an_upgrade_asks_again_for_consent_that_was_reworded(upgraded):
    db, _ = upgraded
    actors = [actor_for(db, f"inown{name}") for name in ("early", "late")]
    stages = [claim(open_study(db, actor, "own", "annotator"))["stage"] for actor in actors]
    assert stages == ["consent", "finished"]


def test_an_upgraded_database_gives_no_studys_id_twice(upgraded, tmp_path):
    db, ids = upgraded
    Workspace(db).study("own").delete("own", backup=tmp_path)
    assert make_study(db).id > ids["own"]
