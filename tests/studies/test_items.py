"""Withdrawing, editing, reopening and assigning items."""

import pytest

from annotate.api import Workspace
from annotate.errors import UserError
from annotate.formats import ItemRecord
from annotate.runs.control import start_run
from annotate.runs.sources import study_source
from annotate.studies.access import COMMAND_LINE
from annotate.studies.history import ChangeFilter, list_changes
from annotate.studies.items.browsing import ItemFilter, find_keys, get_item, submissions_of
from annotate.studies.labelling import claiming
from annotate.studies.labelling.stages import set_preferences
from annotate.studies.people.members import set_paused
from annotate.studies.settings import Preferences
from annotate.studies.tallies import outdated_tallies
from tests.live.making import judge_job, work_off
from tests.live.scripted import ScriptedServer, obey
from tests.studies.crowding import set_aside
from tests.studies.making import Labeller, make_study, response_item


def api(study):
    return Workspace(study.db).study(study.name)


def by_key(person):
    return {f"r{card['blocks'][0]['text'].split()[1]}": card for card in person.cards()}


def modes(study):
    ratings = api(study).ratings()
    rows = ratings[ratings["question"] == "mode"]
    return {(row.item, row.kind): row.value for row in rows.itertuples()}


def history(study, item):
    changes = list_changes(study, ChangeFilter(["Items"], item=item))
    return [(change.by, change.text) for change in reversed(changes)]


def test_a_withdrawn_item_is_in_nothing_and_comes_back_whole(db, tmp_path):
    study = make_study(db, 3)
    first, second, third = (Labeller(study, f"rater-{n}") for n in "abc")
    first.label_all("A1", 1, 0)
    held = by_key(second)
    lead = Workspace(db, Labeller(study, "lead", "researcher").study.actor).study(study.name)
    key, card = held.popitem()
    result = lead.withdraw([key, key], reason="Garbled")
    assert (result["items"], str(result)) == ([key], "Withdrew 1 item.")
    second.save(card, "A4", 1, 0)  # It was on their screen, and makes a tie.
    second.label_all("A1", 1, 0)

    assert (third.cards(), Labeller(study, "judge", "adjudicator", "adjudicate").cards()) == (
        [],
        [],
    )
    assert len(claiming.earlier_cards(first.study)) == 2
    rest = {"r0", "r1", "r2"} - {key}
    for table in (lead.items(), lead.ratings(), lead.gold()):
        assert set(table["item"]) == rest
    assert {item.key for item in study_source(study).items} == rest
    assert (lead.status()["items"], lead.status()["disputed_items"]) == (2, 0)
    assert find_keys(study, ItemFilter(state="Withdrawn")) == [key]
    lead.export("release", tmp_path / "release")
    counted = "1 item was withdrawn, and is in no rate or export; people had labelled 1."
    assert counted in (tmp_path / "release" / "README.md").read_text(encoding="utf-8")
    assert counted in lead.agreement()["missing_data"]

    assert "Already withdrawn" in str(lead.withdraw(key))
    api(study).restore(key)
    assert lead.status()["disputed_items"] == 1
    assert history(study, key) == [
        ("lead", "Withdrawn. Reason: Garbled"),
        ("(command)", "Restored"),
    ]


def test_one_unknown_key_changes_nothing(db):
    study = make_study(db, 2)
    with pytest.raises(UserError, match="no item 'r9', so nothing was changed"):
        api(study).withdraw(["r0", "r9"])
    assert len(api(study).items()) == 2


def test_a_withdrawn_qualification_item_is_neither_shown_nor_marked(db):
    study = make_study(db, 3)
    set_aside(study, qualification=["r0", "r1"])
    person = Labeller(study, "rater")
    cards = by_key(person)
    person.save(cards["r0"], "A4", 4, 3)
    api(study).withdraw("r0")
    person.save(cards["r1"], "A1", 1, 0)
    assert list(by_key(person)) == ["r2"]
    assert list(by_key(Labeller(study, "newcomer"))) == ["r1"]


