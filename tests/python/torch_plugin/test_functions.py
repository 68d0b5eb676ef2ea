"""foveal's own functions under each of the ways in which torch can run a program."""

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.jit._trace import trace

import foveal
from support.dlpack import OnlyDlpack

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning",
    "ignore::FutureWarning",
    "ignore::torch.jit.TracerWarning",
    "ignore:There is a performance drop",
)

SHIFT = [[1, 0, 0.5], [0, 1, 0]]


def constant(x, *shape):
    return torch.linspace(-1, 1, int(np.prod(shape)), device=x.device).view(shape)


def rois(x):
    return torch.tensor([[0.0, 1, 1, 5, 5]], device=x.device)


DIFFERENTIABLE = {
    "contiguous": lambda x: foveal.contiguous(x.mT),
    "strided_slice": lambda x: foveal.strided_slice(x, [0, 2], [1, 0], [1, -1]),
    "grid_sample": lambda x: foveal.grid_sample(x, constant(x, 1, 2, 2, 2)),
    "affine_grid": lambda x: foveal.affine_grid(x[:, 0, :2, :3], (1, 1, 3, 3)),
    "warp_affine": lambda x: foveal.warp_affine(x, SHIFT, (4, 4)),
    "warp_perspective": lambda x: foveal.warp_perspective(x, [*SHIFT, [0, 0, 1]], (4, 4)),
    "warp_flow": lambda x: foveal.warp_flow(x, constant(x, 1, 8, 9, 2)),
    "resize": lambda x: foveal.resize(x, (4, 4)),
    "roi_align": lambda x: foveal.roi_align(x, [rois(x)[:, 1:]], 2),
    "roi_pool": lambda x: foveal.roi_pool(x, rois(x), 2),
    "deform_conv2d": lambda x: foveal.deform_conv2d(
        x, constant(x, 1, 8, 4, 4), constant(x, 2, 3, 2, 2), stride=2
    ),
    "deformable_attention": lambda x: foveal.deformable_attention(
        x, [(1, 3)], constant(x, 1, 2, 8, 1, 2, 2), constant(x, 1, 2, 8, 1, 2)
    ),
}
FIXED_SHAPE = DIFFERENTIABLE | {
    "nms_padded": lambda x: foveal.nms_padded(x[0, 0, :, :4].cumsum(1), x[0, 1, :, 0], 0.5)[0],
    "rotated_box_iou": lambda x: foveal.rotated_box_iou(x[0, 0, :, :5], x[0, 1, :, :5]),
}
ALL = FIXED_SHAPE | {
    "nms": lambda x: foveal.nms(x[0, 0, :, :4].cumsum(1), x[0, 1, :, 0], 0.5),
    "rotated_nms": lambda x: foveal.rotated_nms(x[0, 0, :, :5], x[0, 1, :, 0], 0.1),
    "decode_detections": lambda x: foveal.decode_detections(x[0], 0.1, 0.5)[0],
}


def image():
    return torch.rand(1, 3, 8, 9)


@pytest.mark.parametrize("name", ALL)
def test_a_trace_holds_the_work(name):
    function, other = ALL[name], image()
    for traced in (trace(function, image(), check_trace=False), make_fx(function)(image())):
        assert torch.equal(traced(other), function(other))


@pytest.mark.parametrize("name", FIXED_SHAPE)
def test_tensors_without_memory_and_batches_of_tensors(name):
    function, images = FIXED_SHAPE[name], torch.stack([image(), image()])
    expected = torch.stack([function(x) for x in images])
    assert function(images[0].to("meta")).shape == expected.shape[1:]
    with FakeTensorMode():
        assert function(image()).shape == expected.shape[1:]
    assert torch.equal(torch.vmap(function)(images), expected)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_each_way_to_differentiate_agrees_or_says_that_it_cannot(name):
    function, x = DIFFERENTIABLE[name], image()
    expected = torch.autograd.functional.jacobian(function, x)
    assert expected.any()
    assert torch.equal(torch.autograd.functional.jacobian(function, x, vectorize=True), expected)
    assert torch.equal(torch.func.jacrev(function)(x), expected)
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        function(forward_ad.make_dual(x, image()))


@pytest.mark.parametrize("name", sorted(ALL.keys() - DIFFERENTIABLE.keys()))
def test_suppression_inside_a_differentiated_function(name):
    function, x = ALL[name], image()
    gradient = torch.func.grad(lambda x: (x * function(x).sum()).sum())(x)
    torch.testing.assert_close(gradient, torch.full_like(x, function(x).sum()))


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_under_autocast_the_dtype_does_not_depend_on_gradients(name):
    function, x = DIFFERENTIABLE[name], image().bfloat16()
    with torch.autocast("cpu"):
        assert function(x).dtype == function(x.clone().requires_grad_()).dtype


def test_a_list_that_changes_before_the_backward_pass():
    x, begin = torch.zeros(3, requires_grad=True), [1]
    total = foveal.strided_slice(x, begin, [2]).sum()
    begin[0] = 0
    assert torch.autograd.grad(total, x)[0].tolist() == [0, 1, 0]


@pytest.mark.parametrize("wrap", [np.asarray, np.ndarray.tolist, OnlyDlpack])
def test_a_differentiated_call_takes_any_other_array(wrap):
    x, boxes = image(), np.float32([[0, 1, 1, 5, 5], [0, 2, 0, 4, 7]])[::-1]
    expected = foveal.roi_align(x, boxes, np.int64(2))
    assert torch.equal(foveal.roi_align(x.requires_grad_(), wrap(boxes), np.int64(2)), expected)


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: foveal.resize(x, (4, 4), 3), "resize: mode"),
        (lambda x: foveal.affine_grid(x[:, 0, :2, :3], 4), "affine_grid: size"),
        (lambda x: foveal.grid_sample(x, "grid"), "grid_sample: grid"),
        (lambda x: foveal.nms_padded(x[0, 0, :, :4], x[0, 0, :, 0], "a"), "nms_padded: iou"),
        (lambda x: foveal.roi_pool(x, [[[1, 1, 5, 5], [1]]], 2), r"roi_pool: boxes\[0\]"),
        (lambda x: foveal.roi_pool(x, [np.ones((1, 4), complex)], 2), r"roi_pool: boxes\[0\]"),
    ],
)
def test_errors_are_foveals(call, message, device):
    with pytest.raises(foveal.Error, match=f"^{message}"):
        call(image().to(device).requires_grad_())


def test_the_operators_have_the_functions_defaults():
    x, grid = image(), torch.rand(1, 2, 2, 2)
    assert torch.equal(torch.ops.foveal.grid_sample(x, grid), foveal.grid_sample(x, grid))
    assert torch.equal(torch.ops.foveal.warp_flow(x, grid), foveal.warp_flow(x, grid))
