import pytest

from annotate.api import Workspace
from tests.api.in_process import run_in_this_process
from tests.live.judges.making import study_with_gold
from tests.live.judges.test_improve import RULE, Obedient, judged
from tests.live.making import work_off
from tests.live.scripted import ScriptedServer


def press(page, label):
    next(button for button in page.button if button.label == label).click()
    return shown(page)


def shown(page):
    page.run()
    assert not page.exception
    return " ".join(element.proto.body for element in page.get("html"))


@pytest.mark.slow
def test_a_tab_of_judges_stresses_a_judge_and_lists_what_flipped(db, open_page):
    study = study_with_gold(Workspace(db))
    study.judge("baseline")
    page = open_page("stress", "study")
    press(page, "Stress it")
    assert "baseline: a clear weakness" in shown(page)
    assert next(box for box in page.selectbox if "flipped" in box.label).value == "apology"


@pytest.mark.slow
def test_the_button_tunes_a_judge_and_test_waits_to_be_asked(db, open_page, monkeypatch):
    run_in_this_process(monkeypatch)
    with ScriptedServer(Obedient()) as server:
        judged(Workspace(db), server)
        page = open_page("improve", "study")
        shown(page)
        press(page, "Improve it")
        work_off(db)
        assert all(words in shown(page) for words in ("gain is unproven", f"+ {RULE}"))
        press(page, "Try it on test")
        work_off(db)
        assert "proven on test" in shown(page)
