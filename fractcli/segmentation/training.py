"""Fitting a model: to a number of regions, to strokes in memory, or to files with label images.

The images are read twice. The first pass gathers their `PageStatistics`, which fix a
`TrainingSetup`. The second computes the features under that setup, and samples training rows.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import SkipValidation

from ..core.errors import InputError, abbreviated, naming
from ..core.keywords import Named, with_keywords
from ..core.settings import Choice, Strict, validated
from ..core.workers import limited_threads
from ..core.workspace import Workspace
from ..images.labels import (
    MAX_CLASSES,
    LabelImage,
    LabelMap,
    LabelStatistics,
    Value,
    merge_annotations,
)
from ..images.picture import Picture, refuse_single_image
from ..images.read import Reading
from ..images.value_range import ValueRange, common_range
from ..results.caveats import assumed_range_caveat
from ..sources.loop import map_images
from ..sources.samples import Sample
from ..sources.source import Image, Images, SourceOptions, input_files, read_source
from .discriminant import fit_to_clusters
from .features import BackboneSpec, TiledImage
from .images import (
    FeatureKey,
    PixelFeatures,
    Progress,
    labelled_pages,
    workspace_with_progress,
)
from .learning import fit_classifier, predicted_proportions
from .levels import Levels
from .model import SegmentationModel
from .novelty import NoveltyDetector
from .page_cache import Normalisation, PageCache
from .sampling import TrainingRows, concatenated, sample_training_rows, sample_unannotated_cells

_BACKGROUND_PROPORTION = 2 / 3  # a class that covers more is the background, unless one is named


class _DeepSettings(Strict):
    backbone: str | None = None
    weights: Path | None = None
    float32: bool = False


class SegmenterOptions(SourceOptions):
    """How a source is read, and how a segmenter is fitted to its label images or strokes.

    `fit_segmenter` documents these fields. They are checked where they are used.
    """

    descriptors: SkipValidation[str | Sequence[Named] | None] = None
    background: SkipValidation[int | str | None] = None
    ignore: SkipValidation[int | str | None] = None


def requested_backbone(descriptors: str | Sequence[Named] | None) -> BackboneSpec | None:
    """Return the network that `--descriptors` asks for, if any. It is loaded, to fail early."""
    components: Sequence[Named]
    if isinstance(descriptors, str):
        components = descriptors.split(",")
    elif descriptors:
        components = descriptors
    else:
        components = ["auto"]

    choices = []
    for component in components:
        if isinstance(component, str):
            component = component.strip()
        choices.append(validated(Choice, component))
    names = [choice.name for choice in choices]
    if names not in (["auto"], ["auto", "deep"]) or choices[0].settings:
        raise InputError("pixels are classified with --descriptors auto, or with auto,deep")
    if "deep" not in names:
        return None

    from ..maps.network import BACKBONE

    settings = validated(_DeepSettings, choices[1].settings)
    spec = BackboneSpec(BACKBONE, float32=settings.float32)
    if settings.backbone:
        spec = spec._replace(backbone=settings.backbone)
    if settings.weights:
        spec = spec._replace(weights=str(settings.weights))
    return spec._replace(digest=spec.load().digest)


class PageStatistics(NamedTuple):
    """The statistics of one page and of its label images, from the first pass."""

    value_range: ValueRange
    levels: Levels
    label_statistics: LabelStatistics

    @classmethod
    def of(
        cls, picture: Picture, label_images: Sequence[LabelImage], levels: Levels | None = None
    ) -> Self:
        """Return a page's statistics. Give its `levels` if they are known already."""
        label_statistics = sum((image.statistics() for image in label_images), LabelStatistics())
        if levels is None:
            levels = Levels.of(picture)
        return cls(picture.robust_range, levels, label_statistics)

    def class_areas(self, label_map: LabelMap) -> np.ndarray:
        """Return how many pixels are annotated with each class."""
        return self.label_statistics.class_areas(label_map)


