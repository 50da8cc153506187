"""Masses of binary images in gliding and tiling boxes, all read from one integral image a plane."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..jit import kernel, popcount
from .planes import Frame, Planes
from .spectrum import spectrum_sums

# An integral image modulo 256 gives the mass of any box up to this side exactly.
_BYTE_SIDE = 15
_HISTOGRAM_SIDE = 64
_CHUNK = 8192  # 8192 * 225**2 fits 32 bits
_EVERY_BYTE = np.uint64(0x0101010101010101)
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_BITS_BEFORE = (_BITS.cumsum(axis=1, dtype=np.uint8) - _BITS).view(np.uint64).ravel()
_BITS_IN_ALL = _BITS.sum(axis=1, dtype=np.uint64) * _EVERY_BYTE
NO_SIDES = np.empty(0, np.int64)
_NO_ORDERS = np.empty(0)


class BoxStatistics(NamedTuple):
    lacunarity: np.ndarray  # (planes, gliding sides); 0 where the boxes hold nothing
    counts: np.ndarray  # (planes, counted sides)
    spectrum: np.ndarray  # (planes, 2, q, spectral sides), as `spectrum_sums` gives them


def box_statistics(
    planes: Planes,
    gliding: np.ndarray = NO_SIDES,
    counted: np.ndarray = NO_SIDES,
    spectral: np.ndarray = NO_SIDES,
    q: np.ndarray = _NO_ORDERS,
) -> BoxStatistics:
    frame = planes.frame
    longest = int(gliding.max(initial=0))
    pixel, total = (np.uint8, np.int32) if longest <= _BYTE_SIDE else (np.uint32, np.float64)
    integral = np.zeros((frame.height + 2, (frame.width // 16 + 1) * 16), pixel)
    room = _room(frame, longest, integral)
    positions = np.array([np.count_nonzero(room >= side) for side in gliding.tolist()])
    if not positions.all():
        raise InputError(f"too small: no box of side {longest} fits inside")
    tiling = sorted({*counted.tolist(), *spectral.tolist()})
    counted_at, spectral_at = np.searchsorted(tiling, counted), np.searchsorted(tiling, spectral)
    orders = np.zeros(len(tiling), np.int64)
    orders[spectral_at] = len(q)
    moments, counts, spectrum = _scan(
        planes.words, frame.words, frame.width, integral, room.ravel(), gliding, total(0),
        np.array(tiling, np.int64), orders, q,
    )  # fmt: skip
    lacunarity = positions * moments[..., 1] / np.maximum(moments[..., 0], 1) ** 2
    return BoxStatistics(lacunarity, counts[:, counted_at], spectrum.transpose(0, 2, 3, 1)[..., spectral_at])


def _room(frame: Frame, longest: int, integral: np.ndarray) -> np.ndarray:
    """The side of the largest box, up to `longest`, that starts at each pixel and stays in the region."""
    room = np.zeros(integral.shape if longest else (0, 0), integral.dtype)
    if longest and frame.region is not None:
        _largest_squares(frame.region, longest, room)
    elif longest:
        down, right = (
            np.arange(n, 0, -1).clip(max=longest).astype(room.dtype) for n in (frame.height, frame.width)
        )
        np.minimum(down[:, None], right, out=room[: frame.height, : frame.width])
    return room


@kernel
def _largest_squares(region: np.ndarray, longest: int, room: np.ndarray) -> None:
    for y in range(region.shape[0] - 1, -1, -1):
        for x in range(region.shape[1] - 1, -1, -1):
            if region[y, x]:
                room[y, x] = min(longest, 1 + min(room[y + 1, x], room[y, x + 1], room[y + 1, x + 1]))


@kernel
def _scan(
    planes: np.ndarray,
    inside: np.ndarray,
    width: int,
    integral: np.ndarray,
    room: np.ndarray,
    gliding: np.ndarray,
    zero: float,
    tiling: np.ndarray,
    orders: np.ndarray,
    q: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    height = len(inside)
    moments = np.zeros((len(planes), len(gliding), 2))
    counts = np.zeros((len(planes), len(tiling)))
    spectrum = np.zeros((len(planes), len(tiling), 2, len(q)))
    finest = tiling[0] if len(tiling) else max(height, width)
    buffer = np.empty(-(-height // finest) * -(-width // finest), np.int32)
    cuts = []
    if len(tiling):
        _integrate(inside, integral)
    for side in tiling:
        cuts.append(_cut_boxes(_tile_masses(integral, height, width, side, buffer), side))
    for plane in range(len(planes)):
        _integrate(planes[plane], integral)
        _glide(integral, room, gliding, zero, moments[plane])
        for index, side in enumerate(tiling):
            masses = _tile_masses(integral, height, width, side, buffer)
            densities, shares = _occupied_boxes(masses, side, cuts[index], orders[index] > 0)
            counts[plane, index] = shares.sum()
            if orders[index] and len(shares):
                spectrum[plane, index] = spectrum_sums(densities, shares, q)
    return moments, counts, spectrum


@kernel
def _integrate(words: np.ndarray, integral: np.ndarray) -> None:
    """integral[y, x] is the number of set pixels above y and left of x, modulo the range of its type."""
    height, stride = words.shape
    octets = words.view(np.uint8)
    within_word = np.empty(stride * 8, np.uint64)
    before = within_word.view(np.uint8)
    row = np.empty(stride * 64, integral.dtype)
    for y in range(height):
        source = octets[y]
        for word in range(stride):
            running = np.uint64(0)
            for k in range(8):
                at = np.uint64(word * 8 + k)
                within_word[at] = _BITS_BEFORE[source[at]] + running
                running += _BITS_IN_ALL[source[at]]
        earlier = 0
        for word in range(stride):
            for k in range(64):
                at = np.uint64(word * 64 + k)
                row[at] = before[at] + earlier
            earlier += popcount(words[y, word])
        above, below = integral[y], integral[y + 1]
        for x in range(len(below)):
            below[x] = above[x] + row[x]


@kernel
def _glide(
    integral: np.ndarray, room: np.ndarray, sides: np.ndarray, zero: float, moments: np.ndarray
) -> None:
    """Add up the masses and their squares over the boxes that have room."""
    pitch, flat = integral.shape[1], integral.ravel()
    pixel, total = integral.dtype.type, type(zero)
    for start in range(0, len(room), _CHUNK):
        for index, side in enumerate(sides):
            stop = min(start + _CHUNK, len(room) - (side + 1) * pitch)
            free, needed = room[start : max(stop, start)], pixel(side)
            a, b = flat[start:], flat[start + side :]
            c, d = flat[start + side * pitch :], flat[start + side * pitch + side :]
            first, second = zero, zero
            for i in range(len(free)):
                box = pixel(a[i] - b[i] - c[i] + d[i])
                mass = total(box if free[i] >= needed else pixel(0))
                first, second = total(first + mass), total(second + mass * mass)
            moments[index, 0] += first
            moments[index, 1] += second


@kernel
def _tile_masses(integral: np.ndarray, height: int, width: int, side: int, buffer: np.ndarray) -> np.ndarray:
    """The mass of each box of the grid, row by row. A large box is summed from parts that fit a byte."""
    columns, whole = -(-width // side), width // side
    masses = buffer[: -(-height // side) * columns]
    masses[:] = 0
    strip = np.empty(integral.shape[1], np.uint8)
    for top in range(0, height, side):
        row, bottom = masses[top // side * columns :], min(top + side, height)
        for y in range(top, bottom, _BYTE_SIDE):
            above, below = integral[y], integral[min(y + _BYTE_SIDE, bottom)]
            for x in range(len(strip)):
                strip[x] = below[x] - above[x]
            # LLVM vectorises a strided loop only for a constant stride.
            if side == 2:
                _steps(strip, 2, whole, row)
            elif side == 3:
                _steps(strip, 3, whole, row)
            elif side == 4:
                _steps(strip, 4, whole, row)
            elif side <= _BYTE_SIDE:
                _steps(strip, side, whole, row)
            for column in range(whole if side <= _BYTE_SIDE else 0, columns):
                left, right = column * side, min(column * side + side, width)
                while left < right:
                    edge = min(left + _BYTE_SIDE, right)
                    row[column] += np.uint8(strip[edge] - strip[left])
                    left = edge
    return masses


@kernel
def _steps(strip: np.ndarray, side: int, count: int, out: np.ndarray) -> None:
    for i in range(count):
        out[i] = np.uint8(strip[np.uint64(i * side + side)] - strip[np.uint64(i * side)])


@kernel
def _cut_boxes(areas: np.ndarray, side: int) -> np.ndarray:
    """Rows of (index, area inside) for the boxes that the edge of the region cuts."""
    count = 0
    for i in range(len(areas)):
        count += (areas[i] > 0) & (areas[i] < side * side)
    cut = np.empty((count, 2), np.int64)
    found = i = 0
    while found < count:
        if 0 < areas[i] < side * side:
            cut[found, 0], cut[found, 1] = i, areas[i]
            found += 1
        i += 1
    return cut


@kernel
def _occupied_boxes(
    masses: np.ndarray, side: int, cut: np.ndarray, by_mass: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Mass over share, and share of a whole box, for each occupied box. Equal whole boxes are pooled."""
    area = side * side
    pooled = side <= _HISTOGRAM_SIDE
    capacity = len(cut) + (area if pooled else len(masses))
    densities, shares, found = np.empty(capacity), np.empty(capacity), 0
    for k in range(len(cut)):
        mass, share = masses[cut[k, 0]], cut[k, 1] / area
        masses[cut[k, 0]] = 0
        densities[found], shares[found] = mass / share, share
        found += mass > 0
    if not by_mass:
        shares[found] = len(masses) - _count_equal(masses, 0)
        return densities[:0], shares[: found + 1]
    if not pooled:
        for mass in masses:
            densities[found], shares[found] = mass, 1
            found += mass > 0
        return densities[:found], shares[:found]
    histogram = np.zeros(area + 1, np.int64)
    if side <= 3:
        for mass in range(1, area + 1):
            histogram[mass] = _count_equal(masses, mass)
    else:
        for i in range(len(masses)):
            histogram[np.uint32(masses[i])] += 1
    for mass in range(1, area + 1):
        densities[found], shares[found] = mass, histogram[mass]
        found += histogram[mass] > 0
    return densities[:found], shares[:found]


@kernel
def _count_equal(values: np.ndarray, wanted: int) -> int:
    count, value = np.int32(0), np.int32(wanted)
    for i in range(len(values)):
        count = np.int32(count + (values[i] == value))
    return int(count)
