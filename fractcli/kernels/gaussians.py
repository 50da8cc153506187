"""Sums of an array under truncated elliptical Gaussians, such as the gains of Gabor filters.

Most of a bank's gains are negligible, so they form a sparse matrix with a row for each Gaussian. It
is stored in blocks of 16 neighbouring values, each of which is one SIMD multiplication.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import lanes
from .jit import bare_kernel, inlined, kernel, widest_vectors

BLOCK = 16  # values
_CUTOFF = 20.0  # a Gaussian is taken as zero below exp(-20) of its peak
_RAMP = np.arange(BLOCK, dtype=np.float32)


class Gaussians(NamedTuple):
    """The functions exp(-curvature (x - middle)^2 - falloff (y - peak_y)^2), one for each entry.

    Along a row each has a fixed width, and its middle is at `peak_x + shear * (y - peak_y)`.
    """

    peak_x: np.ndarray
    peak_y: np.ndarray
    shear: np.ndarray
    curvature: np.ndarray
    falloff: np.ndarray


class SparseWeights(NamedTuple):
    """The values of several Gaussians on a grid, in blocks."""

    ends: np.ndarray  # (Gaussians,): the number of blocks up to and including each one's
    positions: np.ndarray  # (blocks,): where each starts in the flattened, padded grid
    values: np.ndarray  # (blocks, BLOCK)


def sparse_weights(gaussians: Gaussians, ys: np.ndarray, n_columns: int) -> SparseWeights:
    """Return the values of the Gaussians on a grid.

    Parameters
    ----------
    gaussians : Gaussians
    ys : (rows,) ndarray
        The y of each row.
    n_columns : int
        The columns are at x = 0, 1, 2 and so on.

    Returns
    -------
    SparseWeights
    """
    ends = np.empty(len(gaussians.peak_x), np.int64)
    _count_blocks(gaussians, ys, n_columns, ends)

    positions = np.empty(ends[-1], np.uint32)
    values = lanes.aligned_empty((len(positions), BLOCK), np.float32)
    _fill_blocks(gaussians, ys, n_columns, _RAMP, positions, values)
    return SparseWeights(ends, positions, values)


def weighted_sums(weights: SparseWeights, grid: np.ndarray) -> np.ndarray:
    """Return the sum of the grid's values, weighted by each Gaussian.

    Parameters
    ----------
    weights : SparseWeights
    grid : (rows, columns + BLOCK) ndarray of float32
        Each row is padded with zeros, as a block may run past its end.

    Returns
    -------
    (Gaussians,) ndarray
    """
    partial_sums = np.zeros((len(weights.ends), BLOCK))
    sums = np.zeros(len(weights.ends))
    _add_products(*weights, grid, partial_sums, sums)
    return sums


@bare_kernel
def _count_blocks(gaussians: Gaussians, ys: np.ndarray, n_columns: int, ends: np.ndarray) -> None:
    """Fill the `ends` of a `SparseWeights`."""
    n_blocks = 0
    for index in range(len(ends)):
        for y in ys:
            start, stop, _, _ = _row_support(gaussians, index, y, n_columns)
            n_blocks += len(range(start, stop, BLOCK))
        ends[index] = n_blocks


@partial(kernel, fastmath={"contract"})  # which allows fused multiply-adds
def _fill_blocks(
    gaussians: Gaussians,
    ys: np.ndarray,
    n_columns: int,
    ramp: np.ndarray,
    positions: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fill the `positions` and `values` of a `SparseWeights`. `ramp` is arange(BLOCK)."""
    widest_vectors()
    steps = lanes.load_part(ramp, 0, BLOCK)
    block = 0
    for index in range(len(gaussians.peak_x)):
        curvature = gaussians.curvature[index]
        for row in range(len(ys)):
            start, stop, middle, row_exponent = _row_support(gaussians, index, ys[row], n_columns)
            for x in range(start, stop, BLOCK):
                offsets = steps + (x - middle)
                exponents = offsets * offsets * curvature + row_exponent
                weights = lanes.where(exponents <= _CUTOFF, _decay(exponents), 0)
                lanes.store(values, block * BLOCK, weights)
                positions[block] = row * (n_columns + BLOCK) + x
                block += 1


@bare_kernel
def _add_products(
    ends: np.ndarray,
    positions: np.ndarray,
    values: np.ndarray,
    grid: np.ndarray,
    partial_sums: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each Gaussian's weighted sum to `sums`. `partial_sums` has a row of zeros for each."""
    widest_vectors()
    first = 0
    for index in range(len(ends)):
        totals = lanes.load_part(partial_sums, index * BLOCK, BLOCK)
        for block in range(first, ends[index]):
            weights = lanes.load_part(values, block * BLOCK, BLOCK)
            products = weights * lanes.load_part(grid, positions[np.uint64(block)], BLOCK)
            totals += lanes.cast(products, np.float64)  # single precision would lose the tails
        lanes.store(partial_sums, index * BLOCK, totals)
        for lane in range(BLOCK):
            sums[index] += partial_sums[index, lane]
        first = ends[index]


@inlined
def _row_support(
    gaussians: Gaussians, index: int, y: float, n_columns: int
) -> tuple[int, int, float, float]:
    """Return a row's first and stop column within the cutoff, its peak's x, and its exponent."""
    rise = y - gaussians.peak_y[index]
    middle = gaussians.peak_x[index] + gaussians.shear[index] * rise
    row_exponent = gaussians.falloff[index] * rise * rise
    if row_exponent > _CUTOFF:
        return 0, 0, middle, row_exponent

    reach = math.sqrt((_CUTOFF - row_exponent) / gaussians.curvature[index])
    start = max(math.ceil(middle - reach), 0)
    stop = min(math.floor(middle + reach) + 1, n_columns)
    return start, stop, middle, row_exponent


@inlined
def _decay(exponents: Any) -> Any:
    """Return exp(-exponent) in each lane, for exponents up to the cutoff.

    Vectors have no exp instruction. This is scaling and squaring: a Taylor series gives
    exp(-exponent / 32), which is then squared five times.
    """
    x = exponents * (-1 / 32)

    # The Taylor series of exp(x) - 1, by Horner's rule. Adding the 1 now would lose digits.
    series = x * (1 / 5040) + 1 / 720
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0):
        series = series * x + coefficient
    series *= x

    power = series * (series + 2) + 1  # exp(2 x)
    for _ in range(4):
        power *= power
    return power
