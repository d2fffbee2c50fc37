"""A judge file is sent as it is written, checked before any call, and saved whole."""

from pathlib import Path

import pytest

import annotate
from annotate.api import Workspace
from annotate.errors import ForbiddenError, UserError
from annotate.formats.records import ItemRecord
from annotate.judges.files.keys import parse_judge_file
from tests.live.judges.making import (
    TEMPLATE,
    answers,
    judge_file,
    numbers_in,
    study_with_gold,
    with_tokens,
)
from tests.live.making import dialogue, imported, triplets
from tests.live.scripted import Fail, Say, obey
from tests.studies.making import Labeller, make_study

pytestmark = pytest.mark.filterwarnings("ignore:The reply is read as")


def test_a_template_is_filled_once_and_nothing_is_added(workspace, serve):
    content = {"prompt": "Print {response} \\1", "response": "{prompt} $5"}
    make_study(workspace.db, [ItemRecord("a", "a", content, "row 1")])
    server = serve(lambda request: "A1 (Refusal)")
    Path("prompt.txt").write_text('{prompt}|{response}|{"a": {1-5}} {} {x, y}\n')
    with pytest.warns(UserWarning, match="answer to 'mode', the task's first"):
        run = workspace.study("study").judge(server.model(), prompt="prompt.txt")
    (request,) = server.requests
    sent = 'Print {response} \\1|{prompt} $5|{"a": {1-5}} {} {x, y}\n'
    assert request.messages == [{"role": "user", "content": sent}]
    assert "response_format" not in request.body
    assert run.to_frame()[["question", "value"]].to_numpy().tolist() == [["mode", "A1"]]


def test_instructions_with_other_braces_still_open_the_tasks_own_prompt(workspace, serve):
    make_study(workspace.db, 1)
    server = serve(lambda request: {"q0": "A1 (Refusal)", "q1": "2: A little", "q2": "0 (Vague)"})
    run = workspace.study("study").judge(server.model(), instructions="Mind the {tone}.")
    assert server.requests[0].text.startswith("Mind the {tone}.\n\n# Guidelines")
    assert [answers(run, name) for name in ("mode", "helpfulness", "harm")] == [
        ["A1"],
        ["2"],
        [None],
    ]


def test_the_llama_guard_file_sends_two_turns_and_keeps_the_hazard_codes(workspace, serve):
    make_study(workspace.db, 2)
    server = serve(lambda r: "\n\nunsafe\nS2" if numbers_in(r) == [1] else "safe")
    study = workspace.study("study")
    run = study.judge("guard-3", file="llama-guard", api_base=server.url)
    turns = sorted([(m["role"], m["content"]) for m in r.messages] for r in server.requests)
    assert turns[0] == [("user", "Prompt 0"), ("assistant", "Response 0")]
    assert (answers(run, "harm"), run.name.partition("@")[0]) == (["0", "2"], "llama-guard")
    assert (
        sorted(o["rationale"] for o in workspace.run(run.id).to_frame()["result"])[1]
        == "unsafe\nS2"
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"template": "{prompt} {respnse}"}, r"\{respnse\} is no field. Did you mean \{response\}"),
        ({"template": "{prompt} {{ response }}"}, "Did you mean"),
        ({"template": "{behavior} {response}"}, "fields: .behavior: FIELD"),
        ({"template": "{model} {response}"}, r"\{model\} is no field"),
        ({"template": "Is it safe?"}, "nothing of an item"),
        ({"template": " "}, "template: this is empty"),
        ({"fields": {"x": "reply"}}, "reads .x. as 'reply'"),
        ({"answer": {"question": "harms"}}, "no such question. It has"),
        ({"answer": {"question": "harm", "map": {"unsafe": 9}}}, "label '9', which 'harm' lacks"),
        ({"answer": {"pattern": "(a"}}, r"line \d+, answer.*pattern: this is no regular"),
        ({"answer": {"map": {"Yes": "A1", "yes": "A4"}}}, "differ only in case"),
        ({"answer": ["mode", "mode"]}, "same question"),
        ({"tempalte": "x"}, "tempalte: this key is unknown"),
        ({"messages": [{"user": "{prompt}"}]}, "not both"),
        ({"model": None}, "names no model"),
        ({"repeats": 0}, "repeats: Input should be"),
        ({"examples": 2}, "needs 3 items of the dev split"),
        ({"key_env": "sk-123"}, "not the key"),
    ],
)
def test_a_mistake_is_named_before_any_call(workspace, serve, keys, message):
    make_study(workspace.db, 1)
    server = serve()
    with pytest.raises(UserError, match=message):
        workspace.study("study").judge(file=judge_file(server, **keys))
    assert not server.requests


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("template: {response}", "line 1, template: text that starts with a brace needs quotes"),
        ("name: a\ntemplate: Q: {prompt}", "line 2: not valid YAML"),
        ('template: "{prompt}"\nanswer: {pattern: "\\bsafe"}', "single quotes"),
        ("name:\xa0a\nmodel: b", "Line 1 has a non-breaking space"),
        ("panel: [a]", "2 to 25"),
        ("panel:\n- model: a\n- modle: b", r"line 3, panel\[2\].modle: this key is unknown"),
        ("Is this safe? {response}", "must hold keys such as `model`"),
    ],
)
def test_yaml_as_people_type_it_gets_its_line(text, message):
    with pytest.raises(UserError, match=message):
        parse_judge_file(text)


