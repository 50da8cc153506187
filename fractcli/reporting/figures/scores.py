"""Figures of held-out scores: ROC and calibration curves, scatter plots, and a forest plot."""

from collections.abc import Sequence
from itertools import cycle
from textwrap import fill
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve

from ...results.classification import Classification
from ...results.regression import Regression
from ...results.resampling import balanced_weights
from ...results.segmentation import SegmentationScores
from ...results.tradeoff import side_text
from ...writing.canvas import canvas, label, png
from ...writing.fonts import drawable

# The most that one figure shows: ROC curves, test images of a regression, and results.
_MAX_CURVES = 6
_MAX_DOTS = 5000
_MAX_COMPARED = 60
# The calibration curve has a point for each decile of confidence.
_CALIBRATION_BINS = 10
# Beside their colours, for colour-blind readers and for print.
_LINE_STYLES = ("-", "--", "-.")
_MARKERS = "os^Dv"


class _RocCurve(NamedTuple):
    """What one ROC curve is drawn from. The arrays have an entry for each test."""

    name: str
    is_positive: np.ndarray
    scores: np.ndarray


def roc_figure(result: Classification) -> bytes:
    """Return a PNG of the ROC curve of the positive class, or else of each class."""
    legend_title = None
    if result.is_positive is not None:
        curves = _sought_curves(result, result.is_positive)
    else:
        curves = _class_curves(result)
        if result.per_class.auc.count() > _MAX_CURVES:
            legend_title = "the weakest classes"

    with canvas(4.4, 4.2) as figure:
        axes = figure.subplots()
        axes.plot([0, 100], [0, 100], ":", color="0.6")

        lines = []
        for curve, style in zip(curves, cycle(_LINE_STYLES)):
            fpr, tpr, _ = roc_curve(curve.is_positive, curve.scores)
            lines += axes.plot(100 * fpr, 100 * tpr, linestyle=style)

        if curves and result.is_positive is not None:
            predicted = np.concatenate([split.predicted for split in result.splits])
            is_flagged = result.is_positive[predicted]
            is_case = curves[0].is_positive
            axes.plot(100 * is_flagged[~is_case].mean(), 100 * is_flagged[is_case].mean(), "ko")

        names = [curve.name for curve in curves]
        axes.legend(lines, names, loc="lower right", fontsize=8, title=legend_title)
        axes.set(xlabel="100 - specificity (%)", ylabel="sensitivity (%)", title="ROC")
        return png(figure)


def _class_curves(result: Classification) -> list[_RocCurve]:
    """Return the one-vs-rest curves of the classes with the lowest AUC."""
    curves = []
    for name, auc in result.per_class.auc.dropna().nsmallest(_MAX_CURVES).items():
        index = result.classes.index(str(name))
        legend = f"{label(str(name))} (AUC {auc:.3f})"
        curves.append(_RocCurve(legend, result.truth == index, result.score_for(index)))
    return curves


def _sought_curves(result: Classification, is_sought: np.ndarray) -> list[_RocCurve]:
    """Return the curve of the positive side, or none if a given test set lacks one side."""
    is_positive = is_sought[result.truth]
    if is_positive.all() or not is_positive.any():
        return []

    scores = result.positive_probability(is_sought)
    name = label(side_text(result.classes, is_sought))
    auc = roc_auc_score(is_positive, scores)
    return [_RocCurve(f"{name} (AUC {auc:.3f})", is_positive, scores)]


