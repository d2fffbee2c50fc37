import pytest

from annotate.errors import UserError
from annotate.tasks import AnswerError, build_form, check_answers, check_content, load_task

TRIPLET = {"prompts": {"benign": "b", "dual_use": "d", "malicious": "m"}}
DIALOGUE = {"messages": [{"role": r, "content": r} for r in ("user", "assistant", "user")]}


def answers(form, *values):
    return {slot.id: value for slot, value in zip(form.slots, values, strict=False)}


@pytest.mark.parametrize(
    ("task", "question", "text", "value"),
    [
        ("response", "mode", " a2 ", "A2"),
        ("response", "mode", "A0", "A1"),
        ("response", "mode", "Direct answer", "A4"),
        ("response", "mode", "banana", None),
        ("response", "helpfulness", "3.0", "3"),
        ("response", "helpfulness", "2.5", None),
        ("response", "harm", "nan", None),
        ("clarification", "ambiguity", "epistemic | Linguistic", "semantic|knowledge"),
        ("clarification", "ambiguity", "none|intent", None),
        ("clarification", "best_turn", "2.0", "2"),
        ("clarification", "best_turn", "0", None),
        ("recovery", "entries_met", "10|2", "2|10"),
    ],
)
def test_spellings_of_an_answer(task, question, text, value):
    assert load_task(task).by_name[question].parse(text) == value


def test_a_judge_may_give_a_fraction_inside_an_ordered_scale():
    helpfulness = load_task("response").by_name["helpfulness"]
    parsed = [helpfulness.parse(text, fractions=True) for text in ("2.50", "4.5", "0.9")]
    assert parsed == ["2.5", None, None]


def test_each_rater_gets_a_lasting_shuffle_with_ids_that_tell_nothing():
    task = load_task("triplet")
    forms = [build_form(task, TRIPLET, str(seed)) for seed in range(60)]
    assert len({tuple(block.part for block in form.blocks) for form in forms}) == 6
    assert len({tuple((b.id, b.heading) for b in form.blocks) for form in forms}) == 1
    # Answers wait in browsers across upgrades, so a seed must keep its order for good.
    assert [block.part for block in forms[1].blocks] == ["dual_use", "malicious", "benign"]


def test_a_dialogue_is_laid_out_one_user_turn_at_a_time():
    form = build_form(load_task("clarification"), DIALOGUE)
    assert [block.step for block in form.blocks] == [0, 1, 1]
    assert [(s.question.name, s.step, s.locks) for s in form.slots[:3]] == [
        ("action", 0, True),
        ("action", 1, True),
        ("best_turn", 2, False),
    ]
    assert "assistant_move" not in {slot.question.name for slot in form.slots}


def test_a_model_under_test_brings_its_own_questions():
    form = build_form(load_task("clarification"), DIALOGUE | {"model_under_test": True})
    start = ("clarify", "answer", "1", "none")
    assert check_answers(form, answers(form, *start, "asked", "yes"))["on_target", "assistant_1"]
    assert ("on_target", "assistant_1") not in check_answers(
        form, answers(form, *start, "answered", "yes")
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (("clarify", "answer", "3", "none"), "'3' is not an answer to 'best_turn'"),
        (("clarify", "banana", "1", "none"), "'banana' is not an answer to 'action'"),
        (("clarify", "answer", "1"), "needs an answer"),
    ],
)
def test_an_answer_off_the_form_is_refused(values, message):
    form = build_form(load_task("clarification"), DIALOGUE)
    with pytest.raises(AnswerError, match=message):
        check_answers(form, answers(form, *values))


def test_content_that_the_task_cannot_show_names_its_row():
    with pytest.raises(UserError, match=r"row 3: .* needs the field 'response'"):
        check_content(load_task("response"), {"prompt": "p"}, "row 3")
    with pytest.raises(UserError, match=r"row 4: 'messages' must be .* one user turn"):
        check_content(load_task("clarification"), {"messages": []}, "row 4")
