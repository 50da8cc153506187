"""How kernels are compiled and cached, and the edges of their blocks and batches."""

import direct
import numba
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import fractcli
from fractcli.kernels import bands, descent, gliding, integral, jit, lanes, luma
from fractcli.kernels.boxes import box_counts, box_statistics
from fractcli.kernels.contrast import mean_magnitude, ring_variance
from fractcli.kernels.dilation import dilation_areas
from fractcli.kernels.histograms import joint_histogram
from fractcli.kernels.lbp import SIGN, uniform_codes
from fractcli.kernels.planes import Domain, Planes, pack
from fractcli.kernels.ring import ring


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """Give the kernels that a test defines a cache of their own."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def test_a_kernel_compiles_once_for_read_only_arrays_and_views(own_cache):
    @jit.bare_kernel
    def double(source, target):
        for y in range(source.shape[0]):
            for x in range(source.shape[1]):
                target[y, x] = 2 * source[y, x]

    values = np.arange(12.0).reshape(3, 4)
    unaligned = np.ndarray((3, 4), float, b"." + values.tobytes(), offset=1)
    sources = (read_only(values), values, values[::-1], np.asfortranarray(values), unaligned)
    for source in (*sources, np.broadcast_to(values[0], (3, 4))):
        whole = np.zeros((3, 8))
        for target in (np.zeros((3, 4)), whole[:, ::2]):
            double(source, target)
            assert_array_equal(target, 2 * source)
        assert not whole[:, 1::2].any()
    assert len(double.signatures) == 1


def test_a_read_only_image_is_not_copied():
    image = read_only(np.zeros((3, 4)))
    assert np.shares_memory(jit._made_plain(image), image)
    assert not image.flags.writeable


def test_old_compiled_kernels_are_removed(tmp_path):
    current = f"luma.{luma._mix.py_func.__qualname__}-8"
    kept = {f"{current}.py311.nbi", f"{current}.py313.1.nbc", "luma.cpython-311.pyc"}
    for name in (*kept, "luma._mix_00000000-8.py311.nbi", "gone.function_00000000-8.py311.1.nbc"):
        (tmp_path / name).touch()
    jit._remove_old_kernels(tmp_path)
    assert {file.name for file in tmp_path.iterdir()} == kept


def test_bounds_checks_cover_lanes(own_cache, monkeypatch):
    monkeypatch.delenv("NUMBA_BOUNDSCHECK", raising=False)

    def move(values, source, target):
        lanes.store(values, target, lanes.load(values, source) + 1)

    checked = jit.kernel(move, boundscheck=True)
    values = np.arange(70, dtype=np.uint8)
    checked(values, 6, 0)
    assert values[:64].tolist() == list(range(7, 71))
    for source, target in ((7, 0), (0, 7), (-1, 0)):
        with pytest.raises(IndexError):
            checked(values, source, target)


@pytest.mark.parametrize("shape", [(3, 3), (3, 70), (40, 3), (9, 10), (11, 23)])
def test_rings_on_images_of_about_one_block(random, shape):
    image = random.integers(0, 256, shape, np.uint8)
    around = direct.differences(image, 8, 1)
    assert_array_equal(fractcli.lbp_codes(image, 8, 1), direct.uniform(around >= -1e-9))
    assert mean_magnitude(image, ring(8, 1)) == pytest.approx(np.abs(around).mean(), rel=1e-5)
    assert_allclose(ring_variance(image, ring(8, 1)), around.var(axis=0), rtol=1e-5)


@pytest.mark.parametrize("neighborhood", [(4, 1), (12, 1.5), (16, 3), (7, 0.5), (5, 2.0000001)])
def test_the_signs_of_bytes_equal_those_of_the_general_kernel(random, neighborhood):
    circle = ring(*neighborhood)
    for values in ([0, 255], [253, 254, 255], range(256)):  # extremes, ties, and neither
        image = random.choice(values, (20, 45)).astype(np.uint8)
        general, _ = uniform_codes(image, circle, [SIGN], phases=True)
        assert_array_equal(uniform_codes(image, circle)[0], general)


def summed_box_masses(mask, side):
    """Return the sum of the gliding boxes' masses, and that of their squares."""
    columns = sliding_window_view(mask, side, axis=0).sum(axis=-1)
    masses = sliding_window_view(columns, side, axis=1).sum(axis=-1)
    return [masses.sum(), np.square(masses).sum()]


@pytest.mark.parametrize("shape", [(15, 15), (16, 64), (64, 127), (131, 33), (15, 4200)])
def test_pairs_give_the_exact_moments_of_gliding_boxes(random, shape, monkeypatch):
    for cost in ("SET_PIXEL", "OVERHANGING_BOX", "STARTING"):
        monkeypatch.setattr(gliding, f"_COST_OF_{cost}", 0)
    masks = [random.random(shape) < density for density in (0, 0.02, 0.5, 1)]
    line = np.zeros(shape, bool)
    line[-1] = True
    masks.append(line)
    sides = [15, 1, 2, 9]

    boxes = gliding.GlidingBoxes(Domain.of(shape), sides)
    moments, is_dense = boxes.sparse_moments(np.array([pack(mask) for mask in masks]))
    assert not is_dense.any()
    for mask, found in zip(masks, moments, strict=True):
        assert_array_equal(found, [summed_box_masses(mask, side) for side in sides])


