"""Dimensions of one grey surface. None of them depends on the unit of height."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..images.picture import Picture
from ..jit import kernel
from .binary import ORDERS
from .curve import BOX_COUNT, Curve, PowerLaw
from .shape import SHORTEST
from .spectrum import Spectrum, weighted_sums
from .surface import heights, tiling_ratios
from .volume import dilation_volumes

_VARIOGRAM = PowerLaw(3, -1, extensive=False)
_VOLUME = PowerLaw(3, -1, extensive=True)
_CUBES = PowerLaw(3, 1, extensive=False)
_RADIUS = 10


def measure_surface(picture: Picture, sizes: np.ndarray | None = None) -> tuple[dict[str, Curve], Spectrum]:
    """`sizes` are the box sides and the lags; by default 2 up to a sixteenth of the shorter side."""
    picture.require_side(SHORTEST if sizes is None else int(sizes.max()) + 1)
    if sizes is None:
        sizes = np.unique(np.rint(np.geomspace(2, np.clip(min(picture.shape) / 16, 6, 64), 8))).astype(
            np.int64
        )
    low, high = float(picture.grey.min()), float(picture.grey.max())
    inside = np.ones(picture.shape, bool) if picture.region is None else picture.region
    ranges, steps = (
        np.array([mean(picture.grey, inside, side) for side in sizes]) for mean in (_mean_range, _mean_step)
    )
    if np.isnan(ranges).any():
        raise InputError(f"too small: no box of side {sizes.max()} fits in the region; give smaller sizes")
    # A level surface is the limit of ever gentler slopes.
    level = not (ranges.all() and steps.all())
    area = int(np.count_nonzero(inside))
    rises = sizes if level else ranges * (min(picture.shape) / (high - low))
    variogram = _VARIOGRAM.curve(sizes, sizes if level else steps * picture.unit, area)
    mass = picture.grey if low >= 0 else (picture.grey - picture.grey.dtype.type(low)) * inside
    orders = np.array(ORDERS, float)
    curves = {
        "box": BOX_COUNT.curve(sizes, area / sizes**2 * rises / sizes, area),
        "variogram": replace(variogram, values=steps * picture.unit),
    }
    if picture.region is None:
        curves["minkowski"], curves["lacunarity"] = _in_cubes(picture, low, high, sizes)
    return curves, Spectrum.fit(orders, sizes, weighted_sums(mass, picture.region, sizes, orders))


def _in_cubes(picture: Picture, low: float, high: float, sides: np.ndarray) -> tuple[Curve, Curve]:
    """The two measures that mix height with width, on the surface stretched to 255 grey levels."""
    span = (
        (low * picture.unit, high * picture.unit)
        if high > low
        else (low * picture.unit, abs(low) * picture.unit * 2 + 1)
    )
    surface, radii = heights(picture, span), np.arange(2, _RADIUS + 1)
    volumes = dilation_volumes(surface, _RADIUS)[radii**2]
    # Z2 / Z1^2, where Z1 is the mean number of points in a cube of the 256 levels.
    lacunarity = tiling_ratios(surface, sides) * 256 / sides**3
    return _VOLUME.curve(radii + 0.5, volumes, surface.size), _CUBES.curve(sides, lacunarity, surface.size)


@kernel
def _mean_range(grey: np.ndarray, inside: np.ndarray, side: int) -> float:
    """Highest minus lowest, over boxes that share their edges and lie in the region."""
    height, width = grey.shape
    low, high, whole = np.empty(width, grey.dtype), np.empty(width, grey.dtype), np.empty(width, np.bool_)
    total, count = 0.0, 0
    for top in range(0, height - side, side):
        low[:], high[:], whole[:] = grey[top], grey[top], True
        for y in range(top, top + side + 1):
            row, counted = grey[y], inside[y]
            for x in range(width):
                low[x], high[x] = min(low[x], row[x]), max(high[x], row[x])
                whole[x] &= counted[x]
        for left in range(0, width - side, side):
            least, most, fits = low[left], high[left], True
            for x in range(left, left + side + 1):
                least, most, fits = min(least, low[x]), max(most, high[x]), fits & whole[x]
            total += (np.float64(most) - least) * fits
            count += fits
    return total / count


@kernel
def _mean_step(grey: np.ndarray, inside: np.ndarray, lag: int) -> float:
    """The first-order variogram. Unlike the mean square, it is not inflated by rounding to grey levels."""
    height, width = grey.shape
    sums, count = np.zeros(width), 0
    for dy, dx in ((0, lag), (lag, 0)):
        for y in range(height - dy):
            a, b, has_a, has_b = grey[y], grey[y + dy, dx:], inside[y], inside[y + dy, dx:]
            for x in range(len(b)):
                both = has_a[x] & has_b[x]
                sums[x] += abs(np.float64(a[x]) - b[x]) * both
                count += both
    return sums.sum() / count
