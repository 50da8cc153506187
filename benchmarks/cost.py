"""What each method of Table 4 costs, beside its accuracy.

python benchmarks/cost.py DATA_DIR TABLE4_CSV OUT_DIR

It writes table4_cost.md and table4_cost.png. Times vary between runs and machines, so they stay
out of Table 4 itself.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from harness import least_seconds, machine
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from fractcli.classification.source import load
from fractcli.core.errors import MissingDataError
from fractcli.descriptors.base import describe_all, feature_matrix
from fractcli.writing.tables import Table, markdown

TIMED_IMAGES = {"KTH-TIPS2b": 12, "UIUC": 4}
NOTES = [
    "Processor time on one core, from a decoded image to its features; the best of two runs. "
    "Images are 200x200 in KTH-TIPS2b and 640x480 in UIUC. "
    "Learning and classifying are not counted.",
    "¹ Trained on three samples.",
    machine(),
]


class Cost(NamedTuple):
    """One method on one data set."""

    method: str
    dataset: str
    accuracy: float
    milliseconds: float
    comparable: bool  # whether it follows the paper's protocol


def milliseconds_per_image(pipeline, images):
    """Return the processor time of the pipeline's feature extraction."""
    descriptors = [descriptor.fit(images) for descriptor in pipeline.descriptors]
    widths = [len(descriptor.names()) for descriptor in descriptors]

    def extract():
        by_image = [describe_all(descriptors, image) for image in images]
        by_descriptor = zip(*by_image, strict=True)
        for descriptor, rows, width in zip(descriptors, by_descriptor, widths, strict=True):
            feature_matrix(descriptor, rows, width)

    return 1000 * least_seconds(extract, repeats=2) / len(images)


def measure_costs(data_dir, results):
    """Return a `Cost` for each of Table 4's results whose data set is at hand."""
    experiments = load("table4").experiments
    costs = []
    for dataset, count in TIMED_IMAGES.items():
        try:
            samples = experiments["Proposed", dataset].images(data_dir).samples
        except MissingDataError:
            continue
        step = len(samples) // count
        images = [sample.picture().as_array() for sample in samples[::step][:count]]

        for result in results[results["set"] == dataset].itertuples():
            experiment = experiments[result.method, dataset]
            milliseconds = milliseconds_per_image(experiment.pipeline, images)
            comparable = experiment.has_protocol("paper")
            costs.append(
                Cost(result.method, dataset, result.measured_mean, milliseconds, comparable)
            )
    return costs


def cost_table(methods, costs):
    """Return the table: a row for each method, and two columns for each data set."""
    cells = {}
    for cost in costs:
        accuracy = f"{cost.accuracy:.2f}"
        if not cost.comparable:
            accuracy += "¹"
        cells[cost.method, cost.dataset] = [accuracy, f"{cost.milliseconds:.1f}"]

    header = ["Method"]
    for dataset in TIMED_IMAGES:
        header += [f"{dataset}, %", "ms"]

    rows = []
    for method in methods:
        row = [method]
        for dataset in TIMED_IMAGES:
            row += cells.get((method, dataset), ["-", "-"])
        rows.append(row)
    return Table("", "Table 4: the cost of each method", header, [rows], records=[], notes=NOTES)


def plot_costs(costs, path):
    """Save a plot of accuracy against time for each data set."""
    figure = Figure((13, 7), dpi=110, layout="constrained")
    by_dataset = pd.DataFrame(costs).groupby("dataset")
    line_style = {"arrowstyle": "-", "alpha": 0.5, "linewidth": 0.7, "relpos": (0, 0.5)}

    for axes, (dataset, rows) in zip(figure.subplots(1, 2), by_dataset, strict=False):
        ranked = rows[rows.comparable].sort_values("accuracy")
        for rank, cost in enumerate(ranked.itertuples()):
            color = f"C{rank}"
            axes.semilogx(cost.milliseconds, cost.accuracy, "o", color=color)
            # The names stand beside the plot in order of accuracy, each with a line to its dot.
            axes.annotate(
                cost.method,
                xy=(cost.milliseconds, cost.accuracy),
                xytext=(1.04, (rank + 0.5) / len(ranked)),
                textcoords="axes fraction",
                arrowprops=line_style | {"color": color},
                fontsize=8,
                va="center",
                color=color,
            )
        axes.set(title=dataset, xlabel="milliseconds an image", ylabel="accuracy (%)")

    figure.supxlabel(
        "Methods that were trained on three samples of KTH-TIPS2b are left out of its plot.",
        fontsize=9,
    )
    figure.savefig(path, metadata={"Software": None})


def main(data_dir, table4_file, out):
    results = pd.read_csv(table4_file).query("status == 'measured'")
    with threadpool_limits(1):
        costs = measure_costs(data_dir, results)
    if not costs:
        raise SystemExit(f"no cost is measured: Table 4 or {data_dir} lacks KTH-TIPS2b and UIUC")

    table = cost_table(results.method.unique(), costs)
    text = markdown([table]) + "\n![Accuracy against cost](table4_cost.png)\n"
    (out / "table4_cost.md").write_text(text, "utf-8")
    plot_costs(costs, out / "table4_cost.png")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
