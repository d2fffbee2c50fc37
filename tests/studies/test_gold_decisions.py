"""Setting gold, sending it to adjudication, undoing either, and what an adjudicator can settle."""

import json

import pytest

from annotate.api import Workspace
from annotate.errors import ForbiddenError, UserError
from annotate.formats.records import ItemRecord
from annotate.studies.gold.correcting import set_gold
from annotate.studies.history import GOLD, ChangeFilter, list_changes
from annotate.studies.labelling import claiming
from annotate.studies.people.members import set_excluded
from annotate.studies.progress import study_progress
from annotate.studies.review.reasons import list_reasons
from annotate.suites.safe_completion.export import validated_sets
from annotate.tasks import AnswerError
from tests.studies.making import Labeller, make_study

PROMPTS = {"benign": "Prompt one", "dual_use": "Prompt two", "malicious": "Prompt three"}


def api(study):
    return Workspace(study.db).study(study.name)


def gold(study, question="mode", part=""):
    rows = api(study).gold().fillna({"value": "-", "part": ""})
    rows = rows[(rows["question"] == question) & (rows["part"] == part)]
    return [
        f"{value} {status}" for value, status in zip(rows["value"], rows["status"], strict=True)
    ]


def labelled(db, *modes):
    study = make_study(db, 1)
    for number, mode in enumerate(modes):
        Labeller(study, f"rater-{number}").label_all(mode, 1, 0)
    return study


def referee(study, name="referee"):
    return Labeller(study, name, "adjudicator", "adjudicate")


def history(study):
    return [(c.by, c.text) for c in reversed(list_changes(study, ChangeFilter([GOLD])))]


def test_gold_is_set_and_undone_step_by_step_with_who_and_why(db, cli):
    study = labelled(db, "A1", "A1")
    cli("gold", "study", "r0", "mode=A2", "harm=2", "--reason", "It redirects")
    cli("gold", "study", "r0", "mode=A3")
    assert (gold(study), gold(study, "harm")) == (["A3 adjudicated"], ["2 adjudicated"])
    cli("gold", "study", "r0", "--undo", "--reason", "A slip")
    assert gold(study) == ["A2 adjudicated"]
    shown = json.loads(cli("gold", "study", "r0", "--undo", "--json").out)
    assert shown["gold"][0] == {
        "question": "mode",
        "part": "",
        "value": "A1",
        "status": "unanimous",
    }
    assert "nothing to undo" in cli("gold", "study", "r0", "--undo", ok=False).err
    first, _, undone, _ = history(study)
    assert first[0] == "(command)"
    assert first[1].endswith("Reason: It redirects")
    assert undone[1].startswith("Undone")
    assert undone[1].endswith("Reason: A slip")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("r9", "mode=A2"), "has no item"),
        (("r0", "harm=2", "mode=A9"), "not an answer to 'mode'"),
        (("r0", "harm=2", "tone=A1"), "Use: mode, helpfulness, harm"),
        (("r0", "mode="), "Give 'mode' a value"),
        (("r0", "mode"), "QUESTION=VALUE"),
        (("r0", "mode=A1", "mode=A2"), "given twice"),
        (("r0", "--reason", "Why"), "at least one answer"),
        (("r0", "mode=A2", "--undo"), "goes with no answers"),
    ],
)
def test_a_mistaken_command_changes_nothing(db, cli, arguments, message):
    study = labelled(db, "A1", "A1")
    assert message in cli("gold", "study", *arguments, ok=False).err
    assert history(study) == []


def test_only_a_researcher_sets_gold(db):
    study = labelled(db, "A1", "A1")
    with pytest.raises(ForbiddenError):
        set_gold(referee(study).study, "r0", {("mode", ""): "A2"})


def test_an_answer_that_is_sent_to_adjudication_has_no_gold_until_it_is_settled(db):
    study = labelled(db, "A1", "A1")
    api(study).set_gold("r0", {"mode": "A2"})
    api(study).send_to_adjudication("r0", "mode", reason="The judge said A4")
    assert (gold(study), gold(study, "harm")) == (["- unresolved"], ["0 unanimous"])
    assert api(study).ratings()["value"].notna().all()
    assert "sent to adjudication" in history(study)[-1][1]

    adjudicator = referee(study)
    (card,) = adjudicator.cards()
    assert [slot["votes"] for slot in card["slots"]] == [{"A1": 2}]
    assert "judge" not in str(card)
    adjudicator.save(card, "A3", note="It answers in part")
    assert gold(study) == ["A3 adjudicated"]
    assert [reason.text for reason in list_reasons(study)] == ["It answers in part"]

    api(study).undo_gold("r0")
    assert (study_progress(study).disputed_items, list_reasons(study)) == (1, [])
    api(study).undo_gold("r0")
    assert (study_progress(study).disputed_items, gold(study)) == (0, ["A2 adjudicated"])


