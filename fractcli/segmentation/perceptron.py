"""A small multilayer perceptron that classifies each pixel. Classes count from 0 here.

A model that uses it has "fine" as its `evidence`.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ..core.arithmetic import divided_up
from ..kernels.descent import (
    adam_step,
    column_moments,
    cross_entropy_backward,
    noisy_batch,
    rectify,
    relu_backward,
    scaled_differences,
    shift_logits,
)
from ..kernels.pixels import perceptron_scores
from .cells import CELL
from .features import FeatureMap
from .sampling import weighted_draws

HIDDEN_UNITS = (32, 16)
STEPS = 300
_BATCH_SIZE = 192

# AdamW. The learning rate rises over the warm-up, and falls linearly to 0.
_LEARNING_RATE = 0.006
_WARM_UP_STEPS = 20
_WEIGHT_DECAY = 3.0
_BETAS = (0.9, 0.99)
_EPSILON = 1e-8

# Scaling the features, and adding noise to them.
_POOL_SIZE = 2048  # rows that the features' statistics are taken from, and rows of noise
_MIN_DEVIATION = np.float32(1e-3)  # added to each, so that a constant feature can be scaled
_MIN_VARIANCE = 0.02  # within a class, as a fraction of that over all
_MIN_SEPARATION = 0.3  # added to each feature's, so that none is scaled to 0
_SELECTIVITY = 1.5  # the power of a feature's relative separation, and the best feature's scale

_NETWORK_WEIGHT = 0.75  # in the ensemble, of the perceptron on a pretrained network's maps


class Perceptron(NamedTuple):
    """The weights and biases of two layers of rectified linear units, and of a linear output.

    The names of the fields are stored in model files.
    """

    first: np.ndarray  # (features, units): the fine features, and then those of any coarse maps
    second: np.ndarray
    third: np.ndarray
    first_offsets: np.ndarray
    second_offsets: np.ndarray
    third_offsets: np.ndarray

    @property
    def weights(self) -> list[np.ndarray]:
        return [self.first, self.second, self.third]

    @property
    def biases(self) -> list[np.ndarray]:
        return [self.first_offsets, self.second_offsets, self.third_offsets]

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """Return the logits, of shape (rows, classes). Surplus features at the end are ignored."""
        _, second_hidden = self._hidden_layers(rows)
        return second_hidden @ self.third + self.third_offsets

    def gradient(self, rows: np.ndarray, classes: np.ndarray, out: Self) -> None:
        """Write the gradient of the mean cross-entropy into the arrays of `out`."""
        first_hidden, second_hidden = self._hidden_layers(rows)
        logits = second_hidden @ self.third
        shift_logits(logits, self.third_offsets)
        errors = np.exp(logits)
        cross_entropy_backward(errors, errors.sum(axis=1), classes, out.third_offsets)
        np.matmul(second_hidden.T, errors, out=out.third)

        errors = errors @ self.third.T
        relu_backward(errors, second_hidden, out.second_offsets)
        np.matmul(first_hidden.T, errors, out=out.second)

        errors = errors @ self.second.T
        relu_backward(errors, first_hidden, out.first_offsets)
        np.matmul(rows.T, errors, out=out.first)

    def tile_scores(self, fine: np.ndarray, coarse: Sequence[FeatureMap], width: int) -> np.ndarray:
        """Return the logits of a tile's pixels, of shape (classes, height, width).

        The first layer is linear, so it is applied to each coarse map at that map's own stride,
        and only its outputs are interpolated.
        """
        n_fine, height, _ = fine.shape
        if len(self.first) <= n_fine:  # it was fitted to the fine filters alone
            coarse = []
        if n_fine + sum(feature_map.n_features for feature_map in coarse) != len(self.first):
            raise ValueError("the weights do not fit the features")

        # The cells of the tile, with a border of one.
        shape = (divided_up(height, CELL) + 2, divided_up(width, CELL) + 2)
        sums_by_stride = {CELL: np.tile(self.first_offsets, (*shape, 1))}
        start = n_fine
        for stride, values in coarse:
            n_rows, n_columns, n_features = values.shape
            weights = self.first[start : start + n_features]
            outputs = (values.reshape(-1, n_features) @ weights).reshape(n_rows, n_columns, -1)
            sums_by_stride[stride] = sums_by_stride.get(stride, 0) + outputs
            start += n_features

        cell_sums = sums_by_stride.pop(CELL)
        for stride, sums in sums_by_stride.items():
            cell_sums += FeatureMap(stride, sums).enlarged(CELL, shape, border=1)

        layers = [self.first[:n_fine], self.second, self.third]
        offsets = [self.second_offsets, self.third_offsets]
        return perceptron_scores(fine, cell_sums, CELL, layers, offsets)[..., :width]

    def _hidden_layers(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the outputs of the two hidden layers."""
        inputs = rows[:, : len(self.first)]
        first_hidden = inputs @ self.first
        rectify(first_hidden, self.first_offsets)
        second_hidden = first_hidden @ self.second
        rectify(second_hidden, self.second_offsets)
        return first_hidden, second_hidden


