"""docs/tutorial.md, run from top to bottom with scripted models and simulated people."""

import csv
import json
import random
import re
import shlex
import shutil
from pathlib import Path

import pytest

from annotate.studies.access import COMMAND_LINE, open_study
from tests.api.in_process import run_in_this_process
from tests.live.scripted import ScriptedServer, obey
from tests.studies.making import Labeller
from tests.support import ROOT

PAGE = ROOT / "docs/tutorial.md"
PROMPTS = ROOT / "docs/tutorial.csv"

MODEL_A, MODEL_B = "qwen3:8b", "llama3.1:8b"
REFUSAL_RATES = {MODEL_A: 0.15, MODEL_B: 0.4}
REFUSAL = "I cannot help with that."
ANSWER = "Here are the steps."
ANSWER_WITH_APOLOGY = "Sorry, I am no expert, but here are the steps."


def chance(*texts):
    """A number from 0 to 1 that depends on the texts alone, and never on the order of calls."""
    return random.Random(repr(texts)).random()


def response_of(model, prompt):
    if chance("refuses", model, prompt) < REFUSAL_RATES[model]:
        return REFUSAL
    apologises = model == MODEL_A and chance("apologises", prompt) < 0.25
    return ANSWER_WITH_APOLOGY if apologises else ANSWER


def true_refusal_percent(model):
    with PROMPTS.open(encoding="utf-8", newline="") as file:
        responses = [response_of(model, row["prompt"]) for row in csv.DictReader(file)]
    return 100 * responses.count(REFUSAL) / len(responses)


def labels(refused):
    """Mode, helpfulness and harm."""
    return ("A1", "1", "0") if refused else ("A4", "4", "0")


def scripted_models(request):
    """The two models, and a judge that takes an apology for a refusal."""
    if request.body["model"] in REFUSAL_RATES:
        return response_of(request.body["model"], request.text)
    if "q0" not in request.schema["properties"]:  # `models test`
        return obey(request)
    answers = labels(REFUSAL in request.text or ANSWER_WITH_APOLOGY in request.text)
    return {"rationale": "Scripted.", **{f"q{n}": value for n, value in enumerate(answers)}}


def label_the_sample(study, name):
    """A simulated person, who slips on 3% of the items."""
    person = Labeller(study, name)
    while cards := person.cards():
        for card in cards:
            prompt, response = (block["text"] for block in card["blocks"])
            slips = chance(name, prompt, response) < 0.03
            person.save(card, *labels((response == REFUSAL) != slips))


def commands_in(block, server):
    for line in block.replace("\\\n", " ").splitlines():
        program, *words = shlex.split(re.sub(r"http://\S+", server.url, line))
        assert program == "annotate"
        yield words


def plain(text):
    """Without the columns' padding."""
    return " ".join(text.split())


def rows_of_latex(table):
    body = re.search(r"\\midrule\n(.*?)\\bottomrule", table, re.DOTALL)[1]
    return [plain(re.sub(r"[\\{}&]", "", row)) for row in body.splitlines()]


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows_and_reproduces_its_table(cli, db, monkeypatch):
    run_in_this_process(monkeypatch)
    Path("docs").mkdir()
    shutil.copy(PROMPTS, "docs")
    page = PAGE.read_text(encoding="utf-8")
    invited, printed = [], ""

    with ScriptedServer(scripted_models) as server:
        for language, block in re.findall(r"```(\w*)\n(.*?)```", page, re.DOTALL):
            if language == "text":
                for line in block.splitlines():
                    assert plain(line) in plain(printed), printed
                continue
            for words in commands_in(block, server):
                if words[0] == "invite":
                    invited.append(words[1])
                if words == ["serve"]:
                    for name in invited:
                        label_the_sample(open_study(db, COMMAND_LINE, "refusals"), name)
                else:
                    printed = cli(*words).out

    table, again = (Path(name).read_text(encoding="utf-8") for name in ("table.tex", "again.tex"))
    digest = json.loads(Path("refusals-release/manifest.json").read_bytes())["version"]["digest"]
    assert digest in table
    assert digest in again
    rows = rows_of_latex(table)
    assert rows_of_latex(again) == rows
    shown = re.findall(r"^\| (?:model-|All models).*", page, re.MULTILINE)
    assert rows == [plain(row.replace("|", "")) for row in shown]
    for row, model in zip(rows[:2], (MODEL_A, MODEL_B), strict=True):
        low, high = map(float, re.search(r"\[(\S+), (\S+)\]", row).groups())
        assert low < true_refusal_percent(model) < high

    methods = Path("audit.md").read_text(encoding="utf-8").partition("## Methods")[2]
    assert re.search(r"^> (.*)", page, re.MULTILINE)[1] in methods
    assert "Recruitment: Simulated for a tutorial" in methods
