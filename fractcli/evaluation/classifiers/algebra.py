"""Scaling and distances that several classifiers use."""

import numpy as np
from scipy.linalg import cho_solve


def inverse_deviations(X: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Factors that give unit variance, and zero for a feature that varies by rounding alone."""
    varies = variances > (1e-9 * np.abs(X[0])) ** 2 + 1e-24
    return varies / np.sqrt(np.where(varies, variances, 1))


def within_class(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The class means, each row's offset from its class mean, and factors that scale those offsets."""
    counts = np.bincount(y)
    means = (np.arange(len(counts))[:, None] == y) @ X / counts[:, None]
    offsets = X - means[y]
    # A feature that is constant within each class, and differs between them, must not be dropped.
    variances = np.einsum("ij,ij->j", offsets, offsets) / len(X) + 1e-6 * means.var(axis=0)
    return means, offsets, inverse_deviations(X, variances)


def ridge_solve(gram: np.ndarray, ridge: float | np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve (gram + ridge I) x = right."""
    raised = gram.copy()
    raised.flat[:: len(gram) + 1] += ridge
    # NumPy's factorisation releases the GIL, and SciPy's does not.
    return cho_solve((np.linalg.cholesky(raised.T).T, False), right, check_finite=False)


def unit_rows(X: np.ndarray) -> np.ndarray:
    return X / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-300)
