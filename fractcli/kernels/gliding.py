"""Gliding-box lacunarity (Allain and Cloitre, 1991) of bit-packed binary images.

There are two ways to the same whole numbers. An integral image gives the mass of each box, at a
cost for every box. In a sparse image, such as that of most LBP codes, it is quicker to count the
pairs of set pixels, at a cost for every set pixel.
"""

from collections.abc import Sequence

import numpy as np

from ..core.errors import InputError
from . import lanes
from .integral import BYTE_SIDE
from .jit import bare_kernel, widest_vectors
from .lane_sums import MAX_BYTE_SUMS, accumulated, squares, sums, total
from .overhang import overhanging_moments
from .pairs import squared_masses
from .planes import Domain, plane_areas

# What counting pairs costs, in the time that an integral image takes for one box.
# They were measured with AVX2 and with AVX-512, and decide only which way is taken.
_COST_OF_SET_PIXEL = 60
_COST_OF_OVERHANGING_BOX = 4
_COST_OF_STARTING = 4_000_000  # once for all the planes


class GlidingBoxes:
    """The boxes of each side, at every position where they lie wholly inside one domain.

    Attributes
    ----------
    dtype : type
        That of the integral images that `add_moments` needs.
    column_limits : (padded width,) ndarray
        The longest side that fits between each column and the right edge.
    side_limits : (height + 1, padded width) ndarray or None
        The longest side that fits in the region at each top left corner, if there is a region.
    positions : (sides,) ndarray of int
        The number of boxes of each side.
    """

    def __init__(self, domain: Domain, sides: Sequence[int]) -> None:
        self.domain = domain
        self.sides = np.array(sides)
        longest = max(sides)
        self.dtype: type = np.uint32
        if longest <= BYTE_SIDE:
            self.dtype = np.uint8

        padded_width = len(domain.words) * lanes.COUNT
        to_right_edge = domain.width - np.arange(padded_width)
        self.column_limits: np.ndarray = np.clip(to_right_edge, 0, longest).astype(self.dtype)

        self.side_limits: np.ndarray | None = None
        if domain.region is None:
            rows = np.maximum(domain.height - self.sides + 1, 0)
            columns = np.maximum(domain.width - self.sides + 1, 0)
            self.positions = rows * columns
        else:
            side_limits: np.ndarray = np.zeros((domain.height + 1, padded_width), self.dtype)
            _largest_squares(domain.region, longest, side_limits)
            self.side_limits = side_limits
            self.positions = np.array([np.count_nonzero(side_limits >= side) for side in sides])
        if not self.positions.all():
            raise InputError(f"too small: no box of side {longest} fits inside")

        # Pairs are counted only in a rectangle, and only for boxes whose mass fits a byte.
        # This is the time that it would save on an empty plane.
        self._saving_if_empty = 0
        if domain.region is None and longest <= BYTE_SIDE:
            touching = (domain.height + self.sides - 1) * (domain.width + self.sides - 1)
            overhanging = touching - self.positions
            savings = self.positions - _COST_OF_OVERHANGING_BOX * overhanging
            self._saving_if_empty = int(savings.sum())

    def sparse_moments(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the moments of the sparse planes, and which planes are left to `add_moments`.

        Parameters
        ----------
        words : (planes, columns, height) ndarray of uint64
            `Planes.words`.

        Returns
        -------
        moments : (planes, sides, 2) ndarray of float64
            The sum of the boxes' masses, and that of their squares; zeros for a dense plane.
        is_dense : (planes,) ndarray of bool
        """
        moments = np.zeros((len(words), len(self.sides), 2))
        all_dense = np.ones(len(words), bool)
        if len(words) * self._saving_if_empty <= _COST_OF_STARTING:
            return moments, all_dense

        areas = plane_areas(words).astype(np.int64)
        savings = self._saving_if_empty - _COST_OF_SET_PIXEL * areas
        is_sparse = savings > 0
        if savings[is_sparse].sum() <= _COST_OF_STARTING:
            return moments, all_dense

        # Sum over every box that touches the rectangle, so that each pixel lies in side² boxes.
        # Then subtract the boxes that overhang its edge.
        sparse = words[is_sparse]
        moments[is_sparse, :, 0] = np.outer(areas[is_sparse], self.sides**2)
        moments[is_sparse, :, 1] = squared_masses(sparse, self.sides)
        moments[is_sparse] -= overhanging_moments(sparse, self.domain.width, self.sides)
        return moments, ~is_sparse

    def lacunarity(self, moments: np.ndarray) -> np.ndarray:
        """Return (planes, sides) values of E[m^2] / E[m]^2, or 0 where the boxes hold nothing."""
        mass_sums = moments[..., 0]
        square_sums = moments[..., 1]
        return self.positions * square_sums / np.maximum(mass_sums, 1) ** 2

    def add_moments(
        self, integrals: np.ndarray, planes: np.ndarray, is_dense: np.ndarray, moments: np.ndarray
    ) -> None:
        """Complete the results of `sparse_moments`, given the integral images of some planes."""
        _add_moments(
            integrals,
            planes,
            is_dense,
            self.domain.height,
            self.domain.width,
            self.column_limits,
            self.side_limits,
            self.sides,
            moments,
        )


@bare_kernel
def _largest_squares(region: np.ndarray, longest: int, side_limits: np.ndarray) -> None:
    """Find the largest square in a region at each top left corner, by dynamic programming.

    Parameters
    ----------
    region : (height, width) ndarray of bool
    longest : int
        The sides are capped at this.
    side_limits : (height + 1, more than width) ndarray of unsigned int
        Output, zeroed by the caller: the side of each square.
    """
    for y in range(region.shape[0] - 1, -1, -1):
        for x in range(region.shape[1] - 1, -1, -1):
            if region[y, x]:
                smallest_neighbour = min(
                    side_limits[y + 1, x], side_limits[y, x + 1], side_limits[y + 1, x + 1]
                )
                side_limits[y, x] = min(longest, 1 + smallest_neighbour)


@bare_kernel
def _add_moments(
    integrals: np.ndarray,
    planes: np.ndarray,
    is_dense: np.ndarray,
    height: int,
    width: int,
    column_limits: np.ndarray,
    side_limits: np.ndarray | None,
    sides: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Sum the masses of the gliding boxes, and their squares.

    Parameters
    ----------
    integrals : (batch, height + 2, pitch) ndarray of uint8 or uint32
        From `integral_batches`.
    planes : (batch,) ndarray of int
        The plane of each integral image.
    is_dense : (planes,) ndarray of bool
        The other planes are skipped.
    height, width : int
        The size of the domain.
    column_limits, side_limits, sides : ndarray
        The attributes of `GlidingBoxes`.
    moments : (planes, sides, 2) ndarray of float64
        Updated: the sum of the masses, and that of their squares.
    """
    widest_vectors()
    count, rows, pitch = integrals.shape
    zeros = lanes.zeros(integrals.dtype)
    for number in range(count):
        plane = planes[number]
        if not is_dense[plane]:
            continue

        # A tile of 64 columns stays in the first-level cache for all the sides.
        for top in range(0, height, MAX_BYTE_SUMS):
            for left in range(0, width, lanes.COUNT):
                for index in range(len(sides)):
                    side = sides[index]
                    if left + side > width:
                        continue
                    bottom = min(top + MAX_BYTE_SUMS, height - side + 1)
                    mass_sums = sums(zeros)
                    square_sums = squares(zeros)
                    longest = lanes.load(column_limits, left)

                    # Step down by a whole side: a box's lower edge is the upper edge of the next.
                    for start in range(top, min(top + side, bottom)):
                        y = start
                        at = (number * rows + start) * pitch + left
                        upper = lanes.load(integrals, at + side) - lanes.load(integrals, at)
                        while y < bottom:
                            if side_limits is not None:
                                longest = lanes.load(side_limits, y * side_limits.shape[1] + left)
                            at += side * pitch
                            lower = lanes.load(integrals, at + side) - lanes.load(integrals, at)
                            masses = lanes.where(longest >= side, lower - upper, 0)
                            mass_sums = accumulated(mass_sums, sums(masses))
                            square_sums = accumulated(square_sums, squares(masses))
                            upper = lower
                            y += side
                    moments[plane, index, 0] += total(mass_sums)
                    moments[plane, index, 1] += total(square_sums)
