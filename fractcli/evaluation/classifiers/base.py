"""What every classifier shares: the inner search, zoom blocks, and calibrated confidence."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ...errors import InputError
from ..protocols import GroupedKFold

# All that a fitted classifier knows is a few named arrays, so a model file needs no pickle.
State = dict[str, np.ndarray]
Views = Sequence[Sequence[int]] | None
INNER_FOLDS = 5
_SCORED_AT_ONCE = 2048


def zoom_views(feature_names: Sequence[str]) -> list[list[int]] | None:
    """The columns of each zoom block, for a classifier's `views`. Other columns belong to every view."""
    zooms = [found and found[1] for found in (re.search(r"plus_zoom(\d+)_", name) for name in feature_names)]
    levels = sorted(set(filter(None, zooms)))
    views = [[column for column, zoom in enumerate(zooms) if zoom in (level, None)] for level in levels]
    if len({len(view) for view in views}) > 1:
        raise InputError("the zoom blocks differ in their features")
    return views if len(views) > 1 else None


class Classifier(ClassifierMixin, BaseEstimator):
    """Settings with several candidates are chosen by cross-validation inside the rows given to `fit`.

    `views` lists the columns of each zoom block. The blocks become rows only after the rows are split,
    and an image's scores are the mean over its blocks.
    """

    not_settings: ClassVar = ("views",)
    views: Views

    def check(self) -> None:
        """Raise InputError for settings that have the right type and a wrong value."""

    def _candidates(self) -> Sequence[Any]:
        """The settings to choose from. A tie goes to the earlier one."""
        return [None]

    def _train(self, X: np.ndarray, y: np.ndarray, candidates: Sequence[Any]) -> Iterator[State]:
        raise NotImplementedError

    def _score(self, state: State, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, calibrate: bool = False
    ) -> Self:
        """Inner folds keep `groups` together. With `calibrate` they also set the scale of `predict_proba`."""
        self.check()
        rows, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("a classifier needs two classes or more, not one class")
        candidates = self._candidates()
        # Without groups enough for an inner fold, nothing can be chosen: take the middle candidate.
        best, sharpness = (len(candidates) - 1) // 2, np.nan
        wanted = calibrate or len(candidates) > 1
        folds = list(GroupedKFold(INNER_FOLDS).split(rows, labels, groups)) if wanted else []
        if folds:
            scores = np.concatenate([self._validate(rows, labels, *fold) for fold in folds], axis=1)
            truth = labels[np.concatenate([test for _, test in folds])]
            best = int((scores.argmax(axis=2) == truth).sum(axis=1).argmax())
            sharpness = _sharpness(scores[best], truth) if calibrate else np.nan
        self.chosen_ = candidates[best]
        self.state_ = next(self._train(*self._unstacked(rows, labels), [self.chosen_]))
        self.state_["sharpness"] = np.array(sharpness)
        return self

    def class_scores(self, X: ArrayLike) -> np.ndarray:
        """(rows, classes); the highest score wins."""
        check_is_fitted(self)
        return self._scores(self.state_, validate_data(self, X, dtype=np.float64, reset=False))

    def predict(self, X: ArrayLike) -> np.ndarray:
        winners = self.class_scores(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        scores = self.class_scores(X)
        if np.isnan(self.state_["sharpness"]):
            raise InputError("probabilities need fit(..., calibrate=True) on two groups or more of a class")
        return softmax(scores * self.state_["sharpness"], axis=1)

    def _validate(self, X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        states, held_out = self._train(*self._unstacked(X[train], y[train]), self._candidates()), X[test]
        return np.array([self._scores(state, held_out) for state in states])

    def _unstacked(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.views is None:
            return X, y
        return np.concatenate([X[:, view] for view in self.views]), np.tile(y, len(self.views))

    def _scores(self, state: State, X: np.ndarray) -> np.ndarray:
        views: Sequence[Any] = [slice(None)] if self.views is None else self.views
        chunks = (X[start : start + _SCORED_AT_ONCE] for start in range(0, len(X), _SCORED_AT_ONCE))
        return np.concatenate(
            [np.mean([self._score(state, rows[:, v]) for v in views], axis=0) for rows in chunks]
        )


def _sharpness(scores: np.ndarray, truth: np.ndarray) -> float:
    """The factor on the scores under which held-out rows are likeliest (temperature scaling)."""
    # Platt's targets stop short of certainty, so the factor stays finite when no row was missed.
    doubt = 1 / (len(truth) + 2)
    targets = np.full(scores.shape, doubt / (scores.shape[1] - 1))
    targets[np.arange(len(truth)), truth] = 1 - doubt
    unit = scores.std(axis=1).mean() or 1.0

    def loss(log_factor: float) -> float:
        return -(targets * log_softmax(scores * np.exp(log_factor) / unit, axis=1)).sum()

    return float(np.exp(minimize_scalar(loss, bounds=(-8, 8), method="bounded").x) / unit)
