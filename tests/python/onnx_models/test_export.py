"""torch.onnx.export of foveal's functions, run by ONNX Runtime. An export holds many calls."""

import itertools
from functools import partial

import numpy as np
import pytest

import foveal
from support.process import run_python
from support.sampling import MODES, PADDINGS

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnxscript")

from foveal.torch._ops import ops  # noqa: E402

pytestmark = pytest.mark.usefixtures("one_torch_thread")
slow = pytest.mark.slow

LAST = {"layout": "channels_last"}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


class Calls(torch.nn.Module):
    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def forward(self, *inputs):
        return self.calls(*inputs)


def check(calls, *examples, dynamic=None, **options):
    """`calls` returns a dict of results. The first example is exported, and all are run."""
    shapes = dynamic and (tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in dynamic),)
    program = torch.onnx.export(
        Calls(calls).eval(), examples[0], dynamic_shapes=shapes, verbose=False, **options
    )
    model = program.model_proto
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    assert not model.functions
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    for inputs in examples:
        feeds = {slot.name: x.numpy() for slot, x in zip(session.get_inputs(), inputs, strict=True)}
        expected = calls(*inputs)
        results = dict(zip(expected, map(torch.from_numpy, session.run(None, feeds)), strict=True))
        torch.testing.assert_close(results, expected, atol=2e-5, rtol=1e-5)


def pixels(*shape):
    return torch.randint(256, shape, dtype=torch.uint8)


@pytest.mark.parametrize("opset", [20, pytest.param(18, marks=slow)])
def test_grid_sample(opset):
    def calls(image, grid):
        results = {
            str(options): foveal.grid_sample(image, grid, *options)
            for options in itertools.product(MODES, PADDINGS, [False, True])
        }
        for mode, aligned in [("nearest", False), ("bilinear", True)]:
            results[f"{mode} in pixels"] = foveal.grid_sample(
                image, (grid * 16).round() / 2, mode, "zeros", aligned, coordinates="pixel"
            )
        results["one row"] = foveal.grid_sample(
            image[:, :, :1], grid, align_corners=True, coordinates="pixel"
        )
        results["whole theta"] = foveal.affine_grid(grid[:1, :3, 0].mT.long(), (1, 1, 2, 3))
        results["last"] = foveal.grid_sample(image, grid.double(), **LAST)
        return results

    examples = [
        (torch.rand(n, 3, h, w), torch.randn(n, w, h, 2)) for n, h, w in [(2, 7, 9), (3, 12, 5)]
    ]
    check(calls, *examples, dynamic=[(0, 2, 3), (0, 1, 2)], opset_version=opset)


@slow
def test_warps():
    def calls(image, matrix, flow):
        size = image.shape[3], 6
        bytes_ = (image * 255).to(torch.uint8)
        return {
            "affine": foveal.warp_affine(image, matrix[:, :2], size, fill=0.5),
            "one matrix": foveal.warp_affine(image, matrix[0, :2], size, "bicubic", "reflection"),
            "inverse": foveal.warp_affine(bytes_, matrix[:, :2], size, inverse=True, fill=300),
            "labels": foveal.warp_affine(bytes_.int() + 2**30, matrix[:, :2], size, "nearest"),
            "perspective": foveal.warp_perspective(image, matrix, size, padding_mode="border"),
            "flow": foveal.warp_flow(image, flow, output_layout="channels_last"),
            "grid": foveal.affine_grid(matrix[:, :2], image.shape),
            "thin grid": foveal.affine_grid(matrix[:, :2], (*image.shape[:2], 1, 5), True),
        }

    def example(n, h, w):
        matrix = torch.eye(3) + torch.randn(n, 3, 3) * torch.tensor([[0.2], [0.2], [0.01]])
        return torch.rand(n, 3, h, w), matrix, torch.randn(n, h, w, 2) * 2

    check(calls, example(2, 7, 9), example(4, 11, 5), dynamic=[(0, 2, 3), (0,), (0, 1, 2)])


