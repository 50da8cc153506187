"""What each job takes from the command line and from Python, on small and large real inputs.

python benchmarks/jobs.py DATA [WORD...]    every job, or those whose names hold one of the words
python benchmarks/jobs.py DATA baselines    the classic methods

DATA holds `uiuc`, `elpv` and `kolektor` (see defects.py), `pixels/superalloy` (see
segmentation.py), and `bone`: 200 micro-CT slices, from gianthk/ciclope on GitHub.
The jobs need the extras deep, dicom and volumes. Add --avx2 to hold all libraries to AVX2.
"""

import os
import tempfile
import warnings
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import NamedTuple

import nibabel
import numpy as np
import pandas as pd
import pydicom
import tifffile
from harness import FRACTCLI, arguments, begin_table, machine, print_row, run_command, wall_seconds
from PIL import Image
from skimage.filters import threshold_otsu
from skimage.util import montage

import fractcli
from fractcli.descriptors.baselines import BASELINES


class InputSize(NamedTuple):
    """How large the inputs of the jobs are."""

    cell_step: int  # every so many solar cells are listed
    commutators: int
    pages: int  # of the stack to segment
    enlarged: bool  # whether single images are tiled, and the volume is mirrored


class Job(NamedTuple):
    """One job, as the arguments of a command and as a Python call."""

    words: list[str]
    call: Callable


SIZES = {
    "small": InputSize(cell_step=40, commutators=16, pages=5, enlarged=False),
    "large": InputSize(cell_step=4, commutators=64, pages=64, enlarged=True),
}
PRECIPITATE_LABEL = 3  # in the label images of the superalloy
# The Python function of each command that has another name.
FUNCTION_NAMES = {"list": "list_images", "measure": "measure_table", "segment": "segment_files"}
SWEEP = """
source: cells.csv
descriptors: [bc]
sweep:
  bc.box_sizes: [[2, 4, 8], [2, 4, 8, 16]]
  classifier: [lda, knn]
"""
INPUTS = """
Times are on the clock, with all cores and an empty feature cache. A command includes its start-up.

| Input | Small | Large |
| --- | --- | --- |
| Solar cells of ELPV, 300x300, with their classes or grades | 66 | 656 |
| The same for `deep` and `deep_large`: up to 50 of a class, in two splits | 66 | 100 |
| One image to explain or map | One cell | 36 cells side by side |
| Commutators of KolektorSDD, 0.6 megapixels, with label images | 16 | 64 |
| A superalloy to segment, and its precipitates as objects | 512x512 | 64 such images side by side |
| A TIFF stack of the superalloy, with strokes on its first page | 5 pages | 64 pages |
| A shape: bone in micro-CT | One slice, 200x200 | 196 slices side by side |
| A surface: UIUC photographs | One, 640x480 | 36 side by side |
| A volume of bone, as NIfTI, a DICOM series or a TIFF stack | 100³ | 200³, mirrored to 400³ |"""


def read_images(folder, pattern, limit=200):
    files = sorted(folder.glob(pattern))[:limit]
    return [fractcli.read_image(file) for file in files]


def save_montage(name, images, side, size):
    """Save `side` by `side` images as one, or the first alone if the inputs are small.

    Where there are too few images they come again, rotated.
    """
    if not size.enlarged:
        side = 1
    tiles = []
    for position in range(side**2):
        quarter_turns, index = divmod(position, len(images))
        tiles.append(np.rot90(images[index], quarter_turns))
    Image.fromarray(montage(tiles)).save(name)


def write_dicom(name, pixels, **elements):
    """Save an 8-bit image as a DICOM file, with these further elements."""
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.CTImageStorage
    dataset.update(elements)
    dataset.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", bits_stored=8)
    dataset.save_as(name, enforce_file_format=True)


