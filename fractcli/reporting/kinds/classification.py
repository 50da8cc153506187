"""The tables, figures and sentences of a classification."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...classification.gallery import Answer
from ...results.classification import Classification
from ...results.operating_point import threshold_sentences
from ...writing.tables import Illustration, Table, accuracy_text
from ..differences import short_titles
from ..error_kinds import error_list, error_panels, kind_table
from ..published_match import published_match
from ..section import Section
from ..stacked import Column, stacked_table
from ..thresholds import threshold_table
from ..uncertainty import accuracy_sentences
from ..words import count_range, counted, listed, number, span
from .base import KeyFigure, Remark, illustration_of
from .whole_images import Score, WholeImageKind

if TYPE_CHECKING:
    import pandas as pd

# A larger confusion matrix is drawn as a figure.
_MAX_CLASSES_IN_GRID = 12
_MAX_CLASSES_NAMED = 30  # with more, the paragraph gives no size or score for each class


class ClassificationKind(WholeImageKind[Classification]):
    """How a `Classification` is reported."""

    result_type = Classification
    headline_name = "accuracy"
    headline_title = "Accuracy (%), mean±deviation over splits"
    csv_keys = (
        "name",
        "accuracy_mean",
        "accuracy_std",
        "balanced_accuracy",
        "chance",
        "majority",
        "n_images",
        "n_classes",
        "protocol",
        "subset",
        "n_groups",
        "auc",
        "group_accuracy",
        "accuracy_as_given",
    )
    has_classes = True

    # Tables

    def score_cells(self, results: Sequence[Classification]) -> list[dict[str, str]]:
        balanced = any(result.classes_differ_in_size for result in results)
        return [_accuracy_cells(result, balanced) for result in results]

    def csv_record(self, result: Classification, method: str) -> dict[str, Any]:
        summary = result.summary()
        record = {key: summary[key] for key in self.csv_keys}
        record |= _interval_columns(summary, "accuracy")
        record["method"] = method
        record |= _interval_columns(summary, "balanced_accuracy")
        record |= _published_columns(result)
        return record

    def score(self, result: Classification) -> Score:
        headline = result.headline
        std = None
        if result.n_splits > 1:
            std = headline.std
        return Score(f"{headline.measure} (%)", headline.value, std)

    def sweep_cells(self, result: Classification, measure: str) -> dict[str, str]:
        score = self.score(result)
        return {
            measure.capitalize(): accuracy_text(score.value, score.std),
            "95% interval": span(result.headline.interval),
        }

    def sweep_record(self, result: Classification) -> dict[str, Any]:
        record = {
            "accuracy_mean": result.accuracy_mean,
            "accuracy_std": result.accuracy_std,
            "balanced_accuracy": result.balanced_accuracy,
        }
        # The headline figure is the one that is printed and plotted.
        headline = result.headline
        low, high = headline.interval or (None, None)
        return record | {
            "measured_mean": headline.value,
            "measured_std": headline.std,
            "measured_low": low,
            "measured_high": high,
        }

    def class_tables(self, results: Sequence[Classification], max_rows: int | None) -> list[Table]:
        return [_class_table(results, max_rows)]

    def errors(self, result: Classification) -> "pd.DataFrame":
        return result.errors_by_kind.drop(columns="row")

    def error_table(
        self, results: Sequence[Classification], errors: Sequence["pd.DataFrame"]
    ) -> Table:
        columns = [
            Column("path", "File"),
            Column("label", "Label"),
            Column("predicted", "Predicted as"),
            Column("missed", "Times"),
            Column("tested", "Of tests"),
        ]
        return stacked_table(
            "misclassified", "misclassified files", results, errors, columns, text_columns=3
        )

    # The page

    def error_list(self, result: Classification) -> Table:
        return error_list(result)

    def key_figures(self, result: Classification) -> list[KeyFigure]:
        headline = result.headline
        caption = headline.measure
        if headline.interval:
            caption += f", 95% interval {span(headline.interval)}"

        figures = [KeyFigure(f"{headline.value:.1f}%", caption)]
        match = published_match(result)
        if match and match.difference is not None:
            caption = f"published; the difference is {match.difference:+.1f}"
            figures.append(KeyFigure(match.accuracy, caption))
        figures.append(KeyFigure(f"{result.chance:.1f}%", "by guessing"))
        if result.auc is not None:
            figures.append(KeyFigure(f"{result.auc:.2f}", "AUC: 0.5 is guessing, 1 is perfect"))
        return figures

    def remarks(self, result: Classification) -> list[Remark]:
        remarks = []
        if result.classes_differ_in_size:
            finding = (
                f"Of all test images {result.accuracy_mean:.1f}% were correct; always naming the "
                f"largest class gets {result.majority:.1f}%."
            )
            remarks.append(
                Remark(finding, "The classes differ in size, so quote balanced accuracy.")
            )

        if result.leaking:
            finding = f"As given, and leaking, the split scores {result.accuracy_as_given:.1f}."
            remarks.append(Remark(finding, "Do not quote that."))

        by_specimen = _remark_on_specimens(result)
        if by_specimen:
            remarks.append(by_specimen)
        return remarks

    def published_sentences(self, result: Classification, cited: set[str]) -> list[str]:
        match = published_match(result)
        if match is None:
            return []
        cited.add(match.reference)
        return [match.sentence]

    def illustrations(self, result: Classification) -> list[Illustration]:
        from ..figures.results import confusion_figure
        from ..figures.scores import calibration_figure, roc_figure

        caption = "The confusion matrix, over all splits."
        png = confusion_figure(result, result.name)
        figures = [illustration_of(result, "confusion", caption, png)]

        if result.has_scores:
            caption = "The ROC curve of each class against the others, over all splits."
            if result.is_positive is not None:
                caption = (
                    "The ROC curve of the positive class, over all splits. "
                    "The dot is where the reported predictions lie."
                )
            figures.append(illustration_of(result, "roc", caption, roc_figure(result)))

        if all(split.calibrated for split in result.splits):
            caption = (
                "Whether confidence can be trusted: "
                "on the diagonal, 80% sure is right 80% of the time."
            )
            png = calibration_figure(result)
            figures.append(illustration_of(result, "calibration", caption, png))
        return figures

    def joint_illustrations(self, results: Sequence[Classification]) -> list[Illustration]:
        from ..figures.scores import comparison_figure

        if len(results) < 2:
            return []
        caption = "Each result with its 95% interval. The grey tick is what guessing gets."
        png = comparison_figure(results, short_titles(results))
        return [Illustration("results", caption, png)]

    def evidence(self, result: Classification, illustrations: list[Illustration]) -> Section:
        section = super().evidence(result, illustrations)
        section["classes"] = _class_table([result])
        section["thresholds"] = threshold_table(result)
        section["error_kinds"] = kind_table(result)
        section["error_panels"] = error_panels(result)
        if len(result.classes) <= _MAX_CLASSES_IN_GRID:
            # The grid replaces the first figure, which is the same confusion matrix.
            section["confusion_matrix"] = result.confusion
            section["illustrations"] = illustrations[1:]
        return section

    def target_text(self, result: Classification, row: int) -> str:
        return result.classes[result.labels[row]]

    def correct_answer(self, result: Classification, row: int) -> Answer:
        return Answer(row, result.labels[row])

    def compared_classes(self, result: Classification) -> Sequence[str]:
        return result.classes

    def importance_text(self, result: Classification, importance: float) -> str:
        return f"{importance:z.1f}"

    # The methods paragraph

    def what_was_evaluated(self, result: Classification) -> str:
        images = counted(len(result.images), "image")
        n_classes = len(result.classes)
        class_sizes = Counter(result.labels)
        if n_classes > _MAX_CLASSES_NAMED:
            sizes = count_range(list(class_sizes.values()))
            return f"{images} in {n_classes:,} classes of {sizes} images"
        classes = [
            f"'{name}' ({class_sizes[label]:,})" for label, name in enumerate(result.classes)
        ]
        return f"{images} in {n_classes} classes: {listed(classes)}"

    def score_sentences(self, result: Classification, cited: set[str]) -> list[str]:
        headline = result.headline
        measure = headline.measure.capitalize()
        if result.classes_differ_in_size:
            measure += ", the mean of the classes' sensitivities,"
        sentences = [f"{measure} was {headline.value:.1f}%, where chance is {result.chance:.1f}%."]

        sentences += accuracy_sentences(result, cited)

        per_class = result.per_class.dropna(subset="specificity")
        if 0 < len(per_class) <= _MAX_CLASSES_NAMED:
            scores = [
                f"{row.sensitivity:.1f}% and {row.specificity:.1f}% for '{row.Index}'"
                for row in per_class.itertuples()
            ]
            sentences.append(f"Sensitivity and specificity were {', '.join(scores)}.")

        if result.auc is not None:
            sentences.append(
                f"The mean area under the one-versus-rest ROC curves was {result.auc:.3f}."
            )

        by_specimen = _remark_on_specimens(result)
        if by_specimen and by_specimen.finding:
            weights = "equal weights"
            if result.classes_differ_in_size:
                weights = "an equal share for every class"
            rule = "its images' mean scores"
            if result.normal_class is not None:
                rule = "the image that was likeliest to have a defect"
            sentences.append(
                f"Each specimen was also classified by {rule}, and the interval of "
                f"those decisions is found in the same way, with {weights}."
            )
        return sentences + threshold_sentences(result)

    def tuning_criterion(self, result: Classification) -> str:
        return f"the highest mean {result.headline.measure}"

    def control_score_text(self, score: float) -> str:
        return f"{score:.1f}% balanced accuracy"

    # Comparisons

    def targets(self, result: Classification) -> Sequence[float]:
        return result.labels

    def difference_unit(self, result: Classification) -> str:
        return f"points of {result.headline.measure}"


def _accuracy_cells(result: Classification, balanced: bool) -> dict[str, str]:
    """Return the scores as text, by column. If `balanced`, balanced accuracy comes first."""
    headline = result.headline
    std = None
    if len(result.splits) > 1:
        std = headline.std
    score = accuracy_text(headline.value, std)

    if balanced:
        cells = {
            "Balanced": score,
            "95% interval": span(headline.interval),
            "Accuracy": f"{result.accuracy_mean:.1f}",
        }
    else:
        cells = {
            "Accuracy": score,
            "95% interval": span(headline.interval),
            "Balanced": f"{result.balanced_accuracy:.1f}",
        }
    cells["AUC"] = number(result.auc, ".3f")
    cells["Chance"] = f"{result.chance:.1f}"
    return cells


def _interval_columns(summary: dict[str, Any], measure: str) -> dict[str, float | None]:
    interval = summary[f"{measure}_interval"]
    if not interval:
        interval = (None, None)
    low, high = interval
    return {f"{measure}_low": low, f"{measure}_high": high}


def _published_columns(result: Classification) -> dict[str, float | None]:
    match = published_match(result)
    if match is None:
        return dict.fromkeys(["published_mean", "published_std", "difference"])
    return {
        "published_mean": match.published.accuracy,
        "published_std": match.published.std,
        "difference": match.difference,
    }


def _class_table(results: Sequence[Classification], max_rows: int | None = None) -> Table:
    """Return the scores of each result's classes, or only of its `max_rows` weakest."""
    title = "classes"
    frames = [result.per_class.reset_index() for result in results]
    if max_rows:
        frames = [frame.nsmallest(max_rows, "sensitivity") for frame in frames]
        if any(len(result.classes) > max_rows for result in results):
            title = "the weakest classes"

    columns = [
        Column("label", "Class"),
        Column("images", "Images"),
        Column("sensitivity", "Sensitivity", ".1f"),
        Column("specificity", "Specificity", ".1f"),
        Column("auc", "AUC", ".3f"),
    ]
    table = stacked_table("recall", title, results, frames, columns)
    table.notes.append(
        "Sensitivity is the percent of a class that was predicted as it. "
        "Specificity is 100 minus its false positive rate."
    )
    return table