@slow
def test_volumes():
    def calls(volume, matrix):
        grid = foveal.affine_grid(matrix, volume.shape)
        return {
            "grid": grid,
            "linear": foveal.grid_sample(volume, grid, padding_mode="reflection"),
            "nearest": foveal.grid_sample(volume, grid, "nearest"),
            "affine": foveal.warp_affine(volume, matrix, (3, 4, 5), fill=2),
            "flow": foveal.warp_flow(volume, grid),
            "picked": foveal.resize(volume, (7, 3, 9), "nearest"),
            "blended": foveal.resize(volume, (7, 3, 9), antialias=False),
            "antialiased": foveal.resize(volume, (2, 3, 9)),
            "bytes": foveal.resize((volume * 255).byte(), (2, 3, 9)),
        }

    check(calls, (torch.rand(2, 2, 4, 5, 6), torch.eye(3, 4) + torch.randn(2, 3, 4) * 0.2))


def test_resize():
    def calls(image):
        sizes = [(5, 7), (40, 31), (image.shape[2], 9), (image.shape[2] * 2, 4), (1, 1)]
        results = {
            str(options): foveal.resize(image, *options)
            for options in itertools.product(sizes, MODES, [False, True])
        }
        results["last"] = foveal.resize(image, (5, 2), **LAST, output_layout="channels_first")
        results["labels"] = foveal.resize((image * 2**40).long(), (82, 66), "nearest")
        results["doubles"] = foveal.resize(image.double(), (82, 66), "nearest")
        results["blended doubles"] = foveal.resize(image.double(), (5, 7))
        for mode in MODES[1:]:
            results[f"{mode} corners"] = foveal.resize(
                image, (9, 40), mode, False, align_corners=True
            )
        return results

    check(calls, (torch.rand(2, 3, 17, 19),), (torch.rand(3, 3, 4, 33),), dynamic=[(0, 2, 3)])


def test_resize_keeps_pillows_pixels():
    def calls(image):
        return {
            f"{size} {mode} {order}": foveal.resize(image, size, mode, **LAST, pass_order=order)
            for size, mode in [((11, 20), "bilinear"), ((12, 45), "bicubic"), ((50, 7), "bilinear")]
            for order in ["horizontal_first", "pillow_13"]
        }

    check(calls, (pixels(2, 50, 30, 3),))


def test_slices():
    def calls(x):
        slice_ = partial(foveal.strided_slice, x)
        return {
            "copy": foveal.contiguous(x.mT),
            "plain": slice_([1, 0], [3, -1], [1, 2]),
            "backwards": slice_([-2, 0], [0, 0], [-1, -2], begin_mask=2, end_mask=2),
            "before the start": slice_([-100], [0], [-1], end_mask=1),
            "largest end": slice_([2], [2**63 - 1], [-1]),
            "ellipsis": slice_(
                [0, 0, -1], [0, 0, 0], new_axis_mask=1, ellipsis_mask=2, shrink_axis_mask=4
            ),
            "from a shape": slice_([x.shape[1] - 2], [0], [-1], end_mask=1),
        }

    check(calls, (pixels(4, 5, 6),), (pixels(7, 3, 4),), dynamic=[(0, 1, 2)])


def scene(count):
    corners = (torch.rand(count, 2) * 30).round() - 10
    # Whole numbers make equal scores and equal IoUs, and some of the boxes are inverted.
    boxes = torch.cat([corners, corners + (torch.rand(count, 2) * 20).round() - 1], 1)
    return boxes, (torch.randn(count) * 8).round() / 8, torch.randint(-1, 3, (count,)) * 1000


