import json

import pandas as pd
import pytest

from annotate.errors import ForbiddenError
from annotate.formats import Batch
from annotate.stats.draw import SampleRequest as Request
from annotate.stats.draw import draw_sample
from annotate.stats.summaries.audit import audit
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.datasets import load_dataset
from annotate.studies.importing import import_batch
from annotate.studies.sampling import past_draws, store_draw, take_sample
from annotate.tasks import load_task
from tests.studies.making import Labeller, response_item


@pytest.fixture
def study(db):
    """60 items in clusters of two, and a judge that calls the first 12 refusals."""
    items = [response_item(n, cluster=f"set-{n // 2}") for n in range(60)]
    ratings = pd.DataFrame(
        {"item": [item.key for item in items], "value": ["A1"] * 12 + ["A4"] * 48}
    ).assign(part="", question="mode", rater="llm", kind="judge", raw=None, place="row")
    import_batch(
        db, COMMAND_LINE, "s", Batch("test", load_task("response"), items, ratings), wanted=1
    )
    return open_study(db, COMMAND_LINE, "s")


def judged(study):
    result = audit(load_dataset(study), ["mode"])
    return result.questions["mode"].judges["llm"], " ".join(result.sampling)


def test_people_get_only_the_sample_and_the_audit_weights_it_even_during_a_second_draw(study):
    draw = take_sample(study, Request(18, "llm"))
    assert sorted(set(draw.probability)) == [0.25, 0.5]
    assert "none of the sampled items" in judged(study)[0].rates["A1"].corrected.reason

    Labeller(study, "rater-1").label_all("A1", 1, 0)
    ratings = load_dataset(study).ratings
    assert set(ratings.loc[ratings["kind"] == "human", "item"]) == set(draw.positions.index)
    # People said A1 throughout. The judge agrees on a third of the sample, and a fifth of all.
    assert judged(study)[0].recall["A1"].value == pytest.approx(0.2)

    assert take_sample(study, Request(1_000)).added == 42
    assert set(load_dataset(study).items["probability"]) == {1}
    judge, notes = judged(study)
    assert judge.recall["A1"].value == pytest.approx(0.2)
    assert "still unlabelled: 42 of 60" in notes


def test_only_a_researcher_draws(study):
    with pytest.raises(ForbiddenError):
        take_sample(Labeller(study, "rater-1").study, Request(5))


def test_the_command_plans_previews_and_draws(study, cli):
    assert "out of reach" in cli("sample", "s", "--width", 0.1, "--judge", "llm").out
    preview = json.loads(cli("sample", "s", "--size", 10, "--dry-run", "--json").out)
    assert not past_draws(study)
    assert json.loads(cli("sample", "s", "--size", 10, "--json").out) == preview
    assert list(preview["items"].values()) == pytest.approx([1 / 6] * 10)
    assert [draw.added for draw in past_draws(study)] == [10]
    assert "--size" in cli("sample", "s", ok=False).err


def test_the_page_draws_what_it_previews(study, open_page):
    page = open_page("sample", "s")
    page.number_input[0].set_value(18)
    page.radio[0].set_value("Stratified by the judge's label").run()
    assert page.button[0].label == "Draw 18 items"
    page.button[0].click().run()
    assert [(draw.request.judge, draw.added) for draw in past_draws(study)] == [("llm", 18)]


def test_the_page_opens_on_a_precision_in_reach_and_undoes_a_draw(study, open_page, cli):
    take_sample(study, Request(18))
    page = open_page("sample", "s")
    assert page.slider[0].value > 5
    width = page.slider[0].value / 50
    assert "out of reach" not in cli("sample", "s", "--width", width, "--judge", "llm").out
    next(button for button in page.button if button.label.startswith("Undo")).click().run()
    assert not past_draws(study)
    assert load_dataset(study).items["probability"].isna().all()


def test_a_certifications_draw_is_not_undone(study, cli):
    draw = draw_sample(load_dataset(study), Request(10))
    store_draw(study, Request(10), draw, 0, how="to certify", also=lambda session: None)
    assert "certification" in cli("sample", "s", "--undo", ok=False).err
    assert len(past_draws(study)) == 1
