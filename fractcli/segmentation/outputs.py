"""A segmentation, and the files that it is written as: label images, overlays, probabilities and areas."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin

from ..core.errors import InputError
from ..core.outputs import SOFTWARE, Origin, Output
from ..images.labels import BACKGROUND_KEY, Legend
from ..images.picture import Picture, bands, thinned
from ..images.spacing import Spacing
from ..sources.arrays import array_digest
from ..sources.contents import LABEL_IMAGE
from ..writing.overlay import LONGEST_SIDE, tinted

if TYPE_CHECKING:
    import pandas as pd

TIFF_SUFFIXES = (".tif", ".tiff")
LABEL_SUFFIXES = (".png", *TIFF_SUFFIXES)
PROBABILITIES = "probability map"
UNLABELLED = "unlabelled"
_TINT = 0.4
_SMALL_SIDE, _GAP = 400, 6  # of the overlays in a result


@dataclass(frozen=True, repr=False, eq=False)
class Segmentation:
    """A class for each pixel of an image, or of a stack. `SegmentationModel.apply` gives one.

    Attributes
    ----------
    labels : ndarray of uint8, of shape (height, width) or (pages, height, width)
        The index of each pixel's class. It is 0 outside the region, and in areas unlike every class.
    probabilities : ndarray of float32, of shape (classes, height, width) or (pages, classes, height, width)
        They add up to 1 inside the region. None if they were not asked for.
    doubt : ndarray of float32, of the shape of `labels`
        From 0 to 1: how near the second class comes to the first. It is 1 in areas unlike every class.
    areas : DataFrame
        For each class: `index`, `class`, `color`, `pixels` and `percent` of the region. With a pixel size,
        also `area` and its `unit`; for a stack, a row for each `page`.

    Examples
    --------
    >>> import fractcli
    >>> image = np.random.RandomState(0).normal(np.repeat([60, 160], [48, 16]), 9, (64, 64))
    >>> model = fractcli.fit_segmenter([image], [1 + (image > 110)])
    >>> model.apply(image).areas.pixels.tolist()
    [3072, 1024]
    """

    labels: np.ndarray
    probabilities: np.ndarray | None
    legend: Legend
    outside: tuple[int, ...]  # how many pixels of each page lie outside its region
    spacing: Spacing | None = None

    @classmethod
    def stacked(cls, pages: Sequence["Segmentation"]) -> "Segmentation":
        """The segmentations of a stack's pages, as one."""
        if len({(page.labels.shape, page.legend) for page in pages}) != 1 or pages[0].labels.ndim != 2:
            raise InputError("the pages of a stack must have one size, and the same classes")
        maps = [page.probabilities for page in pages if page.probabilities is not None]
        return replace(
            pages[0],
            labels=np.stack([page.labels for page in pages]),
            probabilities=np.stack(maps) if len(maps) == len(pages) else None,
            outside=tuple(page.outside[0] for page in pages),
        )

    @property
    def doubt(self) -> np.ndarray:
        first = second = np.zeros(self.labels.shape, np.float32)
        for each in np.moveaxis(self._probabilities, -3, 0):
            first, second = np.maximum(first, each), np.maximum(second, np.minimum(first, each))
        return np.where(self.labels > 0, 1 - (first - second), first > 0)

    @property
    def areas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.area_rows())

    def area_rows(self) -> list[dict[str, Any]]:
        """A row for each class, and one for any pixels of the region that are left unlabelled."""
        legend, rows = self.legend, []
        classes = list(zip(legend.indices, legend.names, legend.colors, strict=True))
        for page, labels in enumerate(self.labels.reshape(-1, *self.labels.shape[-2:])):
            counts = np.sum(
                [np.bincount(labels[band].ravel(), minlength=256) for band in bands(labels)], axis=0
            )
            counts[0] -= self.outside[page]
            for index, name, color in [*classes, (0, UNLABELLED, bytes(3))] if counts[0] else classes:
                row = {"index": index, "class": name, "color": f"#{color.hex()}", "pixels": counts[index]}
                row["percent"] = round(100 * counts[index] / counts.sum(), 3)
                if self.spacing:
                    row["area"] = float(f"{counts[index] * math.prod(self.spacing.sides[-2:]):.8g}")
                    row["unit"] = f"{self.spacing.unit}^2"
                rows.append(row | {"page": page + 1} if self.labels.ndim == 3 else row)
        return rows

    def save(self, path: Path | str, force: bool = False) -> None:
        """Write the labels as a .png or .tif file. Other labels are replaced only with `force`."""
        self.write_labels(self._origin.output(path, LABEL_IMAGE, force, LABEL_SUFFIXES))

    def save_probabilities(self, path: Path | str, force: bool = False) -> None:
        """Write the probabilities as a .tif file, with a channel for each class."""
        self.write_probabilities(self._origin.output(path, PROBABILITIES, force, TIFF_SUFFIXES))

    @property
    def _origin(self) -> Origin:
        """It does not know its image, so its labels stand for it."""
        return Origin((array_digest(self.labels),))

    def write_labels(self, output: Output) -> None:
        """With the labels as a palette's indices, and with the background's index for `measure`."""
        background = f"{self.legend.background_index};"
        if output.path.suffix.lower() in TIFF_SUFFIXES:
            colormap = 257 * palette(self.legend).T.astype(np.uint16)
            with output.open() as file:
                self._tiff(file, self.labels, output.kind, {BACKGROUND_KEY: background}, colormap=colormap)
            return
        if self.labels.ndim == 3:
            raise InputError(f"{output.path}: the labels of a stack need a .tif file")
        image, notes, stream = Image.fromarray(self.labels), PngImagePlugin.PngInfo(), BytesIO()
        image.putpalette(palette(self.legend).tobytes())
        notes.add_text(BACKGROUND_KEY, background)
        image.save(stream, "PNG", compress_level=1, pnginfo=notes)
        output.write_png(stream.getvalue())

    def write_probabilities(self, output: Output) -> None:
        with output.open() as file:
            names = self.legend.names * (len(self.labels) if self.labels.ndim == 3 else 1)
            self._tiff(file, self._probabilities, output.kind, {"Labels": names}, "C")

    @property
    def _probabilities(self) -> np.ndarray:
        if self.probabilities is None:
            raise InputError("this segmentation was made without probabilities")
        return self.probabilities

    def _tiff(
        self,
        file: BinaryIO,
        values: np.ndarray,
        kind: str,
        notes: dict[str, Any],
        channels: str = "",
        **tags: Any,
    ) -> None:
        """In ImageJ's dialect, which napari and `measure` read too, with the image's pixel size."""
        import tifffile

        notes["axes"] = f"Z{channels}YX" if self.labels.ndim == 3 else f"{channels}YX"
        if self.spacing:
            *depth, height, width = self.spacing.sides
            tags["resolution"], notes["unit"] = (1 / width, 1 / height), self.spacing.unit
            notes |= {"spacing": depth[0]} if depth and self.labels.ndim == 3 else {}
        tifffile.imwrite(file, values, imagej=True, metadata=notes, software=SOFTWARE + kind, **tags)

    def __repr__(self) -> str:
        return f"<fractcli segmentation of {'x'.join(map(str, self.labels.shape[::-1]))} pixels>"