def _remark_on_specimens(result: Classification) -> Remark | None:
    """Return the accuracy of one decision for each specimen, where some have several images."""
    image_counts = Counter(name for name in result.specimens if name)
    most_images = max(image_counts.values(), default=0)
    if most_images < 2 or not result.has_scores or result.ignores_groups:
        return None
    if result.group_accuracy is None:
        return Remark("", "Each specimen has several labels, so quote the figure by image.")

    if result.classes_differ_in_size:
        interval = span(result.group_balanced_accuracy_interval)
        score = f"{result.group_balanced_accuracy:.1f} ({interval}), balanced"
    else:
        interval = span(result.group_accuracy_interval)
        score = f"{result.group_accuracy:.1f} ({interval})"
    finding = f"One decision for each specimen scores {score}."

    left_out = _left_out_by_specimen(result, image_counts)
    if not left_out:
        return Remark(finding, "Quote that figure, unless your study judges single images.")
    finding += f" It leaves out {', and '.join(left_out)}."
    return Remark(finding, "Quote the figure by image.")


def _left_out_by_specimen(result: Classification, image_counts: Counter[str]) -> list[str]:
    """Return a phrase for each kind of image that the accuracy by specimen cannot score."""
    phrases = []
    pairs = set(zip(result.specimens, result.labels, strict=True))
    label_counts = Counter(name for name, _ in pairs)
    mixed = [name for name in image_counts if label_counts[name] > 1]
    if mixed:
        n_images = sum(image_counts[name] for name in mixed)
        images = counted(n_images, "image")
        phrases.append(
            f"{len(mixed)} of {len(image_counts)} specimens ({images}), which have several labels"
        )

    n_unnamed = result.specimens.count("")
    if n_unnamed:
        phrases.append(f"{counted(n_unnamed, 'image')} of no named specimen")
    return phrases
