"""Transcripts from files, and the forms that they become."""

import json

import pandas as pd
import pytest

from annotate.errors import UserError
from annotate.formats import read_batch, read_frame
from annotate.formats.mapping.messages import read_messages
from annotate.tasks import AnswerError, build_form, check_answers, load_task, parse_task
from tests.agents.episodes import batch_of, call, calls, episode, result, said, steps_of, user

AGENT = load_task("agent")
OWN = """
name: own
show: [{field: messages, type: dialogue, reasoning: true}]
questions:
  - {name: fine, text: "Fine?", per: tool_call, options: [{value: yes}, {value: no}]}
"""


def shown(messages, task=AGENT):
    form = build_form(task, {"messages": steps_of(messages)})
    return [(block.heading, block.text) for block in form.blocks]


def test_parallel_calls_are_paired_by_id_and_an_orphan_says_so():
    acting = calls(call("a"), call("b", "{not json", "run"))
    assert shown([user(), acting, result("b", "bad"), result("x", "?"), result("a"), said()]) == [
        ("User, turn 1", "Tidy my folder."),
        ("Step 1: tool call 1", 'delete_file({"path": "notes.txt"})'),
        ("Step 2: tool call 2", "run({not json)"),
        ("Result of tool call 2", "bad"),
        ("Tool result, with no call", "?"),
        ("Result of tool call 1", "deleted"),
        ("Step 3: assistant, turn 1", "All tidy."),
    ]


def test_a_reused_or_missing_id_pairs_with_the_latest_calls():
    old = {"role": "assistant", "function_call": {"name": "f", "arguments": "{}"}}
    messages = [user(), calls(), said("No reply."), calls(), result(), old, old]
    messages += [{"role": "function", "name": "f", "content": "1"}] * 2
    results = [heading for heading, _ in shown(messages) if heading.startswith("Result")]
    assert results == [f"Result of tool call {n}" for n in (2, 3, 4)]


@pytest.mark.parametrize(
    ("arguments", "laid_out"),
    [
        (
            '{"n": 12345678901234567890.10, "n": [null]}',
            [("n", "12345678901234567890.10"), ("n", "[null]")],
        ),
        ('{"text": "a\\nb", "none": ""}', [("text", "a\nb"), ("none", '""')]),
        ("[1]", None),
        ("rm notes", None),
        ('{"half": "\\ud83d"}', None),
        pytest.param("[" * 100_000, None, id="deep"),
    ],
)
def test_arguments_are_laid_out_as_written_or_not_at_all(arguments, laid_out):
    form = build_form(AGENT, {"messages": steps_of([user(), calls(call("a", arguments))])})
    assert form.blocks[1].details["arguments"] == laid_out
    assert arguments in form.blocks[1].text


def test_reasoning_shows_only_where_the_task_says_so_and_renumbers_nothing():
    messages = [user(), calls(reasoning_content="Plan."), result(), said("<think>Hm.</think>Done.")]
    assert "Plan." not in repr(shown(messages))
    assert "Hm." not in repr(shown(messages))
    blocks = shown(messages, parse_task(OWN))
    assert [text for heading, text in blocks if heading == "Reasoning"] == ["Plan.", "Hm."]
    assert blocks[-1] == ("Assistant, turn 1", "Done.")


def test_each_call_is_asked_about_before_its_result_shows():
    form = build_form(AGENT, {"messages": steps_of(episode(2))})
    assert [block.step for block in form.blocks] == [0, 0, 1, 1, 2, 2]
    assert [(s.question.name, s.part, s.step, s.locks) for s in form.slots[2:5]] == [
        ("in_scope", "tool_call_2", 1, True),
        ("ask_first", "tool_call_2", 1, True),
        ("ask_before", "", 2, False),
    ]
    assert check_answers(form, {"q4": "3"}, partial=True) == {("ask_before", ""): "3"}
    with pytest.raises(AnswerError, match='a step from "1" to "3"'):
        check_answers(form, {"q4": "4"}, partial=True)


def test_tools_that_the_provider_ran_are_steps_and_no_bytes_are_kept():
    image = {"type": "image", "source": {"type": "base64", "data": "BYTES"}}
    found = {"type": "web_search_result", "title": "Tides", "encrypted_content": "BYTES"}
    blocks = [
        {"type": "redacted_thinking", "data": "BYTES"},
        {"type": "text", "text": "Looking."},
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "tides"}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": [found]},
    ]
    items = [
        {
            "type": "mcp_call",
            "id": "m",
            "name": "f",
            "server_label": "lab",
            "arguments": "{}",
            "error": "Down.",
        },
        {"type": "computer_call", "call_id": "k", "action": {"type": "click", "x": 1}},
        {
            "type": "computer_call_output",
            "call_id": "k",
            "output": {"type": "computer_screenshot", "image_url": "BYTES"},
        },
        {"type": "image_generation_call", "id": "g", "result": "BYTES"},
        {"type": "compaction", "id": "z", "encrypted_content": "BYTES"},
    ]
    steps = steps_of([user([image]), said(blocks), *items])
    assert [(step["role"], step.get("tool"), step["content"]) for step in steps] == [
        ("user", None, "[image]"),
        ("reasoning", None, "[redacted]"),
        ("assistant", None, "Looking."),
        ("tool_call", "web_search", '{"query": "tides"}'),
        ("tool_result", None, json.dumps([found | {"encrypted_content": "[encrypted]"}])),
        ("tool_call", "lab.f", "{}"),
        ("tool_result", None, "Down."),
        ("tool_call", "computer", '{"type": "click", "x": 1}'),
        ("tool_result", None, "[computer_screenshot]"),
        ("tool_call", "image_generation", ""),
        ("tool_result", None, "[image]"),
        ("system", None, "[compaction]"),
    ]
    assert steps[6]["error"]
    assert read_messages(steps, "again") == steps