@dataclass(frozen=True)
class TrainingSetup:
    """What the training pages fix together, before any features are computed."""

    label_map: LabelMap
    normalisation: Normalisation
    class_areas: np.ndarray  # the annotated pixels of each class
    n_pages: int  # that hold annotations
    pretrained: BackboneSpec | None

    @classmethod
    def of(
        cls, pages: Sequence[PageStatistics], label_map: LabelMap, pretrained: BackboneSpec | None
    ) -> Self:
        """Return the setup for those of the pages that hold annotations."""
        annotated = [page for page in pages if page.class_areas(label_map).any()]
        value_range = common_range([page.value_range for page in annotated])
        page_levels = [page.levels.onto(page.value_range, value_range) for page in annotated]
        normalisation = Normalisation(value_range, Levels.joined(page_levels))
        class_areas = np.sum([page.class_areas(label_map) for page in annotated], axis=0)
        return cls(label_map, normalisation, class_areas, len(annotated), pretrained)

    @property
    def feature_key(self) -> FeatureKey:
        return FeatureKey.of(self.normalisation.levels, self.normalisation.value_range)

    def sample(
        self, image: TiledImage, annotations: np.ndarray, workspace: Workspace
    ) -> TrainingRows:
        """Return the training rows of one page, whose annotations cover its whole frame."""
        cropped = annotations[image.picture.box]
        image_weight = 1 / self.n_pages
        return sample_training_rows(
            image, cropped, self.class_areas, image_weight, self.pretrained, workspace
        )

    def fit(self, rows_by_page: Sequence[TrainingRows], reading: Reading) -> SegmentationModel:
        """Return the model of these rows. It reads new images as `reading` did the pages."""
        rows = TrainingRows.joined(rows_by_page)
        n_classes = len(self.label_map.codes)
        counts = np.bincount(rows.pixels.annotations, minlength=n_classes + 1)[1:]
        missing = [self.label_map.names[index] for index in np.flatnonzero(counts == 0)]
        if missing:
            raise InputError(
                f"class {abbreviated(missing)} has too few annotated pixels inside the region, "
                "which leaves out masked pixels and values for no data, such as -9999"
            )

        # The matrices are small, and the model must not depend on the number of cores.
        with limited_threads(1):
            classifier = fit_classifier(rows, n_classes, self.normalisation.levels)
            novelty = NoveltyDetector.fit(rows.cells)
            proportions = predicted_proportions(rows, classifier, n_classes)

        label_map = with_background(self.label_map, proportions)
        reading = Reading(**reading.remembered(), onto=self.normalisation.value_range)
        return SegmentationModel(
            self.normalisation.levels, classifier, label_map, novelty, self.pretrained, reading
        )


def with_background(label_map: LabelMap, proportions: np.ndarray) -> LabelMap:
    """Return the label map with a dominant class as its background, if the user has not chosen."""
    if label_map.background_is_open and proportions.max() > _BACKGROUND_PROPORTION:
        return label_map._replace(background=label_map.codes[proportions.argmax()])
    return label_map


def tell_assumed_background(label_map: LabelMap, workspace: Workspace) -> None:
    """Say which class `with_background` chose, since `measure` will leave that class out."""
    if label_map.background_is_open and label_map.background is not None:
        name = label_map.names[label_map.codes.index(label_map.background)]
        workspace.tell(
            f"class {name} covers most of the area, and is taken as the background; "
            "--background names another, or none"
        )


def _total_label_statistics(pages: Iterable[PageStatistics]) -> LabelStatistics:
    return sum((page.label_statistics for page in pages), LabelStatistics())


def check_regions(regions: int) -> None:
    """Refuse a number of regions that cannot be found."""
    if regions not in range(2, MAX_CLASSES + 1):
        raise InputError(
            f"the number of regions must be a whole number from 2 to {MAX_CLASSES}, not {regions!r}"
        )


def fit_to_regions(
    pages: Sequence[PixelFeatures], n_regions: int, workspace: Workspace
) -> SegmentationModel:
    """Return a model of so many textures, found by clustering without any annotations."""
    value_range = common_range([page.picture.robust_range for page in pages])
    page_levels = [page.levels.onto(page.picture.value_range, value_range) for page in pages]
    levels = Levels.joined(page_levels)
    label_map = LabelMap.numbered(n_regions)
    normalisation = Normalisation(value_range, levels)
    setup = TrainingSetup(label_map, normalisation, np.zeros(n_regions), len(pages), None)

    cells_by_page = []
    for page in pages:
        image = page.tiled(setup.feature_key, setup.normalisation.tiled)
        cells_by_page.append(sample_unannotated_cells(image, 1 / len(pages), workspace))
    cells = concatenated(cells_by_page)
    if len(cells.annotations) < 2 * n_regions:
        raise InputError(f"too small for {n_regions} regions")

    classifier = fit_to_clusters(cells, n_regions)
    return SegmentationModel(levels, classifier, label_map, reading=Reading(onto=value_range))


