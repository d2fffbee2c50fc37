"""Cross-fitted kernel ridge regression, with probabilities.

Every cluster, labelled or not, is in one fold, and is answered by a model that was fitted, chosen
and calibrated without that fold's labels. People's labels are then as good a test of its answers
as of any other judge's, and can correct its rates.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from scipy import optimize, special
from scipy.linalg import blas, lapack

from annotate.judges.learned.features import Matrix
from annotate.stats.estimate import Floats, Ints

FOLDS = 20
PENALTY = 0.5
JUDGES = {"judges as hints": 0.25, "judges": 1.5}
"""Other judges' answers are offered at two weights: one may be far better than the text.

One of them, and the context, are used where cross-validation says that they help.
"""
MAX_CLASSES = 12
"""A longer ordered scale is fitted as a number."""
MUST_GAIN = 0.02
"""The share of the error that a further source of features must remove."""
COMMON = 0.06
"""Columns that this share of the passages have are quicker to multiply as a dense matrix."""


def fold_of(cluster: str) -> int:
    return int.from_bytes(hashlib.sha256(f"fold:{cluster}".encode()).digest()[:4]) % FOLDS


@dataclass(frozen=True)
class FoldModel:
    weights: dict[str, Floats]
    """For each source of features that it uses: by column and output."""
    intercept: Floats
    slope: float
    offset: Floats
    """Calibration: with classes, the logits' offsets; for a number, its offset and its spread."""


@dataclass(frozen=True)
class Fitted:
    columns: dict[str, Ints]
    """The features that any labelled passage has."""
    folds: list[FoldModel]
    numbers: Floats | None
    """The scale, where it is fitted as a number."""

    @property
    def uses_judges(self) -> bool:
        return 2 * sum(bool(JUDGES.keys() & fold.weights) for fold in self.folds) >= FOLDS

    def probabilities(self, features: Mapping[str, Matrix], fold: Ints) -> Floats:
        """By passage and label."""
        used = {source: features[source][:, kept] for source, kept in self.columns.items()}
        width = len(self.folds[0].intercept if self.numbers is None else self.numbers)
        found = np.zeros((len(fold), width))
        for code in np.unique(fold):
            model, rows = self.folds[code], np.flatnonzero(fold == code)
            scores = (
                sum(used[name][rows] @ w for name, w in model.weights.items()) + model.intercept
            )
            if self.numbers is None:
                logits = model.slope * scores + model.offset
            else:
                centre, spread = model.slope * scores + model.offset[0], model.offset[1]
                logits = -0.5 * ((self.numbers - centre) / spread) ** 2
            found[rows] = special.softmax(logits, axis=1)
        return found


def fit(
    features: Mapping[str, Matrix], shares: Floats, fold: Ints, weight: Floats, scale: Floats | None
) -> Fitted:
    """`shares` is by passage and label. `scale` has the labels' numbers, where they are ordered."""
    order = np.argsort(fold, kind="stable")  # So that each fold is a slice.
    shares, fold, weight = shares[order], fold[order], weight[order]
    numbers = scale if scale is not None and len(scale) > MAX_CLASSES else None
    targets = shares if numbers is None else (shares @ numbers)[:, None]
    columns = {name: np.flatnonzero(np.bincount(one.indices)) for name, one in features.items()}
    used = {name: features[name][order][:, kept] for name, kept in columns.items() if len(kept)}
    ridges = {one: _Ridge(inverse, targets, fold) for one, inverse in _inverses(used)}
    choices = list(ridges)
    calibrate = _temperature if numbers is None else _line
    folds = []
    for code in range(FOLDS):
        rest = fold != code
        share = weight[rest] / weight[rest].mean()
        tried = {
            one: calibrate(ridges[one].inner[code][rest], targets[rest], share) for one in choices
        }
        best = min(choices, key=lambda one: tried[one].loss * (1 + MUST_GAIN) ** len(one))
        dual, (slope, offset, _) = ridges[best].without(code), tried[best]
        weights = {source: used[source].T @ dual for source in best}
        folds.append(FoldModel(weights, dual.sum(axis=0), slope, offset))
    return Fitted({source: columns[source] for source in used}, folds, numbers)


class _Calibration(NamedTuple):
    slope: float
    offset: Floats
    loss: float


