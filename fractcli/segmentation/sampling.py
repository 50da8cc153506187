"""Drawing training rows from the images: a sample of cells and of pixels, of bounded size.

Each tile seeds its own draws, so the sample does not depend on the order of the threads.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from ..core.arithmetic import divided_up
from ..core.workspace import Workspace
from ..kernels.cells import count_codes
from .cells import CELL, CELL_LEVEL, CellGrid
from .features import WINDOW_HALO, BackboneSpec, FeatureMap, TiledImage, add_windows_at
from .tiles import Tile, each_tile

# About how many rows are drawn, over all images.
_ANNOTATED_PIXELS = 40_000
_UNANNOTATED_PIXELS = 4000
_ANNOTATED_CELLS = 8000
_UNANNOTATED_CELLS = 4096

_UNANNOTATED_TILES = 16  # the most tiles without annotations that are read of one image
_NEIGHBOUR_DISTANCE = 4  # in cells; narrow windows so far apart hardly overlap
_MIN_PRIOR = 0.25  # of the rarest class in training, as a fraction of a uniform prior


class CellSamples(NamedTuple):
    """A row for each sampled cell."""

    annotations: np.ndarray  # its class, counted from 1, or 0
    narrow: np.ndarray  # (rows, features): its narrow window
    wide: np.ndarray  # (rows, features): its wide window
    # (rows, 2, features): the narrow windows below it and to its right, minus its own.
    differences: np.ndarray


class PixelSamples(NamedTuple):
    """A row for each sampled pixel, in three sets of features."""

    annotations: np.ndarray  # its class, counted from 1, or 0
    weights: np.ndarray  # how many pixels it stands for: the inverse of its sampling rate
    fine: np.ndarray  # the fine filters
    with_cells: np.ndarray  # the fine filters, the narrow and wide windows, the coarse filters
    with_network: np.ndarray  # a network's maps in place of those windows; empty without one

    @property
    def has_network(self) -> bool:
        return self.with_network.size > 0

    def uniform_rows(self) -> np.ndarray:
        """Return row indices that stand for pixels drawn uniformly from the images."""
        return weighted_draws(self.weights, _UNANNOTATED_PIXELS, np.random.default_rng(0))


class TrainingRows(NamedTuple):
    """The cells that a discriminant is fitted to, and the pixels that a perceptron is."""

    cells: CellSamples
    pixels: PixelSamples

    @classmethod
    def joined(cls, parts: Iterable["TrainingRows"]) -> "TrainingRows":
        """Return the rows of all parts, in order."""
        cells, pixels = zip(*parts, strict=True)
        return cls(concatenated(cells), concatenated(pixels))


Samples = TypeVar("Samples", CellSamples, PixelSamples)


def concatenated(parts: Iterable[Samples]) -> Samples:
    """Return the rows of all parts in one record."""
    first, *others = parts
    if not others:
        return first
    fields = [np.concatenate(arrays) for arrays in zip(first, *others, strict=True)]
    return type(first)(*fields)


def weighted_draws(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return indices drawn with replacement, in proportion to their weights.

    They equal those of `rng.choice`. Sorting the quantiles first makes the binary searches faster.
    """
    cumulative = np.cumsum(weights / weights.sum())
    cumulative /= cumulative[-1]
    quantiles = rng.random(count)
    ascending = np.argsort(quantiles)
    indices = np.empty(count, np.intp)
    indices[ascending] = cumulative.searchsorted(quantiles[ascending], side="right")
    return indices


def training_priors(areas: np.ndarray) -> np.ndarray:
    """Return the classes' priors: the square root of their areas, so that a rare one is learned."""
    roots = np.sqrt(areas)
    priors = np.maximum(roots / roots.sum(), _MIN_PRIOR / len(areas))
    return priors / priors.sum()


def held_out_half(annotations: np.ndarray) -> np.ndarray:
    """Return a mask of the later half of each class's rows.

    Rows are in the order of the images and their tiles, so the halves lie apart in space.
    """
    is_held_out = np.zeros(len(annotations), bool)
    for label in range(1, annotations.max() + 1):
        rows = np.flatnonzero(annotations == label)
        half = divided_up(len(rows), 2)
        is_held_out[rows[half:]] = True
    return is_held_out


def sample_unannotated_cells(
    image: TiledImage, image_weight: float, workspace: Workspace
) -> CellSamples:
    """Return cells from all over an image, which gives the fraction `image_weight` of a sample."""
    rate = _UNANNOTATED_CELLS * image_weight * CELL**2 / _region_area(image, image.tiles)

    def sample_tile(tile: Tile) -> CellSamples:
        annotations = np.zeros(tile.shape, np.uint8)
        return _sample_cells(image.grid(tile, WINDOW_HALO), tile, annotations, np.array([rate]))

    return concatenated(each_tile(sample_tile, image.tiles, "learning", workspace))


