"""The circular neighbourhoods of local binary patterns (Ojala et al., 2002).

Samples on a circle round each pixel are interpolated bilinearly, and compared with the pixel.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..core.arithmetic import divided_up
from ..core.checks import within
from ..core.errors import InputError
from . import lanes
from .jit import bare_kernel, inlined, widest_vectors

# The bilinear weights are in fixed point, so that ties are exact. 255 * ONE still fits 32 bits.
ONE = 1 << 22
MAX_POINTS = 250  # the codes, up to points + 1, must fit a byte
_PART = 16  # centres sampled at once; the sums of all 64 would not fit AVX2's registers

Neighborhoods = Sequence[tuple[int, float]]


class Taps(NamedTuple):
    """A ring laid over a flattened image: the first five arguments of each kernel that samples it.

    Sample k of the centre at index i is the sum of `pixels[i + offsets[k]] * weights[k]`, over ONE.

    Attributes
    ----------
    pixels : 1-D ndarray
        The image, padded if need be so that there are at least 64 centres.
    first : int
        The index of the first centre.
    centres : int
        The number of centres. They run on through the left and right borders. The values there
        are cropped afterwards, but the loops are as long for a narrow image as for a wide one.
    offsets : (points, 4) ndarray of int64
        From a centre to the four pixels round each sample.
    weights : (points, 4) ndarray
        Their bilinear weights, times ONE: int32 for an 8-bit image, and otherwise floats.
    """

    pixels: np.ndarray
    first: int
    centres: int
    offsets: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Ring:
    """Samples on a circle: the first to the right of the centre, the others counter-clockwise.

    Attributes
    ----------
    points : int
        The number of samples.
    border : int
        The radius, rounded up. Pixels nearer than this to the edge get no code.
    rows, columns : (points, 4) ndarray of int64
        The four pixels round each sample, relative to the centre: upper left, upper right, lower
        left and lower right.
    weights : (points, 4) ndarray of float64
        Their bilinear weights, times ONE and rounded.
    precision : {np.float64, np.float32}
        For images of over 8 bits. Doubles hold the weighted sums of 16-bit pixels exactly.
        Singles are twice as fast.
    """

    points: int
    border: int
    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    precision: type

    def taps(self, image: np.ndarray) -> Taps:
        """Return the ring laid over this image."""
        height, width = image.shape
        if min(height, width) <= 2 * self.border:
            raise InputError(
                f"too small: {width}x{height} has no pixel {self.border} away from the edge"
            )

        first = self.border * (width + 1)
        pixels = image.ravel()
        shortfall = 2 * first + lanes.COUNT - len(pixels)
        if shortfall > 0:
            pixels = np.pad(pixels, (0, shortfall))
        centres = len(pixels) - 2 * first

        weight_type = self.precision
        if image.dtype == np.uint8:
            weight_type = np.int32
        offsets = self.rows * width + self.columns
        return Taps(pixels, first, centres, offsets, self.weights.astype(weight_type))

    def new_maps(self, image: np.ndarray, count: int, dtype: type) -> tuple[np.ndarray, np.ndarray]:
        """Return flat maps for a kernel to fill, and a view of them cropped to the true centres."""
        height, width = image.shape
        rows = max(height - 2 * self.border, 0)
        padded_rows = max(rows, divided_up(lanes.COUNT, width))
        maps: np.ndarray = np.empty((count, padded_rows, width), dtype)
        flat = maps.reshape(count, -1)
        cropped = maps[:, :rows, : width - 2 * self.border]
        return flat, cropped

    def centres(self, image: np.ndarray) -> np.ndarray:
        """Return a view of the pixels that get a code."""
        return image[self.border : -self.border, self.border : -self.border]


@lru_cache(maxsize=256)
def ring(points: int, radius: float, precision: type = np.float64) -> Ring:
    """Return the circular neighbourhood that Ojala et al. (2002) call (P, R).

    Parameters
    ----------
    points : int
        The number of samples, P.
    radius : float
        Their distance from the centre in pixels, R.
    precision : {np.float64, np.float32}
        As in `Ring`.

    Returns
    -------
    Ring
    """
    within(points, "points", 2, MAX_POINTS)
    within(radius, "radius", 0.5, 2000)
    if points != int(points):
        raise InputError(f"points must be a whole number, not {points!r}")

    # Rounded, so that a sample that falls on a pixel does so exactly.
    angles = 2 * np.pi * np.arange(points) / points
    y = np.round(-radius * np.sin(angles), 9)
    x = np.round(radius * np.cos(angles), 9)
    rows = np.column_stack([np.floor(y), np.floor(y), np.ceil(y), np.ceil(y)])
    columns = np.column_stack([np.floor(x), np.ceil(x), np.floor(x), np.ceil(x)])

    lower = y % 1
    right = x % 1
    upper = 1 - lower
    left = 1 - right
    weights = np.column_stack([upper * left, upper * right, lower * left, lower * right])
    return Ring(
        points=int(points),
        border=math.ceil(radius),
        rows=rows.astype(np.int64),
        columns=columns.astype(np.int64),
        weights=np.rint(weights * ONE),
        precision=precision,
    )


def rings(neighborhoods: Neighborhoods) -> list[Ring]:
    """Return a ring for each neighbourhood, having checked them as a set.

    Parameters
    ----------
    neighborhoods : sequence of (int, float)
        Distinct pairs of points and radius.

    Returns
    -------
    list of Ring
    """
    distinct = {tuple(pair) for pair in neighborhoods}
    if len(distinct) != len(neighborhoods) or not 1 <= len(distinct) <= 100:
        raise InputError("neighborhoods must be 1 to 100 different [points, radius] pairs")

    circles = [ring(*pair) for pair in neighborhoods]
    all_points = sum(circle.points for circle in circles)
    within(all_points, "the points of all neighborhoods", 2, 1000)
    return circles


def shrink(region: np.ndarray | None, radius: int) -> np.ndarray | None:
    """Return the erosion of a region by a square, without the border where the square overhangs.

    Parameters
    ----------
    region : (height, width) ndarray of bool, or None
    radius : int
        The square's side is `2 * radius + 1`.

    Returns
    -------
    (height - 2 * radius, width - 2 * radius) ndarray of bool, or None if there is no region
    """
    if region is None or not radius:
        return region

    side = 2 * radius + 1
    covered = 1
    while covered < side:
        step = min(covered, side - covered)
        region = sliding_extremes(region, step, np.logical_and)
        covered += step
    return region


def sliding_extremes(values: np.ndarray, step: int, combine: np.ufunc) -> np.ndarray:
    """Return the extremes over sliding squares, from those over squares that are `step` narrower.

    This is one step of a dilation or an erosion by a square, in its logarithmic decomposition.

    Parameters
    ----------
    values : (height, width) ndarray
        The extreme over the square at each top left corner. An image is that for a side of 1.
    step : int
        At most the side of those squares.
    combine : ufunc
        The extreme of two values, such as `np.maximum` or `np.logical_and`.

    Returns
    -------
    (height - step, width - step) ndarray
    """
    values = combine(values[step:], values[:-step])
    return combine(values[:, step:], values[:, :-step])


def new_differences(weights: np.ndarray) -> np.ndarray:
    """Return an array for `sample_ring` to fill, of the type of `Taps.weights`."""
    return lanes.aligned_empty((len(weights), lanes.COUNT), weights.dtype.type)


@bare_kernel
def sample_ring(
    pixels: np.ndarray, at: int, offsets: np.ndarray, weights: np.ndarray, differences: np.ndarray
) -> None:
    """Interpolate the ring's samples round 64 consecutive centres, less the centres' own values.

    Parameters
    ----------
    pixels, offsets, weights : ndarray
        As in `Taps`.
    at : int
        The index in `pixels` of the first of the centres.
    differences : (points, 64) ndarray
        Output, from `new_differences`: each sample minus its centre, times ONE.
    """
    widest_vectors()
    dtype = weights.dtype
    for point in range(len(offsets)):
        # The four pixels round the sample are a and b above, and c and d below.
        offset_a = offsets[point, 0]
        offset_b = offsets[point, 1]
        offset_c = offsets[point, 2]
        offset_d = offsets[point, 3]
        weight_a = weights[point, 0]
        weight_b = weights[point, 1]
        weight_c = weights[point, 2]
        weight_d = weights[point, 3]
        for part in range(0, lanes.COUNT, _PART):
            here = at + part
            centre = lanes.cast(lanes.load_part(pixels, here, _PART), dtype)
            a = lanes.cast(lanes.load_part(pixels, here + offset_a, _PART), dtype) - centre
            difference = a * weight_a
            if weight_a != ONE:  # the sample lies between pixels
                b = lanes.cast(lanes.load_part(pixels, here + offset_b, _PART), dtype) - centre
                c = lanes.cast(lanes.load_part(pixels, here + offset_c, _PART), dtype) - centre
                d = lanes.cast(lanes.load_part(pixels, here + offset_d, _PART), dtype) - centre
                difference = (difference + d * weight_d) + (b * weight_b + c * weight_c)
            lanes.store(differences, point * lanes.COUNT + part, difference)


@bare_kernel
def compare_ring(
    pixels: np.ndarray, at: int, offsets: np.ndarray, weights: np.ndarray, bits: np.ndarray
) -> None:
    """Find which differences of `sample_ring` are at least zero, in an 8-bit image.

    A sample that falls on a pixel is compared as a byte. For the others, since integers are exact
    in any order, the centre is weighted once instead of being subtracted four times.

    Parameters
    ----------
    pixels, offsets, weights : ndarray
        As in `Taps`.
    at : int
        The index in `pixels` of the first of 64 consecutive centres.
    bits : (points, 64) ndarray of uint8
        Output: 1 where the sample is at least its centre, and otherwise 0.
    """
    widest_vectors()
    centres = lanes.load(pixels, at)
    for point in range(len(offsets)):
        if weights[point, 0] == ONE:
            samples = lanes.load(pixels, at + offsets[point, 0])
            bit = lanes.cast(samples >= centres, np.uint8)
        else:
            bit = _compare_between(pixels, at, centres, offsets[point], weights[point])
        lanes.store(bits, point * lanes.COUNT, bit)


@inlined
def _compare_between(
    pixels: np.ndarray, at: int, centres: Any, offsets: np.ndarray, weights: np.ndarray
) -> Any:
    """Return the bits of `compare_ring` for one sample that lies between pixels.

    Widening the bytes to int32 and back would cost as much as the arithmetic. So they are viewed as
    int32 lanes of four pixels each, and pass k extracts byte k of every lane by a shift and a mask.
    """
    # The four pixels round the sample are a and b above, and c and d below.
    a = lanes.load(pixels, at + offsets[0])
    b = lanes.load(pixels, at + offsets[1])
    c = lanes.load(pixels, at + offsets[2])
    d = lanes.load(pixels, at + offsets[3])
    total_weight = weights[0] + weights[1] + weights[2] + weights[3]  # ONE, but for rounding

    is_below = lanes.reinterpret(centres, np.int32) & 0
    for byte in range(4):
        # A pixel's right neighbour is the next byte of its lane, except at the lane's end. If the
        # sample lies on a column of pixels, that neighbour has no weight.
        right_above = _byte(b, byte)
        right_below = _byte(d, byte)
        if byte < 3:
            right_above = _byte(a, byte + 1)
            right_below = _byte(c, byte + 1)
        upper = _byte(a, byte) * weights[0] + right_above * weights[1]
        lower = _byte(c, byte) * weights[2] + right_below * weights[3]
        difference = upper + lower - _byte(centres, byte) * total_weight
        # The sign bit goes to this pixel's byte. A lane's shift is logical, not arithmetic.
        is_below |= (difference >> 31) << (8 * byte)
    return lanes.reinterpret(is_below, np.uint8) ^ 1


@inlined
def _byte(pixels: Any, number: int) -> Any:
    """Return `pixels[number::4]` as int32."""
    return (lanes.reinterpret(pixels, np.int32) >> (8 * number)) & 255