def overlay(picture: Picture, labels: np.ndarray, legend: Legend) -> Image.Image:
    """The image in grey, tinted and outlined by class. The background and unlabelled pixels stay grey."""
    shown = thinned(labels, LONGEST_SIDE)
    outline = np.zeros(shown.shape, bool)
    outline[1:, 1:] = (shown[1:, 1:] != shown[:-1, :-1]) | (shown[1:, 1:] != shown[1:, :-1])
    outline[:-1, :-1] |= outline[1:, 1:]
    is_tinted = (shown > 0) & (shown != legend.background_index)
    return tinted(
        picture, palette(legend).take(shown, axis=0), np.where(outline, np.float32(1), _TINT) * is_tinted
    )


def comparison_picture(picture: Picture, truth: np.ndarray, found: np.ndarray, legend: Legend) -> Image.Image:
    """Two small overlays, of the true and then of the found classes, each counted from 1."""
    indices, scale = np.array([0, *legend.indices], np.uint8), _SMALL_SIDE / max(truth.shape)
    height, width = (max(round(side * scale), 1) for side in truth.shape)
    across = height >= 0.6 * width
    both = Image.new("RGB", (2 * width + _GAP, height) if across else (width, 2 * height + _GAP), "white")
    second = (width + _GAP, 0) if across else (0, height + _GAP)
    for classes, corner in ((truth, (0, 0)), (found, second)):
        drawn = overlay(picture, indices[classes], legend)
        both.paste(drawn.resize((width, height), Image.Resampling.BILINEAR), corner)
    return both


def palette(legend: Legend) -> np.ndarray:
    colors = np.zeros((256, 3), np.uint8)
    colors[legend.indices] = [list(color) for color in legend.colors]
    return colors
