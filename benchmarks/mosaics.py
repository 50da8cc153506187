"""Pixel accuracy on mosaics of textures, beside scikit-image's.

python benchmarks/mosaics.py DATA_DIR

DATA_DIR/mosaics holds Outex_US_00000 as 000.png to 099.png with gt.png, from
nmevenkamp/pcams-data-wacv2016 on GitHub. The other mosaics are made of the Brodatz plates.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import print_header, print_row
from joblib import Parallel, delayed
from scipy.ndimage import distance_transform_edt
from scipy.optimize import linear_sum_assignment
from skimage import feature, future
from sklearn.ensemble import RandomForestClassifier

import fractcli

CROSS_LENGTH = 96
CROSS_WIDTH = 9
METHODS = ["fractcli `--regions`", "fractcli `--strokes`", "scikit-image, same strokes"]
# The mosaics that each row of the table covers.
OUTEX_ROWS = {"Outex, all 100, 5 regions": np.s_[:], "Outex, the 50 odd-numbered": np.s_[1::2]}
BRODATZ_ROWS = {
    "Brodatz, 12 of 2 to 4 regions": np.s_[:12],
    "Brodatz, 16 of 5 to 8 regions": np.s_[12:],
}
INTRODUCTION = f"""## Segmentation of mosaics of known textures

The Outex mosaics are Outex_US_00000, by Ojala and others.
Pixel accuracy in percent, under the best matching of labels: the mean (and the worst mosaic).
The strokes are one cross of {CROSS_LENGTH}x{CROSS_WIDTH} pixels in each region.
fractcli's settings were chosen on the even-numbered Outex mosaics and on other Brodatz mosaics.
"""


class Mosaic(NamedTuple):
    """An image, its regions numbered from 1, and strokes that are 0 where nothing is painted."""

    image: np.ndarray
    truth: np.ndarray
    strokes: np.ndarray


def cross_strokes(truth):
    """Return strokes with one cross in each region, at the point farthest from its boundary."""
    strokes = np.zeros_like(truth)
    rows, columns = np.indices(truth.shape)
    for region in range(1, truth.max() + 1):
        inside = truth == region
        depth = distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
        centre_row, centre_column = np.unravel_index(depth.argmax(), depth.shape)
        down = rows - centre_row
        right = columns - centre_column
        for along, across in ((down, right), (right, down)):
            within_length = (2 * along >= -CROSS_LENGTH) & (2 * along < CROSS_LENGTH)
            within_width = 2 * abs(across) < CROSS_WIDTH
            strokes[within_length & within_width & inside] = region
    return strokes


def scikit_image_labels(image, strokes):
    """Return the labels of scikit-image's example of trainable segmentation, with its settings."""
    features = feature.multiscale_basic_features(image, edges=False, sigma_min=1, sigma_max=16)
    forest = RandomForestClassifier(n_estimators=50, max_depth=10, max_samples=0.05, random_state=0)
    segmenter = future.fit_segmenter(strokes, features, forest)
    return future.predict_segmenter(features, segmenter)


def matched_accuracy(labels, truth):
    """Return the percent of correct pixels, under the best one-to-one matching of the labels.

    An unlabelled pixel is wrong.
    """
    size = int(truth.max()) + 1
    pairs = labels.ravel().astype(int) * size + truth.ravel()
    confusion = np.bincount(pairs, minlength=size**2).reshape(size, size)[1:, 1:]
    matching = linear_sum_assignment(-confusion)
    return 100 * confusion[matching].sum() / truth.size


def wavy_voronoi_cells(count, rng, side):
    """Return each pixel's cell, from 0. Every cell has over a third of the mean area."""
    rows, columns = np.indices((side, side))
    warped_rows = rows + 8 * np.sin(columns / 25)
    warped_columns = columns + 8 * np.sin(rows / 31)
    positions = np.stack([warped_rows, warped_columns], axis=2)
    while True:
        seeds = rng.uniform(0, side, (count, 2))
        squared_distances = [np.square(positions - seed).sum(axis=2) for seed in seeds]
        cells = np.argmin(squared_distances, axis=0)
        areas = np.bincount(cells.ravel(), minlength=count)
        if areas.min() > cells.size / count / 3:
            return cells


def random_mosaic(textures, rng, side=512):
    """Return a `Mosaic` with one region of each texture."""
    cells = wavy_voronoi_cells(len(textures), rng, side)
    image = np.choose(cells, [texture[:side, :side] for texture in textures])
    truth = (cells + 1).astype(np.uint8)
    return Mosaic(image, truth, cross_strokes(truth))


def outex_mosaics(folder):
    """Yield the hundred Outex mosaics, which share one layout."""
    regions = fractcli.read_image(folder / "gt.png")
    ranks = np.searchsorted(np.unique(regions), regions)
    truth = (ranks + 1).astype(np.uint8)
    strokes = cross_strokes(truth)
    for number in range(100):
        image = fractcli.read_image(folder / f"{number:03}.png")
        yield Mosaic(image, truth, strokes)


def brodatz_mosaics(folder):
    """Yield four mosaics each of 2 to 8 regions, from random plates, the uneven ones included."""
    plates = sorted(folder.rglob("D*.*"), key=lambda plate: plate.stem)
    rng = np.random.RandomState(1)
    for count in np.repeat(range(2, 9), 4):
        chosen = rng.choice(plates, count, replace=False)
        textures = [fractcli.read_image(plate) for plate in chosen]
        yield random_mosaic(textures, rng)


def method_accuracies(mosaic):
    """Return the accuracy of each of `METHODS` on one mosaic."""
    segmentations = (
        fractcli.segment(mosaic.image, regions=int(mosaic.truth.max())),
        fractcli.segment(mosaic.image, strokes=mosaic.strokes),
        scikit_image_labels(mosaic.image, mosaic.strokes),
    )
    return [matched_accuracy(labels, mosaic.truth) for labels in segmentations]


def print_set(folder, read_mosaics, rows):
    """Print the rows of one set: the mean accuracy, and in brackets that of the worst mosaic."""
    if not folder.is_dir():
        for name in rows:
            print_row(name, *["not run"] * len(METHODS))
        return

    tasks = (delayed(method_accuracies)(mosaic) for mosaic in read_mosaics(folder))
    accuracies = np.array(Parallel(n_jobs=-1)(tasks))
    for name, subset in rows.items():
        cells = [f"{column.mean():.1f} ({column.min():.1f})" for column in accuracies[subset].T]
        print_row(name, *cells)


def main(data):
    print(INTRODUCTION)
    print_header(["Mosaics", *METHODS])
    print_set(data / "mosaics", outex_mosaics, OUTEX_ROWS)
    print_set(data / "brodatz", brodatz_mosaics, BRODATZ_ROWS)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