def write_solar_cells(folder, size):
    cells = pd.read_csv(folder / "elpv.csv")
    cells["path"] = f"{folder}/" + cells["path"]
    listed = cells[:: size.cell_step]
    listed.to_csv("cells.csv", index=False)
    # `--per-class 50` would refuse the small listing, which has fewer than 50 defects.
    listed.groupby("label").head(50).to_csv("few_cells.csv", index=False)

    grades = pd.read_csv(folder / "labels.csv", sep=r"\s+", header=None)[1]
    graded = cells.drop(columns="label").assign(value=grades)
    graded[:: size.cell_step].to_csv("grades.csv", index=False)

    Path("dicom").mkdir()
    as_dicom = listed.copy()
    names = [f"dicom/{index}.dcm" for index in as_dicom.index]
    for name, path in zip(names, as_dicom.path, strict=True):
        write_dicom(name, fractcli.read_image(path))
    as_dicom.assign(path=names).to_csv("dicom.csv", index=False)

    Path("sweep.yaml").write_text(SWEEP)
    save_montage("cell.png", read_images(folder, "images/*.png", 36), 6, size)


def write_commutators(folder, size):
    listing = fractcli.list_images(folder / "kolektor.csv", labels=folder)
    listing = listing[["path", "group", "label_image"]]
    listing[: size.commutators].to_csv("parts.csv", index=False)


def write_superalloy(folder, size):
    save_montage("alloy.png", read_images(folder, "images/*"), 8, size)
    precipitates = [labels == PRECIPITATE_LABEL for labels in read_images(folder, "labels/*")]
    save_montage("objects.png", precipitates, 8, size)

    # Only the first tile has strokes.
    first = read_images(folder, "strokes/*")[0]
    strokes = np.zeros_like(np.array(Image.open("alloy.png")))
    strokes[: len(first), : len(first)] = first
    Image.fromarray(strokes).save("strokes.png")

    # The same for a stack, whose pages are the images in turn.
    images = read_images(folder, "images/*")
    pages = np.array([images[page % len(images)] for page in range(size.pages)])
    tifffile.imwrite("stack.tif", pages, photometric="minisblack")
    strokes = np.zeros_like(pages)
    strokes[0] = first
    tifffile.imwrite("stack_strokes.tif", strokes, photometric="minisblack")


def write_bone(folder, size):
    scan = np.array(read_images(folder, "*.tif"))
    bone = scan > threshold_otsu(scan)
    save_montage("shape.png", list(bone), 14, size)

    volume = bone[:100, :100, :100]
    if size.enlarged:
        volume = np.pad(bone, (0, 200), "symmetric")
    volume = volume.astype(np.uint8)
    nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)), "bone.nii.gz")
    tifffile.imwrite("bone.tif", volume, photometric="minisblack")

    Path("series").mkdir()
    series = pydicom.uid.generate_uid()
    for depth, pixels in enumerate(volume):
        write_dicom(
            f"series/{depth:03}.dcm",
            pixels,
            SeriesInstanceUID=series,
            PixelSpacing=[1, 1],
            ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
            ImagePositionPatient=[0, 0, depth],
        )


def write_inputs(data, size):
    """Write the files that the jobs read into the current folder."""
    write_solar_cells(data / "elpv", size)
    write_commutators(data / "kolektor", size)
    write_superalloy(data / "pixels/superalloy/test", size)
    save_montage("surface.png", read_images(data / "uiuc", "T01*/*.jpg", 36), 6, size)
    write_bone(data / "bone", size)


def as_flags(options):
    flags = []
    for key, value in options.items():
        flag = "--" + key.replace("_", "-")
        if value is not True:
            flag += f"={value}"
        flags.append(flag)
    return flags


def as_call(command, inputs, options):
    """Return the Python call that does what the command does."""
    options = dict(options)
    if "map" in options:
        map_path = options.pop("map")
        return partial(fractcli.predict_map, *inputs, map_path, **options)

    function = getattr(fractcli, FUNCTION_NAMES.get(command, command))
    if command in ("train", "report"):
        # These functions write nothing, and return something to save.
        output = options.pop("output")
        force = options.pop("force")
        return lambda: function(*inputs, **options).save(output, force=force)
    return partial(function, *inputs, **options)


def job(command, /, *inputs, **options):
    """Return the `Job` of a command."""
    if "output" in options or "map" in options:
        options["force"] = True  # every run of the job writes the same path
    words = [command, *inputs, *as_flags(options)]
    return Job(words, as_call(command, inputs, options))


