"""The search for near-duplicates and overlapping tiles: what it finds, and what it costs.

python benchmarks/copies.py found DATA     among the benchmark and field sets in the folder DATA
python benchmarks/copies.py cost [N ...]   on so many small images
"""

import csv
import io
import resource
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import machine, print_header, print_row, timed
from PIL import Image, ImageFilter
from scipy.ndimage import gaussian_filter

from fractcli.copies import SIGNATURES, find_related_images, groups_of
from fractcli.copies.groups import group_labels
from fractcli.core.workspace import Workspace
from fractcli.sources.samples import Sample
from fractcli.store.features import Features

TRIALS = 50  # near-duplicates of each kind, and pairs of tiles of each kind
JPEG_QUALITIES = {"Lossless": None, "JPEG 90": 90, "JPEG 75": 75, "JPEG 50": 50}
TILE_SIDES = (32, 64, 160)
SMALLEST_SOURCE = 300  # pixels a side: room for two of the largest tiles
SET_SIZES = (5_000, 20_000, 50_000)


def cropped(image, left, top, right, bottom):
    """Return the image with these fractions cut off its sides."""
    width, height = image.size
    return image.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height))


def resized(image, factor):
    return image.resize([round(factor * side) for side in image.size])


def exposed(image, gain, gamma):
    return image.point(lambda value: min(255, round(255 * gain * (value / 255) ** gamma)))


def compressed(image, quality):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Image.open(file)


def noisy(image):
    pixels = np.random.default_rng(0).normal(np.asarray(image), 5)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def altered_in_every_way(image):
    image = image.transpose(Image.Transpose.ROTATE_90)
    image = cropped(image, 0.05, 0.02, 0, 0.04)
    image = resized(image, 0.75)
    image = exposed(image, gain=0.8, gamma=1.2)
    return compressed(image, 75)


CHANGES = {
    "flipped": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "JPEG 40": lambda image: compressed(image, 40),
    "half the size": lambda image: resized(image, 0.5),
    "half as bright": lambda image: exposed(image, gain=0.5, gamma=1),
    "1.4 times as bright, clipped": lambda image: exposed(image, gain=1.4, gamma=1),
    "noise of 5 grey levels": noisy,
    "blur of 1 pixel": lambda image: image.filter(ImageFilter.GaussianBlur(1)),
    "5% off each side": lambda image: cropped(image, 0.05, 0.05, 0.05, 0.05),
    "10% off each side": lambda image: cropped(image, 0.1, 0.1, 0.1, 0.1),
    "10% off two adjacent sides": lambda image: cropped(image, 0.1, 0.1, 0, 0),
    "20% off two adjacent sides": lambda image: cropped(image, 0.2, 0.2, 0, 0),
    "turned, cropped, resized, darkened, JPEG 75": altered_in_every_way,
}


def as_samples(images):
    samples = []
    for number, image in enumerate(images):
        samples.append(Sample(str(number), Path(), array=np.asarray(image)))
    return samples


def read_grey(root, pattern):
    return [Image.open(file).convert("L") for file in sorted(root.glob(pattern))]


def count_found_duplicates(originals, workspace):
    """Return, for each change, how many altered images are grouped with their originals.

    They are hidden among the originals, and no original has two in one search.
    """
    order = np.random.default_rng(0).permutation(len(originals))
    changes = list(CHANGES.values())
    changes_per_search = len(originals) // TRIALS

    counts = []
    for start in range(0, len(changes), changes_per_search):
        batch = changes[start : start + changes_per_search]
        sources = order[: len(batch) * TRIALS].reshape(len(batch), TRIALS)
        duplicates = []
        for change, indices in zip(batch, sources, strict=True):
            duplicates += [change(originals[index]) for index in indices]

        groups = groups_of(as_samples(originals + duplicates), workspace)
        duplicate_groups = groups[len(originals) :].reshape(sources.shape)
        counts.extend(np.sum(duplicate_groups == groups[sources], axis=1))
    return counts


