"""The half spectrum of an image, its power, and its sums over rings.

The spectrum of a real image is symmetric about the origin, so only its columns from frequency 0 to
the Nyquist frequency are kept. The transform is SciPy's. The steps before and after it are fused
loops, since in NumPy they would take as long again.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import fft

from .bands import row_bands
from .jit import bare_kernel, inlined, widest_vectors
from .surface import LEVEL

_RING_TOLERANCE = 1e-9  # a frequency on a boundary falls in the outer ring, despite rounding
# Copies of the sums, used in turn, so that neighbours in one ring do not wait on one another.
_COPIES = 4


def half_spectrum(surface: np.ndarray) -> np.ndarray:
    """Return the real Fourier transform of an image's heights, less their mean.

    Parameters
    ----------
    surface : (height, width) ndarray of uint8 or uint16
        Grey levels or heights, as `narrow_heights` gives them.

    Returns
    -------
    (height, width // 2 + 1) ndarray of complex64
        In units of height, and scaled so that the full spectrum's power adds up to the variance.
    """
    scale = 1
    if surface.itemsize == 1:
        scale = LEVEL  # the units of height in one 8-bit grey level

    # Keep the rounding of these steps, and SciPy's transform. On a small image the first ring holds
    # only the DC term, which is rounding error, and a stored model may have standardised it.
    centred = np.empty(surface.shape, np.float32)
    _centre(surface, scale, centred)
    return fft.rfftn(centred, norm="forward")


def half_power(spectrum: np.ndarray, width: int, padding: int) -> np.ndarray:
    """Return the power of the full spectrum, folded on to the half spectrum.

    Parameters
    ----------
    spectrum : (rows, width // 2 + 1) ndarray of complex64
        Any rows of a `half_spectrum`.
    width : int
        That of the image.
    padding : int
        The number of zeros to put after each row.

    Returns
    -------
    (rows, width // 2 + 1 + padding) ndarray of float32
    """
    n_rows, n_columns = spectrum.shape
    power = np.empty((n_rows, n_columns + padding), np.float32)
    _fill_power(spectrum, width, power)
    return power


def ring_sums(spectrum: np.ndarray, width: int, rings: int) -> np.ndarray:
    """Return the sum of the full spectrum's magnitudes in each ring.

    Parameters
    ----------
    spectrum : (height, width // 2 + 1) ndarray of complex64
        From `half_spectrum`.
    width : int
        That of the image.
    rings : int
        The number of rings of equal width, from 0 to half a cycle a pixel.

    Returns
    -------
    (rings,) ndarray
    """
    height, n_columns = spectrum.shape
    magnitudes = np.empty(n_columns, np.float32)
    sums = np.zeros((_COPIES, rings + 1))  # the last column takes what lies beyond the rings
    _add_to_rings(spectrum, width, _ring_indices(height, width, rings), magnitudes, sums)
    return sums[0, :rings]


@lru_cache(maxsize=4)
def _ring_indices(height: int, width: int, rings: int) -> np.ndarray:
    """Return the ring of each frequency in one quadrant, or `rings` beyond the last ring."""
    u = np.arange(width // 2 + 1) / width
    v = np.arange(height // 2 + 1)[:, None] / height
    indices = np.empty((len(v), len(u)), np.uint16)
    for rows, _ in row_bands(*indices.shape):
        positions = np.sqrt(u * u + v[rows] ** 2) * 2 * rings + _RING_TOLERANCE
        indices[rows] = np.minimum(positions, rings)
    return indices


@bare_kernel
def _centre(surface: np.ndarray, scale: int, centred: np.ndarray) -> None:
    """Fill `centred` with `surface * scale` less its mean, in single precision."""
    widest_vectors()
    total = 0
    for value in surface.flat:
        total += value
    mean = np.float32(total * scale / surface.size)

    for i in range(surface.size):
        centred.flat[i] = np.float32(surface.flat[i]) * np.float32(scale) - mean


@bare_kernel
def _fill_power(spectrum: np.ndarray, width: int, power: np.ndarray) -> None:
    """Fill `power` as `half_power` describes."""
    n_rows, n_columns = spectrum.shape
    for y in range(n_rows):
        row = power[y]
        for x in range(n_columns):
            row[x] = np.float32(2) * _squared_magnitude(spectrum[y, x])
        _halve_unpaired_columns(row, width)
        row[n_columns:] = 0


@bare_kernel
def _add_to_rings(
    spectrum: np.ndarray, width: int, indices: np.ndarray, magnitudes: np.ndarray, sums: np.ndarray
) -> None:
    """Leave the sum of each ring in `indices` in `sums[0]`. `magnitudes` is room for one row."""
    widest_vectors()
    height, n_columns = spectrum.shape
    groups = n_columns // _COPIES
    for y in range(height // 2 + 1):
        # A row and its mirror image cross the same rings, so they are added first.
        magnitudes[:] = 0
        _add_magnitudes(spectrum[y], magnitudes)
        if 0 < y < height - y:
            _add_magnitudes(spectrum[height - y], magnitudes)
        _halve_unpaired_columns(magnitudes, width)

        rings = indices[y]
        for group in range(groups):
            for copy in range(_COPIES):
                x = group * _COPIES + copy
                sums[copy, rings[x]] += magnitudes[x]
        for x in range(groups * _COPIES, n_columns):
            sums[0, rings[x]] += magnitudes[x]

    for ring in range(sums.shape[1]):
        total = 0.0
        for copy in range(_COPIES):
            total += sums[copy, ring]
        sums[0, ring] = 2 * total


@bare_kernel
def _add_magnitudes(row: np.ndarray, magnitudes: np.ndarray) -> None:
    widest_vectors()
    for x in range(len(magnitudes)):
        magnitudes[x] += math.sqrt(_squared_magnitude(row[x]))


@inlined
def _squared_magnitude(value: np.complex64) -> np.float32:
    return value.real * value.real + value.imag * value.imag


@inlined
def _halve_unpaired_columns(row: np.ndarray, width: int) -> None:
    """Halve the columns that stand for one of the full spectrum, where the others stand for two."""
    row[0] /= 2
    if width % 2 == 0:
        row[width // 2] /= 2
