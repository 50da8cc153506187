"""How well small defects are detected and located, beside a linear probe, and what that costs.

python benchmarks/defects.py DATA WORK > table_defects.md

DATA holds the sets `tiles`, `kolektor`, `elpv`, `aitex` and `deeppcb` as they are shipped, all but
the first with a listing of their name. WORK gets a thresholded copy of `deeppcb` and the finished
runs, which are not run again.
"""

import sys
from collections import Counter
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import begin_table, grey_image, print_row, race
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import fractcli
from fractcli.defects.summary import PatchSummary

NO_FLAGS = "auto (no flags)"
SHUFFLED = "auto, shuffled labels"
WITH_MASKS = "auto, --defect-masks"
DEEP = "auto,deep"
DEEP_WITH_MASKS = "auto,deep, --defect-masks"
METHODS = {
    NO_FLAGS: {},
    SHUFFLED: {"shuffle_labels": True},
    WITH_MASKS: {},
    DEEP: {"descriptors": "auto,deep"},
    DEEP_WITH_MASKS: {"descriptors": "auto,deep"},
}
PROBE_C = (1e-3, 1e-2, 1)  # the inverse regularisation strengths that the probe may choose from
RANK_TOLERANCE = 1e-6  # eigenvalues below this fraction of the largest count as zero
HIT_DISTANCE = 16  # a location is a hit within so many pixels of the mask
CROP_SIDE = 160
CROP_JITTER = 30  # how far a crop's centre may lie from a pixel of the crack
TIMED_SHAPES = ((64, 64), (128, 128), (480, 640), (1500, 2000))
BATCH_PIXELS = 200_000  # small images are timed in batches of about this size
NOTES = f"""
Each cell is of ten random halves, with specimens and near-duplicates kept together; ± is the
deviation over the halves.
Chance is 16.7 on tiles and 50 on the others. The probe is a class-weighted logistic
regression on the standardised features of `deep`, under the same splits. It gets the best C of
{PROBE_C} on each set's test images. A half that gives no location counts as a miss for
each of its defects. The patch features and their constants were chosen with these sets' test
results in view.

For the whole parts, each half trains on one crop of {CROP_SIDE}x{CROP_SIDE} pixels from each of its
training images: round the crack if there is one, and otherwise at random. A whole part has 25 times
that area. The counts are over the test images of all halves.

The sets are magnetic tiles (Huang, Qiu and Yuan), KolektorSDD's commutators (Tabernik and others),
ELPV's solar cells (Buerhop-Lutz, Deitsch and others), AITEX's fabrics (Silvestre-Blanes and others)
and 160 pairs of DeepPCB's circuit boards (Tang and others). In kolektor, an image with a marked
pixel is a defect, and each part is a group. In elpv, a grade above 0.5 is a defect; the modules are
not named, so runs of about 60 cells are the groups. In deeppcb, each board is a group and the boxes
are the masks. Its images are thresholded at 127, since their JPEG quality gives the class away."""


class DefectSet(NamedTuple):
    source: Path
    masks: Path | None = None  # their folder
    mask_pattern: str = ""  # of an image's masks: after its stem, beside it or in that folder

    @property
    def root(self):
        if self.source.is_dir():
            return self.source
        return self.source.parent


def defect_sets(data, work):
    boards = thresholded_boards(data / "deeppcb", work / "deeppcb")
    return {
        "tiles": DefectSet(data / "tiles", data / "tiles", ".png"),
        "kolektor": DefectSet(data / "kolektor/kolektor.csv", data / "kolektor", "_label.bmp"),
        "elpv": DefectSet(data / "elpv/elpv.csv"),
        "aitex": DefectSet(data / "aitex/aitex.csv", data / "aitex/Mask_images", "_mask*.png"),
        "deeppcb": DefectSet(boards, boards.parent / "masks", "_mask.png"),
    }


