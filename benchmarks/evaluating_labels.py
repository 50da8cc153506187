"""`evaluate --labels` on real images, beside the same command of another checkout.

python benchmarks/evaluating_labels.py PIXELS_DIR CHECKOUT [SET...]

PIXELS_DIR is that of segmentation.py. Each set is evaluated under the default protocol, with all
its images in one folder, and under its own split. Every run starts with an empty cache.
"""

import os
import shutil
import tempfile
from pathlib import Path

from checkouts import python_of, quickest_runs
from harness import (
    CHECKOUT,
    arguments,
    begin_table,
    machine,
    print_row,
    run_command,
)

ROUNDS = 3  # the least time counts, which also leaves out the compilation of kernels
COLUMNS = [
    "Set",
    "Images",
    "Protocol",
    "Time, s",
    "Baseline time, s",
    "Relative time",
    "The same, less start-up",
    "Peak, GB",
    "Baseline peak, GB",
    "IoU",
    "Baseline IoU",
]


def copy_set(folder, root, keeps_split):
    """Fill `root` with images/ and labels/, in which train/ and test/ are kept or merged."""
    for kind in ("images", "labels"):
        for number, file in enumerate(sorted(folder.glob(f"*/{kind}/*.png"))):
            target = root / kind
            if keeps_split:
                target /= file.parents[1].name
            target.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target / f"{number:03}.png")


def start_up_seconds(checkout):
    """Return the time in which a checkout imports what `evaluate` needs."""
    script = "import gc; gc.disable(); import fractcli.cli, fractcli.api; gc.freeze()"
    usages = [run_command(*python_of(checkout), "-c", script) for _ in range(ROUNDS)]
    return min(usage.processor_seconds for usage in usages)


def compare(name, root, other_checkout, start_ups):
    """Print the row of one set under one protocol."""
    words = [root / "images", "--labels", root / "labels", "--jobs=1"]
    ours, other = quickest_runs([CHECKOUT, other_checkout], words, ROUNDS)

    seconds = ours.usage.processor_seconds
    other_seconds = other.usage.processor_seconds
    start_up, other_start_up = start_ups
    print_row(
        name,
        ours.result.n_images,
        ours.result.protocol,
        f"{seconds:.1f}",
        f"{other_seconds:.1f}",
        f"{seconds / other_seconds:.0%}",
        f"{(seconds - start_up) / (other_seconds - other_start_up):.0%}",
        f"{ours.usage.peak_bytes / 1e9:.2f}",
        f"{other.usage.peak_bytes / 1e9:.2f}",
        f"{ours.result.foreground_iou:.1f}",
        f"{other.result.foreground_iou:.1f}",
    )


def main():
    words = arguments()
    if len(words) < 2:
        raise SystemExit(__doc__)
    data = Path(words[0])
    other_checkout = Path(words[1]).resolve()
    if not (other_checkout / "fractcli").is_dir():
        raise SystemExit(f"{other_checkout} is no checkout of fractcli")
    names = words[2:]
    if not names:
        names = sorted(folder.parent.name for folder in data.glob("*/train"))
    if not names or not all((data / name / "train").is_dir() for name in names):
        raise SystemExit(f"{data} lacks the sets; benchmarks/segmentation.py describes them")

    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    start_ups = [start_up_seconds(CHECKOUT), start_up_seconds(other_checkout)]
    title = f"`evaluate --labels` beside {other_checkout.name}; processor time on one core"
    begin_table(title, COLUMNS)
    for name in names:
        for keeps_split in (False, True):
            with tempfile.TemporaryDirectory() as scratch:
                copy_set(data / name, Path(scratch), keeps_split)
                compare(name, Path(scratch), other_checkout, start_ups)
    print(f"\nStart-up takes {start_ups[0]:.1f} s, and the baseline's {start_ups[1]:.1f} s.")
    print(machine())


if __name__ == "__main__":
    main()