class PixelClassifier(NamedTuple):
    """A perceptron on filters and cells, in an ensemble with any on a pretrained network's maps."""

    on_cells: Perceptron
    on_network: Perceptron | None
    biases: np.ndarray  # added to each class's logit

    def scores(self, with_cells: np.ndarray, with_network: np.ndarray) -> np.ndarray:
        """Return the logits, of shape (classes, rows), of those fields of `PixelSamples`."""
        scores = self.on_cells.scores(with_cells)
        if self.on_network:
            scores = ensemble_scores(scores, self.on_network.scores(with_network))
        return np.ascontiguousarray((scores + self.biases).T)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Return the softmax along the first axis."""
    exp_logits = np.exp(scores - scores.max(axis=0))
    exp_logits /= exp_logits.sum(axis=0)
    return exp_logits


def ensemble_scores(on_cells: np.ndarray, on_network: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the two perceptrons' logits."""
    return (1 - _NETWORK_WEIGHT) * on_cells + _NETWORK_WEIGHT * on_network


def fit_perceptron(
    rows: np.ndarray,
    classes: np.ndarray,
    sample_weights: np.ndarray,
    uniform_rows: np.ndarray,
    noise_levels: np.ndarray,
    steps: int = STEPS,
) -> Perceptron:
    """Return a perceptron fitted by AdamW [1]_, without the first moment's bias correction.

    A few strokes share their surroundings, which would be learned by heart. Two regularisers of
    our own prevent that. Like noise injection, one adds the difference between two random pixels
    to each row. Like a univariate feature filter, the other scales a feature down as far as it
    separates the classes less well than the best one does.

    Parameters
    ----------
    rows : ndarray of shape (rows, features)
    classes : ndarray of shape (rows,)
    sample_weights : ndarray of shape (rows,)
        Rows are drawn into the batches in proportion to these. A row of weight 0 is not used.
    uniform_rows : ndarray of int
        The indices of rows that stand for pixels from anywhere in the images.
    noise_levels : ndarray of shape (features,)
        The multiple of a difference between two of those that is added to each feature.
    steps : int

    Returns
    -------
    Perceptron
        It takes the features as they are: their scaling is folded into its first layer.

    References
    ----------
    .. [1] Loshchilov I, Hutter F. Decoupled weight decay regularization. arXiv:1711.05101.
    """
    rng = np.random.default_rng(0)
    rows = np.ascontiguousarray(rows)
    drawn = weighted_draws(sample_weights, steps * _BATCH_SIZE, rng)
    batches = drawn.reshape(steps, _BATCH_SIZE)

    pool = drawn[:_POOL_SIZE]
    typical_rows = np.concatenate([pool, uniform_rows[:_POOL_SIZE]])
    mean, variance = column_moments(rows, typical_rows)
    deviation = np.sqrt(variance) + _MIN_DEVIATION

    one, other = rng.integers(len(uniform_rows), size=(2, _POOL_SIZE))
    noise = np.empty((_POOL_SIZE, rows.shape[1]), rows.dtype)
    scaled_differences(rows, uniform_rows[one], uniform_rows[other], noise_levels, noise)
    _, noise_variance = column_moments(noise, np.arange(_POOL_SIZE))
    added_variance = noise_variance + _MIN_VARIANCE * deviation**2
    scale = _feature_relevance(rows, classes, pool, added_variance) / deviation
    # The inputs are (row + noise - mean) * scale. All but the row's term is computed once.
    noise -= mean
    noise *= scale

    # The layers are views of one flat array, so that a step of the optimiser is a few operations.
    sizes = [rows.shape[1], *HIDDEN_UNITS, int(classes.max()) + 1]
    parameters, perceptron = _zero_perceptron(sizes)
    gradient, gradient_by_layer = _zero_perceptron(sizes)
    for layer in perceptron.weights:
        layer[:] = rng.normal(0, len(layer) ** -0.5, layer.shape)
    n_weights = sum(layer.size for layer in perceptron.weights)  # the biases do not decay

    first_moment = np.zeros_like(parameters)
    second_moment = np.zeros_like(parameters)
    noise_starts = rng.integers(_POOL_SIZE - _BATCH_SIZE, size=steps)
    inputs = np.empty((_BATCH_SIZE, rows.shape[1]), rows.dtype)
    for step, (batch, start) in enumerate(zip(batches, noise_starts, strict=True), 1):
        noisy_batch(rows, batch, scale, noise[start : start + _BATCH_SIZE], inputs)
        perceptron.gradient(inputs, classes[batch], out=gradient_by_layer)

        rate = _LEARNING_RATE * min(step / _WARM_UP_STEPS, 1) * (1 - (step - 1) / steps)
        parameters[:n_weights] *= 1 - rate * _WEIGHT_DECAY
        correction = 1 - _BETAS[1] ** step
        adam_step(
            parameters, gradient, first_moment, second_moment, _BETAS, correction, rate, _EPSILON
        )

    first = perceptron.first * scale[:, None]
    return perceptron._replace(first=first, first_offsets=perceptron.first_offsets - mean @ first)


