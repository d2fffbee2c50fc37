"""The learned judge's shortcuts give what the plain ways give."""

import random

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from annotate.judges.learned.features import COLUMNS, TOKEN, grams
from annotate.judges.learned.fitting import FOLDS, JUDGES, PENALTY, fit

LETTERS = "abcdefgAB019_ \n\t.,?'-\x00"
LETTERS += "\u00e9\u0130\u03a3\u0301\u0e01\u3042\u4e2d\uff1f\U0001f600\U00020000"


@pytest.mark.parametrize("letters", [LETTERS, "ab ", " ."])
def test_grams_are_scikit_learns(letters):
    draw = random.Random(0)
    texts = ["".join(draw.choices(letters, k=draw.randrange(80))) for _ in range(450)]
    texts += ["", "x" * 300, "?", "Same same same"]
    options = {"ngram_range": (1, 2), "alternate_sign": False, "binary": True}
    theirs = HashingVectorizer(token_pattern=TOKEN, n_features=COLUMNS, **options).transform(texts)
    assert abs(grams(texts) - theirs).max() < 1e-12


@pytest.mark.parametrize("telling", ["subject", "context", "judges"])
def test_each_fold_has_the_ridge_regression_of_the_other_folds(telling):
    draw, size = np.random.default_rng(0), 120
    fold, shares = draw.integers(FOLDS - 2, size=size), np.eye(3)[draw.integers(3, size=size)]
    dense = {}
    for name in ("subject", "context", "judges"):
        noise = draw.random((size, 30)) < np.linspace(0.01, 0.3, 30)
        dense[name] = np.hstack([0.2 * noise, shares * (name == telling)])
    hints = dense.pop("judges")
    dense |= {name: weight * hints for name, weight in JUDGES.items()}
    features = {name: sparse.csr_matrix(matrix) for name, matrix in dense.items()}
    fitted = fit(features, shares, fold, np.ones(size), None)
    for code, model in enumerate(fitted.folds):
        assert any(name.startswith(telling) for name in model.weights)
        used = [dense[name][:, fitted.columns[name]] for name in model.weights]
        known = np.hstack([*used, np.ones((size, 1))])[fold != code]
        penalised = known.T @ known + PENALTY * np.eye(known.shape[1])
        plain = np.linalg.solve(penalised, known.T @ shares[fold != code])
        assert np.vstack([*model.weights.values(), model.intercept]) == pytest.approx(plain)