def test_nms():
    def calls(boxes, scores, classes):
        padded, count = foveal.nms_padded(boxes, scores, 0.3, classes=classes)
        return {
            "nms": foveal.nms(boxes, scores, 0.1),
            "limits": foveal.nms(boxes, scores, 0.5, max_output=9, score_threshold=0.25),
            "none": foveal.batched_nms(boxes, scores, classes, 0.5, score_threshold=99),
            "batched": foveal.batched_nms(boxes, scores, classes, 0.2, max_output=50),
            "padded": padded,
            "count": count,
            "onnx": foveal.onnx_nms(boxes[None], torch.stack([scores, -scores])[None], 7, 0.4, 0.0),
        }

    check(calls, scene(200), scene(31), scene(0), dynamic=[(0,), (0,), (0,)])


@slow
def test_decode_detections():
    def calls(head):
        options = [{}, {"multi_label": True, "max_output": 20}, {"class_agnostic": True}]
        return {
            f"{option} {image}": rows
            for option in options
            for image, rows in enumerate(foveal.decode_detections(head, 0.7, 0.3, **option))
        }

    head = torch.rand(2, 4 + 5, 100)
    check(calls, (head,), (head * 0.5,))
    with pytest.raises(torch.onnx.OnnxExporterError, match="a dynamic batch has no ONNX form"):
        check(calls, (head,), dynamic=[(0,)])


def test_rois():
    def calls(features, rois):
        results = {
            f"{ratio} {aligned}": foveal.roi_align(features, rois, (3, 2), 0.5, ratio, aligned)
            for ratio in (-1, 2)
            for aligned in (False, True)
        }
        results["list"] = foveal.roi_align(features, [rois[:2, 1:], rois[2:, 1:]], 2, **LAST)
        results["pool"] = foveal.roi_pool(features, rois, 3, 0.5)
        results["doubles"] = foveal.roi_pool(features.double(), rois.double(), 3, 0.5)
        return results

    def example(count):
        corners = torch.rand(count, 2) * 24 - 4
        boxes = torch.cat([corners, corners + torch.rand(count, 2) * 16], 1)
        return torch.randn(2, 4, 10, 12), torch.cat([torch.randint(2, (count, 1)), boxes], 1)

    check(calls, example(9), example(40), dynamic=[(), (0,)])


def test_a_list_of_boxes_may_come_from_nms():
    def calls(features, boxes, scores):
        return foveal.roi_align(features, [boxes[foveal.nms(boxes, scores, 0.3)]], 2)

    features = torch.rand(1, 2, 9, 9)
    program = torch.export.export(Calls(calls), (features, *scene(20)[:2]), strict=False)
    inputs = features, *scene(20)[:2]
    assert torch.equal(program.module()(*inputs), calls(*inputs))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: foveal.resize(x, (2, 2), "lanczos"), "resize: mode 'lanczos'"),
        pytest.param(
            lambda x: foveal.warp_flow(x, x[..., :2], fill=np.nan), "warp_flow: a fill", marks=slow
        ),
        pytest.param(
            lambda x: foveal.nms(x[0, 0], x[0, 0, 0], -1.0), "nms: an iou_threshold", marks=slow
        ),
        (lambda x: ops.resize_backward(x, [2, 2]), "resize_backward: this operator"),
    ],
)
def test_what_has_no_form_is_refused_by_name(call, message):
    with pytest.raises(torch.onnx.OnnxExporterError, match=f"{message}.* has no ONNX form"):
        torch.onnx.export(Calls(call).eval(), (torch.rand(1, 4, 4, 4),), verbose=False)


@slow
@pytest.mark.parametrize("first", ["foveal", "foveal.torch"])
def test_needs_no_particular_import(first):
    run_python(f"""
        import {first}, torch

        class Half(torch.nn.Module):
            def forward(self, x):
                return foveal.resize(x, (2, 2))

        model = torch.onnx.export(Half().eval(), (torch.rand(1, 1, 4, 4),)).model_proto
        assert [node.op_type for node in model.graph.node] == ["Resize"]
    """)
