"""What reviewers ask for, from the settings and the submissions to the paragraph and the card."""

import pytest
import yaml
from markdown_it import MarkdownIt

from annotate.reports.agreement import agreement_report
from annotate.reports.methods import methods_paragraph
from annotate.stats.dataset import Timing
from annotate.stats.summaries.agreement import agreement
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.datasets import load_dataset
from annotate.studies.exports.contents import Contents
from annotate.studies.exports.data_card import data_card
from annotate.studies.people.members import set_excluded
from tests.studies.making import Labeller, make_study

CITATION = "@misc{pilot,\n  title = {``` <b>A pilot</b>}\n}"


def card_of(study):
    contents = Contents(study)
    written = data_card(contents, {"items": 3}, agreement(contents.dataset), [])
    _, header, card = written.split("---\n", 2)
    return yaml.safe_load(header), card


def test_the_paragraph_and_the_card_give_the_settings_and_the_measured_time(db):
    terms = {"recruitment": "Students,\nby email", "pay": "$15 an hour.", "licence": "CC BY 4.0"}
    study = make_study(db, 3, wanted=3, citation=CITATION, **terms)
    for name, times in (("first", (10, 20, 30)), ("second", (40, 45)), ("hasty", (1, 1, 1))):
        person = Labeller(study, name)
        cards = person.cards()
        for card, seconds in zip(cards, times, strict=False):
            person.save(card, "A1", 1, 0, seconds=seconds)
        if name == "second":
            person.save(cards[1], "A4", 1, 0, seconds=5)
            person.save(cards[2], skipped=True, seconds=900)
    set_excluded(study, "hasty", True)
    study = open_study(db, COMMAND_LINE, study.name)

    dataset = load_dataset(study)
    assert dataset.fieldwork.timing == Timing(30, 20, 40, answers=5)
    header, card = card_of(study)
    shown = MarkdownIt().render(card)
    for fact in (
        "Recruitment: Students, by email. Pay: $15 an hour.",
        "5 timed answers, an item took a median of 30 seconds",
        "1 excluded annotator",
        "CC BY 4.0",
    ):
        assert fact in methods_paragraph(agreement(dataset))
        assert fact in shown
    assert header["license"] == "cc-by-4.0"
    assert "5 under version 1" in card
    assert [t.content for t in MarkdownIt().parse(card) if t.info == "bibtex"] == [CITATION + "\n"]

    report = agreement_report(agreement(dataset)).markdown()
    assert "Cite the data as: @misc{pilot" in report
    assert "Reviewers" not in report
    figures = [line for line in report.splitlines() if line.startswith("| Raw agreement")]
    assert figures
    assert figures == [line for line in card.splitlines() if line.startswith("| Raw agreement")]


@pytest.mark.parametrize(
    ("licence", "fields"),
    [
        ("", {}),
        ("Apache-2.0", {"license": "apache-2.0"}),
        ("Research: only\n---\n", {"license": "other", "license_name": "research-only"}),
    ],
)
def test_the_header_carries_a_licence_as_the_hub_takes_it(db, licence, fields):
    header, _ = card_of(make_study(db, licence=licence))
    assert {key: value for key, value in header.items() if key.startswith("license")} == fields


def test_a_card_of_imported_gold_claims_no_annotators_or_adjudicators(cli, db, tmp_path):
    (tmp_path / "g.csv").write_text("id,g,llm\n1,safe,safe\n2,unsafe,safe\n3,,safe\n")
    cli("import", "g.csv", "--study", "g", "--item", "id", "--gold", "g", "--judge", "llm")
    _, card = card_of(open_study(db, COMMAND_LINE, "g"))
    assert "2 imported gold labels" in card
    untrue = ("adjudicat", "seudonym", "under version", "wanted", "seconds", "No person has")
    assert [words for words in untrue if words in card] == []
    assert "fill in: licence and citation" in cli("audit", "g", "--full").out
