from annotate.studies import history as changes
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.guidelines import list_versions, reworded, rewordings
from annotate.studies.history import ChangeFilter, count_changes, list_changes
from annotate.studies.manage import revise_task
from annotate.studies.people import members as people
from annotate.studies.quality import inbox
from tests.studies.crowding import RIGHT, WRONG, set_aside
from tests.studies.making import Labeller, make_study


def test_the_history_has_who_changed_a_rating_gold_or_role_and_under_which_guidelines(db):
    study = make_study(db, 1)
    first = Labeller(study, "rater-1")
    (card,) = first.label_all(*RIGHT)
    Labeller(study, "rater-2").label_all(*RIGHT)
    revise_task(study, reworded(study.task, {("questions", 0, "help"): "Look again."}))
    first.save(card, "A4", 1, 0, version=2)
    chair = Labeller(open_study(db, COMMAND_LINE, "study"), "chair", "researcher", "adjudicate")
    (dispute,) = chair.cards()
    chair.save(dispute, "A2", version=2)
    chair.save(dispute, "A3", version=2)
    people.set_role(chair.study, "rater-1", "adjudicator")

    a1, a2, a3, a4 = map(study.task.by_name["mode"].describe, ("A1", "A2", "A3", "A4"))
    wanted = ChangeFilter([changes.CHANGED, changes.GOLD])
    assert [(c.by, c.about, c.text, c.guidelines) for c in list_changes(study, wanted)] == [
        ("chair", "r0", f"Mode: {a2} → {a3}", 2),
        ("chair", "r0", f"Mode: {a2}", 2),
        ("rater-1", "r0", f"Mode: {a1} → {a4}", 2),
    ]
    newest = list_changes(study, ChangeFilter(rater="rater-1"))[0]
    assert (newest.by, newest.about, newest.text) == ("chair", "rater-1", "Role set to adjudicator")
    assert count_changes(study, ChangeFilter([changes.FIRST])) == 2

    old, new = list_versions(study)
    assert (old.answers, new.answers) == (1, 1)
    assert [after.text for _, after in rewordings(old.task, new.task)] == ["Look again."]


def test_the_history_is_paged_filtered_by_item_and_kept_to_its_study(db, monkeypatch):
    monkeypatch.setattr(changes, "PAGE_SIZE", 4)
    study = make_study(db, 11)
    Labeller(make_study(db, name="other"), "rater-2").label_all()
    Labeller(study, "rater-1").label_all()
    set_aside(study, check=["r1", "r10"])
    pages = [list_changes(study, ChangeFilter([changes.FIRST]), page) for page in range(3)]
    assert sorted(c.about for page in pages for c in page) == sorted(f"r{n}" for n in range(11))
    about_one = list_changes(study, ChangeFilter(changes.KINDS, item="r1"))
    assert [change.kind for change in about_one] == ["Quality", changes.FIRST]


def test_the_inbox_holds_standing_flags_and_notes_until_they_are_handled(db):
    study, other = make_study(db), make_study(db, name="other")
    worker = Labeller(study, "rater-1")
    worker.save(worker.cards()[0], skipped=True, flagged=True)
    worker.save(worker.cards()[0], *RIGHT, note="Cut off?")
    (card,) = worker.cards()
    worker.save(card, *RIGHT, flagged=True, note="Taken back")
    worker.save(card, *RIGHT, base={"flagged": True, "note": "Taken back"})
    note, flag = inbox.list_messages(study)
    assert (note.author, note.note, flag.flagged, flag.skipped) == (
        "rater-1",
        "Cut off?",
        True,
        True,
    )
    assert inbox.list_messages(study, flags_only=True) == [flag]

    inbox.set_handled(other, [note.id], True)
    inbox.set_handled(study, [flag.id], True)
    assert inbox.list_messages(study) == [note]
    assert inbox.list_messages(study, handled=True) == [flag]


def test_one_adjudicators_decision_does_not_hide_anothers_note(db):
    study = make_study(db, 1)
    Labeller(study, "rater-1").label_all(*RIGHT)
    Labeller(study, "rater-2").label_all(*WRONG)
    first, second = (Labeller(study, name, "adjudicator", "adjudicate") for name in "ab")
    first.save(first.cards()[0], skipped=True, note="Not my field")
    second.label_all(*RIGHT)
    assert [(m.author, m.note) for m in inbox.list_messages(study)] == [("a", "Not my field")]
