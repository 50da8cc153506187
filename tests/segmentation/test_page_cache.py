"""What `evaluate` keeps from one split to the next: how often features are computed, and memory."""

import gc
import pickle
import tracemalloc
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tifffile
from textures import save, texture

from fractcli import evaluate, train
from fractcli.core.workspace import workspace
from fractcli.segmentation import evaluation, learning, tiles
from fractcli.segmentation.features import TiledImage
from fractcli.segmentation.memory import MemoryBudget
from fractcli.segmentation.model import SegmentationModel
from fractcli.segmentation.page_cache import PageCache
from fractcli.segmentation.training import LabelledSet, SegmenterOptions, labelled_samples

TRUTH = np.tile(np.repeat(np.uint8([1, 2]), 24), (48, 1))
IMAGE_BYTES = 370_000  # a little more than such an image takes with its filters


def two_textures(seed):
    rough = texture([seed, 1], 0.7, TRUTH.shape)
    smooth = texture([seed, 2], 2, TRUTH.shape)
    return np.where(TRUTH == 1, rough, smooth)


def from_black_to_white(seed):
    """Return an image whose extremes are those of all others, and whose contrast is its own."""
    image = two_textures(seed)
    image[:4, :4] = 0
    image[-4:, -4:] = 255
    return image


@pytest.fixture
def computed(monkeypatch):
    """How often the cells, and the filters, of any tile are computed."""
    counts = Counter()

    def counting(name):
        compute = getattr(TiledImage, name)

        def counted(*arguments):
            counts[name] += 1
            return compute(*arguments)

        return counted

    for name in ("_grid", "_filters"):
        monkeypatch.setattr(TiledImage, name, counting(name))
    # The candidate that needs both kinds, and no folds for its biases, which saves most fits.
    monkeypatch.setattr(learning, "_select_candidate", lambda *_: "all")
    monkeypatch.setattr(learning, "_FOLDS", 1)
    return counts


def scores_of(images, labels=None, **options):
    if labels is None:
        labels = [TRUTH] * len(images)
    return evaluate(images, labels, jobs=1, save=False, **options)


def confusion_of(model, image):
    predicted = model.apply(image).labels
    return [np.bincount(predicted[value == TRUTH], minlength=3) for value in (1, 2)]


def test_filters_are_computed_once_and_the_bound_changes_no_figure(computed, monkeypatch):
    images = [from_black_to_white(seed) for seed in range(3)]
    expected = scores_of(images, folds=3)
    assert computed == {"_grid": 3 * 3, "_filters": 3}

    # With room for one image, the other two are computed for each split. With none, all are.
    for memory, count in (IMAGE_BYTES, 1 + 2 * 3), (0, 3 * 3):
        computed.clear()
        monkeypatch.setattr(evaluation, "CACHE_BYTES", memory)
        scores = scores_of(images, folds=3)
        assert computed == {"_grid": 3 * 3, "_filters": count}
        assert scores.splits == expected.splits
        assert scores.panels == expected.panels


@pytest.mark.filterwarnings("ignore::fractcli.InputWarning")
def test_images_of_an_unknown_range_share_their_filters_too(computed):
    scores_of([from_black_to_white(seed) * 3.9 for seed in range(2)], folds=2)
    assert computed["_filters"] == 2


