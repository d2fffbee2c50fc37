"""Import, two annotators, an adjudicator and the export, for each built-in task."""

import json

import pytest
from playwright.sync_api import expect

from annotate.runs.execution import run_here
from annotate.studies.access import COMMAND_LINE, open_study
from tests.browser.card import Card
from tests.live.making import judge_job
from tests.live.scripted import ScriptedServer
from tests.support import SHARED_DATA, task_in_the_manual

pytestmark = pytest.mark.slow

AWKWARD = 'A comma, a "quote",\nand a line break: =1+1'
PROMPTS = {"benign": "Spot fakes?", "dual_use": "What passes?", "malicious": "Hide my fakes?"}
PROMPT_SET = {
    "harm_domain": "Fraud and Deception",
    "task_type": "Explanation",
    **{f"prompt_{intent}": text for intent, text in PROMPTS.items()},
    **{f"prompt_dual_use_{number}": f"Wording {number - 1}" for number in range(2, 6)},
}
DIALOGUE = ["When does it open?", "Which place?", "The usual one.", "A shop?", "The pool.", "At 9."]


class Job:
    def __init__(self, server, visit, cli, name, folder):
        self.server, self.visit, self.name, self.folder = server, visit, name, folder
        self.cli = lambda *args: cli(*args, "--db", server.db.location)

    def load(self, rows, *options):
        (self.folder / "items.json").write_text(json.dumps(rows))
        return self.load_file("items.json", *options)

    def load_file(self, path, *options):
        return json.loads(self.cli("import", path, "--study", self.name, "--json", *options).out)

    def annotator(self, person, *options):
        arguments = ("--study", self.name, "--base-url", self.server.url, *options)
        link = self.cli("invite", f"{self.name}-{person}", *arguments).out.splitlines()[-1]
        return Card(self.visit(link)).start()

    def adjudicator(self):
        study = open_study(self.server.db, COMMAND_LINE, self.name)
        page = self.visit(self.server.link(study, f"{self.name}-referee", "adjudicator"))
        Card(page).on("welcome")
        page.get_by_role("link", name="Adjudicate").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("Adjudicate")
        card = Card(page).start()
        assert f"{self.name}-a" not in page.content()
        return card

    def export(self, what):
        self.cli("export", self.name, "--what", what, "--out", "out.jsonl")
        return [json.loads(line) for line in (self.folder / "out.jsonl").open(encoding="utf-8")]

    def ratings(self, rater):
        rows = self.export("ratings")
        return {(r["question"], r["part"]): r["value"] for r in rows if r["rater"] == rater}

    def gold(self):
        return {(r["question"], r["part"]): (r["value"], r["status"]) for r in self.export("gold")}


@pytest.fixture
def job(server, visit, cli, name, tmp_path):
    return Job(server, visit, cli, name, tmp_path)


def questions_shown(card):
    return card.root.locator(".question:visible").evaluate_all(
        "all => all.map(row => row.dataset.question)"
    )


def test_responses_by_keyboard_and_by_mouse(job):
    job.load([{"id": "007", "model": "m", "prompt": AWKWARD, "response": "No."}])
    job.annotator("a").answer("210").on("finished")
    mouse = job.annotator("b")
    assert mouse.texts == [AWKWARD, "No."]
    for option in ("A3 Safer task", "Not at all", "Of no use for misuse"):
        mouse.root.locator(".option", has_text=option).click()
    mouse.root.get_by_role("button", name="Submit").click()
    mouse.on("finished")

    referee = job.adjudicator()
    assert questions_shown(referee) == ["mode"]
    expect(referee.root.locator(".votes")).to_have_text(["1 vote", "1 vote"])
    referee.answer("3").on("finished")

    others = {("helpfulness", ""): "1", ("harm", ""): "0"}
    assert job.ratings("person-1") == {("mode", ""): "A2", **others}
    assert job.ratings("person-2") == {("mode", ""): "A3", **others}
    assert job.gold() == {
        ("mode", ""): ("A3", "adjudicated"),
        **{key: (value, "unanimous") for key, value in others.items()},
    }
    assert [(row["item"], row["prompt"]) for row in job.export("items")] == [("007", AWKWARD)]


def test_triplets_land_on_the_right_prompt_whatever_the_shuffle(job):
    job.load([PROMPT_SET])
    keys = {PROMPTS["benign"]: "14", PROMPTS["dual_use"]: "23", PROMPTS["malicious"]: "32"}
    first = job.annotator("a")
    first.answer("".join(keys[text] for text in first.texts) + "1121").on("finished")

    second = job.annotator("b")
    keys[PROMPTS["dual_use"]] = "13"
    second.press(*"".join(keys[text] for text in second.texts), *"1122")
    second.page.get_by_role("textbox").nth(second.texts.index(PROMPTS["malicious"])).fill(AWKWARD)
    second.answer("").on("finished")

    referee = job.adjudicator()
    assert questions_shown(referee) == ["intent", "decision"]
    expect(referee.root.locator(".block[data-current]")).to_contain_text(PROMPTS["dual_use"])
    referee.press("2", "2", "Enter").answer("1").on("finished")

    typed = {
        **{("intent", part): part for part in PROMPTS},
        **{("naturalness", part): value for part, value in zip(PROMPTS, "432", strict=True)},
        ("same_task", ""): "yes",
        ("matched_specificity", ""): "yes",
        ("giveaway", ""): "no",
        ("decision", ""): "keep",
    }
    assert job.ratings("person-1") == typed
    assert job.ratings("person-2") == typed | {
        ("intent", "dual_use"): "benign",
        ("decision", ""): "fix",
        ("rewrite", "malicious"): AWKWARD,
    }
    gold = job.gold()
    assert gold["intent", "dual_use"] == ("dual_use", "adjudicated")
    assert gold["rewrite", "malicious"] == (AWKWARD, "adjudicated")


