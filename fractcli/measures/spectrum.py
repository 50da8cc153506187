"""The Chhabra-Jensen multifractal spectrum."""

from dataclasses import dataclass

import numpy as np

from ..jit import kernel
from .curve import fit_lines, goodness


@dataclass(frozen=True)
class Spectrum:
    """f(q) and alpha(q), with the curves whose slopes against log(scale) they are."""

    q: np.ndarray
    f: np.ndarray
    alpha: np.ndarray
    scales: np.ndarray
    values: np.ndarray  # (q, scales): the sum of mu log mu, whose slope is f
    r_squared: np.ndarray  # of the fit of f, for each q

    @classmethod
    def fit(cls, q: np.ndarray, sides: np.ndarray, sums: np.ndarray) -> "Spectrum":
        f, alpha = fit_lines(np.log(sides), sums)[0]
        return cls(q, f, alpha, sides, sums[0], goodness(np.log(sides), sums[0]))


@kernel
def spectrum_sums(densities: np.ndarray, shares: np.ndarray, q: np.ndarray) -> np.ndarray:
    """(2, q): the sums of mu log(mu / w) and of mu log(p / w) over the occupied boxes of one side.

    A box with share w of its area inside and mass m has density m / w, and mu ~ w (m / w)^q.
    """
    logs = np.empty(len(densities))
    total, lowest, highest = 0.0, np.inf, -np.inf
    for i in range(len(logs)):
        logs[i] = np.log(densities[i])
        total += densities[i] * shares[i]
        lowest, highest = min(lowest, logs[i]), max(highest, logs[i])
    sums = np.empty((2, len(q)))
    for k in range(len(q)):
        # Powers are taken relative to the largest one, so no q overflows.
        peak = highest if q[k] > 0 else lowest
        partition = moment = 0.0
        for i in range(len(logs)):
            term = shares[i] * np.exp(q[k] * (logs[i] - peak))
            partition += term
            moment += term * (logs[i] - peak)
        sums[0, k] = q[k] * moment / partition - np.log(partition)
        sums[1, k] = moment / partition + peak - np.log(total)
    return sums


def box_sums(values: np.ndarray, side: int) -> np.ndarray:
    """Sums over a grid of boxes that starts at the top left corner; the last ones may be cut."""
    sums = np.zeros((-(-values.shape[0] // side), -(-values.shape[1] // side)))
    _add_boxes(values, side, sums)
    return sums


@kernel
def _add_boxes(values: np.ndarray, side: int, sums: np.ndarray) -> None:
    height, width = values.shape
    columns = np.empty(width)
    for row in range(len(sums)):
        columns[:] = 0
        for y in range(row * side, min(row * side + side, height)):
            line = values[y]
            for x in range(width):
                columns[x] += line[x]
        for column in range(sums.shape[1]):
            for x in range(column * side, min(column * side + side, width)):
                sums[row, column] += columns[x]


def weighted_sums(
    mass: np.ndarray, region: np.ndarray | None, sides: np.ndarray, q: np.ndarray
) -> np.ndarray:
    """(2, q, sides) spectrum sums of a non-negative measure that is zero outside the region."""
    sums = np.zeros((2, len(q), len(sides)))
    for index, side in enumerate(sides):
        densities, shares = _weighted_boxes(mass, region, side)
        if len(shares):
            sums[..., index] = spectrum_sums(densities, shares, q)
    return sums


def _weighted_boxes(mass: np.ndarray, region: np.ndarray | None, side: int) -> tuple[np.ndarray, np.ndarray]:
    masses = box_sums(mass, side)
    if region is None:
        shares = np.outer(*(np.minimum(n - np.arange(0, n, side), side) / side for n in mass.shape))
    else:
        shares = box_sums(region, side) / side**2
    occupied = masses > 0
    pooled = np.empty(0, np.int64)
    if mass.dtype.kind in "bu" and masses.max() < 4 * masses.size:
        # Whole boxes of equal mass need their powers taken only once.
        whole = occupied & (shares == 1)
        pooled, occupied = np.bincount(masses[whole].astype(np.int64)), occupied & ~whole
    shares, levels = shares[occupied], np.flatnonzero(pooled)
    return np.concatenate([masses[occupied] / shares, levels]), np.concatenate([shares, pooled[levels]])
