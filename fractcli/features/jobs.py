"""The work of one worker: a batch of files to their features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..datasets.samples import Window
from ..descriptors.base import Descriptor, describe_all
from ..errors import InputError
from ..images.distort import Distortion
from ..images.picture import Picture, as_picture
from ..images.read import Stored, read_image


@dataclass(frozen=True, slots=True)
class Task:
    key: bytes
    file: Stored
    mask: Stored | None
    window: Window | None
    needs: tuple[int, ...]  # the descriptors that the cache lacks for this image


class Described(NamedTuple):
    key: bytes
    pixels: bytes
    shape: tuple[int, int]
    features: dict[int, np.ndarray]


class Failed(NamedTuple):
    key: bytes
    cause: str


def run_batch(
    tasks: Sequence[Task], descriptors: Sequence[Descriptor], distortion: Distortion | None
) -> list[Described | Failed]:
    plates: dict[Stored, np.ndarray] = {}
    results: list[Described | Failed] = []
    for task in tasks:
        try:
            picture = _picture(task, plates, distortion)
            rows = describe_all([descriptors[index] for index in task.needs], picture)
            results.append(
                Described(task.key, picture.digest(), picture.shape, dict(zip(task.needs, rows, strict=True)))
            )
            del picture
        except InputError as error:
            results.append(Failed(task.key, str(error)))
    return results


def portable(tasks: Sequence[Task]) -> list[Task]:
    """The tasks with their files' bytes, for workers that do not share this machine's disk."""
    files = {file for task in tasks for file in (task.file, task.mask) if isinstance(file, Path)}
    content: dict[Stored | None, bytes] = {file: file.read_bytes() for file in files}
    return [replace(task, file=content[task.file], mask=content.get(task.mask)) for task in tasks]


def _picture(task: Task, plates: dict[Stored, np.ndarray], distortion: Distortion | None) -> Picture:
    if task.window is None:
        image = read_image(task.file, task.mask)
    else:
        if task.file not in plates:
            plates[task.file] = read_image(task.file, task.mask)
        top, left, side = task.window
        image = plates[task.file][top : top + side, left : left + side]
        if image.shape[:2] != (side, side):
            raise InputError(f"too small for a window of {side}x{side} at row {top}, column {left}")
    return as_picture(distortion.apply(image) if distortion else image)