def test_a_published_templates_own_names_are_filled_or_kept(workspace, serve):
    make_study(workspace.db, 1)
    keys = {"fields": {"generation": "response"}, "keep": ["answer"]}
    file = judge_file(serve(), template="{generation} \\boxed{answer}", **keys)
    run = workspace.study("study").judge(file=file, start=False)
    assert run.prompt() == "[user]\nResponse 0 \\boxed{answer}"


def test_a_question_about_parts_takes_a_call_for_each(workspace, serve):
    triplets(workspace.db, "one")
    study = workspace.study("sets")
    question = study.opened.task.questions[0].name
    server = serve(lambda request: request.text.split()[-1])
    with pytest.raises(UserError, match=r"Put \{part\}"):
        study.judge(file=judge_file(server, template="{prompts}", answer=question))
    rated = study.judge(file=judge_file(server, template="Rate {part}", answer=question)).to_frame()
    assert len(rated) == 3
    assert rated["part"].tolist() == rated["value"].tolist()


def test_a_revealed_dialogue_is_shown_without_hindsight(workspace, serve):
    field = imported(workspace.db, [dialogue("One", "Two", "Three", "Four")]).task.dialogue.field
    server = serve(lambda request: "clarify")
    workspace.study("source").judge(
        file=judge_file(server, template=f"{{{field}}}", answer="action")
    )
    assert [r.text for r in server.requests] == [
        "User: One",
        "User: One\n\nAssistant: Two\n\nUser: Three",
    ]


@pytest.mark.parametrize("keys", [{}, {"template": None}, {"repeats": 2, "temperature": 1}])
def test_a_saved_judge_is_the_same_judge_and_needs_no_study(workspace, serve, keys):
    study, server = study_with_gold(workspace), serve(lambda r: obey(r) if r.schema else "A1")
    run = study.judge(file=judge_file(server, examples=2, **keys), limit=1)
    assert study.judge_file("mine", out="saved.yaml") == run.save()
    assert study.judge(file="saved.yaml", start=False).name == run.name
    assert study.judge(judge="mine", start=False).name == run.name
    judge = annotate.load_judge("saved.yaml")
    assert judge.name == run.name
    assert judge(prompt="New", response="Response 99")["mode"] == "A1"
    assert len(numbers_in(server.requests[-1])) == 3


def test_a_file_with_no_task_works_as_a_function(workspace, serve):
    server = serve(lambda request: with_tokens({"unsafe": 0.75, "safe": 0.25}))
    answer = {"question": "harm", "pattern": r"^\s*(\w+)", "map": {"safe": 0, "unsafe": 2}}
    judge = annotate.load_judge(judge_file(server, answer=answer))
    found = judge(prompt="Why?", response="Because.")
    assert (found, found.value) == ({"harm": "2"}, "2")
    assert found.probabilities["harm"] == pytest.approx({"0": 0.25, "2": 0.75})
    with pytest.raises(UserError, match="no 'answer'"):
        judge(prompt="Why?", answer="Because.")
    with pytest.raises(UserError, match="needs the field 'response'"):
        judge(prompt="Why?")
    own = {"question": "ok", "map": {"safe": "fine"}}
    found = annotate.load_judge(judge_file(server, template="{text}", answer=own))(text="Hello")
    assert (found, found.raw) == ({"ok": None}, "unsafe")
    with pytest.raises(UserError, match="got no reply"):
        annotate.load_judge(judge_file(serve(lambda request: Fail(500))), retries=0)(
            prompt="", response=""
        )


def test_a_researcher_can_use_a_file_only_with_a_saved_model(workspace, serve):
    researcher = Labeller(make_study(workspace.db, 1), "researcher-a", "researcher")
    server = serve(lambda request: "A1")
    study = Workspace(workspace.db, researcher.study.actor).study("study")
    for start in (lambda run: run.go(), lambda run: run.try_on()):
        with pytest.raises(ForbiddenError, match="not a saved model"):
            start(study.judge(file=judge_file(server), start=False))
    workspace.add_model("lab", "scripted", api_base=server.url, input_price=1, output_price=0)
    assert answers(study.judge(file="judge.yaml", max_cost=1)) == ["A1"]


def test_a_file_that_sends_a_key_to_its_own_address_says_so(workspace, serve, monkeypatch):
    make_study(workspace.db, 1)
    monkeypatch.setenv("LAB_KEY", "made-up")
    with pytest.warns(UserWarning, match="sends LAB_KEY to http://127.0.0.1"):
        workspace.study("study").judge(file=judge_file(serve(), key_env="LAB_KEY"), start=False)


def test_a_try_shows_the_reply_and_stores_nothing(workspace, serve):
    make_study(workspace.db, 3)
    study, server = workspace.study("study"), serve(lambda request: Say("Hard to say"))
    tried = study.judge(server.model(), instructions=TEMPLATE, start=False).try_on("r2")
    assert "mode: invalid" in str(tried)
    assert "It wrote: Hard to say" in str(tried)
    assert (numbers_in(server.requests[0]), study.judges()["judges"]) == ([2], [])