def everyday_jobs():
    """Return the jobs by name, in an order in which each finds the files that it needs."""
    return {
        "list": job("list", "cells.csv", output="listed.csv"),
        "extract": job("extract", "cells.csv"),
        "evaluate": job("evaluate", "cells.csv"),
        "evaluate, `bc,l`": job("evaluate", "cells.csv", descriptors="bc,l", name="paper"),
        **descriptor_jobs(["auto,deep", "auto,deep_large"]),
        "evaluate a sweep of four": job("evaluate", "sweep.yaml"),
        "evaluate DICOM files": job("evaluate", "dicom.csv"),
        "evaluate a regression": job("evaluate", "grades.csv"),
        "report": job("report", "cells.csv", output="cells.html"),
        "train": job("train", "cells.csv", sensitivity=90, positive="defect", output="cells.model"),
        "predict": job("predict", "cells.model", "cells.csv"),
        "predict a map": job("predict", "cells.model", "cell.png", map="map.png"),
        "explain": job("explain", "cells.model", "cell.png", output="why.png"),
        "evaluate pixels": job("evaluate", "parts.csv", labels="parts.csv", folds=2),
        "train pixels": job("train", "parts.csv", labels="parts.csv", output="parts.model"),
        "segment with a model": job(
            "segment", "parts.csv", model="parts.model", output="segmented"
        ),
        "segment from strokes": job(
            "segment", "alloy.png", strokes="strokes.png", output="labels.png"
        ),
        "segment a stack": job(
            "segment", "stack.tif", strokes="stack_strokes.tif", output="stack_labels.tif"
        ),
        "segment into regions": job("segment", "alloy.png", regions=2, output="regions.png"),
        "measure a shape": job("measure", "shape.png", foreground="light"),
        "measure like ImageJ": job("measure", "shape.png", foreground="light", like="imagej"),
        "measure a surface": job("measure", "surface.png"),
        "measure objects": job("measure", "objects.png", objects=True, output="objects.csv"),
        "measure a volume": job("measure", "bone.nii.gz", volume=True, foreground="light"),
        "measure a DICOM series": job("measure", "series", volume=True, foreground="light"),
        "measure a TIFF stack": job("measure", "bone.tif", volume=True, foreground="light"),
    }


def descriptor_jobs(descriptors):
    """Return a short evaluation of each descriptor, by name."""
    jobs = {}
    for name in descriptors:
        jobs[f"evaluate, `{name}`"] = job("evaluate", "few_cells.csv", descriptors=name, repeats=2)
    return jobs


def select_jobs(words):
    """Return the jobs that the script's arguments ask for."""
    if not words:
        return everyday_jobs()
    if words[0] == "baselines":
        return descriptor_jobs(BASELINES)

    selected = {}
    for name, candidate in everyday_jobs().items():
        if any(word in name for word in words):
            selected[name] = candidate
    return selected


def uncached_seconds(work):
    """Return the wall-clock time of `work()`, with an empty feature cache."""
    with tempfile.TemporaryDirectory() as cache_dir:
        os.environ["FRACTCLI_CACHE"] = cache_dir
        return wall_seconds(work)


def time_jobs(data, jobs):
    columns = ["Job"]
    for size_name, size in SIZES.items():
        Path(size_name).mkdir()
        with chdir(size_name):
            write_inputs(data, size)
        columns += [f"Command, {size_name}", f"Python, {size_name}"]

    begin_table(f"Seconds for each job\n\n{machine()}", columns)
    for name, (words, call) in jobs.items():
        with chdir("small"):
            uncached_seconds(call)  # so that no timed run compiles, and no timed call imports

        times = []
        for size_name in SIZES:
            with chdir(size_name):
                times.append(uncached_seconds(partial(run_command, *FRACTCLI, *words)))
                times.append(uncached_seconds(call))
        print_row(name, *(f"{seconds:.2f}" for seconds in times))
    print(INPUTS)


def main():
    words = arguments()
    if not words:
        raise SystemExit(__doc__)
    data = Path(words[0]).resolve()
    jobs = select_jobs(words[1:])

    os.environ["FRACTCLI_RESULTS"] = "runs"
    warnings.simplefilter("ignore", fractcli.InputWarning)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        time_jobs(data, jobs)


if __name__ == "__main__":
    main()