def fit_to_strokes(
    pages: Sequence[PixelFeatures],
    strokes: Sequence[Sequence[LabelImage]],
    pretrained: BackboneSpec | None,
    background: Value | None,
    ignore: Value | None,
    workspace: Workspace,
) -> tuple[SegmentationModel, list[np.ndarray]]:
    """Return the model of each page's strokes, and the annotations that they make on each page."""
    statistics = []
    for page, label_images in zip(pages, strokes, strict=True):
        statistics.append(PageStatistics.of(page.picture, label_images, page.levels))
    label_map = _total_label_statistics(statistics).label_map(background, ignore, strokes=True)
    setup = TrainingSetup.of(statistics, label_map, pretrained)

    # Strokes on a further image keep the first one's cached features, if its levels serve for both.
    first = next(each for each in statistics if each.class_areas(label_map).any())
    first_levels = first.levels.onto(first.value_range, setup.normalisation.value_range)
    if first_levels.covers(setup.normalisation.levels):
        setup = replace(setup, normalisation=setup.normalisation._replace(levels=first_levels))

    annotations_by_page = [merge_annotations(label_images, label_map) for label_images in strokes]
    rows_by_page = []
    for page, annotations in zip(pages, annotations_by_page, strict=True):
        if annotations.any():
            image = page.tiled(setup.feature_key, setup.normalisation.tiled)
            rows_by_page.append(setup.sample(image, annotations, workspace))

    model = setup.fit(rows_by_page, Reading())
    tell_assumed_background(model.label_map, workspace)
    return model, annotations_by_page


@with_keywords
def fit_segmenter(
    images: Sequence[Image | PixelFeatures],
    strokes: Sequence[ArrayLike],
    *,
    descriptors: str | Sequence[Named] | None = None,
    background: int | str | None = None,
    ignore: int | str | None = None,
    progress: Progress | None = None,
    jobs: int | None = None,
) -> SegmentationModel:
    """Return a model of the strokes on some images or pages, quickly enough to follow a brush.

    Parameters
    ----------
    images : sequence of arrays or PixelFeatures
        `PixelFeatures` keep their features from one call to the next, and for
        `SegmentationModel.apply`.
    strokes : sequence of arrays
        One for each image: 0 where nothing is annotated, and a value from 1 to 255 for each class.
    descriptors : "auto" or "auto,deep"
        The second adds the maps of a pretrained network.
    background, ignore
        The value of the background, and one that is no annotation.
    progress : function of (done, total), optional
        Called as tiles are finished. An exception that it raises abandons the work, and is
        passed on.
    jobs : int, optional
        How many cores to use. By default all.

    Returns
    -------
    SegmentationModel

    Examples
    --------
    >>> image = np.random.RandomState(0).normal(np.repeat([60, 160], 32), 9, (64, 64))
    >>> strokes = np.zeros((64, 64), int)
    >>> strokes[20:24, 2:30], strokes[40:44, 34:62] = 1, 5
    >>> fit_segmenter([image], [strokes]).indices
    [1, 5]
    """
    refuse_single_image(images)
    if not len(images) or len(images) != len(strokes):
        raise InputError(
            f"there are {len(images)} images and {len(strokes)} arrays of strokes; give one each"
        )

    pages = []
    label_images = []
    for number, (image, own_strokes) in enumerate(zip(images, strokes, strict=True)):
        if not isinstance(image, PixelFeatures):
            with naming(f"image {number}"):
                image = PixelFeatures(image, memory=0)
        pages.append(image)
        with naming(f"the strokes of image {number}"):
            label_images.append([LabelImage(np.asanyarray(own_strokes), image.picture)])

    pretrained = requested_backbone(descriptors)
    workspace = workspace_with_progress(progress, jobs)
    model, _ = fit_to_strokes(pages, label_images, pretrained, background, ignore, workspace)
    return model