def _inverses(used: Mapping[str, Matrix]) -> Iterator[tuple[tuple[str, ...], Floats]]:
    """Each choice of sources, with the upper triangle of its penalised kernel's inverse."""
    size = used["subject"].shape[0]
    kernel = np.ones((size, size), order="F")
    kernel[np.diag_indices(size)] += PENALTY
    sources: tuple[str, ...] = ()
    for text in (source for source in ("subject", "context") if source in used):
        sources += (text,)
        kernel = _with_products(kernel, used[text])
        inverse, _ = lapack.dpotri(lapack.dpotrf(kernel)[0], overwrite_c=True)
        yield sources, inverse
        for judges in (source for source in JUDGES if source in used):
            # They have few columns, so Woodbury's identity saves inverting again.
            hints = used[judges].toarray()
            pulled = blas.dsymm(1.0, inverse, hints)
            root = np.linalg.cholesky(np.eye(hints.shape[1]) + hints.T @ pulled)
            update = np.linalg.solve(root, pulled.T).T
            yield (*sources, judges), blas.dsyrk(-1.0, update, 1.0, inverse)


def _with_products(kernel: Floats, matrix: Matrix) -> Floats:
    """Add the products of `matrix`'s rows to the upper triangle, in place."""
    is_common = np.bincount(matrix.indices) > COMMON * matrix.shape[0]
    rare = matrix[:, ~is_common]
    kernel += (rare @ rare.T).toarray().T
    if not is_common.any():
        return kernel
    common = matrix[:, is_common].toarray(order="F")
    summed: Floats = blas.dsyrk(1.0, common, 1.0, kernel, overwrite_c=True)
    return summed


class _Ridge:
    """One inverse gives the fit without any fold, or any two, exactly."""

    def __init__(self, inverse: Floats, targets: Floats, fold: Ints) -> None:
        """`fold` is sorted. Only the upper triangle of `inverse` is read."""
        dual = blas.dsymm(1.0, inverse, targets)
        rows = [slice(*ends) for ends in pairwise(np.searchsorted(fold, range(FOLDS + 1)))]

        def residuals(first: slice, second: slice) -> list[Floats]:
            """Of each, in a fit without both."""
            duals, split = np.concatenate([dual[first], dual[second]]), len(dual[first])
            block = np.zeros((len(duals), len(duals)), order="F")
            block[:split, :split] = inverse[first, first]
            block[:split, split:] = inverse[first, second]
            block[split:, split:] = inverse[second, second]
            solved = lapack.dposv(block, duals, overwrite_a=True)[1] if len(duals) else duals
            return [solved[:split], solved[split:]]

        self.inner = np.zeros((FOLDS, *targets.shape))
        """By fold: each other passage's score from a fit without that fold and without its own."""
        for first, second in combinations(range(FOLDS), 2):
            of_first, of_second = residuals(rows[first], rows[second])
            self.inner[second, rows[first]] = targets[rows[first]] - of_first
            self.inner[first, rows[second]] = targets[rows[second]] - of_second
        left_out = np.zeros((len(targets), FOLDS, targets.shape[1]))
        for code, held in enumerate(rows):
            left_out[held, code] = residuals(held, slice(0, 0))[0]
        pulled = blas.dsymm(1.0, inverse, left_out.reshape(len(targets), -1))
        self._duals = [dual - own for own in np.hsplit(pulled, FOLDS)]

    def without(self, fold: int) -> Floats:
        return self._duals[fold]


def _temperature(scores: Floats, shares: Floats, weight: Floats) -> _Calibration:
    """The slope and offsets that make scores into probabilities. Noise gets a slope of 0."""
    # Half a label of each kind, shared out, keeps a label that nobody gave from being impossible.
    smoothed = (shares + 0.5 / len(shares)) / (1 + 0.5 * shares.shape[1] / len(shares))
    # By label and passage, since NumPy is slow to sum many short rows.
    smoothed, scores = smoothed.T.copy(), scores.T.copy()

    def loss(values: Floats) -> tuple[float, Floats]:
        logits = values[0] * scores + values[1:, None]
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals = odds.sum(axis=0)
        pull = weight * (odds / totals - smoothed)
        gradient = np.concatenate([[(pull * scores).sum()], pull.sum(axis=1)])
        return -float(weight @ (smoothed * (logits - np.log(totals))).sum(axis=0)), gradient

    bounds = [(0, 30), *[(-30, 30)] * shares.shape[1]]
    found = optimize.minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds)
    return _Calibration(float(found.x[0]), found.x[1:], float(found.fun))


def _line(scores: Floats, values: Floats, weight: Floats) -> _Calibration:
    x, y = scores[:, 0] - np.average(scores[:, 0], weights=weight), values[:, 0]
    slope = max(float((weight * x) @ y) / max(float((weight * x) @ x), 1e-12), 0)
    offset = np.average(y - slope * scores[:, 0], weights=weight)
    spread = np.sqrt(np.average((y - slope * scores[:, 0] - offset) ** 2, weights=weight))
    return _Calibration(slope, np.array([offset, max(spread, 1e-6)]), float(spread**2))