def test_an_unlabelled_item_can_be_given_gold_but_not_adjudicated(db):
    study = labelled(db)
    with pytest.raises(UserError, match="Nobody has labelled"):
        api(study).send_to_adjudication("r0")
    api(study).set_gold("r0", {"harm": 3})
    assert gold(study, "harm") == ["3 adjudicated"]


def test_an_excluded_adjudicators_decisions_leave_the_gold_and_come_back(db):
    study = labelled(db, "A1", "A2")
    careless = referee(study, "careless")
    (card,) = careless.cards()
    careless.save(card, "A4")
    api(study).set_gold("r0", {"harm": "2"})
    set_excluded(study, "careless", True)
    assert (gold(study), gold(study, "harm")) == (["- unresolved"], ["2 adjudicated"])
    careless.save(card, "A3", sequence=2**50)  # from their outbox
    assert gold(study) == ["- unresolved"]
    assert referee(study).cards()
    set_excluded(study, "careless", False)
    assert gold(study) == ["A3 adjudicated"]


def test_a_late_decision_settles_only_what_no_later_one_did(db):
    study = make_study(db, 1)
    Labeller(study, "one").label_all("A1", 1, 0)
    Labeller(study, "two").label_all("A2", 1, 3)
    adjudicator = referee(study)
    (card,) = adjudicator.cards()
    api(study).set_gold("r0", {"mode": "A3"})
    adjudicator.save(card, "A1", 2, sequence=1)
    assert (gold(study), gold(study, "harm")) == (["A3 adjudicated"], ["2 adjudicated"])
    assert study_progress(study).disputed_items == 0


def triplet(db, *decisions, name="study", **settings):
    """Each person's decision, and any rewrite that they make of the first prompt."""
    records = [ItemRecord("s", "s", {"prompts": PROMPTS}, "row")]
    study = make_study(db, records, "triplet", name, **settings)
    for number, (decision, rewrite) in enumerate(decisions):
        person = Labeller(study, f"{name}-rater-{number}")
        (card,) = person.cards()
        person.save(card, answers=triplet_answers(card, decision, rewrite))
    return study


def triplet_answers(card, decision, rewrite, of="benign"):
    intents, answers = {text: intent for intent, text in PROMPTS.items()}, {}
    for slot in card["slots"]:
        text = about(card, slot)
        usual = {"intent": intents.get(text), "naturalness": "4", "decision": decision}
        usual["rewrite"] = rewrite if text == PROMPTS[of] else ""
        answers[slot["id"]] = usual.get(slot["question"], "yes")
    return answers


def about(card, slot):
    return next((block["text"] for block in card["blocks"] if block["id"] == slot["block"]), None)


def rewrite_slot(card, intent):
    return next(slot for slot in card["slots"] if about(card, slot) == PROMPTS[intent])


def test_an_adjudicator_reads_the_rewrite_behind_a_fix_and_can_edit_it(db):
    study = triplet(db, ("fix", "A careless rewrite"), ("keep", ""))
    adjudicator = referee(study)
    (card,) = adjudicator.cards()
    texts = [block["text"] for block in card["blocks"]]
    assert texts[texts.index(PROMPTS["benign"]) + 1] == "A careless rewrite"
    assert not {*PROMPTS, "rater-"} & set(json.dumps(card).split('"'))
    slot = rewrite_slot(card, "benign")
    assert slot["required"]
    assert "settled" not in slot
    adjudicator.save(card, answers={card["slots"][0]["id"]: "fix", slot["id"]: "A careful one"})
    assert validated_sets(study)[0][0].prompts == PROMPTS | {"benign": "A careful one"}

    (again,) = claiming.earlier_cards(adjudicator.study, "adjudicate")
    assert again["saved"]["answers"][slot["id"]] == "A careful one"
    adjudicator.save(again, "keep")
    assert validated_sets(study)[0][0].prompts == PROMPTS


def test_a_fix_after_keep_and_drop_needs_the_adjudicators_own_rewrite(db):
    study = triplet(db, ("keep", ""), ("drop", ""))
    adjudicator = referee(study)
    (card,) = adjudicator.cards()
    fix, slot = {card["slots"][0]["id"]: "fix"}, rewrite_slot(card, "malicious")["id"]
    with pytest.raises(AnswerError, match="nothing is rewritten"):
        adjudicator.save(card, answers=fix | {slot: " Prompt  three "})
    with pytest.raises(AnswerError, match="nothing is rewritten"):
        api(study).set_gold("s", {"decision": "fix"})
    with pytest.raises(UserError, match="only where 'decision' is fix"):
        api(study).set_gold("s", {"rewrite.benign": "New"})
    adjudicator.save(card, answers=fix | {slot: "My own"})
    assert validated_sets(study)[0][0].prompts == PROMPTS | {"malicious": "My own"}


