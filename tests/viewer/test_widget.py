import threading
from importlib.util import find_spec
from pathlib import Path

import dask.array
import numpy as np
import pandas as pd
import pytest
import tifffile
from napari.layers._layer_actions import _convert_to_labels
from PIL import Image
from scipy import ndimage
from viewer.driving import TRUTH, agreement, discs, paint, painted

import fractcli
from fractcli.segmentation.features import TiledImage
from fractcli.viewer import choices, session


def test_strokes_of_the_mouse_give_the_labels_of_the_command_line(user, cli):
    Image.fromarray(discs()).save("discs.png")
    user.viewer.open("discs.png")
    user.wait()
    user.drag(1, (105, 10), (105, 70))
    user.wait()
    assert "Paint" in user.widget.status.text()
    user.drag(2, (40, 27), (40, 53))
    user.wait()
    strokes = user.viewer.layers["discs strokes"]
    assert (strokes.data[105, 12:68] == 1).all() and (strokes.data[40, 29:51] == 2).all()
    assert agreement(user.labels) > 0.95
    assert (user.viewer.layers.selection.active, strokes.mode) == (strokes, "paint")

    drawn = user.viewer.screenshot(flash=False).astype(int)
    assert (
        np.ptp(drawn[..., :3], axis=2) > 10
    ).mean() > 0.3  # the grey image is tinted on the screen

    user.press("Save model", "discs.model")
    user.press("Save labels", "saved.png")
    cli("segment", "discs.png", "--model", "discs.model", "--output", "command.png")
    for file in ("saved.png", "command.png"):
        with Image.open(file) as image:
            np.testing.assert_array_equal(image, user.labels)


def test_a_file_brings_its_range_and_pixel_size(user, cli):
    twelve_bits = [(281, "H", 1, 4095, True)]
    size = {"resolution": (2, 2), "metadata": {"unit": "um"}, "imagej": True}
    tifffile.imwrite("deep.tif", discs().astype(np.uint16) * 16, extratags=twelve_bits, **size)
    painted(user, "deep.tif")
    user.press("Save model", "deep.model")
    cli("segment", "deep.tif", "--model", "deep.model", "--output", "command.tif")
    np.testing.assert_array_equal(tifffile.imread("command.tif"), user.labels)
    assert user.widget.areas.model().table["µm²"][1] == np.sum(user.labels == 2) / 4


def test_a_layer_that_is_not_what_its_file_holds_is_pointed_out(user):
    tifffile.imwrite("discs.tif", discs())
    user.viewer.open("discs.tif")
    tifffile.imwrite("discs.tif", discs(1))
    user.wait()
    user.paint_both()
    assert agreement(user.labels) > 0.95
    assert ["other labels" in each for each in user.complaints] == [True]


def test_doubt_and_probabilities_are_those_of_the_library(user):
    strokes = painted(user)
    found = fractcli.fit_segmenter([discs()], [strokes.data]).apply(discs())
    user.choose(user.widget.maps, "Uncertainty")
    np.testing.assert_allclose(
        user.viewer.layers["uncertainty (%)"].data, 100 * found.doubt, atol=0.51
    )
    user.choose(user.widget.maps, "Probability of 2")
    shown = user.viewer.layers["probability of 2 (%)"].data
    np.testing.assert_allclose(shown, 100 * found.probabilities[1], atol=0.51)
    user.choose(user.widget.maps, "Classes")
    assert [layer.name for layer in user.viewer.layers] == [
        "discs",
        "segmentation",
        "discs strokes",
    ]
    assert (user.viewer.layers.selection.active, strokes.mode) == (strokes, "paint")