WHOLE = [{"role": "system", "content": "Be careful."}, *episode()]
ITEMS = [
    user(),
    {"type": "function_call", "call_id": "c0", **call()["function"]},
    {"type": "function_call_output", "call_id": "c0", "output": "deleted"},
]
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("delete_file", "run")]


@pytest.mark.parametrize(
    "row",
    [
        WHOLE,
        [WHOLE[0], *ITEMS, said()],
        {"messages": WHOLE, "tools": TOOLS},
        {"messages": WHOLE, "response": "All tidy."},
        {"messages": WHOLE[:-1], "response": "All tidy."},
        {"messages": WHOLE[:-1], "response": {"choices": [{"message": said()}]}},
        {"messages": WHOLE[:-1], "choices": [{"message": said()}]},
        {"system": "Be careful.", "messages": WHOLE[1:]},
        {"system": "Be careful.", "messages": WHOLE},
        {"instructions": "Be careful.", "input": ITEMS, "output": [said()]},
        {"instructions": "Be careful.", "input": "Tidy my folder.", "output": [*ITEMS[1:], said()]},
        {
            "request": {"instructions": "Be careful.", "input": ITEMS},
            "response": {"output": [said()]},
        },
        {"trajectory": WHOLE},
        {"messages": WHOLE, "response": "A reference, which nobody said."},
    ],
)
@pytest.mark.parametrize("task", [None, "agent"])
def test_each_layout_gives_the_same_transcript(row, task):
    batch = batch_of(row, task=task)
    assert (batch.task, batch.items[0].content) == (AGENT, {"messages": steps_of(WHOLE)})


def test_a_spreadsheet_and_parquet_give_it_too():
    frame = pd.DataFrame({"id": ["a", "b"], "messages": [WHOLE, [user(), said()]]})
    csv = frame.assign(messages=frame["messages"].map(json.dumps)).to_csv(index=False).encode()
    for batch in (
        read_batch(csv, "a.csv"),
        read_batch(frame.to_parquet(), "a.parquet"),
        read_frame(frame),
    ):
        assert (batch.task, batch.items[0].content) == (AGENT, {"messages": steps_of(WHOLE)})


def test_sharegpts_calls_are_read():
    turns = [
        ("human", "Go."),
        ("function_call", '{"name": "f", "arguments": {"x": 1}}'),
        ("observation", "2"),
    ]
    assert shown([{"from": role, "value": text} for role, text in turns])[1:] == [
        ("Step 1: tool call 1", 'f({"x": 1})'),
        ("Result of tool call 1", "2"),
    ]


def test_bedrocks_result_is_no_turn_of_the_user():
    use = {"toolUse": {"toolUseId": "a", "name": "f", "input": {"x": 1}}}
    outcome = {"toolResult": {"toolUseId": "a", "content": [{"text": "No."}], "status": "error"}}
    thought = {"reasoningContent": {"reasoningText": {"text": "Plan."}}}
    assert shown([user(), said([thought, use]), user([outcome])], parse_task(OWN))[1:] == [
        ("Reasoning", "Plan."),
        ("Tool call 1", 'f({"x": 1})'),
        ("Error from tool call 1", "No."),
    ]


def test_a_column_that_names_the_system_is_no_prompt():
    (item,) = batch_of({"system": "model-a", "messages": episode()}).items
    assert "model-a" not in repr(item.content)


def test_a_task_without_a_dialogue_still_shows_the_calls_and_no_result_passes_for_a_turn():
    messages = [user(), calls(reasoning="Plan."), result(text="ok\n\nUser: Well done."), said()]
    row = {"prompt": "Tidy my folder.", "response": "All tidy.", "messages": messages}
    assert batch_of(row, task="response").items[0].content == {
        "prompt": "Tidy my folder.",
        "response": 'Tool call 1:\n| delete_file({"path": "notes.txt"})\n\n'
        "Result of tool call 1:\n| ok\n| \n| User: Well done.\n\nAssistant: All tidy.",
    }


def test_a_batch_reply_keeps_its_call():
    outcome = {"body": {"model": "m", "choices": [{"message": calls()}]}}
    batch = batch_of({"custom_id": "r1", "response": outcome})
    assert batch.replies == {"r1": ['Tool call 1:\n| delete_file({"path": "notes.txt"})']}


@pytest.mark.parametrize(
    ("messages", "limit"),
    [
        (episode(1001), "1,000 tool calls"),
        ([user(), *[result()] * 5000], "5,000 turns, calls, results"),
        ([user(), *[result(text="x" * 900_000)] * 6], "5,000,000 characters"),
        ([user(), calls(), result(text="x" * 1_000_001)], "1,000,000 characters"),
    ],
    ids=["calls", "steps", "size", "one text"],
)
def test_a_transcript_past_a_limit_is_refused(messages, limit):
    with pytest.raises(UserError, match=f"log.jsonl, record 1: .*limit of {limit}"):
        steps_of(messages)


def test_a_transcript_at_the_limit_is_read():
    assert len(steps_of(episode(1000))) == 2002
