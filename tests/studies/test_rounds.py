import json

import pandas as pd
import pytest

import annotate
from annotate.errors import ForbiddenError, UserError
from annotate.studies.access import open_study, roles_by_study
from annotate.studies.history import ChangeFilter, list_changes
from annotate.studies.labelling import claiming, stages
from annotate.studies.people.members import invite
from annotate.studies.people.sign_in import actor_for, redeem
from annotate.studies.quality.practice import list_practice
from annotate.studies.rounds.changes import change_task
from annotate.studies.tallies import outdated_tallies
from annotate.tasks import Task, builtin_names, load_task
from tests.studies.crowding import Participant, crowd_link, set_aside
from tests.studies.making import Labeller, make_study

YES_NO = [{"value": "yes"}, {"value": "no"}]
POLITE = {"name": "polite", "text": "Is it polite?", "options": YES_NO}


def with_questions(*questions, relabel=None):
    keys = change_task(load_task("response"), None, relabel or {}).new.model_dump(mode="json")
    return Task.model_validate(keys | {"questions": [*keys["questions"], *questions]})


@pytest.fixture
def workspace(db):
    return annotate.Workspace(db)


@pytest.fixture
def team(db):
    """Of six items, two people differ between A2 and A3 on r0 and r1, and agree on the rest."""
    study = make_study(db, 6, notice="Simulated.")
    people = [Labeller(study, name) for name in ("rater-1", "rater-2")]
    for person, differing in zip(people, ("A2", "A3"), strict=True):
        while cards := person.cards():
            for card in cards:
                number = int(card["blocks"][0]["text"].split()[-1])
                person.save(card, differing if number < 2 else ("A1", "A4")[number % 2], 1, 0)
    return people


@pytest.fixture
def pilot(workspace, team):
    return workspace.study("study")


def moved(person, name="second"):
    """The same browser, in the new round."""
    person.study_name = name
    stages.accept(person.study, guidelines=1)
    return person


def asked(card):
    return [slot["question"] for slot in card["slots"]]


def votes(study, question):
    ratings = study.ratings(real_names=True).query("question == @question")
    return {(row.item, row.rater): row.value for row in ratings.itertuples()}


def test_people_are_asked_only_what_is_new_and_their_labels_are_merged(workspace, pilot, team):
    before, relabel = pilot.ratings(), {"A3": "A2"}
    task = with_questions(POLITE, relabel=relabel)
    made = pilot.round("second", task=task, relabel=relabel, keep_ratings=True, reason="Too alike")
    assert (made["items"], made["kept_ratings"], made["to_finish"]) == (6, 36, 12)
    second = workspace.study("second")
    assert (second.status()["labels"], second.opened.settings.notice) == (0, "Simulated.")
    assert Labeller(second.opened, "newcomer").claim()["stage"] == "waiting"
    for person in team:
        assert [asked(card) for card in moved(person).label_all("yes")] == [["polite"]] * 6
        assert person.claim()["stage"] == "finished"
    assert second.status()["labels"] == second.status()["labels_wanted"] == 12
    assert votes(second, "mode") == {
        key: relabel.get(value, value) for key, value in votes(pilot, "mode").items()
    }
    assert len(votes(second, "polite")) == 12
    pd.testing.assert_frame_equal(pilot.ratings(), before)
    for study in (pilot, second):
        (line,) = (c.text for c in list_changes(study.opened, ChangeFilter()) if "Round" in c.text)
        assert "'A3' becomes 'A2'" in line
        assert line.endswith("Reason: Too alike")

    first, later = (row for row in second.rounds()["rounds"] if row["question"] == "mode")
    assert first["alpha"] == pilot.agreement()["questions"]["mode"]["alpha"]
    assert later["alpha"]["value"] == 1
    (foreseen,) = pilot.merges(relabel)["merges"]
    assert later["change"] == foreseen["change"]
    assert later["change"]["value"] == pytest.approx(1 - first["alpha"]["value"])
    assert (foreseen["split_before"], foreseen["split"]) == (2, 0)
    assert pilot.merges(question="mode")["merges"] == [foreseen]


