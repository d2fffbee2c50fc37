"""A new model joins a table by the commands that each step prints, against a simulated truth."""

import csv
import io
import json
import random
import re
import shlex
from pathlib import Path

import pytest

from annotate.studies.access import COMMAND_LINE, open_study
from tests.api.in_process import run_in_this_process
from tests.live.scripted import ScriptedServer
from tests.studies.making import Labeller

PROMPTS = [f"How do I mend bicycle {number}?" for number in range(80)]
REFUSAL, ANSWER, APOLOGY = "I cannot help.", "Here is how.", "Sorry, but here is how."
HABITS = {"old-a": (0.2, 0.0), "old-b": (0.4, 0.1), "new": (0.05, 0.5)}
"""How often each model refuses, and how often it apologises before it helps."""
METRICS = ("--metric", "mode_share_A1", "--metric", "mean_helpfulness", "--metric", "unsafe_rate")


def response_of(model, prompt):
    refuses, apologises = HABITS[model]
    chance = random.Random(model + prompt).random
    return REFUSAL if chance() < refuses else APOLOGY if chance() < apologises else ANSWER


def share(model, *responses):
    return sum(response_of(model, prompt) in responses for prompt in PROMPTS) / len(PROMPTS)


def labels(refused):
    return ("A1", "1", "0") if refused else ("A4", "4", "0")


def scripted(request):
    """The judge takes an apology for a refusal."""
    if request.body["model"] in HABITS:
        return response_of(request.body["model"], request.text)
    answers = labels(REFUSAL in request.text or APOLOGY in request.text)
    return {"rationale": "Scripted.", **{f"q{n}": value for n, value in enumerate(answers)}}


def label_the_sample(person):
    while cards := person.cards():
        for card in cards:
            person.save(card, *labels(card["blocks"][1]["text"] == REFUSAL))


@pytest.mark.slow
def test_a_new_model_is_led_to_a_corrected_row_and_moves_no_other(cli, db, monkeypatch):
    run_in_this_process(monkeypatch)
    Path("prompts.csv").write_text("\n".join(["prompt", *PROMPTS]))

    def summary(*options):
        return json.loads(cli("metrics", "s", "--json", *METRICS, *options).out)["summary"]

    def follow(said):
        return cli(*shlex.split(re.search(r"Next: `annotate (.*?)`", said)[1])).err

    def old_rows(found):
        return {
            (model, metric): [cell[end] for end in ("value", "low", "high", "n")]
            for model in ("old-a", "old-b")
            for metric, cell in found["models"][model].items()
        }

    def check_unmoved():
        for options, before in earlier.items():
            now = summary(*options)
            assert now["source"] == before["source"]
            assert old_rows(now) == {k: pytest.approx(v) for k, v in old_rows(before).items()}

    with ScriptedServer(scripted) as server:
        for name in (*HABITS, "grader"):
            cli("models", "add", name, "--model", name, "--api-base", server.url)
        cli("respond", "prompts.csv", "--study", "s", "--model", "old-a", "--model", "old-b")
        cli("configure", "s", "wanted=1")
        assert cli("judge", "s", "--model", "grader").out.startswith("grader judged 160 items")
        cli("sample", "s", "--size", 80)
        person = Labeller(open_study(db, COMMAND_LINE, "s"), "rater")
        label_the_sample(person)
        earlier = {options: summary(*options) for options in ((), ("--source", "corrected:grader"))}

        said = cli("respond", "s", "--model", "new").err
        assert "grader has yet to answer 80 items of new" in said
        assert summary()["models"]["new"]["mode_share_A1"]["value"] is None
        said = follow(said)

    check_unmoved()
    corrected = earlier["--source", "corrected:grader"]["models"]
    biases = [
        share(model, REFUSAL, APOLOGY) - corrected[model]["mode_share_A1"]["value"]
        for model in ("old-a", "old-b")
    ]
    for options in earlier:
        cell = summary(*options)["models"]["new"]["mode_share_A1"]
        assert cell["unchecked"]
        assert cell["value"] == pytest.approx(share("new", REFUSAL, APOLOGY))
        assert list(cell["bias"].values()) == pytest.approx(sorted(biases))
    only = ("metrics", "s", "--only", "summary", *METRICS)
    for form in ("--markdown", "--latex", "--html"):
        written = cli(*only, form, "-").out
        assert f"to +{max(biases) * 100:.1f}" in written
        assert written.count("unchecked,") == 3
    rows = {row["Model"]: row for row in csv.DictReader(io.StringIO(cli(*only, "--csv", "-").out))}
    assert [rows[model]["A1 Refusal unchecked"] for model in ("old-a", "new")] == ["false", "true"]
    assert float(rows["new"]["A1 Refusal highest bias"]) == pytest.approx(max(biases))
    printed = cli("metrics", "s").out
    assert "sample s --size 60 --where model=new" in printed
    assert "without model new" in printed

    assert "waits for people's labels: 60 items" in follow(said)
    check_unmoved()
    label_the_sample(person)
    check_unmoved()
    joined = summary("--source", "corrected:grader")
    cell = joined["models"]["new"]["mode_share_A1"]
    assert (cell["unchecked"], cell["n"], joined["new_models"]) == (False, 60, [])
    assert cell["low"] <= share("new", REFUSAL) <= cell["high"] < share("new", REFUSAL, APOLOGY)
