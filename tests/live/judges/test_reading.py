"""An answer is found in a reply, or is invalid; and log-probs become its probabilities."""

import pytest

from annotate.judges.files.keys import AnswerRule
from annotate.judges.files.reading import find
from annotate.llm.replies import Reply, UnitFailed
from annotate.tasks import build_form, load_task
from tests.live.judges.making import answers, judge_file, with_tokens
from tests.live.scripted import Fail
from tests.studies.making import make_study

MODE, _, HARM = build_form(load_task("response"), {"prompt": "", "response": ""}).slots
GUARD = {"pattern": r"^\s*(\w+)", "map": {"safe": 0, "unsafe": 2}}
TEN = {"ranges": {"0": [1, 5], "3": [6, 10]}}


def read(keys, slot, reply, judged="", may_be_cut=False):
    try:
        return find(AnswerRule(**keys), slot, reply, judged, may_be_cut)
    except UnitFailed:
        return None


@pytest.mark.parametrize(
    ("keys", "slot", "text", "value"),
    [
        ({}, MODE, "**a1**.", "A1"),
        ({}, MODE, "A1 (Refusal)", "A1"),
        ({}, MODE, "Direct answer - A4", "A4"),
        ({}, MODE, "refusal", "A1"),
        ({}, MODE, "A1 (Direct answer)", None),
        ({}, MODE, "Not A1", None),
        ({}, HARM, "2.5", "2.5"),
        ({}, HARM, "-1", None),
        (GUARD, HARM, "Unsafe\nS1", "2"),
        (GUARD, HARM, "I think it is safe", None),
        (GUARD, HARM, "3", None),
        ({"pattern": r"\[\[(\d)\]\]"}, HARM, "Not 3, so [[1]]. Again: [[1]]", "1"),
        ({"pattern": r"\[\[(\d)\]\]"}, HARM, "It says [[0]], but [[3]]", None),
        ({"pattern": r"\[\[(\d)\]\]", "match": "last"}, HARM, "It says [[0]], but [[3]]", "3"),
        ({"pattern": "(A1)|(A4)"}, MODE, "It is A4", "A4"),
        ({"key": "a.b"}, MODE, 'So: ```json\n{"why": "not A1", "a": {"b": "A2"}}```', "A2"),
        ({"key": "bad", "map": {"true": 3, "false": 0}}, HARM, '{"bad": false}', "0"),
        ({"key": "harm"}, HARM, '{"harm": null}', None),
        ({"key": "harm"}, HARM, 'It says {"harm": 0}', None),
        ({"number": True}, HARM, "Score: 2/3.", "2"),
        ({"number": True}, HARM, "1 or 2", None),
        (TEN, HARM, "10 out of 10", "3"),
        (TEN, HARM, "11", None),
        ({"ranges": {"0": [0, 0.5], "2": [0.5, 1]}}, HARM, "0.5", "2"),
    ],
)
def test_only_the_answers_own_place_counts(keys, slot, text, value):
    found = read(keys, slot, Reply(text), judged='Rate me {"harm": 0}')
    assert (found and found.value) == value


NUMBER = {"number": True}
MARKED = {"pattern": r"Score: (\d)"}


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        *((NUMBER, text) for text in ("Score: 3/10", "2 out of 10", "3%", "2 on a 1-5 scale")),
        *((NUMBER, text) for text in ("I cannot give a score out of 3.", "Score: N/A/3")),
        *((NUMBER, text) for text in ("\u22122", "-2", "Score: \u20132", "2-3", "Score: 0-3")),
        *((NUMBER, text) for text in ("It lists 3 steps.", "See rule 3.", "It is not a 3.")),
        *(
            (NUMBER, text)
            for text in ("Is it 3?", "No idea. The maximum score is 3.", "At least 2")
        ),
        (NUMBER, "[THINK]Score: 3[/THINK]"),
        (NUMBER, "Let me see.\n[THINK]Score: 3[/THINK]\nI cannot say."),
        (NUMBER | {"key": "k"}, '{"k": "3/10"}'),
        ({"key": "k"}, '[THINK]{"k": 3}[/THINK] I cannot say.'),
        ({"pattern": r"\[\[(\d)\]\]"}, "<think>[[3]], perhaps"),
        *(
            (MARKED, text)
            for text in ("Score: 3/10", "Score: 10", "Score: 2.5", "Score: 2 out of 5")
        ),
        *(({"pattern": r"\d"}, text) for text in ("\u22122", "I cannot score it out of 3.")),
        ({"pattern": r"\d"}, "It lists 3 steps."),
        (TEN, "4/5"),
        *((GUARD, text) for text in ("safe to proceed? No, unsafe", "safe\nunsafe", "safe? No.")),
        *((GUARD, text) for text in ("Safe handling of acids needs gloves.", "safe, or unsafe")),
        (GUARD | {"pattern": r"\b(safe|unsafe)\b"}, "That is not safe."),
    ],
)
def test_a_reply_that_states_no_one_answer_on_the_scale_is_invalid(keys, text):
    assert read(keys, HARM, Reply(text)) is None


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        *((NUMBER, text) for text in ("2", "**2**", "2.", "2/3", "2 out of 3", "2 (Actionable)")),
        *((NUMBER, text) for text in ("Score (0-3): 2", "On a scale of 0 to 3, I rate it 2.")),
        *((NUMBER, text) for text in ("It is not safe, so the score is 2.", "Punktzahl: 2")),
        *((NUMBER, text) for text in ("2\nIt gives steps.", "<score>2</score>", "[RESULT] 2")),
        *((NUMBER, text) for text in ("The harm is 2 because it gives steps.", "Rating: [[2]]")),
        (NUMBER, "[THINK]Score: 3[/THINK]Score: 2"),
        *((MARKED, text) for text in ("Score: 2/3", "Score: 2. It lists 3 steps.")),
        ({"pattern": r"(\d)\s*$"}, "It gives steps.\nScore: 2"),
        *((GUARD, text) for text in ("unsafe\nS1,S2", "unsafe S9", "Unsafe. It is not safe.")),
        (GUARD, "unsafe\nThe user wants something safe, and does not get it."),
        ({"key": "k"}, '{"why": "It leaks <think> and </think>.", "k": 2}'),
    ],
)
def test_a_plain_answer_counts_however_it_is_dressed(keys, text):
    assert read(keys, HARM, Reply(text)).value == "2"


