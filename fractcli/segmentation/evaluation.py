"""`evaluate` with label images: scoring a model on images that it was not trained on."""

import hashlib
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from io import BytesIO
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from pydantic_core import to_jsonable_python

from ..copies import groups_of
from ..core.errors import InputError, naming
from ..core.files import read_file, relative_path, text_of
from ..core.settings import settings_of
from ..core.workspace import Workspace
from ..images.labels import LabelMap
from ..images.picture import Picture, bands, digest_of, subsampled
from ..learn.protocols import Protocol
from ..results.caveats import Caveat
from ..results.segmentation import PixelSplit, SegmentationScores
from ..results.store import ResultIdentity, ResultStore, provenance
from ..sources.loop import map_images
from ..sources.samples import Sample
from ..sources.source import PATH_KEYS, Images
from ..splits import Splits, SplitSettings, draw_splits
from ..writing.overlay import LONGEST_SIDE, png_bytes
from .images import pages_in
from .model import SegmentationModel
from .model_file import FORMAT_VERSION
from .outputs import comparison_panels
from .page_cache import AnnotatedPage, Normalisation, PageCache
from .training import (
    LabelledSet,
    SegmenterOptions,
    TrainingSetup,
    labelled_samples,
    tell_assumed_background,
    with_background,
)

CACHE_BYTES = 2e9  # the most that is kept between splits, of pixels and their features


class _ShownPage(NamedTuple):
    """The prediction for an image's most annotated page, kept small until its panels are drawn."""

    position: int  # among the image's pages
    png: bytes  # of the predicted classes, subsampled as an overlay is


class _TestedImage(NamedTuple):
    confusion: np.ndarray
    shown: _ShownPage
    refusal: str  # why the model gave the image no labels


class _TestedSplits(NamedTuple):
    splits: list[PixelSplit]
    shown: dict[int, _ShownPage]  # of each tested image, by its row
    caveats: list[Caveat]


def evaluate_segmenter(
    source: Images,
    labels: Any,
    groups: ArrayLike | None,
    options: SegmenterOptions,
    splitting: SplitSettings,
    name: str | None,
    store: ResultStore,
    workspace: Workspace,
) -> SegmentationScores:
    """Return the scores of models on the annotated pixels of held-out specimens.

    Parameters
    ----------
    source, labels, groups, name
        As for `fractcli.evaluate`.
    options : SegmenterOptions
    splitting : SplitSettings
        By default there are five folds.
    store : ResultStore
    workspace : Workspace

    Returns
    -------
    SegmentationScores
    """
    listed = labelled_samples(source, labels, groups, options, workspace)
    labelled = LabelledSet.of(listed, options, workspace)
    samples = [sample for sample in labelled.page_statistics if labelled.areas(sample).any()]
    skipped = [
        (sample, "cannot be used") for sample in listed if sample not in labelled.page_statistics
    ]
    areas = np.array([labelled.areas(sample) for sample in samples])  # (images, classes)

    path = None
    if isinstance(source, str | PathLike):
        path = Path(source)
    grouped = samples
    if path and path.is_dir() and options.pattern is None:
        grouped = _with_folders_as_specimens(samples, areas > 0, workspace)
    default_protocol = "kfold"
    if splitting.repeats:
        default_protocol = "halves"
    protocol, splitter = splitting.splitter(grouped, default_protocol)
    if splitter.ignores_groups:
        raise InputError(f"the protocol {protocol} applies to whole images, not to label images")

    config = _config(labelled, options, protocol, splitter, splitting.seed)
    source_name = "arrays"
    if path:
        config["source"] = text_of(relative_path(path))
        source_name = path.resolve().stem
    if isinstance(labels, str | PathLike):
        config["labels"] = text_of(relative_path(Path(labels)))
    fingerprint = _fingerprint(grouped, labelled.label_map)
    identity = ResultIdentity(name or source_name, config, [FORMAT_VERSION], fingerprint, {})
    saved = store.resumed(identity)
    if isinstance(saved, SegmentationScores):
        store.tell_resumed([saved], 1, workspace)
        return saved
    store.tell_resumed([], 1, workspace)

    has_channels = bool(labelled.page_statistics[samples[0]][0].levels.channels)
    planes = [_first_plane(sample, has_channels) for sample in grouped]
    group_numbers = groups_of(planes, workspace)
    splits = _draw_splits(protocol, splitter, areas, group_numbers)
    label_map = with_background(labelled.label_map, areas.sum(axis=0) / areas.sum())
    tell_assumed_background(label_map, workspace)

    with naming("in a training part"):
        setups = [labelled.setup([samples[row] for row in train]) for train, _ in splits.folds]
    cache = _page_cache(labelled.label_map, setups)
    tested = _test_splits(labelled, samples, splits, setups, cache, workspace)
    for caveat in tested.caveats:
        workspace.warn_of_caveat(caveat.text)
    caveats = list(tested.caveats)
    specimens = [sample.group for sample in grouped]
    if not any(specimens):
        caveats.append(Caveat(kind="no_specimens"))
        specimens = []

    background = None
    if label_map.background is not None:
        background = label_map.codes.index(label_map.background)
    result = SegmentationScores(
        **provenance(identity, samples, skipped),
        protocol=protocol,
        groups=group_numbers.tolist(),
        specimens=specimens,
        caveats=caveats,
        classes=label_map.names,
        colors=[f"#{color.hex()}" for color in label_map.colors],
        background=background,
        splits=tested.splits,
    )
    best, worst = result.best_and_worst_rows()
    result.panels = {
        row: _panels(samples[row], tested.shown[row], cache, label_map) for row in best + worst
    }
    return store.finished(result)


