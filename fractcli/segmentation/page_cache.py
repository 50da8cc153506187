"""The pages of labelled images, kept with their features from one split to the next.

Each split normalises intensities by the statistics of its own training images (`Levels`), so that
no test image reaches its model. The filter responses and a network's maps depend only on the lowest
and highest intensity, which most splits share, so they are kept. The local patterns are thresholded
at the mean contrast, which differs in each split, so they are computed again.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..images.labels import LabelMap, merge_annotations
from ..images.picture import Picture
from ..images.value_range import ValueRange
from ..sources.samples import Sample
from .features import TileCache, TiledImage
from .images import brought_onto, labelled_pages
from .levels import Levels
from .memory import MemoryBudget


class Normalisation(NamedTuple):
    """The value range and the levels under which features are computed."""

    value_range: ValueRange
    levels: Levels

    def map_key(self) -> "Normalisation":
        """Return what is equal for normalisations that give the same filters and network maps."""
        # Of a range that an image is put on, the values that occurred serve only in messages.
        value_range = self.value_range._replace(least=0.0, most=0.0)
        return Normalisation(value_range, self.levels._replace(contrast=0.0))

    def tiled(self, picture: Picture, budget: MemoryBudget | None = None) -> TiledImage:
        """Return the normalised picture, which caches its features within the budget."""
        return TiledImage(brought_onto(picture, self.value_range), self.levels, budget=budget)


class AnnotatedPage:
    """A page, and each pixel's class counted from 1, or 0."""

    def __init__(
        self,
        picture: Picture,
        annotations: np.ndarray,
        shared_key: Normalisation | None,
        budget: MemoryBudget,
    ) -> None:
        self.picture = picture
        self.annotations = annotations
        self._shared_key = shared_key
        self._map_cache = TileCache(budget)

    def tiled(self, normalisation: Normalisation) -> TiledImage:
        """Return the normalised page. Its maps are kept only if the splits share them."""
        if normalisation.map_key() != self._shared_key:
            return normalisation.tiled(self.picture)
        picture = brought_onto(self.picture, normalisation.value_range)
        return TiledImage(picture, normalisation.levels, map_cache=self._map_cache)


class PageCache:
    """Reads images with their label images, and keeps them and their features while memory lasts.

    Parameters
    ----------
    label_map : LabelMap
        The classes of the annotations.
    normalisations : sequence of Normalisation
        That of each split. Features are kept for the commonest, if several splits have it.
    memory : float
        The most bytes that are kept, of pixels and features together. The rest is read and
        computed each time.
    """

    def __init__(
        self, label_map: LabelMap, normalisations: Sequence[Normalisation] = (), memory: float = 0
    ) -> None:
        self.label_map = label_map
        self._shared_key = _shared_key(normalisations)
        self._budget = MemoryBudget(memory)
        self._pages: dict[Sample, list[AnnotatedPage]] = {}
        self._complete: set[Sample] = set()  # the images of which every page is kept

    def pages(self, sample: Sample) -> Iterator[AnnotatedPage]:
        """Yield an image's pages. A stack that is not kept is never in memory as a whole."""
        kept = self._pages.setdefault(sample, [])
        if sample in self._complete:
            yield from kept
            return

        is_complete = True
        for position, (picture, label_images) in enumerate(labelled_pages(sample)):
            if position < len(kept):  # the budget ran out in the middle of this stack
                yield kept[position]
                continue
            annotations = merge_annotations(label_images, self.label_map)
            page = AnnotatedPage(picture, annotations, self._shared_key, self._budget)
            if self._budget.claim(_page_bytes(page)):
                kept.append(page)
            else:
                is_complete = False
            yield page
        if is_complete:
            self._complete.add(sample)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets a cache that keeps nothing, since it sees each image only once."""
        return PageCache, (self.label_map,)


def _shared_key(normalisations: Sequence[Normalisation]) -> Normalisation | None:
    """Return the commonest `map_key` of the normalisations, or None if all differ."""
    candidates = [normalisation.map_key() for normalisation in normalisations]
    commonest = max(candidates, key=candidates.count, default=None)
    if commonest is None or candidates.count(commonest) == 1:
        return None
    return commonest


def _page_bytes(page: AnnotatedPage) -> int:
    """Return a bound on the memory of a page without its features.

    Its pixels are in double precision at most. Its annotations and its two masks take a byte a
    pixel each.
    """
    n_planes = np.atleast_3d(page.picture.pixels).shape[2]
    return page.annotations.size * (8 * n_planes + 3)