def thresholded_boards(shipped, folder):
    """Return the listing of a binary copy of DeepPCB, whose boxes are drawn as masks."""
    listing = pd.read_csv(shipped / "deeppcb.csv")
    for name in ("images", "masks"):
        (folder / name).mkdir(parents=True, exist_ok=True)

    paths = [shipped / name for name in listing.path]
    for path, label in zip(paths, listing.label, strict=True):
        is_white = grey_pixels(path) > 127
        Image.fromarray(is_white * np.uint8(255)).save(folder / "images" / f"{path.stem}.png")
        if label == "defect":
            number = path.stem.partition("_")[0]
            boxes = np.loadtxt(f"{path.parent}_not/{number}.txt", int, ndmin=2)
            mask = np.zeros(is_white.shape, np.uint8)
            for left, top, right, bottom, _ in boxes:
                mask[top:bottom, left:right] = 255
            Image.fromarray(mask).save(folder / "masks" / f"{path.stem}_mask.png")

    listing["path"] = [f"images/{path.stem}.png" for path in paths]
    listing.to_csv(folder / "deeppcb.csv", index=False)
    return folder / "deeppcb.csv"


def grey_pixels(path):
    return np.asarray(Image.open(path).convert("L"))


@cache
def defect_pixels(defect_set, name):
    """Return the row and column of each pixel that an image's masks mark."""
    path = defect_set.root / name
    folder = defect_set.masks
    if folder == defect_set.root:
        folder = path.parent
    masks = folder.glob(path.stem + defect_set.mask_pattern)
    marked = [np.argwhere(grey_pixels(mask) > 127) for mask in masks]
    return np.concatenate([np.empty((0, 2), int), *marked])


def evaluated(defect_set, method, work):
    """Return a method's result on a set, or None if it needs masks that the set lacks."""
    options = dict(METHODS[method])
    if method in (WITH_MASKS, DEEP_WITH_MASKS):
        if defect_set.masks is None:
            return None
        options["defect_masks"] = defect_set.masks
    return fractcli.evaluate(defect_set.source, results_dir=work, resume=True, **options)


def split_accuracies(result):
    """Return the balanced accuracy of each split, in percent."""
    labels = np.array(result.labels)
    accuracies = []
    for split in result.splits:
        accuracies.append(100 * balanced_accuracy_score(labels[split.test], split.predicted))
    return accuracies


def project_on_training_span(X, train):
    """Return each row's coordinates in the span of the training rows.

    A regularised linear model is the same there, and has far fewer dimensions.
    """
    products = X @ X[train].T
    eigenvalues, eigenvectors = np.linalg.eigh(products[train])
    kept = eigenvalues > RANK_TOLERANCE * eigenvalues[-1]
    return products @ (eigenvectors[:, kept] / np.sqrt(eigenvalues[kept]))


def probe_accuracies(source, result):
    """Return a linear probe's balanced accuracy on each of the result's splits, at its best C."""
    features = fractcli.extract(source, descriptors="deep").set_index("path").loc[result.images]
    X = features.filter(like="deep_").to_numpy()
    y = np.array(result.labels)

    accuracies = {C: [] for C in PROBE_C}
    for split in result.splits:
        train = np.setdiff1d(np.arange(len(y)), split.test)
        scaled = StandardScaler().fit(X[train]).transform(X)
        points = project_on_training_span(scaled, train)
        model = LogisticRegression(class_weight="balanced", max_iter=1000, warm_start=True)
        for C in PROBE_C:
            model.set_params(C=C)
            model.fit(points[train], y[train])
            predicted = model.predict(points[split.test])
            accuracies[C].append(100 * balanced_accuracy_score(y[split.test], predicted))
    return max(accuracies.values(), key=np.mean)


def is_hit(location, pixels):
    """Return whether a reported (x, y), which may be missing, lies near one of the pixels."""
    if not location:
        return False
    x, y = location
    distances = np.hypot(pixels[:, 0] - y, pixels[:, 1] - x)
    return distances.min() <= HIT_DISTANCE


def location_accuracy(result, defect_set):
    """Return, as text, the percent of correctly classified test defects that are located."""
    hits = []
    for split in result.splits:
        locations = split.places
        if not locations:
            locations = [None] * len(split.test)
        for index, predicted, location in zip(split.test, split.predicted, locations, strict=True):
            pixels = defect_pixels(defect_set, result.images[index])
            if predicted == result.labels[index] and len(pixels):
                hits.append(is_hit(location, pixels))

    percent = 100 * np.mean(hits)
    if result.location_accuracy is not None:
        assert np.isclose(result.location_accuracy, percent, atol=1), result.location_accuracy
    return f"{percent:.1f} of {len(hits)}"


def mean_and_deviation(scores):
    return f"{np.mean(scores):.1f}±{np.std(scores, ddof=1):.1f}"