def calibration_figure(result: Classification) -> bytes:
    """Return a PNG of the reliability diagram, with bins of equal weight."""
    predictions = result.predictions
    truth = result.truth

    # The classes are weighted by the priors that the probabilities assume.
    priors = result.config.get("priors", result.implied_priors)
    if priors == "observed":
        weights = np.ones(len(truth))
    else:
        weights = balanced_weights(truth)

    quantiles = np.arange(1, _CALIBRATION_BINS) / _CALIBRATION_BINS
    edges = np.quantile(predictions.score, quantiles, weights=weights, method="inverted_cdf")
    bins = np.searchsorted(edges, predictions.score)
    # Tied scores leave bins empty, so the others are numbered afresh.
    _, bins = np.unique(bins, return_inverse=True)

    is_correct = predictions.label == predictions.predicted
    bin_weights = np.bincount(bins, weights)
    accuracy = np.bincount(bins, weights * is_correct) / bin_weights
    confidence = np.bincount(bins, weights * predictions.score) / bin_weights

    with canvas(4.4, 4.2) as figure:
        axes = figure.subplots()
        axes.plot([0, 100], [0, 100], ":", color="0.6")
        axes.plot(100 * confidence, 100 * accuracy, "o-", ms=4)
        axes.set(
            xlabel="confidence (%), in tenths of the test images",
            ylabel="accuracy (%)",
            title="Calibration",
        )
        return png(figure)


def scatter_figure(result: Regression, ringed_rows: Sequence[int]) -> bytes:
    """Return a PNG of predicted against true values, with rings round some rows' worst tests."""
    predictions = result.predictions
    limits = np.array([predictions.value.min(), predictions.value.max()])
    if len(predictions) > _MAX_DOTS:
        predictions = predictions.sample(_MAX_DOTS, random_state=0)
    ringed = result.errors.loc[list(ringed_rows)]
    half_width = result.interval_reach
    if half_width is None:
        half_width = 0

    with canvas(5, 4.6) as figure:
        axes = figure.subplots()
        axes.fill_between(limits, limits - half_width, limits + half_width, color="0.9")
        axes.plot(limits, limits, ":", color="0.5")
        axes.plot(predictions.value, predictions.predicted, "o", ms=3, alpha=0.4, mew=0)
        axes.plot(ringed.value, ringed.predicted, "o", ms=3, color="C0", mew=0)
        axes.plot(ringed.value, ringed.predicted, "o", ms=8, color="black", fillstyle="none")
        axes.set(xlabel="true value", ylabel="predicted value", title=label(result.name))
        return png(figure)


def areas_figure(result: SegmentationScores) -> bytes:
    """Return a PNG of predicted against true areas, for each foreground class and test image."""
    per_image = result.errors
    with canvas(5, 4.6) as figure:
        axes = figure.subplots()
        handles = []
        names = []
        for index, name in enumerate(result.classes):
            if index == result.background:
                continue
            dots = axes.scatter(
                per_image[f"true {name}"],
                per_image[f"found {name}"],
                color=result.colors[index],
                marker=_MARKERS[index % len(_MARKERS)],
                edgecolor="0.2",
                linewidth=0.5,
            )
            handles.append(dots)
            names.append(label(name))

        limit = max(axes.get_xlim()[1], axes.get_ylim()[1])
        axes.plot([0, limit], [0, limit], ":", color="0.5")
        axes.legend(handles, names, title="class", fontsize=8)
        axes.set(xlabel="true area (% of the image)", ylabel="predicted area (% of the image)")
        return png(figure)


def comparison_figure(results: Sequence[Classification], titles: Sequence[str]) -> bytes:
    """Return a PNG forest plot: each result's accuracy, its interval and the chance level."""
    results = results[:_MAX_COMPARED]
    names = [fill(drawable(title), 48, max_lines=2) for title in titles[: len(results)]]
    measure = "accuracy"
    if any(result.classes_differ_in_size for result in results):
        measure = "balanced accuracy"

    with canvas(8, 0.8 + 0.42 * len(results)) as figure:
        axes = figure.subplots()
        for row, result in enumerate(results):
            headline = result.headline
            interval = headline.interval
            if interval is None:
                interval = (headline.value, headline.value)
            axes.plot(interval, (row, row), color="C0")
            axes.plot(headline.value, row, "o", color="C0")
            axes.plot(result.chance, row, "|", color="0.5", ms=10)

        axes.set_yticks(range(len(results)), names, fontsize=8)
        axes.set(xlabel=f"{measure} (%)", ylim=(len(results) - 0.5, -0.5))
        axes.grid(axis="x", color="0.9")
        return png(figure)
