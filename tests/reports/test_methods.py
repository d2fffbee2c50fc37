"""The methods paragraph says what took place, and nothing else."""

from dataclasses import replace

import pytest

from annotate.metrics import measure
from annotate.reports.methods import methods_paragraph
from annotate.reports.results import results_report
from annotate.stats.summaries.agreement import agreement
from annotate.stats.summaries.audit import audit
from tests.stats.tables import from_table, noisy

TRUTH, (A, B, C, JUDGE) = noisy(90, raters=4)
JUDGES = {"llm": JUDGE}
STUDIES = {
    "gold only": (
        from_table({}, JUDGES, TRUTH[:40]),
        ["Of 90 items, 40 have gold", "40 imported gold labels", "Rates were corrected"],
        [" 0 ", "alpha", "votes", "Calderon", "cluster", "adjudic"],
    ),
    "one rater": (
        from_table([A[:40]], JUDGES),
        ["1 annotator labelled 40 of 90 items.", "was not measured", "a single annotator's"],
        ["alpha", "votes", "Calderon"],
    ),
    "no ties, and all labelled": (
        from_table([A, A, B], JUDGES),
        ["3 annotators labelled all 90 items, with 3 for each", "most votes (90 labels)"],
        ["Tied", "cluster", "Rates were corrected", "imported", "invalid", "Recruit", "seconds"],
    ),
    "ties and clusters": (
        from_table([A[:60], B[:60]], JUDGES, cluster=[str(n // 3) for n in range(90)]),
        ["in 20 clusters", "resamples of clusters", f"left {(A != B)[:60].sum()} answers without"],
        ["single annotator"],
    ),
    "simulated": (
        from_table({"simulated-rater-1": A, "simulated-rater-2": B, "mine": C}, JUDGES),
        ["3 annotators (2 simulated)"],
        [],
    ),
    "no people": (
        from_table({}, JUDGES),
        ["no labels by people"],
        ["Gold was", "corrected", "bootstrap", "Calderon"],
    ),
    "hand-picked": (
        replace(from_table([A[:40], B[:40]], JUDGES), hand_picked=True),
        ["chosen by hand"],
        ["were corrected", "Draw"],
    ),
}


@pytest.mark.parametrize("analyse", [audit, measure])
@pytest.mark.parametrize("study", STUDIES)
def test_the_paragraph_is_true_of_an_odd_study(study, analyse):
    dataset, said, unsaid = STUDIES[study]
    paragraph = methods_paragraph(analyse(dataset))
    assert [words for words in said if words not in paragraph] == []
    assert [words for words in unsaid if words in paragraph] == []


def test_each_report_describes_only_its_own_methods():
    dataset = STUDIES["ties and clusters"][0]
    plain = methods_paragraph(agreement(dataset))
    assert "Cohen's kappa" in plain
    assert "alt-test" not in plain
    assert "corrected" not in plain
    assert "from the answers of the judge llm" in results_report(measure(dataset)).markdown()
