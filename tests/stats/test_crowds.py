"""A crowd's figures, worked out for all at once, are those of one annotator or pair at a time."""

import numpy as np
import pytest

from annotate.stats.agreement import alpha
from annotate.stats.agreement import kappa as crowds
from annotate.stats.agreement.annotators import against_the_rest, annotators, pairs
from annotate.stats.agreement.kappa import Paired
from annotate.stats.panels.coding import build_panel
from tests.stats.tables import from_table, noisy


def crowd(seed, people=30, items=60, level="nominal"):
    """Each has from one item to all. Odd seeds have clusters, and every third has weights."""
    random = np.random.default_rng(seed)
    _, labels = noisy(items, people, seed=seed)
    rated = random.random(labels.shape) < np.geomspace(0.02, 1, people)[:, None]
    columns = {"cluster": np.arange(items) // (3 if seed % 2 else 1)}
    if seed % 3 == 0:
        columns["probability"] = random.choice([0.2, 0.7], items)
    dataset = from_table(np.where(rated, labels, None).tolist(), level=level, **columns)
    return build_panel(dataset, dataset.task.questions[0])


def same(found, expected):
    return found.to_json() == pytest.approx(expected.to_json(), abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_each_annotator_and_pair(seed, monkeypatch):
    monkeypatch.setattr(crowds, "CELLS_AT_ONCE", 600)
    panel = crowd(seed)
    found = annotators(panel)
    assert len(found) > crowds.CROWD
    for name, votes in zip(panel.people, panel.votes_by_person, strict=True):
        alone = against_the_rest(panel, votes, "Nobody else rated the same items.")
        assert same(found[name].agreement, alone.accuracy())
        assert same(found[name].kappa, alone.kappa(quick=True))
    table = np.full((len(panel.people), panel.size), -1)
    table[panel.votes.rater, panel.votes.unit] = panel.votes.label
    listed = pairs(panel)
    assert len(listed) == np.triu((table >= 0) * 1 @ (table >= 0).T > 0, 1).sum()
    for pair in listed:
        one, other = (table[panel.people.index(name)] for name in (pair.first, pair.second))
        units = np.flatnonzero((one >= 0) & (other >= 0))
        assert same(
            pair.kappa, Paired(panel, units, one[units], other[units], "").kappa(quick=True)
        )


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_alpha_without_one_of_a_crowd_is_close_to_resampling_for_each(level, monkeypatch):
    panel = crowd(2, people=60, level=level)
    quick = alpha.alpha_without_each(panel)
    monkeypatch.setattr(alpha, "MINOR_SHARE", 0)
    slow = alpha.alpha_without_each(panel)
    assert quick != slow
    for name, exact in slow.items():
        assert (quick[name].value, quick[name].n) == (pytest.approx(exact.value), exact.n)
        ends = quick[name].low, quick[name].high
        assert ends == pytest.approx((exact.low, exact.high), abs=0.1 * exact.width)
