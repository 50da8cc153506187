"""What the benchmarks share: their arguments, inputs, clocks and Markdown tables."""

import compileall
import math
import os
import platform
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name
from PIL import Image
from skimage import data

SHAPES = {"128x128": (128, 128), "640x480": (480, 640), "4000x3000": (3000, 4000)}
CHECKOUT = Path(__file__).resolve().parents[1]
FRACTCLI = [sys.executable, "-m", "fractcli"]

_AVX2_ENVIRONMENT = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-CLX",
    "OPENCV_IPP": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}

# A child inherits its parent's peak memory, so commands are started from a small process.
_LAUNCHER = """
import resource, subprocess, sys, time

start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


# Arguments and inputs


def arguments():
    """Return the script's arguments. `--avx2` restarts it with every library held to AVX2."""
    others = [word for word in sys.argv[1:] if word != "--avx2"]
    if "--avx2" in sys.argv:
        # The libraries read these settings as they load.
        environment = os.environ | _AVX2_ENVIRONMENT
        os.execve(sys.executable, [sys.executable, sys.argv[0], *others], environment)
    return others


def grey_image(kind, shape, seed=0):
    """Return an 8-bit image: "noise", or a "real" mosaic of photographs no kernel was tuned on."""
    rng = np.random.default_rng(seed)
    if kind == "noise":
        return rng.integers(0, 256, shape, np.uint8)

    mosaic = np.block([[data.brick(), data.grass()], [data.camera(), data.gravel()]])
    shift = rng.integers(0, len(mosaic), 2)
    mosaic = np.roll(mosaic, shift, axis=(0, 1))
    repeats = [math.ceil(side / len(mosaic)) for side in shape]
    height, width = shape
    return np.tile(mosaic, repeats)[:height, :width].copy()


def write_set(root, count, shape, kind="real", classes=2):
    """Return `root`, after writing `count` images into its class folders."""
    for index in range(count):
        folder = root / f"class{index % classes}"
        folder.mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(grey_image(kind, shape, index))
        image.save(folder / f"{index}.png", compress_level=1)
    return root


def each_of(function, items):
    """Return the function's result for each item."""
    return [function(item) for item in items]


# Time and memory


class Timed(NamedTuple):
    """What a call returned, and how long it took."""

    result: Any
    seconds: float


class Usage(NamedTuple):
    """What a command took."""

    wall_seconds: float
    processor_seconds: float
    peak_bytes: float


def timed(work, clock=time.process_time):
    """Return the result of `work()` and its time: by default, the processor time of all threads."""
    start = clock()
    result = work()
    return Timed(result, clock() - start)


def wall_seconds(work):
    """Return the wall-clock time of `work()`."""
    return timed(work, time.perf_counter).seconds


def least_seconds(work, repeats):
    """Return the least processor time of `work()` in so many calls."""
    return min(timed(work).seconds for _ in range(repeats))


def race(*runners, seconds=1.0):
    """Return each runner's least processor time on the calling thread.

    They take turns, so that a busy spell hits them alike, until they have used `seconds` together.
    """
    rounds = []
    deadline = time.thread_time() + seconds
    while not rounds or time.thread_time() < deadline:
        rounds.append([timed(runner, time.thread_time).seconds for runner in runners])
    return np.min(rounds, axis=0)


def with_peak_bytes(work):
    """Return the result of `work()`, and the most that Python and NumPy allocated meanwhile."""
    tracemalloc.start()
    result = work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return result, peak


def run_command(*words):
    """Return the `Usage` of one command line. The benchmark stops if the command fails."""
    write_bytecode(CHECKOUT)
    line = [sys.executable, "-c", _LAUNCHER, *map(str, words)]
    run = subprocess.run(line, capture_output=True, text=True, check=False)
    if run.returncode:
        raise SystemExit(run.stderr)

    wall, processor, peak = map(float, run.stdout.split())
    if sys.platform != "darwin":
        peak *= 1024  # macOS counts bytes, and Linux kilobytes
    return Usage(wall, processor, peak)


def run_uncached(*words):
    """Return the `Usage` of one fractcli command, with an empty feature cache."""
    with tempfile.TemporaryDirectory() as cache_dir:
        return run_command(*FRACTCLI, *words, "--cache-dir", cache_dir)


@cache
def write_bytecode(checkout):
    """Compile a checkout's package to bytecode, as an install does."""
    compileall.compile_dir(checkout / "fractcli", quiet=1)


# Tables


def machine():
    """Return a sentence on Python and the processor."""
    name = get_host_cpu_name()
    python = platform.python_version()
    processor = f"{os.cpu_count()} cores ({name}) {vector_instructions()}"
    return f"Measured with Python {python}, on {processor}."


def vector_instructions():
    """Return a phrase on the vector instructions in use, which matter most for the times."""
    features = os.environ.get("NUMBA_CPU_FEATURES", get_host_cpu_features().flatten())
    if "+avx512f" in features:
        return "with AVX-512"
    return "without AVX-512"


def begin_table(title, columns):
    """Print a section's title, and the header of its table."""
    print(f"\n## {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_header(columns, rule="---"):
    """Print the header of a table without a title. `rule` aligns each column but the first."""
    print_row(*columns)
    print("|---|" + f"{rule}|" * (len(columns) - 1))


def print_row(*cells):
    """Print one row of a table, at once, since the next may take minutes."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def speed_up(ours, baseline):
    """Return the baseline's time over fractcli's, as text."""
    return f"{baseline / ours:.1f}x"