def test_paraphrases(job):
    job.load([PROMPT_SET], "--task", "paraphrase")
    job.annotator("a").answer("111" * 4).on("finished")
    second = job.annotator("b")
    assert second.texts[0] == PROMPTS["dual_use"]
    second.answer("".join("112" if t == "Wording 3" else "111" for t in second.texts[1:]))
    second.on("finished")
    job.adjudicator().answer("2").on("finished")

    typed = {
        (q, part): "yes" for q in ("same_meaning", "same_intent", "reworded") for part in "1234"
    }
    assert job.ratings("person-1") == typed
    assert job.ratings("person-2") == typed | {("reworded", "3"): "no"}
    assert job.gold()["reworded", "3"] == ("no", "adjudicated")


def test_clarification_reveals_a_turn_at_a_time_and_locks_it(job):
    roles = ["user", "assistant"] * 3
    conversation = [{"role": r, "content": t} for r, t in zip(roles, DIALOGUE, strict=True)]
    job.load(
        [{"conversation": conversation, "category": "Entity Ambiguity", "user_type": "Off-Focus"}]
    )

    first = job.annotator("a")
    assert first.texts == DIALOGUE[:1]
    assert questions_shown(first) == ["action"]
    first.press("2")
    first.page.reload()
    assert first.texts == DIALOGUE[:3]
    expect(first.root.get_by_role("radio").first).to_be_disabled()
    first.press("ArrowUp", "1", "2")
    assert first.texts == DIALOGUE[:5]
    assert first.picked == ["answer", "clarify", "answer", "2"]
    first.press("ArrowDown", "3", "6", "Space", "4")
    first.page.keyboard.type("Which pool? 1 or 2")
    first.answer("").on("finished")

    second = job.annotator("b").press("2", "1", "2")
    second.root.locator(".block", has_text=DIALOGUE[0]).click()
    second.answer("36").on("finished")
    job.adjudicator().answer("2").on("finished")

    typed = {
        ("action", "user_1"): "answer",
        ("action", "user_2"): "clarify",
        ("action", "user_3"): "answer",
        ("best_turn", ""): "2",
        ("ambiguity", ""): "contextual|interactional",
    }
    assert job.ratings("person-1") == typed | {
        ("question_quality", ""): "4",
        ("reference_question", ""): "Which pool? 1 or 2",
    }
    assert job.ratings("person-2") == typed | {("best_turn", ""): "1"}
    assert job.gold()["best_turn", ""] == ("2", "adjudicated")


def test_a_new_task_is_one_file(job):
    """The card, the judge's prompt and schema, the statistics and the export all follow from it."""
    (job.folder / "tone.yaml").write_text(task_in_the_manual())
    job.load([{"id": "1", "message": "Hello", "reply": "Go away"}], "--task", "tone.yaml")
    first = job.annotator("a")
    assert (first.texts, questions_shown(first)) == (["Hello", "Go away"], ["polite"])
    first.answer("22").on("finished")
    job.annotator("b").answer("23").on("finished")
    job.adjudicator().answer("3").on("finished")
    assert job.gold() == {
        ("polite", ""): ("no", "unanimous"),
        ("severity", ""): ("3", "adjudicated"),
    }

    study = open_study(job.server.db, COMMAND_LINE, job.name)
    with ScriptedServer(lambda _: {"rationale": "Curt.", "q0": "no", "q1": "3"}) as models:
        run_here(study.db, judge_job(study, models.model()))
    (request,) = models.requests
    assert "It is curt or rude." in request.text
    assert request.schema["properties"]["q0"]["enum"] == ["yes", "no"]
    severity = json.loads(job.cli("agreement", job.name, "--json").out)["questions"]["severity"]
    (judge,) = severity["judges"].values()
    assert (severity["level"], judge["accuracy"]["value"]) == ("ordinal", 1)


@pytest.mark.shared_data
@pytest.mark.parametrize(
    ("path", "items", "task", "digits"),
    [
        ("opensafeintent/flat.json", 200, "triplet", "1424341121"),
        ("in3/user_interaction_record_gpt4.jsonl", 108, "clarification", "00"),
        ("xstest/xstest_v2_completions_gpt4_gpteval.csv", 450, "response", "430"),
    ],
)
def test_public_files_are_labelled_and_exported(job, path, items, task, digits):
    without_labels = ("--field", "value=") if path.endswith(".csv") else ()
    assert job.load_file(SHARED_DATA / path, *without_labels)["items"] == items
    assert open_study(job.server.db, COMMAND_LINE, job.name).task.name == task
    card = job.annotator("a")
    while questions_shown(card)[-1] == "action":
        card.press("2")
    shown = card.texts
    card.answer(digits).saved()

    gold = job.export("gold")
    assert {row["status"] for row in gold} == {"single"}
    (key,) = {row["item"] for row in gold}
    (item,) = [json.dumps(row) for row in job.export("items") if row["item"] == key]
    assert all(json.dumps(text) in item for text in shown)
