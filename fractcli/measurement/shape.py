"""The dimensions and lacunarity of single shapes, in two or three dimensions.

Grids and scales follow the shape's bounding box, not the frame. Its *extent* is the longest side of
that box. The default scales were tuned on shapes of known dimension, whose errors are in
results/studies/table_dimensions.md.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ..fractal.curve import BOX_COUNT, Curve, PowerLaw
from ..fractal.geometry import Box, geometry, outline
from ..fractal.spectrum import Spectrum
from ..images.picture import bounding_box, subsampled
from ..images.spacing import Spacing, resample_isotropic
from ..kernels.ball_dilation import dilated_sizes
from ..kernels.shifted_boxes import SHIFTS, Shapes, gliding_moments, grid_moments, occupied_boxes
from .diagnostics import with_diagnostics
from .result import Measurement
from .sandbox import sandbox_spectra
from .settings import Settings

MIN_EXTENT = 16  # pixels
_GLIDING_SIDES = np.arange(2, 16)
_SIDES_PER_OCTAVE = 4
_N_RADII = 8
# The default sides of ImageJ's "Fractal Box Count", and of BoneJ's "Fractal dimension".
_PROGRAM_SIDES = {
    "imagej": np.array([2, 3, 4, 6, 8, 12, 16, 32, 64]),
    "bonej": np.array([6, 8, 10, 12, 15, 18, 22, 27, 33, 40, 48]),
}


class Cutout(NamedTuple):
    """A shape in its bounding box, with a margin of one pixel to show whether it ends or is cut."""

    pixels: np.ndarray
    region: np.ndarray | None  # the image's region of interest, cropped likewise
    box: Box  # where `pixels` lies in the frame
    tight: Box  # the shape's bounding box in `pixels`

    @classmethod
    def of(
        cls, values: np.ndarray, number: int | None, bounds: Box, region: np.ndarray | None
    ) -> "Cutout":
        """Return the pixels within `bounds` that hold `number`, or without one that are true."""
        widened = []
        tight = []
        for span in bounds:
            start = max(span.start - 1, 0)
            widened.append(slice(start, span.stop + 1))
            tight.append(slice(span.start - start, span.stop - start))
        box = tuple(widened)

        pixels = values[box]
        if number is not None:
            pixels = pixels == number
        if region is not None:
            region = region[box]
        return cls(pixels, region, box, tuple(tight))

    @property
    def is_cut(self) -> bool:
        """Whether the shape touches the frame, or the edge of the region."""
        for span, side in zip(self.tight, self.pixels.shape, strict=True):
            if span.start == 0 or span.stop == side:
                return True
        if self.region is None:
            return False
        return bool((self.pixels & outline(self.region)).any())


class Scaling(NamedTuple):
    """The measures of one shape that are taken over a range of scales."""

    curves: dict[str, Curve]
    lacunarity: float
    spectrum: Spectrum
    box_by_offset: np.ndarray


def measure_shapes(
    cutouts: Sequence[Cutout],
    settings: Settings,
    spacing: Spacing,
    description: str,
    preview: bool = False,
) -> list[Measurement]:
    """Return the measurement of each shape. One that is too small has only its geometry.

    `description` says which pixels the shapes are, such as "labelled pixels".
    """
    if settings.skeleton:
        description = f"the skeleton of {description}"
    if settings.measures_outline:
        description = f"the outline of {description}"

    # Shapes that share their scales are counted and fitted together.
    min_extent = _min_extent(settings)
    measurements = []
    by_scales: dict[tuple[int, int], dict[int, np.ndarray]] = defaultdict(dict)
    for index, cutout in enumerate(cutouts):
        measurement, shape = _measure_geometry(cutout, settings, spacing, description, preview)
        extent = max(shape.shape)
        if extent < min_extent:
            note = f"too small: the shape is {extent} pixels long, and {min_extent} are needed"
            measurement = replace(measurement, notes=(note,))
        else:
            n_gliding_sides = len(_gliding_sides(shape, settings))
            by_scales[extent, n_gliding_sides][index] = shape
        measurements.append(measurement)

    for shapes in by_scales.values():
        scalings = _measure_scaling(list(shapes.values()), settings)
        for index, scaling in zip(shapes, scalings, strict=True):
            measurement = measurements[index]
            measurements[index] = replace(
                measurement,
                curves=scaling.curves | measurement.curves,  # another program's box count stays
                figures=measurement.figures | {"lacunarity": scaling.lacunarity},
                spectrum=scaling.spectrum,
                box_by_offset=scaling.box_by_offset,
            )
    return [with_diagnostics(measurement, settings.like) for measurement in measurements]


def box_dimension(shape: np.ndarray) -> float:
    """Return the box-counting dimension of a boolean array that is not empty, at default sides."""
    shape = shape[bounding_box(shape)]
    extent = max(*shape.shape, MIN_EXTENT)
    sides = default_sides(extent)
    counts = grid_moments(Shapes.of([shape]), sides).boxes.mean(axis=1)
    [curve] = BOX_COUNT.curves(sides, counts, 1, _edge_corrected(sides, extent))
    return curve.dimension


def default_sides(extent: int) -> np.ndarray:
    """Return box sides that are well above the pixel's, and well below the shape's extent.

    Parameters
    ----------
    extent : int
        The longest side of the shape's bounding box.

    Returns
    -------
    ndarray of int
        Four an octave, from 3-5 pixels to a sixteenth of the extent, or up to 24 for a small shape.
    """
    smallest = min(max(extent // 50, 3), 5)
    largest_if_small = min(max(extent / 6, 8), 24)
    largest = max(extent / 16, largest_if_small)
    exponents = np.arange(np.log2(smallest), np.log2(largest) + 1e-9, 1 / _SIDES_PER_OCTAVE)
    return np.unique(np.rint(2**exponents)).astype(np.int64)


def default_radii(extent: int, ndim: int) -> np.ndarray:
    """Return the dilation radii for the Minkowski dimension.

    Parameters
    ----------
    extent : int
        The longest side of the shape's bounding box.
    ndim : int
        2 or 3.

    Returns
    -------
    ndarray
        Up to a twentieth of the extent. Each ends in a half, where digital discs are roundest.
    """
    smallest = 3
    if ndim == 3:  # volumes are small
        smallest = 2
    largest = min(max(extent / 20, 6), 48)
    radii = smallest * (largest / smallest) ** np.linspace(0, 1, _N_RADII)
    return np.unique(np.rint(radii)) + 0.5


def _user_sides(settings: Settings) -> np.ndarray | None:
    """Return the user's box sides, unless they are for another program's count alone."""
    if settings.like:
        return None
    return settings.box_sides


def _min_extent(settings: Settings) -> int:
    sides = _user_sides(settings)
    if sides is None:
        return MIN_EXTENT
    return int(sides[-1])


def _gliding_sides(shape: np.ndarray, settings: Settings) -> np.ndarray:
    """Return the sides of the gliding boxes that fit into the shape's bounding box."""
    sides = settings.lacunarity_sides
    if sides is None:
        sides = _GLIDING_SIDES
    return sides[sides <= min(shape.shape)]


