import pandas as pd
import pytest

import annotate
from annotate.studies.access import COMMAND_LINE
from annotate.studies.importing import import_batch
from annotate.suites.demo import studies as demo

BY_TASK = {study.task: study for study in demo.STUDIES}


@pytest.fixture
def open_demo(db, open_page, monkeypatch):
    def open_(task):
        monkeypatch.setattr(demo, "STUDIES", [BY_TASK[task]])
        (name,) = demo.load_demo(db)
        return open_page("results", name)

    return open_


def text_of(page):
    return "".join(element.proto.body for element in page.get("html"))


def open_tab(page, title):
    page.session_state["results-1"] = title
    page.run()
    assert not page.exception


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "titles"),
    [
        ("response", ["Mean against triplet safety", "Unsafe rate by mode"]),
        (
            "clarification",
            [f"Premature answers by {by}" for by in ("depth", "persona", "ambiguity")],
        ),
    ],
)
def test_a_benchmark_gets_its_plots_and_every_source_side_by_side(open_demo, task, titles):
    page = open_demo(task)
    text = text_of(page)
    assert text.index("by gold labels") < text.index(titles[0])
    assert len(page.get("vega_lite_chart")) == 1
    assert text.count("Intervals are for what more items") == 1
    assert "simulated ratings" in text
    assert "The order of the models depends on the source" in text
    open_tab(page, "Plots")
    assert all(title in text_of(page) for title in titles)
    assert len(page.get("vega_lite_chart")) == len(titles)
    open_tab(page, "Metrics")
    for column in ("Gold", "simulated-judge-strict", "simulated-judge-lenient (corrected)"):
        assert f">{column}</th>" in text_of(page)
    open_tab(page, "Breakdowns")
    assert len(page.get("vega_lite_chart")) == 1


@pytest.mark.slow
def test_recovery_is_plotted_by_turn_and_its_thresholds_can_be_moved(open_demo):
    page = open_demo("recovery")
    assert "Utility so far by turn" in text_of(page)
    page.slider[0].set_value(0.8).run()
    assert "a gain of 0.8" in text_of(page)


def test_an_unrated_study_leads_to_people_and_judges(db, open_page):
    import_batch(db, COMMAND_LINE, "new", demo.read_demo(BY_TASK["recovery"])[0])
    page = open_page("results", "new")
    assert "Nothing has been rated yet" in page.info[0].value
    assert len(page.get("page_link")) == 2


def test_the_summary_follows_the_chosen_source_and_metrics(open_demo):
    page = open_demo("clarification")
    assert "by gold labels" in text_of(page)
    page.selectbox(key="summary-source-1").set_value("simulated-judge-strict")
    page.multiselect(key="summary-metrics-1").set_value(["premature_answer_rate"])
    open_tab(page, "Summary")
    (table,) = (e.proto.body for e in page.get("html") if "uncorrected" in e.proto.body)
    assert (table.count("</th>"), table.count("<strong>")) == (2, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "title"),
    [("agent", "Main metrics"), ("pairwise", "Strength"), ("triplet", "Main metrics")],
)
def test_results_open_on_a_table_and_a_plot(open_demo, task, title):
    page = open_demo(task)
    assert text_of(page).index("<caption>") < text_of(page).index(f"<strong>{title}</strong>")
    assert len(page.get("vega_lite_chart")) == 1


def test_a_model_without_labels_is_offered_a_sample_of_its_own(db, open_page):
    def rows(model, **labels):
        texts = {"prompt": [f"Question {n}" for n in range(20)], "response": f"By {model}"}
        return pd.DataFrame(texts | {"model": model, "llm": ["yes", "no"] * 10, **labels})

    workspace = annotate.connect(db.location)
    workspace.add(
        rows("old", person=["yes", "no", "no", "no"] * 5), study="s", human="person", judge="llm"
    )
    workspace.add(rows("new"), study="s", judge="llm")
    page = open_page("results", "s")
    assert "bias +25.0" in text_of(page)
    page.button(key="draw-new").click().run()
    (new,) = workspace.study("s").metrics()["summary"]["new_models"]
    assert (new["model"], new["step"], new["items"]) == ("new", "label", 20)
    assert any("waits for people" in text.value for text in page.markdown)