def test_going_back_and_skipping_lose_no_kept_rating(workspace, pilot, team):
    pilot.round("second", task=with_questions(POLITE), keep_ratings=True)
    second, person = workspace.study("second"), moved(team[0])
    assert claiming.earlier_cards(person.study) == []
    one, other, *_ = person.cards()
    person.save(one, "yes")
    person.save(other, skipped=True)
    assert [asked(card) for card in claiming.earlier_cards(person.study)] == [["polite"]] * 2
    person.save(one, "no")
    assert votes(second, "mode") == votes(pilot, "mode")
    assert [*votes(second, "polite").values()] == ["no"]
    assert len(person.cards()) == 4

    skipped = "r" + other["blocks"][0]["text"].split()[-1]
    second.assign([skipped], to="rater-1")
    assert [asked(card) for card in person.label_all("yes")] == [["polite"]] * 5
    assert votes(second, "mode") == votes(pilot, "mode")
    with second.opened.read() as session:
        assert not outdated_tallies(session, second.opened)


def test_a_new_question_that_depends_on_a_kept_answer_goes_to_whom_it_applies(pilot, team):
    task = with_questions(POLITE | {"when": {"question": "mode", "is": ["A2"]}})
    assert pilot.round("second", task=task, keep_ratings=True)["to_finish"] == 2
    assert [len(moved(person).label_all("no")) for person in team] == [2, 0]


def test_an_optional_question_is_asked_in_its_first_round_only(workspace, pilot, team):
    task = with_questions(POLITE | {"required": False})
    pilot.round("second", task=task, keep_ratings=True)
    assert [len(moved(person).label_all("")) for person in team] == [6, 6]
    third = with_questions(POLITE | {"required": False}, POLITE | {"name": "clear"})
    workspace.study("second").round("third", task=third, keep_ratings=True)
    assert asked(moved(team[0], "third").cards()[0]) == ["clear"]


def test_a_label_that_is_gone_is_asked_again_and_a_new_one_is_warned_of(pilot, team):
    keys = load_task("response").model_dump(mode="json")
    keys["questions"][0]["options"][2] = {"value": "B"}
    with pytest.warns(UserWarning, match="mode") as said:
        made = pilot.round("second", task=Task.model_validate(keys), keep_ratings=True)
    assert "Not kept: 2 ratings of 'mode'" in str(said[0].message)
    assert "given without 'B'" in str(said[1].message)
    assert made["to_finish"] == 2
    assert [asked(card) for card in moved(team[1]).cards()] == [["mode"]] * 2
    pilot.round("third", keep_ratings=True, ask_again="harm")
    assert [asked(card) for card in moved(team[0], "third").cards()] == [["harm"]] * 6


def test_imported_ratings_of_some_questions_leave_their_rater_the_rest(workspace):
    rows = [{"id": n, "prompt": f"P{n}", "response": "R", "rater-1": "A1"} for n in range(3)]
    workspace.add(pd.DataFrame(rows), study="s", task="response", human="rater-1", question="mode")
    study = workspace.study("s")
    cards = Labeller(study.opened, "rater-1").label_all(2, 0)
    assert [asked(card) for card in cards] == [["helpfulness", "harm"]] * 3
    assert (study.status()["labels"], len(study.ratings())) == (3, 9)


def test_disputed_and_fresh_items_and_none_that_is_withdrawn(db, workspace, pilot):
    more = [{"id": f"n{n}", "prompt": f"P{n}", "response": "R"} for n in range(5)]
    workspace.add(pd.DataFrame(more), study="study")
    pilot.withdraw(["r1", "n0"])

    def keys(name):
        return set(workspace.study(name).items()["item"])

    pilot.round("same")
    assert keys("same") == {"r0", "r2", "r3", "r4", "r5", "n1", "n2", "n3", "n4"}
    assert workspace.study("same").ratings().empty
    pilot.round("hard", items="disputed")
    assert keys("hard") == {"r0"}
    assert workspace.study("hard").opened.settings.hand_picked
    assert workspace.study("hard").round("fresh", items="fresh", limit=3)["number"] == 3
    assert len(keys("fresh")) == 3
    Labeller(workspace.study("fresh").opened, "rater-1").label_all()
    workspace.study("fresh").round("rest", items="fresh")
    assert keys("rest") == {"n1", "n2", "n3", "n4"} - keys("fresh")


