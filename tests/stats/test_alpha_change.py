"""The change in alpha between two rounds, against a simulated truth."""

import numpy as np
import pytest

from annotate.stats.agreement.alpha import alpha_change
from annotate.stats.panels.coding import build_panel
from tests.stats.tables import from_table

ITEMS, LABELS = 80, 3


def panel(people, first_item=0):
    people = [[None] * first_item + [*labels] for labels in people]
    dataset = from_table(people, values=[str(label) for label in range(LABELS)])
    return build_panel(dataset, dataset.task.questions[0])


def rated(generator, truth, clarity):
    """Each of two people knows an item with that probability, or guesses. Alpha is its square."""
    guesses = generator.integers(LABELS, size=(2, len(truth)))
    return np.where(generator.random((2, len(truth))) < clarity, truth, guesses)


@pytest.mark.slow
@pytest.mark.parametrize("shift", [0, ITEMS // 2, ITEMS])
def test_the_interval_covers_the_true_change_on_shared_and_on_fresh_items(shift):
    generator, covered, runs = np.random.default_rng(shift), 0, 80
    for _ in range(runs):
        truth = generator.integers(LABELS, size=ITEMS + shift)
        before = panel(rated(generator, truth[:ITEMS], 0.7))
        found = alpha_change(before, panel(rated(generator, truth[shift:], 0.9), shift))
        covered += found.low <= 0.9**2 - 0.7**2 <= found.high
        assert found.width < 0.7
    assert covered / runs >= 0.85  # four standard errors below 95%


def test_shared_items_are_paired():
    generator = np.random.default_rng(0)
    people = rated(generator, generator.integers(LABELS, size=ITEMS), 0.7)
    same, apart = (alpha_change(panel(people), panel(people, shift)) for shift in (0, ITEMS))
    assert (same.value, same.width, apart.value) == (0, 0, 0)
    assert apart.width > 0.3


def test_perfect_agreement_twice_is_no_proof_of_no_change_and_one_person_gives_none():
    perfect = panel([[0, 1, 2, 0, 1, 2]] * 2)
    found = alpha_change(perfect, panel([[0, 1, 2, 0, 1, 2]] * 2, 6))
    assert found.low < -0.2 < 0.2 < found.high
    assert alpha_change(perfect, panel([[0, 1]])).reason == "Only one person has answered."
