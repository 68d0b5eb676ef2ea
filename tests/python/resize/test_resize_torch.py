"""Floats, other integers and gradients, against torch."""

import numpy as np
import pytest

import foveal

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.usefixtures("one_torch_thread")

FILTERS = [("bilinear", False), ("bicubic", False), ("bilinear", True), ("bicubic", True)]


def interpolate(image, size, mode, antialias):
    if mode == "nearest":
        return torch.nn.functional.interpolate(image, size, mode="nearest-exact")
    # torch's antialiased kernel misreads an intermediate image that is one pixel wide.
    if antialias and size[1] == 1 and image.shape[2] != size[0]:
        rows = interpolate(image, (image.shape[2], 1), mode, True).mT.contiguous()
        return interpolate(rows, (1, size[0]), mode, True).mT
    return torch.nn.functional.interpolate(image, size, mode=mode, antialias=antialias)


def cases(rng, count):
    """(float32 image in either memory order, size)"""
    for _ in range(count):
        height, width, *size = np.exp(rng.uniform(0, np.log(120), 4)).astype(int).tolist()
        shape = (rng.integers(1, 3), rng.choice([1, 3, 4, 11]), height, width)
        image = torch.from_numpy(rng.random(shape, np.float32))
        if rng.random() < 0.5:
            image = image.contiguous(memory_format=torch.channels_last)
        yield image, size


def assert_as_accurate(ours, single, double):
    allowed = 2 * (single - double).abs().max() + 1e-6 * max(1, double.abs().max())
    assert (ours - double).abs().max() <= allowed


@pytest.mark.parametrize("options", FILTERS)
def test_floats_are_as_accurate_as_torchs(rng, simd_target, options):
    for image, size in cases(rng, 60):
        exact = interpolate(image.double(), size, *options)
        result = foveal.resize(image, size, *options)
        assert result.is_contiguous()
        assert_as_accurate(result, interpolate(image, size, *options), exact)
        torch.testing.assert_close(
            foveal.resize(image.double(), size, *options), exact, atol=1e-12, rtol=0
        )


@pytest.mark.parametrize("options", FILTERS)
def test_align_corners(rng, options):
    for image, size in cases(rng, 40):
        if min(size) == 1 and options[1]:
            continue  # See `interpolate`.
        image = image.double().requires_grad_()
        expected = torch.nn.functional.interpolate(
            image, size, None, options[0], True, None, options[1]
        )
        result = foveal.resize(image, size, *options, align_corners=True)
        weights = torch.from_numpy(rng.random(result.shape))
        gradients = [torch.autograd.grad(y, image, weights)[0] for y in (result, expected)]
        torch.testing.assert_close((result, gradients[0]), (expected, gradients[1]))


@pytest.mark.parametrize("mode", ["lanczos", "box", "hamming"])
def test_float_filters_agree_with_pillow(rng, mode):
    from support.resizing import pillow_resize

    for image, size in cases(rng, 30):
        pixels = image[0].permute(1, 2, 0).numpy()
        result = foveal.resize(pixels[None], size, mode, layout="channels_last")
        np.testing.assert_allclose(result[0], pillow_resize(pixels, size, mode), atol=2e-6)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_floats_are_rounded_once(rng, simd_target, dtype):
    for (image, size), options in zip(cases(rng, 40), FILTERS * 10, strict=True):
        image = image.to(dtype)
        expected = foveal.resize(image.float(), size, *options).to(dtype)
        assert torch.equal(foveal.resize(image, size, *options), expected)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16"])
def test_integers_round_to_even_and_saturate(rng, simd_target, dtype):
    limits = np.iinfo(dtype)
    for (image, size), options in zip(cases(rng, 40), FILTERS * 10, strict=True):
        if dtype == "uint8" and options[1]:
            continue
        pixels = np.where(image > 0.5, limits.max, limits.min + (image.numpy() * 9).astype(int))
        blended = foveal.resize(pixels.astype(np.float32), size, *options)
        expected = np.clip(np.rint(blended), limits.min, limits.max)
        np.testing.assert_array_equal(foveal.resize(pixels.astype(dtype), size, *options), expected)
    halves = np.array([[[[0, 1, 1, 2, 2, 3]]]], dtype)
    assert foveal.resize(halves, (1, 3), antialias=False).ravel().tolist() == [0, 2, 2]


def test_nearest_picks_torchs_pixels():
    for inputs in range(1, 70):
        ramp = torch.arange(float(inputs)).expand(1, 1, 1, inputs).contiguous()
        for outputs in [*range(1, 70), 224, 333]:
            expected = interpolate(ramp, (1, outputs), "nearest", False)
            assert torch.equal(foveal.resize(ramp, (1, outputs), "nearest"), expected)
            assert torch.equal(foveal.resize(ramp.mT, (outputs, 1), "nearest"), expected.mT)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "int32", "int64"])
