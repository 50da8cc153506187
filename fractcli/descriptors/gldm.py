"""The grey-level difference method (Weszka, Dyer and Rosenfeld, 1976)."""

import numpy as np

from ..checks import within
from ..images.picture import Picture
from ..measures.surface import difference_statistics, heights
from .base import Descriptor

DIRECTIONS = {0: (0, 1), 45: (1, -1), 90: (1, 0), 135: (1, 1)}
STATISTICS = ("contrast", "second_moment", "entropy", "mean", "inverse_moment")
_CLOSENESS = 1 / (1 + np.arange(256) ** 2)


class GLDM(Descriptor):
    """Five statistics of the absolute grey differences, `distance` pixels apart in four directions.

    `value_range` is as in `SurfaceLacunarity`.
    """

    def __init__(self, distance: int = 1, value_range: tuple[float, float] | None = None) -> None:
        self.distance = distance
        self.value_range = value_range

    def check(self) -> None:
        within(self.distance, "distance", 1, 10_000)

    def names(self) -> list[str]:
        return [f"gldm_angle{angle}_{statistic}" for angle in DIRECTIONS for statistic in STATISTICS]

    def describe(self, picture: Picture) -> np.ndarray:
        picture.require_side(self.distance + 1)
        surface, d = heights(picture, self.value_range), self.distance
        statistics = [difference_statistics(surface, dy * d, dx * d) for dy, dx in DIRECTIONS.values()]
        mean, contrast, shares = map(np.array, zip(*statistics, strict=True))
        entropy = -(shares * np.log(np.maximum(shares, 1e-300))).sum(axis=1)
        columns = [contrast, (shares**2).sum(axis=1), entropy, mean, (shares * _CLOSENESS).sum(axis=1)]
        return np.array(columns).T.ravel()
