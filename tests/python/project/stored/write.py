"""Writes what test_stored.py opens. Run it once with each release, and never again.

python write.py VERSION
"""

import io
import pickle
import sys
from pathlib import Path

import numpy as np
import onnx.parser
import torch
from PIL import Image

import foveal
import foveal.onnx
import foveal.torch

CROP = """
<ir_version: 10, opset_import: ["" : 20]>
crop (float[batch, 3, height, 640] x, int64[1] start, int64[1] end) => (float[] y)
<int64[1] axes = {2}> {
    rows = Slice(x, start, end, axes)
    y = Relu(rows)
}"""


class EveryOperator(torch.nn.Module):
    def forward(self, image, theta, rois, scores):
        boxes, classes = rois[:, 1:], rois[:, 0].long()
        grid = foveal.affine_grid(theta, (2, 3, 4, 5))
        return (
            foveal.grid_sample(image, grid, "bicubic", "border"),
            foveal.warp_affine(image, theta, (4, 5), fill=0.5),
            foveal.warp_perspective(image, torch.eye(3), (4, 5), "nearest"),
            foveal.warp_flow(image[:, :, :4, :5], grid),
            foveal.resize(image, (3, 11), "lanczos", output_layout="channels_last"),
            foveal.contiguous(image.mT),
            foveal.strided_slice(image, [0, -1], [2, 0], [1, -1], end_mask=2),
            foveal.roi_align(image, rois, 2, 0.5, 2, True),
            foveal.roi_pool(image, rois, (2, 3)),
            foveal.nms(boxes, scores, 0.5),
            foveal.batched_nms(boxes, scores, classes, 0.5, max_output=2),
            *foveal.nms_padded(boxes, scores, 0.5, classes=classes),
            foveal.onnx_nms(boxes[None], scores[None, None], 3, 0.5),
            *foveal.decode_detections(image.reshape(2, 6, 24), 0.5, 0.5),
        )


def write_program(folder):
    torch.manual_seed(0)
    rois = torch.tensor([[0.0, 0, 0, 5, 5], [0, 0.5, 0, 5, 5], [1, 2, 1, 7, 4]])
    inputs = torch.rand(2, 3, 6, 8), torch.rand(2, 2, 3), rois, torch.tensor([0.7, 0.9, 0.8])
    program = torch.export.export(EveryOperator(), inputs)
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # It holds the writer's paths.
    torch.export.save(program, folder / "program.pt2")
    np.savez(folder / "program_results.npz", *EveryOperator()(*inputs))


def write_pickles(folder):
    jpeg = io.BytesIO()
    Image.new("RGB", (6, 4)).save(jpeg, "JPEG")
    frame = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    classes = [foveal.Error, *foveal.Error.__subclasses__(), foveal.TruncatedWarning]
    objects = {
        "batch": foveal.load_batch([frame, b"\xff\xd8"], (2, 3), dtype="uint8", on_error="record"),
        "specs": [
            foveal.Spec([(1, 8), 3, None, (2, None)], "bfloat16"),
            foveal.Spec(None, "int64"),
        ],
        "errors": {kind.__name__: kind(f"a {kind.__name__}") for kind in classes},
        "info": foveal.probe_jpeg(jpeg.getvalue()),
        "plan": foveal.plan_copy(frame.T),
    }
    (folder / "objects.pickle").write_bytes(pickle.dumps(objects, protocol=4))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    ranges = {"batch": (1, 8), "height": (32, 480)}
    onnx.save(foveal.onnx.infer_shapes(onnx.parser.parse_model(CROP), ranges), folder / "crop.onnx")
    write_pickles(folder)
    write_program(folder)