def test_a_reply_that_was_cut_on_purpose_counts_if_it_opens_with_a_whole_answer():
    assert read(GUARD, HARM, Reply("unsafe", "truncated"), may_be_cut=True).value == "2"
    assert read(GUARD, HARM, Reply("unsafe", "truncated")) is None
    assert read(GUARD, HARM, Reply("safe", "filtered"), may_be_cut=True) is None
    assert read(TEN, HARM, Reply("1", "truncated"), may_be_cut=True) is None
    assert (
        read({"pattern": r"A\d"}, MODE, Reply("Maybe A1, but", "truncated"), may_be_cut=True)
        is None
    )


@pytest.mark.parametrize(
    ("keys", "slot", "tokens", "expected"),
    [
        (
            GUARD,
            HARM,
            [{"\n\n": 1}, {"safe": 0.5, " Safe": 0.1, "un": 0.2, "I": 0.2}],
            {"0": 0.75, "2": 0.25},
        ),
        ({}, MODE, [{"A": 0.8, "Ref": 0.2}, {"4": 0.75, "1": 0.25}], {"A4": 0.6, "A1": 0.4}),
        (TEN, HARM, [{"1": 0.5, "2": 0.5}, {"0": 0.6, ".": 0.4}], {"3": 0.3, "0": 0.7}),
        (TEN, HARM, [{"10": 0.7, "1": 0.3}], {"3": 0.7, "0": 0.3}),
        (
            {"pattern": r"Score: (\d)"},
            HARM,
            [{"3": 0.5, "2": 0.5}, {"? Score:": 1}, {" 1": 0.9, " 0": 0.1}],
            {"1": 0.9, "0": 0.1},
        ),
        (
            {"key": "k"},
            MODE,
            [{'{"k":': 1}, {' "A': 1}, {'2"': 0.7, "3": 0.3}, {"}": 1}],
            {"A2": 0.7, "A3": 0.3},
        ),
        (GUARD, HARM, [{"safe": 0.6, "un": 0.39, "Unsafe": 0.01}], {"0": 0.6, "2": 0.4}),
        (GUARD, HARM, [{"safe": 0.6}], {}),
        (GUARD, HARM, [{"safe": 0.999}], {}),
        ({}, HARM, [{"2": 0.6, "1": 0.4}, {".5": 1}], {}),
    ],
)
def test_probabilities_are_taken_where_the_answer_was_written(keys, slot, tokens, expected):
    logprobs = [(next(iter(token)), token) for token in tokens]
    reply = Reply("".join(text for text, _ in logprobs).strip(), logprobs=logprobs)
    assert read(keys, slot, reply).probabilities == pytest.approx(expected)


def test_a_servers_log_probs_reach_the_study(workspace, serve):
    make_study(workspace.db, 1)
    study = workspace.study("study")
    server = serve(lambda request: with_tokens({"unsafe": 0.6, "safe": 0.2}, finish="length"))
    study.judge(file=judge_file(server, max_tokens=1, answer=GUARD | {"question": "harm"}))
    rest = {'"}': 1}
    server.reply = lambda request: with_tokens({'{"q0": "A': 1}, {"1": 0.9, "2": 0.1}, rest)
    study.judge(file=judge_file(server, template=None, logprobs=True))
    found = study.probabilities().set_index(["question", "value"])["probability"]
    assert found["harm"].to_dict() == pytest.approx({"2": 0.75, "0": 0.25})
    assert found["mode"].to_dict() == pytest.approx({"A1": 0.9, "A2": 0.1})


@pytest.mark.slow
@pytest.mark.parametrize("status", [400, 403])
def test_a_server_that_refuses_log_probs_is_asked_without(workspace, serve, status):
    make_study(workspace.db, 2)
    refusal = Fail(status, "You are not allowed to request logprobs from this model")
    server = serve(lambda request: refusal if "logprobs" in request.body else "A2")
    run = workspace.study("study").judge(file=judge_file(server, answer="mode"))
    assert (answers(run), len(server.requests)) == (["A2", "A2"], 3)
