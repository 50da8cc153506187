"""Linear discriminant analysis (LDA) of cells, for even textures that cover large regions.

A model that uses it has "wide" as its `evidence`. The classifier is Fisher's [1]_. How it is fitted
is our own, and closest to self-training: it is refitted to the unannotated cells of which it is
confident. Classes count from 1, and 0 is no class.

References
----------
.. [1] Fisher RA (1936) The use of multiple measurements in taxonomic problems. Annals of
   Eugenics 7(2), 179-188.
"""

import warnings
from typing import NamedTuple, Self

import numpy as np

from .cells import CellGrid
from .covariance import drift_variances, local_covariance, regularised
from .novelty import ClassNovelty
from .sampling import CellSamples

# Fitting.
_LOCAL_WEIGHT = 0.8  # of the local covariance at first; the annotated cells alone are too few
_SELF_TRAINING_ROUNDS = 2  # clusters, a rougher start, take twice as many
_PSEUDO_LABEL_PURITY = 0.2  # that a cell needs in order to be learned from
_INTERIOR_PURITY = 0.8  # that a cell needs in order to count as away from any boundary

# Clustering.
_KMEANS_STARTS = 8
_KMEANS_ROWS = 1200  # the most cells that the centres are fitted to
_BLANK_SPREAD = 0.01  # in deviations between neighbours; cells that differ less are a blank image

# Smoothing the labels.
_DECISIVE_LEAD = 20.0  # a lead in log likelihood that counts as certain
_MEAN_FIELD_STEPS = 2  # in which each cell leans towards its neighbours
_INVERSE_TEMPERATURE = 4  # of the softmax from a cell's scores to its probabilities


class Discriminant(NamedTuple):
    """`features @ weights + offsets` is each class's log likelihood, up to a constant.

    The names of the fields are stored in model files.
    """

    means: np.ndarray  # (classes, features)
    weights: np.ndarray  # (features, classes)
    offsets: np.ndarray  # (classes,)

    @classmethod
    def of(cls, means: np.ndarray, covariance: np.ndarray) -> Self:
        """Return the discriminant of Gaussian classes that share one covariance."""
        # About the classes' centre, so that single precision holds the scores.
        centre = means.mean(axis=0)
        weights = np.linalg.solve(covariance, (means - centre).T)
        offsets = -((means + centre).T * weights).sum(axis=0) / 2
        return cls(means, weights.astype(np.float32), offsets.astype(np.float32))

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Return each class's log likelihood, in place of the last axis."""
        rows = features.reshape(-1, features.shape[-1])
        scores = rows @ self.weights + self.offsets
        return scores.reshape(*features.shape[:-1], -1)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return the likeliest class."""
        return self.scores(features).argmax(axis=-1) + 1

    def confident_classes(self, cells: CellSamples, purity: float) -> np.ndarray:
        """Return each cell's class, or 0 if its wide window is impure or its neighbours disagree.

        Purity is 1 at the mean of a class, and 0 halfway to the next.
        """
        scores = self.scores(cells.wide)
        ranking = np.argsort(scores, axis=1)
        best = ranking[:, -1]
        second = ranking[:, -2]
        rows = np.arange(len(scores))
        lead = scores[rows, best] - scores[rows, second]

        at_means = self.scores(self.means)
        lead_at_mean = at_means[best, best] - at_means[best, second]
        is_confident = lead > purity * lead_at_mean

        # Without this, the edge between two classes is learned as a part of some third one.
        here = self.scores(cells.narrow)
        changes = self.scores(cells.differences) - self.offsets
        below = here + changes[:, 0]
        right = here + changes[:, 1]
        for nearby in (here, below, right):
            is_confident &= nearby.argmax(axis=1) == best
        return np.where(is_confident, best + 1, 0)


class TextureClassifier(NamedTuple):
    """A discriminant of cells, whose labels are smoothed by mean-field steps of a Potts model."""

    discriminant: Discriminant
    smoothing: float = 1.0  # the deviation of the window that scores are averaged over, in cells

    def unary_scores(self, grid: CellGrid) -> np.ndarray:
        """Return each cell's score for each class, from -1 to 0, before its neighbours vote."""
        log_likelihoods = grid.average(self.discriminant.scores(grid.features), self.smoothing)
        relative = (log_likelihoods - max_over_classes(log_likelihoods)) / _DECISIVE_LEAD
        # Capped, so that one outlying cell cannot outweigh its neighbours.
        return grid.average(np.maximum(relative, -1), self.smoothing)

    def smoothed_scores(self, grid: CellGrid, unary: np.ndarray) -> np.ndarray:
        """Return the unary scores plus the votes of each cell's neighbours."""
        scores = unary
        for _ in range(_MEAN_FIELD_STEPS):
            votes = grid.average(class_probabilities(scores), 2 * self.smoothing)
            scores = unary + votes
        return scores


