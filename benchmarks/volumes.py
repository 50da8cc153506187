"""`measure` beside a NumPy baseline that gives the same counts, and its peak memory.

python benchmarks/volumes.py [--avx2] [SIDE]

SIDE is the volume's side, 256 by default. The baseline is given the thresholded shape and the
scales, and fits nothing, so it is timed beside fractcli's own counting as well as beside the whole
of `measure`.
"""

import math
from functools import partial

import numpy as np
import plain_shapes
from harness import (
    arguments,
    begin_table,
    each_of,
    machine,
    print_row,
    race,
    speed_up,
    with_peak_bytes,
)
from numpy.testing import assert_allclose
from scipy import ndimage
from threadpoolctl import threadpool_limits

import fractcli
from fractcli.kernels.ball_dilation import dilated_sizes
from fractcli.kernels.shifted_boxes import Shapes, gliding_moments, grid_moments
from fractcli.measurement.shape import default_radii, default_sides

GLIDING_SIDES = range(2, 16)
LACUNARITY_TOLERANCE = 1e-3  # the baseline sums lacunarity in single precision
STARS_PER_ROW = 40


def trabecular_shape(side, ndim):
    """Return a smooth random structure that fills a fifth of the frame, like trabecular bone."""
    period = 64
    noise = np.random.default_rng(0).normal(size=(period,) * ndim)
    field = ndimage.gaussian_filter(noise, 2.5, mode="wrap")
    tile = field > np.quantile(field, 0.8)
    tiled = np.tile(tile, (math.ceil(side / period),) * ndim)
    return tiled[(slice(side),) * ndim].copy()


def star_labels(rows):
    """Return a label image with so many rows of stars, which have three to seven arms."""
    y, x = np.ogrid[-24:24, -24:24]
    radii = np.hypot(y, x)
    angles = np.arctan2(y, x)
    stars = [radii < 16 + 5 * np.cos(arms * angles) for arms in range(3, 8)]

    blocks = [[] for _ in range(rows)]
    for label, (row, column) in enumerate(np.ndindex(rows, STARS_PER_ROW), start=1):
        star = stars[(row + column) % len(stars)]
        blocks[row].append(star * label)
    return np.block(blocks)


def baseline_counts(shape):
    """Return the baseline's `Counts`, at the scales that `measure` chooses."""
    extent = max(shape.shape)
    radii = default_radii(extent, shape.ndim)
    return plain_shapes.counts(shape, default_sides(extent), GLIDING_SIDES, radii)


def kernel_counts(shape):
    """Return the same `Counts`, from fractcli's kernels."""
    shapes = Shapes.of([shape])
    extent = max(shape.shape)
    grids = grid_moments(shapes, default_sides(extent))
    gliding = gliding_moments(shapes, np.array(GLIDING_SIDES))
    sizes = dilated_sizes(shapes, default_radii(extent, shape.ndim))
    return plain_shapes.Counts(
        boxes=grids.boxes[0].mean(axis=0),
        grid_lacunarity=grids.lacunarity.mean() - 1,
        gliding_lacunarity=gliding.lacunarity[0],
        dilated_sizes=sizes[0],
    )


def check_baseline(shape):
    """Raise unless the baseline's counts are those of the kernels, and of `measure` itself."""
    baseline = baseline_counts(shape)
    ours = kernel_counts(shape)
    assert_close = partial(assert_allclose, rtol=LACUNARITY_TOLERANCE)
    assert_allclose(ours.boxes, baseline.boxes)
    assert_close(ours.grid_lacunarity, baseline.grid_lacunarity)
    assert_close(ours.gliding_lacunarity, baseline.gliding_lacunarity)
    assert_allclose(ours.dilated_sizes, baseline.dilated_sizes)

    measured = fractcli.measure(shape, volume=shape.ndim == 3, foreground="light")
    assert_allclose(baseline.boxes, measured.curves["box"].values)
    assert_close(baseline.grid_lacunarity, measured.figures["lacunarity"])
    assert_close(baseline.gliding_lacunarity, measured.curves["lacunarity"].values)

    # `measure` corrects each size for the growth of the shape's extent.
    extent = max(shape.shape)
    shrinkage = extent / (extent + 2 * default_radii(extent, shape.ndim))
    corrected = baseline.dilated_sizes * shrinkage**shape.ndim
    assert_allclose(corrected, measured.curves["minkowski"].values)


def compare(title, labels, **options):
    """Print one row. `labels` numbers the shapes, and `options` tell `measure` how to find them."""
    shapes = [labels[box] > 0 for box in ndimage.find_objects(labels)]
    check_baseline(shapes[0])
    measure = partial(fractcli.measure_table, [labels], jobs=1, **options)
    measure()  # loads the kernels

    count_ours = partial(each_of, kernel_counts, shapes)
    count_baseline = partial(each_of, baseline_counts, shapes)
    counting, baseline, measuring = race(count_ours, count_baseline, measure, seconds=5)
    _, peak_bytes = with_peak_bytes(measure)
    print_row(
        title,
        f"{counting:.3f}",
        speed_up(counting, baseline),
        f"{measuring:.2f}",
        speed_up(measuring, baseline),
        f"{peak_bytes / labels.size:.1f}",
    )


def main(side=256):
    begin_table(
        "The speed of `measure`\n\n"
        "Processor time on one core. A ratio is the NumPy version's counting over fractcli's time.",
        ["Input", "Counting, s", "Ratio", "All of `measure`, s", "Ratio", "Bytes a pixel"],
    )
    with threadpool_limits(1):
        compare(f"{side}³ volume", trabecular_shape(side, 3).view(np.uint8), volume=True)
        compare("2048² shape", trabecular_shape(2048, 2).view(np.uint8))
        compare("1,000 objects", star_labels(25).astype(np.uint16), objects=True)
    print(f"\n{machine()}")


if __name__ == "__main__":
    main(*map(int, arguments()))