class LabelledSet(NamedTuple):
    """The usable images of a source with label images, after the first pass."""

    page_statistics: dict[Sample, list[PageStatistics]]  # of each page of each image
    label_map: LabelMap
    pretrained: BackboneSpec | None

    @classmethod
    def of(cls, samples: Sequence[Sample], options: SegmenterOptions, workspace: Workspace) -> Self:
        """Return the statistics and the classes of the samples that can be read."""
        pretrained = requested_backbone(options.descriptors)
        readable = map_images(_page_statistics, samples, "reading", workspace)
        statistics = {samples[index]: pages for index, pages in readable.items()}

        all_pages = []
        for pages in statistics.values():
            all_pages += pages
        with naming("the label images"):
            label_statistics = _total_label_statistics(all_pages)
            label_map = label_statistics.label_map(options.background, options.ignore)

        if label_map.codes[0] == 0:
            workspace.tell(
                f"0 is read as a class, and is {label_map.indices[0]} in the results; "
                "--ignore 0 takes it as unlabelled"
            )
        if label_map.soft:
            workspace.tell(
                "greys count as black or white, whichever is nearer; "
                "--ignore none keeps each as a class"
            )
        ranges = {sample.name: pages[0].value_range for sample, pages in statistics.items()}
        caveat = assumed_range_caveat(list(ranges), list(ranges.values()))
        if caveat:
            workspace.warn(caveat.text)
        return cls(statistics, label_map, pretrained)

    def areas(self, sample: Sample) -> np.ndarray:
        """Return how many pixels of an image are annotated with each class."""
        by_page = [page.class_areas(self.label_map) for page in self.page_statistics[sample]]
        return np.sum(by_page, axis=0)

    def setup(self, samples: Sequence[Sample]) -> TrainingSetup:
        """Return the setup of these images, with just the classes that they hold."""
        class_areas = np.sum([self.areas(sample) for sample in samples], axis=0)
        label_map = self.label_map.of_classes(class_areas > 0)
        pages = []
        for sample in samples:
            pages += self.page_statistics[sample]
        return TrainingSetup.of(pages, label_map, self.pretrained)

    def model(
        self,
        samples: Sequence[Sample],
        setup: TrainingSetup,
        cache: PageCache,
        workspace: Workspace,
    ) -> SegmentationModel:
        """Return the model of these images, whose pages are read through a cache."""
        annotated = [sample for sample in samples if self.areas(sample).any()]
        sample_pages = partial(_sample_pages, setup, cache)
        rows_by_image = map_images(sample_pages, annotated, "learning", workspace)
        rows_by_page = []
        for rows in rows_by_image.values():
            rows_by_page += rows
        return setup.fit(rows_by_page, samples[0].reading)


def labelled_samples(
    source: Images,
    labels: Any,
    groups: ArrayLike | None,
    options: SegmenterOptions,
    workspace: Workspace,
) -> list[Sample]:
    """Return the images of a source, each paired with its label images."""
    return read_source(source, options, groups=groups, label_images=labels).told(workspace)


def train_segmenter(
    source: Images,
    labels: Any,
    groups: ArrayLike | None,
    options: SegmenterOptions,
    workspace: Workspace,
) -> SegmentationModel:
    """Return a model of images and their label images, or of the training part of a given split.

    Parameters
    ----------
    source, labels, groups
        As for `fractcli.train`.
    options : SegmenterOptions
    workspace : Workspace

    Returns
    -------
    SegmentationModel
    """
    samples = labelled_samples(source, labels, groups, options, workspace)
    training = [sample for sample in samples if not sample.tested]
    labelled = LabelledSet.of(training, options, workspace)
    usable = list(labelled.page_statistics)
    setup = labelled.setup(usable)
    cache = PageCache(setup.label_map, memory=0)  # each page is used once
    model = labelled.model(usable, setup, cache, workspace)
    tell_assumed_background(model.label_map, workspace)
    return replace(model, inputs=input_files(samples, source, labels))


def _page_statistics(sample: Sample, workspace: Workspace) -> list[PageStatistics]:
    """Return the result of the first pass over one image."""
    pages = labelled_pages(sample)
    return [PageStatistics.of(picture, label_images) for picture, label_images in pages]


def _sample_pages(
    setup: TrainingSetup, cache: PageCache, sample: Sample, workspace: Workspace
) -> list[TrainingRows]:
    """Return the result of the second pass over one image: the rows of each annotated page."""
    # A training part may lack some classes, and then numbers the others differently.
    renumbered = np.zeros(len(cache.label_map.codes) + 1, np.uint8)
    for number, code in enumerate(setup.label_map.codes, 1):
        renumbered[cache.label_map.codes.index(code) + 1] = number
    lacks_classes = setup.label_map.codes != cache.label_map.codes

    rows_by_page = []
    for page in cache.pages(sample):
        annotations = page.annotations
        if lacks_classes:
            annotations = renumbered[annotations]
        if annotations.any():
            image = page.tiled(setup.normalisation)
            rows_by_page.append(setup.sample(image, annotations, workspace))
    return rows_by_page
