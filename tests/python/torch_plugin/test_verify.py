import itertools

import pytest
import torch
import torch.nn.functional as F
from torchvision.io import decode_image, decode_jpeg, encode_jpeg
from torchvision.ops import batched_nms, nms, roi_align, roi_pool

import foveal.torch
from foveal import _core
from foveal.torch._compare import compare_closely, compare_exactly, compare_floats
from support.plugin import gradients, random_boxes, random_rois

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def sample(mode="bilinear", dtype=torch.float32, axes=2):
    image = torch.randn(2, 3, *[20] * axes).to(dtype)
    grid = (torch.rand(2, *[9] * axes, axes) * 2.2 - 1.1).to(dtype)
    return gradients(lambda x, g: F.grid_sample(x, g, mode, align_corners=False), image, grid)


def program():
    sample(axes=2)
    sample(axes=3)
    boxes, scores = random_boxes(1100), torch.rand(1100)
    nms(boxes, scores, 0.5)
    batched_nms(boxes, scores, torch.arange(1100) % 3, 0.5)
    features, rois = torch.randn(2, 3, 20, 20), random_rois(9, 2)
    gradients(lambda x: roi_align(x, rois, 3), features)
    gradients(lambda x: roi_pool(x, rois, 3), features)
    features.mT.contiguous()
    file = encode_jpeg(torch.randint(256, (3, 16, 16), dtype=torch.uint8))
    decode_jpeg(file)
    decode_image(file)


def used_rows():
    return {name: row for name, row in foveal.torch.stats().items() if row["calls"]}


@pytest.mark.filterwarnings("error::foveal.torch.MismatchWarning")
def test_right_kernels_pass():
    with foveal.torch.enabled(verify=True, thresholds=False):
        program()
        for dtype in (torch.float16, torch.bfloat16, torch.float64):
            for mode in ("nearest", "bilinear", "bicubic"):
                sample(mode, dtype)
    assert len(used_rows()) == 12
    for row in used_rows().values():
        assert (row["verified"], row["mismatches"]) == (row["calls"], 0)
        assert min(row["verified_seconds"], row["original_seconds"]) > 0
    assert used_rows()["torchvision::nms"]["calls"] == 2
    assert 0 < used_rows()["torchvision::roi_align"]["max_difference"] < 1e-5


def off_by(amount):
    def spoil(result, _arguments):
        first = result[0] if isinstance(result, tuple) else result
        first.view(-1)[0] += amount
        return result

    return spoil


@pytest.mark.parametrize(
    ("entry", "spoil", "operator"),
    [
        ("nms", lambda keep, _: keep[:-1], "torchvision::nms"),
        ("batched_nms", lambda keep, _: keep[1:], "torchvision::nms"),
        ("grid_sample", off_by(1e-4), "aten::grid_sampler_3d"),
        ("grid_sample", off_by(torch.nan), "aten::grid_sampler_2d"),
        ("grid_sample", lambda x, _: x.mT.contiguous().mT, "aten::grid_sampler_2d"),
        ("grid_sample_backward", off_by(1e-4), "aten::grid_sampler_2d_backward"),
        (
            "grid_sample_backward",
            lambda pair, _: (pair[0], -pair[1]),
            "aten::grid_sampler_2d_backward",
        ),
        ("roi_align", off_by(1e-4), "torchvision::roi_align"),
        ("roi_align_backward", off_by(1e-4), "torchvision::_roi_align_backward"),
        ("roi_pool_with_argmax", off_by(1e-6), "torchvision::roi_pool"),
        ("roi_pool_backward", off_by(1e-4), "torchvision::_roi_pool_backward"),
        ("copy_into_new", lambda _, arguments: arguments[1].view(-1)[:1].add_(1), "aten::clone"),
        ("decode_image_strictly", off_by(1), "image::decode_jpeg"),
        ("decode_image_strictly", off_by(1), "image::decode_image"),
        ("grid_sample_backward", off_by(1e-4), "aten::grid_sampler_3d_backward"),
        ("grid_sample", off_by(1e-4), "aten::grid_sampler_2d"),
    ],
)
def test_a_planted_fault_is_found(monkeypatch, entry, spoil, operator):
    right = getattr(_core, entry)
    with foveal.torch.enabled(verify=True, thresholds=False):
        program()  # The self-checks would find it first.
        monkeypatch.setattr(_core, entry, lambda *arguments: spoil(right(*arguments), arguments))
        with pytest.warns(foveal.torch.MismatchWarning):
            program()
    row = foveal.torch.stats()[operator]
    assert row["mismatches"] >= 1
    assert row["max_difference"] > 0


