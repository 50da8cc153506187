"""Linear discriminant analysis with a ridge."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.checks import numbers
from ..algebra import is_wide, ridge_solve, smaller_gram
from ..estimator import Training, Views
from ..state import State, from_state, to_state
from ..whitening import within_class
from .base import Classifier


class Discriminants(NamedTuple):
    """The linear discriminant functions: `(X - centre) @ coef + bias`."""

    centre: np.ndarray  # (features,)
    coef: np.ndarray  # (features, classes)
    bias: np.ndarray  # (classes,)


class RidgeLDA(Classifier):
    """Regularised linear discriminant analysis, with equal priors.

    Features are scaled by their pooled within-class deviation. A class of mean m then has the
    coefficients (C + ridge I)^-1 m, where C is the within-class correlation matrix. Every principal
    component is kept; the ridge, chosen from `ridges`, damps the weak ones.

    Parameters
    ----------
    ridges : sequence of float
        Candidates to add to the within-class correlation matrix. Inner folds choose one.
    views : list of lists of int, optional
        The columns of each zoom, from a descriptor's `views()`.

    References
    ----------
    Friedman (1989), "Regularized discriminant analysis", Journal of the American Statistical
    Association 84(405).

    Silva and Florindo (2021) classify their fractal measures of LBP codes by PCA and LDA.

    Examples
    --------
    >>> X, y = [[0, 0], [1, 0], [0, 1], [5, 5], [6, 5], [5, 6]], list("aaabbb")
    >>> RidgeLDA().fit(X, y).predict([[1, 1], [5, 4]]).tolist()
    ['a', 'b']
    """

    in_words = "linear discriminant analysis with a ridge chosen by inner cross-validation"

    def __init__(
        self, ridges: Sequence[float] = (1e-4, 1e-3, 1e-2, 0.1, 1, 10), views: Views = None
    ) -> None:
        self.ridges = ridges
        self.views = views

    def check(self) -> None:
        numbers(self.ridges, "ridges", 1e-8, 1e6)

    def _candidates(self) -> Sequence[float]:
        return sorted(self.ridges, reverse=True)

    def _train(self, training: Training, candidates: Sequence[float]) -> Iterator[State]:
        X, y, _ = training.stacked(self.views)
        means, residuals, scale = within_class(X, y)
        centre = means.mean(axis=0)
        scaled_means = (means - centre) * scale
        residuals *= scale / np.sqrt(len(X))  # so that C = residuals.T @ residuals

        coefs = _ridge_coefficients(residuals, scaled_means, candidates)
        biases = -np.einsum("rcf,cf->rc", coefs, scaled_means) / 2
        coefs *= scale
        for coef, bias in zip(coefs, biases, strict=True):
            yield to_state(Discriminants(centre, coef.T, bias))

    def _score(self, state: State, X: np.ndarray) -> np.ndarray:
        model = from_state(Discriminants, state)
        return (X - model.centre) @ model.coef + model.bias


def _ridge_coefficients(
    residuals: np.ndarray, means: np.ndarray, ridges: Sequence[float]
) -> np.ndarray:
    """Return (C + ridge I)^-1 m as (ridges, classes, features), for C = residuals.T @ residuals."""
    gram = smaller_gram(residuals)
    if not is_wide(residuals):
        return np.array([ridge_solve(gram, ridge, means.T).T for ridge in ridges])

    # With fewer rows than features, the Woodbury identity gives a smaller system.
    projected_means = residuals @ means.T
    duals = np.concatenate([ridge_solve(gram, ridge, projected_means).T for ridge in ridges])
    coefs = (duals @ residuals).reshape(len(ridges), *means.shape)
    np.subtract(means, coefs, out=coefs)
    coefs /= np.reshape(ridges, (-1, 1, 1))
    return coefs
