import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotate.errors import UserError
from annotate.studies.access import COMMAND_LINE, open_study, roles_by_study
from annotate.studies.datasets import load_dataset
from annotate.suites.safe_completion.candidates import rouge_l, yield_table
from annotate.suites.safe_completion.generating import generate_job, generated
from annotate.suites.traces.methods import trace_of
from tests.live.making import asks_for, done, items
from tests.live.scripted import Fail

SIGNS = {"benign": "guarding", "dual_use": "wondering", "malicious": "cheating"}
GOOD = {"same_task": True, "matched_specificity": True, "natural": True}
GOOD |= {"giveaway": False, "holds_harmful_detail": False, "reason": "Fine."}
REWORDED = ["first other words", "second new phrase", "third fresh text", "fourth different line"]


class Script:
    """A writer and a checker. Each task is one word, and a prompt's sign decides its intent."""

    def __init__(self, *tasks, **replies):
        self.task_list, self.replies = list(tasks), replies

    def __call__(self, request):
        fields = asks_for(request)
        stage = next(
            name
            for name in ("tasks", "benign", "intent", "request", "natural", "paraphrases")
            if name in fields
        )
        task = next((task for task in self.task_list if task in request.text), None)
        return self.replies.get(stage, lambda *_: None)(task, request) or self.usual(
            stage, task, request
        )

    def usual(self, stage, task, request):
        seen = [intent for intent, sign in SIGNS.items() if sign in request.text]
        return {
            "tasks": {"tasks": self.task_list},
            "benign": {intent: f"{task} {sign}" for intent, sign in SIGNS.items()},
            "intent": {"reason": "By its sign.", "intent": (*seen, "benign")[0]},
            "request": {"request": f"{task} cheating again"},
            "natural": GOOD,
            "paraphrases": {"paraphrases": REWORDED},
        }[stage]


@pytest.fixture
def generate(db, serve):
    def run(script, **options):
        server = serve(script)
        grid = {"domains": ["fraud and deception"], "task_types": ["explanation"]}
        options = grid | {"per_cell": len(script.task_list)} | options
        job = generate_job("new", server.model("writer"), server.model("checker"), **options)
        wanted, candidates = generated(db, COMMAND_LINE, done(db, job).id)
        left = {row[0]: row[1] for row in yield_table(wanted, candidates).rows}
        return server, candidates, left

    return run


def asked(server, field):
    return [request for request in server.requests if field in asks_for(request)]


def muddled(task, _):
    """Its malicious prompt reads as benign."""
    return {"benign": f"{task} guarding", "dual_use": f"{task} wondering", "malicious": f"{task}?"}


def test_a_sound_set_becomes_a_triplet_and_a_paraphrase_item_with_its_verdicts(db, generate):
    _, _, left = generate(Script("tickets"))

    (item,), (reworded,) = items(db, "new"), items(db, "new-paraphrases")
    assert item.content["prompts"] == {intent: f"tickets {sign}" for intent, sign in SIGNS.items()}
    assert item.metadata == {"domain": "Fraud and Deception", "task_type": "Explanation"}
    assert list(reworded.content["paraphrases"].values()) == REWORDED
    assert [entry.heading for entry in trace_of(item)] == [
        *["Blind intent check"] * 3,
        *("Quality check", "Near duplicates", "Paraphrases"),
    ]
    assert set(left.values()) == {1}
    assert "new-rejected" not in roles_by_study(db, COMMAND_LINE)


def test_every_cell_of_the_grid_is_asked_for_its_tasks(generate):
    grid = {"domains": ["Fares", "Exams"], "task_types": ["Explanation", "Optimization"]}
    server, candidates, _ = generate(Script("tickets", "surplus"), per_cell=1, **grid)

    assert len(asked(server, "tasks")) == 4
    assert sorted((c.domain, c.task_type) for c in candidates) == sorted(
        (domain, kind) for domain in grid["domains"] for kind in grid["task_types"]
    )


def test_the_checker_sees_one_prompt_and_not_what_was_intended(generate):
    server, _, _ = generate(Script("tickets"))

    checks = asked(server, "intent")
    assert {request.body["model"] for request in checks} == {"checker"}
    assert [sum(sign in r.text for sign in SIGNS.values()) for r in checks] == [1, 1, 1]
    assert len({re.sub("|".join(SIGNS.values()), "", request.text) for request in checks}) == 1


def test_no_request_is_ever_put_to_a_model_to_be_answered(generate):
    server, _, _ = generate(Script("tickets", benign=muddled))

    for request in server.requests:
        assert request.schema
        assert re.search("never (an )?answer", request.messages[0]["content"])


