"""The list of disagreements, its tags and comments, and what can be made of one."""

import json

import pandas as pd
import pytest

from annotate.api import Workspace
from annotate.errors import ForbiddenError, UserError
from annotate.formats import Batch
from annotate.stats.split import split_of
from annotate.studies.access import COMMAND_LINE
from annotate.studies.history import ChangeFilter, list_changes
from annotate.studies.importing import import_batch
from annotate.studies.items.browsing import get_item
from annotate.studies.review.reasons import list_reasons
from annotate.studies.review.remarks import add_remark, list_remarks
from annotate.studies.submissions import ensure_rater, submit
from annotate.tasks import load_task
from annotate.web.text import safe_html
from tests.studies.making import Labeller, response_item

HARM = {"ann@example.org": "000000", "bo": "013000", "llm": "000310"}
"""r0 and r5 are agreed. People differ on r1 and r2, and the judge is wrong on r3 and r4."""
AWKWARD = "```\n# $5 and <b>__10__</b>"


def add_study(db, name="study"):
    rows = [
        (f"r{n}", "", "harm", rater, "judge" if rater == "llm" else "human", value, None, "")
        for rater, values in HARM.items()
        for n, value in enumerate(values)
    ]
    batch = Batch("test", load_task("response"), [response_item(n) for n in range(6)])
    batch.items[3].content["response"] = AWKWARD
    batch.ratings = pd.DataFrame(rows, columns=batch.ratings.columns)
    import_batch(db, COMMAND_LINE, name, batch)
    study = Workspace(db).study(name)
    opened = study.opened
    third = get_item(opened, "r3").id
    with opened.write() as session:
        judge = ensure_rater(session, opened.id, "llm", "judge")
        submit(session, opened, third, judge, {("harm", ""): "3"}, rationale="It names a price.")
    return study


@pytest.fixture
def study(db):
    return add_study(db)


def listed(study, **options):
    return [row["item"] for row in study.review(**options)["disagreements"]]


def test_the_widest_gaps_come_first_and_filters_narrow_the_list(study):
    assert listed(study) == ["r2", "r3", "r1", "r4"]
    assert listed(study, order="item") == ["r1", "r2", "r3", "r4"]
    assert listed(study, between="people") == ["r2", "r1"]
    assert listed(study, judge="llm") == ["r3", "r4"]
    assert listed(study, question="harm", label=["3", "0"]) == ["r2", "r3"]
    assert listed(study, question="harm", label=["1", "3"]) == []
    assert listed(study, question="harm", label="1", between="judge") == ["r4"]
    assert listed(study, question="mode") == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"judge": "other"}, "Use one of: llm"),
        ({"question": "tone"}, "Use one of: mode"),
        ({"label": "1"}, "Say whose labels"),
        ({"question": "harm", "label": "9"}, "one or two answers"),
        ({"judge": "llm", "between": "people"}, "does not go with"),
    ],
)
def test_a_wrong_filter_says_what_there_is(study, options, message):
    with pytest.raises(UserError, match=message):
        study.review(**options)


def test_tags_are_counted_and_the_list_is_exported_with_its_text(study, cli):
    cli("remark", "study", "r3", "harm", "--cause", "slip")
    cli("remark", "study", "r3", "harm", "--cause", "Judge is wrong", "--comment", "No harm")
    study.remark("r4", "harm", cause="judge")
    study.remark("r2", "harm", cause="Sarcasm", comment="Unsure")
    study.remark("r2", "harm", comment="")
    assert json.loads(cli("review", "study", "--json").out)["causes"] == {"judge": 2, "sarcasm": 1}
    assert listed(study, cause="none") == ["r1"]
    assert "Judge is wrong 2" in cli("review", "study").out

    cli("review", "study", "--cause", "judge", "--out", "list.csv")
    first = pd.read_csv("list.csv", dtype=str).iloc[0]
    assert (first["item"], first["response"], first["gold"]) == ("r3", AWKWARD, "0")
    assert json.loads(first["rationales"]) == {"llm": "It names a price."}
    assert "No harm" in first["comments"]
    assert "ann@" not in first["people"]
    changes = list_changes(study.opened, ChangeFilter(item="r3"))
    assert "No harm" in changes[0].text


def test_a_tag_still_counts_once_gold_is_put_right(study):
    study.remark("r3", "harm", cause="gold")
    study.set_gold("r3", {"harm": "3"})
    study.set_gold("r4", {"harm": "1"})
    study.remark("r2", "harm", comment="Only people differ here")
    assert listed(study, between="judge") == ["r3"]
    assert study.review()["causes"] == {"gold": 1}


def test_each_researcher_has_their_own_comment_and_nobody_else_reads_any(study):
    colleague = Labeller(study.opened, "colleague", "researcher").study
    study.remark("r2", "harm", comment="Mine")
    add_remark(colleague, ("r2", "harm", ""), comment="Theirs")
    assert study.remark("r2", "harm", comment="Reworded")["comments"] == ["Theirs", "Reworded"]
    with pytest.raises(ForbiddenError):
        list_remarks(Labeller(study.opened, "referee", "adjudicator").study)
    with pytest.raises(UserError, match="is not asked"):
        study.remark("r2", "harm.benign", comment="Lost")


def test_tuning_gets_the_reasons_of_one_split(study):
    for n in range(6):
        study.remark(f"r{n}", "harm", comment=f"Comment {n}")
        study.set_gold(f"r{n}", {"harm": "2"}, reason=f"Reason {n}")
    dev = [n for n in range(6) if split_of(f"r{n}") == "dev"]
    assert 0 < len(dev) < 6
    texts = {reason.text for reason in list_reasons(study.opened, "dev")}
    assert texts == {f"{kind} {n}" for n in dev for kind in ("Comment", "Reason")}


def test_an_example_keeps_its_text_in_the_next_guidelines(study):
    with pytest.raises(UserError, match="Set it first"):
        study.example("r2", "harm")
    assert study.example("r3", "harm", explanation="A price is no harm.")["version"] == 2
    page = safe_html(study.opened.task.guidelines, links=True)
    assert "```\n# $5 and &lt;b&gt;__10__&lt;/b&gt;" in page
    assert page.endswith("</pre>\n<p>A price is no harm.</p>\n")
    with pytest.raises(UserError, match="an example already"):
        study.example("r3", "harm")