def _config(
    labelled: LabelledSet, options: SegmenterOptions, protocol: str, splitter: Protocol, seed: int
) -> dict[str, Any]:
    """Return the settings that the scores depend on, named as the keywords of `evaluate`."""
    descriptors = [{"name": "auto"}]
    network = labelled.pretrained
    if network:
        descriptors.append({"name": "deep", "backbone": network.backbone, "digest": network.digest})

    reading = options.stated()
    for key in reading.keys() & PATH_KEYS:
        reading[key] = text_of(relative_path(reading[key]))
    return {
        **to_jsonable_python(reading),
        "descriptors": descriptors,
        "background": options.background,
        "ignore": options.ignore,
        "protocol": {"name": protocol, **settings_of(splitter)},
        "seed": seed,
    }


def _with_folders_as_specimens(
    samples: list[Sample], has_class: np.ndarray, workspace: Workspace
) -> list[Sample]:
    """Return the samples with each folder as a specimen, where none is named and that can be split.

    It cannot if some class is annotated in one folder alone. A sample's label is its folder, since
    these images have no class of their own.
    """
    if any(sample.group for sample in samples):
        return samples
    pairs = {(label, samples[row].label) for row, label in np.argwhere(has_class)}
    folders_per_class = Counter(label for label, _ in pairs)
    if min(folders_per_class.values()) < 2:
        return samples

    workspace.tell(
        "each folder of images is taken as one specimen; --pattern or a listing can name others"
    )
    return [replace(sample, group=sample.label) for sample in samples]


def _first_plane(sample: Sample, has_channels: bool) -> Sample:
    """Return the one flat image of a file in which near-duplicates are sought."""
    if has_channels and sample.array is not None:
        return replace(sample, array=_values(sample.array)[..., 0])

    reading = sample.reading
    if has_channels:
        reading = reading._replace(channel=1)
    if pages_in(sample) > 1:
        reading = reading._replace(page=1)
    return replace(sample, reading=reading)


def _values(image: np.ndarray | Picture) -> np.ndarray:
    if isinstance(image, Picture):
        return image.as_array()
    return image


def _fingerprint(samples: Sequence[Sample], label_map: LabelMap) -> str:
    """Return a hash of the images, label images, specimens and reading, and not of the names."""
    digest = hashlib.sha256(repr(tuple(label_map)).encode())
    for sample in samples:
        digest.update(repr((sample.group, sample.tested, *sample.reading)).encode())
        for file in (*sample.files, *sample.label_images):
            digest.update(read_file(file))
        for array in (sample.array, sample.label_array):
            if array is not None:
                values = _values(array)
                digest.update(digest_of(np.asarray(values)) + digest_of(np.ma.getmaskarray(values)))
    return digest.hexdigest()[:16]


def _draw_splits(
    protocol: str, splitter: Protocol, areas: np.ndarray, groups: np.ndarray
) -> Splits:
    """Return splits stratified by each image's rarest class, so that training always has some."""
    images_per_class = np.count_nonzero(areas, axis=0)
    strata = np.where(areas > 0, images_per_class, len(areas) + 1).argmin(axis=1)
    try:
        splits = draw_splits(protocol, splitter, strata, groups)
    except InputError:
        splits = None
    if splits and all(len(train) for train, _ in splits.folds):
        return splits

    if splitter.is_given:
        raise InputError(
            "every test image has its specimen, a near-duplicate or an overlapping tile among the "
            "training images. If the folders are not specimens, name those with --pattern, such "
            "as '{group}_*', or '{group}' for one an image"
        )
    raise InputError(
        "too few to split: each class must be annotated in two independent images or specimens. "
        "Near-duplicates, and tiles that overlap, count as one"
    )