def test_the_accuracy_rule_at_its_edge():
    double = torch.tensor([0.0, 10.0], dtype=torch.float64)
    single, data = (double + 1e-4).float(), torch.tensor([1.0])
    assert compare_floats(single + 3.05e-4, single, double, data).problem is None
    problem = compare_floats(single + torch.tensor([3.2e-4, 0]), single, double, data).problem
    assert "gave 0.00042 for 0.0001 at (0,)" in problem


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("elsewhere", ["a jump", "a huge value", "an infinity"])
def test_one_element_does_not_loosen_the_check_of_the_others(dtype, elsewhere):
    double = torch.rand(1000, dtype=torch.float64)
    double[3] = {"a huge value": 6e4, "an infinity": torch.inf}.get(elsewhere, 0.5)
    single = double.float()
    single[3] += elsewhere == "a jump"
    ours = single.to(dtype, copy=True)
    assert compare_floats(ours, single, double, double).problem is None
    ours[700] += 5e-5 if dtype is torch.float32 else 3e-3
    assert "at (700,)" in compare_floats(ours, single, double, double).problem


def test_the_quick_comparison_passes_nothing_that_the_full_one_fails():
    passes = []
    for spread, error in itertools.product((0.1, 4), (0, 1e-7, 1e-6, 1e-5, 1e-4, torch.nan)):
        single = (torch.randn(500) * spread).exp()
        ours = single.index_add(0, single.argmin()[None], torch.tensor([error * 1.0]))
        quick = compare_closely(ours, single, single)
        assert quick in (None, compare_floats(ours, single, single.double(), single))
        passes.append(quick is not None)
    assert passes[:3] + passes[-2:] == [True, True, True, False, False]


def identity_gradients(image):
    grid = F.affine_grid(torch.eye(2, 3)[None], image.shape, align_corners=False)
    return gradients(lambda x, g: F.grid_sample(x, g, align_corners=False), image, grid)


def test_a_gradient_from_the_other_side_of_a_jump_is_found(monkeypatch):
    """In float64 some positions of an identity grid fall into the next pixel."""
    right, image = _core.grid_sample_backward, torch.rand(1, 3, 100, 150)

    def in_float64(*arguments):
        wide = right(*(tensor.double() for tensor in arguments[:3]), *arguments[3:])
        return right(*arguments)[0], wide[1].float()

    with foveal.torch.enabled(verify=True):
        identity_gradients(image)
        assert used_rows()["aten::grid_sampler_2d_backward"]["mismatches"] == 0
        monkeypatch.setattr(_core, "grid_sample_backward", in_float64)
        with pytest.warns(foveal.torch.MismatchWarning, match="grid_sampler_2d_backward"):
            identity_gradients(image)


@pytest.mark.filterwarnings("error::foveal.torch.MismatchWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda x: x.mul(4).exp(),
        lambda x: x.relu() * (x > 2),
        lambda x: x * 0 + 200,
        lambda x: x * 1e-3 + 1000,
        lambda x: x.cumsum(-1).cumsum(-2).relu(),
        lambda x: x * torch.tensor([1e-6, 1, 1e6]).view(3, 1, 1),
    ],
    ids=["heavy tails", "sparse", "flat", "offset", "smooth", "unlike channels"],
)
def test_right_kernels_pass_on_data_of_uneven_size(make):
    image, rois = make(torch.randn(1, 3, 90, 700)), random_rois(30, 1, side=70)
    grid = torch.rand(1, 60, 70, 2) * 2.2 - 1.1

    def with_uneven_gradient(function, *inputs):
        result = function(*(leaves := [x.clone().requires_grad_() for x in inputs]))
        torch.autograd.grad(result, leaves, make(torch.randn(result.shape)))

    with foveal.torch.enabled(verify=True, thresholds=False):
        identity_gradients(image)
        with_uneven_gradient(lambda x: roi_align(x, rois, 7, aligned=True), image)
        for mode in ("bilinear", "bicubic"):
            with_uneven_gradient(
                lambda x, g, m=mode: F.grid_sample(x, g, m, "border", True), image, grid
            )
    assert used_rows()["aten::grid_sampler_2d_backward"]["verified"] == 3


def test_exact_comparison():
    values = torch.tensor([1.0, torch.nan, torch.inf])
    assert compare_exactly([(values, 3)], [(values.clone(), 3)]) == (0, None)
    assert compare_exactly(values, values.nan_to_num(posinf=torch.inf)).difference == torch.inf
    assert compare_exactly([values, 3], [values, 4]).problem
    assert compare_exactly([values], [values, values]).problem
    assert compare_exactly(values, values.double()).problem
    assert compare_exactly(torch.tensor([2**60]), torch.tensor([2**60 + 1])).problem
