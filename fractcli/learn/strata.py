"""Stratification: spreading classes, or ranges of values, evenly over folds, in whole groups."""

from collections import Counter

import numpy as np

_MAX_VALUE_STRATA = 5
_MIN_VALUES_PER_STRATUM = 8  # distinct ones


def strata_of(targets: np.ndarray) -> np.ndarray:
    """Return each row's stratum, from 0: its class, or its quantile bin if targets are values."""
    _, labels, counts = np.unique(targets, return_inverse=True, return_counts=True)
    if targets.dtype.kind not in "iuf":
        return labels

    # Whole numbers may be either. They are values if most occur once, as no class that can be split
    # does.
    has_fractions = (targets % 1).any()
    if has_fractions or np.median(counts) == 1:
        return value_strata(targets)
    return labels


def value_strata(values: np.ndarray) -> np.ndarray:
    """Return quantile bins of regression targets, which splits spread evenly as they do classes.

    Parameters
    ----------
    values : (rows,) array

    Returns
    -------
    (rows,) array of int
        Up to five bins, from 0, with about as many distinct values in each.
    """
    _, ranks = np.unique(values, return_inverse=True)
    n_distinct = ranks.max() + 1
    n_strata = np.clip(n_distinct // _MIN_VALUES_PER_STRATUM, 1, _MAX_VALUE_STRATA)
    return ranks * n_strata // n_distinct


def round_robin_order(labels: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Return the rows in a random round-robin order over the classes.

    Parameters
    ----------
    labels : (rows,) array
    random : RandomState

    Returns
    -------
    (rows,) array of int
        A permutation, of which any first few rows are balanced over the classes.
    """
    rows = random.permutation(len(labels))
    rows = rows[np.argsort(labels[rows], kind="stable")]

    sorted_labels = labels[rows]
    class_starts = np.searchsorted(sorted_labels, sorted_labels)
    rank_in_class = np.arange(len(rows)) - class_starts
    tie_breaks = random.rand(len(rows))
    return rows[np.argsort(rank_in_class + tie_breaks)]


def balanced_sample(labels: np.ndarray, count: int) -> np.ndarray:
    """Return a class-balanced sample of the rows, from a fixed seed.

    Parameters
    ----------
    labels : (rows,) array
    count : int
        The most rows to return.

    Returns
    -------
    array of int
        The rows. A small class is kept whole.
    """
    return round_robin_order(labels, np.random.RandomState(0))[:count]


def assign_folds(
    labels: np.ndarray, groups: np.ndarray, n_folds: int, random: np.random.RandomState
) -> np.ndarray:
    """Return each row's fold, by greedy stratified assignment of whole groups.

    In random order, each group goes to the fold that lacks its classes most. The rule is our own,
    and closest to scikit-learn's `StratifiedGroupKFold`. Labels and groups count from 0.
    """
    class_sizes = np.bincount(labels).tolist()
    group_counts = _class_counts_by_group(labels, groups)

    fold_counts = [[0] * len(class_sizes) for _ in range(n_folds)]
    fold_sizes = [0] * n_folds
    fold_of_group = np.empty(len(group_counts), int)
    for group in random.permutation(len(group_counts)).tolist():
        counts = group_counts[group]

        # For each class: the fraction of it that the fold has, times the fraction that would join.
        terms_by_class = []
        for label, count in counts:
            squared_size = class_sizes[label] ** 2
            terms = [in_fold[label] * count / squared_size for in_fold in fold_counts]
            terms_by_class.append(terms)
        # Most groups hold one class, and skipping the sum for them saves time.
        overlaps = terms_by_class[0]
        if len(counts) > 1:
            overlaps = [sum(terms) for terms in zip(*terms_by_class, strict=True)]

        # With two folds a tie goes to the first, the training half; with more, to the smallest.
        tie_breaks = fold_sizes
        if n_folds <= 2:
            tie_breaks = [0, 0]
        _, _, fold = min(zip(overlaps, tie_breaks, range(n_folds), strict=True))

        fold_of_group[group] = fold
        for label, count in counts:
            fold_counts[fold][label] += count
            fold_sizes[fold] += count
    return fold_of_group[groups]


def keep_classes_in_training(
    is_test: np.ndarray, labels: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Return the test mask, less one group of each class that training would otherwise lack."""
    class_sizes = np.bincount(labels)
    training_sizes = np.bincount(labels[~is_test], minlength=len(class_sizes))
    for label in np.flatnonzero((class_sizes > 0) & (training_sizes == 0)):
        in_class = labels == label
        if is_test[in_class].all():  # unless a group that was moved already holds this class too
            first_group = groups[in_class][0]
            is_test = is_test & (groups != first_group)
    return is_test


def _class_counts_by_group(labels: np.ndarray, groups: np.ndarray) -> list[list[tuple[int, int]]]:
    """Return, for each group, a (class, number of rows) pair for each class in it."""
    pair_counts = Counter(zip(groups.tolist(), labels.tolist(), strict=True))
    group_counts: list[list[tuple[int, int]]] = [[] for _ in range(groups.max() + 1)]
    for (group, label), count in pair_counts.items():
        group_counts[group].append((label, count))
    return group_counts