def test_nearest_copies_values_exactly(rng, dtype):
    for image, size in cases(rng, 40):
        labels = np.empty_like(image.numpy(), dtype)
        labels[...] = rng.integers(0, 2**62, image.shape).astype(dtype)
        positions = torch.arange(float(image.numel())).reshape(image.shape)
        picked = interpolate(positions, size, "nearest", False).long().numpy()
        np.testing.assert_array_equal(
            foveal.resize(labels, size, "nearest"), labels.ravel()[picked]
        )


@pytest.mark.parametrize("options", [*FILTERS, ("nearest", False)])
def test_gradients_are_as_accurate_as_torchs(rng, simd_target, options):
    def gradient(function, image, size, weights):
        image = image.detach().requires_grad_()
        return torch.autograd.grad(function(image, size, *options), image, weights.to(image))[0]

    for image, size in cases(rng, 40):
        weights = torch.from_numpy(rng.random((*image.shape[:2], *size), np.float32))
        single = gradient(interpolate, image, size, weights)
        ours = gradient(foveal.resize, image, size, weights)
        if options[0] == "nearest":  # In float64 torch picks other pixels.
            torch.testing.assert_close(ours, single)
        else:
            assert_as_accurate(ours, single, gradient(interpolate, image.double(), size, weights))


@pytest.mark.parametrize("options", [("lanczos", True), ("bicubic", False), ("nearest", False)])
def test_gradients_agree_with_finite_differences(rng, options):
    image = torch.tensor(rng.random((1, 11, 3, 2)), requires_grad=True)

    def function(image):
        return foveal.resize(
            image, (2, 5), *options, layout="channels_last", output_layout="channels_first"
        )

    assert torch.autograd.gradcheck(function, image)
    assert torch.autograd.gradgradcheck(function, image)


@pytest.mark.parametrize("options", [("bicubic", True), ("bilinear", False)])
def test_results_depend_on_neither_threads_nor_target(rng, simd_target, options):
    image = rng.random((2, 5, 150, 210), np.float32)
    results = []
    for threads in (1, 2, 7):
        foveal.set_num_threads(threads)
        grad = foveal._core.resize_backward(
            image, (700, 97), *options, "channels_first", None, None, False, None
        )
        results.append((foveal.resize(image, (333, 20), *options), grad))
        foveal._core.set_simd_target("baseline")
    for result in results[1:]:
        np.testing.assert_equal(result, results[0])


def test_an_infinite_pixel_spoils_only_its_neighbours():
    image = np.ones((1, 1, 40, 40), np.float32)
    image[0, 0, 20, 20] = np.inf
    np.testing.assert_array_equal(foveal.resize(image, (40, 40), "bicubic"), image)
    assert np.isfinite(foveal.resize(image, (80, 80))).sum() == 80 * 80 - 4 * 4


@pytest.mark.parametrize("name", ["resize", "resize_backward"])
def test_opcheck(rng, name):
    from foveal.torch._ops import ops

    image = torch.tensor(rng.random((2, 3, 5, 4), np.float32), requires_grad=True)
    arguments = (image, [4, 7], "bicubic", True, "channels_first", "channels_last")
    torch.library.opcheck(getattr(ops, name).default, arguments)


def test_exports_with_a_dynamic_size(rng):
    class Doubling(torch.nn.Module):
        def forward(self, image):
            return foveal.resize(image, (2 * image.shape[2], 5))

    shapes = ({2: torch.export.Dim("height", max=99)},)
    program = torch.export.export(Doubling(), (torch.zeros(1, 2, 4, 4),), dynamic_shapes=shapes)
    image = torch.from_numpy(rng.random((1, 2, 9, 4), np.float32))
    assert torch.equal(program.module()(image), foveal.resize(image, (18, 5)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.uint8, torch.float16])
@pytest.mark.parametrize("other_side", [1, 130])
def test_nearest_picks_torchs_pixel_where_a_centre_is_on_an_edge(dtype, other_side):
    sizes = [(4, 82), (1920, 224), *((a, b) for a in range(2, 40, 2) for b in range(30, 126, 3))]
    for before, after in sizes:
        rows = (torch.arange(before) % 251).to(dtype).view(1, 1, -1, 1).repeat(1, 1, 1, 2)
        for image, size in (rows, (after, other_side)), (rows.mT.contiguous(), (other_side, after)):
            expected = torch.nn.functional.interpolate(image, size, mode="nearest-exact")
            assert torch.equal(foveal.resize(image, size, "nearest"), expected), (before, size)