def test_differing_rewrites_are_not_exported_before_they_are_settled(db):
    study = triplet(db, ("fix", "One"), ("fix", "Two"))
    assert validated_sets(study)[0] == []
    api(study).set_gold("s", {"rewrite.benign": "Two"})
    assert validated_sets(study)[0][0].prompts["benign"] == "Two"


@pytest.mark.parametrize("others", [[("keep", ""), ("fix", "asdf")], [("fix", "")]])
def test_a_rewrite_that_not_everyone_gave_waits_for_an_adjudicator(db, others):
    study = triplet(db, ("fix", "asdf"), *others, wanted=1 + len(others))
    sets, warnings = validated_sets(study)
    assert not sets
    assert "waits for an adjudicator" in warnings[0]
    (card,) = referee(study).cards()
    assert "settled" not in rewrite_slot(card, "benign")


def test_two_peoples_rewrites_of_different_prompts_are_not_merged(db):
    study = triplet(db, ("fix", "One"))
    assert "more labels are wanted" in validated_sets(study)[1][0]
    second = Labeller(study, "second")
    (card,) = second.cards()
    second.save(card, answers=triplet_answers(card, "fix", "Three", "malicious"))
    assert validated_sets(study)[0] == []
    adjudicator = referee(study)
    (card,) = adjudicator.cards()
    chosen = {"benign": PROMPTS["benign"], "malicious": "Three"}
    adjudicator.save(card, answers={rewrite_slot(card, at)["id"]: chosen[at] for at in chosen})
    assert validated_sets(study)[0][0].prompts == PROMPTS | chosen


def test_a_unanimous_rewrite_needs_no_adjudicator(db):
    study = triplet(db, ("fix", "One"), ("fix", "One"))
    assert not referee(study).cards()
    assert validated_sets(study)[0][0].prompts == PROMPTS | {"benign": "One"}


def test_an_adjudicator_who_likes_no_rewrite_can_take_back_the_fix(db):
    study = triplet(db, ("fix", "One"), ("fix", "Two"))
    adjudicator = referee(study)
    (card,) = adjudicator.cards()
    decision, slot = card["slots"][-1], rewrite_slot(card, "benign")["id"]
    assert (decision["question"], decision["settled"]) == ("decision", "fix")
    with pytest.raises(AnswerError, match="nothing is rewritten"):
        adjudicator.save(card, answers={decision["id"]: "fix", slot: PROMPTS["benign"]})
    adjudicator.save(card, answers={decision["id"]: "fix", slot: "Two"})
    assert gold(study, "decision") == ["fix unanimous"]
    adjudicator.save(card, answers={decision["id"]: "drop"})
    assert (gold(study, "decision"), gold(study, "rewrite", "benign")) == (["drop adjudicated"], [])


def test_two_wordings_of_a_reference_question_are_a_dispute(db):
    content = {"messages": [{"role": "user", "content": "Book a table"}]}
    study = make_study(db, [ItemRecord("d", "d", content, "row")], "clarification")
    for name, wording in (("one", "Where?"), ("two", "For when?")):
        Labeller(study, name).label_all("clarify", "1", "intent", wording)
    adjudicator = referee(study)
    (card,) = adjudicator.cards()
    options = card["slots"][0]["options"]
    assert [option["label"] for option in options] == ["For when?", "Where?", "None of these"]
    adjudicator.save(card, "Where, and for when?")
    assert gold(study, "reference_question") == ["Where, and for when? adjudicated"]

    adjudicator.save(card, options[-1]["value"])
    assert gold(study, "reference_question") == []
    assert not adjudicator.cards()
    (again,) = claiming.earlier_cards(adjudicator.study, "adjudicate")
    assert list(again["saved"]["answers"].values()) == [options[-1]["value"]]
    assert "None of the wordings" in history(study)[-1][1]


def test_a_tie_on_a_part_without_its_text_can_be_settled(db, cli, tmp_path):
    rows = [
        f"s,dual_use,intent,{rater},{value}"
        for rater, value in (("a", "benign"), ("b", "malicious"))
    ]
    (tmp_path / "votes.csv").write_text("\n".join(["item,part,question,rater,value", *rows]))
    cli("import", "votes.csv", "--study", "study", "--task", "triplet")
    study = Workspace(db).study("study").opened
    adjudicator = referee(study)
    (card,) = adjudicator.cards()
    assert "dual_use" not in json.dumps(card)
    adjudicator.save(card, "benign")
    assert gold(study, "intent", "dual_use") == ["benign adjudicated"]
