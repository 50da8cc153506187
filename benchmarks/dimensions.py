"""The errors of every method of `measure` on shapes of known dimension.

PYTHONPATH=tests python benchmarks/dimensions.py
"""

import numpy as np
from shapes import (
    brownian_surface,
    cantor_dust,
    iterated,
    known_shapes,
    self_similar_dimensions,
    sponge,
)

import fractcli
from fractcli.writing.tables import Table, markdown

SPONGE_DIMENSION = np.log(20) / np.log(3)
SOLIDS = {
    "Menger sponge, 27": (sponge(3), SPONGE_DIMENSION),
    "Menger sponge, 81": (sponge(4), SPONGE_DIMENSION),
    "Menger sponge, 243": (sponge(5), SPONGE_DIMENSION),
    "Cube, 64": (np.ones((64, 64, 64), bool), 3),
    "Plane, 100": (np.ones((100, 1, 100), bool), 2),
    "Slab, 200x200x30": (np.ones((30, 200, 200), bool), 3),
}
# The side in pixels, the two contraction ratios, and the depth.
CANTOR_DUSTS = [
    (1024, (0.5, 0.25), 5),
    (1000, (0.4, 0.25), 5),
    (900, (0.2, 0.45), 4),
    (512, (0.3, 0.2), 3),
]
# The weights of a multiplicative cascade, and its depth.
CASCADES = [
    ([[4, 3], [2, 1]], 8),
    ([[1, 2, 3], [4, 9, 2], [1, 5, 3]], 5),
    ([[7, 0, 3], [0, 0, 0], [3, 0, 2]], 5),
]
HURST_EXPONENTS = (0.2, 0.35, 0.5, 0.65, 0.8)
SURFACES = 10  # of each Hurst exponent
# Each column's levelling, and its estimator.
SURFACE_COLUMNS = {
    "Variogram": ("plane", "variogram"),
    "Variogram, rows levelled": ("rows", "variogram"),
    "Variogram, not levelled": ("none", "variogram"),
    "Box": ("plane", "box"),
    "Minkowski": ("plane", "minkowski"),
}


def measure_shape(shape, **options):
    """Return the figures of a binary shape, by column name."""
    padded = np.pad(shape, 5)
    is_volume = shape.ndim == 3
    found = fractcli.measure(padded, foreground="light", strays="keep", volume=is_volume, **options)
    return found.row()


def signed(error):
    """Return an error as text with its sign, or nothing for NaN."""
    if np.isnan(error):
        return ""
    rounded = round(error, 3) + 0  # adding zero turns -0.0 into 0.0
    return f"{rounded:+.3f}"


def shape_errors(shape, dimension):
    """Return the errors of the box, Minkowski and D0 estimates, and of ImageJ's and BoneJ's."""
    figures = measure_shape(shape)
    errors = [figures[name] - dimension for name in ("box_dimension", "minkowski_dimension", "d0")]

    imagej = np.nan
    if shape.ndim == 2:
        imagej = measure_shape(shape, like="imagej")["box_dimension"]
    errors.append(imagej - dimension)

    # BoneJ counts the outline, and that of a filled shape has one dimension less.
    outline_dimension = dimension
    if dimension == shape.ndim:
        outline_dimension -= 1
    bonej = measure_shape(shape, like="bonej")["box_dimension"]
    errors.append(bonej - outline_dimension)
    return errors


def shape_table(title, shapes):
    rows = []
    all_errors = []
    for name, (shape, dimension) in shapes.items():
        errors = shape_errors(shape, dimension)
        all_errors.append(errors)
        rows.append([name, f"{dimension:.3f}", *map(signed, errors)])

    sizes = np.abs(all_errors)
    summaries = {"Mean size of the errors": sizes.mean(axis=0), "Largest": sizes.max(axis=0)}
    summary_rows = []
    for name, summary in summaries.items():
        cells = [signed(size).removeprefix("+") for size in summary]
        summary_rows.append([name, "", *cells])

    header = ["Shape, and its length in pixels", "Theory", "Box", "Minkowski", "D0"]
    header += ["Like ImageJ", "Like BoneJ"]
    note = (
        "BoneJ counts the outline, so for a filled shape its error is against one dimension less."
    )
    return Table("", title, header, [rows, summary_rows], records=[], notes=[note])


def spectrum_row(name, figures, expected):
    """Return the expected generalised dimensions D0, D1 and D2, and the error of each."""
    expected_text = ", ".join(f"{dimension:.3f}" for dimension in expected)
    errors = [figures[f"d{q}"] - expected[q] for q in range(3)]
    return [name, expected_text, *map(signed, errors)]


def spectrum_table():
    rows = []
    for side, ratios, depth in CANTOR_DUSTS:
        name = f"Cantor dust, ratios {ratios[0]} and {ratios[1]}, {depth} levels in {side} pixels"
        figures = measure_shape(cantor_dust(side, ratios, depth))
        # The dust is the product of two Cantor sets, whose mass goes by length.
        expected = 2 * self_similar_dimensions(weights=ratios, ratios=ratios)
        rows.append(spectrum_row(name, figures, expected))

    for motif, depth in CASCADES:
        weights = np.ravel(motif)
        name = "Grey cascade, weights " + " ".join(map(str, weights))
        figures = fractcli.measure(iterated(motif, depth), "surface").row()
        positive = weights[weights > 0]
        expected = self_similar_dimensions(positive, ratios=[1 / len(motif)] * len(positive))
        rows.append(spectrum_row(name, figures, expected))

    header = ["Measure", "Theory", "D0", "D1", "D2"]
    return Table("", "Errors on multifractals", header, [rows], records=[])


def surface_row(hurst):
    """Return each estimator's mean and largest error on surfaces of one Hurst exponent."""
    surfaces = [brownian_surface(200, hurst, seed) for seed in range(SURFACES)]
    curves_by_level = {}
    for level in ("plane", "rows", "none"):
        curves_by_level[level] = [fractcli.measure(each, level=level).curves for each in surfaces]

    expected = 3 - hurst
    row = [f"{hurst}", f"{expected:.2f}"]
    for level, estimator in SURFACE_COLUMNS.values():
        estimates = [curves[estimator].dimension for curves in curves_by_level[level]]
        errors = np.array(estimates) - expected
        row.append(f"{signed(errors.mean())} ({abs(errors).max():.3f})")
    return row


def surface_table():
    title = "Errors on fractional Brownian surfaces"
    header = ["Hurst exponent", "Theory", *SURFACE_COLUMNS]
    rows = [surface_row(hurst) for hurst in HURST_EXPONENTS]
    note = f"The mean error (and the largest) over {SURFACES} surfaces of 200x200 pixels."
    return Table("", title, header, [rows], records=[], notes=[note])


def main():
    flat_shapes = known_shapes()
    flat_shapes["Rectangle, 301x77"] = (np.ones((77, 301), bool), 2)
    tables = [
        shape_table("Errors on flat shapes", flat_shapes),
        shape_table("Errors on solids", SOLIDS),
        spectrum_table(),
        surface_table(),
    ]
    print(markdown(tables))


if __name__ == "__main__":
    main()
