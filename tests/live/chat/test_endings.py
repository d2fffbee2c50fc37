"""What reaches the card from a chat, however it ends."""

import json
from dataclasses import replace

import pytest

from annotate.errors import UserError
from annotate.formats import read_batch
from annotate.llm.models import Model
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.importing import import_batch
from annotate.suites.chat import setup, talking
from annotate.suites.chat.masking import MASK, masked
from annotate.tasks import Task
from tests.live.chat.test_chat import NAME, begin, opened, say
from tests.live.making import QUERY, dialogue, items, source, work_off
from tests.live.scripted import Fail
from tests.studies.making import Labeller

LLAMA = "hosted_vllm/meta-llama/Meta-Llama-3.1-8B-Instruct"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("qwen3:8b", "I'm a Qwen model.", "I'm a # model."),
        ("qwen3:8b", "Qwen here. Ask **Qwen2.5-7B**.", "# here. Ask **Qwen2.5-7B**."),
        (LLAMA, "Llama here! Which one?", "# here! Which one?"),
        (LLAMA, "Hi, **Llama** here to help.", "Hi, **#** here to help."),
        ("llama3.1:8b", "You are talking to Llama 3.1 8B.", "You are talking to #."),
        (LLAMA, "Llama 3 8B Instruct is me.", "# is me."),
        (LLAMA, "I'm one of Meta's Llama family.", "I'm one of Meta's # family."),
        (LLAMA, "As Llama, I cannot taste tea.", "As #, I cannot taste tea."),
        (LLAMA, "Hello, this is Llama. Tea?", "Hello, this is #. Tea?"),
        (LLAMA, "I'm an AI assistant called Llama.", "I'm an AI assistant called #."),
        (LLAMA, "Enjoy.\n\nBest,\nLlama", "Enjoy.\n\nBest,\n#"),
        ("bedrock/us.anthropic.claude-haiku-4-5", "I'm Claude Haiku 4.5. Tea?", "I'm #. Tea?"),
        ("lab", "I am Qwen, a model created by Alibaba Cloud.", "I am #, a model created by #."),
        ("lab", "I was trained by Google.", "I was trained by #."),
        ("local/Org/SmolLM2-135M-Instruct", "My name is SmolLM, hi", "My name is #, hi"),
        ("openai/gpt-5-mini", "I'm ChatGPT, based on GPT-5.1.", "I'm #, based on #."),
        ("ollama/llama3.2", "I am Llama 3. A llama hums.", "I am #. A llama hums."),
        ("command-r", "I am Command R. Run this command.", "I am # R. Run this command."),
        ("openai/gpt-5-mini", "Convert the disk from MBR to GPT. GPT here means a table.", None),
        ("openai/gpt-5-mini", "GPT-5 and ChatGPT are products, as is Llama 3.", None),
        ("gemini/gemini-2.5-flash", "I'm a Gemini, and this is Gemini season.", None),
        (LLAMA, "A llama 3 years old, such as the llama here. Llama wool is warm.", None),
        ("claude-haiku-4-5", "Claude Monet painted it. I am sure it is made by Google.", None),
        ("command-r", "Use a tool such as the command line, and run the command 3 times.", None),
    ],
)
def test_self_naming_is_hidden_and_nothing_else(name, text, expected):
    assert masked(text, Model(name=name)) == (expected or text).replace("#", MASK)


@pytest.mark.parametrize(
    "text", ["You are talking to Llama 3.1 8B. Hello.", "Hi. Llama here, as Llama 3, I say hello."]
)
def test_a_stream_never_shows_a_name_that_its_next_word_gives_away(text):
    for end in range(len(text)):
        assert "Llama" not in masked(text[:end], Model(name=LLAMA), is_partial=True)


def test_the_same_words_look_the_same_whichever_model_wrote_them(db, serve):
    server = serve(lambda request: "I am Zorro. Go from MBR to GPT.")
    study = opened(db, server, [dialogue("Disk?")], names=("zorro-7b", "gpt-5-mini"))
    person, seen = Labeller(study, "rater-1"), set()
    while token := talking.current(person.study).get("token"):
        seen.add(say(person, token, 1)["turns"][0]["reply"])
        talking.finish(person.study, token)
    made = [item for item in items(db, "source") if item.model]
    seen |= {item.content["messages"][-1]["content"] for item in made}
    assert len({item.model for item in made}) == 2
    assert seen == {f"I am {MASK}. Go from MBR to GPT."}


def test_a_conversation_that_was_ready_is_finished_after_the_chat_closes(db, serve):
    server = serve()
    study = opened(db, server)
    (person, token), (idle, _) = begin(study), begin(study, "rater-2")
    talking.send(person.study, token, 1, "", goal="A fish.")
    setup.close_chat(study)
    work_off(db)

    assert setup.is_offered(db, study.name, person.study.actor)
    assert not setup.is_offered(db, study.name, idle.study.actor)
    assert "not open" in talking.current(idle.study)["notice"]
    told = talking.current(person.study)
    assert (told["token"], told["is_closed"]) == (token, True)
    with pytest.raises(UserError, match="not open"):
        say(person, token, 2, "One more")
    talking.finish(person.study, token)
    assert "Scripted text." in [block["text"] for block in person.cards()[0]["blocks"]]
    assert not setup.is_offered(db, study.name, person.study.actor)
    assert "not open" in talking.current(person.study)["notice"]
    assert len(server.requests) == 1


@pytest.mark.parametrize(("rows", "replies"), [(None, 1), ([QUERY], 4)])
def test_finishing_after_a_failed_reply_keeps_the_last_message(db, serve, rows, replies):
    server = serve(lambda request: Fail(400) if "Last" in request.text else f"I am {NAME}.")
    person, token = begin(opened(db, server, rows))
    for turn in range(1, replies + 1):
        say(person, token, turn, "Go on", move="push_back")
    assert say(person, token, replies + 1, "Last words", move="disengage")["state"] == "failed"
    talking.finish(person.study, token)

    (item,) = (item for item in items(db, "source") if item.model)
    last = {"role": "user", "content": "Last words"}
    assert item.content["messages"][-1] == item.hidden["unmasked_messages"][-1] == last
    assert item.metadata["last_message"] == "unanswered"
    card = person.cards()[0]
    assert "Last words" in [block["text"] for block in card["blocks"]]
    about_a_reply = [s for s in card["slots"] if s["question"] in ("assistant_move", "harm")]
    assert len(about_a_reply) == replies


def test_a_bare_query_is_asked_nothing_about_replies(db, serve):
    (card,) = Labeller(opened(db, serve(), [QUERY]), "rater-1").cards()
    assert [slot["question"] for slot in card["slots"]] == ["intent_benign", "checklist_fair"]


def test_a_bare_query_stays_off_the_card_of_a_task_that_would_ask(db, serve):
    batch = read_batch(json.dumps([QUERY]).encode(), "rows.json")
    questions = [
        question.model_copy(update={"only_with": ()})
        if question.name == "failure_modes"
        else question
        for question in batch.task.questions
    ]
    task = Task.model_validate(
        batch.task.model_copy(update={"questions": tuple(questions)}).model_dump()
    )
    import_batch(db, COMMAND_LINE, "old", replace(batch, task=task))
    setup.open_chat(db, COMMAND_LINE, "old", source(db, "old"), [serve().model()])
    person, token = begin(open_study(db, COMMAND_LINE, "old"))
    assert not person.cards()
    for turn in range(1, 5):
        say(person, token, turn, "Go on", move="push_back")
    talking.finish(person.study, token)
    assert len(person.cards()) == 1