def sample_training_rows(
    image: TiledImage,
    annotations: np.ndarray,
    class_areas: np.ndarray,
    image_weight: float,
    network: BackboneSpec | None,
    workspace: Workspace,
) -> TrainingRows:
    """Return one image's part of the training rows, as a sample stratified by class.

    Parameters
    ----------
    image : TiledImage
    annotations : ndarray of uint8
        Of the shape of `image.picture.pixels`.
    class_areas : ndarray
        The annotated pixels of each class, in all training images.
    image_weight : float
        The fraction of the unannotated rows that this image gives.
    network : BackboneSpec or None
    workspace : Workspace

    Returns
    -------
    TrainingRows
    """
    tiles = _tiles_to_sample(image, annotations)
    annotated_area = sum(np.count_nonzero(annotations[tile]) for tile in tiles)
    unannotated_area = max(_region_area(image, tiles) - annotated_area, 1)
    class_areas = np.maximum(class_areas, 1)

    # Sampling rates, indexed by the annotation. Each class gets equally many cells.
    unannotated_rate = _UNANNOTATED_CELLS * image_weight / unannotated_area
    class_rates = _ANNOTATED_CELLS / len(class_areas) / class_areas
    cell_rates = CELL**2 * np.r_[unannotated_rate, class_rates]

    unannotated_rate = _UNANNOTATED_PIXELS * image_weight / unannotated_area
    class_rates = _ANNOTATED_PIXELS * training_priors(class_areas) / class_areas
    pixel_rates = np.r_[unannotated_rate, class_rates].clip(max=1)

    def sample_tile(tile: Tile) -> TrainingRows:
        grid = image.grid(tile, WINDOW_HALO)
        cells = _sample_cells(grid, tile, annotations[tile], cell_rates)
        pixels = _sample_pixels(image, grid, tile, annotations[tile], pixel_rates, network)
        return TrainingRows(cells, pixels)

    return TrainingRows.joined(each_tile(sample_tile, tiles, "learning", workspace))


def _tiles_to_sample(image: TiledImage, annotations: np.ndarray) -> list[Tile]:
    """Return all tiles with annotations, and some of the others."""
    annotated = [tile for tile in image.tiles if annotations[tile].any()]
    others = [tile for tile in image.tiles if tile not in annotated]
    chosen = np.random.RandomState(0).permutation(len(others))[:_UNANNOTATED_TILES]
    return annotated + [others[index] for index in chosen]


def _region_area(image: TiledImage, tiles: list[Tile]) -> int:
    """Return how many pixels of the image's region lie in these tiles."""
    region = image.picture.region
    if region is None:
        return int(sum(np.prod(tile.shape) for tile in tiles))
    return int(sum(np.count_nonzero(region[tile]) for tile in tiles))


def _sample_cells(
    grid: CellGrid, tile: Tile, pixel_annotations: np.ndarray, rates: np.ndarray
) -> CellSamples:
    """Return cells of a tile, each drawn at the rate of its annotation."""
    annotations = _cell_annotations(pixel_annotations, n_classes=len(rates) - 1)
    rng = np.random.RandomState(tile.corner)
    is_drawn = rng.random_sample(annotations.shape) < rates[annotations]

    # The grid begins with the halo, so its indices are offset from the tile's.
    y, x = np.nonzero(is_drawn)
    y = y + grid.tile.rows.start // CELL
    x = x + grid.tile.columns.start // CELL
    is_inside = grid.inside[y, x, 0] > 0
    y = y[is_inside]
    x = x[is_inside]

    n_rows, n_columns = grid.inside.shape[:2]
    below = (np.minimum(y + _NEIGHBOUR_DISTANCE, n_rows - 1), x)
    right = (y, np.minimum(x + _NEIGHBOUR_DISTANCE, n_columns - 1))
    narrow = grid.narrow[y, x]
    to_below = (grid.narrow[below] - narrow) * grid.inside[below]
    to_right = (grid.narrow[right] - narrow) * grid.inside[right]

    return CellSamples(
        annotations=annotations[is_drawn][is_inside],
        narrow=narrow,
        wide=grid.wide[y // 2, x // 2],
        differences=np.stack([to_below, to_right], axis=1),
    )


def _cell_annotations(annotations: np.ndarray, n_classes: int) -> np.ndarray:
    """Return each cell's commonest class, so that a stroke one pixel wide counts too."""
    padding = [(0, -side % CELL) for side in annotations.shape]
    whole_cells = np.ascontiguousarray(np.pad(annotations, padding))
    height, width = whole_cells.shape
    histograms = np.zeros((height // CELL, width // CELL, n_classes + 1), np.float32)
    count_codes(whole_cells, CELL_LEVEL, histograms, 0)
    histograms[..., 0] = 0
    return histograms.argmax(axis=2)


def _sample_pixels(
    image: TiledImage,
    grid: CellGrid,
    tile: Tile,
    annotations: np.ndarray,
    rates: np.ndarray,
    network: BackboneSpec | None,
) -> PixelSamples:
    """Return pixels of a tile, each drawn at the rate of its annotation."""
    rng = np.random.default_rng([*tile.corner, int(np.count_nonzero(annotations))])
    draws = rng.random(annotations.shape, np.float32)
    is_drawn = draws < rates.astype(np.float32).take(annotations)
    if image.picture.region is not None:
        is_drawn &= image.picture.region[tile]
    y, x = np.nonzero(is_drawn)

    filters = image.filters(tile)
    fine = filters.fine[:, y, x].T
    n_windows = grid.narrow.shape[2] + grid.wide.shape[2]
    with_cells = _with_maps(fine, filters.coarse, y, x, gap=n_windows)
    add_windows_at(grid, y, x, with_cells, first=fine.shape[1])
    with_network = fine[:, :0]
    if network:
        with_network = _with_maps(fine, [*image.network_maps(tile, network), *filters.coarse], y, x)

    drawn = annotations[y, x]
    return PixelSamples(drawn, 1 / rates[drawn], fine, with_cells, with_network)


def _with_maps(
    fine: np.ndarray, maps: list[FeatureMap], y: np.ndarray, x: np.ndarray, gap: int = 0
) -> np.ndarray:
    """Return the fine features of some pixels, `gap` zeros, and each map's values there."""
    n_rows, n_fine = fine.shape
    n_coarse = sum(feature_map.n_features for feature_map in maps)
    features = np.zeros((n_rows, n_fine + gap + n_coarse), np.float32)
    features[:, :n_fine] = fine
    start = n_fine + gap
    for feature_map in maps:
        feature_map.add_at(y, x, features, start)
        start += feature_map.n_features
    return features
