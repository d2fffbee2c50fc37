import pytest

from annotate.tasks import load_task
from annotate.web.menu import entries, first_tab, tabs_of
from annotate.web.navigation import PAGES

USUAL = [page for page in PAGES if not page.when]
BY_ADDRESS = {page.module: page for page in PAGES}


def test_the_menu_is_sixteen_pages_in_the_order_of_the_work():
    assert " ".join(page.title for page in entries(USUAL)) == (
        "Studies Overview Items Models Collect Settings People Label Adjudicate Flags Judges "
        "Agreement Review Audit Results Export"
    )


def test_every_other_page_is_a_tab_of_one_of_them():
    tabs = {tab for entry in entries(USUAL) for tab in tabs_of(entry, USUAL)}
    assert {page.title for page in set(USUAL) - tabs} == {"Collect"}
    collect = [tab.title for tab in tabs_of(BY_ADDRESS["collect"], USUAL)]
    assert collect == ["Generate", "Respond", "Converse", "Playground"]


@pytest.mark.parametrize(
    ("task", "tab"), [("triplet", "Respond"), ("recovery", "Converse"), (None, "Generate")]
)
def test_collect_opens_on_what_suits_the_study(task, tab):
    assert first_tab(BY_ADDRESS["collect"], USUAL, task and load_task(task)).title == tab


def test_an_annotator_has_the_card_first_and_chat_as_a_page_of_its_own():
    own = [page for page in PAGES if page.role == "annotator"]
    assert [page.title for page in entries(own)] == ["Label", "Chat"]


def test_every_released_address_still_has_its_page():
    released = (
        "home overview items import_file sample people quality settings label chat adjudicate "
        "respond generate playground converse judges models runs agreement review audit results "
        "export"
    )
    assert set(released.split()) <= set(BY_ADDRESS)
