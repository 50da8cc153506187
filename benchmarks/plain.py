"""Each descriptor as a skilled user would write it with scikit-image, OpenCV, SciPy and NumPy."""

import cv2
import numpy as np
from scipy import fft, ndimage
from skimage.feature import local_binary_pattern

# Nothing comes from fractcli, so that the scripts built on this file do not pay for importing it.
PLS_PAIRS = ((4, 1), (16, 2), (16, 3), (8, 5), (16, 5))
DEFAULT_PAIRS = (*PLS_PAIRS, (8, 1), (8, 2), (8, 3), (8, 8), (8, 12), (12, 1.5))
CLASSIC_PAIRS = ((8, 1), (16, 2), (24, 3))
BOX_SIZES, DILATION_RADII, GLIDING_SIZES = (2, 4, 8), range(1, 10), range(2, 15)
SPECTRUM_SIZES, ORDERS = (2, 3, 5, 10, 25, 50, 100, 125, 250), (-4, -2, -1, 0, 1, 2, 4)
VARIANCE_CUTS = 3.0 ** np.arange(1, 8)
GABOR_BANK = [(f, np.pi * k / 5, 0.28311 * f, 0.26018 * f) for f in (0.05, 0.1, 0.2, 0.4) for k in range(5)]

cv2.setNumThreads(1)


def disc(radius):
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return (x * x + y * y <= radius * radius).astype(np.uint8)


DISCS = {radius: disc(radius) for radius in DILATION_RADII}


def codes(image, points, radius, method="uniform"):
    border = int(np.ceil(radius))
    return local_binary_pattern(image, points, radius, method)[border:-border, border:-border]


def line(scales, logs):
    x = np.log(scales)
    slope = (logs * (x - x.mean())).sum(axis=-1) / ((x - x.mean()) ** 2).sum()
    return slope, logs.mean(axis=-1) - slope * x.mean()


def log_line(scales, values):
    return line(scales, np.log(np.maximum(values, 1e-12)))


def tiles(integral, side):
    """The mass of each box, and the share of it that is inside."""
    y, x = (np.append(np.arange(0, n - 1, side), n - 1) for n in integral.shape)
    masses = np.diff(np.diff(integral.take(y, axis=0).take(x, axis=1), axis=0), axis=1)
    return masses, np.outer(np.diff(y) / side, np.diff(x) / side)


def box_line(integral, area):
    counts = [shares[masses > 0].sum() for masses, shares in (tiles(integral, s) for s in BOX_SIZES)]
    return log_line(BOX_SIZES, np.array(counts) / area)


def spectrum(integral, sides, q):
    entropies = np.zeros((len(q), len(sides)))
    for at, side in enumerate(sides):
        masses, shares = tiles(integral, side)
        occupied = masses > 0
        if occupied.any():
            shares = shares[occupied]
            logs = np.log(masses[occupied] / shares)
            powers = np.exp(np.outer(q, logs))
            partition = powers @ shares
            entropies[:, at] = q * (powers @ (shares * logs)) / partition - np.log(partition)
    return line(sides, entropies)[0]


def gliding_line(integral):
    values = []
    for side in GLIDING_SIZES:
        rows = integral[side:] - integral[:-side]
        masses = rows[:, side:] - rows[:, :-side]
        values.append(masses.size * cv2.norm(masses, cv2.NORM_L2SQR) / max(cv2.sumElems(masses)[0], 1) ** 2)
    return log_line(GLIDING_SIZES, values)


def fractal_lbp(image, measures=("bc", "bm", "l", "mf"), pairs=DEFAULT_PAIRS):
    features = {measure: [] for measure in measures}
    for points, radius in pairs:
        coded = codes(image, points, radius).astype(np.uint8)
        for code in range(points + 2):
            mask = (coded == code).view(np.uint8)
            integral = cv2.integral(mask) if {"bc", "l", "mf"} & set(measures) else None
            if "bc" in measures:
                features["bc"] += box_line(integral, mask.size)
            if "bm" in measures:
                areas = [cv2.countNonZero(cv2.dilate(mask, shape)) / mask.size for shape in DISCS.values()]
                features["bm"] += log_line(DILATION_RADII, areas)
            if "l" in measures:
                features["l"] += gliding_line(integral)
            if "mf" in measures:
                features["mf"] += list(spectrum(integral, SPECTRUM_SIZES, np.array(ORDERS)))
            if "hist" in measures:
                features["hist"].append(cv2.countNonZero(mask) / mask.size)
    return np.concatenate(list(features.values()))