def max_over_classes(scores: np.ndarray) -> np.ndarray:
    """Return `scores.max(axis=2, keepdims=True)`, which NumPy is slow at for a short last axis."""
    by_class = np.ascontiguousarray(np.moveaxis(scores, 2, 0))
    return by_class.max(axis=0)[..., None]


def class_probabilities(scores: np.ndarray) -> np.ndarray:
    """Return the softmax of scores of shape (rows, columns, classes)."""
    exp_logits = np.exp(_INVERSE_TEMPERATURE * (scores - max_over_classes(scores)))
    totals = exp_logits @ np.ones((scores.shape[2], 1), np.float32)
    return exp_logits / totals


def fit_to_annotations(cells: CellSamples, n_classes: int) -> TextureClassifier:
    """Return a classifier of the annotated cells, refitted with pseudo-labels for the others."""
    annotations = cells.annotations
    drift = drift_variances(cells)
    discriminant = initial_discriminant(cells, annotations, n_classes)

    is_interior = discriminant.confident_classes(cells, _INTERIOR_PURITY) == annotations
    novelty = ClassNovelty.fit(cells, discriminant.means, is_interior, drift)
    nearest = discriminant.predict(cells.wide) - 1
    expected = discriminant.means[nearest]
    is_in_distribution = novelty.scores(cells.wide - expected, cells.narrow - expected, nearest) < 1

    for _ in range(_SELF_TRAINING_ROUNDS):
        confident = discriminant.confident_classes(cells, _PSEUDO_LABEL_PURITY)
        pseudo_labels = confident * is_in_distribution
        labels = np.where(annotations, annotations, pseudo_labels)
        discriminant = _fit_discriminant(cells, labels, n_classes, drift)
    return TextureClassifier(discriminant)


def fit_to_clusters(cells: CellSamples, n_classes: int) -> TextureClassifier:
    """Return a classifier of clusters of the wide windows, fitted on narrow ones to place edges."""
    drift = drift_variances(cells)
    local = regularised(local_covariance(cells.differences), drift)
    clusters = _cluster(cells.wide, n_classes, local)

    discriminant = _fit_discriminant(cells, clusters, n_classes, drift)
    for _ in range(2 * _SELF_TRAINING_ROUNDS):
        pseudo_labels = discriminant.confident_classes(cells, _PSEUDO_LABEL_PURITY)
        if np.isin(clusters, pseudo_labels).all():  # no cluster may vanish
            discriminant = _fit_discriminant(cells, pseudo_labels, n_classes, drift)
    return TextureClassifier(discriminant)


def initial_discriminant(cells: CellSamples, labels: np.ndarray, n_classes: int) -> Discriminant:
    """Return the LDA of a few labelled cells, whose covariance is mostly the local one."""
    means, within = _class_moments(cells.narrow, labels, n_classes)
    local = local_covariance(cells.differences)
    covariance = _LOCAL_WEIGHT * local + (1 - _LOCAL_WEIGHT) * within
    return Discriminant.of(means, regularised(covariance, drift_variances(cells)))


def _fit_discriminant(
    cells: CellSamples, labels: np.ndarray, n_classes: int, drift: np.ndarray
) -> Discriminant:
    """Return the LDA of the labelled cells' narrow windows."""
    means, within = _class_moments(cells.narrow, labels, n_classes)
    return Discriminant.of(means, regularised(within, drift))


def _class_moments(
    features: np.ndarray, labels: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of each class, and the pooled covariance within the classes."""
    is_labelled = labels > 0
    features = features[is_labelled]
    indices = labels[is_labelled] - 1

    one_hot = (indices == np.arange(n_classes)[:, None]).astype(np.float32)
    counts = one_hot.sum(axis=1, keepdims=True)
    means = one_hot @ features / np.maximum(counts, 1)
    residuals = features - means[indices]
    return means, residuals.T @ residuals / len(residuals)


def _cluster(windows: np.ndarray, n_clusters: int, local: np.ndarray) -> np.ndarray:
    """Return each window's cluster by k-means++ (Arthur and Vassilvitskii, 2007).

    It runs along the directions in which distant cells differ most, compared with neighbours:
    the leading generalised eigenvectors of the total scatter and the `local` covariance.
    """
    from scipy.cluster.vq import kmeans2, vq
    from scipy.linalg import eigh

    centred = windows - windows.mean(axis=0)
    _, directions = eigh(centred.T @ centred, local)
    points = centred @ directions[:, -n_clusters:]
    if np.abs(points).max() < _BLANK_SPREAD:
        return np.ones(len(points), int)

    subset = np.random.RandomState(0).permutation(points)[:_KMEANS_ROWS]
    candidates = []
    with warnings.catch_warnings(action="ignore"):  # a plain image leaves clusters empty
        for seed in range(_KMEANS_STARTS):
            centres, _ = kmeans2(subset, n_clusters, minit="++", seed=seed)
            candidates.append(centres)

    def inertia(centres: np.ndarray) -> float:
        _, distances = vq(subset, centres)
        return np.square(distances).sum()

    nearest, _ = vq(points, min(candidates, key=inertia))
    return nearest + 1
