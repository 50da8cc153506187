"""The dense features of an image, tile by tile: a filter bank, cells, and a network's maps.

The filter bank holds Gaussian derivatives (value, gradient magnitude and the Hessian's
eigenvalues) and morphological top-hats. Fine scales are kept at every pixel, and coarse ones at a
stride.

A stored model needs exactly these features. Whoever changes them must keep the old ones too.
"""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from ..core.arithmetic import divided_up
from ..core.errors import InputError
from ..images.picture import Picture
from ..kernels import lanes
from ..kernels.pixels import interpolate, top_hats
from ..maps.filters import ROTATION_INVARIANT, FilterScale, filled, filter_maps
from .cells import CELL, MARGIN, CellGrid, cell_features
from .levels import Levels, white_scale
from .memory import MemoryBudget
from .tiles import Tile, mirrored, mirrored_outwards, tiles_of

if TYPE_CHECKING:
    from ..maps.network import Network

SMALLEST_SIDE = 16

# The last fine scale is only subtracted from the one before it.
_FINE_SCALES = [FilterScale(0.7), FilterScale(1.4), FilterScale(2.8), FilterScale(5.6)]
_INTENSITY_SCALES = [_FINE_SCALES[0], _FINE_SCALES[2]]
_COARSE_SCALES = [
    FilterScale(4, stride=4),
    FilterScale(8, stride=4),
    FilterScale(16, stride=8),
    FilterScale(32, stride=16),
    FilterScale(64, stride=16),
]
_VALUE = 0  # the index of the smoothed value among the responses at one scale
# The sides of the top-hats' squares, in samples of the first fine and the first coarse scale.
_FINE_HAT_SIDES = (5, 11)
_COARSE_HAT_SIDES = (5, 11, 23)
# In spans of the levels: what is added before the logarithm, and the limits of that sum.
_LOG_OFFSET = 0.1
_LOG_LIMITS = (0.02, 2)
_NETWORK_STRIDES = (8, 16)

# How far past a tile the image is read, in pixels.
_FINE_HALO = 32
_COARSE_HALO = 256
_NETWORK_HALO = 128
WINDOW_HALO = 64  # for the windows of cells
SMOOTHING_HALO = 112  # for those and for the smoothing of their labels

T = TypeVar("T")


class FeatureMap(NamedTuple):
    """Features of a tile at every `stride`-th pixel, with a border of one sample round the tile."""

    stride: int
    values: np.ndarray  # (rows, columns, features)

    @classmethod
    def cut(cls, stride: int, values: np.ndarray, tile: Tile) -> "FeatureMap":
        """Return a tile's part of a larger map. At the image's edge the last sample repeats."""

        def indices(span: slice, size: int) -> np.ndarray:
            first = span.start // stride - 1
            last = divided_up(span.stop, stride)
            return np.arange(first, last + 1).clip(0, size - 1)

        rows = indices(tile.rows, values.shape[0])
        columns = indices(tile.columns, values.shape[1])
        return cls(stride, np.ascontiguousarray(values[rows[:, None], columns]))

    @property
    def n_features(self) -> int:
        return self.values.shape[2]

    def add_at(
        self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray, first: int = 0
    ) -> None:
        """Add its bilinear interpolation at these pixels of the tile to `out[:, first:]`."""
        sample_rows = (rows + 0.5) / self.stride + 0.5
        sample_columns = (columns + 0.5) / self.stride + 0.5
        interpolate(self.values, sample_rows, sample_columns, out, first)

    def enlarged(self, stride: int, shape: tuple[int, ...], border: int = 0) -> np.ndarray:
        """Return its values on a finer grid, which begins `border` samples before the tile."""
        rows, columns = (np.indices(shape, float).reshape(2, -1) - border + 0.5) * stride - 0.5
        out = np.zeros((*shape, self.n_features), np.float32)
        self.add_at(rows, columns, out.reshape(len(rows), -1))
        return out


class FilterResponses(NamedTuple):
    """The filter bank's responses on a tile. The first of `fine` are the smoothed intensities."""

    fine: np.ndarray  # (features, height, width rounded up to a multiple of 64)
    coarse: list[FeatureMap]


