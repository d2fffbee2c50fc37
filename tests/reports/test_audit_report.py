import json
import re
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from annotate.reports.agreement import agreement_report
from annotate.reports.audit import audit_report
from annotate.reports.layout.html_page import html_page
from annotate.reports.layout.latex_table import table_latex
from annotate.reports.layout.numbers import show
from annotate.reports.layout.tables import Table
from annotate.stats.dataset import JudgeInfo
from annotate.stats.estimate import Estimate
from annotate.stats.planner import plan_labels
from annotate.stats.summaries.agreement import agreement
from annotate.stats.summaries.audit import audit
from annotate.tasks import load_task
from tests.stats.tables import from_rows, from_table, noisy

AWKWARD = r"$5 or $10, __init__, <b>x</b> & 5% #1 | *a* `c` ![](a.png) [x](y) \n ~^{}"
QUESTIONS = {
    ("response", "mode"): ["A1", "A4"],
    ("response", "harm"): ["0", "1", "3"],
    ("clarification", "best_turn"): ["none", "1", "3"],
    ("clarification", "ambiguity"): ["none", "semantic", "semantic|intent"],
    ("recovery", "entries_met"): ["none", "1", "1|2"],
}
RATERS = [("a", "human"), ("b", "human"), ("c", "human"), ("j", "judge"), ("k", "judge")]


@pytest.mark.slow
@settings(max_examples=15)
@given(st.sampled_from(sorted(QUESTIONS)), st.data())
def test_scraps_of_data_give_sentences_and_never_a_nan_or_a_confident_verdict(chosen, data):
    task, question = load_task(chosen[0]), chosen[1]
    keys = st.tuples(st.sampled_from("1234"), st.sampled_from([*RATERS, ("g", "gold")]))
    cells = data.draw(st.dictionaries(keys, st.sampled_from([None, *QUESTIONS[chosen]])))
    rows = [
        (item, "", question, rater, kind, value)
        for (item, (rater, kind)), value in cells.items()
        if value or kind == "judge"
    ]
    columns = {
        name: pd.Series(data.draw(st.lists(choices, min_size=4, max_size=4)), list("1234"))
        for name, choices in {
            "cluster": st.sampled_from("xy"),
            "model": st.sampled_from(["", "m", "n"]),
            "probability": st.sampled_from([float("nan"), 0.5, 1.0]),
        }.items()
    }
    dataset = from_rows(task, rows, columns)
    result = audit(dataset, [question])
    json.dumps(result.to_json(), allow_nan=False)
    text = audit_report(result).markdown() + agreement_report(agreement(dataset)).markdown()
    assert not re.search(r"\b(nan|inf|None)\b", text)
    for name, judge in result.questions[question].judges.items():
        assert judge.verdict.verdict == "not_enough_data"
        assert plan_labels(dataset, 0.1, name, question).more <= len(dataset.items)


def test_the_html_report_stands_alone_and_holds_what_a_reader_needs():
    truth, table = noisy(90, raters=3)
    name = AWKWARD + "\x1b\uffff"
    dataset = replace(
        from_table(table[:2], {name: table[2]}, truth),
        provenance="Simulated <ratings>.",
        judges={name: JudgeInfo("some/model", "abc123", test_looks=3)},
    )
    result = audit(dataset)
    page = html_page(audit_report(result))
    assert page.count("<svg") == 3
    assert not re.search(r'<(script|img|link|b)\b|(src|href)="[^#]', page)
    for fact in (
        "Simulated &lt;ratings&gt;.",
        "abc123",
        "test was scored 3 times",
        "Seed 0, 1,000 resamples",
        "krippendorff 0.",
        f"alpha (nominal) was {show(result.questions['label'].people.alpha)}",
    ):
        assert fact in page


def test_tables_keep_awkward_text_as_text():
    table = Table("Title", ["Name", "Kappa"], [[AWKWARD, Estimate.undefined("No data.")]])
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(table.markdown())
    cells = [[(c.type, c.content) for c in token.children] for token in tokens if token.children]
    assert [("text", AWKWARD)] in cells
    assert cells[-1] == [("text", "Where a figure is missing: No data.")]
    row = next(line for line in table_latex(table).splitlines() if "init" in line)
    assert row.startswith(r"\$5 or \$10, \_\_init\_\_, \textless{}b")
    assert re.findall(r"(?<!\\)[&%#$_~^]", row) == ["&"]


def test_rounding_never_shows_a_near_miss_as_perfect_or_a_negative_zero():
    assert show(Estimate(0.998, -0.001, 1)) == "0.99 [0.00, 1.00]"
    assert show(Estimate(0.9999, 0.5, 1), percent=True) == "99.9% [50.0, 100.0]"


@pytest.mark.parametrize("tuned", [False, True])
def test_only_a_tuned_judge_is_reported_as_tuned(tuned):
    truth, table = noisy(90, raters=3)
    info = JudgeInfo("some/model", "abc123", test_looks=1, tuned=tuned)
    dataset = replace(from_table(table[:2], {"j": table[2]}, truth), judges={"j": info})
    page = html_page(audit_report(audit(dataset)))
    assert ("prompt of j was tuned, test" in page) == tuned
    assert ("while tuning its prompt" in page) == tuned