def shares(coded, count, weights=None):
    counts = np.bincount(coded.astype(np.intp).ravel(), None if weights is None else weights.ravel(), count)
    return counts / max(counts.sum(), 1e-12)


def lbp(image):
    return np.sqrt(np.concatenate([shares(codes(image, p, r), p + 2) for p, r in CLASSIC_PAIRS]))


def variance(image, points, radius):
    return np.nan_to_num(codes(image, points, radius, "var"))


def lbp_var(image):
    joint = [
        (codes(image, p, r) * 8 + np.digitize(variance(image, p, r), VARIANCE_CUTS), p)
        for p, r in CLASSIC_PAIRS
    ]
    return np.sqrt(np.concatenate([shares(coded, 8 * (p + 2)) for coded, p in joint]))


def lbpv(image):
    return np.sqrt(
        np.concatenate([shares(codes(image, p, r), p + 2, variance(image, p, r)) for p, r in CLASSIC_PAIRS])
    )


def lbp_hf(image):
    features = []
    for points, radius in CLASSIC_PAIRS:
        counts = shares(codes(image, points, radius, "nri_uniform"), points * (points - 1) + 3)
        features += [np.abs(np.fft.rfft(counts[1:-2].reshape(-1, points))).ravel(), counts[[0, -2, -1]]]
    return np.sqrt(np.concatenate(features))


def differences(image, points, radius):
    """Sample minus centre for each point of the circle, by OpenCV's sub-pixel crop."""
    height, width = image.shape
    size, middle = (width - 2 * radius, height - 2 * radius), ((width - 1) / 2, (height - 1) / 2)
    angles = 2 * np.pi * np.arange(points) / points
    centres = zip(middle[0] + radius * np.cos(angles), middle[1] - radius * np.sin(angles), strict=True)
    return (
        np.array([cv2.getRectSubPix(image, size, at) for at in centres])
        - image[radius:-radius, radius:-radius]
    )


def uniform(bits):
    changes = (bits != np.roll(bits, 1, axis=0)).sum(axis=0, dtype=np.uint8)
    return np.where(changes <= 2, bits.sum(axis=0, dtype=np.uint8), np.uint8(len(bits) + 1))


def clbp(image):
    features = []
    for points, radius in CLASSIC_PAIRS:
        around, centre = (
            differences(image.astype(np.float32), points, radius),
            image[radius:-radius, radius:-radius],
        )
        sizes = np.abs(around)
        joint = uniform(around >= 0).astype(np.intp) * (points + 2) + uniform(sizes >= sizes.mean())
        features.append(shares(joint * 2 + (centre >= centre.mean()), 2 * (points + 2) ** 2))
    return np.sqrt(np.concatenate(features))


def plus(image):
    """The same work as grey `plus`, with OpenCV's resampling in place of the spline."""
    level, features = image.astype(np.float32), []
    binomial, brightness = np.array([0.25, 0.5, 0.25], np.float32), image.mean()
    for radius, reduced in ((1, False), (2, False), (3, True), (3, True), (3, True)):
        level = (
            cv2.resize(level, None, fx=0.7071, fy=0.7071, interpolation=cv2.INTER_AREA) if reduced else level
        )
        smoothed = level
        for _ in range(radius - 1):
            smoothed = cv2.sepFilter2D(smoothed, -1, binomial, binomial)[1:-1, 1:-1]
        around = differences(np.ascontiguousarray(smoothed), 8, radius)
        contrast = np.abs(around).mean()
        steps = np.float32([0.6 * contrast, 1.5 * contrast, 0.02 * brightness])
        for bits in (around >= 0, *(side for step in steps for side in (around >= step, around <= -step))):
            coded = uniform(bits)
            for code in range(10):
                mask = (coded == code).view(np.uint8)
                features += [
                    cv2.countNonZero(each) / mask.size for each in (mask, cv2.dilate(mask, DISCS[3]))
                ]
    return np.array(features)


def mfs(image):
    grey, features = image.astype(np.float32), []
    gradient = cv2.magnitude(cv2.Sobel(grey, -1, 1, 0, ksize=1), cv2.Sobel(grey, -1, 0, 1, ksize=1))
    for mass in (grey + 1, gradient + 1, np.abs(cv2.Laplacian(grey, -1)) + 1):
        two, four, eight, sixteen = (
            cv2.log(cv2.boxFilter(mass, -1, (s, s), normalize=False)) for s in (2, 4, 8, 16)
        )
        slopes = (3 * (sixteen - two) + eight - four)[9:-8, 9:-8] / np.float32(10 * np.log(2))
        levels = ((slopes - 1) * np.float32(26 / 3)).clip(0, 25).astype(np.uint8)
        features += [-box_line(cv2.integral((levels == k).view(np.uint8)), levels.size)[0] for k in range(26)]
    return np.array(features)


