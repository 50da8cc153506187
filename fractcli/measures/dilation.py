"""Areas of binary images dilated by Euclidean discs."""

import numpy as np

from ..jit import kernel, popcount
from .planes import Planes

_ONE, _TOP = np.uint64(1), np.uint64(63)


def dilation_areas(planes: Planes, radii: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
    """(planes, radii) counts of the frame's pixels, in these rows, within each radius of the set."""
    frame = planes.frame
    reach = min(int(radii.max() + 1e-9), max(frame.height, frame.width))
    counted = np.zeros_like(frame.words)
    counted[rows] = frame.words[rows]
    return _areas(planes.words, counted, frame.width, reach, radii)


@kernel
def _areas(planes: np.ndarray, inside: np.ndarray, width: int, reach: int, radii: np.ndarray) -> np.ndarray:
    # Rows are padded by the reach, so that the whole image is one string of bits that never wraps.
    height = planes.shape[1]
    stride = (width + reach) // 64 + 1
    size, origin = height * stride, reach * stride
    source = np.zeros(size + 2 * origin, np.uint64)
    valid = np.zeros(size, np.uint64)
    _copy_rows(inside, stride, valid)
    current, spare = np.zeros(size + 2, np.uint64), np.zeros(size + 2, np.uint64)
    areas = np.empty((len(planes), len(radii)), np.int64)
    for plane in range(len(planes)):
        middle = source[origin : origin + size]
        _copy_rows(planes[plane], stride, middle)
        for index in range(len(radii)):
            # A row added early is widened by every later step, which gives the disc its outline.
            limit = radii[index] ** 2 + 1e-9
            half_width = min(int(np.sqrt(limit)), reach)
            grown = current[1:]
            for i in range(size):
                grown[i] = middle[i]
            for dy in range(1, half_width + 1):
                while half_width * half_width + dy * dy > limit:
                    _widen(current, spare)
                    current, spare, half_width = spare, current, half_width - 1
                grown, above, below = (
                    current[1:],
                    source[origin - dy * stride :],
                    source[origin + dy * stride :],
                )
                for i in range(size):
                    grown[i] |= above[i] | below[i]
            for _ in range(half_width):
                _widen(current, spare)
                current, spare = spare, current
            grown, area = current[1:], 0
            for i in range(size):
                area += popcount(grown[i] & valid[i])
            areas[plane, index] = area
    return areas


@kernel
def _copy_rows(words: np.ndarray, stride: int, out: np.ndarray) -> None:
    for y in range(len(words)):
        source, target = words[y], out[y * stride :]
        for i in range(len(source)):
            target[i] = source[i]


@kernel
def _widen(padded: np.ndarray, out: np.ndarray) -> None:
    word, after, target = padded[1:], padded[2:], out[1:]
    for i in range(len(after)):
        target[i] = word[i] | word[i] << _ONE | word[i] >> _ONE | padded[i] >> _TOP | after[i] << _TOP
