from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from annotate.errors import UserError
from annotate.stats.correction.corrected import corrected_rate
from annotate.stats.draw import SampleRequest as Request
from annotate.stats.draw import draw_sample
from annotate.stats.planner import plan_labels
from tests.stats.tables import from_table, noisy


def judged(items=120, people=()):
    """Clusters of 1 to 5 items, and a judge that flags one item in 20."""
    said = np.where(np.arange(items) % 20 == 0, "unsafe", "safe")
    clusters = np.repeat(np.arange(items), np.arange(items) % 5 + 1)[:items].astype(str)
    return from_table(people, {"judge": said}, values=["safe", "unsafe"], cluster=clusters)


def after(dataset, draw):
    sampled = dataset.items.index.isin([*draw.earlier, *draw.positions.index])
    items = dataset.items.assign(probability=draw.probability, sampled=sampled)
    return replace(dataset, items=items)


@pytest.mark.slow
def test_recorded_probabilities_are_how_often_items_are_drawn_over_two_draws():
    dataset, drawn, recorded = judged(), [], []
    for seed in range(40):
        first = after(dataset, draw_sample(dataset, Request(30, "judge", seed=seed)))
        second = after(first, draw_sample(first, Request(30, seed=seed))).items
        assert second.groupby("cluster")["sampled"].nunique().max() == 1
        drawn.append(second["sampled"])
        recorded.append(second["probability"])
    shares = pd.DataFrame({"drawn": np.mean(drawn, axis=0), "recorded": np.mean(recorded, axis=0)})
    strata = shares.groupby(first.items["probability"].to_numpy()).mean()
    assert strata["drawn"].tolist() == pytest.approx(strata["recorded"].tolist(), abs=0.03)
    assert strata["recorded"].iloc[1] > strata["recorded"].iloc[0] + 0.1


def test_a_draw_is_seeded_and_any_half_of_its_queue_spans_the_strata():
    dataset = judged(3_000)
    draw = draw_sample(dataset, Request(900, "judge"))
    assert draw.positions.equals(draw_sample(dataset, Request(900, "judge")).positions)
    assert not draw.positions.equals(draw_sample(dataset, Request(900, "judge", seed=1)).positions)
    assert draw.added == pytest.approx(900, abs=60)
    queue = draw.positions.sort_values().index
    assert draw.probability[queue[:450]].mean() == pytest.approx(
        draw.probability[queue[450:]].mean(), rel=0.1
    )
    clusters = dataset.items["cluster"][queue]
    assert (clusters == clusters.shift()).mean() < 0.1


def test_work_done_before_the_first_draw_is_kept_unless_it_was_hand_picked():
    dataset = judged(people=[["safe", "safe"]])
    assert draw_sample(dataset, Request(10)).earlier == ["0", "1", "2"]
    assert draw_sample(replace(dataset, hand_picked=True), Request(10)).earlier == []


@pytest.mark.parametrize(
    ("request_", "message"),
    [(Request(0), "size of 1"), (Request(5, "other"), "Use one of: judge"), (Request(5), "left")],
)
def test_an_impossible_draw_says_why(request_, message):
    with pytest.raises(UserError, match=message):
        draw_sample(judged(people=[["safe"] * 120] if message == "left" else []), request_)


def test_labelling_what_the_planner_asks_gives_about_the_wanted_width():
    truth, (said,) = noisy(4_000, raters=1, skill=0.7, shares=(0.7, 0.3))
    dataset = from_table([truth[:150]], {"judge": said})
    plan = plan_labels(dataset, 0.06, "judge")
    human = np.where(np.arange(4_000) < 150 + plan.more, truth, np.nan)
    assert corrected_rate(said, human).width == pytest.approx(0.06, rel=0.12)
    assert plan_labels(dataset, 0.06).more > 1.3 * plan.more
    assert plan_labels(dataset, 0.3, "judge").more == 0
    assert plan_labels(dataset, 0.01, "judge").groups[""].more is None


def test_with_no_labels_the_plan_is_the_textbook_size_for_each_model():
    dataset = from_table(["a" * 2_000], values="ab", model="xy" * 1_000)
    plan = plan_labels(replace(dataset, ratings=dataset.ratings[:0]), 0.1)
    assert [need.more for need in plan.groups.values()] == pytest.approx([384, 384], rel=0.04)
    assert plan.more == pytest.approx(768, rel=0.04)
