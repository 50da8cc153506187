"""Dimensions of one grey surface. None depends on the unit of height."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..images.picture import Picture
from ..jit import kernel
from ..patterns.ring import grown
from .binary import ORDERS
from .curve import BOX_COUNT, Curve, PowerLaw
from .shape import SHORTEST
from .spectrum import Spectrum, weighted_sums
from .surface import heights, tiling_ratios

_RISE = PowerLaw(3, -1, extensive=False)
_CUBES = PowerLaw(3, 1, extensive=False)


def measure_surface(picture: Picture, sizes: np.ndarray | None = None) -> tuple[dict[str, Curve], Spectrum]:
    """`sizes` are the box sides and the lags; by default 2 up to a sixteenth of the shorter side."""
    picture.require_side(max(SHORTEST, 0 if sizes is None else int(sizes.max()) + 1))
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
    variogram = _RISE.curve(sizes, sizes if level else steps * picture.unit, area)
    mass = picture.grey if low >= 0 else (picture.grey - picture.grey.dtype.type(low)) * inside
    orders = np.array(ORDERS, float)
    curves = {
        "box": BOX_COUNT.curve(sizes, area / sizes**2 * rises / sizes, area),
        "variogram": replace(variogram, values=steps * picture.unit),
    }
    curves["minkowski"] = _blanket(picture, int(sizes.max()), area)
    if picture.region is None:
        # Z2 / Z1^2 in cubes, on the surface stretched to 256 levels.
        span = (low * picture.unit, (high if high > low else 2 * abs(low) + 1) * picture.unit)
        ratios = tiling_ratios(heights(picture, span), sizes)
        curves["lacunarity"] = _CUBES.curve(sizes, ratios * 256 / sizes**3, area)
    return curves, Spectrum.fit(orders, sizes, weighted_sums(mass, picture.region, sizes, orders))


def _blanket(picture: Picture, longest: int, area: int) -> Curve:
    """The mean thickness between the surface's dilation and its erosion by flat squares."""
    steps = np.array([1, *2 ** np.arange(max(longest, 4).bit_length() - 1)])
    means = []
    for extreme in (np.maximum, np.minimum):
        sheet, region = picture.grey, picture.region
        for step in steps:
            sheet = grown(sheet, step, extreme)
            region = None if region is None else grown(region, step, np.logical_and)
            means.append(sheet.mean(dtype=float, where=True if region is None else region))
    thickness, sides = np.subtract(*np.reshape(means, (2, -1)))[1:] * picture.unit, steps.cumsum()[1:]
    return replace(_RISE.curve(sides, thickness if thickness.all() else sides, area), values=thickness)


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
