"""`segment`: a label for each pixel of arrays or files."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import InputError, first_of, naming
from ..core.keywords import (
    Component,
    LabelKeywords,
    OneImageKeywords,
    SourceKeywords,
    WorkKeywords,
    refuse_unused,
    with_keywords,
)
from ..core.outputs import Output
from ..core.settings import validated
from ..core.workspace import Workspace, separated
from ..images.formats import is_image
from ..images.labels import Value
from ..images.picture import Axes, Picture
from ..sources.arrays import listed, paths_in
from ..sources.contents import LABEL_IMAGE
from ..sources.loop import Outcome, outcomes, skip_or_refuse
from ..sources.samples import Sample
from ..sources.source import Image, SourceOptions, read_source
from ..store.archive import Trained
from ..writing.csv_file import as_written, write_csv
from ..writing.overlay import png_bytes
from .features import Pretrained
from .images import PixelFeatures, array_picture, labelled_pages, pages_in, pages_of
from .model import SegmentationModel, load_segmenter
from .outputs import LABEL_SUFFIXES, PROBABILITIES, TIFF_SUFFIXES, Segmentation, overlay
from .training import check_regions, model_of_regions, model_of_strokes, pretrained_of

if TYPE_CHECKING:
    import pandas as pd

_MOSTLY = 50  # percent
_KEPT_PIXELS = 1_100_000  # an image up to this size keeps its features between learning and labelling
_CLUSTERED_PAGES = 16


class _LearningKeywords(LabelKeywords, TypedDict, total=False):
    descriptors: str | Sequence[Component] | None
    force_label: bool


class SegmentKeywords(OneImageKeywords, _LearningKeywords, total=False):
    pass


class SegmentFilesKeywords(SourceKeywords, WorkKeywords, _LearningKeywords, total=False):
    pass


@with_keywords
def segment(
    image: Image | Path | str,
    regions: int | None = None,
    *,
    strokes: ArrayLike | Path | str | None = None,
    model: Trained | Path | str | None = None,
    axes: Axes | None = None,
    **options: Unpack[SegmentKeywords],
) -> np.ndarray:
    """Give each pixel a class. Give one of `regions`, `strokes` and `model`.

    Parameters
    ----------
    image : array or path
        Grey, RGB, masked, or with up to eight channels last. A file may be a stack.
    regions : int, optional
        Find so many textures, without any marks.
    strokes : array or path, optional
        Of the image's size: 0 or transparent where nothing is marked, and one value or colour a class.
    model : SegmentationModel or path, optional
        From `train` with label images, or from `fit_segmenter`.
    axes : "YXC", optional
        Says that an array's two to four channels are not colours and alpha.
    descriptors, background, ignore
        With strokes: as for `fit_segmenter`.
    force_label : bool
        Also label the areas that are unlike every class.
    masks, margin, channel, page, value_range, no_data, pattern, columns, jobs
        As for `evaluate`.

    Returns
    -------
    ndarray of uint8, of shape (height, width) or (pages, height, width)
        The strokes' values if those are grey or indexed, and otherwise numbers from 1. It is 0 outside the
        region and, with strokes or a model, where the image is unlike every class.

    Examples
    --------
    >>> from skimage import data
    >>> image = np.hstack([data.brick()[:128, :128], data.grass()[:128, :128]])
    >>> strokes = np.zeros_like(image)
    >>> strokes[60:66, 20:90], strokes[60:66, 170:240] = 3, 7
    >>> segment(image, strokes=strokes)[20, [30, 220]].tolist()
    [3, 7]
    """
    workspace, keys = separated(options)
    way = _Way.of(regions, strokes, model, keys)
    if isinstance(image, str | PathLike):
        refuse_unused({"axes": axes}, (), "a file, which says what its axes are")
        first, *others = way.samples([Path(image)], keys, workspace)
        if others:
            raise InputError(
                f"{image} holds several images; `segment` takes one, and `segment_files` several"
            )
        with naming(first.name):
            return way.segmented(first, workspace)[0].labels
    [sample] = way.samples([image], keys, workspace)
    axes = axes or ("YXC" if way.model and way.model.levels.channels else None)
    picture = array_picture(image, sample.reading._replace(onto=None), axes)
    return way.segmented(replace(sample, array=picture), workspace)[0].labels


@with_keywords
def segment_files(
    images: Iterable[Path | str] | Path | str,
    output: Path | str,
    regions: int | None = None,
    *,
    strokes: ArrayLike | Path | str | None = None,
    model: Trained | Path | str | None = None,
    probabilities: Path | str | None = None,
    force: bool = False,
    **options: Unpack[SegmentFilesKeywords],
) -> "pd.DataFrame":
    """Write a label image and an overlay for each image, and one table of areas.

    Parameters
    ----------
    images : files, folders or listings
    output : path
        A .png or .tif file for one image, or a folder.
    regions, strokes, model
        As for `segment`, like the other keywords. Each image is split into its own `regions`.
    probabilities : path, optional
        Also write each class's probability: to a .tif file for one image, or into a folder.
    force : bool
        Replace files that are not unedited outputs of the same images.

    Returns
    -------
    DataFrame
        The areas: `path`, and the columns of `Segmentation.areas`.

    Examples
    --------
    >>> from skimage import data, io
    >>> io.imsave("two.png", np.hstack([data.brick()[:128, :128], data.grass()[:128, :128]]))
    >>> segment_files("two.png", "labels.png", regions=2).percent.round(-1).tolist()
    [50.0, 50.0]
    """
    import pandas as pd

    workspace, keys = separated(options)
    way = _Way.of(regions, strokes, model, keys)._replace(probabilities=probabilities is not None)
    if not (paths := paths_in(listed(images))):
        raise InputError("no paths of images were given; for an array, use `segment`")
    samples = way.samples(paths, keys, workspace)
    read = [*paths, *(file for sample in samples for file in sample.files)]
    read += [Path(each) for each in (strokes, model) if isinstance(each, str | PathLike)]
    files, table = _outputs(
        samples, Path(output), Path(probabilities) if probabilities else None, read, force
    )

    rows: dict[int, list[dict[str, Any]]] = {}
    failed: dict[int, str] = {}
    outcome: Outcome[tuple[Segmentation, bytes]]
    done: tuple[Segmentation, bytes]
    for outcome in outcomes(way.with_overlay, samples, "segmenting", workspace):
        failed |= outcome.failed
        for at, done in outcome.done.items():
            rows[at] = [{"path": samples[at].name} | row for row in files[at].write(*done)]
    areas = pd.DataFrame([row for at in sorted(rows) for row in rows[at]])
    areas = areas.astype({"page": "Int64"}) if "page" in areas else areas
    if rows:
        write_csv(table, _with_earlier_rows(areas, table))
    skip_or_refuse(samples, failed, workspace)
    if unlike := areas.path[areas["index"].eq(0) & areas.percent.gt(_MOSTLY)].unique().tolist():
        workspace.warn(
            f"mostly unlike the marked classes, and left unlabelled there: {first_of(unlike)}; "
            "--force-label labels such areas too"
        )
    names = ", ".join(str(each.path) for each in files[0] if each)
    what = names if len(samples) == 1 else f"{len(rows)} label images, their overlays"
    workspace.tell(f"wrote {what} and {table.path}")
    return areas


class _Way(NamedTuple):
    """Where the classes come from. Just one of the first three fields is set."""

    regions: int | None
    strokes: Path | np.ndarray | None
    model: SegmentationModel | None
    pretrained: Pretrained | None
    background: Value | None
    ignore: Value | None
    force_label: bool
    probabilities: bool = False

    @classmethod
    def of(cls, regions: int | None, strokes: Any, model: Any, keys: dict[str, Any]) -> "_Way":
        """It takes its own options out of `keys`."""
        if sum(given is not None for given in (regions, strokes, model)) != 1:
            raise InputError("give exactly one of --regions, --strokes and --model")
        if isinstance(model, str | PathLike):
            model = load_segmenter(Path(model))
        if not isinstance(model, SegmentationModel | None):
            raise InputError("this model does not label pixels; train one with label images")
        learning = {key: keys.pop(key, None) for key in ("descriptors", "background", "ignore")}
        force_label = keys.pop("force_label", False)
        if strokes is None:
            refuse_unused(
                learning, (), "--regions" if model is None else "--model, which was trained already"
            )
        else:
            strokes = Path(strokes) if isinstance(strokes, str | PathLike) else np.asanyarray(strokes)
        if regions is not None:
            check_regions(regions)
            refuse_unused({"force_label": force_label or None}, (), "--regions, which labels every pixel")
        if model and model.pretrained:
            model.pretrained.load()
        descriptors, background, ignore = learning.values()
        pretrained = pretrained_of(descriptors)
        return cls(regions and int(regions), strokes, model, pretrained, background, ignore, force_label)

    def samples(self, source: list[Any], keys: dict[str, Any], workspace: Workspace) -> list[Sample]:
        remembered = self.model.reading if self.model else None
        samples = read_source(source, validated(SourceOptions, keys), remembered=remembered).told(workspace)
        if self.strokes is None:
            return samples
        if len(samples) > 1:
            raise InputError(
                f"strokes belong to one image, not to {len(samples)}; for a batch, make a model with "
                "`fractcli train IMAGE --labels STROKES` and give it to `segment --model`"
            )
        if isinstance(self.strokes, Path):
            return [replace(samples[0], label_images=(self.strokes,))]
        return [replace(samples[0], label_array=self.strokes)]

    def with_overlay(self, sample: Sample, workspace: Workspace) -> tuple[Segmentation, bytes]:
        """A stack's overlay shows its middle page."""
        found, middle = self.segmented(sample, workspace)
        labels = found.labels if found.labels.ndim == 2 else found.labels[len(found.labels) // 2]
        return found, png_bytes(overlay(middle, labels, found.legend))

    def segmented(self, sample: Sample, workspace: Workspace) -> tuple[Segmentation, Picture]:
        """Of every page, under one model; and the picture of the middle page."""
        count, pages = pages_in(sample), []
        model, features, marks = self._learned(sample, count, workspace)
        inner = workspace.silent() if count > 1 else workspace
        with (workspace if count > 1 else workspace.silent()).progress("labelling", count) as advance:
            for at, page in enumerate(features):
                image = page.tiled(model.features_key, model.tiled)
                own = marks[at] if marks else None
                pages.append(model.segmentation(image, inner, self.force_label, self.probabilities, own))
                if at == count // 2:
                    middle = page.picture
                advance(1)
        for note in middle.notes:
            workspace.warn(f"{sample.name}: {note}")
        return pages[0] if count == 1 else Segmentation.stacked(pages), middle

    def _learned(
        self, sample: Sample, count: int, workspace: Workspace
    ) -> tuple[SegmentationModel, Iterable[PixelFeatures], list[np.ndarray]]:
        """The model, the pages, and any marks on them."""

        def features(picture: Picture) -> PixelFeatures:
            is_small = not self.model and count * np.prod(picture.frame) <= _KEPT_PIXELS
            return PixelFeatures(picture, memory=np.inf if is_small else 0)

        if self.model:
            return self.model, map(features, pages_of(sample)), []
        if self.regions:
            pages = list(map(features, pages_of(sample)))
            some = pages[:: max(count // _CLUSTERED_PAGES, 1)]
            return model_of_regions(some, self.regions, workspace), pages, []
        marked = [(features(picture), parts) for picture, parts in labelled_pages(sample)]
        model, marks = model_of_strokes(marked, self.pretrained, self.background, self.ignore, workspace)
        if all(each.all() for each in marks):
            raise InputError(
                "every pixel is marked; leave the rest transparent or 0, or name it with --ignore"
            )
        return model, [page for page, _ in marked], marks


class _Files(NamedTuple):
    labels: Output
    overlay: Output
    probabilities: Output | None

    def write(self, found: Segmentation, overlay: bytes) -> list[dict[str, Any]]:
        """Returns the rows of the areas."""
        found.write_labels(self.labels)
        self.overlay.write_png(overlay)
        if self.probabilities:
            found.write_probabilities(self.probabilities)
        return found.area_rows()


def _outputs(
    samples: list[Sample], output: Path, probabilities: Path | None, read: list[Path], force: bool
) -> tuple[list[_Files], Output]:
    """Each image's files, and the table of areas, checked before any work."""
    is_file = _is_file(output, LABEL_SUFFIXES, len(samples))
    inputs = {os.path.realpath(path): path for path in read}

    def checked(path: Path, kind: str, sample: Sample | None) -> Output:
        same = inputs.get(os.path.realpath(path))
        return Output(path, kind, force).check((), [same] if same else [], [sample.path] if sample else [])

    def files_of(sample: Sample, name: Path) -> _Files:
        is_stack = _is_stack(sample)
        labels = output if is_file else output / name.with_suffix(".tif" if is_stack else ".png")
        if is_stack and labels.suffix.lower() not in TIFF_SUFFIXES:
            raise InputError(f"{sample.name} is a stack, whose labels need a .tif file; or choose a --page")
        maps = probabilities
        if maps and not _is_file(maps, TIFF_SUFFIXES, len(samples)):
            maps = maps / name.with_name(f"{name.stem}_probabilities.tif")
        return _Files(
            checked(labels, LABEL_IMAGE, sample),
            checked(labels.with_name(f"{labels.stem}_overlay.png"), "overlay", sample),
            checked(maps, PROBABILITIES, sample) if maps else None,
        )

    # The folders below the one that all images share are kept.
    paths = [Path(os.path.abspath(sample.path)) for sample in samples]  # noqa: PTH100 (keeps links)
    shared = Path(os.path.commonpath([path.parent for path in paths]))
    pairs = [(sample, path.relative_to(shared)) for sample, path in zip(samples, paths, strict=True)]
    files = [files_of(sample, name) for sample, name in pairs]
    table = output.with_name(f"{output.stem}_areas.csv") if is_file else output / "areas.csv"
    names = Counter(str(each.path).casefold() for own in files for each in own if each)
    if clashing := [e.path for own in files for e in own if e and names[str(e.path).casefold()] > 1]:
        raise InputError(f"several images would be written to {clashing[0]}; segment them in separate runs")
    return files, checked(table, "area table", samples[0] if is_file else None)


def _is_file(output: Path, suffixes: tuple[str, ...], images: int) -> bool:
    """Whether an output is one file, and not a folder."""
    if output.is_dir():
        return False
    if output.suffix.lower() in suffixes:
        if images > 1:
            raise InputError(f"{images} images need a folder as the output, not {output}")
        return True
    if output.is_file() or is_image(output) or output.suffix.lower() == ".csv":
        raise InputError(f"{output}: the output must be a {' or '.join(suffixes[:-1])} file, or a folder")
    return False


def _is_stack(sample: Sample) -> bool:
    try:
        return pages_in(sample) > 1
    except InputError:  # reading it will say why
        return False


def _with_earlier_rows(areas: "pd.DataFrame", table: Output) -> "pd.DataFrame":
    """A folder's table keeps the rows of the other images that were segmented into it."""
    import pandas as pd

    if table.source or not (content := table.earlier()):
        return areas
    texts: dict[str, Any] = {"path": as_written, "class": str}
    earlier = pd.read_csv(BytesIO(content), converters=texts, dtype={"page": "Int64"}, encoding="utf-8-sig")
    others = earlier[~earlier.path.map(os.path.abspath).isin(areas.path.map(os.path.abspath))]
    return pd.concat([others, areas], ignore_index=True) if len(others) else areas
