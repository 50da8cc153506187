"""Kernels of a perceptron's training: the statistics of its rows, and a step between products.

Each fuses a few NumPy operations, in their order and precision, and so gives the same bits.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import bare_kernel, kernel, widest_vectors

_ROWS_AHEAD = 4  # a row is prefetched so many rows before its use
_CACHE_LINE = 64  # in bytes


@intrinsic
def _prefetch(typing_context: Any, address: Any) -> Any:
    """Start to load the cache line at an address, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.inttoptr(args[0], cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # to read; into every level; data
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in (pointer, *flags)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, *flags])

    return numba.void(numba.intp), emit


@bare_kernel
def _prefetch_later_row(rows: np.ndarray, indices: np.ndarray, at: int) -> None:
    """Prefetch the row of an index that follows `at`, which the processor cannot foresee."""
    later = indices[min(at + _ROWS_AHEAD, len(indices) - 1)]
    start = np.intp(rows.ctypes.data) + later * rows.strides[0]
    for offset in range(0, rows.strides[0], _CACHE_LINE):
        _prefetch(start + offset)


@kernel
def column_moments(rows: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the variance of each column of `rows[indices]`, without that copy.

    Parameters
    ----------
    rows : (rows, features) ndarray of float32
    indices : (size,) ndarray of int

    Returns
    -------
    means, variances : (features,) ndarray of float32
    """
    widest_vectors()
    size = np.float32(len(indices))
    means = np.zeros(rows.shape[1], np.float32)
    for at in range(len(indices)):
        _prefetch_later_row(rows, indices, at)
        row = rows[indices[at]]
        for k in range(len(means)):
            means[k] += row[k]
    for k in range(len(means)):
        means[k] /= size

    variances = np.zeros(rows.shape[1], np.float32)
    for at in range(len(indices)):
        _prefetch_later_row(rows, indices, at)
        row = rows[indices[at]]
        for k in range(len(means)):
            residual = row[k] - means[k]
            variances[k] += residual * residual
    for k in range(len(means)):
        variances[k] /= size
    return means, variances


@bare_kernel
def scaled_differences(
    rows: np.ndarray, first: np.ndarray, second: np.ndarray, scale: np.ndarray, out: np.ndarray
) -> None:
    """Compute `scale * (rows[first] - rows[second])`.

    Parameters
    ----------
    rows : (rows, features) ndarray
    first, second : (size,) ndarray of int
    scale : (features,) ndarray
    out : (size, features) ndarray
        Output.
    """
    widest_vectors()
    for at in range(len(first)):
        one = rows[first[at]]
        other = rows[second[at]]
        target = out[at]
        for k in range(len(target)):
            target[k] = scale[k] * (one[k] - other[k])


@bare_kernel
def noisy_batch(
    rows: np.ndarray, batch: np.ndarray, scale: np.ndarray, noise: np.ndarray, out: np.ndarray
) -> None:
    """Compute `rows[batch] * scale + noise`.

    Parameters
    ----------
    rows : (rows, features) ndarray
    batch : (size,) ndarray of int
    scale : (features,) ndarray
    noise : (size, features) ndarray
    out : (size, features) ndarray
        Output.
    """
    widest_vectors()
    for at in range(len(batch)):
        _prefetch_later_row(rows, batch, at)
        row = rows[batch[at]]
        own_noise = noise[at]
        target = out[at]
        for k in range(len(target)):
            target[k] = row[k] * scale[k] + own_noise[k]


@bare_kernel
def rectify(sums: np.ndarray, biases: np.ndarray) -> None:
    """Add a layer's biases, and apply the ReLU.

    Parameters
    ----------
    sums : (size, units) ndarray
        Updated.
    biases : (units,) ndarray
    """
    for row in sums:
        for unit in range(len(row)):
            row[unit] += biases[unit]
            if row[unit] < 0:
                row[unit] = 0


@bare_kernel
def shift_logits(sums: np.ndarray, biases: np.ndarray) -> None:
    """Add the output layer's biases, and subtract each row's maximum, as a softmax begins.

    Parameters
    ----------
    sums : (size, classes) ndarray
        Updated.
    biases : (classes,) ndarray
    """
    for row in sums:
        highest = row[0] + biases[0]
        for k in range(len(row)):
            row[k] += biases[k]
            highest = max(highest, row[k])
        for k in range(len(row)):
            row[k] -= highest


@bare_kernel
def cross_entropy_backward(
    exp_logits: np.ndarray, totals: np.ndarray, classes: np.ndarray, bias_gradient: np.ndarray
) -> None:
    """Turn the exponentials of logits into the gradient of the mean cross-entropy.

    Parameters
    ----------
    exp_logits : (size, classes) ndarray
        Updated: the gradient with respect to each logit.
    totals : (size,) ndarray
        The sum of each row of `exp_logits`.
    classes : (size,) ndarray of int
        The true ones, counted from 0.
    bias_gradient : (classes,) ndarray
        Output: that gradient, summed over the batch.
    """
    size = np.float32(len(exp_logits))
    bias_gradient[:] = 0
    for at in range(len(exp_logits)):
        row = exp_logits[at]
        for k in range(len(row)):
            is_true = np.float32(k == classes[at])
            row[k] = (row[k] / totals[at] - is_true) / size
            bias_gradient[k] += row[k]


@bare_kernel
def relu_backward(errors: np.ndarray, activations: np.ndarray, bias_gradient: np.ndarray) -> None:
    """Propagate errors back through the ReLU, and sum them over the batch.

    Parameters
    ----------
    errors : (size, units) ndarray
        Updated: zero where a unit was inactive.
    activations : (size, units) ndarray
    bias_gradient : (units,) ndarray
        Output.
    """
    bias_gradient[:] = 0
    for at in range(len(errors)):
        row = errors[at]
        active = activations[at]
        for unit in range(len(row)):
            row[unit] *= active[unit] > 0
            bias_gradient[unit] += row[unit]


@bare_kernel
def adam_step(
    parameters: np.ndarray,
    gradient: np.ndarray,
    first_moment: np.ndarray,
    second_moment: np.ndarray,
    betas: tuple[float, float],
    bias_correction: float,
    rate: float,
    epsilon: float,
) -> None:
    """Take one step of Adam.

    Parameters
    ----------
    parameters : (count,) ndarray of float32
        Updated.
    gradient : (count,) ndarray of float32
    first_moment, second_moment : (count,) ndarray of float32
        Updated.
    betas : tuple of float
        The decay rates of those two.
    bias_correction : float
        The divisor of the second moment.
    rate, epsilon : float
    """
    widest_vectors()
    first_gain = np.float32(1 - betas[0])
    second_gain = np.float32(1 - betas[1])
    for k in range(len(parameters)):
        first_moment[k] += first_gain * (gradient[k] - first_moment[k])
        second_moment[k] += second_gain * (gradient[k] * gradient[k] - second_moment[k])
        root_mean_square = np.sqrt(second_moment[k] / np.float32(bias_correction))
        change = np.float32(rate) * first_moment[k]
        parameters[k] -= change / (root_mean_square + np.float32(epsilon))
