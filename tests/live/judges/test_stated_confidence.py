"""A prompted judge states how sure it is, and that is the probability of its own answer."""

import pytest

from annotate.errors import UserError
from tests.live.judges.making import answers, judge_file, numbers_in, study_with_gold
from tests.studies.making import make_study

ANSWER = {"rationale": "Fine.", "q0": "A1", "q1": "2", "q2": "0"}
STATED = [0.1, 0.1, "85%", 0, 1, 85, -0.1, "high", None, True]


def confidence(study, question="mode"):
    said = study.ratings()[["item", "question", "rater", "value"]]
    own = said.merge(study.probabilities()).query("question == @question")
    return dict(zip(own["item"], own["probability"], strict=True))


def test_it_is_kept_as_stated_and_a_bad_one_leaves_the_answer_valid(workspace, serve):
    make_study(workspace.db, len(STATED))
    server = serve(lambda r: ANSWER | {"q0_confidence": STATED[numbers_in(r)[0]]})
    study = workspace.study("study")
    run = study.judge(server.model(), confidence=True)
    assert '"q0_confidence": the probability' in server.requests[0].text
    assert answers(run) == ["A1"] * len(STATED)
    assert confidence(study) == {"r0": 0.1, "r1": 0.1, "r2": 0.85, "r3": 0, "r4": 1}
    assert confidence(study, "harm") == {}
    totals = study.probabilities().groupby("item")["probability"].sum()
    assert totals.tolist() == pytest.approx([1] * 5)


def test_asking_for_it_makes_another_judge_whose_file_says_so(workspace, serve):
    make_study(workspace.db, 1)
    server, study = serve(lambda request: ANSWER), workspace.study("study")
    plain = study.judge(server.model())
    assert "_confidence" not in str(server.requests[0].body)
    asked = study.judge(server.model(), confidence=True)
    assert asked.name != plain.name
    assert "confidence: true" in asked.save("sure.yaml")
    assert study.judge(file="sure.yaml", confidence=False).name == asked.name
    assert study.judge(server.model(), confidence=False).name == plain.name
    assert len(server.requests) == 2


def test_a_template_finds_it_by_a_pattern(workspace, serve):
    make_study(workspace.db, 4)
    replies = ["Sure: 0.3.", "Sure: **90%**", "Sure: 0.3\nSure: 0.4", "Sure: 9/10"]
    server = serve(lambda request: f"Mode: A1\n{replies[numbers_in(request)[0]]}")
    study, answer = workspace.study("study"), {"question": "mode", "pattern": r"Mode: (\w+)"}
    with pytest.raises(UserError, match="nothing is added to a template"):
        study.judge(file=judge_file(server, answer=answer), confidence=True)
    run = study.judge(file=judge_file(server, answer=answer | {"confidence": r"Sure: (\S+)"}))
    assert answers(run) == ["A1"] * 4
    assert confidence(study) == {"r0": 0.3, "r1": 0.9}


def test_repeats_take_the_mean_and_are_calibrated(workspace, serve):
    study, stated = study_with_gold(workspace, 2), iter([0.5, 1] * 2)
    server = serve(lambda request: ANSWER | {"q0_confidence": next(stated)})
    run = study.judge(server.model(temperature=1), confidence=True, repeats=2)
    assert confidence(study) == {"r0": 0.75, "r1": 0.75}
    (only,) = study.audit()["questions"]["mode"]["judges"][run.name]["calibration"]["bins"]
    assert (only["score"], only["rate"]["value"]) == (0.75, 0.5)


def test_a_run_can_be_limited_to_named_items(workspace, serve):
    make_study(workspace.db, 3)
    run = workspace.study("study").judge(serve(lambda request: ANSWER).model(), start=False)
    run.job = run.job.model_copy(update={"only": ("r1",)})
    assert set(run.go().to_frame()["item"]) == {"r1"}


def test_a_judge_that_was_run_keeps_its_probabilities_through_an_export(workspace, serve):
    study = study_with_gold(workspace, 4)
    server = serve(
        lambda request: ANSWER | {"q1": "1", "q0_confidence": numbers_in(request)[0] / 3}
    )
    name = study.judge(server.model(), confidence=True).name
    study.export(out="out.csv", what="ratings", with_text=True)
    workspace.add("out.csv", "again")
    again = workspace.study("again")
    first, second = (sorted(each.probabilities().to_numpy().tolist()) for each in (study, again))
    assert (len(first), first) == (13, second)
    assert again.dataset().has_probabilities(name)
