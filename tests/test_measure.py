from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from shapes import brownian_surface, carpet, gasket, koch, line, triangle
from textures import save, texture

import fractcli

KOCH, TRIANGLE, CARPET = np.log(4) / np.log(3), np.log2(3), np.log(8) / np.log(3)
SHAPES = {
    **{f"line {degrees}": (line(410, degrees), 1) for degrees in (0, 13, 45, 71, 90)},
    "square": (np.ones((173, 173), bool), 2),
    "koch": (koch(729, 6), KOCH),
    "small koch": (koch(280, 5), KOCH),
    "turned koch": (koch(640, 6, 33), KOCH),
    "triangle": (triangle(8), TRIANGLE),
    "gasket": (gasket(600, 8), TRIANGLE),
    "carpet": (carpet(5), CARPET),
    "large carpet": (carpet(6), CARPET),
}


@pytest.mark.parametrize(("shape", "dimension"), SHAPES.values(), ids=SHAPES)
def test_known_shapes_wherever_they_lie(shape, dimension):
    placed = [np.pad(shape, margins) for margins in (1, [(37, 300), (5, 11)], [(0, 50), (123, 0)])]
    found = [fractcli.measure(image) for mask in placed for image in (mask, ~mask)]
    assert {each.n_pixels for each in found} == {shape.sum()}
    assert len({each.curves["box"].dimension for each in found}) == 1
    assert found[0].curves["box"].dimension == pytest.approx(dimension, abs=0.05)
    assert found[0].curves["minkowski"].dimension == pytest.approx(dimension, abs=0.1)
    assert found[0].spectrum.f[0] == pytest.approx(dimension, abs=0.1)


def test_the_foreground_of_pictures_without_a_margin(random):
    particles = np.kron(random.random((100, 100)) < 0.05, np.ones((3, 3), bool))
    for shape in (carpet(5), carpet(4), triangle(7), particles, np.eye(99, dtype=bool)):
        assert [fractcli.measure(image).n_pixels for image in (shape, ~shape)] == [shape.sum()] * 2


def test_box_counts_are_the_mean_over_shifted_grids(random):
    shape = random.random((40, 57)) < 0.03
    shape[0, 0] = shape[-1, -1] = True
    y, x = np.nonzero(shape)
    expected = [
        np.mean(
            [
                len(set(zip((y + a * side // 4) // side, (x + b * side // 4) // side, strict=True)))
                for a, b in np.ndindex(4, 4)
            ]
        )
        for side in (3, 8, 13)
    ]
    assert fractcli.measure(shape, sizes=[3, 8, 13]).curves["box"].values.tolist() == expected


@pytest.mark.parametrize("hurst", [0.2, 0.35, 0.5, 0.65, 0.8])
def test_brownian_surfaces_follow_three_minus_h(hurst):
    surface = brownian_surface(200, hurst, 0)
    for image in (surface, np.rint((surface - surface.min()) / np.ptp(surface) * 255).astype(np.uint8)):
        assert fractcli.measure(image).curves["variogram"].dimension == pytest.approx(3 - hurst, abs=0.15)


@pytest.mark.parametrize("tilt", [(0, 0), (0.3, 0.1), (1, 0)])
def test_a_plane_has_dimension_two(tilt):
    plane = np.rint(np.tensordot(tilt, np.indices((200, 240)), 1) + 7).astype(np.uint8)
    for image in (plane, np.ma.masked_array(plane, np.hypot(*np.ogrid[-100:100, -120:120]) > 95)):
        curves = fractcli.measure(image, "surface").curves
        dimensions = [curves[name].dimension for name in ("box", "variogram", "minkowski")]
        assert dimensions == pytest.approx([2] * 3, abs=0.01)


def test_the_command_says_what_it_took_and_plots(cli):
    drawing = np.pad(koch(400, 5), 20)
    save(Path("ink.jpg"), ~drawing * np.uint8(255), quality=90)
    save(Path("clear.png"), np.dstack([np.zeros((*drawing.shape, 3), np.uint8), drawing * np.uint8(255)]))
    tifffile.imwrite("heights.tif", brownian_surface(100, 0.5, 1) * 1e-6 - 3)
    ink, clear, heights = cli(
        "measure", "ink.jpg", "clear.png", "heights.tif", "--json", "--plot", "curves.png"
    ).json
    assert ink["foreground"].startswith("dark pixels")
    assert [ink["box_dimension"], clear["box_dimension"]] == pytest.approx([KOCH] * 2, abs=0.05)
    assert (heights["kind"], heights["variogram_dimension"]) == ("surface", pytest.approx(2.5, abs=0.15))
    for found in (ink, heights):
        for name in ("box", "minkowski", "lacunarity", "multifractal"):
            assert {"scales", "values", "r_squared"} <= set(found[name])
    assert Path("curves.png").stat().st_size > 10_000
    assert (
        "Foreground: light pixels (above 100), as asked"
        in cli("measure", "ink.jpg", "--foreground", "light", "--threshold", 100).out
    )


def test_a_bad_image_stops_no_other(cli):
    save(Path("dot.png"), np.pad(np.ones((3, 3), bool), 9))
    outcome = cli("measure", "dot.png", save(Path("a.png"), texture(0)), "--json", fails=True)
    assert "dot.png: too small" in outcome.err
    assert [found["path"] for found in outcome.json] == ["a.png"]


def test_the_blanket_equals_scipys_morphology():
    image = texture(0, 2, (140, 150))
    curve = fractcli.measure(image).curves["minkowski"]
    gaps = [ndimage.morphological_gradient(image, 2 * r + 1)[r:-r, r:-r].mean() for r in (1, 2, 4)]
    assert (curve.scales.tolist(), curve.values.tolist()) == ([2, 4, 8], pytest.approx(gaps))
