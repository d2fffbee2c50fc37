"""The bound itself, over many more audits than whole studies would allow."""

import numpy as np
import pytest

from annotate.stats.error_bound import allowed_errors, kept_until, risk_of

ITEMS, BUDGET, AUDITS = 1_000, 50, 3_000


@pytest.mark.parametrize("size", [0, 60, 200, 600])
@pytest.mark.parametrize("errors", ["first", "spread", "just too many"])
def test_the_bound_fails_no_more_often_than_its_risk_and_not_much_less(size, errors):
    random, place = np.random.default_rng(size), np.arange(ITEMS)
    (allowed,) = allowed_errors(ITEMS, BUDGET, np.array([size]), 0.05)
    wrong = {
        "first": place < 400,
        "spread": place % 3 == 0,
        "just too many": place < BUDGET + 1 + max(allowed, 0),
    }[errors]
    failed = 0
    for _ in range(AUDITS):
        sampled = random.permutation(ITEMS) < size
        end = kept_until(sampled, wrong, allowed, BUDGET)
        failed += (wrong & ~sampled)[:end].sum() > BUDGET
    assert (0.015 if size else 0) <= failed / AUDITS <= (0.06 if size else 0)


def test_all_audits_together_risk_five_percent():
    assert sum(map(risk_of, range(40))) == pytest.approx(0.05)
