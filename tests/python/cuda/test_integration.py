"""Streams, memory, graphs and errors on CUDA."""

import pytest

import foveal
from support.cuda import needs_gpu, torch

pytestmark = needs_gpu


def random_boxes(count):
    corners = torch.rand(count, 2, device="cuda") * 200
    return torch.cat([corners, corners + 30], 1), torch.rand(count, device="cuda")


def test_work_runs_on_the_callers_stream():
    x = torch.zeros(512, 512, device="cuda")
    foveal.contiguous(x.T)  # Loading the kernel would wait for the device.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x.fill_(1)
        result = foveal.contiguous(x.T)
    torch.cuda.synchronize()
    assert result.min() == 1


def test_scratch_memory_comes_from_torch_and_goes_back():
    boxes, scores = random_boxes(50_000)
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    foveal.nms(boxes, scores, 0.5, max_output=1)
    assert torch.cuda.max_memory_allocated() > before + boxes.nbytes
    assert torch.cuda.memory_allocated() == before


def test_a_graph_captures_padded_nms_and_roi_align():
    boxes, scores = random_boxes(6000)
    maps = torch.rand(1, 16, 240, 240, device="cuda")

    def detect():
        indices, count = foveal.nms_padded(boxes, scores, 0.5, max_output=50)
        rois = torch.nn.functional.pad(boxes[indices], (1, 0))
        return indices, count, foveal.roi_align(maps, rois, 3)

    detect()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = detect()
    scores.uniform_()
    graph.replay()
    assert all(map(torch.equal, captured, detect()))


class OnlyDlpack:
    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


def test_other_libraries_get_dlpack_arrays():
    x = torch.rand(300, 200, device="cuda").T
    result = foveal.contiguous(OnlyDlpack(x))
    assert (result.shape, result.dtype) == ((200, 300), "float32")
    assert torch.equal(torch.from_dlpack(foveal.contiguous(result)), x)
    with torch.cuda.stream(torch.cuda.Stream()):
        assert torch.equal(torch.from_dlpack(result), x)
    boxes, scores = random_boxes(500)
    kept = foveal.nms(OnlyDlpack(boxes), OnlyDlpack(scores), 0.5)
    assert torch.equal(torch.from_dlpack(kept), foveal.nms(boxes, scores, 0.5))


def test_errors_name_the_cause():
    boxes, scores = random_boxes(4)
    maps = torch.rand(1, 1, 8, 8, device="cuda")
    with pytest.raises(
        foveal.InvalidArgument, match="scores must be on cuda:0 with boxes, got cpu"
    ):
        foveal.nms(boxes, scores.cpu(), 0.5)
    with pytest.raises(foveal.InvalidArgument, match=r"roi_align: .*batch index"):
        foveal.roi_align(maps, torch.full((1, 5), 3.0, device="cuda"), 2)
    with pytest.raises(foveal.DeviceError, match=r"resize: .* no CUDA kernel"):
        foveal.resize(maps, (4, 4))


@pytest.mark.slow
def test_a_failed_allocation_raises():
    huge = torch.zeros(1, dtype=torch.uint8, device="cuda").expand(2**45)
    for x in (huge, OnlyDlpack(huge)):
        with pytest.raises(foveal.OutOfMemory):
            foveal.contiguous(x)
    assert foveal.contiguous(huge[:3]).tolist() == [0, 0, 0]