class BackboneSpec(NamedTuple):
    """Which pretrained network adds its feature maps. The fields are stored in model files."""

    backbone: str
    weights: str | None = None
    float32: bool = False
    digest: str = ""  # of the weights that a model learned with

    def load(self) -> "Network":
        """Return the network, having checked that its weights are the recorded ones."""
        from ..maps.network import load_network

        weights = None
        if self.weights:
            weights = Path(self.weights)
        network = load_network(self.backbone, weights, None, self.float32)
        if self.digest not in ("", network.digest):
            raise InputError(
                f"the weights of {self.backbone} are not those that the model learned with"
            )
        return network


class TileCache:
    """The features of one image's tiles, kept while a budget lasts."""

    def __init__(self, budget: MemoryBudget) -> None:
        self.budget = budget
        self._features: dict[tuple[object, tuple[int, int]], Any] = {}

    def get(
        self, kind: object, tile: Tile, compute: Callable[[], T], size: Callable[[T], float]
    ) -> T:
        """Return one kind of features of a tile, which are computed unless they were kept."""
        key = (kind, tile.corner)
        if key in self._features:
            return self._features[key]
        features = compute()
        if self.budget.claim(size(features)):
            self._features[key] = features
        return features


class TiledImage:
    """A picture whose features are computed for each tile on demand, and cached.

    Parameters
    ----------
    picture : Picture
    levels : Levels
        Those of the training images.
    scale : float, optional
        The factor that takes `picture.pixels` to the units of `levels`. By default white is 1.
    budget : MemoryBudget, optional
        For the features that are cached. By default none are.
    map_cache : TileCache, optional
        Takes the filters' and the network's maps in place of `budget`. Those do not depend on
        `levels.contrast`, so images that differ in that alone may share it.
    """

    def __init__(
        self,
        picture: Picture,
        levels: Levels,
        scale: float | None = None,
        budget: MemoryBudget | None = None,
        map_cache: TileCache | None = None,
    ) -> None:
        picture.require_side(SMALLEST_SIDE)
        _check_channels(picture, levels)
        if not scale:
            scale = white_scale(picture)
        if budget is None:
            budget = MemoryBudget(0)
        if map_cache is None:
            map_cache = TileCache(budget)

        self.picture = picture
        self.levels = levels
        self.tiles = tiles_of(picture)
        self._scale = scale
        self._cell_cache = TileCache(budget)
        self._map_cache = map_cache

    def grid(self, tile: Tile, halo: int) -> CellGrid:
        """Return the cells of a tile, and of at least `halo` pixels round it."""
        # With the widest halo, a cached grid serves every use.
        if not self._cell_cache.budget.is_spent:
            halo = SMOOTHING_HALO
        return self._cell_cache.get("cells", tile, lambda: self._grid(tile, halo), _grid_bytes)

    def filters(self, tile: Tile) -> FilterResponses:
        """Return the filter bank's responses on a tile."""
        return self._map_cache.get("filters", tile, lambda: self._filters(tile), _filter_bytes)

    def network_maps(self, tile: Tile, spec: BackboneSpec) -> list[FeatureMap]:
        """Return a pretrained network's feature maps of a tile."""
        kind = (spec.backbone, spec.weights, spec.float32)
        return self._map_cache.get(
            kind, tile, lambda: self._network_maps(tile, spec.load()), _map_bytes
        )

    def _grid(self, tile: Tile, halo: int) -> CellGrid:
        picture = self.picture
        padded = tile.with_halo(halo, picture.shape)
        pixels = mirrored(picture.pixels, padded, MARGIN, CELL)
        n_rows = divided_up(padded.shape[0], CELL)
        n_columns = divided_up(padded.shape[1], CELL)
        inside = np.ones((n_rows, n_columns, 1), np.float32)

        if picture.region is not None:
            region = mirrored(picture.region, padded, MARGIN, CELL)
            pixels = mirrored_outwards(pixels, region)
            by_cell = region[MARGIN:-MARGIN, MARGIN:-MARGIN].reshape(n_rows, CELL, -1, CELL)
            inside[..., 0] = by_cell.any(axis=(1, 3))

        features = cell_features(pixels, self._scale, self.levels)
        if picture.region is not None:
            features[inside[..., 0] == 0] = 0
        return CellGrid(features, inside, tile.within(padded))

    def _planes(self, tile: Tile, count: int, log: bool) -> list[np.ndarray]:
        """Return the first planes of a tile in spans above the low level, or their logarithms."""
        pixels = self.picture.pixels[tile]
        # A grey image of bytes has 256 values, so a look-up table saves transforming each pixel.
        use_table = pixels.dtype == np.uint8 and pixels.ndim == 2
        values = pixels
        if use_table:
            values = np.arange(256)[None]

        planes = self.levels.planes(values, self._scale)[:count]
        planes = [plane / np.float32(self.levels.span) + np.float32(0.5) for plane in planes]
        if log:
            planes = [np.log(np.clip(plane + _LOG_OFFSET, *_LOG_LIMITS)) for plane in planes]
        if use_table:
            planes = [table[0].take(pixels) for table in planes]
        if self.picture.region is not None:
            planes = [filled(plane, self.picture.region[tile]) for plane in planes]
        return planes

    def _filters(self, tile: Tile) -> FilterResponses:
        coarse_area = tile.with_halo(_COARSE_HALO, self.picture.shape)
        fine_area = tile.with_halo(_FINE_HALO, self.picture.shape)
        fine_part = fine_area.within(coarse_area)

        # In the logarithm, a change of exposure leaves every derivative as it is.
        brightness, *others = self._planes(coarse_area, self.levels.n_planes, log=True)
        textured_planes = [brightness]
        if self.levels.channels:
            textured_planes = others

        intensities: list[np.ndarray] = []
        textures: list[np.ndarray] = []
        coarse_by_stride: dict[int, list[np.ndarray]] = {}
        for plane in textured_planes:
            own_intensities, own_textures = _fine_responses(plane[fine_part])
            intensities += own_intensities
            textures += own_textures
            for stride, responses in _coarse_responses(plane):
                coarse_by_stride.setdefault(stride, []).append(responses)
        if self.levels.color:  # the opponent colours give intensities only
            for plane in others:
                for responses in filter_maps(plane[fine_part], _INTENSITY_SCALES, ["value"]):
                    intensities.append(responses[_VALUE])

        height, width = tile.shape
        features = intensities + textures
        fine = np.zeros((len(features), height, lanes.rounded_up(width)), np.float32)
        for index, feature in enumerate(features):
            fine[index, :, :width] = feature[tile.within(fine_area)]

        coarse = []
        for stride, parts in coarse_by_stride.items():
            values = np.moveaxis(np.concatenate(parts), 0, 2)
            coarse.append(FeatureMap.cut(stride, values, tile.within(coarse_area)))
        return FilterResponses(fine, coarse)

    def _network_maps(self, tile: Tile, network: "Network") -> list[FeatureMap]:
        picture = self.picture
        padded = tile.with_halo(_NETWORK_HALO, picture.shape)
        if self.levels.color and picture.pixels.ndim == 3:
            colors = (picture.pixels[padded] * self._scale - self.levels.low) / self.levels.span
            region = None
            if picture.region is not None:
                region = picture.region[padded]
            planes = [filled(plane, region) for plane in np.moveaxis(colors, 2, 0)]
        else:
            [brightness] = self._planes(padded, count=1, log=False)
            planes = [brightness] * 3

        rgb = np.rint(255 * np.dstack(planes).clip(0, 1)).astype(np.uint8)
        maps = network.maps(rgb, _NETWORK_STRIDES)
        own_part = tile.within(padded)
        return [FeatureMap.cut(stride, values, own_part) for stride, values in maps.items()]


