"""Time fractcli beside its baselines in tuned library code, both in one run.

python benchmarks/run.py [--avx2] [PART...]

The parts are measures, descriptors, kernels, classifiers, commands, memory, compiling and large.
With none named, all but `large` are run. `--avx2` holds both sides to AVX2.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from timeit import timeit
from typing import NamedTuple

import numpy as np
import plain
import plain_kernels
import plain_models
from harness import (
    SHAPES,
    arguments,
    begin_table,
    each_of,
    grey_image,
    machine,
    print_row,
    race,
    run_command,
    run_uncached,
    speed_up,
    vector_instructions,
    write_set,
)
from PIL import Image
from plain_measures import opencv_dilation_areas
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from fractcli import FractalLBP, SurfaceLacunarity
from fractcli.descriptors import DESCRIPTORS
from fractcli.kernels import cells
from fractcli.kernels.histograms import displaced, joint_histogram
from fractcli.kernels.luma import luma
from fractcli.kernels.orientations import pooled_gradients
from fractcli.learn.classifiers import CLASSIFIERS

MEASURES = ["bc", "bm", "l", "mf"]
# The size and the kind of each timed image.
CASES = [("128x128", "real"), ("128x128", "noise"), ("640x480", "real"), ("640x480", "noise")]
BATCH_SIZES = {"128x128": 16, "640x480": 4, "4000x3000": 1}
KERNEL_CALLS = 8  # in one timed turn
PROBLEM_SIZES = [(100, 268, 5), (1000, 536, 25)]  # the classifiers' rows, features and classes
IMAGE_COUNTS = {"128x128": 400, "640x480": 600}  # that the commands are given
MANY_IMAGES = 5000  # in the table of memory
PLAIN_SCRIPT = [sys.executable, Path(__file__).with_name("plain_commands.py")]

# How closely a baseline must agree with fractcli. The baselines interpolate in single precision,
# which moves a few LBP codes in a million.
MAX_FEATURE_ERROR = 2e-2
MAX_MEDIAN_FEATURE_ERROR = 1e-5
MIN_KERNEL_AGREEMENT = 0.9999  # the fraction of values
MIN_CLASSIFIER_AGREEMENT = 0.95  # the fraction of predictions


class KernelTask(NamedTuple):
    """A kernel, its baseline, and the arguments of both."""

    kernel: Callable
    baseline: Callable
    inputs: list


def race_descriptor(descriptor, baselines, size, kind, seconds):
    """Return the seconds an image, for fractcli and then for each baseline.

    The benchmark stops if a baseline gives other features.
    """
    image = grey_image(kind, SHAPES[size])
    features = descriptor.transform([image])[0]
    for baseline in baselines:
        errors = np.abs(baseline(image) - features) / (1 + np.abs(features))
        agrees = errors.max() < MAX_FEATURE_ERROR and np.median(errors) < MAX_MEDIAN_FEATURE_ERROR
        if not agrees:
            raise SystemExit(
                f"a baseline of {descriptor} gives other features, by {errors.max():.1g}"
            )

    # Images go in a batch, as they do in use, and no two are alike.
    batch = [np.roll(image, 7 * index, axis=(0, 1)) for index in range(BATCH_SIZES[size])]
    runners = [partial(descriptor.transform, batch)]
    for baseline in baselines:
        runners.append(partial(each_of, baseline, batch))
    return race(*runners, seconds=seconds) / len(batch)


def time_measures(cases=CASES):
    with_packed_bits = partial(plain.fractal_lbp, measures=MEASURES, pairs=plain.PLS_PAIRS)
    with_opencv = partial(with_packed_bits, dilation_areas=opencv_dilation_areas)
    begin_table(
        "The four measures on the five PLS pairs, one core",
        ["Image", "fractcli, ms", "OpenCV baseline, ms", "Ratio", "Packed baseline, ms", "Ratio"],
    )
    for size, kind in cases:
        descriptor = FractalLBP(MEASURES, plain.PLS_PAIRS)
        times = race_descriptor(descriptor, [with_opencv, with_packed_bits], size, kind, seconds=5)
        ours, opencv, packed = 1000 * times
        print_row(
            f"{size} {kind}",
            f"{ours:.1f}",
            f"{opencv:.0f}",
            speed_up(ours, opencv),
            f"{packed:.0f}",
            speed_up(ours, packed),
        )


def time_descriptors(cases=CASES, without=()):
    last_size, _ = cases[-1]
    case_names = [f"{size} {kind}" for size, kind in cases]
    begin_table(
        "Descriptors from Python, one core", ["Descriptor", f"ms at {last_size}", *case_names]
    )
    descriptors = DESCRIPTORS | {"lacunarity_gliding": SurfaceLacunarity("gliding")}
    for name, baseline in plain.DESCRIPTORS.items():
        if name in without:
            continue
        ratios = []
        for size, kind in cases:
            ours, theirs = race_descriptor(descriptors[name], [baseline], size, kind, seconds=0.4)
            ratios.append(speed_up(ours, theirs))
        print_row(name, f"{1000 * ours:.1f}", *ratios)  # the time is that of the last case


def cell_histograms(codes, side, count):
    """Return the output of `cells.count_codes`, which fills an array in place."""
    height, width = codes.shape
    grid = np.zeros((height // side, width // side, count), np.float32)
    log2_side = side.bit_length() - 1
    cells.count_codes(codes, log2_side, grid, 0)
    return grid


def kernel_tasks(shape):
    """Return each `KernelTask` by name, with arguments such as SIFT and segmentation give."""
    grey = grey_image("real", shape)
    colour = np.dstack([grey_image("real", shape, seed) for seed in range(3)])
    neighbours = displaced(grey >> 3, 1, 1)
    padded_16_bit = np.pad(grey, 2, "reflect") * np.uint16(257)

    down, right = np.gradient(np.float32(grey))
    magnitudes = np.hypot(down, right)
    orientations = np.arctan2(down, right) * np.float32(4 / np.pi) + 8

    grid_shape = (shape[0] // 4, shape[1] // 4, 127)  # OpenCV stops at 128 channels
    grid = np.random.default_rng(0).random(grid_shape, np.float32)
    scores = grid[..., :5].copy()

    return {
        "grey from colour": KernelTask(luma, plain_kernels.luma, [colour]),
        "joint histogram": KernelTask(
            joint_histogram, plain_kernels.joint_histogram, [neighbours, (32, 32)]
        ),
        "SIFT cells": KernelTask(
            pooled_gradients, plain_kernels.pooled_gradients, [magnitudes, orientations, 4]
        ),
        "codes in cells": KernelTask(
            cell_histograms, plain_kernels.cell_histograms, [grey % 10, 4, 10]
        ),
        "edges in cells": KernelTask(
            cells.edge_strengths, plain_kernels.edge_strengths, [padded_16_bit, 2, 4]
        ),
        "smoothing cells": KernelTask(
            cells.gaussian_sums, plain_kernels.gaussian_sums, [grid, 1.5]
        ),
        "best classes": KernelTask(cells.best_classes, plain_kernels.best_classes, [scores, 4]),
    }


def race_kernel(name, task):
    """Return the seconds a call, for the kernel and for its baseline, which must agree."""
    kernel = partial(task.kernel, *task.inputs)
    baseline = partial(task.baseline, *task.inputs)
    agreement = np.isclose(kernel(), baseline(), rtol=1e-4, atol=1e-3).mean()
    if agreement < MIN_KERNEL_AGREEMENT:
        raise SystemExit(f"the baseline of {name} gives other values")

    runners = [partial(timeit, call, number=KERNEL_CALLS) for call in (kernel, baseline)]
    return race(*runners, seconds=0.5) / KERNEL_CALLS


def time_kernels(sizes=("128x128", "640x480")):
    begin_table("Other kernels, one core", ["Kernel", f"ms at {sizes[-1]}", *sizes])
    tasks_by_size = [kernel_tasks(SHAPES[size]) for size in sizes]
    for name in tasks_by_size[0]:
        ratios = []
        for tasks in tasks_by_size:
            ours, theirs = race_kernel(name, tasks[name])
            ratios.append(speed_up(ours, theirs))
        print_row(name, f"{1000 * ours:.2f}", *ratios)  # the time is that of the last size


def time_large_images():
    cases = [("4000x3000", "real")]
    time_measures(cases)
    time_descriptors(cases, without=["diffusion"])  # which cuts such an image into tiles
    time_kernels(["4000x3000"])


def gaussian_classes(rows, features, classes):
    """Return training rows, their classes, and as many rows to predict."""
    rng = np.random.default_rng(0)
    y = np.arange(2 * rows) % classes
    means = rng.normal(size=(classes, features)) * 0.5
    X = means[y] + rng.normal(size=(2 * rows, features))
    return X[:rows], y[:rows], X[rows:]


def fit_and_predict(classifier, X, y, queries):
    return clone(classifier).fit(X, y).predict(queries)


def time_classifiers():
    columns = ["Classifier"]
    for rows, features, _ in PROBLEM_SIZES:
        columns += [f"{rows} x {features}, ms", "Ratio"]
    begin_table("Classifiers with their inner search, one core", columns)

    races = [(name, name, baseline) for name, baseline in plain_models.CLASSIFIERS.items()]
    races.append(("knn, beside scikit-learn's", "knn", plain_models.knn_estimator))
    for label, name, baseline in races:
        row = [label]
        for size in PROBLEM_SIZES:
            problem = gaussian_classes(*size)
            run_ours = partial(fit_and_predict, CLASSIFIERS[name], *problem)
            run_baseline = partial(baseline, *problem)
            if np.mean(run_ours() == run_baseline()) < MIN_CLASSIFIER_AGREEMENT:
                raise SystemExit(f"the baseline of {name} predicts other classes")

            ours, theirs = race(run_ours, run_baseline, seconds=0.3)
            row += [f"{1000 * ours:.1f}", speed_up(ours, theirs)]
        print_row(*row)
    print(
        "\nThe first baseline of `knn` is a bare matrix product. It does not check its input, "
        "centre the features or score each class, as fractcli does."
    )


def time_commands():
    begin_table(
        "Commands with `plus`, all cores, with start-up and an empty feature cache",
        ["Command", "fractcli, s", "Ratio", "Processor, s", "Ratio"],
    )
    with_plus = ["--descriptors", "plus"]
    warm_up = write_set(Path("first"), 8, SHAPES["128x128"])
    run_uncached("evaluate", warm_up, *with_plus)  # so that no timed run compiles

    for size, count in IMAGE_COUNTS.items():
        folder = write_set(Path(size), count, SHAPES[size], "noise")
        model = f"{size}.model"
        commands = {
            "extract": [folder, *with_plus],
            "evaluate": [folder, *with_plus],
            "train": [folder, *with_plus, "-o", model],
            "predict": [model, folder],
        }
        for command, words in commands.items():
            ours = run_uncached(command, *words)
            theirs = run_command(*PLAIN_SCRIPT, command, folder)
            print_row(
                f"{command}, {count} of {size}",
                f"{ours.wall_seconds:.1f}",
                speed_up(ours.wall_seconds, theirs.wall_seconds),
                f"{ours.processor_seconds:.1f}",
                speed_up(ours.processor_seconds, theirs.processor_seconds),
            )


def measure_memory():
    few = write_set(Path("few"), 4, (64, 64))
    many = write_set(Path("many"), MANY_IMAGES, (64, 64), "noise")
    pixels = np.dstack([grey_image("real", SHAPES["4000x3000"], seed) for seed in range(3)])
    Path("large/class").mkdir(parents=True)
    Image.fromarray(pixels).save("large/class/a.png", compress_level=1)
    Image.fromarray(pixels[:64, :64]).save(few / "class0" / "colour.png")

    begin_table(
        "Memory of `extract` on one core",
        ["Input", "Descriptors", "Processor, s", "MB over start-up"],
    )
    for label, folder, descriptors in (
        (f"{MANY_IMAGES} of 64x64", many, "plus"),
        ("one of 4000x3000, colour", "large", "plus"),
        ("one of 4000x3000, colour", "large", "bc,bm,l,mf"),
    ):
        options = ["--descriptors", descriptors, "--jobs", 1]
        run_uncached("extract", few, *options)  # the first run may compile
        start_up = run_uncached("extract", few, *options)
        usage = run_uncached("extract", folder, *options)
        megabytes = (usage.peak_bytes - start_up.peak_bytes) / 1e6
        print_row(label, descriptors, f"{usage.processor_seconds:.1f}", f"{megabytes:.0f}")


def time_compiling():
    begin_table("The first run after an install", ["Descriptors", "Compiling, processor s"])
    for index, descriptor in enumerate(("Auto()", "Plus()", f"FractalLBP({MEASURES})")):
        script = (
            "import fractcli, skimage.data; "
            f"fractcli.{descriptor}.transform([skimage.data.brick()])"
        )
        line = ["env", f"NUMBA_CACHE_DIR=compiled{index}", sys.executable, "-c", script]
        first = run_command(*line)
        second = run_command(*line)
        print_row(descriptor, f"{first.processor_seconds - second.processor_seconds:.1f}")


DEFAULT_PARTS = {
    "measures": time_measures,
    "descriptors": time_descriptors,
    "kernels": time_kernels,
    "classifiers": time_classifiers,
    "commands": time_commands,
    "memory": measure_memory,
    "compiling": time_compiling,
}
PARTS = DEFAULT_PARTS | {"large": time_large_images}


def main():
    names = arguments()
    if not names:
        names = list(DEFAULT_PARTS)
    if any(name not in PARTS for name in names):
        raise SystemExit(__doc__)

    print(f"# Speed beside tuned library code, {vector_instructions()}\n")
    print(f"{machine()} A ratio is the baseline's time over fractcli's.")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), threadpool_limits(1):
        os.environ["FRACTCLI_RESULTS"] = f"{scratch}/runs"
        for name in names:
            PARTS[name]()


if __name__ == "__main__":
    main()
