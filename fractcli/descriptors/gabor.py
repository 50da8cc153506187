"""Energies of a bank of Gabor filters (Manjunath and Ma, 1996)."""

import math
from functools import lru_cache
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
from scipy import fft

from ..core.checks import within
from ..images.heights import narrow_heights
from ..images.picture import Picture
from ..kernels.bands import row_bands
from ..kernels.frequency import half_power, half_spectrum
from ..kernels.gaussians import BLOCK, Gaussians, SparseWeights, sparse_weights, weighted_sums
from ..kernels.surface import LEVEL
from .base import Descriptor

_FLOOR = 0.01  # grey levels; keeps the logarithm finite for a flat channel
# Filters times frequencies in one table of gains, which holds the default bank at 640x480.
_TABLE_ENTRIES = 1 << 22

BankSettings = tuple[int, int, float, float]  # the arguments of `gabor_bank`


class Gabor(Descriptor):
    """The root mean square response, in grey levels, to each filter of a Gabor bank.

    The bank is that of [1]_, whose features are the mean and the deviation of each response's
    magnitude. Here each filter gives one feature, its energy. The image is taken as periodic.

    Parameters
    ----------
    scales, orientations : int
        The bank has a filter for each pair. Neighbouring filters touch at half their peak.
    lowest, highest : float
        The centre frequencies of the first and last scale, in cycles a pixel.
    value_range : (float, float), optional
        As in `SurfaceLacunarity`.
    channels : {"grey", "rgb"}
        With "rgb" the red, green and blue are filtered separately, which triples the features.
    energy : {"rms", "log"}
        The response itself, or its logarithm.

    References
    ----------
    .. [1] Manjunath and Ma, "Texture features for browsing and retrieval of image data", IEEE
       TPAMI 18(8), 1996.

    Examples
    --------
    >>> stripes = np.tile([0, 0, 0, 0, 0, 255, 255, 255, 255, 255], (40, 4))
    >>> gabor = Gabor()
    >>> gabor.names()[gabor.transform([stripes]).argmax()]
    'gabor_scale1_orientation0'
    """

    def __init__(
        self,
        scales: int = 4,
        orientations: int = 5,
        lowest: float = 0.05,
        highest: float = 0.4,
        value_range: tuple[float, float] | None = None,
        channels: Literal["grey", "rgb"] = "grey",
        energy: Literal["rms", "log"] = "rms",
    ) -> None:
        self.scales = scales
        self.orientations = orientations
        self.lowest = lowest
        self.highest = highest
        self.value_range = value_range
        self.channels = channels
        self.energy = energy

    def check(self) -> None:
        within(self.scales, "scales", 2, 32)
        within(self.orientations, "orientations", 2, 32)
        within(self.lowest, "lowest", 0.001, 0.49)
        within(self.highest, "highest", self.lowest + 0.01, 0.5)

    def names(self) -> list[str]:
        prefixes = ["gabor"]
        if self.channels == "rgb":
            prefixes = ["gabor_red", "gabor_green", "gabor_blue"]

        names = []
        for prefix, scale in product(prefixes, range(self.scales)):
            for orientation in range(self.orientations):
                names.append(f"{prefix}_scale{scale}_orientation{orientation}")
        return names

    def describe(self, picture: Picture) -> np.ndarray:
        picture.require_side(round(1 / self.lowest))
        if self.channels == "rgb":
            colours = np.broadcast_to(np.atleast_3d(picture.pixels), (*picture.shape, 3))
            planes = [picture.cropped(colours[..., channel].copy(), None) for channel in range(3)]
            responses = np.concatenate([self._responses(plane) for plane in planes])
        else:
            responses = self._responses(picture)

        if self.energy == "log":
            return np.log(responses + _FLOOR)
        return responses

    def _responses(self, picture: Picture) -> np.ndarray:
        """Return the root mean square response to each filter, in grey levels."""
        surface = narrow_heights(picture, self.value_range)
        height, width = surface.shape
        spectrum = half_spectrum(surface)
        settings = (self.scales, self.orientations, self.lowest, self.highest)
        n_filters = self.scales * self.orientations

        # By Parseval's theorem, the mean squared response is the power spectrum weighted by the
        # filter's squared gain. Nothing is transformed back.
        energies = np.zeros(n_filters)
        for rows, _ in row_bands(height, spectrum.shape[1], pixels=_TABLE_ENTRIES // n_filters):
            gains = _squared_gains(settings, height, width, rows.start, rows.stop)
            energies += weighted_sums(gains, half_power(spectrum[rows], width, padding=BLOCK))

        # The gains add each filter's mirror image, which counts every frequency twice.
        return np.sqrt(energies) / (LEVEL * math.sqrt(2))


class GaborFilter(NamedTuple):
    """A Gaussian in the frequency plane. Its frequency and sigmas are in cycles a pixel."""

    frequency: float
    angle: float
    radial_sigma: float
    tangential_sigma: float


@lru_cache(maxsize=16)
def gabor_bank(
    scales: int, orientations: int, lowest: float, highest: float
) -> tuple[GaborFilter, ...]:
    """Return Manjunath and Ma's (1996) bank, whose neighbouring filters touch at half their peak.

    Parameters
    ----------
    scales, orientations, lowest, highest
        As in `Gabor`.

    Returns
    -------
    tuple of GaborFilter
        All orientations of the lowest frequency, then those of the next, and so on.
    """
    ratio = (highest / lowest) ** (1 / (scales - 1))  # between the frequencies of adjacent scales
    half_peak = 2 * math.log(2)  # the squared distance, in sigmas, at which the gain is a half

    # The sigmas of a filter of frequency 1, along the wave (sigma_u) and across it (sigma_v).
    radial = (ratio - 1) / ((ratio + 1) * math.sqrt(half_peak))
    half_angle = math.pi / (2 * orientations)
    tangential = math.tan(half_angle) * math.sqrt((1 - half_peak * radial**2) / half_peak)

    bank = []
    for scale, orientation in np.ndindex(scales, orientations):
        frequency = lowest * ratio**scale
        angle = math.pi * orientation / orientations
        bank.append(GaborFilter(frequency, angle, frequency * radial, frequency * tangential))
    return tuple(bank)


@lru_cache(maxsize=4)
def _squared_gains(
    settings: BankSettings, height: int, width: int, top: int, bottom: int
) -> SparseWeights:
    """Return the squared gains in rows `top:bottom` of a half spectrum."""
    v = fft.fftfreq(height)[top:bottom]
    gains = sparse_weights(_gaussians(settings, width), v, n_columns=width // 2 + 1)

    # The half spectrum stands for the mirrored half too, which meets the mirrored filter. So the
    # blocks of the two are joined.
    return gains._replace(ends=gains.ends[1::2].copy())


@lru_cache(maxsize=16)
def _gaussians(settings: BankSettings, width: int) -> Gaussians:
    """Return the squared gain of each filter, followed by that of its mirror image in the origin.

    Here x counts the columns of the spectrum, and y is in cycles a pixel.
    """
    bank = np.transpose(gabor_bank(*settings))
    frequency, angle, radial, tangential = bank.repeat(2, axis=1)
    frequency[1::2] *= -1
    cos = np.cos(angle)
    sin = np.sin(angle)

    # These come from completing the square in (along / radial)^2 + (across / tangential)^2.
    curvature = (cos / radial) ** 2 + (sin / tangential) ** 2
    shear = cos * sin * (tangential**-2 - radial**-2) / curvature
    falloff = 1 / ((radial * sin) ** 2 + (tangential * cos) ** 2)
    return Gaussians(
        peak_x=frequency * cos * width,
        peak_y=frequency * sin,
        shear=shear * width,
        curvature=curvature / width**2,
        falloff=falloff,
    )
