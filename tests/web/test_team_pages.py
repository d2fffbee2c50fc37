import re

from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.crowds.joining import join
from annotate.studies.crowds.links import list_crowds
from annotate.studies.people.sign_in import actor_for, redeem
from annotate.studies.progress import list_members
from annotate.studies.quality.inbox import count_messages
from annotate.studies.quality.practice import PracticeItem, list_practice
from annotate.studies.settings import Settings
from annotate.web.navigation import PAGES
from annotate.web.pages.settings.study import PRACTICE, SECTIONS
from tests.studies.crowding import EXPECTED, RIGHT
from tests.studies.making import Labeller, make_study

TABS = [page.module for page in PAGES if {page.module, page.under} & {"people", "settings"}]


class Tab:
    """One tab of a page, used by its widgets' labels."""

    def __init__(self, open_page, address):
        self.page = open_page(address, "study")

    def run(self):
        self.page.run()
        assert not self.page.exception, self.page.exception[0].stack_trace
        return self

    def widget(self, kind, label):
        return next(each for each in getattr(self.page, kind) if each.label.startswith(label))

    def fill(self, kind, label, value):
        self.widget(kind, label).set_value(value)
        return self

    def click(self, label):
        next(button for button in self.page.button if button.label == label).click()
        return self.run()

    @property
    def tokens(self):
        return [re.search(r"token=([\w-]+)", code.value)[1] for code in self.page.code]


def test_every_tab_of_an_empty_study_draws_something(db, open_page):
    make_study(db)
    for address in (*TABS, "flags"):
        page = open_page(address, "study")
        assert page.main.children, address
        assert not page.error, address


def test_links_are_shown_once_and_a_member_can_be_changed_and_erased(db, open_page):
    study = make_study(db)
    tab = Tab(open_page, "people")
    tab.fill("text_area", "Names", " rater-1 \n\nrater-2").click("Invite")
    assert actor_for(db, redeem(db, tab.tokens[1])[0]).name == "rater-2"
    assert not tab.click("I have copied them").tokens

    tab.fill("selectbox", "Change someone", "rater-1").run()
    for label in ("Pause", "Exclude ratings", "Make adjudicator", "Revoke"):
        tab.click(label)
    member = list_members(study)[0]
    assert (member.role, member.status) == ("adjudicator", "Paused, excluded, no valid link")
    assert len(tab.click("New link").tokens) == 1

    assert tab.fill("text_input", "Type their name", "rater-2").click("Erase").page.error
    tab.fill("text_input", "Type their name", "rater-1").click("Erase")
    assert [(m.name, m.status) for m in list_members(study)] == [
        ("person-1", "Erased"),
        ("rater-2", "Not started"),
    ]
    assert any("backups" in info.value for info in tab.page.info)
    assert not tab.tokens


def test_a_crowd_opens_with_the_suggested_consent_and_shows_up_for_payment(db, open_page):
    study = make_study(db)
    tab = Tab(open_page, "crowds").fill("text_input", "Completion code", "DONE1")
    assert "reach you" in tab.click("Open the link").page.error[0].value
    tab.fill("text_input", "How participants", "Message us.").click("Open the link")
    assert "&PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}" in tab.page.code[0].value
    assert "Message us." in open_study(db, COMMAND_LINE, "study").settings.consent
    join(db, tab.tokens[0], {"id": "p1"})
    tab.click("Close")
    assert [(crowd.open, crowd.joined) for crowd in list_crowds(study)] == [(False, 1)]
    paid = Tab(open_page, "payment").page.dataframe[0].value
    assert paid["Participant id"].tolist() == ["p1"]


def test_the_quality_page_shows_a_person_edits_practice_and_ticks_off_a_note(db, open_page):
    study = make_study(db, 22)
    Labeller(study, "rater-2").label_all()
    worker = Labeller(study, "rater-1")
    worker.save(worker.cards()[0], *RIGHT, seconds=0.1, note="<b>$5</b>")
    while cards := worker.cards():
        for card in cards:
            worker.save(card, *RIGHT, seconds=7)
    tab = Tab(open_page, "quality").fill("selectbox", "Look at", "rater-1").run()
    assert "7.00 <span>[7.00, 7.00]</span>" in tab.page.get("html")[0].proto.body

    tab = Tab(open_page, "practice").fill("radio", "Source", "Choose an item").run()
    *_, harm = (box for box in tab.page.selectbox if box.label == "Harm")  # Gold has one too.
    harm.set_value("")
    tab.fill("text_area", "Explanation", "Why.").click("Save")
    marked = {key: value for key, value in EXPECTED.items() if key[0] != "harm"}
    assert list_practice(study) == [PracticeItem("r0", "training", marked, "Why.")]
    tab.fill("radio", "Source", "Draw at random").run().click("Add")
    assert len(list_practice(study)) == 6
    tab.click("Return 6 items")
    assert list_practice(study) == []

    tab = Tab(open_page, "flags")
    assert "&lt;b&gt;$5" in tab.page.get("html")[0].proto.body
    tab.click("Mark as handled")
    assert count_messages(study) == 0


def test_every_setting_has_a_place_on_a_page():
    elsewhere = {"consent", "hand_picked"}  # its own tab; the Sample page
    assert {
        name for s in (SECTIONS | PRACTICE).values() for name in s
    } == Settings.model_fields.keys() - elsewhere


def test_settings_consent_and_guidelines_are_saved(db, open_page):
    task = make_study(db, check_rate=0.07).task
    tab = Tab(open_page, "settings").fill("number_input", "People for each", 3)
    tab.fill("selectbox", "A disputed", True).click("Save")
    Tab(open_page, "practice").fill("number_input", "Pass mark", 70.0).click("Save")
    tab = Tab(open_page, "consent").fill("text_input", "How participants", "Write.")
    tab.click("Fill it in").click("Save")
    tab = Tab(open_page, "guidelines").click("Publish as a new version")
    tab.fill("text_area", "Content warning", "Take care.").click("Publish as a new version")

    study = open_study(db, COMMAND_LINE, "study")
    assert study.settings.model_copy(update={"consent": ""}) == Settings(
        wanted=3, pass_mark=0.7, extra_rater=True, check_rate=0.07
    )
    assert "**Questions and requests.** Write." in study.settings.consent
    assert (study.task_version, study.task) == (
        2,
        task.model_copy(update={"warning": "Take care."}),
    )
