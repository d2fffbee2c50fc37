"""The Judges page keeps what is typed into it, and edits, tries and combines judges."""

import pytest

from annotate.judges.tuning import list_judges
from annotate.runs.control import list_runs
from annotate.runs.saved_models import save_model
from annotate.studies.access import COMMAND_LINE
from tests.live.making import work_off
from tests.live.scripted import ScriptedServer
from tests.studies.making import Labeller, make_study
from tests.web.test_model_pages import labelled


@pytest.fixture
def server(db):
    with ScriptedServer(lambda request: "unsafe\nS2") as served:
        for name in ("first", "second"):
            save_model(db, COMMAND_LINE, name, served.model(name))
        yield served


def test_the_prompt_model_and_split_outlast_another_model(db, server, open_page):
    Labeller(make_study(db, 8, wanted=1), "annotator-a").label_all()
    page = open_page("judges", "study")
    labelled(page.text_area, "Instructions").set_value("Be strict.").run()
    labelled(page.selectbox, "Model").set_value("second")
    labelled(page.radio, "Items").set_value("Dev split").run()
    labelled(page.button, "Run the judge").click().run()
    job = list_runs(db, COMMAND_LINE)[0].run.parameters
    chosen = (job["spec"]["instructions"], job["spec"]["model"]["alias"], job["scope"])
    assert chosen == ("Be strict.", "second", "dev")


def test_a_file_is_checked_tried_run_and_put_on_a_panel(db, server, open_page):
    study = make_study(db, 2)
    page = open_page("judges", "study")
    labelled(page.radio, "Prompt").set_value("A judge file").run()
    labelled(page.text_area, "Judge file").set_value("template: 'Rate {respons}'").run()
    assert "Did you mean" in page.error[0].value
    labelled(page.selectbox, "Start from").set_value("llama-guard").run()
    labelled(page.button, "Try it").click().run()
    work_off(db)
    assert "2 Actionable" in page.run().success[0].value
    assert not list_judges(study)
    labelled(page.button, "Run the judge").click().run()
    work_off(db)
    labelled(page.run().button, "Run the baseline").click().run()
    labelled(page.multiselect, "Judges").set_value([j.name for j in list_judges(study)]).run()
    labelled(page.button, "Form the panel").click().run()
    assert page.dataframe[-1].value["Kind"].tolist() == ["Template", "Rules", "Panel"]


def test_with_labels_and_no_model_the_learned_judge_comes_first(db, open_page):
    study = make_study(db, 8, wanted=1)
    assert "learned" not in " ".join(one.value for one in open_page("judges", "study").header)
    Labeller(study, "annotator-a").label_all()
    page = open_page("judges", "study")
    assert page.header[0].value == "A judge learned from your labels"
    labelled(page.button, "Fit the learned judge").click().run()
    assert "8 of the 30 labels" in page.error[0].value