@pytest.mark.parametrize("tiling", [[], [3, 20]])
def test_sparse_and_dense_planes_together_equal_dense_ones(random, tiling, monkeypatch):
    monkeypatch.setattr(integral, "_BATCH_BYTES", 120_000)
    codes = random.choice(6, (150, 260), p=[0.01, 0.4, 0.01, 0.3, 0, 0.28]).astype(np.uint8)
    planes = Planes.of_codes(codes[None], 6, Domain.of(codes.shape))
    sides = np.arange(2, 15)
    arguments = (planes, sides, np.array(tiling, int), np.array([2.0]))
    boxes = gliding.GlidingBoxes(planes.domain, sides)
    assert boxes.sparse_moments(planes.words)[1].all()
    expected = box_statistics(*arguments)

    monkeypatch.setattr(gliding, "_COST_OF_STARTING", 0)
    assert boxes.sparse_moments(planes.words)[1].tolist() == [False, True] * 3
    found = box_statistics(*arguments)
    assert_array_equal(found.lacunarity, expected.lacunarity)
    assert_array_equal(found.spectrum, expected.spectrum)


@pytest.mark.parametrize("masked", [False, True])
def test_planes_in_batches_equal_each_plane_alone(random, masked, monkeypatch):
    monkeypatch.setattr(integral, "_BATCH_BYTES", 60_000)
    monkeypatch.setattr(bands, "BAND_PIXELS", 1000)
    monkeypatch.setattr("fractcli.kernels.planes._BAND_BYTES", 1000)
    codes = random.integers(0, 5, (141, 75), np.uint8)
    if masked:
        region = np.hypot(*np.ogrid[-70:71, -30:45]) < 60
        domain = Domain.of(codes.shape, region)
    else:
        region = np.ones(codes.shape, bool)
        domain = Domain.of(codes.shape)
    planes = Planes.of_codes(codes[None], 5, domain)
    sides = np.array([20, 3, 7])
    radii = np.array([0, 2.5])

    found = box_statistics(planes, sides[1:], sides, np.array([-2.0]))
    slopes = np.polyfit(np.log(sides), found.spectrum[:, 0, 0].T, 1)[0]
    for code in range(5):
        mask = codes == code
        assert_allclose(
            found.lacunarity[code], [direct.lacunarity(mask, side, region) for side in sides[1:]]
        )
        for counted in (sides, np.array([64, 2, 8])):
            expected = [direct.box_count(mask, side, region) for side in counted]
            assert_allclose(box_counts(planes, counted)[code], expected)
        assert slopes[code] == pytest.approx(direct.spectrum(mask, sides, -2, region)[0])
        areas = [direct.dilation_area(mask, radius, region) for radius in radii]
        assert dilation_areas(planes, radii)[code].tolist() == areas


@pytest.mark.parametrize("shape", [(7,), (16, 16), (16, 17), (252, 252, 2)])
def test_the_joint_histogram_equals_numpys(random, shape):
    maps = [random.integers(0, count, (33, 14), np.uint8)[:, 1:] for count in shape]
    edges = [np.arange(count + 1) for count in shape]
    rows = np.reshape(maps, (len(maps), -1)).T
    weights = random.random(maps[0].shape, np.float32)  # as `ring_variance` gives them
    assert_array_equal(joint_histogram(maps, shape), np.histogramdd(rows, edges)[0])
    assert_allclose(
        joint_histogram(maps, shape, weights),
        np.histogramdd(rows, edges, weights=weights.ravel())[0],
    )


def test_a_step_of_descent_has_the_bits_of_numpy(random):
    rows, noise = random.normal(size=(2, 9, 37)).astype(np.float32)
    scale = random.random(37, np.float32)
    batch = random.integers(9, size=9)
    inputs = np.empty_like(rows)
    descent.noisy_batch(rows, batch, scale, noise, inputs)
    np.testing.assert_array_equal(inputs, rows[batch] * scale + noise)

    parameters, gradient, first, second = random.random((4, 37), np.float32)
    new_first = first + (1 - 0.9) * (gradient - first)
    new_second = second + (1 - 0.99) * (gradient * gradient - second)
    expected = parameters - 0.006 * new_first / (np.sqrt(new_second / 0.3) + 1e-8)
    descent.adam_step(parameters, gradient, first, second, (0.9, 0.99), 0.3, 0.006, 1e-8)
    np.testing.assert_array_equal([parameters, first, second], [expected, new_first, new_second])


def test_the_statistics_of_drawn_rows_have_the_bits_of_numpy(random):
    rows = random.normal(3, size=(50, 37)).astype(np.float32)
    scale = random.random(37, np.float32)
    ones, others = random.integers(50, size=(2, 99))
    moments = descent.column_moments(rows, ones)
    np.testing.assert_array_equal(moments, [rows[ones].mean(axis=0), rows[ones].var(axis=0)])

    differences = np.empty((99, 37), np.float32)
    descent.scaled_differences(rows, ones, others, scale, differences)
    np.testing.assert_array_equal(differences, scale * (rows[ones] - rows[others]))


@pytest.mark.parametrize("n_classes", [2, 11])
def test_the_gradient_of_the_cross_entropy_has_the_bits_of_numpy(random, n_classes):
    sums = random.normal(size=(9, n_classes)).astype(np.float32)
    biases = random.random(n_classes, np.float32)
    classes = random.integers(n_classes, size=9)
    logits = sums + biases
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    one_hot = np.eye(n_classes, dtype=np.float32)[classes]
    expected = (odds / odds.sum(axis=1, keepdims=True) - one_hot) / 9

    descent.shift_logits(sums, biases)
    errors = np.exp(sums)
    bias_gradient = np.empty_like(biases)
    descent.cross_entropy_backward(errors, errors.sum(axis=1), classes, bias_gradient)
    np.testing.assert_array_equal(errors, expected)
    np.testing.assert_array_equal(bias_gradient, expected.sum(axis=0))
