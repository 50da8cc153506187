"""Box masses from the autocorrelation of binary images, at a cost for each set pixel.

The *window* of a set pixel is the 16 rows of 32 bits that start in its own row, 16 columns to its
left. The number of windows in which one bit is set is the number of pairs at that displacement.
All 512 bits are counted at once, as a positional population count by Harley-Seal carry-save adders.
Its counters are bit-sliced: one vector holds the same binary digit of them all.

The image is read in *strips*: 32 columns of their own, with 16 more on each side, a word to a row.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from . import lanes
from .jit import bare_kernel, inlined, popcount, widest_vectors

_ROWS = 16  # of a window
_BITS = 32  # in a row of a window
_MARGIN = 16  # the bits of a row that lie left of the window's own pixel
_ONE = np.uint64(1)  # with a signed 1, Numba would compute in signed integers


def squared_masses(words: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Return the sum of the squared masses of all the gliding boxes that touch each plane.

    The square of a box's mass is the number of ordered pairs in it, counting each pixel with
    itself. So for the side r and the autocorrelation A, the result is the sum of
    A(dx, dy) (r - |dx|) (r - |dy|) over all |dx| < r and |dy| < r.

    Parameters
    ----------
    words : (planes, columns, height) ndarray of uint64
        `Planes.words`.
    sides : (sides,) ndarray of int
        The boxes' sides, up to 16.

    Returns
    -------
    (planes, sides) ndarray of float64
    """
    counts = _pair_counts(words).reshape(len(words), -1)
    return counts.astype(float) @ _shared_boxes(tuple(sides.tolist()))


