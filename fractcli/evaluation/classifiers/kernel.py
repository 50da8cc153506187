"""Kernel ridge regression on whitened, normalised features: the classifier made for `plus`."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...checks import within
from .algebra import ridge_solve, unit_rows, within_class
from .base import Classifier, State, Views

_ROWS_AT_ONCE = 2048
_JITTER = 1e-10  # a row; keeps equal landmarks from making the system singular


class KernelClassifier(Classifier):
    """Damp the directions in which a class varies, project on the unit sphere, and fit Gaussians there.

    Parameters
    ----------
    shrinkage
        Added to the within-class correlation matrix before whitening with it.
    gamma
        The kernel is exp(gamma (cosine - 1)).
    ridge
        Regularises the regression on the class indicators.
    landmarks
        With more rows than this, only so many carry a Gaussian, and time and memory stay linear.
    """

    def __init__(
        self,
        shrinkage: float = 5,
        gamma: float = 1,
        ridge: float = 0.01,
        landmarks: int = 4000,
        views: Views = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.gamma = gamma
        self.ridge = ridge
        self.landmarks = landmarks
        self.views = views

    def check(self) -> None:
        within(self.shrinkage, "shrinkage", 1e-6, 1e9)
        within(self.gamma, "gamma", 1e-3, 100)
        within(self.ridge, "ridge", 1e-6, 1e3)
        within(self.landmarks, "landmarks", 2, 30_000)

    def _train(self, X: np.ndarray, y: np.ndarray, candidates: Sequence[None]) -> Iterator[State]:
        _, offsets, scale = within_class(X, y)
        # A feature that hardly varied in training would otherwise swamp the row in which it does.
        scale = np.minimum(scale, 30 * np.median(scale[scale > 0])) if scale.any() else scale
        offsets *= scale / np.sqrt(len(X) * self.shrinkage)
        wide = len(X) < X.shape[1]
        powers, axes = np.linalg.eigh(offsets @ offsets.T if wide else offsets.T @ offsets)
        # Whitening by (I + covariance / shrinkage) changes only the axes that hold some variance.
        powers, axes = powers[powers > 1e-9], axes[:, powers > 1e-9]
        axes = offsets.T @ axes / np.sqrt(powers) if wide else axes
        state = {
            "centre": X.mean(axis=0),
            "scale": scale,
            "axes": axes,
            "damping": 1 - 1 / np.sqrt(1 + powers),
        }
        rows, counts = _embedded(state, X), np.bincount(y)
        targets = (y[:, None] == np.arange(len(counts))) - 1 / len(counts)
        balance = (counts.mean() / counts)[y]
        if len(rows) <= self.landmarks:
            weights = ridge_solve(self._kernel(rows, rows), self.ridge / balance, targets)
            yield state | {"rows": rows, "weights": weights}
            return
        by_class = np.argsort(y, kind="stable")
        landmarks = rows[by_class[np.linspace(0, len(rows) - 1, self.landmarks).astype(int)]]
        normal = self._kernel(landmarks, landmarks) * self.ridge
        right = np.zeros((len(landmarks), len(counts)))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            chunk = slice(start, start + _ROWS_AT_ONCE)
            root = np.sqrt(balance[chunk, None])
            design = self._kernel(rows[chunk], landmarks) * root
            normal += design.T @ design
            right += design.T @ (targets[chunk] * root)
        yield state | {"rows": landmarks, "weights": ridge_solve(normal, _JITTER * len(rows), right)}

    def _score(self, state: State, X: np.ndarray) -> np.ndarray:
        return self._kernel(_embedded(state, X), state["rows"]) @ state["weights"]

    def _kernel(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        values = a @ b.T
        values -= 1
        values *= self.gamma
        return np.exp(values, out=values)


def _embedded(state: State, X: np.ndarray) -> np.ndarray:
    scaled = (X - state["centre"]) * state["scale"]
    scaled -= (scaled @ state["axes"] * state["damping"]) @ state["axes"].T
    return unit_rows(scaled)
