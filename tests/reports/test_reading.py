"""What a reader is shown: a plain verdict, readable names, each note once, and plots that fit."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import annotate
from annotate.api.analysis import Labels
from annotate.errors import UserError
from annotate.judge_names import find_judge, judge_titles
from annotate.metrics import measure
from annotate.reports.layout.drawing import screen_svg
from annotate.reports.layout.exhibits import exhibit, exhibits
from annotate.reports.results import results_report
from annotate.reports.summary_table import Summary
from annotate.stats.dataset import JudgeInfo
from tests.metrics.cases import Case
from tests.stats.tables import from_table, noisy

FIRST, SECOND = "grader@714f5bf1", "grader@0a1b2c3d"
COLUMN_POINTS, WINDOW_ROOM = 3.3 * 72, 1024 - 220 - 64


def labels(items=240):
    random = np.random.default_rng(0)
    truth = random.random(items) < 0.3

    def rater(wrong):
        return np.where(truth ^ wrong, "unsafe", "safe")

    frame = pd.DataFrame({name: rater(random.random(items) < 0.03) for name in "abc"})
    frame[FIRST] = rater(truth & (random.random(items) < 0.45))
    frame[SECOND] = rater(random.random(items) < 0.02)
    return frame.assign(id=range(items))


@pytest.fixture(scope="module")
def audit():
    return annotate.audit(labels(), human=[*"abc"], judge=[FIRST, SECOND])


def test_a_verdict_is_a_sentence_a_next_step_and_a_picture_before_any_evidence(audit):
    opening = audit.to_markdown().partition("### Verdicts")[2].partition("###")[0]
    assert (
        "but it says “unsafe” less often than people do.\n- Next: Report people's rates" in opening
    )
    assert "about as well as they agree with each other" in opening
    assert not re.search("alt-test|epsilon|recall", opening)
    drawn = dict(re.findall(r"^    (\S.*?) +([.o-]{31})", opening, re.MULTILINE))
    assert drawn["grader-v1"].index("o") < drawn["Another annotator"].index("o")
    judge = audit["questions"]["label"]["judges"][FIRST]
    assert judge["summary"] in opening
    assert judge["next_step"] in opening


def test_the_reasons_give_the_recall_of_the_table_and_no_other(audit):
    judge = audit["questions"]["label"]["judges"][FIRST]
    (reason,) = (line for line in judge["reasons"] if line.startswith("It finds"))
    found, of = map(int, re.match(r"It finds (\d+) of (\d+)", reason).groups())
    assert found / of == pytest.approx(judge["recall"]["unsafe"]["value"])
    assert "%" not in reason
    assert audit.to_markdown().count("| Recall |") == 2


def test_judges_are_shown_by_title_and_keep_their_keys_and_exhibits(audit):
    assert "@" not in audit.to_markdown()
    assert {*audit["questions"]["label"]["judges"]} == {FIRST, SECOND}
    names = {"label-judges-against-gold", "label-judges-against-the-human-band-plot"}
    assert {*names, "label-recall-and-precision-of-grader-714f5bf1"} <= audit.exhibits().keys()
    plotted = str(audit.exhibit("label-judges-against-the-human-band-plot").block.spec())
    assert "grader-v2" in plotted
    assert SECOND not in plotted


def test_a_tuned_judges_verdict_quotes_a_kappa_that_the_table_has():
    truth, table = noisy(240, raters=3)
    tuned = {"j": JudgeInfo("some/model", "abc123", tuned=True)}
    dataset = replace(from_table(table[:2], {"j": table[2]}, truth), judges=tuned)
    written = Labels(dataset).audit().to_markdown()
    quoted = re.search(r"Kappa against gold on the test split is (.*?\])", written)[1]
    assert re.search(rf"\| j, on the test split \|.* {re.escape(quoted)} \|", written)


@pytest.mark.parametrize(
    ("items", "labelled", "judged", "step"),
    [
        (20, 20, 20, "Add items, and have people label about 30 more."),
        (200, 20, 200, "Have people label about 30 more items."),
        (200, 200, 20, "Run it on the rest of the labelled items."),
    ],
)
def test_the_next_step_is_one_that_can_be_taken(items, labelled, judged, step):
    answers = np.arange(items) % 2
    dataset = from_table([answers] * 2, {"j": answers})
    ratings = dataset.ratings
    given = ratings["item"].astype(int) < np.where(ratings["kind"] == "judge", judged, labelled)
    result = Labels(replace(dataset, ratings=ratings[given])).audit()
    assert result["questions"]["label"]["judges"]["j"]["next_step"] == step


def test_a_title_names_one_judge():
    assert judge_titles([FIRST, "llm"]) == {FIRST: "grader", "llm": "llm"}
    taken = ["grader", FIRST, "grader-v2", SECOND]
    assert [*judge_titles(taken).values()] == ["grader", "grader-v1", "grader-v2", SECOND]
    for stored, title in judge_titles(taken).items():
        assert find_judge(title, taken) == find_judge(stored, taken) == stored
    with pytest.raises(UserError, match="several versions: 'grader-v1', 'grader-v2'"):
        find_judge("grader", [FIRST, SECOND])


def test_a_study_takes_a_title_wherever_it_takes_a_judge(db):
    workspace = annotate.connect(db.location)
    frame = labels(120).assign(prompt=lambda rows: rows["id"].map("Question {}".format))
    frame.loc[frame.sample(40, random_state=0).index, [*"abc"]] = None
    workspace.add(frame, study="s", human=[*"abc"], judge=[FIRST, SECOND], sample="random")
    study = workspace.study("s")
    titles = {judge["title"]: judge["name"] for judge in study.judges()["judges"]}
    assert sorted(titles) == ["grader-v1", "grader-v2"]
    for ask in (
        lambda name: study.metrics(source=f"corrected:{name}")["summary"],
        lambda name: study.sample(10, judge=name, dry_run=True),
        lambda name: study.plan_sample(0.2, judge=name),
        lambda name: study.review(judge=name),
        lambda name: study.judge_scores(name),
        lambda name: study.certify(name, dry_run=True)["judges"],
        lambda name: bool(study.audit(require=f"{name}>=use_with_correction")),
    ):
        assert ask("grader-v2") == ask(titles["grader-v2"])


def results_with_a_new_model():
    """The judge finds only the new model safe, and people have labelled none of it."""
    safe, unsafe = [(4, 0)] * 3, [(4, 0), (4, 0), (4, 2)]
    case = Case("response")
    for model in ("a-model-with-a-rather-long-name", "b", "new"):
        for number in range(8):
            answers = unsafe if model == "b" or number % 2 else safe
            case.prompt_set(str(number), safe if model == "new" else answers, "judge", model)
            if model != "new" and number < 6:
                case.prompt_set(str(number), answers, model=model)
    return measure(replace(case.dataset(), provenance="Simulated ratings. " * 8))


@pytest.mark.parametrize("source", [None, "corrected", "judge"])
def test_an_unchecked_row_is_never_the_best(source):
    cells = Summary(results_with_a_new_model(), source, ["triplet_safety"]).to_json()["models"]
    best, _, new = (cell["triplet_safety"] for cell in cells.values())
    assert (new["value"], new["unchecked"], new["best"]) == (1, True, False)
    assert (best["unchecked"], best["best"]) == (False, True)


def test_a_report_gives_each_note_once_and_a_table_alone_keeps_its_own():
    report = results_report(results_with_a_new_model())
    body = report.markdown().partition("## Methods")[0]
    for note in ("Brackets hold 95% intervals.", "Intervals are for what more items"):
        assert body.count(note) == 1
        assert note in exhibit(report, "summary").to_latex().replace("\\", "")


def width_of(svg):
    return float(re.search(r'<svg[^>]* width="([\d.]+)"', svg)[1])


@pytest.mark.slow
def test_plots_fit_a_small_window_and_are_legible_in_a_papers_column(audit):
    metrics = exhibits(results_report(results_with_a_new_model()))
    figures = [
        one for one in (*metrics.values(), *audit.exhibits().values()) if "pdf" in one.formats
    ]
    assert len(figures) > 4
    for one in figures:
        assert width_of(screen_svg(one.block)) <= WINDOW_ROOM, one.name
        svg = one.to_svg()
        plot = svg.partition("role-title")[0]
        smallest = min(map(float, re.findall(r'font-size="([\d.]+)px"', plot)))
        assert smallest * COLUMN_POINTS / width_of(svg) >= 7, one.name


def test_a_plot_of_differences_marks_zero():
    labels = Labels(results_with_a_new_model().dataset)
    compared = labels.compare("mean_safety", source="judge").exhibits().values()
    (spec,) = (one.block.spec() for one in compared if "pdf" in one.formats)
    line = spec["layer"][0]
    assert (line["mark"]["type"], line["data"]["values"]) == ("rule", [{"zero": 0}])


def test_prompts_that_are_in_no_sets_get_refusals_and_helpfulness_in_the_table(db):
    answers = {"mode": ["A1", "A4"] * 5, "helpfulness": [1, 4] * 5, "harm": 0}
    rows = pd.DataFrame(answers | {"id": range(10), "rater": "a", "response": "Text."})
    workspace = annotate.connect(db.location)
    workspace.add(rows.assign(prompt=rows["id"].map("Q {}".format)), study="s", task="response")
    (row,) = workspace.study("s").metrics()["summary"]["models"].values()
    assert {"unsafe_rate", "mean_helpfulness", "mode_share_A1"} <= row.keys()