def count_found_overlaps(originals, side, quality, workspace):
    """Return how many pairs of overlapping tiles are grouped, of one pair from each image.

    A pair shares a quarter of its area, at a corner or along a side, and is off JPEG's grid.
    """
    rng = np.random.default_rng(0)
    at_corner = np.array([side // 2 + 1, side // 2 - 1])
    along_side = np.array([1, 3 * side // 4 - 1])
    shifts = [at_corner, along_side]

    tiles = []
    for number, image in enumerate(originals):
        shift = shifts[number % 2]
        corner = rng.integers(0, np.array(image.size) - side - shift)
        for position in (corner, corner + shift):
            left, top = position.tolist()  # Pillow 13 refuses NumPy integers
            tile = image.crop((left, top, left + side, top + side))
            if quality:
                tile = compressed(tile, quality)
            tiles.append(tile)

    groups = groups_of(as_samples(tiles), workspace)
    return np.sum(groups[::2] == groups[1::2])


def real_sets(root):
    """Return the samples of each set, by its title, with the groups that the set itself names."""

    def matching(pattern, group_of=lambda file: ""):
        files = sorted(root.glob(pattern))
        return [Sample(file.name, file, group=group_of(file)) for file in files]

    def listed(listing):
        rows = csv.DictReader(listing.read_text().splitlines())
        folder = listing.parent
        return [Sample(row["path"], folder / row["path"], group=row["group"]) for row in rows]

    return {
        "Magnetic tiles, each shot at about six exposures": matching("tiles/MT_*/**/*.jpg"),
        "Breast ultrasound": matching("busi/*/images/*.png"),
        "Solar cells, by runs of about 60": listed(root / "elpv/elpv.csv"),
        "KolektorSDD, by commutator": listed(root / "kolektor/kolektor.csv"),
        "DTD, first ten classes": matching("dtd10/*/*.jpg"),
        "1200Tex, by leaf": matching("1200tex/**/*.png", lambda file: file.name[:7]),
        "KTH-TIPS2b, by sample": matching("kth_tips2b/**/*.png", lambda file: str(file.parent)),
    }


def print_duplicates(root, workspace):
    print("## Finding near-duplicates\n")
    print(f"Altered copies that are found, of {TRIALS} hidden among a set's images.\n")
    print_header(["Change", "KTH-TIPS2b, wool", "DTD, first ten classes"])
    in_wool = count_found_duplicates(read_grey(root, "kth_tips2b/**/wool/*/*.png"), workspace)
    in_dtd = count_found_duplicates(read_grey(root, "dtd10/*/*.jpg"), workspace)
    for cells in zip(CHANGES, in_wool, in_dtd, strict=True):
        print_row(*cells)


def print_overlaps(root, workspace):
    print("\n## Finding overlapping tiles")
    print(
        f"\nPairs of tiles that are found, of {TRIALS}. "
        "They share a quarter of their area, and their JPEG blocks do not line up.\n"
    )
    print_header(["Cut from", "Side", *JPEG_QUALITIES])
    patterns = {
        "Brodatz": "brodatz/*.png",
        "DTD": "dtd10/*/*.jpg",
        "Breast ultrasound": "busi/*/images/*.png",
    }
    for name, pattern in patterns.items():
        images = read_grey(root, pattern)
        large = [image for image in images if min(image.size) >= SMALLEST_SOURCE]
        evenly_spaced = np.linspace(0, len(large) - 1, TRIALS, dtype=int)
        originals = [large[index] for index in evenly_spaced]
        for side in TILE_SIDES:
            counts = []
            for quality in JPEG_QUALITIES.values():
                counts.append(count_found_overlaps(originals, side, quality, workspace))
            print_row(name, side, *counts)


def print_groups(root, workspace):
    print("\n## Near-duplicates and overlapping tiles in real sets")
    print(
        "\nThe groups of real sets: as named, with copies joined, and with overlapping tiles too.\n"
    )
    print_header(["Set", "Images", "Named", "With copies", "With overlaps", "Pairs of copies"])
    for name, samples in real_sets(root).items():
        found = find_related_images(Features(samples, SIGNATURES, workspace), workspace)
        named = group_labels(samples)
        with_duplicates = group_labels(samples, found.copies)
        with_overlaps = found.groups(samples)
        group_counts = [groups.max() + 1 for groups in (named, with_duplicates, with_overlaps)]
        print_row(name, len(samples), *group_counts, len(found.copies))


def small_images(count):
    """Yield random textures of 64x64 pixels and several grain sizes, in runs of ten.

    In each run, image 8 overlaps image 0 by half, and image 9 is a near-duplicate of image 1.
    """
    rng = np.random.default_rng(0)
    for _ in range(count // 10):
        noise = rng.normal(size=(8, 64, 96))
        sigmas = rng.uniform(0.8, 2.5, 2)
        fields = gaussian_filter(noise, (0, *sigmas))
        wide = (128 + 35 * fields / fields.std()).clip(0, 255).astype(np.uint8)

        for image in wide:
            yield image[:, :64].copy()
        yield wide[0][:, 32:].copy()
        original = Image.fromarray(wide[1][:, :64])
        yield altered_in_every_way(original).resize((64, 64))


def print_cost(counts, scratch):
    print("## The cost of the search for near-duplicates\n")
    print(
        "Processor time for images of 64x64 pixels. "
        "A tenth are altered copies, and a tenth overlap another by half.\n"
        "The memory is the peak of the whole process, which holds the images.\n"
    )
    print_header(
        [
            "Images",
            "Copies found",
            "Overlaps found",
            "Thumbnails and anchors, s",
            "Search, s",
            "Both, ms an image",
            "Search from the cache, s",
            "Memory, MB",
        ]
    )
    for count in counts:
        samples = as_samples(small_images(count))
        workspace = Workspace(scratch / str(count), jobs=1)
        features, reading_seconds = timed(partial(Features, samples, SIGNATURES, workspace))
        search = partial(find_related_images, features, workspace)
        found, search_seconds = timed(search)
        cached_seconds = timed(search).seconds

        groups = found.groups(samples).reshape(-1, 10)
        duplicate_recall = np.mean(groups[:, 1] == groups[:, 9])
        overlap_recall = np.mean(groups[:, 0] == groups[:, 8])
        peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print_row(
            count,
            f"{duplicate_recall:.1%}",
            f"{overlap_recall:.1%}",
            f"{reading_seconds:.2f}",
            f"{search_seconds:.2f}",
            f"{1000 * (reading_seconds + search_seconds) / count:.2f}",
            f"{cached_seconds:.2f}",
            peak_megabytes,
        )
    print(f"\n{machine()}")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        match sys.argv[1:]:
            case ["found", folder]:
                workspace = Workspace(Path(scratch), jobs=1)
                print_duplicates(Path(folder), workspace)
                print_overlaps(Path(folder), workspace)
                print_groups(Path(folder), workspace)
            case ["cost"]:
                print_cost(SET_SIZES, Path(scratch))
            case ["cost", *counts]:
                print_cost(map(int, counts), Path(scratch))
            case _:
                sys.exit(__doc__)


if __name__ == "__main__":
    main()