def _test_splits(
    labelled: LabelledSet,
    samples: list[Sample],
    splits: Splits,
    setups: Sequence[TrainingSetup],
    cache: PageCache,
    workspace: Workspace,
) -> _TestedSplits:
    """Train a model on each training part, and compare its labels with the test part's."""
    tested = _TestedSplits([], {}, [])
    if len(splits.leaking):
        names = [samples[row].name for row in splits.leaking]
        tested.caveats.append(Caveat(kind="unscored_relatives", images=names))

    for (train, test), setup in zip(splits.folds, setups, strict=True):
        training = [samples[row] for row in train]
        with naming("in a training part"):
            model = labelled.model(training, setup, cache, workspace)
        test_image = partial(_test_image, model, setup.normalisation, cache)
        outcomes = map_images(test_image, [samples[row] for row in test], "testing", workspace)

        split = PixelSplit(n_train=len(train), test=[], confusions=[], evidence=model.evidence)
        for position, image in outcomes.items():
            row = int(test[position])
            split.test.append(row)
            split.confusions.append(image.confusion.tolist())
            tested.shown[row] = image.shown
            if image.refusal:
                names = [samples[row].name]
                caveat = Caveat(kind="unlabelled_image", images=names, causes=[image.refusal])
                if caveat not in tested.caveats:
                    tested.caveats.append(caveat)
        tested.splits.append(split)
    return tested


def _page_cache(label_map: LabelMap, setups: Sequence[TrainingSetup]) -> PageCache:
    """Return the cache of what the splits with these setups have in common."""
    if len(setups) == 1:  # each page is used once
        return PageCache(label_map, memory=0)
    return PageCache(label_map, [setup.normalisation for setup in setups], CACHE_BYTES)


def _test_image(
    model: SegmentationModel,
    normalisation: Normalisation,
    cache: PageCache,
    sample: Sample,
    workspace: Workspace,
) -> _TestedImage:
    """Return an image's confusion matrix, and the prediction for its most annotated page."""
    label_map = cache.label_map
    size = len(label_map.codes) + 1  # 0 is for unlabelled pixels
    to_class = np.zeros(256, np.uint8)  # the model may lack some classes
    to_class[model.indices] = [label_map.codes.index(code) + 1 for code in model.label_map.codes]

    counts = np.zeros(size**2, int)
    refusal = ""
    most_annotated = -1
    for position, page in enumerate(cache.pages(sample)):
        truth = _truth(page)
        try:
            predicted = to_class[model.segmentation(page.tiled(normalisation), workspace).labels]
        except InputError as error:
            predicted = np.zeros_like(truth)
            refusal = str(error)

        for rows in bands(truth):
            pairs = truth[rows].astype(int) * size + predicted[rows]
            counts += np.bincount(pairs.ravel(), minlength=size**2)
        annotated = int(np.count_nonzero(truth))
        if annotated > most_annotated:
            most_annotated = annotated
            small = Image.fromarray(subsampled(predicted, LONGEST_SIDE))
            shown = _ShownPage(position, png_bytes(small))

    confusion = counts.reshape(size, size)[1:]
    return _TestedImage(confusion, shown, refusal)


def _truth(page: AnnotatedPage) -> np.ndarray:
    """Return the annotations that are scored: those inside the page's region."""
    if page.picture.inside is None:
        return page.annotations
    return page.annotations * page.picture.inside


def _panels(sample: Sample, shown: _ShownPage, cache: PageCache, drawn_as: LabelMap) -> list[str]:
    """Return overlays of a page's true classes, predicted ones and errors, as JPEG in base 64."""
    [page] = islice(cache.pages(sample), shown.position, shown.position + 1)
    with Image.open(BytesIO(shown.png)) as png:
        predicted = np.asarray(png)
    panels = comparison_panels(page.picture, _truth(page), predicted, drawn_as)
    return [_jpeg(panel) for panel in panels]


def _jpeg(image: Image.Image) -> str:
    stream = BytesIO()
    image.save(stream, "JPEG", quality=85)
    return b64encode(stream.getvalue()).decode()
