"""What is shown is what is saved: labels with their axes and sizes, and tables with their names."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from viewer.driving import (
    TRUTH,
    agreement,
    assert_saves_as_the_command_line,
    discs,
    painted,
    write_hyperstack,
)

import fractcli
from fractcli.images.read import recorded_background

HYPERSTACK = np.array([discs(seed) for seed in range(6)]).reshape(2, 3, *discs().shape)


@pytest.mark.parametrize("layer", [{}, {"scale": (1, 10, 0.5, 0.5), "units": "um"}])
def test_labels_keep_the_time_and_depth_of_their_file(user, cli, layer):
    write_hyperstack("tz.tif", HYPERSTACK, "TZYX", spacing=10, finterval=4)
    user.open("tz.tif", **layer)
    user.paint_both(page=(1, 2))
    assert_saves_as_the_command_line(user, cli, "tz.tif")


def test_a_model_of_one_page_labels_only_that(user, cli):
    write_hyperstack("tz.tif", HYPERSTACK, "TZYX", spacing=10, finterval=4)
    tifffile.imwrite("truth.tif", TRUTH.astype(np.uint8))
    cli("train", "tz.tif", "--labels", "truth.tif", "--page", 4, "--output", "fourth.model")
    user.open("tz.tif")
    user.viewer.dims.set_point((0, 1), (1, 0))
    user.press("Load model", "fourth.model")
    assert_saves_as_the_command_line(user, cli, "tz.tif")
    np.testing.assert_array_equal(user.labels, tifffile.imread("command.tif"))

    user.viewer.dims.set_point(1, 2)
    user.wait()
    assert not user.labels.any() and "page 4" in user.widget.status.text()
    assert_saves_as_the_command_line(user, cli, "tz.tif")
    user.press("Save labels", "saved.png")
    np.testing.assert_array_equal(Image.open("saved.png"), tifffile.imread("command.tif"))

    # As in `segment`, a file must have that page, and an array is taken as it is.
    user.open("truth.tif")
    assert ["no page 4" in each for each in user.complaints] == [True]
    user.viewer.add_image(discs())
    user.wait()
    np.testing.assert_array_equal(user.labels, fractcli.segment(discs(), model="fourth.model"))


def test_a_blank_page_of_an_inverted_stack_is_read_from_its_file(user, cli):
    pages = np.array([*HYPERSTACK[0, :2], np.full_like(discs(), 90)])
    size = {"resolution": (2e4, 2e4), "resolutionunit": "centimeter"}
    tifffile.imwrite("negative.tif", pages, photometric="miniswhite", **size)
    user.open("negative.tif")
    user.paint_both(page=(1,))
    assert_saves_as_the_command_line(user, cli, "negative.tif")


def test_labels_take_time_and_depth_from_a_layer(user):
    units = ("min", "mm", "um", "um")
    user.viewer.add_image(HYPERSTACK, scale=(2, 0.01, 0.5, 0.25), units=units)
    user.wait()
    user.paint_both(page=(0, 0))
    user.press("Save labels", "saved.tif")
    with tifffile.TiffFile("saved.tif") as saved:
        assert (saved.series[0].axes, saved.series[0].shape) == ("TZYX", HYPERSTACK.shape)
        assert saved.pages[0].resolution == (4, 2)
        stated = saved.imagej_metadata
    assert (stated["spacing"], stated["unit"], stated["finterval"]) == (10, "um", 120)


def test_axes_that_nothing_names_stay_apart(user):
    user.viewer.add_image(HYPERSTACK)
    user.wait()
    user.paint_both(page=(0, 0))
    user.press("Save labels", "saved.tif")
    assert tifffile.imread("saved.tif").shape == HYPERSTACK.shape


@pytest.mark.parametrize("kind", ["inverted", "turned"])
def test_a_file_that_napari_shows_otherwise_gets_the_labels_of_the_command_line(user, cli, kind):
    if kind == "inverted":
        file = "negative.tif"
        tifffile.imwrite(file, discs(), photometric="miniswhite")
    else:
        file = "photo.jpg"
        exif = Image.Exif()
        exif[0x0112] = 6  # a quarter turn
        Image.fromarray(discs()).save(file, exif=exif, quality=95)
    painted(user, file)
    assert agreement(user.labels) > 0.95
    assert_saves_as_the_command_line(user, cli, file)


def test_sizes_follow_a_layers_affine(user):
    linear = np.array([[1.2, -1.1], [1.6, 2.7]])
    affine = np.block([[linear, np.ones((2, 1))], [0, 0, 1]])
    painted(user, scale=(0.5, 0.5), affine=affine, units="mm")
    table = user.widget.areas.model().table
    np.testing.assert_allclose(table["mm²"], table.pixels * np.linalg.det(linear) / 4)
    image = user.viewer.layers["discs"]
    for layer in user.viewer.layers:
        np.testing.assert_allclose(layer.data_to_world((5, 9)), image.data_to_world((5, 9)))


def test_px_is_no_length(user):
    painted(user, units="px")
    assert agreement(user.labels) > 0.95
    assert list(user.widget.areas.model().table) == ["class", "name", "percent", "pixels"]


def test_the_background_can_be_named(user):
    painted(user)
    for choice, index in (("Class 2", 2), ("None", 0), ("Automatic", 1)):
        user.choose(user.widget.background, choice)
        user.press("Save labels", "saved.png")
        assert recorded_background("saved.png") == index


def test_a_table_names_its_image_page_and_class(user):
    write_hyperstack("stack.tif", HYPERSTACK[0], "ZYX")
    user.open("stack.tif")
    user.viewer.dims.set_point(0, 2)
    user.paint_both(page=(2,))
    user.name_class(1, "<b>pore")
    user.press("Measure objects")
    for title in (user.widget.areas_title, user.widget.objects_title):
        assert "stack, page 3" in title.text()
    assert "<b>pore" in user.widget.objects_title.text()

    user.press("Save table", "objects.csv")
    names = pd.read_csv("objects.csv")[["path", "page", "class", "class_name"]]
    assert set(names.itertuples(index=False)) == {(str(Path.cwd() / "stack.tif"), 3, 2, "<b>pore")}


@pytest.mark.parametrize("change", ["page", "class", "stroke", "size", "other image", "no image"])
def test_a_table_goes_with_what_it_measured(user, change):
    image = user.viewer.add_image(HYPERSTACK[0], units="um")
    user.wait()
    strokes = user.paint_both(page=(1,))
    user.press("Measure objects")
    user.choose(user.widget.maps, "Uncertainty")
    assert len(user.widget.objects.model().table) >= 2

    changes = {
        "page": lambda: user.viewer.dims.set_point(0, 0),
        "class": lambda: user.choose(user.widget.classes, "Class 1"),
        "stroke": lambda: strokes.paint((1, 10, 130), 2),
        "size": lambda: setattr(image, "scale", (1, 2, 2)),
        "other image": lambda: user.viewer.add_image(discs(9), units="um"),
        "no image": lambda: user.viewer.layers.remove(image),
    }
    changes[change]()
    user.wait()
    assert user.widget.objects.model().table is None
    user.press("Save table", "objects.csv")
    assert len(user.complaints) == 1 and not Path("objects.csv").exists()


def test_dialogs_add_a_suffix_and_then_ask_before_replacing(user):
    painted(user)
    user.press("Measure objects")
    suffixes = {
        "Save labels": ".tif",
        "Save model": ".model",
        "Save table": ".csv",
        "Save as": ".fractcli",
    }
    for button, suffix in suffixes.items():
        file = Path(f"day.2{suffix}")
        file.write_text("precious")
        for agrees in (False, True):
            user.answers = [agrees]
            user.press(button, "day.2")
            assert (file.read_bytes() != b"precious") == agrees