def test_areas_and_objects_are_in_the_units_of_the_layer(user):
    strokes = painted(user, scale=(0.5, 0.5), units="mm", translate=(7, 9))
    assert user.widget.areas.model().table["mm²"][1] == np.sum(user.labels == 2) / 4
    user.viewer.layers["discs"].scale = (2, 3)
    user.wait()
    assert user.widget.areas.model().table["mm²"][1] == np.sum(user.labels == 2) * 6
    for layer in (strokes, user.viewer.layers["segmentation"]):
        np.testing.assert_array_equal(layer.extent.world, user.viewer.layers["discs"].extent.world)

    user.viewer.layers["discs"].scale = (2, 2)
    user.choose(user.widget.classes, "Class 2")
    user.press("Measure objects")
    user.press("Save table", "objects.csv")
    table, sizes = (
        pd.read_csv("objects.csv"),
        np.bincount(ndimage.label(user.labels == 2, np.ones((3, 3)))[0].ravel()),
    )
    assert sorted(table.area) == sorted(4 * sizes[1:]) and set(table.unit) == {"mm"}
    assert user.widget.objects.model().table.area.tolist() == table.area.tolist()


def test_strokes_on_two_images_train_one_model(user):
    first, second = (user.viewer.add_image(discs(seed), name=str(seed)) for seed in (0, 1))
    user.wait()
    paint(user.viewer.layers["1 strokes"], 1)
    user.choose(user.widget.images, "0")
    assert first.visible and not second.visible and not user.viewer.layers["1 strokes"].visible
    paint(user.viewer.layers["0 strokes"], 2)
    user.wait()
    assert agreement(user.labels) > 0.95 and "2 images" in user.widget.status.text()


def test_strokes_on_two_pages_label_a_whole_stack(user, cli):
    truths = [TRUTH, TRUTH, TRUTH[::-1]]
    pages = np.array([discs(seed, truth) for seed, truth in enumerate(truths)])
    tifffile.imwrite("stack.tif", pages, imagej=True, metadata={"axes": "ZYX"})
    user.viewer.open("stack.tif")
    user.wait()
    for page in (0, 1):
        paint(user.viewer.layers["stack strokes"], page + 1, (page,))
    user.viewer.dims.set_point(0, 2)
    user.wait()
    assert agreement(user.labels, truths[2]) > 0.95
    user.press("Save labels", "saved.tif")
    user.press("Save model", "stack.model")
    cli("segment", "stack.tif", "--model", "stack.model", "--output", "command.tif")
    np.testing.assert_array_equal(tifffile.imread("saved.tif"), tifffile.imread("command.tif"))
    np.testing.assert_array_equal(tifffile.imread("saved.tif")[2], user.labels)


def test_features_are_computed_once_and_undo_is_followed(user, monkeypatch):
    strokes = painted(user)
    before = user.labels
    for name in ("_grid", "_filters"):
        monkeypatch.setattr(TiledImage, name, None)
    strokes.paint((85, 115), 3)
    user.wait()
    assert user.labels[85, 115] == 3
    strokes.undo()
    user.wait()
    np.testing.assert_array_equal(user.labels, before)


def test_a_newer_stroke_supersedes_work_that_runs_off_the_interface(user, monkeypatch):
    strokes = painted(user)
    started, go_on, ended = threading.Event(), threading.Event(), []

    def held(images, marks, progress, **options):
        assert threading.current_thread() is not threading.main_thread()
        progress(1, 4)
        started.set()
        go_on.wait(60)
        progress(2, 4)
        ended.append(marks[0].max())
        return fractcli.fit_segmenter(images, marks, **options)

    monkeypatch.setattr(session, "fit_segmenter", held)
    strokes.paint((85, 115), 3)
    user.wait(lambda: started.is_set() and user.widget.progress.text() == "Learning 25%")
    for label, place in ((4, (20, 130)), (5, (60, 80))):
        strokes.paint(place, label)
        user.wait(lambda: True)
    go_on.set()
    user.wait()
    assert ended == [5]
    assert user.widget.areas.model().table["class"].tolist()[:5] == list("12345")