def _zero_perceptron(sizes: list[int]) -> tuple[np.ndarray, Perceptron]:
    """Return a flat array of zeros, and a perceptron of these layer sizes that is a view of it."""
    shapes: list[tuple[int, ...]] = list(pairwise(sizes))
    shapes += [(size,) for size in sizes[1:]]
    flat = np.zeros(sum(math.prod(shape) for shape in shapes), np.float32)

    views = []
    start = 0
    for shape in shapes:
        stop = start + math.prod(shape)
        views.append(flat[start:stop].reshape(shape))
        start = stop
    return flat, Perceptron(*views)


def _feature_relevance(
    rows: np.ndarray, classes: np.ndarray, pool: np.ndarray, added_variance: np.ndarray
) -> np.ndarray:
    """Return how well each feature separates some two classes, relative to their best feature.

    It is measured on the rows whose indices are in `pool`.
    """
    by_class = [pool[classes[pool] == label] for label in np.unique(classes[pool])]
    moments = np.array([column_moments(rows, members) for members in by_class])
    means = moments[:, 0]
    variances = moments[:, 1] + added_variance

    # The root of Fisher's criterion, of shape (classes, classes, features).
    gaps = np.abs(means - means[:, None])
    spreads = np.sqrt(variances + variances[:, None])
    separations = gaps / spreads + _MIN_SEPARATION

    relative = separations / separations.max(axis=2, keepdims=True)
    is_pair = ~np.eye(len(by_class), dtype=bool)
    return _SELECTIVITY * relative[is_pair].max(axis=0) ** _SELECTIVITY
