"""A whole `evaluate` from an empty feature cache, beside the same command in another checkout.

python benchmarks/checkouts.py [--avx2] CHECKOUT SOURCE [OPTION...]

CHECKOUT is a folder that holds another version's package `fractcli`, such as the last release's.
SOURCE and the options go to `evaluate`. `--avx2` holds both sides to AVX2.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from harness import (
    CHECKOUT,
    Usage,
    arguments,
    begin_table,
    machine,
    print_row,
    run_command,
    write_bytecode,
)

import fractcli

ROUNDS = 5  # in which the two sides take turns; the least processor time of each counts
FEW_IMAGES = ["--classes", 2, "--per-class", 6]
COLUMNS = [
    "Checkout",
    "Processor, s",
    "Relative, %",
    "Wall, s",
    "Peak, MB",
    "Accuracy, %",
]


class Run(NamedTuple):
    """What one evaluation took, and its result."""

    usage: Usage
    result: Any


def python_of(checkout):
    """Return the command line of a Python that imports fractcli from a checkout."""
    write_bytecode(checkout)
    # -P keeps Python from importing the package in the working folder.
    return ["env", f"PYTHONPATH={checkout}", sys.executable, "-P"]


def evaluate(checkout, words):
    """Return the `Run` of `evaluate` in one checkout, from an empty cache."""
    with tempfile.TemporaryDirectory() as scratch:
        results_dir = Path(scratch) / "runs"
        folders = ["--cache-dir", Path(scratch) / "cache", "--results-dir", results_dir]
        usage = run_command(*python_of(checkout), "-m", "fractcli", "evaluate", *words, *folders)
        return Run(usage, fractcli.load_result(next(results_dir.glob("*.json"))))


def quickest_runs(checkouts, words, rounds):
    """Return the `Run` of each checkout that took the least processor time. They take turns."""
    runs = {checkout: [] for checkout in checkouts}
    turns = list(checkouts)
    for _ in range(rounds):
        for checkout in turns:
            runs[checkout].append(evaluate(checkout, words))
        turns.reverse()  # so that neither always goes first
    return [min(each, key=lambda run: run.usage.processor_seconds) for each in runs.values()]


def main():
    words = arguments()
    if len(words) < 2 or not Path(words[0], "fractcli").is_dir():
        raise SystemExit(__doc__)
    other = Path(words.pop(0)).resolve()
    checkouts = [other, CHECKOUT]
    quickest_runs(checkouts, [*words, *FEW_IMAGES], rounds=1)  # so that no timed run compiles
    runs = quickest_runs(checkouts, words, ROUNDS)

    begin_table(f"`fractcli evaluate {' '.join(words)}` from an empty feature cache", COLUMNS)
    other_seconds = runs[0].usage.processor_seconds
    for name, (usage, result) in zip([other.name, "This one"], runs, strict=True):
        print_row(
            name,
            f"{usage.processor_seconds:.1f}",
            f"{100 * usage.processor_seconds / other_seconds:.0f}",
            f"{usage.wall_seconds:.1f}",
            f"{usage.peak_bytes / 1e6:.0f}",
            f"{np.mean(result.accuracies):.2f}",
        )
    print(f"\n{machine()} Each row is the quickest of {ROUNDS} runs.")


if __name__ == "__main__":
    main()