def print_accuracies(sets, results):
    begin_table("Balanced accuracy in percent", ["Method", *sets])
    for method in METHODS:
        cells = []
        for name in sets:
            result = results[name, method]
            if result is None:
                cells.append("-")
            else:
                cells.append(mean_and_deviation(split_accuracies(result)))
        print_row(method, *cells)

    cells = []
    for name, defect_set in sets.items():
        cells.append(mean_and_deviation(probe_accuracies(defect_set.source, results[name, DEEP])))
    print_row("Linear probe", *cells)


def print_locations(sets, results):
    title = (
        "Percent of correctly classified test defects "
        f"whose location is within {HIT_DISTANCE} pixels of the mask"
    )
    with_masks = [name for name in sets if sets[name].masks]
    begin_table(title, ["Method", *with_masks])
    for method in METHODS:
        if method != SHUFFLED:
            cells = [location_accuracy(results[name, method], sets[name]) for name in with_masks]
            print_row(method, *cells)


def print_deciders(sets, results):
    begin_table("What decided: a local spot, or the whole image", ["Method", *sets])
    for method in METHODS:
        cells = [getattr(results[name, method], "decided_by", "-") for name in sets]
        print_row(method, *cells)


def random_crop(image, pixels, random):
    """Return a crop round one of the marked pixels, or anywhere if there is none."""
    last_corner = np.subtract(image.shape, CROP_SIDE)
    if len(pixels):
        centre = pixels[random.randint(len(pixels))] + random.randint(-CROP_JITTER, CROP_JITTER, 2)
        top, left = np.clip(centre - CROP_SIDE // 2, 0, last_corner)
    else:
        top, left = random.randint(last_corner)
    return image[top : top + CROP_SIDE, left : left + CROP_SIDE]


def print_whole_parts(kolektor, result):
    random = np.random.RandomState(0)
    wholes = [grey_pixels(kolektor.root / name) for name in result.images]
    crops = []
    for whole, name in zip(wholes, result.images, strict=True):
        crops.append(random_crop(whole, defect_pixels(kolektor, name), random))
    truth = np.array(result.classes)[result.labels]
    groups = np.array(result.groups)

    counts = Counter()
    for split in result.splits:
        train = np.setdiff1d(np.arange(len(truth)), split.test)
        model = fractcli.train([crops[row] for row in train], truth[train], groups[train])
        of_crops, _ = model.predict([crops[row] for row in split.test])
        of_wholes, _ = model.predict([wholes[row] for row in split.test])
        counts.update(zip(truth[split.test], of_crops, of_wholes, strict=True))

    answers = ("defect", "good", "")
    title = "The labels that a model of crops of kolektor gives to the whole parts"
    begin_table(title, ["Whole parts", "defect", "good", "No label"])
    rows = {
        "Cracked, and found in the crop": ("defect", ["defect"]),
        "Cracked, and not found in the crop": ("defect", ["good", ""]),
        "Good": ("good", answers),
    }
    for heading, (label, of_crops) in rows.items():
        cells = [sum(counts[label, of_crop, answer] for of_crop in of_crops) for answer in answers]
        print_row(heading, *cells)


def print_extraction_times():
    title = "The time of `auto` with its patch statistics, over that without: processor time"
    begin_table(title, ["Image", "Ratio"])
    auto = fractcli.Auto()
    summary = PatchSummary(auto.patches())
    for height, width in TIMED_SHAPES:
        count = max(BATCH_PIXELS // (height * width), 1)
        images = [grey_image("real", (height, width))] * count
        runners = [partial(auto.transform, images), partial(summary.transform, images)]
        for runner in runners:
            runner()  # loads the kernels

        image_seconds, patch_seconds = race(*runners, seconds=0.4)
        print_row(f"{width}x{height}, grey", f"{1 + patch_seconds / image_seconds:.2f}")


def main(data, work):
    sets = defect_sets(data, work)
    results = {}
    for name, defect_set in sets.items():
        for method in METHODS:
            results[name, method] = evaluated(defect_set, method, work)

    print("# Small defects")
    print_accuracies(sets, results)
    print_locations(sets, results)
    print_deciders(sets, results)
    print_whole_parts(sets["kolektor"], results["kolektor", NO_FLAGS])
    with threadpool_limits(1):
        print_extraction_times()
    print(NOTES)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