def _pair_counts(words: np.ndarray) -> np.ndarray:
    """Return the number of pairs of set pixels at each displacement.

    Parameters
    ----------
    words : (planes, columns, height) ndarray of uint64
        `Planes.words`.

    Returns
    -------
    (planes, 32, 16) ndarray of uint32
        Entry (x, y) counts the set pixels that have another `x - 16` to the right and `y` below.
    """
    count, columns, height = words.shape
    strip = np.zeros(height + _ROWS, np.uint64)
    # One for each pixel of a strip, and room for the empty ones that round a count up to four.
    most_windows = _BITS * (height + 4)
    queue = np.empty(most_windows, np.uint64)
    carries = lanes.aligned_empty((most_windows // 4, _ROWS), np.uint32)
    levels = (columns * lanes.COUNT * height).bit_length()  # enough to count a whole plane
    digits = lanes.aligned_empty((levels, _ROWS), np.uint32)
    counts = np.empty((count, _BITS, _ROWS), np.uint32)
    _count_pairs(words, strip, queue, carries, digits, counts)
    return counts


@lru_cache(maxsize=16)
def _shared_boxes(sides: tuple[int, ...]) -> np.ndarray:
    """Return the weight of each entry of `_pair_counts` for each side: (32 * 16, sides)."""
    across = np.abs(np.arange(_BITS) - _MARGIN)[:, None, None]
    down = np.arange(_ROWS)[:, None]
    boxes = np.maximum(sides - across, 0) * np.maximum(sides - down, 0)

    # A pair within a row is counted from both its ends, and any other from its upper end alone.
    weights = boxes * np.where(down > 0, 2.0, 1.0)
    return weights.reshape(-1, len(sides))


@bare_kernel
def _count_pairs(
    words: np.ndarray,
    strip: np.ndarray,
    queue: np.ndarray,
    carries: np.ndarray,
    digits: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add up the windows of each plane's set pixels.

    Parameters
    ----------
    words : (planes, columns, height) ndarray of uint64
        `Planes.words`.
    strip : (height + 16,) ndarray of uint64
        Scratch, zeroed: one strip, with empty rows below it.
    queue : (windows,) ndarray of uint64
        Scratch, for `_add_windows`.
    carries : (windows / 4, 16) ndarray of uint32
        Scratch: the carries from one digit to the next.
    digits : (levels, 16) ndarray of uint32
        Scratch: the counters' binary digits, the lowest first.
    counts : (planes, 32, 16) ndarray of uint32
        Output, as `_pair_counts` describes it.
    """
    widest_vectors()
    for plane in range(len(words)):
        digits[:] = 0
        for number in range(2 * words.shape[1]):
            _cut_strip(words[plane], number, strip)
            carried = _add_windows(strip, queue, carries, digits)
            _add_carries(carries, carried, digits)

        for bit in range(_BITS):
            counters = _no_bits(digits)
            for level in range(len(digits)):
                digit = lanes.load_part(digits, level * _ROWS, _ROWS)
                counters |= ((digit >> bit) & 1) << level
            lanes.store(counts, (plane * _BITS + bit) * _ROWS, counters)


@inlined
def _cut_strip(words: np.ndarray, number: int, strip: np.ndarray) -> None:
    """Copy one strip of a plane, counted from the left. Each column of words holds two."""
    columns, height = words.shape
    column = number // 2
    own = words[column]
    if number % 2 == 0:
        for y in range(height):
            strip[y] = own[y] << _MARGIN
        if column > 0:
            left = words[column - 1]
            for y in range(height):
                strip[y] |= left[y] >> (lanes.COUNT - _MARGIN)
    else:
        for y in range(height):
            strip[y] = own[y] >> _MARGIN
        if column + 1 < columns:
            right = words[column + 1]
            for y in range(height):
                strip[y] |= right[y] << (lanes.COUNT - _MARGIN)


@inlined
def _add_windows(
    strip: np.ndarray, queue: np.ndarray, carries: np.ndarray, digits: np.ndarray
) -> int:
    """Add a strip's windows to the two lowest digits, and return the number of carries.

    A loop over the set pixels of a row would be mispredicted at nearly every row's end. So the rows
    wait in a queue, give up one pixel at each turn, and go to the back if they have more. An entry
    holds the row's number in its upper half, and the remaining pixels in its lower half. Four
    entries are taken at a time.
    """
    height = len(strip) - _ROWS
    back = 0
    for y in range(height):
        pixels = np.uint32(strip[y] >> _MARGIN)
        back = _enqueue(queue, back, np.uint64(y << _BITS | pixels))

    ones = lanes.load_part(digits, 0, _ROWS)
    twos = lanes.load_part(digits, _ROWS, _ROWS)
    front = 0
    while front < back:
        while back < front + 4:  # the last rows are joined by empty windows, below the image
            back = _enqueue(queue, back, np.uint64(height << _BITS | 1))
        a = queue[np.uint64(front)]
        b = queue[np.uint64(front + 1)]
        c = queue[np.uint64(front + 2)]
        d = queue[np.uint64(front + 3)]
        ones, first_carry = _full_adder(ones, _window(strip, a), _window(strip, b))
        ones, second_carry = _full_adder(ones, _window(strip, c), _window(strip, d))
        twos, carry = _full_adder(twos, first_carry, second_carry)
        lanes.store(carries, front // 4 * _ROWS, carry)

        for entry in (a, b, c, d):
            back = _enqueue(queue, back, entry & (entry - _ONE))  # without its lowest bit
        front += 4
    lanes.store(digits, 0, ones)
    lanes.store(digits, _ROWS, twos)
    return front // 4


@inlined
def _enqueue(queue: np.ndarray, back: int, entry: Any) -> int:
    """Return the queue's new end, after appending the entry if it has pixels, without a branch."""
    queue[np.uint64(back)] = entry
    return back + int(np.uint32(entry) != 0)


@inlined
def _window(strip: np.ndarray, entry: Any) -> Any:
    """Return the window of the leftmost pixel in an entry of the queue, as a vector of its rows."""
    column = popcount((entry - _ONE) & ~entry)  # the number of trailing zeros
    rows = lanes.load_part(strip, entry >> _BITS, _ROWS)
    return lanes.cast(rows >> column, np.uint32)


@inlined
def _add_carries(carries: np.ndarray, count: int, digits: np.ndarray) -> None:
    """Add the carries of `_add_windows` to the higher digits. Each passes half as many on."""
    for level in range(2, len(digits)):
        lanes.store(carries, count * _ROWS, _no_bits(digits))  # to pair with an odd one
        count = (count + 1) // 2
        digit = lanes.load_part(digits, level * _ROWS, _ROWS)
        for pair in range(count):
            first = lanes.load_part(carries, 2 * pair * _ROWS, _ROWS)
            second = lanes.load_part(carries, (2 * pair + 1) * _ROWS, _ROWS)
            digit, carry = _full_adder(digit, first, second)
            lanes.store(carries, pair * _ROWS, carry)
        lanes.store(digits, level * _ROWS, digit)


@inlined
def _full_adder(digit: Any, first: Any, second: Any) -> tuple[Any, Any]:
    """Return the low and the high bit of `digit + first + second`, for each of their bits."""
    differ = first ^ second
    return digit ^ differ, (first & second) | (differ & digit)


@inlined
def _no_bits(digits: np.ndarray) -> Any:
    """Return a vector of zeros, of the type of one digit."""
    return lanes.load_part(digits, 0, _ROWS) & 0
