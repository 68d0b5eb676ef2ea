"""The detection operators as torch.ops.foveal.*."""

import numpy as np
import pytest

import foveal
from foveal._bench import scenes

torch = pytest.importorskip("torch")

from foveal.torch._ops import ops  # noqa: E402


def samples():
    rng = np.random.default_rng(0)
    boxes = torch.tensor(scenes.clustered(rng, 30)[0], requires_grad=True)
    scores = torch.tensor(rng.random(30, np.float32))
    input = torch.tensor(rng.normal(size=(2, 3, 6, 7)), requires_grad=True)
    rois = torch.tensor(scenes.rois(rng, 4, (6, 7), (1, 5), 2))
    return {
        "nms": (boxes, scores, 0.5),
        "batched_nms": (boxes, scores, torch.arange(30) % 3, 0.5),
        "onnx_nms": (boxes[None], scores[None, None], 9, 0.5),
        "decode_detections": (torch.tensor(scenes.yolo_head(rng, 20, 3, 40)), 0.25, 0.5),
        "roi_align": (input, rois, [2, 3], 0.9, 2, True),
        "roi_pool": (input, rois, [2, 3]),
    }


@pytest.mark.parametrize("name", [*samples(), "roi_pool_with_argmax"])
def test_opcheck(name):
    arguments = samples()[name.removesuffix("_with_argmax")]
    if "nms" in name:
        arguments = arguments[0].detach(), *arguments[1:]
    assert set(torch.library.opcheck(getattr(ops, name), arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize("name", samples())
def test_compiles_as_one_graph_and_takes_tensors_that_require_grad(name):
    function, arguments = getattr(foveal, name), samples()[name]
    with torch.no_grad():
        expected = function(*arguments)
    compiled = torch.compile(lambda *a: function(*a), backend="eager", fullgraph=True)
    torch.compiler.reset()
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        torch.testing.assert_close(compiled(*arguments), expected, rtol=0, atol=0)
    arguments[0].requires_grad_()
    torch.testing.assert_close(function(*arguments), expected, rtol=0, atol=0)


def test_a_list_of_boxes_and_a_symbolic_size_compile():
    input, rois, *_ = samples()["roi_align"]

    def pooled(x, a, b, size):
        return foveal.roi_align(x, [a, b], size)

    arguments = input, rois[:1, 1:], rois[1:, 1:].numpy(), 2
    compiled = torch.compile(pooled, backend="eager", fullgraph=True, dynamic=True)
    assert torch.equal(compiled(*arguments), pooled(*arguments))


@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
def test_gradients_agree_with_finite_differences(layout):
    input, rois, *_ = samples()["roi_align"]

    def aligned(x):
        return foveal.roi_align(x, rois.numpy(), 2, layout=layout, output_layout="channels_first")

    assert torch.autograd.gradcheck(aligned, input, fast_mode=True)
    assert torch.autograd.gradgradcheck(aligned, input, fast_mode=True)
    for pool in (foveal.roi_pool, ops.roi_pool):
        assert torch.autograd.gradcheck(
            lambda x, f=pool: f(x, rois, 2, layout=layout), input, fast_mode=True
        )


@pytest.mark.parametrize("function", [foveal.roi_align, foveal.roi_pool])
def test_autocast_keeps_the_inputs_dtype(function):
    input, rois, *_ = samples()["roi_align"]
    half = input.bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        result = function(half, rois, 2)
    torch.testing.assert_close(result, function(half.float(), rois, 2).bfloat16(), rtol=0, atol=0)


@pytest.mark.parametrize("function", [foveal.roi_align, foveal.roi_pool])
def test_errors_are_foveals_when_gradients_are_wanted(function):
    input, rois, *_ = samples()["roi_align"]
    with pytest.raises(foveal.UnsupportedType, match="output_size must be"):
        function(input, rois, "7")
    with pytest.raises(foveal.InvalidArgument, match="batch index"):
        function(input[:1], rois + 1, 7)
