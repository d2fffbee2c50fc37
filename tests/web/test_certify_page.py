"""The Certify page off its usual path, and the thread that takes the steps."""

import threading

import pytest

from annotate.api import Workspace
from annotate.web import server
from tests.studies.test_final_labels import TRUTH, certified, rated


def buttons(page):
    return {button.label: button for button in page.button}


@pytest.mark.slow
def test_a_void_bound_has_no_download_and_can_be_certified_again(db, open_page):
    workspace = Workspace(db)
    workspace.add(rated("grader", "judge", TRUTH), "s", wanted=1)
    study, _, asked = certified(workspace)
    assert open_page("certify", "s").get("download_button")

    wrong = rated("rater-1", "human", asked).replace({"value": {"yes": "no", "no": "yes"}})
    workspace.add(wrong, "s", update=True)
    page = open_page("certify", "s")
    assert not page.get("download_button")
    (again,) = (b for label, b in buttons(page).items() if label in ("Certify again", "Go on"))
    assert not {"Certify again", "Go on"} & set(buttons(again.click().run()))

    buttons(page)["Stop certifying"].click().run()
    assert "Start" in buttons(page)
    assert set(study.gold()["item"]) == asked


def test_the_steps_go_on_after_a_fault_which_is_logged_once(db, monkeypatch, caplog):
    stopping, faults = threading.Event(), [OSError("away"), OSError("away")]

    def advance(_):
        if faults:
            raise faults.pop()
        stopping.set()

    monkeypatch.setattr(server, "STEP_SECONDS", 0)
    monkeypatch.setattr("annotate.api.certifying.advance_waiting", advance)
    server.keep_certifying(db, stopping)
    assert caplog.text.count("could not go on") == 1
