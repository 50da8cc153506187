"""Simulate how often the interval covers, and how often guessing or a shortcut is misjudged.

python benchmarks/claims.py [STUDIES]

It prints Markdown tables, needs no images, and takes a few minutes. Everything is seeded.
"""

import itertools
import sys
from typing import NamedTuple

import numpy as np
from harness import begin_table, print_row

import fractcli
from fractcli.classification.shortcuts import find_shortcut
from fractcli.classification.targets import Classes, Values
from fractcli.results.guessing import SIGNIFICANCE_LEVEL
from fractcli.results.result import ClassSplit

SPECIMEN_COUNTS = (6, 12, 40)
NEW_SPECIMENS = 150  # on which a fitted classifier's true accuracy is measured
N_FEATURES = 5
IMAGE_SPREAD = 0.6  # within a specimen, where the spread between specimens is 1
DISTANCES = (0, 2, 4.5)  # between the classes' means: at chance, between, and near 100%
PROTOCOLS = {"halves": fractcli.RandomHalves, "kfold": fractcli.GroupedKFold}
DESIGNS = ("one image", "unequal", "both classes")
METADATA = "format,jpeg_quality,height,width,depth,channels,pixel_size,masked"
NOTE = (
    "The studies are simulated. Two classes, one twice as common as the other, are told apart by "
    "their nearest mean. A specimen has one image, an unequal number of them, or images of both "
    "classes. Coverage is of the method's accuracy on new specimens, and better than guessing "
    "means p < 0.05."
)


class Study(NamedTuple):
    """The features, class and specimen of each image."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray


def draw_study(rng, n_specimens, design, distance):
    """Return images of two classes, one of which is twice as common as the other."""
    sizes = np.ones(n_specimens, int)
    if design != "one image":
        sizes = np.ceil(rng.lognormal(1.2, 0.8, n_specimens)).astype(int)
    if design == "both classes":
        sizes *= 3
    groups = np.repeat(range(n_specimens), sizes)

    y = (groups % 3 == 0).astype(int)
    if design == "both classes":
        y = (np.arange(len(groups)) % 3 == 0).astype(int)

    # Each class has a look of its own in each specimen.
    X = rng.normal(size=(n_specimens, 2, N_FEATURES))[groups, y]
    X += rng.normal(0, IMAGE_SPREAD, X.shape)
    X[:, 0] += distance * y
    return Study(X, y, groups)


def nearest_mean(X_train, y_train, X):
    """Return the class whose training mean is nearest to each row of X."""
    first, second = [X_train[y_train == label].mean(axis=0) for label in (0, 1)]
    return ((X - (first + second) / 2) @ (second - first) > 0).astype(int)


def evaluated(study, protocol, new):
    """Return a study's result, and its plain and balanced accuracy on new specimens."""
    splits = []
    accuracies = []
    for train, test in protocol.split(*study):
        predicted = nearest_mean(study.X[train], study.y[train], study.X[test])
        splits.append(ClassSplit.model_construct(test=test, predicted=predicted))

        is_correct = nearest_mean(study.X[train], study.y[train], new.X) == new.y
        sensitivities = np.bincount(new.y, is_correct) / np.bincount(new.y)
        accuracies.append([is_correct.mean(), sensitivities.mean()])

    result = fractcli.Classification.model_construct(
        groups=study.groups.tolist(), labels=study.y.tolist(), splits=splits
    )
    return result, 100 * np.mean(accuracies, axis=0)


class Outcome(NamedTuple):
    """Of many studies of one kind, in percent."""

    accuracy: float  # the method's true balanced accuracy
    coverage: np.ndarray  # of that by the intervals: plain, balanced
    significant: float


def simulate(n_studies, n_specimens, design, distance, protocol):
    """Return how the intervals and the test do in studies of one kind."""
    rng = np.random.default_rng(0)
    intervals = []
    accuracies = []
    p_values = []
    for seed in range(n_studies):
        study = draw_study(rng, n_specimens, design, distance)
        new = draw_study(rng, NEW_SPECIMENS, design, distance)
        result, accuracy = evaluated(study, PROTOCOLS[protocol](seed=seed), new)
        intervals.append([result.accuracy_interval, result.balanced_accuracy_interval])
        accuracies.append(accuracy)
        p_values.append(result.p_value)

    true_accuracy = np.mean(accuracies, axis=0)
    low, high = np.moveaxis(intervals, 2, 0)
    is_covered = (low <= true_accuracy) & (true_accuracy <= high)
    is_significant = np.array(p_values) < SIGNIFICANCE_LEVEL
    return Outcome(true_accuracy[1], 100 * is_covered.mean(axis=0), 100 * is_significant.mean())


def names_a_shortcut(rng, n_specimens):
    """Return whether a shortcut is named where metadata varies by specimen, and means nothing."""
    groups = np.repeat(range(n_specimens), rng.choice([1, 5]))
    n_values = rng.choice([2, 4, 50], 8)
    varies = rng.random(8) < 0.5
    fields = varies * rng.integers(0, n_values, (n_specimens, 8))
    metadata = np.rec.fromarrays(fields[groups].T, names=METADATA)

    n_classes = rng.choice([2, 3])
    targets = Classes(list("abc")[:n_classes], groups % n_classes)
    if rng.random() < 0.25:
        targets = Values(rng.random(n_specimens)[groups])

    protocol = fractcli.RandomHalves(seed=int(rng.integers(2**31)))
    splits = list(protocol.split(metadata, targets.strata, groups))
    return bool(find_shortcut(metadata, targets, splits, groups, skill=0).fact)


def main(n_studies):
    header = ["Protocol", "Specimens", "Design", "True balanced accuracy"]
    header += ["Coverage, accuracy", "Coverage, balanced", "Better than guessing"]
    begin_table(f"The interval and the test against guessing, in % of {n_studies} studies", header)
    kinds = itertools.product(PROTOCOLS, SPECIMEN_COUNTS, DESIGNS, DISTANCES)
    for protocol, n_specimens, design, distance in kinds:
        outcome = simulate(n_studies, n_specimens, design, distance, protocol)
        figures = [outcome.accuracy, *outcome.coverage, outcome.significant]
        print_row(protocol, n_specimens, design, *(f"{each:.1f}" for each in figures))
    print(f"\n{NOTE}")

    begin_table(f"False shortcuts, in % of {n_studies} studies", ["Specimens", "Named"])
    for n_specimens in SPECIMEN_COUNTS:
        rng = np.random.default_rng(0)
        named = [names_a_shortcut(rng, n_specimens) for _ in range(n_studies)]
        print_row(n_specimens, f"{100 * np.mean(named):.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