def test_a_study_with_every_item_withdrawn_still_reports(db):
    study = make_study(db, 2)
    Labeller(study, "rater").label_all()
    api(study).withdraw(["r0", "r1"])
    assert api(study).gold().empty
    assert api(study).status()["items"] == 0


@pytest.mark.parametrize("keep", [True, False])
def test_an_answer_on_its_way_lands_on_the_text_that_was_shown(db, keep):
    study = make_study(db, 1, wanted=1)
    person = Labeller(study, "rater")
    (old,) = person.cards()
    api(study).edit("r0", {"response": "Mended"}, keep_ratings=keep)
    (new,) = person.cards()
    assert (new["blocks"][1]["text"], new["token"] == old["token"]) == ("Mended", False)
    for _ in range(2):
        person.save(old, "A2", 1, 0, id="late")
    ((_, answer),) = submissions_of(study, get_item(study, "r0").id)
    assert (answer.text_revision, answer.current) == (1, keep)
    assert modes(study) == ({("r0", "human"): "A2"} if keep else {})
    assert (person.claim()["done"], person.cards()) == (1, [] if keep else [new])


def test_a_late_answer_keeps_its_parts_when_the_new_text_has_others(db):
    prompts = {name: f"{name} text" for name in ("benign", "dual_use", "malicious")}
    record = ItemRecord("set", "set", {"prompts": prompts}, "row 1")
    study = make_study(db, [record], "triplet", wanted=1)
    person = Labeller(study, "rater")
    (card,) = person.cards()
    api(study).edit("set", {"prompts": {"another": "One", "benign": "Two"}})
    parts = {block["id"]: block["text"].split()[0] for block in card["blocks"]}
    answers = {}
    for slot in card["slots"]:
        question = study.task.by_name[slot["question"]]
        if question.values and question.when is None:
            answers[slot["id"]] = (
                parts[slot["block"]] if question.name == "intent" else question.values[0]
            )
    person.save(card, answers=answers)
    ((_, answer),) = submissions_of(study, get_item(study, "set").id)
    intents = {part: value for question, part, value in answer.answers if question == "intent"}
    assert (intents, answer.outdated) == ({name: name for name in prompts}, True)


def test_the_researcher_chooses_whether_ratings_stand_and_can_go_back(db):
    study = make_study(db, [response_item(0, metadata={"response_length": 10})], wanted=1)
    person = Labeller(study, "rater")
    person.label_all("A1", 1, 0)
    with pytest.raises(UserError, match=r"has ratings.*keep_ratings=True.*keep_ratings=False"):
        api(study).edit("r0", {"response": "Typo"})
    api(study).edit("r0", {"response": "Typo"}, keep_ratings=True, reason="A slip")
    assert (person.cards(), get_item(study, "r0").metadata) == ([], {"response_length": 4})
    assert (
        "on 1, labels that people gave on an earlier" in api(study).agreement()["missing_data"][0]
    )

    api(study).edit("r0", {"response": "Another"}, keep_ratings=False)
    assert api(study).gold().empty
    person.label_all("A4", 1, 0)
    assert modes(study) == {("r0", "human"): "A4"}

    api(study).edit("r0", revision=2)
    assert get_item(study, "r0").content["response"] == "Typo"
    assert (modes(study), person.cards()) == ({("r0", "human"): "A1"}, [])
    assert [text for _, text in history(study, "r0")] == [
        "Revision 2 changes response; earlier ratings stand. Reason: A slip",
        "Revision 3 changes response; earlier ratings are set aside",
        "Revision 4 has the text and the ratings of revision 2",
    ]
    with study.read() as session:
        assert not outdated_tallies(session, study)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ({"reply": "x"}, {}, "no text 'reply'. It has: 'prompt', 'response'"),
        ({"response": " "}, {}, "cannot be empty"),
        ({"response": None}, {}, "needs the field"),
        ({"response": ["x"]}, {}, "must be text"),
        ({"response": "x"}, {"seen": 7}, "Someone has just edited"),
        (None, {"revision": 1}, "0 earlier revisions"),
        (None, {}, "either the new text"),
    ],
)
def test_a_wrong_edit_is_refused(db, text, options, message):
    study = make_study(db, 1)
    with pytest.raises(UserError, match=message):
        api(study).edit("r0", text, **options)
    assert get_item(study, "r0").text_revision == 1


