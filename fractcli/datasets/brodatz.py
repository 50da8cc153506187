from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from .benchmark import Benchmark
from .samples import Sample, Window

PLATE, SIDE = 640, 200
_SUMS = [line.split() for line in Path(__file__).with_suffix(".md5").read_text().splitlines()]


def random_windows(plate: Sample) -> list[Window]:
    """Ten windows, which must overlap. Their places depend on seed 0 and the plate's number alone."""
    corners = np.random.RandomState([0, int(plate.label[1:])]).randint(0, PLATE - SIDE + 1, (10, 2))
    return [(top, left, SIDE) for top, left in corners.tolist()]


def disjoint_windows(plate: Sample) -> list[Window]:
    return [(top, left, SIDE) for top, left in product((0, 220, 440), repeat=2)]


BRODATZ = Benchmark(
    folder="brodatz",
    title="Brodatz",
    credit="Brodatz, 1966; scans by Randen",
    pattern=r"D(\d+)\.(?:gif|png)",
    contents={(str(number),): (f"D{number:03}", "") for number in range(1, 113) if number != 14},
    archives={f"http://www.ux.uis.no/~tranden/brodatz/{name}": md5 for md5, name in _SUMS},
    windows=random_windows,
)
BRODATZ_DISJOINT = replace(BRODATZ, title="Brodatz, disjoint windows", windows=disjoint_windows)