def intensity_filter_count(levels: Levels) -> int:
    """Return how many of the fine responses, at the start, are smoothed intensities."""
    if levels.channels:
        return len(_INTENSITY_SCALES) * len(levels.channels)
    return len(_INTENSITY_SCALES) * levels.n_planes


def coarse_filter_count(levels: Levels) -> int:
    """Return how many features the coarse responses have together."""
    per_plane = len(ROTATION_INVARIANT) * len(_COARSE_SCALES) + 2 * len(_COARSE_HAT_SIDES)
    return per_plane * max(len(levels.channels), 1)


def window_maps(grid: CellGrid) -> list[FeatureMap]:
    """Return the narrow and the wide windows of a tile's cells."""
    narrow = FeatureMap.cut(CELL, grid.narrow, grid.tile)
    wide = FeatureMap.cut(2 * CELL, grid.wide, grid.tile)
    return [narrow, wide]


def add_windows_at(
    grid: CellGrid, rows: np.ndarray, columns: np.ndarray, out: np.ndarray, first: int
) -> None:
    """Do what `add_at` of both `window_maps` would do in turn, without cutting those maps out."""
    top, left = grid.tile.corner
    # A `FeatureMap` has a border of one sample, which these arrays lack. Hence the other offset.
    for stride, windows in ((CELL, grid.narrow), (2 * CELL, grid.wide)):
        sample_rows = (top + rows + 0.5) / stride - 0.5
        sample_columns = (left + columns + 0.5) / stride - 0.5
        interpolate(windows, sample_rows, sample_columns, out, first)
        first += windows.shape[2]