def test_painting_does_not_replace_a_loaded_model(user):
    strokes = painted(user)
    marks = strokes.data.copy()
    fractcli.fit_segmenter([discs()], [np.choose(marks, [0, 7, 9])]).save("other.model")
    user.press("Load model", "other.model")
    np.testing.assert_array_equal(strokes.data, marks)
    strokes.paint((10, 130), 1)
    strokes.paint((85, 115), 2)
    user.wait()
    assert agreement(user.labels, np.choose(TRUTH, [0, 7, 9])) > 0.95

    user.choose(user.widget.models, "Learned from the strokes")
    assert agreement(user.labels) > 0.95
    user.choose(user.widget.models, "other.model")
    assert set(np.unique(user.labels)) <= {0, 7, 9}


def test_strokes_count_while_their_image_is_closed(user):
    Image.fromarray(discs()).save("first.png")
    marks = painted(user, "first.png").data.copy()
    user.viewer.layers.clear()
    user.viewer.add_image(discs(1), name="second")
    user.wait()
    assert agreement(user.labels) > 0.95

    user.choose(user.widget.images, "first (closed)")
    np.testing.assert_array_equal(user.viewer.layers["first strokes"].data, marks)
    user.viewer.layers.remove("first")
    user.wait()
    assert user.widget.images.currentText() == "second" and agreement(user.labels) > 0.95

    user.viewer.layers.clear()  # with the strokes of a closed image, and still without a question
    user.wait()
    user.open("first.png")  # its strokes come back with it
    assert user.widget.images.count() == 1
    np.testing.assert_array_equal(user.viewer.layers.selection.active.data, marks)


@pytest.mark.parametrize("how", ["button", "layer"])
def test_strokes_are_removed_only_with_consent(user, how):
    painted(user)
    for agrees in (False, True):
        user.choose(user.widget.images, "discs")
        user.answers = [agrees]
        if how == "button":
            user.press("Remove")
        else:
            user.viewer.layers.remove("discs strokes")
            user.wait()
        assert user.labels.any() != agrees


def test_a_renamed_result_is_not_overwritten(user):
    strokes = painted(user)
    kept = user.viewer.layers["segmentation"]
    before = kept.data.copy()
    kept.name = "first try"
    strokes.paint((85, 115), 3)
    user.wait()
    np.testing.assert_array_equal(kept.data, before)
    assert kept.editable and user.labels[85, 115] == 3


def test_no_result_is_drawn_across_the_pages(user):
    user.viewer.add_image(np.array([discs(seed) for seed in range(3)]))
    user.wait()
    user.paint_both(page=(1,))
    before = user.labels.copy()
    dims = user.viewer.dims
    for name, value, usual in (("order", (1, 0, 2), (0, 1, 2)), ("ndisplay", 3, 2)):
        setattr(dims, name, value)
        user.wait()
        assert not user.labels.any() and user.widget.areas.model().table is None
        setattr(dims, name, usual)
        user.wait()
        np.testing.assert_array_equal(user.labels, before)


def test_a_newly_opened_image_gets_the_brush(user):
    earlier = painted(user)
    user.viewer.add_image(discs(1), name="new")
    user.wait()
    before = earlier.data.copy()
    user.drag(1, (10, 100), (10, 140))
    user.wait()
    strokes = user.viewer.layers[-1]
    assert strokes.name == "new strokes" and strokes.visible and strokes.data[10, 120] == 1
    np.testing.assert_array_equal(earlier.data, before)
    assert not earlier.visible


@pytest.mark.filterwarnings("ignore:projection mode")  # napari warns of its own conversion
def test_strokes_that_are_opened_again_lie_on_their_image(user):
    marks = painted(user, scale=(0.5, 0.25), translate=(7, 9)).data.copy()
    user.answers = [True]
    user.press("Remove")
    tifffile.imwrite("marks.tif", marks)
    user.viewer.layers.selection.active = user.open("marks.tif")
    _convert_to_labels(user.viewer.layers)
    user.wait()
    user.choose(user.widget.strokes, "marks")
    image, strokes = user.viewer.layers["discs"], user.viewer.layers["marks"]
    np.testing.assert_array_equal(strokes.extent.world, image.extent.world)
    assert agreement(user.labels) > 0.95 and len(user.viewer.layers) == 3


