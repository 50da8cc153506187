"""Feature tables for many images: what the cache holds is read, the rest is computed in parallel."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from ..datasets.samples import Sample
from ..descriptors.base import Descriptor
from ..errors import InputError
from ..images.distort import Distortion
from ..workspace import Workspace
from . import workers
from .cache import FeatureCache, Rows
from .jobs import Described, Failed, Task, portable, run_batch

# A batch is what a crash can lose, and what one cache file holds.
_BATCH_IMAGES, _BATCH_BYTES = 48, 2 << 20
# On small images the interpreter's share of the work, which threads cannot overlap, is large. Processes
# then repay their start-up, given work enough.
_SMALL_FILE, _SECONDS_FOR_PROCESSES = 150_000, 6


@dataclass(frozen=True)
class Features:
    """Row i of everything here belongs to samples[i]."""

    samples: list[Sample]
    tables: list[np.ndarray]  # one for each descriptor
    pixels: np.ndarray  # (n, 32): digests of the decoded pixels
    shapes: np.ndarray  # (n, 2)
    skipped: list[str]


def extract(
    samples: Sequence[Sample],
    descriptors: Sequence[Descriptor],
    workspace: Workspace,
    distortion: Distortion | None = None,
) -> Features:
    causes: dict[int, str] = {}
    rows, sizes = _rows_by_content(samples, distortion, workspace, causes)
    tables = [np.empty((len(samples), len(descriptor.names()))) for descriptor in descriptors]
    pixels, shapes = np.empty((len(samples), 32), np.uint8), np.empty((len(samples), 2), np.int64)
    known = np.zeros((len(samples), len(descriptors)), bool)

    def place(which: int, batch: Rows) -> None:
        pairs = [(at, row) for at, key in enumerate(batch.keys) for row in rows.get(key.tobytes(), ())]
        source, target = np.array(pairs).T
        tables[which][target], known[target, which] = batch.features[source], True
        pixels[target], shapes[target] = batch.pixels[source], batch.shapes[source]

    caches = [FeatureCache(workspace.cache_dir, descriptor.identity()) for descriptor in descriptors]
    for which, cache in enumerate(caches):
        for batch in cache.read(rows):
            place(which, batch)
    tasks = [
        Task(
            key,
            samples[row].path,
            samples[row].mask,
            samples[row].window,
            tuple(np.flatnonzero(~known[row]).tolist()),
        )
        for key, (row, *_) in rows.items()
        if not known[row].all()
    ]
    cached = int(known.all(axis=1).sum())
    for results in _computed(tasks, sizes, descriptors, distortion, workspace):
        for result in results:
            if isinstance(result, Failed):
                causes.update(dict.fromkeys(rows[result.key], result.cause))
        for which, cache in enumerate(caches):
            if done := [
                result for result in results if isinstance(result, Described) and which in result.features
            ]:
                batch = _as_rows(done, which)
                cache.write(batch)
                place(which, batch)
    workspace.tell(f"features: {len(samples) - cached - len(causes)} extracted, {cached} from the cache")
    skipped = [f"{samples[row].name}: {cause}" for row, cause in sorted(causes.items())]
    if not skipped:
        return Features(list(samples), tables, pixels, shapes, [])
    _report(skipped, len(samples), workspace)
    kept = [row for row in range(len(samples)) if row not in causes]
    usable = [samples[row] for row in kept]
    return Features(usable, [table[kept] for table in tables], pixels[kept], shapes[kept], skipped)


def _report(skipped: list[str], total: int, workspace: Workspace) -> None:
    lines = "".join(f"\n  {line}" for line in skipped)
    if len(skipped) == total:
        raise InputError(f"none of the images can be used:{lines}")
    if not workspace.skip_bad:
        raise InputError(
            f"{len(skipped)} of {total} images cannot be used (--skip-bad goes on without them):{lines}"
        )
    workspace.tell(f"skipped {len(skipped)} bad images:{lines}")


def _rows_by_content(
    samples: Sequence[Sample], distortion: Distortion | None, workspace: Workspace, causes: dict[int, str]
) -> tuple[dict[bytes, list[int]], dict[bytes, int]]:
    """For each cache key, the rows that have it, and about how many bytes of image it stands for."""
    paths = list({path: None for sample in samples for path in (sample.path, sample.mask) if path})
    count = workers.core_count(workspace.jobs)
    with workers.threads(count) as parallel:
        shares = parallel(delayed(_digests)(paths[start::count]) for start in range(count))
    digests = {path: digest for share in shares for path, digest in share.items()}
    change = distortion.model_dump_json() if distortion else ""
    rows: dict[bytes, list[int]] = {}
    sizes = {}
    for row, sample in enumerate(samples):
        image, mask = digests[sample.path], digests[sample.mask] if sample.mask else ("", 0)
        if isinstance(image, str) or isinstance(mask, str):
            causes[row] = image if isinstance(image, str) else f"its mask {sample.mask}: {mask}"
            continue
        key = hashlib.sha256(f"{image[0]} {mask[0]} {sample.window} {change}".encode()).digest()
        rows.setdefault(key, []).append(row)
        sizes[key] = sample.window[2] ** 2 if sample.window else image[1]
    return rows, sizes


def _digests(paths: list[Path]) -> dict[Path, tuple[str, int] | str]:
    """Each file's digest and size, or why it cannot be read."""
    digests: dict[Path, tuple[str, int] | str] = {}
    for path in paths:
        try:
            with path.open("rb") as file:
                digests[path] = hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
        except (OSError, ValueError) as error:
            digests[path] = getattr(error, "strerror", None) or str(error)
    return digests


