"""The hooks on deform_conv2d, the IoU of rotated boxes and transformers' deformable attention."""

import functools
import importlib
import math

import pytest
import torch
import torchvision

import foveal
import foveal.torch
from foveal import _core
from foveal.torch import _transformers
from support.plugin import assert_same_outcome, assert_unchanged, gradients, reasons, served

CONVOLUTION, BACKWARD = "torchvision::deform_conv2d", "torchvision::_deform_conv2d_backward"
IOU, ATTENTION = "torchvision::box_iou_rotated", "transformers.deformable_attention"
LEVELS = [(6, 5), (2, 3)]

needs_rotated = pytest.mark.skipif(
    not hasattr(torch.ops.torchvision, "box_iou_rotated"), reason="an older torchvision"
)


def convolution_inputs(dtype=torch.float32):
    shapes = (2, 8, 6, 7), (2, 36, 6, 7), (6, 4, 3, 3), (6,), (2, 18, 6, 7)
    return [torch.randn(shape).to(dtype) for shape in shapes]


def convolve(*tensors):
    mask = tensors[4] if tensors[4:] else None
    return torchvision.ops.deform_conv2d(*tensors[:4], padding=1, mask=mask)


@pytest.mark.parametrize("count", [3, 4, 5])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_a_convolution_and_its_gradients_are_served(dtype, count):
    inputs = convolution_inputs(dtype)[:count]
    inputs[0] = inputs[0].contiguous(memory_format=torch.channels_last)
    assert_unchanged(lambda: gradients(convolve, *inputs), atol=2e-5, verify=True)
    assert served(CONVOLUTION) == served(BACKWARD) == 1
    assert foveal.stats()[BACKWARD]["mismatches"] == 0


def test_a_convolution_under_autocast():
    inputs = convolution_inputs()
    assert_unchanged(lambda: gradients(torch.autocast("cpu")(convolve), *inputs), atol=2e-5)
    assert served(CONVOLUTION) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda x: [t.half() for t in x],
        lambda x: [x[0].double(), *x[1:]],
        lambda x: [x[0][:0], x[1][:0], *x[2:4]],
        lambda x: [x[0], x[1][:, :20], *x[2:]],
        lambda x: [x[0], x[1][:, :, 1:], *x[2:]],
        lambda x: [*x[:3], x[3][None]],
        lambda x: [*x[:4], x[4][:1]],
    ],
    ids=["half", "mixed", "empty", "offset channels", "offset size", "2-D bias", "mask"],
)
def test_other_convolutions_are_the_originals(change):
    inputs = change(convolution_inputs())
    assert_same_outcome(lambda: convolve(*inputs))
    assert served(CONVOLUTION) == 0


@pytest.mark.parametrize(("index", "value"), [(0, math.inf), (2, math.nan), (4, math.inf)])
def test_gradients_of_non_finite_values_are_the_originals(index, value):
    inputs = convolution_inputs()
    inputs[index][0, 0, 2, 2] = value
    assert_unchanged(lambda: gradients(convolve, *inputs), atol=2e-5)
    assert reasons(BACKWARD) == {"non-finite values": 1}