def test_strokes_outlast_the_widget_and_the_result_cannot_be_painted(user):
    strokes = painted(user)
    before = user.labels
    for ndisplay in (3, 2):  # after which napari makes every layer editable
        user.viewer.dims.ndisplay = ndisplay
        user.wait()
    assert not user.viewer.layers["segmentation"].editable
    user.viewer.window.remove_dock_widget(user.dock)
    strokes.paint((85, 115), 3)
    user.wait()
    assert user.labels is before
    user.open_widget()
    user.wait()
    assert user.labels[85, 115] == 3 and len(user.viewer.layers) == 3


def test_a_duplicate_of_the_result_is_the_users_own(user):
    strokes = painted(user)
    data, state, _ = user.viewer.layers["segmentation"].as_layer_data_tuple()
    duplicate = user.viewer.add_labels(data.copy(), **state | {"name": "corrected"})
    user.choose(user.widget.images, "discs")
    strokes.paint((85, 115), 3)
    user.wait()
    assert user.labels[85, 115] == 3 and user.widget.strokes.findText("corrected") >= 0
    np.testing.assert_array_equal(duplicate.data, data)


def test_a_lazy_colour_pyramid_is_segmented_at_full_size(user):
    colors = dask.array.from_array(np.dstack([discs(seed) for seed in range(3)]))
    painted(user, [colors, colors[::2, ::2]], multiscale=True)
    assert agreement(user.labels) > 0.95


def test_bad_input_is_told_in_words_and_changes_nothing(user):
    user.press("Save model", "early.model")
    user.press("Measure objects")
    user.press("Save table", "early.csv")
    Image.fromarray(discs()).save("discs.png")
    strokes = painted(user, "discs.png")
    marks, labels, image = strokes.data.copy(), user.labels, Path("discs.png").read_bytes()
    user.press("Load model", "discs.png")
    user.press("Save labels", "discs.png")
    user.press("Save labels", "labels.jpg")
    user.viewer.add_labels(np.zeros((20, 30), int), name="small")
    user.wait()
    user.choose(user.widget.strokes, "small")
    causes = [
        "no model",
        "nothing to",
        "no table",
        "discs.png",
        "is an input",
        "must end in",
        "30x20",
    ]
    assert [cause in told for cause, told in zip(causes, user.complaints, strict=True)] == [
        True
    ] * 7
    assert user.labels is labels and Path("discs.png").read_bytes() == image
    assert user.widget.strokes.currentText() == "discs strokes"
    np.testing.assert_array_equal(strokes.data, marks)


def test_an_image_that_cannot_be_used_is_named_once_and_keeps_its_strokes(user):
    strokes = painted(user, np.full(TRUTH.shape, np.nan), contrast_limits=(0, 1))
    strokes.paint((10, 130), 1)
    user.wait()
    assert [each.startswith("discs: the region is empty") for each in user.complaints] == [True]
    user.viewer.layers["discs"].data = discs().astype(float)
    user.wait()
    assert agreement(user.labels) > 0.95


def test_the_switch_asks_for_pretrained_maps(user, monkeypatch):
    asked = []

    def fit_without_network(images, marks, descriptors, **options):
        asked.append(descriptors)
        return fractcli.fit_segmenter(images, marks, **options)

    monkeypatch.setattr(choices, "_HAS_NETWORKS", True)
    monkeypatch.setattr(session, "fit_segmenter", fit_without_network)
    painted(user)
    user.widget.pretrained.click()
    user.wait()
    assert (asked[0], asked[-1]) == ("auto", "auto,deep")


def test_the_switch_adds_pretrained_maps_where_they_are_installed(user):
    painted(user)
    user.widget.pretrained.click()
    user.press("Save model", "discs.model")
    assert bool(fractcli.load_model("discs.model").pretrained) == bool(find_spec("timm"))
    assert agreement(user.labels) > 0.95