def _computed(
    tasks: list[Task],
    sizes: dict[bytes, int],
    descriptors: Sequence[Descriptor],
    distortion: Distortion | None,
    workspace: Workspace,
) -> Iterator[list[Described | Failed]]:
    cores, seconds = workers.core_count(workspace.jobs), 0.0
    if (
        not workspace.scheduler
        and cores > 1
        and len(tasks) > 2
        and np.median(list(sizes.values())) < _SMALL_FILE
    ):
        # The first image loads the kernels, and the second shows what an image costs.
        for task in tasks[:2]:
            start = time.perf_counter()
            results = run_batch([task], descriptors, distortion)
            seconds = (time.perf_counter() - start) * len(tasks)
            yield results
        tasks = tasks[2:]
    if not tasks:
        return
    batches: Iterator[list[Task]] = _batches(tasks, sizes, cores)
    pool: AbstractContextManager[Parallel] = workers.threads(cores, "generator_unordered")
    if workspace.scheduler:
        pool, batches = workers.cluster(workspace.scheduler), map(portable, batches)
    elif seconds > _SECONDS_FOR_PROCESSES:
        pool = workers.processes(cores)
    with pool as parallel, workspace.progress("extracting", len(tasks)) as advance:
        for results in parallel(delayed(run_batch)(batch, descriptors, distortion) for batch in batches):
            yield results
            advance(len(results))


def _batches(tasks: list[Task], sizes: dict[bytes, int], cores: int) -> Iterator[list[Task]]:
    batch: list[Task] = []
    size = 0
    for done, task in enumerate(tasks, 1):
        batch.append(task)
        size += sizes[task.key]
        # Batches shrink toward the end, so that the cores finish together.
        if size >= _BATCH_BYTES or len(batch) >= min(_BATCH_IMAGES, (len(tasks) - done) / (2 * cores)):
            yield batch
            batch, size = [], 0


def _as_rows(results: list[Described], which: int) -> Rows:
    keys, pixels, shapes, features = zip(*results, strict=True)
    digests = (np.frombuffer(b"".join(column), np.uint8).reshape(-1, 32) for column in (keys, pixels))
    return Rows(next(digests), next(digests), np.array(shapes), np.array([row[which] for row in features]))