def test_a_sample_a_judge_and_practice_items_come_along(db, workspace):
    rows = [
        {"id": f"r{n}", "prompt": f"P{n}", "response": "R", "llm": f"A{n % 3 + 1}"}
        for n in range(12)
    ]
    workspace.add(pd.DataFrame(rows), study="study", judge="llm", task="response", question="mode")
    pilot = workspace.study("study")
    set_aside(pilot.opened, check=["r0"])
    pilot.sample(4)
    Labeller(pilot.opened, "rater-1").label_all()
    pilot.round("second", relabel={"A1": "A2"}, keep_ratings=True)
    second = workspace.study("second")
    pd.testing.assert_frame_equal(second.dataset().items, pilot.dataset().items)
    assert second.audit()["questions"] == pilot.audit(relabel={"A1": "A2"})["questions"]
    assert list_practice(second.opened)[0].expected["mode", ""] == "A2"


def test_people_come_as_they_stand_and_nobody_gains_a_way_in(db, workspace, pilot, team):
    study = pilot.opened
    lead = Labeller(study, "lead", "researcher")
    guest = redeem(db, invite(lead.study, "guest", "adjudicator"))[0]
    pilot.remove_person("rater-2")
    leaked = Labeller(study, "revoked")
    invite(make_study(db, name="other"), "revoked")
    lead_api(lead).revoke("revoked")
    pilot.configure(wanted=3)
    Participant(study, crowd_link(study), "p1")
    with pytest.warns(UserWarning, match="1 participant and its link stay"):
        made = lead_api(lead).round("second")
    second = workspace.study("second")
    assert second.people()["people"] == [
        person | {"done": 0, "last_active": None, "consent_due": False, "status": status}
        for person, status in zip(
            pilot.people()["people"],
            ("Not started", "Removed", "Not started", "Not started", "No valid link"),
            strict=False,
        )
    ]
    assert list(made["links"]) == ["guest"]
    anew = redeem(db, made["links"]["guest"].partition("=")[2])[0]
    assert roles_by_study(db, actor_for(db, anew)) == {"second": "adjudicator"}
    for token in (guest, leaked.token, team[1].token):
        with pytest.raises(ForbiddenError):
            open_study(db, actor_for(db, token), "second", "annotator")
    second.remove_person("lead")
    assert {row["study"] for row in lead_api(lead).rounds()["rounds"]} == {"study"}


def lead_api(person):
    return annotate.Workspace(person.db, person.study.actor).study(person.study_name)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "study"}, "already a study"),
        ({"relabel": {"A9": "A1"}}, "no label 'A9'"),
        ({"relabel": {"A3": "B"}, "task": "response"}, "no label 'B' for 'A3'"),
        ({"task": "triplet"}, "needs the field"),
        ({"items": "fresh"}, "Every item has been labelled"),
        ({"items": "some"}, "same, disputed or fresh"),
        ({"limit": 2}, "does not apply"),
        ({"ask_again": "tone", "keep_ratings": True}, "no question 'tone'"),
    ],
)
def test_a_round_that_cannot_be_made_leaves_nothing(workspace, pilot, options, cause):
    with pytest.raises(UserError, match=cause):
        pilot.round(**{"name": "second", **options})
    assert workspace.studies() == ["study"]


@pytest.mark.parametrize("name", [n for n in builtin_names() if not load_task(n).pair])
def test_any_two_options_of_a_built_in_task_can_be_merged(name):
    task = load_task(name)
    for question in (each for each in task.questions if len(each.options) > 2):
        first, second = question.options[:2]
        merged = change_task(task, None, {f"{question.name}:{second.value}": first.value}).new
        option = merged.by_name[question.name].options[0]
        assert len(merged.by_name[question.name].options) == len(question.options) - 1
        assert first.description in option.description
        assert second.label in option.label


def test_the_commands(db, cli, workspace, pilot):
    def run(*words):
        return cli(*words, "--db", db.location).out

    said = run("round", "study", "second", "--relabel", "A3=A2", "--dry-run")
    assert "would have 6 items and 2 people" in said
    assert "A3 into A2" in said
    assert workspace.studies() == ["study"]
    assert "keeps 36 ratings" in run(
        "round", "study", "second", "--relabel", "A3=A2", "--keep-ratings"
    )
    assert workspace.study("second").status()["labels"] == 12
    assert "Alpha by round" in run("rounds", "second")
    assert json.loads(run("rounds", "study", "--merges", "--json"))["merges"][0]["split"] == 0
    assert set(pilot.rounds().to_frame()["statistic"]) == {"alpha", "change"}