def test_few_samples_of_a_large_input_are_left_to_the_original(attend):
    input, weight = torch.randn(1, 2, 64, 64), torch.randn(3, 2, 1, 1)
    for stride, expected in (2, 1), (16, 0):
        offset = torch.randn(1, 2, 64 // stride, 64 // stride)
        call = functools.partial(torchvision.ops.deform_conv2d, input, offset, weight, None, stride)
        assert_unchanged(call, atol=1e-5, thresholds=True)
        assert served(CONVOLUTION) == expected
    value, locations, weights = attention_inputs()
    for points, expected in (3, 1), (1, 0):
        inputs = value[:1], locations[:1, :1, :, :, :points], weights[:1, :1, :, :, :points]
        assert_unchanged(lambda x=inputs: attend(*x).flatten(), atol=1e-5, thresholds=True)
        assert served(ATTENTION) == expected


def rotated_boxes(count, dtype=torch.float32):
    return (torch.rand(count, 5) * torch.tensor([90, 90, 40, 40, 360]) + 3).to(dtype)


@needs_rotated
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_rotated_iou_is_served(dtype):
    boxes = rotated_boxes(40, dtype), rotated_boxes(30, dtype)
    assert_unchanged(
        lambda: torchvision.ops.box_iou(*boxes, fmt="cxcywhr"), atol=1e-5, thresholds=True
    )
    assert served(IOU) == 1


@needs_rotated
def test_a_wrong_iou_is_noticed_however_large_the_coordinates(monkeypatch):
    boxes, right = rotated_boxes(40) * torch.tensor([100, 100, 100, 100, 1]), _core.rotated_box_iou
    call = functools.partial(torch.ops.torchvision.box_iou_rotated, boxes[:20], boxes[20:])
    with foveal.enabled(verify=True, thresholds=False):
        call()
        monkeypatch.setattr(_core, "rotated_box_iou", lambda *x: right(*x) + 1e-3)
        with pytest.warns(foveal.MismatchWarning):
            call()


@needs_rotated
@pytest.mark.parametrize("side", [0.01, 0, -5, math.nan, 1e20])
def test_boxes_on_which_the_original_is_not_the_true_iou_are_declined(side):
    boxes = rotated_boxes(5)
    boxes[2, 2:4] = side
    assert_unchanged(lambda: torch.ops.torchvision.box_iou_rotated(boxes, boxes))
    assert served(IOU) == 0


def attention_inputs():
    return [torch.randn(2, 36, 2, 4), torch.rand(2, 5, 2, 2, 3, 2), torch.rand(2, 5, 2, 2, 3)]


def dense(tensors):
    """The original's gradients are in whatever order its last transposition leaves."""
    return [tensor.clone(memory_format=torch.contiguous_format) for tensor in tensors]


def attention_of(hook):
    """The model's function, as one of the three tensors."""
    pytest.importorskip("transformers")
    module = pytest.importorskip(hook.module)
    owner, _, name = hook.function.rpartition(".")
    function = getattr(getattr(module, owner) if owner else module, name)
    return lambda value, *rest: function(*hook.arguments_for(None, value, LEVELS, *rest))


@pytest.fixture
def attend():
    return attention_of(_transformers.HOOKS[0])


@pytest.mark.parametrize("hook", _transformers.HOOKS, ids=lambda hook: hook.__name__)
def test_each_models_attention_is_served(hook):
    function, inputs = attention_of(hook), attention_inputs()
    assert_unchanged(lambda: (function(*inputs), dense(gradients(function, *inputs))), atol=1e-5)
    assert served(ATTENTION) == 2


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_attention_on_pixel_centres_takes_the_originals_side(dtype):
    """A fresh model samples there, and the last bit of a position decides its derivative."""
    module = pytest.importorskip(_transformers.HOOKS[0].module).MultiScaleDeformableAttention()
    sides = torch.tensor([150, 100], dtype=dtype)
    centres = (torch.randint(100, (1, 500, 1, 1, 4, 2)) + 0.5) / sides
    inputs = torch.randn(1, 15000, 1, 4), centres, torch.rand(1, 500, 1, 1, 4)

    def attend(value, locations, weights):
        return module(value, None, [(100, 150)], None, locations, weights, 64) / 100

    assert_unchanged(lambda: dense(gradients(attend, *(x.to(dtype) for x in inputs))), atol=1e-4)
    assert served(ATTENTION) == 1


@pytest.mark.parametrize("counts", [[2, 4], [5, 1]])
def test_levels_with_unequal_numbers_of_points(counts):
    module = pytest.importorskip("transformers.models.d_fine.modeling_d_fine")
    value, *points = attention_inputs()
    inputs = value, *(x.flatten(3, 4) for x in points)

    def attend(value, *points):
        return module.multi_scale_deformable_attention_v2(value, LEVELS, *points, counts)

    assert_unchanged(lambda: (attend(*inputs), dense(gradients(attend, *inputs))), atol=1e-5)
    assert served(ATTENTION) == 2


def test_points_on_another_device_are_declined_before_they_are_padded(monkeypatch):
    module = pytest.importorskip("transformers.models.d_fine.modeling_d_fine")
    attend = module.multi_scale_deformable_attention_v2
    value, *points = attention_inputs()
    points = [x.flatten(3, 4) for x in points]
    with foveal.enabled():
        attend(value, LEVELS, *points, [2, 4])  # The self-check.
        monkeypatch.delattr(_transformers, "_by_level")
        attend(value.to("meta"), LEVELS, *(x.to("meta") for x in points), [2, 4])
    assert reasons(ATTENTION) == {"not plain CPU tensors": 1}


def test_attention_calls_the_programs_own_grid_sample(attend, monkeypatch):
    inputs, theirs = attention_inputs(), torch.nn.functional.grid_sample
    with foveal.enabled():
        before = attend(*inputs)
        monkeypatch.setattr("torch.nn.functional.grid_sample", lambda *a, **k: -theirs(*a, **k))
        torch.testing.assert_close(attend(*inputs), -before)
    assert served(ATTENTION) == 1
    assert reasons(ATTENTION) == {"the program has replaced grid_sample": 1}


@pytest.mark.parametrize("place", range(3))
def test_a_wrong_element_in_a_gradient_of_attention_is_found(attend, place, monkeypatch):
    inputs, right = attention_inputs(), _core.deformable_attention_backward

    def wrong(*arguments):
        results = right(*arguments)
        results[place].view(-1)[5] += 1e-4 * results[place].abs().max()
        return results

    with foveal.enabled(verify=True):
        gradients(attend, *inputs)
        row = foveal.stats()[f"{ATTENTION}_backward"]
        assert (row["calls"], row["verified"], row["mismatches"]) == (1, 1, 0)
        monkeypatch.setattr(_core, "deformable_attention_backward", wrong)
        with pytest.warns(foveal.MismatchWarning, match=f"{ATTENTION}_backward: gave"):
            gradients(attend, *inputs)


def test_attention_under_autocast(attend):
    value, locations, weights = attention_inputs()
    inputs = value.bfloat16(), locations, weights.bfloat16()
    with torch.autocast("cpu"):
        assert_unchanged(lambda: attend(*inputs), atol=1e-5, verify=True)
        assert (served(ATTENTION), foveal.stats()[ATTENTION]["mismatches"]) == (1, 0)
        assert_unchanged(lambda: dense(gradients(attend, *inputs)), atol=2e-2)


def test_attention_is_verified_also_when_called_by_keywords(attend):
    module = importlib.import_module(_transformers.HOOKS[0].module).MultiScaleDeformableAttention()
    value, locations, weights = attention_inputs()
    with foveal.enabled(verify=True):
        module(
            value.requires_grad_(),
            None,
            LEVELS,
            None,
            im2col_step=1,
            attention_weights=weights,
            sampling_locations=locations,
        )
    row = foveal.stats()[ATTENTION]
    assert (row["verified"], row["mismatches"]) == (1, 0)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_what_the_original_attention_allows_still_works(attend):
    inputs = attention_inputs()

    def second_derivative():
        value, locations, weights = (x.clone().requires_grad_() for x in inputs)
        result = attend(value, locations, weights).square().sum()
        (first,) = torch.autograd.grad(result, weights, create_graph=True)
        return torch.autograd.grad(first.square().sum(), [value, weights])

    def batch_of_gradients():
        return torch.autograd.functional.jacobian(attend, tuple(inputs), vectorize=True)

    def changed_afterwards():
        value, locations = inputs[0].clone().requires_grad_(), inputs[1].clone()
        result = attend(value, locations, inputs[2])
        locations.zero_()
        return torch.autograd.grad(result.sum(), value)

    for call in second_derivative, batch_of_gradients, changed_afterwards:
        assert_unchanged(lambda call=call: dense(call()), atol=1e-4)
        assert served(ATTENTION) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda x: [t.bfloat16() for t in x],
        lambda x: [x[0][:, 1:], *x[1:]],
        lambda x: [x[0], x[1][:, :0], x[2][:, :0]],
        lambda x: [*x[:2], x[2].flatten(3)],
    ],
    ids=["half", "too few pixels", "no queries", "flat weights"],
)
def test_other_attention_is_the_originals(attend, change):
    inputs = change(attention_inputs())
    assert_same_outcome(lambda: attend(*inputs), skip=["aten::grid_sampler_2d"])
    assert served(ATTENTION) == 0


def test_attention_that_computes_something_else_fails_its_self_check(attend, monkeypatch):
    ours, inputs = _core.deformable_attention, attention_inputs()
    monkeypatch.setattr(_core, "deformable_attention", lambda *x: ours(*x) * 1.001)
    assert_unchanged(lambda: attend(*inputs), atol=1e-6)
    (reason,) = reasons(ATTENTION)
    assert reason.startswith("failed its self-check")
