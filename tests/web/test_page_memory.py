"""A tab that stays open does not keep a study's outdated results in the server."""

import gc

import pytest

from annotate.metrics import Results
from tests.studies.test_review import add_study


@pytest.mark.slow
def test_an_open_tab_holds_no_outdated_results(db, open_page):
    study = add_study(db, "held-in-memory")
    tabs = [open_page("results", study.name)]
    study.set_gold("r0", {"harm": "3"})
    tabs.append(open_page("results", study.name))
    assert all(tab.selectbox for tab in tabs)
    gc.collect()
    alive = [each for each in gc.get_objects() if type(each) is Results]
    assert len({id(each.dataset) for each in alive if each.name == study.name}) == 1