def test_each_split_scores_the_model_that_train_fits_to_its_training_part(computed):
    # Two splits have the same extremes and different contrasts. The third has narrower extremes.
    images = [from_black_to_white(0), two_textures(1) // 2 + 60, two_textures(2) // 2 + 70]
    scores = scores_of(images, folds=3)
    assert computed["_filters"] == 2 * 3

    for split in scores.splits:
        [row] = split.test
        model = train(images[:row] + images[row + 1 :], [TRUTH] * 2, jobs=1)
        assert np.array_equal(split.confusions[0], confusion_of(model, images[row]))


def test_a_test_image_changes_no_other_test_images_prediction(computed, monkeypatch):
    probabilities = []
    segmentation = SegmentationModel.segmentation

    def recorded(model, image, workspace):
        result = segmentation(model, image, workspace, probabilities=True)
        if np.array_equal(image.picture.pixels, images[0]):
            probabilities.append(result.probabilities)
        return result

    monkeypatch.setattr(SegmentationModel, "segmentation", recorded)
    images = [two_textures(seed) // 2 + 60 for seed in range(4)]
    options = {"groups": ["a", "a", "b", "b"], "protocol": "leave_one_group_out"}
    scores_of(images, **options)
    images[1] = np.uint8(images[1] * 1.2 - 20)  # other extremes, and another contrast
    scores_of(images, **options)

    before, after = probabilities
    assert np.array_equal(before, after)


def test_parts_that_have_no_scale_in_common_are_scored_as_unlabelled(computed):
    planes = [two_textures(seed) for seed in range(11)]
    five_channels = np.dstack(planes[:5])
    six_channels = np.dstack(planes[5:])
    scores = scores_of([five_channels, six_channels], folds=2)
    assert [caveat.kind for caveat in scores.caveats].count("unlabelled_image") == 2


def test_a_given_split_scores_the_model_of_train(computed):
    images = {"train/a": two_textures(0), "test/b": two_textures(1) // 2 + 90}
    for name, image in images.items():
        save(Path(f"images/{name}.png"), image)
        save(Path(f"labels/{name}.png"), TRUTH)
    scores = scores_of("images", "labels")
    assert computed == {"_grid": 2, "_filters": 2}

    expected = confusion_of(train("images", "labels", jobs=1), images["test/b"])
    assert np.array_equal(scores.splits[0].confusions[0], expected)


def test_a_part_that_cannot_resolve_the_other_images_keeps_its_own_scale(computed):
    dim = two_textures(0) // 8
    bright = two_textures(1)
    scores = scores_of([dim, bright], folds=2)
    [split] = [split for split in scores.splits if split.test == [1]]

    expected = confusion_of(train([dim], [TRUTH], jobs=1), bright)
    assert np.array_equal(split.confusions[0], expected)


def test_a_part_that_lacks_a_class_learns_the_others(computed):
    labels = [TRUTH + 1, TRUTH + 1]
    labels[0][:4] = 1
    images = [two_textures(0), two_textures(1)]
    scores = scores_of(images, labels, groups=["a", "b"], protocol="leave_one_group_out")
    [split] = [split for split in scores.splits if split.test == [0]]
    confusion = np.array(split.confusions[0])
    assert not confusion[:, 1].any()
    assert confusion[1:, 2:].argmax(axis=1).tolist() == [0, 1]


@pytest.fixture
def stack(monkeypatch):
    """A stack of four pages of several tiles, its scale, and a maker of caches for it."""
    monkeypatch.setattr(tiles, "TILE", 96)
    pages = [np.tile(two_textures(seed), (1, 7)) for seed in range(4)]
    for folder, values in ("images", pages), ("labels", [np.tile(TRUTH, (1, 7))] * 4):
        Path(folder).mkdir()
        tifffile.imwrite(f"{folder}/stack.tif", np.array(values), photometric="minisblack")

    options = SegmenterOptions()
    samples = labelled_samples("images", "labels", None, options, workspace())
    setup = LabelledSet.of(samples, options, workspace()).setup(samples)
    return (
        samples[0],
        setup.normalisation,
        partial(PageCache, setup.label_map, [setup.normalisation] * 2),
    )


def sums_of_features(cache, sample, scale):
    sums = []
    for page in cache.pages(sample):
        image = page.tiled(scale)
        for tile in image.tiles:
            sums.append(image.filters(tile).fine.sum())
    return sums


def test_the_memory_that_is_kept_stays_within_the_bound(stack):
    sample, scale, cache_of = stack
    expected = sums_of_features(cache_of(0), sample, scale)
    bound = 5e6  # it ends within the stack, and within a page

    tracemalloc.start()
    try:
        cache = cache_of(bound)
        passes = [sums_of_features(cache, sample, scale) for _ in range(2)]
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert passes == [expected, expected]
    assert 0.75 * bound < kept <= bound


def test_a_worker_in_another_process_is_sent_no_features(stack):
    sample, scale, cache_of = stack
    cache = cache_of(np.inf)
    expected = sums_of_features(cache, sample, scale)
    sent = pickle.dumps(cache)
    assert len(sent) < 2000
    assert sums_of_features(pickle.loads(sent), sample, scale) == expected


def test_a_budget_grants_nothing_after_its_first_refusal():
    budget = MemoryBudget(10)
    assert [budget.claim(n_bytes) for n_bytes in (4, 4, 4, 1)] == [True, True, False, False]
