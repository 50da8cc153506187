"""The default `evaluate` on cached features, beside a ridge script on the same features and splits.

python benchmarks/evaluating.py SOURCE...         folders or listings
python benchmarks/evaluating.py windows:FOLDER    20,000 windows of 64x64, from a folder of classes
python benchmarks/evaluating.py ... --repeats=2   further options go to `evaluate`
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import FRACTCLI, arguments, begin_table, machine, print_row, run_command
from PIL import Image

import fractcli

WINDOW_COUNT = 20_000
WINDOW_SIDE = 64
RIDGE_SCRIPT = [sys.executable, Path(__file__).with_name("plain_ridge.py")]
TITLE = (
    "The default `evaluate` with cached features, and a ridge script; processor time on one core"
)
COLUMNS = [
    "Set",
    "Images",
    "Splits",
    "evaluate, s",
    "Script, s",
    "Times as long",
    "Peak, GB",
    "Balanced accuracy",
    "The script's",
]


def write_windows(folder, root):
    """Return `root`, filled with windows that do not overlap. Each photograph is one group."""
    listing = fractcli.list_images(folder)
    per_image = WINDOW_COUNT // len(listing)
    for number, image in enumerate(listing.itertuples()):
        pixels = fractcli.read_image(image.path)
        group_folder = root / image.label / str(number)
        group_folder.mkdir(parents=True)

        height, width = pixels.shape[:2]
        grid = list(np.ndindex(height // WINDOW_SIDE, width // WINDOW_SIDE))
        chosen = np.random.default_rng(number).permutation(len(grid))[:per_image]
        for index in chosen:
            top, left = np.multiply(grid[index], WINDOW_SIDE)
            window = pixels[top : top + WINDOW_SIDE, left : left + WINDOW_SIDE]
            Image.fromarray(window).save(group_folder / f"{index}.png")
    return root


def compare(source, options, scratch):
    """Print the row of one data set."""
    features_file = scratch / "features.npz"
    run_command(*FRACTCLI, "extract", source, "--output", features_file)
    # This run also caches the search for near-duplicates.
    evaluate = [*FRACTCLI, "evaluate", source]
    run_command(*evaluate, "--repeats=1", "--results-dir", scratch / "warm")

    results_dir = scratch / "runs"
    ours = run_command(*evaluate, *options, "--jobs=1", "--results-dir", results_dir)
    result = fractcli.load_result(next(results_dir.glob("*.json")))

    splits_file = scratch / "splits.npy"
    test_masks = [np.isin(range(result.n_images), split.test) for split in result.splits]
    np.save(splits_file, test_masks)
    baseline = run_command(*RIDGE_SCRIPT, features_file, splits_file)
    baseline_accuracy = float(Path(f"{splits_file}.txt").read_text())

    print_row(
        Path(source).name,
        result.n_images,
        result.n_splits,
        f"{ours.processor_seconds:.1f}",
        f"{baseline.processor_seconds:.1f}",
        f"{ours.processor_seconds / baseline.processor_seconds:.1f}",
        f"{ours.peak_bytes / 1e9:.2f}",
        f"{result.balanced_accuracy:.1f}",
        f"{baseline_accuracy:.1f}",
    )


def main():
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the script, which has no --jobs
    words = arguments()
    options = [word for word in words if word.startswith("--")]
    sources = [word for word in words if word not in options]
    if not sources:
        raise SystemExit(__doc__)

    begin_table(TITLE, COLUMNS)
    for source in sources:
        with tempfile.TemporaryDirectory() as scratch:
            if source.startswith("windows:"):
                folder = Path(source.removeprefix("windows:"))
                source = write_windows(folder, Path(scratch) / "windows")
            compare(source, options, Path(scratch))
    print(f"\n{machine()}")


if __name__ == "__main__":
    main()
