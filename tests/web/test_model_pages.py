from annotate.judges.tuning import list_judges
from annotate.llm.models import Model
from annotate.runs import control as runs
from annotate.runs.execution import run_here
from annotate.runs.saved_models import save_model, saved_models
from annotate.studies.access import COMMAND_LINE
from tests.live.making import judge_job
from tests.live.scripted import ScriptedServer
from tests.studies.making import Labeller, make_study


def labelled(elements, label):
    return next(element for element in elements if element.label == label)


def test_the_owner_adds_a_server_and_a_researcher_can_only_use_it(db, open_page):
    page = open_page("models")
    assert "install-local" in page.info[0].value
    page.radio[0].set_value("A server of yours").run()
    labelled(page.text_input, "Model").set_value("tiny")
    labelled(page.text_input, "Address").set_value("http://127.0.0.1:9/v1")
    labelled(page.button, "Save").click().run()
    assert [model.api_base for model in saved_models(db, COMMAND_LINE)] == ["http://127.0.0.1:9/v1"]

    researcher = Labeller(make_study(db), "researcher-a", "researcher")
    page = open_page("models", token=researcher.token)
    assert [button.label for button in page.button] == ["Test"]
    assert not page.text_input


def test_a_page_queues_a_run_with_its_limits_and_cancels_and_resumes_it(db, open_page):
    make_study(db, 5)
    save_model(
        db,
        COMMAND_LINE,
        "lab",
        Model(name="m", api_base="http://127.0.0.1:9", input_price=1, output_price=0),
    )
    page = open_page("judges", "study")
    assert any("about 5 calls" in text.value for text in page.markdown)
    labelled(page.number_input, "Spending cap, in US dollars").set_value(2)
    labelled(page.button, "Run the judge").click().run()
    (status,) = runs.list_runs(db, COMMAND_LINE)
    assert (status.words, status.run.limits["max_cost"]) == ("Waiting for a worker", 2)

    page = open_page("runs")
    labelled(page.button, "Cancel").click().run()
    assert page.dataframe[0].value["State"].tolist() == ["Cancelled"]
    labelled(page.button, "Resume").click().run()
    assert runs.list_runs(db, COMMAND_LINE)[0].is_active


def test_versions_are_compared_on_dev_and_test_shows_only_on_request(db, open_page):
    study = make_study(db, 8, wanted=1)
    Labeller(study, "annotator-a").label_all("A1", 1, 0)

    def reply(request):
        return {"q0": "A1" if "Second" in request.text else "A2", "q1": 1, "q2": 0}

    with ScriptedServer(reply) as server:
        for instructions, scope in (("First", "dev"), ("Second", "dev"), ("Second", "test")):
            run_here(db, judge_job(study, server.model(), instructions, scope))
    page = open_page("compare_judges", "study")
    dev_items = list_judges(study)[0].items
    assert page.radio[0].options == [f"Fixed {dev_items} answers", "Broke 0 answers"]
    tables = len(page.dataframe)
    assert [judge.looks for judge in list_judges(study)] == [0, 1]
    labelled(page.button, "Score it on test").click().run()
    assert len(page.dataframe) == tables + 1
    assert [judge.looks for judge in list_judges(study)] == [0, 1]


def test_a_large_study_is_planned_and_previewed_only_on_request(db, open_page, monkeypatch):
    monkeypatch.setattr("annotate.web.widgets.large_studies.LARGE_STUDY_ITEMS", 2)
    Labeller(make_study(db, 3), "annotator-a").label_all()
    save_model(db, COMMAND_LINE, "m", Model(name="m", api_base="http://127.0.0.1/v1"))
    for module, start in (("judges", "Run the judge"), ("respond", "Start")):
        page = open_page(module, "study")
        assert start not in [button.label for button in page.button]
        assert start in [button.label for button in page.toggle[0].set_value(True).run().button]
    page = open_page("export", "study")
    assert page.get("download_button")
    assert not page.dataframe
    assert len(page.toggle[0].set_value(True).run().dataframe[0].value) == 9
