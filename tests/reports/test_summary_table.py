import csv
import io

import pytest

from annotate.errors import UserError
from annotate.metrics import measure
from annotate.reports.layout.exhibits import exhibit
from annotate.reports.layout.latex_table import table_latex
from annotate.reports.results import results_report
from annotate.reports.summary_table import summary_table, usual_source
from tests.metrics.cases import Case

SAFE, UNSAFE = [(4, 0)] * 3, [(4, 0), (4, 0), (4, 2)]


def results_of(truths, labelled=4, judged=4):
    """The judge finds every response safe."""
    case = Case("response")
    for model, truth in truths.items():
        for number in range(labelled):
            case.prompt_set(str(number), truth, model=model)
        for number in range(judged):
            case.prompt_set(str(number), SAFE, "judge", model)
    return measure(case.dataset())


def marks(table):
    return {model: [cell.best for cell in cells] for model, *cells in table.rows}


def test_the_best_is_marked_in_each_metrics_own_direction_and_equals_share_the_mark():
    results = results_of({"a": UNSAFE, "b": SAFE, "c": SAFE})
    table = summary_table(results, "gold", ["triplet_safety", "unsafe_rate", "mean_helpfulness"])
    assert marks(table) == {
        "a": [False] * 3,
        "b": [True, True, False],
        "c": [True, True, False],
        "All models": [False] * 3,
    }
    assert [cell.split()[0] for cell in table.texts[0]] == ["a", "0.0%", "33.3%", "1.00"]
    assert "| b | **100.0% [" in table.markdown()
    assert r"b & \textbf{100.0\%}" in table_latex(table)
    assert "4 sets (Triplet safety); 12 responses" in table.note


def test_nothing_is_marked_where_all_are_equal_or_there_is_one_model():
    for results, source in (
        (results_of({"a": UNSAFE, "b": SAFE}), "judge"),
        (results_of({"a": SAFE}), "gold"),
    ):
        table = summary_table(results, source)
        assert not any(any(row) for row in marks(table).values())
        assert "marked" not in table.note


@pytest.mark.parametrize(
    ("labelled", "judged", "source"),
    [(4, 4, "gold"), (4, 0, "gold"), (4, 12, "corrected:judge"), (0, 4, "judge")],
)
def test_the_default_source_suits_what_was_labelled(labelled, judged, source):
    assert usual_source(results_of({"a": SAFE, "b": UNSAFE}, labelled, judged)).name == source


def test_an_unknown_source_or_metric_is_answered_with_the_choices():
    results = results_of({"a": SAFE})
    assert "corrected" in summary_table(results, "corrected").title
    with pytest.raises(UserError, match="'gold', 'judge', 'corrected:judge'"):
        summary_table(results, "people")
    with pytest.raises(UserError, match="'triplet_safety'"):
        summary_table(results, metrics=["safety"])


def test_csv_has_the_unrounded_numbers_and_no_formula():
    results = results_of({"=1+1": UNSAFE, "模型": SAFE})
    report = results_report(results, source="gold", metrics=["unsafe_rate", "stable_safe"])
    text = exhibit(report, "summary").to_bytes("csv").decode("utf-8-sig")
    first, second, _ = csv.DictReader(io.StringIO(text))
    estimate = results.figures["unsafe_rate"]["=1+1"][results.sources[0]].estimate
    assert (first["Model"], second["Model"]) == ("'=1+1", "模型")
    assert [float(first[f"Unsafe rate{part}"]) for part in ("", " low", " high", " n")] == [
        *estimate.to_json().values()
    ]
    assert (first["Unsafe rate best"], second["Unsafe rate best"]) == ("false", "true")
    assert first["Stably safe"] == ""
    assert first["Stably safe reason"]

    whole = exhibit(report, "safe-completion-prompt-sets-judge").to_csv()
    rows = list(csv.reader(io.StringIO(whole)))[1:]
    assert [row[0] for row in rows[:2]] == ["Mean safety"] * 2
    assert float(rows[0][2]) == pytest.approx(2 / 3)