def _check_channels(picture: Picture, levels: Levels) -> None:
    def in_words(n_channels: int) -> str:
        if n_channels:
            return f"{n_channels} channels"
        return "grey or RGB pixels"

    present = 0
    if picture.axes == "YXC":
        present = picture.pixels.shape[2]
    needed = len(levels.channels)
    if present != needed:
        raise InputError(
            f"it has {in_words(present)}, and the model learned from {in_words(needed)}"
        )


def _fine_responses(plane: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return a plane's smoothed intensities, and its texture features, at every pixel."""
    by_scale = filter_maps(plane, _FINE_SCALES, ROTATION_INVARIANT)
    intensities = []
    for scale in _INTENSITY_SCALES:
        responses = by_scale[_FINE_SCALES.index(scale)]
        intensities.append(responses[_VALUE].copy())

    textures = top_hats(by_scale[0][_VALUE], _FINE_HAT_SIDES)
    _to_differences_of_gaussians(by_scale)
    for responses in by_scale[:-1]:
        textures.extend(responses)
    return intensities, textures


def _coarse_responses(plane: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Return the stride and the responses of a plane's top-hats, and of each coarse scale."""
    by_scale = filter_maps(plane, _COARSE_SCALES, ROTATION_INVARIANT)
    hats = np.array(top_hats(by_scale[0][_VALUE], _COARSE_HAT_SIDES))
    _to_differences_of_gaussians(by_scale)
    strides = [scale.stride for scale in _COARSE_SCALES]
    return [(strides[0], hats), *zip(strides, by_scale, strict=True)]


def _to_differences_of_gaussians(by_scale: list[np.ndarray]) -> None:
    """Subtract the next scale's value from each, in place, so that brightness drops out."""
    for finer, coarser in pairwise(by_scale):
        smoother = coarser[_VALUE]
        shape = finer[_VALUE].shape
        if smoother.shape != shape:  # it is at twice the stride
            with_border = np.pad(smoother, 1, "edge")[..., None]
            smoother = FeatureMap(2, with_border).enlarged(1, shape)[..., 0]
        finer[_VALUE] -= smoother


def _grid_bytes(grid: CellGrid) -> float:
    """Return the memory of a grid, with the two windows that it will cache."""
    narrow_bytes = grid.features.nbytes
    wide_bytes = grid.features[::2, ::2].nbytes
    return grid.features.nbytes + grid.inside.nbytes + narrow_bytes + wide_bytes


def _filter_bytes(responses: FilterResponses) -> float:
    return responses.fine.nbytes + _map_bytes(responses.coarse)


def _map_bytes(maps: list[FeatureMap]) -> float:
    return sum(feature_map.values.nbytes for feature_map in maps)
