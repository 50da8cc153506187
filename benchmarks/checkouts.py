"""A whole `evaluate` from an empty feature cache, beside the same command in another checkout.

python benchmarks/checkouts.py [--avx2] CHECKOUT SOURCE [OPTION...]

CHECKOUT is a folder that holds another version's package `fractcli`, such as the last release's.
SOURCE and the options go to `evaluate`. `--avx2` holds both sides to AVX2.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import (
    CHECKOUT,
    arguments,
    begin_table,
    machine,
    print_row,
    run_command,
    write_bytecode,
)

import fractcli

ROUNDS = 2  # in which the two sides take turns; the least processor time of each counts
FEW_IMAGES = ["--classes", 2, "--per-class", 6]
COLUMNS = [
    "Checkout",
    "Processor, s",
    "Of the first, %",
    "Wall, s",
    "Peak, MB",
    "Accuracy, %",
]


def evaluate(checkout, words):
    """Return the `Usage` and the result of `evaluate` in one checkout, from an empty cache."""
    write_bytecode(checkout)
    # -P keeps Python from importing the package in the working folder.
    command = ["env", f"PYTHONPATH={checkout}", sys.executable, "-P", "-m", "fractcli", "evaluate"]
    with tempfile.TemporaryDirectory() as scratch:
        results_dir = Path(scratch) / "runs"
        folders = ["--cache-dir", Path(scratch) / "cache", "--results-dir", results_dir]
        usage = run_command(*command, *words, *folders)
        result = fractcli.load_result(next(results_dir.glob("*.json")))
    return usage, result


def main():
    words = arguments()
    if len(words) < 2 or not Path(words[0], "fractcli").is_dir():
        raise SystemExit(__doc__)
    other = Path(words.pop(0)).resolve()
    checkouts = {other.name: other, "This one": CHECKOUT}

    for checkout in checkouts.values():
        evaluate(checkout, [*words, *FEW_IMAGES])  # so that no timed run compiles

    runs = {name: [] for name in checkouts}
    for _ in range(ROUNDS):
        for name, checkout in checkouts.items():
            runs[name].append(evaluate(checkout, words))

    begin_table(f"`fractcli evaluate {' '.join(words)}` from an empty feature cache", COLUMNS)
    quickest = [min(each, key=lambda run: run[0].processor_seconds) for each in runs.values()]
    other_usage, _ = quickest[0]
    for name, (usage, result) in zip(checkouts, quickest, strict=True):
        print_row(
            name,
            f"{usage.processor_seconds:.1f}",
            f"{100 * usage.processor_seconds / other_usage.processor_seconds:.0f}",
            f"{usage.wall_seconds:.1f}",
            f"{usage.peak_bytes / 1e6:.0f}",
            f"{np.mean(result.accuracies):.2f}",
        )
    print(f"\n{machine()} Each row is the quickest of {ROUNDS} runs.")


if __name__ == "__main__":
    main()
