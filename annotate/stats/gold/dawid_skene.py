"""Dawid and Skene (1979): weigh each vote by its rater's estimated confusion matrix."""

import numpy as np
import scipy

from annotate.stats.estimate import Floats, Ints

MAX_ROUNDS = 200
TOLERANCE = 1e-5
PRIOR_RIGHT, PRIOR_WRONG = 1.5, 0.5
"""Pseudo-votes in each row of a confusion matrix, so that a few votes make nobody infallible."""


def posterior(unit: Ints, rater: Ints, label: Ints, units: int, labels: int) -> Floats:
    """The probability of each label for each unit, given one (unit, rater, label) a vote."""
    raters = int(rater.max()) + 1
    votes = scipy.sparse.csr_array(
        (np.ones(len(unit)), (unit, rater * labels + label)), shape=(units, raters * labels)
    )
    right = np.eye(labels, dtype=bool)
    prior = np.where(right, PRIOR_RIGHT, PRIOR_WRONG / max(labels - 1, 1))
    belief = np.bincount(unit * labels + label, minlength=units * labels).reshape(units, labels)
    current: Floats = belief / np.maximum(belief.sum(axis=1, keepdims=True), 1)
    for _ in range(MAX_ROUNDS):
        # Indexed by rater, said, true.
        confusion = np.asarray(votes.T @ current).reshape(raters, labels, labels) + prior
        confusion /= confusion.sum(axis=1, keepdims=True)
        scores = votes @ np.log(confusion).reshape(-1, labels) + np.log(current.sum(axis=0) + 1)
        updated = np.exp(scores - scores.max(axis=1, keepdims=True))
        updated /= updated.sum(axis=1, keepdims=True)
        current, change = updated, np.abs(updated - current).max()
        if change < TOLERANCE:
            break
    return current
