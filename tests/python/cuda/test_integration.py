"""Streams, memory, graphs and errors on CUDA."""

import pytest

import foveal
from support.cuda import needs_gpu, torch
from support.dlpack import OnlyDlpack
from support.process import run_python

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


class OnItsOwnStream(OnlyDlpack):
    """Ones, which a library that has a stream of its own is still busy writing."""

    def __init__(self, *shape):
        super().__init__(torch.zeros(shape, device="cuda"))
        self.stream = torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            torch.cuda._sleep(200_000_000)
            self.array.fill_(1)

    def __dlpack__(self, **options):
        with torch.cuda.stream(self.stream):
            return super().__dlpack__(**options)


def sample(image, grid, **options):
    return foveal.grid_sample(image, grid, align_corners=True, **options)


def test_a_later_arrays_producer_is_ordered_before_the_first_arrays_stream():
    image = torch.arange(4.0, device="cuda").view(1, 1, 2, 2)
    sample(image, torch.zeros(1, 8, 8, 2, device="cuda"))  # Loading the kernel would wait.
    grid = OnItsOwnStream(1, 8, 8, 2)
    with torch.cuda.stream(torch.cuda.Stream()):
        assert sample(image, grid).min() == 3


def test_a_torch_tensor_is_ordered_with_another_librarys_first_array():
    image = torch.arange(4.0, device="cuda").view(1, 1, 2, 2)
    grid, out = torch.zeros(1, 8, 8, 2, device="cuda"), torch.zeros(1, 1, 8, 8, device="cuda")
    first = foveal.contiguous(OnlyDlpack(image))
    sample(first, grid)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        assert sample(first, grid.fill_(1), out=out).min() == 3


def test_an_input_lives_until_its_work_is_done():
    foveal.contiguous(OnlyDlpack(torch.ones(512, 512, device="cuda").T))
    torch.cuda.synchronize()
    foveal.contiguous(torch.ones(1, device="cuda"))
    before = torch.cuda.memory_allocated()
    x = torch.ones(512, 512, device="cuda")
    torch.cuda._sleep(200_000_000)
    foveal.contiguous(OnlyDlpack(x.T))
    del x
    assert torch.cuda.memory_allocated() > before
    torch.cuda.synchronize()
    foveal.contiguous(torch.ones(1, device="cuda"))
    assert torch.cuda.memory_allocated() == before


def test_a_result_lives_until_its_consumers_work_is_done():
    ones, zeros = (OnlyDlpack(torch.full((512, 512), n, device="cuda").T) for n in (1.0, 0.0))
    result = foveal.contiguous(ones)
    with torch.cuda.stream(torch.cuda.Stream()):
        consumed = torch.from_dlpack(result)
        torch.cuda._sleep(200_000_000)
        copy = consumed + 0
    del result, consumed
    foveal.contiguous(zeros)  # The pool would hand out the same memory.
    torch.cuda.synchronize()
    assert copy.min() == 1


needs_two_gpus = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")


@needs_two_gpus
def test_a_call_on_the_second_card_makes_no_context_on_the_first():
    run_python("""
        import threading, torch, foveal

        torch.cuda.set_device(1)
        x = torch.rand(64, 64, device="cuda")
        thread = threading.Thread(target=foveal.contiguous, args=[x.T], kwargs={"out": x + 0})
        thread.start()
        thread.join()
        assert not torch._C._cuda_hasPrimaryContext(0)
    """)


@needs_two_gpus
def test_managed_memory_finds_its_card():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Device(1):
        x = cupy.ndarray((8, 8), "float32", cupy.cuda.malloc_managed(256))
        assert foveal.contiguous(x.T).__dlpack_device__() == (2, 1)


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