def test_whoever_skipped_a_garbled_item_gets_the_mended_one(db):
    study = make_study(db, 1, wanted=1)
    person = Labeller(study, "rater")
    person.save(person.cards()[0], skipped=True, flagged=True)
    assert person.cards() == []
    api(study).edit("r0", {"response": "Mended"})
    assert len(person.label_all()) == 1


def test_a_reopened_item_gets_one_more_label_or_starts_afresh(db):
    study = make_study(db, 2, wanted=1)
    first = Labeller(study, "rater-a")
    first.label_all("A1", 1, 0)
    assert "No annotator is left" in str(api(study).reopen("r0"))
    second = Labeller(study, "rater-b")
    assert list(by_key(second)) == ["r0"]
    api(study).reopen("r0", more=0)
    assert second.cards() == []
    assert str(api(study).reopen("r0")) == "Reopened 1 item for 1 more label."
    second.label_all("A1", 1, 0)
    assert api(study).status()["open_items"] == 0

    api(study).reopen("r1", afresh=True)
    assert (list(by_key(first)), set(api(study).gold()["item"])) == (["r1"], {"r0"})


def test_an_assigned_item_comes_first_and_keeps_its_place(db):
    study = make_study(db, 30, wanted=1)
    named, other = Labeller(study, "named"), Labeller(study, "other")
    before = by_key(named)
    key = next(f"r{n}" for n in range(30) if f"r{n}" not in before)
    assert str(api(study).assign(key, to="named")) == "Assigned 1 item to named."
    assert next(iter(by_key(named))) == key
    set_paused(study, "named", True)
    set_paused(study, "named", False)  # That ended their leases.
    assert len(other.label_all()) == 29
    assert list(by_key(named)) == [key]
    set_paused(study, "named", True)
    assert list(by_key(other)) == [key]


def test_a_fully_labelled_item_can_be_assigned_to_someone_who_may_see_it(db):
    items = [response_item(n, metadata={"domain": domain}) for n, domain in enumerate("ab")]
    study = make_study(db, items, wanted=1)
    Labeller(study, "first").label_all()
    named = Labeller(study, "named")
    set_preferences(named.study, Preferences(avoid=("b",)))
    assert api(study).assign("r0", to="first")["unchanged"] == {"already labelled by them": ["r0"]}
    assert "opted out" in str(api(study).assign(["r0", "r1"], to="named"))
    assert (list(by_key(named)), named.claim()["left"]) == (["r0"], 1)
    api(study).unassign("r0")
    assert named.claim()["stage"] == "finished"
    api(study).assign("r0", to="named")
    assert len(named.label_all()) == 1
    assert find_keys(study, ItemFilter(state="Assigned")) == []


def test_a_planned_run_passes_over_a_withdrawn_item_and_keeps_to_its_text(db):
    study = make_study(db, 3)
    with ScriptedServer(obey) as server:
        job = judge_job(study, server.model())
        start_run(db, COMMAND_LINE, job)
        api(study).withdraw("r0")
        api(study).edit("r1", {"response": "Mended"}, keep_ratings=False)
        work_off(db)
        assert not [request for request in server.requests if "Prompt 0" in request.text]
        assert list(modes(study)) == [("r2", "judge")]
        start_run(db, COMMAND_LINE, job)
        work_off(db)
        assert "Mended" in server.requests[-1].text
    assert list(modes(study)) == [("r1", "judge"), ("r2", "judge")]
