"""The overrides under each of the ways in which torch can run a program."""

import pytest
import torch
import torch.nn.functional as F
from torch.fx.experimental.proxy_tensor import make_fx
from torch.jit._script import script  # Newer releases no longer export these two.
from torch.jit._trace import trace
from torch.utils._python_dispatch import TorchDispatchMode
from torchvision.ops import batched_nms, nms, roi_align

import foveal.torch
from support.plugin import assert_same, assert_unchanged, gradients, random_boxes, served
from support.process import run_python

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

# In a graph that torch runs, the copies are torch's own.
IN_GRAPHS = "aten::grid_sampler_2d", "torchvision::nms", "torchvision::roi_align"
OPERATORS = *IN_GRAPHS, "aten::clone"


class Detector(torch.nn.Module):
    def forward(self, features, grid, boxes, scores):
        warped = F.grid_sample(features, grid, align_corners=False).mT.contiguous()
        kept = boxes[nms(boxes, scores, 0.5)]
        rois = torch.cat([torch.zeros_like(kept[:, :1]), kept], dim=1)
        return roi_align(warped, rois, (2, 2), 0.1, 2)


def by_class(boxes, scores, classes):
    return batched_nms(boxes, scores, classes, 0.5)


def detector_inputs(count=30):
    grid = torch.rand(1, 12, 13, 2) * 2 - 1
    return torch.randn(1, 3, 9, 9), grid, random_boxes(count), torch.rand(count)


def class_inputs(count=1200):
    return random_boxes(count), torch.rand(count), torch.randint(4, (count,))


class Passing(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    "mode",
    [torch.no_grad, torch.inference_mode, Passing, lambda: torch.device("meta")],
    ids=["no_grad", "inference", "dispatch mode", "default device"],
)
def test_contexts(mode):
    inputs, classed = detector_inputs(), class_inputs()

    def call():
        with mode():
            return Detector()(*inputs), by_class(*classed)

    assert_unchanged(call, atol=1e-5)
    assert all(map(served, OPERATORS))


class Recording(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.results[func] = func(*args, **(kwargs or {}))
        return self.results[func]


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("wanted", [0, 1])
def test_a_dispatch_mode_sees_the_gradients_that_the_original_gives(axes, wanted):
    inputs = torch.rand(1, 2, *[5] * axes), torch.rand(1, *[4] * axes, axes)
    inputs[wanted].requires_grad_()
    name = f"grid_sampler_{axes}d_backward"

    def call():
        with Recording() as mode:
            mode.results = {}
            torch.autograd.grad(F.grid_sample(*inputs, align_corners=False).sum(), inputs[wanted])
        return mode.results[getattr(torch.ops.aten, name).default]

    assert_unchanged(call, atol=1e-5)
    assert served(f"aten::{name}") == 1


def test_autocast():
    inputs = [tensor.bfloat16() for tensor in detector_inputs()]
    boxes, scores, classes = class_inputs()

    def call():
        with torch.autocast("cpu"):
            return Detector()(*inputs), by_class(boxes.bfloat16(), scores.bfloat16(), classes)

    assert_unchanged(call, atol=1e-5)
    assert all(map(served, OPERATORS))


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("make", [lambda function, _: script(function), trace])
def test_torchscript(make):
    inputs, classed = detector_inputs(50), class_inputs(1300)
    expected = Detector()(*inputs), by_class(*classed)
    with foveal.torch.enabled(thresholds=False):
        detector, suppress = make(Detector(), detector_inputs()), make(by_class, class_inputs())
        foveal.torch.reset_stats()
        assert_same((detector(*inputs), suppress(*classed)), expected, atol=1e-5)
    assert all(map(served, IN_GRAPHS))


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.slow)])
def test_compile(backend):
    features, *rest = detector_inputs()
    classed = class_inputs()
    expected = gradients(lambda x: Detector()(x, *rest), features), by_class(*classed)
    torch.compiler.reset()
    with foveal.torch.enabled(thresholds=False):
        detector, suppress = (torch.compile(f, backend=backend) for f in (Detector(), by_class))
        ours = gradients(lambda x: detector(x, *rest), features), suppress(*classed)
    torch.testing.assert_close(ours, expected)
    for operator in (
        "torchvision::nms",
        "torchvision::roi_align",
        "torchvision::_roi_align_backward",
    ):
        assert served(operator)


def test_compiling_again_after_uninstall():
    process = run_python("""
        import torch, foveal.torch

        def compiled():
            torch.compiler.reset()
            function = torch.compile(lambda x: x.T.contiguous(), backend="aot_eager")
            return function(torch.arange(4.0).reshape(2, 2)).tolist()

        with foveal.torch.enabled():
            print(compiled())
        print(compiled())
    """)
    assert process.stdout.splitlines() == ["[[0.0, 2.0], [1.0, 3.0]]"] * 2


def test_compile_does_not_trace_into_the_kernels():
    graphs = []

    @torch.compiler.disable(recursive=False)
    def eager(*inputs):
        return torch.ops.torchvision.nms(*inputs[2:], 0.5), inputs[0].mT.contiguous()

    def backend(graph, _inputs):
        graphs.append(graph)
        return graph

    torch.compiler.reset()
    with foveal.torch.enabled(verify=True, thresholds=False):
        torch.compile(lambda *inputs: eager(*inputs), backend=backend)(*detector_inputs())
    assert served("torchvision::nms") == 1
    assert graphs == []


def test_export_with_a_dynamic_number_of_boxes():
    count = torch.export.Dim("count")
    shapes = None, None, {0: count}, {0: count}
    with foveal.torch.enabled(thresholds=False):
        program = torch.export.export(Detector(), detector_inputs(), dynamic_shapes=shapes)
    assert "foveal" not in program.graph_module.code
    for boxes in (5, 200):
        inputs = detector_inputs(boxes)
        assert_unchanged(lambda x=inputs: program.module()(*x), atol=1e-5)
        assert all(map(served, IN_GRAPHS))


def test_a_trace_of_batched_nms_holds_its_work():
    class ByClass(torch.nn.Module):
        def forward(self, *inputs):
            return by_class(*inputs)

    example, other = class_inputs(), class_inputs()
    with foveal.torch.enabled():
        traced = make_fx(ByClass(), _error_on_data_dependent_ops=False)(*example)
    assert_same(traced(*other), by_class(*other))


def test_vmap_and_functional_gradients():
    images, grids = torch.randn(3, 1, 2, 6, 6), torch.rand(3, 1, 4, 4, 2)

    def loss(image, grid):
        return F.grid_sample(image.mT.contiguous(), grid, align_corners=False).square().sum()

    assert_unchanged(lambda: torch.vmap(torch.func.grad(loss, (0, 1)))(images, grids), atol=1e-4)
    assert served("aten::grid_sampler_2d_backward")
