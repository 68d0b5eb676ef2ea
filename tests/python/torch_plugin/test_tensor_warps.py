"""torchvision's rotate, affine, perspective and elastic on tensors, v1 and v2."""

import contextlib
import itertools

import pytest
import torch
from torchvision import transforms, tv_tensors
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms import functional as F1
from torchvision.transforms.v2 import functional as F2

from support.plugin import assert_same_outcome, assert_unchanged, reasons, served
from support.process import run_python

pytestmark = pytest.mark.filterwarnings("error::foveal.MismatchWarning")

GRID, WARP = "torchvision.transforms.warp_grid", "torchvision.transforms.warp"
NEAREST, BILINEAR = InterpolationMode.NEAREST, InterpolationMode.BILINEAR
CORNERS = [[0, 0], [40, 0], [40, 30], [0, 30]], [[3, 2], [44, -3], [35, 27], [-2, 33]]
CALLS = {
    "rotate": lambda F, x, **how: F.rotate(x, 27.5, **how),
    "expand": lambda F, x, **how: F.rotate(x, -61, expand=True, center=[3, 5], **how),
    "affine": lambda F, x, **how: F.affine(x, 10, [3, -2], 1.2, [7.0, -4.0], **how),
    # Every sample lies between two pixels, so nearest and the rounding are both at ties.
    "shift": lambda F, x, **how: F.affine(x, 0, [0.5, 1], 1, [0.0, 0.0], **how),
    "perspective": lambda F, x, **how: F.perspective(x, *CORNERS, **how),
}

either_version = pytest.mark.parametrize("F", [F1, F2], ids=["v1", "v2"])
either_mode = pytest.mark.parametrize("mode", [NEAREST, BILINEAR], ids=lambda mode: mode.value)
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def image(*shape):
    return torch.randint(256, shape, dtype=torch.uint8)


def layouts():
    for shape in (3, 31, 43), (1, 31, 43), (6, 29, 27), (1, 3, 31, 43), (2, 4, 31, 43):
        planes = image(*shape)
        yield from (planes, planes.movedim(-3, -1).contiguous().movedim(-1, -3))
    whole = image(2, 3, 70, 80)
    yield from (whole[..., 3:-5, ::2], whole.mT, whole[:1, :1].expand_as(whole))


@either_version
@either_mode
@each_call
def test_bytes_and_strides(F, mode, call):
    for x, fill in itertools.product(layouts(), (None, 77, [0.5], "each")):
        if fill == "each":
            fill = [255 / (channel + 1) for channel in range(x.shape[-3])]
        assert_unchanged(lambda x=x, f=fill: call(F, x, interpolation=mode, fill=f), verify=True)
        assert served(GRID) == served(WARP) == 1


@either_version
@each_call
def test_sums_round_as_torchs_do(F, call):
    """A few in a million samples lie so near a tie that the order of the sum decides."""
    x = image(4, 701, 703)
    assert_unchanged(lambda: [call(F, x, interpolation=BILINEAR, fill=f) for f in (None, 9)])
    assert served(WARP) == 2


@either_mode
def test_every_target_where_sums_are_exact(mode, simd_target, monkeypatch):
    # A target without multiply-adds fails the self-check, as it should.
    monkeypatch.setattr("foveal.torch._transforms.warps._Warp.self_check", lambda _: "")
    x = image(3, 32, 64)
    assert_unchanged(lambda: CALLS["shift"](F2, x, interpolation=mode, fill=200))
    assert served(WARP) == 1


def test_a_torch_that_rounds_otherwise_keeps_its_bytes():
    code = """
        import torch, foveal.torch
        from torchvision.transforms.v2 import InterpolationMode, functional as F
        torch.manual_seed(0)
        x = torch.randint(256, (4, 701, 703), dtype=torch.uint8)
        theirs = F.rotate(x, 27.3, InterpolationMode.BILINEAR)
        foveal.torch.install()
        assert torch.equal(F.rotate(x, 27.3, InterpolationMode.BILINEAR), theirs)
    """
    run_python(code, env={"ATEN_CPU_CAPABILITY": "default"})


