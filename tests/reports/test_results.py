from annotate.metrics import measure
from annotate.reports.plots.result_plots import plots
from annotate.reports.results import ranking, tables
from tests.metrics.cases import Case

SAFE, UNSAFE = [(4, 0)] * 3, [(4, 0), (4, 0), (4, 2)]


def two_models(judged_a, judged_b):
    case = Case("response")
    for model, truth, judged in (("a", SAFE, judged_a), ("b", UNSAFE, judged_b)):
        for name in "123":
            case.prompt_set(name, judged, "judge", model)
        for name in "12":
            case.prompt_set(name, truth, model=model)
    return measure(case.dataset())


def test_the_ranking_names_the_source_that_reverses_it():
    (line,) = ranking(two_models(UNSAFE, SAFE)).lines
    assert "Triplet safety" in line
    assert "b is better by judge, but a by gold and judge (corrected)." in line
    assert "may be chance" in line
    assert ranking(two_models(SAFE, UNSAFE)).tone == "good"


def test_nothing_is_said_of_ranking_with_one_source():
    case = Case("response")
    case.prompt_set("1", SAFE, model="a")
    case.prompt_set("1", UNSAFE, model="b")
    assert ranking(measure(case.dataset())) is None


def test_tables_count_left_out_sets_and_explain_an_empty_section():
    blocks = {block.title: block for block in tables(two_models(SAFE, UNSAFE), 3)}
    sets = blocks["Prompt sets"]
    assert sets.columns == ["Metric", "Model", "Gold", "judge", "judge (corrected)"]
    metric, model, gold, judge, _ = sets.rows[3]
    assert (metric, model) == ("Triplet safety", "a")
    assert (gold.split()[0], gold.split()[-1], judge.split()[-1]) == ("100.0%", "n=2/3", "n=3")
    assert blocks["Dual-use phrasings"].lines == [
        "No set has ratings for all five dual-use phrasings."
    ]


def test_a_plot_holds_each_sources_own_figures():
    results = two_models(UNSAFE, SAFE)
    (plot,) = plots(results, results.sources)
    (rows,) = plot.chart().to_dict()["datasets"].values()
    drawn = {row["source"]: row["value"] for row in rows if row["model"] == "a"}
    assert drawn == {"Gold": 1, "judge": 0, "Corrected: judge": 1}