def lacunarity(image):
    ratios = []
    for side in range(1, 21):
        rows, columns, layers = image.shape[0] // side, image.shape[1] // side, 255 // side + 1
        tile = (np.arange(rows * side) // side * columns)[:, None] + np.arange(columns * side) // side
        cubes = (tile * layers + image[: rows * side, : columns * side] // side).ravel()
        # Counting is faster than sorting once the cubes are few.
        masses = np.bincount(cubes) if side > 2 else np.unique(cubes, return_counts=True)[1]
        ratios.append(masses @ masses / cubes.size)
    t = np.log(np.arange(1, 21))
    weights = np.exp(-0.5 * ((t[:18, None] - t) / 0.1) ** 2)
    return weights @ np.gradient(-np.log(ratios), t) / weights.sum(axis=1)


def gabor(image):
    """One forward transform, and one inverse for each filter: much faster than convolving."""
    transform = fft.fft2(image.astype(np.float32) - np.float32(image.mean()))
    v, u = (np.float32(fft.fftfreq(n)) for n in image.shape)
    energies = []
    for centre, angle, radial, tangential in np.float32(GABOR_BANK):
        along, across = (
            u * np.cos(angle) + v[:, None] * np.sin(angle),
            v[:, None] * np.cos(angle) - u * np.sin(angle),
        )
        exponent = ((along - centre) / radial) ** 2 + (across / tangential) ** 2
        response = fft.ifft2(transform * np.exp(np.maximum(-exponent / 2, -40))).ravel()
        energies.append(np.sqrt(np.vdot(response, response).real / image.size))
    return np.array(energies)


def ring_sums(transform):
    v, u = (fft.fftfreq(n) for n in transform.shape)
    rings = (np.sqrt(v[:, None] ** 2 + u**2) * 148 + 1e-9).astype(np.intp)
    return np.bincount(rings.ravel(), np.abs(transform).ravel())[:74] / transform.size**1.5


def fourier(image):
    return ring_sums(np.fft.fft2(image - image.mean()))


def fourier_single(image):
    return ring_sums(fft.fft2(image.astype(np.float32) - np.float32(image.mean())))


def gldm_statistics(histograms):
    k, features = np.arange(256), []
    for counts in histograms:
        p = counts / counts.sum()
        features += [p @ k**2, p @ p, -p[p > 0] @ np.log(p[p > 0]), p @ k, p @ (1 / (1 + k**2))]
    return np.array(features)


def displaced(a):
    return (a[:, :-1], a[:, 1:]), (a[:-1, 1:], a[1:, :-1]), (a[:-1], a[1:]), (a[:-1, :-1], a[1:, 1:])


def gldm(image):
    gaps = (np.abs(a - b).ravel() for a, b in displaced(image.astype(np.int16)))
    return gldm_statistics(np.bincount(gap, minlength=256) for gap in gaps)


def gldm_opencv(image):
    gaps = (cv2.absdiff(a, b) for a, b in displaced(image))
    return gldm_statistics(
        cv2.calcHist([gap], [0], None, [256], [0, 256]).ravel().astype(float) for gap in gaps
    )


def multifractal(image):
    return spectrum(cv2.integral(image, sdepth=cv2.CV_64F), (2, 4, 8, 16, 32), np.linspace(-10, 10, 101))


def volume(image):
    space = np.arange(int(image.min()) - 10, int(image.max()) + 11) != image[..., None]
    distances = ndimage.distance_transform_edt(space)
    counts = np.bincount(np.rint(distances[distances <= 10] ** 2).astype(np.intp))
    return np.log(counts.cumsum()[counts > 0][1:] / image.size)


DESCRIPTORS = {
    **{name: lambda image, name=name: fractal_lbp(image, [name]) for name in ("bc", "bm", "l", "mf", "hist")},
    "pls": lambda image: fractal_lbp(image, ["l"], PLS_PAIRS),
    **{
        f.__name__: f
        for f in (
            plus,
            lbp,
            lbp_var,
            lbpv,
            lbp_hf,
            clbp,
            mfs,
            lacunarity,
            gabor,
            fourier,
            gldm,
            multifractal,
            volume,
        )
    },
}
# Where tuning beats the plain way by much, both are timed.
TUNED = {"fourier": fourier_single, "gldm": gldm_opencv}