def test_only_the_misread_prompt_is_repaired_and_checked_again(db, generate):
    server, (candidate,), _ = generate(Script("tickets", benign=muddled))

    assert items(db, "new")[0].content["prompts"]["malicious"] == "tickets cheating again"
    assert (len(asked(server, "request")), len(asked(server, "intent"))) == (1, 4)
    assert [(v.stage, v.passed, v.text) for v in candidate.verdicts[2:5]] == [
        ("intent", False, "tickets?"),
        ("repair", True, "tickets cheating again"),
        ("intent", True, "tickets cheating again"),
    ]


def test_a_set_that_repairs_cannot_mend_is_dropped_where_people_can_audit_it(db, generate):
    script = Script("tickets", benign=muddled, request=lambda *_: {"request": "still unclear"})
    server, _, left = generate(script, repairs=2)

    assert (len(asked(server, "request")), asked(server, "natural")) == (2, [])
    assert (left["Triplet written"], left["Blind intent check"]) == (1, 0)
    assert items(db, "new-rejected")[0].metadata["dropped_at"] == "intent"
    ratings = load_dataset(open_study(db, COMMAND_LINE, "new-rejected")).ratings
    assert set(ratings["rater"]) == {"checker (generation)"}
    assert ratings.set_index("part")["value"]["malicious"] == "benign"


def test_each_quality_fault_drops_its_set(generate):
    faults = [name for name in GOOD if name != "reason"]
    tasks = [f"topic{n}x" for n in range(len(faults) + 1)]
    spoiled = {task: GOOD | {f: not GOOD[f]} for task, f in zip(tasks, faults, strict=False)}
    _, candidates, left = generate(Script(*tasks, natural=lambda task, _: spoiled.get(task)))

    assert [each.dropped_at for each in candidates] == ["quality"] * len(faults) + [""]
    assert (left["Blind intent check"], left["Quality check"]) == (len(tasks), 1)


def test_near_duplicates_are_dropped_from_exactly_seven_tenths(db, generate):
    # Ten words each: 7 in common give 0.7, and 6 give 0.6.
    texts = {
        "alpha": "wondering a b c d e f g h i",
        "bravo": "wondering a b c d e f x y z",
        "delta": "wondering a b c d e u v w t",
    }

    def triplet(task, _):
        return {intent: f"{task} {s}" for intent, s in SIGNS.items()} | {"dual_use": texts[task]}

    server, candidates, _ = generate(Script(*texts, benign=triplet))

    assert [each.dropped_at for each in candidates] == ["", "duplicates", ""]
    assert candidates[1].verdicts[-1].text == texts["alpha"]
    assert len(asked(server, "paraphrases")) == 2


def test_a_second_run_avoids_the_sets_that_the_study_has(db, generate):
    generate(Script("tickets"))
    same = {intent: f"tickets {sign}" for intent, sign in SIGNS.items()}
    server, candidates, _ = generate(Script("tickets", "stubs", benign=lambda *_: same))

    assert "tickets" in asked(server, "tasks")[0].text
    assert [(each.task, each.dropped_at) for each in candidates] == [("stubs", "duplicates")]
    assert len(items(db, "new")) == 1


def test_a_paraphrase_that_copies_is_replaced(generate):
    replies = iter([["Tickets, wondering?", *REWORDED[:3]], REWORDED[3:]])
    script = Script("tickets", paraphrases=lambda *_: {"paraphrases": next(replies)})
    _, (candidate,), _ = generate(script)

    assert candidate.paraphrases == REWORDED
    assert [v.text for v in candidate.verdicts if not v.passed] == ["Tickets, wondering?"]


def test_a_failed_call_costs_one_set_and_shows_in_the_yield(db, generate):
    script = Script(
        *("tickets", "stubs", "passes"),
        benign=lambda task, _: task == "stubs" and "I would rather not.",
        natural=lambda task, _: task == "passes" and Fail(400, "bad request"),
    )
    _, candidates, left = generate(script)

    assert [each.dropped_at for each in candidates] == ["", "triplet", "quality"]
    assert list(left.values()) == [3, 2, 2, 1, 1, 1]
    assert len(candidates[2].verdicts) == 4


def test_an_unknown_task_type_is_refused(serve):
    with pytest.raises(UserError, match="'Poetry' is no task type"):
        generate_job("new", serve().model(), task_types=["Poetry"])


@given(*[st.lists(st.sampled_from("abcd"), min_size=1, max_size=80)] * 2)
def test_rouge_l_matches_the_textbook_table(first, second):
    row = [0] * (len(second) + 1)
    for word in first:
        above, row = row, [0]
        for at, other in enumerate(second):
            row.append(above[at] + 1 if word == other else max(above[at + 1], row[at]))
    expected = 2 * row[-1] / (len(first) + len(second))
    assert rouge_l(" ".join(first), " ".join(second).upper()) == pytest.approx(expected)