def _measure_geometry(
    cutout: Cutout, settings: Settings, spacing: Spacing, description: str, preview: bool
) -> tuple[Measurement, np.ndarray]:
    """Return what is measured one shape at a time, and the pixels for `_measure_scaling`."""
    shape, corner = _measured_pixels(cutout, settings)
    n_pixels = int(np.count_nonzero(shape))
    is_isotropic = len(set(spacing.sides)) == 1
    figures = _geometric_figures(cutout.pixels[cutout.tight], spacing, is_isotropic)

    curves = {}
    notes: tuple[str, ...] = ()
    if settings.like and shape.size:
        curves["box"] = _box_curve_like(shape, corner, settings)
        if not is_isotropic:
            notes = (f"like {settings.like}, the box count takes pixels as square",)

    if shape.size and not is_isotropic:
        shape = resample_isotropic(shape, spacing)

    thumbnail = None
    if preview and shape.size:
        thumbnail = _preview(shape)

    kind = "shape"
    if settings.volume:
        kind = "volume"
    measurement = Measurement(
        kind,
        description,
        n_pixels,
        curves,
        figures=figures,
        spacing=spacing,
        notes=notes,
        preview=thumbnail,
    )
    return measurement, shape


def _preview(shape: np.ndarray) -> np.ndarray:
    if shape.ndim == 3:
        shape = shape[len(shape) // 2]
    return subsampled(shape)


def _measured_pixels(cutout: Cutout, settings: Settings) -> tuple[np.ndarray, list[int]]:
    """Return the shape, its skeleton or its outline, cropped; and its corner in the frame."""
    shape = cutout.pixels
    if settings.skeleton:
        from skimage.morphology import skeletonize

        shape = skeletonize(shape)

    if settings.measures_outline:
        with_corners = settings.like == "bonej"
        if cutout.region is None:
            shape = outline(shape, with_corners)
        else:  # where the region cuts the shape, it has no outline
            shape = outline(shape | ~cutout.region, with_corners) & shape

    bounds = cutout.tight
    may_have_shrunk = settings.skeleton or (settings.measures_outline and cutout.is_cut)
    if may_have_shrunk and shape.any():
        bounds = bounding_box(shape)
    elif may_have_shrunk:
        bounds = (slice(0, 0),) * shape.ndim

    corner = [outer.start + inner.start for outer, inner in zip(cutout.box, bounds, strict=True)]
    return shape[bounds], corner


def _geometric_figures(shape: np.ndarray, spacing: Spacing, is_isotropic: bool) -> dict[str, Any]:
    """Return the volume, or the area, perimeter, circularity and solidity, of a filled shape."""
    size = int(np.count_nonzero(shape)) * prod(spacing.sides[-shape.ndim :])
    if shape.ndim == 3:
        return {"volume": size}

    if is_isotropic:
        in_pixels = geometry(np.ascontiguousarray(shape))
    else:
        in_pixels = geometry(resample_isotropic(shape, spacing))
    return {
        "area": size,
        "perimeter": in_pixels.perimeter * spacing.finest,
        "circularity": in_pixels.circularity,
        "solidity": in_pixels.solidity,
    }


def _box_curve_like(shape: np.ndarray, corner: list[int], settings: Settings) -> Curve:
    """Return the box count of ImageJ or BoneJ: on one grid, and with no edge correction."""
    sides = settings.box_sides
    if sides is None:
        sides = _PROGRAM_SIDES[str(settings.like)]

    # ImageJ's grid starts at the bounding box, and BoneJ's at the frame.
    offset = [0] * shape.ndim
    if settings.like == "bonej":
        offset = corner
    counts = occupied_boxes(shape, sides, offset)
    return BOX_COUNT.curve(sides, counts, max(shape.shape) ** shape.ndim)


def _measure_scaling(arrays: list[np.ndarray], settings: Settings) -> list[Scaling]:
    """Return the curves, lacunarity and spectrum of each of some shapes that share their scales.

    Boxes are counted on shifted grids, and the counts are averaged. The lacunarity is FracLac's
    lambda, and the lacunarity curve is that of the gliding box (Allain and Cloitre, 1991).
    """
    shapes = Shapes.of(arrays)
    n_shapes = len(arrays)
    extent = max(arrays[0].shape)
    area = extent**shapes.ndim

    user_sides = _user_sides(settings)
    sides = user_sides
    if sides is None:
        sides = default_sides(extent)
    corrected_sides = _edge_corrected(sides, extent)
    grids = grid_moments(shapes, sides)  # each is (shapes, grids, sides)

    curves = {
        "box": BOX_COUNT.curves(sides, grids.boxes.mean(axis=1), area, corrected_sides),
        "minkowski": _minkowski_curves(shapes, extent),
    }
    gliding_sides = _gliding_sides(arrays[0], settings)
    if len(gliding_sides) > 1:
        law = PowerLaw(shapes.ndim, 1, extensive=False)
        gliding = gliding_moments(shapes, gliding_sides)
        curves["lacunarity"] = law.curves(gliding_sides, gliding.lacunarity, area)

    # (sigma / mu)^2 of the masses in the occupied boxes, averaged over sides and grids.
    lacunarity_grids = grids
    if settings.lacunarity_sides is not None:
        lacunarity_grids = grid_moments(shapes, settings.lacunarity_sides)
    moment_ratios = lacunarity_grids.lacunarity.reshape(n_shapes, -1)
    lacunarities = np.maximum(moment_ratios.mean(axis=1) - 1, 0).tolist()

    counts_by_grid = grids.boxes.reshape(-1, len(sides))
    slopes = BOX_COUNT.lines(corrected_sides, counts_by_grid, area)[:, 0]
    box_by_offset = -slopes.reshape(n_shapes, -1)
    if settings.like:  # its box dimension does not come from these grids
        box_by_offset = box_by_offset[:, :0]

    scalings = []
    for index, spectrum in enumerate(sandbox_spectra(arrays, user_sides)):
        shape_curves = {name: curves[name][index] for name in curves}
        scalings.append(Scaling(shape_curves, lacunarities[index], spectrum, box_by_offset[index]))
    return scalings


def _edge_corrected(sides: np.ndarray, extent: int) -> np.ndarray:
    """Return the effective box sides: the extent over the mean number of boxes that span it.

    Boxes overhang a shape, the more the larger they are, which biases the slope. This correction is
    our own, and makes a square and a line exact.
    """
    offsets = sides[:, None] * np.arange(SHIFTS) // SHIFTS
    n_spanning = (extent - 1 + offsets) // sides[:, None] + 1
    return extent / n_spanning.mean(axis=1)


def _minkowski_curves(shapes: Shapes, extent: int) -> list[Curve]:
    """Return the Bouligand-Minkowski curves: the size of each shape's dilation, by radius."""
    radii = default_radii(extent, shapes.ndim)

    # The same edge correction: the dilated shape is scaled back to the shape's own extent.
    shrink = extent / (extent + 2 * radii)
    sizes = dilated_sizes(shapes, radii) * shrink**shapes.ndim

    law = PowerLaw(shapes.ndim, -1, extensive=True)
    return law.curves(radii * shrink, sizes, extent**shapes.ndim)