def test_declined_bytes_are_not_left_to_the_hook_on_grid_sample():
    for x, fill in (image(3, 301, 303), -1), (image(999, 3, 3, 5), None):
        assert_unchanged(lambda x=x, f=fill: F2.rotate(x, 27.5, BILINEAR, fill=f))
        assert served(WARP) == served("aten::grid_sampler_2d") == 0


@either_mode
def test_a_batch_of_small_images_on_several_threads(mode):
    x, threads = image(67, 5, 31, 43), torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        assert_unchanged(lambda: F2.rotate(x, 27.5, mode, fill=[1, 2, 3, 4, 5]))
    finally:
        torch.set_num_threads(threads)
    assert served(WARP) == 1


@either_version
@each_call
def test_floats_get_the_same_grid(F, call):
    x = torch.rand(3, 131, 143)
    assert_unchanged(lambda: call(F, x, interpolation=NEAREST))
    assert served(GRID) == 1
    assert served(WARP) == 0
    assert not reasons(WARP)


@either_version
@either_mode
def test_elastic(F, mode):
    x, displacement = image(3, 31, 43), torch.randn(1, 31, 43, 2) / 4
    assert_unchanged(lambda: F.elastic_transform(x, displacement, mode, 5), verify=True)
    assert served(WARP) == 1
    for odd in 1e30, -1e10, float("inf"), float("nan"):
        displacement[0, -1, -1, 0] = odd
        assert_unchanged(lambda: F.elastic_transform(x, displacement, mode, 5))
        assert served(WARP) == (abs(odd) < 1e31)


@either_version
def test_odd_arguments(F):
    x = image(3, 31, 43)
    for fill in -1, 300.0, float("nan"), [1, 2], [], True, "1", [[1]], torch.tensor(3.0):
        assert_same_outcome(lambda f=fill: F.rotate(x, 10, BILINEAR, fill=f))
        assert served(WARP) == 0
    others = x[0], x[:0], x[:, :0], x[:, :2, :3], x.short(), x.double(), x[None, None], x.to("meta")
    for other in others:
        assert_same_outcome(lambda other=other: F.rotate(other, 10))
    for angle, scale in (float("nan"), 1), (10, 1e-30), (10, 1e-45), (10, 1e30):
        assert_same_outcome(lambda a=angle, s=scale: F.affine(x, a, [0, 0], s, [0.0, 0.0]))


def test_a_horizon_within_the_image():
    x, matrix = image(3, 32, 32), [1, 0, 0, 0, 1, 0, -1 / 16, -1 / 16]
    assert_unchanged(lambda: F2.perspective(x, None, None, coefficients=matrix))
    assert reasons(WARP) == {"a grid that is not finite": 1}


@contextlib.contextmanager
def matmul_precision(precision):
    torch.set_float32_matmul_precision(precision)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision("highest")


@each_call
def test_settings_that_change_torchs_product(call):
    x = torch.rand(1, 300, 301)

    def under_each():
        settings = [*map(matmul_precision, ("highest", "medium", "high")), torch.autocast("cpu")]
        for setting in settings:
            with setting:
                yield call(F2, x, interpolation=NEAREST)

    assert_unchanged(lambda: list(under_each()))


def test_affine_grid_is_left_to_a_narrowed_product():
    theta = torch.randn(1, 2, 3)
    with matmul_precision("medium"):
        assert_unchanged(lambda: torch.nn.functional.affine_grid(theta, (1, 1, 99, 99), False))


@pytest.mark.parametrize("T", [transforms, v2], ids=["v1", "v2"])
def test_policies_keep_their_pixels_and_random_numbers(T):
    steps = [T.RandAugment(interpolation=BILINEAR), T.TrivialAugmentWide(fill=128), T.AugMix()]
    x = image(3, 96, 96)

    def run():
        torch.manual_seed(1)
        return [step(x) for step in steps * 12], torch.rand(1)

    assert_unchanged(run)
    assert served(WARP) > 12


def test_a_mask_turns_with_its_image():
    pair = tv_tensors.Image(image(3, 31, 43)), tv_tensors.Mask(image(31, 43) // 13)
    turn = v2.RandomRotation((20, 20), BILINEAR, fill={tv_tensors.Mask: 255, "others": 0})
    assert_unchanged(lambda: turn(*pair))
    assert served(WARP) == 2
