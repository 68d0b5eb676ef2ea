"""The augmentations against torchvision, and under autograd and torch.compile."""

import numpy as np
import pytest

import foveal
from support.augmentation import ADJUSTMENTS, to_array, to_image

torch = pytest.importorskip("torch")
F = pytest.importorskip("torchvision.transforms.functional")
pytestmark = pytest.mark.usefixtures("one_torch_thread")

LAST = "channels_last"
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def noise(*shape, dtype=torch.float32):
    values = torch.rand(shape, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    return (values * 256 if dtype == torch.uint8 else values).to(dtype)


@pytest.mark.parametrize("name", ADJUSTMENTS)
def test_an_adjustment_is_torchvisions_on_a_pillow_image(name):
    pixels = noise(1, 30, 41, 3, dtype=torch.uint8) // 2
    for parameter in [(value,) for value in ADJUSTMENTS[name][1] or ()] or [()]:
        expected = to_array(getattr(F, name)(to_image(pixels[0].numpy()), *parameter))
        result = getattr(foveal, name)(pixels, *parameter, layout=LAST)
        assert np.array_equal(result[0].numpy(), expected)


@pytest.mark.parametrize("channels", [1, 3, 5, 16])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float64])
def test_normalize_has_torchvisions_bits(dtype, channels, simd_target):
    batch = noise(2, channels, 19, 23, dtype=dtype)
    mean, std = np.linspace(0.1, 0.6, channels).tolist(), np.linspace(0.2, 3, channels).tolist()
    expected = F.normalize(batch / 255 if dtype == torch.uint8 else batch, mean, std)
    for result_dtype in {expected.dtype, torch.float32, torch.float16, torch.bfloat16}:
        if dtype == torch.float64 and result_dtype.itemsize == 2:
            continue
        wanted = expected.to(result_dtype)
        assert torch.equal(foveal.normalize(batch, mean, std, dtype=result_dtype), wanted)
        last = foveal.normalize(batch, mean, std, dtype=result_dtype, output_layout=LAST)
        assert torch.equal(last, wanted.permute(0, 2, 3, 1))


def test_normalize_widens_half_floats_and_takes_volumes():
    volume = noise(2, 3, 4, 5, 6, dtype=torch.float16)
    expected = F.normalize(volume.float().flatten(2, 3), MEAN, STD).reshape(volume.shape)
    assert torch.equal(foveal.normalize(volume, MEAN, STD), expected)


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [(torch.float64, 1e-14), (torch.float32, 1e-6), (torch.float16, 5e-4), (torch.uint8, 0.5001)],
)
@pytest.mark.parametrize("shape", [(2, 3, 5, 6), (1, 1, 17, 9), (1, 2, 300, 77)])
def test_the_sampled_blur_is_torchvisions(shape, dtype, tolerance, simd_target):
    batch = noise(*shape, dtype=dtype)
    for size, sigma in [((9, 9), (1.7, 1.7)), ((1, 5), (1, 0.1)), ((7, 3), (40, 0.8))]:
        expected = F.gaussian_blur(batch.double(), size[::-1], sigma[::-1])
        result = foveal.gaussian_blur(batch, [sigma], kernel_size=size)
        last = foveal.gaussian_blur(batch, [sigma], kernel_size=size, output_layout=LAST)
        assert result.dtype == dtype
        assert (result - expected).abs().max() <= tolerance
        assert torch.equal(last, result.permute(0, 2, 3, 1))


def blur_by_matrices(batch, sigmas, sizes):
    for axis, (sigma, size) in enumerate(zip(sigmas, sizes, strict=True), 2):
        weights = np.exp(-0.5 * ((np.arange(size) - size // 2) / sigma) ** 2)
        padded = np.pad(np.eye(batch.shape[axis]), [(size // 2,) * 2, (0, 0)], "reflect")
        matrix = np.lib.stride_tricks.sliding_window_view(padded, size, 0) @ weights / weights.sum()
        batch = np.moveaxis(np.tensordot(matrix, batch, (1, axis)), 0, axis)
    return batch


@pytest.mark.parametrize("shape", [(2, 2, 6, 7, 40), (1, 3, 1, 2, 3), (1, 1, 3, 150, 1)])
def test_volumes_and_kernels_wider_than_the_image(shape, rng, simd_target):
    sigmas, sizes = (1, 2, 3), (5, 7, 11)
    for batch, tolerance in [
        (rng.random(shape), 1e-14),
        (rng.integers(0, 256, shape, "u1"), 0.5001),
    ]:
        result = foveal.gaussian_blur(batch, [sigmas], kernel_size=sizes)
        assert abs(result - blur_by_matrices(batch, sigmas, sizes)).max() <= tolerance


@pytest.mark.parametrize("shape", [(2, 2, 5, 6), (2, 1, 1, 2), (2, 1, 3, 2, 4)])
@pytest.mark.parametrize("output_layout", [None, LAST])
def test_gradients(shape, output_layout):
    batch = noise(*shape, dtype=torch.float64).requires_grad_()
    for function in (
        lambda x: foveal.gaussian_blur(x, [0.8, 2], kernel_size=5, output_layout=output_layout),
        lambda x: foveal.normalize(
            x, 0.4, STD[: shape[1]], dtype=torch.float64, output_layout=output_layout
        ),
    ):
        assert torch.autograd.gradcheck(function, batch)
        assert torch.autograd.gradgradcheck(function, batch, fast_mode=True)


def test_a_parameter_has_no_gradient():
    batch, sigma = noise(1, 1, 4, 4), torch.tensor(1.0, requires_grad=True)
    with pytest.raises(NotImplementedError, match="no gradient for its parameters"):
        foveal.gaussian_blur(batch, sigma, kernel_size=3)


def test_a_compiled_pipeline_has_the_same_pixels():
    def augment(batch, factors):
        batch = foveal.adjust_hue(batch, factors, output_layout=LAST)
        batch = foveal.pillow_transform(batch, (1, 0.3, 0, 0, 1, 0), (9, 8), fill=5, layout=LAST)
        batch = foveal.gaussian_blur(foveal.to_grayscale(batch, layout=LAST), 1.5, layout=LAST)
        batch = foveal.normalize(batch, 0.5, 0.25, layout=LAST, output_layout="channels_first")
        return foveal.gaussian_blur(batch, 0.7, kernel_size=3)

    compiled = torch.compile(augment, fullgraph=True, dynamic=True, backend="aot_eager")
    for count in (2, 4):
        arguments = noise(count, 3, 11, 12, dtype=torch.uint8), noise(count) - 0.5
        assert torch.equal(compiled(*arguments), augment(*arguments))


def test_the_operators_pass_torchs_checks():
    import foveal.torch  # noqa: F401

    pixels, half = noise(2, 3, 5, 6, dtype=torch.uint8), torch.tensor(0.5)
    floats = noise(2, 3, 5, 6).requires_grad_()
    for name, arguments in {
        "adjust_contrast": (pixels, noise(2), "channels_first", LAST),
        "to_grayscale": (pixels,),
        "normalize": (floats, noise(3), half, "float16"),
        "gaussian_blur": (floats, half, [3, 5], "channels_first", LAST),
        "pillow_transform": (pixels, noise(2, 8), [4, 3], "bicubic", noise(3)),
    }.items():
        checks = ("test_schema", "test_autograd_registration", "test_faketensor")
        torch.library.opcheck(getattr(torch.ops.foveal, name), arguments, test_utils=checks)
